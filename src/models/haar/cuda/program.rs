//! A cascade's arrays on the GPU.

use std::sync::Arc;

use super::abi;
use super::lanes::Lanes;
use crate::compute::Cache;
use crate::compute::cuda::{DevicePtr, Gpu, Table};
use crate::models::haar::gpu::layout::{Layout, Tiling};
use crate::models::haar::gpu::pack::{self, PackedNodes, PackedStage, ScaledKey};
use crate::models::haar::plan::{Level, Pass};
use crate::models::haar::{Method, Rules};
use crate::types::Result;

pub struct PackedCascade {
    gpu: Gpu,
    rules: Rules,
    tiling: Tiling,
    stages: Table<PackedStage>,
    branches: Table<[u32; 2]>,
    node_count: u32,
    min_scaled_variance: u64,
    nodes: NodesByPass,
}

/// All passes share one set of nodes, unless features are scaled.
enum NodesByPass {
    Same(Arc<Nodes>),
    Scaled(Cache<ScaledKey, Nodes>),
}

/// The arrays that depend on where a window's integrals lie.
pub struct Nodes {
    /// The corners for step 1 and then for step 2, or else the corners for each scaled level.
    corners: Table<u8>,
    /// The index at which the corners for step 2 start.
    second_corners: usize,
    operands: Table<u32>,
    levels: Option<Table<abi::ScaledLevel>>,
}

impl PackedCascade {
    pub fn new(gpu: &Gpu, rules: &Rules, tiling: Tiling) -> Result<Self> {
        let nodes = match rules.method {
            Method::Features => NodesByPass::Scaled(Cache::default()),
            _ => NodesByPass::Same(Nodes::for_tiles(gpu, rules, &tiling)?.into()),
        };
        Ok(Self {
            gpu: gpu.clone(),
            rules: rules.clone(),
            tiling,
            stages: Table::new(gpu, &pack::stages(rules))?,
            branches: Table::new(gpu, &pack::branches(rules))?,
            node_count: rules.cascade.nodes().count() as u32,
            min_scaled_variance: rules.min_scaled_variance() as u64,
            nodes,
        })
    }

    pub fn nodes(&self, pass: &Pass) -> Result<Arc<Nodes>> {
        match &self.nodes {
            NodesByPass::Same(nodes) => Ok(nodes.clone()),
            NodesByPass::Scaled(cache) => cache
                .get_or_make(ScaledKey::of(pass), || Nodes::scaled(&self.gpu, &self.rules, pass)),
        }
    }

    /// The argument for a kernel that has its first `generated_stages` stages as generated code.
    pub fn program<'a>(
        &'a self,
        nodes: &'a Nodes,
        generated_stages: u32,
        lanes: Option<&'a Lanes>,
    ) -> abi::Program<'a> {
        let Self { rules, tiling, .. } = self;
        let layout = |step, corners| abi::Layout {
            corners: nodes.corners.ptr_at(corners),
            lane_nodes: lanes.map_or(DevicePtr::NULL, |lanes| lanes.nodes[step as usize - 1].ptr()),
            offsets: tiling.layout(step).offsets(rules),
        };
        abi::Program {
            layouts: [layout(1, 0), layout(2, nodes.second_corners)],
            stages: self.stages.ptr(),
            operands: nodes.operands.ptr(),
            branches: self.branches.ptr(),
            lane_starts: lanes.map_or(DevicePtr::NULL, |lanes| lanes.starts.ptr()),
            levels: nodes.levels.as_ref().map_or(DevicePtr::NULL, Table::ptr),
            min_scaled_variance: self.min_scaled_variance,
            stage_count: rules.cascade.stages().len() as u32,
            node_count: self.node_count,
            generated_stages,
            window_width: rules.cascade.window().width,
            window_height: rules.cascade.window().height,
            workspace_words: tiling.workspace_words(),
        }
    }
}

impl Nodes {
    fn for_tiles(gpu: &Gpu, rules: &Rules, tiling: &Tiling) -> Result<Self> {
        let PackedNodes { corners, operands } = PackedNodes::for_tiles(rules, tiling);
        Ok(Self {
            corners: Table::new(gpu, &corners)?,
            second_corners: corners.len() / 2,
            operands: Table::new(gpu, &operands)?,
            levels: None,
        })
    }

    fn scaled(gpu: &Gpu, rules: &Rules, pass: &Pass) -> Result<Self> {
        let PackedNodes { corners, operands } = PackedNodes::scaled(rules, pass);
        let level = |level: &Level| {
            let rect = rules.at_level(level).norm_rect();
            let norm_rect = Layout::of_view(pass.view.size).corners(rect, false);
            abi::ScaledLevel { norm_rect, per_pixel: 1.0 / rect.area() as f64 }
        };
        let levels: Vec<_> = pass.levels.iter().map(level).collect();
        Ok(Self {
            corners: Table::new(gpu, &corners)?,
            second_corners: 0,
            operands: Table::new(gpu, &operands)?,
            levels: Some(Table::new(gpu, &levels)?),
        })
    }
}

//! What the scan kernel reads besides the view, with all that it needs for exact sums without f64.

use super::abi;
use crate::compute::opencl::{ClDevice, Table};
use crate::models::common::bilinear::Tap;
use crate::models::haar::cascade::{Stage, Tree};
use crate::models::haar::gpu::layout::{Layout, Tiling};
use crate::models::haar::gpu::pack::{self, PackedNodes};
use crate::models::haar::margin::has_moderate_numbers;
use crate::models::haar::plan::{Level, Pass, Tile};
use crate::models::haar::scaling::variance;
use crate::models::haar::{Method, Rules};
use crate::types::{Result, Size};

/// A cascade's tables: for steps 1 and 2, or else for each level of one pass that scales its
/// features.
pub struct NodeTables {
    pub stages: Table<abi::Stage>,
    pub corners: Table<u8>,
    pub operands: Table<u32>,
    pub branches: Table<[u32; 2]>,
    /// For each scaled level and each grey, the deviation that OpenCV computes for a window that is
    /// all of that grey.
    pub flat_deviations: Table<f32>,
}

impl NodeTables {
    pub fn for_tiles(device: &ClDevice, rules: &Rules, tiling: &Tiling) -> Result<Self> {
        let nodes = PackedNodes::for_tiles(rules, tiling);
        Self::upload(device, std::slice::from_ref(rules), nodes, &[])
    }

    pub fn scaled(device: &ClDevice, rules: &Rules, pass: &Pass) -> Result<Self> {
        let all_rules: Vec<_> = pass.levels.iter().map(|level| rules.at_level(level)).collect();
        let flat_deviations = all_rules.iter().flat_map(|rules| {
            let area = rules.norm_rect().area();
            let moments = move |grey: u64| ((grey * area as u64) as u32, grey * grey * area as u64);
            (0..256).map(move |grey| variance(moments(grey), area).sqrt() as f32)
        });
        let flat_deviations: Vec<_> = flat_deviations.collect();
        Self::upload(device, &all_rules, PackedNodes::scaled(rules, pass), &flat_deviations)
    }

    /// `all_rules` are those of one cascade, at each scale that `nodes` hold it at.
    fn upload(
        device: &ClDevice,
        all_rules: &[Rules],
        nodes: PackedNodes,
        flat_deviations: &[f32],
    ) -> Result<Self> {
        Ok(Self {
            stages: Table::new(device, &pack_stages(all_rules))?,
            corners: Table::new(device, &nodes.corners)?,
            operands: Table::new(device, &nodes.operands)?,
            branches: Table::new(device, &pack::branches(&all_rules[0]))?,
            flat_deviations: Table::new(device, flat_deviations)?,
        })
    }
}

/// The geometry of one pass.
pub struct PassTables {
    pub tiles: Table<abi::Tile>,
    pub levels: Table<abi::Level>,
    pub taps: Table<[u32; 2]>,
}

impl PassTables {
    /// Panics unless the pass was planned for `tiling`.
    pub fn new(device: &ClDevice, rules: &Rules, tiling: &Tiling, pass: &Pass) -> Result<Self> {
        tiling.assert_suits(rules, pass);
        let node_count = rules.cascade.nodes().count() as u32;
        let (mut levels, mut taps) = (Vec::new(), Vec::new());
        for (index, level) in (0..).zip(&pass.levels) {
            let rules = rules.at_level(level);
            let (mut layout, norm_rect) =
                (tiling.layout(level.step).offsets(&rules), rules.norm_rect());
            let (mut corners_index, mut operands_index) = (level.step - 1, 0);
            if rules.method == Method::Features {
                layout.norm_rect = Layout::of_view(pass.view.size).corners(norm_rect, false);
                (corners_index, operands_index) = (index, index);
            }
            let [first_column, first_row] =
                level_taps(rules.method, level, pass.view.size).map(|more| {
                    taps.extend(&more);
                    (taps.len() - more.len()) as u32
                });
            let side = rules.square_side(level) as f32;
            let view_area = side * side * norm_rect.area() as f32;
            levels.push(abi::Level {
                layout,
                step: level.step,
                first_column,
                first_row,
                first_corners: 3 * node_count * corners_index,
                first_operands: node_count * operands_index,
                area: norm_rect.area() as u32,
                view_area,
                per_pixel: 1.0 / view_area,
            });
        }
        // Coarse levels go first: their tiles have the most survivors, and would otherwise still be
        // running when all others are done.
        let tiles: Vec<_> = pass.tiles.iter().rev().map(pack_tile).collect();
        Ok(Self {
            tiles: Table::new(device, &tiles)?,
            levels: Table::new(device, &levels)?,
            taps: Table::new(device, &taps)?,
        })
    }
}

fn pack_tile(&Tile { level, x, y, windows }: &Tile) -> abi::Tile {
    abi::Tile {
        level: level as u32,
        x,
        y,
        columns: windows.width as u16,
        rows: windows.height as u16,
    }
}

/// For each column and each row of the level: where it lies in the view, and the weight of the
/// pixel after that. The host works these out, since that needs f64.
fn level_taps(method: Method, level: &Level, view: Size) -> [Vec<[u32; 2]>; 2] {
    let (across, down) = level.axes(view);
    [(across, level.size.width), (down, level.size.height)].map(|(axis, len)| {
        let tap = |at| match (level.feature_scale, method) {
            (Some(scale), _) => [scale.position(at), 0],
            (None, Method::Integral) => [at * level.scale as u32, 0],
            (None, _) => {
                let Tap { near, weight, .. } = axis.tap(at);
                [near, weight]
            }
        };
        (0..=len).map(tap).collect()
    })
}

/// A finer fixed point would take leaves so small that some devices flush them to 0.
const MAX_FRACTION_BITS: i32 = 100;

/// The stages of a cascade that runs under each of `all_rules`. A stage whose numbers are too
/// extreme for the bounds on its errors is always a close call.
fn pack_stages(all_rules: &[Rules]) -> Vec<abi::Stage> {
    let rules = &all_rules[0];
    let pack = |(stage, mut packed): (&Stage, pack::PackedStage)| {
        let is_moderate = all_rules.iter().all(|rules| has_moderate_numbers(rules, stage));
        if !is_moderate {
            packed.margin = f32::INFINITY;
        }
        let unit = fixed_point_unit(stage).filter(|_| is_moderate).unwrap_or(0.0);
        let limit = (f64::from(packed.threshold) * unit).ceil() as i64;
        abi::Stage { packed, limit, unit: unit as f32, padding: 0 }
    };
    rules.cascade.stages().iter().zip(pack::stages(rules)).map(pack).collect()
}

/// The least power of 2 that makes all leaves whole numbers, if f64 then holds every sum of them.
/// Adding those numbers gives exactly what adding the leaves in f64 does.
pub fn fixed_point_unit(stage: &Stage) -> Option<f64> {
    let mut unit = 1.0;
    for leaf in stage.trees.iter().flat_map(Tree::leaves) {
        while (f64::from(leaf) * unit).fract() != 0.0 {
            unit *= 2.0;
        }
    }
    let fits = stage.largest_sum() * unit < 2f64.powi(f64::MANTISSA_DIGITS as i32);
    (fits && unit <= 2f64.powi(MAX_FRACTION_BITS)).then_some(unit)
}

//! One cascade's scan of one view: the host's side of `scan.cl`.

use std::ops::Range;
use std::sync::Arc;

use super::tables::{NodeTables, PassTables, fixed_point_unit};
use super::views::DeviceView;
use super::{Capabilities, abi, source};
use crate::compute::opencl::{
    Argument, Buffer, ClDevice, Kernel, Launch, List, LocalMemory, Program, Queue,
};
use crate::compute::{ByAddress, Cache};
use crate::models::common::hits::{self, MAX_HITS};
use crate::models::common::tiles::batches;
use crate::models::haar::cascade::Stage;
use crate::models::haar::gpu::generate::Builds;
use crate::models::haar::gpu::layout::{BANKS, Memory, Survivors, Tiling};
use crate::models::haar::gpu::pack::ScaledKey;
use crate::models::haar::plain_view::PlainView;
use crate::models::haar::plan::{Level, Pass, Tile};
use crate::models::haar::{Hit, Method, Rules};
use crate::types::{Error, Result, Size};

/// The most evaluations of nodes that one launch may give a compute unit, if every window passes
/// every stage. The weakest GPUs then take under a second, whereas a display's watchdog allows two.
const NODES_PER_UNIT: usize = 1 << 27;

/// A cascade on the device, with the program that scans for it.
pub struct DeviceCascade {
    device: ClDevice,
    rules: Rules,
    tiling: Tiling,
    programs: Builds<ScanProgram>,
    windows_per_launch: usize,
    /// The fields that no pass changes.
    job: abi::Job,
    /// The value of 1 in the fixed point of a hit's score.
    score_unit: f64,
    nodes: Cache<Option<ScaledKey>, NodeTables>,
    passes: Cache<ByAddress<[Tile]>, PassTables>,
}

struct ScanProgram {
    program: Program,
    group_size: usize,
    generated_stages: usize,
}

/// One queue's kernel and memory for one cascade's scans.
pub struct Scanner {
    kernel: Kernel,
    /// The number of generated stages, which identifies the program that `kernel` is from.
    generated_stages: usize,
    workspaces: Buffer<u32>,
    hits: List<abi::Hit>,
}

impl DeviceCascade {
    pub fn new(device: &ClDevice, rules: &Rules, capabilities: &Capabilities) -> Result<Self> {
        // `shares` in `scan.cl` takes an f32 of local memory for each work-item.
        let shares = capabilities.group_size * size_of::<f32>();
        let tiling = Tiling::new(
            rules,
            capabilities.local_memory.saturating_sub(shares),
            1,
            Survivors::List,
        );
        let (compiler, capabilities) = (device.clone(), *capabilities);
        let compile = move |rules: &Rules, stages: &[Stage]| {
            let program = source::build_scan(&compiler, rules, &tiling, stages, &capabilities)?;
            let largest = program.kernel(c"scan")?.largest_group();
            match largest.min(capabilities.group_size) / BANKS as usize * BANKS as usize {
                0 => Err(Error::Device(format!(
                    "the device allows work-groups of {largest}, but {BANKS} are needed"
                ))),
                group_size => {
                    Ok(ScanProgram { program, group_size, generated_stages: stages.len() })
                }
            }
        };
        let programs = Builds::new(rules, capabilities.forced, source::MAX_NODES, compile)?;

        let (cascade, node_count) = (&rules.cascade, rules.cascade.nodes().count());
        // A launch has no more windows than the limit on hits, so close calls cannot take it over
        // that limit.
        let windows = (capabilities.compute_units * NODES_PER_UNIT / node_count).min(MAX_HITS);
        let job = abi::Job {
            min_scaled_variance: rules.min_scaled_variance() as u64,
            stage_count: cascade.stages().len() as u32,
            node_count: node_count as u32,
            window_width: cascade.window().width,
            window_height: cascade.window().height,
            workspace_words: tiling.workspace_words(),
            ..bytemuck::Zeroable::zeroed()
        };
        Ok(Self {
            device: device.clone(),
            rules: rules.clone(),
            tiling,
            programs,
            windows_per_launch: windows,
            job,
            score_unit: cascade.stages().last().and_then(fixed_point_unit).unwrap_or(1.0),
            nodes: Cache::default(),
            passes: Cache::default(),
        })
    }

    pub fn scanner(&self, queue: &mut Queue) -> Result<Scanner> {
        let best = self.programs.best();
        Ok(Scanner {
            kernel: best.program.kernel(c"scan")?,
            generated_stages: best.generated_stages,
            workspaces: Buffer::new(&self.device)?,
            hits: List::new(&self.device, queue)?,
        })
    }

    pub fn warm_up(&self) {
        self.programs.warm_up();
    }

    pub fn tile_shape(&self, level: &Level) -> Size {
        self.tiling.layout(level.step).windows
    }

    /// `plain` must have the same pixels as `view`, and `scanner` must be this cascade's. Panics
    /// unless `view` is the pass's, and the pass was planned for this cascade's tile shapes.
    pub fn scan(
        &self,
        queue: &mut Queue,
        scanner: &mut Scanner,
        pass: &Pass,
        view: DeviceView,
        plain: &PlainView,
    ) -> Result<Vec<Hit>> {
        assert!(view.view == pass.view);
        assert!(view.form.serves(&self.rules));
        let (nodes, geometry) = self.tables(pass)?;
        let &ScanProgram { ref program, group_size, generated_stages } = self.programs.best();
        if scanner.generated_stages != generated_stages {
            (scanner.kernel, scanner.generated_stages) =
                (program.kernel(c"scan")?, generated_stages);
        }
        let Scanner { kernel, workspaces, hits: list, .. } = scanner;
        let mut hits = Vec::new();
        for tiles in self.launches(pass) {
            let Size { width, height } = pass.view.size;
            let job = abi::Job { width, height, first_tile: tiles.start as u32, ..self.job };
            let local_workspace = LocalMemory(self.tiling.workspace_bytes());
            let workspaces: &dyn Argument = match self.tiling.memory {
                Memory::Shared => &local_workspace,
                Memory::Global => {
                    workspaces.reserve(tiles.len() * job.workspace_words as usize)?;
                    workspaces
                }
            };
            let shares = LocalMemory(group_size * size_of::<f32>());
            let launch = Launch { groups: tiles.len(), group_size };
            let found = list.collect(queue, hits::check_count, |queue, slots, capacity| {
                let PassTables { tiles, levels, taps } = &*geometry;
                let NodeTables { stages, corners, operands, branches, flat_deviations } = &*nodes;
                let DeviceView { pixels, sums, squares, .. } = view;
                // SAFETY: the arguments are those of `scan`. `PassTables` has checked that the
                // tiles lie in the view and fit the workspaces, and a cascade's rectangles lie in
                // its window.
                unsafe {
                    kernel.launch(
                        queue,
                        launch,
                        &[
                            &job,
                            tiles,
                            levels,
                            taps,
                            flat_deviations,
                            stages,
                            corners,
                            operands,
                            branches,
                            pixels,
                            sums,
                            squares,
                            workspaces,
                            &shares,
                            slots,
                            &capacity,
                        ],
                    )
                }
            })?;
            hits.extend(found.iter().filter_map(|found| self.settle(found, pass, plain)));
            hits::check_count(hits.len())?;
        }
        Ok(hits)
    }

    fn tables(&self, pass: &Pass) -> Result<(Arc<NodeTables>, Arc<PassTables>)> {
        let Self { device, rules, tiling, .. } = self;
        let nodes = match rules.method {
            Method::Features => self
                .nodes
                .get_or_make(Some(ScaledKey::of(pass)), || NodeTables::scaled(device, rules, pass)),
            _ => self.nodes.get_or_make(None, || NodeTables::for_tiles(device, rules, tiling)),
        };
        let geometry = self.passes.get_or_make(ByAddress(pass.tiles.clone()), || {
            PassTables::new(device, rules, tiling, pass)
        });
        Ok((nodes?, geometry?))
    }

    /// The ranges of the pass's tiles, counted from its last, that are each scanned in one launch.
    fn launches(&self, pass: &Pass) -> Vec<Range<usize>> {
        let windows = pass.tiles.iter().rev().map(|tile| tile.windows.area());
        batches(windows, self.windows_per_launch, self.tiling.max_blocks())
    }

    /// Decides on the host any close call or skip check that the device left open, and returns the
    /// hit if it stands.
    fn settle(&self, found: &abi::Hit, pass: &Pass, plain: &PlainView) -> Option<Hit> {
        let abi::Hit { x, y, level, .. } = *found;
        let (level, is_close_call) = (level as usize, found.is_close_call != 0);
        let score = match is_close_call {
            true => plain.score(&self.rules, &pass.levels[level], x, y)?,
            false => found.score as f64 / self.score_unit,
        };
        let may_be_skipped = is_close_call || found.needs_skip_check != 0;
        let is_skipped = may_be_skipped && plain.is_skipped(&self.rules, &pass.levels[level], x, y);
        (!is_skipped).then_some(Hit { level, x, y, score })
    }
}

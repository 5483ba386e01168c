//! The shape of a cascade's tiles, and where a block keeps each part of one.
//!
//! The terms are CUDA's. In OpenCL a block is a work-group, and shared memory is local memory.

use bytemuck::{Pod, Zeroable};

use crate::models::haar::plan::{Pass, covered_size};
use crate::models::haar::rules::corners;
use crate::models::haar::{Method, Rules};
use crate::types::{Rect, Size};

/// The number of banks of shared memory, which is also the number of windows in a lane group, and
/// of queues of survivors. A GPU with another number of banks gives the same results, but is
/// slower.
pub const BANKS: u32 = 32;
/// The most windows across and down in a tile. A larger tile spends less on its overlap with its
/// neighbours, and its survivors fill the banks' queues more evenly. But a queue's entry can tell
/// only 256 lane groups apart.
const MAX_TILE: Size = Size::new(64, 128);
/// The windows across and down in a tile when features are scaled.
const SCALED_TILE: Size = Size::new(64, 32);
/// If a tile in shared memory had fewer rows of windows, its overlap would cost more than shared
/// memory saves.
const MIN_ROWS: u32 = 6;
/// If a block had less shared memory, the tiles' overlap would cost more than another block on a
/// multiprocessor gains.
const MIN_BLOCK_BYTES: usize = 48 << 10;
/// The shared memory that is set aside for the state of a block in either kernel, and for what a
/// driver takes for each further block.
const STATE_BYTES: usize = 2048;
/// The kernel for shared memory reads offsets as 16 bits.
const MAX_SHARED_WORDS: usize = 1 << 16;
/// What one image may spend on workspaces in global memory.
const WORKSPACES_BYTES: usize = 64 << 20;

/// Where the blocks' workspaces are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    Shared,
    /// Global memory serves windows that are too large for shared memory.
    Global,
}

/// How a block keeps the windows that are still alive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Survivors {
    /// A queue for each bank, so that loads from shared memory never conflict.
    Queues,
    /// A list of their positions, which can keep every thread busy and neighbours together.
    List,
}

impl Survivors {
    fn entry_bytes(self) -> u32 {
        match self {
            Self::Queues => 1,
            Self::List => 2,
        }
    }
}

/// How one cascade is scanned on one GPU.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub memory: Memory,
    /// The layouts for step 1 and for step 2.
    layouts: [Layout; 2],
}

/// A tile's tables. Offsets are in 32-bit words from the start of the workspace.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The most windows across and down.
    pub windows: Size,
    step: u32,
    /// The size in pixels of the area that those windows cover.
    size: Size,
    pitch: u32,
    /// The number of integrals: 0, 1 for the upright one, or 2 for the tilted one too.
    integrals: u32,
    survivors: Survivors,
}

/// A [`Layout`] as kernels read it. `cuda/haar/abi.cuh` explains each field.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Offsets {
    pitch: u32,
    odd_columns: u32,
    group_shift: u32,
    groups: u32,
    tilted: u32,
    norms: u32,
    byte_area: u32,
    pub norm_rect: [u32; 4],
}

impl Tiling {
    /// The largest tiles for a GPU that gives a block up to `shared_memory` bytes. If possible,
    /// they are small enough for the given number of `blocks` to fit in that memory together, and
    /// so hide each other's barriers. Scaled features always use [`Survivors::List`].
    pub fn new(rules: &Rules, shared_memory: usize, blocks: usize, survivors: Survivors) -> Self {
        if rules.method == Method::Features {
            return Self {
                memory: Memory::Shared,
                layouts: [Layout::without_tables(SCALED_TILE); 2],
            };
        }
        let within = |bytes: usize, min_rows| {
            let words =
                (bytes.saturating_sub(STATE_BYTES) / size_of::<u32>()).min(MAX_SHARED_WORDS);
            let largest = |step| Layout::largest(rules, survivors, step, words, min_rows);
            Some(Self { memory: Memory::Shared, layouts: [largest(1)?, largest(2)?] })
        };
        let in_global_memory = || {
            let layouts =
                [1, 2].map(|step| Layout::new(rules, survivors, step, Size::new(64 / step, 64)));
            Self { memory: Memory::Global, layouts }
        };
        within((shared_memory / blocks).max(MIN_BLOCK_BYTES).min(shared_memory), 2 * MIN_ROWS)
            .or_else(|| within(shared_memory, MIN_ROWS))
            .unwrap_or_else(in_global_memory)
    }

    pub fn layout(&self, step: u32) -> &Layout {
        &self.layouts[step as usize - 1]
    }

    /// Panics if a tile of `pass` would take a kernel out of the view, or out of its workspace.
    pub fn assert_suits(&self, rules: &Rules, pass: &Pass) {
        for level in &pass.levels {
            // Resizing clamps its reads to the view, but reading the view's integrals does not.
            let side = |side: u32| side * level.scale as u32;
            assert!(match rules.method {
                Method::Image => true,
                Method::Integral => Size::new(side(level.size.width), side(level.size.height))
                    .fits_in(pass.view.size),
                Method::Features => level.ends_before_edges(pass.view.size),
            });
        }
        let window =
            if rules.method == Method::Features { Size::new(1, 1) } else { rules.cascade.window() };
        for tile in pass.tiles.iter() {
            let level = &pass.levels[tile.level];
            let Size { width, height } = tile.pixels(level, window);
            let area = Rect::new(tile.x as i32, tile.y as i32, width, height);
            let whole = Rect::covering(level.size);
            assert!(whole.union(area) == whole, "a tile leaves its level");
            assert!(tile.windows.fits_in(self.layout(level.step).windows), "a tile is too large");
        }
    }

    /// The most blocks that one launch may have, given that each needs a workspace.
    pub fn max_blocks(&self) -> usize {
        match self.memory {
            Memory::Shared => usize::MAX,
            Memory::Global => (WORKSPACES_BYTES / self.workspace_bytes()).max(1),
        }
    }

    pub fn workspace_words(&self) -> u32 {
        // The taps at the start of a workspace are pairs of words.
        self.layouts[0].words().max(self.layouts[1].words()).next_multiple_of(2)
    }

    /// The dynamic shared memory that a block asks for at launch.
    pub fn shared_bytes(&self) -> u32 {
        if self.memory == Memory::Shared { self.workspace_bytes() as u32 } else { 0 }
    }

    pub fn workspace_bytes(&self) -> usize {
        self.workspace_words() as usize * size_of::<u32>()
    }
}

impl Layout {
    /// The layout of a whole view's integrals, which belong to no tile.
    pub fn of_view(size: Size) -> Self {
        Self { size, pitch: size.width + 1, integrals: 2, ..Self::without_tables(Size::default()) }
    }

    /// The layout of a tile whose windows read a whole view's integrals.
    fn without_tables(windows: Size) -> Self {
        Self {
            windows,
            step: 1,
            size: Size::default(),
            pitch: windows.width,
            integrals: 0,
            survivors: Survivors::List,
        }
    }

    /// The layout with the most windows that fits in `words`.
    fn largest(
        rules: &Rules,
        survivors: Survivors,
        step: u32,
        words: usize,
        min_rows: u32,
    ) -> Option<Self> {
        let shapes = [MAX_TILE.width / 2, MAX_TILE.width]
            .into_iter()
            .flat_map(|width| (min_rows..=MAX_TILE.height).map(move |rows| Size::new(width, rows)));
        let layouts = shapes.map(|windows| Self::new(rules, survivors, step, windows));
        let fitting = layouts.filter(|layout| layout.words() as usize <= words);
        fitting.max_by_key(|layout| layout.windows.area())
    }

    fn new(rules: &Rules, survivors: Survivors, step: u32, windows: Size) -> Self {
        let size = covered_size(windows, step, rules.cascade.window());
        // An odd pitch puts the entries of a column in different banks of shared memory. Also, each
        // bank has a queue of surviving windows, and survivors come in clumps. A clump spreads
        // evenly over the queues only if each row of windows starts several banks from the one
        // above.
        let spreads = |pitch: &u32| pitch % 2 == 1 && (3..=13).contains(&(pitch * step % 16));
        let pitch = (size.width + 1..).find(spreads).expect("one in any 16 will do");
        Self { windows, step, size, pitch, integrals: 1 + u32::from(rules.has_tilted), survivors }
    }

    /// The offsets, from a window's top left corner, of the entries that give `rect`'s sum as
    /// `a - b - c + d`.
    pub fn corners(&self, rect: Rect, tilted: bool) -> [u32; 4] {
        let table = if tilted { self.table_words() } else { 0 };
        corners(rect, tilted).map(|(x, y)| table + self.row(y) + self.column(x))
    }

    /// The offsets of the four columns and the four rows of an LBP grid with this top left cell.
    pub fn grid(&self, cell: Rect) -> [[u32; 4]; 2] {
        [
            [0, 1, 2, 3].map(|line| self.column(cell.x as u32 + line * cell.width)),
            [0, 1, 2, 3].map(|line| self.row(cell.y as u32 + line * cell.height)),
        ]
    }

    pub fn offsets(&self, rules: &Rules) -> Offsets {
        Offsets {
            pitch: self.pitch,
            odd_columns: self.odd_columns(),
            group_shift: self.group_shift(),
            groups: self.groups(),
            tilted: if self.integrals == 2 { self.table_words() } else { 0 },
            norms: self.norms(),
            byte_area: self.byte_area(),
            norm_rect: self.corners(rules.norm_rect(), false),
        }
    }

    fn row(&self, y: u32) -> u32 {
        y * self.pitch
    }

    fn column(&self, x: u32) -> u32 {
        x / self.step + x % self.step * self.odd_columns()
    }

    fn odd_columns(&self) -> u32 {
        self.size.width / 2 + 1
    }

    fn group_shift(&self) -> u32 {
        self.windows.width.div_ceil(BANKS).next_power_of_two().ilog2()
    }

    fn groups(&self) -> u32 {
        self.windows.height << self.group_shift()
    }

    fn table_words(&self) -> u32 {
        self.row(self.size.height + 1)
    }

    fn norms(&self) -> u32 {
        self.table_words() * self.integrals
    }

    fn byte_area(&self) -> u32 {
        self.norms() + if self.integrals == 0 { 0 } else { self.row(self.windows.height) }
    }

    fn words(&self) -> u32 {
        let (pixels, survivors) =
            (self.row(self.size.height), 2 * self.groups() * BANKS * self.survivors.entry_bytes());
        self.byte_area() + pixels.max(survivors).div_ceil(4)
    }
}

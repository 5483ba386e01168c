//! The shape of a cascade's tiles, and where a block keeps each part of one.

use super::abi;
use crate::compute::cuda::{DevicePtr, WARP};
use crate::models::staged::Rules;
use crate::models::staged::rules::corners;
use crate::types::{Rect, Size};

/// The most windows of a tile. The larger it is, the less goes to its overlap and the more evenly
/// its survivors fill the banks' queues. But a queue's entry tells only 256 lane groups apart.
const LARGEST: Size = Size::new(64, 128);
/// With fewer, shared memory is not worth the overlap.
const MIN_ROWS: u32 = 6;
/// With less, the overlap costs more than another block on a multiprocessor gains.
const LEAST_BLOCK_BYTES: usize = 48 << 10;
/// Covers the `BlockState` in `cuda/staged/scan.cuh`, and what the driver takes for each further block.
const STATE_BYTES: usize = 2048;
/// The kernel for shared memory reads offsets as 16 bits.
const MAX_SHARED_WORDS: usize = 1 << 16;

/// Where the blocks' workspaces are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    Shared,
    /// For windows too large for shared memory.
    Global,
}

/// How one cascade is scanned on one GPU.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub memory: Memory,
    /// In a block.
    pub threads: usize,
    /// At step 1 and at step 2.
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
    has_tilted: bool,
}

impl Tiling {
    /// The largest tiles for a GPU that gives a block up to this many bytes of shared memory. If
    /// possible, several blocks fit a multiprocessor, to hide each other's barriers.
    pub fn new(rules: &Rules, shared_memory: usize) -> Self {
        // LBP spends more of its time on integrals, whose steps are short. Either way, the threads
        // fill a multiprocessor's registers.
        let (blocks, threads) = if rules.cascade.is_lbp() { (3, 320) } else { (2, 512) };
        let within = |bytes: usize, min_rows| {
            let words =
                (bytes.saturating_sub(STATE_BYTES) / size_of::<u32>()).min(MAX_SHARED_WORDS);
            let largest = |step| Layout::largest(rules, step, words, min_rows);
            Some(Self { memory: Memory::Shared, threads, layouts: [largest(1)?, largest(2)?] })
        };
        let in_global_memory = || {
            let layouts = [1, 2].map(|step| Layout::new(rules, step, Size::new(64 / step, 64)));
            Self { memory: Memory::Global, threads, layouts }
        };
        within((shared_memory / blocks).max(LEAST_BLOCK_BYTES).min(shared_memory), 2 * MIN_ROWS)
            .or_else(|| within(shared_memory, MIN_ROWS))
            .unwrap_or_else(in_global_memory)
    }

    pub fn layout(&self, step: u32) -> &Layout {
        &self.layouts[step as usize - 1]
    }

    pub fn workspace_words(&self) -> u32 {
        // The taps at the start of a workspace are pairs of words.
        self.layouts[0].words().max(self.layouts[1].words()).next_multiple_of(2)
    }

    /// What a block asks for at launch.
    pub fn shared_bytes(&self) -> u32 {
        if self.memory == Memory::Shared { self.workspace_bytes() as u32 } else { 0 }
    }

    pub fn workspace_bytes(&self) -> usize {
        self.workspace_words() as usize * size_of::<u32>()
    }
}

impl Layout {
    /// The one with the most windows that fits in `words`.
    fn largest(rules: &Rules, step: u32, words: usize, min_rows: u32) -> Option<Self> {
        let shapes = [LARGEST.width / 2, LARGEST.width]
            .into_iter()
            .flat_map(|width| (min_rows..=LARGEST.height).map(move |rows| Size::new(width, rows)));
        let layouts = shapes.map(|windows| Self::new(rules, step, windows));
        layouts.filter(|it| it.words() as usize <= words).max_by_key(|it| it.windows.area())
    }

    fn new(rules: &Rules, step: u32, windows: Size) -> Self {
        let window = rules.cascade.window();
        let side = |windows: u32, window: u32| (windows - 1) * step + window;
        let size =
            Size::new(side(windows.width, window.width), side(windows.height, window.height));
        // An odd pitch puts the entries of a column in different banks of shared memory. Also, each
        // bank has a queue of surviving windows, and survivors come in clumps. A clump spreads
        // evenly over the queues only if each row of windows starts several banks from the one
        // above.
        let spreads = |pitch: &u32| pitch % 2 == 1 && (3..=13).contains(&(pitch * step % 16));
        let pitch = (size.width + 1..).find(spreads).expect("one in any 16 will do");
        Self { windows, step, size, pitch, has_tilted: rules.cascade.has_tilted() }
    }

    /// The offsets, from a window's own, of the entries that give `rect`'s sum as `a - b - c + d`.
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

    pub fn for_kernel<'a>(&self, rules: &Rules, corners: DevicePtr<'a, u8>) -> abi::Layout<'a> {
        abi::Layout {
            corners,
            pitch: self.pitch,
            odd_columns: self.odd_columns(),
            group_shift: self.group_shift(),
            groups: self.groups(),
            tilted: if self.has_tilted { self.table_words() } else { 0 },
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
        self.windows.width.div_ceil(WARP as u32).next_power_of_two().ilog2()
    }

    fn groups(&self) -> u32 {
        self.windows.height << self.group_shift()
    }

    fn table_words(&self) -> u32 {
        self.row(self.size.height + 1)
    }

    fn norms(&self) -> u32 {
        self.table_words() * (1 + u32::from(self.has_tilted))
    }

    fn byte_area(&self) -> u32 {
        self.norms() + self.row(self.windows.height)
    }

    fn words(&self) -> u32 {
        let (pixels, queues) = (self.row(self.size.height), 2 * self.groups() * WARP as u32);
        self.byte_area() + pixels.max(queues).div_ceil(4)
    }
}

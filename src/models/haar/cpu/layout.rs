//! Where the entries of a tile's tables lie in memory, and a cascade's stages laid out for them.

use std::sync::OnceLock;

use crate::compute::cpu::simd::MAX_LANES;
use crate::models::haar::Rules;
use crate::models::haar::cascade::Stage;
use crate::models::haar::rules::corners;
use crate::types::{Rect, Size};

/// The area in which a tile's windows start. It is chosen so that the tables fit the L2 cache.
pub const TILE: Size = Size::new(256, 128);

/// The shape of a tile's tables: the rows of the upright one, followed by the rows of any tilted
/// one. A window is identified by its *origin*: the index of its top left corner, in the plain
/// order.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The number of entries in a row.
    pub pitch: usize,
    /// The number of rows in the upright table.
    pub rows: usize,
    pub has_tilted: bool,
    pub order: Order,
}

/// The order of the entries. Each lets one contiguous load fetch the same corner of many windows.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    /// Entries go row by row. This suits windows that are one pixel apart.
    Plain,
    /// All the even entries, of which there are `evens`, come before all the odd ones. This suits
    /// windows that are two pixels apart.
    Deinterleaved { evens: usize },
    /// The tables of this many windows are interleaved entry by entry. This suits scattered
    /// windows.
    Compacted(usize),
}

/// The part of the tables that one tile fills.
#[derive(Clone, Copy, Debug)]
pub struct TileExtent {
    pub pixels: Size,
    pub windows: Size,
    /// The distance in pixels from one window to the next.
    pub step: usize,
}

impl Layout {
    /// The layout for tiles of this `window`. The last row is spare, so that a load may run past
    /// the end of any row that is in use.
    pub fn of_tile(window: Size, has_tilted: bool) -> Self {
        let pitch = ((TILE.width + window.width) as usize + 1).next_multiple_of(MAX_LANES);
        let rows = (TILE.height + window.height) as usize + 1;
        Self { pitch, rows, has_tilted, order: Order::Plain }
    }

    /// The number of entries in one window's, or one tile's, tables.
    pub fn entries(&self) -> usize {
        (1 + usize::from(self.has_tilted)) * self.rows * self.pitch
    }

    #[inline]
    pub fn index(&self, (x, y): (u32, u32), tilted: bool) -> usize {
        let plain = (usize::from(tilted) * self.rows + y as usize) * self.pitch + x as usize;
        match self.order {
            Order::Plain => plain,
            Order::Deinterleaved { evens } => plain % 2 * evens + plain / 2,
            Order::Compacted(windows) => plain * windows,
        }
    }

    /// How far the corners of a window's rectangle are from the window's origin.
    #[inline]
    pub fn corners(&self, rect: Rect, tilted: bool) -> [u32; 4] {
        corners(rect, tilted).map(|corner| self.index(corner, tilted) as u32)
    }

    /// The greatest offset from a window's origin that any corner within it can have.
    pub fn max_offset(&self, window: Size) -> usize {
        let bottom = |x| self.index((x, window.height), self.has_tilted);
        bottom(window.width).max(bottom(window.width - 1))
    }

    /// The (x, y), in pixels of the tile, of the window with this origin.
    pub fn position(&self, origin: u32) -> (u32, u32) {
        (origin % self.pitch as u32, origin / self.pitch as u32)
    }

    /// The origins of all a tile's windows, in order.
    pub fn origins(&self, TileExtent { windows, step, .. }: TileExtent) -> Vec<u32> {
        let (pitch, step) = (self.pitch as u32, step as u32);
        let mut origins = Vec::with_capacity(windows.area());
        for row in 0..windows.height {
            origins.extend((0..windows.width).map(|column| (row * pitch + column) * step));
        }
        origins
    }
}

type LayOut<T> = fn(&Rules, &Stage, &Layout) -> T;

/// A cascade's stages in one [`Layout`]. Each is laid out when a window first reaches it, so a
/// small job starts sooner.
pub struct LazyStages<T> {
    pub rules: Rules,
    pub layout: Layout,
    lay_out: LayOut<T>,
    stages: Vec<OnceLock<T>>,
}

impl<T> LazyStages<T> {
    pub fn new(rules: &Rules, layout: Layout, lay_out: LayOut<T>) -> Self {
        let stages = rules.cascade.stages().iter().map(|_| OnceLock::new()).collect();
        Self { rules: rules.clone(), layout, lay_out, stages }
    }

    pub fn len(&self) -> usize {
        self.stages.len()
    }

    pub fn stage(&self, index: usize) -> &T {
        let source = &self.rules.cascade.stages()[index];
        self.stages[index].get_or_init(|| (self.lay_out)(&self.rules, source, &self.layout))
    }
}

//! Where the entries of a tile's integral images lie in memory.

use crate::backend::rules::corners;
use crate::{Rect, Size};

/// The most lanes that a vector has: 16-bit ones of AVX-512.
pub const MAX_LANES: usize = 32;

/// A table is a series of lines. A row has one line for each phase of the step, so that with a
/// step of 2 even and odd columns lie apart. One corner of neighbouring windows is then always a
/// plain vector load. The rows of the tilted table follow those of the upright one.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub step: usize,
    /// The entries in a line.
    pub span: usize,
    /// The rows of the upright table.
    pub rows: usize,
    pub has_tilted: bool,
    /// How many tables are interleaved, entry by entry.
    pub depth: usize,
}

impl Layout {
    /// For a tile of so many `windows`, with room for a vector to overhang any line.
    pub fn of_tile(windows: Size, window: Size, step: usize, has_tilted: bool) -> Self {
        let span = windows.width as usize + window.width as usize / step + 1;
        let rows = windows.height as usize * step + window.height as usize + 1;
        Self { step, span: span.next_multiple_of(MAX_LANES), rows, has_tilted, depth: 1 }
    }

    /// The entries in a row.
    pub fn pitch(&self) -> usize {
        self.step * self.span
    }

    /// The entries to allocate.
    pub fn len(&self) -> usize {
        (1 + usize::from(self.has_tilted)) * self.rows * self.pitch() * self.depth + 2 * MAX_LANES
    }

    #[inline]
    pub fn index(&self, (x, y): (u32, u32), tilted: bool) -> usize {
        let (x, row) = (x as usize, usize::from(tilted) * self.rows + y as usize);
        let in_row = if self.step == 2 { x % 2 * self.span + x / 2 } else { x };
        (row * self.pitch() + in_row) * self.depth
    }

    /// How far the corners of a window's rectangle are from the window's origin.
    #[inline]
    pub fn corners(&self, rect: Rect, tilted: bool) -> [usize; 4] {
        corners(rect, tilted).map(|corner| self.index(corner, tilted))
    }

    /// No corner within `window` is farther than this from its origin.
    pub fn reach(&self, window: Size) -> usize {
        self.index((window.width | (self.step as u32 - 1), window.height), self.has_tilted)
    }

    /// The index of the top left corner of each row's first window.
    pub fn row_origins(&self, windows: Size) -> impl Iterator<Item = usize> + use<> {
        (0..).step_by(self.step * self.pitch()).take(windows.height as usize)
    }

    /// The (x, y), in pixels of the tile, of the window with this origin.
    #[inline]
    pub fn position(&self, origin: usize) -> (u32, u32) {
        let (origin, pitch) = (origin as u32, self.pitch() as u32);
        (origin % pitch * self.step as u32, origin / pitch)
    }
}

//! All the geometry of a search, worked out once for each image size and shared by the back ends.

mod level;

use std::sync::Arc;

use crate::models::common::region::Region;
use crate::models::common::tiles::cover;
use crate::models::common::view::View;
use crate::types::{Rect, Size};
pub use level::Level;

/// One cascade's scan over one view of the image.
#[derive(Debug)]
pub struct Pass {
    pub view: View,
    /// An index into the detector's cascades.
    pub cascade: usize,
    pub levels: Vec<Level>,
    /// The tiles, in the order of their levels.
    pub tiles: Arc<[Tile]>,
}

/// A block of windows that one thread of the CPU, or one block of the GPU, scans by itself.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    /// An index into the pass's levels.
    pub level: usize,
    /// The first window's top left corner, in pixels of the level.
    pub x: u32,
    pub y: u32,
    /// The number of windows across and down. They are one step of the level apart.
    pub windows: Size,
}

impl Pass {
    /// Covers the windows that `region` may keep with tiles of at most `tile_shape(level)` windows.
    pub fn new(
        view: View,
        cascade: usize,
        levels: Vec<Level>,
        region: &Region,
        tile_shape: impl Fn(&Level) -> Size,
    ) -> Self {
        let mut tiles = Vec::new();
        let wanted = region.bounds().map(|bounds| view.area_from_image(bounds));
        for (index, level) in levels.iter().enumerate() {
            let Some(grid) = wanted.and_then(|wanted| level.grid_around(wanted)) else { continue };
            for part in cover(grid, tile_shape(level)) {
                let (x, y) = (part.x as u32 * level.step, part.y as u32 * level.step);
                let tile = Tile { level: index, x, y, windows: part.size() };
                if region.touches(view.area_in_image(tile.centres(level))) {
                    tiles.push(tile);
                }
            }
        }
        Self { view, cascade, levels, tiles: tiles.into() }
    }
}

impl Tile {
    /// The size of the part of `level` that the tile's windows cover.
    pub fn pixels(&self, level: &Level, window: Size) -> Size {
        covered_size(self.windows, level.step, window)
    }

    /// The area of the view that holds the centres of the tile's windows.
    fn centres(&self, level: &Level) -> Rect {
        let extent = self.pixels(level, Size::new(0, 0));
        let last = level.window_at(self.x + extent.width, self.y + extent.height);
        level.window_at(self.x, self.y).centre_pixel().union(last.centre_pixel())
    }
}

/// The size in pixels of the area that a grid of `windows` covers, when they are `step` apart.
pub fn covered_size(windows: Size, step: u32, window: Size) -> Size {
    let side = |count: u32, length: u32| (count - 1) * step + length;
    Size::new(side(windows.width, window.width), side(windows.height, window.height))
}

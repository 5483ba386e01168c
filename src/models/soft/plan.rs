//! The geometry of one image size: its cells, and the windows to try.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::cascade::{CHANNELS, Soft};
use super::levels::{Level, Scales};
use crate::models::common::region::Region;
use crate::models::common::tiles::cover;
use crate::types::{ChannelRecipe, Error, Rect, Result, Settings, Size};

/// The most windows across and down in a tile. On a GPU, a row is a warp and the tile is a block.
pub const TILE: Size = Size::new(32, 8);
/// The kernels number pixels and sums in 32 bits.
const MAX_ENTRIES: usize = i32::MAX as usize;

/// An image within its padding, divided into cells. `cuda/soft/grid.cuh` has the same struct.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct CellGrid {
    /// The width and the height are in pixels, and include the padding.
    pub width: u32,
    pub height: u32,
    pub padding: u32,
    /// The side of a cell, in pixels.
    pub shrinkage: u32,
    /// The columns and the rows count cells. Spare pixels at the right and the bottom are in no
    /// cell.
    pub columns: u32,
    pub rows: u32,
}

impl CellGrid {
    pub fn new(image: Size, padding: u32, shrinkage: u32) -> Result<Self> {
        let (width, height) = (image.width + 2 * padding, image.height + 2 * padding);
        let (columns, rows) = (width / shrinkage, height / shrinkage);
        let grid = Self { width, height, padding, shrinkage, columns, rows };
        if grid.pixels().max(grid.sums()) > MAX_ENTRIES {
            return Err(Error::Image(format!("a {image} image is too large for this cascade")));
        }
        Ok(grid)
    }

    /// The size of the image, without the padding.
    pub fn image_size(self) -> Size {
        Size::new(self.width - 2 * self.padding, self.height - 2 * self.padding)
    }

    pub fn pixels(self) -> usize {
        Size::new(self.width, self.height).area()
    }

    /// The length of a line of the integrals. Each row of the integrals has one line per channel.
    pub fn pitch(self) -> usize {
        self.columns as usize + 1
    }

    /// The number of entries in the integrals.
    pub fn sums(self) -> usize {
        self.pitch() * CHANNELS * (self.rows as usize + 1)
    }

    /// Where a window at the cell (`x`, `y`) lies in the image.
    pub fn window_at(self, x: u32, y: u32, window: Size) -> Rect {
        let [x, y] = [x, y].map(|cell| (cell * self.shrinkage) as i32 - self.padding as i32);
        Rect::new(x, y, window.width, window.height)
    }

    /// How many windows of `level` fit across and down.
    fn positions(self, level: &Level) -> Size {
        let along = |pixels: u32, extent: f64, cells: u32, reach: u32| {
            let room = (f64::from(pixels) - extent).trunc() / f64::from(self.shrinkage);
            (room.round_ties_even() as u32).min((cells + 1).saturating_sub(reach))
        };
        Size::new(
            along(self.width, level.extent[0], self.columns, level.reach.width),
            along(self.height, level.extent[1], self.rows, level.reach.height),
        )
    }
}

/// Neighbouring windows of one level, a cell apart. `cuda/soft/scan.cuh` has the same struct.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tile {
    pub level: u32,
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

/// The scan of all images of one size, with one set of settings.
///
/// Every feature of every window in the tiles lies within the grid. Kernels rely on that, so the
/// grid, the scales and the tiles are private.
pub struct Plan {
    pub recipe: ChannelRecipe,
    pub region: Region,
    grid: CellGrid,
    scales: Arc<Scales>,
    tiles: Arc<[Tile]>,
}

impl Plan {
    /// Plans the scan. `scales` must have been made from `cascade`.
    pub fn new(
        cascade: &Soft,
        scales: Arc<Scales>,
        image: Size,
        settings: &Settings,
    ) -> Result<Self> {
        let grid = CellGrid::new(image, settings.soft.padding, cascade.shrinkage)?;
        let region = Region::new(settings, image)?;
        let mut tiles = Vec::new();
        for (index, level) in (0..).zip(&scales.levels) {
            let window = level.window();
            let centre = |x, y| grid.window_at(x, y, window).centre_pixel();
            let is_wanted = |&Tile { x, y, width, height, .. }: &Tile| {
                region.touches(centre(x, y).union(centre(x + width - 1, y + height - 1)))
            };
            if settings.allows(window) {
                tiles.extend(tiles_of(index, grid.positions(level)).filter(is_wanted));
            }
        }
        let recipe = settings.soft.recipe.unwrap_or(cascade.recipe);
        Ok(Self { recipe, region, grid, scales, tiles: tiles.into() })
    }

    pub fn grid(&self) -> CellGrid {
        self.grid
    }

    pub fn scales(&self) -> &Arc<Scales> {
        &self.scales
    }

    pub fn tiles(&self) -> &Arc<[Tile]> {
        &self.tiles
    }
}

fn tiles_of(level: u32, positions: Size) -> impl Iterator<Item = Tile> {
    let tile =
        move |Rect { x, y, width, height }| Tile { level, x: x as u32, y: y as u32, width, height };
    cover(Rect::covering(positions), TILE).map(tile)
}

//! Where copies and maps lie in the GPU's memory: the host's side of `maps.cuh`.

use std::iter;

use bytemuck::{Pod, Zeroable};

use crate::compute::cuda::{Grid, assert_abi};
use crate::models::common::view::Transform;
use crate::models::yunet::passes::Pass;
use crate::models::yunet::pixels::half_of;
use crate::models::yunet::plan::{Plan, Tile};
use crate::models::yunet::sheet::Sheet;
use crate::types::{Rect, Size};

assert_abi!(TileLayout: 96);

/// The part of a map that one block makes, with a thread for each position.
const PATCH: Size = Size::new(16, 8);

/// The image and its halved copies, one after another in a buffer.
pub struct Copies {
    pub channels: usize,
    pub sizes: Vec<Size>,
}

/// Where a tile reads its pixels and keeps its maps. `maps.cuh` explains the fields.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct TileLayout {
    transform: Transform,
    copy_start: u64,
    copy_size: [u32; 2],
    view_size: [u32; 2],
    area: [u32; 4],
    pixels_before: u32,
    moves_whole_pixels: u32,
}

impl Copies {
    pub fn new(image: Size, channels: usize, halvings: usize) -> Self {
        let sizes = iter::successors(Some(image), |&size| Some(half_of(size)));
        Self { channels, sizes: sizes.take(1 + halvings).collect() }
    }

    /// The number of pixels in the buffer before this copy.
    pub fn start(&self, copy: usize) -> usize {
        self.sizes[..copy].iter().map(|size| size.area()).sum()
    }

    pub fn bytes(&self) -> usize {
        self.start(self.sizes.len()) * self.channels
    }
}

/// Makes a layout for each of the plan's tiles. The layouts serve grey and colour images alike.
pub fn lay_out(plan: &Plan, copies: &Copies) -> Vec<TileLayout> {
    let mut layouts = Vec::new();
    for batch in &plan.batches {
        let mut pixels_before = 0;
        for &Tile { pass, area, .. } in &plan.tiles[batch.clone()] {
            layouts.push(TileLayout { pixels_before, ..layout(&plan.passes[pass], area, copies) });
            pixels_before += area.area() as u32;
        }
    }
    layouts
}

/// Makes the layout of the sheet as an image, and then one for each crop, whose area is its place
/// on the sheet.
pub fn lay_out_sheet(sheet: &Sheet, copies: &Copies) -> Vec<TileLayout> {
    let mut layouts = lay_out(&sheet.plan, &Copies::new(sheet.size, copies.channels, 0));
    layouts.extend(sheet.crops.iter().map(|crop| layout(&crop.pass, crop.place, copies)));
    layouts
}

fn layout(pass: &Pass, area: Rect, copies: &Copies) -> TileLayout {
    let copy = copies.sizes[pass.halvings()];
    TileLayout {
        transform: pass.transform(),
        copy_start: copies.start(pass.halvings()) as u64,
        copy_size: copy.sides(),
        view_size: pass.view.size.sides(),
        area: [area.x as u32, area.y as u32, area.width, area.height],
        pixels_before: 0,
        moves_whole_pixels: pass.transform().whole_pixels(copy).is_some().into(),
    }
}

/// The number of floats in a map of these tiles.
pub fn map_len(tiles: &[Tile], stride: u32, channels: usize) -> usize {
    tiles.iter().map(|tile| map_size(tile, stride).area() * channels).sum()
}

/// A grid with a block for each patch of these tiles' map of this stride.
pub fn patches(tiles: &[Tile], stride: u32) -> Grid {
    let in_tile = |tile| {
        let Size { width, height } = map_size(tile, stride);
        Size::new(width.div_ceil(PATCH.width), height.div_ceil(PATCH.height)).area()
    };
    Grid::blocks(tiles.iter().map(in_tile).sum(), PATCH.area())
}

fn map_size(tile: &Tile, stride: u32) -> Size {
    Size::new(tile.area.width / stride, tile.area.height / stride)
}

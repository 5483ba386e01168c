//! From pixels to the integrals of the ten channels, on the CPU.

use rayon::prelude::*;

use crate::models::soft::cascade::{CHANNELS, MAGNITUDE};
use crate::models::soft::pixel::{Blurred, LINEAR, Recipe, Sobel, mirrored};
use crate::models::soft::plan::{CellGrid, TILE};
use crate::types::{ChannelRecipe, Image, Samples};

/// Working memory that is reused from one image to the next.
#[derive(Default)]
pub struct Channels {
    /// Each pixel's [`Colour`](crate::models::soft::pixel::Colour), packed into a `u32` so that the
    /// compiler vectorises loops over them.
    colours: Vec<u32>,
    sums: Vec<u32>,
}

impl Channels {
    /// Computes the integrals. For each row of cells and each channel, they have a line with the
    /// sums of all cells above and to the left. The sums may wrap, but the differences that give a
    /// rectangle's sum are still right. Spare entries follow, for the idle lanes of a tile's last
    /// windows to read.
    pub fn integrals(&mut self, image: Image, grid: CellGrid, recipe: ChannelRecipe) -> &[u32] {
        self.colours.resize(grid.pixels(), 0);
        self.sums.resize(grid.sums() + TILE.width as usize, 0);
        match recipe {
            ChannelRecipe::Sobel => self.fill::<Sobel>(image, grid),
            ChannelRecipe::Blurred => self.fill::<Blurred>(image, grid),
        }
        &self.sums
    }

    fn fill<R: Recipe>(&mut self, image: Image, grid: CellGrid) {
        match image.samples() {
            Samples::Grey(pixels) => {
                convert::<R, _>(&pixels, |grey| [grey; 3], grid, &mut self.colours)
            }
            Samples::Rgb(pixels) => convert::<R, _>(&pixels, |rgb| rgb, grid, &mut self.colours),
        }
        let row_len = CHANNELS * grid.pitch();
        let (mut above, rows) = self.sums[..grid.sums()].split_at_mut(row_len);
        above.fill(0);
        rows.par_chunks_mut(row_len)
            .enumerate()
            .for_each(|(y, row)| sum_across::<R>(&self.colours, grid, y, row));
        for row in rows.chunks_mut(row_len) {
            row.iter_mut().zip(above).for_each(|(sum, above)| *sum = sum.wrapping_add(*above));
            above = row;
        }
    }
}

/// Fills the grid's `colours` from the image's `pixels`.
fn convert<R: Recipe, P: Copy + Sync>(
    pixels: &[P],
    rgb: impl Fn(P) -> [u8; 3] + Sync,
    grid: CellGrid,
    colours: &mut [u32],
) {
    let [width, height, padding] = [grid.width, grid.height, grid.padding].map(|n| n as usize);
    let unpadded = |index: usize, len: usize| index.clamp(padding, len - padding - 1) - padding;
    colours.par_chunks_mut(width).enumerate().for_each(|(y, row)| {
        let starts = mirrored(y, height).map(|y| unpadded(y, height) * (width - 2 * padding));
        for (x, colour) in row.iter_mut().enumerate() {
            let columns = mirrored(x, width);
            let [red, green, blue] =
                R::smooth(
                    |row, column| rgb(pixels[starts[row] + unpadded(columns[column], width)]),
                );
            *colour = u32::from_le_bytes([red, green, blue, 0]);
        }
        // The arithmetic has a loop of its own, since it would not vectorise beside the fetching.
        let linear = &*LINEAR;
        for colour in row {
            let [rgb @ .., _] = colour.to_le_bytes();
            *colour = u32::from_le_bytes(R::colour(rgb, linear));
        }
    });
}

/// Fills `lines` with each channel's running sum along row `y` of the cells.
fn sum_across<R: Recipe>(colours: &[u32], grid: CellGrid, y: usize, lines: &mut [u32]) {
    let mut sums = [0u32; CHANNELS];
    for x in 0..grid.pitch() {
        let cell = if x == 0 { [0; CHANNELS] } else { cell::<R>(colours, grid, x - 1, y) };
        for (channel, sum) in sums.iter_mut().enumerate() {
            *sum = sum.wrapping_add(cell[channel]);
            lines[channel * grid.pitch() + x] = *sum;
        }
    }
}

fn cell<R: Recipe>(colours: &[u32], grid: CellGrid, x: usize, y: usize) -> [u32; CHANNELS] {
    let [width, height, side] = [grid.width, grid.height, grid.shrinkage].map(|n| n as usize);
    let mut sums = [0; CHANNELS];
    for y in y * side..(y + 1) * side {
        let rows = R::neighbours(y, height).map(|y| &colours[y * width..][..width]);
        for x in x * side..(x + 1) * side {
            let columns = R::neighbours(x, width);
            let greys = |row: &[u32]| columns.map(|x| i32::from(row[x].to_le_bytes()[0]));
            let gradient = R::gradient([greys(rows[0]), greys(rows[1]), greys(rows[2])]);
            let [_, luv @ ..] = rows[1][x].to_le_bytes();
            sums[gradient.orientation] += gradient.magnitude;
            sums[MAGNITUDE] += gradient.magnitude;
            for (sum, value) in sums[MAGNITUDE + 1..].iter_mut().zip(luv) {
                *sum += u32::from(value);
            }
        }
    }
    sums.map(|sum| R::mean(sum, grid.shrinkage.pow(2)))
}

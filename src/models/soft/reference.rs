//! The scan in its plainest form: the definition that tests hold the fast back ends to.

use std::array;

use super::cascade::{CHANNELS, MAGNITUDE};
use super::levels::{ScaledSplit, ScaledTree};
use super::pixel::{Blurred, Colour, LINEAR, Recipe, Sobel, mirrored};
use super::plan::{CellGrid, Plan};
use super::{Backend, Hit};
use crate::types::{ChannelRecipe, Image, Result, Samples};

pub struct Reference;

/// The value of each channel in each cell, by row and column.
type Cells = Vec<Vec<[u32; CHANNELS]>>;

impl Backend for Reference {
    fn scan(&self, image: Image, plan: &Plan) -> Result<Vec<Hit>> {
        let cells = match plan.recipe {
            ChannelRecipe::Sobel => cells::<Sobel>(image, plan.grid()),
            ChannelRecipe::Blurred => cells::<Blurred>(image, plan.grid()),
        };
        let mut hits = Vec::new();
        for tile in plan.tiles().iter() {
            let trees = &plan.scales().levels[tile.level as usize].trees;
            for y in tile.y..tile.y + tile.height {
                for x in tile.x..tile.x + tile.width {
                    let score = score(trees, &cells, x as usize, y as usize);
                    hits.extend(score.map(|score| Hit { level: tile.level, x, y, score }));
                }
            }
        }
        Ok(hits)
    }
}

fn cells<R: Recipe>(image: Image, grid: CellGrid) -> Cells {
    let [width, height, padding, side] =
        [grid.width, grid.height, grid.padding, grid.shrinkage].map(|n| n as usize);
    let samples = image.samples();
    let rgb = |x: usize, y: usize| {
        let unpadded = |at: usize, len: usize| at.clamp(padding, len - padding - 1) - padding;
        let index = unpadded(y, height) * image.size().width as usize + unpadded(x, width);
        match &samples {
            Samples::Grey(pixels) => [pixels[index]; 3],
            Samples::Rgb(pixels) => pixels[index],
        }
    };
    let colour = |x, y| {
        let (columns, rows) = (mirrored(x, width), mirrored(y, height));
        R::colour(R::smooth(|row, column| rgb(columns[column], rows[row])), &LINEAR)
    };
    let colours: Vec<Vec<Colour>> = table(width, height, colour);
    let channels = |x: usize, y: usize| {
        let greys = |y: usize| R::neighbours(x, width).map(|x| i32::from(colours[y][x][0]));
        let (gradient, [_, l, u, v]) =
            (R::gradient(R::neighbours(y, height).map(greys)), colours[y][x]);
        let mut channels = [0; CHANNELS];
        channels[gradient.orientation] = gradient.magnitude;
        channels[MAGNITUDE..].copy_from_slice(&[gradient.magnitude, l.into(), u.into(), v.into()]);
        channels
    };
    table(grid.columns as usize, grid.rows as usize, |column, row| {
        let pixels = table(side, side, |x, y| channels(column * side + x, row * side + y)).concat();
        let sum = |channel: usize| pixels.iter().map(|pixel| pixel[channel]).sum();
        array::from_fn(|channel| R::mean(sum(channel), grid.shrinkage.pow(2)))
    })
}

fn table<T>(width: usize, height: usize, entry: impl Fn(usize, usize) -> T) -> Vec<Vec<T>> {
    (0..height).map(|y| (0..width).map(|x| entry(x, y)).collect()).collect()
}

/// The score of the window whose top left cell is (`x`, `y`), unless a tree rejects it.
fn score(trees: &[ScaledTree], cells: &Cells, x: usize, y: usize) -> Option<i32> {
    let passes = |split: ScaledSplit| {
        let [top, bottom, left, right] =
            [split.top, split.bottom, split.left, split.right].map(|n| n as usize);
        let rows = &cells[y + top / CHANNELS..y + bottom / CHANNELS];
        let inside = rows.iter().flat_map(|row| &row[x + left..x + right]);
        usize::from(inside.map(|cell| cell[top % CHANNELS]).sum::<u32>() >= split.threshold)
    };
    trees.iter().try_fold(0, |score, tree| {
        let side = passes(tree.splits[0]);
        let score = score + tree.votes[2 * side + passes(tree.splits[1 + side])];
        (score > tree.bound).then_some(score)
    })
}

//! From pixels to the integrals of the ten channels, on the processor.

use rayon::prelude::*;

use super::model::{CHANNELS, MAGNITUDE};
use super::pixel::{Blurred, Colour, Recipe, Sobel, mirrored};
use super::plan::Frame;
use crate::image::Samples;
use crate::{ChannelRecipe, Image};

/// Memory that serves one image after another.
#[derive(Default)]
pub struct Channels {
    colours: Vec<Colour>,
    sums: Vec<u32>,
}

impl Channels {
    /// For each row of cells and each channel, a line of the sums of all cells above and to the
    /// left. They may wrap: the differences that give a rectangle's sum are still right.
    pub fn integrals(&mut self, image: Image, frame: Frame, recipe: ChannelRecipe) -> &[u32] {
        self.colours.resize(frame.pixels(), Colour::default());
        self.sums.resize(frame.sums(), 0);
        match recipe {
            ChannelRecipe::Sobel => self.fill::<Sobel>(image, frame),
            ChannelRecipe::Blurred => self.fill::<Blurred>(image, frame),
        }
        &self.sums
    }

    fn fill<R: Recipe>(&mut self, image: Image, frame: Frame) {
        match image.samples() {
            Samples::Grey(pixels) => convert::<R>(|i| [pixels[i]; 3], frame, &mut self.colours),
            Samples::Rgb(pixels) => convert::<R>(|i| pixels[i], frame, &mut self.colours),
        }
        let row_len = CHANNELS * frame.pitch();
        let (mut above, rows) = self.sums.split_at_mut(row_len);
        above.fill(0);
        rows.par_chunks_mut(row_len)
            .enumerate()
            .for_each(|(y, row)| sum_across::<R>(&self.colours, frame, y, row));
        for row in rows.chunks_mut(row_len) {
            row.iter_mut().zip(above).for_each(|(sum, above)| *sum = sum.wrapping_add(*above));
            above = row;
        }
    }
}

/// Fills the frame's `colours` from the image, whose pixels `rgb` gives by their index.
fn convert<R: Recipe>(rgb: impl Fn(usize) -> [u8; 3] + Sync, frame: Frame, colours: &mut [Colour]) {
    let [width, height, padding] = [frame.width, frame.height, frame.padding].map(|n| n as usize);
    let unpadded = |index: usize, len: usize| index.clamp(padding, len - padding - 1) - padding;
    colours.par_chunks_mut(width).enumerate().for_each(|(y, row)| {
        let starts = mirrored(y, height).map(|y| unpadded(y, height) * (width - 2 * padding));
        for (x, colour) in row.iter_mut().enumerate() {
            let columns = mirrored(x, width);
            *colour = R::colour(|row, column| rgb(starts[row] + unpadded(columns[column], width)));
        }
    });
}

/// Fills `lines` with each channel's running sum along row `y` of the cells.
fn sum_across<R: Recipe>(colours: &[Colour], frame: Frame, y: usize, lines: &mut [u32]) {
    let mut sums = [0u32; CHANNELS];
    for x in 0..frame.pitch() {
        let cell = if x == 0 { [0; CHANNELS] } else { cell::<R>(colours, frame, x - 1, y) };
        for (channel, sum) in sums.iter_mut().enumerate() {
            *sum = sum.wrapping_add(cell[channel]);
            lines[channel * frame.pitch() + x] = *sum;
        }
    }
}

fn cell<R: Recipe>(colours: &[Colour], frame: Frame, x: usize, y: usize) -> [u32; CHANNELS] {
    let [width, height, side] = [frame.width, frame.height, frame.shrinkage].map(|n| n as usize);
    let mut sums = [0; CHANNELS];
    for y in y * side..(y + 1) * side {
        let rows = R::beside(y, height).map(|y| &colours[y * width..][..width]);
        for x in x * side..(x + 1) * side {
            let columns = R::beside(x, width);
            let gradient = R::gradient(rows.map(|row| columns.map(|x| i32::from(row[x][0]))));
            sums[gradient.orientation] += gradient.magnitude;
            sums[MAGNITUDE] += gradient.magnitude;
            for (sum, &value) in sums[MAGNITUDE + 1..].iter_mut().zip(&rows[1][x][1..]) {
                *sum += u32::from(value);
            }
        }
    }
    sums.map(|sum| R::mean(sum, frame.shrinkage.pow(2)))
}

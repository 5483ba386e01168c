//! A tile's pixels, row by row: [`blend`](crate::plan::blend) on vectors.
//!
//! Nothing is rounded until the end, so the two source rows can be mixed first, where they are
//! contiguous.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::Rect;
use crate::image::Grey;
use crate::plan::{Axis, Level};

/// Taken from a mix of two pixels, so that it fits the signed lanes of a dot product.
const BIAS: u16 = 1 << 15;

pub struct Resizer<'a> {
    view: &'a Grey<'a>,
    down: Axis,
    top: u32,
    /// The columns of the view that the tile is drawn from.
    columns: Range<usize>,
    /// Those columns of two rows, mixed.
    mixed: Vec<i16>,
    /// For each pixel made, the first of its two entries of `mixed`.
    nears: Vec<u32>,
    /// And the shares of both.
    weights: Vec<[i16; 2]>,
}

impl<'a> Resizer<'a> {
    /// Makes `area` of the level in lines of `length` pixels, one line for each phase of the step.
    pub fn new(view: &'a Grey, level: &Level, area: Rect, length: usize) -> Self {
        let (across, down) = level.axes(view.size);
        let tap = |x: u32| across.tap(area.x as u32 + x.min(area.width - 1));
        let (first, last) = (tap(0).near, tap(area.width).far);
        let line = |phase| (0..length as u32).map(move |at| tap(at * level.step + phase));
        let (nears, weights) = (0..level.step)
            .flat_map(line)
            .map(|tap| {
                let share = if tap.far == tap.near { 0 } else { tap.weight as i16 };
                (tap.near - first, [256 - share, share])
            })
            .unzip();
        let columns = first as usize..last as usize + 1;
        let mixed = vec![0; columns.len() + 1];
        Self { view, down, top: area.y as u32, columns, mixed, nears, weights }
    }

    #[simd]
    pub fn row<S: Simd>(&mut self, simd: S, y: u32, pixels: &mut [u32]) {
        let tap = self.down.tap(self.top + y);
        let near = &self.view.row(tap.near)[self.columns.clone()];
        let far = &self.view.row(tap.far)[self.columns.clone()];
        let share = tap.weight as u16;
        for ((mixed, &near), &far) in self.mixed.iter_mut().zip(near).zip(far) {
            *mixed = ((u16::from(near) * (256 - share) + u16::from(far) * share) ^ BIAS) as i16;
        }

        for (pixel, &near) in pixels.iter_mut().zip(&self.nears) {
            *pixel = bytemuck::pod_read_unaligned(bytemuck::cast_slice(
                &self.mixed[near as usize..near as usize + 2],
            ));
        }
        let weights = self.weights.as_flattened().chunks_exact(S::i16s::LEN);
        for (pixels, weights) in pixels.chunks_exact_mut(S::u32s::LEN).zip(weights) {
            let pairs: S::i16s = S::u32s::from_slice(simd, pixels).bitcast();
            let sums = pairs.pairwise_dot_product(S::i16s::from_slice(simd, weights));
            ((sums + (256 * i32::from(BIAS) + 32768)) >> 16).cast_unsigned().store_slice(pixels);
        }
    }
}

//! The integral images of one tile. They start afresh at its corner, and wrap, which cancels.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::layout::Layout;
use super::resize::Resizer;
use crate::Rect;
use crate::backend::tables::Tables;
use crate::image::Grey;
use crate::plan::Level;

/// Entries beyond the tile hold leftovers, which only idle lanes read.
#[derive(Default)]
pub struct Integrals {
    pub sums: Vec<u32>,
    pub squares: Vec<u32>,
}

impl Integrals {
    /// Sums `area` of a level of the image pyramid.
    #[simd]
    pub fn resize<S: Simd>(
        &mut self,
        simd: S,
        layout: &Layout,
        (view, level, area): (&Grey, &Level, Rect),
        with_squares: bool,
    ) {
        let length = (area.width as usize / layout.step + 1).next_multiple_of(S::u32s::LEN);
        let mut resizer = Resizer::new(view, level, area, length);
        let mut pixels = vec![0; layout.step * length];
        for table in [&mut self.sums, &mut self.squares] {
            grow(table, layout.len());
            table[..layout.pitch()].fill(0);
        }
        for y in 0..area.height {
            resizer.row(simd, y, &mut pixels);
            let above = layout.index((0, y), false);
            add_row::<S, false>(simd, layout, &pixels, &mut self.sums[above..]);
            if with_squares {
                add_row::<S, true>(simd, layout, &pixels, &mut self.squares[above..]);
            }
        }
        if layout.has_tilted {
            tilt(simd, layout, area.height as usize, &mut self.sums);
        }
    }

    /// Picks `area` of a level of the integral pyramid out of the whole view's sums.
    pub fn decimate(&mut self, layout: &Layout, whole: &Tables, scale: u32, area: Rect) {
        grow(&mut self.sums, layout.len());
        for y in 0..=area.height {
            let row = whole.upright_row((area.y as u32 + y) * scale);
            for x in 0..=area.width {
                self.sums[layout.index((x, y), false)] =
                    row[((area.x as u32 + x) * scale) as usize];
            }
        }
    }
}

pub fn grow<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) {
    buffer.resize(buffer.len().max(len), T::default());
}

/// Makes the second of `rows` from the first and the pixels between them, or their squares.
#[inline(always)]
fn add_row<S: Simd, const SQUARED: bool>(
    simd: S,
    layout: &Layout,
    pixels: &[u32],
    rows: &mut [u32],
) {
    let lanes = S::u32s::LEN;
    let (above, row) = rows.split_at_mut(layout.pitch());
    let mut carry = S::u32s::splat(simd, 0);
    if layout.step == 1 {
        for ((pixels, above), row) in pixels
            .chunks_exact(lanes)
            .zip(above.chunks_exact(lanes))
            .zip(row.chunks_exact_mut(lanes))
        {
            let before = sums_before(simd, load::<S, SQUARED>(simd, pixels), &mut carry);
            (S::u32s::from_slice(simd, above) + before).store_slice(row);
        }
        return;
    }
    let pixels = pairs_of_chunks(pixels, pixels.len() / 2, lanes);
    let (even_row, odd_row) = row.split_at_mut(layout.span);
    let row = even_row.chunks_exact_mut(lanes).zip(odd_row.chunks_exact_mut(lanes));
    for ((pixels, above), row) in pixels.zip(pairs_of_chunks(above, layout.span, lanes)).zip(row) {
        let (even, odd) = (load::<S, SQUARED>(simd, pixels.0), load::<S, SQUARED>(simd, pixels.1));
        let before = sums_before(simd, even + odd, &mut carry);
        (S::u32s::from_slice(simd, above.0) + before).store_slice(row.0);
        (S::u32s::from_slice(simd, above.1) + before + even).store_slice(row.1);
    }
}

#[inline(always)]
fn pairs_of_chunks(
    lines: &[u32],
    length: usize,
    lanes: usize,
) -> impl Iterator<Item = (&[u32], &[u32])> {
    let (even, odd) = lines.split_at(length);
    even.chunks_exact(lanes).zip(odd.chunks_exact(lanes))
}

#[inline(always)]
fn load<S: Simd, const SQUARED: bool>(simd: S, pixels: &[u32]) -> S::u32s {
    let pixels = S::u32s::from_slice(simd, pixels);
    if SQUARED { pixels * pixels } else { pixels }
}

/// For each lane, `carry` plus the lanes before it. All the lanes are then added to `carry`.
#[inline(always)]
fn sums_before<S: Simd>(simd: S, values: S::u32s, carry: &mut S::u32s) -> S::u32s {
    let mut sums = values + values.shift_elements_right::<1>(0);
    sums += sums.shift_elements_right::<2>(0);
    sums += sums.shift_elements_right::<4>(0);
    sums += sums.shift_elements_right::<8>(0);
    let before = *carry + sums - values;
    *carry += S::u32s::splat(simd, sums[S::u32s::LEN - 1]);
    before
}

/// Makes the tilted table from the upright one. An entry is what has gathered along the rising
/// diagonal through it, less what has along the falling diagonal to its left.
#[simd]
fn tilt<S: Simd>(_: S, layout: &Layout, height: usize, sums: &mut [u32]) {
    let Layout { step, span, .. } = *layout;
    let (upright, tilted) = sums.split_at_mut(layout.index((0, 0), true));
    // Diagonals are dealt into phases as columns are, so that those of one line are contiguous.
    let length = span + height + 2;
    let diagonals = |first: usize| {
        let start = first % step * length + first / step;
        start..start + span
    };
    let (mut rising, mut falling) = (vec![0u32; step * length], vec![0u32; step * length]);
    tilted[..layout.pitch()].fill(0);
    for y in 1..=height {
        let line =
            |y: usize, phase: usize| (y * step + phase) * span..(y * step + phase + 1) * span;
        for phase in 0..step {
            let rows = upright[line(y, phase)].iter().zip(&upright[line(y - 1, phase)]);
            let rising = &mut rising[diagonals(phase + y)];
            let falling = &mut falling[diagonals(phase + height + 1 - y)];
            for (((row, above), rising), falling) in rows.zip(rising).zip(falling) {
                *rising = rising.wrapping_add(row.wrapping_sub(*above));
                *falling = falling.wrapping_add(row.wrapping_sub(*above));
            }
        }
        for phase in 0..step {
            let rising = &rising[diagonals(phase + y)];
            let falling = &falling[diagonals(phase + height - y)];
            for ((entry, rising), falling) in
                tilted[line(y, phase)].iter_mut().zip(rising).zip(falling)
            {
                *entry = rising.wrapping_sub(*falling);
            }
        }
    }
}

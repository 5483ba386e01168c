//! A tile's exact integral images, made only where there are windows left to evaluate.

use std::num::Wrapping;
use std::ops::{Add, Range, Sub};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::layout::Layout;
use crate::models::haar::integrals::rect_sum;
use crate::types::Size;

/// The integrals of a tile's pixels and of their squares. They count from the first row that is
/// made, not from the tile's top, and `sums` may wrap. Neither changes the sum of a rectangle.
/// Entries outside the part that was made hold old values, which only idle lanes read.
#[derive(Default)]
pub struct Integrals {
    pub sums: Vec<u32>,
    pub squares: Vec<u64>,
}

/// The pixels to integrate, starting at the tile's top left corner. Each square of `side` by `side`
/// is summed as one pixel of the level. `side` is the scale in the integral pyramid, and otherwise
/// 1.
#[derive(Clone, Copy)]
pub struct PixelSquares<'a, T> {
    pub pixels: &'a [T],
    pub pitch: usize,
    pub side: usize,
}

impl Integrals {
    /// Integrates an area of `size` squares, which begins at the start of row `top`.
    #[simd]
    pub fn make<S: Simd, T: Copy + Into<u16>>(
        &mut self,
        _: S,
        layout: &Layout,
        PixelSquares { pixels, pitch, side }: PixelSquares<T>,
        top: usize,
        size: Size,
    ) {
        let (width, bottom) = (size.width as usize, top + size.height as usize);
        self.sums.resize(self.sums.len().max(layout.entries()), 0);
        self.squares.resize(self.squares.len().max(layout.rows * layout.pitch), 0);
        self.sums[top * layout.pitch..][..=width].fill(0);
        self.squares[top * layout.pitch..][..=width].fill(0);

        let (mut sums, mut squares) = (vec![0; width * side], vec![0; width * side]);
        for y in top..bottom {
            for row in pixels[y * side * pitch..].chunks(pitch).take(side) {
                for ((sum, squares), &pixel) in sums.iter_mut().zip(&mut squares).zip(row) {
                    let pixel: u16 = pixel.into();
                    *sum += u32::from(pixel);
                    *squares += u32::from(pixel * pixel);
                }
            }
            self.add_row(y * layout.pitch, layout.pitch, side, &sums, &squares);
            sums.fill(0);
            squares.fill(0);
        }
        if layout.has_tilted {
            tilt(layout, &mut self.sums, top..bottom + 1);
        }
    }

    /// Makes the row after the one that starts at index `above`. `sums` and `squares` have the
    /// total of each column of pixels between the two rows.
    #[inline(always)]
    fn add_row(&mut self, above: usize, pitch: usize, side: usize, sums: &[u32], squares: &[u32]) {
        let (sums_above, row_sums) = self.sums[above..].split_at_mut(pitch);
        let (squares_above, row_squares) = self.squares[above..].split_at_mut(pitch);
        (row_sums[0], row_squares[0]) = (0, 0);
        let (mut x, mut sum_so_far, mut squares_so_far, mut pending) = (0, 0u32, 0, side);
        for (&sum, &squares) in sums.iter().zip(squares) {
            sum_so_far = sum_so_far.wrapping_add(sum);
            squares_so_far += u64::from(squares);
            pending -= 1;
            if pending == 0 {
                (x, pending) = (x + 1, side);
                row_sums[x] = sums_above[x].wrapping_add(sum_so_far);
                row_squares[x] = squares_above[x] + squares_so_far;
            }
        }
    }

    #[inline(always)]
    pub fn sum(&self, origin: u32, [a, b, c, d]: [u32; 4]) -> u32 {
        let entry = |corner| self.sums[(origin + corner) as usize];
        rect_sum([entry(a), entry(b), entry(c), entry(d)])
    }

    #[inline(always)]
    pub fn sum_of_squares(&self, origin: u32, [a, b, c, d]: [u32; 4]) -> u64 {
        let entry = |corner| self.squares[(origin + corner) as usize];
        entry(a) + entry(d) - entry(b) - entry(c)
    }
}

/// Fills `rows` of the tilted table. As in [`crate::models::haar::integrals`], an entry is the
/// difference of two running sums, one for each diagonal that bounds its triangle. Here the sums
/// are indexed by diagonal, so that each row's update is a loop over contiguous entries.
#[inline(always)]
pub fn tilt<T: Copy + Default>(layout: &Layout, tables: &mut [T], rows: Range<usize>)
where
    Wrapping<T>: Add<Output = Wrapping<T>> + Sub<Output = Wrapping<T>>,
{
    let (pitch, height) = (layout.pitch, rows.len());
    let (upright, tilted) = tables.split_at_mut(layout.index((0, 0), true));
    let entries = rows.start * pitch..rows.end * pitch;
    let (upright, tilted) = (&upright[entries.clone()], &mut tilted[entries]);
    let mut rising = vec![Wrapping(T::default()); pitch + height];
    let mut falling = rising.clone();

    tilted[..pitch].fill(T::default());
    for y in 1..height {
        let (above, row) = upright[(y - 1) * pitch..][..2 * pitch].split_at(pitch);
        let diagonals = rising[y..].iter_mut().zip(&mut falling[height + 1 - y..]);
        for ((rising, falling), (&entry, &above)) in diagonals.zip(row.iter().zip(above)) {
            let sum_in_row = Wrapping(entry) - Wrapping(above);
            (*rising, *falling) = (*rising + sum_in_row, *falling + sum_in_row);
        }
        let diagonals = rising[y..].iter().zip(&falling[height - y..]);
        for (entry, (&rising, &falling)) in tilted[y * pitch..][..pitch].iter_mut().zip(diagonals) {
            *entry = (rising - falling).0;
        }
    }
}

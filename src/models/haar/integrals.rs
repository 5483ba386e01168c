//! Integral images, built by the simplest method, without tiles or vectors.

use super::plan::Level;
use super::rules::{Rules, Window, corners};
use crate::compute::cpu::simd::MAX_LANES;
use crate::types::{Rect, Size};

/// Running sums that give any rectangle's sum from four entries. They may overflow and wrap: the
/// differences are still right.
pub struct PlainIntegrals {
    pitch: usize,
    rows: usize,
    /// The upright table, then the tilted one if it was asked for, then padding so that a vector
    /// can be loaded at any entry.
    sums: Vec<u32>,
    squares: Vec<u64>,
}

/// The integrals of the pixels and of their squares, as a slice from each corner of one rectangle.
pub struct Moments<'a> {
    sums: [&'a [u32]; 4],
    squares: [&'a [u64]; 4],
}

impl Moments<'_> {
    /// The sum and the sum of squares of the rectangle, when it is moved along by `offset` entries.
    #[inline(always)]
    pub fn at(&self, offset: usize) -> (u32, u64) {
        let ([a, b, c, d], [e, f, g, h]) = (self.sums, self.squares);
        (
            rect_sum([a[offset], b[offset], c[offset], d[offset]]),
            e[offset] + h[offset] - f[offset] - g[offset],
        )
    }
}

impl PlainIntegrals {
    pub fn new(size: Size, with_tilted: bool, pixel: impl Fn(u32, u32) -> u8) -> Self {
        let (pitch, rows) = (size.width as usize + 1, size.height as usize + 1);
        let mut sums = vec![0u32; Self::entries(size, with_tilted) + MAX_LANES];
        let mut squares = vec![0u64; rows * pitch];
        for y in 0..size.height {
            let (mut row_sum, mut row_squares) = (0u32, 0u64);
            for x in 0..size.width {
                let value = pixel(x, y);
                row_sum = row_sum.wrapping_add(value.into());
                row_squares += u64::from(value).pow(2);
                let above = y as usize * pitch + x as usize + 1;
                sums[above + pitch] = sums[above].wrapping_add(row_sum);
                squares[above + pitch] = squares[above] + row_squares;
            }
        }
        if with_tilted {
            let (upright, tilted) = sums.split_at_mut(rows * pitch);
            tilt(upright, tilted, pitch);
        }
        Self { pitch, rows, sums, squares }
    }

    /// The number of entries in the upright table and any tilted one. GPUs use the same layout.
    ///
    /// The tilted table repeats its last row, because a scaled rectangle can reach one row too far.
    /// OpenCV reads past the end of its table there.
    pub fn entries(size: Size, with_tilted: bool) -> usize {
        let (pitch, rows) = (size.width as usize + 1, size.height as usize + 1);
        pitch * if with_tilted { 2 * rows + 1 } else { rows }
    }

    /// The number of entries in a row, and the number of rows in the upright table.
    pub fn shape(&self) -> (usize, usize) {
        (self.pitch, self.rows)
    }

    pub fn sums(&self) -> &[u32] {
        &self.sums
    }

    /// A reader for the sums of the rectangle whose corners have these indices.
    #[inline(always)]
    pub fn moments(&self, corners: [usize; 4]) -> Moments<'_> {
        // Slices of equal length let the compiler check each index only once.
        let len = self.squares.len() - corners[3];
        let (mut sums, mut squares) = ([&self.sums[..len]; 4], [&self.squares[..len]; 4]);
        for (at, corner) in corners.into_iter().enumerate() {
            (sums[at], squares[at]) = (&self.sums[corner..][..len], &self.squares[corner..][..len]);
        }
        Moments { sums, squares }
    }

    /// The window whose top left corner is entry (`x`, `y`), or `None` if it is flat. Only every
    /// `stride`th entry counts, across and down, as in the integral pyramid.
    pub fn window(
        &self,
        rules: &Rules,
        (x, y): (u32, u32),
        stride: u32,
    ) -> Option<Window<impl Fn(Rect, bool) -> u32 + use<'_>>> {
        let entries = move |rect, tilted| {
            let table = if tilted { self.rows * self.pitch } else { 0 };
            let index = |(dx, dy)| (y + dy) as usize * self.pitch + (x + dx) as usize;
            corners(rect, tilted).map(|corner| table + index(corner) * stride as usize)
        };
        let sum = move |rect, tilted| rect_sum(entries(rect, tilted).map(|index| self.sums[index]));
        if rules.cascade.is_lbp() {
            return Some(Window { sum, norm: 1.0 });
        }
        let (inner_sum, squares) = self.moments(entries(rules.norm_rect(), false)).at(0);
        let norm = rules.norm(inner_sum, squares, stride as f32)?;
        Some(Window { sum, norm })
    }

    /// The window at (`x`, `y`) of `level`. For the image pyramid, `self` must be the integrals of
    /// the resized level, and for the other methods the integrals of the whole view.
    pub fn window_of_level(
        &self,
        rules: &Rules,
        level: &Level,
        (x, y): (u32, u32),
    ) -> Option<Window<impl Fn(Rect, bool) -> u32 + use<'_>>> {
        match level.feature_scale {
            Some(scale) => self.window(rules, (scale.position(x), scale.position(y)), 1),
            None => self.window(rules, (x, y), rules.square_side(level)),
        }
    }
}

/// The sum of a rectangle, from the entries at its [`corners`].
#[inline(always)]
pub fn rect_sum([a, b, c, d]: [u32; 4]) -> u32 {
    a.wrapping_sub(b).wrapping_sub(c).wrapping_add(d)
}

/// Fills the tilted table from the upright one. A tilted entry is the sum of the triangle that
/// opens upwards from it. That is the sum of all pixels left of the triangle's right edge
/// (`rising`), minus that of all pixels left of its left edge (`falling`).
fn tilt(upright: &[u32], tilted: &mut [u32], pitch: usize) {
    let (mut rising, mut falling) = (vec![0u32; pitch], vec![0u32; pitch]);
    let rows = upright.chunks(pitch).zip(upright.chunks(pitch).skip(1));
    for ((above, row), tilted) in rows.zip(tilted[pitch..].chunks_mut(pitch)) {
        let row_sum = |x: usize| row[x].wrapping_sub(above[x]);
        for x in 0..pitch {
            rising[x] = rising[(x + 1).min(pitch - 1)].wrapping_add(row_sum(x));
        }
        for x in (1..pitch).rev() {
            falling[x] = falling[x - 1].wrapping_add(row_sum(x - 1));
        }
        for x in 0..pitch {
            tilted[x] = rising[x].wrapping_sub(falling[x]);
        }
    }
    tilted.copy_within(upright.len() - pitch..upright.len(), upright.len());
}

//! Integral images, built the plain way.

use super::rules::{Norm, Rules, Window, corners};
use crate::types::{Rect, Size};

/// Running sums that give any rectangle's sum from four entries. They may overflow and wrap: the
/// differences are still right.
pub struct PlainIntegrals {
    pitch: usize,
    upright: Vec<u32>,
    squares: Vec<u64>,
    /// Empty unless asked for.
    tilted: Vec<u32>,
}

impl PlainIntegrals {
    pub fn new(size: Size, with_tilted: bool, pixel: impl Fn(u32, u32) -> u8) -> Self {
        let pitch = size.width as usize + 1;
        let len = pitch * (size.height as usize + 1);
        let (mut upright, mut squares) = (vec![0u32; len], vec![0u64; len]);
        for y in 0..size.height {
            let (mut row_sum, mut row_squares) = (0u32, 0u64);
            for x in 0..size.width {
                let value = pixel(x, y);
                row_sum = row_sum.wrapping_add(value.into());
                row_squares += u64::from(value).pow(2);
                let above = y as usize * pitch + x as usize + 1;
                upright[above + pitch] = upright[above].wrapping_add(row_sum);
                squares[above + pitch] = squares[above] + row_squares;
            }
        }
        let tilted = if with_tilted { tilt(&upright, pitch) } else { Vec::new() };
        Self { pitch, upright, squares, tilted }
    }

    /// The window at (`x`, `y`) of a level, unless it is flat. Each pixel of the level stands for
    /// `stride` by `stride` pixels of these integrals.
    pub fn window(
        &self,
        rules: &Rules,
        (x, y): (u32, u32),
        stride: u32,
    ) -> Option<Window<impl Fn(Rect, bool) -> u32>> {
        let entries = move |rect, tilted| {
            let index = |(dx, dy)| (y + dy) as usize * self.pitch + (x + dx) as usize;
            corners(rect, tilted).map(|corner| index(corner) * stride as usize)
        };
        let sum = move |rect, tilted| {
            let table = if tilted { &self.tilted } else { &self.upright };
            let [a, b, c, d] = entries(rect, tilted).map(|index| table[index]);
            a.wrapping_sub(b).wrapping_sub(c).wrapping_add(d)
        };
        if rules.cascade.is_lbp() {
            return Some(Window { sum, norm: Norm::NONE });
        }
        let [a, b, c, d] = entries(rules.norm_rect(), false).map(|index| self.squares[index]);
        let norm = rules.norm(sum(rules.norm_rect(), false), a + d - b - c, stride as f32)?;
        Some(Window { sum, norm })
    }
}

/// An entry of the tilted table is the sum of the triangle that opens upwards from it. That is the
/// sum of all pixels left of the triangle's right edge (`rising`), minus that of all pixels left of
/// its left edge (`falling`).
fn tilt(upright: &[u32], pitch: usize) -> Vec<u32> {
    let mut tilted = vec![0; pitch];
    let (mut rising, mut falling) = (vec![0u32; pitch], vec![0u32; pitch]);
    for (above, row) in upright.chunks(pitch).zip(upright.chunks(pitch).skip(1)) {
        let row_sum = |x: usize| row[x].wrapping_sub(above[x]);
        for x in 0..pitch {
            rising[x] = rising[(x + 1).min(pitch - 1)].wrapping_add(row_sum(x));
        }
        for x in (1..pitch).rev() {
            falling[x] = falling[x - 1].wrapping_add(row_sum(x - 1));
        }
        tilted.extend(rising.iter().zip(&falling).map(|(right, left)| right.wrapping_sub(*left)));
    }
    tilted
}

//! The tilted integral image, made from the upright one.

use std::num::Wrapping;
use std::ops::{Add, Range, Sub};

use super::layout::Layout;

/// Fills `rows` of the tilted table. As in [`crate::models::haar::integrals`], an entry is the
/// difference of two running sums, one for each diagonal that bounds its triangle. Here they are
/// indexed by diagonal, so that each row's update is a loop over contiguous entries.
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

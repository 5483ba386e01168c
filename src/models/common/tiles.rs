//! Cutting a grid of windows into tiles, and gathering tiles into batches.

use std::ops::Range;

use crate::types::{Rect, Size};

/// Covers `area` with rectangles of at most `shape`, row by row.
pub fn cover(area: Rect, shape: Size) -> impl Iterator<Item = Rect> {
    spans(area.y, area.height, shape.height).flat_map(move |(y, height)| {
        spans(area.x, area.width, shape.width).map(move |(x, width)| Rect { x, y, width, height })
    })
}

/// Cuts a range into (start, length) pieces of at most `longest`.
fn spans(start: i32, length: u32, longest: u32) -> impl Iterator<Item = (i32, u32)> {
    let piece = move |at: u32| (start + at as i32, longest.min(length - at));
    (0..length).step_by(longest as usize).map(piece)
}

/// Splits a list of tiles with these `areas` into consecutive ranges, each with at most `max_tiles`
/// tiles and a total area of at most `max_area`. A larger tile gets a range of its own.
pub fn batches(
    areas: impl Iterator<Item = usize>,
    max_area: usize,
    max_tiles: usize,
) -> Vec<Range<usize>> {
    let (mut batches, mut total) = (Vec::<Range<usize>>::new(), 0);
    for (index, area) in areas.enumerate() {
        total += area;
        match batches.last_mut() {
            Some(last) if total <= max_area && last.len() < max_tiles => last.end += 1,
            _ => {
                batches.push(index..index + 1);
                total = area;
            }
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_ends_at_either_limit() {
        let areas = [4, 6, 25, 1, 1, 1, 1].into_iter();
        assert_eq!(batches(areas, 10, 3), [0..2, 2..3, 3..6, 6..7]);
    }
}

//! Cutting a grid of windows into tiles.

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

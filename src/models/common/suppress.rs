//! Greedy non-maximum suppression: of windows that overlap, only the best stays.

use std::collections::HashMap;

use crate::types::{Detection, Rect, Size};

/// Suppresses overlaps among `windows`, which must be sorted from the best down. A window is kept
/// unless it overlaps a kept one, in which case it counts as a neighbour of the best such window.
/// No window may be wider or higher than `largest`.
pub fn suppress(windows: impl Iterator<Item = Detection>, largest: Size) -> Vec<Detection> {
    let block_of =
        |x: i64, y: i64| (x.div_euclid(largest.width.into()), y.div_euclid(largest.height.into()));
    let mut kept: Vec<Detection> = Vec::new();
    // For each block of the image, this lists the kept windows that a window starting there could
    // touch. Comparing with all kept windows would take time quadratic in the image's area.
    let mut kept_by_block: HashMap<(i64, i64), Vec<usize>> = HashMap::new();
    for window in windows {
        let rect = window.rect;
        let (column, row) = block_of(rect.x.into(), rect.y.into());
        let mut near = kept_by_block.get(&(column, row)).into_iter().flatten();
        if let Some(&better) = near.find(|&&index| are_duplicates(kept[index].rect, rect)) {
            kept[better].neighbors += 1;
            continue;
        }
        let (last_column, last_row) = block_of(rect.right(), rect.bottom());
        for row in row - 1..=last_row {
            for column in column - 1..=last_column {
                kept_by_block.entry((column, row)).or_default().push(kept.len());
            }
        }
        kept.push(window);
    }
    kept
}

/// Whether the two share more than 65% of the smaller one's area.
fn are_duplicates(a: Rect, b: Rect) -> bool {
    let smaller = a.area().min(b.area());
    a.intersection(b).is_some_and(|shared| 100 * shared.area() > 65 * smaller)
}

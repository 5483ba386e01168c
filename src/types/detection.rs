//! What a search finds.

use std::cmp::{Ordering, Reverse};

use super::{Rect, Size};

/// One object that was found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detection {
    /// Where it is. As in NCV, the integral pyramid's can overhang the image a little.
    pub rect: Rect,
    /// The number of windows that it stands for.
    pub neighbors: u32,
    /// The best of those windows' last stage sums: OpenCV's level weight. For a soft cascade, the
    /// sum of its trees' votes.
    pub score: f64,
    /// The index of the cascade that found it; when pooled, of the one that scored best.
    pub cascade: usize,
}

impl Detection {
    /// Cuts off what overhangs an image of this size. `false` if nothing is left.
    pub(crate) fn clip_to(&mut self, image: Size) -> bool {
        self.rect.intersection(Rect::covering(image)).map(|rect| self.rect = rect).is_some()
    }

    /// Largest first, then by position. The rest only makes the order the same on every device.
    pub(crate) fn order(&self, other: &Self) -> Ordering {
        let key = |&Self { rect, cascade, neighbors, .. }: &Self| {
            (Reverse(rect.size().area()), rect.y, rect.x, rect.width, cascade, Reverse(neighbors))
        };
        key(self).cmp(&key(other)).then(other.score.total_cmp(&self.score))
    }
}

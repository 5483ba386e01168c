//! An orientation as steps that can be taken on coordinates.

use image::metadata::Orientation;

use crate::types::Size;

/// How to get from an upright pixel to its place in the file: swap x and y, then count each from
/// the far side.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Turn {
    pub swaps: bool,
    pub flips: [bool; 2],
}

impl From<Orientation> for Turn {
    fn from(orientation: Orientation) -> Self {
        let tag = orientation.to_exif();
        Self { swaps: tag > 4, flips: [matches!(tag, 2 | 3 | 7 | 8), matches!(tag, 3 | 4 | 6 | 7)] }
    }
}

impl Turn {
    /// The upright size for a stored one, or the other way round.
    pub fn size(self, size: Size) -> Size {
        if self.swaps { Size::new(size.height, size.width) } else { size }
    }
}

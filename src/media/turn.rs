//! An orientation as steps that can be taken on coordinates.

use image::metadata::Orientation;

use crate::types::Size;

/// An orientation as the steps from an upright pixel to its place in the file: first swap x and y
/// if `swaps` is set, and then count from the far side along each axis that `flips`.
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
    /// Converts a stored size to the upright one, or the other way round.
    pub fn size(self, size: Size) -> Size {
        if self.swaps { Size::new(size.height, size.width) } else { size }
    }
}

//! Regions of interest of any shape.

use std::fmt;
use std::sync::Arc;

use super::{Image, Size};

/// A region of interest of any shape.
#[derive(Clone)]
pub struct Mask {
    pub(crate) size: Size,
    pub(crate) pixels: Arc<[u8]>,
}

impl Mask {
    /// The pixels of `image` that are not black.
    pub fn new(image: Image) -> Self {
        let pixels = image.map_rgb(|[red, green, blue]| red | green | blue).into();
        Self { size: image.size(), pixels }
    }
}

impl PartialEq for Mask {
    fn eq(&self, other: &Self) -> bool {
        // Settings are compared for each image, nearly always with a clone of themselves.
        self.size == other.size
            && (Arc::ptr_eq(&self.pixels, &other.pixels) || self.pixels == other.pixels)
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Mask").field("size", &self.size).finish_non_exhaustive()
    }
}

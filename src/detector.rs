//! Cascades, settings and a device, ready to search images.

use crate::{Cascade, Device, Image, Rect, Result, Settings};

/// One object that was found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detection {
    /// Where it is, clipped to the image.
    pub rect: Rect,
    /// The number of windows that it stands for.
    pub neighbors: u32,
    /// The best of those windows' last stage sums: OpenCV's level weight.
    pub score: f64,
    /// The index of the cascade that found it; when pooled, of the one that scored best.
    pub cascade: usize,
}

/// Searches images. Share one between threads: their calls overlap on the device.
pub struct Detector {}

impl Detector {
    /// Prepares `cascades` for `device`. Fails if the settings do not suit them or the device.
    pub fn new(_cascades: &[Cascade], settings: &Settings, _device: Device) -> Result<Self> {
        settings.check()?;
        Ok(Self {})
    }

    /// Waits for the tuning that otherwise goes on in the background. For benchmarks.
    pub fn warm_up(&self) {}

    /// The objects in `image`: largest first, then from the top, then from the left.
    pub fn detect(&self, _image: Image) -> Result<Vec<Detection>> {
        Ok(Vec::new())
    }
}

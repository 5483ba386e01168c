//! Pixels that may be made only when they are first read. A JPEG that a GPU searches, and that is
//! copied in part, is never decoded whole on the host.

use std::fmt;
use std::mem::take;
use std::ops::{Deref, DerefMut};
use std::panic::UnwindSafe;
use std::sync::{Arc, LazyLock};

use image::{ColorType, DynamicImage};

use crate::types::Size;

type Make = Box<dyn FnOnce() -> DynamicImage + Send + UnwindSafe>;

#[derive(Clone)]
pub enum Pixels {
    Ready(DynamicImage),
    /// Pixels that are made on first use. Clones share them, so they are made at most once.
    Deferred {
        size: Size,
        colour: ColorType,
        pixels: Arc<LazyLock<DynamicImage, Make>>,
    },
}

impl Pixels {
    pub fn deferred(
        size: Size,
        colour: ColorType,
        make: impl FnOnce() -> DynamicImage + Send + UnwindSafe + 'static,
    ) -> Self {
        Self::Deferred { size, colour, pixels: Arc::new(LazyLock::new(Box::new(make))) }
    }

    /// The pixels, unless they are still to be made.
    pub fn ready(&self) -> Option<&DynamicImage> {
        match self {
            Self::Ready(pixels) => Some(pixels),
            Self::Deferred { pixels, .. } => LazyLock::get(pixels),
        }
    }

    pub fn size(&self) -> Size {
        match self {
            Self::Ready(pixels) => Size::new(pixels.width(), pixels.height()),
            Self::Deferred { size, .. } => *size,
        }
    }

    /// The colour type. This shadows [`DynamicImage::color`], which would force deferred pixels to
    /// be made.
    pub fn color(&self) -> ColorType {
        match self {
            Self::Ready(pixels) => pixels.color(),
            Self::Deferred { colour, .. } => *colour,
        }
    }

    /// Applies `change`, after which the pixels have this `size`. If the pixels are deferred, the
    /// change is too.
    pub fn changed(
        mut self,
        size: Size,
        change: impl FnOnce(&mut DynamicImage) + Send + UnwindSafe + 'static,
    ) -> Self {
        if let Self::Ready(pixels) = &mut self {
            change(pixels);
            return self;
        }
        Self::deferred(size, self.color(), move || {
            change(&mut self);
            self.into_inner()
        })
    }

    pub fn into_inner(mut self) -> DynamicImage {
        take(&mut *self)
    }
}

impl From<DynamicImage> for Pixels {
    fn from(pixels: DynamicImage) -> Self {
        Self::Ready(pixels)
    }
}

impl Deref for Pixels {
    type Target = DynamicImage;

    fn deref(&self) -> &DynamicImage {
        match self {
            Self::Ready(pixels) => pixels,
            Self::Deferred { pixels, .. } => pixels,
        }
    }
}

impl DerefMut for Pixels {
    fn deref_mut(&mut self) -> &mut DynamicImage {
        match self {
            Self::Ready(pixels) => pixels,
            Self::Deferred { pixels, .. } => {
                let own = Arc::get_mut(pixels).map(|own| take(LazyLock::force_mut(own)));
                *self = Self::Ready(own.unwrap_or_else(|| DynamicImage::clone(pixels)));
                self
            }
        }
    }
}

impl fmt::Debug for Pixels {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Pixels({}, {:?})", self.size(), self.color())
    }
}

/// The samples of an 8-bit image, which every photo and picture is.
pub fn samples_mut(pixels: &mut DynamicImage) -> &mut [u8] {
    match pixels {
        DynamicImage::ImageLuma8(pixels) => pixels,
        DynamicImage::ImageLumaA8(pixels) => pixels,
        DynamicImage::ImageRgb8(pixels) => pixels,
        DynamicImage::ImageRgba8(pixels) => pixels,
        _ => unreachable!("a photo has 8 bits a sample"),
    }
}

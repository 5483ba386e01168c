//! Where the patches of a GIF or an animated PNG add up to whole frames.

use image::{Pixel, RgbaImage, imageops};

use super::{BYTES_PER_PIXEL, admit};
use crate::media::{DecodeOptions, Photo};
use crate::types::{Result, Size};

pub struct Canvas {
    pixels: RgbaImage,
    options: DecodeOptions,
    is_blank: bool,
}

pub struct Patch {
    pub pixels: RgbaImage,
    pub left: u32,
    pub top: u32,
    /// Whether the canvas shows through it.
    pub is_blended: bool,
    pub disposal: Disposal,
    /// How long its frame shows.
    pub seconds: f64,
}

/// What becomes of a patch once its frame has been shown.
pub enum Disposal {
    Keep,
    Clear,
    Restore,
}

impl Canvas {
    pub fn new(size: Size, options: DecodeOptions) -> Result<Self> {
        admit(size, BYTES_PER_PIXEL, options)?;
        Ok(Self { pixels: RgbaImage::new(size.width, size.height), options, is_blank: true })
    }

    /// The frame that `patch` makes.
    pub fn show(&mut self, patch: &Patch) -> Photo {
        let (left, top, (width, height)) = (patch.left, patch.top, patch.pixels.dimensions());
        let afterwards = match patch.disposal {
            Disposal::Keep => None,
            Disposal::Clear => Some(RgbaImage::new(width, height)),
            Disposal::Restore => {
                Some(imageops::crop_imm(&self.pixels, left, top, width, height).to_image())
            }
        };
        // The first frame keeps its hidden colours, as it does when it is read alone.
        let is_blended = patch.is_blended && !self.is_blank;
        self.is_blank = false;
        for (x, y, &pixel) in patch.pixels.enumerate_pixels() {
            match self.pixels.get_pixel_mut_checked(left + x, top + y) {
                Some(under) if is_blended && pixel[3] < u8::MAX => under.blend(&pixel),
                Some(under) => *under = pixel,
                None => {}
            }
        }
        let size = Size::new(self.pixels.width(), self.pixels.height());
        let mut frame = Photo::of_samples(size, 4, self.pixels.to_vec(), self.options);
        frame.metadata.duration = Some(patch.seconds);
        if let Some(afterwards) = afterwards {
            imageops::replace(&mut self.pixels, &afterwards, left.into(), top.into());
        }
        frame
    }
}

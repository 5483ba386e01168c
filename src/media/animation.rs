//! What the animated formats share. An animation is decoded to the whole frames that a viewer
//! shows.

use image::metadata::Orientation;
use image::{Pixel, RgbaImage, imageops};

use super::{DecodeOptions, Metadata, Photo};
use crate::compute::ensure_memory;
use crate::types::{Error, Result, Size};

/// The memory that each pixel of an animation takes: the canvas, the area to restore, a patch and
/// the finished frame, all in RGBA. Frames build on each other, so the thread that reads them also
/// decodes them, outside the memory budget.
pub const BYTES_PER_PIXEL: u64 = 16;

/// The decoded frames of an animation, each with its [`Metadata::duration`].
pub type Frames = Box<dyn Iterator<Item = Result<Photo>> + Send>;

/// What can be learnt of a file without decoding its pixels.
pub struct FileInfo {
    pub orientation: Orientation,
    /// Whether there is more to see than the one image that a still viewer shows.
    pub is_animated: bool,
    pub metadata: Metadata,
}

impl Default for FileInfo {
    fn default() -> Self {
        Self {
            orientation: Orientation::NoTransforms,
            is_animated: false,
            metadata: Metadata::default(),
        }
    }
}

impl FileInfo {
    /// Gives `frame` the file's metadata, and turns it upright.
    pub fn apply_to(&self, frame: Photo) -> Photo {
        let metadata = Metadata { duration: frame.metadata.duration, ..self.metadata.clone() };
        Photo { metadata, ..frame }.oriented(self.orientation)
    }
}

/// Fails if frames of this `size` are too large, given that each pixel takes `bytes_per_pixel`.
pub fn check_frame_size(size: Size, bytes_per_pixel: u64, options: DecodeOptions) -> Result<()> {
    let limit = options.max_pixels.max(DecodeOptions::default().max_pixels) / bytes_per_pixel;
    let pixels = options.admit(size)?;
    if pixels > limit {
        let fault = format!("the frames are {size}, more than the {limit} pixels allowed in one");
        return Err(Error::TooManyPixels(fault));
    }
    ensure_memory(pixels * bytes_per_pixel)
}

/// The image on which the patches of a GIF or an animated PNG are drawn to make whole frames.
pub struct Canvas {
    pixels: RgbaImage,
    options: DecodeOptions,
    is_blank: bool,
}

/// The rectangle of pixels that one frame changes.
pub struct Patch {
    pub pixels: RgbaImage,
    pub left: u32,
    pub top: u32,
    /// Whether the canvas shows through the patch's transparent pixels.
    pub is_blended: bool,
    pub disposal: Disposal,
    /// The time for which the frame is shown.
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
        check_frame_size(size, BYTES_PER_PIXEL, options)?;
        Ok(Self { pixels: RgbaImage::new(size.width, size.height), options, is_blank: true })
    }

    /// Draws `patch` and returns the resulting frame. The patch is then disposed of as it asks.
    pub fn draw(&mut self, patch: &Patch) -> Photo {
        let (left, top, (width, height)) = (patch.left, patch.top, patch.pixels.dimensions());
        let afterwards = match patch.disposal {
            Disposal::Keep => None,
            Disposal::Clear => Some(RgbaImage::new(width, height)),
            Disposal::Restore => {
                Some(imageops::crop_imm(&self.pixels, left, top, width, height).to_image())
            }
        };
        // The first frame keeps the colours of its transparent pixels, as it does when it is
        // decoded as a still image.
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

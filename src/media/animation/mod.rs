//! Animated GIF, PNG and WebP, as the whole pictures that a viewer shows one after another.

mod canvas;
mod gif;
mod png;
mod webp;

use image::metadata::Orientation;

use super::{DecodeOptions, FileFormat, Input, Metadata, Photo};
use crate::compute::ensure_memory;
use crate::types::{Error, Result, Size};

/// Frames build on each other, so the thread that reads them decodes them, outside the memory
/// budget. It holds a canvas, what to restore that to, a patch and a copy, all in RGBA.
const BYTES_PER_PIXEL: u64 = 16;

/// Each has its [`Metadata::duration`].
pub type Frames = Box<dyn Iterator<Item = Result<Photo>> + Send>;

/// What a look through a whole file tells, with no pixels decoded.
pub struct Survey {
    pub orientation: Orientation,
    /// Whether there is more to see than the one image that a still viewer shows.
    pub is_animated: bool,
    pub metadata: Metadata,
}

impl Survey {
    fn plain() -> Self {
        Self {
            orientation: Orientation::NoTransforms,
            is_animated: false,
            metadata: Metadata::default(),
        }
    }

    /// Gives a frame of the surveyed file its metadata, and turns it upright.
    pub fn complete(&self, frame: Photo) -> Photo {
        let metadata = Metadata { duration: frame.metadata.duration, ..self.metadata.clone() };
        Photo { metadata, ..frame }.oriented(self.orientation)
    }

    /// Any fault is left for decoding to find.
    pub fn of(input: &mut dyn Input, format: FileFormat) -> Self {
        let survey = input.rewind().ok().and_then(|()| match format {
            FileFormat::Gif => gif::survey(input),
            FileFormat::Png => png::survey(input),
            FileFormat::WebP => webp::survey(input),
            _ => None,
        });
        survey.unwrap_or_else(Self::plain)
    }
}

/// `None` for a still image.
pub fn frames(
    mut input: Box<dyn Input>,
    format: FileFormat,
    options: DecodeOptions,
) -> Result<Option<Frames>> {
    let survey @ Survey { is_animated, .. } = Survey::of(&mut input, format);
    input.rewind()?;
    let frames = match format {
        FileFormat::Gif if is_animated => gif::frames(input, options)?,
        FileFormat::Png if is_animated => png::frames(input, options)?,
        FileFormat::WebP if is_animated => webp::frames(input, options)?,
        _ => return Ok(None),
    };
    Ok(Some(Box::new(frames.map(move |frame| Ok(survey.complete(frame?))))))
}

/// Refuses frames that are too large, when each pixel takes `bytes_per_pixel`.
pub fn admit(size: Size, bytes_per_pixel: u64, options: DecodeOptions) -> Result<()> {
    let limit = options.max_pixels.max(DecodeOptions::default().max_pixels) / bytes_per_pixel;
    let pixels = options.admit(size)?;
    if pixels > limit {
        let fault = format!("the frames are {size}, more than the {limit} pixels allowed in one");
        return Err(Error::TooManyPixels(fault));
    }
    ensure_memory(pixels * bytes_per_pixel)
}

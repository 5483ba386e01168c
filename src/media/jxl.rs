//! JPEG XL, still or animated.

use std::io::Read;
use std::iter;

use brotli_decompressor::Decompressor;
use jxl_oxide::{AllocTracker, EnumColourEncoding, InitializeResult, JxlImage, RenderingIntent};

use super::boxes::Header;
use super::{
    DecodeOptions, FileFormat, Input, Photo, Tags, Warning, Workspace, animation, undecodable,
};
use crate::types::{Error, Result, Size};

/// The codec holds coefficients, planes and a copy for its filters, all with 32 bits a sample.
const BYTES_PER_PIXEL: u64 = 48;
/// The codec is refused memory beyond this multiple of what the image should need.
const MAX_EXCESS: usize = 4;
const MAX_HEADER_BYTES: usize = 128 << 20;
const MAX_METADATA_BYTES: u64 = 16 << 20;
const BYTES_PER_READ: usize = 64 << 10;

/// A file that is read only as far as is needed.
struct Reader<I> {
    input: I,
    /// The bytes that have been read, but that the codec has not yet consumed.
    pending: Vec<u8>,
    image: JxlImage,
    memory: AllocTracker,
    tags: Tags,
}

pub fn decode(input: &mut dyn Input, workspace: &mut Workspace) -> Result<Photo> {
    let mut reader = Reader::open(input)?;
    workspace.reserve(reader.size(), BYTES_PER_PIXEL)?;
    reader.allow_pixels();
    let photo = reader.frame(0, workspace.options)?;
    Ok(photo.with_warning((!reader.is_last(0)).then_some(Warning::MoreFrames)))
}

/// The frames of an animation, or `None` for a still image.
pub fn frames(input: Box<dyn Input>, options: DecodeOptions) -> Result<Option<animation::Frames>> {
    let mut reader = Reader::open(input)?;
    if reader.image.image_header().metadata.animation.is_none() {
        return Ok(None);
    }
    animation::check_frame_size(reader.size(), BYTES_PER_PIXEL, options)?;
    reader.allow_pixels();
    let mut indices = 0..;
    Ok(Some(Box::new(iter::from_fn(move || {
        let index = indices.next().filter(|&index| index == 0 || !reader.is_last(index - 1))?;
        // The codec keeps every frame that it has rendered.
        Some(reader.frame(index, options))
    }))))
}

/// The length of the bare codestream at the start of `input`. No pixels are decoded.
pub fn codestream_length(input: &mut dyn Input) -> Option<u64> {
    let mut reader = Reader::open(input).ok()?;
    // The codec keeps the coded frames in memory. It needs no limit, because the caller keeps the
    // same bytes and limits them.
    reader.memory.expand_limit(usize::MAX / 2);
    while !reader.image.is_loading_done() {
        reader.read_more().ok()?;
    }
    let last = reader.image.num_loaded_frames().checked_sub(1)?;
    let contents = reader.image.frame(last)?.toc();
    Some(
        (reader.image.frame_offset(last)? + contents.bookmark() + contents.total_byte_size())
            as u64,
    )
}

impl<I: Input> Reader<I> {
    fn open(mut input: I) -> Result<Self> {
        let is_bare = input.fill_buf()?.starts_with(&[0xFF]);
        let tags = if is_bare { Tags::default() } else { read_tags(&mut input)? };
        let (mut pending, memory) = (Vec::new(), AllocTracker::with_limit(MAX_HEADER_BYTES));
        let mut header = JxlImage::builder().alloc_tracker(memory.clone()).build_uninit();
        let mut image = loop {
            feed(&mut input, &mut pending, |bytes| header.feed_bytes(bytes))?;
            match header.try_init().map_err(decode_error)? {
                InitializeResult::NeedMoreData(unfinished) => header = unfinished,
                InitializeResult::Initialized(image) => break image,
            }
        };
        if image.pixel_format().has_black() || image.hdr_type().is_some() {
            image.request_color_encoding(EnumColourEncoding::srgb(RenderingIntent::Relative));
        }
        Ok(Self { input, pending, image, memory, tags })
    }

    fn size(&self) -> Size {
        Size::new(self.image.width(), self.image.height())
    }

    /// Raises the codec's memory limit from enough for the headers to enough for the pixels.
    fn allow_pixels(&self) {
        self.memory.expand_limit(MAX_EXCESS * BYTES_PER_PIXEL as usize * self.size().area());
    }

    fn is_last(&self, index: usize) -> bool {
        self.image.frame_header(index).is_none_or(|frame| frame.is_last)
    }

    fn read_more(&mut self) -> Result<()> {
        feed(&mut self.input, &mut self.pending, |bytes| self.image.feed_bytes(bytes))
    }

    fn frame(&mut self, index: usize, options: DecodeOptions) -> Result<Photo> {
        while self.image.num_loaded_keyframes() <= index {
            self.read_more()?;
        }
        let frame = self.image.render_frame(index).map_err(decode_error)?;
        let mut stream = frame.stream();
        let (size, channels) =
            (Size::new(stream.width(), stream.height()), stream.channels() as usize);
        let mut samples = vec![0u8; size.area() * channels];
        stream.write_to_buffer(&mut samples);

        let animation = self.image.image_header().metadata.animation.as_ref();
        let tick = animation
            .map_or(0.0, |rate| f64::from(rate.tps_denominator) / f64::from(rate.tps_numerator));
        let icc_profile = options.picture.then(|| self.image.rendered_icc());
        let mut photo = Photo::of_samples(size, channels, samples, options);
        photo.metadata.duration = animation.map(|_| tick * f64::from(frame.duration()));
        photo.metadata.plays = animation.map_or(0, |animation| animation.num_loops);
        photo.metadata.tags = self.tags.clone();
        let extra_channels = &self.image.image_header().metadata.ec_info;
        if extra_channels.iter().find_map(|channel| channel.alpha_associated()) == Some(true) {
            photo.divide_picture_by_alpha();
        }
        Ok(Photo { icc_profile, ..photo })
    }
}

/// Reads the tags, and rewinds `input`. They may come after the pixels, and may be compressed. The
/// codec would expand them without limit, so a file with too much metadata is refused here.
fn read_tags(input: &mut impl Input) -> Result<Tags> {
    let (mut tags, mut offset, mut room) = (Tags::default(), 0, MAX_METADATA_BYTES);
    while let Some(header) = Header::at(input, offset)? {
        offset = header.end;
        let (mut kind, mut content, mut bytes) =
            (header.kind, header.content(&mut *input)?, Vec::new());
        // Broken metadata is no reason to refuse good pixels.
        let _ = match &kind {
            b"brob" => content.read_exact(&mut kind).and_then(|()| {
                Decompressor::new(content, 4096).take(room + 1).read_to_end(&mut bytes)
            }),
            b"Exif" | b"xml " => content.take(room + 1).read_to_end(&mut bytes),
            _ => continue,
        };
        let too_much = || undecodable(FileFormat::JpegXl, "it has over 16 MiB of metadata");
        room = room.checked_sub(bytes.len() as u64).ok_or_else(too_much)?;
        match &kind {
            b"Exif" => tags.add_exif_box(&bytes),
            b"xml " => tags.add_xmp(&bytes),
            _ => {}
        }
    }
    input.rewind()?;
    Ok(tags)
}

/// Reads more of the file, and offers all pending bytes to `take`, which returns how many it
/// consumed.
fn feed(
    input: &mut impl Input,
    pending: &mut Vec<u8>,
    take: impl FnOnce(&[u8]) -> jxl_oxide::Result<usize>,
) -> Result<()> {
    // Only bytes that have already arrived are read, so that an image in a stream does not wait for
    // the next one.
    let arrived = input.fill_buf()?;
    let count = arrived.len().min(BYTES_PER_READ);
    if count == 0 {
        return Err(undecodable(FileFormat::JpegXl, "it ends early"));
    }
    pending.extend(&arrived[..count]);
    input.consume(count);
    let taken = take(pending).map_err(decode_error)?;
    pending.drain(..taken);
    Ok(())
}

fn decode_error(cause: Box<dyn std::error::Error + Send + Sync>) -> Error {
    undecodable(FileFormat::JpegXl, cause)
}

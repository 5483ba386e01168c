//! From one file to its images: the frames of a video or an animation, or its pages.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor};
use std::iter;
use std::path::Path;
use std::sync::Arc;

use super::format::Codec;
use super::source::{Content, Positioned, only};
use super::video::{self, y4m};
use super::{DecodeOptions, FileFormat, Input, Source, animation, heif, jxl, stream, tiff};
use crate::types::{Error, Result, contain_panic};

/// The most frames of an animation, or pages of a file. A few bytes can declare each.
const MAX_IMAGES: usize = 1 << 16;
/// Six days of video, at 30 frames a second.
const MAX_VIDEO_FRAMES: usize = 1 << 24;

/// Where an image is among the frames or pages of its file or stream.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Position {
    /// Its number, from 0.
    pub frame: u64,
    /// In a video or an animation, the seconds from the start, to the microsecond.
    pub time: Option<f64>,
    /// Whether it is known to be the last. A stream's images never are.
    pub is_last: bool,
}

/// Images, each with its time if it has one. Nothing is asked of it after an error.
pub type Frames = Box<dyn Iterator<Item = Result<(Source, Option<f64>)>> + Send>;

/// A file that each of its pages opens for itself.
#[derive(Clone)]
pub enum SharedFile {
    Path(Arc<Path>),
    Bytes(Arc<[u8]>),
}

impl SharedFile {
    pub(super) fn open(&self) -> Result<Box<dyn Input>> {
        Ok(match self {
            Self::Path(path) => Box::new(BufReader::new(File::open(path)?)),
            Self::Bytes(bytes) => Box::new(Cursor::new(bytes.clone())),
        })
    }
}

pub fn of_file(path: &Path, options: DecodeOptions) -> Result<Positioned> {
    let mut file = BufReader::new(File::open(path)?);
    let has_video_name = FileFormat::from_extension(path) == Some(FileFormat::Video);
    if !file.get_ref().metadata()?.is_file() {
        return stream::images(file, options);
    }
    let head = file.fill_buf()?;
    let frames = match FileFormat::from_signature(head) {
        _ if head.starts_with(y4m::SIGNATURE) => y4m::frames(file, options)?,
        // MJPEG is JPEG files in a row.
        Some(FileFormat::Jpeg) if has_video_name => return stream::images(file, options),
        Some(FileFormat::Video) => video::frames(path, options)?,
        None if has_video_name && !head.is_empty() => video::frames(path, options)?,
        Some(format) if options.all_frames && Codec::for_file(path, head).is_ok() => {
            let images = of_image_file(SharedFile::Path(path.into()), format, options)?;
            return Ok(images.unwrap_or_else(|| only(Source::file(path))));
        }
        _ => return Ok(only(Source::file(path))),
    };
    Ok(to_the_end(frames, MAX_VIDEO_FRAMES))
}

/// The frames or pages of `file`. `None` if it has just one image.
pub fn of_image_file(
    file: SharedFile,
    format: FileFormat,
    options: DecodeOptions,
) -> Result<Option<Positioned>> {
    let mut input = file.open()?;
    let pages = |pages: Vec<u64>| {
        let is_single = pages.len() == 1;
        let page =
            move |page| Ok((Source::new(Content::Page { file: file.clone(), format, page }), None));
        (!is_single).then(|| Box::new(pages.into_iter().map(page)) as Frames)
    };
    let frames = match format {
        FileFormat::Tiff => pages(tiff::pages(&mut input, MAX_IMAGES + 1)?),
        FileFormat::Avif | FileFormat::Heic => {
            pages(heif::pages(&mut input, format, MAX_IMAGES + 1)?)
        }
        FileFormat::JpegXl => jxl::frames(input, options)?.map(timed),
        _ => animation::frames(input, format, options)?.map(timed),
    };
    Ok(frames.map(|frames| to_the_end(frames, MAX_IMAGES)))
}

fn timed(frames: animation::Frames) -> Frames {
    let mut elapsed = 0.0;
    Box::new(frames.map(move |frame| {
        let (photo, start) = (frame?, elapsed);
        elapsed += photo.metadata.duration.unwrap_or(0.0);
        Ok((Source::new(Content::Pixels(photo.into())), Some(start)))
    }))
}

/// Numbers the frames as they come. An error is the last of them.
pub fn numbered(frames: Frames) -> Positioned {
    let mut frames = Some(frames);
    Box::new((0..).map_while(move |frame| {
        let next = contain_panic(|| frames.as_mut().and_then(Iterator::next).transpose());
        let (source, time) = next.transpose()?.unwrap_or_else(|error| {
            frames = None;
            (Source::failed(error), None)
        });
        let time = time.map(|seconds| (seconds * 1e6).round() / 1e6);
        Some((Some(Position { frame, time, is_last: false }), source))
    }))
}

/// Looks one frame ahead, to mark the last. If the file is cut short there, that frame says so.
fn to_the_end(frames: Frames, limit: usize) -> Positioned {
    let too_many =
        move || Error::Image(format!("the file has more than the {limit} frames allowed"));
    let limited = frames
        .enumerate()
        .map(move |(index, frame)| if index < limit { frame } else { Err(too_many()) });
    let mut frames = numbered(Box::new(limited)).peekable();
    if frames.peek().is_none() {
        return only(Source::failed(Error::Decode("the file has no frames".to_owned())));
    }
    Box::new(iter::from_fn(move || {
        let (mut position, mut source) = frames.next()?;
        if source.has_failed() {
            return Some((position.filter(|it| it.frame > 0), source));
        }
        let is_cut =
            |(_, next): &(_, Source)| matches!(next.content, Content::Failed(Error::Decode(_)));
        if let Some((_, Source { content: Content::Failed(cause), .. })) = frames.next_if(is_cut) {
            source.warning = Some(format!("this is the last frame: {cause}"));
        }
        position.iter_mut().for_each(|position| position.is_last = frames.peek().is_none());
        Some((position, source))
    }))
}

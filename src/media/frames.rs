//! Listing the images of a file: the frames of a video or an animation, or the pages of a document.

use std::iter;

use super::source::{Content, Frames, PositionedSources, SharedFile, single};
use super::{
    DecodeOptions, FileFormat, Position, Source, Warning, animation, heif, jxl, raster, sequence,
    tiff,
};
use crate::types::{Error, Result, contain_panic};

/// The limit on the frames of an animation and the pages of a file. It is needed because each takes
/// only a few bytes to declare.
pub const MAX_IMAGES: usize = 1 << 16;
/// The limit on the frames of a video, which is six days at 30 frames a second.
pub const MAX_VIDEO_FRAMES: usize = 1 << 24;

/// The frames or pages of `file`, or `None` if it has just one image.
pub fn of_image_file(
    file: SharedFile,
    format: FileFormat,
    options: DecodeOptions,
) -> Result<Option<Frames>> {
    let mut input = file.open()?;
    if input.fill_buf()?.get(8..12).is_some_and(FileFormat::is_sequence_brand)
        && matches!(format, FileFormat::Avif | FileFormat::Heic)
    {
        return Ok(Some(with_start_times(sequence::frames(file, format, options))));
    }
    let pages = |pages: Vec<u64>| {
        let is_single = pages.len() == 1;
        let page =
            move |page| Ok((Source::new(Content::Page { file: file.clone(), format, page }), None));
        (!is_single).then(|| Box::new(pages.into_iter().map(page)) as Frames)
    };
    Ok(match format {
        FileFormat::Tiff => pages(tiff::pages(&mut input, MAX_IMAGES + 1)?),
        FileFormat::Avif | FileFormat::Heic => {
            pages(heif::pages(&mut input, format, options, MAX_IMAGES + 1)?)
        }
        FileFormat::JpegXl => jxl::frames(input, options)?.map(with_start_times),
        _ => raster::frames(input, format, options)?.map(with_start_times),
    })
}

/// Gives each frame of an animation its start time, which is the sum of the earlier durations.
fn with_start_times(frames: animation::Frames) -> Frames {
    let mut elapsed = 0.0;
    Box::new(frames.map(move |frame| {
        let (photo, start) = (frame?, elapsed);
        elapsed += photo.metadata.duration.unwrap_or(0.0);
        Ok((Source::new(Content::Pixels(photo.into())), Some(start)))
    }))
}

/// Numbers the frames as they come. An error becomes a failed source, and ends the sequence.
pub fn numbered(frames: Frames) -> PositionedSources {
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

/// Numbers up to `limit` frames, and looks one frame ahead to mark the last. If the file is cut
/// short or damaged, the last good frame gets a warning instead of being followed by an error.
pub fn with_last_marked(frames: Frames, limit: usize) -> PositionedSources {
    let too_many =
        move || Error::Image(format!("the file has more than the {limit} frames allowed"));
    let limited = frames
        .enumerate()
        .map(move |(index, frame)| if index < limit { frame } else { Err(too_many()) });
    let mut frames = numbered(Box::new(limited)).peekable();
    if frames.peek().is_none() {
        return single(Source::failed(Error::Decode("the file has no frames".to_owned())));
    }
    Box::new(iter::from_fn(move || {
        let (mut position, mut source) = frames.next()?;
        if source.has_failed() {
            return Some((position.filter(|position| position.frame > 0), source));
        }
        let is_cut =
            |(_, next): &(_, Source)| matches!(next.content, Content::Failed(Error::Decode(_)));
        if let Some((_, Source { content: Content::Failed(cause), .. })) = frames.next_if(is_cut) {
            source.warning = Some(Warning::FramesEndEarly(cause.to_string()));
        }
        position.iter_mut().for_each(|position| position.is_last = frames.peek().is_none());
        Some((position, source))
    }))
}

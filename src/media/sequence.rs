//! The frames of an AVIF or HEIC animation. Few versions of libheif can read them, so ffmpeg
//! decodes them as a video. What ffmpeg ignores is taken from the still image that the file also
//! has.

use std::path::Path;
use std::{fs, iter};

use super::heif::StillImage;
use super::source::SharedFile;
use super::video::packets::PacketList;
use super::video::playback;
use super::video::probe::Probe;
use super::{DecodeOptions, Decoder, FileFormat, animation};
use crate::types::Result;

/// The frames of the animation in `file`. No work is done before the first is asked for.
pub fn frames(file: SharedFile, format: FileFormat, options: DecodeOptions) -> animation::Frames {
    let started = iter::once_with(move || start(&file, format, options));
    Box::new(
        started.flat_map(|frames| frames.unwrap_or_else(|error| Box::new(iter::once(Err(error))))),
    )
}

fn start(
    file: &SharedFile,
    format: FileFormat,
    options: DecodeOptions,
) -> Result<animation::Frames> {
    let still = StillImage::read(&mut file.open()?, format, options)?;
    let bytes = match file {
        SharedFile::Path(path) => return decode(path, still, options),
        SharedFile::Bytes(bytes) => bytes,
    };
    // ffmpeg must be able to seek, so bytes that came through a pipe go to a temporary file. The
    // closure owns that file, and so keeps it for as long as the frames last.
    let copy = tempfile::NamedTempFile::new()?.into_temp_path();
    fs::write(&copy, bytes)?;
    Ok(Box::new(decode(&copy, still, options)?.inspect(move |_| _ = &copy)))
}

fn decode(path: &Path, still: StillImage, options: DecodeOptions) -> Result<animation::Frames> {
    let probe = Probe::run(path, options)?;
    animation::check_frame_size(probe.size, animation::BYTES_PER_PIXEL, options)?;
    let mut durations =
        PacketList::of(path, options, probe.stream)?.frames.into_iter().map(|(_, seconds)| seconds);
    let mut decoder = Decoder::new(options);
    Ok(Box::new(playback::frames(path, options, &probe, None)?.map(move |frame| {
        let mut photo = still.apply_to(decoder.decode(frame?.0)?, probe.has_matrix);
        photo.metadata.duration = durations.next();
        Ok(photo)
    })))
}

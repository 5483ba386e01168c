//! The frames of an AVIF or HEIC animation. Few versions of libheif can read them, so ffmpeg
//! decodes them as a video. What ffmpeg ignores is taken from the still image that the file also
//! has.

use std::fs::{self, File};
use std::iter;
use std::path::Path;

use super::heif::StillImage;
use super::source::SharedFile;
use super::video::packets::PacketList;
use super::video::playback;
use super::video::probe::Probe;
use super::{DecodeOptions, Decoder, FileFormat, animation, big_endian, boxes};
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
    let plays = plays(&boxes::read(File::open(path)?, b"moov")?).unwrap_or(0);
    let mut decoder = Decoder::new(options);
    Ok(Box::new(playback::frames(path, options, &probe, None)?.map(move |frame| {
        let mut photo = still.apply_to(decoder.decode(frame?.0)?, probe.has_matrix);
        photo.metadata.duration = durations.next();
        photo.metadata.plays = plays;
        Ok(photo)
    })))
}

/// How often the first track in the content of a `moov` box plays, or `None` if it loops for ever.
/// An edit list that repeats does so until the track's duration is over. Without one, browsers loop.
fn plays(movie: &[u8]) -> Option<u32> {
    // A box of version 1 has its times in 8 bytes, and one of version 0 in 4.
    let time = |content: &[u8], offsets: [usize; 2]| {
        let version = usize::from(*content.first()? == 1);
        let bytes = content.get(offsets[version]..)?.get(..4 << version)?;
        bytes.iter().any(|&byte| byte != 0xFF).then(|| big_endian(bytes))
    };
    let edits = boxes::find(movie, &[b"trak", b"edts", b"elst"])?;
    if edits.get(3)? & 1 == 0 {
        return Some(1);
    }
    let duration = time(boxes::find(movie, &[b"trak", b"tkhd"])?, [20, 28])?;
    let once = time(edits, [8, 8]).filter(|&once| once > 0)?;
    duration.div_ceil(once).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn boxed(kind: &[u8; 4], content: &[u8]) -> Vec<u8> {
        [&(8 + content.len() as u32).to_be_bytes(), kind, content].concat()
    }

    /// The plays of a track of this `duration`, whose one edit lasts 10 and has these `flags`.
    fn plays_of(duration: u32, flags: u32) -> Option<u32> {
        let header = boxed(b"tkhd", [0, 0, 0, 1, 0, duration].map(u32::to_be_bytes).as_flattened());
        let edits = boxed(b"elst", [flags, 1, 10, 0].map(u32::to_be_bytes).as_flattened());
        plays(&boxed(b"trak", &[header, boxed(b"edts", &edits)].concat()))
    }

    #[test]
    fn an_edit_list_tells_how_often_an_animation_plays() {
        assert_eq!(plays_of(10, 0), Some(1));
        assert_eq!(plays_of(30, 1), Some(3));
        assert_eq!(plays_of(u32::MAX, 1), None);
        assert_eq!(plays(&boxed(b"trak", &[])), None);
    }
}

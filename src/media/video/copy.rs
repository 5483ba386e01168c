//! Copies of videos whose frames have been changed: one ffmpeg decodes, and another encodes.
//!
//! Frames stay in the video's own kind of samples, so that colours and HDR come through as they
//! are.

use std::io;
use std::path::Path;

use super::container::Container;
use super::job::Job;
use crate::media::DecodeOptions;
use crate::media::video::log::complaint;
use crate::types::{Result, Size};

/// ffmpeg's options for ways to carry the sound over, from the best down, and what each loses.
const SOUND: [(&str, Option<&str>); 3] = [
    ("-map 1:a? -c:a copy", None),
    ("-map 1:a:0? -c:a copy", Some("the copy has only the first sound track")),
    ("-map 1:a:0?", Some("the first sound track was encoded anew, to fit the copy's container")),
];

/// The luma of a frame, or one of its two chromas.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plane<'a> {
    /// Rows with no padding. A sample of over 8 bits takes two bytes, little-endian.
    pub bytes: &'a mut [u8],
    /// In samples.
    pub size: Size,
    /// Of a sample.
    pub bits: u32,
    /// The pixels that a sample stands for.
    pub span: Size,
    /// The sample of a black pixel.
    pub black: u16,
}

/// Writes the video at `source` to `target`, with each frame as `edit` leaves it.
///
/// `edit` gets the frames that [`Source::frames`](crate::Source::frames) gives, upright and with
/// their numbers. The copy keeps their times, colours and rotation, and the sound. It has no tags,
/// subtitles, cover or other tracks, since those can tell a place or show a face.
///
/// Returns a warning if the sound could not be kept as it was. After an error, `target` holds
/// nothing of use.
pub fn transcode(
    source: &Path,
    target: &Path,
    container: Container,
    options: DecodeOptions,
    mut edit: impl FnMut(u64, [Plane; 3]) -> Result<()>,
) -> Result<Option<&'static str>> {
    let job = Job::new(source, target, container, options)?;
    // The ways that would copy a track which the container garbles are left out.
    let first_way = match job.probe.sound_codecs.iter().position(|it| container.garbles(it)) {
        None => 0,
        Some(0) => 2,
        Some(_) => 1,
    };
    let mut log = Vec::new();
    for (sound, warning) in &SOUND[first_way..] {
        match job.run(sound, &mut edit)? {
            Ok(()) => return Ok(*warning),
            Err(of_encoder) => log = of_encoder,
        }
        // That is how ffmpeg refuses sound which the container cannot hold.
        if !log.iter().any(|line| line.contains("Could not write header")) {
            break;
        }
    }
    let cause = log.iter().find_map(|line| complaint(line)).unwrap_or("nothing");
    Err(io::Error::other(format!("ffmpeg failed, and says: {cause}")).into())
}

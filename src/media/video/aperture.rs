//! The crop that a container states, which ffmpeg ignores before its release 7.1. What lies outside
//! it is not shown, as the rim of a Live Photo is not.

use std::io::{self, Read, Seek, SeekFrom};

use crate::types::Size;

/// The description of a video's tracks is near the start of its index, or of a Matroska file.
const MAX_HEADER_BYTES: u64 = 16 << 20;
/// The boxes at the top of a file are few, unless it is in fragments, whose index comes first.
const MAX_BOXES: usize = 64;

/// The pixels that are hidden at the top, right, bottom and left of a frame of this `stored` size.
pub fn margins(mut file: impl Read + Seek, stored: Size) -> io::Result<[u32; 4]> {
    let mut start = 0u64;
    for _ in 0..MAX_BOXES {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        file.by_ref().take(16).read_to_end(&mut bytes)?;
        let &[size, kind, high, low] = bytes.as_chunks().0 else { break };
        let [size, high, low] = [size, high, low].map(|word| u64::from(u32::from_be_bytes(word)));
        let size = if size == 1 { high << 32 | low } else { size };
        let is_matroska = start == 0 && bytes.starts_with(b"\x1A\x45\xDF\xA3");
        if is_matroska || &kind == b"moov" {
            file.take(size.min(MAX_HEADER_BYTES)).read_to_end(&mut bytes)?;
            let found =
                if is_matroska { Some(pixel_crop(&bytes)) } else { clean_aperture(&bytes, stored) };
            let leaves_some = |&[top, right, bottom, left]: &[u32; 4]| {
                left.saturating_add(right) < stored.width
                    && top.saturating_add(bottom) < stored.height
            };
            return Ok(found.filter(leaves_some).unwrap_or_default());
        }
        start = start.saturating_add(size).min(i64::MAX as u64);
    }
    Ok([0; 4])
}

/// MP4 and QuickTime give four fractions: the size that is shown, and how far it is off centre.
fn clean_aperture(index: &[u8], stored: Size) -> Option<[u32; 4]> {
    const HEADER: &[u8] = b"\0\0\0\x28clap";
    let fields = &index[memchr::memmem::find(index, HEADER)? + HEADER.len()..];
    let numbers =
        fields.as_chunks().0.first_chunk::<8>()?.map(|word| f64::from(i32::from_be_bytes(word)));
    let [width, height, across, down] = [0, 2, 4, 6].map(|at| numbers[at] / numbers[at + 1]);
    let spare = [(stored.width, width), (stored.height, height)]
        .map(|(side, shown)| (f64::from(side) - shown) / 2.0);
    Some(
        [spare[1] + down, spare[0] - across, spare[1] - down, spare[0] + across]
            .map(|margin| margin as u32),
    )
}

/// Matroska gives each margin in an element of its own, within the track's `Video`.
fn pixel_crop(mut rest: &[u8]) -> [u32; 4] {
    const CLUSTER: u64 = 0x1F43B675;
    /// Segment, Tracks, TrackEntry and Video.
    const PARENTS: [u64; 4] = [0x18538067, 0x1654AE6B, 0xAE, 0xE0];
    const MARGINS: [u64; 4] = [0x54BB, 0x54DD, 0x54AA, 0x54CC];
    let number = |bytes: &[u8]| bytes.iter().fold(0, |high: u64, &low| high << 8 | u64::from(low));
    // An identifier and a length both have as many bytes as their first has zeros, and one more.
    let take_marked = |rest: &mut &[u8]| {
        Some(number(rest.split_off(..rest.first()?.leading_zeros() as usize + 1)?))
    };
    let mut margins = [0; 4];
    while let Some((id, marked)) = take_marked(&mut rest).zip(take_marked(&mut rest))
        && id != CLUSTER
    {
        let length = marked ^ marked.checked_ilog2().map_or(0, |bit| 1 << bit);
        let length = if PARENTS.contains(&id) { 0 } else { length as usize };
        let Some(content) = rest.split_off(..length) else { break };
        if let Some(side) = MARGINS.iter().position(|&margin| margin == id) {
            margins[side] = number(content) as u32;
        }
    }
    margins
}

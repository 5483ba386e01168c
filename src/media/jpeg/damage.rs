//! Finding the damage that `zune-jpeg` silently passes over: in the Huffman codes of every scan, in
//! the numbering of restart markers, and at the file's end.

use super::frame::Frame;
use super::scan::scans;
use super::segments::{DRI, EOI, RST0, RST7, SOS, headers, segments};
use super::walk::{Block, CodedScan};

/// Whether any scan is damaged. Arithmetic-coded files are not checked, and give `false`.
pub fn has_damaged_scan(jpeg: &[u8]) -> bool {
    let Some(frame) = Frame::read(jpeg).filter(|frame| !frame.is_arithmetic) else { return false };
    let walks = || {
        if frame.is_progressive {
            is_sound(jpeg, &frame, 0_u64)
        } else {
            is_sound(jpeg, &frame, ())
        }
    };
    // The first test also keeps the walk's memory in proportion to the file.
    frame.exceeds_data(jpeg) || !walks()
}

fn is_sound(jpeg: &[u8], frame: &Frame, empty: impl Block + Clone) -> bool {
    let mut blocks = vec![empty; frame.block_count()];
    scans(jpeg, frame).all(|scan| {
        scan.is_some_and(|(scan, rest)| CodedScan::new(scan, rest).walk(&mut blocks, drop))
    })
}

/// Whether the restart markers of some scan fail to count from 0 to 7 and round again.
pub fn has_wrong_restart(jpeg: &[u8]) -> bool {
    // The headers spare most files a search of their data.
    if !headers(jpeg).any(|segment| segment.marker == DRI) {
        return false;
    }
    let mut expected = RST0;
    for segment in segments(jpeg).skip_while(|segment| segment.marker != SOS) {
        expected = match segment.marker {
            RST0..=RST7 if segment.marker != expected => return true,
            marker @ RST0..RST7 => marker + 1,
            _ => RST0,
        };
    }
    false
}

/// Whether no end marker follows the first scan. Any before that scan belongs to a thumbnail.
pub fn ends_early(jpeg: &[u8]) -> bool {
    let scan = segments(jpeg).find(|segment| segment.marker == SOS);
    // The search starts at the back, where a complete file has the marker.
    !scan.is_some_and(|scan| scan.rest.windows(2).rev().any(|pair| pair == [0xFF, EOI]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first segment holds a thumbnail, with its own scan and end marker.
    const WHOLE: &[u8] =
        b"\xFF\xD8\xFF\xE1\x00\x06\xFF\xDA\xFF\xD9\xFF\xFF\xDA\x00\x02scan\xFF\xD9";

    #[test]
    fn every_cut_is_noticed() {
        assert!(!ends_early(WHOLE));
        assert!((0..WHOLE.len()).all(|length| ends_early(&WHOLE[..length])));
    }

    #[test]
    fn data_may_follow_the_end() {
        assert!(!ends_early(&[WHOLE, b"a motion photo's video"].concat()));
    }
}

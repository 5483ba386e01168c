//! Whether a JPEG file ends too soon, which the decoder passes over in silence.

use super::segments::{EOI, SOS, segments};

/// Whether no end marker follows the first scan. Those before it belong to thumbnails.
pub fn ends_early(jpeg: &[u8]) -> bool {
    let scan = segments(jpeg).find(|segment| segment.marker == SOS);
    // From the back, where a whole file has it.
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

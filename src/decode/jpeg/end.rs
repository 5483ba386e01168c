//! Whether a JPEG file was cut short, which the decoder passes over in silence.

const START_OF_SCAN: u8 = 0xDA;
const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];

/// Whether no end marker follows the first scan. Those before it belong to thumbnails.
pub fn ends_early(jpeg: &[u8]) -> bool {
    // From the back, where a whole file has it.
    !first_scan(jpeg).is_some_and(|scan| scan.windows(2).rev().any(|pair| pair == END_OF_IMAGE))
}

fn first_scan(mut rest: &[u8]) -> Option<&[u8]> {
    loop {
        rest = match rest {
            [0xFF, START_OF_SCAN, scan @ ..] => return Some(scan),
            // A segment's length counts its own two bytes.
            [0xFF, 0xC0..=0xCF | 0xDB..=0xFE, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([*high, *low]))..)?
            }
            [_, after @ ..] => after,
            [] => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first segment holds a thumbnail, with its own scan and end marker.
    const WHOLE: &[u8] = b"\xFF\xD8\xFF\xE1\x00\x06\xFF\xDA\xFF\xD9\xFF\xFF\xDAscan\xFF\xD9";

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

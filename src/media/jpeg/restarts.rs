//! The numbering of restart markers, which the decoder ignores.

use super::segments::{DRI, RST0, RST7, SOS, headers, segments};

/// Whether the restart markers of some scan fail to count from 0 to 7 and round again.
pub fn has_wrong_restart(jpeg: &[u8]) -> bool {
    // The headers spare most files a search of their data.
    if !headers(jpeg).any(|it| it.marker == DRI) {
        return false;
    }
    let mut expected = RST0;
    for segment in segments(jpeg).skip_while(|it| it.marker != SOS) {
        expected = match segment.marker {
            RST0..=RST7 if segment.marker != expected => return true,
            marker @ RST0..RST7 => marker + 1,
            _ => RST0,
        };
    }
    false
}

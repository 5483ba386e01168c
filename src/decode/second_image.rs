//! Whether another image follows the first in a stream, as after `cat` or ffmpeg's `image2pipe`.

use super::{FileFormat, jpeg};

const PNG_END: &[u8] = b"IEND\xAE\x42\x60\x82";

/// `unread` is the end of `stream` that the codec of the first image did not need.
pub fn has_second_image(stream: &[u8], unread: &[u8]) -> bool {
    let first = FileFormat::from_signature(stream);
    let repeats_in =
        |bytes: &[u8]| (0..bytes.len()).any(|at| FileFormat::from_signature(&bytes[at..]) == first);
    let after_first = match first {
        Some(FileFormat::Jpeg) => Some(jpeg::trailer(stream)),
        Some(FileFormat::Png) => {
            let end = stream.windows(PNG_END.len()).position(|bytes| bytes == PNG_END);
            end.map(|end| &stream[end + PNG_END.len()..])
        }
        Some(FileFormat::WebP) => {
            let length = stream[4..].first_chunk().map(|&bytes| u32::from_le_bytes(bytes));
            length.and_then(|length| stream[8..].get(length as usize..))
        }
        // These two do not say where they end, so only another of their kind is noticed.
        Some(FileFormat::Gif) => return repeats_in(&stream[1..]),
        Some(FileFormat::Tiff) => return repeats_in(unread),
        _ => Some(unread),
    };
    after_first.and_then(|bytes| FileFormat::from_signature(bytes.trim_ascii_start())).is_some()
}

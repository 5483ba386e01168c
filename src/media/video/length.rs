//! Whether a video is shorter than its container says. ffmpeg reports that only if the file ends
//! within a frame.

use std::io::{self, Read, Seek, SeekFrom};

use crate::media::boxes::Header;

/// The identifier of ASF's file properties, which state the file's length 40 bytes further on.
const ASF_PROPERTIES: &[u8] = b"\xA1\xDC\xAB\x8C\x47\xA9\xCF\x11";
const HEAD_BYTES: u64 = 4096;

pub fn is_cut(mut file: impl Read + Seek) -> io::Result<bool> {
    let mut head = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let length = file.seek(SeekFrom::End(0))?;
    let has_packets = |start: usize, bytes: usize| {
        (0..4).all(|index| head.get(start + index * bytes) == Some(&0x47))
    };
    Ok(match head[..] {
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => has_cut_media(file, length)?,
        // A writer that cannot seek leaves the length as all ones.
        [b'R', b'I', b'F', b'F', a, b, c, d, ..] => {
            (length..u32::MAX.into()).contains(&u32::from_le_bytes([a, b, c, d]).into())
        }
        [0x30, 0x26, 0xB2, 0x75, ..] => {
            let properties = memchr::memmem::find(&head, ASF_PROPERTIES);
            let stated = properties.and_then(|at| head.get(at + 40..)?.first_chunk());
            stated.is_some_and(|&stated| u64::from_le_bytes(stated) > length)
        }
        _ if has_packets(0, 188) => !length.is_multiple_of(188),
        _ => has_packets(4, 192) && !length.is_multiple_of(192),
    })
}

/// Whether an MP4 or QuickTime file lacks some of its frames, which are in the `mdat` box, or their
/// index, which is in `moov`.
fn has_cut_media(mut file: impl Read + Seek, length: u64) -> io::Result<bool> {
    let (mut offset, mut has_index) = (0, false);
    while let Some(Header { kind, end, .. }) = Header::at(&mut file, offset)? {
        has_index |= &kind == b"moov";
        if end > length {
            return Ok(&kind == b"mdat" || !has_index);
        }
        offset = end;
    }
    Ok(!has_index)
}

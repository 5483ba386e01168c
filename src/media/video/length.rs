//! Whether a video is shorter than its container says. ffmpeg tells only if a frame is torn.

use std::io::{self, Read, Seek, SeekFrom};

/// The identifier of ASF's file properties, which state the file's length 40 bytes on.
const ASF_PROPERTIES: &[u8] = b"\xA1\xDC\xAB\x8C\x47\xA9\xCF\x11";
const HEAD_BYTES: u64 = 4096;

pub fn is_cut(mut file: impl Read + Seek) -> io::Result<bool> {
    let mut head = Vec::new();
    file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let length = file.seek(SeekFrom::End(0))?;
    let has_packets =
        |start: usize, bytes: usize| (0..4).all(|it| head.get(start + it * bytes) == Some(&0x47));
    Ok(match head[..] {
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => has_cut_media(file, length)?,
        // A writer that cannot seek leaves all ones.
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

/// MP4 and QuickTime are a row of boxes, of which `mdat` holds the frames and `moov` their index.
fn has_cut_media(mut file: impl Read + Seek, length: u64) -> io::Result<bool> {
    let (mut start, mut header, mut has_index) = (0, [[0; 4]; 4], false);
    while length - start >= 16 {
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(header.as_flattened_mut())?;
        has_index |= &header[1] == b"moov";
        let [size, high, low] = [0, 2, 3].map(|it| u64::from(u32::from_be_bytes(header[it])));
        match if size == 1 { high << 32 | low } else { size } {
            ..8 => break,
            size if size > length - start => return Ok(&header[1] == b"mdat" || !has_index),
            size => start += size,
        }
    }
    Ok(!has_index)
}

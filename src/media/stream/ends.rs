//! Where an image ends, told from its structure and with no pixels decoded.

use std::io::{self, BufRead, Read, Seek, SeekFrom};

use image::ImageDecoder;
use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};

use super::tape::Tape;
use crate::media::jpeg::segments::{APP2, EOI, SOI, has_body};
use crate::media::{FileFormat, jxl, tiff};

/// A preview may be padded by up to this much.
const MAX_PREVIEW_PADDING: u64 = 4096;

/// The length of the image at the start of `tape`. `None` if it takes all the rest: it is cut
/// short, or its format does not tell.
pub fn image_length(tape: &mut Tape<impl Read + Send>, format: FileFormat) -> Option<u64> {
    match format {
        FileFormat::Jpeg => skip_jpeg_and_previews(tape),
        FileFormat::Png => skip_png(tape),
        FileFormat::Gif => skip_gif(tape),
        FileFormat::Pnm => skip_pnm(tape),
        FileFormat::Avif | FileFormat::Heic => skip_boxes(tape),
        FileFormat::JpegXl if tape.peek(1) == [0xFF] => return jxl::codestream_length(tape),
        FileFormat::JpegXl => skip_boxes(tape),
        FileFormat::Tiff => return tiff::file_length(tape),
        FileFormat::WebP => return Some(8 + (u64::from_le_bytes(take(tape)?) >> 32)),
        FileFormat::Bmp => return bmp_length(tape),
        _ => None,
    }?;
    tape.stream_position().ok()
}

/// Cameras append previews, gain maps and depth maps, and list their lengths in an MPF segment.
fn skip_jpeg_and_previews(tape: &mut Tape<impl Read>) -> Option<()> {
    let mut declared = skip_jpeg(tape)?;
    // The first is the image itself.
    for length in declared.split_off(declared.len().min(1)) {
        let end = tape.stream_position().ok()?;
        let padding = tape.peek(MAX_PREVIEW_PADDING as usize).windows(3).position(is_jpeg);
        let is_preview = padding.is_some_and(|padding| {
            tape.consume(padding);
            let found = skip_jpeg(tape).and(tape.stream_position().ok());
            found.is_none_or(|it| length.abs_diff(it - end - padding as u64) < MAX_PREVIEW_PADDING)
        });
        if !is_preview {
            return tape.seek(SeekFrom::Start(end)).ok().map(drop);
        }
    }
    Some(())
}

/// Returns the lengths that any MPF segment lists. A cut image ends where the next one begins.
fn skip_jpeg(tape: &mut Tape<impl Read>) -> Option<Vec<u64>> {
    let mut declared = Vec::new();
    tape.consume(2);
    loop {
        tape.skip_until(0xFF).ok()?;
        let marker = *tape.peek(1).first()?;
        match marker {
            EOI => return take::<1>(tape).and(Some(declared)),
            SOI if tape.peek(2) == [SOI, 0xFF] => {
                return tape.seek_relative(-1).ok().and(Some(declared));
            }
            _ if marker != 0xFF && has_body(marker) => {
                let [_, high, low] = take(tape)?;
                let length = usize::from(u16::from_be_bytes([high, low]).saturating_sub(2));
                if marker == APP2
                    && let Some(index) = tape.peek(length).strip_prefix(b"MPF\0")
                {
                    declared = tiff::mpf_lengths(index).unwrap_or_default();
                }
                tape.consume(length);
            }
            _ => {}
        }
    }
}

fn is_jpeg(bytes: &[u8]) -> bool {
    bytes == [0xFF, SOI, 0xFF]
}

fn skip_png(tape: &mut Tape<impl Read>) -> Option<()> {
    const CHECKSUM_BYTES: usize = 4;
    tape.consume(8);
    loop {
        let (length, kind) = (u32::from_be_bytes(take(tape)?), take(tape)?);
        tape.consume(length as usize + CHECKSUM_BYTES);
        if &kind == b"IEND" {
            return Some(());
        }
    }
}

fn skip_gif(tape: &mut Tape<impl Read>) -> Option<()> {
    let palette_bytes = |flags: u8| if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) };
    let [.., flags, _, _] = take::<13>(tape)?;
    tape.consume(palette_bytes(flags));
    loop {
        match take(tape)? {
            [b';'] => return Some(()),
            [b'!'] => {}
            [b','] => {
                let [.., flags] = take::<9>(tape)?;
                tape.consume(palette_bytes(flags));
            }
            _ => return None,
        }
        // An extension's label or an image's code size, and then blocks up to an empty one.
        tape.consume(1);
        while let [length @ 1..=u8::MAX] = take(tape)? {
            tape.consume(length.into());
        }
    }
}

fn skip_pnm(tape: &mut Tape<impl Read>) -> Option<()> {
    let file = PnmDecoder::new(&mut *tape).ok()?;
    let (width, height) = file.dimensions();
    let length = match file.subtype() {
        subtype if subtype.sample_encoding() == SampleEncoding::Ascii => {
            // Its samples are digits, so the next image starts at the next P that begins a line.
            while tape.skip_until(b'\n').ok()? > 0 && tape.peek(1) != b"P" {}
            return Some(());
        }
        PnmSubtype::Bitmap(_) => u64::from(width.div_ceil(8)) * u64::from(height),
        _ => file.total_bytes(),
    };
    tape.seek_relative(length.try_into().ok()?).ok()
}

/// Up to the next image, or to what is no box.
fn skip_boxes(tape: &mut Tape<impl Read>) -> Option<()> {
    loop {
        let length = match u32::from_be_bytes(*tape.peek(4).first_chunk()?) {
            1 => u64::from_be_bytes(*tape.peek(16).get(8..)?.first_chunk()?),
            length => length.into(),
        };
        tape.seek_relative(i64::try_from(length).ok().filter(|&it| it >= 8)?).ok()?;
        let next = tape.peek(FileFormat::SIGNATURE_LEN);
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b' ';
        let is_box = next.get(4..8).is_some_and(|kind| kind.iter().all(is_in_name));
        if !is_box || FileFormat::from_signature(next).is_some_and(|it| it != FileFormat::Video) {
            return Some(());
        }
    }
}

/// Many writers state a wrong length, so it counts only if another image starts there.
fn bmp_length(tape: &mut Tape<impl Read>) -> Option<u64> {
    let [_, _, length @ ..] = take::<6>(tape)?;
    let length = tape.seek(SeekFrom::Start(u32::from_le_bytes(length).into())).ok()?;
    (length > 0 && super::starts_image(tape.peek(FileFormat::SIGNATURE_LEN))).then_some(length)
}

fn take<const N: usize>(reader: &mut impl io::Read) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).ok().and(Some(bytes))
}

//! Finding where an image in a stream starts and ends, from its structure alone.

use std::io::{self, BufRead, Read, Seek, SeekFrom};

use image::ImageDecoder;
use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};

use super::rewindable::Rewindable;
use crate::media::jpeg::segments::{APP2, EOI, SOI, has_body};
use crate::media::{FileFormat, jxl, tiff};

/// A preview may be padded by up to this much.
const MAX_PREVIEW_PADDING: u64 = 4096;

/// The length of the image at the start of `input`. Returns `None` if the image takes all the rest,
/// because it is cut short or its format does not state a length.
pub fn image_length(input: &mut Rewindable<impl Read + Send>, format: FileFormat) -> Option<u64> {
    match format {
        FileFormat::Jpeg => skip_jpeg_and_previews(input),
        FileFormat::Png => skip_png(input),
        FileFormat::Gif => skip_gif(input),
        FileFormat::Pnm => skip_pnm(input),
        FileFormat::Avif | FileFormat::Heic => skip_boxes(input),
        FileFormat::JpegXl if input.peek(1) == [0xFF] => return jxl::codestream_length(input),
        FileFormat::JpegXl => skip_boxes(input),
        FileFormat::Tiff => return tiff::file_length(input),
        FileFormat::WebP => return Some(8 + (u64::from_le_bytes(take(input)?) >> 32)),
        FileFormat::Bmp => return bmp_length(input),
        _ => None,
    }?;
    input.stream_position().ok()
}

/// Skips a JPEG with the previews, gain maps and depth maps that cameras append to it. An MPF
/// segment lists their lengths.
fn skip_jpeg_and_previews(input: &mut Rewindable<impl Read>) -> Option<()> {
    let mut declared = skip_jpeg(input)?;
    // The first length is that of the main image.
    for length in declared.split_off(declared.len().min(1)) {
        let end = input.stream_position().ok()?;
        let padding = input.peek(MAX_PREVIEW_PADDING as usize).windows(3).position(is_jpeg);
        let is_preview = padding.is_some_and(|padding| {
            input.consume(padding);
            let found = skip_jpeg(input).and(input.stream_position().ok());
            found.is_none_or(|found| {
                length.abs_diff(found - end - padding as u64) < MAX_PREVIEW_PADDING
            })
        });
        if !is_preview {
            return input.seek(SeekFrom::Start(end)).ok().map(drop);
        }
    }
    Some(())
}

/// Skips one JPEG, and returns the lengths that any MPF segment lists. A truncated image ends where
/// the next one begins.
fn skip_jpeg(input: &mut Rewindable<impl Read>) -> Option<Vec<u64>> {
    let mut declared = Vec::new();
    input.consume(2);
    loop {
        input.skip_until(0xFF).ok()?;
        let marker = *input.peek(1).first()?;
        match marker {
            EOI => return take::<1>(input).and(Some(declared)),
            SOI if input.peek(2) == [SOI, 0xFF] => {
                return input.seek_relative(-1).ok().and(Some(declared));
            }
            _ if marker != 0xFF && has_body(marker) => {
                let [_, high, low] = take(input)?;
                let length = usize::from(u16::from_be_bytes([high, low]).saturating_sub(2));
                if marker == APP2
                    && let Some(index) = input.peek(length).strip_prefix(b"MPF\0")
                {
                    declared = tiff::mpf_lengths(index).unwrap_or_default();
                }
                input.consume(length);
            }
            _ => {}
        }
    }
}

fn is_jpeg(bytes: &[u8]) -> bool {
    bytes == [0xFF, SOI, 0xFF]
}

fn skip_png(input: &mut Rewindable<impl Read>) -> Option<()> {
    const CHECKSUM_BYTES: usize = 4;
    input.consume(8);
    loop {
        let (length, kind) = (u32::from_be_bytes(take(input)?), take(input)?);
        input.consume(length as usize + CHECKSUM_BYTES);
        if &kind == b"IEND" {
            return Some(());
        }
    }
}

fn skip_gif(input: &mut Rewindable<impl Read>) -> Option<()> {
    let palette_bytes = |flags: u8| if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) };
    let [.., flags, _, _] = take::<13>(input)?;
    input.consume(palette_bytes(flags));
    loop {
        match take(input)? {
            [b';'] => return Some(()),
            [b'!'] => {}
            [b','] => {
                let [.., flags] = take::<9>(input)?;
                input.consume(palette_bytes(flags));
            }
            _ => return None,
        }
        // An extension's label or an image's code size comes next, and then blocks up to an empty
        // one.
        input.consume(1);
        while let [length @ 1..=u8::MAX] = take(input)? {
            input.consume(length.into());
        }
    }
}

fn skip_pnm(input: &mut Rewindable<impl Read>) -> Option<()> {
    let file = PnmDecoder::new(&mut *input).ok()?;
    let (width, height) = file.dimensions();
    let length = match file.subtype() {
        subtype if subtype.sample_encoding() == SampleEncoding::Ascii => {
            // The samples are digits, so the next image starts at the next line that begins with P.
            while input.skip_until(b'\n').ok()? > 0 && input.peek(1) != b"P" {}
            return Some(());
        }
        PnmSubtype::Bitmap(_) => u64::from(width.div_ceil(8)) * u64::from(height),
        _ => file.total_bytes(),
    };
    input.seek_relative(length.try_into().ok()?).ok()
}

/// Skips boxes until the next image starts, or until the data is not a box.
fn skip_boxes(input: &mut Rewindable<impl Read>) -> Option<()> {
    loop {
        let length = match u32::from_be_bytes(*input.peek(4).first_chunk()?) {
            1 => u64::from_be_bytes(*input.peek(16).get(8..)?.first_chunk()?),
            length => length.into(),
        };
        input.seek_relative(i64::try_from(length).ok().filter(|&length| length >= 8)?).ok()?;
        let next = input.peek(FileFormat::SIGNATURE_LEN);
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b' ';
        let is_box = next.get(4..8).is_some_and(|kind| kind.iter().all(is_in_name));
        if !is_box
            || FileFormat::from_signature(next).is_some_and(|format| format != FileFormat::Video)
        {
            return Some(());
        }
    }
}

/// The length that a BMP's header states. Many writers get it wrong, so it counts only if another
/// image starts there.
fn bmp_length(input: &mut Rewindable<impl Read>) -> Option<u64> {
    let [_, _, length @ ..] = take::<6>(input)?;
    let length = input.seek(SeekFrom::Start(u32::from_le_bytes(length).into())).ok()?;
    (length > 0 && starts_image(input.peek(FileFormat::SIGNATURE_LEN))).then_some(length)
}

fn take<const N: usize>(reader: &mut impl io::Read) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).ok().and(Some(bytes))
}

pub fn starts_image(bytes: &[u8]) -> bool {
    match FileFormat::from_signature(bytes) {
        // These signatures are so short that they turn up by chance.
        Some(FileFormat::Bmp) => matches!(bytes.get(14..18), Some([12..=124, 0, 0, 0])),
        Some(FileFormat::Pnm) => bytes.get(2).is_some_and(u8::is_ascii_whitespace),
        format => format.is_some_and(|format| format != FileFormat::Video),
    }
}

/// A stricter [`starts_image`], which checks enough bytes not to match by chance in megabytes of
/// other data.
pub fn starts_image_amid_data(bytes: &[u8]) -> bool {
    use FileFormat::{Avif, Bmp, Gif, Heic, Jpeg, JpegXl, Png, Pnm, Tiff, WebP};
    match FileFormat::from_signature(bytes) {
        Some(Bmp) => starts_image(bytes),
        Some(Jpeg) => matches!(bytes.get(6..10), Some(b"JFIF" | b"Exif" | b"Lavc" | b"AVI1")),
        Some(JpegXl) => bytes.starts_with(b"\0\0\0\x0CJXL "),
        Some(Pnm) => starts_image(bytes) && has_pnm_size(&bytes[2..]),
        format => matches!(format, Some(Avif | Gif | Heic | Png | Tiff | WebP)),
    }
}

/// Whether a PNM's `header` goes on with two numbers, a comment in plain text, or PAM's first
/// keyword.
fn has_pnm_size(header: &[u8]) -> bool {
    let header = header[..header.len().min(FileFormat::SIGNATURE_LEN - 2)].trim_ascii_start();
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let words = header.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.take(2).filter(|word| word.iter().all(u8::is_ascii_digit)).count() == 2
        || (header.starts_with(b"#") && header.iter().take(12).all(is_text))
        || header.starts_with(b"WIDTH ")
}

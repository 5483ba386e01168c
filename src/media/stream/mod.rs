//! What comes through a pipe: Y4M, one image, or several in a row, as from `cat` or as MJPEG.

mod ends;
mod tape;

use std::io::{BufReader, ErrorKind, Read};
use std::iter;

use super::format::Codec;
use super::frames::{self, SharedFile, numbered};
use super::source::{Positioned, only};
use super::video::y4m;
use super::{DecodeOptions, FileFormat, Source, tiff};
use crate::compute::ensure_memory;
use crate::types::Result;
use tape::Tape;

const IMAGE_IN_TRAILER: &str = "other data follows the image, and the images in or after that \
                                were not searched; name the files";
const BYTES_PER_SEARCH: usize = 4096;
/// No image is shorter. A damaged one may seem to be, and must not be found again without end.
const MIN_IMAGE_BYTES: u64 = 8;

struct Splitter<R> {
    tape: Tape<R>,
    options: DecodeOptions,
}

pub fn images(reader: impl Read + Send + 'static, options: DecodeOptions) -> Result<Positioned> {
    let mut tape = Tape::new(reader, options.max_file_bytes());
    if tape.peek(y4m::SIGNATURE.len()) == y4m::SIGNATURE {
        let mut frames = y4m::frames(BufReader::new(tape.into_reader()), options)?.peekable();
        // It is no error, since a filter before the pipe may have let no frame through.
        if frames.peek().is_none() {
            log::warn!("the Y4M stream has no frames");
        }
        return Ok(numbered(Box::new(frames)));
    }
    let mut splitter = Splitter { tape, options };
    let first = splitter.next_image()?;
    if splitter.is_at_image() {
        let rest = iter::from_fn(move || match splitter.skip_to_image() {
            true => Some(splitter.next_image()),
            false => splitter.check().err().map(Err),
        });
        let all = iter::once(Ok(first)).chain(rest);
        return Ok(numbered(Box::new(all.map(|image| Ok((Source::bytes(image?), None))))));
    }
    // Phones append data of their own with previews in it, so an image there may be just a preview.
    let warning = splitter.skip_to_image().then(|| IMAGE_IN_TRAILER.to_owned());
    splitter.check()?;
    if options.all_frames
        && warning.is_none()
        && let Some(format) = FileFormat::from_signature(&first)
    {
        ensure_memory(first.len() as u64)?;
        let file = SharedFile::Bytes(first[..].into());
        if let Some(frames) = frames::of_image_file(file, format, options)? {
            return Ok(frames);
        }
    }
    Ok(only(Source { warning, ..Source::bytes(first) }))
}

impl<R: Read + Send> Splitter<R> {
    fn next_image(&mut self) -> Result<Vec<u8>> {
        let head = self.tape.peek(FileFormat::SIGNATURE_LEN).to_vec();
        self.check()?;
        // What is no image may never end, so it is refused before it is read.
        Codec::for_signature(&head)?;
        let format = FileFormat::from_signature(&head);
        let length = format.and_then(|format| ends::image_length(&mut self.tape, format));
        let image = self.tape.cut(length.unwrap_or(u64::MAX).max(MIN_IMAGE_BYTES));
        self.check().map(|()| image)
    }

    /// Whether an image comes next, after any padding.
    fn is_at_image(&mut self) -> bool {
        while !starts_image(self.tape.peek(FileFormat::SIGNATURE_LEN)) {
            let head = self.tape.peek(BYTES_PER_SEARCH);
            let is_padding = |byte: &&u8| **byte == 0 || byte.is_ascii_whitespace();
            let padding = head.iter().take_while(is_padding).count();
            if padding == 0 {
                return false;
            }
            // The last few go one at a time, since the signature of HEIC starts with zeros.
            self.tape.cut(padding.saturating_sub(4).max(1) as u64);
        }
        true
    }

    /// Passes over anything else, up to an image. `false` at the end of the stream.
    fn skip_to_image(&mut self) -> bool {
        if self.is_at_image() {
            return true;
        }
        while let bytes @ [_, ..] = self.tape.peek(BYTES_PER_SEARCH) {
            let searched = bytes.len().saturating_sub(FileFormat::SIGNATURE_LEN).max(1);
            let found = (0..searched).find(|&at| starts_image_amid_data(&bytes[at..]));
            self.tape.cut(found.unwrap_or(searched) as u64);
            if found.is_some() {
                if !self.is_at_bare_tags() {
                    return true;
                }
                self.tape.cut(1);
            }
        }
        false
    }

    /// Whether what comes next starts like TIFF but has no pixels, as a block of EXIF does.
    fn is_at_bare_tags(&mut self) -> bool {
        let format = FileFormat::from_signature(self.tape.peek(FileFormat::SIGNATURE_LEN));
        let is_bare = format == Some(FileFormat::Tiff) && !tiff::has_pixels(&mut self.tape);
        self.tape.cut(0);
        is_bare
    }

    /// Fails if the tape ended for another reason than the end of the stream.
    fn check(&mut self) -> Result<()> {
        match self.tape.failure.take() {
            Some(error) if error.kind() == ErrorKind::FileTooLarge => Err(self.options.too_long()),
            failure => failure.map_or(Ok(()), |error| Err(error.into())),
        }
    }
}

fn starts_image(bytes: &[u8]) -> bool {
    match FileFormat::from_signature(bytes) {
        // These signatures are so short that they turn up by chance.
        Some(FileFormat::Bmp) => matches!(bytes.get(14..18), Some([12..=124, 0, 0, 0])),
        Some(FileFormat::Pnm) => bytes.get(2).is_some_and(u8::is_ascii_whitespace),
        format => format.is_some_and(|format| format != FileFormat::Video),
    }
}

/// Goes by so many bytes that they do not turn up by chance in megabytes of other data.
fn starts_image_amid_data(bytes: &[u8]) -> bool {
    use FileFormat::{Avif, Bmp, Gif, Heic, Jpeg, JpegXl, Png, Pnm, Tiff, WebP};
    match FileFormat::from_signature(bytes) {
        Some(Bmp) => starts_image(bytes),
        Some(Jpeg) => matches!(bytes.get(6..10), Some(b"JFIF" | b"Exif" | b"Lavc" | b"AVI1")),
        Some(JpegXl) => bytes.starts_with(b"\0\0\0\x0CJXL "),
        Some(Pnm) => starts_image(bytes) && has_pnm_size(&bytes[2..]),
        format => matches!(format, Some(Avif | Gif | Heic | Png | Tiff | WebP)),
    }
}

/// Whether a PNM's `header` goes on with two numbers, a comment in plain text, or PAM's first word.
fn has_pnm_size(header: &[u8]) -> bool {
    let header = header[..header.len().min(FileFormat::SIGNATURE_LEN - 2)].trim_ascii_start();
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let words = header.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.take(2).filter(|word| word.iter().all(u8::is_ascii_digit)).count() == 2
        || (header.starts_with(b"#") && header.iter().take(12).all(is_text))
        || header.starts_with(b"WIDTH ")
}

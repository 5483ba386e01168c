//! What comes through a pipe: Y4M, one image, or several in a row, as from `cat` or as MJPEG.

mod ends;
mod tape;

use std::io::{BufReader, ErrorKind, Read};
use std::iter;

use super::format::Codec;
use super::frames::{self, SharedFile, numbered};
use super::source::{Positioned, only};
use super::video::y4m;
use super::{DecodeOptions, FileFormat, Source};
use crate::types::Result;
use tape::Tape;

const IMAGE_IN_TRAILER: &str = "other data follows the image, and the images in or after that \
                                were not searched; name the files";
const BYTES_PER_SEARCH: usize = 4096;

struct Splitter<R> {
    tape: Tape<R>,
    options: DecodeOptions,
}

pub fn images(reader: impl Read + Send + 'static, options: DecodeOptions) -> Result<Positioned> {
    let mut tape = Tape::new(reader, options.max_file_bytes());
    if tape.peek(y4m::SIGNATURE.len()) == y4m::SIGNATURE {
        return Ok(numbered(y4m::frames(BufReader::new(tape.into_reader()), options)?));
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
    // Phones keep previews in trailers of their own, so what is found there may be just that.
    let warning = splitter.skip_to_image().then(|| IMAGE_IN_TRAILER.to_owned());
    splitter.check()?;
    if let Some(format) =
        FileFormat::from_signature(&first).filter(|_| options.all_frames && warning.is_none())
        && let Some(frames) =
            frames::of_image_file(SharedFile::Bytes(first[..].into()), format, options)?
    {
        return Ok(frames);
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
        let image = self.tape.cut(length.unwrap_or(u64::MAX));
        self.check().map(|()| image)
    }

    /// Whether an image comes next, after any padding.
    fn is_at_image(&mut self) -> bool {
        while !starts_image(self.tape.peek(FileFormat::SIGNATURE_LEN)) {
            let head = self.tape.peek(BYTES_PER_SEARCH);
            let is_padding = |byte: &&u8| **byte == 0 || byte.is_ascii_whitespace();
            // The signature of HEIC starts with zeros too.
            let padding = head.iter().take_while(is_padding).count();
            if padding == 0 {
                return false;
            }
            self.tape.cut(padding.saturating_sub(4).max(1) as u64);
        }
        true
    }

    /// Passes over anything else, up to an image. `false` at the end of the stream.
    fn skip_to_image(&mut self) -> bool {
        let mut is_found = self.is_at_image();
        while !is_found && let bytes @ [_, ..] = self.tape.peek(BYTES_PER_SEARCH) {
            let searched = bytes.len().saturating_sub(FileFormat::SIGNATURE_LEN).max(1);
            let found = (0..searched).find(|&at| surely_starts_image(&bytes[at..]));
            is_found = found.is_some();
            self.tape.cut(found.unwrap_or(searched) as u64);
        }
        is_found
    }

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

/// By a signature that is too long to turn up in megabytes of other data.
fn surely_starts_image(bytes: &[u8]) -> bool {
    use FileFormat::{Avif, Gif, Heic, Jpeg, Png, WebP};
    match FileFormat::from_signature(bytes) {
        Some(Jpeg) => matches!(bytes.get(6..10), Some(b"JFIF" | b"Exif" | b"Lavc" | b"AVI1")),
        format => matches!(format, Some(Avif | Gif | Heic | Png | WebP)),
    }
}

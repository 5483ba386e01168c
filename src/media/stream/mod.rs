//! Reading from a pipe, which may hold Y4M, one image, or several in a row, as from `cat` or in
//! MJPEG.

mod ends;
mod rewindable;

use std::io::{BufReader, ErrorKind, Read};
use std::iter;

use super::format::Y4M_SIGNATURE;
use super::frames::{self, numbered};
use super::source::{PositionedSources, SharedFile, single};
use super::{DecodeOptions, FileFormat, Source, Warning, tiff, y4m};
use crate::compute::ensure_memory;
use crate::types::Result;
use ends::{starts_image, starts_image_amid_data};
use rewindable::Rewindable;

const BYTES_PER_SEARCH: usize = 4096;
/// No image is shorter than this. A damaged one may seem to be, and would otherwise be found again
/// and again.
const MIN_IMAGE_BYTES: u64 = 8;

/// Cuts a stream into its image files.
struct Splitter<R> {
    input: Rewindable<R>,
    options: DecodeOptions,
}

pub fn images(
    reader: impl Read + Send + 'static,
    options: DecodeOptions,
) -> Result<PositionedSources> {
    let mut input = Rewindable::new(reader, options.max_file_bytes());
    if input.peek(Y4M_SIGNATURE.len()) == Y4M_SIGNATURE {
        let mut frames = y4m::frames(BufReader::new(input.into_reader()), options)?.peekable();
        // An empty stream is not an error, since a filter before the pipe may have let no frame
        // through.
        if frames.peek().is_none() {
            log::warn!("the Y4M stream has no frames");
        }
        return Ok(numbered(Box::new(frames)));
    }
    let mut splitter = Splitter { input, options };
    let first = splitter.next_image()?;
    if splitter.is_at_image() {
        let rest = iter::from_fn(move || match splitter.skip_to_image() {
            true => Some(splitter.next_image()),
            false => splitter.check().err().map(Err),
        });
        let all = iter::once(Ok(first)).chain(rest);
        return Ok(numbered(Box::new(all.map(|image| Ok((Source::bytes(image?), None))))));
    }
    // Phones append their own data with previews in it, so an image in such a trailer only gets a
    // warning.
    let warning = splitter.skip_to_image().then_some(Warning::ImageInTrailer);
    splitter.check()?;
    if options.all_frames
        && warning.is_none()
        && let Some(format) = FileFormat::from_signature(&first)
    {
        ensure_memory(first.len() as u64)?;
        let file = SharedFile::Bytes(first[..].into());
        if let Some(frames) = frames::of_image_file(file, format, options)? {
            return Ok(frames::with_last_marked(frames, frames::MAX_IMAGES));
        }
    }
    Ok(single(Source { warning, ..Source::bytes(first) }))
}

impl<R: Read + Send> Splitter<R> {
    fn next_image(&mut self) -> Result<Vec<u8>> {
        let head = self.input.peek(FileFormat::SIGNATURE_LEN).to_vec();
        self.check()?;
        // Data that is not an image may never end, so it is refused before more of it is read.
        let length = ends::image_length(&mut self.input, FileFormat::of_image(&head)?);
        let image = self.input.take_front(length.unwrap_or(u64::MAX).max(MIN_IMAGE_BYTES));
        self.check().map(|()| image)
    }

    /// Skips any padding, and returns whether an image comes next.
    fn is_at_image(&mut self) -> bool {
        while !starts_image(self.input.peek(FileFormat::SIGNATURE_LEN)) {
            let head = self.input.peek(BYTES_PER_SEARCH);
            let is_padding = |byte: &&u8| **byte == 0 || byte.is_ascii_whitespace();
            let padding = head.iter().take_while(is_padding).count();
            if padding == 0 {
                return false;
            }
            // The last few bytes are dropped one at a time, since the signature of HEIC starts with
            // zeros.
            self.input.take_front(padding.saturating_sub(4).max(1) as u64);
        }
        true
    }

    /// Skips any data up to the next image. Returns `false` at the end of the stream.
    fn skip_to_image(&mut self) -> bool {
        if self.is_at_image() {
            return true;
        }
        while let bytes @ [_, ..] = self.input.peek(BYTES_PER_SEARCH) {
            let searched = bytes.len().saturating_sub(FileFormat::SIGNATURE_LEN).max(1);
            let found = (0..searched).find(|&at| starts_image_amid_data(&bytes[at..]));
            self.input.take_front(found.unwrap_or(searched) as u64);
            if found.is_some() {
                if !self.is_at_bare_tags() {
                    return true;
                }
                self.input.take_front(1);
            }
        }
        false
    }

    /// Whether what comes next starts like TIFF but has no pixels, as a block of EXIF does.
    fn is_at_bare_tags(&mut self) -> bool {
        let format = FileFormat::from_signature(self.input.peek(FileFormat::SIGNATURE_LEN));
        let is_bare = format == Some(FileFormat::Tiff) && !tiff::has_pixels(&mut self.input);
        self.input.take_front(0);
        is_bare
    }

    /// Fails if reading stopped for any reason other than the end of the stream.
    fn check(&mut self) -> Result<()> {
        match self.input.failure.take() {
            Some(error) if error.kind() == ErrorKind::FileTooLarge => Err(self.options.too_long()),
            failure => failure.map_or(Ok(()), |error| Err(error.into())),
        }
    }
}

//! Decompressing the strips and tiles of a TIFF page.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use hayro_ccitt::{DecodeSettings, EncodingMode};
use weezl::{BitOrder, LzwStatus};

use super::directory::{Directory, Fault, Tag, TiffFile, TiffResult};
use crate::media::jpeg;
use crate::types::Size;

pub enum Compression {
    None,
    PackBits,
    Lzw,
    Deflate,
    Fax {
        encoding: EncodingMode,
        rows_are_byte_aligned: bool,
    },
    /// JPEG, with the start of a file that each chunk continues.
    Jpeg(Vec<u8>),
}

impl Compression {
    pub fn read(file: &mut TiffFile, page: &Directory) -> TiffResult<Self> {
        let fax = |encoding, rows_are_byte_aligned| Self::Fax { encoding, rows_are_byte_aligned };
        let unsupported = |name: &str| Err(Fault::Unsupported(format!("{name} compression")));
        Ok(match file.first(page, Tag::Compression)?.unwrap_or(1) {
            1 => Self::None,
            2 => fax(EncodingMode::Group3_1D, true),
            3 => match file.first(page, Tag::T4Options)?.unwrap_or(0) & 1 {
                0 => fax(EncodingMode::Group3_1D, false),
                _ => fax(EncodingMode::Group3_2D, false),
            },
            4 => fax(EncodingMode::Group4, false),
            5 => Self::Lzw,
            6 => Self::Jpeg(old_jpeg_start(file, page)?),
            7 => Self::Jpeg(file.bytes(page, Tag::JpegTables)?),
            8 | 32946 => Self::Deflate,
            32773 => Self::PackBits,
            9 | 10 | 34661 => return unsupported("JBIG"),
            33003 | 33005 | 34712 => return unsupported("JPEG 2000"),
            34676 | 34677 => return unsupported("LogLuv"),
            34887 => return unsupported("LERC"),
            34925 => return unsupported("LZMA"),
            50000 => return unsupported("Zstandard"),
            50001 => return unsupported("WebP"),
            50002 | 52546 => return unsupported("JPEG XL"),
            other => {
                return Err(Fault::Unsupported(format!("the rare compression number {other}")));
            }
        })
    }

    /// Decompresses a chunk of this `size` to `length` bytes. Also returns whether it is damaged.
    pub fn expand(
        &self,
        file: &mut TiffFile,
        stored: Vec<u8>,
        size: Size,
        length: usize,
    ) -> TiffResult<(Vec<u8>, bool)> {
        let (mut rows, is_damaged) = match *self {
            Self::None => (stored, false),
            Self::PackBits => (unpack_bits(&stored, length), false),
            Self::Lzw => (expand_lzw(&stored, length)?, false),
            Self::Deflate => (inflate(&stored, length)?, false),
            Self::Fax { encoding, rows_are_byte_aligned } => {
                expand_fax(&stored, size, encoding, rows_are_byte_aligned)?
            }
            Self::Jpeg(ref start) => {
                file.spend(start.len())?;
                jpeg::decode_chunk(start, &stored, size, length / size.height as usize)?
            }
        };
        file.spend(rows.len())?;
        if rows.len() < length {
            return Err(Fault::ends_early());
        }
        rows.truncate(length);
        Ok((rows, is_damaged))
    }
}

/// Reads the JPEG headers of a page in old-style JPEG. That scheme of TIFF 6.0 was withdrawn, but
/// scanners still use it.
fn old_jpeg_start(file: &mut TiffFile, page: &Directory) -> TiffResult<Vec<u8>> {
    let chunks = [file.numbers(page, Tag::StripOffsets)?, file.numbers(page, Tag::TileOffsets)?];
    match (file.first(page, Tag::JpegInterchangeFormat)?, &chunks.concat()[..]) {
        (Some(offset @ 1..), &[data]) => {
            let length = file.first(page, Tag::JpegInterchangeFormatLength)?;
            file.read_at_most(offset, length.unwrap_or(data.saturating_sub(offset)))
        }
        _ => Err(Fault::Unsupported("old-style JPEG in several parts".to_owned())),
    }
}

fn unpack_bits(mut stored: &[u8], length: usize) -> Vec<u8> {
    let mut rows = Vec::with_capacity(length + 128);
    while rows.len() < length
        && let [code, rest @ ..] = stored
    {
        let (taken, repeats) = match usize::from(*code) {
            count @ ..128 => (count + 1, 1),
            128 => (0, 0),
            count => (1, 257 - count),
        };
        let run;
        (run, stored) = rest.split_at(taken.min(rest.len()));
        (0..repeats).for_each(|_| rows.extend_from_slice(run));
    }
    rows
}

fn expand_lzw(mut stored: &[u8], length: usize) -> TiffResult<Vec<u8>> {
    let mut decoder = match stored {
        // Before TIFF 5.0 the codes were packed as in GIF, which shows in a first code that reads
        // backwards.
        [0, second, ..] if second & 1 == 1 => weezl::decode::Decoder::new(BitOrder::Lsb, 8),
        _ => weezl::decode::Decoder::with_tiff_size_switch(BitOrder::Msb, 8),
    };
    let (mut rows, mut filled) = (vec![0; length], 0);
    while filled < length {
        let step = decoder.decode_bytes(stored, &mut rows[filled..]);
        (stored, filled) = (&stored[step.consumed_in..], filled + step.consumed_out);
        match step.status {
            Ok(LzwStatus::Ok) => {}
            Err(_) if filled < length => return Err(Fault::Damaged("its LZW codes are damaged")),
            _ => break,
        }
    }
    rows.truncate(filled);
    Ok(rows)
}

fn inflate(stored: &[u8], length: usize) -> TiffResult<Vec<u8>> {
    let mut rows = Vec::with_capacity(length + 1);
    // Asking for one byte more makes the decoder verify the checksum.
    ZlibDecoder::new(stored).take(length as u64 + 1).read_to_end(&mut rows)?;
    Ok(rows)
}

/// The rows of a fax, with a bit for each pixel that is set for black.
struct FaxRows {
    bits: Vec<u8>,
    width: u32,
}

impl hayro_ccitt::Decoder for FaxRows {
    fn push_row(&mut self, changes: &[u32]) {
        let start = self.bits.len();
        self.bits.resize(start + self.width.div_ceil(8) as usize, 0);
        for run in changes.chunks(2) {
            for x in run[0]..run.get(1).map_or(self.width, |&end| end.min(self.width)) {
                self.bits[start + x as usize / 8] |= 0x80 >> (x % 8);
            }
        }
    }
}

/// Decodes a fax, and says whether it is damaged. Noise on a telephone line spoils single rows, so
/// the rest of a damaged page is still worth searching.
fn expand_fax(
    stored: &[u8],
    size: Size,
    encoding: EncodingMode,
    rows_are_byte_aligned: bool,
) -> TiffResult<(Vec<u8>, bool)> {
    let length = size.width.div_ceil(8) as usize * size.height as usize;
    let attempt = |strict| {
        let settings = DecodeSettings {
            columns: size.width,
            rows: size.height,
            end_of_block: true,
            end_of_line: false,
            rows_are_byte_aligned,
            encoding,
            strict,
            cancel: None,
        };
        let mut rows = FaxRows { bits: Vec::with_capacity(length), width: size.width };
        // An error after the last row costs no pixels.
        hayro_ccitt::decode(stored, &mut rows, &settings).ok();
        rows.bits
    };
    let sound = attempt(true);
    if sound.len() >= length {
        return Ok((sound, false));
    }
    let mut mended = attempt(false);
    if mended.is_empty() {
        return Err(Fault::Damaged("its fax codes are damaged"));
    }
    mended.resize(length, 0);
    Ok((mended, true))
}

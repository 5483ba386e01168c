//! A TIFF file's directories: tables of numbered tags, of which one describes each image.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read, SeekFrom};

use crate::compute::ensure_memory;
use crate::media::{FileFormat, Input, big_endian, undecodable};
use crate::types::Error;

/// The most values that are read of one tag. The largest image has fewer tiles than this.
const MAX_VALUES: u64 = 1 << 24;
/// The bytes that may be read and expanded, beyond those that a page's pixels account for. Without
/// a limit a small file could take days, since any number of directories, tags and chunks can point
/// to the same bytes.
const BASE_ALLOWANCE: u64 = 512 << 20;

/// The numbers of the tags that are read, under the names of TIFF 6.0 and DNG.
#[derive(Clone, Copy, Debug)]
pub enum Tag {
    NewSubfileType = 254,
    ImageWidth = 256,
    ImageLength = 257,
    BitsPerSample = 258,
    Compression = 259,
    PhotometricInterpretation = 262,
    FillOrder = 266,
    ImageDescription = 270,
    Make = 271,
    StripOffsets = 273,
    Orientation = 274,
    SamplesPerPixel = 277,
    RowsPerStrip = 278,
    StripByteCounts = 279,
    XResolution = 282,
    YResolution = 283,
    PlanarConfiguration = 284,
    T4Options = 292,
    ResolutionUnit = 296,
    Predictor = 317,
    ColorMap = 320,
    TileWidth = 322,
    TileLength = 323,
    TileOffsets = 324,
    TileByteCounts = 325,
    SubIfds = 330,
    InkSet = 332,
    ExtraSamples = 338,
    SampleFormat = 339,
    JpegTables = 347,
    JpegInterchangeFormat = 513,
    JpegInterchangeFormatLength = 514,
    YCbCrCoefficients = 529,
    YCbCrSubSampling = 530,
    ReferenceBlackWhite = 532,
    Xmp = 700,
    ImageDepth = 32997,
    Iptc = 33723,
    ExifIfd = 34665,
    IccProfile = 34675,
    GpsIfd = 34853,
    InteroperabilityIfd = 40965,
    MpEntry = 45058,
    DngVersion = 50706,
}

pub struct TiffFile<'a> {
    pub input: &'a mut dyn Input,
    pub is_big_endian: bool,
    /// The size of an offset in bytes, which is 4, or 8 in BigTIFF.
    word: usize,
    pub first_directory: u64,
    /// How many more bytes may be read or expanded.
    pub allowance: u64,
}

pub struct Directory {
    entries: HashMap<u16, Entry>,
    pub offset: u64,
    /// The offset of the next image's directory, or 0.
    pub next: u64,
    /// The offset at which the directory's own bytes end.
    end: u64,
}

struct Entry {
    kind: u64,
    count: u64,
    /// The values if they fit in a word, or else their offset.
    field: [u8; 8],
}

impl<'a> TiffFile<'a> {
    pub fn open(input: &'a mut dyn Input) -> TiffResult<Self> {
        let mut file = Self {
            input,
            is_big_endian: false,
            word: 4,
            first_directory: 0,
            allowance: BASE_ALLOWANCE,
        };
        let head = file.read(0, 4)?;
        (file.is_big_endian, file.word) =
            (head[0] == b'M', if head.contains(&b'+') { 8 } else { 4 });
        file.first_directory = file.read_number(file.word as u64, file.word)?;
        Ok(file)
    }

    pub fn directory(&mut self, offset: u64) -> TiffResult<Directory> {
        let (word, count_bytes) = (self.word, if self.word == 8 { 8 } else { 2 });
        let count = self.read_number(offset, count_bytes)?.min(u16::MAX.into());
        let (start, entry_bytes) = (offset + count_bytes as u64, 4 + 2 * word);
        let table = self.read(start, count * entry_bytes as u64)?;
        // The entries are collected backwards, so that the first of two equal tags counts, as in
        // libtiff.
        let entries = table.chunks(entry_bytes).rev().map(|entry| {
            let [tag, kind, count] =
                [0..2, 2..4, 4..4 + word].map(|range| self.number(&entry[range]));
            let mut field = [0; 8];
            field[..word].copy_from_slice(&entry[4 + word..]);
            (tag as u16, Entry { kind, count, field })
        });
        let entries = entries.collect();
        // Some writers end the file without this offset.
        let after_table = start + table.len() as u64;
        let next = self.read_number(after_table, word).unwrap_or(0);
        Ok(Directory { entries, offset, next, end: after_table + word as u64 })
    }

    /// The offset just past a directory and all the values of its tags.
    pub fn end_of(&self, directory: &Directory) -> u64 {
        let outside = directory.entries.values().filter(|entry| entry.length() > self.word as u64);
        let ends = outside
            .map(|entry| self.number(&entry.field[..self.word]).saturating_add(entry.length()));
        ends.fold(directory.end, u64::max)
    }

    /// A tag's values as whole numbers, of which a fraction gives two. An absent tag has none.
    pub fn numbers(&mut self, directory: &Directory, tag: Tag) -> TiffResult<Vec<u64>> {
        let (bytes, width) = self.values(directory, tag as u16, MAX_VALUES)?;
        // The factor of 3 allows for callers that make a list of pairs from two such lists.
        ensure_memory((3 * size_of::<u64>() * (bytes.len() / width)) as u64)?;
        Ok(bytes.chunks(width).map(|bytes| self.number(bytes)).collect())
    }

    pub fn first(&mut self, directory: &Directory, tag: Tag) -> TiffResult<Option<u64>> {
        let (bytes, _) = self.values(directory, tag as u16, 1)?;
        Ok((!bytes.is_empty()).then(|| self.number(&bytes)))
    }

    /// A tag's values as fractions, or `None` unless it has exactly `N`.
    pub fn fractions<const N: usize>(
        &mut self,
        directory: &Directory,
        tag: Tag,
    ) -> Option<[f32; N]> {
        let numbers = self.numbers(directory, tag).ok()?;
        let fractions = numbers.as_chunks().0.iter().map(|&[a, b]| a as f32 / b.max(1) as f32);
        fractions.collect::<Vec<_>>().try_into().ok()
    }

    pub fn bytes(&mut self, directory: &Directory, tag: Tag) -> TiffResult<Vec<u8>> {
        Ok(self.values(directory, tag as u16, MAX_VALUES)?.0)
    }

    /// The type of any tag's values, and their bytes in this machine's order.
    pub fn typed_values(&mut self, directory: &Directory, tag: u16) -> Option<(u16, Vec<u8>)> {
        let kind = directory.entries.get(&tag)?.kind as u16;
        let (mut bytes, width) = self.values(directory, tag, u16::MAX.into()).ok()?;
        if self.is_big_endian != cfg!(target_endian = "big") {
            bytes.chunks_mut(width).for_each(<[u8]>::reverse);
        }
        Some((kind, bytes)).filter(|(_, bytes)| !bytes.is_empty())
    }

    /// Reads up to `length` bytes at `offset`. Memory is allocated only for bytes that the file
    /// really has.
    pub fn read_at_most(&mut self, offset: u64, length: u64) -> TiffResult<Vec<u8>> {
        let mut bytes = Vec::new();
        self.input.seek(SeekFrom::Start(offset)).map_err(|_| Fault::ends_early())?;
        (&mut self.input)
            .take(length.min(self.allowance.saturating_add(1)))
            .read_to_end(&mut bytes)?;
        self.spend(bytes.len()).and(Ok(bytes))
    }

    /// Takes `bytes` from the allowance. If too few are left, it fails and empties the allowance.
    pub fn spend(&mut self, bytes: usize) -> TiffResult<()> {
        let left = self.allowance.checked_sub(bytes as u64);
        self.allowance = left.unwrap_or(0);
        left.map(drop).ok_or(Fault::Damaged("it points to far more data than its pixels can need"))
    }

    /// The bytes of up to `limit` of a tag's values, and the size of one number in bytes.
    fn values(
        &mut self,
        directory: &Directory,
        tag: u16,
        limit: u64,
    ) -> TiffResult<(Vec<u8>, usize)> {
        let Some(entry) = directory.entries.get(&tag) else { return Ok((Vec::new(), 1)) };
        let (width, field) = (entry.number_bytes(), &entry.field[..self.word]);
        let length = entry.length().min(limit * width as u64);
        let bytes = match entry.length() <= self.word as u64 {
            true => field[..length as usize].to_vec(),
            false => self.read(self.number(field), length)?,
        };
        Ok((bytes, width))
    }

    fn read(&mut self, offset: u64, length: u64) -> TiffResult<Vec<u8>> {
        let bytes = self.read_at_most(offset, length)?;
        if bytes.len() as u64 == length { Ok(bytes) } else { Err(Fault::ends_early()) }
    }

    fn read_number(&mut self, offset: u64, width: usize) -> TiffResult<u64> {
        self.read(offset, width as u64).map(|bytes| self.number(&bytes))
    }

    fn number(&self, bytes: &[u8]) -> u64 {
        number(bytes, self.is_big_endian)
    }
}

impl Entry {
    fn number_bytes(&self) -> usize {
        match self.kind {
            3 | 8 => 2,
            4 | 5 | 9..=11 | 13 => 4,
            12 | 16..=18 => 8,
            _ => 1,
        }
    }

    /// The length of all the entry's values in bytes.
    fn length(&self) -> u64 {
        let is_fraction = matches!(self.kind, 5 | 10);
        self.count.saturating_mul((self.number_bytes() as u64) << u32::from(is_fraction))
    }
}

impl Directory {
    pub fn has(&self, tag: Tag) -> bool {
        self.entries.contains_key(&(tag as u16))
    }
}

pub fn number(bytes: &[u8], is_big_endian: bool) -> u64 {
    match is_big_endian {
        true => big_endian(bytes),
        false => bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low)),
    }
}

pub type TiffResult<T> = std::result::Result<T, Fault>;

/// Why a TIFF file cannot be decoded.
#[derive(Debug)]
pub enum Fault {
    Io(io::Error),
    BadTag(Tag),
    Damaged(&'static str),
    /// An error from the JPEG decoder, or a lack of memory.
    Other(Error),
    /// The file is sound, but has this feature, which is not supported.
    Unsupported(String),
    RawFile,
}

impl Fault {
    pub fn ends_early() -> Self {
        Self::Io(ErrorKind::UnexpectedEof.into())
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let damaged = |cause: &str| undecodable(FileFormat::Tiff, cause);
        match fault {
            Fault::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
                damaged("it ends early")
            }
            Fault::Io(error) if error.kind() == ErrorKind::InvalidInput => {
                damaged(&error.to_string())
            }
            Fault::Io(error) => error.into(),
            Fault::BadTag(tag) => damaged(&format!("the tag {tag:?} is missing or wrong")),
            Fault::Damaged(cause) => damaged(cause),
            Fault::Other(error) => error,
            Fault::Unsupported(what) => {
                Self::Decode(format!("haarscan does not read TIFF with {what}"))
            }
            Fault::RawFile => FileFormat::CameraRaw.refusal(),
        }
    }
}

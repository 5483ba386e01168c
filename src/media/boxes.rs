//! The boxes of ISO's base media format, which MP4, QuickTime, HEIC, AVIF and JPEG XL are made of.

use std::io::{self, Read, Seek, SeekFrom};
use std::iter;

/// The most that is read of a box that describes a file. The index of a day of video is about this
/// long.
const MAX_BYTES: u64 = 64 << 20;

/// The header of a box.
pub struct Header {
    pub kind: [u8; 4],
    /// The offset at which the box's content starts.
    pub start: u64,
    /// The offset at which the box claims to end, which may be past the end of a truncated file.
    pub end: u64,
}

impl Header {
    /// Reads the header at `offset`. Returns `None` at the end of the file, or if no box starts
    /// there.
    pub fn at(file: &mut (impl Read + Seek + ?Sized), offset: u64) -> io::Result<Option<Self>> {
        let (length, mut bytes) = (file.seek(SeekFrom::End(0))?, Vec::new());
        file.seek(SeekFrom::Start(offset.min(length)))?;
        file.take(16).read_to_end(&mut bytes)?;
        Ok(Self::parse(&bytes, offset, length))
    }

    /// Parses the header at `offset` in a file or parent box of `total` bytes. A size of 0 means
    /// that the box takes all the rest, and a size of 1 that a 64-bit size follows.
    fn parse(bytes: &[u8], offset: u64, total: u64) -> Option<Self> {
        let &[size, kind] = bytes.as_chunks().0.first_chunk()?;
        let (start, size) = match u32::from_be_bytes(size) {
            0 => (offset + 8, total - offset),
            1 => (offset + 16, u64::from_be_bytes(*bytes.get(8..)?.first_chunk()?)),
            size => (offset + 8, size.into()),
        };
        Some(Self { kind, start, end: offset.saturating_add(size) })
            .filter(|header| header.end >= start)
    }

    pub fn content<R: Read + Seek>(&self, mut file: R) -> io::Result<io::Take<R>> {
        file.seek(SeekFrom::Start(self.start))?;
        Ok(file.take(self.end - self.start))
    }
}

/// Reads the content of the first top-level box of this `kind`, which is empty if there is none.
pub fn read(mut file: impl Read + Seek, kind: &[u8; 4]) -> io::Result<Vec<u8>> {
    let (mut offset, mut content) = (0, Vec::new());
    while let Some(header) = Header::at(&mut file, offset)? {
        if header.kind == *kind {
            header.content(file)?.take(MAX_BYTES).read_to_end(&mut content)?;
            break;
        }
        offset = header.end;
    }
    Ok(content)
}

/// The kind and the content of each box in `bytes`.
pub fn children(mut bytes: &[u8]) -> impl Iterator<Item = ([u8; 4], &[u8])> {
    iter::from_fn(move || {
        let Header { kind, start, end } = Header::parse(bytes, 0, bytes.len() as u64)?;
        Some((kind, &bytes.split_off(..usize::try_from(end).ok()?)?[start as usize..]))
    })
}

/// The content of the box that a `path` of kinds leads to.
pub fn find<'a>(bytes: &'a [u8], path: &[&[u8; 4]]) -> Option<&'a [u8]> {
    path.iter().try_fold(bytes, |parent, &wanted| {
        children(parent).find_map(|(kind, content)| (kind == *wanted).then_some(content))
    })
}

/// The margins that a `clap` box crops from the top, right, bottom and left of a picture with these
/// `sides`. The box holds four fractions: the visible width and height, and their offsets from the
/// centre.
pub fn clean_aperture(content: &[u8], sides: [u32; 2]) -> Option<[u32; 4]> {
    let words =
        content.as_chunks().0.first_chunk::<8>()?.map(|word| f64::from(i32::from_be_bytes(word)));
    let [width, height, across, down] = [0, 2, 4, 6].map(|at| words[at] / words[at + 1]);
    let (spare_width, spare_height) = (f64::from(sides[0]) - width, f64::from(sides[1]) - height);
    let (left, top) = ((spare_width / 2.0 + across).floor(), (spare_height / 2.0 + down).floor());
    let margins = [top, spare_width - left, spare_height - top, left];
    (width.min(height) >= 1.0 && margins.iter().all(|&margin| margin >= 0.0))
        .then(|| margins.map(|margin| margin as u32))
}

//! The lengths of files, as TIFF's directories tell them.

use std::collections::HashSet;
use std::io::Cursor;

use super::directory::{Tag, TiffFile, number};
use crate::media::Input;

const CHILDREN: [Tag; 4] = [Tag::SubIfds, Tag::ExifIfd, Tag::GpsIfd, Tag::InteroperabilityIfd];
/// The tags for the offsets of some data, and for their lengths.
const DATA: [(Tag, Tag); 3] = [
    (Tag::StripOffsets, Tag::StripByteCounts),
    (Tag::TileOffsets, Tag::TileByteCounts),
    (Tag::JpegInterchangeFormat, Tag::JpegInterchangeFormatLength),
];

/// Where the last of what any directory points to ends. `None` if that cannot be told.
pub fn file_length(input: &mut dyn Input) -> Option<u64> {
    let mut file = TiffFile::open(input).ok()?;
    let (mut end, mut unread, mut seen) = (0, vec![file.first_directory], HashSet::from([0]));
    while let Some(offset) = unread.pop() {
        if !seen.insert(offset) {
            continue;
        }
        let directory = file.directory(offset).ok()?;
        end = end.max(file.end_of(&directory));
        for (offsets, lengths) in DATA {
            let [offsets, lengths] = [offsets, lengths].map(|it| file.numbers(&directory, it).ok());
            let (offsets, lengths) = offsets.zip(lengths).filter(|(a, b)| a.len() == b.len())?;
            end = offsets.iter().zip(lengths).map(|(a, b)| a.saturating_add(b)).fold(end, u64::max);
        }
        for tag in CHILDREN {
            unread.extend(file.numbers(&directory, tag).ok()?.into_iter().take(u8::MAX.into()));
        }
        unread.push(directory.next);
    }
    Some(end)
}

/// Those of the images that the `index` of a multi-picture JPEG lists, by CIPA DC-007.
pub fn mpf_lengths(index: &[u8]) -> Option<Vec<u64>> {
    let mut input = Cursor::new(index);
    let mut file = TiffFile::open(&mut input).ok()?;
    let directory = file.directory(file.first_directory).ok()?;
    let entries = file.bytes(&directory, Tag::MpEntry).ok()?;
    Some(entries.chunks_exact(16).map(|entry| number(&entry[4..8], file.is_big_endian)).collect())
}

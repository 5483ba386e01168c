//! Which directories of a TIFF file are pages, and where the file ends.

use std::collections::{HashSet, VecDeque};
use std::io::Cursor;

use super::directory::{Directory, Fault, Tag, TiffFile, TiffResult, number};
use crate::media::Input;

/// The bits of `NewSubfileType` for a smaller copy of another image, and for a mask.
const PREVIEW_OR_MASK: u64 = 0b101;
/// The values of `PhotometricInterpretation` for a colour filter array, and for linear raw data.
const SENSOR_DATA: [u64; 2] = [32803, 34892];
/// The limit is generous: pyramids have about a dozen levels, and raw files a few previews.
const MAX_PREVIEWS_PER_PAGE: usize = 64;

/// The offsets of the directories of the first `limit` pages; there is at least one. A directory
/// that cannot be read counts as a page, so that it gets an error of its own.
pub fn pages(file: &mut TiffFile, limit: usize) -> TiffResult<Vec<u64>> {
    let first = file.directory(file.first_directory)?;
    if is_raw(file, &first)? {
        return Err(Fault::RawFile);
    }
    let (mut pages, mut previews, mut seen) = (Vec::new(), 0, HashSet::from([0]));
    let mut unread = VecDeque::from([file.first_directory]);
    while let Some(offset) = unread.pop_front()
        && pages.len() < limit
    {
        if !seen.insert(offset) {
            continue;
        }
        if previews > pages.len().max(1) * MAX_PREVIEWS_PER_PAGE {
            let what = format!("over {MAX_PREVIEWS_PER_PAGE} previews and masks for each page");
            return Err(Fault::Unsupported(what));
        }
        let directory = match file.directory(offset) {
            Ok(directory) => directory,
            Err(fault) if file.allowance == 0 => return Err(fault),
            Err(_) => {
                pages.push(offset);
                continue;
            }
        };
        if file.first(&directory, Tag::NewSubfileType)?.unwrap_or(0) & PREVIEW_OR_MASK == 0 {
            pages.push(offset);
        } else {
            previews += 1;
            // TIFF/EP puts the preview first, and the image below it.
            unread.extend(children(file, &directory));
        }
        unread.push_back(directory.next);
    }
    match pages.is_empty() {
        // A camera's file that has only previews keeps its real image in a private format.
        true if first.has(Tag::Make) => Err(Fault::RawFile),
        true => Ok(vec![file.first_directory]),
        false => Ok(pages),
    }
}

/// Whether the first directory of `input` describes an image.
pub fn has_pixels(input: &mut dyn Input) -> bool {
    let first = TiffFile::open(input).and_then(|mut file| file.directory(file.first_directory));
    first.is_ok_and(|first| first.has(Tag::StripOffsets) || first.has(Tag::TileOffsets))
}

/// Whether `page` is the only directory of an ImageJ stack, whose description counts further
/// slices.
pub fn has_unlisted_slices(file: &mut TiffFile, page: &Directory) -> bool {
    let is_alone = page.next == 0 && page.offset == file.first_directory;
    is_alone
        && file.bytes(page, Tag::ImageDescription).is_ok_and(|text| {
            let mut lines = text.split(|&byte| byte == b'\n');
            let count = lines.find_map(|line| line.strip_prefix(b"images="));
            text.starts_with(b"ImageJ=") && count.is_some_and(|count| count != b"1")
        })
}

/// Whether the file is a camera's raw file. Most of those are TIFF files whose first image is a
/// thumbnail.
fn is_raw(file: &mut TiffFile, first: &Directory) -> TiffResult<bool> {
    // Canon's CR2 and Phase One's IIQ say what they are right after the header.
    let maker = file.read_at_most(8, 4)?;
    let children = children(file, first).filter_map(|offset| file.directory(offset).ok());
    let children: Vec<_> = children.collect();
    let holds_sensor_data = children.iter().chain([first]).any(|directory| {
        let photometric = file.first(directory, Tag::PhotometricInterpretation);
        photometric.ok().flatten().is_some_and(|model| SENSOR_DATA.contains(&model))
    });
    let is_phase_one = maker == b"IIII" && first.has(Tag::Make);
    Ok(holds_sensor_data || first.has(Tag::DngVersion) || maker == b"CR\x02\0" || is_phase_one)
}

fn children(file: &mut TiffFile, directory: &Directory) -> impl Iterator<Item = u64> + use<> {
    file.numbers(directory, Tag::SubIfds)
        .unwrap_or_default()
        .into_iter()
        .take(MAX_PREVIEWS_PER_PAGE)
}

const CHILDREN: [Tag; 4] = [Tag::SubIfds, Tag::ExifIfd, Tag::GpsIfd, Tag::InteroperabilityIfd];
/// The pairs of tags that give the offsets and the lengths of image data.
const DATA: [(Tag, Tag); 3] = [
    (Tag::StripOffsets, Tag::StripByteCounts),
    (Tag::TileOffsets, Tag::TileByteCounts),
    (Tag::JpegInterchangeFormat, Tag::JpegInterchangeFormatLength),
];

/// The offset just past everything that any directory points to, or `None` if that cannot be
/// determined.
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
            let [offsets, lengths] =
                [offsets, lengths].map(|tag| file.numbers(&directory, tag).ok());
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

/// The lengths of the images that the `index` of a multi-picture JPEG lists, as CIPA DC-007 defines
/// it.
pub fn mpf_lengths(index: &[u8]) -> Option<Vec<u64>> {
    let mut input = Cursor::new(index);
    let mut file = TiffFile::open(&mut input).ok()?;
    let directory = file.directory(file.first_directory).ok()?;
    let entries = file.bytes(&directory, Tag::MpEntry).ok()?;
    Some(entries.chunks_exact(16).map(|entry| number(&entry[4..8], file.is_big_endian)).collect())
}

//! Which of a file's images are its pages, and which are only previews or masks.

use std::collections::{HashSet, VecDeque};

use super::directory::{Directory, Tag, TiffFile};
use super::{Fault, TiffResult};
use crate::media::Input;

/// The bits of `NewSubfileType` for a smaller copy of another image, and for a mask.
const PREVIEW_OR_MASK: u64 = 0b101;
/// The values of `PhotometricInterpretation` for a colour filter array, and for linear raw data.
const SENSOR_DATA: [u64; 2] = [32803, 34892];
/// Pyramids have about a dozen levels, and raw files a few previews.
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
            return Err(Fault::Unread(what));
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
        // A camera keeps its data where only its maker knows.
        true if first.has(Tag::Make) => Err(Fault::RawFile),
        true => Ok(vec![file.first_directory]),
        false => Ok(pages),
    }
}

/// Whether the first directory of `input` describes an image.
pub fn has_pixels(input: &mut dyn Input) -> bool {
    let first = TiffFile::open(input).and_then(|mut file| file.directory(file.first_directory));
    first.is_ok_and(|it| it.has(Tag::StripOffsets) || it.has(Tag::TileOffsets))
}

/// ImageJ may write just one directory for a whole stack, whose description counts the slices.
pub fn has_unlisted_slices(file: &mut TiffFile, page: &Directory) -> bool {
    let is_alone = page.next == 0 && page.offset == file.first_directory;
    is_alone
        && file.bytes(page, Tag::ImageDescription).is_ok_and(|text| {
            let mut lines = text.split(|&byte| byte == b'\n');
            let count = lines.find_map(|line| line.strip_prefix(b"images="));
            text.starts_with(b"ImageJ=") && count.is_some_and(|count| count != b"1")
        })
}

/// Most raw files are TIFF files, whose first image is a thumbnail.
fn is_raw(file: &mut TiffFile, first: &Directory) -> TiffResult<bool> {
    // Canon's CR2 and Phase One's IIQ say what they are right after the header.
    let maker = file.read_at_most(8, 4)?;
    let children = children(file, first).filter_map(|it| file.directory(it).ok());
    let children: Vec<_> = children.collect();
    let holds_sensor_data = children.iter().chain([first]).any(|directory| {
        let photometric = file.first(directory, Tag::PhotometricInterpretation);
        photometric.ok().flatten().is_some_and(|it| SENSOR_DATA.contains(&it))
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

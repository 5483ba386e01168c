//! What a container hides from a viewer, but ffmpeg passes on: margins that are cropped, as a Live
//! Photo's rim is, sound that is switched off, and tags in the header of a Vorbis track.

use std::io::{self, Read, Seek};

use crate::media::format::MATROSKA_SIGNATURE;
use crate::media::{big_endian, boxes};
use crate::types::Size;

/// A Matroska file describes its tracks within this many bytes of its start.
const MATROSKA_HEADER_BYTES: u64 = 1 << 20;

#[derive(Debug, Default)]
pub struct Hidden {
    /// The pixels that are cropped from the top, right, bottom and left of a stored frame. They
    /// always leave at least one pixel.
    pub margins: [u32; 4],
    /// The width and the height, in proportion, at which the cropped frame is shown, if the
    /// container states them.
    pub shown_shape: Option<[u32; 2]>,
    /// What each sound track hides, in the order of the tracks.
    pub sounds: Vec<HiddenInSound>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct HiddenInSound {
    pub is_muted: bool,
    pub has_tags: bool,
}

impl Hidden {
    /// Reads the headers of a `file` whose frames have this `stored` size.
    pub fn read(mut file: impl Read + Seek, stored: Size) -> io::Result<Self> {
        let mut head = Vec::new();
        file.by_ref().take(MATROSKA_SIGNATURE.len() as u64).read_to_end(&mut head)?;
        let mut hidden = if head == MATROSKA_SIGNATURE {
            file.take(MATROSKA_HEADER_BYTES - head.len() as u64).read_to_end(&mut head)?;
            Self::in_matroska(&head)
        } else {
            Self::in_mp4(&boxes::read(file, b"moov")?, stored)
        };
        let [top, right, bottom, left] = hidden.margins;
        let fits =
            left.saturating_add(right) < stored.width && top.saturating_add(bottom) < stored.height;
        if !fits || hidden.margins == [0; 4] {
            (hidden.margins, hidden.shown_shape) = Default::default();
        }
        Ok(hidden)
    }

    fn in_mp4(index: &[u8], stored: Size) -> Self {
        /// A video track's properties follow the count of descriptions, a box's header, and fixed
        /// fields.
        const BEFORE_PROPERTIES: usize = 8 + 8 + 78;
        let tracks: Vec<_> =
            boxes::children(index).filter_map(|(_, track)| Track::read(track)).collect();
        let of_kind =
            |is_sound| tracks.iter().filter(move |track| (track.handler == b"soun") == is_sound);
        let margins = of_kind(false).find_map(|track| {
            let description = boxes::find(track.content, &[b"mdia", b"minf", b"stbl", b"stsd"])?;
            let aperture = boxes::find(description.get(BEFORE_PROPERTIES..)?, &[b"clap"])?;
            boxes::clean_aperture(aperture, [stored.width, stored.height])
        });
        // Some writers enable no track at all. Otherwise a disabled track can be played only
        // instead of an enabled one in its group, as a second language can.
        let can_be_chosen = |sound: &Track| {
            sound.is_enabled
                || tracks.iter().all(|track| !track.is_enabled)
                || of_kind(true).any(|other| {
                    other.is_enabled && other.group == sound.group && sound.group != [0; 2]
                })
        };
        let sounds = of_kind(true).map(|sound| HiddenInSound {
            is_muted: sound.volume == [0; 2] || !can_be_chosen(sound),
            has_tags: false,
        });
        Self { margins: margins.unwrap_or_default(), shown_shape: None, sounds: sounds.collect() }
    }

    fn in_matroska(mut rest: &[u8]) -> Self {
        const TRACK_ENTRY: u64 = 0xAE;
        /// The elements whose children are read: Segment, Tracks, TrackEntry and Video.
        const PARENTS: [u64; 4] = [0x18538067, 0x1654AE6B, TRACK_ENTRY, 0xE0];
        // In an identifier or a length, the leading zeros of the first byte count the bytes that
        // follow it.
        let take_marked = |rest: &mut &[u8]| {
            Some(big_endian(rest.split_off(..rest.first()?.leading_zeros() as usize + 1)?))
        };
        let (mut margins, mut shape, mut tracks) =
            ([0; 4], [0; 2], Vec::<(bool, HiddenInSound)>::new());
        while let Some((id, marked)) = take_marked(&mut rest).zip(take_marked(&mut rest)) {
            let length = marked ^ marked.checked_ilog2().map_or(0, |bit| 1 << bit);
            let length = if PARENTS.contains(&id) { 0 } else { length as usize };
            let Some(content) = rest.split_off(..length) else { break };
            let value = big_endian(content) as u32;
            match (id, tracks.last_mut()) {
                (TRACK_ENTRY, _) => tracks.push(Default::default()),
                (0x83, Some((is_sound, _))) => *is_sound = value == 2, // TrackType
                (0xB9, Some((_, track))) => track.is_muted = value == 0, // FlagEnabled
                // CodecPrivate
                (0x63A2, Some((_, track))) => track.has_tags = has_vorbis_tags(content),
                (0x54BB, _) => margins[0] = value, // PixelCropTop, and the other sides
                (0x54DD, _) => margins[1] = value,
                (0x54AA, _) => margins[2] = value,
                (0x54CC, _) => margins[3] = value,
                (0x54B0, _) => shape[0] = value, // DisplayWidth
                (0x54BA, _) => shape[1] = value, // DisplayHeight
                _ => {}
            }
        }
        let sounds = tracks.into_iter().filter_map(|(is_sound, track)| is_sound.then_some(track));
        Self {
            margins,
            shown_shape: (!shape.contains(&0)).then_some(shape),
            sounds: sounds.collect(),
        }
    }
}

/// A track of an MP4 or QuickTime file.
struct Track<'a> {
    content: &'a [u8],
    handler: &'a [u8],
    is_enabled: bool,
    group: [u8; 2],
    volume: [u8; 2],
}

impl<'a> Track<'a> {
    fn read(content: &'a [u8]) -> Option<Self> {
        let handler = boxes::find(content, &[b"mdia", b"hdlr"])?.get(8..12)?;
        let header = boxes::find(content, &[b"tkhd"])?;
        // Version 1 of the header has longer times.
        let fields = header.get(if header.first() == Some(&1) { 46 } else { 34 }..)?;
        let &[group, volume] = fields.as_chunks().0.first_chunk()?;
        Some(Self { content, handler, is_enabled: header[3] & 1 == 1, group, volume })
    }
}

/// Whether the `headers` of a Vorbis track have any comment other than the one in which ffmpeg
/// names its encoder.
fn has_vorbis_tags(headers: &[u8]) -> bool {
    const START: &[u8] = b"\x03vorbis";
    let tags = || {
        let (&vendor_bytes, rest) =
            headers[memchr::memmem::find(headers, START)? + START.len()..].split_first_chunk()?;
        let (&count, comments) =
            rest.get(u32::from_le_bytes(vendor_bytes) as usize..)?.split_first_chunk()?;
        let names_encoder = comments.get(4..)?.starts_with(b"encoder=Lav");
        Some(u32::from_le_bytes(count) > names_encoder.into())
    };
    tags() == Some(true)
}

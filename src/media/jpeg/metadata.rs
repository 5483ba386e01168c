//! Reading the metadata in the headers of a JPEG file.

use image::metadata::Orientation;
use memchr::memmem;

use super::frame::Frame;
use super::scan::Tables;
use super::segments::{APP0, APP1, APP13, DQT, headers};
use crate::media::Tags;
use crate::media::metadata::{self, JpegCoding, Metadata};

pub const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";

pub fn orientation(jpeg: &[u8]) -> Orientation {
    let joined = joined_exif(jpeg);
    let xmp = bodies(jpeg, APP1).find(|body| is_xmp(body));
    metadata::orientation(exif_blocks(jpeg).chain(joined.as_deref()), xmp)
}

pub fn read(jpeg: &[u8]) -> Metadata {
    let in_jfif = bodies(jpeg, APP0).find_map(|body| {
        let &[_, _, unit, x1, x0, y1, y0] = body.strip_prefix(b"JFIF\0")?.first_chunk()?;
        let density = [[x1, x0], [y1, y0]].map(|bytes| f64::from(u16::from_be_bytes(bytes)));
        metadata::resolution(density, u64::from(unit) + 1)
    });
    let resolution = in_jfif.or_else(|| exif_blocks(jpeg).find_map(metadata::exif_resolution));
    let (jpeg, tags) = (coding(jpeg).map(Box::new), tags(jpeg));
    Metadata { resolution, jpeg, tags, ..Metadata::default() }
}

fn tags(jpeg: &[u8]) -> Tags {
    let (mut tags, joined) = (Tags::default(), joined_exif(jpeg));
    exif_blocks(jpeg).chain(joined.as_deref()).for_each(|block| tags.add_exif(block));
    let packets = bodies(jpeg, APP1).filter_map(|body| body.strip_prefix(XMP_PREFIX));
    packets.for_each(|packet| tags.add_xmp(packet));
    bodies(jpeg, APP13).filter_map(iptc_records).for_each(|records| tags.add_iptc(records));
    tags
}

/// Finds the IPTC records among Photoshop's `resources`. They follow a name, which is padded to an
/// even number of bytes, and a length.
fn iptc_records(resources: &[u8]) -> Option<&[u8]> {
    const HEADER: &[u8] = b"8BIM\x04\x04";
    let named = &resources[memmem::find(resources, HEADER)? + HEADER.len()..];
    named.get((usize::from(*named.first()?) + 1).next_multiple_of(2) + 4..)
}

fn coding(jpeg: &[u8]) -> Option<JpegCoding> {
    let (frame, mut tables) = (Frame::read(jpeg)?, Tables::default());
    headers(jpeg)
        .filter(|segment| segment.marker == DQT)
        .try_for_each(|segment| tables.define(&segment))?;
    let chroma = usize::from(frame.components.len() > 1);
    Some(JpegCoding {
        steps: [tables.steps_of(&frame, 0)?, tables.steps_of(&frame, chroma)?],
        chroma_span: frame.components[chroma]
            .span
            .map(|span| [span.width as u8, span.height as u8])?,
        bytes: jpeg.len(),
    })
}

/// The file's EXIF blocks. There may be several, because editors add their own, and because a long
/// one is split over segments.
fn exif_blocks(jpeg: &[u8]) -> impl Iterator<Item = &[u8]> {
    bodies(jpeg, APP1).filter(|body| !is_xmp(body)).filter_map(|body| body.get(b"Exif\0\0".len()..))
}

/// All the EXIF blocks joined into one, if there are several.
fn joined_exif(jpeg: &[u8]) -> Option<Vec<u8>> {
    let blocks: Vec<_> = exif_blocks(jpeg).collect();
    (blocks.len() > 1).then(|| blocks.concat())
}

fn is_xmp(body: &[u8]) -> bool {
    body.starts_with(b"http://ns.adobe.com/")
}

fn bodies(jpeg: &[u8], marker: u8) -> impl Iterator<Item = &[u8]> {
    headers(jpeg).filter(move |segment| segment.marker == marker).map(|segment| segment.body)
}

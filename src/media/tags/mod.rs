//! The tags that a copy may keep.
//!
//! Only tags that are on a list are ever read, and a copy's tags are written afresh from their
//! values. So no thumbnail, maker's note, serial number or person's region can come along.

mod exif;
mod iptc;
mod kind;
pub mod video;
mod xmp;

use std::io::Cursor;

use image::metadata::Orientation;

use super::tiff::directory::TiffFile;
use crate::types::{Error, Result};
pub use exif::Field;
pub use kind::MetadataKind;
use xmp::Property;

/// The prefix that EXIF has in a JPEG file. Many writers keep it in other formats too.
const EXIF_PREFIX: &[u8] = b"Exif\0";
/// The limit on a copy's EXIF and on its XMP. Each must fit one segment of a JPEG file.
const MAX_BLOCK_BYTES: usize = 65_000;

/// The allowed tags of a file. Of two values for one tag, the one that was added first counts.
/// Damaged parts of what is added are ignored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tags {
    fields: Vec<Field>,
    properties: Vec<Property>,
}

impl Tags {
    /// Adds the allowed fields of an EXIF `block`.
    pub fn add_exif(&mut self, block: &[u8]) {
        if let Ok(mut file) = TiffFile::open(&mut Cursor::new(exif_body(block))) {
            let first = file.first_directory;
            self.add_directory(&mut file, first);
        }
    }

    /// Adds EXIF as HEIC and JPEG XL store it, where four bytes give the offset of the block.
    pub fn add_exif_box(&mut self, content: &[u8]) {
        let block = content
            .split_first_chunk()
            .and_then(|(&skip, rest)| rest.get(u32::from_be_bytes(skip) as usize..));
        self.add_exif(block.unwrap_or_default());
    }

    /// Adds the EXIF of the image whose directory is at `offset`.
    pub fn add_directory(&mut self, file: &mut TiffFile, offset: u64) {
        for field in exif::read(file, offset) {
            if self.fields.iter().all(|known| known.tag != field.tag) {
                self.fields.push(field);
            }
        }
    }

    pub fn add_xmp(&mut self, packet: &[u8]) {
        let properties = xmp::read(&String::from_utf8_lossy(packet));
        properties.into_iter().for_each(|property| self.add(Some(property)));
    }

    /// Adds the datasets of IPTC's older format as properties of XMP, which has replaced it.
    pub fn add_iptc(&mut self, records: &[u8]) {
        iptc::read(records).for_each(|(name, values)| self.add(Property::new(name, values)));
    }

    /// Adds `text` as the XMP property of this `name`.
    pub fn add_text(&mut self, name: &str, text: String) {
        self.add(Property::new(name, vec![text]));
    }

    fn add(&mut self, property: Option<Property>) {
        let is_new = |new: &Property| self.properties.iter().all(|known| known.name != new.name);
        let property = property.filter(is_new);
        self.properties.extend(property);
    }

    /// The tags of these `kinds`, and the projection, which a viewer needs.
    pub fn only(&self, kinds: &[MetadataKind]) -> Self {
        let mut kept = self.clone();
        kept.fields.retain(|field| kinds.contains(&field.kind));
        kept.properties.retain(|property| property.kind.is_none_or(|kind| kinds.contains(&kind)));
        kept
    }

    /// Removes the projection, which does not apply to a part of a panorama.
    pub fn remove_projection(&mut self) {
        self.properties.retain(|property| property.kind.is_some());
    }

    /// Whether there is any tag other than the projection.
    pub fn has_metadata(&self) -> bool {
        !self.fields.is_empty() || self.properties.iter().any(|property| property.kind.is_some())
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The EXIF block for a file other than TIFF, or `None` if it would be empty.
    pub fn exif(&self, orientation: Orientation) -> Result<Option<Vec<u8>>> {
        let turn = (orientation != Orientation::NoTransforms).then(|| orientation.to_exif().into());
        let is_needed = turn.is_some() || !self.fields.is_empty();
        is_needed.then(|| limited(exif::block(&self.fields, turn)?)).transpose()
    }

    /// The XMP packet, if there is any property.
    pub fn xmp(&self) -> Result<Option<String>> {
        (!self.properties.is_empty()).then(|| limited(xmp::packet(&self.properties))).transpose()
    }
}

/// The TIFF structure in an EXIF `block`.
pub fn exif_body(mut block: &[u8]) -> &[u8] {
    while let Some([_padding, rest @ ..]) = block.strip_prefix(EXIF_PREFIX) {
        block = rest;
    }
    block
}

/// Returns `block`, or fails if it is over [`MAX_BLOCK_BYTES`].
fn limited<T: AsRef<[u8]>>(block: T) -> Result<T> {
    let fault = || Error::Output(format!("the metadata is over {MAX_BLOCK_BYTES} bytes"));
    Some(block).filter(|block| block.as_ref().len() <= MAX_BLOCK_BYTES).ok_or_else(fault)
}

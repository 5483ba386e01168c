//! The fields of EXIF that a copy may keep. EXIF is a TIFF file's directories without its pixels.

use std::io::{self, Cursor, Seek, Write};

use exif::{Context, Tag};
use tiff::TiffResult;
use tiff::encoder::{DirectoryEncoder, TiffEncoder, TiffKindStandard};
use tiff::tags::{Tag as TiffTag, Type};

use super::MetadataKind::{self, Camera, Date, Place, Rights};
use crate::media::tiff::directory::{self, TiffFile};

const ALLOWED: [(MetadataKind, &[Tag]); 4] = [
    (Rights, &[Tag::Artist, Tag::Copyright]),
    (
        Date,
        &[
            Tag::DateTime,
            Tag::DateTimeOriginal,
            Tag::DateTimeDigitized,
            Tag::SubSecTimeOriginal,
            Tag::OffsetTime,
            Tag::OffsetTimeOriginal,
            Tag::OffsetTimeDigitized,
        ],
    ),
    (
        Camera,
        &[
            Tag::Make,
            Tag::Model,
            Tag::LensMake,
            Tag::LensModel,
            Tag::ExposureTime,
            Tag::ExposureBiasValue,
            Tag::FNumber,
            Tag::PhotographicSensitivity,
            Tag::Flash,
            Tag::FocalLength,
            Tag::FocalLengthIn35mmFilm,
        ],
    ),
    (
        Place,
        &[
            Tag::GPSVersionID,
            Tag::GPSLatitudeRef,
            Tag::GPSLatitude,
            Tag::GPSLongitudeRef,
            Tag::GPSLongitude,
            Tag::GPSAltitudeRef,
            Tag::GPSAltitude,
        ],
    ),
];
/// The directories below the main one, and the tags that point to them.
const SUBDIRECTORIES: [(Context, directory::Tag); 2] =
    [(Context::Exif, directory::Tag::ExifIfd), (Context::Gps, directory::Tag::GpsIfd)];
/// The most numbers in any allowed field. A GPS coordinate is three fractions.
const MAX_NUMBERS: usize = 6;
/// EXIF 3's type for UTF-8. Most programs do not know it, and store UTF-8 under the type ASCII.
const UTF_8: u16 = 129;

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub(super) kind: MetadataKind,
    pub(super) tag: Tag,
    value_type: Type,
    /// The values, in this machine's byte order, as the encoder takes them.
    bytes: Vec<u8>,
}

/// The allowed fields of the image whose directory is at `offset`.
pub fn read(file: &mut TiffFile, offset: u64) -> Vec<Field> {
    let Ok(main) = file.directory(offset) else { return Vec::new() };
    let subdirectories = SUBDIRECTORIES.map(|(context, pointer)| {
        let offset = file.first(&main, pointer).ok()??;
        Some((context, file.directory(offset).ok()?))
    });
    let directories: Vec<_> =
        subdirectories.into_iter().flatten().chain([(Context::Tiff, main)]).collect();
    let allowed = ALLOWED.iter().flat_map(|&(kind, tags)| tags.iter().map(move |&tag| (kind, tag)));
    let fields = allowed.filter_map(|(kind, tag)| {
        let (_, directory) = directories.iter().find(|(context, _)| *context == tag.context())?;
        let (code, mut bytes) = file.typed_values(directory, tag.number())?;
        let value_type = if code == UTF_8 { Type::ASCII } else { Type::from_u16(code)? };
        match value_type {
            // An editor that shortens a text may leave the rest of the old one after the
            // terminator.
            Type::ASCII => {
                let text =
                    bytes.split(|&byte| byte == 0).find(|text| !text.trim_ascii().is_empty())?;
                bytes = [text, b"\0"].concat();
            }
            Type::BYTE | Type::SHORT | Type::LONG | Type::RATIONAL | Type::SRATIONAL
                if bytes.len() <= MAX_NUMBERS * size_of::<u32>() => {}
            _ => return None,
        }
        Some(Field { kind, tag, value_type, bytes })
    });
    fields.collect()
}

/// Encodes a TIFF file that has just these `fields`, and any `orientation`.
pub fn block(fields: &[Field], orientation: Option<u16>) -> io::Result<Vec<u8>> {
    let mut block = Cursor::new(Vec::new());
    let mut write = || {
        let mut encoder = TiffEncoder::new(&mut block)?;
        let pointers = Field::write_subdirectories(fields, &mut encoder)?;
        let mut main = encoder.image_directory()?;
        Field::write_main(fields, &pointers, &mut main)?;
        orientation.map_or(Ok(()), |value| main.write_tag(TiffTag::Orientation, value))?;
        main.finish()
    };
    write().map_err(io::Error::other)?;
    Ok(block.into_inner())
}

impl Field {
    /// Writes the subdirectories, which must come before the main directory. Returns the pointers
    /// to them, for [`Field::write_main`].
    pub fn write_subdirectories(
        fields: &[Self],
        encoder: &mut TiffEncoder<impl Write + Seek>,
    ) -> TiffResult<Vec<(TiffTag, u32)>> {
        let mut pointers = Vec::new();
        for (context, pointer) in SUBDIRECTORIES {
            if fields.iter().any(|field| field.tag.context() == context) {
                let mut subdirectory = encoder.extra_directory()?;
                write_entries(fields, context, &mut subdirectory)?;
                if context == Context::Exif {
                    write_entry(Tag::ExifVersion, Type::UNDEFINED, b"0232", &mut subdirectory)?;
                }
                let offset = subdirectory.finish_with_offsets()?.offset;
                pointers.push((TiffTag::from_u16_exhaustive(pointer as u16), offset));
            }
        }
        Ok(pointers)
    }

    pub fn write_main(
        fields: &[Self],
        pointers: &[(TiffTag, u32)],
        main: &mut DirectoryEncoder<impl Write + Seek, TiffKindStandard>,
    ) -> TiffResult<()> {
        pointers.iter().try_for_each(|&(tag, offset)| main.write_tag(tag, offset))?;
        write_entries(fields, Context::Tiff, main)
    }
}

fn write_entries(
    fields: &[Field],
    context: Context,
    directory: &mut DirectoryEncoder<impl Write + Seek, TiffKindStandard>,
) -> TiffResult<()> {
    let mut own = fields.iter().filter(|field| field.tag.context() == context);
    own.try_for_each(|field| write_entry(field.tag, field.value_type, &field.bytes, directory))
}

fn write_entry(
    tag: Tag,
    value_type: Type,
    bytes: &[u8],
    directory: &mut DirectoryEncoder<impl Write + Seek, TiffKindStandard>,
) -> TiffResult<()> {
    let entry = directory.write_entry_bytes(value_type, bytes)?;
    directory
        .extend_from(&[(TiffTag::from_u16_exhaustive(tag.number()), entry)].into_iter().collect());
    // Values of over four bytes lie outside the directory, where each must start at an even offset.
    if bytes.len() > 4 && bytes.len() % 2 == 1 {
        directory.write_data(0u8)?;
    }
    Ok(())
}

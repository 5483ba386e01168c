//! The datasets of IPTC's older format, IIM, that a copy may keep.

use std::iter;

/// The numbers of the allowed datasets in IIM's second record, with the XMP name of each.
const ALLOWED: [(u8, &str); 8] = [
    (55, "photoshop:DateCreated"),
    (80, "dc:creator"),
    (90, "photoshop:City"),
    (92, "Iptc4xmpCore:Location"),
    (95, "photoshop:State"),
    (101, "photoshop:Country"),
    (110, "photoshop:Credit"),
    (116, "dc:rights"),
];
const DATE_CREATED: u8 = 55;

/// The values of each allowed dataset, under its name in XMP.
pub fn read(records: &[u8]) -> impl Iterator<Item = (&'static str, Vec<String>)> {
    ALLOWED.into_iter().map(move |(number, name)| {
        let values = datasets(records).filter(|&(id, _)| id == [2, number]);
        (name, values.map(|(_, value)| text(number, value)).collect())
    })
}

/// Each dataset, as its record number and its own number, and its value.
fn datasets(mut rest: &[u8]) -> impl Iterator<Item = ([u8; 2], &[u8])> {
    iter::from_fn(move || {
        let (&[0x1C, record, number, high, low], after) = rest.split_first_chunk()? else {
            return None;
        };
        let value;
        (value, rest) = after.split_at_checked(u16::from_be_bytes([high, low]).into())?;
        Some(([record, number], value))
    })
}

/// Decodes a value, and gives a date XMP's form. Programs often leave the character set unstated,
/// so this follows the Metadata Working Group's rule: valid UTF-8 is read as UTF-8, and anything
/// else as Windows-1252.
fn text(number: u8, value: &[u8]) -> String {
    match str::from_utf8(value) {
        Ok(date) if number == DATE_CREATED && date.len() == 8 && date.is_ascii() => {
            format!("{}-{}-{}", &date[..4], &date[4..6], &date[6..])
        }
        Ok(text) => text.to_owned(),
        Err(_) => encoding_rs::WINDOWS_1252.decode(value).0.into_owned(),
    }
}

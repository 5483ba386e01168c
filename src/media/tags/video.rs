//! The tags of a video that a copy may keep, by ffmpeg's names.

use serde_json::Value;

use super::MetadataKind::{self, Camera, Date, Place, Rights};
use super::Tags;

/// The kind of each tag, its name in XMP, and its names in a video, from the most exact down. A
/// copy uses the last name.
const ALLOWED: [(MetadataKind, &str, &[&str]); 7] = [
    (
        Rights,
        "dc:creator",
        &["com.apple.quicktime.author", "com.apple.quicktime.artist", "author", "artist"],
    ),
    (Rights, "dc:rights", &["com.apple.quicktime.copyright", "copyright"]),
    (Date, "xmp:CreateDate", &["com.apple.quicktime.creationdate", "date"]),
    (Date, "xmp:CreateDate", &["creation_time"]),
    (Camera, "tiff:Make", &["com.apple.quicktime.make", "com.android.manufacturer", "make"]),
    (Camera, "tiff:Model", &["com.apple.quicktime.model", "com.android.model", "model"]),
    (Place, "", &["com.apple.quicktime.location.ISO6709", "location"]),
];

#[derive(Clone, Debug)]
pub struct VideoTag {
    pub kind: MetadataKind,
    pub name: &'static str,
    pub value: String,
    xmp_name: &'static str,
}

/// The names to ask ffprobe for.
pub fn names() -> impl Iterator<Item = &'static str> {
    ALLOWED.iter().flat_map(|(.., names)| names.iter().copied())
}

/// Picks the allowed tags from those in ffprobe's report. Case is ignored, because Matroska has the
/// names in capitals.
pub fn read(tags: &Value) -> Vec<VideoTag> {
    let value = |name: &&str| {
        tags.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.as_str()
    };
    let found = ALLOWED.iter().filter_map(|&(kind, xmp_name, names)| {
        let value = names.iter().find_map(value)?;
        // Newer versions of ffprobe join the dates that a file has in several places.
        let value = if kind == Date { value.split(';').next()? } else { value };
        Some(VideoTag { kind, name: names.last()?, value: value.to_owned(), xmp_name })
    });
    found.collect()
}

/// Converts a video's tags to XMP, for the pictures that are taken from it.
pub fn for_pictures(tags: &[VideoTag]) -> Tags {
    let mut converted = Tags::default();
    for VideoTag { kind, value, xmp_name, .. } in tags {
        if *kind == Place {
            add_position(&mut converted, value);
        } else if *kind == Date
            && let Some((time, zone)) = value.split_at_checked(19)
            && zone.len() == 5
            && zone.is_ascii()
        {
            // Apple writes a time zone as `+0200`, and XMP needs a colon in it.
            converted.add_text(xmp_name, format!("{time}{}:{}", &zone[..3], &zone[3..]));
        } else {
            converted.add_text(xmp_name, value.clone());
        }
    }
    converted
}

/// Adds a position that is in ISO 6709's degrees and metres, such as `+48.8577-002.2950+035.000/`.
fn add_position(tags: &mut Tags, text: &str) {
    let signed = text.split('/').next().unwrap_or_default().replace('+', " +").replace('-', " -");
    let numbers: Vec<f64> =
        signed.split_whitespace().map_while(|number| number.parse().ok()).collect();
    if let [latitude, longitude, ..] = numbers[..] {
        tags.add_text("exif:GPSLatitude", coordinate(latitude, ['N', 'S']));
        tags.add_text("exif:GPSLongitude", coordinate(longitude, ['E', 'W']));
    }
    if let Some(&metres) = numbers.get(2) {
        tags.add_text("exif:GPSAltitude", format!("{:.0}/1000", metres.abs() * 1000.0));
        tags.add_text("exif:GPSAltitudeRef", u8::from(metres < 0.0).to_string());
    }
}

/// Formats a coordinate as XMP has it: whole degrees, minutes, and one of the two `directions`.
fn coordinate(degrees: f64, directions: [char; 2]) -> String {
    let (size, direction) = (degrees.abs(), directions[usize::from(degrees < 0.0)]);
    format!("{},{:.5}{direction}", size.trunc(), size.fract() * 60.0)
}

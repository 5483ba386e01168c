//! Where a JPEG file ends: too soon, or after its image. The decoder passes over both in silence.

use super::segments::{APP1, APP2, EOI, SOS, Segment, segments};

/// What XMP calls a gain map (Adobe's and Apple's) or the video of a motion photo.
const APPENDED_IN_XMP: [&str; 5] =
    ["hdr-gain-map", "HDRGainMap", "photos/1.0/container", "MotionPhoto", "MicroVideo"];

/// Whether no end marker follows the first scan. Those before it belong to thumbnails.
pub fn ends_early(jpeg: &[u8]) -> bool {
    let scan = segments(jpeg).find(|segment| segment.marker == SOS);
    // From the back, where a whole file has it.
    !scan.is_some_and(|scan| scan.rest.windows(2).rev().any(|pair| pair == [0xFF, EOI]))
}

/// The bytes after the first image's end marker, unless the image declares them as its own.
pub fn trailer(jpeg: &[u8]) -> &[u8] {
    let last = segments(jpeg).find(|segment| segment.marker == EOI || declares_trailer(segment));
    last.filter(|segment| segment.marker == EOI).map_or(&[], |end| end.rest)
}

fn declares_trailer(&Segment { marker, body, .. }: &Segment) -> bool {
    match marker {
        APP1 if body.starts_with(b"http://ns.adobe.com/") => {
            let xmp = String::from_utf8_lossy(body);
            APPENDED_IN_XMP.iter().any(|name| xmp.contains(name))
        }
        APP2 => body.starts_with(b"MPF\0"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first segment holds a thumbnail, with its own scan and end marker.
    const WHOLE: &[u8] =
        b"\xFF\xD8\xFF\xE1\x00\x06\xFF\xDA\xFF\xD9\xFF\xFF\xDA\x00\x02scan\xFF\xD9";

    /// Two images, of which the first has one more segment.
    fn pair_with(marker: u8, body: &[u8]) -> Vec<u8> {
        [&WHOLE[..2], &[0xFF, marker, 0, body.len() as u8 + 2], body, &WHOLE[2..], WHOLE].concat()
    }

    fn pair_with_xmp(xmp: &str) -> Vec<u8> {
        pair_with(APP1, format!("http://ns.adobe.com/xap/1.0/\0{xmp}").as_bytes())
    }

    #[test]
    fn every_cut_is_noticed() {
        assert!(!ends_early(WHOLE));
        assert!((0..WHOLE.len()).all(|length| ends_early(&WHOLE[..length])));
    }

    #[test]
    fn data_may_follow_the_end() {
        assert!(!ends_early(&[WHOLE, b"a motion photo's video"].concat()));
    }

    #[test]
    fn a_lone_image_has_no_trailer_whole_or_cut() {
        assert!((0..=WHOLE.len()).all(|length| trailer(&WHOLE[..length]).is_empty()));
    }

    #[test]
    fn the_trailer_is_all_that_follows_the_first_image() {
        assert_eq!(trailer(&WHOLE.repeat(3)), WHOLE.repeat(2));
        assert_eq!(trailer(&pair_with(APP2, b"ICC_PROFILE\0")), WHOLE);
        assert_eq!(trailer(&pair_with(APP1, b"Exif\0\0MotionPhoto")), WHOLE);
        assert_eq!(trailer(&pair_with_xmp("xmp:Rating='5'")), WHOLE);
        let table_between_scans =
            b"\xFF\xDA\0\x02a\xFF\xC4\0\x04\xFF\xD9\xFF\xDA\0\x02b\xFF\xD9more";
        assert_eq!(trailer(table_between_scans), b"more");
    }

    #[test]
    fn declared_data_is_no_trailer() {
        assert_eq!(trailer(&pair_with(APP2, b"MPF\0II*\0")), b"");
        for xmp in [
            "xmlns:hdrgm='http://ns.adobe.com/hdr-gain-map/1.0/'",
            "xmlns:HDRGainMap='http://ns.apple.com/HDRGainMap/1.0/'",
            "xmlns:Container='http://ns.google.com/photos/1.0/container/'",
            "GCamera:MotionPhoto='1'",
            "GCamera:MicroVideo='1'",
        ] {
            assert_eq!(trailer(&pair_with_xmp(xmp)), b"", "{xmp}");
        }
    }
}

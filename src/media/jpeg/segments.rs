//! The markers of a JPEG file, and what follows each. Their names are those of ITU-T T.81.

use std::iter;
use std::ops::Range;

pub const SOF_BASELINE: u8 = 0xC0;
pub const SOF_EXTENDED: u8 = 0xC1;
pub const SOF_PROGRESSIVE: u8 = 0xC2;
pub const DHT: u8 = 0xC4;
pub const SOF_ARITHMETIC: u8 = 0xC9;
pub const SOF_ARITHMETIC_PROGRESSIVE: u8 = 0xCA;
pub const DAC: u8 = 0xCC;
pub const RST0: u8 = 0xD0;
pub const RST7: u8 = 0xD7;
pub const SOI: u8 = 0xD8;
pub const EOI: u8 = 0xD9;
pub const SOS: u8 = 0xDA;
pub const DQT: u8 = 0xDB;
pub const DRI: u8 = 0xDD;
pub const APP0: u8 = 0xE0;
pub const APP1: u8 = 0xE1;
pub const APP2: u8 = 0xE2;
pub const APP13: u8 = 0xED;
pub const APP15: u8 = 0xEF;
pub const COM: u8 = 0xFE;

pub struct Segment<'a> {
    pub marker: u8,
    /// The body, which is empty for a marker that stands alone.
    pub body: &'a [u8],
    /// The rest of the file.
    pub rest: &'a [u8],
}

impl<'a> Segment<'a> {
    /// The bytes up to the next marker. After `SOS` or `RSTn`, they are entropy-coded data.
    pub fn data(&self) -> &'a [u8] {
        &self.rest[..find_marker(self.rest).unwrap_or(self.rest.len())]
    }
}

/// The segments of the first image, up to its `EOI`. A thumbnail's segments are not listed, since
/// they lie within another segment's body.
pub fn segments(mut rest: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    iter::from_fn(move || {
        let (&[_, marker], after) = rest[find_marker(rest)?..].split_first_chunk()?;
        let (body, after) = match marker {
            _ if has_body(marker) => {
                // A segment's length counts its own two bytes.
                let (&length, after) = after.split_first_chunk()?;
                after.split_at_checked(u16::from_be_bytes(length).saturating_sub(2).into())?
            }
            _ => after.split_at(0),
        };
        rest = if marker == EOI { &[] } else { after };
        Some(Segment { marker, body, rest: after })
    })
}

pub fn has_body(marker: u8) -> bool {
    matches!(marker, 0xC0..=0xCF | SOS..)
}

/// The segments before the first scan.
pub fn headers(jpeg: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    segments(jpeg).take_while(|segment| segment.marker != SOS)
}

/// Appends a segment whose body is these `parts` joined. They must fit in one segment.
pub fn write_segment(out: &mut Vec<u8>, marker: u8, parts: &[&[u8]]) {
    let body = parts.concat();
    let length = u16::try_from(2 + body.len()).expect("a segment has under 64 KiB");
    out.extend([[0xFF, marker], length.to_be_bytes()].concat());
    out.extend(body);
}

/// Appends the `data` of a scan to `plain`, without its markers and stuffed zeros.
///
/// Returns the range of each restart interval in `plain`, and the marker that ends the last. An
/// interval whose marker is missing is empty. Copying stops once there are more than `most`
/// intervals.
pub fn unstuff(
    mut data: &[u8],
    most: usize,
    plain: &mut Vec<u8>,
) -> (Vec<Range<usize>>, Option<u8>) {
    let (mut intervals, mut start) = (Vec::new(), plain.len());
    loop {
        let (before, rest) = data.split_at(memchr::memchr(0xFF, data).unwrap_or(data.len()));
        plain.extend_from_slice(before);
        data = rest.get(2..).unwrap_or_default();
        match rest.get(1).copied() {
            Some(0) => plain.push(0xFF),
            Some(0xFF) => data = &rest[1..],
            marker => {
                intervals.push(start..plain.len());
                start = plain.len();
                let Some(restart @ RST0..=RST7) = marker.filter(|_| intervals.len() <= most) else {
                    return (intervals, marker);
                };
                let missing = (usize::from(restart - RST0) + 1).wrapping_sub(intervals.len()) % 8;
                intervals.extend(iter::repeat_n(start..start, missing));
            }
        }
    }
}

/// Whether two bytes are a marker. `FF 00` stands for a byte of data, and any number of `FF` may
/// come before a marker.
fn is_marker((&first, &second): (&u8, &u8)) -> bool {
    (first == 0xFF) & (second != 0) & (second != 0xFF)
}

fn find_marker(bytes: &[u8]) -> Option<usize> {
    const CHUNK: usize = 32;
    let seconds = bytes.get(1..)?;
    if is_marker((&bytes[0], seconds.first()?)) {
        return Some(0);
    }
    // With no early exit inside a chunk, this compiles to vector instructions.
    let chunks = iter::zip(bytes.as_chunks::<CHUNK>().0, seconds.as_chunks::<CHUNK>().0);
    let clear = chunks
        .take_while(|&(a, b)| !iter::zip(a, b).fold(false, |any, pair| any | is_marker(pair)));
    let start = CHUNK * clear.count();
    Some(start + iter::zip(&bytes[start..], &seconds[start..]).position(is_marker)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_ends_at_a_marker_wherever_it_lies() {
        for length in 0..100 {
            let data = [&vec![7; length][..], b"\xFF\x00\xFF"].concat();
            let jpeg =
                [b"\xFF\xDA\x00\x02", &data[..], b"\xFF\xD9", &[7; 40], b"\xFF\xD8"].concat();
            assert!(segments(&jpeg).map(|segment| segment.marker).eq([SOS, EOI]));
            assert_eq!(segments(&jpeg).next().unwrap().data(), data);
        }
    }
}

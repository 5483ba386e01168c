//! Writes just enough of Matroska to carry raw frames to ffmpeg, each with its time.

use std::io::{self, Write};

use crate::media::Layout;

/// The length of an element that goes on to the end of the stream.
const UNKNOWN_LENGTH: u64 = (1 << 56) - 1;

/// Times are in microseconds. `period` is the seconds of a frame that has none after it.
pub fn write_header(out: &mut impl Write, layout: &Layout, period: f64) -> io::Result<()> {
    let video = [
        number(0xB0, layout.size.width.into()),  // PixelWidth
        number(0xBA, layout.size.height.into()), // PixelHeight
        element(0x2EB524, &four_cc(layout)),     // UncompressedFourCC
    ];
    let track = [
        number(0xD7, 1),                                 // TrackNumber
        number(0x83, 1),                                 // TrackType: video
        element(0x86, b"V_UNCOMPRESSED"),                // CodecID
        number(0x23E383, (period * 1e9).round() as u64), // DefaultDuration
        element(0xE0, &video.concat()),                  // Video
    ];
    let header = [
        element(0x1A45DFA3, &element(0x4282, b"matroska")), // EBML: DocType
        start(0x18538067, UNKNOWN_LENGTH),                  // Segment
        element(0x1549A966, &number(0x2AD7B1, 1000)),       // Info: TimestampScale
        element(0x1654AE6B, &element(0xAE, &track.concat())), // Tracks: TrackEntry
    ];
    out.write_all(&header.concat())
}

/// As a cluster of one block.
pub fn write_frame(out: &mut impl Write, microseconds: u64, frame: &[u8]) -> io::Result<()> {
    const KEY_FRAME_OF_TRACK_1: [u8; 4] = [0x81, 0, 0, 0x80];
    let block = start(0xA3, (KEY_FRAME_OF_TRACK_1.len() + frame.len()) as u64);
    let head = [&number(0xE7, microseconds)[..], &block, &KEY_FRAME_OF_TRACK_1].concat();
    out.write_all(&[start(0x1F43B675, (head.len() + frame.len()) as u64), head].concat())?;
    out.write_all(frame)
}

/// ffmpeg's code for planar YUV.
fn four_cc(layout: &Layout) -> [u8; 4] {
    let (of_8_bits, sampling) = match layout.chroma_span {
        Some((2, 2)) => (b"I420", 11),
        Some((2, 1)) => (b"Y42B", 10),
        _ => (b"444P", 0),
    };
    if layout.bits == 8 { *of_8_bits } else { [b'Y', b'3', sampling, layout.bits as u8] }
}

fn start(id: u32, length: u64) -> Vec<u8> {
    let id = &id.to_be_bytes()[id.leading_zeros() as usize / 8..];
    [id, &(1 << 56 | length).to_be_bytes()].concat()
}

fn element(id: u32, content: &[u8]) -> Vec<u8> {
    [&start(id, content.len() as u64), content].concat()
}

fn number(id: u32, value: u64) -> Vec<u8> {
    element(id, &value.to_be_bytes())
}

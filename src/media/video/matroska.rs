//! Writes just enough of Matroska to carry raw frames to ffmpeg, each with its time.

use std::io::{self, Write};

use serde_json::Value;

use super::Presentation;
use super::ffmpeg::{fraction, text};
use crate::media::Layout;
use crate::types::{Error, Result, Size};

/// The length of an element that goes on to the end of the stream.
const UNKNOWN_LENGTH: u64 = (1 << 56) - 1;

/// The start of a stream whose times are in microseconds. It also carries the parts of the
/// `presentation` that no option of ffmpeg can state, which ffmpeg then passes on to its output.
pub fn header(layout: &Layout, presentation: &Presentation) -> Result<Vec<u8>> {
    let video = [
        number(0xB0, layout.size.width.into()),  // PixelWidth
        number(0xBA, layout.size.height.into()), // PixelHeight
        element(0x2EB524, &four_cc(layout)),     // UncompressedFourCC
        presentation.side_data("Stereo 3D").and_then(stereo_mode).unwrap_or_default(),
        presentation.sphere().map_or(Ok(Vec::new()), |sphere| projection(sphere, layout.size))?,
        light_levels(presentation),
    ];
    let track = [
        number(0xD7, 1),                                              // TrackNumber
        number(0x83, 1),                                              // TrackType: video
        element(0x86, b"V_UNCOMPRESSED"),                             // CodecID
        number(0x23E383, (presentation.period * 1e9).round() as u64), // DefaultDuration
        element(0xE0, &video.concat()),                               // Video
    ];
    let header = [
        element(0x1A45DFA3, &element(0x4282, b"matroska")), // EBML: DocType
        start(0x18538067, UNKNOWN_LENGTH),                  // Segment
        element(0x1549A966, &number(0x2AD7B1, 1000)),       // Info: TimestampScale
        element(0x1654AE6B, &element(0xAE, &track.concat())), // Tracks: TrackEntry
    ];
    Ok(header.concat())
}

fn stereo_mode(stereo: &Value) -> Option<Vec<u8>> {
    let [left_first, right_first] = match text(&stereo["type"]) {
        "side by side" => [1, 11],
        "top and bottom" => [3, 2],
        _ => return None,
    };
    Some(number(0x53B8, if stereo["inverted"] == 1 { right_first } else { left_first }))
}

/// The Projection element, for frames of this `size`.
fn projection(sphere: &Value, size: Size) -> Result<Vec<u8>> {
    let value = |name: &str| sphere[name].as_f64().unwrap_or(0.0);
    // ffprobe gives the pixels that are missing on each side, and Matroska needs them as a fraction
    // of the whole.
    let bounds = |names: [_; 2], side: u32| {
        let missing = names.map(value);
        missing.map(|pixels| {
            (pixels / (missing[0] + missing[1] + f64::from(side)) * 2f64.powi(32)) as u32
        })
    };
    let (kind, fields) = match text(&sphere["projection"]) {
        "equirectangular" | "tiled equirectangular" => {
            let down = bounds(["bound_top", "bound_bottom"], size.height);
            (1, [down, bounds(["bound_left", "bound_right"], size.width)].concat())
        }
        "half equirectangular" => (1, vec![0, 0, 1 << 30, 1 << 30]),
        "cubemap" => (2, vec![0, value("padding") as u32]),
        other => {
            let fault =
                format!("its projection, {other}, cannot be kept; export it as equirectangular");
            return Err(Error::Output(fault));
        }
    };
    let private: Vec<_> = [0].into_iter().chain(fields).flat_map(u32::to_be_bytes).collect();
    let parts = [
        number(0x7671, kind),        // ProjectionType
        element(0x7672, &private),   // ProjectionPrivate, after a version of 0
        float(0x7673, value("yaw")), // ProjectionPoseYaw, and so on
        float(0x7674, value("pitch")),
        float(0x7675, value("roll")),
    ];
    Ok(element(0x7670, &parts.concat()))
}

/// The Colour element, with the light levels that a display needs to fit HDR to its own range. It
/// is empty if the video states none.
fn light_levels(presentation: &Presentation) -> Vec<u8> {
    /// ffprobe's names for the values, in the order of their elements from PrimaryRChromaticityX
    /// on.
    const MASTERING: [&str; 10] = [
        "red_x",
        "red_y",
        "green_x",
        "green_y",
        "blue_x",
        "blue_y",
        "white_point_x",
        "white_point_y",
        "max_luminance",
        "min_luminance",
    ];
    let mut parts = Vec::new();
    if let Some(levels) = presentation.side_data("Content light level metadata") {
        let level = |id, name: &str| number(id, levels[name].as_u64().unwrap_or(0));
        // MaxCLL and MaxFALL
        parts.extend([level(0x55BC, "max_content"), level(0x55BD, "max_average")]);
    }
    if let Some(display) = presentation.side_data("Mastering display metadata") {
        let values = (0x55D1..).zip(MASTERING).flat_map(|(id, name)| {
            let (part, whole) = fraction(&display[name]).unwrap_or((0, 1));
            float(id, f64::from(part) / f64::from(whole))
        });
        parts.push(element(0x55D0, &Vec::from_iter(values))); // MasteringMetadata
    }
    if parts.is_empty() { Vec::new() } else { element(0x55B0, &parts.concat()) } // Colour
}

/// Writes `frame` as a cluster of one block.
pub fn write_frame(out: &mut impl Write, microseconds: u64, frame: &[u8]) -> io::Result<()> {
    const KEY_FRAME_OF_TRACK_1: [u8; 4] = [0x81, 0, 0, 0x80];
    let block = start(0xA3, (KEY_FRAME_OF_TRACK_1.len() + frame.len()) as u64);
    let head = [&number(0xE7, microseconds)[..], &block, &KEY_FRAME_OF_TRACK_1].concat();
    out.write_all(&[start(0x1F43B675, (head.len() + frame.len()) as u64), head].concat())?;
    out.write_all(frame)
}

/// ffmpeg's code for planar YUV.
fn four_cc(layout: &Layout) -> [u8; 4] {
    let (of_8_bits, planes, sampling) = match layout.chroma_span {
        None => (b"Y800", b'1', 0),
        Some((2, 2)) => (b"I420", b'3', 11),
        Some((2, 1)) => (b"Y42B", b'3', 10),
        Some(_) => (b"444P", b'3', 0),
    };
    if layout.bits == 8 { *of_8_bits } else { [b'Y', planes, sampling, layout.bits as u8] }
}

/// The start of an element: its `id`, and the `length` of its content.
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

fn float(id: u32, value: f64) -> Vec<u8> {
    element(id, &value.to_be_bytes())
}

//! What ffmpeg says of a video's first frame, once that is upright.

use std::path::Path;

use super::ffmpeg::{self, Ffmpeg};
use crate::decode::planes::{Layout, Matrix, Range};
use crate::decode::{DecodeOptions, FileFormat, undecodable};
use crate::types::{Error, Result, Size};

pub struct Probe {
    pub pixel_format: String,
    pub size: Size,
    /// `None` for RGB and for rare kinds of YUV, which ffmpeg is to convert.
    pub layout: Option<Layout>,
    /// The option that stops frames from being dropped or repeated. It was renamed.
    pub frame_rate_option: &'static str,
}

/// Keeps ffmpeg from allocating a huge frame. It counts padded rows, so the exact check is ours.
pub fn pixel_limit(options: DecodeOptions) -> String {
    options.max_pixels.saturating_mul(2).clamp(1 << 20, i32::MAX as u64).to_string()
}

impl Probe {
    pub fn run(path: &Path, options: DecodeOptions) -> Result<Self> {
        let decoding = ["-threads", "1", "-max_pixels", &pixel_limit(options)];
        let mut command = ffmpeg::reading(path, "info", &decoding);
        command.args(["-frames:v", "1", "-vf", "showinfo", "-f", "null", "-"]);
        let mut ffmpeg = Ffmpeg::start(command)?;
        let log: Vec<_> = ffmpeg.log.iter().collect();
        ffmpeg.wait()?;
        Self::read(&log.join("\n")).ok_or_else(|| failure(&log, options))
    }

    fn read(log: &str) -> Option<Self> {
        // The file's own tags come before this, and could say anything.
        let (_, frame) = log.rsplit_once("config in time_base:")?;
        let field = |name| frame.split_ascii_whitespace().find_map(|it| it.strip_prefix(name));
        let (format, size) = (field("fmt:")?, field("s:")?.split_once('x')?);
        let size = Size::new(size.0.parse().ok()?, size.1.parse().ok()?);
        let layout = planar_yuv(format).map(|(span, bits)| Layout {
            size,
            bits,
            chroma_span: Some(span),
            range: match field("color_range:") == Some("pc") || format.starts_with("yuvj") {
                true => Range::Full,
                false => Range::Limited,
            },
            matrix: match field("color_space:") {
                Some("bt709") => Matrix::BT709,
                Some("bt2020nc" | "bt2020c") => Matrix::BT2020,
                Some("smpte240m") => Matrix::SMPTE240M,
                _ => Matrix::BT601,
            },
        });
        let version = log.split_once("libavformat").and_then(|(_, it)| it.split_once('.'));
        let is_old =
            version.and_then(|(major, _)| major.trim().parse().ok()).is_some_and(|it: u32| it < 60);
        Some(Self {
            pixel_format: format.to_owned(),
            size,
            layout,
            frame_rate_option: if is_old { "-vsync" } else { "-fps_mode" },
        })
    }
}

/// The span of a chroma sample and the bits of any sample, for a name such as `yuv420p10le`.
fn planar_yuv(format: &str) -> Option<((usize, usize), u32)> {
    let (sampling, depth) = format.strip_prefix("yuv")?.trim_start_matches('j').split_once('p')?;
    let span = [("420", (2, 2)), ("422", (2, 1)), ("444", (1, 1))]
        .into_iter()
        .find(|it| it.0 == sampling)?
        .1;
    Some((span, [("", 8), ("10le", 10), ("12le", 12)].into_iter().find(|it| it.0 == depth)?.1))
}

fn failure(log: &[String], options: DecodeOptions) -> Error {
    let says = |words| log.iter().any(|line| line.contains(words));
    let cause = match log.iter().find_map(|line| ffmpeg::complaint(line)) {
        _ if says("exceeds specified max pixel count") => {
            let limit = options.max_pixels;
            return Error::TooManyPixels(format!(
                "a frame has more than the {limit} pixels allowed"
            ));
        }
        _ if says("moov atom not found") => {
            "its index is missing, so it is cut short or unfinished".into()
        }
        _ if says("matches no streams") => "it has no pictures".into(),
        _ if says("Format not on whitelist") => {
            "it is not a kind of video that haarscan reads".into()
        }
        Some(complaint) => format!("ffmpeg says: {complaint}"),
        None => "it has no frames".to_owned(),
    };
    undecodable(FileFormat::Video, cause)
}

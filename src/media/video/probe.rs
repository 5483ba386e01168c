//! What ffmpeg says of a video's first frame, once that is upright.

use crate::media::{Layout, Matrix, Range};
use crate::types::Size;

pub struct Probe {
    pub pixel_format: String,
    pub size: Size,
    /// `None` for RGB and for rare kinds of YUV, which ffmpeg is to convert.
    pub layout: Option<Layout>,
    /// H.273's matrix, primaries and transfer, by ffmpeg's names.
    pub colour_tags: [String; 3],
    /// A pixel's width over its height, as a fraction.
    pub aspect: String,
    /// Clockwise, from the stored frames to the upright ones.
    pub quarter_turns: u32,
    /// Times are multiples of this fraction of a second.
    pub time_base: (u32, u32),
    /// The seconds from one frame to the next, at the usual rate.
    pub period: f64,
    /// For interlaced frames, `tff` or `bff`: whether the top field or the bottom one comes first.
    pub field_order: Option<&'static str>,
    pub sound_codecs: Vec<String>,
    /// Whether it is one of MPEG's streams, whose time ffmpeg counts from the tracks that it reads.
    pub has_floating_start: bool,
    /// The version of ffmpeg's libavformat.
    version: (u32, u32),
}

impl Probe {
    /// The option that stops frames from being dropped or repeated. It was renamed.
    pub fn frame_rate_option(&self) -> &'static str {
        if self.version.0 < 60 { "-vsync" } else { "-fps_mode" }
    }

    /// Whether ffmpeg can set a packet's duration, as it can from its release 5.1.
    pub fn can_set_durations(&self) -> bool {
        self.version >= (59, 27)
    }

    /// From the log of a run with the filter `showinfo`. `None` if it shows no frame.
    pub fn read(log: &str) -> Option<Self> {
        // The file's own tags come before this, and could say anything.
        let (file, frame) = log.rsplit_once("config in time_base:")?;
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
        let mut version = log.split_once("libavformat").map_or("", |it| it.1).split('.');
        let mut part = || version.next().and_then(|it| it.trim().parse().ok()).unwrap_or(u32::MAX);
        let version = (part(), part());
        // A code that ffmpeg has no name for could not be given back to it.
        let tag = |name| field(name).filter(|&it| it != "reserved").unwrap_or("unknown").to_owned();
        let streams = || file.split("Stream #0:").skip(1);
        let is_video = |it: &&str| it.contains(": Video: ") && !it.contains("(attached pic)");
        let stream = streams().find(is_video).unwrap_or_default();
        let sound =
            streams().filter_map(|it| it.split_once(": Audio: ")?.1.split([' ', ',']).next());
        let anticlockwise = stream
            .split_once("rotation of ")
            .and_then(|(_, it)| it.split(' ').next()?.parse().ok());
        Some(Self {
            colour_tags: ["color_space:", "color_primaries:", "color_trc:"].map(tag),
            aspect: field("sar:").unwrap_or("0").to_owned(),
            quarter_turns: (anticlockwise.unwrap_or(0.0) / -90f64).round().rem_euclid(4.0) as u32,
            time_base: fraction_after(frame, "").unwrap_or((1, 1000)),
            period: period(stream, frame),
            field_order: field("i:")
                .and_then(|it| [("T", "tff"), ("B", "bff")].into_iter().find(|order| order.0 == it))
                .map(|it| it.1),
            sound_codecs: sound.map(str::to_owned).collect(),
            has_floating_start: file.contains("Input #0, mpegts,")
                || file.contains("Input #0, mpeg,"),
            version,
            pixel_format: format.to_owned(),
            size,
            layout,
        })
    }
}

/// Where the rate varies, ffmpeg states one so high that every frame falls on it. The mean rate is
/// then nearer to the usual one.
fn period(stream: &str, frame: &str) -> f64 {
    let rate = fraction_after(frame, "frame_rate:").map(|(a, b)| f64::from(a) / f64::from(b));
    let mean = stream.split_once(" fps,").and_then(|(it, _)| it.rsplit(' ').next()?.parse().ok());
    let rate = rate.unwrap_or(25.0);
    1.0 / mean.filter(|mean| (1.0..rate / 1.5).contains(mean)).unwrap_or(rate)
}

/// `None` if either part is 0.
fn fraction_after(log: &str, label: &str) -> Option<(u32, u32)> {
    let mut parts = log.split_once(label)?.1.trim_start().split(['/', ',', '\n']);
    let mut part = || parts.next()?.trim().parse().ok().filter(|&it| it > 0);
    part().zip(part())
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

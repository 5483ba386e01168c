//! What ffprobe says of a video, as it is once it has been turned upright.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::Value;

use super::ffmpeg::{self, Process};
use super::length::is_cut;
use crate::media::{DecodeOptions, FileFormat, Layout, Matrix, Range, undecodable};
use crate::types::{Result, Size};

/// What is asked of each stream, and of its first frames. Tags are left out, as they can be huge.
const ENTRIES: &str = "format=format_name:stream_disposition=attached_pic:\
    stream=index,codec_type,codec_name,time_base,r_frame_rate,avg_frame_rate,nb_frames,\
    field_order,@:stream_side_data_list:frame=stream_index,interlaced_frame,top_field_first,@";
/// What each `@` above stands for.
const PICTURE_ENTRIES: &str = "width,height,pix_fmt,sample_aspect_ratio,color_range,color_space,\
                               color_primaries,color_transfer";

#[derive(Debug)]
pub struct Probe {
    pub pixel_format: String,
    pub size: Size,
    /// `None` for RGB and for rare kinds of YUV, which ffmpeg is to convert.
    pub layout: Option<Layout>,
    /// H.273's matrix, primaries and transfer, by ffmpeg's names.
    pub colour_tags: [String; 3],
    /// A pixel's width and height, in proportion. A width of 0 stands for an unknown shape.
    pub aspect: (u32, u32),
    /// Clockwise, from the stored frames to the upright ones.
    pub quarter_turns: u32,
    /// Whether the container turns or mirrors the frames at all.
    pub has_matrix: bool,
    /// Times are multiples of this fraction of a second.
    pub time_base: (u32, u32),
    /// The seconds from one frame to the next, at the usual rate.
    pub period: f64,
    /// Whether the container's index shows that every frame lasts that long.
    pub has_constant_rate: bool,
    /// For interlaced frames, `tff` or `bff`: whether the top field or the bottom one comes first.
    pub field_order: Option<&'static str>,
    pub sound_codecs: Vec<String>,
    /// Whether it is one of MPEG's streams, whose time ffmpeg counts from the tracks that it reads.
    pub has_floating_start: bool,
    /// The version of ffmpeg's libavformat.
    version: (u32, u32),
}

impl Probe {
    /// Has ffprobe read the headers and the first frame. Refuses frames that are too large.
    pub fn run(path: &Path, options: DecodeOptions) -> Result<Self> {
        // Under this limit on memory, ffprobe tells the size of a huge frame but cannot decode it.
        let max_bytes = options.max_pixels.saturating_mul(8).clamp(256 << 20, i32::MAX as u64);
        let mut command = ffmpeg::program("ffprobe", "error");
        command.args([
            "-max_alloc",
            &max_bytes.to_string(),
            "-of",
            "json",
            "-show_library_versions",
        ]);
        command.args(["-show_entries", &ENTRIES.replace('@', PICTURE_ENTRIES)]);
        command.args(["-read_intervals", "%+#8", "-skip_frame", "nokey"]);
        ffmpeg::add_input(&mut command, path);
        let (mut ffprobe, mut json) = (Process::start("ffprobe", command)?, Vec::new());
        ffprobe.output.read_to_end(&mut json)?;
        let log: Vec<_> = ffprobe.log.iter().collect();
        let report = match ffprobe.wait()?.success() {
            true => serde_json::from_slice(&json).map_err(|fault| undecodable("ffprobe", fault))?,
            false => Value::Null,
        };
        let cause = match (Self::of(&report), log.iter().find_map(|line| ffmpeg::complaint(line))) {
            (Some(probe), _) => return options.admit(probe.size).and(Ok(probe)),
            (None, None) => "it has no pictures".to_owned(),
            _ if is_cut(File::open(path)?)? => {
                "it is cut short or unfinished, and its index is missing".to_owned()
            }
            (None, Some(complaint)) => {
                format!("it is not a kind of video that haarscan reads; ffprobe says: {complaint}")
            }
        };
        Err(undecodable(FileFormat::Video, cause))
    }

    /// Reads ffprobe's `report`. `None` if there is no stream of pictures whose size is known.
    pub fn of(report: &Value) -> Option<Self> {
        let streams =
            |kind| list(&report["streams"]).filter(move |each| each["codec_type"] == kind);
        let stream = streams("video").find(|stream| stream["disposition"]["attached_pic"] != 1)?;
        // A container's headers may be wrong or silent, so the first frame counts if it was read.
        let frame = list(&report["frames"]).find(|frame| frame["stream_index"] == stream["index"]);
        let picture = frame.unwrap_or(stream);
        let side_data = |name| {
            list(&stream["side_data_list"]).find_map(|data| data.get(name)).unwrap_or_default()
        };

        let turns = side_data("rotation").as_f64().unwrap_or(0.0) / -90.0;
        let quarter_turns = if turns.fract() == 0.0 { turns.rem_euclid(4.0) as u32 } else { 0 };
        let upright = |(x, y)| if quarter_turns % 2 == 1 { (y, x) } else { (x, y) };
        let side = |name, crops: [_; 2]| {
            let [before, after] = crops.map(side_data).map(number);
            number(&picture[name]).saturating_sub(before).saturating_sub(after)
        };
        let width = side("width", ["crop_left", "crop_right"]);
        let (width, height) = upright((width, side("height", ["crop_top", "crop_bottom"])));
        let size = Some(Size::new(width, height)).filter(|size| size.area() > 0)?;

        // A code that ffmpeg has no name for could not be given back to it.
        let tag =
            |name| picture[name].as_str().filter(|&tag| tag != "reserved").unwrap_or("unknown");
        let library =
            list(&report["library_versions"]).find(|each| each["name"] == "libavformat")?;
        let (stated_rate, mean_rate) = (&stream["r_frame_rate"], &stream["avg_frame_rate"]);
        let field_order = match (frame, text(&stream["field_order"])) {
            (Some(frame), _) if frame["interlaced_frame"] != 1 => None,
            (Some(frame), _) => Some(if frame["top_field_first"] == 1 { "tff" } else { "bff" }),
            (None, "tt" | "tb") => Some("tff"),
            (None, order) => ["bb", "bt"].contains(&order).then_some("bff"),
        };
        Some(Self {
            pixel_format: text(&picture["pix_fmt"]).to_owned(),
            size,
            layout: layout(picture, size),
            colour_tags: ["color_space", "color_primaries", "color_transfer"]
                .map(tag)
                .map(Into::into),
            aspect: fraction(&picture["sample_aspect_ratio"]).map_or((0, 1), upright),
            quarter_turns,
            has_matrix: !side_data("rotation").is_null(),
            time_base: fraction(&stream["time_base"]).unwrap_or((1, 1000)),
            period: period(stated_rate, mean_rate),
            has_constant_rate: !stream["nb_frames"].is_null() && stated_rate == mean_rate,
            field_order,
            sound_codecs: streams("audio").map(|sound| text(&sound["codec_name"]).into()).collect(),
            has_floating_start: ["mpeg", "mpegts"]
                .contains(&text(&report["format"]["format_name"])),
            version: (number(&library["major"]), number(&library["minor"])),
        })
    }

    /// The option that stops frames from being dropped or repeated. It was renamed.
    pub fn frame_rate_option(&self) -> &'static str {
        if self.version.0 < 60 { "-vsync" } else { "-fps_mode" }
    }

    /// Whether ffmpeg can set a packet's duration, as it can from its release 5.1.
    pub fn can_set_durations(&self) -> bool {
        self.version >= (59, 27)
    }
}

/// Where the rate varies, ffprobe states one so high that every frame falls on it. The mean rate is
/// then nearer to the usual one.
fn period(stated: &Value, mean: &Value) -> f64 {
    let rate =
        |rate| fraction(rate).map(|(frames, seconds)| f64::from(frames) / f64::from(seconds));
    let stated = rate(stated).unwrap_or(25.0);
    1.0 / rate(mean).filter(|mean| (1.0..stated / 1.5).contains(mean)).unwrap_or(stated)
}

/// `None` unless the `picture` is planar YUV, with a name such as `yuv420p10le`.
fn layout(picture: &Value, size: Size) -> Option<Layout> {
    let (sampling, depth) = text(&picture["pix_fmt"]).strip_prefix("yuv")?.split_once('p')?;
    let (_, bits) = [("", 8), ("10le", 10), ("12le", 12)].into_iter().find(|row| row.0 == depth)?;
    let spans = [("420", (2, 2)), ("422", (2, 1)), ("444", (1, 1))];
    let (_, span) = spans.into_iter().find(|row| row.0 == sampling.trim_start_matches('j'))?;
    let is_full = picture["color_range"] == "pc" || sampling.starts_with('j');
    let range = if is_full { Range::Full } else { Range::Limited };
    let matrix = match text(&picture["color_space"]) {
        "bt709" => Matrix::BT709,
        "bt2020nc" | "bt2020c" => Matrix::BT2020,
        "smpte240m" => Matrix::SMPTE240M,
        _ => Matrix::BT601,
    };
    Some(Layout { size, bits, chroma_span: Some(span), range, matrix })
}

/// ffprobe leaves out whatever it does not know, so this and the next two take null for nothing.
fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn number(value: &Value) -> u32 {
    value.as_u64().map_or(0, |number| number.try_into().unwrap_or(u32::MAX))
}

/// Reads `a/b` or `a:b`. `None` if either part is 0.
fn fraction(value: &Value) -> Option<(u32, u32)> {
    let (numerator, denominator) = text(value).split_once(['/', ':'])?;
    let positive = |part: &str| part.parse().ok().filter(|&number| number > 0);
    positive(numerator).zip(positive(denominator))
}

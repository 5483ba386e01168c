//! What ffprobe reports about a video, with sizes as they are once it is upright.

use std::fs::File;
use std::io::Read;
use std::iter;
use std::path::Path;

use serde_json::Value;

use super::Presentation;
use super::ffmpeg::{self, Process, fraction, list, number, text};
use super::hidden::Hidden;
use super::length::is_cut;
use super::packets::largest_frame;
use super::sound::Sound;
use crate::media::tags::video::{self as tags, VideoTag};
use crate::media::{DecodeOptions, FileFormat, Layout, Matrix, Range, undecodable};
use crate::types::{Result, Size};

/// The codecs in which the frame size can change, as it does in a recorded call.
const RESIZING_CODECS: [&str; 8] =
    ["av1", "flv1", "h264", "hevc", "mpeg2video", "mpeg4", "vp8", "vp9"];
/// About this many pixels of key frames are decoded to find the largest, which is four frames of
/// 1080p. A recorded call starts with small frames, and so is sampled in many places.
const SAMPLED_PIXELS: usize = 1 << 23;
/// An untrimmed file may start this many seconds before 0, since a sound encoder begins with
/// silence.
const MAX_LEAD: f64 = 0.1;
/// The versions of libavformat in ffmpeg 5.1 and 7.1.
const RELEASE_5_1: (u32, u32) = (59, 27);
const RELEASE_7_1: (u32, u32) = (61, 7);

#[derive(Debug)]
pub struct Probe {
    /// The number of the first picture stream, which is the one that is read.
    pub stream: u32,
    pub pixel_format: String,
    /// The size of the largest frame, less its margins.
    pub size: Size,
    /// What the container crops off at the top, right, bottom and left.
    pub margins: [u32; 4],
    /// The layout of the frames. It is `None` for RGB, for alpha and for rare kinds of YUV, which
    /// ffmpeg must convert.
    pub layout: Option<Layout>,
    pub alpha: Option<Alpha>,
    pub presentation: Presentation,
    /// Whether the container turns or mirrors the frames at all.
    pub has_matrix: bool,
    /// The numbers of any further picture streams, such as a second lens's.
    pub other_pictures: Vec<u32>,
    pub sounds: Vec<Sound>,
    pub subtitles: Vec<u32>,
    pub tags: Vec<VideoTag>,
    /// Whether the file is one of MPEG's streams, in which ffmpeg counts time from the start of the
    /// tracks that it reads.
    pub has_floating_start: bool,
    has_edit_lists: bool,
    /// The time of the earliest packet, in seconds.
    pub start: f64,
    /// The duration in seconds that the container states, or 0 for a bare stream.
    duration: f64,
    pub has_libopus: bool,
    /// The version of ffmpeg's libavformat.
    version: (u32, u32),
}

/// Where a video has its transparency.
#[derive(Clone, Copy, Debug)]
pub enum Alpha {
    InPixels,
    /// Beside WebM's frames, where only the decoder of this name finds it.
    ForDecoder(&'static str),
    /// In the stream of this number, as in AVIF.
    InStream(u32),
}

impl Probe {
    /// Has ffprobe read the headers and the key frames. Refuses frames that are too large.
    pub fn run(path: &Path, options: DecodeOptions) -> Result<Self> {
        let mut command = ffmpeg::probe_command(options, "error");
        command.args(["-of", "json", "-show_library_versions", "-show_entries", &entries()]);
        command.args(["-read_intervals", "%+#8"]).args(ffmpeg::input(path));
        let (mut ffprobe, mut json) = (Process::start("ffprobe", command)?, Vec::new());
        ffprobe.output.read_to_end(&mut json)?;
        let log: Vec<_> = ffprobe.log.iter().collect();
        let report = match ffprobe.wait()?.success() {
            true => serde_json::from_slice(&json).map_err(|fault| undecodable("ffprobe", fault))?,
            false => Value::Null,
        };
        let cause = match (
            Self::from_report(&report),
            log.iter().find_map(|line| ffmpeg::error_message(line)),
        ) {
            (Some(probe), _) => return probe.completed(path, options, &report),
            (None, None) => "it has no pictures".to_owned(),
            _ if is_cut(File::open(path)?)? => {
                "it is cut short or unfinished, and its index is missing".to_owned()
            }
            (None, Some(error_message)) => {
                format!(
                    "it is not a kind of video that haarscan reads; ffprobe says: {error_message}"
                )
            }
        };
        Err(undecodable(FileFormat::Video, cause))
    }

    /// Reads ffprobe's `report`. Returns `None` if there is no picture stream whose size is known.
    pub fn from_report(report: &Value) -> Option<Self> {
        let (format, index) = (&report["format"], |stream: &Value| number(&stream["index"]));
        let streams =
            |kind| list(&report["streams"]).filter(move |each| each["codec_type"] == kind);
        let mut pictures: Vec<_> =
            streams("video").filter(|stream| stream["disposition"]["attached_pic"] != 1).collect();
        // A single picture beside a video is its cover, or the still that AVIF has for old viewers.
        let is_moving = |stream: &&Value| stream["nb_frames"] != "1";
        if pictures.iter().any(is_moving) {
            pictures.retain(is_moving);
        }
        let (&stream, others) = pictures.split_first()?;
        // A container's headers may be wrong or incomplete, so the first frame is preferred if it
        // was read.
        let frame = list(&report["frames"]).find(|frame| frame["stream_index"] == stream["index"]);
        let (picture, presentation) = (frame.unwrap_or(stream), presentation(stream, frame));
        let stored = Size::new(number(&picture["width"]), number(&picture["height"]));
        let size =
            Some(turned(stored, presentation.quarter_turns)).filter(|size| size.area() > 0)?;

        let is_sequence =
            FileFormat::is_sequence_brand(text(&format["tags"]["major_brand"]).as_bytes());
        let (sequence_tracks, others) = others.split_at(if is_sequence { others.len() } else { 0 });
        let alpha_track =
            sequence_tracks.iter().find(|track| text(&track["pix_fmt"]).starts_with("gray"));
        let alpha =
            alpha_track.map(|&track| Alpha::InStream(index(track))).or(alpha(stream, picture));
        let has_edit_lists = text(&format["format_name"]).starts_with("mov");
        let sounds: Vec<_> =
            streams("audio").map(|sound| Sound::of(sound, has_edit_lists)).collect();
        let library =
            list(&report["library_versions"]).find(|each| each["name"] == "libavformat")?;
        Some(Self {
            stream: index(stream),
            pixel_format: text(&picture["pix_fmt"]).to_owned(),
            size,
            margins: [0; 4],
            layout: layout(picture, size).filter(|_| alpha.is_none()),
            alpha,
            has_matrix: presentation.side_data.iter().any(|data| !data["rotation"].is_null()),
            presentation,
            other_pictures: others
                .iter()
                .filter(|other| number(&other["width"]) > 0)
                .map(|&other| index(other))
                .collect(),
            sounds,
            subtitles: streams("subtitle").map(index).collect(),
            tags: tags::read(&format["tags"]),
            has_floating_start: ["mpeg", "mpegts"].contains(&text(&format["format_name"])),
            has_edit_lists,
            start: text(&format["start_time"]).parse().unwrap_or(0.0),
            duration: text(&format["duration"]).parse().unwrap_or(0.0),
            has_libopus: text(&report["program_version"]["configuration"])
                .contains("enable-libopus"),
            version: (number(&library["major"]), number(&library["minor"])),
        })
    }

    /// Adds what ffprobe's `report` lacks: the largest frame size, and what the container hides.
    fn completed(mut self, path: &Path, options: DecodeOptions, report: &Value) -> Result<Self> {
        let turns = self.presentation.quarter_turns;
        let mut stored = turned(self.size, turns);
        options.admit(stored)?;
        let mut hidden = Hidden::read(File::open(path)?, stored)?;
        let codec = text(&report["streams"][self.stream as usize]["codec_name"]);
        if RESIZING_CODECS.contains(&codec) {
            stored = largest_frame(path, options, self.stream, &self.sample_intervals(), stored)?;
            options.admit(stored)?;
        }

        hidden.margins.rotate_right(turns as usize);
        let (Size { width, height }, [top, right, bottom, left]) =
            (turned(stored, turns), hidden.margins);
        self.size =
            Size::new(width.saturating_sub(left + right), height.saturating_sub(top + bottom));
        options.admit(self.size)?;
        self.margins = hidden.margins;
        self.layout.iter_mut().for_each(|layout| layout.size = self.size);
        // Before 7.1, ffprobe derives the aspect from the uncropped frame, so it is derived again.
        if let Some([across, down]) = hidden.shown_shape {
            let shape = turned(Size::new(across, down), turns);
            let aspect = shape
                .width
                .checked_mul(self.size.height)
                .zip(shape.height.checked_mul(self.size.width));
            self.presentation.aspect = aspect.unwrap_or(self.presentation.aspect);
        }
        iter::zip(&mut self.sounds, hidden.sounds)
            .for_each(|(sound, hidden)| sound.hidden = hidden);
        Ok(self)
    }

    /// The intervals in which ffprobe is to look for larger frames. They cover the whole video if
    /// its duration is short or unknown, and with versions before 5.1, which stop at a seek.
    fn sample_intervals(&self) -> String {
        let count = (SAMPLED_PIXELS / self.size.area()).clamp(1, 1000) as u32;
        let step = self.duration / (f64::from(count) + 0.1);
        // In MPEG's streams, a seek does not end at a key frame.
        let length = if self.has_floating_start { "2" } else { "#1" };
        let places = (1..=count)
            .map(|place| format!("{:.3}%+{length}", self.start + f64::from(place) * step));
        if step > 1.0 && self.version >= RELEASE_5_1 {
            Vec::from_iter(places).join(",")
        } else {
            "%".into()
        }
    }

    /// The seconds before a frame at which to try a seek, in turn.
    ///
    /// There are none unless a time identifies one frame. It does not in recordings that were
    /// joined, whose `times` ffmpeg has repaired so that they no longer fit the stated duration.
    pub fn seek_leads(&self, times: &[f64]) -> &'static [f64] {
        let fits = |last: &f64| !self.has_floating_start || (last - self.duration).abs() < 2.0;
        let is_timed = self.duration > 0.0 && times.is_sorted_by(|a, b| a < b);
        match self.has_floating_start {
            _ if !is_timed || !times.last().is_some_and(fits) => &[],
            // In MPEG's streams, a seek does not end at a key frame.
            true => &[10.0, 40.0],
            // A frame that is shown just before a key frame may be stored after it, and then is
            // lost.
            false => &[0.0, 2.0, 10.0],
        }
    }

    /// Whether the edit list hides a start that ffmpeg would play anyway, as it does in a
    /// fragmented file. That part has times below 0 if ffmpeg is told to keep the times as they
    /// are.
    pub fn hides_its_start(&self) -> bool {
        self.has_edit_lists && self.start < -MAX_LEAD
    }

    /// The option that stops frames from being dropped or repeated, whose name depends on ffmpeg's
    /// version.
    pub fn frame_rate_option(&self) -> &'static str {
        if self.version.0 < 60 { "-vsync" } else { "-fps_mode" }
    }

    /// Whether ffmpeg would apply a container's crop, as it does from its release 7.1.
    pub fn applies_container_crop(&self) -> bool {
        self.version >= RELEASE_7_1
    }

    /// Whether ffmpeg can set a packet's duration, as it can from its release 5.1.
    pub fn can_set_durations(&self) -> bool {
        self.version >= RELEASE_5_1
    }
}

/// The entries that ffprobe is to report for the file, its streams and its first frames. Other tags
/// are left out, as they can be huge.
fn entries() -> String {
    let picture = "width,height,pix_fmt,sample_aspect_ratio,color_range,color_space,color_primaries,color_transfer";
    let tags = Vec::from_iter(tags::names()).join(",");
    format!(
        "program_version=configuration:format=format_name,start_time,duration:format_tags=major_brand,{tags}:\
         stream=index,codec_type,codec_name,time_base,r_frame_rate,avg_frame_rate,nb_frames,duration,\
         sample_fmt,sample_rate,channels,field_order,{picture}:\
         stream_disposition=default,attached_pic:stream_tags=language,alpha_mode:stream_side_data_list:\
         frame=stream_index,interlaced_frame,top_field_first,{picture}:frame_side_data_list"
    )
}

fn presentation(stream: &Value, frame: Option<&Value>) -> Presentation {
    let picture = frame.unwrap_or(stream);
    // Only the container's rotation is applied, so a frame's own matrix is left out.
    let of_frame = frame.into_iter().flat_map(|frame| list(&frame["side_data_list"]));
    let of_frame = of_frame.filter(|data| data["rotation"].is_null());
    let side_data: Vec<_> = list(&stream["side_data_list"]).chain(of_frame).cloned().collect();
    let turns = side_data.iter().find_map(|data| data["rotation"].as_f64()).unwrap_or(0.0) / -90.0;
    let quarter_turns = if turns.fract() == 0.0 { turns.rem_euclid(4.0) as u32 } else { 0 };
    let upright = |(x, y)| if quarter_turns % 2 == 1 { (y, x) } else { (x, y) };
    // A code that ffmpeg has no name for could not be given back to it.
    let tag = |name| picture[name].as_str().filter(|&tag| tag != "reserved").unwrap_or("unknown");
    let aspect =
        fraction(&stream["sample_aspect_ratio"]).or(fraction(&picture["sample_aspect_ratio"]));
    Presentation {
        colour_tags: ["color_space", "color_primaries", "color_transfer"].map(tag).map(Into::into),
        aspect: aspect.map_or((0, 1), upright),
        quarter_turns,
        field_order: match (frame, text(&stream["field_order"])) {
            (Some(frame), _) if frame["interlaced_frame"] != 1 => None,
            (Some(frame), _) => Some(if frame["top_field_first"] == 1 { "tff" } else { "bff" }),
            (None, "tt" | "tb") => Some("tff"),
            (None, order) => ["bb", "bt"].contains(&order).then_some("bff"),
        },
        time_base: fraction(&stream["time_base"]).unwrap_or((1, 1000)),
        period: period(&stream["r_frame_rate"], &stream["avg_frame_rate"]),
        side_data,
    }
}

fn turned(size: Size, quarter_turns: u32) -> Size {
    if quarter_turns % 2 == 1 { Size::new(size.height, size.width) } else { size }
}

fn alpha(stream: &Value, picture: &Value) -> Option<Alpha> {
    const FORMATS: [&str; 9] =
        ["abgr", "argb", "ayuv", "bgra", "gbrap", "pal8", "rgba", "ya", "yuva"];
    let mut tags = stream["tags"].as_object().into_iter().flatten();
    let is_beside = tags.any(|(name, mode)| name.eq_ignore_ascii_case("alpha_mode") && mode == "1");
    match text(&stream["codec_name"]) {
        "vp8" if is_beside => Some(Alpha::ForDecoder("libvpx")),
        "vp9" if is_beside => Some(Alpha::ForDecoder("libvpx-vp9")),
        _ => FORMATS
            .iter()
            .any(|start| text(&picture["pix_fmt"]).starts_with(start))
            .then_some(Alpha::InPixels),
    }
}

/// The seconds from one frame to the next. If the rate varies, ffprobe states one so high that
/// every frame falls on a multiple of it, and the mean rate is then nearer to the typical one.
fn period(stated: &Value, mean: &Value) -> f64 {
    let rate =
        |rate| fraction(rate).map(|(frames, seconds)| f64::from(frames) / f64::from(seconds));
    let stated = rate(stated).unwrap_or(25.0);
    1.0 / rate(mean).filter(|mean| (1.0..stated / 1.5).contains(mean)).unwrap_or(stated)
}

/// The layout of a `picture`, or `None` unless it is planar YUV with a name such as `yuv420p10le`.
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

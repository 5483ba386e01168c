//! A video's sound tracks, and how each gets into a copy.

use serde_json::Value;

use super::Container;
use super::ffmpeg::{number, text};
use super::hidden::HiddenInSound;
use super::packets::Packets;
use crate::media::Warning;

/// Encoders put up to this many silent samples before the sound, and an edit list hides them.
const MAX_PRIMING_SAMPLES: f64 = 2120.0;
/// An encoder's padding may also leave this many packets beyond the edit list's end.
const MAX_PADDING_PACKETS: u64 = 2;
/// A filter that converts to the channel layouts that both AAC and Opus have, and that every player
/// knows.
const USUAL_LAYOUTS: &str = "aformat=channel_layouts=mono|stereo|5.1|7.1";
/// AVI has no timestamps, so gaps in its sound that add up to more seconds than this must be
/// filled.
const MAX_GAP_IN_AVI: f64 = 0.05;

#[derive(Debug)]
pub struct Sound {
    pub stream: u32,
    codec: String,
    /// Whether the installed ffmpeg can decode the track, which it cannot for an iPhone's spatial
    /// sound.
    pub is_readable: bool,
    pub hidden: HiddenInSound,
    is_default: bool,
    language: Option<String>,
    sample_rate: u32,
    index: Option<Index>,
}

/// What the index of an MP4 or QuickTime file says about a track.
#[derive(Clone, Copy, Debug)]
struct Index {
    /// For PCM, ffprobe counts samples here. PCM is therefore always trimmed, which loses nothing.
    stored_packets: u64,
    played_seconds: f64,
}

impl Sound {
    /// Reads ffprobe's report of a `stream`. `has_edit_lists` says whether its container can have
    /// those.
    pub fn of(stream: &Value, has_edit_lists: bool) -> Self {
        let sample_rate = text(&stream["sample_rate"]).parse().unwrap_or(0);
        let index =
            text(&stream["nb_frames"]).parse().ok().zip(text(&stream["duration"]).parse().ok());
        let index =
            index.map(|(stored_packets, played_seconds)| Index { stored_packets, played_seconds });
        let is_language =
            |code: &&str| code.len() == 3 && code.bytes().all(|letter| letter.is_ascii_lowercase());
        Self {
            stream: number(&stream["index"]),
            codec: text(&stream["codec_name"]).to_owned(),
            is_readable: stream["sample_fmt"].is_string()
                && sample_rate.min(number(&stream["channels"])) > 0,
            hidden: HiddenInSound::default(),
            is_default: stream["disposition"]["default"] == 1,
            language: stream["tags"]["language"].as_str().filter(is_language).map(Into::into),
            sample_rate,
            index: index.filter(|_| has_edit_lists),
        }
    }

    /// ffmpeg's options to make this track of its second input the copy's sound track of this
    /// `number`. `start` is the time of the file's earliest packet.
    ///
    /// The track is copied if the container accepts it and it hides nothing. Otherwise it is
    /// encoded again, with a warning unless that is lossless.
    pub fn options(
        &self,
        number: usize,
        packets: &Packets,
        start: f64,
        container: Container,
        has_libopus: bool,
    ) -> (String, Option<Warning>) {
        let Self { stream, codec, .. } = self;
        // Packets past the edit list's end are not even listed.
        let cut =
            self.index.filter(|index| index.stored_packets > packets.count + MAX_PADDING_PACKETS);
        let is_trimmed =
            cut.is_some() || packets.hidden * f64::from(self.sample_rate) > MAX_PRIMING_SAMPLES;
        let needs_silence = container == Container::Avi
            && packets.end - start.max(0.0) - packets.played > MAX_GAP_IN_AVI;
        let mut filters = "atrim=start=0".to_owned();
        filters.extend(cut.map(|index| format!(":duration={}", index.played_seconds)));
        // ffmpeg keeps the whole last packet of each part of an edit list, so that packet is muted.
        let at_cuts =
            Vec::from_iter(packets.cuts.iter().map(|time| format!("lt(abs(t-{time})\\,0.001)")));
        filters.extend(
            (!at_cuts.is_empty()).then(|| format!(",volume=0:enable={}", at_cuts.join("+"))),
        );
        filters.extend(needs_silence.then_some(",aresample=async=1:first_pts=0"));

        let reason = match () {
            () if !container.takes_sound(codec) => Some("to fit the copy's container"),
            () if is_trimmed => Some("without the parts that had been cut off"),
            () if needs_silence => Some("with silence in its gaps"),
            () if self.hidden.has_tags => Some("without the tags in its header"),
            () => None,
        };
        let is_lossless = codec.starts_with("pcm_") && container.takes_sound(codec);
        let encoder = match container {
            Container::WebM if has_libopus => "libopus",
            // This is ffmpeg's own encoder, which has only stereo.
            Container::WebM => &format!("vorbis -ac:a:{number} 2"),
            _ => "aac",
        };
        let coding = match reason {
            None => "copy".to_owned(),
            Some(_) if is_lossless => format!("{codec} -filter:a:{number} {filters}"),
            Some(_) => format!("{encoder} -filter:a:{number} {filters},{USUAL_LAYOUTS}"),
        };
        let disposition = if self.is_default { "default" } else { "0" };
        let language = self.language.as_deref().unwrap_or("und");
        let options = format!(
            "-map 1:{stream} -c:a:{number} {coding} -disposition:a:{number} {disposition} \
             -metadata:s:a:{number} language={language}"
        );
        let warning = |reason| Warning::SoundEncoded { stream: *stream, reason };
        (options, reason.filter(|_| !is_lossless).map(warning))
    }
}

//! A video's sound tracks, and how each gets into a copy.

use serde_json::Value;

use super::Container;
use super::ffmpeg::{number, text};
use super::survey::Packets;
use crate::media::Warning;

/// Encoders put up to this many silent samples before the sound, which an edit list hides.
const MAX_PRIMING_SAMPLES: f64 = 2120.0;
/// Their last packets may lie beyond its end too.
const MAX_PADDING_PACKETS: u64 = 2;
/// The layouts that both AAC and Opus have, and that every player knows.
const USUAL_LAYOUTS: &str = "aformat=channel_layouts=mono|stereo|5.1|7.1";

#[derive(Debug)]
pub struct Sound {
    pub stream: u32,
    codec: String,
    /// Whether this ffmpeg can decode it. It cannot decode an iPhone's spatial sound.
    pub is_readable: bool,
    pub is_default: bool,
    language: Option<String>,
    sample_rate: u32,
    /// The packets in the index of an MP4 or QuickTime file, and the seconds that are played.
    index: Option<(u64, f64)>,
}

impl Sound {
    /// From ffprobe's report of a `stream`, in a kind of file that `has_edit_lists` or not.
    pub fn of(stream: &Value, has_edit_lists: bool) -> Self {
        let sample_rate = text(&stream["sample_rate"]).parse().unwrap_or(0);
        let (packets, seconds) = (text(&stream["nb_frames"]), text(&stream["duration"]));
        let is_language =
            |code: &&str| code.len() == 3 && code.bytes().all(|it| it.is_ascii_lowercase());
        Self {
            stream: number(&stream["index"]),
            codec: text(&stream["codec_name"]).to_owned(),
            is_readable: stream["sample_fmt"].is_string()
                && sample_rate.min(number(&stream["channels"])) > 0,
            is_default: stream["disposition"]["default"] == 1,
            language: stream["tags"]["language"].as_str().filter(is_language).map(Into::into),
            sample_rate,
            index: packets.parse().ok().zip(seconds.parse().ok()).filter(|_| has_edit_lists),
        }
    }

    /// ffmpeg's options to make it the copy's sound track of this `number`, from its second input.
    /// It is copied if it fits and hides nothing, and otherwise comes with a warning.
    pub fn options(
        &self,
        number: usize,
        packets: Packets,
        container: Container,
        has_libopus: bool,
    ) -> (String, Option<Warning>) {
        let Self { stream, codec, .. } = self;
        // Packets past the edit list's end are not even listed. The index of PCM counts samples.
        let cut_at = self.index.filter(|&(stored, _)| stored > packets.count + MAX_PADDING_PACKETS);
        let trim =
            cut_at.map_or("anull".into(), |(_, seconds)| format!("atrim=duration={seconds}"));
        let hides_sound =
            cut_at.is_some() || packets.hidden * f64::from(self.sample_rate) > MAX_PRIMING_SAMPLES;
        let anew = |encoder: &str, reason| {
            let warning = Warning::SoundEncoded { stream: *stream, reason };
            (format!("{encoder} -filter:a:{number} {trim},{USUAL_LAYOUTS}"), Some(warning))
        };
        let encoder = match container {
            Container::WebM if has_libopus => "libopus",
            // ffmpeg's own encoder, which has only stereo.
            Container::WebM => &format!("vorbis -ac:a:{number} 2"),
            _ => "aac",
        };
        let (coding, warning) = match container.takes_sound(codec) {
            false => anew(encoder, "to fit the copy's container"),
            true if !hides_sound => ("copy".to_owned(), None),
            true if codec.starts_with("pcm_") => {
                (format!("{codec} -filter:a:{number} {trim}"), None)
            }
            true => anew(encoder, "without the parts that had been cut off"),
        };
        let disposition = if self.is_default { "default" } else { "0" };
        let language = self.language.as_deref().unwrap_or("und");
        let options = format!(
            "-map 1:{stream} -c:a:{number} {coding} -disposition:a:{number} {disposition} \
             -metadata:s:a:{number} language={language}"
        );
        (options, warning)
    }
}

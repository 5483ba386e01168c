//! The sound of a video's copy.

use crate::scratch::Scratch;
use crate::video_tools::{clip, ffmpeg, probed_values};

/// The peak level and the length in seconds of all the stored sound, including what an edit list
/// hides.
fn stored_sound(scratch: &Scratch, name: &str) -> (f32, f64) {
    let whole = if name.ends_with("mkv") { "" } else { "-ignore_editlist 1 " };
    ffmpeg(scratch, &format!("{whole}-i {name} -ac 1 -ar 48000 -f f32le sound"));
    let bytes = scratch.read("sound");
    let levels = bytes.as_chunks().0.iter().map(|&level| f32::from_le_bytes(level).abs());
    (levels.fold(0.0, f32::max), bytes.len() as f64 / 4.0 / 48000.0)
}

/// Rewrites both edit lists of an MP4 or QuickTime file, so that it plays only these `parts`. Each
/// part is a start and an end in seconds. The sound must have 48,000 samples a second, and the
/// index must be at the file's end.
fn set_edit_lists(scratch: &Scratch, name: &str, parts: &[(f64, f64)]) {
    let mut file = scratch.read(name);
    let find = |file: &[u8], name: &[u8]| Vec::from_iter(memchr::memmem::find_iter(file, name));
    let word = |file: &[u8], at: usize| u32::from_be_bytes(*file[at..].first_chunk().unwrap());
    let movie_ticks = f64::from(word(&file, find(&file, b"mvhd")[0] + 16));
    for track in [1, 0] {
        let list = find(&file, b"elst")[track];
        let per_second = word(&file, find(&file, b"mdhd")[track] + 16);
        let (first, old_bytes) = (word(&file, list + 16), 12 * word(&file, list + 8));
        let entries = parts.iter().flat_map(|&(from, to)| {
            [
                ((to - from) * movie_ticks) as u32,
                first + (from * f64::from(per_second)) as u32,
                1 << 16,
            ]
        });
        let entries = [parts.len() as u32].into_iter().chain(entries).flat_map(u32::to_be_bytes);
        file.splice(list + 8..list + 12 + old_bytes as usize, entries);
        for (name, index) in [(b"moov", 0), (b"trak", track), (b"edts", track), (b"elst", track)] {
            let at = find(&file, name)[index] - 4;
            let length = word(&file, at) + 12 * parts.len() as u32 - old_bytes;
            file[at..at + 4].copy_from_slice(&length.to_be_bytes());
        }
    }
    scratch.write(name, file);
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_hold_no_sound_that_was_trimmed_off() {
    let scratch = Scratch::with_faults("trimmed.mp4");
    assert!(stored_sound(&scratch, "trimmed.mp4").0 > 0.9);
    for copy in ["out.mp4", "out.mkv"] {
        scratch.ok_saying(
            &format!("blur trimmed.mp4 -o {copy}"),
            "without the parts that had been cut off",
        );
        let (peak, seconds) = stored_sound(&scratch, copy);
        assert!((0.05..0.2).contains(&peak), "{copy}: {peak}");
        assert!((1.5..1.56).contains(&seconds), "{copy}: {seconds}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_hold_no_sound_from_beyond_any_edge_of_an_edit() {
    let scratch = Scratch::new();
    clip(&scratch, 75, "-bf 0 silent.mp4");
    let loud_middle = "aevalsrc=sin(3000*t)*if(between(t\\,1.0\\,1.99)\\,0.9\\,0.1):s=48000:d=3";
    for codec in ["aac", "pcm_s16le"] {
        for parts in [&[(0.0, 0.99)][..], &[(2.0, 3.0)], &[(0.0, 0.99), (2.0, 3.0)]] {
            ffmpeg(
                &scratch,
                &format!("-i silent.mp4 -f lavfi -i {loud_middle} -c:v copy -c:a {codec} a.mov"),
            );
            set_edit_lists(&scratch, "a.mov", parts);
            assert_eq!(scratch.run("blur a.mov -o b.mov -c lbp_frontalface").code, 0);
            let (peak, seconds) = stored_sound(&scratch, "b.mov");
            // AAC spreads a little of a sudden sound over the moments around it.
            assert!((0.05..0.3).contains(&peak), "{codec} {parts:?}: {peak}");
            assert!((seconds - parts.len() as f64).abs() < 0.07, "{codec} {parts:?}: {seconds}");
        }
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_leave_out_a_track_that_cannot_be_played_and_name_it() {
    let scratch = Scratch::with_faults("spatial-first.mov empty-track.ts");
    for copy in ["out.mp4", "out.mov"] {
        scratch
            .ok_saying(&format!("blur spatial-first.mov -o {copy}"), "stream 1 is not in the copy");
        assert_eq!(
            probed_values(&scratch, copy, "stream=codec_name:stream_disposition=default"),
            "h264,1 aac,1"
        );
    }
    scratch.ok("blur empty-track.ts -o out.mp4");
    assert_eq!(probed_values(&scratch, "out.mp4", "stream=codec_name,nb_frames"), "h264,8");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_leave_out_sound_that_is_switched_off() {
    let scratch = Scratch::new();
    clip(&scratch, 5, "silent.mp4");
    let two = "-i silent.mp4 -f lavfi -i sine=d=0.2 -map 0 -map 1 -map 1 -c:v copy -c:a aac";
    ffmpeg(&scratch, &format!("{two} a.mp4"));
    // The second track is not enabled, but can be chosen in place of the first.
    scratch.ok("blur a.mp4 -o b.mp4");
    assert_eq!(probed_values(&scratch, "b.mp4", "stream=codec_name"), "h264 aac aac");
    for (field, offset) in [("group", 38), ("volume", 40)] {
        let mut file = scratch.read("a.mp4");
        let at = file.windows(4).rposition(|bytes| bytes == b"tkhd").unwrap() + offset;
        file[at..at + 2].fill(0);
        scratch.write(&format!("{field}.mp4"), file);
    }
    // The track's flag for lacing becomes the one that says whether it is enabled.
    ffmpeg(&scratch, &format!("{two} -write_crc32 0 a.mkv"));
    let mut file = scratch.read("a.mkv");
    let flag = file[..1500].windows(3).rposition(|bytes| bytes == [0x9C, 0x81, 0]).unwrap();
    file[flag] = 0xB9;
    scratch.write("disabled.mkv", file);
    for name in ["group.mp4", "volume.mp4", "disabled.mkv"] {
        scratch.ok_saying(
            &format!("blur {name} -o b.mp4"),
            "stream 2 is not in the copy, since its sound is switched off",
        );
        assert_eq!(probed_values(&scratch, "b.mp4", "stream=codec_name"), "h264 aac");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_of_fragments_lack_the_start_that_their_edit_list_hides() {
    let scratch = Scratch::new();
    clip(&scratch, 50, "-bf 0 silent.mp4");
    let loud_start = "aevalsrc=sin(3000*t)*if(lt(t\\,0.95)\\,0.9\\,0.1):s=48000:d=2";
    ffmpeg(&scratch, &format!("-i silent.mp4 -f lavfi -i {loud_start} -c:v copy whole.mp4"));
    let fragments = "-movflags frag_keyframe+empty_moov+delay_moov -use_editlist 1";
    ffmpeg(&scratch, &format!("-ss 1 -i whole.mp4 -c copy {fragments} a.mp4"));
    assert!(stored_sound(&scratch, "a.mp4").0 > 0.8);
    scratch.ok_saying("blur a.mp4 -o b.mp4", "cut off");
    let (peak, seconds) = stored_sound(&scratch, "b.mp4");
    assert!((0.05..0.2).contains(&peak), "{peak}, {seconds}");
    assert!((1.0..1.07).contains(&seconds), "{peak}, {seconds}");
    assert_eq!(
        probed_values(&scratch, "b.mp4", "stream=start_time,nb_frames -select_streams v"),
        "0.000000,25"
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_in_avi_have_silence_before_sound_that_starts_late() {
    let scratch = Scratch::new();
    clip(&scratch, 25, "silent.mp4");
    ffmpeg(&scratch, "-i silent.mp4 -itsoffset 0.5 -f lavfi -i sine=d=0.5 -c:v copy a.mp4");
    scratch.ok_saying("blur a.mp4 -o b.avi", "with silence in its gaps");
    ffmpeg(&scratch, "-i b.avi -ar 1000 -f f32le sound");
    let sound = scratch.read("sound");
    let start = sound.as_chunks().0.iter().position(|&level| f32::from_le_bytes(level) > 0.02);
    assert!((480..560).contains(&start.unwrap()), "{start:?} ms");
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_copies_have_every_track_in_a_codec_that_is_played_from_their_container() {
    let scratch = Scratch::with_faults("pcm.mov side-5.1.mkv");
    let two = "-map 0 -map 1 -c:v copy -c:a:0 vorbis -strict -2 -c:a:1 aac -ac 2";
    let roles = "-disposition:a:0 0 -disposition:a:1 default -metadata:s:a:1 language=fra";
    ffmpeg(&scratch, &format!("-i pcm.mov -f lavfi -i sine=d=0.3 {two} {roles} two.mkv"));
    for (input, copy, expected) in [
        ("pcm.mov", "a.avi", "aac,1"),
        ("pcm.mov", "b.mp4", "aac,1"),
        ("side-5.1.mkv", "c.mp4", "aac,6"),
        ("two.mkv", "d.mp4", "aac,2 aac,2"),
    ] {
        scratch.ok_saying(&format!("blur {input} -o {copy}"), "stream 1 was encoded anew");
        assert_eq!(
            probed_values(&scratch, copy, "stream=codec_name,channels -select_streams a"),
            expected
        );
    }
    let roles = "stream_disposition=default:stream_tags=language -select_streams a";
    assert_eq!(probed_values(&scratch, "d.mp4", roles), "0,und 1,fra");
    scratch.ok_saying("blur side-5.1.mkv -o e.webm", "encoded anew");
    // An ffmpeg without libopus has only stereo for WebM.
    let sound = probed_values(&scratch, "e.webm", "stream=codec_name,channels -select_streams a");
    assert!(["opus,6", "vorbis,2"].contains(&&*sound), "{sound}");
}

//! The pictures that are taken from a video look as a player shows it.

use image::GenericImageView;

use crate::run::{records, rect};
use crate::scratch::{Scratch, mean_difference};
use crate::video_tools::{clip, ffmpeg, probed_values};

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_frames_of_hdr_have_an_ordinary_displays_range() {
    let scratch = Scratch::with_faults("hdr-hlg.mov plain.png");
    ffmpeg(
        &scratch,
        "-i hdr-hlg.mov -c:v ffv1 -pix_fmt gbrp10le -color_primaries bt2020 -color_trc arib-std-b67 rgb.mkv",
    );
    for name in ["hdr-hlg.mov", "rgb.mkv"] {
        scratch.ok(&format!("detect {name} --min-size 999 --annotate f.png"));
        assert!(
            mean_difference(&scratch.picture("f-000000.png"), &scratch.picture("plain.png")) < 6.0,
            "{name}"
        );
    }
    scratch.ok("crop hdr-hlg.mov plain.png -o .");
    let portraits =
        ["hdr-hlg.mov-000000.jpg-1.jpg", "plain.png-1.png"].map(|name| scratch.picture(name));
    assert!(mean_difference(&portraits[0], &portraits[1]) < 15.0);
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_frames_are_searched_and_shown_with_square_pixels_but_recorded_as_stored() {
    let scratch = Scratch::with_faults("plain.png");
    scratch.ok("crop plain.png -o . --records plain");
    let [x, y, width, height] = rect(&records(&scratch.text("plain"))[0]["detections"][0]);
    for (size, [across, down]) in [("128x240", [2.5, 1.0]), ("320x120", [1.0, 2.0])] {
        ffmpeg(
            &scratch,
            &format!("-loop 1 -i plain.png -frames:v 2 -s {size} -aspect 4:3 -qp 0 a.mp4"),
        );
        scratch.ok("crop a.mp4 -o . --records found --overwrite");
        let portraits =
            ["a.mp4-000000.jpg-1.jpg", "plain.png-1.png"].map(|name| scratch.picture(name));
        assert!(mean_difference(&portraits[0], &portraits[1]) < 20.0, "{size}");
        let record = &records(&scratch.text("found"))[0];
        assert_eq!(format!("{}x{}", record["width"], record["height"]), size);
        let expected = [(x, across), (y, down), (width, across), (height, down)];
        for (found, (side, stretch)) in rect(&record["detections"][0]).into_iter().zip(expected) {
            assert!((f64::from(found) - f64::from(side) / stretch).abs() < 6.0, "{record}");
        }

        let [left, top, stored_width, stored_height] = rect(&record["detections"][0]);
        let region = format!("{left},{top},{stored_width},{stored_height}");
        scratch.ok(&format!("blur a.mp4 -o b.png --style solid --roi {region}"));
        assert_eq!(scratch.picture("b.png").dimensions(), (320, 240));
        assert_eq!(
            scratch.picture("b.png").get_pixel(x + width / 2, y + height / 2).0,
            [0, 0, 0, 255]
        );
        scratch.ok("detect a.mp4 --annotate c.png");
        assert_eq!(scratch.picture("c-000000.png").dimensions(), (320, 240));
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_videos_keep_their_length_as_animations() {
    let scratch = Scratch::new();
    for (rate, gif_frames) in [(24, 24), (30, 30), (50, 50), (60, 30)] {
        clip(&scratch, rate, &format!("-r {rate} -s 32x32 a.mp4"));
        scratch.ok("blur a.mp4 -o b.gif -c lbp_frontalface");
        // Like browsers, ffprobe takes a delay of under 0.02 seconds for 0.1.
        let values = probed_values(&scratch, "b.gif", "stream=nb_frames,duration");
        assert_eq!(values, format!("1.000000,{gif_frames}"));
        scratch.ok("blur a.mp4 -o b.webp -c lbp_frontalface");
        let last = scratch.ok("detect b.webp --all-frames").records().pop().unwrap();
        assert!(
            (last["time"].as_f64().unwrap() + 1.0 / f64::from(rate) - 1.0).abs() < 0.001,
            "{last}"
        );
    }
}

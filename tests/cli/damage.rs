//! A JPEG that is damaged is searched with a warning.

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use crate::scratch::{ASTRONAUT, Scratch, face, fault, sample};

#[test]
fn a_cut_or_damaged_jpeg_is_searched_with_a_warning() {
    let scratch = Scratch::new();
    scratch.write("whole.jpg", ASTRONAUT);
    scratch.write("cut.jpg", &ASTRONAUT[..30_000]);
    scratch.write("holed.jpg", [&ASTRONAUT[..30_000], &ASTRONAUT[50_000..]].concat());
    let run = scratch
        .ok_saying("detect cut.jpg whole.jpg holed.jpg cut.jpg -j 1 --min-size 80", "cut.jpg");
    let records = run.records();
    let warnings: Vec<_> = records[..3].iter().map(|record| record["warning"].as_str()).collect();
    assert_eq!(
        warnings,
        [Some("the JPEG data ends early"), None, Some("the JPEG data is damaged")]
    );
    assert_eq!(records[0]["detections"][0], records[1]["detections"][0]);
    assert_eq!(records[0], records[3], "nothing of the image before may show through");
    scratch.ok("detect cut.jpg --min-size 80 -q");
}

#[test]
fn coded_data_after_the_last_block_counts_as_damage() {
    let scratch = Scratch::new();
    scratch.write("a.jpg", fault("damaged-silent.jpg"));
    scratch.ok_saying("detect a.jpg", "a.jpg: the JPEG data is damaged");
}

#[test]
fn a_hole_is_noticed_in_every_kind_of_jpeg() {
    let scratch = Scratch::new();
    let face = face();
    let samplings = [SamplingFactor::R_4_4_4, SamplingFactor::R_4_2_0, SamplingFactor::R_4_4_0];
    for (sampling, is_progressive) in
        samplings.into_iter().flat_map(|sampling| [(sampling, false), (sampling, true)])
    {
        for restart_interval in [0, 5] {
            let mut jpeg = Vec::new();
            let mut encoder = Encoder::new(&mut jpeg, 95);
            encoder.set_sampling_factor(sampling);
            encoder.set_progressive(is_progressive);
            encoder.set_restart_interval(restart_interval);
            encoder.encode(face.as_bytes(), 110, 90, ColorType::Rgb).unwrap();
            let hole = jpeg.len() / 3;
            scratch.write("whole.jpg", &jpeg);
            scratch.write("holed.jpg", [&jpeg[..hole], &jpeg[hole + 100..]].concat());
            let records = scratch.run("detect whole.jpg holed.jpg").records();
            let warnings: Vec<_> =
                records.iter().map(|record| record["warning"].as_str()).collect();
            let kind = (sampling, is_progressive, restart_interval);
            assert_eq!(warnings, [None, Some("the JPEG data is damaged")], "{kind:?}");
        }
    }
}

#[test]
fn odd_sampling_factors_never_cause_an_internal_error() {
    let scratch = Scratch::new();
    let jpeg = sample("sampled_1x1_2x2_2x2-cjpeg.jpg");
    let start = jpeg.windows(2).position(|marker| marker == [0xFF, 0xC0]).unwrap();
    let (before, header, after) = (&jpeg[..start], &jpeg[start..start + 19], &jpeg[start + 19..]);
    for factors in [0x00, 0x03, 0x13, 0x31, 0x33, 0x44, 0xFF] {
        let changed = [&header[..14], &[factors], &header[15..]].concat();
        scratch.write(&format!("in/{factors}.jpg"), [before, &changed, after].concat());
        scratch.write(&format!("in/{factors}-2.jpg"), [before, &changed, header, after].concat());
    }
    let run = scratch.fails(1, "detect in", "fractional ratios");
    assert!(!run.stderr.contains("internal error"), "{}", run.stderr);
}

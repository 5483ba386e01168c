//! Short memory makes images take turns, or costs one an error record. It never ends a run.

use crate::run::Run;
use crate::scratch::{ASTRONAUT, Scratch, fault};
use crate::system::OnSystem;

fn with_memory(scratch: &Scratch, mebibytes: u64, arguments: &str) -> Run {
    Run::of(scratch.command(&format!("detect {arguments}")).with_memory(mebibytes))
}

/// Runs `file` and a small image, of which only the first may fail, for `cause`.
#[track_caller]
fn costs_one_record(scratch: &Scratch, file: &str, options: &str, cause: &str) {
    let run = with_memory(scratch, 200, &format!("{file} face.png -j 2{options}"));
    let records = run.ends_with(1, &format!("{file}: {cause}")).records();
    assert!(records[0]["error"].is_string());
    assert!(records[1]["detections"].is_array());
}

#[test]
fn turned_views_count() {
    let scratch = Scratch::new();
    scratch.write("pano.png", fault("pano.png"));
    let options = " --rotate 45 --min-size 1000";
    costs_one_record(&scratch, "pano.png", options, "out of memory");
    let run = with_memory(&scratch, 1000, &format!("{}-j 3{options}", "pano.png ".repeat(3)));
    assert_eq!(run.succeeds().records().len(), 3);
}

#[test]
fn a_networks_maps_count() {
    let scratch = Scratch::new();
    scratch.save("large.png", &image::DynamicImage::new_luma8(6000, 6000));
    costs_one_record(&scratch, "large.png", " -c yunet", "out of memory");
}

#[test]
fn the_bytes_of_a_file_count() {
    let scratch = Scratch::new();
    scratch.write("padded.jpg", ASTRONAUT);
    scratch.open("padded.jpg").set_len(300 << 20).unwrap();
    costs_one_record(&scratch, "padded.jpg", "", "out of memory");
    let run = with_memory(&scratch, 500, "padded.jpg padded.jpg -j 2");
    assert_eq!(run.succeeds().records().len(), 2);
}

#[test]
fn a_size_that_is_merely_declared_costs_one_record() {
    let scratch = Scratch::new();
    for name in ["declares-16000x16000.jpg", "declares-16000x16000.png"] {
        scratch.write(name, fault(name));
        costs_one_record(&scratch, name, "", "");
        scratch.fails(1, &format!("detect {name}"), "cannot decode");
    }
    let run = scratch
        .pipe("YUV4MPEG2 W999999 H999999 C420\nFRAME\n", "detect - --max-pixels 9999999999999");
    assert!(run.ends_with(1, "-: ").records()[0]["error"].is_string());
}

//! A file that is not haarscan's own is kept when it is replaced, and one that is, is not.

use std::fs::{self, File};

use crate::run::Run;
use crate::scratch::{Scratch, face};
#[cfg(target_os = "linux")]
use crate::system::OnSystem;

const KEPT: &str = "--overwrite keeps none";

/// Holds two different photos, `photos/a.jpg` and `photos/b.jpg`.
fn with_photos() -> Scratch {
    let scratch = Scratch::new();
    scratch.save("photos/a.jpg", &face());
    scratch.save("photos/b.jpg", &face().fliph());
    scratch
}

#[test]
fn arguments_in_the_order_of_cp_cost_no_original() {
    let scratch = with_photos();
    let originals = scratch.tree("photos");
    scratch.ok("detect photos --annotate blurred");
    let run = scratch.fails(0, "detect --annotate photos blurred", "replaced 2 files");
    assert!(run.stderr.contains(".haarscan-kept") && run.stderr.lines().count() == 1);
    let kept = scratch.tree("photos/.haarscan-kept");
    assert!(kept.keys().eq(["a.jpg.~1~", "b.jpg.~1~"]) && kept.values().eq(originals.values()));
    scratch.ok("detect --annotate photos blurred --quality 50");
    assert!(scratch.tree("photos/.haarscan-kept") == kept);
    assert_eq!(scratch.ok("detect photos").paths(), ["photos/a.jpg", "photos/b.jpg"]);
}

#[test]
fn an_original_is_kept_however_an_output_comes_to_have_its_name() {
    for (arguments, directory) in [
        ("--annotate photos/a.jpg photos/b.jpg", "photos"),
        ("photos/2024 --annotate photos", "photos"),
        ("photos/2024 --annotate .", "."),
        ("photos --annotate photos/2024", "photos/2024"),
    ] {
        let scratch = with_photos();
        scratch.save("photos/2024/a.jpg", &face().brighten(9));
        scratch.save("a.jpg", &face().brighten(-9));
        let original = scratch.read(&format!("{directory}/a.jpg"));
        scratch.fails(0, &format!("detect {arguments}"), "a.jpg.~1~");
        assert!(scratch.read(&format!("{directory}/.haarscan-kept/a.jpg.~1~")) == original);
    }
}

#[test]
fn each_correction_of_a_label_is_kept_and_no_copy_is_replaced() {
    let scratch = with_photos();
    scratch.ok("detect photos --yolo labels");
    let (written, corrections) = (scratch.text("labels/a.txt"), ["0 0.5 0.5 0.1 0.1\n", "", "0"]);
    for correction in corrections {
        scratch.write("labels/a.txt", correction);
        scratch.fails(0, "detect photos --yolo labels", "replaced 1 file ");
        assert_eq!(scratch.text("labels/a.txt"), written);
    }
    assert!(scratch.tree("labels/.haarscan-kept").values().eq(corrections.map(str::as_bytes)));
}

#[test]
fn an_edit_is_known_by_content_even_if_size_and_time_stay() {
    let scratch = with_photos();
    scratch.ok("detect photos --yolo labels");
    let time = scratch.path("labels/a.txt").metadata().unwrap().modified().unwrap();
    let edited = scratch.text("labels/a.txt").replacen('0', "1", 1);
    scratch.write("labels/a.txt", &edited);
    scratch.open("labels/a.txt").set_modified(time).unwrap();
    scratch.fails(0, "detect photos --yolo labels", KEPT);
    assert_eq!(scratch.text("labels/.haarscan-kept/a.txt.~1~"), edited);
}

#[cfg(unix)]
#[test]
fn a_read_only_output_and_a_link_are_kept() {
    let scratch = with_photos();
    scratch.ok("blur photos -o out --quick");
    let (protected, linked) = (scratch.read("out/a.jpg"), scratch.read("face.png"));
    scratch.set_mode("out/a.jpg", 0o444);
    scratch.remove("out/b.jpg");
    scratch.link("out/b.jpg", "../face.png");
    scratch.fails(0, "detect photos --annotate out", "replaced 2 files");
    assert!(scratch.read("out/.haarscan-kept/a.jpg.~1~") == protected);
    assert!(
        scratch.path("out/.haarscan-kept/b.jpg.~1~").is_symlink()
            && scratch.read("face.png") == linked
    );
}

#[test]
fn its_own_outputs_of_every_format_are_replaced_with_no_copy() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("out")).unwrap();
    let formats = ["jsonl", "json", "csv", "text", "coco", "jsonl", "json"];
    for (extension, format) in
        ["bmp", "gif", "jpg", "png", "ppm", "tif", "webp"].iter().zip(formats)
    {
        for neighbours in [0, 3] {
            scratch.ok(&format!(
                "detect face.png --annotate out/a.{extension} --yolo out --crop out \
                 -o out/results -f {format} --min-neighbors {neighbours}"
            ));
        }
    }
    assert_eq!(scratch.files("out").len(), 7 + 3);
}

#[test]
fn results_and_spare_crops_that_somebody_changed_are_kept() {
    let scratch = Scratch::new();
    scratch.ok("detect face.png --crop out -o out/results --min-neighbors 0");
    let noted = scratch.text("out/results") + "checked\n";
    scratch.write("out/results", &noted);
    scratch.write("out/face.png-2.png", "retouched");
    scratch.fails(0, "detect face.png --crop out -o out/results", "replaced 2 files");
    assert!(scratch.tree("out/.haarscan-kept").values().eq([b"retouched", noted.as_bytes()]));
    assert_eq!(scratch.files("out")[2..], ["face.png-1.png", "results"]);
}

#[test]
fn overwrite_keeps_none() {
    let scratch = with_photos();
    scratch.write("out/a.jpg", "an original");
    scratch.write("out/results", "notes");
    scratch.ok("detect photos --annotate out -o out/results --overwrite");
    assert_eq!(scratch.files("out"), ["a.jpg", "b.jpg", "results"]);
    assert_eq!(scratch.picture("out/a.jpg").width(), 110);
}

#[test]
fn a_file_that_cannot_be_kept_stays() {
    let scratch = with_photos();
    scratch.write("out/a.jpg", "an original");
    scratch.write("out/.haarscan-kept", "no directory");
    scratch.fails(1, "detect photos --annotate out", "cannot be kept");
    assert_eq!(scratch.text("out/a.jpg"), "an original");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_system_without_extended_attributes_changes_nothing() {
    let scratch = with_photos();
    let run = |option: &str| {
        let mut command = scratch.command(&format!("detect photos -o out/results {option}"));
        Run::of(command.refusing(&[libc::SYS_fsetxattr], libc::EOPNOTSUPP))
    };
    run("--annotate out").succeeds();
    run("--annotate out -f csv").succeeds();
    assert_eq!(scratch.files("out/.haarscan-marks").len(), 3);
    scratch.write("out/a.jpg", "retouched");
    run("--annotate out").ends_with(0, "replaced 1 file ");
    assert!(scratch.tree("out/.haarscan-kept").values().eq([b"retouched"]));
}

#[test]
fn the_file_on_standard_input_is_an_input_too() {
    let scratch = with_photos();
    scratch.write("list", "face.png\n");
    for (arguments, file, code) in [
        ("detect - --annotate photos/a.jpg", "photos/a.jpg", 1),
        ("detect --files-from - -o list", "list", 2),
    ] {
        let (before, stdin) = (scratch.read(file), File::open(scratch.path(file)).unwrap());
        Run::of(scratch.command(arguments).stdin(stdin)).ends_with(code, "is an input");
        assert!(scratch.read(file) == before);
    }
}

#[cfg(unix)]
#[test]
fn two_names_for_one_place_collide() {
    let scratch = with_photos();
    scratch.link("link", "out");
    scratch.save("in/a.jpg", &face());
    scratch.save("in/a.jpg-1.jpg", &face());
    scratch.fails(1, "detect in --annotate link --crop out", "is already an output of in/a.jpg");

    scratch.save("in/x/a.jpg", &face());
    scratch.save("in/y/a.jpg", &face());
    fs::create_dir_all(scratch.path("out/x")).unwrap();
    scratch.link("out/y", "x");
    scratch.fails(1, "detect in --annotate out", "out/y/a.jpg is already an output of in/x/a.jpg");
}

#[cfg(target_os = "linux")]
#[test]
fn where_case_is_ignored_names_that_differ_in_case_collide() {
    let scratch = with_photos();
    scratch.save("photos/A.jpg", &face());
    scratch.ok("detect photos --annotate out");
    // This is how such a directory looks to the file that haarscan tries it with.
    scratch.link("out/.HAARSCAN-CASE.TMP", ".haarscan-case.tmp");
    scratch.fails(
        1,
        "detect photos --annotate out",
        "out/a.jpg is already an output of photos/A.jpg",
    );
}

#[test]
fn crops_among_the_inputs_shift_no_shard() {
    let scratch = with_photos();
    scratch.save("photos/c.jpg", &face());
    for _ in 0..2 {
        let shards = [1, 2]
            .map(|it| scratch.ok(&format!("detect photos --crop photos --shard {it}/2")).paths());
        assert_eq!(shards.concat(), ["photos/a.jpg", "photos/c.jpg", "photos/b.jpg"]);
    }
    assert_eq!(scratch.files("photos").len(), 6);
}

#[test]
fn shards_that_share_a_directory_know_each_others_files() {
    let scratch = Scratch::new();
    (0..60).for_each(|number| scratch.write(&format!("in/{number}.png"), scratch.read("face.png")));
    for (command, count) in [("blur --quick -o", 3), ("detect --annotate", 4)] {
        let start = |shard| scratch.start(&format!("{command} out in --shard {shard}/{count}"));
        let shards: Vec<_> = (1..=count).map(start).collect();
        shards.into_iter().for_each(|shard| _ = shard.finish().succeeds());
    }
    assert_eq!(scratch.files("out"), scratch.files("in"));
}

#[cfg(unix)]
#[test]
fn an_output_is_no_more_readable_than_its_input() {
    let scratch = with_photos();
    let arguments = "detect photos --annotate out --crop out --yolo out";
    scratch.ok(arguments);
    let usual = scratch.mode("out/b.jpg");
    scratch.set_mode("photos/a.jpg", 0o600);
    scratch.ok(arguments);
    assert_eq!(
        ["a.jpg", "a.jpg-1.jpg", "a.txt"].map(|it| scratch.mode(&format!("out/{it}"))),
        [0o600; 3]
    );
    assert_eq!([scratch.mode("out/b.jpg"), usual], [scratch.mode("photos/b.jpg"); 2]);

    let stdin = File::open(scratch.path("photos/a.jpg")).unwrap();
    Run::of(scratch.command("detect - --annotate piped.jpg").stdin(stdin)).succeeds();
    assert_eq!(scratch.mode("piped.jpg"), 0o600);
}

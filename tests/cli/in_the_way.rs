//! A file in the way of an output is an error, unless haarscan can make it again.

use std::fs::{self, File};

use sha2::{Digest, Sha256};

use crate::run::Run;
use crate::scratch::{Scratch, face, fault};
#[cfg(target_os = "linux")]
use crate::system::OnSystem;

const FOREIGN: &str = "may be an original or somebody's work; --overwrite replaces it";
const CHANGED: &str = "it has changed since haarscan wrote it; --overwrite replaces it";

#[test]
fn swapped_input_and_output_lose_no_original_and_give_one_message() {
    let scratch = Scratch::with_photos();
    scratch.ok("detect photos --annotate blurred -o results");
    let before = scratch.tree(".");
    let run = scratch.fails(1, "detect --annotate photos blurred -o results", FOREIGN);
    assert_eq!(run.stderr.lines().count(), 1);
    assert!(scratch.tree(".") == before);
}

#[test]
fn an_original_stays_however_an_output_comes_to_have_its_name() {
    for arguments in [
        "--annotate photos/a.jpg photos/b.jpg",
        "photos/2024 --annotate photos",
        "photos/2024 --annotate .",
        "photos --annotate photos/2024",
    ] {
        let scratch = Scratch::with_photos();
        scratch.save("photos/2024/a.jpg", &face().brighten(9));
        scratch.save("a.jpg", &face().brighten(-9));
        let before = scratch.tree(".");
        scratch.fails(1, &format!("detect {arguments}"), FOREIGN);
        assert!(before.iter().all(|(name, content)| scratch.read(name) == *content), "{arguments}");
    }
}

#[test]
fn a_corrected_label_stays_even_if_it_is_empty_or_keeps_its_size_and_time() {
    let scratch = Scratch::with_photos();
    scratch.ok("detect photos --yolo labels");
    let time = scratch.path("labels/a.txt").metadata().unwrap().modified().unwrap();
    for correction in [&scratch.text("labels/a.txt").replacen('0', "1", 1), ""] {
        scratch.write("labels/a.txt", correction);
        scratch.open("labels/a.txt").set_modified(time).unwrap();
        let records = scratch.fails(1, "detect photos --yolo labels", CHANGED).records();
        assert!(records[1]["detections"].is_array());
        assert_eq!(scratch.text("labels/a.txt"), correction);
    }
}

#[cfg(unix)]
#[test]
fn a_read_only_output_and_a_link_stay() {
    let scratch = Scratch::with_photos();
    scratch.ok("blur photos -o out --quick");
    scratch.set_mode("out/a.jpg", 0o444);
    scratch.remove("out/b.jpg");
    scratch.link("out/b.jpg", "../face.png");
    let before = scratch.tree(".");
    scratch.fails(1, "blur photos/a.jpg -o out/a.jpg --style solid", "it is read-only");
    scratch.fails(1, "blur photos/b.jpg -o out/b.jpg", "it is a link");
    assert!(scratch.tree(".") == before);
    assert!(scratch.path("out/b.jpg").is_symlink());
}

#[test]
fn an_empty_file_is_replaced() {
    let scratch = Scratch::with_photos();
    for name in ["a.jpg", "a.txt", "results", "results.resume"] {
        scratch.write(&format!("out/{name}"), "");
    }
    scratch.ok("detect photos --annotate out --yolo out -o out/results --resume");
    assert!(scratch.tree("out").values().all(|content| !content.is_empty()));
}

#[test]
fn outputs_that_have_lost_their_marks_are_replaced_if_they_equal_the_new_ones() {
    let scratch = Scratch::with_photos();
    scratch.write("photos/c.gif", fault("frames-late.gif"));
    for (command, other) in [
        ("blur photos --records @/results -o", "--style solid"),
        ("detect photos --all-frames -f csv -o @/results --annotate", "--label a"),
    ] {
        let run = |place: &str, more: &str| {
            scratch.run(format!("{} {place} {more}", command.replace('@', place)).trim())
        };
        run("out", "").succeeds();
        for (name, content) in scratch.tree("out") {
            scratch.write(&format!("copy/{name}"), content);
        }
        assert_ne!(run("copy", other).code, 0);
        assert_eq!(run("copy", "").code, 0);
        assert!(scratch.tree("copy") == scratch.tree("out"));
        run("copy", other).succeeds();
        for place in ["out", "copy"] {
            fs::remove_dir_all(scratch.path(place)).unwrap();
        }
    }
}

#[test]
fn results_that_somebody_wrote_or_changed_stay() {
    let scratch = Scratch::new();
    let arguments = "detect face.png blank.png -o results";
    scratch.ok(arguments);
    let written = scratch.text("results");
    scratch.write("results", written.clone() + "checked\n");
    scratch.fails(2, arguments, CHANGED);
    for (code, text) in [(2, "notes"), (1, &written.replace("110", "111")), (1, &written.repeat(2))]
    {
        let scratch = Scratch::new();
        scratch.write("results", text);
        scratch.fails(code, arguments, FOREIGN);
        assert_eq!(scratch.text("results"), text);
    }
    scratch.write("new.resume", "my career");
    scratch.fails(2, "detect face.png -o new --resume", FOREIGN);
    assert_eq!(scratch.text("new.resume"), "my career");
}

#[cfg(target_os = "linux")]
#[test]
fn results_that_a_full_disk_cut_short_can_be_replaced() {
    let scratch = Scratch::new();
    let arguments = "detect face.png blank.png -o results";
    Run::of(scratch.command(arguments).with_file_size(100)).ends_with(1, "cannot write results");
    scratch.ok(arguments);
}

#[test]
fn no_kind_of_output_replaces_another() {
    let commands = [
        ("detect face.png --crop out", "it is a crop"),
        ("detect face.png --annotate out/face.png-1.png", "it is an outlined picture"),
        ("blur face.png -o out/face.png-1.png", "it is a blurred copy"),
    ];
    for (first, description) in commands {
        let scratch = Scratch::new();
        scratch.ok(first);
        let before = scratch.tree("out");
        for (second, _) in commands.into_iter().filter(|&(second, _)| second != first) {
            scratch.fails(1, second, description);
        }
        assert!(scratch.tree("out") == before);
    }
}

#[test]
fn a_second_memory_card_with_the_same_names_replaces_no_copy() {
    let scratch = Scratch::new();
    scratch.save("card1/IMG_0001.jpg", &face());
    scratch.save("card2/IMG_0001.jpg", &face().fliph());
    scratch.save("card2/IMG_0002.jpg", &face());
    scratch.ok("blur card1 -o all");
    let first = scratch.read("all/IMG_0001.jpg");
    scratch.fails(1, "blur card2 -o all", "it was made from another input");
    let mut from_within = scratch.command("blur . -o ../all");
    Run::of(from_within.current_dir(scratch.path("card2"))).ends_with(1, "from another input");
    assert!(scratch.read("all/IMG_0001.jpg") == first);
    assert_eq!(scratch.files("all"), ["IMG_0001.jpg", "IMG_0002.jpg"]);
}

#[test]
fn a_rerun_works_after_a_photo_was_edited_or_its_folder_moved() {
    let scratch = Scratch::with_photos();
    scratch.ok("blur photos -o out");
    scratch.save("photos/a.jpg", &face().brighten(20));
    scratch.ok("blur ./photos/ -o out");
    fs::rename(scratch.path("photos"), scratch.path("moved")).unwrap();
    scratch.ok("blur moved -o out --style solid");
    scratch.save("moved/b.jpg", &face().brighten(-20));
    scratch.ok("blur moved -o out");
    scratch.ok("blur moved -o clean");
    assert!(scratch.tree("out") == scratch.tree("clean"));
    // An output that is named as a file may be replaced by the copy of any input.
    scratch.ok("blur face.png -o out/a.jpg");
}

/// The first half of a SHA-256 hash, which is what a mark holds.
fn half_hash(parts: &[&[u8]]) -> Vec<u8> {
    Sha256::digest(parts.concat())[..16].to_vec()
}

/// Writes an old output at `out/face.png`, and a mark for it. The mark has the fields of version 1,
/// followed by the bytes in `version_2`.
fn store_marked(scratch: &Scratch, version_2: &[u8]) {
    let name = u64::from_le_bytes(Sha256::digest("face.png").as_chunks().0[0]);
    let digest = half_hash(&[b"face.png\0", b"old"]);
    fs::remove_dir_all(scratch.path("out")).ok();
    scratch.write("out/face.png", "old");
    scratch.write(
        &format!("out/.haarscan-marks/.haarscan-{name:016x}.mark"),
        [&digest, &digest, version_2].concat(),
    );
}

#[test]
fn marks_of_both_versions_are_read() {
    let scratch = Scratch::new();
    let blurred_from =
        |input: &str| [&[2, 5][..], &[0; 8], &half_hash(&[&scratch.read(input)]), &[0; 4]].concat();
    for (version_2, arguments, code) in [
        (vec![], "blur face.png -o out", 0),
        (vec![], "detect face.png --annotate out", 0),
        (blurred_from("face.png"), "blur face.png -o out", 0),
        (blurred_from("blank.png"), "blur face.png -o out", 1),
        (blurred_from("face.png"), "detect face.png --annotate out", 1),
    ] {
        store_marked(&scratch, &version_2);
        assert_eq!(scratch.run(arguments).code, code, "{arguments}");
        assert_eq!(scratch.read("out/face.png") == b"old", code == 1);
    }
}

#[test]
fn haarscans_own_outputs_of_every_format_are_replaced() {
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
fn a_surplus_crop_that_somebody_changed_stays() {
    let scratch = Scratch::new();
    scratch.ok("detect face.png --crop out --min-neighbors 0");
    scratch.write("out/face.png-2.png", "retouched");
    scratch.fails(1, "detect face.png --crop out", CHANGED);
    assert_eq!(scratch.text("out/face.png-2.png"), "retouched");
    scratch.ok("detect face.png --crop out --overwrite");
    assert_eq!(scratch.files("out"), ["face.png-1.png"]);
}

#[test]
fn overwrite_replaces_any_file() {
    let scratch = Scratch::with_photos();
    scratch.write("out/a.jpg", "an original");
    scratch.write("out/results", "notes");
    scratch.ok("detect photos --annotate out -o out/results --overwrite");
    assert_eq!(scratch.files("out"), ["a.jpg", "b.jpg", "results"]);
    assert_eq!(scratch.picture("out/a.jpg").width(), 110);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_system_without_extended_attributes_changes_nothing() {
    let scratch = Scratch::with_photos();
    let run = |option: &str| {
        let mut command = scratch.command(&format!("detect photos -o out/results {option}"));
        Run::of(command.refusing(&[libc::SYS_fsetxattr], libc::EOPNOTSUPP))
    };
    run("--annotate out").succeeds();
    run("--annotate out -f csv").succeeds();
    assert_eq!(scratch.files("out/.haarscan-marks").len(), 3);
    scratch.fails(1, "blur photos -o out", "it is an outlined picture");
    scratch.write("out/a.jpg", "retouched");
    run("--annotate out").ends_with(1, CHANGED);
}

#[test]
fn the_file_on_standard_input_is_an_input_too() {
    let scratch = Scratch::with_photos();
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
    let scratch = Scratch::with_photos();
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
    let scratch = Scratch::with_photos();
    scratch.save("photos/A.jpg", &face());
    scratch.ok("detect photos --annotate out");
    // haarscan tests a directory by making this file and looking for it in upper case. The link
    // makes the directory seem to ignore case.
    scratch.link("out/.HAARSCAN-CASE.TMP", ".haarscan-case.tmp");
    scratch.fails(
        1,
        "detect photos --annotate out",
        "out/a.jpg is already an output of photos/A.jpg",
    );
}

#[cfg(unix)]
#[test]
fn an_output_is_no_more_readable_than_its_input() {
    let scratch = Scratch::with_photos();
    let arguments = "detect photos --annotate out --crop out --yolo out";
    scratch.ok(arguments);
    let usual = scratch.mode("out/b.jpg");
    scratch.set_mode("photos/a.jpg", 0o600);
    scratch.ok(arguments);
    assert_eq!(
        ["a.jpg", "a.jpg-1.jpg", "a.txt"].map(|name| scratch.mode(&format!("out/{name}"))),
        [0o600; 3]
    );
    assert_eq!([scratch.mode("out/b.jpg"), usual], [scratch.mode("photos/b.jpg"); 2]);

    let stdin = File::open(scratch.path("photos/a.jpg")).unwrap();
    Run::of(scratch.command("detect - --annotate piped.jpg").stdin(stdin)).succeeds();
    assert_eq!(scratch.mode("piped.jpg"), 0o600);
}

#[test]
fn a_resume_follows_a_folder_that_has_moved() {
    let scratch = Scratch::with_photos();
    let resume = |project: &str, input: &str| {
        let mut command = scratch.command(&format!("blur {input} -o out --records faces --resume"));
        Run::of(command.current_dir(scratch.path(project)))
    };
    let rename = |from, to| fs::rename(scratch.path(from), scratch.path(to)).unwrap();
    fs::create_dir(scratch.path("old")).unwrap();
    rename("photos", "old/photos");
    resume("old", "photos").succeeds();
    rename("old", "new");
    resume("new", "photos").succeeds();
    scratch.save("new/photos/a.jpg", &face().brighten(20));
    resume("new", "photos").succeeds();
    rename("new/photos", "new/renamed");
    resume("new", "renamed").succeeds();

    rename("new/renamed", "new/another");
    scratch.save("new/another/a.jpg", &face().brighten(-20));
    resume("new", "another").ends_with(1, "it was made from another input");
}

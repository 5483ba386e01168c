//! A resumed record counts only while its input is unchanged and its outputs exist.

use sha2::{Digest, Sha256};

use crate::run::{Run, box_record, paths, records};
use crate::scratch::{ASTRONAUT, Scratch, blank, face};

#[test]
fn a_completed_or_replaced_photo_is_searched_again_in_its_place() {
    let scratch = Scratch::new();
    scratch.write("in/a.jpg", &ASTRONAUT[..5000]);
    scratch.save("in/b.png", &blank());
    scratch.save("in/c.png", &face());
    let arguments = "detect in -o results --resume -v";
    scratch.ok_saying(arguments, "ends early");
    scratch.write("in/a.jpg", ASTRONAUT);
    scratch.save("in/b.png", &face());
    scratch.ok_saying(arguments, "in 2 of 2 images");
    assert_eq!(scratch.text("results"), scratch.ok("detect in").text());
    scratch.ok_saying(arguments, "in 0 of 0 images");
}

#[cfg(unix)]
#[test]
fn a_photo_is_known_to_have_changed_even_if_its_size_and_time_stay() {
    let scratch = Scratch::new();
    scratch.save("a.bmp", &face());
    let time = scratch.path("a.bmp").metadata().unwrap().modified().unwrap();
    scratch.ok("detect a.bmp -o results --resume");
    scratch.save("a.bmp", &face().fliph());
    scratch.open("a.bmp").set_modified(time).unwrap();
    scratch.ok("detect a.bmp -o results --resume");
    assert_eq!(scratch.text("results"), scratch.ok("detect a.bmp").text());
}

#[test]
fn deleted_outputs_are_made_again() {
    let scratch = Scratch::new();
    let arguments = "detect face.png blank.png -o results --resume --annotate out --crop out --yolo out --min-neighbors 0";
    scratch.ok(arguments);
    let (outputs, results) = (scratch.tree("out"), scratch.text("results"));
    for name in ["face.png", "face.png-2.png", "blank.txt"] {
        scratch.remove(&format!("out/{name}"));
        scratch.ok_saying(&format!("{arguments} -v"), " of 1 images");
        assert!(scratch.tree("out") == outputs, "{name}");
        assert_eq!(scratch.text("results"), results, "{name}");
    }
}

/// A kill can leave such a draft while a deleted picture is being made again.
#[test]
fn the_draft_of_an_output_that_exists_is_cleared() {
    let scratch = Scratch::new();
    let arguments = "detect face.png -o results --resume --annotate out --crop out --yolo out";
    scratch.ok(arguments);
    let (outputs, results) = (scratch.tree("out"), scratch.text("results"));
    for name in ["face.png", "face.png-1.png", "face.txt"] {
        let digest = u64::from_le_bytes(Sha256::digest(name).as_chunks().0[0]);
        scratch.write(&format!("out/.haarscan-{digest:016x}.tmp"), "half");
        scratch.ok(arguments);
        assert!(scratch.tree("out") == outputs, "{name}");
        assert_eq!(scratch.text("results"), results, "{name}");
    }
}

#[test]
fn the_outputs_of_earlier_inputs_stay_theirs() {
    let scratch = Scratch::new();
    scratch.save("a/1.png", &face());
    scratch.save("b/1.png", &blank());
    let resume = |input| format!("detect {input} -o results --resume --annotate out --yolo out");
    scratch.ok(&resume("a"));
    let outputs = scratch.tree("out");
    scratch.fails(1, &resume("b"), "1.png is already an output of a");
    scratch.save("a/1.jpg", &blank());
    scratch.fails(1, &resume("a"), "1.txt is already an output of a");
    assert!(scratch.tree("out") == outputs);
}

#[test]
fn another_image_under_the_same_name_is_searched() {
    let scratch = Scratch::new();
    let width = || {
        records(&scratch.text("results"))
            .iter()
            .map(|record| record["width"].clone())
            .collect::<Vec<_>>()
    };
    for (name, expected) in [("face.png", 110), ("blank.png", 40)] {
        scratch.pipe(scratch.read(name), "detect - -o results --resume").succeeds();
        assert_eq!(width(), [expected]);
    }
    scratch.remove("results");
    for (directory, picture) in [("one", face()), ("two", blank())] {
        scratch.save(&format!("{directory}/a.png"), &picture);
        let mut command = scratch.command("detect . -o ../results --resume");
        Run::of(command.current_dir(scratch.path(directory))).succeeds();
        assert_eq!(width(), [picture.width()]);
    }
    assert_eq!(paths(&scratch.text("results")), ["./a.png"]);
}

#[test]
fn a_line_that_a_person_wrote_is_never_dropped() {
    let edits: [fn(&str) -> String; 4] = [
        |record| record.replace("\"x\":", "\"x\":1"),
        |record| record.to_owned() + &record.replace("\"x\":", "\"x\":1"),
        |record| record.to_owned() + &box_record("face.png", [1, 2, 3, 4]),
        |record| box_record("./face.png", [1, 2, 3, 4]) + record,
    ];
    for (edit, first) in edits.into_iter().flat_map(|edit| [(edit, ""), (edit, " --resume")]) {
        let scratch = Scratch::new();
        scratch.ok(&format!("detect face.png -o results{first}"));
        let original = scratch.text("results");
        let corrected = edit(&original);
        scratch.write("results", &corrected);
        let arguments = "detect face.png blank.png -o results --resume";
        assert_eq!(scratch.run(arguments).code, 0);
        scratch.save("face.png", &blank());
        scratch.save("blank.png", &face());
        scratch.fails(1, arguments, "face.png: a new search differs from its record");
        assert_eq!(
            scratch.text("results"),
            corrected.clone() + scratch.ok("detect blank.png").text()
        );

        scratch.ok(&format!("{arguments} --overwrite"));
        scratch.ok(arguments);
        let results = scratch.text("results");
        let own = scratch.ok("detect face.png blank.png").text().to_owned();
        let written = corrected.lines().filter(|&line| line != original.trim_end());
        assert!(own.lines().chain(written).all(|line| results.contains(line)), "{results}");
    }
}

#[test]
fn an_edited_line_counts_again_if_a_new_search_agrees_with_it() {
    let scratch = Scratch::new();
    let arguments = "detect face.png -o results --resume --crop out -v";
    scratch.ok_saying(arguments, "of 1 images");
    let noted = scratch.text("results").replacen('{', "{\"name\": \"Eileen\", ", 1);
    scratch.write("results", &noted);
    scratch.write("face.png", scratch.read("face.png"));
    scratch.remove("out/face.png-1.png");
    scratch.ok_saying(arguments, "of 1 images");
    scratch.ok_saying(arguments, "of 0 images");
    assert_eq!((scratch.text("results"), scratch.files("out").len()), (noted, 1));
}

#[cfg(unix)]
#[test]
fn an_older_photo_that_is_moved_in_after_a_plain_run_is_searched() {
    let scratch = Scratch::new();
    scratch.ok("detect blank.png -o results");
    scratch.open("face.png").set_modified(std::time::UNIX_EPOCH).unwrap();
    // The file system's clock may tick only every few milliseconds.
    std::thread::sleep(std::time::Duration::from_millis(30));
    std::fs::rename(scratch.path("face.png"), scratch.path("blank.png")).unwrap();
    scratch.ok_saying("detect blank.png -o results --resume", "results.resume is missing");
    assert_eq!(scratch.text("results"), scratch.ok("detect blank.png").text());
}

#[test]
fn an_error_that_a_person_wrote_stays_while_haarscans_own_is_tried_again() {
    let scratch = Scratch::new();
    let arguments = "detect late.png blank.png -o results --resume";
    scratch.fails(1, arguments, "late.png");
    let note = "{\"path\":\"face.png\",\"error\":\"do not publish\"}\n";
    scratch.write("results", scratch.text("results") + note);
    scratch.fails(1, arguments, "late.png");
    scratch.save("late.png", &blank());
    scratch.ok(arguments);
    assert_eq!(paths(&scratch.text("results")), ["blank.png", "face.png", "late.png"]);
}

//! Which files are searched, and in what order.

use crate::scratch::{Scratch, blank, face};

#[test]
fn directories_are_searched_by_name_and_named_files_always() {
    let scratch = Scratch::new();
    for name in ["in/b.JPG", "in/a/z.png", "in/a.Tiff", "in/c/d/e.webp"] {
        scratch.save(name, &blank());
    }
    scratch.write("in/notes.txt", scratch.read("blank.png"));
    scratch.write("in/._b.JPG", "what macOS knows of b.JPG");
    let expected = ["in/notes.txt", "in/a/z.png", "in/a.Tiff", "in/b.JPG", "in/c/d/e.webp"];
    assert_eq!(scratch.ok_saying("detect in/notes.txt in", "passed over").paths(), expected);
}

#[cfg(windows)]
#[test]
fn wildcards_are_expanded_in_inputs_alone() {
    let scratch = Scratch::new();
    for name in ["[1] trip/b.PNG", "[1] trip/a.png", "[1] trip/c.bmp", "1 trip/d.png"] {
        scratch.save(name, &blank());
    }
    let run = scratch.ok("detect [1]?trip/*.png");
    assert_eq!(run.paths(), ["[1] trip/a.png", "[1] trip/b.PNG"]);
    assert_eq!(scratch.ok("detect [1]* --exclude *.png --exclude b.*").paths(), ["[1] trip/c.bmp"]);
    let run = scratch.fails(1, "detect *.gif face.png", "*.gif: ");
    assert_eq!(run.paths(), ["*.gif", "face.png"]);
}

#[test]
fn a_directory_without_images_is_worth_a_warning() {
    let scratch = Scratch::new();
    scratch.write("in/notes.txt", "");
    assert_eq!(scratch.ok_saying("detect in", "in: the directory holds no images").text(), "");
}

#[test]
fn a_bad_file_costs_one_record_and_one_line() {
    let scratch = Scratch::new();
    scratch.write("notes.jpg", "Dear diary");
    let run = scratch.fails(1, "detect notes.jpg missing.jpg face.png", "notes.jpg: not an image");
    let first = r#"{"path":"notes.jpg","error":"not an image format that haarscan reads"}"#;
    assert_eq!(run.text().lines().next(), Some(first));
    assert!(run.records()[1]["error"].is_string());
    assert!(run.records()[2]["detections"].is_array());
    assert_eq!(run.stderr.lines().count(), 2);
}

#[test]
fn lists_are_read_however_they_were_saved() {
    let scratch = Scratch::new();
    scratch.save("é 1.png", &blank());
    let utf16: Vec<_> =
        "\u{FEFF}é 1.png\r\nface.png\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (list, option) in [
        ("é 1.png\nface.png".as_bytes(), "--files-from"),
        ("\u{FEFF}é 1.png\r\n\r\nface.png\r\n".as_bytes(), "--files-from"),
        ("é 1.png \n  \n\tface.png\n".as_bytes(), "--files-from"),
        (&utf16, "--files-from"),
        ("é 1.png\0face.png\0".as_bytes(), "--files0-from"),
    ] {
        scratch.write("list", list);
        assert_eq!(scratch.ok(&format!("detect {option} list")).paths(), ["é 1.png", "face.png"]);
        let piped = scratch.pipe(list, &format!("detect blank.png {option} -"));
        assert_eq!(piped.paths(), ["blank.png", "é 1.png", "face.png"]);
    }
}

#[test]
fn a_listed_name_keeps_spaces_that_are_its_own() {
    let scratch = Scratch::new();
    scratch.save(" face.png", &blank());
    assert_eq!(scratch.pipe(" face.png\n", "detect --files-from -").paths(), [" face.png"]);
}

#[test]
fn standard_input_is_an_image() {
    let scratch = Scratch::new();
    let run = scratch.pipe(scratch.read("face.png"), "detect - --annotate out");
    assert_eq!(run.text(), scratch.ok("detect face.png").text().replace("face.png", "-"));
    assert_eq!(scratch.files("out"), ["stdin.jpg"]);
}

fn mixed_folder() -> Scratch {
    let scratch = Scratch::new();
    for number in 0..40 {
        match number % 4 {
            0 => scratch.save(&format!("in/{number:02}.jpg"), &face().thumbnail(70 + number, 200)),
            1 => scratch.write(&format!("in/{number:02}.png"), "broken"),
            _ => scratch.save(&format!("in/{number:02}.bmp"), &blank()),
        }
    }
    scratch
}

#[test]
fn threads_and_devices_change_no_byte() {
    let scratch = mixed_folder();
    let alone = scratch.run("detect in -j 1");
    assert_eq!(alone.records().len(), 40);
    for options in ["-j 16", "-j 3 -d auto"] {
        assert_eq!(scratch.run(&format!("detect in {options}")).text(), alone.text());
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_loops_end() {
    let scratch = Scratch::new();
    scratch.save("in/a.png", &blank());
    scratch.save("elsewhere/b.png", &blank());
    for (target, link) in
        [(".", "loop"), ("../elsewhere", "more"), ("gone", "dead"), ("gone", "x.jpg")]
    {
        scratch.link(&format!("in/{link}"), target);
    }
    let run = scratch.fails(1, "detect in", "in/x.jpg: ");
    assert_eq!(run.paths(), ["in/a.png", "in/more/b.png", "in/x.jpg"]);
}

/// The file systems of other platforms refuse such a name.
#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_survives() {
    use std::os::unix::ffi::OsStrExt;
    let (scratch, name) = (Scratch::new(), b"caf\xE9\n.png");
    let path = scratch.path("").join(std::ffi::OsStr::from_bytes(name));
    std::fs::write(path, scratch.read("face.png")).unwrap();
    scratch.write("list", name);
    let record = &scratch.ok("detect --files0-from list").records()[0];
    assert_eq!(record["path"], "caf\u{FFFD}\n.png");
    assert_eq!(record["path_bytes"], serde_json::json!(name));
    assert_eq!(scratch.ok("detect --files0-from list -l -0").stdout, b"caf\xE9\n.png\0");
    for _ in 0..2 {
        scratch.ok("detect --files0-from list -o results --resume");
    }
    assert_eq!(scratch.text("results").lines().count(), 1);
}

#[test]
fn a_piped_list_is_answered_line_by_line_with_outputs_too() {
    for (command, output) in [
        ("detect --annotate", "png"),
        ("blur --quick --records - -o", "png"),
        ("detect --crop", "png-1.png"),
        ("detect --yolo", "txt"),
    ] {
        let scratch = Scratch::new();
        let mut run = scratch.start(&format!("{command} out --files-from -"));
        for name in ["a", "b"] {
            scratch.save(&format!("{name}.png"), &face());
            assert!(run.ask(&format!("{name}.png")).contains("detections"));
            assert!(scratch.path(&format!("out/{name}.{output}")).exists());
        }
        run.finish().succeeds();
    }
}

#[cfg(unix)]
#[test]
fn folders_that_link_to_one_another_are_searched_once() {
    let scratch = Scratch::new();
    for from in 0..8 {
        scratch.save(&format!("in/{from}/a.png"), &blank());
        (0..8).for_each(|to| scratch.link(&format!("in/{from}/to-{to}"), &format!("../{to}")));
    }
    for root in ["in", "in/3"] {
        assert_eq!(scratch.ok_saying(&format!("detect {root}"), "links").records().len(), 8);
    }
}

#[test]
fn excluded_files_and_directories_are_left_out_as_by_gitignore() {
    let scratch = Scratch::new();
    for name in ["a.png", "b.bmp", "c.bmp", "#recycle/d.png", "x/a.png", "x/@eaDir/e.png"] {
        scratch.save(&format!("in/{name}"), &blank());
    }
    scratch.write("in/x/@eaDir/f.mov", "no word of this");
    let patterns = ["/a.png", "*.bmp", "!c.bmp", "@eaDir/", "#recycle"].join(" --exclude ");
    let run = scratch.ok(&format!("detect in in/b.bmp --exclude {patterns}"));
    assert_eq!(run.paths(), ["in/c.bmp", "in/x/a.png", "in/b.bmp"]);
    // A shell completes a path from the working directory.
    scratch.save("other/x/a.png", &blank());
    let run =
        scratch.ok("detect in other --hidden --exclude ./in/x/ --exclude in/*.bmp --exclude #*");
    assert_eq!(run.paths(), ["in/a.png", "other/x/a.png"]);
    scratch.fails(2, "detect in --exclude [a", "--exclude");
}

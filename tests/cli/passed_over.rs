//! Files that may hold faces, but are not searched, are reported.

use crate::scratch::{ASTRONAUT, Scratch, blank, encoded};

#[test]
fn each_kind_of_skipped_file_in_a_directory_is_reported_once() {
    let scratch = Scratch::new();
    scratch.save("in/a.png", &blank());
    scratch.write("in/download", scratch.read("face.png"));
    for name in ["a.MOV", "b/c.mp4", "a.cr2", "a.psd", "a.xmp", "notes.txt", "README"] {
        scratch.write(&format!("in/{name}"), "something");
    }
    let run = scratch.ok_saying("detect in", "in: passed over 2 videos, such as in");
    for words in ["1 raw file, in", "1 picture, in", "1 image or video, in"] {
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
    assert_eq!((run.stderr.lines().count(), run.paths()), (4, vec!["in/a.png".to_owned()]));
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_reported_because_it_may_have_led_to_photos() {
    let scratch = Scratch::new();
    scratch.link("album", "/unmounted/album");
    scratch.ok_saying("detect .", "1 broken link, ./album");
}

#[test]
fn originals_in_the_directory_for_pictures_are_not_searched() {
    let scratch = Scratch::new();
    scratch.save("in/a.png", &blank());
    scratch.save("in/best/b.png", &blank());
    for _ in 0..2 {
        let run = scratch
            .ok_saying("detect in --annotate in/best", "1 image that haarscan did not write");
        assert!(run.stderr.contains("b.png"));
        assert_eq!(run.paths(), ["in/a.png"]);
    }
}

#[test]
fn an_empty_list_is_worth_a_warning() {
    let scratch = Scratch::new();
    scratch.write("list", "\r\n");
    scratch.ok_saying("detect --files-from list", "list: the list names no inputs");
}

#[test]
fn cameras_rarer_extensions_are_taken_and_images_of_any_other_name_are_counted() {
    let scratch = Scratch::new();
    let jpeg = encoded(&blank(), image::ImageFormat::Jpeg);
    let video = [&b"YUV4MPEG2 W40 H30 Cmono\nFRAME\n"[..], &[1; 40 * 30]].concat();
    for (content, names) in [
        (&jpeg[..], "a.insp b.THM"),
        (&video, "c.360 d.LRF"),
        (ASTRONAUT, "e.dat f.jpg_original g.json"),
        (&encoded(&blank(), image::ImageFormat::Bmp), "h.1"),
        (&encoded(&blank(), image::ImageFormat::Pnm), "i.bak"),
        (b"\0\0\0\x14ftypqt  \0\0\0\0qt  ", "j.xyz song.m4a"),
        (b"BMW and P1 are text", "cars.txt theme.thm part.360"),
    ] {
        names.split(' ').for_each(|name| scratch.write(&format!("in/{name}"), content));
    }
    let run = scratch.ok_saying("detect in --all-frames", "passed over 6 images or videos");
    assert_eq!(run.paths(), ["in/a.insp", "in/b.THM", "in/c.360", "in/d.LRF"]);
    scratch.ok_saying("detect in", "passed over 2 videos");
}

#[test]
fn a_run_that_only_passes_files_over_fails() {
    let scratch = Scratch::new();
    scratch.write("raw/a.cr2", "something");
    for arguments in ["blur raw -o out", "detect raw", "detect raw --shard 2/2"] {
        scratch.fails(1, arguments, "1 raw file").ends_with(1, "nothing was searched");
    }
    scratch.ok_saying("detect raw face.png", "1 raw file");
    scratch.write("inbox/.git/config", "text");
    scratch.ok_saying("detect inbox", "holds no images");
    scratch.save("inbox/.private/a.png", &blank());
    scratch.fails(1, "detect inbox", "nothing was searched");
}

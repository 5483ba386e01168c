//! What is not searched, although it may hold faces, gets a word.

use crate::scratch::{Scratch, blank};

#[test]
fn a_walk_tells_of_each_kind_of_file_once() {
    let scratch = Scratch::new();
    scratch.save("in/a.png", &blank());
    scratch.write("in/download", scratch.read("face.png"));
    for name in ["a.MOV", "b/c.mp4", "a.cr2", "a.psd", "a.xmp", "notes.txt", "README"] {
        scratch.write(&format!("in/{name}"), "something");
    }
    let run = scratch.fails(0, "detect in", "in: passed over 2 videos, such as in");
    for words in ["1 raw file, in", "1 picture, in", "1 image, in"] {
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
    assert_eq!((run.stderr.lines().count(), run.paths()), (4, vec!["in/a.png".to_owned()]));
}

#[cfg(unix)]
#[test]
fn a_dangling_link_may_have_been_an_album() {
    let scratch = Scratch::new();
    scratch.link("album", "/unmounted/album");
    scratch.fails(0, "detect .", "1 broken link, ./album");
}

#[test]
fn originals_in_the_directory_for_pictures_are_not_searched() {
    let scratch = Scratch::new();
    scratch.save("in/a.png", &blank());
    scratch.save("in/best/b.png", &blank());
    for _ in 0..2 {
        let run =
            scratch.fails(0, "detect in --annotate in/best", "1 image that haarscan did not write");
        assert!(run.stderr.contains("b.png") && run.paths() == ["in/a.png"]);
    }
}

#[test]
fn an_empty_list_is_worth_a_warning() {
    let scratch = Scratch::new();
    scratch.write("list", "\r\n");
    scratch.fails(0, "detect --files-from list", "list: the list names no inputs");
}

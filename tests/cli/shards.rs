//! `--shard` divides the inputs among runs that share no state.

use crate::run::paths;
use crate::scratch::{Scratch, blank, face};

fn sorted(shards: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let mut all: Vec<_> = shards.into_iter().flatten().collect();
    all.sort();
    all
}

#[test]
fn shards_split_the_inputs_about_evenly_and_without_overlap() {
    let scratch = Scratch::new();
    (0..300).for_each(|number| {
        scratch.write(&format!("in/{number:03}/a.png"), scratch.read("blank.png"))
    });
    let whole = scratch.ok("detect in").paths();
    scratch.write("list", whole.join("\n"));
    for inputs in ["in", "--files-from list"] {
        let shards = [1, 2, 3]
            .map(|shard| scratch.ok(&format!("detect {inputs} --shard {shard}/3")).paths());
        assert!(shards.iter().all(|shard| (75..125).contains(&shard.len())));
        assert_eq!(sorted(shards), whole);
    }
}

/// Hosts with other systems or releases must agree, so these numbers may never change.
#[test]
fn a_files_shard_depends_only_on_its_path_below_its_input() {
    let scratch = Scratch::new();
    for (name, shard) in [("a.png", 209), ("2024/b.png", 471), ("été/May/c.png", 848)] {
        for root in ["in", "mount/other"] {
            scratch.save(&format!("{root}/{name}"), &blank());
            let found = scratch.ok(&format!("detect ./{root}/ --shard {shard}/1000")).paths();
            assert_eq!(found, [format!("./{root}/{name}")]);
        }
    }
}

#[test]
fn a_file_that_arrives_between_shards_moves_no_other() {
    let scratch = Scratch::new();
    let run = |shard| {
        scratch
            .ok(&format!("blur in -o out --quick --shard {shard}/2 --records part{shard} --resume"))
    };
    (1..=6).for_each(|number| scratch.save(&format!("in/{number}.png"), &blank()));
    run(1);
    scratch.save("in/0.png", &blank());
    run(2);
    assert!((1..=6).all(|number| scratch.path(&format!("out/{number}.png")).exists()));
    let parts = [1, 2].map(|shard| {
        run(shard);
        paths(&scratch.text(&format!("part{shard}")))
    });
    assert_eq!(sorted(parts), scratch.ok("detect in").paths());
}

#[test]
fn crops_among_the_inputs_are_no_inputs_of_another_shard() {
    let scratch = Scratch::with_photos();
    scratch.save("photos/c.jpg", &face());
    for _ in 0..2 {
        let shards = [1, 2].map(|shard| {
            scratch.ok(&format!("detect photos --crop photos --shard {shard}/2")).paths()
        });
        assert_eq!(sorted(shards), ["photos/a.jpg", "photos/b.jpg", "photos/c.jpg"]);
    }
    assert_eq!(scratch.files("photos").len(), 6);
}

#[test]
fn shards_that_share_a_directory_know_each_others_files() {
    let scratch = Scratch::new();
    (0..60).for_each(|number| scratch.write(&format!("in/{number}.png"), scratch.read("face.png")));
    for (command, count) in [("blur --quick -o", 3), ("blur --quick --style solid -o", 4)] {
        let start = |shard| scratch.start(&format!("{command} out in --shard {shard}/{count}"));
        let shards: Vec<_> = (1..=count).map(start).collect();
        shards.into_iter().for_each(|shard| _ = shard.finish().succeeds());
    }
    assert_eq!(scratch.files("out"), scratch.files("in"));
}

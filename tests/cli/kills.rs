//! Runs that are killed at random moments, and resumed.

use std::collections::BTreeSet;
use std::time::Duration;
use std::{fs, thread};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::run::paths;
use crate::scratch::{Scratch, blank, face};

struct Dice(TestRng);

impl Dice {
    fn new(seed: u8) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]))
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }
}

/// Kills a run `delay` microseconds after it starts, or after `has_begun` first holds. Says whether
/// it was still running.
fn kill(scratch: &Scratch, arguments: &str, has_begun: impl Fn() -> bool, delay: usize) -> bool {
    let mut run = scratch.start(arguments);
    while !has_begun() && run.child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(1));
    }
    thread::sleep(Duration::from_micros(delay as u64));
    run.child.kill().unwrap();
    !run.child.wait().unwrap().success()
}

#[test]
fn killed_at_random_moments_it_ends_with_one_record_and_picture_a_file() {
    let (scratch, mut dice) = (Scratch::new(), Dice::new(0));
    let (face, blank) = (scratch.read("face.png"), scratch.read("blank.png"));
    let names: Vec<_> =
        (0..2000).map(|number| format!("{}/{number:04}.png", number / 500)).collect();
    for (number, name) in names.iter().enumerate() {
        scratch.write(&format!("in/{name}"), if number % 20 == 0 { &face } else { &blank });
    }
    let arguments = "detect in -o results --resume --annotate out -j 4";
    let written = || fs::read_to_string(scratch.path("results")).unwrap_or_default();
    let mut kills_midway = 0;
    for round in 0..24 {
        // Every other kill comes during start-up, while the file is being rewritten.
        let (goal, longest) =
            if round % 2 == 0 { (written().len() + 1, 5_000) } else { (0, 60_000) };
        kill(&scratch, arguments, || written().len() >= goal, dice.below(longest));
        let written = written();
        let done = paths(&written[..written.rfind('\n').unwrap_or(0)]);
        assert!(done.iter().all(|path| scratch.path(&path.replacen("in", "out", 1)).exists()));
        kills_midway += usize::from((1..2000).contains(&done.len()));
    }
    assert!(kills_midway > 0, "no kill came in the middle of the run");
    scratch.ok(arguments);
    assert!(scratch.read("results") == scratch.ok("detect in").stdout);
    assert_eq!(scratch.files("out"), names);
}

const PHOTOS: usize = 90;

/// One of many photos with no face, one or two.
fn save_photo(scratch: &Scratch, number: usize, dice: &mut Dice) {
    let faces = dice.below(3) as u32;
    let mut photo = blank().resize_exact(110 * faces.max(1), 90, image::imageops::Nearest);
    (0..faces).for_each(|it| image::imageops::replace(&mut photo, &face(), (110 * it).into(), 0));
    scratch.save(&format!("in/{number:02}.png"), &photo.brighten(dice.below(30) as i32));
}

/// Replaces some photos, and deletes or edits some outputs. Adds the edited ones' content to
/// `edits`.
fn meddle(scratch: &Scratch, dice: &mut Dice, edits: &mut Vec<Vec<u8>>) {
    for _ in 0..12 {
        let number = dice.below(PHOTOS);
        let output = format!("out/{number:02}.{}", ["png", "txt", "png-1.png"][dice.below(3)]);
        let Ok(content) = fs::read(scratch.path(&output)) else { continue };
        match dice.below(3) {
            _ if edits.contains(&content) => {}
            0 => scratch.remove(&output),
            1 => save_photo(scratch, number, dice),
            _ => {
                let edited = [content, format!("edit {}", edits.len()).into()].concat();
                scratch.write(&output, &edited);
                edits.push(edited);
                // An edit stays in place for as long as its photo does.
                save_photo(scratch, number, dice);
            }
        }
    }
}

#[test]
fn kills_and_edits_end_in_the_tree_of_one_clean_run_and_the_kept_copies() {
    let detect = |place| {
        format!("detect in --annotate {place} --crop {place} --yolo {place} -j 3 -o {place}.jsonl")
    };
    for seed in 1..=3 {
        let (scratch, mut dice) = (Scratch::new(), Dice::new(seed));
        (0..PHOTOS).for_each(|number| save_photo(&scratch, number, &mut dice));
        let (resume, mut edits, mut kills) = (detect("out") + " --resume", Vec::new(), 0);
        let changed = || scratch.path("out").metadata().and_then(|it| it.modified()).ok();
        let labels = || scratch.files("out").iter().filter(|it| it.ends_with(".txt")).count();
        for round in 0..24 {
            // Waiting for labels gives even a busy machine some outputs to meddle with.
            let (before, goal) = (changed(), PHOTOS.min(5 * round));
            let has_begun = || round % 3 == 2 || (changed() != before && labels() >= goal);
            kills += usize::from(kill(&scratch, &resume, has_begun, dice.below(60_000)));
            meddle(&scratch, &mut dice, &mut edits);
        }
        assert!(kills > 0 && !edits.is_empty(), "seed {seed} tested nothing");
        assert_eq!(scratch.run(&resume).code, 0);

        scratch.ok(&detect("clean"));
        let (kept, tree) = (scratch.tree("out/.haarscan-kept"), scratch.tree("out"));
        let outputs = tree.iter().filter(|(name, _)| !name.starts_with(".haarscan-kept/"));
        let clean = scratch.tree("clean");
        let (outputs, clean) = (BTreeSet::from_iter(outputs), BTreeSet::from_iter(&clean));
        let differing: Vec<_> = outputs.symmetric_difference(&clean).map(|it| it.0).collect();
        assert!(differing.is_empty(), "seed {seed}: {differing:?}");
        assert_eq!(scratch.text("out.jsonl"), scratch.text("clean.jsonl"), "seed {seed}");
        assert!(
            kept.len() == edits.len()
                && kept.values().collect::<BTreeSet<_>>() == edits.iter().collect(),
            "seed {seed}"
        );
        assert!(!scratch.path(".haarscan-kept").exists(), "seed {seed}");
    }
}

//! Runs that are killed at random moments, and resumed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use memchr::memmem;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::run::{box_record, paths, slashed};
use crate::scratch::{Scratch, blank, face};

/// A seeded source of random numbers.
struct Random(TestRng);

impl Random {
    fn new(seed: u8) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]))
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }
}

/// Starts a run, and kills it `delay` microseconds after `has_begun` first returns true. Returns
/// whether the run was still going then.
fn kill(scratch: &Scratch, arguments: &str, has_begun: impl Fn() -> bool, delay: usize) -> bool {
    let mut run = scratch.start(arguments);
    while !has_begun() && run.child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(1));
    }
    thread::sleep(Duration::from_micros(delay as u64));
    run.child.kill().unwrap();
    // On Unix, a run that was killed has no code.
    let status = run.child.wait().unwrap();
    if cfg!(unix) { status.code().is_none() } else { !status.success() }
}

#[test]
fn after_random_kills_each_input_has_one_record_and_one_picture() {
    let scratch = Scratch::new();
    let mut random = Random::new(0);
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
        kill(&scratch, arguments, || written().len() >= goal, random.below(longest));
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

/// Saves the photo of this `number`, with a random brightness and up to two faces.
fn save_photo(scratch: &Scratch, number: usize, random: &mut Random) {
    let faces = random.below(3) as u32;
    let mut photo = blank().resize_exact(110 * faces.max(1), 90, image::imageops::Nearest);
    (0..faces)
        .for_each(|index| image::imageops::replace(&mut photo, &face(), (110 * index).into(), 0));
    scratch.save(&format!("in/{number:02}.png"), &photo.brighten(random.below(30) as i32));
}

/// Replaces some photos, and deletes or edits some outputs. Each edited output is added to `edits`.
fn change_files(scratch: &Scratch, random: &mut Random, edits: &mut BTreeMap<String, Vec<u8>>) {
    for _ in 0..12 {
        let number = random.below(PHOTOS);
        let output = format!("out/{number:02}.{}", ["png", "txt", "png-1.png"][random.below(3)]);
        let Ok(content) = fs::read(scratch.path(&output)) else { continue };
        match random.below(8) {
            _ if edits.contains_key(&output) => {}
            0..3 => scratch.remove(&output),
            3..7 => save_photo(scratch, number, random),
            _ => {
                let edited = [content, b"edited".into()].concat();
                scratch.write(&output, &edited);
                edits.insert(output, edited);
                // Only a new photo makes a run want to replace the edit.
                save_photo(scratch, number, random);
            }
        }
    }
}

#[test]
fn kills_lose_no_edit_and_end_in_the_tree_of_one_clean_run() {
    let detect = |place| {
        format!("detect in --annotate {place} --crop {place} --yolo {place} -j 3 -o {place}.jsonl")
    };
    for seed in 1..=3 {
        let scratch = Scratch::new();
        let mut random = Random::new(seed);
        (0..PHOTOS).for_each(|number| save_photo(&scratch, number, &mut random));
        let (resume, mut edits, mut kills) = (detect("out") + " --resume", BTreeMap::new(), 0);
        let changed =
            || scratch.path("out").metadata().and_then(|metadata| metadata.modified()).ok();
        let labels = || scratch.files("out").iter().filter(|name| name.ends_with(".txt")).count();
        for round in 0..24 {
            // Waiting for labels ensures that there are outputs to change, even on a busy machine.
            let (before, goal) = (changed(), PHOTOS.min(5 * round));
            let has_begun = || round % 3 == 2 || (changed() != before && labels() >= goal);
            kills += usize::from(kill(&scratch, &resume, has_begun, random.below(60_000)));
            change_files(&scratch, &mut random, &mut edits);
        }
        assert!(kills > 0, "seed {seed} tested nothing");
        assert!(!edits.is_empty(), "seed {seed} tested nothing");
        let refusals = scratch.fails(1, &resume, "in the way").stderr;
        assert!(
            refusals.lines().all(|line| edits.keys().any(|name| slashed(line).contains(name))),
            "{refusals}"
        );
        for (name, content) in &edits {
            assert!(scratch.read(name) == *content, "seed {seed}: {name}");
        }
        scratch.ok(&format!("{resume} --overwrite"));

        scratch.ok(&detect("clean"));
        assert_same_trees(&scratch, seed);
        // An image that had an error comes last.
        let [resumed, clean] = ["out.jsonl", "clean.jsonl"].map(|name| scratch.text(name));
        let mut resumed: Vec<_> = resumed.lines().collect();
        resumed.sort();
        assert!(resumed.into_iter().eq(clean.lines()), "seed {seed}");
    }
}

/// Checks that the directories `out` and `clean` hold the same files.
fn assert_same_trees(scratch: &Scratch, seed: u8) {
    let [outputs, clean] = ["out", "clean"].map(|place| BTreeSet::from_iter(scratch.tree(place)));
    let differing: Vec<_> = outputs.symmetric_difference(&clean).map(|file| &file.0).collect();
    assert!(differing.is_empty(), "seed {seed}: {differing:?}");
}

const COVER: &str = "--style solid --shape box";

/// A folder of photos, each with a face and with a secret that only a corrected record hides. The
/// photos are uncompressed, so a search for bytes finds any face or secret in a copy.
struct Album {
    scratch: Scratch,
    photos: usize,
    corrected: Vec<usize>,
}

impl Album {
    const SECRET_BOX: [i32; 4] = [100, 84, 8, 2];

    fn secret(number: usize) -> Vec<u8> {
        format!("the secret of photo {number:04}").into()
    }

    /// Part of one row of the face, which any cover replaces.
    fn face_bytes() -> Vec<u8> {
        face().crop_imm(35, 50, 12, 1).into_rgb8().into_raw()
    }

    fn save(&self, number: usize, random: &mut Random) {
        let mut pixels = face().into_rgb8().into_raw();
        pixels[3 * (84 * 110 + 100)..][..24].copy_from_slice(&Self::secret(number));
        pixels[..8].fill_with(|| random.below(256) as u8);
        self.scratch
            .write(&format!("in/{number}.ppm"), [b"P6\n110 90\n255\n".into(), pixels].concat());
    }

    fn grow(&mut self, count: usize, random: &mut Random) {
        (self.photos..self.photos + count).for_each(|number| self.save(number, random));
        self.photos += count;
    }

    /// Adds a box over the secret of one of the photos in `records`, and makes its copy again.
    fn correct(&mut self, records: &str, random: &mut Random) {
        let scratch = &self.scratch;
        let recorded = paths(&self.scratch.text(records));
        let input = &recorded[random.below(recorded.len())];
        let number = input["in/".len()..input.len() - ".ppm".len()].parse().unwrap();
        scratch.write(records, scratch.text(records) + &box_record(input, Self::SECRET_BOX));
        let arguments =
            format!("blur in -o out --boxes {records} {COVER} --exclude * --exclude !{number}.ppm");
        let delay = random.below(40_000);
        self.watching(|| (kill(scratch, &arguments, || true, delay), scratch.run(&arguments)))
            .1
            .succeeds();
        self.corrected.push(number);
    }

    /// Checks that no file under `out`, including drafts, shows a face or a corrected secret. The
    /// check repeats while `act` runs, and once more afterwards.
    fn watching<T>(&self, act: impl FnOnce() -> T) -> T {
        let secrets = self.corrected.iter().map(|&number| Self::secret(number));
        let hidden = Vec::from_iter(secrets.chain([Self::face_bytes()]));
        let is_over = AtomicBool::new(false);
        let look = || {
            for name in self.scratch.files("out") {
                let content =
                    fs::read(self.scratch.path(&format!("out/{name}"))).unwrap_or_default();
                assert!(
                    hidden.iter().all(|bytes| memmem::find(&content, bytes).is_none()),
                    "{name}"
                );
            }
        };
        let result = thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    look();
                    thread::sleep(Duration::from_millis(1));
                }
            });
            let result = act();
            is_over.store(true, Ordering::Relaxed);
            result
        });
        look();
        result
    }
}

#[test]
fn kills_corrections_and_a_growing_folder_leave_no_unblurred_byte_among_the_copies() {
    let search = format!("blur in -o out -c frontalface_alt2 -j 3 {COVER}");
    let shard = |number| format!("{search} --shard {number}/3 --records part{number} --resume");
    for seed in 1..=3 {
        let (mut random, mut kills) = (Random::new(seed), 0);
        let mut album = Album { scratch: Scratch::new(), photos: 0, corrected: Vec::new() };
        album.grow(30, &mut random);
        assert!(memmem::find(&album.scratch.read("in/0.ppm"), &Album::face_bytes()).is_some());
        for round in 0..30 {
            let scratch = &album.scratch;
            let part = 1 + random.below(3);
            let changed =
                || scratch.path("out").metadata().and_then(|metadata| metadata.modified()).ok();
            let (before, delay) = (changed(), random.below(20_000));
            let arguments = if round % 3 == 2 { search.clone() } else { shard(part) };
            // Every fifth run is left to finish, so that there are records to correct even on a
            // busy machine.
            kills += usize::from(album.watching(|| {
                kill(scratch, &arguments, || round % 5 > 0 && changed() != before, delay)
            }));

            // A shard that was left to finish has records that are up to date.
            if round % 5 == 0 && round % 3 != 2 {
                album.correct(&format!("part{part}"), &mut random);
            }
            let number = random.below(album.photos);
            match random.below(2) {
                _ if album.corrected.contains(&number) => {}
                0 => album.save(number, &mut random),
                _ => _ = fs::remove_file(album.scratch.path(&format!("out/{number}.ppm"))),
            }
            album.grow(random.below(3), &mut random);
        }
        assert!(kills > 0, "seed {seed} tested nothing");
        assert!(!album.corrected.is_empty(), "seed {seed} tested nothing");

        let scratch = &album.scratch;
        for run in album.watching(|| [1, 2, 3].map(|part| scratch.run(&shard(part)))) {
            run.succeeds();
        }
        let all = [1, 2, 3].map(|part| scratch.text(&format!("part{part}"))).concat();
        assert_eq!(all.lines().count(), album.photos + album.corrected.len(), "seed {seed}");
        scratch.write("all", all);
        scratch.ok(&format!("blur in -o clean --boxes all {COVER}"));
        assert_same_trees(scratch, seed);
    }
}

use std::sync::Arc;

use fearless_simd::dispatch;

use super::*;
use crate::compute::cpu::Cpu;
use crate::models::haar::cascade::{HaarTest, Stage, StagedCascade};
use crate::models::haar::cpu::layout::TILE;
use crate::models::haar::files::builtin;
use crate::models::haar::integrals::PlainIntegrals;
use crate::models::haar::made_up::made_up;
use crate::models::haar::plan::covered_size;
use crate::models::haar::rules::Window;
use crate::types::{Grey, Pyramid, Size};

const PYRAMIDS: [Pyramid; 2] = [Pyramid::Image, Pyramid::Integral { pixel_step: 1 }];

/// The top left corner of an image, as one tile.
struct TestTile {
    layout: Layout,
    extent: TileExtent,
    pixels: Vec<u16>,
    integrals: PlainIntegrals,
}

impl TestTile {
    fn new(rules: &Rules, image: &Grey, step: u32) -> Self {
        let (window, tilted) = (rules.cascade.window(), rules.cascade.has_tilted());
        let count =
            |image: u32, window: u32, tile: u32| (image - window + 1).min(tile).div_ceil(step);
        let windows = Size::new(
            count(image.size.width, window.width, TILE.width),
            count(image.size.height, window.height, TILE.height),
        );
        let size = covered_size(windows, step, window);

        let layout = Layout::of_tile(window, tilted);
        let mut pixels = vec![0; layout.rows * layout.pitch];
        for (y, row) in (0..size.height).zip(pixels.chunks_mut(layout.pitch)) {
            (0..size.width).zip(row).for_each(|(x, pixel)| *pixel = image.pixel(x, y).into());
        }
        let integrals = PlainIntegrals::new(size, tilted, |x, y| image.pixel(x, y));
        let extent = TileExtent { pixels: size, windows, step: step as usize };
        Self { layout, extent, pixels, integrals }
    }

    /// Whether the skip rule drops the window, by a run of rejections that begins within the tile.
    fn is_skipped(&self, rules: &Rules, origin: u32) -> bool {
        let ((x, y), step) = (self.layout.position(origin), self.extent.step);
        let passes = |x| {
            let window = self.integrals.window(rules, (x, y), 1);
            window
                .is_none_or(|window| rules.run_stage(&rules.cascade.stages()[0], &window).is_some())
        };
        (0..x).step_by(step).rev().position(passes).is_some_and(|run| run % 2 == 1)
    }

    /// How many windows there are, how many the sieve lets through, and how many are hits.
    /// Panics if it drops a hit that is not skipped, with any set of instructions.
    fn sift(&self, rules: &Rules, sieve: &Sieve) -> [usize; 3] {
        let is_hit = |&origin: &u32| {
            let window = self.integrals.window(rules, self.layout.position(origin), 1);
            let mut stages = rules.cascade.stages().iter();
            window
                .is_some_and(|window| stages.all(|stage| rules.run_stage(stage, &window).is_some()))
        };
        let hits: Vec<u32> = self.layout.origins(self.extent).into_iter().filter(is_hit).collect();
        let survivors = Cpu::with_each_instruction_set().map(|cpu| {
            let survivors = dispatch!(cpu.instructions, simd => {
                sieve.sift(simd, &self.pixels, self.extent, &mut Scratch::default())
            });
            let mut lost = hits.iter().filter(|hit| survivors.binary_search(hit).is_err());
            let skipped = lost.clone().count();
            let dropped =
                lost.find(|&&hit| !(rules.cascade.is_lbp() && self.is_skipped(rules, hit)));
            assert_eq!(dropped.map(|&hit| self.layout.position(hit)), None, "{cpu:?}");
            survivors.len() + skipped
        });
        [self.extent.windows.area(), survivors.max().unwrap(), hits.len()]
    }
}

/// The astronaut, so small that her face is about the size of a cascade's window.
fn small_photo() -> Grey<'static> {
    let photo = image::open("assets/astronaut.jpg").unwrap().thumbnail(116, 116).into_luma8();
    Grey { size: Size::new(116, 116), pixels: photo.into_raw().into() }
}

#[test]
fn the_sieve_rejects_nearly_every_window_of_a_photo_but_keeps_the_face() {
    let photo = small_photo();
    let haar = ["frontalface_alt", "frontalface_alt2", "frontalface_default"];
    let others = ["lbp_frontalface", "lefteye_2splits"].map(|name| (name, Pyramid::Image));
    for (name, pyramid) in
        haar.iter().flat_map(|&name| PYRAMIDS.map(|pyramid| (name, pyramid))).chain(others)
    {
        let rules = Rules::new(builtin(name), pyramid).unwrap();
        for step in [1, 2] {
            let tile = TestTile::new(&rules, &photo, step);
            let sieve = Sieve::new(&rules, tile.layout).expect("built-in cascades suit the sieve");
            let [windows, survivors, hits] = tile.sift(&rules, &sieve);
            assert!(hits > 0 || !name.contains("face"), "{name}, {pyramid:?}, step {step}");
            assert!(
                survivors - hits <= windows / 500,
                "{name}, {pyramid:?}: {survivors} of {windows}"
            );
        }
    }
}

#[test]
fn the_sieve_never_drops_a_hit_of_a_made_up_cascade() {
    let mut totals = [0; 3];
    let cases = made_up(200).filter(|case| case.settings.pyramid != Pyramid::Features);
    for (case, step) in cases.zip([1, 2, 2].into_iter().cycle()) {
        let (rules, tile) = (&case.rules[0], TestTile::new(&case.rules[0], &case.image, step));
        if let Some(sieve) = Sieve::new(rules, tile.layout) {
            totals
                .iter_mut()
                .zip(tile.sift(rules, &sieve))
                .for_each(|(total, count)| *total += count);
        }
    }
    let [windows, survivors, hits] = totals;
    assert!(hits > windows / 100, "{totals:?}");
    assert!(survivors < windows / 2, "{totals:?}");
}

/// Bright noise, with a standard deviation near the least that is sifted: rounding errors are at
/// their worst there.
fn bright_noise(rules: &Rules) -> Grey<'static> {
    let (size, range) = (Size::new(90, 60), if rules.is_ncv() { 4 } else { 36 });
    let noise = |at: u64| (at.wrapping_pow(3).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) % range;
    Grey { size, pixels: (0..size.area() as u64).map(|at| 255 - noise(at) as u8).collect() }
}

/// Thresholds in a file are seldom close enough to a window's feature for rounding to matter. Here
/// each cascade is one node, with its threshold within a rounding of some window's value.
#[test]
fn the_sieve_never_drops_a_hit_that_is_on_a_threshold() {
    let source = builtin("frontalface_default");
    for (pyramid, (index, node)) in PYRAMIDS.into_iter().cycle().zip((0..160).zip(source.nodes())) {
        let Test::Haar(test) = &node.test else { panic!("the cascade is Haar") };
        let rules = Rules::new(source.clone(), pyramid).unwrap();
        let tile = TestTile::new(&rules, &bright_noise(&rules), 1);
        let Some(window) = tile.integrals.window(&rules, (index % 60, index % 31), 1) else {
            continue;
        };
        let terms =
            test.rects.iter().map(|part| part.weight * (window.sum)(part.rect, false) as f32);
        let value = terms.sum::<f32>()
            * if rules.is_ncv() { 1.0 / window.norm } else { window.norm } as f32;

        for (threshold, passing_side) in [(value.next_up(), 1.0), (value.next_down(), -1.0)] {
            let test = Test::Haar(HaarTest { threshold, ..test.clone() });
            let stump = Tree::stump(test, passing_side, -passing_side);
            let stage = Stage { threshold: 0.0, trees: vec![stump] };
            let cascade = StagedCascade::new(source.window(), vec![stage]).unwrap();
            let rules = Rules::new(Arc::new(cascade), pyramid).unwrap();
            tile.sift(&rules, &Sieve::new(&rules, tile.layout).unwrap());
        }
    }
}

#[test]
fn measured_deviations_are_within_their_bound() {
    for pyramid in PYRAMIDS {
        let rules = Rules::new(builtin("frontalface_default"), pyramid).unwrap();
        let tile = TestTile::new(&rules, &bright_noise(&rules), 1);
        let mut scratch = Scratch::default();
        let sieve = Sieve::new(&rules, tile.layout).unwrap();
        dispatch!(Cpu::detect().instructions, simd => {
            sieve.sift(simd, &tile.pixels, tile.extent, &mut scratch)
        });
        let measured = aligned(&mut scratch.deviations, tile.layout.rows * tile.layout.pitch);

        let mut worst: f64 = 0.0;
        for origin in tile.layout.origins(tile.extent) {
            let window = tile.integrals.window(&rules, tile.layout.position(origin), 1);
            let measured = measured[origin as usize];
            if measured < bounds::min_deviation(&rules) {
                assert!(rules.is_ncv() || window.is_none(), "a window that is not flat is dropped");
            } else if let Some(Window { norm, .. }) = window {
                let area = rules.norm_rect().area() as f64;
                let exact = if rules.is_ncv() { norm } else { 1.0 / norm } / area;
                worst = worst
                    .max((exact * f64::from(deviation::UNIT) / f64::from(measured) - 1.0).abs());
            }
        }
        let part = worst / bounds::deviation_error(&rules);
        assert!((0.1..1.0).contains(&part), "{pyramid:?}: the worst error is {part} of the bound");
    }
}

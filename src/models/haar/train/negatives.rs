//! Mining the windows of the background that the stages so far still pass.

use std::ops::ControlFlow;

use fastrand::Rng;
use rayon::prelude::*;

use super::boost::MAX_SAMPLES;
use super::sample::{Sample, retain_passing};
use super::set::{Example, TrainingSet};
use crate::labels::{Label, overlap};
use crate::models::common::region::Region;
use crate::models::common::view::View;
use crate::models::haar::cascade::Stage;
use crate::models::haar::plan::{Level, Pass};
use crate::models::haar::search::LoadedCascades;
use crate::models::haar::{Input, Rules};
use crate::types::{Grey, Result};

/// The most windows that one round of mining keeps. They last for about four stages.
const MAX_POOL: usize = 16 * MAX_SAMPLES;
/// The number of photos in one round, which share the pool equally.
const PHOTOS_AT_ONCE: usize = 128;
/// The background has run out when fewer windows than this are left.
const MIN_POOL: usize = 20;
/// A large set is scanned once. A small one is scanned for further epochs, up to this many pixels
/// in all.
const SCANNED_PIXELS: f64 = 1.2e8;
const MAX_EPOCHS: f64 = 16.0;
/// A window that overlaps an object by this much is not background.
const OBJECT_OVERLAP: f64 = 0.4;

pub struct Negatives {
    /// The windows that all stages so far pass, in random order.
    pub pool: Vec<Sample>,
    /// An estimate of the share of all background windows that pass.
    pub passing: f64,
    /// The value of `passing` at which the background is expected to run out. It serves to estimate
    /// the progress.
    pub final_passing: f64,
    scans: usize,
    max_scans: usize,
}

/// A window's level, and its corner there.
type Position = (usize, u32, u32);

/// One photo as a scan sees it.
struct PhotoPyramid<'a> {
    set: &'a TrainingSet<'a>,
    boxes: &'a [Label],
    grey: &'a Grey<'a>,
    view: View,
    levels: Vec<Level>,
}

impl Negatives {
    /// Draws random windows for the first stages, which pass too many windows for a scan to list.
    pub fn draw(set: &TrainingSet, rng: &mut Rng) -> Result<Self> {
        let (photos, count) = (set.training.iter().take(PHOTOS_AT_ONCE), set.training.len());
        let quota = MAX_POOL / photos.len();
        let mut pool = gather(photos, rng, |example, rng| {
            let grey = set.pixels(example)?;
            let pyramid = PhotoPyramid::new(set, example, &grey, 0, rng)?;
            // Most windows of a plain scene are too flat to count.
            Ok(pyramid.cut(pyramid.random_positions(rng).take(20 * quota), quota))
        })?;
        rng.shuffle(&mut pool);
        let pixels: f64 = set.training.iter().map(|photo| photo.size.area() as f64).sum();
        let epochs = (SCANNED_PIXELS / pixels).clamp(1.0, MAX_EPOCHS);
        let max_scans = (epochs * count as f64) as usize;
        let final_passing = MIN_POOL as f64 / (epochs * pixels);
        Ok(Self { pool, passing: 1.0, final_passing, scans: 0, max_scans })
    }

    pub fn are_enough(&self) -> bool {
        self.pool.len() >= MIN_POOL
    }

    pub fn retain_passing(&mut self, rules: &Rules, stage: &Stage) {
        let before = self.pool.len();
        retain_passing(&mut self.pool, rules, stage);
        self.passing *= self.pool.len().max(1) as f64 / before as f64;
    }

    /// Scans further photos until the pool has enough windows for a stage, or no photo is left.
    pub fn refill(
        &mut self,
        set: &TrainingSet,
        cascade: &LoadedCascades,
        rng: &mut Rng,
    ) -> Result<()> {
        let photos = &set.training;
        let at_once = photos.len().min(PHOTOS_AT_ONCE);
        while self.pool.len() < MAX_SAMPLES && self.scans < self.max_scans {
            let scans = self.scans..self.max_scans.min(self.scans + at_once);
            self.scans = scans.end;
            self.pool.extend(gather(scans, rng, |scan, rng| {
                let example = &photos[scan % photos.len()];
                let grey = set.pixels(example)?;
                let pyramid = PhotoPyramid::new(set, example, &grey, scan / photos.len(), rng)?;
                Ok(pyramid.cut(pyramid.hits(cascade, rng)?.into_iter(), MAX_POOL / at_once))
            })?);
            rng.shuffle(&mut self.pool);
        }
        Ok(())
    }
}

/// What `cut` gives for each of the `items`, in their order, whichever thread takes it.
fn gather<T: Send>(
    items: impl Iterator<Item = T>,
    rng: &mut Rng,
    cut: impl Fn(T, &mut Rng) -> Result<Vec<Sample>> + Sync,
) -> Result<Vec<Sample>> {
    let jobs: Vec<_> = items.map(|item| (item, rng.fork())).collect();
    let samples = jobs.into_par_iter().with_max_len(1).map(|(item, mut rng)| cut(item, &mut rng));
    Ok(samples.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

impl<'a> PhotoPyramid<'a> {
    /// Each `epoch` gives new windows: it mirrors the photo or turns it upside down, and takes
    /// other scales.
    fn new(
        set: &'a TrainingSet,
        example: &'a Example,
        grey: &'a Grey,
        epoch: usize,
        rng: &mut Rng,
    ) -> Result<Self> {
        let turned = View::turned(grey.size, &[180.0])?[epoch / 2 % 2];
        let view = if epoch % 2 == 1 { turned.mirrored() } else { turned };
        let levels = set.levels(view.size, 1.1 + 0.1 * rng.f64());
        Ok(Self { set, boxes: &example.labelled.boxes, grey, view, levels })
    }

    /// An endless sequence of windows, each as likely as any other. It is empty if the photo has
    /// none.
    fn random_positions(&self, rng: &mut Rng) -> impl Iterator<Item = Position> {
        let ends = self.levels.iter().scan(0, |end, level| {
            *end += level.grid.area() as u64;
            Some(*end)
        });
        let ends: Vec<_> = ends.collect();
        std::iter::from_fn(move || {
            let number = rng.u64(..*ends.last().filter(|&&windows| windows > 0)?);
            let index = ends.partition_point(|&end| end <= number);
            let Level { grid, step, .. } = self.levels[index];
            Some((index, step * rng.u32(..grid.width), step * rng.u32(..grid.height)))
        })
    }

    /// The windows that the `cascade` passes, in a random order that is the same on every device.
    fn hits(&self, cascade: &LoadedCascades, rng: &mut Rng) -> Result<Vec<Position>> {
        let (backend, region) = (&cascade.backend, Region::whole(self.grey.size));
        let tile_shape = |level: &Level| backend.tile_shape(0, level);
        let pass = Pass::new(self.view, 0, self.levels.clone(), &region, tile_shape);
        let mut positions = Vec::new();
        if !pass.tiles.is_empty() {
            let input = Input { frame: self.grey.image().into(), equalize: false };
            backend.scan(input, &[pass], &mut |_, hits| {
                positions.extend(hits.iter().map(|hit| (hit.level, hit.x, hit.y)));
                ControlFlow::Continue(())
            })?;
        }
        positions.sort_unstable();
        rng.shuffle(&mut positions);
        Ok(positions)
    }

    /// The first `quota` windows at `positions` that are background, and that the scan would try.
    fn cut(&self, positions: impl Iterator<Item = Position>, quota: usize) -> Vec<Sample> {
        let is_background = |&(index, x, y): &Position| {
            let bounds = self.view.window_in_image(self.levels[index].window_at(x, y)).bounds();
            self.boxes
                .iter()
                .all(|label| overlap(bounds, label.bounds, label.is_crowd) < OBJECT_OVERLAP)
        };
        let window = self.set.window();
        let sample = |(index, x, y): Position| {
            let level = &self.levels[index];
            Sample::new(window, level.window_pixels(self.grey, &self.view, (x, y), window))
        };
        let samples = positions.filter(is_background).map(sample);
        samples.filter(|sample| sample.passes(&self.set.rules, &[])).take(quota).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::Processor;
    use crate::compute::cpu::Cpu;
    use crate::media::{DecodeOptions, Photo};
    use crate::models::haar::files::builtin;
    use crate::models::haar::train::{Trainer, load};

    #[test]
    fn each_hit_of_the_scan_passes_again_when_it_is_cut_out() {
        let photo = Photo::open("assets/astronaut.jpg", DecodeOptions::default()).unwrap();
        let (grey, trainer, example) =
            (photo.image().to_grey(), Trainer::default(), Example::default());
        for (name, epoch) in
            [("frontalface_alt", 0), ("frontalface_alt", 3), ("lbp_frontalface", 1)]
        {
            let (whole, rng) = (builtin(name), &mut Rng::with_seed(1));
            let stages = &whole.stages()[..8];
            let cascade = load(whole.window(), stages, &Processor::Cpu(Cpu::detect())).unwrap();
            let set = TrainingSet::new(&trainer, cascade.rules[0].clone(), Default::default());
            let pyramid = PhotoPyramid::new(&set, &example, &grey, epoch, rng).unwrap();
            let hits = pyramid.hits(&cascade, rng).unwrap();
            let samples = pyramid.cut(hits.iter().copied(), usize::MAX);
            assert!(hits.len() > 100, "{name}: {}", hits.len());
            assert_eq!(
                samples.iter().filter(|sample| sample.passes(&set.rules, stages)).count(),
                hits.len()
            );
        }
    }
}

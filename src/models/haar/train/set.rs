//! The photos to train on. They are checked, divided into those to learn from and those to hold
//! back, and kept in memory as far as they fit.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use rayon::prelude::*;

use super::boxes::{BoxSizes, Flaw, report_flaws};
use super::features::random_test;
use super::sample::{Jitter, Sample};
use super::{OnProgress, Trainer, TrainingProgress};
use crate::compute::fit_to_container;
use crate::labels::{Label, LabelledPhoto, Labels, photos_below};
use crate::media::{DecodeOptions, Decoder, Source, Warning};
use crate::models::haar::Rules;
use crate::models::haar::cascade::{Stage, StagedCascade, Tree};
use crate::models::haar::plan::Level;
use crate::types::{Error, Grey, Kind, Pyramid, Rect, Result, Settings, Size};

/// Photos beyond this are decoded again whenever they are needed.
const MAX_KEPT_BYTES: u64 = 384 << 20;
/// One photo in this many is held back, up to [`MAX_HELD_BACK`], which is enough to measure with.
const HOLD_BACK_EVERY: usize = 5;
const MAX_HELD_BACK: usize = 200;
/// About this many jittered windows are cut from the objects.
const POSITIVES: f64 = 12_000.0;
/// In a level with more pixels than this, windows far smaller than any object are not worth the
/// scan.
const LARGE_LEVEL: usize = 1 << 20;

pub struct TrainingSet<'a> {
    trainer: &'a Trainer,
    /// The rules of a blank cascade of the right window and kind, since no stage exists at first.
    pub rules: Rules,
    /// The minimum size for a search that is to find the set's objects.
    pub min_size: Size,
    /// The photos to learn from, in random order.
    pub training: Vec<Example>,
    pub held_back: Vec<Example>,
}

/// One photo.
#[derive(Default)]
pub struct Example {
    /// The photo's labels. A background has only a name.
    pub labelled: LabelledPhoto,
    path: PathBuf,
    /// The photo that a cut-out is pasted on.
    backdrop: Option<PathBuf>,
    /// Whether a cut-out's border is repeated outwards; [`pasted`] says why.
    extends_border: bool,
    is_held_back: bool,
    pub size: Size,
    /// The decoded photo, if there was room to keep it.
    kept: Option<Grey<'static>>,
}

/// The results of reading a photo for the first time.
#[derive(Default)]
struct FirstReading {
    faults: Vec<String>,
    flaws: Vec<(Flaw, String)>,
    positives: Vec<Sample>,
}

impl<'a> TrainingSet<'a> {
    /// A set that has no photos yet.
    pub fn new(trainer: &'a Trainer, rules: Rules, min_size: Size) -> Self {
        Self { trainer, rules, min_size, training: Vec::new(), held_back: Vec::new() }
    }

    /// Reads and checks each photo. Also returns jittered windows of the objects that are not held
    /// back.
    pub fn read(
        trainer: &'a Trainer,
        labels: &Labels,
        rng: &mut Rng,
        on_progress: OnProgress,
    ) -> Result<(Self, Vec<Sample>)> {
        let mut examples = examples(trainer, labels, rng)?;
        let sizes = BoxSizes::new(examples.iter().flat_map(|example| &example.labelled.boxes));
        let window = sizes.window(trainer.window)?;
        // The size of a cut-out says nothing of the object's size in photos.
        let min_size = if labels.are_cut_outs { Size::default() } else { sizes.min_size(window) };
        let rules = blank_rules(window, trainer.features, rng)?;
        let mut set = Self::new(trainer, rules, min_size);

        let (copies, kept_bytes) = (POSITIVES / sizes.count() as f64, AtomicUsize::new(0));
        let (count, seeds) = (examples.len(), Vec::from_iter(examples.iter().map(|_| rng.fork())));
        let readings = examples.par_iter_mut().zip(seeds).map(|(example, mut rng)| {
            trainer.stop.check()?;
            on_progress(TrainingProgress::Photo(count));
            Ok(set.first_reading(labels, example, copies, &kept_bytes, &mut rng))
        });
        let mut all = FirstReading::default();
        for reading in readings.collect::<Result<Vec<_>>>()? {
            all.faults.extend(reading.faults);
            all.flaws.extend(reading.flaws);
            all.positives.extend(reading.positives);
        }
        Error::check_no_faults(all.faults)?;
        report_flaws(labels, sizes.count(), all.flaws)?;
        if all.positives.len() < POSITIVES as usize / 20 {
            return Err(
                labels.refusal("too few objects are left beside the photos that are held back")
            );
        }
        (set.held_back, set.training) =
            examples.into_iter().partition(|example| example.is_held_back);
        rng.shuffle(&mut set.training);
        Ok((set, all.positives))
    }

    /// Checks one photo, and cuts out each of its objects `copies` times on average.
    fn first_reading(
        &self,
        labels: &Labels,
        example: &mut Example,
        copies: f64,
        kept_bytes: &AtomicUsize,
        rng: &mut Rng,
    ) -> FirstReading {
        let (photo, mut reading) = (&example.labelled, FirstReading::default());
        let (grey, warnings) = match example.decode(self.trainer) {
            Ok(decoded) => decoded,
            Err(error) => {
                return FirstReading {
                    faults: vec![labels.fault(photo, photo.line, error)],
                    ..reading
                };
            }
        };
        for warning in &warnings {
            log::warn!("{}", labels.fault(photo, photo.line, warning));
        }
        reading.faults = labels.size_faults(photo, grey.size);
        for label in photo.boxes.iter().filter(|label| !label.is_crowd) {
            if let Some(flaw) = Flaw::of(label, &grey, &self.rules) {
                let message = labels.box_fault(photo, label, &flaw.cause(self.window()));
                reading.flaws.push((flaw, message));
            } else if !example.is_held_back {
                let jitters = (0..(copies + rng.f64()) as usize)
                    .map(|_| Jitter::random(self.trainer.mirror, rng));
                let samples =
                    jitters.map(|jitter| Sample::of_object(&grey, label, self.window(), jitter));
                reading.positives.extend(samples.filter(|sample| sample.passes(&self.rules, &[])));
            }
        }
        example.size = grey.size;
        if kept_bytes.fetch_add(grey.size.area(), Ordering::Relaxed) + grey.size.area()
            <= fit_to_container(MAX_KEPT_BYTES) as usize
        {
            example.kept = Some(grey);
        }
        reading
    }

    pub fn has_cut_outs(&self) -> bool {
        self.held_back.iter().any(|example| example.backdrop.is_some())
    }

    pub fn window(&self) -> Size {
        self.rules.cascade.window()
    }

    /// The levels to take negatives from. Small windows count too, as `detect` tries them by
    /// default.
    pub fn levels(&self, view: Size, scale_factor: f64) -> Vec<Level> {
        let settings = Settings::default().with_scale_factor(scale_factor);
        let mut levels = Level::all(view, self.window(), &settings);
        levels.retain(|level| {
            level.size.area() <= LARGE_LEVEL || self.min_size.fits_in(level.footprint)
        });
        levels
    }

    /// The photo, from memory or decoded again. This fails once the training is stopped.
    pub fn pixels<'b>(&self, example: &'b Example) -> Result<Cow<'b, Grey<'static>>> {
        self.trainer.stop.check()?;
        Ok(match &example.kept {
            Some(grey) => Cow::Borrowed(grey),
            None => {
                let decoded = example.decode(self.trainer);
                Cow::Owned(decoded.map_err(|error| error.about(example.path.display()))?.0)
            }
        })
    }
}

/// The labelled photos and the backgrounds, of which some are marked as held back.
fn examples(trainer: &Trainer, labels: &Labels, rng: &mut Rng) -> Result<Vec<Example>> {
    if !labels.are_cut_outs {
        labels.check_objects().and_then(|()| labels.check_present())?;
    }
    let example = |labelled: LabelledPhoto| Example {
        path: labels.path(&labelled),
        labelled,
        ..Example::default()
    };
    let (mut with_boxes, mut backgrounds): (Vec<_>, Vec<_>) =
        (labels.photos.iter().cloned().map(example)).partition(|example| {
            labels.are_cut_outs || example.labelled.boxes.iter().any(|label| !label.is_crowd)
        });
    for path in trainer.backgrounds.as_deref().map(photos_below).transpose()?.unwrap_or_default() {
        let labelled = LabelledPhoto { name: path.clone(), ..LabelledPhoto::default() };
        backgrounds.push(Example { labelled, path, ..Example::default() });
    }
    if with_boxes.len() < 2 {
        return Err(
            labels.refusal("too few photos have objects: one must be held back to measure with")
        );
    }
    for (group, least) in [(&mut with_boxes, 1), (&mut backgrounds, 0)] {
        let mut order = Vec::from_iter(0..group.len());
        rng.shuffle(&mut order);
        order.truncate((group.len() / HOLD_BACK_EVERY).clamp(least, MAX_HELD_BACK));
        order.into_iter().for_each(|index| group[index].is_held_back = true);
    }
    if labels.are_cut_outs {
        if backgrounds.is_empty() {
            return Err(labels
                .refusal("a folder of cut-outs needs --backgrounds, with photos that show none"));
        }
        let paste = |(index, example): (usize, &mut Example)| {
            // If possible, a cut-out and its backdrop are both held back, or neither is.
            let in_turn =
                backgrounds.iter().cycle().skip(index % backgrounds.len()).take(backgrounds.len());
            let backdrop = in_turn.min_by_key(|other| other.is_held_back != example.is_held_back);
            example.extends_border = index % 2 == 0;
            example.make_cut_out(trainer, backdrop.map(|other| other.path.clone()))
        };
        with_boxes.par_iter_mut().enumerate().try_for_each(paste)?;
    }
    with_boxes.append(&mut backgrounds);
    Ok(with_boxes)
}

fn blank_rules(window: Size, features: Kind, rng: &mut Rng) -> Result<Rules> {
    if !matches!(features, Kind::Haar | Kind::Lbp) {
        return Err(Error::Settings(format!("a {} cannot be trained", features.noun())));
    }
    let trees = vec![Tree::stump(random_test(window, features == Kind::Lbp, rng), 0.0, 0.0)];
    Rules::new(
        Arc::new(StagedCascade::new(window, vec![Stage { threshold: 0.0, trees }])?),
        Pyramid::Image,
    )
}

impl Example {
    /// Makes the photo a cut-out, which is pasted on `backdrop` whenever it is decoded. It lies
    /// half its own size from the top left corner.
    fn make_cut_out(&mut self, trainer: &Trainer, backdrop: Option<PathBuf>) -> Result<()> {
        trainer.stop.check()?;
        let decoded = self.decode(trainer).map_err(|error| error.about(self.path.display()))?;
        let Size { width, height } = decoded.0.size;
        let bounds = Rect::new(width as i32 / 2, height as i32 / 2, width, height).bounds();
        (self.labelled.boxes, self.backdrop) =
            (vec![Label { bounds, ..Label::default() }], backdrop);
        Ok(())
    }

    fn decode(&self, trainer: &Trainer) -> Result<(Grey<'static>, Vec<Warning>)> {
        let open = |path: &PathBuf, picture| {
            let options =
                DecodeOptions { max_pixels: trainer.max_pixels, picture, ..<_>::default() };
            Decoder::new(options).decode(Source::file(path))
        };
        let photo = open(&self.path, self.backdrop.is_some())?;
        let grey = photo.image().to_grey();
        let grey = match &self.backdrop {
            None => Grey { size: grey.size, pixels: grey.pixels.into_owned().into() },
            Some(path) => {
                let backdrop = open(path, false).map_err(|error| error.about(path.display()))?;
                pasted(
                    &grey,
                    &photo.picture().to_luma_alpha8(),
                    &backdrop.image().to_grey(),
                    self.extends_border,
                )
            }
        };
        Ok((grey, photo.warnings().to_vec()))
    }
}

/// The `object` on a `backdrop`, which is repeated if it is too small. A jittered window reaches
/// past the object, where a real photo may have an edge or go on smoothly. So that a cascade relies
/// on neither, the border of every second object is repeated outwards.
fn pasted(
    object: &Grey,
    alpha: &image::GrayAlphaImage,
    backdrop: &Grey,
    extends_border: bool,
) -> Grey<'static> {
    let (Size { width, height }, behind) = (object.size, backdrop.size);
    let size = Size::new(behind.width.max(2 * width), behind.height.max(2 * height));
    let within = |at: u32, side: u32| {
        let margin = if extends_border { side / 4 } else { 0 };
        (side / 2 - margin..side / 2 + side + margin)
            .contains(&at)
            .then(|| at.saturating_sub(side / 2).min(side - 1))
    };
    let pixel = |x: u32, y: u32| {
        let behind = backdrop.pixel(x % behind.width, y % behind.height);
        let Some((x, y)) = within(x, width).zip(within(y, height)) else { return behind };
        let opacity = u32::from(alpha[(x, y)][1]);
        ((u32::from(object.pixel(x, y)) * opacity + u32::from(behind) * (255 - opacity)) / 255)
            as u8
    };
    let rows = (0..size.height).flat_map(|y| (0..size.width).map(move |x| (x, y)));
    Grey { size, pixels: rows.map(|(x, y)| pixel(x, y)).collect() }
}

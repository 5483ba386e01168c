//! Training a cascade, stage by stage.
//!
//! A [`set`] of photos gives jittered copies of its objects, and [`negatives`]: the background that
//! the stages so far still pass. Each new stage is [`boost`]ed from random [`features`] to tell the
//! two apart, until the photos that are [`held_back`] show no more gain. Each piece of work has a
//! seed of its own, and each verdict on a window is that of the detector's [`Rules`], so neither
//! the threads nor the device change the result.

mod boost;
mod boxes;
mod features;
mod held_back;
mod negatives;
mod sample;
mod set;

use std::path::PathBuf;
use std::sync::Arc;

use fastrand::Rng;

use super::cascade::{Stage, StagedCascade};
use super::search::LoadedCascades;
use super::{Rules, open_backend};
use crate::compute::cpu::threads::Threads;
use crate::compute::{Processor, Stop};
use crate::labels::{Evaluation, Labels};
use crate::media::DecodeOptions;
use crate::types::{Error, Kind, Pyramid, Result, Settings, Size};
use held_back::HeldBack;
use negatives::Negatives;
use sample::{Sample, retain_passing};
use set::TrainingSet;

const MAX_STAGES: usize = 50;
/// The most stages when the user gives no number. Each stage costs time and loses a few objects,
/// and after this many hardly any background passes.
const MAX_CHOSEN_STAGES: usize = 30;

type OnProgress<'a> = &'a (dyn Fn(TrainingProgress) + Sync);

/// How to train a Haar or LBP cascade. Start from [`Trainer::default`], and change its fields.
///
/// ```no_run
/// use haarscan::{Device, Labels, Trainer};
///
/// let training = Trainer::default().train(&Labels::read("labels.jsonl")?, Device::Auto, drop)?;
/// std::fs::write("plates.xml", training.cascade.to_xml()?)?;
/// # Ok::<(), haarscan::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trainer {
    /// [`Kind::Haar`], or [`Kind::Lbp`], which also finds objects of low contrast.
    pub features: Kind,
    /// The size of the smallest object that the cascade will find. By default it is chosen from the
    /// boxes.
    pub window: Option<Size>,
    /// The number of stages, up to 50. By default, training ends when more stages no longer help.
    pub stages: Option<usize>,
    /// Whether an object's mirror image is an object too.
    pub mirror: bool,
    /// The same seed gives the same cascade.
    pub seed: u64,
    /// A folder of more photos, which show no object. A set of cut-outs needs one.
    pub backgrounds: Option<PathBuf>,
    /// The [limit](DecodeOptions::max_pixels) on each photo.
    pub max_pixels: u64,
    /// The threads to work on, in place of rayon's current pool.
    pub threads: Option<Threads>,
    /// A handle that ends the training early.
    pub stop: Stop,
}

/// How far training has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum TrainingProgress {
    /// One more photo has been read. The value is the number of photos in all.
    Photo(usize),
    /// The set is fit to train on, and the first stage begins.
    Checked,
    /// A stage is done.
    Stage {
        /// The stage's number, counted from 1.
        number: usize,
        /// The share of the background's windows that the stages so far pass.
        passing: f64,
        /// An estimate of the share of the training that is done.
        done: f64,
    },
}

impl Default for Trainer {
    fn default() -> Self {
        Self {
            features: Kind::Haar,
            window: None,
            stages: None,
            mirror: true,
            seed: 0,
            backgrounds: None,
            max_pixels: DecodeOptions::default().max_pixels,
            threads: None,
            stop: Stop::default(),
        }
    }
}

impl Trainer {
    pub(crate) fn run(
        &self,
        labels: &Labels,
        processor: &Processor,
        on_progress: OnProgress,
    ) -> Result<(StagedCascade, Settings, Option<Evaluation>)> {
        Error::check_range("the number of stages", self.stages.unwrap_or(1), 1..=MAX_STAGES)?;
        let mut rng = Rng::with_seed(self.seed);
        let (set, positives) = TrainingSet::read(self, labels, &mut rng, on_progress)?;
        on_progress(TrainingProgress::Checked);
        let negatives = Negatives::draw(&set, &mut rng)?;
        if !negatives.are_enough() {
            return Err(
                labels.refusal("the photos show too little besides the objects; add --backgrounds")
            );
        }
        let (stages, held_back) = (Vec::new(), HeldBack::new(&set));
        let mut run =
            TrainingRun { trainer: self, set: &set, positives, negatives, stages, held_back, rng };
        match run.add_stages(processor, on_progress) {
            Ok(()) if self.stages.is_none() => {
                run.stages.truncate(run.held_back.best_stages().unwrap_or(usize::MAX));
            }
            Err(Error::Cancelled) if !run.stages.is_empty() => {}
            outcome => outcome?,
        }
        let (settings, evaluation) = run.held_back.recommendation(run.stages.len());
        Ok((StagedCascade::new(set.window(), run.stages)?, settings, evaluation))
    }
}

/// A training in progress. Its positives and negatives pass all its stages.
struct TrainingRun<'a> {
    trainer: &'a Trainer,
    set: &'a TrainingSet<'a>,
    positives: Vec<Sample>,
    negatives: Negatives,
    stages: Vec<Stage>,
    held_back: HeldBack<'a>,
    rng: Rng,
}

impl TrainingRun<'_> {
    fn add_stages(&mut self, processor: &Processor, on_progress: OnProgress) -> Result<()> {
        let Self { trainer, set, positives, negatives, stages, held_back, rng } = self;
        let max_stages = trainer.stages.unwrap_or(MAX_CHOSEN_STAGES);
        loop {
            rng.shuffle(positives);
            let stage = boost::stage(&set.rules, positives, &negatives.pool, rng, &trainer.stop)?;
            retain_passing(positives, &set.rules, &stage);
            negatives.retain_passing(&set.rules, &stage);
            stages.push(stage);
            let (number, passing) = (stages.len(), negatives.passing);
            let cascade = Arc::new(load(set.window(), stages, processor)?);
            held_back.measure(&cascade, passing)?;

            // The later stages take longer to halve what passes.
            let depth = (passing.ln() / negatives.final_passing.ln()).max(0.0).powf(1.5).min(0.95);
            let done = depth.max(number as f64 / max_stages as f64);
            on_progress(TrainingProgress::Stage { number, passing, done });
            if number == max_stages || (trainer.stages.is_none() && held_back.has_levelled_off()) {
                return Ok(());
            }
            negatives.refill(set, &cascade, rng)?;
            if !negatives.are_enough() {
                let level =
                    if trainer.stages.is_some() { log::Level::Warn } else { log::Level::Info };
                log::log!(
                    level,
                    "after {number} stages too little background is left; --backgrounds adds more"
                );
                return Ok(());
            }
        }
    }
}

fn load(window: Size, stages: &[Stage], processor: &Processor) -> Result<LoadedCascades> {
    let rules =
        vec![Rules::new(Arc::new(StagedCascade::new(window, stages.to_vec())?), Pyramid::Image)?];
    Ok(LoadedCascades { backend: open_backend(processor, &rules)?, rules })
}

/// The value that this `share` of the `values` lie below. There must be at least one.
fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    let rank = (values.len() as f64 * share) as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

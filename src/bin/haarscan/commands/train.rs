//! `haarscan train`, which trains a cascade on a set of labels, saves it, and says how to use it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use haarscan::{Device, Error, Labels, Summary, Trainer, Training, TrainingProgress};
use indicatif::HumanDuration;

use super::evaluate::outcome;
use crate::console::{Progress, print_message, printable};
use crate::exit::{self, WriteFailed};
use crate::output::{OutputKind, Target};

pub struct Train {
    pub trainer: Trainer,
    pub labels: Labels,
    pub device: Device,
    pub output: PathBuf,
    pub overwrite: bool,
}

impl Train {
    pub fn run(&self, progress: &Progress) -> Result<String> {
        let (path, shown) = (&*self.output, self.output.display());
        let (kind, overwrite) = (OutputKind::Cascade, self.overwrite);
        let target = Target { path, kind, input: None, is_named: true, overwrite };
        // Anything that would keep the cascade from being saved is checked before the long
        // training.
        self.trainer.check_format(path)?;
        ensure!(!path.is_dir(), "{shown}: it is a folder");
        if let Some(obstacle) = target.obstacle() {
            bail!("{shown}: {}", obstacle.message());
        }
        target.check_writable().context(WriteFailed(shown.to_string()))?;

        exit::watch_signals(self.trainer.stop.clone())?;
        let started = OnceLock::new();
        let report = |step| show(step, progress, &started);
        let training = self.trainer.train(&self.labels, self.device, report);
        progress.bar.finish_and_clear();
        if matches!(training, Err(Error::Cancelled)) {
            bail!("stopped before the first stage was done, so {shown} was not written");
        }
        let training = training?;
        target
            .write(&training.cascade.encode(path)?, path)
            .context(WriteFailed(shown.to_string()))?;
        Ok(advice(path, &training))
    }
}

/// Shows the bar while the photos are read, and then prints a line for each stage. Unlike a bar,
/// those lines also reach a log file.
fn show(step: TrainingProgress, progress: &Progress, started: &OnceLock<Instant>) {
    match step {
        TrainingProgress::Photo(count) => {
            progress.bar.set_length(count as u64);
            progress.show(true);
            progress.bar.inc(1);
        }
        TrainingProgress::Checked => {
            progress.bar.finish_and_clear();
            started.get_or_init(Instant::now);
        }
        TrainingProgress::Stage { number, passing, done }
            if log::max_level() >= log::Level::Warn =>
        {
            let left = started.get_or_init(Instant::now).elapsed().mul_f64(1.0 / done - 1.0);
            let (windows, left) = (1.0 / passing, HumanDuration(left));
            print_message(&format!(
                "stage {number}: 1 window in {windows:.0} passes; about {left} left"
            ));
        }
        _ => {}
    }
}

/// Describes the trained cascade, and gives a command that uses it.
fn advice(path: &Path, Training { cascade, settings, evaluation, .. }: &Training) -> String {
    let Summary { kind, window, stages, trees, .. } = cascade.summary();
    let name = printable(&path.to_string_lossy());
    let measured = match evaluation {
        Some(evaluation) => {
            format!("On the photos that were held back, it {}.", outcome(evaluation))
        }
        None => "It passes too many windows to be measured, and needs more stages.".to_owned(),
    };
    let is_plain =
        name.chars().all(|letter| letter.is_alphanumeric() || "./\\_-:".contains(letter));
    let argument =
        if is_plain { name.clone() } else { format!("'{}'", name.replace('\'', r"'\''")) };
    let mut options = format!("-c {argument} --min-neighbors {}", settings.min_neighbors);
    if settings.min_size.area() > 0 {
        options += &format!(" --min-size {}", settings.min_size);
    }
    format!(
        "{name}: {kind} cascade, window {window}, {stages} stages, {trees} features\n{measured}\n\
         Use it with:\n  haarscan detect PHOTOS {options}\n"
    )
}

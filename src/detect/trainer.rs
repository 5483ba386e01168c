//! Runs a [`Trainer`] on the device that the caller chose.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::detector::prepare;
use super::{Cascade, Device};
use crate::compute::cpu::threads::{Control, in_parallel};
use crate::compute::cuda::Gpu;
use crate::labels::{Evaluation, Labels};
use crate::media::write_atomically;
use crate::models::{Trainer, TrainingProgress};
use crate::types::{Kind, Result, Settings, contain_panic};

/// A new cascade, and how to use it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Training {
    /// The cascade.
    pub cascade: Cascade,
    /// The settings to search with: a `min_neighbors` that does well on the held-back photos, and
    /// a `min_size` if all the objects were much larger than the window.
    pub settings: Settings,
    /// The cascade's accuracy on those photos with these settings. It is `None` if the cascade
    /// passes too many windows to be of use, as it does with only a few stages.
    pub evaluation: Option<Evaluation>,
}

impl Trainer {
    /// Checks the `labels` and their photos, and trains. Negatives are mined on `device`, which
    /// does not change the result. Objects that cannot be learnt from are left out, with a warning
    /// in the log.
    ///
    /// After a [stop](Trainer::stop), it returns the stages so far, or fails if there are none.
    pub fn train(
        &self,
        labels: &Labels,
        device: Device,
        on_progress: impl Fn(TrainingProgress) + Sync,
    ) -> Result<Training> {
        let device = if device == Device::Auto { fastest_device() } else { device };
        let processor = device.open()?;
        log::info!("mining on {device}: {}", processor.describe()?);
        let control = Control { threads: self.threads.clone(), stop: None };
        let run = || in_parallel(|| self.run(labels, &processor, &on_progress));
        let (model, settings, evaluation) = control.run(run)?;
        Ok(Training { cascade: Cascade::new(Arc::new(model)), settings, evaluation })
    }

    /// Trains, and saves the cascade at `output` in place of any file there.
    pub fn train_file(
        &self,
        labels: &Labels,
        output: impl AsRef<Path>,
        device: Device,
    ) -> Result<Training> {
        let output = output.as_ref();
        self.check_format(output)?;
        let training = self.train(labels, device, drop)?;
        let bytes = training.cascade.encode(output)?;
        write_atomically(Some(&labels.file), output, |draft| Ok(fs::write(draft, bytes)?))?;
        Ok(training)
    }

    /// Fails unless the extension of `output` names a format that can hold what this trains.
    pub fn check_format(&self, output: &Path) -> Result<()> {
        // A built-in cascade with the same kind of features stands in for the one to be trained.
        let similar = if self.features == Kind::Lbp { "lbp_frontalface" } else { "eye" };
        Cascade::builtin(similar)?.encode(output).map(drop)
    }
}

/// Training is always a long run, so it starts on an NVIDIA GPU if one can run a cascade. A GPU
/// with only OpenCL is passed over, because it may be slower than the CPU.
fn fastest_device() -> Device {
    if !Gpu::driver_is_installed() {
        return Device::Cpu;
    }
    let gpu = Device::Cuda(0);
    let probe = || prepare(&[Cascade::builtin("lbp_frontalface")?], &Settings::default(), gpu);
    // `cudarc` panics if the driver lacks a function.
    match contain_panic(probe) {
        Ok(_) => gpu,
        Err(error) => {
            log::warn!("staying on the CPU: {error}");
            Device::Cpu
        }
    }
}

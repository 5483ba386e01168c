//! The choice of device that gives the sooner answer.

use std::sync::Once;
use std::time::Duration;

use crate::compute::background::Background;
use crate::compute::cuda::Gpu;
use crate::detect::Cascade;
use crate::models::{self, Search};
use crate::types::{Detection, Error, Image, Result, Settings};

/// About what CUDA takes to start. A run that has lasted so long is likely to go on as long again.
const LONG_RUN: Duration = Duration::from_millis(300);

/// Searches on the CPU until the run proves long and a card, opened meanwhile, is ready.
pub struct Auto {
    cpu: Box<dyn Search>,
    card: Background<Option<Box<dyn Search>>>,
    warning: Once,
}

impl Auto {
    pub fn new(cascades: &[Cascade], settings: &Settings) -> Result<Self> {
        let cpu = models::open(cascades, settings, None)?;
        let (cascades, settings) = (cascades.to_vec(), settings.clone());
        let card = Background::new(LONG_RUN, move || open_card(&cascades, &settings));
        Ok(Self { cpu, card, warning: Once::new() })
    }
}

fn open_card(cascades: &[Cascade], settings: &Settings) -> Option<Box<dyn Search>> {
    if !Gpu::driver_is_installed() {
        log::info!("staying on the CPU: no NVIDIA driver is installed");
        return None;
    }
    let search = Gpu::open(0).and_then(|gpu| models::open(cascades, settings, Some(&gpu)));
    search
        .inspect(|_| log::info!("moving to cuda:0"))
        .inspect_err(|error| log::warn!("staying on the CPU: {error}"))
        .ok()
}

impl Search for Auto {
    fn detect(&self, image: Image) -> Result<Vec<Detection>> {
        if let Some(Some(card)) = self.card.poll() {
            match card.detect(image) {
                Err(Error::Device(fault)) => {
                    self.warning.call_once(|| log::warn!("using the CPU where CUDA fails: {fault}"))
                }
                outcome => return outcome,
            }
        }
        self.cpu.detect(image)
    }

    fn warm_up(&self) {
        if let Some(Some(card)) = self.card.wait() {
            card.warm_up();
        }
    }
}

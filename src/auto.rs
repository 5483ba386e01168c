//! The choice of device that gives the sooner answer.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::gpu::Gpu;
use crate::search::{self, Search};
use crate::{Cascade, Detection, Error, Image, Result, Settings};

/// About what CUDA takes to start. A run that has lasted so long is likely to go on as long again.
const LONG_RUN: Duration = Duration::from_millis(300);

/// Searches on the CPU until the run proves long and a card, opened meanwhile, is ready.
pub struct Auto {
    cpu: Box<dyn Search>,
    /// Set when the attempt to open a card has ended.
    card: Arc<OnceLock<Option<Box<dyn Search>>>>,
    opening: Mutex<Opening>,
    first_image: OnceLock<Instant>,
    warned: OnceLock<()>,
}

enum Opening {
    NotYet(Vec<Cascade>, Box<Settings>),
    Begun(Option<JoinHandle<()>>),
}

impl Auto {
    pub fn new(cascades: &[Cascade], settings: &Settings) -> Result<Self> {
        Ok(Self {
            cpu: search::open(cascades, settings, None)?,
            card: Arc::default(),
            opening: Mutex::new(Opening::NotYet(cascades.to_vec(), Box::new(settings.clone()))),
            first_image: OnceLock::new(),
            warned: OnceLock::new(),
        })
    }

    fn begin_opening(&self) {
        let mut opening = self.opening.lock().unwrap_or_else(PoisonError::into_inner);
        if let Opening::NotYet(cascades, settings) = &*opening {
            let (cascades, settings, card) =
                (cascades.clone(), settings.clone(), self.card.clone());
            let open = move || _ = card.set(open_card(&cascades, &settings));
            *opening = Opening::Begun(thread::Builder::new().spawn(open).ok());
        }
    }

    fn finish_opening(&self) {
        let mut opening = self.opening.lock().unwrap_or_else(PoisonError::into_inner);
        if let Opening::Begun(thread) = &mut *opening {
            thread.take().map(JoinHandle::join);
        }
    }
}

fn open_card(cascades: &[Cascade], settings: &Settings) -> Option<Box<dyn Search>> {
    if !Gpu::driver_is_installed() {
        log::info!("staying on the CPU: no NVIDIA driver is installed");
        return None;
    }
    let search = Gpu::open(0).and_then(|gpu| search::open(cascades, settings, Some(&gpu)));
    search
        .inspect(|_| log::info!("moving to cuda:0"))
        .inspect_err(|error| log::warn!("staying on the CPU: {error}"))
        .ok()
}

impl Search for Auto {
    fn detect(&self, image: Image) -> Result<Vec<Detection>> {
        match self.card.get() {
            Some(Some(card)) => match card.detect(image) {
                Err(Error::Device(fault)) => {
                    self.warned
                        .get_or_init(|| log::warn!("using the CPU where CUDA fails: {fault}"));
                }
                outcome => return outcome,
            },
            None if self.first_image.get_or_init(Instant::now).elapsed() > LONG_RUN => {
                self.begin_opening()
            }
            _ => {}
        }
        self.cpu.detect(image)
    }

    fn warm_up(&self) {
        self.begin_opening();
        self.finish_opening();
        self.card.get().into_iter().flatten().for_each(|card| card.warm_up());
    }
}

/// The driver can crash a process that exits while another thread is inside it.
impl Drop for Auto {
    fn drop(&mut self) {
        self.finish_opening();
    }
}

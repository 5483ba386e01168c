//! Cascades, settings and a device, ready to search images.

use crate::compute::cuda::Gpu;
use crate::detect::auto::Auto;
use crate::detect::{Cascade, Device};
use crate::models::{self, Search};
use crate::types::{Detection, Error, Image, Result, Settings};

/// Searches images. Share one between threads: their calls overlap on the device.
pub struct Detector {
    search: Box<dyn Search>,
    settings: Settings,
}

impl Detector {
    /// Prepares `cascades` for `device`. Fails if the settings do not suit them or the device.
    pub fn new(cascades: &[Cascade], settings: &Settings, device: Device) -> Result<Self> {
        settings.check()?;
        if cascades.is_empty() {
            return Err(Error::Settings("a detector needs a cascade".to_owned()));
        }
        let search = match device {
            Device::Auto => Box::new(Auto::new(cascades, settings)?),
            Device::Cpu => models::open(cascades, settings, None)?,
            Device::Cuda(number) => models::open(cascades, settings, Some(&Gpu::open(number)?))?,
        };
        if log::log_enabled!(log::Level::Info) {
            log::info!("searching on {device}: {}", device.describe()?);
        }
        Ok(Self { search, settings: settings.clone() })
    }

    /// Does now, and waits for, what otherwise starts in the background once a run proves long:
    /// opening a card and tuning its kernels. Other threads may search meanwhile.
    pub fn warm_up(&self) {
        self.search.warm_up();
    }

    /// The objects in `image`: largest first, then from the top, then from the left.
    pub fn detect(&self, image: Image) -> Result<Vec<Detection>> {
        let mut found = self.search.detect(image)?;
        found.retain(|detection| self.settings.accepts(detection.score));
        found.sort_by(Detection::order);
        if self.settings.largest {
            found.truncate(1);
        }
        Ok(found)
    }
}

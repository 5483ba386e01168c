//! Lets one detector have models of several families. Each family searches by itself, with the
//! settings that apply to it.

use std::sync::Arc;

use super::Cascade;
use crate::compute::cuda::Gpu;
use crate::compute::{Frame, Processor};
use crate::models::{Model, Prepared};
use crate::types::{Detection, Error, Result, Setting, Settings, Size};

/// The network finds faces that lean by up to this many degrees without rotating the image. When a
/// cascade searches beside it, such rotations are therefore left to the cascade.
const SLIGHT_LEAN: f64 = 30.0;

/// Those of a detector's models that can search together.
pub struct Part {
    models: Vec<Arc<dyn Model>>,
    /// The index of each model among all of the detector's.
    indices: Vec<usize>,
    skips_min_score: bool,
    skips_slight_leans: bool,
}

struct Parts(Vec<(Part, Box<dyn Prepared>)>);

impl Part {
    /// Divides `cascades` into parts.
    pub fn all(cascades: &[Cascade]) -> Vec<Self> {
        let has_network = cascades.iter().any(Cascade::is_network);
        let cascade_rotates = (cascades.iter())
            .any(|cascade| !cascade.is_network() && cascade.supports(Setting::Rotations));
        let mut parts = Vec::<Self>::new();
        for (index, cascade @ Cascade { model, .. }) in cascades.iter().enumerate() {
            match parts.iter_mut().find(|part| part.model().searches_with(&**model)) {
                Some(part) => {
                    part.models.push(model.clone());
                    part.indices.push(index);
                }
                None => parts.push(Self {
                    models: vec![model.clone()],
                    indices: vec![index],
                    skips_min_score: has_network && !cascade.is_network(),
                    skips_slight_leans: cascade_rotates && cascade.is_network(),
                }),
            }
        }
        parts
    }

    fn model(&self) -> &Arc<dyn Model> {
        &self.models[0]
    }

    pub fn check(&self, all: &Settings) -> Result<()> {
        self.models.iter().try_for_each(|model| model.check(&self.settings(all)))
    }

    pub fn working_bytes(&self, image: Size, all: &Settings) -> u64 {
        self.model().working_bytes(image, &self.settings(all))
    }

    /// The settings that this part searches with, given `all` of the detector's.
    fn settings(&self, all: &Settings) -> Settings {
        let mut settings = all.only(|setting| self.model().supports(setting));
        if self.skips_min_score {
            // A threshold for the network's scores, from 0 to 1, could drop a cascade's results.
            settings.min_score = None;
        }
        if self.skips_slight_leans {
            let lean = |degrees: f64| 180.0 - (degrees.rem_euclid(360.0) - 180.0).abs();
            settings.rotations.retain(|&degrees| lean(degrees) > SLIGHT_LEAN);
        }
        settings
    }
}

/// Prepares all the `cascades` for `processor`.
pub fn prepare(cascades: &[Cascade], processor: &Processor) -> Result<Box<dyn Prepared>> {
    let prepare = |part: Part| {
        part.model().clone().prepare(&part.models[1..], processor).map(|prepared| (part, prepared))
    };
    let parts = Part::all(cascades).into_iter().map(prepare).collect::<Result<Vec<_>>>()?;
    match parts.is_empty() {
        true => Err(Error::Settings("a detector needs a cascade".to_owned())),
        false => Ok(Box::new(Parts(parts))),
    }
}

impl Prepared for Parts {
    fn load(&self, settings: &Settings) -> Result<()> {
        self.0.iter().try_for_each(|(part, prepared)| prepared.load(&part.settings(settings)))
    }

    fn detect(&self, frame: Frame, settings: &Settings) -> Result<Vec<Detection>> {
        let mut all = Vec::new();
        for (part, prepared) in &self.0 {
            let settings = part.settings(settings);
            let mut found = prepared.detect(frame, &settings)?;
            found.retain(|detection| settings.accepts(detection.score));
            found.iter_mut().for_each(|found| found.cascade = part.indices[found.cascade]);
            // A cascade may give millions of windows, so the first list is not copied.
            if all.is_empty() { all = found } else { all.extend(found) }
        }
        Ok(all)
    }

    /// A frame on a GPU is either grey or in colour, so it can serve only a single part.
    fn gpu(&self) -> Option<&Gpu> {
        if let [(_, prepared)] = &self.0[..] { prepared.gpu() } else { None }
    }

    fn warm_up(&self, settings: &Settings) {
        self.0.iter().for_each(|(part, prepared)| prepared.warm_up(&part.settings(settings)));
    }
}

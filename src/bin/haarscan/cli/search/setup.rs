//! From the options as typed to what a search needs.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use haarscan::{
    Cascade, ChannelRecipe, DecodeOptions, Decoder, Detector, Device, Kind, Mask, Pyramid,
    Settings, Source,
};

use super::{Aim, Channels, PyramidKind, SearchArgs};
use crate::cli::cascades;
use crate::cli::resources::ResourceArgs;
use crate::input::explain;
use crate::records::Classes;

/// The least scores of faces that are to be hidden. `docs/accuracy.md` has what they find.
const HIDING_SCORE: f64 = 0.5;
const THOROUGH_HIDING_SCORE: f64 = 0.46;

/// The options, loaded and checked.
pub struct Setup {
    cascades: Vec<Cascade>,
    pub settings: Settings,
    /// For frames that have a time.
    pub video_settings: Settings,
    pub classes: Classes,
    pub decoding: DecodeOptions,
    pub jobs: usize,
}

impl Setup {
    /// Also starts the threads that the CPU scans with.
    pub fn load(search: &SearchArgs, resources: &ResourceArgs) -> Result<Self> {
        let jobs = resources.start_threads()?;
        let cascades: Vec<_> =
            search.cascade.iter().map(|name| cascades::load(name)).collect::<Result<_>>()?;
        cascades.iter().try_for_each(|cascade| search.check_applicable(cascade))?;
        for (name, cascade) in search.cascade.iter().zip(&cascades) {
            search.warn_of_idle_limits(name, cascade);
        }

        let is_network = cascades.iter().any(|it| it.summary().kind == Kind::Neural);
        let photos_are_thorough = search.thorough || (search.aim == Aim::Hide && is_network);
        let mut settings = search.settings(&cascades[0], photos_are_thorough);
        let mut video_settings = search.settings(&cascades[0], search.thorough);
        if let Some(path) = &search.mask {
            let mask = read_mask(path, resources).with_context(|| path.display().to_string())?;
            video_settings.mask = Some(mask.clone());
            settings.mask = Some(mask);
        }

        let names = search.cascade.iter().map(|name| name.display().to_string()).collect();
        let classes = Classes::new(names, search.pool, is_network);
        let decoding = resources.decoding(cascades.iter().any(Cascade::needs_colour));
        Ok(Self { settings, video_settings, cascades, classes, decoding, jobs })
    }

    pub fn detector(&self, device: Device) -> Result<Detector> {
        Ok(Detector::new(&self.cascades, &self.settings, device)?)
    }
}

impl SearchArgs {
    /// All but the mask.
    fn settings(&self, cascade: &Cascade, is_thorough: bool) -> Settings {
        let mut settings = cascade.thorough_settings().filter(|_| is_thorough).unwrap_or_default();
        if self.aim != Aim::Find && cascade.summary().kind == Kind::Neural {
            settings.min_score =
                Some(if is_thorough { THOROUGH_HIDING_SCORE } else { HIDING_SCORE });
        }
        settings.scale_factor = self.scale_factor.unwrap_or(settings.scale_factor);
        settings.min_neighbors = self.min_neighbors.unwrap_or(settings.min_neighbors);
        settings.min_size = self.min_size.unwrap_or(settings.min_size);
        settings.max_size = self.max_size.unwrap_or(settings.max_size);
        settings.min_score = self.min_score.or(settings.min_score);
        settings.equalize |= self.equalize;
        settings.largest |= self.largest;
        settings.mirror |= self.mirror;
        settings.double |= self.double;
        settings.pool |= self.pool;
        settings.regions.clone_from(&self.roi);
        if !self.rotate.is_empty() {
            settings.rotations.clone_from(&self.rotate);
        }
        settings.pyramid = match self.pyramid {
            None | Some(PyramidKind::Image) => Pyramid::Image,
            Some(PyramidKind::Integral) => {
                Pyramid::Integral { pixel_step: self.pixel_step.unwrap_or(1) }
            }
            Some(PyramidKind::Features) => Pyramid::Features,
        };
        let soft = &mut settings.soft;
        soft.scales = self.scales.unwrap_or(soft.scales);
        soft.padding = self.pad.unwrap_or(soft.padding);
        soft.suppress = !self.no_suppress;
        soft.recipe = self.channels.map(|channels| match channels {
            Channels::Sobel => ChannelRecipe::Sobel,
            Channels::Blurred => ChannelRecipe::Blurred,
        });
        settings
    }
}

fn read_mask(path: &Path, resources: &ResourceArgs) -> Result<Mask> {
    let decoded = Decoder::new(resources.decoding(false)).decode(Source::file(path));
    let photo = decoded.map_err(|error| anyhow!(explain(error)))?;
    if let Some(warning) = photo.warning() {
        bail!("{warning}");
    }
    Ok(Mask::new(photo.image()))
}

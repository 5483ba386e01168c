//! Options that a model has no use for.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use haarscan::{Cascade, Kind, Setting, Size};

use super::{PyramidKind, SearchArgs};

impl SearchArgs {
    /// An option that the cascade does not support is refused even if it is given its default.
    pub(super) fn check_applicable(&self, cascade: &Cascade) -> Result<()> {
        let options = [
            ("--scale-factor", Setting::ScaleFactor, self.scale_factor.is_some()),
            ("--min-neighbors", Setting::MinNeighbors, self.min_neighbors.is_some()),
            ("--equalize", Setting::Equalize, self.equalize),
            ("--pyramid", Setting::Pyramid, self.pyramid.is_some()),
            ("--pixel-step", Setting::Pyramid, self.pixel_step.is_some()),
            ("--mirror", Setting::Mirror, self.mirror),
            ("--rotate", Setting::Rotations, !self.rotate.is_empty()),
            ("--thorough", Setting::Rotations, self.thorough),
            ("--double", Setting::Double, self.double),
            ("--pool", Setting::Pool, self.pool),
            ("--scales", Setting::Scales, self.scales.is_some()),
            ("--channels", Setting::Recipe, self.channels.is_some()),
            ("--pad", Setting::Padding, self.pad.is_some()),
            ("--no-suppress", Setting::Suppress, self.no_suppress),
        ];
        for (option, setting, is_given) in options {
            if is_given && !cascade.supports(setting) {
                bail!("{option} does not apply to {}s", cascade.summary().kind.noun());
            }
        }
        ensure!(
            self.pixel_step.is_none() || self.pyramid == Some(PyramidKind::Integral),
            "--pixel-step applies only to --pyramid integral"
        );
        Ok(())
    }

    /// A limit that suits another detector can be far from this cascade's scale.
    pub(super) fn warn_of_idle_limits(&self, name: &Path, cascade: &Cascade) {
        let name = name.display();
        if let Some((asked, lowest)) = self.min_score.zip(cascade.lowest_score())
            && asked < lowest
        {
            log::warn!(
                "--min-score {asked} has no effect on {name}, whose scores begin at {lowest:.2} \
                 and are not probabilities"
            );
        }
        // As in OpenCV, a size of 0 is no limit.
        let given = |size: Option<Size>| {
            size.filter(|size| size.area() > 0).map(|size| (size, cascade.smallest_window()))
        };
        if let Some((asked, smallest)) = given(self.min_size)
            && cascade.summary().kind != Kind::Neural
            && asked.width < smallest.width
            && asked.height < smallest.height
        {
            log::warn!(
                "--min-size {asked} has no effect on {name}, whose smallest window is {smallest}; \
                 enlarge the images to find smaller objects"
            );
        }
        if let Some((asked, smallest)) = given(self.max_size)
            && !smallest.fits_in(asked)
        {
            log::warn!(
                "--max-size {asked} lets {name} find nothing: its smallest window is {smallest}"
            );
        }
    }
}

//! The names of the settings that only some models heed.

use std::fmt;

use super::Settings;

/// A field of [`Settings`] that applies to some kinds of cascade only. The other fields apply to all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// [`Settings::scale_factor`]
    ScaleFactor,
    /// [`Settings::min_neighbors`]
    MinNeighbors,
    /// [`Settings::equalize`]
    Equalize,
    /// [`Settings::pyramid`]
    Pyramid,
    /// [`Settings::mirror`]
    Mirror,
    /// [`Settings::rotations`]
    Rotations,
    /// [`Settings::pool`]
    Pool,
    /// [`SoftSettings::scales`](super::SoftSettings::scales)
    Scales,
    /// [`SoftSettings::recipe`](super::SoftSettings::recipe)
    Recipe,
    /// [`SoftSettings::padding`](super::SoftSettings::padding)
    Padding,
    /// [`SoftSettings::suppress`](super::SoftSettings::suppress)
    Suppress,
}

impl Settings {
    /// Those that differ from their defaults.
    pub(crate) fn changed(&self) -> impl Iterator<Item = Setting> {
        let default = Self::default();
        let differences = [
            (Setting::ScaleFactor, self.scale_factor != default.scale_factor),
            (Setting::MinNeighbors, self.min_neighbors != default.min_neighbors),
            (Setting::Equalize, self.equalize != default.equalize),
            (Setting::Pyramid, self.pyramid != default.pyramid),
            (Setting::Mirror, self.mirror != default.mirror),
            (Setting::Rotations, self.rotations != default.rotations),
            (Setting::Pool, self.pool != default.pool),
            (Setting::Scales, self.soft.scales != default.soft.scales),
            (Setting::Recipe, self.soft.recipe != default.soft.recipe),
            (Setting::Padding, self.soft.padding != default.soft.padding),
            (Setting::Suppress, self.soft.suppress != default.soft.suppress),
        ];
        differences.into_iter().filter_map(|(setting, differs)| differs.then_some(setting))
    }
}

/// The setting in words, as the subject of a sentence.
impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::ScaleFactor => "the scale factor",
            Self::MinNeighbors => "the minimum of neighbours",
            Self::Equalize => "equalising",
            Self::Pyramid => "the choice of pyramid",
            Self::Mirror => "mirroring",
            Self::Rotations => "rotating",
            Self::Pool => "pooling",
            Self::Scales => "the number of scales",
            Self::Recipe => "the channel recipe",
            Self::Padding => "padding",
            Self::Suppress => "the choice of suppression",
        })
    }
}

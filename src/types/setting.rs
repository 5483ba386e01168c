//! The names of the settings that only some models support.

use std::fmt;

use super::Settings;

/// A field of [`Settings`] that applies to some kinds of model only. The other fields apply to
/// all.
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
    /// [`Settings::double`]
    Double,
}

impl Settings {
    /// Those in which the two differ.
    pub(crate) fn differences(&self, other: &Self) -> impl Iterator<Item = Setting> + use<> {
        let differences = [
            (Setting::ScaleFactor, self.scale_factor != other.scale_factor),
            (Setting::MinNeighbors, self.min_neighbors != other.min_neighbors),
            (Setting::Equalize, self.equalize != other.equalize),
            (Setting::Pyramid, self.pyramid != other.pyramid),
            (Setting::Mirror, self.mirror != other.mirror),
            (Setting::Rotations, self.rotations != other.rotations),
            (Setting::Pool, self.pool != other.pool),
            (Setting::Scales, self.soft.scales != other.soft.scales),
            (Setting::Recipe, self.soft.recipe != other.soft.recipe),
            (Setting::Padding, self.soft.padding != other.soft.padding),
            (Setting::Suppress, self.soft.suppress != other.soft.suppress),
            (Setting::Double, self.double != other.double),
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
            Self::Double => "doubling",
        })
    }
}

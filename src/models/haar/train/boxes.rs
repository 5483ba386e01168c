//! The window that suits a set's boxes, and the objects that it cannot learn from.

use super::sample::{Jitter, Sample};
use crate::labels::{Label, Labels};
use crate::models::haar::Rules;
use crate::types::{Error, Grey, Result, Size};

/// With fewer objects than this, a cascade finds only the ones that it was trained on.
const MIN_OBJECTS: usize = 10;
/// A chosen window has at most the area of this square. Larger ones learn no better, and more
/// slowly.
const USUAL_SIDE: f64 = 24.0;
/// A window needs sides of this many pixels to have room for features.
const MIN_SIDE: u32 = 6;
/// The largest area of a window. At this size, the windows in memory take up to half a gigabyte.
const MAX_AREA: usize = 64 * 64;
/// The scan finds no object whose sides are under this share of the window's.
const MIN_SCALE: f64 = 0.7;
/// A box that is this many times too wide or too tall for the window overlaps it by about half.
const MAX_STRETCH: f64 = 2.0;
/// The scan has no window for an object with less than this share of its area in the photo.
const MIN_SHARE_WITHIN: f64 = 0.8;

/// The width and height of each of a set's objects. Crowds are left out.
pub struct BoxSizes(Vec<[f64; 2]>);

/// Why an object cannot be learnt from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Overhangs,
    Small,
    Stretched,
    Flat,
}

impl BoxSizes {
    pub fn new<'a>(boxes: impl Iterator<Item = &'a Label>) -> Self {
        let objects = boxes.filter(|label| !label.is_crowd);
        Self(objects.map(|label| [label.bounds[2], label.bounds[3]]).collect())
    }

    /// The `given` window, or one of the median shape that all but the smallest objects fill.
    pub fn window(&self, given: Option<Size>) -> Result<Size> {
        let window = given.unwrap_or_else(|| {
            let stretch = self.quantile(0.5, |[width, height]| width / height).sqrt();
            let side = self.quantile(0.05, |[width, height]| width * height).sqrt().min(USUAL_SIDE);
            let round = |length: f64| (length.round() as u32).clamp(MIN_SIDE, 256);
            Size::new(round(side * stretch), round(side / stretch))
        });
        if window.width.min(window.height) < MIN_SIDE || window.area() > MAX_AREA {
            let limits =
                format!("at least {MIN_SIDE} pixels a side, and at most {MAX_AREA} in all");
            return Err(Error::Settings(format!("the window is {window}; it must have {limits}")));
        }
        Ok(window)
    }

    /// A minimum size for searches, somewhat below the smallest objects. It is 0 x 0 if the window
    /// is at least that large anyway.
    pub fn min_size(&self, window: Size) -> Size {
        let area = self.quantile(0.02, |[width, height]| width * height);
        let scale = MIN_SCALE * (area / window.area() as f64).sqrt();
        let side = |side: u32| if scale > 1.0 { (f64::from(side) * scale) as u32 } else { 0 };
        Size::new(side(window.width), side(window.height))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    fn quantile(&self, share: f64, measure: fn([f64; 2]) -> f64) -> f64 {
        super::quantile(self.0.iter().copied().map(measure).collect(), share)
    }
}

impl Flaw {
    pub fn of(label: &Label, grey: &Grey, rules: &Rules) -> Option<Self> {
        let ([.., width, height], window) = (label.bounds, rules.cascade.window());
        let stretch = width / height * f64::from(window.height) / f64::from(window.width);
        if label.share_within(grey.size) < MIN_SHARE_WITHIN {
            Some(Self::Overhangs)
        } else if width * height < MIN_SCALE * MIN_SCALE * window.area() as f64 {
            Some(Self::Small)
        } else if stretch.max(1.0 / stretch) > MAX_STRETCH {
            Some(Self::Stretched)
        } else {
            let sample = Sample::of_object(grey, label, window, Jitter::default());
            (!sample.passes(rules, &[])).then_some(Self::Flat)
        }
    }

    /// What is wrong with the box, as the rest of a sentence that begins by naming the box.
    pub fn cause(self, window: Size) -> String {
        match self {
            Self::Overhangs => "lies partly outside the photo".to_owned(),
            Self::Small => format!("is too small for the {window} window"),
            Self::Stretched => format!("differs too much in shape from the {window} window"),
            Self::Flat => "is too flat for Haar features, though not for --features lbp".to_owned(),
        }
    }
}

/// Logs a warning for each kind of flaw, using the messages that come with the `flaws`. Fails
/// instead if they spoil over a third of the `objects`, or leave too few.
pub fn report_flaws(labels: &Labels, objects: usize, mut flaws: Vec<(Flaw, String)>) -> Result<()> {
    flaws.sort_by_key(|(flaw, _)| *flaw);
    let usable = objects - flaws.len();
    if usable < MIN_OBJECTS || 3 * flaws.len() > objects {
        let cause = match flaws.len() {
            0 => format!("too few objects: it has {objects}, and training needs {MIN_OBJECTS}"),
            _ => format!(
                "only {usable} of its {objects} objects can be learnt from; training needs two in \
                 three, and at least {MIN_OBJECTS}"
            ),
        };
        let summary = format!("{}: {cause}", labels.file.display());
        let details = flaws.into_iter().map(|(_, message)| message);
        return Err(Error::Labels([summary].into_iter().chain(details).collect()));
    }
    for alike in flaws.chunk_by(|a, b| a.0 == b.0) {
        match alike.len() - 1 {
            0 => log::warn!("{}; it is left out", alike[0].1),
            more => log::warn!("{}; it and {more} more like it are left out", alike[0].1),
        }
        alike[1..].iter().for_each(|(_, message)| log::info!("{message}"));
    }
    Ok(())
}

//! The settings of a search.

use std::fmt;
use std::sync::Arc;

use super::{Error, Image, Rect, Result, Size};

/// This factor gives 694 levels for each doubling of the window. Much nearer to 1, a search would
/// never end.
const LEAST_SCALE_FACTOR: f64 = 1.001;

/// The settings of a search. Start from [`Settings::default`], which has OpenCV's defaults, and
/// change its fields or chain its setters.
///
/// ```
/// let settings = haarscan::Settings::default().with_min_neighbors(5).with_mirror(true);
/// assert_eq!(settings.min_neighbors, 5);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// How much larger each window is than the one before; at least 1.001.
    pub scale_factor: f64,
    /// A result needs more than this many windows. With 0, the windows themselves are the results.
    pub min_neighbors: u32,
    /// The smallest window to try. For a network, a size under 16 also enlarges the image.
    pub min_size: Size,
    /// The largest window to try. With a side of 0 there is no limit.
    pub max_size: Size,
    /// Equalise the histogram first, as OpenCV's `equalizeHist` does.
    pub equalize: bool,
    /// Keep only results that score at least this. By default a cascade keeps all, and a network
    /// keeps those that score at least 0.75, or 0.7 with `mirror`, or 0.53 with `second_look`.
    /// Cascades that search together with a network keep all, since their scores are on other
    /// scales.
    pub min_score: Option<f64>,
    /// Keep only the largest result.
    pub largest: bool,
    /// If there are regions or a mask, keep only windows whose centre lies in one of them.
    pub regions: Vec<Rect>,
    /// A further region, of any shape. Images must be of the mask's size.
    pub mask: Option<Mask>,
    /// The algorithm that runs a Haar cascade at many scales.
    pub pyramid: Pyramid,
    /// Search the mirror image too.
    pub mirror: bool,
    /// Also search for objects that lean clockwise by each of these angles, in degrees.
    pub rotations: Vec<f64>,
    /// Have a network search a copy of twice the size too.
    pub double: bool,
    /// Have a network search as `haarscan blur` does: at every right angle, with dark parts
    /// brightened, and with a closer look at each doubtful candidate.
    pub second_look: bool,
    /// Have a network brighten dark parts even with no second look.
    pub(crate) brighten: bool,
    /// Group the windows of all cascades together instead of each cascade's alone.
    pub pool: bool,
    /// The settings that apply only to soft cascades.
    pub soft: SoftSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            scale_factor: 1.1,
            min_neighbors: 3,
            min_size: Size::default(),
            max_size: Size::default(),
            equalize: false,
            min_score: None,
            largest: false,
            regions: Vec::new(),
            mask: None,
            pyramid: Pyramid::Image,
            mirror: false,
            rotations: Vec::new(),
            double: false,
            second_look: false,
            brighten: false,
            pool: false,
            soft: SoftSettings::default(),
        }
    }
}

macro_rules! setters {
    ($($setter:ident($type:ty): $($field:ident).+,)*) => {$(
        #[doc = concat!("The same settings, with this `", stringify!($($field).+), "`.")]
        #[must_use]
        pub fn $setter(mut self, value: $type) -> Self {
            self.$($field).+ = value.into();
            self
        }
    )*};
}

impl Settings {
    /// The default `min_score` of a second look, and so the least score at which a face in a photo
    /// is hidden.
    pub(crate) const SECOND_LOOK_SCORE: f64 = 0.53;
    /// A network's candidates under this score are ignored, unless `min_score` is lower still. So a
    /// search with this `min_score` includes exactly the results of a search with any higher one.
    pub(crate) const LEAST_CANDIDATE_SCORE: f64 = 0.3;

    setters! {
        with_scale_factor(f64): scale_factor,
        with_min_neighbors(u32): min_neighbors,
        with_min_size(Size): min_size,
        with_max_size(Size): max_size,
        with_equalize(bool): equalize,
        with_min_score(f64): min_score,
        with_largest(bool): largest,
        with_regions(&[Rect]): regions,
        with_mask(Mask): mask,
        with_pyramid(Pyramid): pyramid,
        with_mirror(bool): mirror,
        with_rotations(&[f64]): rotations,
        with_double(bool): double,
        with_second_look(bool): second_look,
        with_pool(bool): pool,
        with_scales(u32): soft.scales,
        with_recipe(ChannelRecipe): soft.recipe,
        with_padding(u32): soft.padding,
        with_suppress(bool): soft.suppress,
    }

    /// Settings with more views, with which a Haar or LBP cascade finds more faces at several times
    /// the cost. Later releases may improve them. For other kinds of model, see
    /// [`Cascade::thorough_settings`](crate::Cascade::thorough_settings).
    pub fn thorough() -> Self {
        // For the same time, more angles find more than finer scales do.
        Self {
            mirror: true,
            rotations: vec![-20.0, -10.0, 10.0, 20.0],
            scale_factor: 1.2,
            min_neighbors: 6,
            ..Self::default()
        }
    }

    /// The same settings, but with the default for each that does not apply.
    pub(crate) fn only(&self, applies: impl Fn(Setting) -> bool) -> Self {
        let (mut settings, default) = (self.clone(), Self::default());
        macro_rules! reset {
            ($($setting:ident: $($field:ident).+),*) => {$(
                if !applies(Setting::$setting) {
                    settings.$($field).+ = default.$($field).+;
                }
            )*};
        }
        reset! {
            ScaleFactor: scale_factor, MinNeighbors: min_neighbors, Equalize: equalize,
            Pyramid: pyramid, Mirror: mirror, Rotations: rotations, Pool: pool, Double: double,
            SecondLook: second_look, Scales: soft.scales, Recipe: soft.recipe,
            Padding: soft.padding, Suppress: soft.suppress
        }
        settings
    }

    pub(crate) fn check(&self) -> Result<()> {
        let fault = if !(LEAST_SCALE_FACTOR..f64::INFINITY).contains(&self.scale_factor) {
            let factor = self.scale_factor;
            format!(
                "the scale factor is {factor}; it must be at least {LEAST_SCALE_FACTOR} \
                 (694 levels for each doubling in size)"
            )
        } else if self.min_score.is_some_and(f64::is_nan) {
            "the minimum score is not a number".to_owned()
        } else if !self.rotations.iter().all(|degrees| degrees.is_finite()) {
            "an angle is not a finite number".to_owned()
        } else if let Pyramid::Integral { pixel_step: step @ (0 | 3..) } = self.pyramid {
            format!("the pixel step is {step}; it must be 1 or 2")
        } else {
            return Ok(());
        };
        Err(Error::Settings(fault))
    }

    /// Whether a result with this score reaches `min_score`.
    pub(crate) fn accepts(&self, score: f64) -> bool {
        self.min_score.is_none_or(|least| score >= least)
    }

    /// Whether a window of this size lies within `min_size` and `max_size`.
    pub(crate) fn allows(&self, window: Size) -> bool {
        self.min_size.fits_in(window)
            && (self.max_size.area() == 0 || window.fits_in(self.max_size))
    }
}

/// The algorithms that run a Haar cascade at many scales.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pyramid {
    /// The algorithm of OpenCV's `CascadeClassifier`, which resizes the image for each scale.
    Image,
    /// The algorithm of NVIDIA's NCV, as in `cv::cuda::CascadeClassifier`. It uses one integral and
    /// whole-number scales.
    Integral {
        /// The distance between windows, in pixels of their scale: 1 or 2.
        pixel_step: u32,
    },
    /// The algorithm of OpenCV up to 3.4 for cascades in the old layout. It uses one integral, and
    /// scales the features.
    Features,
}

/// The settings of soft cascades.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SoftSettings {
    /// The number of window sizes, from 0.4 to 5 times the model's window.
    pub scales: u32,
    /// How channels are computed. With `None`, the format of the model's file decides.
    pub recipe: Option<ChannelRecipe>,
    /// Repeat the edge pixels this far outwards, to find people near the border.
    pub padding: u32,
    /// Drop windows that overlap a better one.
    pub suppress: bool,
}

impl Default for SoftSettings {
    fn default() -> Self {
        Self { scales: 55, recipe: None, padding: 0, suppress: true }
    }
}

/// A way to compute a soft cascade's channels. A model works only with the recipe that it was
/// trained with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChannelRecipe {
    /// Sobel gradients with signed orientation, as OpenCV's trainer made them.
    Sobel,
    /// Blurred pixels with unsigned orientation, as in Benenson et al. (2012).
    Blurred,
}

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
    /// [`SoftSettings::scales`]
    Scales,
    /// [`SoftSettings::recipe`]
    Recipe,
    /// [`SoftSettings::padding`]
    Padding,
    /// [`SoftSettings::suppress`]
    Suppress,
    /// [`Settings::double`]
    Double,
    /// [`Settings::second_look`]
    SecondLook,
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
            Self::SecondLook => "a second look",
        })
    }
}

/// A region of interest of any shape.
#[derive(Clone)]
pub struct Mask {
    pub(crate) size: Size,
    pub(crate) pixels: Arc<[u8]>,
}

impl Mask {
    /// Makes a mask of the pixels of `image` that are not black.
    pub fn new(image: Image) -> Self {
        let pixels = image.map_rgb(|[red, green, blue]| red | green | blue).into();
        Self { size: image.size(), pixels }
    }
}

impl PartialEq for Mask {
    fn eq(&self, other: &Self) -> bool {
        // Settings are compared for each image, nearly always with a clone of themselves.
        self.size == other.size
            && (Arc::ptr_eq(&self.pixels, &other.pixels) || self.pixels == other.pixels)
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Mask").field("size", &self.size).finish_non_exhaustive()
    }
}

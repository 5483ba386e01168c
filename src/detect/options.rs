//! Describes each option of a search once, for the command, its resume file and the Python package.

use serde_json::{Value, json};

use super::Cascade;
use crate::types::ChannelRecipe::{Blurred, Sobel};
use crate::types::{Error, Pyramid, Rect, Result, Setting, Settings, Size};

/// One option of a search, for a front end that takes options by name. A Rust program sets the
/// fields of [`Settings`] instead.
///
/// Start from the default settings and go through [`SearchOption::ALL`] in order. For each option
/// that was given, call [`SearchOption::check`] and then its setter.
#[derive(Debug)]
#[non_exhaustive]
pub struct SearchOption {
    /// The option's name, without the leading `--`.
    pub name: &'static str,
    /// The option's text in `--help`.
    pub help: &'static str,
    /// The setting that a model must support for the option to apply, or `None` if it always does.
    pub setting: Option<Setting>,
    /// The type of the option's value, and how that changes the settings.
    pub setter: Setter,
    /// Reads the option's value from some settings, in the form that a resume file stores.
    pub value: fn(&Settings) -> Value,
}

/// How an option changes the settings. The text before a function names its value in the help.
#[derive(Clone, Copy, Debug)]
pub enum Setter {
    /// The option takes no value, and replaces the settings with those that the models offer.
    Preset(fn(&[Cascade]) -> Settings),
    /// The option is on or off.
    Flag(fn(&mut Settings, bool)),
    /// The option takes a whole number.
    Count(&'static str, fn(&mut Settings, u32)),
    /// The option takes any number.
    Number(&'static str, fn(&mut Settings, f64)),
    /// The option takes a width and a height.
    Size(fn(&mut Settings, Size)),
    /// The option takes angles.
    Angles(fn(&mut Settings, Vec<f64>)),
    /// The option takes rectangles.
    Regions(fn(&mut Settings, Vec<Rect>)),
    /// The option takes one of several words, each with its help and its effect.
    Choice(&'static str, &'static [Choice]),
}

/// A word, its help, and its effect on the settings.
type Choice = (&'static str, &'static str, fn(&mut Settings));

const NCV: Pyramid = Pyramid::Integral { pixel_step: 1 };
const PYRAMIDS: &[Choice] = &[
    ("image", "OpenCV's CascadeClassifier", |settings| settings.pyramid = Pyramid::Image),
    ("integral", "NVIDIA's NCV, with whole-number scales", |settings| settings.pyramid = NCV),
    ("features", "OpenCV 3.4's scaled features", |settings| settings.pyramid = Pyramid::Features),
];
const RECIPES: &[Choice] = &[
    ("sobel", "As OpenCV's trainer made them", |settings| settings.soft.recipe = Some(Sobel)),
    ("blurred", "As in Benenson et al. (2012)", |settings| settings.soft.recipe = Some(Blurred)),
];

/// An option whose value is that of one field of the settings.
macro_rules! field {
    ($name:expr, $setting:expr, $setter:ident($($word:literal,)? $($field:ident).+), $help:expr) => {
        SearchOption {
            name: $name,
            help: $help,
            setting: $setting,
            setter: Setter::$setter($($word,)? |all, value| all.$($field).+ = value.into()),
            value: |settings| json!(settings.$($field).+),
        }
    };
}

impl SearchOption {
    /// Every option except those that name files, which are the models and the mask.
    pub const ALL: &[Self] = &[
        Self {
            name: "thorough",
            help: "Find more faces, at several times the cost\n\n\
                   A preset that later releases may improve: of --mirror, --rotate, --scale-factor \
                   and --min-neighbors for a cascade, and of --mirror and --double for yunet. \
                   Options given beside it override their part.",
            setting: Some(Setting::Rotations),
            setter: Setter::Preset(thorough),
            value: |_| Value::Null,
        },
        field! { "min-score", None, Number("S", min_score),
        "Keep results that score at least S [default: all; for yunet 0.75]\n\n\
         For yunet the default is 0.7 with --mirror, and 0.53 with --second-look. Beside yunet, it \
         does not apply to cascades, whose scores are on other scales." },
        Self {
            name: "min-size",
            help: "The smallest window to try, or face for yunet to find",
            setting: None,
            setter: Setter::Size(|settings, size| settings.min_size = size),
            value: |settings| json!(settings.min_size.to_string()),
        },
        Self {
            name: "max-size",
            help: "The largest window to try, or face for yunet to find",
            setting: None,
            setter: Setter::Size(|settings, size| settings.max_size = size),
            value: |settings| json!(settings.max_size.to_string()),
        },
        field! { "largest", None, Flag(largest),
        "Keep only the largest result" },
        Self {
            name: "roi",
            help: "Keep windows centred in this rectangle; repeatable",
            setting: None,
            setter: Setter::Regions(|settings, regions| settings.regions = regions),
            value: |settings| settings.regions.iter().map(stored_region).collect(),
        },
        field! { "mirror", Some(Setting::Mirror), Flag(mirror),
        "Search the mirror image too" },
        field! { "rotate", Some(Setting::Rotations), Angles(rotations),
        "Also search for objects that lean clockwise by these angles" },
        field! { "double", Some(Setting::Double), Flag(double),
        "Have yunet search a copy of twice the size too" },
        field! { "second-look", Some(Setting::SecondLook), Flag(second_look),
        "Have yunet search as `blur` does: for turned, dark and doubtful faces too" },
        field! { "scale-factor", Some(Setting::ScaleFactor), Number("F", scale_factor),
        "How much larger each window is than the last [default: 1.1]" },
        field! { "min-neighbors", Some(Setting::MinNeighbors), Count("N", min_neighbors),
        "A result needs more than N windows; 0 gives the raw windows [default: 3]" },
        field! { "equalize", Some(Setting::Equalize), Flag(equalize),
        "Equalise the histogram first" },
        field! { "pool", Some(Setting::Pool), Flag(pool),
        "Group all cascades' windows together instead of labelling each one's" },
        Self {
            name: "pyramid",
            help: "Whose algorithm to follow [default: image]",
            setting: Some(Setting::Pyramid),
            setter: Setter::Choice("KIND", PYRAMIDS),
            value: |settings| match settings.pyramid {
                Pyramid::Image => json!("image"),
                Pyramid::Integral { .. } => json!("integral"),
                Pyramid::Features => json!("features"),
            },
        },
        Self {
            name: "pixel-step",
            help: "The distance between windows with --pyramid integral [default: 1]",
            setting: Some(Setting::Pyramid),
            setter: Setter::Count("1|2", |settings, pixel_step| {
                settings.pyramid = Pyramid::Integral { pixel_step }
            }),
            value: |settings| match settings.pyramid {
                Pyramid::Integral { pixel_step } => json!(pixel_step),
                _ => Value::Null,
            },
        },
        field! { "scales", Some(Setting::Scales), Count("N", soft.scales),
        "The number of window sizes [default: 55]" },
        Self {
            name: "channels",
            help: "The channels that the model was trained on [default: by the model's file]",
            setting: Some(Setting::Recipe),
            setter: Setter::Choice("RECIPE", RECIPES),
            value: |settings| json!(settings.soft.recipe),
        },
        field! { "pad", Some(Setting::Padding), Count("N", soft.padding),
        "Repeat the edge pixels N times outwards, to find people near the border [default: 0]" },
        Self {
            name: "no-suppress",
            help: "Keep windows that overlap a better one",
            setting: Some(Setting::Suppress),
            setter: Setter::Flag(|settings, is_on| settings.soft.suppress = !is_on),
            value: |settings| json!(!settings.soft.suppress),
        },
    ];

    /// Refuses the option, whatever its value, if it applies to none of the `cascades`, or not to
    /// the `settings` so far. `spell` gives an option's name as the user wrote it.
    pub fn check(
        &self,
        cascades: &[Cascade],
        settings: &Settings,
        spell: fn(&str) -> String,
    ) -> Result<()> {
        let name = spell(self.name);
        self.check_support(cascades, &name)?;
        if self.name == "pixel-step" && !matches!(settings.pyramid, Pyramid::Integral { .. }) {
            return Err(Error::Settings(format!(
                "{name} applies only to {} integral",
                spell("pyramid")
            )));
        }
        Ok(())
    }

    /// Refuses `settings` that differ from the defaults where no cascade has a use for them.
    pub(super) fn check_all(cascades: &[Cascade], settings: &Settings) -> Result<()> {
        let defaults = Settings::default();
        for option in Self::ALL {
            if let Some(setting) = option.setting
                && !cascades.iter().any(|cascade| cascade.supports(setting))
                && (option.value)(settings) != (option.value)(&defaults)
            {
                return option.check_support(cascades, &setting.to_string());
            }
        }
        Ok(())
    }

    fn check_support(&self, cascades: &[Cascade], subject: &str) -> Result<()> {
        if let Some(setting) = self.setting
            && let Some(first) = cascades.first()
            && !cascades.iter().any(|cascade| cascade.supports(setting))
        {
            let noun = first.summary().kind.noun();
            return Err(Error::Settings(format!("{subject} does not apply to {noun}s")));
        }
        Ok(())
    }
}

/// The settings of `--thorough`. Where a cascade and the network search together, they are the
/// cascade's preset with the network's `double` added.
fn thorough(cascades: &[Cascade]) -> Settings {
    let presets = cascades.iter().filter_map(Cascade::thorough_settings);
    let double = presets.clone().any(|preset| preset.double);
    presets.min_by_key(|preset| preset.double).unwrap_or_default().with_double(double)
}

fn stored_region(&Rect { x, y, width, height }: &Rect) -> Value {
    json!([x, y, width, height])
}

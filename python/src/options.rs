//! Converts the keywords of the Python classes to the library's settings.

use haarscan::{Cascade, Rect, SearchOption, Setter, Settings, Size, Spot};
use pyo3::prelude::*;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use crate::errors::{Error, argument, exception};

/// The limit on the length of a sequence. A `range` can claim any length, and Rust would abort if
/// it could not allocate that much.
const MAX_ITEMS: usize = 1 << 20;

/// An object with an attribute for each option.
#[derive(FromPyObject)]
pub struct Options<'py>(Bound<'py, PyAny>);

impl<'py> Options<'py> {
    /// The settings that the options ask for, except the mask.
    pub fn settings(&self, cascades: &[Cascade]) -> PyResult<Settings> {
        let (mut settings, spell) = (Settings::default(), |name: &str| name.replace('-', "_"));
        for option in SearchOption::ALL {
            let (name, before) = (&spell(option.name), settings.clone());
            let all = &mut settings;
            let given = match option.setter {
                Setter::Preset(preset) => self.is_set(name)?.then(|| *all = preset(cascades)),
                Setter::Flag(set) => self.is_set(name)?.then(|| set(all, true)),
                Setter::Count(_, set) => self.get(name)?.map(|count| set(all, count)),
                Setter::Number(_, set) => self.get(name)?.map(|number| set(all, number)),
                Setter::Size(set) => self.size(name)?.map(|size| set(all, size)),
                Setter::Angles(set) => self.get(name)?.map(|angles| set(all, angles)),
                Setter::Regions(set) => self.regions(name)?.map(|regions| set(all, regions)),
                Setter::Choice(_, choices) => self.choice(name, choices)?.map(|set| set(all)),
            };
            if given.is_some() {
                option.check(cascades, &before, spell).map_err(exception)?;
            }
        }
        Ok(settings)
    }

    /// The value of an option, or `None` if it was left at its default.
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let value = self.0.getattr(name)?;
        if value.len().is_ok_and(|len| len > MAX_ITEMS) {
            return Err(Error::new_err(format!("{name} has more than {MAX_ITEMS} items")));
        }
        argument(name, &value)
    }

    pub fn is_set(&self, name: &str) -> PyResult<bool> {
        self.0.getattr(name)?.is_truthy()
    }

    /// Reads a size, given as one number for both sides or as a width and a height.
    pub fn size(&self, name: &str) -> PyResult<Option<Size>> {
        let sides = match self.0.getattr(name)?.len() {
            Ok(_) => self.get(name)?,
            Err(_) => self.get(name)?.map(|side| [side; 2]),
        };
        Ok(sides.map(|[width, height]| Size::new(width, height)))
    }

    /// Reads the name of one of an enum's variants.
    pub fn word<T: DeserializeOwned>(&self, name: &str) -> PyResult<Option<T>> {
        self.get::<String>(name)?.map(|word| variant(name, &word)).transpose()
    }

    /// Reads the names of several variants, given as a sequence or separated by commas.
    pub fn words<T: DeserializeOwned>(&self, name: &str) -> PyResult<Vec<T>> {
        let words: Option<Vec<String>> = match self.get::<String>(name) {
            Ok(list) => list.map(|list| list.split(',').map(Into::into).collect()),
            Err(_) => self.get(name)?,
        };
        words.iter().flatten().map(|word| variant(name, word)).collect()
    }

    /// Reads one point or a sequence of them. Each point may have a time.
    pub fn spots(&self, name: &str) -> PyResult<Vec<Spot>> {
        let all: Option<Vec<Vec<f64>>> = match self.get::<Vec<f64>>(name) {
            Ok(one) => one.filter(|one| !one.is_empty()).map(|one| vec![one]),
            Err(_) => self.get(name)?,
        };
        let spot = |numbers: &Vec<f64>| match numbers[..] {
            [x, y] => Spot::new(x, y, 0.0).map_err(exception),
            [x, y, seconds] => Spot::new(x, y, seconds).map_err(exception),
            _ => Err(Error::new_err(format!("{name} takes (x, y) or (x, y, seconds)"))),
        };
        all.iter().flatten().map(spot).collect()
    }

    /// Reads one rectangle or a sequence of them.
    fn regions(&self, name: &str) -> PyResult<Option<Vec<Rect>>> {
        let all = match self.get(name) {
            Ok(one) => one.map(|one| vec![one]),
            Err(_) => self.get(name)?,
        };
        let rect = |[x, y, width, height]: [i32; 4]| match (width, height) {
            (1.., 1..) => Ok(Rect::new(x, y, width as u32, height as u32)),
            _ => Err(Error::new_err("a roi needs a width and a height of at least 1")),
        };
        all.map(|all| all.into_iter().map(rect).collect()).transpose()
    }

    /// Reads a word, and returns its effect. Each choice is a word, its help and its effect.
    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, &str, T)]) -> PyResult<Option<T>> {
        let Some(given) = self.get::<String>(name)? else { return Ok(None) };
        let words: Vec<_> = choices.iter().map(|(word, ..)| format!("'{word}'")).collect();
        let fault = || Error::new_err(format!("{name} must be {}", words.join(" or ")));
        let chosen = choices.iter().find(|(word, ..)| *word == given);
        chosen.map(|&(.., effect)| Some(effect)).ok_or_else(fault)
    }
}

/// The enum variant that is called `word`. An error starts with the option's `name`.
fn variant<T: DeserializeOwned>(name: &str, word: &str) -> PyResult<T> {
    T::deserialize(word.into_deserializer())
        .map_err(|fault: value::Error| Error::new_err(format!("{name}: {fault}")))
}

//! The fields of `haarscan.Detector`, as the library's settings.

use haarscan::{Cascade, ChannelRecipe, Mask, Pyramid, Rect, Settings, Size};
use pyo3::prelude::*;

use crate::errors::{Error, argument};

/// A `range` may claim any length, and Rust aborts if it cannot have the memory for that.
const MAX_ITEMS: usize = 1 << 20;

#[derive(FromPyObject)]
pub struct Options<'py>(Bound<'py, PyAny>);

impl<'py> Options<'py> {
    pub fn settings(&self, cascade: &Cascade, mask: Option<Mask>) -> PyResult<Settings> {
        let mut settings = Settings::default();
        if self.is_set("thorough")? {
            let refusal = format!("thorough does not apply to {}s", cascade.summary().kind.noun());
            settings = cascade.thorough_settings().ok_or_else(|| Error::new_err(refusal))?;
        }
        settings.scale_factor = self.get("scale_factor")?.unwrap_or(settings.scale_factor);
        settings.min_neighbors = self.get("min_neighbors")?.unwrap_or(settings.min_neighbors);
        settings.min_size = self.size("min_size")?.unwrap_or(settings.min_size);
        settings.max_size = self.size("max_size")?.unwrap_or(settings.max_size);
        settings.min_score = self.get("min_score")?.or(settings.min_score);
        settings.rotations = self.get("rotate")?.unwrap_or(settings.rotations);
        settings.equalize |= self.is_set("equalize")?;
        settings.largest |= self.is_set("largest")?;
        settings.mirror |= self.is_set("mirror")?;
        settings.double |= self.is_set("double")?;
        settings.pool |= self.is_set("pool")?;
        settings.pyramid = self.pyramid()?;
        settings.regions = self.regions()?;
        settings.mask = mask;
        settings.soft.scales = self.get("scales")?.unwrap_or(settings.soft.scales);
        settings.soft.padding = self.get("pad")?.unwrap_or(settings.soft.padding);
        settings.soft.suppress = !self.is_set("no_suppress")?;
        settings.soft.recipe = self.recipe()?;
        Ok(settings)
    }

    /// `None` if it was left to its default.
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let value = self.0.getattr(name)?;
        if value.len().is_ok_and(|len| len > MAX_ITEMS) {
            return Err(Error::new_err(format!("{name} has more than {MAX_ITEMS} items")));
        }
        argument(name, &value)
    }

    fn is_set(&self, name: &str) -> PyResult<bool> {
        self.0.getattr(name)?.is_truthy()
    }

    /// One side for both, or a width and a height.
    fn size(&self, name: &str) -> PyResult<Option<Size>> {
        let sides = match self.0.getattr(name)?.len() {
            Ok(_) => self.get(name)?,
            Err(_) => self.get(name)?.map(|side| [side; 2]),
        };
        Ok(sides.map(|[width, height]| Size::new(width, height)))
    }

    /// One rectangle, or several.
    fn regions(&self) -> PyResult<Vec<Rect>> {
        let all = match self.get("roi") {
            Ok(one) => Vec::from_iter(one),
            Err(_) => self.get("roi")?.unwrap_or_default(),
        };
        let rect = |[x, y, width, height]: [i32; 4]| match (width, height) {
            (1.., 1..) => Ok(Rect::new(x, y, width as u32, height as u32)),
            _ => Err(Error::new_err("a roi needs a width and a height of at least 1")),
        };
        all.into_iter().map(rect).collect()
    }

    fn pyramid(&self) -> PyResult<Pyramid> {
        let name: Option<String> = self.get("pyramid")?;
        match (name.as_deref().unwrap_or("image"), self.get("pixel_step")?) {
            ("integral", step) => Ok(Pyramid::Integral { pixel_step: step.unwrap_or(1) }),
            (_, Some(_)) => Err(Error::new_err("pixel_step applies only to pyramid='integral'")),
            ("image", None) => Ok(Pyramid::Image),
            ("features", None) => Ok(Pyramid::Features),
            _ => Err(Error::new_err("pyramid must be 'image', 'integral' or 'features'")),
        }
    }

    fn recipe(&self) -> PyResult<Option<ChannelRecipe>> {
        match self.get::<String>("channels")?.as_deref() {
            None => Ok(None),
            Some("sobel") => Ok(Some(ChannelRecipe::Sobel)),
            Some("blurred") => Ok(Some(ChannelRecipe::Blurred)),
            Some(_) => Err(Error::new_err("channels must be 'sobel' or 'blurred'")),
        }
    }
}

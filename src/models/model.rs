//! What each family of models must provide.

use std::any::Any;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::common::storage::Element;
use crate::compute::cuda::Gpu;
use crate::compute::{Frame, Processor};
use crate::types::{Detection, Error, Result, Setting, Settings, Size, Summary};

/// A family of models: how to read its files, and which of them are built in.
pub struct Family {
    pub read: fn(FileContent) -> MaybeModel,
    pub cascades: Builtins,
    /// Networks are listed apart from cascades, since programs list the cascades to convert them.
    pub networks: Builtins,
}

/// The name and the file of each model that is built in.
pub type Builtins = &'static [(&'static str, &'static [u8])];

/// What a family makes of a file: `None` if the file belongs to another family, or else the model
/// or the reason why it cannot be read.
pub type MaybeModel = Option<Result<Arc<dyn Model>>>;

/// What a model's file holds.
#[derive(Clone, Copy)]
pub enum FileContent<'a> {
    /// The whole file, decompressed if it was gzipped. Every family is offered this first.
    Bytes(&'a [u8]),
    /// The model's element, if the file is OpenCV storage.
    Storage(Element<'a>),
}

/// A trained model that has passed its family's checks.
pub trait Model: Any + Debug + RefUnwindSafe + Send + Sync {
    fn summary(&self) -> Summary;

    /// Whether the model looks at colour. If not, files are decoded to grey, which is faster.
    fn needs_colour(&self) -> bool;

    /// Whether `setting` applies to the model. Both the library and the command rely on this.
    fn supports(&self, setting: Setting) -> bool;

    /// Settings that find more at several times the cost, if the model has any.
    fn thorough_settings(&self) -> Option<Settings> {
        None
    }

    /// Among the settings that the model supports, refuses values that it cannot run with.
    fn check(&self, settings: &Settings) -> Result<()>;

    /// The most memory that the CPU takes to search an image of this size, besides its pixels.
    fn working_bytes(&self, image: Size, settings: &Settings) -> u64;

    /// A lower bound on the score of every detection, if the model has one.
    fn lowest_score(&self) -> Option<f64> {
        None
    }

    /// The least score that the model keeps if the settings give no `min_score`, or `None` if it
    /// then keeps all.
    fn default_min_score(&self, _settings: &Settings) -> Option<f64> {
        None
    }

    /// Whether every back end gives detections in the order that OpenCV does.
    fn has_opencv_order(&self) -> bool {
        false
    }

    /// The smallest window that the model can try.
    fn smallest_window(&self) -> Size {
        self.summary().window
    }

    /// Whether this model and the other can share the work of one search.
    fn searches_with(&self, _other: &dyn Model) -> bool {
        false
    }

    /// Prepares to search on `processor`, with this model and then any `others` that it
    /// [searches with](Model::searches_with).
    fn prepare(
        self: Arc<Self>,
        others: &[Arc<dyn Model>],
        processor: &Processor,
    ) -> Result<Box<dyn Prepared>>;

    fn to_xml(&self) -> Result<String> {
        Err(not_convertible(&self.summary()))
    }

    fn to_nvbin(&self) -> Result<Vec<u8>> {
        Err(not_convertible(&self.summary()))
    }
}

/// Models that are ready to search on one processor. Whatever they load there is kept for later
/// calls.
///
/// The settings of each call must have passed the models' [`Model::check`].
pub trait Prepared: Send + Sync {
    /// Loads the kernels and tables that the settings need, so that a failure shows before any
    /// image.
    fn load(&self, _settings: &Settings) -> Result<()> {
        Ok(())
    }

    /// Finds the detections, in any order. Applying `min_score` and `largest` is left to the
    /// caller.
    fn detect(&self, frame: Frame, settings: &Settings) -> Result<Vec<Detection>>;

    /// The GPU that frames should now be on, if the models can search them there.
    fn gpu(&self) -> Option<&Gpu> {
        None
    }

    /// Does at once, and waits for, the work that a long run would otherwise start in the
    /// background.
    fn warm_up(&self, _settings: &Settings) {}
}

fn not_convertible(model: &Summary) -> Error {
    Error::Cascade(format!("a {} cannot be converted", model.kind.noun()))
}

pub fn has_no_opencl_kernels(model: &dyn Model) -> Error {
    let noun = model.summary().kind.noun();
    Error::Settings(format!("a {noun} has no OpenCL kernels; use the CPU or CUDA"))
}

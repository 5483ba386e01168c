//! The native module `haarscan._native`, which only the package's own Python code calls. Its types
//! are declared in `_native.pyi`.

mod batch;
mod classifier;
mod detector;
mod errors;
mod model;
mod options;
mod pictures;
mod pixels;
mod process;
mod training;
mod values;
mod video;
mod waiting;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        batch::Run,
        classifier::Classifier,
        detector::Searcher,
        errors::{DeviceError, Error},
        model::Model,
        pictures::{Blurring, Cropping, picture, save},
        process::note_fork,
        training::{evaluate, evaluate_records, train},
        video::Frames,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::errors::collect_warnings();
        crate::pixels::load_numpy(module.py())?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}

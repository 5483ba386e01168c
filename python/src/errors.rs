//! Turns the library's errors and logged warnings into Python's exceptions and warnings.

use std::ffi::CString;
use std::sync::{Mutex, PoisonError};

use log::{LevelFilter, Log, Metadata, Record};
use pyo3::create_exception;
use pyo3::exceptions::{PyFileNotFoundError, PyRuntimeError, PyRuntimeWarning, PyValueError};
use pyo3::prelude::*;

create_exception!(haarscan, Error, PyValueError, "A model, an option or an image cannot be used.");
create_exception!(haarscan, DeviceError, PyRuntimeError, "The device is missing, full or broken.");

pub fn exception(error: haarscan::Error) -> PyErr {
    match error {
        haarscan::Error::Io(cause) => cause.into(),
        haarscan::Error::Device(reason) => DeviceError::new_err(reason),
        haarscan::Error::MissingProgram(_) => PyFileNotFoundError::new_err(error.to_string()),
        haarscan::Error::Internal(_) => PyRuntimeError::new_err(error.to_string()),
        _ => Error::new_err(error.to_string()),
    }
}

/// Converts `value` to a Rust type. The message of any exception starts with the argument's `name`.
pub fn argument<'py, T: FromPyObjectOwned<'py>>(
    name: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<T> {
    value.extract().map_err(|error: T::Error| {
        let (error, py): (PyErr, _) = (error.into(), value.py());
        PyErr::from_type(error.get_type(py), format!("{name}: {}", error.value(py)))
    })
}

/// A logger that keeps warnings until a Python thread issues them. The library's own threads must
/// never enter the interpreter, which may be shutting down.
struct Warnings(Mutex<Vec<String>>);

static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));

impl Log for Warnings {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("haarscan")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

pub fn collect_warnings() {
    if log::set_logger(&WARNINGS).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

/// Issues the warnings that have been collected. It does not wait for their lock, because a lock
/// that was held during a fork is never released in the child.
pub fn issue_warnings(py: Python) -> PyResult<()> {
    let waiting = WARNINGS.0.try_lock().map(|mut all| std::mem::take(&mut *all));
    for text in waiting.unwrap_or_default() {
        PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), &CString::new(text)?, 2)?;
    }
    Ok(())
}

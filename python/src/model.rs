//! A loaded model.

use haarscan::{Cascade, Summary};
use pyo3::prelude::*;

use crate::errors::exception;
use crate::waiting;

#[pyclass(frozen, module = "haarscan._native")]
pub struct Model {
    pub cascade: Cascade,
    /// This is cached because making it visits every node, and `detectMultiScale3` always reads it.
    summary: Summary,
}

impl Model {
    fn new(cascade: Cascade) -> Self {
        Self { summary: cascade.summary(), cascade }
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn builtin(py: Python, name: String) -> PyResult<Self> {
        waiting::uninterruptibly(py, || Cascade::builtin(&name)).map(Self::new)
    }

    #[staticmethod]
    fn from_bytes(py: Python, content: &[u8]) -> PyResult<Self> {
        waiting::uninterruptibly(py, || Cascade::from_bytes(content)).map(Self::new)
    }

    #[getter]
    fn kind(&self) -> String {
        self.summary.kind.to_string()
    }

    #[getter]
    fn window(&self) -> (u32, u32) {
        let window = self.summary.window;
        (window.width, window.height)
    }

    #[getter]
    fn stages(&self) -> usize {
        self.summary.stages
    }

    fn to_xml(&self) -> PyResult<String> {
        self.cascade.to_xml().map_err(exception)
    }
}

//! A loaded model.

use haarscan::Cascade;
use pyo3::prelude::*;

use crate::errors::exception;
use crate::waiting;

#[pyclass(frozen, module = "haarscan._native")]
pub struct Model(pub Cascade);

#[pymethods]
impl Model {
    #[staticmethod]
    fn builtin(py: Python, name: String) -> PyResult<Self> {
        waiting::briefly(py, || Cascade::builtin(&name)).map(Self)
    }

    #[staticmethod]
    fn from_bytes(py: Python, content: &[u8]) -> PyResult<Self> {
        waiting::briefly(py, || Cascade::from_bytes(content)).map(Self)
    }

    #[getter]
    fn kind(&self) -> String {
        self.0.summary().kind.to_string()
    }

    #[getter]
    fn window(&self) -> (u32, u32) {
        let window = self.0.summary().window;
        (window.width, window.height)
    }

    #[getter]
    fn stages(&self) -> usize {
        self.0.summary().stages
    }

    fn to_xml(&self) -> PyResult<String> {
        self.0.to_xml().map_err(exception)
    }
}

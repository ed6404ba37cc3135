//! Why a derivative may not hold, as an object and as a warning.

use std::ffi::CString;
use std::sync::Arc;

use pyo3::prelude::*;
use qp_core::{Place, derivative};

use super::problem::Data;

pyo3::create_exception!(zerogap, DerivativeWarning, pyo3::exceptions::PyUserWarning, "A derivative may not hold.");

/// A reason why a derivative may not hold, with the constraints or variables at fault. It prints as a sentence.
#[pyclass(frozen, module = "zerogap")]
pub struct Doubt {
    data: Arc<Data>,
    inner: derivative::Doubt,
}

impl Doubt {
    pub fn list(data: &Arc<Data>, doubts: &[derivative::Doubt]) -> Vec<Self> {
        doubts.iter().map(|doubt| Self { data: data.clone(), inner: doubt.clone() }).collect()
    }

    fn numbers(&self, of: impl Fn(Place) -> Option<usize>) -> Vec<usize> {
        self.inner.places().iter().copied().filter_map(of).collect()
    }
}

#[pymethods]
impl Doubt {
    /// "weakly_active", "not_unique", "redundant" or "inaccurate".
    #[getter]
    fn cause(&self) -> &'static str {
        self.inner.cause().name()
    }

    /// The rows at fault, counted through G and then A.
    #[getter]
    fn rows(&self) -> Vec<usize> {
        self.numbers(|place| if let Place::Row(i) = place { Some(i) } else { None })
    }

    /// The variables whose bounds are at fault.
    #[getter]
    fn bounds(&self) -> Vec<usize> {
        self.numbers(|place| if let Place::Bound(j) = place { Some(j) } else { None })
    }

    /// The variables that differ between optima.
    #[getter]
    fn variables(&self) -> Vec<usize> {
        self.numbers(|place| if let Place::Variable(j) = place { Some(j) } else { None })
    }

    /// Whether this very derivative depends on it.
    #[getter]
    fn affects_result(&self) -> bool {
        self.inner.affects_result()
    }

    fn __str__(&self) -> String {
        self.data.with_legend(&self.inner)
    }

    fn __repr__(&self) -> String {
        format!("<zerogap.Doubt: {}>", self.inner)
    }
}

/// The doubts in one sentence.
pub fn message(data: &Data, doubts: &[derivative::Doubt]) -> String {
    data.with_legend(&Vec::from_iter(doubts.iter().map(ToString::to_string)).join("; "))
}

/// The `repr` of an object of this class that has these doubts.
pub fn summary(class: &str, holds: bool, doubts: &[derivative::Doubt]) -> String {
    let causes = String::from_iter(doubts.iter().flat_map(|doubt| [", ", doubt.cause().name()]));
    format!("<zerogap.{class}: {}{causes}>", if holds { "holds" } else { "does not hold" })
}

pub fn warn(py: Python<'_>, message: String) -> PyResult<()> {
    PyErr::warn(py, &py.get_type::<DerivativeWarning>(), &CString::new(message)?, 1)
}

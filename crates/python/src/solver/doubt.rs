//! Why a derivative may not hold, as an object and as a warning.

use std::ffi::CString;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use qp_core::{Place, derivative};

use super::problem::Data;

pyo3::create_exception!(zerogap, DerivativeWarning, pyo3::exceptions::PyUserWarning, "A derivative may not hold.");

/// A reason why a derivative may not hold, with the constraints or variables at fault. It prints as a sentence.
#[pyclass(frozen, eq, hash, get_all, module = "zerogap")]
#[derive(PartialEq, Eq, Hash)]
pub struct Doubt {
    /// "weakly_active", "not_unique", "redundant" or "inaccurate".
    cause: String,
    /// The rows at fault, counted through G and then A.
    rows: Vec<usize>,
    /// The variables whose bounds are at fault.
    bounds: Vec<usize>,
    /// The variables that differ between optima.
    variables: Vec<usize>,
    /// Whether this very derivative depends on it.
    affects_result: bool,
    message: String,
}

impl Doubt {
    pub fn list(data: &Data, doubts: &[derivative::Doubt]) -> Vec<Self> {
        let of = |doubt: &derivative::Doubt| {
            let [mut rows, mut bounds, mut variables] = [const { Vec::new() }; 3];
            for &place in doubt.places() {
                match place {
                    Place::Row(i) => rows.push(i),
                    Place::Bound(j) => bounds.push(j),
                    Place::Variable(j) => variables.push(j),
                    _ => {}
                }
            }
            Self::new(
                doubt.cause().name().into(),
                rows,
                bounds,
                variables,
                doubt.affects_result(),
                data.with_legend(doubt),
            )
        };
        doubts.iter().map(of).collect()
    }
}

#[pymethods]
impl Doubt {
    #[new]
    fn new(
        cause: String,
        rows: Vec<usize>,
        bounds: Vec<usize>,
        variables: Vec<usize>,
        affects_result: bool,
        message: String,
    ) -> Self {
        Self { cause, rows, bounds, variables, affects_result, message }
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (&self.cause, &self.rows, &self.bounds, &self.variables, self.affects_result, &self.message).into_pyobject(py)
    }

    fn __str__(&self) -> &str {
        &self.message
    }

    fn __repr__(&self) -> String {
        format!("<zerogap.Doubt: {}>", self.message.replace('\n', " "))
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

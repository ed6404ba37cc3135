//! What a derivative answers with.

#![allow(non_snake_case, reason = "Python's attributes are named as in qpsolvers")]

use std::sync::Arc;

use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use qp_core::{Matrix, Operator, Place, derivative};

use super::doubt::{Doubt, message, summary, warn};
use super::problem::Data;

type Vector<'py> = Bound<'py, PyArray1<f64>>;

fn warn_unless(py: Python<'_>, holds: bool, data: &Data, doubts: &[derivative::Doubt]) -> PyResult<()> {
    if holds { Ok(()) } else { warn(py, message(data, doubts)) }
}

/// The gradient of one number in a problem's numbers. Each part has the shape of the argument of its name.
///
/// That in a sparse matrix has its pattern. That in a matrix which the problem does not have is None. A part with the data of
/// redundant constraints, or with one of two equal bounds, gives a DerivativeWarning when it is read.
#[pyclass(frozen, module = "zerogap")]
pub struct Gradient {
    data: Arc<Data>,
    inner: derivative::Gradient,
}

impl Gradient {
    pub fn new(py: Python<'_>, data: &Arc<Data>, inner: derivative::Gradient) -> PyResult<Self> {
        warn_unless(py, inner.holds(), data, inner.doubts()).map(|()| Self { data: data.clone(), inner })
    }

    /// Warns if the part has data of a redundant constraint.
    fn check(&self, py: Python<'_>, part: &str, has: impl Fn(&Place) -> bool) -> PyResult<()> {
        if !self.inner.holds() || !self.inner.redundant().iter().any(has) {
            return Ok(());
        }
        let cause = message(&self.data, self.inner.doubts());
        warn(py, format!("the gradient in {part} holds only for changes that keep a redundancy: {cause}"))
    }

    fn check_rows(&self, py: Python<'_>, part: &str, is_of_g: bool) -> PyResult<()> {
        self.check(py, part, |place| matches!(*place, Place::Row(i) if (i < self.data.h.len()) == is_of_g))
    }

    fn bounds<'py>(&self, py: Python<'py>, part: &str, entries: &[f64]) -> PyResult<Vector<'py>> {
        self.check(py, part, |place| matches!(place, Place::Bound(_)))?;
        let fixed = self.data.bounds.as_ref().and_then(|[lb, ub]| lb.iter().zip(ub).position(|(lb, ub)| lb == ub));
        if let Some(j) = fixed {
            warn(py, format!("lb[{j}] equals ub[{j}], so only the sum of the gradients in the two holds"))?;
        }
        Ok(PyArray1::from_slice(py, entries))
    }
}

/// A matrix of the same kind and pattern, with these entries.
fn like<'py>(
    py: Python<'py>,
    pattern: Option<&Matrix<'_>>,
    entry: impl Fn(usize, usize) -> f64,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let Some(pattern) = pattern else { return Ok(None) };
    let ((height, width), entry) = (pattern.shape(), &entry);
    if pattern.as_dense().is_some() {
        let entries = (0..height).flat_map(|i| (0..width).map(move |j| entry(i, j)));
        return Ok(Some(PyArray1::from_iter(py, entries).reshape([height, width])?.into_any()));
    }
    // A sparse matrix from Python is stored by columns, and its entries come in that order.
    let (mut values, mut rows, mut starts) = (Vec::new(), Vec::new(), Vec::with_capacity(width + 1));
    pattern.for_each_entry(&mut |i, j, _| {
        starts.resize(j + 1, rows.len() as i64);
        values.push(entry(i, j));
        rows.push(i as i64);
    });
    starts.resize(width + 1, rows.len() as i64);
    let parts = (PyArray1::from_vec(py, values), PyArray1::from_vec(py, rows), PyArray1::from_vec(py, starts));
    py.import("scipy.sparse")?.call_method1("csc_array", (parts, (height, width))).map(Some)
}

#[pymethods]
impl Gradient {
    /// It is symmetric.
    #[getter]
    fn P<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        like(py, self.data.p.as_deref(), |i, j| self.inner.quadratic_entry(i, j))
    }

    #[getter]
    fn q<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, self.inner.linear())
    }

    #[getter]
    fn G<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.check_rows(py, "G", true)?;
        let sign = if self.data.is_conic() { -1.0 } else { 1.0 };
        like(py, self.data.g.as_deref(), |i, j| sign * self.inner.row_entry(i, j))
    }

    #[getter]
    fn h<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        self.check_rows(py, "h", true)?;
        Ok(PyArray1::from_vec(py, self.data.signed(&self.inner.row_sides()[..self.data.h.len()])))
    }

    #[getter]
    fn A<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.check_rows(py, "A", false)?;
        like(py, self.data.a.as_deref(), |i, j| self.inner.row_entry(self.data.h.len() + i, j))
    }

    #[getter]
    fn b<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        self.check_rows(py, "b", false)?;
        Ok(PyArray1::from_slice(py, &self.inner.row_sides()[self.data.h.len()..]))
    }

    #[getter]
    fn lb<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        self.bounds(py, "lb", self.inner.lower())
    }

    #[getter]
    fn ub<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        self.bounds(py, "ub", self.inner.upper())
    }

    /// The residual of the linear system, as a share of its right-hand side.
    #[getter]
    fn residual(&self) -> f64 {
        self.inner.residual()
    }

    /// Whether this is the gradient.
    #[getter]
    fn holds(&self) -> bool {
        self.inner.holds()
    }

    /// Why it may not be.
    #[getter]
    fn doubts(&self) -> Vec<Doubt> {
        Doubt::list(&self.data, self.inner.doubts())
    }

    fn __repr__(&self) -> String {
        summary("Gradient", self.inner.holds(), self.inner.doubts())
    }
}

/// The rates at which x and the multipliers change. They are named as in a `Result`.
#[pyclass(frozen, module = "zerogap")]
pub struct Differential {
    data: Arc<Data>,
    inner: derivative::Differential,
}

impl Differential {
    pub fn new(py: Python<'_>, data: &Arc<Data>, inner: derivative::Differential) -> PyResult<Self> {
        warn_unless(py, inner.holds(), data, inner.doubts()).map(|()| Self { data: data.clone(), inner })
    }
}

#[pymethods]
impl Differential {
    #[getter]
    fn x<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, self.inner.x())
    }

    #[getter]
    fn y<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, &self.inner.row_multipliers()[self.data.h.len()..])
    }

    #[getter]
    fn z<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_vec(py, self.data.signed(&self.inner.row_multipliers()[..self.data.h.len()]))
    }

    #[getter]
    fn z_box<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, self.inner.bound_multipliers())
    }

    /// The residual of the linear system, as a share of its right-hand side.
    #[getter]
    fn residual(&self) -> f64 {
        self.inner.residual()
    }

    /// Whether this is the derivative.
    #[getter]
    fn holds(&self) -> bool {
        self.inner.holds()
    }

    /// Why it may not be.
    #[getter]
    fn doubts(&self) -> Vec<Doubt> {
        Doubt::list(&self.data, self.inner.doubts())
    }

    fn __repr__(&self) -> String {
        summary("Differential", self.inner.holds(), self.inner.doubts())
    }
}

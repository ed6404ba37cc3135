//! The derivative of an optimum in its problem's numbers.

#![allow(non_snake_case, reason = "Python's arguments are named as in qpsolvers")]

use std::sync::{Arc, Mutex, PoisonError};

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use qp_core::derivative::{self, Change};
use qp_core::{Error, Matrix, Operator, Settings};

use super::answer::Answer;
use super::doubt::{Doubt, summary};
use super::exception;
use super::gradient::{Differential, Gradient};
use super::input::{self, Given};
use super::problem::{Arguments, Data, Multipliers};
use super::settings::Options;
use crate::arrays::refusal;

type Vector<'py> = Bound<'py, PyArray1<f64>>;

/// The KKT conditions at an optimum, linearised and factored once. Each `vjp` or `jvp` then costs one solve.
///
/// An answer that may not be the derivative has `holds` false, and comes with a DerivativeWarning.
#[pyclass(frozen, module = "zerogap")]
pub struct Derivative {
    data: Arc<Data>,
    inner: Mutex<derivative::Derivative>,
    /// x, and the multipliers of the rows and of the bounds.
    point: [Vec<f64>; 3],
    doubts: Vec<derivative::Doubt>,
    /// Whether x is differentiable here.
    #[pyo3(get)]
    holds: bool,
}

impl Derivative {
    /// `None` unless the answer is an optimum.
    fn of(answer: &Answer, mu: f64, settings: &Settings) -> Result<Option<Self>, Error> {
        let Ok(solution) = answer.outcome.as_optimal() else { return Ok(None) };
        let inner = answer.data.form()?.into_general().smoothed_derivative(solution, mu, settings)?;
        let point = [inner.x(), inner.row_multipliers(), inner.bound_multipliers()].map(<[f64]>::to_vec);
        let (data, doubts, holds) = (answer.data.clone(), inner.doubts().to_vec(), inner.holds());
        Ok(Some(Self { data, inner: inner.into(), point, doubts, holds }))
    }

    pub fn new(py: Python<'_>, answer: &Answer, mu: f64, options: &Options) -> PyResult<Self> {
        let found = options.run(py, answer.data.size(), |_| Self::of(answer, mu, &options.settings))?;
        let status = answer.outcome.status();
        found
            .map_err(exception)?
            .ok_or_else(|| refusal(format_args!("only an optimum has a derivative, not {status:?}")))
    }

    fn ask<T: Send>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&mut derivative::Derivative) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        py.detach(|| question(&mut self.inner.lock().unwrap_or_else(PoisonError::into_inner))).map_err(exception)
    }

    pub fn reverse(&self, dx: &Bound<'_, PyAny>, of: &Multipliers<'_, '_>) -> PyResult<Gradient> {
        let (py, dx, [rows, bounds]) =
            (dx.py(), input::finite("dx", dx, Some(self.data.q.len()))?, self.data.join(of)?);
        Gradient::new(py, &self.data, self.ask(py, |inner| inner.reverse_with_multipliers(&dx, &rows, &bounds))?)
    }

    pub fn forward(&self, py: Python<'_>, given: &Arguments<'_, '_>) -> PyResult<Differential> {
        let Data { q, h, b, .. } = &*self.data;
        let (n, [of_g, of_a]) = (q.len(), [h.len(), b.len()]);
        let vector = |name, value: Given<'_, '_>, length| {
            value.map_or_else(|| Ok(vec![0.0; length]), |value| input::finite(name, value, Some(length)))
        };
        let matrix =
            |name, value: Given<'_, '_>, rows| value.map(|m| input::matrix(name, m, Some(rows), n)).transpose();
        let [p, g, a] = [matrix("P", given.P, n)?, matrix("G", given.G, of_g)?, matrix("A", given.A, of_a)?];
        let sides = [self.data.signed(&vector("h", given.h, of_g)?), vector("b", given.b, of_a)?].concat();
        let mut change = Change::default().linear(vector("q", given.q, n)?).row_sides(&sides, &sides);
        change = change.bounds(vector("lb", given.lb, n)?, vector("ub", given.ub, n)?);
        if let Some(p) = &p {
            change = change.quadratic(&**p);
        }
        if let Some(g) = &g {
            change = change.rows(0, if self.data.is_conic() { negated(g)? } else { Matrix::from(&**g) });
        }
        if let Some(a) = &a {
            change = change.rows(of_g, &**a);
        }
        Differential::new(py, &self.data, self.ask(py, |inner| inner.forward(&change))?)
    }
}

fn negated(matrix: &Matrix<'_>) -> PyResult<Matrix<'static>> {
    let ((rows, columns), mut entries) = (matrix.shape(), Vec::new());
    matrix.for_each_entry(&mut |i, j, value| entries.push((i, j, -value)));
    Matrix::from_triplets(rows, columns, &entries).map_err(exception)
}

#[pymethods]
impl Derivative {
    /// The point at which the derivative is taken: the optimum refined to rounding, or the point on the central path.
    #[getter]
    fn x<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, &self.point[0])
    }

    /// The multipliers of Ax = b there.
    #[getter]
    fn y<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, &self.point[1][self.data.h.len()..])
    }

    /// The multipliers of G's rows there.
    #[getter]
    fn z<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_vec(py, self.data.signed(&self.point[1][..self.data.h.len()]))
    }

    /// The multipliers of the bounds there.
    #[getter]
    fn z_box<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, &self.point[2])
    }

    /// What is wrong with the point.
    #[getter]
    fn doubts(&self) -> Vec<Doubt> {
        Doubt::list(&self.data, &self.doubts)
    }

    fn __repr__(&self) -> String {
        summary("Derivative", self.holds, &self.doubts)
    }

    /// The gradient in the problem's numbers of a loss whose gradients in x and in the multipliers are these.
    #[pyo3(signature = (dx, dy=None, dz=None, dz_box=None))]
    fn vjp<'py>(
        &self,
        dx: &Bound<'py, PyAny>,
        dy: Given<'_, 'py>,
        dz: Given<'_, 'py>,
        dz_box: Given<'_, 'py>,
    ) -> PyResult<Gradient> {
        self.reverse(dx, &Multipliers { y: dy, z: dz, z_box: dz_box })
    }

    /// The rate at which x and the multipliers change, as the problem's numbers change at these rates.
    #[pyo3(signature = (*, P=None, q=None, G=None, h=None, A=None, b=None, lb=None, ub=None))]
    #[allow(clippy::too_many_arguments)]
    fn jvp<'py>(
        &self,
        py: Python<'py>,
        P: Given<'_, 'py>,
        q: Given<'_, 'py>,
        G: Given<'_, 'py>,
        h: Given<'_, 'py>,
        A: Given<'_, 'py>,
        b: Given<'_, 'py>,
        lb: Given<'_, 'py>,
        ub: Given<'_, 'py>,
    ) -> PyResult<Differential> {
        self.forward(py, &Arguments { P, q, G, h, A, b, lb, ub })
    }

    /// The gradient of the optimal value in the problem's numbers.
    fn objective_gradient(&self, py: Python<'_>) -> PyResult<Gradient> {
        Gradient::new(py, &self.data, self.ask(py, |inner| inner.objective_gradient())?)
    }
}

/// Each result's `derivative`, with all cores at work unless `threads` says otherwise. One that is no optimum gets None.
#[pyfunction]
#[pyo3(signature = (results, mu=0.0, **settings))]
pub fn derivative_batch(
    results: &Bound<'_, PyAny>,
    mu: f64,
    settings: Option<&Bound<'_, PyDict>>,
) -> PyResult<Vec<Option<Derivative>>> {
    Options::read(settings)?.batch(results, |answer: &Answer, settings| Derivative::of(answer, mu, settings))
}

//! The result of a solve. Its arrays are made when they are first read, since a small solve is quicker than they are.

use std::sync::Arc;
use std::time::Instant;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use qp_core::{Outcome, Solution};

use super::certificate::{Claim, Proof};
use super::derivative::Derivative;
use super::gradient::{Differential, Gradient};
use super::input::Given;
use super::problem::{Arguments, Data, Multipliers, Problem};
use super::settings::Options;

type Array = Py<PyArray1<f64>>;

/// How a solve ended, with its proof.
///
/// At an optimum, Px + q + Gᵀz + Aᵀy + z_box = 0. For an infeasible problem the multipliers are Farkas' proof, with
/// Gᵀz + Aᵀy + z_box = 0. A stop has the best point so far, of which nothing is claimed.
#[pyclass(frozen, name = "Result", module = "zerogap")]
pub struct Answer {
    pub data: Arc<Data>,
    pub outcome: Outcome,
    /// The time that the solver took.
    #[pyo3(get)]
    seconds: f64,
    x: PyOnceLock<Array>,
    y: PyOnceLock<Array>,
    z: PyOnceLock<Array>,
    z_box: PyOnceLock<Array>,
    ray: PyOnceLock<Array>,
    derivative: PyOnceLock<Box<Derivative>>,
}

impl Answer {
    pub fn new(data: Arc<Data>, outcome: Outcome, began: Instant) -> Self {
        let [x, y, z, z_box, ray] = [const { PyOnceLock::new() }; 5];
        Self {
            data,
            outcome,
            seconds: began.elapsed().as_secs_f64(),
            x,
            y,
            z,
            z_box,
            ray,
            derivative: PyOnceLock::new(),
        }
    }

    fn kept_derivative(&self, py: Python<'_>) -> PyResult<&Derivative> {
        let new = || Derivative::new(py, self, 0.0, &Options::read(None)?).map(Box::new);
        self.derivative.get_or_try_init(py, new).map(Box::as_ref)
    }

    pub fn shown_if(self, py: Python<'_>, verbose: bool) -> PyResult<Self> {
        if verbose {
            py.import("builtins")?.call_method1("print", (self.__str__(),))?;
        }
        Ok(self)
    }

    /// The optimum, or the best point of a stop.
    fn point(&self) -> Option<&Solution> {
        match &self.outcome {
            Outcome::Optimal(point) => Some(point),
            Outcome::Stopped(stop) => Some(stop.best()),
            Outcome::Infeasible(_) | Outcome::Unbounded(_) => None,
        }
    }

    /// Those of G's rows, of A's rows and of the bounds, with the solver's signs.
    fn multipliers(&self) -> Option<[&[f64]; 3]> {
        let (rows, bounds) = match &self.outcome {
            Outcome::Infeasible(proof) => (proof.row_multipliers(), proof.bound_multipliers()),
            _ => self.point().map(|point| (point.row_multipliers(), point.bound_multipliers()))?,
        };
        let (of_g, of_a) = rows.split_at(self.data.h.len());
        Some([of_g, of_a, bounds])
    }

    /// A value of the point, or else the infinite optimum.
    fn value(&self, of: fn(&Solution) -> f64) -> f64 {
        let is_unbounded = matches!(self.outcome, Outcome::Unbounded(_));
        self.point().map_or(if is_unbounded { f64::NEG_INFINITY } else { f64::INFINITY }, of)
    }
}

fn array<'a>(py: Python<'_>, kept: &'a PyOnceLock<Array>, values: &[f64]) -> &'a Array {
    kept.get_or_init(py, || PyArray1::from_slice(py, values).unbind())
}

#[pymethods]
impl Answer {
    /// "optimal", "infeasible" or "unbounded", which are proved. Otherwise the reason of a stop: "iteration_limit",
    /// "time_limit", "stalled", "not_convex" or "no_interior".
    #[getter]
    fn status(&self) -> &'static str {
        self.outcome.status()
    }

    /// The optimum, the best point of a stop, or the feasible point at which a ray starts. None if infeasible.
    #[getter]
    fn x(&self, py: Python<'_>) -> Option<&Array> {
        let x = if let Outcome::Unbounded(proof) = &self.outcome { proof.point() } else { self.point()?.x() };
        Some(array(py, &self.x, x))
    }

    /// The multipliers of Ax = b. None if unbounded.
    #[getter]
    fn y(&self, py: Python<'_>) -> Option<&Array> {
        self.multipliers().map(|[_, of_a, _]| array(py, &self.y, of_a))
    }

    /// The multipliers of G's rows: not negative, or in the dual cones. None if unbounded.
    #[getter]
    fn z(&self, py: Python<'_>) -> Option<&Array> {
        let [of_g, ..] = self.multipliers()?;
        Some(self.z.get_or_init(py, || PyArray1::from_slice(py, &self.data.signed(of_g)).unbind()))
    }

    /// The multipliers of the bounds: positive where ub acts, and negative where lb does. None if unbounded.
    #[getter]
    fn z_box(&self, py: Python<'_>) -> Option<&Array> {
        self.multipliers().map(|[.., of_bounds]| array(py, &self.z_box, of_bounds))
    }

    /// If unbounded, a direction from x along which the objective falls for ever. Otherwise None.
    #[getter]
    fn ray(&self, py: Python<'_>) -> Option<&Array> {
        if let Outcome::Unbounded(proof) = &self.outcome { Some(array(py, &self.ray, proof.ray())) } else { None }
    }

    /// The objective at x: inf if infeasible, and -inf if unbounded.
    #[getter]
    fn objective(&self) -> f64 {
        self.value(Solution::objective)
    }

    /// The lower bound on the optimum that the multipliers prove.
    #[getter]
    fn dual_value(&self) -> f64 {
        self.value(Solution::dual_value)
    }

    /// The iterations that the solve took.
    #[getter]
    fn iterations(&self) -> usize {
        self.outcome.iterations()
    }

    /// The proof of the status. That of a stop says how good its point is.
    #[getter]
    fn certificate(&self) -> Proof {
        let claim = match &self.outcome {
            Outcome::Optimal(point) => Claim::Optimal(point.certificate().clone()),
            Outcome::Stopped(stop) => Claim::Optimal(stop.best().certificate().clone()),
            Outcome::Infeasible(proof) => Claim::Infeasible(proof.clone()),
            Outcome::Unbounded(proof) => Claim::Unbounded(proof.clone()),
        };
        Proof { data: self.data.clone(), claim }
    }

    /// The problem that was solved.
    #[getter]
    fn problem(&self) -> Problem {
        Problem(self.data.clone())
    }

    /// The derivative of the optimum. With `mu` above 0, it is that of the point on the central path at which each slack
    /// times its multiplier is `mu`, which is smooth even for a linear program.
    #[pyo3(signature = (mu=0.0, **settings))]
    fn derivative(&self, py: Python<'_>, mu: f64, settings: Option<&Bound<'_, PyDict>>) -> PyResult<Derivative> {
        Derivative::new(py, self, mu, &Options::read(settings)?)
    }

    /// `Derivative.vjp`. The result keeps the factor for later calls.
    #[pyo3(signature = (dx, dy=None, dz=None, dz_box=None))]
    fn vjp<'py>(
        &self,
        dx: &Bound<'py, PyAny>,
        dy: Given<'_, 'py>,
        dz: Given<'_, 'py>,
        dz_box: Given<'_, 'py>,
    ) -> PyResult<Gradient> {
        self.kept_derivative(dx.py())?.reverse(dx, &Multipliers { y: dy, z: dz, z_box: dz_box })
    }

    /// `Derivative.jvp`, with the same factor.
    #[pyo3(signature = (*, P=None, q=None, G=None, h=None, A=None, b=None, lb=None, ub=None))]
    #[allow(non_snake_case, clippy::too_many_arguments)]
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
        self.kept_derivative(py)?.forward(py, &Arguments { P, q, G, h, A, b, lb, ub })
    }

    fn __str__(&self) -> String {
        self.data.with_legend(&self.outcome)
    }

    fn __repr__(&self) -> String {
        format!("<zerogap.Result: {}, objective {:?}>", self.status(), self.objective())
    }
}

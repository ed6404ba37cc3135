//! The certificate of an answer, ours or another solver's.

use std::fmt::Display;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use qp_core::{Certificate, ConflictingSide, Infeasibility, Place, Side, Unboundedness};

use super::exception;
use super::input::Given;
use super::problem::{Data, Multipliers, Problem};
use super::settings::Options;
use crate::arrays::{refusal, vector};

pub enum Claim {
    Optimal(Certificate),
    Infeasible(Infeasibility),
    Unbounded(Unboundedness),
}

/// A claim, measured on the problem's own numbers. It is true if it holds, and prints as a short report.
#[pyclass(frozen, name = "Certificate", module = "zerogap")]
pub struct Proof {
    pub data: Arc<Data>,
    pub claim: Claim,
}

impl Data {
    /// A report of the solver's, which numbers the rows of G and A together.
    pub fn with_legend(&self, report: &dyn Display) -> String {
        let (report, first) = (report.to_string(), self.h.len());
        match first > 0 && !self.b.is_empty() && report.contains("row ") {
            true => format!("{}\n(The rows of G come first, and row {first} is the first of A.)", report.trim_end()),
            false => report,
        }
    }

    fn locate(&self, member: &ConflictingSide) -> Option<(&'static str, usize)> {
        match member.place {
            Place::Row(i) => Some(i.checked_sub(self.h.len()).map_or(("G", i), |i| ("A", i))),
            Place::Bound(j) => Some((if member.side == Side::Lower { "lb" } else { "ub" }, j)),
            _ => None,
        }
    }
}

#[pymethods]
impl Proof {
    /// What is claimed: "optimal", "infeasible" or "unbounded".
    #[getter]
    fn claim(&self) -> &'static str {
        match self.claim {
            Claim::Optimal(_) => "optimal",
            Claim::Infeasible(_) => "infeasible",
            Claim::Unbounded(_) => "unbounded",
        }
    }

    /// Whether the claim is proved, to the tolerance.
    #[getter]
    fn holds(&self) -> bool {
        match &self.claim {
            Claim::Optimal(proof) => proof.holds(),
            Claim::Infeasible(proof) => proof.holds(),
            Claim::Unbounded(proof) => proof.holds(),
        }
    }

    /// The worst error, in the terms of the tolerance.
    #[getter]
    fn error(&self) -> f64 {
        match &self.claim {
            Claim::Optimal(proof) => proof.error(),
            Claim::Infeasible(proof) => proof.error(),
            Claim::Unbounded(proof) => proof.error(),
        }
    }

    /// The largest absolute error of each condition of optimality, by its name. It is empty for another claim.
    #[getter]
    fn residuals<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let Claim::Optimal(proof) = &self.claim else { return Ok(PyDict::new(py)) };
        proof.residuals().map(|(condition, residual)| (condition.to_string(), residual.absolute())).into_py_dict(py)
    }

    /// The constraints that cannot all hold, each as ("G", i), ("A", i), ("lb", j) or ("ub", j). A cone is listed by its
    /// first row. It is empty unless the claim is "infeasible".
    #[getter]
    fn conflict(&self) -> Vec<(&'static str, usize)> {
        let Claim::Infeasible(proof) = &self.claim else { return Vec::new() };
        proof.constraints().iter().filter_map(|member| self.data.locate(member)).collect()
    }

    fn __bool__(&self) -> bool {
        self.holds()
    }

    fn __repr__(&self) -> String {
        self.data.with_legend(match &self.claim {
            Claim::Optimal(proof) => proof,
            Claim::Infeasible(proof) => proof,
            Claim::Unbounded(proof) => proof,
        })
    }
}

/// The certificate of an answer from anywhere, with the signs of `Result`.
///
/// Given x, it claims an optimum. Given x and a ray, it claims that the problem is unbounded, and given only
/// multipliers, that it is infeasible. Multipliers that are left out are zero. The default tolerance asks for residuals
/// as small as rounding, and `abs_tol` for those that most solvers promise.
#[pyfunction]
#[pyo3(signature = (problem, x=None, y=None, z=None, z_box=None, *, ray=None, **settings))]
pub fn check<'py>(
    problem: &Bound<'py, Problem>,
    x: Given<'_, 'py>,
    y: Given<'_, 'py>,
    z: Given<'_, 'py>,
    z_box: Given<'_, 'py>,
    ray: Given<'_, 'py>,
    settings: Option<&Bound<'py, PyDict>>,
) -> PyResult<Proof> {
    let (data, options) = (problem.get().0.clone(), Options::read(settings)?);
    let read = |name, value: Given<'_, '_>| value.map(|value| vector(name, value, Some(data.q.len()))).transpose();
    let (x, ray, [rows, bounds]) = (read("x", x)?, read("ray", ray)?, data.join(&Multipliers { y, z, z_box })?);
    if x.is_none() && ray.is_some() {
        return Err(refusal("a ray needs the feasible point x at which it starts"));
    }
    let claim = options.run(problem.py(), data.size(), |_| {
        let problem = data.form()?.into_general();
        match (x, ray) {
            (Some(x), None) => problem.certify_with(&x, &rows, &bounds, &options.settings).map(Claim::Optimal),
            (Some(x), Some(ray)) => problem.certify_unbounded(&x, &ray, options.tolerance).map(Claim::Unbounded),
            (None, _) => {
                // Only a curved row reads the point, and there are none.
                let origin = vec![0.0; data.q.len()];
                problem.certify_infeasible(&origin, &rows, &bounds, options.tolerance).map(Claim::Infeasible)
            }
        }
    })?;
    Ok(Proof { claim: claim.map_err(exception)?, data })
}

//! Solving a problem once, or many at once.

#![allow(non_snake_case, clippy::too_many_arguments, reason = "Python's arguments are those of qpsolvers")]

use std::sync::Arc;
use std::time::Instant;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use qp_core::{Error, Observer, Settings};

use super::answer::Answer;
use super::exception;
use super::input::Given;
use super::problem::{Arguments, Data, Problem};
use super::settings::Options;

fn answer(data: Arc<Data>, settings: &Settings, observer: &mut dyn Observer) -> Result<Answer, Error> {
    let began = Instant::now();
    let outcome = data.form()?.solve(settings, observer)?;
    Ok(Answer::new(data, outcome, began))
}

pub fn once(py: Python<'_>, data: Arc<Data>, options: Options) -> PyResult<Answer> {
    let answer = options.run(py, data.size(), |observer| answer(data, &options.settings, observer))?;
    answer.map_err(exception)?.shown_if(py, options.verbose)
}

/// Minimises ½xᵀPx + qᵀx with Gx ≤ h, Ax = b and lb ≤ x ≤ ub, and proves the outcome.
///
/// The matrices are dense or sparse, and P is whole and symmetric, or None for a linear program. Entries of h, lb and ub
/// may be infinite. `Settings` lists the keywords. Bad input raises ValueError; a problem with no optimum raises
/// nothing, so read the result's `status`.
#[pyfunction]
#[pyo3(signature = (P, q, G=None, h=None, A=None, b=None, lb=None, ub=None, **settings))]
pub fn solve_qp<'py>(
    py: Python<'py>,
    P: Given<'_, 'py>,
    q: Given<'_, 'py>,
    G: Given<'_, 'py>,
    h: Given<'_, 'py>,
    A: Given<'_, 'py>,
    b: Given<'_, 'py>,
    lb: Given<'_, 'py>,
    ub: Given<'_, 'py>,
    settings: Option<&Bound<'py, PyDict>>,
) -> PyResult<Answer> {
    once(py, Data::new(&Arguments { P, q, G, h, A, b, lb, ub }, None, 0.0)?.into(), Options::read(settings)?)
}

/// As `solve_qp`, with h − Gx in a product of cones. The result's z lies in their duals.
///
/// `cones` covers the rows of G in order, each as `(name, rows)`, or as `(name, 3, alpha)` for a power cone:
/// `[("nonnegative", 2), ("second_order", 3), ("power", 3, 0.25)]`. The manual defines each cone.
#[pyfunction]
#[pyo3(signature = (P, q, G, h, cones, A=None, b=None, lb=None, ub=None, **settings))]
pub fn solve_conic<'py>(
    py: Python<'py>,
    P: Given<'_, 'py>,
    q: Given<'_, 'py>,
    G: Given<'_, 'py>,
    h: Given<'_, 'py>,
    cones: &Bound<'py, PyAny>,
    A: Given<'_, 'py>,
    b: Given<'_, 'py>,
    lb: Given<'_, 'py>,
    ub: Given<'_, 'py>,
    settings: Option<&Bound<'py, PyDict>>,
) -> PyResult<Answer> {
    once(py, Data::new(&Arguments { P, q, G, h, A, b, lb, ub }, Some(cones), 0.0)?.into(), Options::read(settings)?)
}

/// Solves each `Problem` on one thread, with all cores at work unless `threads` says otherwise.
///
/// The results are in the problems' order, and each is what `Problem.solve` gives. The limits hold for each by itself.
#[pyfunction]
#[pyo3(signature = (problems, **settings))]
pub fn solve_batch(problems: &Bound<'_, PyAny>, settings: Option<&Bound<'_, PyDict>>) -> PyResult<Vec<Answer>> {
    let options = Options::read(settings)?;
    let answers =
        options.batch(problems, |problem: &Problem, settings| answer(problem.0.clone(), settings, &mut ()))?;
    answers.into_iter().map(|answer| answer.shown_if(problems.py(), options.verbose)).collect()
}

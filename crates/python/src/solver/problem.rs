//! A problem as Python states it.

#![allow(non_snake_case, reason = "Python's arguments are named as in qpsolvers")]

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use qp_core::{Cone, Operator};

use super::answer::Answer;
use super::cones::{self, Set};
use super::input::{self, Given, Shared};
use super::settings::Options;
use super::{exception, solve};
use crate::arrays::{self, refusal};

/// The numbers of a problem. [`form`](Self::form) states it for the solver, and borrows the matrices.
#[derive(Clone, Default)]
pub struct Data {
    pub p: Option<Shared>,
    pub q: Vec<f64>,
    pub constant: f64,
    pub g: Option<Shared>,
    pub h: Vec<f64>,
    /// Empty if all of h − Gx is nonnegative.
    pub cones: Vec<(Set, usize)>,
    pub a: Option<Shared>,
    pub b: Vec<f64>,
    /// The lower and the upper ones, if there are any.
    pub bounds: Option<[Vec<f64>; 2]>,
}

/// The arguments that state a problem, or those that change one.
pub struct Arguments<'a, 'py> {
    pub P: Given<'a, 'py>,
    pub q: Given<'a, 'py>,
    pub G: Given<'a, 'py>,
    pub h: Given<'a, 'py>,
    pub A: Given<'a, 'py>,
    pub b: Given<'a, 'py>,
    pub lb: Given<'a, 'py>,
    pub ub: Given<'a, 'py>,
}

/// What a caller gives of an answer. A multiplier that is left out is zero.
pub struct Multipliers<'a, 'py> {
    pub y: Given<'a, 'py>,
    pub z: Given<'a, 'py>,
    pub z_box: Given<'a, 'py>,
}

impl Data {
    pub fn new(given: &Arguments<'_, '_>, cones: Given<'_, '_>, constant: f64) -> PyResult<Self> {
        let q = input::finite("q", given.q.ok_or_else(|| refusal("q is None, and must be a vector"))?, None)?;
        let n = q.len();
        let mut data = Self { q, constant, ..Self::default() };
        for (names, matrix, sides) in [("G and h", given.G, given.h), ("A and b", given.A, given.b)] {
            if matrix.is_some() != sides.is_some() {
                return Err(refusal(format_args!("{names} must be given together")));
            }
        }
        data.g = given.G.map(|g| input::matrix("G", g, None, n)).transpose()?;
        data.a = given.A.map(|a| input::matrix("A", a, None, n)).transpose()?;
        data.cones = cones.map_or(Ok(Vec::new()), |list| cones::read(list, height(&data.g)))?;
        data.change(&Arguments { q: None, G: None, A: None, ..*given })?;
        Ok(data)
    }

    /// Replaces what is given. No size changes.
    pub fn change(&mut self, given: &Arguments<'_, '_>) -> PyResult<()> {
        let (n, inequalities, equalities) = (self.q.len(), height(&self.g), height(&self.a));
        let matrices = [
            ("P", given.P, n, &mut self.p),
            ("G", given.G, inequalities, &mut self.g),
            ("A", given.A, equalities, &mut self.a),
        ];
        for (name, value, rows, kept) in matrices {
            if let Some(value) = value {
                *kept = Some(input::matrix(name, value, Some(rows), n)?);
            }
        }
        for (name, value, length, kept) in [("q", given.q, n, &mut self.q), ("b", given.b, equalities, &mut self.b)] {
            if let Some(value) = value {
                *kept = input::finite(name, value, Some(length))?;
            }
        }
        if let Some(h) = given.h {
            let h = input::sides("h", h, inequalities, f64::INFINITY)?;
            let sets = self.cones.iter().flat_map(|&(set, rows)| std::iter::repeat_n(set, rows));
            if let Some(i) = sets.zip(&h).position(|(set, side)| set != Set::Nonnegative && side.is_infinite()) {
                return Err(refusal(format_args!("h[{i}] is infinite, which only a nonnegative cone allows")));
            }
            self.h = h;
        }
        if given.lb.is_some() || given.ub.is_some() {
            let [lower, upper] = self.bounds.take().map_or([None, None], |bounds| bounds.map(Some));
            let bound = |name, value: Given<'_, '_>, kept: Option<Vec<f64>>, none| match value {
                Some(value) => input::sides(name, value, n, none),
                None => Ok(kept.unwrap_or_else(|| vec![none; n])),
            };
            self.bounds =
                Some([bound("lb", given.lb, lower, f64::NEG_INFINITY)?, bound("ub", given.ub, upper, f64::INFINITY)?]);
        }
        Ok(())
    }

    /// How many numbers state the problem, as a measure of how long a solve may take. A matrix counts as a dense block.
    pub fn size(&self) -> usize {
        let stored = [&self.p, &self.g, &self.a].into_iter().flatten().filter_map(|matrix| matrix.stored());
        let matrices = self.cones.iter().filter(|cone| cone.0 == Set::Curved(Cone::Semidefinite));
        self.q.len() + self.h.len() + self.b.len() + stored.chain(matrices.map(|cone| cone.1.pow(2))).sum::<usize>()
    }

    /// The solver's multipliers of the rows and of the bounds.
    pub fn join(&self, given: &Multipliers<'_, '_>) -> PyResult<[Vec<f64>; 2]> {
        let read = |name, value: Given<'_, '_>, length| {
            // qpsolvers has an empty vector for constraints that are absent.
            let value = value.filter(|value| !value.len().is_ok_and(|entries| entries == 0));
            value.map_or_else(|| Ok(vec![0.0; length]), |value| arrays::vector(name, value, Some(length)))
        };
        let mut rows = self.signed(&read("z", given.z, self.h.len())?);
        rows.extend(read("y", given.y, self.b.len())?);
        Ok([rows, read("z_box", given.z_box, self.q.len())?])
    }
}

fn height(matrix: &Option<Shared>) -> usize {
    matrix.as_ref().map_or(0, |matrix| matrix.shape().0)
}

/// A problem that is checked once, to be solved, kept in a `Solver`, put in a batch or held against an answer.
///
/// It minimises ½xᵀPx + qᵀx + constant, with Gx ≤ h, Ax = b and lb ≤ x ≤ ub. Given `cones`, h − Gx lies in those
/// instead, as in `solve_conic`. It has its own copy of the numbers.
#[pyclass(frozen, module = "zerogap")]
pub struct Problem(pub Arc<Data>);

#[pymethods]
impl Problem {
    #[new]
    #[pyo3(signature = (P, q, G=None, h=None, A=None, b=None, lb=None, ub=None, *, cones=None, constant=0.0))]
    #[allow(clippy::too_many_arguments)]
    fn new<'py>(
        py: Python<'py>,
        P: Given<'_, 'py>,
        q: Given<'_, 'py>,
        G: Given<'_, 'py>,
        h: Given<'_, 'py>,
        A: Given<'_, 'py>,
        b: Given<'_, 'py>,
        lb: Given<'_, 'py>,
        ub: Given<'_, 'py>,
        cones: Given<'_, 'py>,
        constant: f64,
    ) -> PyResult<Self> {
        let data = Data::new(&Arguments { P, q, G, h, A, b, lb, ub }, cones, constant)?;
        py.detach(|| data.form().map(drop)).map_err(exception)?;
        Ok(Self(Arc::new(data)))
    }

    /// Solves the problem, with the settings of `solve_qp`.
    #[pyo3(signature = (**settings))]
    fn solve(&self, py: Python<'_>, settings: Option<&Bound<'_, PyDict>>) -> PyResult<Answer> {
        solve::once(py, self.0.clone(), Options::read(settings)?)
    }

    fn __repr__(&self) -> String {
        let Data { q, h, b, .. } = &*self.0;
        format!("<zerogap.Problem: {} variables, {} rows in G, {} in A>", q.len(), h.len(), b.len())
    }
}

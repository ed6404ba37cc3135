//! A solver that is kept while its problem's numbers change.

#![allow(non_snake_case, reason = "Python's arguments are named as in qpsolvers")]

use std::sync::Arc;
use std::time::Instant;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use qp_core::{ConvexSolver, Error, Matrix, Observer, Outcome, Settings};

use super::answer::Answer;
use super::exception;
use super::form::Form;
use super::input::{self, Given, Shared};
use super::problem::{Arguments, Data, Multipliers, Problem};
use super::settings::Options;
use crate::arrays::refusal;

enum Kept {
    Quadratic(Box<qp_core::Solver<'static>>),
    Conic(Box<ConvexSolver<'static>>),
}

/// x, and the multipliers of the rows and of the bounds.
type Start = [Vec<f64>; 3];

impl Kept {
    fn new(data: &Data, settings: &Settings, start: Option<&Start>) -> Result<Self, Error> {
        Ok(match data.form_with(Matrix::clone)? {
            Form::Quadratic(qp) => {
                let mut solver = qp_core::Solver::new(qp, settings.clone())?;
                start.into_iter().try_for_each(|[x, y, z]| solver.set_start(x, y, z))?;
                Self::Quadratic(solver.into())
            }
            Form::Conic(problem) => Self::Conic(ConvexSolver::new(problem, settings.clone())?.into()),
        })
    }

    /// Follows a change in place, and says whether it could. If not, it may have followed a part.
    fn follow(&mut self, old: &Data, new: &Data) -> bool {
        let [p, g, a] = [(&old.p, &new.p), (&old.g, &new.g), (&old.a, &new.a)].map(|(old, new)| changed(old, new));
        let followed = match self {
            _ if (old.g.is_some(), old.a.is_some()) != (new.g.is_some(), new.a.is_some()) => return false,
            Self::Quadratic(solver) => follow_quadratic(solver, new, [p, g, a]),
            Self::Conic(_) if p.or(g).or(a).is_some() || old.constant != new.constant => return false,
            Self::Conic(solver) => follow_conic(solver, new),
        };
        followed.is_ok()
    }

    fn solve(&mut self, observer: &mut dyn Observer) -> Result<Outcome, Error> {
        match self {
            Self::Quadratic(solver) => solver.solve_with(observer).cloned(),
            Self::Conic(solver) => solver.solve_with(observer).cloned(),
        }
    }
}

fn changed<'d>(old: &Option<Shared>, new: &'d Option<Shared>) -> Option<&'d Matrix<'static>> {
    new.as_deref().filter(|_| old.as_ref().map(Arc::as_ptr) != new.as_ref().map(Arc::as_ptr))
}

fn follow_quadratic(
    solver: &mut qp_core::Solver<'_>,
    data: &Data,
    [p, g, a]: [Option<&Matrix<'static>>; 3],
) -> Result<(), Error> {
    p.into_iter().try_for_each(|p| solver.set_quadratic(p))?;
    g.into_iter().try_for_each(|g| solver.set_block(0, g))?;
    a.into_iter().try_for_each(|a| solver.set_block(usize::from(data.g.is_some()), a))?;
    data.bounds.iter().try_for_each(|[lower, upper]| solver.set_bounds(lower, upper))?;
    solver.set_row_sides(&[&data.lower_sides()[..], &data.b].concat(), &[&data.h[..], &data.b].concat())?;
    solver.set_constant(data.constant)?;
    solver.set_linear(&data.q)
}

fn follow_conic(solver: &mut ConvexSolver<'_>, data: &Data) -> Result<(), Error> {
    for (k, block) in data.blocks().enumerate() {
        if block.is_curved() {
            solver.set_cone_offsets(k, &data.h[block.rows])?;
        } else {
            let [lower, upper] = block.sides(&data.h);
            solver.set_block_sides(k, &lower, &upper)?;
        }
    }
    if data.a.is_some() {
        solver.set_block_sides(data.blocks().count(), &data.b, &data.b)?;
    }
    data.bounds.iter().try_for_each(|[lower, upper]| solver.set_bounds(lower, upper))?;
    solver.set_linear(&data.q)
}

/// A `Problem` with all that solving it needs. After an `update` it starts from its last answer, with no new analysis.
///
/// It takes the settings of `solve_qp`, and never presolves. One thread may use it at a time.
#[pyclass(module = "zerogap")]
pub struct Solver {
    data: Arc<Data>,
    options: Options,
    /// `None` after a change that was refused half way. The next solve makes it again.
    kept: Option<Kept>,
    /// For a QP that has to be analysed again.
    start: Option<Start>,
}

#[pymethods]
impl Solver {
    #[new]
    #[pyo3(signature = (problem, **settings))]
    fn new(problem: &Bound<'_, Problem>, settings: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let (data, options) = (problem.get().0.clone(), Options::read(settings)?);
        let kept = options.run(problem.py(), data.size(), |_| Kept::new(&data, &options.settings, None))?;
        Ok(Self { kept: Some(kept.map_err(exception)?), data, options, start: None })
    }

    /// The problem as it now stands.
    #[getter]
    fn problem(&self) -> Problem {
        Problem(self.data.clone())
    }

    /// Replaces the parts that are given by others of the same shape. A refused change leaves the problem as it was.
    ///
    /// A sparse matrix with an entry in a new place costs a new analysis, and so does any matrix of a problem with cones.
    #[pyo3(signature = (*, P=None, q=None, G=None, h=None, A=None, b=None, lb=None, ub=None, constant=None))]
    #[allow(clippy::too_many_arguments)]
    fn update<'py>(
        &mut self,
        py: Python<'py>,
        P: Given<'_, 'py>,
        q: Given<'_, 'py>,
        G: Given<'_, 'py>,
        h: Given<'_, 'py>,
        A: Given<'_, 'py>,
        b: Given<'_, 'py>,
        lb: Given<'_, 'py>,
        ub: Given<'_, 'py>,
        constant: Option<f64>,
    ) -> PyResult<()> {
        // Earlier results keep the problem that they solved.
        let mut new = Data { constant: constant.unwrap_or(self.data.constant), ..Data::clone(&self.data) };
        new.change(&Arguments { P, q, G, h, A, b, lb, ub })?;
        let mut kept = self.kept.take();
        if !py.detach(|| kept.as_mut().is_some_and(|kept| kept.follow(&self.data, &new))) {
            drop(kept);
            let anew =
                self.options.run(py, new.size(), |_| Kept::new(&new, &self.options.settings, self.start.as_ref()));
            kept = Some(anew?.map_err(exception)?);
        }
        (self.data, self.kept) = (Arc::new(new), kept);
        Ok(())
    }

    /// Starts the next solve of a QP from this point, which need not be feasible. Multipliers that are left out are zero.
    #[pyo3(signature = (x, y=None, z=None, z_box=None))]
    fn start_from<'py>(
        &mut self,
        x: &Bound<'py, PyAny>,
        y: Given<'_, 'py>,
        z: Given<'_, 'py>,
        z_box: Given<'_, 'py>,
    ) -> PyResult<()> {
        if self.data.is_conic() {
            return Err(refusal("a problem with curved cones takes no start"));
        }
        let x = input::finite("x", x, Some(self.data.q.len()))?;
        let [rows, bounds] = self.data.join(&Multipliers { y, z, z_box })?;
        if let Some(Kept::Quadratic(solver)) = &mut self.kept {
            solver.set_start(&x, &rows, &bounds).map_err(exception)?;
        }
        self.start = Some([x, rows, bounds]);
        Ok(())
    }

    /// Solves the problem as it now stands.
    fn solve(&mut self, py: Python<'_>) -> PyResult<Answer> {
        let (Self { data, options, kept, start }, began) = (self, Instant::now());
        let outcome = options.run(py, data.size(), |observer| match kept {
            Some(kept) => kept.solve(observer),
            None => kept.insert(Kept::new(data, &options.settings, start.as_ref())?).solve(observer),
        });
        let outcome = outcome?.map_err(exception)?;
        *start = match &outcome {
            Outcome::Optimal(at) if options.warm_start => {
                Some([at.x(), at.row_multipliers(), at.bound_multipliers()].map(<[f64]>::to_vec))
            }
            _ => None,
        };
        Answer::new(data.clone(), outcome, began).shown_if(py, options.verbose)
    }
}

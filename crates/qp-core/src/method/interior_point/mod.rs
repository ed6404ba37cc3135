//! A primal–dual interior-point method: Mehrotra's predictor–corrector, for every [`Model`].
//!
//! Bounds and rows are numbered together, the bounds first, so the constraints' values are v = (x, Ax). Each finite
//! side of an inequality has a sign, a slack s and a multiplier z. The method follows the central path
//!
//! ```text
//! ∇f(x) + Σ multiplier · ∇v = 0          stationarity
//! sign · v + s = limit,   v = side       inequalities and equalities
//! s ∘ z = μe,   s > 0,   z > 0           complementarity
//! ```
//!
//! as μ falls to zero. [`InteriorPoint::run`] is the whole loop, and each of its lines has a file.

mod embedding;
mod iterate;
mod model;
mod newton;
mod polish;
mod progress;
mod projection;
mod proofs;
mod propose;
mod refinement;
mod regularisation;
mod sides;
mod start;
mod step;
mod termination;
#[cfg(test)]
mod tests;
mod valley;

use iterate::Iterate;
pub(crate) use model::{CurvedModel, Model, PhaseOne, PhaseOneModel, QpModel};
use model::{Evaluation, Review};
use newton::Direction;
pub(crate) use proofs::ProofSearch;
pub(crate) use refinement::RegularisedSystem;
use step::Step;
use termination::{Status, Termination};

use super::Driver;
use crate::equilibration::Scaling;
use crate::error::Error;
use crate::linalg::Scalar;
use crate::problem::Layout;

/// Where a run starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// At the best point so far.
    Warm,
    /// From the data alone.
    Cold,
    /// The same, and the run ends as soon as an unknown runs off.
    Watchful,
    /// From the data alone, for the last time. Such a run moves to a new centre whenever it stops making progress.
    Last,
}

/// Everything that the method writes, allocated once.
#[derive(Debug)]
pub(crate) struct InteriorPoint<T: Scalar> {
    /// The units in which it measures norms and regularises.
    pub scaling: Scaling<T>,
    iterate: Iterate<T>,
    step: Step<T>,
    termination: Termination<T>,
}

impl<T: Scalar> InteriorPoint<T> {
    pub fn new(layout: &Layout, scaling: Scaling<T>) -> Self {
        let termination = Termination::new(layout.variables, &scaling);
        Self { scaling, iterate: Iterate::new(layout), step: Step::new(layout), termination }
    }

    /// Iterates until the driver has an answer or calls a halt, or the iterates stall.
    pub fn run(&mut self, model: &mut dyn Model<T>, driver: &mut dyn Driver<T>, start: Start) -> Result<(), Error> {
        if self.start(model, driver, start)? == Status::Solved {
            return Ok(());
        }
        loop {
            let review = self.compute_residuals(model, start)?;
            let least_mu = match self.check_termination(model, driver, review)? {
                Status::Solved => return Ok(()),
                Status::Stuck => break,
                Status::Unfinished { least_mu } => least_mu,
            };

            let Self { scaling, iterate, step, .. } = self;
            if !step.factor(iterate, model, scaling) {
                break;
            }
            step.predictor(iterate, model, scaling);
            let target_mu = step.centring(iterate).max(least_mu);
            step.corrector(iterate, model.system(), scaling, target_mu);
            let Some(lengths) = step.choose_lengths(iterate, model)? else { break };
            iterate.advance(&step.direction, lengths);
        }
        self.propose_best_iterate(model, driver)
    }

    /// Evaluates the iterate. If it has jammed against the boundary, or the units have drifted, that is mended first.
    fn compute_residuals(&mut self, model: &mut dyn Model<T>, start: Start) -> Result<Review, Error> {
        let Self { scaling, iterate, step, termination } = self;
        iterate.evaluate(model, scaling)?;
        if step.count > 0 {
            step.newton.regularisation.review(iterate, scaling);
            // With cones the embedding serves instead, unless that has failed before.
            let (is_last, progress) = (start == Start::Last, &mut termination.progress);
            let may_recentre = !model.is_curved() && (!iterate.has_cones() || is_last);
            if may_recentre && progress.is_jammed(step.lengths, iterate.norms.gap, is_last) {
                start::recentre(iterate, &step.newton, scaling);
                iterate.evaluate(model, scaling)?;
            }
            if start == Start::Watchful && progress.keeps_growing(&iterate.norms) {
                return Ok(Review::Hopeless);
            }
        }
        let review = model.review(iterate, scaling);
        if review == Review::Rescaled {
            iterate.read_sides(model, scaling);
            iterate.evaluate(model, scaling)?;
            termination.best_iterate.forget();
        }
        Ok(review)
    }

    /// Whether the last run ended because an unknown ran off.
    pub fn has_run_off(&self) -> bool {
        self.termination.progress.has_grown
    }

    /// Says whether the Newton system is as the last polish left it, so that a warm start can use its factor again.
    pub fn keep_factor(&mut self, intact: bool) {
        self.termination.polisher.factored = intact;
    }
}

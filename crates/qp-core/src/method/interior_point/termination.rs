//! The stopping test. Near an optimum it proposes the iterate or a polished point. Where the iterates diverge it
//! proposes a Farkas certificate or a ray. The driver's answer decides, and the method only chooses when to ask.

use std::time::Duration;

use super::polish::{Polisher, Schedule, System};
use super::progress::{Distance, Progress};
use super::projection::{Goal, Projection};
use super::proofs::{ProofSearch, looks_infeasible, looks_unbounded};
use super::propose::{BestIterate, Proposer};
use super::valley::ValleyTest;
use super::{InteriorPoint, Iterate, Model, Review};
use crate::equilibration::Scaling;
use crate::error::Error;
use crate::linalg::Scalar;
use crate::linalg::vector::largest_weighted;
use crate::method::Driver;
use crate::observer::Iteration;
use crate::settings::Settings;

/// A curved problem that is this near its optimum, and has no certificate yet, may have a flat minimum.
const FLAT: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Status {
    /// The driver has an optimum, a Farkas certificate or a ray.
    Solved,
    /// A limit was reached, or the iterates have stalled.
    Stuck,
    /// Another step is due, which should not aim μ below this.
    Unfinished { least_mu: f64 },
}

#[derive(Clone, Debug)]
pub(super) struct Termination<T> {
    pub progress: Progress,
    pub schedule: Schedule,
    pub polisher: Polisher<T>,
    pub best_iterate: BestIterate<T>,
    pub valley: ValleyTest<T>,
    pub proofs: ProofSearch<T>,
}

impl<T: Scalar> Termination<T> {
    pub fn new(variables: usize, scaling: &Scaling<T>) -> Self {
        let size = scaling.units.len();
        Self {
            progress: Progress::new(),
            schedule: Schedule::new(false),
            polisher: Polisher::new(variables, scaling),
            best_iterate: BestIterate::new(variables, size),
            valley: ValleyTest::new(variables, size),
            proofs: ProofSearch::new(size),
        }
    }
}

impl<T: Scalar> InteriorPoint<T> {
    pub(super) fn check_termination(
        &mut self,
        model: &mut dyn Model<T>,
        driver: &mut dyn Driver<T>,
        review: Review,
    ) -> Result<Status, Error> {
        let (constant, tolerance) = (model.constant().to_f64(), driver.settings().tolerance);
        let magnitudes = self.step.newton.regularisation.magnitudes(self.iterate.norms.typical);
        let distance = Distance::new(&self.iterate, constant, magnitudes, self.scaling.curvature, tolerance);
        self.termination.best_iterate.note(&self.iterate, distance.overall());
        if driver.observe(self.report(constant, magnitudes)).is_break() {
            return Ok(Status::Stuck);
        }
        if self.propose_optimum(model, driver, &distance, magnitudes)? {
            return Ok(Status::Solved);
        }

        let Self { scaling, iterate, step, termination: Termination { progress, proofs, .. } } = self;
        let (dx, dy) = step.direction.xy.split_at(iterate.variables());
        if model.is_curved() && distance.overall() <= FLAT {
            if progress.is_running_off(largest_weighted(dx, &scaling.inverses)) {
                return Ok(Status::Stuck);
            }
            step.newton.regularisation.lower_dual_floor();
        }
        // If there is no optimum, the iterates diverge along the proof of that. Their last change may show it best.
        let (x, y) = (iterate.x(), iterate.y());
        if looks_infeasible(iterate) && [y, dy].iter().any(|y| proofs.farkas(driver, model.qp_system(), x, y, scaling))
            || looks_unbounded(iterate) && proofs.ray(driver, model, [dx, x], scaling)
        {
            return Ok(Status::Solved);
        }
        Ok(match progress.has_stalled(&iterate.norms, &distance, review) {
            true => Status::Stuck,
            false => Status::Unfinished { least_mu: distance.least_mu.max(model.least_mu(iterate)) },
        })
    }

    /// The iterate as an observer sees it. The driver fills in the time.
    fn report(&self, constant: f64, [primal, dual]: [f64; 2]) -> Iteration<'_, T> {
        let Iterate { norms, multipliers, .. } = &self.iterate;
        let (bound_multipliers, row_multipliers) = multipliers.split_at(self.iterate.variables());
        Iteration {
            number: self.step.count,
            x: self.iterate.x(),
            row_multipliers,
            bound_multipliers,
            primal_value: norms.objective + constant,
            dual_value: norms.objective + constant - norms.gap,
            primal_residual: norms.primal_residual / primal,
            dual_residual: norms.dual_residual / dual,
            complementarity: norms.mu,
            step: self.step.lengths[0].min(self.step.lengths[1]),
            elapsed: Duration::ZERO,
        }
    }

    /// Proposes a polished point if a polish is due, and the iterate itself once its gap is small.
    fn propose_optimum(
        &mut self,
        model: &mut dyn Model<T>,
        driver: &mut dyn Driver<T>,
        distance: &Distance,
        magnitudes: [f64; 2],
    ) -> Result<bool, Error> {
        let Self { scaling, iterate, step, termination } = self;
        let Termination { schedule, polisher, best_iterate, valley, proofs, .. } = termination;
        let Settings { tolerance, polish: prefers_polish, .. } = *driver.settings();
        let proposer = &mut Proposer { model, driver, scaling, valley, proofs };
        if iterate.has_cones() {
            let (is_due, is_closed) = (schedule.is_face_due(iterate, step, distance), distance.is_closed());
            let origin_is_no_worse = distance.has_small_residuals() && iterate.norms.objective >= 0.0;
            let at_origin = (is_due || is_closed || origin_is_no_worse) && iterate.sides.are_zero();
            let mut goals = [(Goal::Origin, at_origin), (Goal::Face, is_due), (Goal::Feasible, is_closed)];
            // A matrix's face is dear to find, and seldom needed.
            if iterate.has_matrices() {
                goals.swap(1, 2);
            }
            for (goal, _) in goals.into_iter().filter(|&(_, is_due)| is_due && step.count > 0) {
                if Projection::new(proposer, &mut step.newton, iterate, magnitudes).run(goal)? {
                    return Ok(true);
                } else if proposer.model.is_curved() {
                    iterate.evaluate(proposer.model, scaling)?;
                }
            }
            return Ok(false);
        }
        if distance.is_near() && !prefers_polish && best_iterate.propose_current(proposer, iterate, distance)? {
            return Ok(true);
        }
        if schedule.is_due(iterate, step, distance) {
            polisher.guess_from_step(iterate, &step.newton.cone);
            if polisher.polish(proposer, &mut System::new(&mut step.newton, scaling, magnitudes, tolerance), false)? {
                return Ok(true);
            }
            // A curved model has followed the polish, and must come back.
            if proposer.model.is_curved() {
                iterate.evaluate(proposer.model, scaling)?;
            }
        }
        Ok(distance.is_near() && prefers_polish && best_iterate.propose_current(proposer, iterate, distance)?)
    }

    /// Ends a run that is stuck. Its best iterate may pass after all, and otherwise it is what a stop reports.
    pub(super) fn propose_best_iterate(
        &mut self,
        model: &mut dyn Model<T>,
        driver: &mut dyn Driver<T>,
    ) -> Result<(), Error> {
        let Termination { best_iterate, valley, proofs, .. } = &mut self.termination;
        best_iterate.propose(&mut Proposer { model, driver, scaling: &self.scaling, valley, proofs })
    }
}

//! One solve, from its first attempt to its outcome.

use std::ops::ControlFlow;

use super::{Limits, conflict};
use crate::certificate::{
    Certifier, Condition, Evidence, Infeasibility, Outcome, Residuals, Solution, StopReason, Unboundedness,
};
use crate::error::Error;
use crate::linalg::Scalar;
use crate::method::{Driver, Veto};
use crate::observer::{Iteration, Observer};
use crate::settings::Settings;

/// The ways to get an answer, in the order in which they are tried. One that does not apply does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub(super) enum Attempt {
    /// Solve a small QP by the active-set method. All other attempts use the interior-point method.
    ActiveSet,
    /// Solve a simpler problem with the same answer: a reduced QP, or a quadratic problem's expansion into a QP.
    Presolve,
    /// Start from a point that nearly holds: a kept solver's last answer, or what an earlier attempt has left.
    WarmStart,
    /// Start from the data alone. Nearly every solve ends here.
    ColdStart,
    /// Hold an unknown of a semidefinite program that runs off.
    Runaway,
    /// Finish a curved problem that is almost feasible by sequential quadratic programming.
    Sqp,
    /// Drop the objective, and look for a feasible point or a Farkas certificate.
    PhaseOne,
    /// Look for a ray of a curved problem, by a linear program over its recession cone.
    Recession,
    /// Run again in units that suit the best point. A stall seldom recurs on another path.
    Restart,
    /// Go on in double-double: a QP directly, and a curved problem through the QPs of its SQP steps.
    MoreDigits,
}

const ATTEMPTS: [Attempt; 10] = {
    use Attempt::*;
    [ActiveSet, Presolve, WarmStart, ColdStart, Runaway, Sqp, PhaseOne, Recession, Restart, MoreDigits]
};

/// What the driver's steps mean for one kind of problem, whose certifier is `C`.
pub(super) trait Strategy<T: Scalar, C> {
    /// Makes an attempt, and proposes whatever it finds to `solve`.
    fn attempt(&mut self, attempt: Attempt, solve: &mut Solve<'_, T, C>) -> Result<(), Error>;

    /// Looks for a Farkas certificate with fewer constraints than `proof`, and proposes it.
    fn propose_smaller_conflict(&mut self, proof: &Infeasibility<T>, solve: &mut Solve<'_, T, C>);

    /// Whether the sides on which these multipliers act are shown to be feasible. If they conflict, that is proposed.
    fn is_feasible(&self, multipliers: &[T], solve: &mut Solve<'_, T, C>) -> bool;

    /// A likely cause of a stall that the certificate does not show.
    fn diagnose(&mut self, _solve: &mut Solve<'_, T, C>) -> Result<Option<StopReason>, Error> {
        Ok(None)
    }
}

/// A solve in progress.
pub(super) struct Solve<'a, T: Scalar, C> {
    pub limits: Limits,
    pub certifier: C,
    pub evidence: &'a mut Evidence<T>,
    observer: &'a mut dyn Observer<T>,
    /// Why no further attempt may be made.
    stop: Option<StopReason>,
}

impl<'a, T: Scalar, C: Certifier<T>> Solve<'a, T, C> {
    pub fn new(limits: Limits, certifier: C, evidence: &'a mut Evidence<T>, observer: &'a mut dyn Observer<T>) -> Self {
        evidence.withdraw(limits.settings.tolerance);
        Self { limits, certifier, evidence, observer, stop: None }
    }

    pub fn run(mut self, strategy: &mut impl Strategy<T, C>) -> Result<Outcome<T>, Error> {
        for attempt in ATTEMPTS {
            strategy.attempt(attempt, &mut self)?;
            // The clock alone does not prevent the cold start, so that a stop has a point to report.
            if self.has_ended() || attempt >= Attempt::ColdStart && self.is_over() {
                break;
            }
        }
        if self.evidence.infeasibility.holds() && !self.limits.is_presolved && !self.limits.keeps_conflict {
            conflict::shrink(strategy, &mut self);
        } else if !self.is_over() {
            let cause = strategy.diagnose(&mut self)?;
            self.stop = self.limits.expired().or(cause);
        }
        Ok(self.conclude())
    }

    /// Whether there is an answer, or a run has met a reason to stop without one.
    fn has_ended(&self) -> bool {
        self.evidence.is_conclusive() || self.stop.is_some()
    }

    /// Whether the solve has ended, or must end now.
    pub fn is_over(&self) -> bool {
        self.has_ended() || self.limits.expired().is_some()
    }

    /// Lets the clock prevent even the cold start, once there is a point to report.
    pub fn stop_if_expired(&mut self) {
        self.stop = self.stop.or_else(|| self.limits.expired());
    }

    pub fn conclude(self) -> Outcome<T> {
        let best = self.evidence.best.certificate();
        // A point that passes is not the answer only if the method found a slope at it.
        let stuck = if best.is_stationary() { Condition::Stationarity } else { best.first_failure() };
        let stop = if self.has_ended() { self.stop } else { self.limits.expired() };
        let reason = stop.unwrap_or(StopReason::Stalled(stuck));
        self.evidence.conclude(reason, self.limits.iterations)
    }

    /// Forgets the iterations and the refusals of a method that has given up, so that the next has its full chance.
    pub fn hand_over(&mut self, iterations: usize) {
        self.stop = self.stop.filter(|&reason| reason != StopReason::Rejected);
        if !self.has_ended() {
            self.limits.iterations = iterations;
        }
    }

    /// Proposes the point of another problem, which has the same variables and constraints.
    pub fn propose<U: Scalar>(&mut self, point: &Solution<U>) -> bool {
        let (x, multipliers) = (convert(point.x()), convert(point.multipliers()));
        self.propose_point(&x, &multipliers, point.is_polished(), &mut |_, _| false).unwrap_or(false)
    }

    /// Keeps the point at which another problem's solve has stopped, if it is the best so far. It is not accepted even
    /// if it passes, because the method may have turned it down. A later attempt can start from it.
    pub fn keep(&mut self, x: &[T], multipliers: &[T]) -> Result<(), Error> {
        self.propose_point(x, multipliers, false, &mut |_, _| true).map(drop)
    }

    /// Proposes another problem's proof that there is no optimum, if it has one. Both have the same constraints.
    pub fn propose_proof(&mut self, outcome: &Outcome<T>) {
        match outcome {
            Outcome::Infeasible(proof) => drop(self.propose_farkas(proof.point().unwrap_or(&[]), proof.multipliers())),
            Outcome::Unbounded(proof) => {
                self.propose_ray(proof.ray());
                self.propose_ray_origin(proof.point());
            }
            Outcome::Optimal(_) | Outcome::Stopped(_) => {}
        }
    }

    /// Whether a ray has been found. With a feasible point, it proves the problem unbounded.
    pub fn has_ray(&self) -> bool {
        self.evidence.unboundedness.ray_holds()
    }

    pub fn propose_ray_origin(&mut self, x: &[T]) {
        self.certifier.certify_ray_origin(x, &mut self.evidence.unboundedness);
    }

    /// Solves another problem within this solve's limits. The observer sees its iterations and can stop them, and
    /// `accepts` decides which of its optimal points ends it.
    pub fn sub_solve<U: Scalar>(
        &mut self,
        solve: impl FnOnce(Limits, &mut dyn Observer<U>) -> Result<Outcome<U>, Error>,
        mut accepts: impl FnMut(&mut Self, &Solution<U>) -> bool,
    ) -> Result<Outcome<U>, Error> {
        let mut limits = self.limits.recounted();
        limits.iterations = self.limits.iterations;
        // Whatever the other problem finds is certified on this one, which has had its own test of convexity.
        limits.settings.convexity_tolerance = Some(f64::INFINITY);
        let outcome = solve(limits, &mut Relay { solve: self, accepts: &mut accepts })?;
        if let Outcome::Stopped(stop) = &outcome
            && matches!(stop.reason(), StopReason::IterationLimit | StopReason::Interrupted)
        {
            self.stop = Some(stop.reason());
        }
        Ok(outcome)
    }
}

impl<T: Scalar, C: Certifier<T>> Driver<T> for Solve<'_, T, C> {
    fn settings(&self) -> &Settings {
        &self.limits.settings
    }

    fn observe(&mut self, iteration: Iteration<'_, T>) -> ControlFlow<()> {
        let limits = &mut self.limits;
        limits.iterations += usize::from(iteration.number > 0);
        let iteration = Iteration { number: limits.iterations, elapsed: limits.elapsed(), ..iteration };
        let interrupted = self.observer.iteration(&iteration).is_break().then_some(StopReason::Interrupted);
        let spent = (limits.iterations >= limits.settings.max_iterations).then_some(StopReason::IterationLimit);
        let stop = interrupted.or(limits.expired_after(iteration.elapsed)).or(spent);
        self.stop = stop.or(self.stop);
        if stop.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn propose_point(&mut self, x: &[T], multipliers: &[T], polished: bool, veto: Veto<'_, T>) -> Result<bool, Error> {
        let Evidence { candidate, best, is_accepted, .. } = self.evidence;
        self.certifier.certify_point(x, multipliers, candidate)?;
        (candidate.iterations, candidate.polished) = (self.limits.iterations, polished);
        let certificate = candidate.certificate();
        // A polished point's residuals must be mere rounding, or the dual function could be −∞ at its multipliers.
        let is_rough = polished && certificate.absorbs();
        let passes = certificate.is_stationary() && !is_rough && !veto(certificate, self.certifier.residuals());
        *is_accepted = passes && self.observer.accepts(candidate);
        if passes && !*is_accepted {
            // The run goes on, but another attempt would only find the same optimum again.
            self.stop.get_or_insert(StopReason::Rejected);
        }
        if *is_accepted || candidate.is_better_than(best) {
            best.copy_from(candidate);
        }
        Ok(*is_accepted)
    }

    fn propose_farkas(&mut self, x: &[T], multipliers: &[T]) -> &Infeasibility<T> {
        self.certifier.certify_farkas(x, multipliers, &mut self.evidence.infeasibility);
        &self.evidence.infeasibility
    }

    fn propose_ray(&mut self, ray: &[T]) -> &Unboundedness<T> {
        self.certifier.certify_ray(ray, &mut self.evidence.unboundedness);
        &self.evidence.unboundedness
    }

    fn evidence(&self) -> &Evidence<T> {
        self.evidence
    }

    fn residuals(&self) -> &Residuals<T> {
        self.certifier.residuals()
    }
}

/// The observer of a sub-solve, which passes its iterations on to the solve that needs it.
struct Relay<'r, S, U: Scalar> {
    solve: &'r mut S,
    accepts: &'r mut dyn FnMut(&mut S, &Solution<U>) -> bool,
}

impl<T: Scalar, U: Scalar, C> Observer<U> for Relay<'_, Solve<'_, T, C>, U> {
    fn iteration(&mut self, iteration: &Iteration<'_, U>) -> ControlFlow<()> {
        self.solve.limits.iterations = iteration.number;
        let [x, y, z] = [iteration.x, iteration.row_multipliers, iteration.bound_multipliers].map(convert);
        self.solve.observer.iteration(&iteration.with_point(&x, &y, &z))
    }

    fn accepts(&mut self, candidate: &Solution<U>) -> bool {
        (self.accepts)(self.solve, candidate)
    }

    fn reads_vectors(&self) -> bool {
        self.solve.observer.reads_vectors()
    }
}

/// The numbers, rounded to doubles, in another scalar.
pub(super) fn convert<U: Scalar, T: Scalar>(numbers: &[U]) -> Vec<T> {
    numbers.iter().map(|number| T::of(number.to_f64())).collect()
}

//! A whole solve of a general problem: the loop, and if that stalls, a search for the reason.

use std::ops::ControlFlow;
use std::time::Instant;

use super::disprove::{recession_program, refute};
use super::model::Curved;
use super::{ConvexProblem, Curves, Moved, Tangent};
use crate::ipm::{End, Engine, Watch, Workspace};
use crate::{
    Condition, Error, Infeasibility, Iteration, Observer, Outcome, Qp, Settings, Solution, Stop, StopReason, kkt,
};

impl ConvexProblem<'_> {
    /// Solves the problem, with the loop, the outcomes and the certificate of a QP.
    ///
    /// # Errors
    ///
    /// As [`Qp::solve`]; and [`Error::Function`], which names the function and the point, if the start is outside a
    /// function's domain, or a function returns NaN or shows negative curvature.
    pub fn solve(&self, settings: &Settings) -> Result<Outcome, Error> {
        self.solve_with(settings, &mut ())
    }

    /// As [`solve`](Self::solve), with an observer of each iteration.
    ///
    /// After a stall the observer also sees the iterations of the auxiliary problems that look for a proof. Their
    /// vectors begin with the problem's own variables, and may be longer.
    ///
    /// # Errors
    ///
    /// As [`solve`](Self::solve).
    pub fn solve_with(&self, settings: &Settings, observer: &mut dyn Observer) -> Result<Outcome, Error> {
        let Some(curves) = &self.curves else { return self.linear.solve_with(settings, observer) };
        settings.validate()?;
        let watch = &mut Watch::new(settings, observer, Instant::now());
        let mut outcome = match self.run(curves, watch) {
            Ok(Outcome::Stopped(stop)) if matches!(stop.reason, StopReason::Stalled(_)) => {
                self.explain_stall(curves, &stop.best, watch)?.unwrap_or(Outcome::Stopped(stop))
            }
            // There is no start if the domains themselves conflict.
            Err(error @ Error::Function { .. }) if curves.start.is_none() && watch.iterations == 0 => {
                Outcome::Infeasible(self.linear_conflict(watch)?.ok_or(error)?)
            }
            other => other?,
        };
        match &mut outcome {
            Outcome::Optimal(solution) | Outcome::Stopped(Stop { best: solution, .. }) => {
                solution.iterations = watch.iterations
            }
            Outcome::Infeasible(proof) => proof.iterations = watch.iterations,
            Outcome::Unbounded(proof) => proof.iterations = watch.iterations,
        }
        Ok(outcome)
    }

    fn run(&self, curves: &Curves, watch: &mut Watch<'_, f64>) -> Result<Outcome, Error> {
        let start = self.starting_point(curves, watch.settings)?;
        let (mut model, scaling) = Curved::new(Tangent::new(&self.linear, curves)?, start, watch.settings)?;
        let mut best = Solution::void(self.linear.layout.clone());
        let end = Engine::new(&self.linear.layout, scaling).run(&mut model, watch, &mut best, false)?;
        Ok(match (end, model.infeasibility) {
            (End::Optimal, _) => Outcome::Optimal(best),
            (End::Infeasible, Some(proof)) => Outcome::Infeasible(proof),
            (End::Stopped(reason), _) => Outcome::Stopped(Stop { reason, best }),
            (End::Infeasible | End::Ray, _) => unreachable!("the model keeps its refutations, and offers no rays"),
        })
    }

    /// Tries to prove that a stalled problem is infeasible or unbounded.
    fn explain_stall(
        &self,
        curves: &Curves,
        best: &Solution,
        watch: &mut Watch<'_, f64>,
    ) -> Result<Option<Outcome>, Error> {
        let tolerance = watch.settings.tolerance;
        let mut point = best.x().to_vec();
        if best.certificate.residual(Condition::PrimalFeasibility).relative() > tolerance.for_proofs() {
            if let Some(proof) = self.linear_conflict(watch)? {
                return Ok(Some(Outcome::Infeasible(proof)));
            }
            match self.least_violation(watch)? {
                Violation::Proved(proof) => return Ok(Some(Outcome::Infeasible(proof))),
                Violation::Least(x) => point = x,
            }
        }
        let (program, _) = recession_program(&self.linear, curves)?;
        let Outcome::Unbounded(falling) = solve_aside(&program, watch)? else { return Ok(None) };
        let proof = self.certify_unbounded(&point, &falling.ray()[..point.len()], tolerance)?;
        Ok(proof.holds().then_some(Outcome::Unbounded(proof)))
    }

    fn linear_conflict(&self, watch: &mut Watch<'_, f64>) -> Result<Option<Infeasibility>, Error> {
        Ok(if let Outcome::Infeasible(proof) = solve_aside(&self.linear_constraints(), watch)? {
            Some(proof)
        } else {
            None
        })
    }

    /// Solves the relaxed problem until its point is feasible or its multipliers prove that none is.
    fn least_violation(&self, watch: &mut Watch<'_, f64>) -> Result<Violation, Error> {
        let relaxed = self.relaxed(Moved::CurvedRows)?;
        let curves = relaxed.curves.as_ref().expect("the relaxation of a curved problem is curved");
        let mut judge = Judge { problem: self, watch, proof: None };
        let (settings, began, iterations) = (judge.watch.settings, judge.watch.began, judge.watch.iterations);
        let mut inner = Watch { iterations, ..Watch::new(settings, &mut judge, began) };
        let outcome = relaxed.run(curves, &mut inner)?;
        let iterations = inner.iterations;
        let proof = judge.proof;
        watch.iterations = iterations;
        let n = self.variable_count();
        Ok(match (proof, outcome) {
            (Some(proof), _) => Violation::Proved(proof),
            (_, Outcome::Optimal(best) | Outcome::Stopped(Stop { best, .. })) => {
                Violation::Least(best.x()[..n].to_vec())
            }
            _ => Violation::Least(self.starting_point(self.curves.as_ref().unwrap_or(curves), settings)?),
        })
    }
}

enum Violation {
    Proved(Infeasibility),
    Least(Vec<f64>),
}

/// Watches the relaxed problem on behalf of the problem itself.
struct Judge<'j, 'w> {
    problem: &'j ConvexProblem<'j>,
    watch: &'j mut Watch<'w, f64>,
    proof: Option<Infeasibility>,
}

impl Observer for Judge<'_, '_> {
    fn iteration(&mut self, iteration: &Iteration<'_>) -> ControlFlow<()> {
        self.watch.observer.iteration(iteration)
    }

    fn accepts(&mut self, candidate: &Solution) -> bool {
        let (x, y) = (&candidate.x()[..self.problem.variable_count()], candidate.row_multipliers());
        if candidate.objective() <= 0.0 {
            return true;
        }
        let tangent = self.problem.tangent_at(x, &[&vec![0.0; x.len()], y].concat());
        self.proof = tangent.ok().and_then(|tangent| {
            let units = crate::ipm::Scaling::new(&tangent.typical(x)).units;
            refute(&tangent, x, y, &units[x.len()..], self.watch.settings.tolerance)
        });
        self.proof.is_some()
    }
}

/// Solves a linear problem under the limits of the solve that needs it.
fn solve_aside(qp: &Qp<'_>, watch: &mut Watch<'_, f64>) -> Result<Outcome, Error> {
    let mut workspace = Workspace::new(qp, watch.settings, kkt::built_in(qp, watch.settings)?);
    watch.aside(|watch| workspace.solve(qp, watch, Solution::void(qp.layout.clone()), false))
}

//! How a solve ends.

use std::fmt;

use super::{Condition, Infeasibility, Solution, Unboundedness};
use crate::error::Error;
use crate::linalg::Scalar;

/// The end of a solve. The first three are proved on the user's own data; a stop claims nothing.
#[derive(Clone, Debug)]
#[must_use]
pub enum Outcome<T: Scalar = f64> {
    /// A point whose certificate holds.
    Optimal(Solution<T>),
    /// No point satisfies the constraints.
    Infeasible(Infeasibility<T>),
    /// The objective has no lower bound on the feasible set.
    Unbounded(Unboundedness<T>),
    /// The solve ended without a proof.
    Stopped(Stop<T>),
}

impl<T: Scalar> Outcome<T> {
    pub(crate) fn stopped(reason: StopReason, best: Solution<T>) -> Self {
        Self::Stopped(Stop { reason, best })
    }

    /// The optimum, or the best point of a stop.
    pub(crate) fn into_point(self) -> Option<Solution<T>> {
        match self {
            Self::Optimal(point) | Self::Stopped(Stop { best: point, .. }) => Some(point),
            Self::Infeasible(_) | Self::Unbounded(_) => None,
        }
    }

    /// The solution, for callers to whom anything else is an error.
    ///
    /// # Errors
    ///
    /// [`Error::NotOptimal`], which describes the other outcome.
    pub fn optimal(self) -> Result<Solution<T>, Error> {
        match self {
            Self::Optimal(solution) => Ok(solution),
            other => Err(other.not_optimal()),
        }
    }

    /// [`optimal`](Self::optimal) for an outcome that a [`Solver`](crate::Solver) keeps.
    ///
    /// # Errors
    ///
    /// [`Error::NotOptimal`], which describes the other outcome.
    pub fn as_optimal(&self) -> Result<&Solution<T>, Error> {
        match self {
            Self::Optimal(solution) => Ok(solution),
            other => Err(other.not_optimal()),
        }
    }

    /// One word for programs to read: `optimal`, `infeasible`, `unbounded`, or the reason of a stop, as `time_limit`.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Optimal(_) => "optimal",
            Self::Infeasible(_) => "infeasible",
            Self::Unbounded(_) => "unbounded",
            Self::Stopped(stop) => match stop.reason {
                StopReason::IterationLimit => "iteration_limit",
                StopReason::TimeLimit => "time_limit",
                StopReason::Interrupted => "interrupted",
                StopReason::Stalled(_) => "stalled",
                StopReason::NotConvex => "not_convex",
                StopReason::NoInterior => "no_interior",
                StopReason::Rejected => "stopped",
            },
        }
    }

    /// The iterations that the solve took.
    pub fn iterations(&self) -> usize {
        match self {
            Self::Optimal(solution) | Self::Stopped(Stop { best: solution, .. }) => solution.iterations,
            Self::Infeasible(proof) => proof.iterations(),
            Self::Unbounded(proof) => proof.iterations(),
        }
    }

    fn not_optimal(&self) -> Error {
        Error::NotOptimal { outcome: self.to_string() }
    }
}

impl<T: Scalar> fmt::Display for Outcome<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Optimal(solution) => write!(f, "optimal: {solution}"),
            Self::Infeasible(proof) => write!(f, "infeasible: {proof}"),
            Self::Unbounded(proof) => write!(f, "unbounded: {proof}"),
            Self::Stopped(stop) => write!(f, "stopped: {stop}"),
        }
    }
}

/// A solve that ended without a proof.
#[derive(Clone, Debug)]
pub struct Stop<T: Scalar = f64> {
    reason: StopReason,
    best: Solution<T>,
}

impl<T: Scalar> Stop<T> {
    /// Why it ended.
    pub fn reason(&self) -> StopReason {
        self.reason
    }

    /// The best point so far. Its certificate says how good that is.
    pub fn best(&self) -> &Solution<T> {
        &self.best
    }

    /// The best point so far, by value.
    pub fn into_best(self) -> Solution<T> {
        self.best
    }
}

impl<T: Scalar> fmt::Display for Stop<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.reason, self.best.certificate())
    }
}

/// Why a solve ended without a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// [`Settings::max_iterations`](crate::Settings::max_iterations) was reached.
    IterationLimit,
    /// [`Settings::time_limit`](crate::Settings::time_limit) was reached.
    TimeLimit,
    /// The [`Observer`](crate::Observer) or the [interrupt](crate::Settings::interrupt) asked for it.
    Interrupted,
    /// This residual would fall no further. The message names the likely cause.
    Stalled(Condition),
    /// The best point is stationary, but P is slightly indefinite, so a lower point may exist. The certificate
    /// [says](crate::Certificate::curvature_allowance) how much more on the diagonal would make P convex.
    NotConvex,
    /// The solve stalled, and no point seems to satisfy the curved rows strictly. Without Slater's condition there may
    /// be no multipliers, and so no certificate.
    NoInterior,
    /// The certificate holds, but the [`Observer`](crate::Observer) accepted no point that could be reached.
    Rejected,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IterationLimit => f.write_str("the iteration limit was reached"),
            Self::TimeLimit => f.write_str("the time limit was reached"),
            Self::Interrupted => f.write_str("the solve was interrupted"),
            Self::Stalled(condition) => {
                let cause = match condition {
                    Condition::PrimalFeasibility => "the constraints nearly contradict each other, or can be met only very far out",
                    Condition::DualFeasibility | Condition::Stationarity => {
                        "the objective is almost flat in some direction, so that its least value lies very far away or \
                         is never reached"
                    }
                    Condition::Complementarity | Condition::Gap => "the tolerance needs more digits than the numbers have",
                };
                write!(f, "the residual of {condition} is stuck, most likely because {cause}")
            }
            Self::NotConvex => f.write_str(
                "P is slightly indefinite, so the stationary point that was found may not be the optimum; make P convex, \
                 as the example nearest_correlation does, \
                 or accept the point by setting a convexity tolerance",
            ),
            Self::NoInterior => f.write_str(
                "no point seems to satisfy the curved constraints strictly, and without Slater's condition there may be \
                 no multipliers; loosen a side, or state what those constraints force as linear equalities",
            ),
            Self::Rejected => f.write_str("no point passed the caller's own test"),
        }
    }
}

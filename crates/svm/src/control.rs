//! How long a training run may go on, and who watches it.

use std::fmt;
use std::ops::ControlFlow;
use std::time::Instant;

/// The state of a run after one of its iterations.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// Iterations so far.
    pub iteration: usize,
    /// The primal value: infinite while no feasible model is known.
    pub primal: f64,
    /// The dual value.
    pub dual: f64,
}

/// Why a run ended without a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum StopReason {
    /// The time was up.
    TimeLimit,
    /// The callback asked for it.
    Interrupted,
    /// The gap no longer fell.
    Stalled,
    /// Rounding errors are larger than the gap that was asked for.
    Precision,
}

impl StopReason {
    /// Why a gap no longer falls. Where rounding takes a good part of the tolerance, it also keeps the values apart.
    pub(crate) fn of_stall(gap: crate::Gap, tolerance: f64) -> Self {
        if 16.0 * gap.rounding() > tolerance * gap.primal().abs() { Self::Precision } else { Self::Stalled }
    }
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TimeLimit => "the time limit was reached",
            Self::Interrupted => "it was interrupted",
            Self::Stalled => "the gap no longer fell",
            Self::Precision => "double precision cannot certify so small a gap on this data",
        })
    }
}

pub(crate) type Watcher<'a> = &'a (dyn Fn(&Progress) -> ControlFlow<()> + Sync);

/// What every trainer is told besides its problem.
#[derive(Clone, Copy)]
pub(crate) struct Control<'a> {
    /// The relative gap to reach.
    pub(crate) tolerance: f64,
    /// At least 1.
    pub(crate) threads: usize,
    pub(crate) deadline: Option<Instant>,
    pub(crate) watcher: Option<Watcher<'a>>,
}

impl Control<'_> {
    /// Tells the watcher, and says whether to go on.
    pub(crate) fn report(&self, progress: Progress) -> ControlFlow<StopReason> {
        if self.watcher.is_some_and(|watcher| watcher(&progress).is_break()) {
            ControlFlow::Break(StopReason::Interrupted)
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            ControlFlow::Break(StopReason::TimeLimit)
        } else {
            ControlFlow::Continue(())
        }
    }
}

//! Follows one solve through all its methods: it counts the iterations, tells the observer, and keeps the best solution.

use std::ops::ControlFlow;

use super::{Report, Road};
use crate::control::{Control, Progress, StopReason};
use crate::gap::{Gap, Solution};

/// From this relative gap on, the multipliers prove next to nothing, and only the models are worth comparing.
pub(super) const UNINFORMATIVE: f64 = 0.5;

pub(super) struct Monitor<'a> {
    pub control: Control<'a>,
    progress: Progress,
    /// The true values of every interior-point iterate, if they are wanted.
    history: Option<Vec<Progress>>,
}

impl<'a> Monitor<'a> {
    pub fn new(control: Control<'a>, traces: bool) -> Self {
        Self { control, progress: Progress::START, history: traces.then(Vec::new) }
    }

    pub fn is_stopped(&self) -> bool {
        self.control.reached().is_some()
    }

    /// Whether there is no use in another method, given the `best` solution so far.
    pub fn is_done(&self, best: Option<&Solution>) -> bool {
        self.is_stopped() || best.is_some_and(|best| best.gap.is_within(self.control.tolerance))
    }

    /// Says whether to go on, between iterations.
    pub fn poll(&self) -> ControlFlow<StopReason> {
        self.control.report(self.progress)
    }

    /// Counts an interior-point iteration. The observer gets the `estimates` of the primal and the dual value, unless
    /// there is a history: the true values cost two passes over all rows.
    pub fn note_iteration(&mut self, estimates: [f64; 2], certify: impl FnOnce() -> Option<Gap>) {
        self.progress.iteration += 1;
        let Some(history) = &mut self.history else {
            [self.progress.primal, self.progress.dual] = estimates;
            return;
        };
        if let Some(gap) = certify() {
            (self.progress.primal, self.progress.dual) = (gap.primal(), gap.dual());
        }
        history.push(self.progress);
    }

    /// Counts the steps of a method that tells the observer itself.
    pub fn add_iterations(&mut self, count: usize) {
        self.progress.iteration += count;
    }

    /// Keeps a solution as the `best` if it is within the tolerance or no worse, and says whether it did.
    pub fn offer(&mut self, best: &mut Option<Solution>, solution: Solution) -> bool {
        let gap = solution.gap;
        let is_better = best.as_ref().is_none_or(|best| match gap.relative().min(best.gap.relative()) {
            // A largest margin is maximised, so its dual value is the higher one.
            least if least < UNINFORMATIVE || gap.dual() > gap.primal() => {
                gap.relative() <= best.gap.relative().max(self.control.tolerance)
            }
            _ => gap.primal() <= best.gap.primal(),
        });
        if is_better {
            (self.progress.primal, self.progress.dual, *best) = (gap.primal(), gap.dual(), Some(solution));
        }
        is_better
    }

    pub fn into_report(self, road: Road, gap: Gap) -> Report {
        let stop = gap.stop_reason(self.control.tolerance, self.control.reached());
        Report { road, iterations: self.progress.iteration, stop, history: self.history.unwrap_or_default() }
    }
}

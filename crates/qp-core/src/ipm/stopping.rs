//! When to ask for a certificate or a proof, and when to give up.

use std::time::{Duration, Instant};

use super::iterate::Sizes;
use super::{Iterate, knob};
use crate::scalar::{Real, Scalar};
use crate::vector::{dot, sum};
use crate::{Iteration, Observer, Settings, StopReason, Tolerance};

/// One solve's limits and its observer, across all the runs of the loop that it takes.
pub(crate) struct Watch<'a, T: Scalar> {
    pub settings: &'a Settings,
    pub observer: &'a mut dyn Observer<T>,
    pub began: Instant,
    pub iterations: usize,
}

impl<'a, T: Scalar> Watch<'a, T> {
    pub fn new(settings: &'a Settings, observer: &'a mut dyn Observer<T>, began: Instant) -> Self {
        Self { settings, observer, began, iterations: 0 }
    }

    /// Shows the observer an iterate, and says why no further step may be taken, if so.
    pub(super) fn check(
        &mut self,
        iterate: &Iterate<T>,
        constant: f64,
        extents: [f64; 2],
        step: f64,
    ) -> Option<StopReason> {
        let (sizes, elapsed) = (&iterate.sizes, self.began.elapsed());
        let (bound_multipliers, row_multipliers) = iterate.multipliers.split_at(iterate.variables());
        let iteration = Iteration {
            number: self.iterations,
            x: iterate.x(),
            row_multipliers,
            bound_multipliers,
            primal_value: sizes.objective + constant,
            dual_value: sizes.objective + constant - sizes.gap,
            primal_residual: sizes.primal_residual / extents[0],
            dual_residual: sizes.dual_residual / extents[1],
            complementarity: sizes.mu,
            step,
            elapsed,
        };
        if self.observer.iteration(&iteration).is_break() { Some(StopReason::Interrupted) } else { self.limit(elapsed) }
    }

    /// Runs an auxiliary problem under the same limits. The observer may stop it, but has no say in its answer.
    pub fn aside<R>(&mut self, run: impl FnOnce(&mut Watch<'_, T>) -> R) -> R {
        let mut onlooker = |iteration: &Iteration<'_, T>| self.observer.iteration(iteration);
        let mut watch =
            Watch { settings: self.settings, observer: &mut onlooker, began: self.began, iterations: self.iterations };
        let result = run(&mut watch);
        self.iterations = watch.iterations;
        result
    }

    pub fn is_late(&self) -> bool {
        self.settings.time_limit.is_some_and(|limit| self.began.elapsed() >= limit)
    }

    pub fn limit(&self, elapsed: Duration) -> Option<StopReason> {
        if self.settings.time_limit.is_some_and(|limit| elapsed >= limit) {
            Some(StopReason::TimeLimit)
        } else {
            (self.iterations >= self.settings.max_iterations).then_some(StopReason::IterationLimit)
        }
    }
}

/// The loop's own view of how far an iterate is from optimal: each part beside its natural size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Distance {
    pub residual: f64,
    pub gap: f64,
    pub complementarity: f64,
    /// The gap that the tolerance asks for, in the same terms.
    pub goal: f64,
}

impl Distance {
    pub fn new<T: Scalar>(sizes: &Sizes, [primal, dual]: [f64; 2], tolerance: Tolerance) -> Self {
        let scale = sizes.objective.abs().max((primal * dual).min(1.0));
        let goal = match tolerance {
            Tolerance::Relative(value) => value * scale.max(1.0).min(1e3 * scale) / scale,
            Tolerance::Absolute(value) => value / scale,
        };
        Self {
            residual: (sizes.primal_residual / primal).max(sizes.dual_residual / dual),
            gap: sizes.gap.abs() / scale,
            complementarity: sizes.complementarity / scale,
            goal: goal.max(1e3 * T::ROUNDOFF),
        }
    }

    pub fn overall(&self) -> f64 {
        self.residual.max(self.gap).max(self.complementarity)
    }

    /// Whether a certificate could hold here.
    pub fn is_near(&self) -> bool {
        self.gap.min(self.complementarity) <= 2.0 * self.goal && self.residual <= self.goal.sqrt()
    }
}

/// Counts the iterations since a residual or the complementarity last reached a new low.
#[derive(Clone, Copy, Debug)]
pub(super) struct Patience {
    lows: [f64; 3],
    idle: usize,
}

impl Patience {
    pub fn new() -> Self {
        Self { lows: [f64::INFINITY; 3], idle: 0 }
    }

    pub fn is_spent(&mut self, sizes: &Sizes, distance: &Distance) -> bool {
        let complementary = distance.complementarity <= 1e-3 * distance.goal;
        let products = if complementary { f64::INFINITY } else { sizes.complementarity };
        self.idle += 1;
        for (low, now) in self.lows.iter_mut().zip([sizes.primal_residual, sizes.dual_residual, products]) {
            if now < 0.8 * *low {
                (*low, self.idle) = (now, 0);
            }
        }
        self.idle > if complementary { knob!("ENDPATIENCE", 5.0) } else { knob!("PATIENCE", 25.0) } as usize
    }
}

/// Whether the multipliers weigh the violations far above anything that moving x by its own size could win back.
pub(super) fn looks_infeasible<T: Scalar>(iterate: &Iterate<T>) -> bool {
    let at = &iterate.at;
    iterate.sizes.penalty > 0.0 && {
        let recoverable = sum([at.x(), &at.pull, &iterate.multipliers], |[x, pull, z]| (x * (pull + z)).abs());
        iterate.sizes.penalty > knob!("SUSPECT", 2.0) * recoverable.to_f64()
    }
}

/// Whether the objective still falls along x far faster than the constraints push back.
pub(super) fn looks_unbounded<T: Scalar>(iterate: &Iterate<T>) -> bool {
    let at = &iterate.at;
    iterate.sizes.objective < 0.0 && iterate.sizes.gap < 0.0 && {
        let descent = -dot(&at.gradient, at.x()).to_f64();
        descent > -0.5 * iterate.sizes.objective && -iterate.sizes.gap > 0.5 * descent
    }
}

//! The dual of a large kernel problem, solved a few hundred rows at a time and finished by Newton's method.
//!
//! Rows that sit firmly at a bound are set aside while the others are solved for, and this nests: each level sees
//! fewer rows than the one above, and brings the scores of those it dropped up to date by one product afterwards.

mod factor;
mod newton;
mod smo;

use std::ops::ControlFlow;

use super::converge::{Engine, Iterate, Noise};
use crate::control::Control;
use crate::dual::Dual;
use crate::kernel::KernelMatrix;
use crate::{Progress, StopReason};
use factor::Factor;
use smo::{Subproblem, Variable};

fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}

pub(super) struct Decomposition<'a> {
    matrix: KernelMatrix<'a>,
    iterate: Iterate,
    subproblem: Subproblem,
    /// The last working set, newest rows first.
    working: Vec<usize>,
    factor: Factor,
    /// Cycles spent on working sets that Newton steps have not yet matched.
    credit: f64,
    /// Whether the last step was Newton's.
    finishing: bool,
    /// Σ|βᵢ|√Kᵢᵢ and the dual value, kept up to date.
    mass: f64,
    value: f64,
}

/// What stays the same through the levels.
struct Run<'r> {
    dual: &'r Dual,
    control: &'r Control<'r>,
    noise: Noise,
}

impl Engine for Decomposition<'_> {
    fn iterate(&mut self) -> &mut Iterate {
        &mut self.iterate
    }

    fn improve(&mut self, dual: &Dual, target: f64, control: &Control) -> ControlFlow<StopReason> {
        (self.mass, self.value) = (self.iterate.evidence().mass(), self.iterate.value(dual));
        let run = Run { dual, control, noise: Noise::new(dual, &self.iterate) };
        self.descend(&run, &Vec::from_iter(0..dual.len()), target)
    }

    fn rescore(&mut self) {
        let (support, beta) = self.iterate.support();
        self.iterate.scores = self.matrix.product(&Vec::from_iter(0..self.iterate.beta.len()), &support, &beta);
    }
}

impl<'a> Decomposition<'a> {
    /// Newton's method may take what the matrix's cache leaves of `bytes`.
    pub fn new(matrix: KernelMatrix<'a>, bytes: usize) -> Self {
        Self {
            iterate: Iterate::new(matrix.diagonal().iter().copied()),
            factor: Factor::new(bytes.saturating_sub(matrix.reserved_bytes())),
            matrix,
            subproblem: Subproblem::new(),
            working: Vec::new(),
            credit: 0.0,
            finishing: false,
            mass: 0.0,
            value: 0.0,
        }
    }

    /// Brings the violation among the `active` rows, which are in rising order, down to `target`.
    fn descend(&mut self, run: &Run, active: &[usize], target: f64) -> ControlFlow<StopReason> {
        loop {
            let (high, low) = self.iterate.extremes(run.dual, active.iter().copied());
            let (violation, target) = (high - low, target.max(run.noise.at(self.mass)));
            if violation <= target || !(violation + self.mass).is_finite() {
                return ControlFlow::Continue(());
            }
            run.control.report(self.progress(run, active, high.midpoint(low)))?;
            let is_candidate = |&i: &usize| {
                let (right, left) = run.dual.slopes(i, self.iterate.beta[i], self.iterate.scores[i]);
                (right >= low) | (left <= high)
            };
            let kept = active.iter().filter(|i| is_candidate(i)).count();
            if active.len() > knob("MINA", 64.0) as usize && kept as f64 <= knob("SHR", 0.6) * active.len() as f64 {
                let (kept, dropped): (Vec<_>, Vec<_>) = active.iter().copied().partition(is_candidate);
                let before = Vec::from_iter(kept.iter().map(|&i| self.iterate.beta[i]));
                self.descend(run, &kept, target.max(knob("RAT", 0.01) * violation))?;
                let moves = kept.iter().zip(before).map(|(&i, before)| (i, self.iterate.beta[i] - before));
                let (moved, steps): (Vec<_>, Vec<_>) = moves.filter(|step| step.1 != 0.0).unzip();
                self.add_to_scores(&dropped, &moved, &steps);
                continue;
            }
            self.iterate.iterations += 1;
            let t = std::time::Instant::now();
            self.finishing = self.newton_step(run, active, target)?;
            if !self.finishing {
                self.working_set_step(run.dual, active, (high, low), target);
            }
            if knob("TRACE", 0.0) > 0.0 {
                let free = active.iter().filter(|&&i| run.dual.is_free(i, self.iterate.beta[i])).count();
                eprintln!(
                    "{} active {} free {free} viol {violation:.1e} newton {} {:?}",
                    self.iterate.iterations,
                    active.len(),
                    self.finishing,
                    t.elapsed()
                );
            }
        }
    }

    fn working_set_step(&mut self, dual: &Dual, active: &[usize], (high, low): (f64, f64), target: f64) {
        self.select(dual, active);
        let Self { iterate, matrix, working, subproblem, .. } = self;
        let bias = high.midpoint(low);
        let variables = working.iter().map(|&i| {
            let (value, score) = (iterate.beta[i], iterate.scores[i]);
            let piece = dual.piece(i, value, score + bias);
            Variable { value, slope: piece.target - score, bounds: piece.bounds }
        });
        subproblem.load(variables, |out| matrix.block(working, working, out));
        let size = working.len();
        let steps =
            subproblem.solve((0.5 * target).max(knob("INNER", 0.1) * (high - low)), knob("STEPS", 8.0) as usize * size);
        let values = Vec::from_iter(working.iter().copied().zip(subproblem.coefficients().iter().copied()));
        let moved = self.move_to(dual, active, values);
        let entries = size * size + moved * active.len();
        self.credit += self.matrix.entry_cost() * entries as f64 + (steps * (size + 100) + 30 * active.len()) as f64;
    }

    /// Fills the working set with the steepest rows of both directions, and the newest rows of the last set:
    /// without those, two sets would undo each other's work.
    fn select(&mut self, dual: &Dual, active: &[usize]) {
        let size = knob("WS", 256.0) as usize;
        if active.len() <= size {
            return active.clone_into(&mut self.working);
        }
        let (mut rising, mut falling) = (Vec::with_capacity(active.len()), Vec::with_capacity(active.len()));
        for &i in active {
            let (right, left) = dual.slopes(i, self.iterate.beta[i], self.iterate.scores[i]);
            rising.extend(right.is_finite().then_some((-right, i)));
            falling.extend(left.is_finite().then_some((left, i)));
        }
        let earlier = std::mem::take(&mut self.working);
        let quota = if earlier.is_empty() { size / 2 } else { (size as f64 * knob("NEW", 0.25)) as usize };
        for mut side in [rising, falling] {
            if side.len() > quota {
                side.select_nth_unstable_by(quota, |a, b| a.0.total_cmp(&b.0));
            }
            self.working.extend(side.iter().take(quota).map(|row| row.1));
        }
        self.working.sort_unstable();
        self.working.dedup();
        let fresh = &self.working;
        let stays = |i: &usize| fresh.binary_search(i).is_err() && active.binary_search(i).is_ok();
        let mut staying = Vec::from_iter(earlier.into_iter().filter(stays));
        if knob("FREEFIRST", 1.0) > 0.0 {
            staying.sort_by_key(|&i| !dual.is_free(i, self.iterate.beta[i]));
        }
        staying.truncate(size - fresh.len());
        self.working.extend(staying);
    }

    /// Sets coefficients of active rows, and everything that follows from them. Returns how many changed.
    fn move_to(&mut self, dual: &Dual, active: &[usize], mut values: Vec<(usize, f64)>) -> usize {
        values.retain(|&(i, value)| value != self.iterate.beta[i]);
        let (mut moved, mut steps) = (Vec::with_capacity(values.len()), Vec::with_capacity(values.len()));
        for (i, new) in values {
            let old = std::mem::replace(&mut self.iterate.beta[i], new);
            self.mass += (new.abs() - old.abs()) * self.iterate.lengths[i];
            self.value += dual.reward(i, new) - dual.reward(i, old) - 0.5 * (new - old) * self.iterate.scores[i];
            moved.push(i);
            steps.push(new - old);
        }
        self.add_to_scores(active, &moved, &steps);
        self.value -= moved.iter().zip(&steps).map(|(&i, step)| 0.5 * step * self.iterate.scores[i]).sum::<f64>();
        moved.len()
    }

    fn add_to_scores(&mut self, rows: &[usize], moved: &[usize], steps: &[f64]) {
        let changes = self.matrix.product(rows, moved, steps);
        rows.iter().zip(changes).for_each(|(&i, change)| self.iterate.scores[i] += change);
    }

    /// The gap as the active rows see it. It is computed only for a watcher.
    fn progress(&self, run: &Run, active: &[usize], bias: f64) -> Progress {
        let rows = if run.control.watcher.is_some() { active } else { &[] };
        self.iterate.progress(run.dual, rows, bias, self.value)
    }
}

//! The dual of a large kernel problem, solved a few hundred rows at a time and finished by Newton's method.
//!
//! Shrinking sets aside the rows that sit firmly at a bound while the others are solved for. It is nested: each level
//! sees fewer rows than the one above, and afterwards brings the scores of the dropped rows up to date by one product.

pub(super) mod factor;
mod newton;
mod smo;

use std::ops::{ControlFlow, RangeInclusive};

use super::converge::AscentMethod;
use super::iterate::{Iterate, RoundingFloor, Slopes, StallDetector};
use crate::control::{Control, Progress, StopReason};
use crate::kernel::KernelMatrix;
use crate::problem::Dual;
use factor::Factor;
use smo::{Smo, Variable};

/// Rows in a working set. The kernel matrix of the smallest about fills a second-level cache.
const WORKING_SET: RangeInclusive<usize> = 384..=768;

/// Within that range a working set takes one in this many of a level's rows, since each step must scan them all.
const ONE_IN: usize = 20;

/// A working set is solved until its violation is this share of the level's: more would be undone by the next.
const INNER_SHARE: f64 = 0.1;

/// It is never solved beyond this share of the target, which leaves room for the rows outside it.
const TARGET_SHARE: f64 = 0.5;

/// Pairwise steps for each row of a working set. A set that needs more is better left to Newton's method.
const STEPS_PER_ROW: usize = 8;

/// A deeper level is opened once it would have at most this share of the rows.
const SHRINK_TO: f64 = 0.6;

/// Fewer rows than this are too cheap to be worth a level.
const SMALLEST_LEVEL: usize = 64;

/// A level returns once its violation has fallen by this factor, so that rows dropped wrongly come back in time.
const LEVEL_GAIN: f64 = 1e-3;

/// Steps that a level may take without halving its violation, besides one for each of its rows.
const IDLE_STEPS: usize = 2000;

/// The cycles that a pairwise step takes beyond one for each row, and that choosing a working set takes for each row.
const STEP_COST: usize = 100;
const SCAN_COST: usize = 30;

/// Cycles in one unit of [cost](crate::solve::cost).
const CYCLES_PER_UNIT: f64 = 3.0;

pub(super) struct Decomposition<'a> {
    matrix: KernelMatrix<'a>,
    iterate: Iterate,
    smo: Smo,
    /// The last working set, newest rows first.
    working: Vec<usize>,
    factor: Factor,
    /// The cycles spent on working sets since the last Newton step, which decide when the next one is worth its cost.
    cycles: f64,
    /// Whether the last step was Newton's.
    finishing: bool,
    /// Σ|βᵢ|√Kᵢᵢ and the dual value, kept up to date.
    size: f64,
    value: f64,
}

/// What stays the same through the levels.
struct Context<'r> {
    dual: &'r Dual,
    control: &'r Control<'r>,
    floor: RoundingFloor,
}

impl AscentMethod for Decomposition<'_> {
    fn iterate(&mut self) -> &mut Iterate {
        &mut self.iterate
    }

    fn improve(&mut self, dual: &Dual, target: f64, control: &Control) -> ControlFlow<StopReason> {
        (self.size, self.value) = (self.iterate.size(), self.iterate.value(dual));
        (self.cycles, self.finishing) = (0.0, false);
        self.factor.set_ridge(&dual.ridge);
        let context = Context { dual, control, floor: RoundingFloor::new(dual, &self.iterate) };
        self.descend(&context, &Vec::from_iter(0..dual.len()), target)
    }

    fn product(&mut self, beta: &[f64]) -> Vec<f64> {
        let (support, values): (Vec<_>, Vec<_>) = beta.iter().copied().enumerate().filter(|term| term.1 != 0.0).unzip();
        self.matrix.product(&Vec::from_iter(0..beta.len()), &support, &values)
    }
}

impl<'a> Decomposition<'a> {
    /// Newton's method may take what the matrix's cache leaves of `bytes`.
    pub fn new(matrix: KernelMatrix<'a>, bytes: usize) -> Self {
        Self {
            iterate: Iterate::new(matrix.diagonal().iter().copied()),
            factor: Factor::new(bytes.saturating_sub(matrix.reserved_bytes())),
            matrix,
            smo: Smo::new(),
            working: Vec::new(),
            cycles: 0.0,
            finishing: false,
            size: 0.0,
            value: 0.0,
        }
    }

    /// Brings the violation among the `active` rows, which are in rising order, down to `target`.
    fn descend(&mut self, context: &Context, active: &[usize], target: f64) -> ControlFlow<StopReason> {
        let mut stall = StallDetector::new(IDLE_STEPS + active.len());
        loop {
            let slopes = self.iterate.slopes(context.dual, active);
            let (violation, target) = (slopes.violation(), target.max(context.floor.at(self.size)));
            if violation <= target || !(violation + self.size).is_finite() {
                return ControlFlow::Continue(());
            }
            stall.note(violation)?;
            self.iterate.spend(0.0)?;
            context.control.report(self.progress(context, active, slopes.biases()))?;
            let kept = slopes.candidates();
            if active.len() > SMALLEST_LEVEL && kept as f64 <= SHRINK_TO * active.len() as f64 {
                let (kept, dropped) = slopes.split();
                let before = Vec::from_iter(kept.iter().map(|&i| self.iterate.beta[i]));
                let flow = self.descend(context, &kept, target.max(LEVEL_GAIN * violation));
                // After a limit the scores are not used again.
                if flow.is_break() && context.control.reached().is_some() {
                    return flow;
                }
                let moves = kept.iter().zip(before).map(|(&i, before)| (i, self.iterate.beta[i] - before));
                let (moved, steps): (Vec<_>, Vec<_>) = moves.filter(|step| step.1 != 0.0).unzip();
                self.add_to_scores(&dropped, &moved, &steps);
                flow?;
                continue;
            }
            self.iterate.steps += 1;
            self.finishing = self.newton_step(context, &slopes, target)?;
            if !self.finishing {
                self.working_set_step(context.dual, &slopes, target);
            }
        }
    }

    fn working_set_step(&mut self, dual: &Dual, slopes: &Slopes, target: f64) {
        let Slopes { rows: active, high, low, .. } = *slopes;
        self.select(dual, slopes);
        let Self { iterate, matrix, working, smo, .. } = self;
        let biases = slopes.biases();
        let variables = working.iter().map(|&i| {
            let (value, score) = (iterate.beta[i], iterate.scores[i]);
            let piece = dual.piece(i, value, score + biases[dual.group(i)]);
            Variable {
                value,
                slope: piece.target - score,
                bounds: piece.bounds,
                ridge: dual.ridge(i),
                group: dual.group(i),
            }
        });
        smo.load(variables, |out| matrix.block(working, working, out));
        let size = working.len();
        let steps = smo.solve((TARGET_SHARE * target).max(INNER_SHARE * (high - low)), STEPS_PER_ROW * size);
        let values = Vec::from_iter(working.iter().copied().zip(smo.coefficients().iter().copied()));
        let moved = self.move_to(dual, active, values);
        let entries = size * size + moved * active.len();
        let cycles =
            self.matrix.entry_cost() * entries as f64 + (steps * (size + STEP_COST) + SCAN_COST * active.len()) as f64;
        self.cycles += cycles;
        self.iterate.work += cycles / CYCLES_PER_UNIT;
    }

    /// Fills the working set with the steepest rows of both directions, and rows of the last set, free ones first:
    /// without those, two sets would undo each other's work.
    fn select(&mut self, dual: &Dual, slopes: &Slopes) {
        let active = slopes.rows;
        let size = (active.len() / ONE_IN).clamp(*WORKING_SET.start(), *WORKING_SET.end());
        if active.len() <= size {
            return active.clone_into(&mut self.working);
        }
        let earlier = std::mem::take(&mut self.working);
        let quota = if earlier.is_empty() { size / 2 } else { size / 4 };
        self.working.extend(largest(quota, slopes.iter().map(|(i, right, _)| (right, i))));
        self.working.extend(largest(quota, slopes.iter().map(|(i, _, left)| (-left, i))));
        self.working.sort_unstable();
        self.working.dedup();
        let fresh = &self.working;
        let stays = |i: &usize| fresh.binary_search(i).is_err() && active.binary_search(i).is_ok();
        let mut staying = Vec::from_iter(earlier.into_iter().filter(stays));
        staying.sort_by_key(|&i| !dual.is_free(i, self.iterate.beta[i]));
        staying.truncate(size - fresh.len());
        self.working.extend(staying);
    }

    /// Sets coefficients of active rows, and everything that follows from them. Returns how many changed.
    fn move_to(&mut self, dual: &Dual, active: &[usize], mut values: Vec<(usize, f64)>) -> usize {
        values.retain(|&(i, value)| value != self.iterate.beta[i]);
        let (mut moved, mut steps) = (Vec::with_capacity(values.len()), Vec::with_capacity(values.len()));
        for (i, new) in values {
            let old = std::mem::replace(&mut self.iterate.beta[i], new);
            self.size += (new.abs() - old.abs()) * self.iterate.lengths[i];
            self.value += dual.own_term(i, new) - dual.own_term(i, old) - 0.5 * (new - old) * self.iterate.scores[i];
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

    /// The gap as the active rows see it. It is computed only for an observer.
    fn progress(&self, context: &Context, active: &[usize], biases: [f64; 2]) -> Progress {
        let rows = if context.control.observer.is_some() { active } else { &[] };
        self.iterate.progress(context.dual, rows, biases, self.value)
    }
}

/// The rows with the `count` largest keys above −∞, in one pass that mostly only compares.
fn largest(count: usize, keyed: impl Iterator<Item = (f64, usize)>) -> impl Iterator<Item = usize> {
    let (mut best, mut threshold) = (Vec::with_capacity(4 * count + 1), f64::NEG_INFINITY);
    let cut = |best: &mut Vec<(f64, usize)>| {
        let dropped = best.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0)).1.0;
        best.truncate(count);
        dropped
    };
    for row in keyed {
        if row.0 > threshold {
            best.push(row);
            if best.len() > 4 * count {
                threshold = cut(&mut best);
            }
        }
    }
    if best.len() > count {
        cut(&mut best);
    }
    best.into_iter().map(|row| row.1)
}

//! Newton steps on the free coefficients: an active-set method, which ends in a few rounds where pairwise steps
//! would need thousands for each further digit.
//!
//! A round frees the bounded rows that violate their conditions, then solves [K 1; 1ᵀ 0] on all free rows. Where
//! the step meets a bound it stops there, that row leaves the factor, and the rest go on.

use std::ops::ControlFlow;

use super::{Decomposition, Run, knob};
use crate::dual::{Dual, Piece};
use crate::{Progress, StopReason, vector};

/// Multiply-adds that a blocked factorisation does in a cycle.
const FACTOR_SPEED: f64 = 8.0;

/// Cycles for each entry of the square that a row's removal and the next solve sweep.
const SWEEP_COST: f64 = 0.3;

/// Rows that a round may free however few are free already.
const FEWEST_ENTRANTS: usize = 16;

/// The rows of one round.
struct Face {
    /// In rising order.
    rows: Vec<usize>,
    bias: f64,
    /// Whether there were few enough violators to take them all.
    complete: bool,
}

impl Decomposition<'_> {
    /// Takes one round if that promises more than a working set would, and says whether it did.
    pub(super) fn newton_step(&mut self, run: &Run, active: &[usize], target: f64) -> ControlFlow<StopReason, bool> {
        let Some(face) = self.face(run.dual, active, target) else { return ControlFlow::Continue(false) };
        let slots = self.factor.slots();
        let is_stale = |&k: &usize| slots[k].is_some_and(|i| face.rows.binary_search(&i).is_err());
        let leaving = Vec::from_iter((0..slots.len()).rev().filter(is_stale));
        let staying = slots.iter().flatten().count() - leaving.len();
        let (size, entering) = (face.rows.len() as f64, face.rows.len() - staying);
        let rebuild_cost = size * size * (size / 6.0 / FACTOR_SPEED + 0.5 * self.matrix.entry_cost() + 1.0);
        let update_cost =
            (slots.len() as f64).powi(2) * (0.5 * SWEEP_COST * leaving.len() as f64 + entering as f64 / FACTOR_SPEED);
        let update = staying > 0 && entering <= self.factor.room() && update_cost < rebuild_cost;
        let cost = if update { update_cost } else { rebuild_cost };
        let due = match face.complete {
            true => self.finishing || self.credit >= knob("PRICE", 1.0) * cost,
            false => self.credit >= knob("LATE", 30.0) * (cost + size * active.len() as f64 * self.matrix.entry_cost()),
        };
        if !due {
            return ControlFlow::Continue(false);
        }
        self.credit = 0.0;
        if !(update && self.update_factor(&face, &leaving) || self.rebuild_factor(run.dual, &face)) {
            return ControlFlow::Continue(false);
        }
        let before = self.value;
        let (values, flow) = self.walk(run, face.bias, self.progress(run, active, face.bias));
        let moved = self.move_to(run.dual, active, values);
        flow?;
        // A round that gains nothing is followed by a working set, which always does.
        ControlFlow::Continue(moved > 0 && self.value >= before)
    }

    fn face(&self, dual: &Dual, active: &[usize], target: f64) -> Option<Face> {
        let slopes = |i: usize| dual.slopes(i, self.iterate.beta[i], self.iterate.scores[i]);
        let is_free = |i: usize| dual.is_free(i, self.iterate.beta[i]);
        let mut rows = Vec::from_iter(active.iter().copied().filter(|&i| is_free(i)));
        if rows.is_empty() || rows.len() >= self.factor.max_size() {
            return None;
        }
        let bias = rows.iter().map(|&i| slopes(i).0).sum::<f64>() / rows.len() as f64;
        let excess = |i: usize| ((slopes(i).0 - bias).max(bias - slopes(i).1), i);
        let bounded = active.iter().copied().filter(|&i| !is_free(i));
        let mut violators = Vec::from_iter(bounded.map(excess).filter(|row| row.0 > 0.25 * target));
        let most = ((rows.len() as f64 * knob("ENT", 0.1)) as usize)
            .max(FEWEST_ENTRANTS)
            .min(self.factor.max_size() - rows.len());
        let complete = violators.len() <= most;
        if !complete {
            violators.select_nth_unstable_by(most, |a, b| b.0.total_cmp(&a.0));
        }
        rows.extend(violators.iter().take(most).map(|row| row.1));
        rows.sort_unstable();
        Some(Face { rows, bias, complete })
    }

    fn update_factor(&mut self, face: &Face, leaving: &[usize]) -> bool {
        leaving.iter().for_each(|&slot| self.factor.remove(slot, &mut []));
        let mut held = Vec::from_iter(self.factor.slots().iter().flatten().copied());
        held.sort_unstable();
        let entering = Vec::from_iter(face.rows.iter().copied().filter(|i| held.binary_search(i).is_err()));
        self.factor.append(&mut self.matrix, &entering)
    }

    /// Rows near a bound come last, where they are cheapest to remove.
    fn rebuild_factor(&mut self, dual: &Dual, face: &Face) -> bool {
        let room = |i: usize| {
            let beta = self.iterate.beta[i];
            beta.abs().min(dual.upper[i] - beta).min(beta - dual.lower[i])
        };
        let mut rows = face.rows.clone();
        rows.sort_unstable_by(|&i, &j| room(j).total_cmp(&room(i)));
        self.factor.rebuild(&mut self.matrix, &rows)
    }

    /// Goes to the best point of the factor's rows, leaving each one that meets a bound there.
    fn walk(&mut self, run: &Run, bias: f64, progress: Progress) -> (Vec<(usize, f64)>, ControlFlow<StopReason>) {
        let rows = self.factor.slots().to_vec();
        let unused = Piece { bounds: (0.0, 0.0), target: 0.0 };
        let mut beta = Vec::from_iter(rows.iter().map(|row| row.map_or(0.0, |i| self.iterate.beta[i])));
        let prediction = |i: usize| self.iterate.scores[i] + bias;
        let pieces = Vec::from_iter(
            rows.iter().zip(&beta).map(|(row, &beta)| row.map_or(unused, |i| run.dual.piece(i, beta, prediction(i)))),
        );
        // L⁻¹ times the slopes, and L⁻¹ times the row of the constraint.
        let mut slopes = Vec::from_iter(
            rows.iter().zip(&pieces).map(|(row, piece)| row.map_or(0.0, |i| piece.target - prediction(i))),
        );
        let mut ones = Vec::from_iter(rows.iter().map(|row| f64::from(row.is_some())));
        self.factor.forward(&mut [&mut slopes, &mut ones]);

        let (mut step, mut flow) = (vec![0.0; rows.len()], ControlFlow::Continue(()));
        let mut free = Vec::from_iter((0..rows.len()).filter(|&k| rows[k].is_some()));
        let mut pins = 0;
        while free.len() > 1 && flow.is_continue() {
            vector::add_scaled(-vector::dot(&slopes, &ones) / vector::dot(&ones, &ones), &ones, &mut slopes);
            step.copy_from_slice(&slopes);
            self.factor.backward(&mut step);
            let drift = free.iter().map(|&k| step[k]).sum::<f64>() / free.len() as f64;
            if !drift.is_finite() {
                break;
            }
            free.iter().for_each(|&k| step[k] -= drift);
            let bound = |k: usize| if step[k] > 0.0 { pieces[k].bounds.1 } else { pieces[k].bounds.0 };
            let reach = |k: usize, beta: f64| if step[k] == 0.0 { f64::INFINITY } else { (bound(k) - beta) / step[k] };
            let length = free.iter().map(|&k| reach(k, beta[k])).fold(1.0, f64::min);
            slopes.iter_mut().for_each(|slope| *slope *= 1.0 - length);
            free.retain(|&k| {
                let (blocked, (lower, upper)) = (reach(k, beta[k]) <= length, pieces[k].bounds);
                beta[k] = if blocked { bound(k) } else { (beta[k] + length * step[k]).clamp(lower, upper) };
                if blocked {
                    self.factor.remove(k, &mut [&mut slopes, &mut ones]);
                }
                !blocked
            });
            if length == 1.0 {
                break;
            }
            pins += 1;
            flow = run.control.report(progress);
        }
        if knob("TRACE", 0.0) > 0.0 {
            eprintln!("   size {} pins {pins}", rows.len());
        }
        (rows.into_iter().zip(beta).filter_map(|(row, beta)| Some((row?, beta))).collect(), flow)
    }
}

//! The rows that are held, solved in memory.
//!
//! As in the working set of a training in memory, rows outside the margin are left out, and each group of rows inside it
//! is replaced by its mean. The multipliers of the small problem are then feasible for the whole one, and they are
//! optimal for it if no row turns out to lie on another side.

use std::collections::BTreeMap;

use super::findings::Group;
use super::nearest::{Held, Nearest};
use super::probe::{Exact, SIGNS};
use crate::control::Control;
use crate::data::Features;
use crate::error::Result;
use crate::kernel::{Gram, Kernel};
use crate::problem::{Task, TrainingSet};
use crate::solve::{Plan, Road, Solver};
use crate::vector::dot;

/// The small problem is solved to this share of the tolerance. The rest is left for the rounding of the long sums.
const TOLERANCE_SHARE: f64 = 0.25;

/// What is fixed for all machines of a training.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Problem {
    pub task: Task,
    pub features: usize,
    /// The different rows that one pass may hold for one machine.
    pub capacity: usize,
}

#[derive(Debug)]
pub(super) struct WorkingSet {
    /// As in [`Exact`].
    anchor: Vec<f64>,
    reach: f64,
    /// By their hashes, and whether each was admitted from beyond the reach.
    rows: BTreeMap<u64, (Held, bool)>,
    /// Without those rows.
    groups: [Group; 2],
}

impl WorkingSet {
    /// The rows that are nearer than `reach` to the margin of `anchor`, beside the `groups` that this plane makes.
    pub fn new(anchor: Vec<f64>, reach: f64, rows: impl Iterator<Item = (u64, Held)>, groups: [Group; 2]) -> Self {
        let mut set = Self { anchor, reach, rows: BTreeMap::new(), groups };
        rows.for_each(|(hash, row)| set.insert(hash, row, false));
        set
    }

    pub fn admit(&mut self, misplaced: Nearest) {
        misplaced.into_rows().for_each(|(hash, row)| self.insert(hash, row, true));
    }

    fn insert(&mut self, hash: u64, row: Held, is_admitted: bool) {
        if let Some(group) = row.group {
            self.groups[group].remove(&row);
        }
        self.rows.insert(hash, (row, is_admitted));
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The probe that certifies this set's optimum. There is none for rows of one class.
    pub fn solve(&self, problem: Problem, control: Control) -> Result<Option<Exact>> {
        let means = self.groups.each_ref().map(Group::mean);
        let rows = Vec::from_iter(self.rows.values().map(|row| &row.0).chain(means.iter().flatten()));
        let control = Control { tolerance: TOLERANCE_SHARE * control.tolerance, ..control };
        let Some((model, mut own)) = solve(&rows, self.reach.is_finite(), problem, control)? else { return Ok(None) };

        let (mut of_means, price) = (own.split_off(self.len()).into_iter(), problem.task.c().unwrap_or(1.0));
        let shares = [0, 1].map(|k| means[k].as_ref().and_then(|_| of_means.next()).unwrap_or(SIGNS[k] * price));
        let is_listed = |(row, is_admitted): &(Held, bool), share: f64| {
            *is_admitted || self.reach.is_infinite() || share != row.group.map_or(0.0, |group| shares[group])
        };
        let listed = self.rows.iter().zip(own).filter(|((_, row), share)| is_listed(row, *share));
        let listed = listed.map(|((&hash, _), share)| (hash, share)).collect();
        Ok(Some(Exact { model, anchor: self.anchor.clone(), reach: self.reach, shares, listed }))
    }

    /// How far `plane` moves the typical row from where the anchor has it, as a share of the reach.
    pub fn movement(&self, plane: &[f64]) -> f64 {
        let change = |(row, _): &(Held, bool)| (row.prediction(plane) - row.prediction(&self.anchor)).abs();
        let mut changes = Vec::from_iter(self.rows.values().map(change));
        changes.sort_unstable_by(f64::total_cmp);
        changes.get(changes.len() / 2).map_or(f64::INFINITY, |median| median / self.reach)
    }
}

/// The plane of these rows, and each one's βᵢ/sᵢ. Rows that are all `near_the_margin` cannot be screened.
pub(super) fn solve(
    rows: &[&Held],
    near_the_margin: bool,
    Problem { task, features, .. }: Problem,
    control: Control,
) -> Result<Option<(Vec<f64>, Vec<f64>)>> {
    let (targets, weights): (Vec<_>, Vec<_>) = rows.iter().map(|row| (row.target, row.weight)).unzip();
    let is_one_sided = matches!(task, Task::Classification(_)) && targets.iter().all(|&sign| sign == targets[0]);
    if rows.is_empty() || is_one_sided {
        return Ok(None);
    }
    let x = Features::from_sparse_rows(features, rows.iter().map(|row| row.entries.iter().copied()))?;
    let gram = Gram::new(&Kernel::Linear, &x, &x);
    let set = TrainingSet { gram: &gram, rows: (0..rows.len()).collect(), targets, weights };
    let road = near_the_margin.then_some(Road::InteriorPoint);
    let plan = Plan { road, form: None, screens: !near_the_margin, traces: false };
    let Ok((solution, _)) = Solver::new(&set, plan, control).solve(task)? else { return Ok(None) };

    let bias = solution.biases.middle() - dot(&solution.weights, &solution.origin);
    // A coefficient at its bound must not miss it by the rounding of a quotient.
    let share = |(&beta, &weight): (&f64, &f64)| match task.cap() {
        cap if beta.abs() == cap * weight => cap.copysign(beta),
        _ => beta / weight,
    };
    let shares = solution.beta.iter().zip(&set.weights).map(share).collect();
    let plane = Vec::from_iter(solution.weights.into_iter().chain([bias]));
    Ok(plane.iter().all(|entry| entry.is_finite()).then_some((plane, shares)))
}

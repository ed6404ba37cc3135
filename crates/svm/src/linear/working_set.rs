//! The rows that the interior-point method sees.
//!
//! Rows well outside the margin are left out. Those well inside are replaced by their mean, which carries all their
//! weight. Both changes can only lower the objective, so the multipliers of the small problem are feasible for the
//! whole one, and they are optimal for it if no row turns out to lie on the other side.

use qp_core::Operator;

use super::guess::Guess;
use crate::formulation::{SignedRows, tall};
use crate::two_class::TwoClass;
use crate::{Result, threads};

/// A row that is on the wrong side by less than this is on the margin, where any α is right.
const ON_THE_MARGIN: f64 = 1e-10;

/// A round admits at most as many rows as are in already, or this many: a poor plane wrongs rows that a better spares.
const FEWEST_ADMITTED: usize = 256;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Role {
    /// α = 0.
    #[default]
    Outside,
    /// α is at its cap.
    Inside,
    Open,
}

/// What is assumed of each row.
pub(super) struct Roles {
    roles: Vec<Role>,
    /// The open rows, with their margins at some plane if there was one.
    open: Vec<(f64, usize)>,
    /// Whether `open` has margins, by which equal rows can be found.
    measured: bool,
}

impl Roles {
    /// Nothing is assumed.
    pub(super) fn all_open(problem: &TwoClass) -> Self {
        let open = (0..problem.len()).map(|i| (0.0, i)).collect();
        Self { roles: vec![Role::Open; problem.len()], open, measured: false }
    }

    /// Without `slack`, no row may stay inside.
    pub(super) fn from_guess(problem: &TwoClass, guess: &Guess, slack: bool, threads: usize) -> Self {
        let (low, high) = (if slack { 1.0 - guess.doubt } else { f64::NEG_INFINITY }, 1.0 + guess.doubt);
        let roles = threads::fill(threads, problem.len(), |i| {
            let (outside, inside) = (guess.margins[i] > high, guess.margins[i] < low);
            // By a table, since no branch could be predicted.
            [Role::Open, Role::Outside, Role::Inside][usize::from(outside) + 2 * usize::from(inside)]
        });
        let open = threads::filter(threads, roles.len(), |i| roles[i] == Role::Open);
        let open = open.into_iter().map(|i| (guess.margins[i], i)).collect();
        Self { roles, open, measured: true }
    }

    fn weight_inside(&self, problem: &TwoClass, i: usize) -> f64 {
        f64::from(self.roles[i] == Role::Inside) * problem.weight(i)
    }

    /// Opens the rows that these margins put on the wrong side, the worst first. Returns whether there were any.
    pub(super) fn admit(&mut self, problem: &TwoClass, threads: usize, margin: impl Fn(usize) -> f64 + Sync) -> bool {
        let wrong_by = |i: usize| {
            let side = f64::from(i8::from(self.roles[i] == Role::Inside) - i8::from(self.roles[i] == Role::Outside));
            side * (margin(i) - 1.0)
        };
        let mut wrong = threads::filter(threads, problem.len(), |i| wrong_by(i) > ON_THE_MARGIN);
        wrong.sort_by(|&a, &b| wrong_by(b).total_cmp(&wrong_by(a)));
        wrong.truncate(FEWEST_ADMITTED.max(self.open.len()));
        for &i in &wrong {
            self.roles[i] = Role::Open;
            self.open.push((margin(i), i));
        }
        !wrong.is_empty()
    }
}

pub(super) struct WorkingSet {
    /// The open rows, equal ones as one, and then the mean of the rows inside if there are any.
    pub(super) rows: SignedRows,
    /// Each open row, and the row that stands for it.
    places: Vec<(usize, usize)>,
}

impl WorkingSet {
    pub(super) fn new(problem: &TwoClass, roles: &mut Roles, threads: usize) -> Result<Self> {
        if roles.measured {
            // Equal rows have equal margins, so this brings them together.
            roles.open.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        }
        let mut rows = SignedRows::with_room(problem.features, roles.open.len() + 1, threads)?;
        let mut places = Vec::with_capacity(roles.open.len());
        let same = |a: &(f64, usize), b: &(f64, usize)| {
            let (x, other) = (problem.features.row(a.1), problem.features.row(b.1));
            problem.signs[a.1] == problem.signs[b.1] && x.columns == other.columns && x.values == other.values
        };
        for equal in roles.open.chunk_by(same) {
            places.extend(equal.iter().map(|row| (row.1, rows.len())));
            let (first, weight) = (equal[0].1, equal.iter().map(|row| problem.weight(row.1)).sum());
            rows.push(problem.features.row(first), problem.signs[first], weight);
        }

        if roles.roles.contains(&Role::Inside) {
            let pulls = threads::fill(threads, problem.len(), |i| roles.weight_inside(problem, i) * problem.signs[i]);
            let weight = crate::vector::dot(&pulls, problem.signs);
            let mut mean = vec![0.0; rows.features + 1];
            tall(problem.features, threads)?.with_ones().apply_transpose(&pulls, &mut mean);
            mean.iter_mut().for_each(|entry| *entry /= weight);
            rows.push_dense(&mean, weight);
        }
        Ok(Self { rows, places })
    }

    /// Every row's α, given the working rows' for each unit of weight.
    pub(super) fn spread(&self, problem: &TwoClass, roles: &Roles, shares: &[f64], threads: usize) -> Vec<f64> {
        let inside = shares.last().copied().unwrap_or(0.0);
        let mut alpha = threads::fill(threads, problem.len(), |i| inside * roles.weight_inside(problem, i));
        self.places.iter().for_each(|&(i, place)| alpha[i] = shares[place] * problem.weight(i));
        alpha
    }
}

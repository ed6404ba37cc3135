//! The problem as it shrinks, with the reductions so far and the lines that are due another look.
//!
//! P is never copied or changed. What a fixed variable adds to the costs of the others is counted when the reduced
//! problem is built, and so is the curvature that a substituted one hands on.

use std::ops::Range;

use super::matrix::{LINE, LinkedMatrix};
use super::postsolve::Reduction;
use super::sides::Sides;
use crate::cone::Block;
use crate::linalg::compensated::Sum;
use crate::problem::Qp;

/// All substitutions together may read this many times the problem, which keeps presolve linear in its size.
const EFFORT: usize = 10;
/// A longer line is not read again for the sake of a single one of its entries, which would take quadratic time.
pub(super) const LONGEST_LINE: usize = 64;
/// The most entries and lines of a problem. All that its substitutions add can then be counted in 32 bits.
pub(super) const MOST_ENTRIES: usize = u32::MAX as usize / (2 * EFFORT * LINE);

/// Multipliers that prove the problem infeasible as it now stands, each with its line.
pub(super) struct Conflict(pub Vec<(usize, f64)>);

/// A variable's part in P.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Curvature {
    None,
    /// A positive entry on the diagonal, and no other.
    Own(f64),
    Coupled,
    /// It had its own, and has been substituted.
    HandedOn,
    /// None, but the variable lies in a cone, and so must stay as it is. The cone may keep it from being negative.
    InCone {
        is_nonnegative: bool,
    },
}

impl Curvature {
    /// The entry on the diagonal, if there is no other and the variable lies in no cone.
    pub fn own(self) -> Option<f64> {
        match self {
            Self::None => Some(0.0),
            Self::Own(entry) => Some(entry),
            _ => None,
        }
    }

    pub fn of_each_variable(qp: &Qp<'_>) -> Vec<Self> {
        let mut curvatures = vec![Self::None; qp.variable_count()];
        qp.quadratic.visit_stored(|i, j, p| {
            if i == j && p > 0.0 && curvatures[j] == Self::None {
                curvatures[j] = Self::Own(p);
            } else if p != 0.0 {
                (curvatures[i], curvatures[j]) = (Self::Coupled, Self::Coupled);
            }
        });
        for Block { cone, span, .. } in qp.layout.cones.iter() {
            span.clone()
                .for_each(|j| curvatures[j] = Self::InCone { is_nonnegative: cone.is_nonnegative(j - span.start) });
        }
        curvatures
    }
}

/// The number of nonzero entries of P above its diagonal.
pub(super) fn off_diagonal_entries(qp: &Qp<'_>) -> usize {
    let mut count = 0;
    qp.quadratic.visit_upper(|i, j, p| count += usize::from(i != j && p != 0.0));
    count
}

/// A line that has been removed keeps the sides and the cost that it had then.
pub(super) struct Problem<'a> {
    pub original: &'a Qp<'a>,
    /// The natural unit of each variable and each row.
    pub units: &'a [f64],
    pub matrix: LinkedMatrix,
    pub sides: Vec<Sides>,
    pub costs: Vec<f64>,
    pub curvatures: Vec<Curvature>,
    /// What substitutions have added to P's diagonal. It is empty unless there are matrices.
    pub added: Vec<f64>,
    /// For each row, whether it has an entry of a matrix. It is empty likewise.
    pub is_of_matrix: Vec<bool>,
    pub constant: Sum<f64>,
    pub stack: Vec<Reduction>,
    pub agenda: Agenda,
    /// How many more entries the substitutions may look at.
    pub budget: usize,
    entries_of_p: usize,
}

/// The lines that are due another look.
pub(super) struct Agenda {
    changed: Vec<bool>,
    /// Columns that may be fixed, and rows that may have at most one entry.
    trivial: Vec<usize>,
}

impl Agenda {
    pub fn touch(&mut self, k: usize) {
        self.changed[k] = true;
    }

    /// Notes a change after which a line may be trivial.
    pub fn hasten(&mut self, k: usize) {
        self.touch(k);
        self.trivial.push(k);
    }
}

impl<'a> Problem<'a> {
    pub fn new(qp: &'a Qp<'a>, units: &'a [f64]) -> Self {
        let (matrix, lines) = (LinkedMatrix::of(qp), qp.lower.len());
        let mut is_of_matrix = vec![false; if qp.has_semidefinite_cones() { lines } else { 0 }];
        let entries = qp.layout.cones.iter().filter(|cone| cone.is_semidefinite()).flat_map(|cone| cone.span.clone());
        entries.flat_map(|j| matrix.line(j)).for_each(|(row, _)| is_of_matrix[row] = true);
        Self {
            added: vec![0.0; is_of_matrix.len().min(qp.variable_count())],
            is_of_matrix,
            original: qp,
            units,
            budget: EFFORT * matrix.size(),
            matrix,
            sides: qp.lower.iter().zip(&qp.upper).map(|(&lower, &upper)| Sides::new(lower, upper)).collect(),
            costs: qp.linear.clone(),
            curvatures: Curvature::of_each_variable(qp),
            constant: Sum::new(qp.constant),
            stack: Vec::new(),
            agenda: Agenda { changed: vec![true; lines], trivial: (0..lines).rev().collect() },
            entries_of_p: off_diagonal_entries(qp),
        }
    }

    pub fn columns(&self) -> Range<usize> {
        0..self.costs.len()
    }

    pub fn rows(&self) -> Range<usize> {
        self.costs.len()..self.sides.len()
    }

    /// The work of an iteration, in entries.
    pub fn size(&self) -> f64 {
        (self.matrix.size() + self.entries_of_p) as f64
    }

    pub fn is_linear(&self, column: usize) -> bool {
        self.curvatures[column] == Curvature::None
    }

    /// Whether a line is present, and has changed since this was last asked.
    pub fn take_change(&mut self, k: usize) -> bool {
        std::mem::take(&mut self.agenda.changed[k]) && self.matrix.has(k)
    }

    pub fn touch_columns_of(&mut self, row: usize) {
        self.matrix.line(row).for_each(|(column, _)| self.agenda.touch(column));
    }

    /// A fixed column, or a row with at most one entry.
    pub fn next_trivial(&mut self) -> Option<usize> {
        loop {
            let k = self.agenda.trivial.pop()?;
            let is_trivial = if k < self.costs.len() { self.sides[k].are_equal() } else { self.matrix.length(k) <= 1 };
            if is_trivial && self.matrix.has(k) {
                return Some(k);
            }
        }
    }

    pub fn remove_row(&mut self, row: usize) {
        self.matrix.remove(row);
        self.touch_columns_of(row);
    }

    /// Moves a variable to its bound in this direction, for good.
    pub fn fix_at_bound(&mut self, column: usize, direction: f64) {
        let bounds = &mut self.sides[column];
        bounds.pin(bounds.toward(direction));
        self.agenda.hasten(column);
    }

    /// The furthest that a row can go in a direction within the bounds, without the term of one column if that is
    /// given, and the size of its terms. `None` if there is no end.
    pub fn activity(&self, row: usize, direction: f64, without: Option<usize>) -> Option<(f64, f64)> {
        let (mut value, mut terms) = (0.0, 0.0);
        for (column, a) in self.matrix.line(row) {
            let (bounds, direction) = (&self.sides[column], a * direction);
            if Some(column) == without {
                continue;
            } else if !bounds.blocks(direction) {
                return None;
            }
            value += a * bounds.toward(direction);
            terms += a.abs() * bounds.size(direction);
        }
        Some((value, terms))
    }
}

//! A count over the user's problem, which copies no matrix, to tell whether presolve is likely to pay.

use super::matrix::LINE;
use super::parallel::{Representatives, hash_entry};
use super::problem::{Curvature, MOST_ENTRIES, off_diagonal_entries};
use super::sides::DIRECTIONS;
use super::substitution::adds_no_fill;
use crate::problem::Qp;

/// With fewer variables and rows, a second set-up costs more than any reduction saves.
const FEWEST_LINES: usize = 200;
/// The reductions that are in plain sight must remove this share of the problem. They then uncover more.
const LEAST_SHARE: f64 = 0.05;
/// Presolve holds about this many bytes for each entry and each line, with the reduced problem.
const BYTES: usize = 80;

pub(crate) fn is_promising(qp: &Qp<'_>) -> bool {
    // A structure stores no entries that could be changed.
    let Some(count) = qp.stored_entries().map(|entries| entries + qp.lower.len()) else { return false };
    qp.lower.len() >= FEWEST_LINES
        && count <= MOST_ENTRIES
        && if qp.has_semidefinite_cones() { has_much_beside_matrices(qp) } else { Census::new(qp).finds_enough() }
        && zerogap_support::memory::is_available(BYTES as u64 * count as u64)
}

/// Each entry of a matrix has a variable, and mostly a row. The other lines may all go into a dense Schur complement, and
/// beside that any presolve is cheap.
fn has_much_beside_matrices(qp: &Qp<'_>) -> bool {
    let entries: usize = qp.layout.cones.iter().filter(|cone| cone.is_semidefinite()).map(|cone| cone.span.len()).sum();
    qp.lower.len() > 3 * entries
}

#[derive(Clone, Copy, Default)]
struct Row {
    length: usize,
    /// For the least and the greatest activity: the sum of the finite terms, and the number of the others.
    finite: [f64; 2],
    infinite: [u32; 2],
    /// The inverse of the first entry, and the hash of the entries over that one.
    scale: f64,
    hash: u64,
    /// Whether its removal has been counted, so that it cannot be a pivot row too.
    is_counted: bool,
}

#[derive(Clone, Copy, Default)]
struct Column {
    length: usize,
    is_linear: bool,
    /// Whether each bound is implied by a row, and whether a row locks each direction.
    is_implied: [bool; 2],
    is_locked: [bool; 2],
    /// Its shortest equality: the length, and the row.
    pivot: Option<(usize, usize)>,
}

struct Census<'a> {
    qp: &'a Qp<'a>,
    rows: Vec<Row>,
    columns: Vec<Column>,
}

impl<'a> Census<'a> {
    fn new(qp: &'a Qp<'a>) -> Self {
        let column = |curvature| Column { is_linear: curvature == Curvature::None, ..Column::default() };
        let mut columns = Vec::from_iter(Curvature::of_each_variable(qp).into_iter().map(column));
        let mut rows = vec![Row::default(); qp.row_count()];
        qp.rows.visit(
            #[inline(always)]
            |i, j, a| {
                if a != 0.0 {
                    rows[i].add(j, a, term_range(qp, j, a));
                    columns[j].length += 1;
                }
            },
        );
        Self { qp, rows, columns }
    }

    /// The columns take a second pass, which is left out if the rows decide.
    fn finds_enough(mut self) -> bool {
        let entries: usize = self.columns.iter().map(|column| column.length).sum();
        let needed = LEAST_SHARE * (LINE * self.qp.lower.len() + entries + off_diagonal_entries(self.qp)) as f64;
        let in_rows = self.saving_in_rows() as f64;
        in_rows >= needed || in_rows + self.saving_in_columns() as f64 >= needed
    }

    fn saving_in_rows(&mut self) -> usize {
        let longest_pivot_row = if self.columns.iter().any(|column| column.is_linear) { 2 } else { 1 };
        let (mut saving, mut representatives) = (0, Representatives::new(self.rows.len()));
        for (i, row) in self.rows.iter_mut().enumerate() {
            let (lower, upper) = (self.qp.row_lower()[i], self.qp.row_upper()[i]);
            let [least, most] = [0, 1].map(|end| row.activity(end, 0.0));
            if least >= upper || most <= lower || lower == upper && row.length <= longest_pivot_row {
                // Columns go with such a row, though it may share them with another.
                saving += LINE + row.length * (1 + LINE / 2);
            } else if row.length == 1 || least >= lower && most <= upper || representatives.find(row.hash, i).is_some()
            {
                saving += LINE + row.length;
            } else {
                continue;
            }
            row.is_counted = true;
        }
        saving
    }

    fn saving_in_columns(&mut self) -> usize {
        let Self { qp, rows, columns } = self;
        if columns.iter().any(Column::is_candidate) {
            let (lower, upper) = (qp.row_lower(), qp.row_upper());
            qp.rows.visit(|i, j, a| {
                if columns[j].is_candidate() && a != 0.0 {
                    columns[j].meet(i, &rows[i], [lower[i], upper[i]], a, term_range(qp, j, a));
                }
            });
        }
        let mut saving = 0;
        for (j, column @ &Column { length, is_implied, is_locked, pivot, .. }) in columns.iter().enumerate() {
            let (bounds, cost) = ([qp.lower[j], qp.upper[j]], qp.linear[j]);
            let is_slack = length == 1 && (cost == 0.0 || pivot.is_some());
            if let Some((width, i)) = pivot
                && (0..2).all(|end| is_implied[end] || !bounds[end].is_finite())
                && adds_no_fill(width, length)
                && !std::mem::replace(&mut rows[i].is_counted, true)
            {
                saving += 2 * LINE;
            } else if bounds[0] == bounds[1]
                || column.is_candidate() && (is_slack || !is_locked[usize::from(cost < 0.0)])
            {
                saving += LINE + length;
            }
        }
        saving
    }
}

/// The least and the greatest a · xⱼ within the bounds.
fn term_range(qp: &Qp<'_>, j: usize, a: f64) -> [f64; 2] {
    let [lower, upper] = [a * qp.lower[j], a * qp.upper[j]];
    if a > 0.0 { [lower, upper] } else { [upper, lower] }
}

impl Row {
    #[inline]
    fn add(&mut self, column: usize, a: f64, range: [f64; 2]) {
        if self.length == 0 {
            self.scale = a.recip();
        }
        self.length += 1;
        self.hash = self.hash.wrapping_add(hash_entry(column, a * self.scale));
        for (end, term) in range.into_iter().enumerate() {
            self.finite[end] += if term.is_finite() { term } else { 0.0 };
            self.infinite[end] += u32::from(!term.is_finite());
        }
    }

    /// The least or the greatest activity, without one of its terms.
    fn activity(&self, end: usize, without: f64) -> f64 {
        match (self.infinite[end], without.is_finite()) {
            (0, _) => self.finite[end] - without,
            (1, false) => self.finite[end],
            _ => DIRECTIONS[end] * f64::INFINITY,
        }
    }
}

impl Column {
    /// Whether it is short enough to be substituted from more than a doubleton. Longer columns are seldom dominated.
    fn is_candidate(&self) -> bool {
        self.is_linear && adds_no_fill(3, self.length)
    }

    /// Notes what row i, with these sides, does to the column. Its entry is a, and its term has this range.
    #[inline]
    fn meet(&mut self, i: usize, row: &Row, sides: [f64; 2], a: f64, range: [f64; 2]) {
        for (end, direction) in DIRECTIONS.into_iter().enumerate().filter(|&(end, _)| sides[end].is_finite()) {
            let (bound, furthest) = (end ^ usize::from(a < 0.0), sides[end] - row.activity(1 - end, range[1 - end]));
            self.is_locked[bound] = true;
            self.is_implied[bound] |= direction * (furthest - range[end]) <= 0.0;
        }
        if sides[0] == sides[1] && self.pivot.is_none_or(|(length, _)| row.length < length) {
            self.pivot = Some((row.length, i));
        }
    }
}

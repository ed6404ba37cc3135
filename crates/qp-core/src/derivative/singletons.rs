//! The unknowns of the linearised conditions that substitution gives, as in the LU factors of a simplex basis.
//!
//! An active row with one free variable fixes that variable. A free variable with no curvature and one active row, such
//! as a slack, fixes that row's multiplier. Each pair that is taken out may leave further singletons. What remains is the
//! nucleus, which for a linear program is mostly tiny.

use super::activity::{Activity, Point};
use super::noise::random;
use super::units::Units;
use crate::linalg::Operator;
use crate::linalg::vector::zeros;
use crate::problem::Qp;

/// The most by which substitution may magnify a random right-hand side, and so its rounding, in natural units.
const MOST_GROWTH: f64 = 1e7;
/// The rows of A are not stored as such, so columns that have become singletons are found by this many sweeps.
const SWEEPS: usize = 4;

#[derive(Clone, Copy)]
struct Pivot {
    row: usize,
    variable: usize,
    entry: f64,
}

/// Each list is in the order in which it was found, so that a pivot's row or column has only earlier pivots in it.
pub(super) struct Singletons {
    rows: Vec<Pivot>,
    columns: Vec<Pivot>,
    /// Whether a singleton was left in the nucleus for its growth. Its row may pass for redundant there, and is not.
    pub is_ill_conditioned: bool,
}

/// What is left of a row. The entries are joined by exclusive or, so the last one can be read off.
#[derive(Clone, Copy, Default)]
struct Remainder {
    count: usize,
    variable: usize,
    entry: u64,
}

impl Remainder {
    fn toggle(&mut self, variable: usize, entry: f64) {
        self.variable ^= variable;
        self.entry ^= entry.to_bits();
    }
}

struct Search<'s> {
    qp: &'s Qp<'s>,
    activity: &'s Activity,
    units: &'s [f64],
    /// For each variable and row, whether it is still an unknown.
    is_left: Vec<bool>,
    /// For each variable, whether no weight acts on it.
    is_free: Vec<bool>,
    refused: Vec<Pivot>,
}

impl Singletons {
    /// Also says for each variable and row whether it is in the nucleus.
    pub fn find(qp: &Qp<'_>, activity: &Activity, units: &Units) -> (Self, Vec<bool>) {
        let (of_variables, of_rows) = activity.weights.split_at(qp.variable_count());
        let is_left = of_variables.iter().map(|weight| weight.is_finite()).chain(of_rows.iter().map(|&w| w > 0.0));
        let mut is_free = Vec::from_iter(of_variables.iter().map(|&weight| weight == 0.0));
        activity.terms.iter().flat_map(|term| &term.direction).for_each(|&(j, _)| is_free[j] = false);
        let (is_left, refused) = (is_left.collect(), Vec::new());
        let mut search = Search { qp, activity, units: &units.values, is_left, is_free, refused };
        let (rows, columns, Search { is_left, refused, .. }) = (search.rows(), search.columns(), search);
        let is_ill_conditioned =
            refused.iter().any(|pivot| is_left[pivot.variable] && is_left[of_variables.len() + pivot.row]);
        (Self { rows, columns, is_ill_conditioned }, is_left)
    }

    /// The row and the variable of each pivot.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.rows.iter().chain(&self.columns).map(|pivot| (pivot.row, pivot.variable))
    }

    pub fn has_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    /// Finds what needs nothing of the nucleus: the variables of singleton rows, and the multipliers of singleton columns.
    /// The rows' values in `change` are those of its variables, before and after.
    pub fn substitute_forward(&self, qp: &Qp<'_>, [slopes, sides]: [&[f64]; 2], change: &mut Point) {
        meet_sides(self.rows.iter(), qp, sides, &mut change.values);
        balance(self.columns.iter(), qp, |j| slopes[j], &mut change.multipliers[slopes.len()..]);
    }

    /// Finds the variables of singleton columns, once all others are known.
    pub fn complete_values(&self, qp: &Qp<'_>, sides: &[f64], values: &mut [f64]) {
        meet_sides(self.columns.iter().rev(), qp, sides, values);
    }

    /// Finds the multipliers `y` of singleton rows, once all others are known, and HΔx too.
    pub fn complete_multipliers(&self, qp: &Qp<'_>, slopes: &[f64], hx: &[f64], y: &mut [f64]) {
        balance(self.rows.iter().rev(), qp, |j| slopes[j] - hx[j], y);
    }
}

/// Moves each pivot's variable from zero to where its row meets its side.
fn meet_sides<'p>(pivots: impl Iterator<Item = &'p Pivot>, qp: &Qp<'_>, sides: &[f64], values: &mut [f64]) {
    let (x, rows) = values.split_at_mut(qp.variable_count());
    for &Pivot { row, variable, entry } in pivots {
        let step = (sides[x.len() + row] - rows[row]) / entry;
        if step != 0.0 {
            x[variable] = step;
            qp.rows.visit_column(variable, |i, a| rows[i] += a * step);
        }
    }
}

/// Raises each pivot's multiplier from zero to where its column balances the slope.
fn balance<'p>(pivots: impl Iterator<Item = &'p Pivot>, qp: &Qp<'_>, slope: impl Fn(usize) -> f64, y: &mut [f64]) {
    for &Pivot { row, variable, entry } in pivots {
        y[row] = (slope(variable) - qp.rows.column_dot(variable, y)) / entry;
    }
}

impl Search<'_> {
    fn rows(&mut self) -> Vec<Pivot> {
        let (qp, n) = (self.qp, self.is_free.len());
        let mut remainders = vec![Remainder::default(); qp.row_count()];
        for j in (0..n).filter(|&j| self.is_left[j]) {
            qp.rows.visit_column(j, |i, a| {
                remainders[i].count += 1;
                remainders[i].toggle(j, a);
            });
        }
        // Each row's value, as the pivots so far meet random sides.
        let (mut pivots, mut values) = (Vec::new(), zeros::<f64>(remainders.len()));
        // In the order of their coming, which keeps the chains of substitution short.
        let mut queue = Vec::from_iter((0..remainders.len()).filter(|&i| remainders[i].count == 1));
        let mut next = 0;
        while let Some(&row) = queue.get(next) {
            next += 1;
            let Remainder { count, variable, entry } = remainders[row];
            let (pivot, unit) = (Pivot { row, variable, entry: f64::from_bits(entry) }, self.units[n + row]);
            let step = (unit * random(row as u64) - values[row]) / pivot.entry;
            if count == 1 && self.take(pivot, step / self.units[variable]) {
                pivots.push(pivot);
                qp.rows.visit_column(variable, |i, a| {
                    remainders[i].count -= 1;
                    remainders[i].toggle(variable, a);
                    values[i] += a * step;
                    if remainders[i].count == 1 {
                        queue.push(i);
                    }
                });
            }
        }
        pivots
    }

    fn columns(&mut self) -> Vec<Pivot> {
        let (qp, n) = (self.qp, self.is_free.len());
        let mut curvatures = zeros(n);
        qp.quadratic.apply_abs(&self.units[..n], &mut curvatures);
        let mut open = Vec::from_iter((0..n).filter(|&j| self.is_left[j] && self.is_free[j] && curvatures[j] == 0.0));
        // Each row's multiplier, as the pivots so far balance random slopes.
        let (mut pivots, mut y) = (Vec::new(), zeros::<f64>(qp.row_count()));
        for _ in 0..SWEEPS {
            let known = pivots.len();
            open.retain(|&variable| {
                let (mut count, mut pivot, mut slope) =
                    (0, Pivot { row: 0, variable, entry: 0.0 }, random(variable as u64) / self.units[variable]);
                qp.rows.visit_column(variable, |row, entry| {
                    slope -= entry * y[row];
                    if self.is_left[n + row] {
                        (count, pivot) = (count + 1, Pivot { row, variable, entry });
                    }
                });
                let multiplier = slope / pivot.entry;
                if count == 1 && self.take(pivot, multiplier * self.units[n + pivot.row]) {
                    pivots.push(pivot);
                    y[pivot.row] = multiplier;
                }
                count > 1
            });
            if pivots.len() == known {
                break;
            }
        }
        pivots
    }

    /// Takes a pivot's unknowns out of the nucleus, unless a finite weight acts on either or its `growth` is too large.
    fn take(&mut self, pivot: Pivot, growth: f64) -> bool {
        let (j, k) = (pivot.variable, self.is_free.len() + pivot.row);
        if !self.is_free[j] || !self.activity.is_held(k) {
            return false;
        } else if growth.abs() > MOST_GROWTH {
            self.refused.push(pivot);
            return false;
        }
        (self.is_left[j], self.is_left[k]) = (false, false);
        true
    }
}

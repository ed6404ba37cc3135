//! A variable without curvature is solved for in an equality, the pivot row, and so leaves the other rows and the
//! objective. Its bounds become the sides of the pivot row.
//!
//! ```text
//! reduce    aⱼxⱼ + aᵀx = b and l ≤ xⱼ ≤ u   become   b − aⱼu ≤ aᵀx ≤ b − aⱼl,   for aⱼ > 0
//! restore   xⱼ = (b − aᵀx)/aⱼ,   zⱼ = −aⱼy′,   and the pivot row's y makes (q + Aᵀy + z)ⱼ = 0
//! ```
//!
//! This one step is taken in three cases, none of which adds to the number of entries:
//!
//! | case | why it pays |
//! |---|---|
//! | a singleton column | it is the row's slack. If it has no cost, the row need not be an equality |
//! | a doubleton equality | the pivot row is left with one entry, and becomes a bound |
//! | an implied free variable | the rows imply its bounds, so the pivot row is left with no sides |
//!
//! A problem with matrices gains most if each entry is left with one variable of its own, which the Schur complement then
//! eliminates. So no row of a matrix is a pivot row, and a doubleton may also hand a variable's own curvature to the other.

use super::postsolve::{Dual, Primal, Reduction};
use super::problem::{Curvature, LONGEST_LINE, Problem};
use super::rounding::{ROUNDING, Total, difference};
use super::sides::{DIRECTIONS, Sides};

/// A pivot is at least this share of its row's largest entry, in natural units. That limits the growth of errors.
const PIVOT_THRESHOLD: f64 = 0.01;

pub(super) struct Substitution {
    column: usize,
    row: usize,
    pivot: f64,
    /// The pivot row as it was: its other entries, and its sides.
    rest: Box<[(usize, f64)]>,
    sides: Sides,
}

pub(super) fn apply(problem: &mut Problem<'_>, column: usize) {
    let is_linear = problem.is_linear(column);
    let is_separable = |j: usize| !problem.added.is_empty() && problem.curvatures[j].own().is_some();
    if !(is_linear || is_separable(column)) || problem.budget == 0 {
        return;
    }
    let (matrix, height) = (&problem.matrix, problem.matrix.length(column));
    let is_plain_slack = is_linear && height == 1 && problem.costs[column] == 0.0;
    let can_pivot = |&(row, _): &(usize, f64)| {
        problem.is_of_matrix.get(row) != Some(&true)
            && (is_plain_slack || problem.sides[row].are_equal() && adds_no_fill(matrix.length(row), height))
            && (is_linear || matrix.length(row) == 2 && matrix.line(row).all(|(j, _)| is_separable(j)))
    };
    let Some((row, pivot)) = matrix.line(column).filter(can_pivot).min_by_key(|&(row, _)| matrix.length(row)) else {
        return;
    };
    let width = matrix.length(row);
    let keeps_row = width == 2 || height == 1;
    let is_free = !keeps_row && DIRECTIONS.iter().all(|&direction| is_implied(problem, column, direction));
    if keeps_row || is_free {
        problem.budget = problem.budget.saturating_sub(width);
        if is_plain_slack || is_stable(problem, row, column, pivot) {
            substitute(problem, row, column, pivot, is_free);
        }
    }
}

/// Whether a pivot in a row and a column of these lengths adds no more entries than it removes. It adds at most
/// (width − 1)(height − 1), and removes width + height − 1.
pub(super) fn adds_no_fill(width: usize, height: usize) -> bool {
    width * height + 1 < 2 * (width + height)
}

/// Whether a variable's bound in this direction is absent, or follows from one row and the other variables' bounds.
pub(super) fn is_implied(problem: &Problem<'_>, column: usize, direction: f64) -> bool {
    let bounds = &problem.sides[column];
    let implies = |(row, a): (usize, f64)| {
        let (sides, way) = (&problem.sides[row], a.signum() * direction);
        sides.blocks(way)
            && problem.matrix.length(row) <= LONGEST_LINE
            && problem.activity(row, -way, Some(column)).is_some_and(|(rest, terms)| {
                way * (sides.toward(way) - rest - a * bounds.toward(direction)) <= ROUNDING * (terms + sides.size(way))
            })
    };
    !bounds.blocks(direction) || problem.matrix.line(column).any(implies)
}

fn is_stable(problem: &Problem<'_>, row: usize, column: usize, pivot: f64) -> bool {
    let most = pivot.abs() * problem.units[column] / PIVOT_THRESHOLD;
    problem.matrix.line(row).all(|(k, a)| a.abs() * problem.units[k] <= most)
}

fn substitute(problem: &mut Problem<'_>, row: usize, column: usize, pivot: f64, is_free: bool) {
    problem.matrix.remove(column);
    let (rest, sides) = (Box::from_iter(problem.matrix.line(row)), problem.sides[row]);
    for (other, a) in Vec::from_iter(problem.matrix.line(column).filter(|&(other, _)| other != row)) {
        let factor = a / pivot;
        let work: usize = rest.iter().map(|&(k, a)| problem.matrix.subtract(other, k, factor * a)).sum();
        problem.budget = problem.budget.saturating_sub(work);
        problem.sides[other].add(-factor, &sides);
        problem.agenda.hasten(other);
    }
    let price = problem.costs[column] / pivot;
    if price != 0.0 {
        rest.iter().for_each(|&(k, a)| problem.costs[k] = difference(problem.costs[k], price * a));
        problem.constant = problem.constant.plus(price, sides.lower());
    }
    if let (Curvature::Own(own), &[(other, a)]) = (problem.curvatures[column], &*rest) {
        let (offset, slope) = (sides.lower() / pivot, -a / pivot);
        problem.constant = problem.constant.plus(0.5 * own * offset, offset);
        problem.costs[other] = difference(problem.costs[other], -own * offset * slope);
        problem.added[other] += own * slope * slope;
        problem.curvatures[other] =
            Curvature::Own(problem.curvatures[other].own().unwrap_or(0.0) + own * slope * slope);
        problem.curvatures[column] = Curvature::HandedOn;
    }
    if is_free {
        problem.remove_row(row);
    } else {
        let bounds = problem.sides[column];
        problem.sides[row].add(-pivot, &bounds);
        problem.agenda.hasten(row);
    }
    problem.stack.push(Reduction::Substitution(Substitution { column, row, pivot, rest, sides }));
}

impl Substitution {
    pub fn restore_primal(&self, problem: &Problem<'_>, primal: &mut Primal) {
        let rest = Total::new(0.0).plus_dot(self.rest.iter().copied(), &primal.x);
        let [bounds, sides] = [&problem.sides[self.column], &self.sides].map(|sides| primal.sides(sides));
        primal.x[self.column] = bounds.solve(self.pivot, rest, &sides);
    }

    pub fn restore_dual(&self, problem: &Problem<'_>, dual: &mut Dual) {
        let z = -self.pivot * std::mem::take(&mut dual.multipliers[self.row]);
        let slope = dual.gradient(problem, self.column).plus_dot(problem.matrix.line(self.column), &dual.multipliers);
        (dual.multipliers[self.column], dual.multipliers[self.row]) = (z, -slope.plus(1.0, z).value() / self.pivot);
    }
}

//! A variable that its own cost pushes one way. A row *locks* that direction if the move takes it towards a side.
//!
//! ```text
//! no lock                   the variable is fixed at its best value
//! one lock and no bound     it goes on until that row stops it, so the row becomes an equality
//! ```
//!
//! A bound that the row implies counts as none. The variable's own equation of stationarity gives its multiplier, or
//! the row's, the right sign. One with neither a lock nor a bound is left to the method, since a ray also needs a
//! feasible point.

use super::problem::Problem;
use super::sides::DIRECTIONS;
use super::substitution::is_implied;
use crate::linalg::Real;

/// Says whether the variable was fixed.
pub(super) fn apply(problem: &mut Problem<'_>, column: usize) -> bool {
    let (bounds, cost) = (problem.sides[column], problem.costs[column]);
    let Some(curvature) = problem.curvatures[column].own() else { return false };
    if problem.matrix.length(column) == 0 && (curvature > 0.0 || cost == 0.0) {
        let best = if cost == 0.0 { 0.0 } else { -cost / curvature };
        problem.sides[column].pin(best.within(bounds.lower(), bounds.upper()));
        problem.agenda.hasten(column);
        return true;
    }
    for direction in DIRECTIONS {
        let last_slope = if curvature > 0.0 { cost + curvature * bounds.toward(direction) } else { cost };
        if direction * last_slope > 0.0 {
            continue;
        }
        // With nothing to gain, a move away from zero would only make the numbers larger.
        let is_worth_the_way = last_slope != 0.0 || direction * bounds.toward(direction) <= 0.0;
        match first_locks(problem, column, direction) {
            [None, _] if bounds.blocks(direction) && is_worth_the_way => {
                problem.fix_at_bound(column, direction);
                return true;
            }
            [Some((row, a)), None]
                if curvature == 0.0 && !problem.sides[row].are_equal() && is_implied(problem, column, direction) =>
            {
                problem.sides[column].remove(direction);
                let sides = &mut problem.sides[row];
                sides.pin(sides.toward(a * direction));
                problem.agenda.touch(row);
                return false;
            }
            _ => {}
        }
    }
    false
}

fn first_locks(problem: &Problem<'_>, column: usize, direction: f64) -> [Option<(usize, f64)>; 2] {
    let mut locks = problem.matrix.line(column).filter(|&(row, a)| problem.sides[row].blocks(a * direction));
    [locks.next(), locks.next()]
}

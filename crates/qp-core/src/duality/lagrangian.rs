//! The Lagrangian: as a number at one point, and as a function of x.

use crate::convex::{Culprit, Curves};
use crate::function::{Convex, Function};
use crate::problem::validate;
use crate::vector::dot;
use crate::{ConvexProblem, Error, Operator, Qp};

/// The bounds' multipliers, then the rows', checked.
pub(super) fn multipliers(problem: &ConvexProblem<'_>, y: &[f64], z: &[f64]) -> Result<Vec<f64>, Error> {
    let joined = problem.join_multipliers(y, z)?;
    validate::vector("y", y, y.len())?;
    validate::vector("z", z, z.len())?;
    Ok(joined)
}

/// The side on which a multiplier acts, or else the other one; `None` if the constraint has neither.
fn side(qp: &Qp<'_>, k: usize, multiplier: f64) -> Option<f64> {
    let sides = if multiplier > 0.0 { [qp.upper[k], qp.lower[k]] } else { [qp.lower[k], qp.upper[k]] };
    sides.into_iter().find(|side| side.is_finite())
}

/// The objective's constant. It is added last, since a large one would round away the gap between two values.
pub(super) fn constant(problem: &ConvexProblem<'_>) -> f64 {
    problem.curves.as_ref().map_or(problem.linear.constant, |curves| curves.objective.affine.constant)
}

/// The objective at x without its [`constant`], and the values of the variables and then of the rows. `None` outside
/// the functions' domain.
pub(super) fn evaluate(problem: &ConvexProblem<'_>, x: &[f64]) -> Result<Option<(f64, Vec<f64>)>, Error> {
    let (qp, n) = (&problem.linear, problem.variable_count());
    validate::vector("x", x, n)?;
    let (mut values, mut px) = ([x, &vec![0.0; qp.row_count()]].concat(), vec![0.0; n]);
    qp.rows.apply(x, &mut values[n..]);
    qp.quadratic.apply(x, &mut px);
    let Some(curves) = &problem.curves else {
        return Ok(Some((0.5 * dot(&px, x) + dot(&qp.linear, x), values)));
    };
    if !curves.functions().all(|(_, function)| function.in_domain(x)) {
        return Ok(None);
    }
    let value = |row, function: &Convex| {
        function.checked_value(x).map_err(|flaw| Culprit { layout: &qp.layout, row, function }.blame_at(flaw, x))
    };
    for curved in &curves.rows {
        values[n + curved.row] = curved.sign * value(Some(curved.row), &curved.function)?;
    }
    let mut objective = curves.objective.clone();
    objective.affine.constant = 0.0;
    Ok(Some((value(None, &objective)?, values)))
}

/// L without the objective's [`constant`].
pub(super) fn net_value(problem: &ConvexProblem<'_>, x: &[f64], multipliers: &[f64]) -> Result<f64, Error> {
    let Some((objective, values)) = evaluate(problem, x)? else { return Ok(f64::INFINITY) };
    let acting = multipliers.iter().enumerate().filter(|(_, y)| **y != 0.0);
    Ok(objective + acting.filter_map(|(k, &y)| Some(y * (values[k] - side(&problem.linear, k, y)?))).sum::<f64>())
}

/// L as a function of x, for multipliers of the right signs. Its linear terms are not merged, so that what is left
/// when they cancel can be judged beside them.
pub(super) fn function(qp: &Qp<'_>, curves: &Curves, multipliers: &[f64]) -> Convex {
    let (z, y) = multipliers.split_at(qp.variable_count());
    let mut sum = curves.objective.clone();
    // A row whose multiplier is zero still has its domain.
    curves.rows.iter().for_each(|curved| sum.add_scaled(curved.sign * y[curved.row] + 0.0, &curved.function));
    let terms = &mut sum.affine.terms;
    terms.extend(z.iter().copied().enumerate());
    qp.rows.visit(|i, j, a| terms.push((j, y[i] * a)));
    terms.retain(|&(_, a)| a != 0.0);
    sum.affine.constant -= multipliers.iter().enumerate().filter_map(|(k, &y)| Some(y * side(qp, k, y)?)).sum::<f64>();
    sum
}

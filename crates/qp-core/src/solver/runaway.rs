//! A semidefinite program with no strictly feasible point, or whose dual has none, may only approach its optimum as an
//! unknown t runs off. The objective is then off by c/t, and t's own equation by c/t².
//!
//! The central path runs out of digits on the way, because each step is as large as t. So this attempt holds t at a distant
//! value from the start. A variable is fixed there, and a row's multiplier turns that row into a cost.

use super::Limits;
use super::qp::QpSolve;
use crate::certificate::{DISTANT, Solution};
use crate::error::Error;
use crate::linalg::vector::{largest_weighted, peak};
use crate::linalg::{Real, Scalar};
use crate::method::Driver;
use crate::observer::Observer;
use crate::problem::Qp;

/// The unknown is held at this share of the distance from which the certificate asks for room inside the cones.
const HELD: f64 = 0.5;

pub(super) fn attempt<T: Scalar>(qp: &Qp<'_, T>, solve: &mut QpSolve<'_, '_, T>) -> Result<(), Error> {
    let Some((k, t)) = runaway(qp, solve) else { return Ok(()) };
    let (n, mut held) = (qp.variable_count(), qp.clone());
    if k < n {
        (held.lower[k], held.upper[k]) = (t, t);
    } else {
        qp.rows.visit(|i, j, a| held.linear[j] += if n + i == k { t * a } else { T::zero() });
        held.constant -= t * qp.upper[k];
        (held.lower[k], held.upper[k]) = (T::of(f64::NEG_INFINITY), T::of(f64::INFINITY));
    }
    let ends = |solve: &mut QpSolve<'_, '_, T>, point: &Solution<T>| {
        let mut multipliers = point.multipliers().to_vec();
        let residual = if k < n { multipliers[k] } else { point.values()[k] - qp.upper[k] };
        multipliers[k] = if k < n { T::zero() } else { t };
        // The certificate may take the residual for rounding. What it costs must fit into the gap all the same.
        let certificate = point.certificate();
        let room = certificate.allowed_gap() - (residual * t).size();
        let fits = certificate.primal_value() - certificate.dual_value() <= room;
        if fits {
            solve.propose_point(point.x(), &multipliers, point.is_polished(), &mut |_, _| false).ok();
        }
        fits || room < 0.0
    };
    let run = |mut limits: Limits, observer: &mut dyn Observer<T>| {
        limits.is_last_resort = true;
        held.solve_within(limits, observer)
    };
    solve.sub_solve(run, ends).map(drop)
}

/// The unknown that has the largest terms at the best point, and the value at which to hold it.
fn runaway<T: Scalar>(qp: &Qp<'_, T>, solve: &QpSolve<'_, '_, T>) -> Option<(usize, T)> {
    let (n, best, scaling) = (qp.variable_count(), &solve.evidence.best, solve.certifier.evaluator.scaling());
    let (x, y) = (best.x(), best.multipliers());
    let side =
        peak(
            [&qp.lower, &qp.upper, &scaling.inverses],
            |[lower, upper, scale]| {
                if lower == upper { (lower * scale).abs() } else { T::zero() }
            },
        );
    let primal = largest_weighted(best.values(), &scaling.inverses) / side.to_f64();
    let dual = largest_weighted(y, &scaling.units) / largest_weighted(&qp.linear, &scaling.units);
    let mut terms = vec![0.0; y.len()];
    qp.rows.visit(|i, j, a| {
        terms[j] += (a * x[j] * scaling.inverses[n + i]).size();
        terms[n + i] += (a * y[n + i] * scaling.units[j]).size() * f64::from(qp.lower[n + i] == qp.upper[n + i]);
    });
    qp.layout.cones.iter().for_each(|block| terms[block.span.clone()].fill(0.0));
    let (growth, unknowns, values) = if primal > dual { (primal, 0..n, x) } else { (dual, n..y.len(), y) };
    let k = unknowns.max_by(|&a, &b| terms[a].total_cmp(&terms[b]))?;
    let t = values[k] * T::of(HELD * DISTANT / growth);
    let is_allowed = k >= n || qp.lower[k] <= t && t <= qp.upper[k];
    ((1.0..HELD * DISTANT).contains(&growth) && terms[k] > 0.0 && is_allowed).then_some((k, t))
}

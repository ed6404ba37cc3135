//! Phase I of a semidefinite program: the least t ≥ 0 that makes it feasible once every side is multiplied by 1 − t.
//!
//! x = 0 is feasible at t = 1, so there is an optimum. If t is positive there, the multipliers are a Farkas certificate.
//! Its matrices may have to be singular, as in Lyapunov's test of a system with some stable modes. Diverging iterates
//! never reach such a face, but the end of a solve does.

use super::Limits;
use super::qp::QpSolve;
use crate::certificate::Solution;
use crate::error::Error;
use crate::linalg::vector::zeros;
use crate::linalg::{Matrix, Real, Scalar};
use crate::method::Driver;
use crate::observer::Observer;
use crate::problem::Qp;

pub(super) fn attempt<T: Scalar>(qp: &Qp<'_, T>, solve: &mut QpSolve<'_, '_, T>) -> Result<(), Error> {
    let (n, infinity) = (qp.variable_count(), T::of(f64::INFINITY));
    // Each side gets a row of its own, and so does each bound. Those of constraint k start at `starts[k]`.
    let (mut starts, mut lower, mut upper, mut entries) = (vec![0], Vec::new(), Vec::new(), Vec::new());
    for (&low, &high) in qp.lower.iter().zip(&qp.upper) {
        let sides = [(low, [low, if low == high { high } else { infinity }]), (high, [-infinity, high])];
        for (side, [from, to]) in sides.into_iter().take(2 - usize::from(low == high)).filter(|side| side.0.is_finite())
        {
            entries.extend((side != T::zero()).then_some((lower.len(), n, side)));
            lower.push(from);
            upper.push(to);
        }
        starts.push(lower.len());
    }
    let rows_of = |k: usize| starts[k]..starts[k + 1];
    (0..n).for_each(|j| entries.extend(rows_of(j).map(|row| (row, j, T::one()))));
    qp.rows.visit(|i, j, a| entries.extend(rows_of(n + i).map(|row| (row, j, a))));
    let each = |of_x: T, of_t: T| [vec![of_x; n], vec![of_t]].concat();
    let relaxed = Qp::builder(n + 1)
        .linear(each(T::zero(), T::one()))
        .ranges(Matrix::from_triplets(lower.len(), n + 1, &entries)?, &lower, &upper)
        .bounds(each(-infinity, T::zero()), each(infinity, infinity))
        .build()?
        .with_cones(qp.layout.cones.iter().map(|block| (block.cone, block.span.clone())));

    let ends = |solve: &mut QpSolve<'_, '_, T>, point: &Solution<T>| {
        let mut multipliers = zeros(qp.lower.len());
        multipliers[..n].copy_from_slice(&point.bound_multipliers()[..n]);
        for (k, total) in multipliers.iter_mut().enumerate() {
            point.row_multipliers()[rows_of(k)].iter().for_each(|&y| *total += y);
        }
        solve.propose_farkas(&[], &multipliers).holds() || point.objective().to_f64() < 0.5
    };
    let run = |mut limits: Limits, observer: &mut dyn Observer<T>| {
        limits.is_last_resort = true;
        relaxed.solve_within(limits, observer)
    };
    solve.sub_solve(run, ends).map(drop)
}

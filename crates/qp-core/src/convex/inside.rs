//! Rounding a vector into its cone. This only proposes: the certificate judges the move, beside each entry's terms.

use crate::cone::Cone;
use crate::linalg::compensated::Sum;
use crate::problem::Qp;

/// A certificate forgives a move of about this many times ε.
const NUDGES: u8 = 45;

/// What each variable and row puts into its cone at x, and the size of the terms of that. The rows' constants have
/// this weight, which is zero for a direction.
pub(super) fn cone_entries(qp: &Qp<'_>, x: &[f64], weight: f64) -> [Vec<f64>; 2] {
    let starts = || x.iter().copied().chain(qp.row_lower().iter().map(|side| -weight * side));
    let (mut sums, mut sizes): (Vec<_>, Vec<_>) = starts().map(|start| (Sum::new(start), start.abs())).unzip();
    qp.rows.visit(|i, j, a| {
        let k = x.len() + i;
        (sums[k], sizes[k]) = (sums[k].plus(a, x[j]), sizes[k] + (a * x[j]).abs());
    });
    [sums.into_iter().map(Sum::value).collect(), sizes]
}

/// Moves all entries by the least share of their sizes that brings v into its cone. Says whether a share as small as
/// rounding was enough.
pub(super) fn nudge_inside(cone: Cone, v: &mut [f64], sizes: &[f64]) -> bool {
    if cone.violation(v).share <= 0.0 {
        return true;
    }
    let ways = if cone.is_symmetric() { &[1.0][..] } else { &[1.0, -1.0] };
    let try_share = |steps: u8| {
        let mut tries = ways.iter().map(|&way| nudge(cone, v, sizes, f64::from(steps) * f64::EPSILON, way));
        tries.find(|moved| cone.violation(moved).share <= 0.0)
    };
    let inside = try_share(NUDGES).and_then(|_| (1..=NUDGES).find_map(try_share));
    inside.map(|inside| v.copy_from_slice(&inside)).is_some()
}

/// Moves a point that is outside its cone onto it, however far that is.
pub(super) fn move_inside(cone: Cone, v: &mut [f64], sizes: &[f64]) {
    if !v.iter().all(|entry| entry.is_finite()) || nudge_inside(cone, v, sizes) {
        return;
    }
    let least = f64::EPSILON * sizes.iter().copied().fold(f64::MIN_POSITIVE.sqrt(), f64::max);
    cone.move_to_boundary(v, &Vec::from_iter(sizes.iter().map(|size| size.max(least))));
}

/// Moves each entry inwards. For one entry of an exponential cone either `way` can be that.
fn nudge(cone: Cone, v: &[f64], sizes: &[f64], share: f64, way: f64) -> Vec<f64> {
    let moved = |(i, (&entry, size)): (usize, (&f64, &f64))| {
        let step = share * size;
        match (cone, i) {
            (Cone::Semidefinite, _) if cone.is_nonnegative(i) => entry + step,
            (Cone::Semidefinite, _) => entry * f64::from(entry.abs() > step),
            (Cone::Exponential, 1) | (Cone::DualExponential, 2) => entry + way * step,
            (Cone::Exponential, 2) => entry - step,
            (Cone::SecondOrder, 1) | (_, 2..) => entry - entry.abs().min(step).copysign(entry),
            _ => entry + step,
        }
    };
    v.iter().zip(sizes).enumerate().map(moved).collect()
}

//! The rules for the variables of a cone, which stand in for those of a bound. For x in a cone K and −z in its dual,
//! −zᵀx is never negative, just as a bound's multiplier times its slack is not.
//!
//! A curved boundary holds few doubles. So a vector counts as inside if moving each entry by a tiny share of itself
//! would put it there, which is the same as moving that entry's coefficients.

use super::rules::{NEGLIGIBLE, VALUE_ROUNDOFFS, as_zero};
use crate::cone::{Block, Violation};
use crate::equilibration::Scaling;
use crate::linalg::compensated::Sum;
use crate::linalg::{Real, Scalar};
use crate::problem::Qp;

/// Far out, a line that never meets a cone comes within rounding of it: ‖(x, 1)‖ ≤ x seems to hold from x = 4e6 on. So
/// a point over this many times the size of the data must lie inside by more than its rows may be off.
pub(crate) const DISTANT: f64 = 1e5;
const ROOM: f64 = 2.0 * NEGLIGIBLE;
/// A vector can turn along a curved boundary by the square root of what rounding hides. This is a little more than that.
const TURN: f64 = 1e-6;
/// That turn is followed through a chain of this many equations.
const LINKS: usize = 8;

/// `sign` times a cone's entries of a vector.
fn entries<'w, T: Scalar>(block: &Block, vector: &[T], sign: f64, work: &'w mut Vec<f64>) -> &'w mut [f64] {
    work.clear();
    work.extend(vector[block.span.clone()].iter().map(|entry| sign * entry.to_f64()));
    work
}

fn is_inside(violation: Violation) -> bool {
    violation.share <= VALUE_ROUNDOFFS * f64::EPSILON / 2.0
}

/// Whether each cone holds its entries of a direction, to rounding.
pub(super) fn contain<T: Scalar>(cones: &[Block], direction: &[T]) -> bool {
    let work = &mut Vec::new();
    cones.iter().all(|block| is_inside(block.cone.violation(entries(block, direction, 1.0, work))))
}

/// How far rounding may have turned each entry of a ray along the curved boundaries that it touches. The same for a
/// Farkas certificate, if `is_dual`. A cone's entries pass their play on to the others through the proof's equations.
pub(super) fn play<T: Scalar>(qp: &Qp<'_, T>, scaling: &Scaling<T>, vector: &[T], is_dual: bool) -> Vec<f64> {
    let (n, work, mut play) = (qp.variable_count(), &mut Vec::new(), vec![0.0; vector.len()]);
    let (sign, scales) = if is_dual { (-1.0, &scaling.units) } else { (1.0, &scaling.inverses) };
    for block in qp.layout.cones.iter() {
        let cone = if is_dual { block.cone.dual() } else { block.cone };
        if cone.violation(entries(block, vector, sign, work)).share > -TURN * TURN {
            let size = block.span.clone().map(|j| (vector[j] * scales[j]).size()).fold(0.0, f64::max);
            block.span.clone().for_each(|j| play[j] = TURN * size / scales[j].to_f64());
        }
    }
    if play.iter().all(|&play| play == 0.0) {
        return play;
    }
    // Each nonzero term, as its equation, its entry of the vector and the size of its coefficient.
    let mut terms = Vec::from_iter((0..n).filter(|_| is_dual).map(|j| (j, j, 1.0)));
    qp.rows.visit(|i, j, a| terms.push(if is_dual { (j, n + i, a.size()) } else { (i, j, a.size()) }));
    terms.retain(|&(_, k, a)| a > 0.0 && (vector[k] != T::zero() || play[k] > 0.0));
    for _ in 0..LINKS {
        let (mut in_equations, mut least) = (vec![0.0_f64; qp.lower.len()], vec![f64::INFINITY; vector.len()]);
        terms.iter().for_each(|&(equation, k, a)| in_equations[equation] = in_equations[equation].max(a * play[k]));
        for &(equation, k, a) in
            terms.iter().filter(|&&(equation, k, _)| play[k] == 0.0 && in_equations[equation] > 0.0)
        {
            least[k] = least[k].min(in_equations[equation] / a);
        }
        if least.iter().all(|least| least.is_infinite()) {
            break;
        }
        play.iter_mut().zip(least).filter(|(_, least)| least.is_finite()).for_each(|(play, least)| *play = least);
    }
    play
}

/// Gives the cones their multipliers in `kept`, as [`signed`](super::signed) does for the sides. Those that are not in
/// minus the dual cone move to its boundary, or else become zero.
pub(super) fn keep_multipliers<T: Scalar>(cones: &[Block], given: &[T], scaling: &Scaling<T>, kept: &mut [T]) {
    let (work, units) = (&mut Vec::new(), &mut Vec::new());
    for block in cones {
        let (dual, z) = (block.cone.dual(), entries(block, given, -1.0, work));
        if !is_inside(dual.violation(z)) && z.iter().all(|entry| entry.is_finite()) {
            dual.move_to_boundary(z, entries(block, &scaling.inverses, 1.0, units));
            if !is_inside(dual.violation(z)) {
                z.fill(0.0);
            }
        }
        block.span.clone().zip(z).for_each(|(j, z)| kept[j] = T::of(0.0 - *z));
    }
}

/// How far x is from a cone: as it is, as the least tolerance that would pass it, and in natural units. `reach` is the
/// size of the data.
pub(super) fn violation<T: Scalar>(
    block: &Block,
    x: &[T],
    scaling: &Scaling<T>,
    reach: f64,
    work: &mut Vec<f64>,
) -> [f64; 3] {
    let Violation { absolute, share } = block.cone.violation(entries(block, x, 1.0, work));
    let size = block.span.clone().map(|j| (x[j] * scaling.inverses[j]).size()).fold(0.0, f64::max);
    let relative = if reach > 0.0 && size > DISTANT * reach && share > -ROOM {
        1.0
    } else {
        as_zero::<f64>(share.max(0.0), 1.0, 1.0)
    };
    [absolute.max(0.0), relative, (absolute.max(0.0) * scaling.inverses[block.span.start].to_f64()).min(size)]
}

/// A cone's multipliers times its slack, and the size of the terms of that.
pub(super) fn product<T: Scalar>(block: &Block, x: &[T], multipliers: &[T]) -> [f64; 2] {
    let pairs = block.span.clone().map(|j| (x[j], -multipliers[j]));
    [Sum::of(pairs.clone()).value().to_f64(), pairs.map(|(x, z)| (x * z).size()).sum()]
}

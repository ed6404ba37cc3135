//! Complementarity, linearised. Each bound and row follows
//!
//! ```text
//! Δmultiplier = weight · (Δvalue − Δside).
//! ```
//!
//! At an optimum the weight is 0 if the constraint is idle, and infinite if it is active. On the central path it is
//! μ/slack², summed over both sides. A cone has such a weight along each of several directions.

use super::units::Units;
use crate::cone::{Block, Face, RankOne, positive_part};
use crate::linalg::vector::{add_scaled, zeros};
use crate::problem::Qp;

/// A slack and a multiplier that are both under this share of the largest are zero, but for the solve's rounding.
pub(super) const WEAK: f64 = 1e-10;
/// Newton's method for a range's central point about doubles the slack until it converges, so these are plenty.
const MOST_STEPS: usize = 100;

/// Values and multipliers, or a change of both: the variables' and then the rows'.
#[derive(Clone, Debug)]
pub(super) struct Point {
    pub values: Vec<f64>,
    pub multipliers: Vec<f64>,
}

impl Point {
    pub fn zero(size: usize) -> Self {
        Self { values: zeros(size), multipliers: zeros(size) }
    }

    pub fn moved(&self, length: f64, step: &Self) -> Self {
        let mut moved = self.clone();
        add_scaled(&mut moved.values, length, &step.values);
        add_scaled(&mut moved.multipliers, length, &step.multipliers);
        moved
    }
}

#[derive(Clone, Debug)]
pub(super) struct Activity {
    pub weights: Vec<f64>,
    /// The upper side's share of each weight.
    pub upper_shares: Vec<f64>,
    /// The cones' terms that mix several variables. The others are among the weights.
    pub terms: Vec<RankOne>,
    /// The sides that are met with no multiplier. They are held, like the active ones.
    pub weak_sides: Vec<usize>,
    /// The first variable of each cone without strict complementarity.
    pub weak_cones: Vec<usize>,
}

impl Activity {
    /// Moves the point to a nearby one at which each slack times its multiplier is μ, and linearises there.
    pub fn at(point: &mut Point, qp: &Qp<'_>, units: &Units, mu: f64) -> Self {
        let [weights, upper_shares] = [(); 2].map(|()| zeros(qp.lower.len()));
        let mut activity =
            Self { weights, upper_shares, terms: Vec::new(), weak_sides: Vec::new(), weak_cones: Vec::new() };
        for (k, (&lower, &upper)) in qp.lower.iter().zip(&qp.upper).enumerate() {
            let (value, multiplier, unit) = (&mut point.values[k], &mut point.multipliers[k], units.values[k]);
            let compliance = unit * unit / units.product;
            let pushed = *value + compliance * *multiplier;
            let is_upper = upper - pushed < pushed - lower;
            let (side, sign) = if is_upper { (upper, 1.0) } else { (lower, -1.0) };
            let beyond = sign * (pushed - side);
            (activity.weights[k], activity.upper_shares[k]) = (f64::INFINITY, f64::from(is_upper));
            if lower == upper {
                (*value, activity.upper_shares[k]) = (side, f64::from(*multiplier >= 0.0));
            } else if side.is_infinite() {
                activity.weights[k] = 0.0;
                *multiplier = if qp.layout.cone_of(k).is_some() { *multiplier } else { 0.0 };
            } else if mu > 0.0 {
                let near = central_slack(-beyond, upper - lower, compliance * mu);
                let far = upper - lower - near;
                (*value, *multiplier) = (side - sign * near, sign * (mu / near - mu / far));
                let [near, far] = [near, far].map(|slack| mu / (slack * slack));
                activity.weights[k] = near + far;
                activity.upper_shares[k] = if is_upper { near } else { far } / (near + far);
            } else if beyond < -WEAK * unit {
                (activity.weights[k], *multiplier) = (0.0, 0.0);
            } else {
                let is_weak = beyond <= WEAK * unit || sign * *multiplier <= 0.0;
                activity.weak_sides.extend(is_weak.then_some(k));
                // Moving onto a side that is met within rounding would only stir up the residuals.
                if beyond > WEAK * unit || (*value - side).abs() > WEAK * unit {
                    *value = side;
                }
            }
        }
        for block in qp.layout.cones.iter() {
            let (span, Point { values, multipliers }) = (block.span.clone(), &mut *point);
            let Face { terms, margin } = face(block, &mut values[span.clone()], &mut multipliers[span], units, mu);
            activity.weak_cones.extend((margin <= WEAK).then_some(block.span.start));
            for term in terms {
                match *term.direction {
                    [] => {}
                    [(j, entry)] => activity.weights[j] += term.weight * entry * entry,
                    _ => activity.terms.push(term),
                }
            }
        }
        activity
    }

    pub fn is_held(&self, k: usize) -> bool {
        self.weights[k] == f64::INFINITY
    }
}

/// The d ≤ `width`/2 with d − μ/d + μ/(`width` − d) = `distance`. The left side is concave, so Newton's method rises to it.
fn central_slack(distance: f64, width: f64, mu: f64) -> f64 {
    let mut slack = positive_part(distance - 2.0 * mu / width, mu);
    for _ in (0..MOST_STEPS).take_while(|_| width.is_finite()) {
        let far = width - slack;
        let step = (distance - slack + mu / slack - mu / far) / (1.0 + mu / (slack * slack) + mu / (far * far));
        slack += step;
        if step <= f64::EPSILON * slack {
            break;
        }
    }
    slack
}

/// A cone's [`Face`], in the problem's own units and numbering. Each direction's largest entry is 1 in natural units.
pub(super) fn face(block: &Block, values: &mut [f64], multipliers: &mut [f64], units: &Units, mu: f64) -> Face {
    let (own, product) = (&units.values[block.span.clone()], units.product);
    values.iter_mut().zip(own).for_each(|(s, unit)| *s /= unit);
    multipliers.iter_mut().zip(own).for_each(|(z, unit)| *z *= -unit / product);
    let mut face = block.cone.face(values, multipliers, mu / product);
    values.iter_mut().zip(own).for_each(|(s, unit)| *s *= unit);
    multipliers.iter_mut().zip(own).for_each(|(z, unit)| *z *= -product / unit);
    for RankOne { direction, weight } in &mut face.terms {
        direction.retain(|&(_, entry)| entry != 0.0);
        let largest = direction.iter().fold(0.0, |largest, &(_, entry)| entry.abs().max(largest));
        direction
            .iter_mut()
            .for_each(|(i, entry)| (*i, *entry) = (block.span.start + *i, *entry / (largest * own[*i])));
        *weight *= product * largest * largest;
    }
    face
}

//! How much of a Newton step a curved problem can take.
//!
//! A step is computed on the tangent. What the functions add to their tangents along it, their *remainder*, is never
//! negative, and the step is shortened until that is small beside what the step achieves:
//!
//! - The Lagrangian's remainder, at the new multipliers, must leave some of the decrease that Newton's model promised.
//!   With no constraints this is Armijo's rule.
//! - A row's remainder must be of the size of its slack, its residual or its linear change. A row whose multiplier is
//!   still small has no voice in the first test, and an exponential one could otherwise be overrun by any amount.

use super::tangent::{Refusal, Tangent, Values};
use crate::ipm::{Direction, Iterate, knob};
use crate::vector::{dot, sum, update};
use crate::{Error, Operator};

/// Enough cuts for a step 1e60 times too long, which a vanishing Hessian can ask for.
const MAX_CUTS: usize = 100;
/// Rounding in a function's value, as a share of its size.
const NOISE: f64 = 1e3 * f64::EPSILON;

pub(super) struct Damping {
    trial: Vec<f64>,
    values: Values,
    /// H·dx; J·dx and the size of its terms; each row's slack and residual; and the size of its value.
    bent: Vec<f64>,
    changes: Vec<f64>,
    change_sizes: Vec<f64>,
    room: Vec<f64>,
    least_target: f64,
}

impl Damping {
    pub fn new(tangent: &Tangent<'_>) -> Self {
        let (n, m) = (tangent.qp.variable_count(), tangent.qp.row_count());
        Self {
            trial: vec![0.0; n],
            values: tangent.values.clone(),
            bent: vec![0.0; n],
            changes: vec![0.0; m],
            change_sizes: vec![0.0; m],
            room: vec![0.0; n + m],
            least_target: 0.0,
        }
    }

    /// The products s·z should not fall far below what the last step left undone, or the iterates would reach the
    /// boundary before they know where on it the optimum is.
    pub fn least_target(&self) -> f64 {
        self.least_target
    }

    pub fn cut_back(
        &mut self,
        tangent: &Tangent<'_>,
        iterate: &Iterate<f64>,
        direction: &Direction<f64>,
        mut step: f64,
    ) -> Result<f64, Error> {
        let (qp, x, y) = (&tangent.qp, iterate.x(), iterate.y());
        let (dx, dy) = direction.xy.split_at(x.len());
        for part in [&mut self.bent, &mut self.changes, &mut self.change_sizes, &mut self.room] {
            part.fill(0.0);
        }
        qp.quadratic.apply(dx, &mut self.bent);
        qp.rows.apply(dx, &mut self.changes);
        qp.rows.apply_abs(dx, &mut self.change_sizes);
        for (side, &k) in iterate.sides.constraints.iter().enumerate() {
            self.room[k as usize] += iterate.s[side] + iterate.side_residuals[side].abs();
        }
        let (slope, curvature) = (dot(&qp.linear, dx), dot(&self.bent, dx));
        let barrier = sum([&direction.s, &iterate.z, &iterate.s], |[ds, z, s]| ds * ds * z / s);
        let promise = curvature + knob!("CBAR", 1.0) * barrier + knob!("CMU", 0.0) * iterate.sizes.complementarity;
        let objective_noise = NOISE
            * (tangent.values.objective.abs()
                + tangent.curves.objective.affine.constant.abs()
                + sum([&tangent.gradient_sizes, x], |[size, x]| size * x.abs()));

        for cut in 0..MAX_CUTS {
            update(&mut self.trial, [x, dx], |_, [x, dx]| x + step * dx);
            match tangent.evaluate(&self.trial, &mut self.values) {
                Err(Refusal::Fault(error)) => return Err(error),
                Err(Refusal::Outside(_)) => {}
                Ok(()) => {
                    let mut remainder = self.values.objective - tangent.values.objective - step * slope;
                    let (mut noise, mut tame) = (objective_noise, true);
                    for (k, curved) in tangent.curves.rows.iter().enumerate() {
                        let (i, before) = (curved.row, tangent.values.rows[k]);
                        let own = curved.sign * (self.values.rows[k] - before - step * self.changes[i]);
                        let own_noise = NOISE * (before.abs() + curved.function.affine.constant.abs());
                        let weight = (curved.sign * (y[i] + step * dy[i])).max(0.0);
                        remainder += weight * own;
                        noise += weight * own_noise;
                        tame &= own
                            <= knob!("CROW", 2.0) * (self.room[x.len() + i] + step * self.change_sizes[i]) + own_noise;
                    }
                    if tame && remainder <= knob!("CARM", 0.9) * step * promise + noise {
                        let surprise = (remainder - 0.5 * step * step * curvature).abs();
                        self.least_target =
                            knob!("CTARGET", 0.1) * (surprise - noise).max(0.0) / iterate.sides.len().max(1) as f64;
                        return Ok(step);
                    }
                }
            }
            step *= if cut < 6 { knob!("CCUT", 0.6) } else { 0.2 };
        }
        Ok(0.0)
    }
}

//! The sizes that values and multipliers are compared with, so that no verdict on a derivative depends on units.

use std::borrow::Cow;

use super::activity::Point;
use crate::equilibration::{Equilibration, Scaling};
use crate::linalg::Operator;
use crate::linalg::vector::{largest_weighted, peak, zeros};
use crate::problem::Qp;

/// Where x is zero, its rounding is that of the data. So x counts as at least this share of what the data suggests.
const LEAST_SHARE: f64 = 1e-5;

#[derive(Clone, Debug)]
pub(super) struct Units {
    /// Of each variable and row. The largest value is about 1 in them.
    pub values: Vec<f64>,
    /// A value's unit times its multiplier's. The largest multiplier or slope is then about 1 too.
    pub product: f64,
    /// The typical entry of the Hessian, in the units of the values. Without a Hessian it is `product`.
    pub curvature: f64,
}

impl Units {
    /// For a problem or a tangent, with its `scaling` if that is known. `slopes` are the sizes of the costs, or of the
    /// terms of the objective's gradient.
    pub fn new(qp: &Qp<'_>, scaling: Option<&Scaling<f64>>, point: &Point, mut slopes: Vec<f64>) -> Self {
        let (n, Point { values, multipliers }) = (slopes.len(), point);
        let Scaling { units, inverses, curvature } = &*scaling.map_or_else(|| Cow::Owned(fit(qp)), Cow::Borrowed);
        let mut diagonal = zeros(n);
        qp.quadratic.copy_diagonal(&mut diagonal);
        let is_curved = diagonal.iter().any(|&entry| entry > 0.0);
        qp.quadratic.apply_abs(&values[..n], &mut slopes);

        let slope = largest_weighted(&slopes, &units[..n]);
        let dual = slope.max(largest_weighted(multipliers, units));
        let nearness = |[side, scale]: [f64; 2]| if side == 0.0 { 0.0 } else { (side * scale).abs().recip() };
        let least_side = peak([&qp.lower, inverses], nearness).max(peak([&qp.upper, inverses], nearness)).recip();
        let suggested = if is_curved && slope > 0.0 { least_side.min(slope / curvature) } else { least_side };
        let primal = match (largest_weighted(&values[..n], &inverses[..n]), suggested.is_finite()) {
            (size, true) => size.max(LEAST_SHARE * suggested),
            (size, false) => size.max(1.0),
        };
        // With no costs, the slopes may be nothing but the rounding of x.
        let least_share = if slope == 0.0 { 1.0 } else { f64::from(is_curved) * LEAST_SHARE };
        let dual = dual.max(least_share * curvature * primal);

        let mut units = Vec::from_iter(units.iter().map(|unit| unit * primal));
        // Equilibration rounds the units of a cone to powers of two, in which it may not be quite the same cone.
        for block in qp.layout.cones.iter() {
            let units = &mut units[block.span.clone()];
            units.iter_mut().for_each(|unit| *unit = unit.log2());
            block.cone.tie_units(units);
            units.iter_mut().for_each(|logarithm| *logarithm = logarithm.exp2());
        }
        let product = primal * dual;
        Self { values: units, product, curvature: if is_curved { curvature * primal * primal } else { product } }
    }

    /// The size of a value of the variable or row `k`.
    pub fn of_value(&self, k: usize, value: f64) -> f64 {
        value.abs() / self.values[k]
    }

    /// The size of a multiplier, or of a slope.
    pub fn of_multiplier(&self, k: usize, multiplier: f64) -> f64 {
        multiplier.abs() * self.values[k] / self.product
    }

    /// The size of the largest of these values, which start with the first variable's.
    pub fn largest_value(&self, values: &[f64]) -> f64 {
        peak([values, &self.values], |[value, unit]| value.abs() / unit)
    }

    /// The same for multipliers or slopes.
    pub fn largest_multiplier(&self, multipliers: &[f64]) -> f64 {
        largest_weighted(multipliers, &self.values[..multipliers.len()]) / self.product
    }
}

/// The units that a solve of the problem fits.
fn fit(qp: &Qp<'_>) -> Scaling<f64> {
    let mut equilibration = Equilibration::new(qp);
    equilibration.fit_quickly(qp, None);
    equilibration.scaling
}

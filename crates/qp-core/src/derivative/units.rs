//! The sizes that values and multipliers are compared with, so that no verdict on a derivative depends on units.

use std::borrow::Cow;

use super::activity::Point;
use crate::equilibration::{Equilibration, Scaling};
use crate::linalg::Operator;
use crate::linalg::vector::{largest_weighted, peak, zeros};
use crate::problem::Qp;

/// Where x is zero, its rounding is that of the data. So x counts as at least this share of what the data suggests.
const LEAST_SHARE: f64 = 1e-5;
/// A side under this share of the largest value may have skewed the units of a cone, which are then fitted to the point.
const TINY_SIDE: f64 = 1e-4;
/// A row whose terms times its multiplier are under this share of the largest such product has no say in that fit.
const MINOR_ROW: f64 = 1e-4;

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
        let n = slopes.len();
        qp.quadratic.apply_abs(&point.values[..n], &mut slopes);
        let units = Self::at(qp, &scaling.map_or_else(|| Cow::Owned(fit(qp)), Cow::Borrowed), point, &slopes);
        let is_tiny = |k: usize| {
            [qp.lower[k], qp.upper[k]].into_iter().any(|side| side != 0.0 && units.of_value(k, side) < TINY_SIDE)
        };
        match qp.has_cones() && (n..qp.lower.len()).any(is_tiny) {
            true => {
                with_sides_from(point, qp, &slopes).map_or(units, |other| Self::at(qp, &fit(&other), point, &slopes))
            }
            false => units,
        }
    }

    fn at(qp: &Qp<'_>, scaling: &Scaling<f64>, Point { values, multipliers }: &Point, slopes: &[f64]) -> Self {
        let (n, Scaling { units, inverses, curvature }) = (slopes.len(), scaling);
        let mut diagonal = zeros(n);
        qp.quadratic.copy_diagonal(&mut diagonal);
        let is_curved = diagonal.iter().any(|&entry| entry > 0.0);

        let slope = largest_weighted(slopes, &units[..n]);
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

/// The same matrices, with sides that suggest the point's own units: each is the size of its row's terms, or zero if the
/// row adds next to nothing to the Lagrangian. `None` if nothing adds to it.
fn with_sides_from<'q>(point: &Point, qp: &'q Qp<'_>, slopes: &[f64]) -> Option<Qp<'q>> {
    let (n, mut other) = (slopes.len(), qp.borrowed());
    let (x, y, [mut terms, mut reach]) =
        (&point.values[..n], &point.multipliers[n..], [(); 2].map(|()| zeros(qp.row_count())));
    qp.rows.apply_abs(x, &mut terms);
    // A row that only states a constant of a cone is all that gives that entry a unit.
    qp.rows.apply_abs(&Vec::from_iter((0..n).map(|j| f64::from(qp.layout.cone_of(j).is_none()))), &mut reach);
    let largest = largest_weighted(x, slopes).max(largest_weighted(&terms, y));
    for i in (0..y.len()).filter(|&i| reach[i] > 0.0) {
        let side = if terms[i] * y[i].abs() >= MINOR_ROW * largest { terms[i] } else { 0.0 };
        (other.lower[n + i], other.upper[n + i]) = (side, side);
    }
    (largest > 0.0).then_some(other)
}

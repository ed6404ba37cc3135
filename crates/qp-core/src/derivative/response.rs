//! The linearised KKT conditions, over all variables and rows:
//!
//! ```text
//! H Δx + Jᵀ Δy + Δz = slopes,        Δmultiplier = weight · (Δvalue − side).
//! ```
//!
//! The map from (slopes, sides) to (Δx, Δmultipliers) is symmetric. So it gives the forward derivative, the reverse one
//! and Newton's step.

use super::activity::{Activity, Point};
use super::reduced::Reduced;
use super::units::Units;
use crate::error::Error;
use crate::linalg::Operator;
use crate::linalg::vector::{dot, update};
use crate::problem::Qp;
use crate::settings::Settings;

/// A right-hand side with more than this share along a null vector has no solution.
const INCONSISTENT: f64 = 1e-10;
/// A part of a null vector that is under this share of it is rounding.
pub(super) const NULL_SHARE: f64 = 1e-7;

pub(super) struct Linearised {
    /// H and J at the point, with the problem's own sides.
    pub qp: Qp<'static>,
    pub units: Units,
    pub activity: Activity,
    reduced: Reduced,
    /// A null vector of the reduced system, once one has been found.
    null: Option<Vec<f64>>,
}

pub(super) struct Response {
    pub change: Point,
    /// As a share of the right-hand side.
    pub residual: f64,
    /// An estimate of the relative error of Δx, where the residual does not bound it.
    pub error: f64,
    /// Whether the slopes push along a flat direction, and whether the sides pull redundant constraints apart.
    pub pushes_flat: bool,
    pub parts_redundant: bool,
}

impl Linearised {
    pub fn new(qp: Qp<'static>, units: Units, activity: Activity, settings: &Settings) -> Result<Self, Error> {
        Ok(Self { reduced: Reduced::new(&qp, &activity, &units, settings)?, qp, units, activity, null: None })
    }

    /// A direction in which x, and one in which the multipliers, can move while the conditions hold. Either may be zero.
    /// Responses are checked against them from then on.
    pub fn null_direction(&mut self) -> Option<Point> {
        let mut null = self.reduced.null_vector()?;
        for (entry, scale) in null.iter_mut().zip(&self.reduced.scales) {
            *entry = if entry.abs() > NULL_SHARE * NULL_SHARE.sqrt() * scale { *entry } else { 0.0 };
        }
        let n = self.qp.variable_count();
        let direction = self.expanded(&null, vec![0.0; self.qp.lower.len()], &vec![0.0; n]);
        self.null = Some(null);
        Some(direction)
    }

    /// A change's largest value and its largest multiplier, in units in which the two can be compared.
    pub fn sizes(&self, change: &Point) -> [f64; 2] {
        let x = &change.values[..self.qp.variable_count()];
        [self.units.largest_value(x), self.units.largest_multiplier(&change.multipliers) * self.compliance()]
    }

    /// How far the largest multiplier moves a variable of typical curvature, in natural units.
    pub fn compliance(&self) -> f64 {
        self.units.product / self.units.curvature
    }

    /// Solves the conditions. A residual under `enough`, in natural units, is not refined.
    pub fn respond(&mut self, slopes: &[f64], sides: &[f64], enough: f64) -> Response {
        let (Self { qp, activity, reduced, units, null }, n) = (&mut *self, slopes.len());
        // The variables first follow their own sides, so that what is left to find has none.
        let mut values = vec![0.0; sides.len()];
        update(&mut values[..n], [sides, &activity.weights], |_, [side, weight]| if weight > 0.0 { side } else { 0.0 });
        activity.terms.iter().flat_map(|term| &term.direction).for_each(|&(j, _)| values[j] = sides[j]);
        let mut moved = vec![0.0; sides.len()];
        if values[..n].iter().any(|&value| value != 0.0) {
            qp.quadratic.apply(&values[..n], &mut moved[..n]);
            qp.rows.apply(&values[..n], &mut moved[n..]);
        }
        let mut rhs = Vec::with_capacity(reduced.scales.len());
        rhs.extend(reduced.variables.kept.iter().map(|&j| slopes[j] - moved[j]));
        rhs.extend(reduced.rows.iter().map(|&i| sides[n + i] - moved[n + i]));
        rhs.resize(reduced.scales.len(), 0.0);

        let root = units.curvature.sqrt();
        let size = reduced.size(&rhs).max(root * units.largest_value(&values[..n]));
        let mut is_inconsistent = [false; 2];
        if let Some(null) = null {
            let parts = [0..reduced.variables.kept.len(), reduced.variables.kept.len()..rhs.len()];
            is_inconsistent = parts.map(|part| dot(&null[part.clone()], &rhs[part]).abs() > INCONSISTENT * size);
        }
        let enough = enough * root.min(units.product / root);
        let (solution, error) = if is_inconsistent == [false; 2] {
            let mut solution = reduced.solve(&rhs, enough.max(f64::EPSILON * size));
            // Newton's next step corrects a rough one.
            let error = if enough > 0.0 { 0.0 } else { reduced.correct(&rhs, size, &mut solution) };
            (solution, error)
        } else {
            let mut consistent = rhs.clone();
            reduced.make_consistent(&mut consistent);
            (reduced.solve(&consistent, INCONSISTENT * size), 0.0)
        };
        let image = reduced.product(&solution);
        update(&mut rhs, [&image], |rhs, [image]| rhs - image);
        let residual = match solution.iter().all(|entry| entry.is_finite()) {
            true => reduced.size(&rhs) / size.max(f64::MIN_POSITIVE),
            false => f64::INFINITY,
        };
        let ([pushes_flat, parts_redundant], change) = (is_inconsistent, self.expanded(&solution, values, slopes));
        Response { change, residual, error, pushes_flat, parts_redundant }
    }

    /// Adds a solution of the reduced system to `values`, and gives the variables the multipliers that balance them.
    fn expanded(&self, solution: &[f64], mut values: Vec<f64>, slopes: &[f64]) -> Point {
        let (Self { qp, activity, reduced, .. }, n) = (self, slopes.len());
        let (of_variables, of_rows) = solution.split_at(reduced.variables.kept.len());
        let mut multipliers = vec![0.0; values.len()];
        let ((x, rows), (z, y)) = (values.split_at_mut(n), multipliers.split_at_mut(n));
        reduced.variables.kept.iter().zip(of_variables).for_each(|(&j, change)| x[j] += change);
        reduced.rows.iter().zip(of_rows).for_each(|(&i, &change)| y[i] = change);
        qp.rows.apply(x, rows);
        let mut forces = vec![0.0; n];
        qp.quadratic.apply(x, &mut forces);
        qp.rows.apply_transpose(y, &mut forces);
        update(
            z,
            [slopes, &forces, &activity.weights],
            |_, [slope, force, weight]| if weight > 0.0 { slope - force } else { 0.0 },
        );
        activity.terms.iter().flat_map(|term| &term.direction).for_each(|&(j, _)| z[j] = slopes[j] - forces[j]);
        Point { values, multipliers }
    }
}

//! The linearised KKT conditions, over all variables and rows:
//!
//! ```text
//! H Δx + Jᵀ Δy + Δz = slopes,        Δmultiplier = weight · (Δvalue − side).
//! ```
//!
//! The map from (slopes, sides) to (Δx, Δmultipliers) is symmetric. So it gives the forward derivative, the reverse one
//! and Newton's step.

use super::activity::{Activity, Point};
use super::noise::noise;
use super::nucleus::{Nucleus, NullVector};
use super::singletons::Singletons;
use super::units::Units;
use crate::error::Error;
use crate::linalg::vector::{dot, update, zeros};
use crate::linalg::{Operator, Real};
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
    /// Whether active constraints are known to be nearly dependent, but not to rounding.
    pub is_ill_conditioned: bool,
    singletons: Singletons,
    nucleus: Nucleus,
    /// A null vector of the nucleus, once one has been found.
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
        let (singletons, is_in_nucleus) = Singletons::find(&qp, &activity, &units);
        let nucleus = Nucleus::new(&qp, &is_in_nucleus, &activity, &units, settings)?;
        Ok(Self {
            qp,
            units,
            activity,
            is_ill_conditioned: singletons.is_ill_conditioned,
            singletons,
            nucleus,
            null: None,
        })
    }

    /// A direction in which x, and one in which the multipliers, can move while the conditions hold. Either may be zero.
    /// Responses are checked against them from then on.
    pub fn null_direction(&mut self) -> Option<Point> {
        let NullVector { entries: mut null, is_exact } = self.nucleus.null_vector()?;
        self.is_ill_conditioned |= !is_exact;
        for (entry, scale) in null.iter_mut().zip(&self.nucleus.scales) {
            *entry = if entry.abs() > NULL_SHARE * NULL_SHARE.sqrt() * scale { *entry } else { 0.0 };
        }
        let (mut direction, zeros) = (Point::zero(self.qp.lower.len()), zeros(self.qp.lower.len()));
        self.complete(&mut direction, &null, [&zeros[..self.qp.variable_count()], &zeros]);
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

    /// The response to these sides, and to random slopes on the first so many variables, which are the `stated` ones.
    pub fn probe(&mut self, stated: usize, sides: &[f64]) -> Point {
        let Units { values: units, curvature, .. } = &self.units;
        let mut slopes = Vec::from_iter(noise(2).zip(&units[..stated]).map(|(entry, unit)| entry * curvature / unit));
        slopes.resize(self.qp.variable_count(), 0.0);
        self.respond(&slopes, sides, 0.0).change
    }

    /// Solves the conditions. A residual under `enough`, in natural units, is not refined.
    pub fn respond(&mut self, slopes: &[f64], sides: &[f64], enough: f64) -> Response {
        let (Self { qp, activity, singletons, nucleus, units, .. }, n) = (&*self, slopes.len());
        // The variables first follow their own sides, so that what is left to find has none.
        let mut change = Point::zero(sides.len());
        let (x, rows) = change.values.split_at_mut(n);
        update(x, [sides, &activity.weights], |_, [side, weight]| if weight > 0.0 { side } else { 0.0 });
        activity.terms.iter().flat_map(|term| &term.direction).for_each(|&(j, _)| x[j] = sides[j]);
        if !is_zero(x) {
            qp.rows.apply(x, rows);
        }
        let root = units.curvature.sqrt();
        let size = (root * units.largest_value(x)).max(self.size_on_pivots(|j| slopes[j], |k| sides[k]));
        singletons.substitute_forward(qp, [slopes, sides], &mut change);

        let (x, y, mut hx) = (&change.values[..n], &change.multipliers[n..], zeros(n));
        if !is_zero(x) {
            qp.quadratic.apply(x, &mut hx);
        }
        let jty = |j: usize| if singletons.has_columns() { qp.rows.column_dot(j, y) } else { 0.0 };
        let mut rhs = Vec::with_capacity(nucleus.scales.len());
        rhs.extend(nucleus.variables.kept.iter().map(|&j| slopes[j] - hx[j] - jty(j)));
        rhs.extend(nucleus.rows.iter().map(|&i| sides[n + i] - change.values[n + i]));
        rhs.resize(nucleus.scales.len(), 0.0);
        let size = size.max(nucleus.size(&rhs));

        let Self { nucleus, units, null, .. } = self;
        let mut is_inconsistent = [false; 2];
        if let Some(null) = null {
            is_inconsistent =
                nucleus.parts().map(|part| dot(&null[part.clone()], &rhs[part]).abs() > INCONSISTENT * size);
        }
        let enough = enough * root.min(units.product / root);
        let (solution, error) = if is_inconsistent == [false; 2] {
            let mut solution = nucleus.solve(&rhs, enough.max(f64::EPSILON * size));
            // Newton's next step corrects a rough one.
            let error = if enough > 0.0 { 0.0 } else { nucleus.correct(&rhs, size, &mut solution) };
            (solution, error)
        } else {
            let mut consistent = rhs.clone();
            nucleus.make_consistent(&mut consistent);
            (nucleus.solve(&consistent, INCONSISTENT * size), 0.0)
        };
        let image = nucleus.product(&solution);
        update(&mut rhs, [&image], |rhs, [image]| rhs - image);
        let residual = nucleus.size(&rhs).max(self.complete(&mut change, &solution, [slopes, sides]));
        let is_finite = solution.iter().all(|entry| entry.is_finite());
        let residual = if is_finite { residual / size.max(f64::MIN_POSITIVE) } else { f64::INFINITY };
        let [pushes_flat, parts_redundant] = is_inconsistent;
        Response { change, residual, error, pushes_flat, parts_redundant }
    }

    /// Adds a solution of the nucleus to a change, and finds the rest of it. Gives the size of the singletons' residuals.
    fn complete(&self, change: &mut Point, solution: &[f64], [slopes, sides]: [&[f64]; 2]) -> f64 {
        let (Self { qp, activity, singletons, nucleus, .. }, n) = (self, slopes.len());
        let (of_variables, of_rows) = solution.split_at(nucleus.variables.kept.len());
        let (Point { values, multipliers }, mut forces) = (change, zeros(n));
        let ((x, rows), (z, y)) = (values.split_at_mut(n), multipliers.split_at_mut(n));
        nucleus.variables.kept.iter().zip(of_variables).for_each(|(&j, change)| x[j] += change);
        nucleus.rows.iter().zip(of_rows).for_each(|(&i, &change)| y[i] = change);
        rows.fill(0.0);
        qp.rows.apply(x, rows);
        singletons.complete_values(qp, sides, values);
        qp.quadratic.apply(&values[..n], &mut forces);
        singletons.complete_multipliers(qp, slopes, &forces, y);
        qp.rows.apply_transpose(y, &mut forces);
        update(
            z,
            [slopes, &forces, &activity.weights],
            |_, [slope, force, weight]| if weight > 0.0 { slope - force } else { 0.0 },
        );
        activity.terms.iter().flat_map(|term| &term.direction).for_each(|&(j, _)| z[j] = slopes[j] - forces[j]);
        self.size_on_pivots(|j| slopes[j] - forces[j], |k| sides[k] - values[k])
    }

    /// The size of a right-hand side in the singletons' equations, as [`Nucleus::size`] measures one.
    fn size_on_pivots(&self, slope: impl Fn(usize) -> f64, side: impl Fn(usize) -> f64) -> f64 {
        let (n, Units { values: units, curvature, .. }) = (self.qp.variable_count(), &self.units);
        let size =
            |(i, j): (usize, usize)| (slope(j) * units[j]).abs().larger(curvature * side(n + i).abs() / units[n + i]);
        self.singletons.pairs().map(size).fold(0.0, Real::larger) / curvature.sqrt()
    }
}

fn is_zero(x: &[f64]) -> bool {
    x.iter().all(|&entry| entry == 0.0)
}

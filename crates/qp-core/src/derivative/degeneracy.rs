//! Where x is not differentiable.
//!
//! A null vector of the linearised conditions has two parts. Its Δx is a direction along which the optimum is not
//! unique, and its Δmultipliers combine redundant constraints to zero. A weakly active constraint makes a kink, unless it
//! is redundant and other multipliers would make it strictly active, or letting it go would not move x.

use super::activity::{Point, face};
use super::implied::implied;
use super::noise::noise;
use super::response::{Linearised, NULL_SHARE};
use crate::convex::ConvexProblem;
use crate::error::Error;
use crate::function::Function;
use crate::linalg::Operator;
use crate::linalg::vector::zeros;
use crate::problem::Qp;
use crate::settings::Settings;

/// An entry of a response under this share of the largest is rounding.
pub(super) const NEGLIGIBLE: f64 = 1e-9;
/// The multipliers move along a redundancy by this share of the largest, to see whether the curvature follows.
const NUDGE: f64 = 1e-4;

#[derive(Default)]
pub(super) struct Degeneracy {
    /// The stated variables that differ between optima.
    pub flat: Vec<usize>,
    /// The redundant constraints, each with its weight in a random combination that vanishes.
    pub redundant: Vec<(usize, f64)>,
    /// The sides that are weakly active whatever the multipliers, and those of them that can move a stated variable.
    pub weak: Vec<usize>,
    pub kinks: Vec<usize>,
    /// The cones and the curved rows at which the curvature itself is in doubt.
    pub curved_kinks: Vec<usize>,
}

impl Degeneracy {
    /// `problem` is in the standard form, and its first so many variables are `stated`.
    pub fn new(
        linearised: &mut Linearised,
        problem: &ConvexProblem<'_>,
        point: &Point,
        stated: usize,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let (weak, curved_kinks) = (linearised.activity.weak_sides.clone(), linearised.activity.weak_cones.clone());
        let mut found = Self { weak, curved_kinks, ..Self::default() };
        if let Some(null) = linearised.null_direction() {
            let ([values, multipliers], units) = (linearised.sizes(&null), &linearised.units);
            let least = NULL_SHARE * values.max(multipliers);
            found.flat = Vec::from_iter((0..stated).filter(|&j| units.of_value(j, null.values[j]) > least));
            let counts = |&(k, weight): &(usize, f64)| units.of_multiplier(k, weight) * linearised.compliance() > least;
            found.redundant = null.multipliers.iter().copied().enumerate().filter(counts).collect();
            linearised.is_ill_conditioned |= !found.cancels(&linearised.qp, null.multipliers);
        }
        let asked = Vec::from_iter(found.weak.iter().copied().filter(|&k| found.is_redundant(k)));
        if !asked.is_empty() {
            let is_implied = implied(linearised, &asked, found.redundant.iter().map(|&(k, _)| k), settings)?;
            found.weak.retain(|k| !asked.binary_search(k).is_ok_and(|place| is_implied[place]));
        }
        if !found.weak.is_empty() {
            let probe = linearised.probe(stated, &vec![0.0; point.values.len()]);
            found.kinks = found.pressed(linearised, &probe);
        }
        if !found.redundant.is_empty() && (problem.linear.has_cones() || !problem.curved_rows().is_empty()) {
            let direction = found.reachable_direction(linearised, stated);
            found.check_curvature(linearised, problem, point, &direction);
        }
        Ok(found)
    }

    pub fn is_redundant(&self, k: usize) -> bool {
        self.redundant.binary_search_by_key(&k, |&(k, _)| k).is_ok()
    }

    /// Whether the redundant rows cancel in each of their columns, under the `weights` of all bounds and rows. An entry that
    /// stands alone makes its row independent, however small it is.
    fn cancels(&self, qp: &Qp<'_>, mut weights: Vec<f64>) -> bool {
        let (sums, y) = weights.split_at_mut(qp.variable_count());
        qp.rows.apply_transpose(y, sums);
        y.fill(0.0);
        self.redundant.iter().filter(|&&(k, _)| k >= sums.len()).for_each(|&(k, weight)| y[k - sums.len()] = weight);
        let mut terms = zeros(sums.len());
        qp.rows.apply_abs_transpose(y, &mut terms);
        sums.iter().zip(terms).all(|(sum, terms)| terms == 0.0 || sum.abs() <= 0.5 * terms)
    }

    /// The weak sides that it takes a force to hold during this change.
    pub fn pressed(&self, linearised: &Linearised, change: &Point) -> Vec<usize> {
        if self.weak.is_empty() {
            return Vec::new();
        }
        let [values, multipliers] = linearised.sizes(change);
        let least = NEGLIGIBLE * values.max(multipliers) / linearised.compliance();
        self.weak
            .iter()
            .copied()
            .filter(|&k| linearised.units.of_multiplier(k, change.multipliers[k]) > least)
            .collect()
    }

    /// A random Δx that some change of the slopes, and of the sides outside the redundancy, leads to.
    fn reachable_direction(&self, linearised: &mut Linearised, stated: usize) -> Vec<f64> {
        let (Linearised { qp, units, activity, .. }, n) = (&*linearised, linearised.qp.variable_count());
        // The rows of a cone that is written twice would part.
        let mut is_of_cone = Vec::from_iter((0..units.values.len()).map(|k| qp.layout.cone_of(k).is_some()));
        qp.rows.visit(|i, j, _| is_of_cone[n + i] |= j >= stated && is_of_cone[j]);
        let moves = |k: usize| activity.is_held(k) && !self.is_redundant(k) && !is_of_cone[k];
        let sides = units.values.iter().zip(noise(3)).enumerate();
        let sides = Vec::from_iter(sides.map(|(k, (unit, entry))| if moves(k) { entry * unit } else { 0.0 }));
        let mut direction = linearised.probe(stated, &sides).values;
        direction.truncate(n);
        direction
    }

    /// Curved constraints that touch, and are not the same, share their force in a way that depends on where x goes.
    /// The Lagrangian's curvature along `d` then differs between the choices of multipliers.
    fn check_curvature(&mut self, linearised: &Linearised, problem: &ConvexProblem<'_>, point: &Point, d: &[f64]) {
        let (n, units) = (d.len(), &linearised.units);
        let mut nudge = vec![0.0; point.values.len()];
        self.redundant.iter().for_each(|&(k, weight)| nudge[k] = weight);
        let scale = NUDGE / units.largest_multiplier(&nudge);
        let mut changes = Vec::new();
        for curved in problem.curved_rows().iter().filter(|curved| nudge[n + curved.row] != 0.0) {
            let mut form = 0.0;
            let mut add = |i: usize, j: usize, entry: f64| form += if i == j { 1.0 } else { 2.0 } * entry * d[i] * d[j];
            curved.function.hessian(&point.values[..n], &mut add);
            changes.push((n + curved.row, scale * nudge[n + curved.row] * curved.sign * form));
        }
        for block in problem.linear.layout.cones.iter().filter(|block| block.span.clone().any(|j| nudge[j] != 0.0)) {
            let form = |share: f64| {
                let mut z = Vec::from_iter(block.span.clone().map(|j| point.multipliers[j] + share * nudge[j]));
                let terms = face(block, &mut point.values[block.span.clone()].to_vec(), &mut z, units, 0.0).terms;
                terms
                    .iter()
                    .filter(|term| term.weight.is_finite())
                    .map(|term| term.weight * term.along(d).powi(2))
                    .sum::<f64>()
            };
            changes.push((block.span.start, form(scale) - form(0.0)));
        }
        let (total, terms) = changes.iter().fold((0.0, 0.0), |(total, terms), (_, c)| (total + c, terms + c.abs()));
        if total.abs() > NULL_SHARE * terms + NEGLIGIBLE * NUDGE * units.curvature {
            self.curved_kinks.extend(changes.into_iter().filter(|&(_, change)| change != 0.0).map(|(k, _)| k));
        }
    }
}

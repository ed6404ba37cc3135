//! Where x is not differentiable.
//!
//! A null vector of the linearised conditions has two parts. Its Δx is a direction along which the optimum is not
//! unique, and its Δmultipliers combine redundant constraints to zero. A weakly active constraint makes a kink, unless it
//! is redundant and other multipliers would make it strictly active, or letting it go would not move x.

use super::activity::{Point, face};
use super::reduced::noise;
use super::response::{Linearised, NULL_SHARE};
use crate::convex::ConvexProblem;
use crate::error::Error;
use crate::function::Function;
use crate::linalg::Matrix;
use crate::problem::Qp;
use crate::settings::{Settings, Tolerance};

/// An entry of a response under this share of the largest is rounding.
pub(super) const NEGLIGIBLE: f64 = 1e-9;
/// In the search for a direction that leaves weak sides, the price of its length, and the slack that counts as none.
const LENGTH_PRICE: f64 = 1e-8;
const NO_SLACK: f64 = 1e-3;
/// That search need only tell a slack of 0 from one of 1.
const SEARCH_TOLERANCE: f64 = 1e-7;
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
    /// A random Δx that keeps the active constraints, if there is any doubt.
    pub tangent: Vec<f64>,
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
            found.redundant = null.multipliers.into_iter().enumerate().filter(counts).collect();
        }
        if found.weak.is_empty() && found.redundant.is_empty() {
            return Ok(found);
        }
        if found.weak.iter().any(|&k| found.is_redundant(k)) {
            found.drop_implied(linearised, settings)?;
        }
        let (n, units) = (problem.variable_count(), &linearised.units);
        let mut slopes =
            Vec::from_iter(noise(2).zip(&units.values[..stated]).map(|(entry, unit)| entry * units.curvature / unit));
        slopes.resize(n, 0.0);
        let mut probe = linearised.respond(&slopes, &vec![0.0; point.values.len()], 0.0).change;
        found.kinks = found.pressed(linearised, &probe);
        probe.values.truncate(n);
        found.tangent = probe.values;
        if !found.redundant.is_empty() && (problem.linear.has_cones() || !problem.curved_rows().is_empty()) {
            let direction = found.reachable_direction(linearised, &slopes, stated);
            found.check_curvature(linearised, problem, point, &direction);
        }
        Ok(found)
    }

    pub fn is_redundant(&self, k: usize) -> bool {
        self.redundant.binary_search_by_key(&k, |&(k, _)| k).is_ok()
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

    /// Drops the weak sides that x cannot leave while it keeps the other constraints of the redundancy. Some choice of
    /// multipliers is positive on all of those. A QP finds a direction d that gives each of the rest a slack t.
    fn drop_implied(&mut self, linearised: &Linearised, settings: &Settings) -> Result<(), Error> {
        let Linearised { qp, units, activity, .. } = linearised;
        let (n, unit) = (qp.variable_count(), &units.values);
        let asked = Vec::from_iter(self.weak.iter().copied().filter(|&k| self.is_redundant(k)));
        let (mut entries, mut row_of, mut height) = (Vec::new(), vec![None; unit.len()], 0);
        for &(k, _) in self.redundant.iter().filter(|&&(k, _)| activity.is_held(k)) {
            entries.extend((k < n).then_some((height, k, 1.0)));
            (row_of[k], height) = (Some(height), height + 1);
        }
        qp.rows.visit(|i, j, a| entries.extend(row_of[n + i].map(|row| (row, j, a * unit[j] / unit[n + i]))));
        for term in activity.terms.iter().filter(|term| term.weight == f64::INFINITY) {
            entries.extend(term.direction.iter().map(|&(j, a)| (height, j, a * unit[j])));
            height += 1;
        }
        let (mut lower, mut upper) = (vec![0.0; height], vec![0.0; height]);
        for (t, (row, k)) in asked.iter().filter_map(|&k| Some((row_of[k]?, k))).enumerate() {
            let sign = 2.0 * activity.upper_shares[k] - 1.0;
            entries.push((row, n + t, sign));
            *if sign > 0.0 { &mut lower[row] } else { &mut upper[row] } = -sign * f64::INFINITY;
        }
        let each = |of_d: f64, of_t: f64| [vec![of_d; n], vec![of_t; asked.len()]].concat();
        let search = Qp::builder(n + asked.len())
            .quadratic(Matrix::diagonal(each(LENGTH_PRICE, 0.0)))
            .linear(each(0.0, -1.0))
            .ranges(Matrix::compress(height, n + asked.len(), entries), lower, upper)
            .bounds(each(f64::NEG_INFINITY, 0.0), each(f64::INFINITY, 1.0));
        // The problem is in natural units, and its optimum is often zero in every entry.
        let tolerance = Tolerance::Absolute(SEARCH_TOLERANCE);
        let settings = Settings { interrupt: settings.interrupt.clone(), tolerance, ..Settings::default() };
        // Without an answer every side stays in doubt.
        if let Ok(found) = search.build()?.solve(&settings)?.optimal() {
            self.weak.retain(|k| asked.binary_search(k).ok().is_none_or(|t| found.x()[n + t] > NO_SLACK));
        }
        Ok(())
    }

    /// A random Δx that some change of the slopes, and of the sides outside the redundancy, leads to.
    fn reachable_direction(&self, linearised: &mut Linearised, slopes: &[f64], stated: usize) -> Vec<f64> {
        let Linearised { qp, units, activity, .. } = &*linearised;
        // The rows of a cone that is written twice would part.
        let mut is_of_cone = Vec::from_iter((0..units.values.len()).map(|k| qp.layout.cone_of(k).is_some()));
        qp.rows.visit(|i, j, _| is_of_cone[slopes.len() + i] |= j >= stated && is_of_cone[j]);
        let moves = |k: usize| activity.is_held(k) && !self.is_redundant(k) && !is_of_cone[k];
        let sides = units.values.iter().zip(noise(3)).enumerate();
        let sides = Vec::from_iter(sides.map(|(k, (unit, entry))| if moves(k) { entry * unit } else { 0.0 }));
        let mut direction = linearised.respond(slopes, &sides, 0.0).change.values;
        direction.truncate(slopes.len());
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

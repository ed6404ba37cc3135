//! The point at which the conditions are linearised.
//!
//! A gap of 1e-8 can leave x uncertain by 1e-4 along a curved boundary, and cannot tell a weakly active constraint from
//! a small multiplier. So Newton's method first solves the KKT conditions to rounding. Each iterate is moved onto
//! s ∘ z = μe, so only stationarity and the rows have residuals, and a start need not be interior. With μ > 0 the same
//! steps lead to the central path (Chen and Harker, 1993; Kanzow, 1996). A polished point of a QP takes no step.

use super::activity::{Activity, Point};
use super::response::Linearised;
use super::units::Units;
use crate::certificate::Solution;
use crate::convex::ConvexProblem;
use crate::equilibration::Scaling;
use crate::error::Error;
use crate::linalg::Operator;
use crate::linalg::vector::{add_scaled, update, zeros};
use crate::problem::{Qp, Rows};
use crate::settings::{Deadline, Settings};

/// A residual, in natural units, that is rounding; and one that is taken for it once steps no longer halve it.
const ROUNDING: f64 = 1e-13;
const STALLED: f64 = 1e-11;
/// Where curvature vanishes, a tiny residual can hide a long way. So a curved problem's next step must be this short.
const SHORT_STEP: f64 = 1e-7;
/// From an optimum the steps converge quadratically, or never. The central path can be far away.
const STEPS: usize = 10;
const CENTRAL_STEPS: usize = 200;
/// How often a step towards the central path is halved, and the share of its promised gain that it must deliver.
const HALVINGS: usize = 40;
const ARMIJO: f64 = 1e-4;

/// The conditions at the last iterate.
pub(super) struct Refined {
    pub linearised: Linearised,
    pub point: Point,
    /// The largest residual of the point, in natural units.
    pub residual: f64,
    pub has_converged: bool,
}

struct Iterate {
    point: Point,
    activity: Activity,
    /// H and J, and for a curved problem the units that suit them.
    tangent: Option<(Qp<'static>, Units)>,
    /// The right-hand side of Newton's step.
    slopes: Vec<f64>,
    sides: Vec<f64>,
}

struct Newton<'p> {
    problem: &'p ConvexProblem<'p>,
    /// The problem itself, if it is a QP with or without cones.
    quadratic: Option<Qp<'static>>,
    mu: f64,
}

/// `problem` is in the standard form.
pub(super) fn refine(
    problem: &ConvexProblem<'_>,
    start: &Solution,
    mu: f64,
    settings: &Settings,
) -> Result<Refined, Error> {
    let point = Point { values: start.values().to_vec(), multipliers: start.multipliers().to_vec() };
    let (newton, deadline) =
        (Newton { problem, quadratic: problem.as_qp().map(copy), mu }, Deadline::untimed(settings));
    let mut units = newton.first_units(&point, start.scaling.as_ref())?;
    let (mut iterate, mut last) = (newton.iterate(point, &units)?, f64::INFINITY);
    let is_plain = newton.quadratic.is_some() && !problem.linear.has_cones() && mu == 0.0;
    let mut steps_left = if mu > 0.0 { CENTRAL_STEPS } else { STEPS };
    loop {
        let Iterate { point, activity, tangent, slopes, sides } = iterate;
        if let Some((_, fitted)) = &tangent {
            units = fitted.clone();
        }
        let residual = units.largest_multiplier(&slopes).max(units.largest_value(&sides));
        let is_small = residual <= ROUNDING || (residual <= STALLED && residual > 0.5 * last);
        if is_plain
            && is_small
            && let Some(qp) = newton.quadratic
        {
            let linearised = Linearised::new(qp, units, activity, settings)?;
            return Ok(Refined { linearised, point, residual, has_converged: true });
        }
        let qp = tangent.map(|(qp, _)| qp).or_else(|| newton.quadratic.clone()).expect("a problem has one of the two");
        let mut linearised = Linearised::new(qp, units.clone(), activity, settings)?;
        let mut step = linearised.respond(&slopes, &sides, 0.1 * ROUNDING).change;
        let dx = &step.values[..slopes.len()];
        let is_near = residual <= STALLED
            && units.largest_value(dx) <= SHORT_STEP
            && newton.keeps_curvature(&linearised, &point, dx);
        add_scaled(&mut step.values, -1.0, &sides);
        let goes_on = !(is_near && is_small) && steps_left > 0 && !deadline.has_passed();
        match goes_on.then(|| newton.advance(&point, &step, merit(&slopes, &sides, &units), &units)).flatten() {
            Some(next) => (iterate, last, steps_left) = (next, residual, steps_left - 1),
            None => {
                let point = if is_near { point.moved(1.0, &step) } else { point };
                return Ok(Refined { linearised, point, residual, has_converged: is_near });
            }
        }
    }
}

fn copy(qp: &Qp<'_>) -> Qp<'static> {
    let blocks = qp.blocks().map(|(span, block)| (span, block.to_whole())).collect();
    Qp {
        quadratic: qp.quadratic.to_static(),
        linear: qp.linear.clone(),
        constant: qp.constant,
        rows: Rows { columns: qp.variable_count(), blocks },
        lower: qp.lower.clone(),
        upper: qp.upper.clone(),
        layout: qp.layout.clone(),
    }
}

/// The length of the residuals, in natural units.
fn merit(slopes: &[f64], sides: &[f64], units: &Units) -> f64 {
    let slopes = slopes.iter().enumerate().map(|(j, &slope)| units.of_multiplier(j, slope));
    let sides = sides.iter().enumerate().map(|(k, &side)| units.of_value(k, side));
    slopes.chain(sides).map(|size| size * size).sum::<f64>().sqrt()
}

impl Newton<'_> {
    fn first_units(&self, point: &Point, scaling: Option<&Scaling<f64>>) -> Result<Units, Error> {
        let x = &point.values[..self.problem.variable_count()];
        let Some(qp) = &self.quadratic else {
            // The multipliers of idle rows are not zero yet, and their curvature must not pass for the typical one.
            let tangent = self.problem.tangent_at(x, &vec![0.0; point.values.len()])?;
            return Ok(Units::new(&tangent.qp, None, point, tangent.gradient_sizes.clone()));
        };
        Ok(Units::new(qp, scaling, point, qp.linear.iter().map(|cost| cost.abs()).collect()))
    }

    fn iterate(&self, mut point: Point, units: &Units) -> Result<Iterate, Error> {
        let activity = Activity::at(&mut point, &self.problem.linear, units, self.mu);
        let n = self.problem.variable_count();
        let ((x, targets), (z, y)) = (point.values.split_at(n), point.multipliers.split_at(n));
        let (mut slopes, mut sides) = (z.to_vec(), zeros(point.values.len()));
        let tangent = if let Some(qp) = &self.quadratic {
            qp.quadratic.apply(x, &mut slopes);
            qp.rows.apply(x, &mut sides[n..]);
            None
        } else {
            let tangent = self.problem.tangent_at(x, &point.multipliers)?;
            tangent.row_values(x, &mut sides[n..]);
            Some((copy(&tangent.qp), Units::new(&tangent.qp, None, &point, tangent.gradient_sizes.clone())))
        };
        let qp = tangent.as_ref().map(|(qp, _)| qp).or(self.quadratic.as_ref()).expect("a problem has one of the two");
        qp.rows.apply_transpose(y, &mut slopes);
        update(&mut slopes, [&qp.linear], |rest, [cost]| -(rest + cost));
        update(&mut sides[n..], [targets], |value, [target]| target - value);
        Ok(Iterate { point, activity, tangent, slopes, sides })
    }

    /// Whether H is the same wherever x may truly be. At the minimum of t⁴ it is only as large as the error of t.
    fn keeps_curvature(&self, Linearised { qp, units, .. }: &Linearised, point: &Point, step: &[f64]) -> bool {
        if self.quadratic.is_some() {
            return true;
        }
        let x = Vec::from_iter(
            point.values.iter().zip(step).map(|(x, step)| x + step + (f64::EPSILON * x).copysign(*step)),
        );
        self.problem.tangent_at(&x, &point.multipliers).is_ok_and(|moved| {
            let [mut before, mut after] = [(); 2].map(|()| vec![0.0; x.len()]);
            qp.quadratic.copy_diagonal(&mut before);
            moved.qp.quadratic.copy_diagonal(&mut after);
            let typical = |j: usize| units.curvature / units.values[j].powi(2);
            (0..x.len()).all(|j| (after[j] - before[j]).abs() <= SHORT_STEP * (before[j] + typical(j)))
        })
    }

    /// The next iterate, unless no length of the step will do. A change of the active set may raise the residuals, so at
    /// μ = 0 a step need only stay within the functions' domains.
    fn advance(&self, point: &Point, step: &Point, before: f64, units: &Units) -> Option<Iterate> {
        std::iter::successors(Some(1.0), |length| Some(0.5 * length)).take(HALVINGS).find_map(|length| {
            let allowed = if self.mu > 0.0 { (1.0 - ARMIJO * length) * before } else { f64::MAX };
            self.iterate(point.moved(length, step), units)
                .ok()
                .filter(|next| merit(&next.slopes, &next.sides, units) <= allowed)
        })
    }
}

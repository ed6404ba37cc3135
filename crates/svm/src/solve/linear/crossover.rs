//! Crossover: from an interior point to exact support vectors, by the method of multipliers.
//!
//! ```text
//! αₖ/sₖ ← clip(αₖ/sₖ + ρ(levelₖ − zₖ·(w, b)), 0, C)    at the plane that minimises the augmented Lagrangian
//! ```
//!
//! An interior point has every α strictly between its bounds. The update is exactly 0 or C for a row off the margin. It
//! needs no threshold, and a row that it puts in the wrong set at first moves to the right one.

use super::newton::AugmentedLagrangian;
use crate::error::Result;
use crate::problem::{Constraints, Margin, Point};
use crate::solve::Monitor;
use crate::vector::{clip, dot, largest_size};

/// At first a typical α crosses its range over this much margin. That is the root of the interior point's gap, where a
/// row's α and its distance from the margin say equally much. Margins are measured here in units of the largest level.
const FIRST_WIDTH: f64 = 1e-4;

/// The width falls by this factor when an update gains fewer than as many digits, down to the last width.
const NARROWING: f64 = 100.0;
const LAST_WIDTH: f64 = 1e-12;

/// Updates of the multipliers, and Newton steps for each. Two to four updates of one step are usual.
const MOST_UPDATES: usize = 12;
const MOST_STEPS: usize = 40;

/// Margins are right when they are this close to their levels.
const EXACT: f64 = 4.0 * f64::EPSILON;

/// An error below this that an update cannot halve is rounding.
const ROUNDING: f64 = 1e-11;

/// Trial prices for a budget, and the relative distance between the first two. The slack is piecewise linear in the
/// price, so the third is right unless a kink lies between.
const MOST_PRICES: usize = 30;
const PRICE_PROBE: f64 = 1e-6;

/// The most that one trial multiplies or divides the price by.
const PRICE_LEAP: f64 = 4.0;

/// This share of a budget is left unused, so that rounding cannot exceed it, if that costs no more than the second
/// share of the tolerance.
const SPARED: f64 = 1e-12;
const SPARE_TOLERANCE: f64 = 1.0 / 32.0;

/// `None` at a limit, or if the numbers leave the range of doubles.
pub(super) fn exact_point(constraints: &Constraints, interior: &Point, monitor: &mut Monitor) -> Result<Option<Point>> {
    if monitor.is_stopped() {
        return Ok(None);
    }
    let z = if constraints.total.is_some() { constraints.tall()?.with_ones() } else { constraints.tall()? };
    let start = interior.plane.iter().copied().chain(interior.epsilon).collect();
    let costs = [constraints.sum].into_iter().chain(constraints.total).collect();
    let mut newton = AugmentedLagrangian::new(&z, &constraints.weights, start, &monitor.control)?.with_costs(costs);
    if let Margin::Squared(c) = constraints.margin {
        return Ok(of_squares(constraints, &mut newton, c, monitor).filter(Point::is_finite));
    }
    let mut at_price = |c: f64| {
        let growth = if c == interior.c { 1.0 } else { c / interior.c };
        let start = Vec::from_iter(interior.shares.iter().map(|share| share * growth));
        method_of_multipliers(constraints, &mut newton, &start, c, monitor)
    };
    let exact = match constraints.margin {
        Margin::Budget(budget) => {
            let norm_squared = dot(interior.weights(), interior.weights());
            let affordable = SPARE_TOLERANCE * monitor.control.tolerance * norm_squared / interior.c;
            meet_budget(budget - affordable.clamp(0.0, SPARED * budget), interior.c, monitor, at_price)
        }
        _ => at_price(interior.c).map(|(point, _)| point),
    };
    Ok(exact.filter(Point::is_finite))
}

/// With the centres 0 and the penalty 2C, the augmented Lagrangian is the primal of a squared loss. So its minimum is
/// the answer. It is found twice, the second time from margins that are computed afresh.
fn of_squares(
    constraints: &Constraints,
    newton: &mut AugmentedLagrangian,
    c: f64,
    monitor: &mut Monitor,
) -> Option<Point> {
    let accuracy = EXACT * largest_size(&constraints.levels);
    for _ in 0..2 {
        newton.restart(f64::INFINITY, 2.0 * c, |k, _, margin| 2.0 * c * (constraints.levels[k] - margin));
        // These steps are usually the whole solve, so they are its iterations.
        settle(newton, accuracy, || {
            monitor.add_iterations(1);
            monitor.poll().is_break()
        })?;
    }
    let shares = newton.unclipped().iter().map(|u| u.max(0.0)).collect();
    Some(Point { plane: newton.plane().to_vec(), epsilon: None, shares, c: f64::INFINITY })
}

/// Takes Newton steps until one is exact, or moves the margins by at most `accuracy`. It asks after each whether to stop.
fn settle(newton: &mut AugmentedLagrangian, accuracy: f64, mut stops: impl FnMut() -> bool) -> Option<()> {
    for _ in 0..MOST_STEPS {
        let step = newton.step()?;
        if stops() || step.is_exact || step.movement <= accuracy {
            break;
        }
    }
    Some(())
}

/// A budget's plane is the soft margin's at the price where the slack is the budget. This finds that price by the secant
/// method within a bracket. `at_price` gives a point and its slack.
fn meet_budget(
    budget: f64,
    first_price: f64,
    monitor: &Monitor,
    mut at_price: impl FnMut(f64) -> Option<(Point, f64)>,
) -> Option<Point> {
    let (mut best, slack) = at_price(first_price)?;
    let (mut last_price, mut last_excess, mut least) = (first_price, slack - budget, (slack - budget).abs());
    let (mut too_cheap, mut too_dear) = (0.0, f64::INFINITY);
    let mut price = first_price * (1.0 + PRICE_PROBE.copysign(last_excess));
    for trials in 0..MOST_PRICES {
        *(if last_excess > 0.0 { &mut too_cheap } else { &mut too_dear }) = last_price;
        let (low, high) = (f64::max(too_cheap, last_price / PRICE_LEAP), too_dear.min(last_price * PRICE_LEAP));
        if !(low < price && price < high) {
            price = low.midpoint(high);
        }
        if least <= EXACT * budget || !(low < price && price < high) || monitor.is_stopped() {
            break;
        }
        let Some((trial, slack)) = at_price(price) else { break };
        let excess = slack - budget;
        if excess.abs() < least {
            (best, least) = (trial, excess.abs());
        } else if trials > 0 && least <= ROUNDING * budget {
            break;
        }
        let secant = price - excess * (price - last_price) / (excess - last_excess);
        (last_price, last_excess, price) = (price, excess, secant);
    }
    Some(best)
}

/// The optimum at the price `c` from the shares `start`, and its Σsₖξₖ.
fn method_of_multipliers(
    constraints: &Constraints,
    newton: &mut AugmentedLagrangian,
    start: &[f64],
    c: f64,
    monitor: &Monitor,
) -> Option<(Point, f64)> {
    let Constraints { z, levels, weights, .. } = constraints;
    // Where all levels are 0, the margin is the last variable.
    let unit =
        Some(largest_size(levels)).filter(|&unit| unit > 0.0).or(newton.plane().last().map(|last| last.abs()))?;
    let typical = dot(start, start) / start.iter().sum::<f64>();
    let (mut width, mut last_error, mut slack) = (FIRST_WIDTH, f64::INFINITY, 0.0);
    for update in 0..MOST_UPDATES {
        let penalty = typical / (width * unit);
        newton.restart(c, penalty, |k, share, margin| {
            (if update == 0 { start[k] } else { share }) + penalty * (levels[k] - margin)
        });
        settle(newton, EXACT * width * unit, || monitor.poll().is_break())?;
        // The error is the furthest that a row lies on a side of its margin which its α forbids.
        let mut error = 0.0_f64;
        slack = 0.0;
        for (k, (margin, share)) in newton.margins_and_shares().enumerate() {
            let (inside, outside) = ((levels[k] - margin).max(0.0), (margin - levels[k]).max(0.0));
            error = error.max((f64::from(share > 0.0) * outside + f64::from(share < c) * inside) / unit);
            slack += weights[k] * inside;
        }
        if error <= EXACT || (error <= ROUNDING && 2.0 * error > last_error) || monitor.is_stopped() {
            break;
        }
        if error * NARROWING > last_error.min(width) {
            width = LAST_WIDTH.max(width / NARROWING);
        }
        last_error = error;
    }
    // A row on the margin whose α belongs at a bound is left within rounding of it. Moving it there must not move the
    // row's own margin, which changes by sₖ‖zₖ‖² for each unit of its share.
    let rounded = |(k, &unclipped): (usize, &f64)| {
        let noise = ROUNDING * typical.min(unit / (weights[k] * z.row(k).norm_squared()));
        match clip(unclipped, c) {
            share if share <= noise => 0.0,
            share if c - share <= noise => c,
            share => share,
        }
    };
    let shares = newton.unclipped().iter().enumerate().map(rounded).collect();
    let (plane, epsilon) = newton.plane().split_at(z.columns());
    Some((Point { plane: plane.to_vec(), epsilon: epsilon.first().copied(), shares, c }, slack))
}

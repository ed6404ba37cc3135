//! Proofs that no plane exists. Both rest on multipliers with Σαᵢyᵢ = 0 and Σαᵢyᵢxᵢ = 0, for which
//! Σαᵢyᵢf(xᵢ) = 0 whatever the plane f is.

use super::Gap;
use super::linear::{Combination, make_feasible, scores, total_slack};
use crate::two_class::TwoClass;
use crate::{Overlap, Shortfall};

/// Hulls meet when they are this close, as a share of each feature's range: the rounding of a sum, with room to spare.
/// The gap's tolerance would be too loose, since it would deny margins that doubles can resolve.
const TOUCHING: f64 = 1e-12;

/// Accepts α as a proof that the classes' hulls meet, or does not.
pub(crate) fn overlap(problem: &TwoClass, mut alpha: Vec<f64>) -> Option<Overlap> {
    let total = balance(problem, &mut alpha, f64::INFINITY);
    alpha.iter_mut().for_each(|alpha| *alpha *= 2.0 / total);
    let distance = 2.0 * imbalance(problem, &alpha, 2.0);
    let point = Combination::of(problem.features, 1, |i| (alpha[i] / 2.0, alpha[i])).sum;
    (total > 0.0 && distance <= TOUCHING).then_some(Overlap { alpha, point, distance })
}

/// Accepts α as a proof that the budget is too small, and w as a plane that needs the least, or does not.
pub(crate) fn shortfall(
    problem: &TwoClass,
    budget: f64,
    weights: &[f64],
    mut alpha: Vec<f64>,
    tolerance: f64,
) -> Option<Shortfall> {
    let total = balance(problem, &mut alpha, 1.0);
    let least = Gap::new(least_slack(problem, weights), total);
    let proved = least.is_within(tolerance) && budget < total - least.absolute();
    (proved && imbalance(problem, &alpha, total) <= tolerance).then_some(Shortfall { budget, least, alpha })
}

/// The least Σsᵢξᵢ that w allows, over all biases.
pub(crate) fn least_slack(problem: &TwoClass, weights: &[f64]) -> f64 {
    let scores = scores(problem.features, weights, 1);
    total_slack(problem, &scores, super::best_bias(problem, &scores).middle(), 1)
}

/// Makes α feasible at the price `c`, and returns its sum.
fn balance(problem: &TwoClass, alpha: &mut [f64], c: f64) -> f64 {
    let (repair, total) = make_feasible(problem, alpha, c, 1);
    alpha.iter_mut().zip(&problem.signs).for_each(|(alpha, &y)| *alpha *= repair[usize::from(y > 0.0)]);
    total
}

/// The largest entry of Σαᵢyᵢxᵢ / Σα, as a share of its feature's range. A constant feature separates nothing.
fn imbalance(problem: &TwoClass, alpha: &[f64], total: f64) -> f64 {
    let sum = Combination::of(problem.features, 1, |i| (alpha[i] * problem.signs[i], alpha[i])).sum;
    let shares = sum.iter().zip(ranges(problem)).filter(|entry| entry.1 > 0.0).map(|(sum, range)| sum.abs() / range);
    shares.max_by(f64::total_cmp).unwrap_or(0.0) / total
}

/// The largest less the smallest value of each feature, over the rows that count.
fn ranges(problem: &TwoClass) -> impl Iterator<Item = f64> {
    let (mut seen, mut rows) = (vec![(f64::MAX, f64::MIN, 0); problem.features.columns()], 0);
    for i in (0..problem.len()).filter(|&i| problem.weight(i) > 0.0) {
        rows += 1;
        for (j, value) in problem.features.row(i).entries() {
            seen[j] = (seen[j].0.min(value), seen[j].1.max(value), seen[j].2 + 1);
        }
    }
    seen.into_iter().map(move |(low, high, count)| if count < rows { high.max(0.0) - low.min(0.0) } else { high - low })
}

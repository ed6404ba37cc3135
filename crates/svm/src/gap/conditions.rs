//! The KKT conditions of a model and multipliers, one by one.

use std::fmt;

use super::linear::Combination;
use crate::Margin;
use crate::dual::Dual;
use crate::two_class::TwoClass;
use crate::vector::dot;

/// How far a model and multipliers are from the conditions of optimality. Each residual is relative, and 0 at best.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Conditions {
    /// The deepest violation of a hard margin, or the share by which a budget is exceeded.
    pub feasibility: f64,
    /// |Σαᵢyᵢ| over Σαᵢ.
    pub balance: f64,
    /// ‖w − Σαᵢyᵢxᵢ‖ over the size of its terms, ‖Σαᵢ|xᵢ|‖. With a kernel or a tube, that size is
    /// Σ|αᵢ|√Kᵢᵢ, or √(2·objective) if that is more.
    pub stationarity: f64,
    /// Each multiplier times its constraint's room, summed over all constraints, over the objective.
    pub complementarity: f64,
}

impl Conditions {
    /// `margins` are those of the plane with these `weights`, and `c` is the price that goes with `alpha`.
    pub(crate) fn of_plane(
        problem: &TwoClass,
        margin: Margin,
        (weights, margins): (&[f64], &[f64]),
        (alpha, c): (&[f64], f64),
    ) -> Self {
        let Combination { sum, size, .. } =
            Combination::of(problem.features, 1, |i| (alpha[i] * problem.signs[i], alpha[i]));
        let (total, length) = (alpha.iter().sum::<f64>(), dot(&sum, &sum).sqrt());
        // A largest margin has w = u/‖u‖ for u = Σαᵢyᵢxᵢ, and M = ‖u‖/2 where the others have 1.
        let (stretch, level) = if margin == Margin::Largest { (length, length / 2.0) } else { (1.0, 1.0) };
        let apart = weights.iter().zip(&sum).map(|(w, sum)| (stretch * w - sum).powi(2)).sum::<f64>().sqrt();

        let (mut slack, mut deepest, mut products) = (0.0, 0.0_f64, 0.0);
        for i in 0..problem.len() {
            let (room, depth) = ((margins[i] - level).max(0.0), (level - margins[i]).max(0.0));
            (slack, deepest) = (slack + problem.weight(i) * depth, deepest.max(depth));
            let unused = if c.is_finite() { problem.cap(i, c) - alpha[i] } else { alpha[i] };
            products += alpha[i] * room + unused.abs() * depth;
        }
        let half_norm = dot(weights, weights) / 2.0;
        let (feasibility, objective) = match margin {
            Margin::Soft(c) => (0.0, half_norm + c * slack),
            Margin::Budget(budget) if budget > 0.0 => {
                products += c * (budget - slack).abs();
                ((slack / budget - 1.0).max(0.0), half_norm)
            }
            Margin::Hard | Margin::Budget(_) => (deepest, half_norm),
            Margin::Largest => (share(deepest, level), 2.0 * level),
        };
        // Where every support vector is 0 there are no terms, and ½‖w‖² is part of the objective.
        let terms = dot(&size, &size).sqrt();
        Self {
            feasibility,
            balance: share(dot(alpha, problem.signs).abs(), total),
            stationarity: share(apart, if terms > 0.0 { terms } else { objective.sqrt() }),
            complementarity: share(products, objective),
        }
    }

    /// For the model that makes these `predictions`, whose w is the distance `apart` from Σβᵢφ(xᵢ). `mass` is the size
    /// of that sum's terms.
    pub(crate) fn of_expansion(
        dual: &Dual,
        (predictions, objective): (&[f64], f64),
        beta: &[f64],
        (apart, mass): (f64, f64),
    ) -> Self {
        let (hard, mut deepest, mut products) = (dual.is_hard(), 0.0_f64, 0.0);
        for (i, (&beta, &prediction)) in beta.iter().zip(predictions).enumerate() {
            let loss = if hard { 0.0 } else { dual.loss(i, prediction, 0.0) };
            deepest = deepest.max(dual.slack(i, prediction));
            products += (loss + beta * (prediction - dual.targets[i]) + dual.epsilon * beta.abs()).abs();
        }
        Self {
            feasibility: if hard { deepest } else { 0.0 },
            balance: share(beta.iter().sum::<f64>().abs(), beta.iter().map(|beta| beta.abs()).sum()),
            stationarity: share(apart, mass.max((2.0 * objective).sqrt())),
            complementarity: share(products, objective),
        }
    }

    /// Each residual with the condition that it measures.
    pub(crate) fn residuals(&self) -> [(&'static str, f64); 4] {
        [
            ("feasibility", self.feasibility),
            ("Σαy = 0", self.balance),
            ("w = Σαyx", self.stationarity),
            ("complementarity", self.complementarity),
        ]
    }

    /// What each residual may be at this relative gap. The gap grows with the square of an error in w, so
    /// stationarity is held to the root.
    pub(crate) fn limits(tolerance: f64) -> [f64; 4] {
        [tolerance, tolerance, tolerance.sqrt(), tolerance]
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.residuals().map(|(name, residual)| format!("{name} {residual:.1e}")).join(", "))
    }
}

fn share(part: f64, whole: f64) -> f64 {
    if part == 0.0 { 0.0 } else { part / whole }
}

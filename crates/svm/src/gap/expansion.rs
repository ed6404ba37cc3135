//! The gap of a model f(x) = ΣβᵢK(xᵢ, x) + b, for the problem stated in `dual`.

use super::{Gap, Interval, flat_bottom};
use crate::dual::Dual;
use crate::vector;

/// What the data says about coefficients β.
pub(crate) struct Evidence<'a> {
    pub(crate) beta: &'a [f64],
    /// Kβ.
    pub(crate) scores: &'a [f64],
    /// √Kᵢᵢ.
    pub(crate) lengths: &'a [f64],
}

/// The best model that β gives, and its gap.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Verdict {
    /// The model's coefficients are β times this. It is 1 unless the margin is hard.
    pub(crate) scale: f64,
    pub(crate) biases: Interval,
    pub(crate) gap: Gap,
}

impl Evidence<'_> {
    /// Σ|βⱼ|√Kⱼⱼ. Times √Kᵢᵢ it bounds the sizes of the terms of score i together.
    pub(crate) fn mass(&self) -> f64 {
        self.beta.iter().zip(self.lengths).map(|(beta, length)| beta.abs() * length).sum()
    }

    /// Judges β, which is within its bounds.
    pub(crate) fn verdict(&self, dual: &Dual) -> Verdict {
        let (mass, hard) = (self.mass(), dual.is_hard());
        let error = |i: usize| f64::EPSILON * (self.lengths[i] * mass + dual.targets[i].abs());
        let (scale, biases) = if hard { self.widest(dual, error) } else { (Some(1.0), self.best_bias(dual)) };
        let (feasible, scale) = (scale.is_some(), scale.unwrap_or(1.0));
        let bias = biases.middle();
        let (mut loss, mut reward, mut rounding, mut steepest) = (0.0, 0.0, 0.0, 0.0_f64);
        for i in 0..dual.len() {
            let (beta, prediction, error) = (scale * self.beta[i], scale * self.scores[i] + bias, scale * error(i));
            // The bias is the multiplier of Σβ = 0. Taking it off keeps large targets from cancelling.
            reward += (dual.targets[i] - bias) * beta - dual.epsilon * beta.abs();
            rounding += beta.abs() * error;
            steepest = steepest.max((dual.targets[i] - prediction).abs() + dual.epsilon);
            if !hard {
                let own = dual.loss(i, prediction, 0.0);
                loss += own;
                rounding += dual.loss(i, prediction, error) - own;
            }
        }
        // Whatever is left of Σβ moves the bound by its product with the error of the bias.
        rounding += scale * self.beta.iter().sum::<f64>().abs() * steepest;
        let half_norm = 0.5 * scale * scale * vector::dot(self.beta, self.scores);
        let primal = if feasible { half_norm + loss } else { f64::INFINITY };
        Verdict { scale, biases, gap: Gap::new(primal, reward - half_norm).with_rounding(rounding) }
    }

    /// The loss is a broken line in b, with a kink where a row meets either side of the tube.
    fn best_bias(&self, dual: &Dual) -> Interval {
        let kinks = (0..dual.len()).flat_map(|i| {
            let residual = dual.targets[i] - self.scores[i];
            [(residual - dual.epsilon, dual.upper[i]), (residual + dual.epsilon, -dual.lower[i])]
        });
        flat_bottom(kinks, dual.upper.iter().sum())
    }

    /// The scale and the bias at which the nearest row of each class has the margin 1 despite rounding, if the scores
    /// separate the classes at all.
    fn widest(&self, dual: &Dual, error: impl Fn(usize) -> f64) -> (Option<f64>, Interval) {
        let nearest = |sign: f64| {
            let class = (0..dual.len()).filter(|&i| dual.targets[i] == sign);
            class.map(|i| sign * self.scores[i] - error(i)).fold(f64::INFINITY, f64::min)
        };
        let (positive, negative) = (nearest(1.0), nearest(-1.0));
        let scale = Some(2.0 / (positive + negative)).filter(|scale| *scale > 0.0 && scale.is_finite());
        let bias = scale.unwrap_or(1.0) * 0.5 * (negative - positive);
        (scale, Interval::new(bias, bias))
    }
}

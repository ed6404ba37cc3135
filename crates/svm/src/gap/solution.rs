//! The gap between a model and multipliers, for the problem that [`Dual`] states.
//!
//! ```text
//! primal value = ½‖w‖² + Σ lossᵢ(w·φ(xᵢ) + b) + Δb + Tε
//! dual value   = Σ(tᵢβᵢ − ε|βᵢ| − ½rᵢβᵢ²) − ½βᵀKβ
//! ```
//!
//! The model gets its best bias, and a hard margin is scaled until every row meets it. So the optimum lies between the
//! two values, whatever w and β were given.

use super::evaluation::Evaluation;
use super::{Gap, Interval, bias};
use crate::problem::{Dual, Margin, Task};
use crate::threads;
use crate::vector::{dot, larger};

/// A sum of slacks is within its budget up to this many times its rounding error.
const BUDGET_ROUNDINGS: f64 = 16.0;

/// A β that misses its equalities by this share of Σ|βᵢ| gives no bound. A smaller miss is charged to the gap.
const UNBALANCED: f64 = 1e-6;

/// A model and multipliers, with the gap between them. Every solver ends in one, and only this module makes one.
#[derive(Clone, Debug)]
pub(crate) struct Solution {
    /// The w of a plane, or the a of w = Σaᵢφ(xᵢ). A largest margin has the hard margin's.
    pub weights: Vec<f64>,
    /// The point that a plane's features are measured from. It is empty if that is 0.
    pub origin: Vec<f64>,
    /// Every bias that is best for this w. The model has the middle one.
    pub biases: Interval,
    /// The multiplier of T, or 0: the ε of a ν-regression, and −ρ for a ν-classifier.
    pub epsilon: f64,
    pub beta: Vec<f64>,
    /// μ, for a budget.
    pub multiplier: f64,
    /// w·φ(xᵢ).
    pub scores: Vec<f64>,
    /// ‖w‖².
    pub norm_squared: f64,
    pub gap: Gap,
}

impl Solution {
    /// f(xᵢ).
    pub fn prediction(&self, i: usize) -> f64 {
        self.scores[i] + self.biases.middle()
    }

    /// How many βᵢ are neither 0 nor at a bound.
    pub fn free_rows(&self, dual: &Dual) -> usize {
        (0..dual.len()).filter(|&i| dual.is_free(i, self.beta[i])).count()
    }

    /// The C at which a soft margin or a tube has this model, if that is finite.
    pub fn price(&self, task: Task) -> Option<f64> {
        let c = match task {
            Task::Classification(Margin::Budget(_)) => Some(self.multiplier),
            Task::Classification(Margin::Nu(_)) => (self.epsilon < 0.0).then(|| -self.epsilon.recip()),
            _ => task.c(),
        };
        c.filter(|c| c.is_finite())
    }

    /// What w and β are multiplied by in the model. The largest margin's has ‖w‖ = 1 and Σα = 2, and a ν-classifier's has
    /// its margin at ±1.
    pub fn model_scale(&self, task: Task, signs: &[f64]) -> [f64; 2] {
        let inverse = |size: f64| if size.is_normal() { size.recip() } else { 0.0 };
        match task {
            Task::Classification(Margin::Largest) => {
                [self.norm_squared.sqrt(), dot(&self.beta, signs) / 2.0].map(inverse)
            }
            Task::Classification(Margin::Nu(_)) => [self.price(task).unwrap_or(1.0); 2],
            _ => [1.0; 2],
        }
    }
}

/// Sums over the rows.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Sums {
    pub loss: f64,
    /// Σ((tᵢ − b)βᵢ − ε|βᵢ| − ½rᵢβᵢ²). Taking off b, the multiplier of Σβᵢ = Δ, keeps large targets from cancelling.
    pub linear: f64,
    /// Σβᵢ and Σ|βᵢ|.
    pub sum: f64,
    pub size: f64,
    /// How far the scores' errors may move the loss, and the two norms.
    loss_rounding: f64,
    norm_rounding: f64,
    /// The steepest slope of the dual objective along any βᵢ that is not 0.
    steepest: f64,
}

impl Evaluation {
    pub fn certify(mut self, dual: &Dual, threads: usize) -> Solution {
        let multiplier = dual.multiplier(&self.beta);
        let mut epsilon = 0.0;
        let (biases, gap) = if let Some((low, high)) = dual.constants_in_the_tube().filter(|_| self.is_zero()) {
            (Interval::new(low, high), Gap::new(0.0, 0.0))
        } else if dual.is_hard() {
            let (scale, bias) = bias::separating(dual, &self.scores, &self.errors);
            self.scale(scale.unwrap_or(1.0));
            let gap = self.gap(dual, bias, 0.0, multiplier, threads);
            let gap = if scale.is_some() { gap } else { Gap::new(f64::INFINITY, gap.dual()) };
            (Interval::new(bias, bias), if dual.margin == Margin::Largest { largest_margin(gap) } else { gap })
        } else {
            // A budget needs the bias with the least slack, whatever its rounding.
            let errors = matches!(dual.margin, Margin::Soft(_)).then_some(&self.errors[..]);
            let biases;
            (biases, epsilon) = bias::best(dual, &self.scores, errors, threads);
            (biases, self.gap(dual, biases.middle(), epsilon, multiplier, threads))
        };
        let Self { weights, beta, scores, norm_squared, .. } = self;
        Solution { weights, origin: Vec::new(), biases, epsilon, beta, multiplier, scores, norm_squared, gap }
    }

    fn is_zero(&self) -> bool {
        self.weights.iter().chain(&self.beta).all(|&entry| entry == 0.0)
    }

    /// Multiplies w. The β of an expansion follows it, so that a model's coefficients remain its multipliers.
    fn scale(&mut self, factor: f64) {
        self.weights.iter_mut().chain(&mut self.scores).chain(&mut self.errors).for_each(|entry| *entry *= factor);
        if self.is_expansion {
            self.beta.iter_mut().for_each(|beta| *beta *= factor);
            for square in [&mut self.norm_squared, &mut self.curvature, &mut self.rounding] {
                *square *= factor * factor;
            }
        } else {
            self.norm_squared = dot(&self.weights, &self.weights);
        }
    }

    /// The two values at this bias, with `epsilon` added to the dual's own. A hard margin is taken to be met.
    fn gap(&self, dual: &Dual, bias: f64, epsilon: f64, multiplier: f64, threads: usize) -> Gap {
        let sums = Sums::of(dual, [&self.beta, &self.scores, &self.errors], bias, epsilon, threads);
        let total = dual.total.unwrap_or(0.0);
        // A regression's β may use less than T.
        let used = if dual.total.is_none() || dual.is_regression() { sums.size.min(total) } else { total };
        let miss = (sums.sum - dual.sum).abs() + dual.total.map_or(0.0, |_| (sums.size - used).abs());
        let bound = sums.bound(sums.linear + dual.sum * bias + used * epsilon - 0.5 * self.curvature, miss);
        let penalty = if dual.is_l1 { self.weights.iter().map(|w| w.abs()).sum() } else { 0.5 * self.norm_squared };
        let rounding = self.rounding + sums.rounding(multiplier, miss);

        let Margin::Budget(budget) = dual.margin else {
            return Gap::new(penalty + sums.loss + dual.sum * bias + total * epsilon, bound).with_rounding(rounding);
        };
        let excess = (sums.loss - budget).max(0.0);
        if excess == 0.0 && self.is_zero() {
            return Gap::new(0.0, 0.0);
        }
        let is_feasible = excess == 0.0 || (multiplier > 0.0 && multiplier * excess <= BUDGET_ROUNDINGS * rounding);
        let primal = if is_feasible { penalty + multiplier * excess } else { f64::INFINITY };
        Gap::new(primal, bound - multiplier * budget).with_rounding(rounding)
    }
}

impl Sums {
    /// Those of the rows of `dual`, given each one's β, its score and the score's error.
    pub fn of(dual: &Dual, [beta, scores, errors]: [&[f64]; 3], bias: f64, epsilon: f64, threads: usize) -> Self {
        let (has_loss, width) = (!dual.is_hard(), dual.epsilon + epsilon);
        let of_row = |i: usize| {
            let (beta, prediction) = (beta[i], scores[i] + bias);
            let error = errors[i] + f64::EPSILON * dual.targets[i].abs();
            let loss_with = |error: f64| if has_loss { dual.loss(i, prediction, error - epsilon) } else { 0.0 };
            let loss = loss_with(0.0);
            Sums {
                loss,
                linear: (dual.targets[i] - bias - 0.5 * dual.ridge(i) * beta) * beta - width * beta.abs(),
                sum: beta,
                size: beta.abs(),
                loss_rounding: loss_with(error) - loss,
                // A score that overflows says nothing of its row. It makes this NaN even where βᵢ is 0.
                norm_rounding: beta.abs() * error,
                steepest: f64::from(beta != 0.0) * ((dual.targets[i] - prediction).abs() + width.abs()),
            }
        };
        let blocks = threads::map(threads, threads::blocks(dual.len()), |rows| {
            rows.map(of_row).fold(Sums::default(), Sums::add)
        });
        blocks.into_iter().fold(Sums::default(), Sums::add)
    }

    /// The dual `value`, unless β misses its equalities by too much.
    pub fn bound(&self, value: f64, miss: f64) -> f64 {
        if miss <= UNBALANCED * self.size { value } else { f64::NAN }
    }

    /// What the scores' errors and that `miss` may cost, where the loss counts `multiplier` times.
    pub fn rounding(&self, multiplier: f64, miss: f64) -> f64 {
        // The last term stands for squares that underflow, which would make both values 0.
        self.norm_rounding + multiplier * self.loss_rounding + miss * self.steepest + f64::MIN_POSITIVE
    }

    #[inline(always)]
    pub fn add(self, other: Self) -> Self {
        Self {
            loss: self.loss + other.loss,
            linear: self.linear + other.linear,
            sum: self.sum + other.sum,
            size: self.size + other.size,
            loss_rounding: self.loss_rounding + other.loss_rounding,
            norm_rounding: self.norm_rounding + other.norm_rounding,
            steepest: larger(other.steepest, self.steepest),
        }
    }
}

/// M = 1/‖w‖, so a value v of the hard margin is the value 1/√(2v) of the largest margin.
fn largest_margin(hard: Gap) -> Gap {
    let convert = |value: f64| if value.is_finite() { (2.0 * value).sqrt().recip() } else { value };
    let margin = convert(hard.primal());
    Gap::new(margin, convert(hard.dual())).with_rounding(0.5 * margin * (hard.rounding() / hard.primal()))
}

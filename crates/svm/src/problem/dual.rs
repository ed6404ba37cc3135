//! The one dual problem behind every SVM, with any kernel K.
//!
//! ```text
//! maximise    Σ(tᵢβᵢ − ε|βᵢ| − ½rᵢβᵢ²) − ½βᵀKβ
//! subject to  lowerᵢ ≤ βᵢ ≤ upperᵢ,   Σβᵢ = Δ,   and perhaps Σ|βᵢ| = T
//!
//!                    t         ε   bounds                          Δ    T
//! hard margin        y         0   βᵢ = αᵢyᵢ with 0 ≤ αᵢ           0
//! soft margin        y         0   βᵢ = αᵢyᵢ with 0 ≤ αᵢ ≤ Csᵢ     0
//! ε-regression       targets   ε   −Csᵢ ≤ βᵢ ≤ Csᵢ                 0
//! ν-classification   0         0   βᵢ = αᵢyᵢ with 0 ≤ αᵢ ≤ sᵢ      0    νS
//! ν-regression       targets   0   −Csᵢ ≤ βᵢ ≤ Csᵢ                 0    at most CνS
//! one class          0         0   0 ≤ βᵢ ≤ sᵢ                     νS
//! ```
//!
//! S is Σsᵢ. A squared loss has the ridge rᵢ = 1/(2Csᵢ) in place of the bounds Csᵢ. The L1 penalty has the constraint
//! ‖Σβᵢxᵢ‖∞ ≤ 1 in place of ½βᵀKβ.
//!
//! The model is f(x) = ΣβᵢK(xᵢ, x) + b. In the primal, b is the multiplier of Δ, and that of T is added to ε:
//!
//! ```text
//! minimise  ½‖w‖² + Σ upperᵢ·max(0, tᵢ − ε − f(xᵢ)) − Σ lowerᵢ·max(0, f(xᵢ) − tᵢ − ε) + Δb + Tε
//! ```

use std::borrow::Cow;

use super::{Margin, Task, TrainingSet};
use crate::data::Features;
use crate::error::{InputError, Result};
use crate::threads;
use crate::vector::{compensated_sum, larger, two_sum};

/// Everything of the problem above but K.
#[derive(Clone, Debug)]
pub(crate) struct Dual {
    pub targets: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    pub epsilon: f64,
    /// rᵢ. It is empty unless the loss is squared.
    pub ridge: Vec<f64>,
    /// Δ.
    pub sum: f64,
    /// T.
    pub total: Option<f64>,
    /// How the bounds are read. `Soft(1)` takes them as they are, since they include C. `Budget(B)` multiplies them by
    /// a variable μ, and takes μB off the objective. For `Hard`, `Largest` and `Squared(1)` they are infinite.
    pub margin: Margin,
    pub is_l1: bool,
}

/// A part of one coefficient's range on which [its own term](Dual::own_term) is smooth, and that term's slope.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub bounds: (f64, f64),
    pub target: f64,
}

impl Dual {
    pub fn new(task: Task, set: &TrainingSet, threads: usize) -> Result<Self> {
        if task.needs_plane() && !set.is_linear() {
            return Err(InputError::parameter("the kernel of this problem", "linear", set.gram.kernel()));
        }
        Self::of_rows(task, &set.targets, &set.weights, threads)
    }

    /// The same for rows with these signs or targets, and these weights.
    pub fn of_rows(task: Task, targets: &[f64], weights: &[f64], threads: usize) -> Result<Self> {
        let (c, cap) = (task.c().unwrap_or(1.0), task.cap());
        // A range of β that overflows would pass for a hard margin's.
        let is_out_of_range = |price: &f64| c.is_finite() && !(*price > 0.0 && (2.0 * price).is_finite());
        if let Some(price) = weights.iter().map(|weight| c * weight).find(is_out_of_range) {
            return Err(InputError::parameter(
                "C times a row's weight",
                "above 0 and below 8e307",
                format!("{price:e}"),
            ));
        }
        let is_regression = matches!(task, Task::Regression(_));
        let bounds = |sign: f64| {
            let bound = |i: usize| if is_regression | (targets[i] == sign) { sign * cap * weights[i] } else { 0.0 };
            threads::fill(threads, targets.len(), bound)
        };
        let soft = Self {
            targets: targets.to_vec(),
            lower: bounds(-1.0),
            upper: bounds(1.0),
            epsilon: 0.0,
            ridge: weights.iter().take_while(|_| task.is_squared()).map(|weight| 0.5 / (c * weight)).collect(),
            sum: 0.0,
            total: None,
            margin: if task.is_squared() { Margin::Squared(1.0) } else { Margin::Soft(1.0) },
            is_l1: task.is_l1(),
        };
        let (share, zeros) = (|nu: f64| nu * compensated_sum(weights.iter().copied()), || vec![0.0; targets.len()]);
        Ok(match task {
            Task::Classification(margin @ (Margin::Hard | Margin::Budget(_) | Margin::Largest)) => {
                Self { margin, ..soft }
            }
            Task::Classification(Margin::Nu(nu)) => {
                soft.check_room_for(nu)?;
                Self { targets: zeros(), total: Some(share(nu)), ..soft }
            }
            Task::Classification(_) => soft,
            Task::Regression(tube) => {
                Self { epsilon: tube.epsilon(), total: tube.nu().map(|nu| c * share(nu)), ..soft }
            }
            Task::OneClass { nu } => Self { targets: zeros(), sum: share(nu), ..soft },
        })
    }

    /// The α of each class sum to νS/2, so neither class may weigh less.
    fn check_room_for(&self, nu: f64) -> Result<()> {
        let [positive, negative] = [&self.upper, &self.lower].map(|caps| compensated_sum(caps.iter().copied()).abs());
        let most = 2.0 * positive.min(negative) / (positive + negative);
        let expected = "at most twice the smaller class's share of two classes";
        match nu <= most * (1.0 + 4.0 * f64::EPSILON) {
            true => Ok(()),
            false => Err(InputError::parameter("nu", expected, format_args!("{nu}: the most that works is {most}"))),
        }
    }

    pub fn len(&self) -> usize {
        self.targets.len()
    }

    /// Whether no row may have slack.
    pub fn is_hard(&self) -> bool {
        matches!(self.margin, Margin::Hard | Margin::Largest)
    }

    /// Whether β may have either sign.
    pub fn is_regression(&self) -> bool {
        self.lower[0] < 0.0 && self.upper[0] > 0.0
    }

    pub fn is_squared(&self) -> bool {
        !self.ridge.is_empty()
    }

    /// Whether Σβᵢ = 0 is the only equality, and slack is not squared.
    pub fn is_plain(&self) -> bool {
        self.sum == 0.0 && self.total.is_none() && !self.is_squared()
    }

    #[inline]
    pub fn ridge(&self, i: usize) -> f64 {
        self.ridge.get(i).copied().unwrap_or(0.0)
    }

    /// The same problem with the multiplier of T fixed.
    pub fn at_epsilon(&self, epsilon: f64) -> Self {
        Self { epsilon, total: None, ..self.clone() }
    }

    /// What row i's slack weighs. Without slack, all rows weigh the same.
    #[inline]
    pub fn weight(&self, i: usize) -> f64 {
        match self.ridge.get(i) {
            Some(ridge) => 0.5 / ridge,
            None if self.is_hard() => 1.0,
            None => larger(self.upper[i], -self.lower[i]),
        }
    }

    /// yᵢCsᵢ: the βᵢ of a classifier's row that has slack.
    #[inline]
    pub fn signed_cap(&self, i: usize) -> f64 {
        self.upper[i] + self.lower[i]
    }

    /// What the bounds are multiplied by: 1, or for a budget the least μ that admits β.
    pub fn multiplier(&self, beta: &[f64]) -> f64 {
        match self.margin {
            Margin::Budget(_) => {
                (0..self.len()).map(|i| beta[i] * self.targets[i] / self.weight(i)).fold(0.0, f64::max)
            }
            _ => 1.0,
        }
    }

    /// The least and the largest target.
    pub fn target_range(&self) -> (f64, f64) {
        self.targets.iter().fold((f64::MAX, f64::MIN), |(low, high), &t| (low.min(t), high.max(t)))
    }

    /// The least and the largest constant that is within ε of every target, if there are any.
    /// This is decided without rounding, since the targets may fill the tube exactly.
    pub fn constants_in_the_tube(&self) -> Option<(f64, f64)> {
        let (low, high) = self.is_regression().then(|| self.target_range())?;
        (two_sum(high, -low) <= (2.0 * self.epsilon, 0.0)).then_some((high - self.epsilon, low + self.epsilon))
    }

    /// A regression with the mean taken off its targets, which changes only the bias and saves digits.
    pub fn centred(&self) -> Cow<'_, Self> {
        let mut centred = Cow::Borrowed(self);
        if self.is_regression() {
            let mean = self.targets.iter().sum::<f64>() / self.len() as f64;
            centred.to_mut().targets.iter_mut().for_each(|target| *target -= mean);
        }
        centred
    }

    /// The rows [centred](Features::centred), and their origin. One class is measured from 0, so its rows stay.
    pub fn centred_rows<'x>(&self, x: &'x Features) -> (Cow<'x, Features>, Vec<f64>) {
        if self.sum == 0.0 { x.centred() } else { (Cow::Borrowed(x), Vec::new()) }
    }

    /// tᵢβ − ε|β| − ½rᵢβ².
    #[inline]
    pub fn own_term(&self, i: usize, beta: f64) -> f64 {
        (self.targets[i] - 0.5 * self.ridge(i) * beta) * beta - self.epsilon * beta.abs()
    }

    /// Row i's term of the primal, when its `prediction` f(xᵢ) may be wrong by `error` either way.
    #[inline]
    pub fn loss(&self, i: usize, prediction: f64, error: f64) -> f64 {
        if let Some(ridge) = self.ridge.get(i) {
            return 0.5 * self.slack(i, prediction, error).powi(2) / ridge;
        }
        // No branch on the sign, which could not be predicted. `larger` also drops the NaN of a hard margin's ∞ · 0.
        let priced = |price: f64, excess: f64| larger(price * excess, 0.0);
        let residual = self.targets[i] - prediction;
        let too_low = priced(self.upper[i], residual + error - self.epsilon);
        larger(too_low, priced(-self.lower[i], error - residual - self.epsilon))
    }

    /// ξᵢ: how far row i's prediction is inside its margin, or outside its tube.
    pub fn slack(&self, i: usize, prediction: f64, error: f64) -> f64 {
        let residual = self.targets[i] - prediction;
        let too_low = if self.upper[i] > 0.0 { residual + error - self.epsilon } else { 0.0 };
        let too_high = if self.lower[i] < 0.0 { error - residual - self.epsilon } else { 0.0 };
        too_low.max(too_high).max(0.0)
    }

    /// The objective's slopes to the right and to the left of βᵢ, given scoreᵢ = (Kβ)ᵢ; −∞ and ∞ at the bounds.
    /// β is optimal when some bias is at least every right slope and at most every left one.
    #[inline]
    pub fn slopes(&self, i: usize, beta: f64, score: f64) -> (f64, f64) {
        let score = score + self.ridge(i) * beta;
        let (positive, negative) = (self.targets[i] - self.epsilon - score, self.targets[i] + self.epsilon - score);
        let right = if beta >= 0.0 { positive } else { negative };
        let left = if beta > 0.0 { positive } else { negative };
        (
            if beta < self.upper[i] { right } else { f64::NEG_INFINITY },
            if beta > self.lower[i] { left } else { f64::INFINITY },
        )
    }

    /// Whether βᵢ is neither 0 nor at a bound.
    #[inline]
    pub fn is_free(&self, i: usize, beta: f64) -> bool {
        (beta != 0.0) & (self.lower[i] < beta) & (beta < self.upper[i])
    }

    /// The piece that βᵢ is on. At 0 it is the one that the `prediction` f(xᵢ) pulls towards.
    #[inline]
    pub fn piece(&self, i: usize, beta: f64, prediction: f64) -> Piece {
        let target = self.targets[i] - self.ridge(i) * beta;
        if self.epsilon == 0.0 {
            Piece { bounds: (self.lower[i], self.upper[i]), target }
        } else if beta > 0.0 || self.lower[i] == 0.0 || (beta == 0.0 && self.upper[i] > 0.0 && target > prediction) {
            Piece { bounds: (0.0, self.upper[i]), target: target - self.epsilon }
        } else {
            Piece { bounds: (self.lower[i], 0.0), target: target + self.epsilon }
        }
    }
}

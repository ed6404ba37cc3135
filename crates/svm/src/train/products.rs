//! The dual of a linear problem too large for any n × n or d × d matrix, by products with single rows alone.
//!
//! Coordinate ascent (Hsieh et al., 2008) finds which coefficients are free, and conjugate gradients on those give
//! the digits. One coefficient cannot move alone under Σβ = 0, so the ascent works on the augmented Lagrangian
//! D(β) − bΣβ − ½ρ(Σβ)², whose multiplier b is the bias.

use std::ops::ControlFlow;

use super::converge::{Engine, Iterate, Noise, Patience};
use crate::control::Control;
use crate::dual::Dual;
use crate::{Features, StopReason, vector};

/// Sweeps between two looks at all rows.
const SWEEPS: usize = 10;

/// Sweeps that cut the steepest slope to less than this share are doing better than conjugate gradients would.
const FAST_ENOUGH: f64 = 0.1;

/// The range of ρ, in units of the problem's stiffness. A small one suits coordinate steps, a large one the bias.
const PENALTIES: (f64, f64) = (0.01, 10.0);

/// ρ doubles while Σβ is the largest fault, and halves once it is under this share of the largest.
const BALANCE: f64 = 0.1;

/// Conjugate gradients stop at this share of their first residual, as the set of free rows may still be wrong.
const REDUCTION: f64 = 0.03;

/// They also stop once this share of their step lies outside the bounds.
const OVERSHOOT: f64 = 0.1;

/// The most that they take before the bounds are looked at again.
const GRADIENT_STEPS: usize = 300;

/// How often a step that the bounds spoil is halved before the first bound ends it.
const HALVINGS: i32 = 20;

/// Rounds of sweeps that may pass without halving the violation.
const PATIENCE: usize = 2000;

pub(super) struct Products<'a> {
    features: &'a Features,
    rows: &'a [usize],
    iterate: Iterate,
    /// Σβᵢxᵢ.
    w: Vec<f64>,
    /// Σβᵢ.
    sum: f64,
    bias: f64,
    /// ρ.
    penalty: f64,
    random: fastrand::Rng,
}

impl Engine for Products<'_> {
    fn iterate(&mut self) -> &mut Iterate {
        &mut self.iterate
    }

    fn improve(&mut self, dual: &Dual, target: f64, control: &Control) -> ControlFlow<StopReason> {
        self.gather();
        let stiffness = self.stiffness(dual);
        self.penalty = PENALTIES.0 * stiffness;
        let (noise, all) = (Noise::new(dual, &self.iterate), Vec::from_iter(0..dual.len()));
        let mut patience = Patience::new(PATIENCE);
        loop {
            let (survey, mass) = (self.iterate.survey(dual, &all), self.iterate.evidence().mass());
            let rounding = 4.0 * f64::EPSILON * self.iterate.beta.iter().map(|beta| beta.abs()).sum::<f64>();
            let imbalance = stiffness * (self.sum.abs() - rounding);
            let violation = imbalance.max(survey.high - survey.low);
            let target = target.max(noise.at(mass));
            if violation <= target || !(violation + mass).is_finite() {
                return ControlFlow::Continue(());
            }
            patience.note(violation)?;
            let factor = if imbalance == violation {
                2.0
            } else if imbalance < BALANCE * violation {
                0.5
            } else {
                1.0
            };
            self.penalty = (factor * self.penalty).clamp(PENALTIES.0 * stiffness, PENALTIES.1 * stiffness);
            let progress = self.iterate.progress(dual, &all, self.bias, self.iterate.value(dual));
            control.report(progress)?;
            let (bias, mut active) = (self.bias + self.penalty * self.sum, all.clone());
            active.retain(|&i| {
                let (right, left) = dual.slopes(i, self.iterate.beta[i], self.iterate.scores[i] + bias);
                right.max(-left) >= -violation
            });
            let first = self.sweep(dual, &mut active, violation);
            let last = (1..SWEEPS).fold(first, |limit, _| self.sweep(dual, &mut active, limit));
            if last > FAST_ENOUGH * first {
                self.conjugate_gradients(dual, &active, target, &|| control.report(progress))?;
                self.sweep(dual, &mut active, f64::INFINITY);
            }
            self.rescore();
        }
    }

    fn rescore(&mut self) {
        self.gather();
        self.iterate
            .scores
            .iter_mut()
            .zip(self.rows)
            .for_each(|(score, &i)| *score = self.features.row(i).dot(&self.w));
    }
}

impl<'a> Products<'a> {
    pub fn new(features: &'a Features, rows: &'a [usize]) -> Self {
        let iterate = Iterate::new(rows.iter().map(|&i| features.row(i).norm_squared()));
        Self {
            features,
            rows,
            iterate,
            w: Vec::new(),
            sum: 0.0,
            bias: 0.0,
            penalty: 0.0,
            random: fastrand::Rng::with_seed(0),
        }
    }

    /// How far a typical score moves for a unit of one β: ‖x‖², or with narrow bounds the targets' spread over them.
    fn stiffness(&self, dual: &Dual) -> f64 {
        let mean = |term: &dyn Fn(usize) -> f64| (0..dual.len()).map(term).sum::<f64>() / dual.len() as f64;
        let spread = mean(&|i| (dual.targets[i] - dual.targets[0]).abs());
        let stiffness =
            mean(&|i| self.iterate.lengths[i]).powi(2).max(spread / mean(&|i| dual.upper[i] - dual.lower[i]));
        if stiffness > 0.0 { stiffness } else { 1.0 }
    }

    /// Computes w and Σβ afresh.
    fn gather(&mut self) {
        self.w = self.features.combination(self.rows, &self.iterate.beta);
        self.sum = self.iterate.beta.iter().sum();
    }

    /// Maximises over each active coefficient in turn, in random order, and drops those that a bound holds by more
    /// than `limit`. Returns the steepest slope that it followed.
    fn sweep(&mut self, dual: &Dual, active: &mut Vec<usize>, limit: f64) -> f64 {
        self.iterate.iterations += 1;
        self.random.shuffle(active);
        let mut steepest = 0.0_f64;
        active.retain(|&i| {
            let (row, beta) = (self.features.row(self.rows[i]), self.iterate.beta[i]);
            let prediction = row.dot(&self.w) + self.bias + self.penalty * self.sum;
            let (right, left) = dual.slopes(i, beta, prediction);
            let slope = right.max(-left);
            if slope > 0.0 {
                steepest = steepest.max(slope);
                let (piece, curvature) =
                    (dual.piece(i, beta, prediction), self.iterate.lengths[i].powi(2) + self.penalty);
                let new = (beta + (piece.target - prediction) / curvature).clamp(piece.bounds.0, piece.bounds.1);
                row.add_to(new - beta, &mut self.w);
                (self.iterate.beta[i], self.sum) = (new, self.sum + (new - beta));
            }
            slope >= -limit
        });
        self.bias += self.penalty * self.sum;
        steepest
    }

    /// Newton's step on the free coefficients, to a fraction of their residual, cut back to their bounds.
    fn conjugate_gradients(
        &mut self,
        dual: &Dual,
        active: &[usize],
        target: f64,
        report: &dyn Fn() -> ControlFlow<StopReason>,
    ) -> ControlFlow<StopReason> {
        let mut free = Vec::from_iter(active.iter().copied().filter(|&i| dual.is_free(i, self.iterate.beta[i])));
        free.sort_unstable();
        let face = self.features.select(&Vec::from_iter(free.iter().map(|&i| self.rows[i])));
        let pieces = Vec::from_iter(free.iter().map(|&i| dual.piece(i, self.iterate.beta[i], 0.0)));
        let inverse = Vec::from_iter(free.iter().map(|&i| 1.0 / (self.iterate.lengths[i].powi(2) + self.penalty)));
        let shift = self.bias + self.penalty * self.sum;
        let slopes =
            Vec::from_iter(face.iter().zip(&pieces).map(|(row, piece)| piece.target - row.dot(&self.w) - shift));
        let mut image = vec![0.0; self.w.len()];
        let spread = |vector: &[f64], image: &mut [f64]| {
            image.fill(0.0);
            face.iter().zip(vector).for_each(|(row, &entry)| row.add_to(entry, image));
            let sum: f64 = vector.iter().sum();
            (vector::dot(image, image) + self.penalty * sum * sum, self.penalty * sum)
        };

        let (mut step, mut direction, mut residual) = (vec![0.0; free.len()], vec![0.0; free.len()], slopes.clone());
        let (mut previous, mut first) = (f64::INFINITY, None);
        for _ in 0..GRADIENT_STEPS {
            let size: f64 = residual.iter().zip(&inverse).map(|(r, inverse)| r * r * inverse).sum();
            let enough = *first.get_or_insert(size) * REDUCTION.powi(2);
            if size <= enough || residual.iter().all(|r| r.abs() <= 0.25 * target) {
                break;
            }
            report()?;
            self.iterate.iterations += 1;
            (0..free.len()).for_each(|k| direction[k] = inverse[k] * residual[k] + size / previous * direction[k]);
            previous = size;
            let (curvature, pull) = spread(&direction, &mut image);
            if curvature <= 0.0 {
                break;
            }
            vector::add_scaled(size / curvature, &direction, &mut step);
            let outside = free.iter().zip(&step).zip(&pieces).map(|((&i, step), piece)| {
                let value = self.iterate.beta[i] + step;
                (value - value.clamp(piece.bounds.0, piece.bounds.1)).powi(2)
            });
            if outside.sum::<f64>() > OVERSHOOT.powi(2) * vector::dot(&step, &step) {
                break;
            }
            face.iter().zip(&mut residual).for_each(|(row, r)| *r -= size / curvature * (row.dot(&image) + pull));
        }

        // Up to the first bound nothing is clipped, so that length always gains.
        let reach = |k: usize| {
            let (lower, upper) = pieces[k].bounds;
            ((if step[k] > 0.0 { upper } else { lower } - self.iterate.beta[free[k]]) / step[k]).abs()
        };
        let safe = (0..free.len()).map(reach).fold(1.0, f64::min);
        for length in (0..HALVINGS).map(|halvings| 0.5_f64.powi(halvings)).filter(|&length| length > safe).chain([safe])
        {
            let beta = &self.iterate.beta;
            let clipped = |k: usize| (beta[free[k]] + length * step[k]).clamp(pieces[k].bounds.0, pieces[k].bounds.1);
            let moves = Vec::from_iter((0..free.len()).map(|k| clipped(k) - beta[free[k]]));
            if vector::dot(&moves, &slopes) >= 0.5 * spread(&moves, &mut image).0 {
                let values = Vec::from_iter((0..free.len()).map(clipped));
                free.iter().zip(values).for_each(|(&i, value)| self.iterate.beta[i] = value);
                vector::add_scaled(1.0, &image, &mut self.w);
                self.sum += moves.iter().sum::<f64>();
                self.bias += self.penalty * self.sum;
                break;
            }
        }
        ControlFlow::Continue(())
    }
}

//! What each residual is measured against. These rules are the meaning of "optimal".

use std::sync::Arc;

use super::{Certificate, Residual, Tolerance};
use crate::problem::{Layout, Place};
use crate::scalar::{Real, Scalar};
use crate::vector::{largest, zeros};

/// Beside the data alone a residual may be 1,000 times the tolerance, so that a huge answer buys no more than that.
const GUARD: f64 = 1e-3;
/// Real files hold rows such as 0 ≤ −7e-18.
const ROUNDING: f64 = 1e-14;

/// The largest error that passes beside terms of size `own` and data of size `data`.
pub(crate) fn allowance(tolerance: Tolerance, own: f64, data: f64) -> f64 {
    match tolerance {
        Tolerance::Relative(share) => share * own.min(data / GUARD),
        Tolerance::Absolute(size) => size,
    }
}

/// The unit of an objective whose data has this largest entry.
pub(crate) fn unit_of(entry: f64) -> f64 {
    if entry > 0.0 { entry.min(1.0) } else { 1.0 }
}

/// A multiplier without the part that would act on a missing side.
#[inline(always)]
pub(crate) fn signed<T: Scalar>(multiplier: T, lower: T, upper: T) -> T {
    let side = if multiplier > T::zero() { upper } else { lower };
    if side.is_finite() || !multiplier.is_finite() { multiplier } else { T::zero() }
}

/// The side on which a signed multiplier acts; zero if it does not act.
#[inline(always)]
pub(crate) fn acting_side<T: Scalar>(multiplier: T, lower: T, upper: T) -> T {
    let side = if multiplier > T::zero() { upper } else { lower };
    if multiplier == T::zero() { T::zero() } else { side }
}

/// A problem evaluated at a point. Bounds and rows are numbered together, the bounds first.
#[derive(Clone, Debug)]
pub(crate) struct Measures<T> {
    /// The multipliers after [`signed`], which is what everything else here is computed from.
    pub multipliers: Vec<T>,
    /// x, then Ax.
    pub values: Vec<T>,
    /// What rounding took from each value, where that is known.
    pub value_errors: Vec<T>,
    /// |x|, then |A||x|.
    pub value_sizes: Vec<T>,
    /// 1 for a bound, then each row's largest entry.
    pub row_sizes: Vec<T>,
    /// Px + q + Aᵀy + z.
    pub stationarity: Vec<T>,
    /// |P||x| + |q|.
    pub gradient_sizes: Vec<T>,
    /// |Aᵀ||y| + |z|.
    pub multiplier_sizes: Vec<T>,
    /// The part of xᵀ(stationarity) that is left out of the gap, since no x in doubles would be free of it.
    pub grid_drift: T,
    /// The objective without its constant, which must buy no tolerance either.
    pub objective: T,
    pub constant: T,
    /// The largest entry of P and q, capped at 1; 1 if all are zero.
    pub unit: f64,
}

/// The worst of a condition's errors so far.
struct Worst(Residual, Tolerance);

impl Worst {
    /// `own` is the size of the error's terms; `beside_data` is the error over the size of the data alone.
    #[inline(always)]
    fn note(&mut self, place: Option<Place>, error: f64, own: f64, beside_data: f64) {
        let unknown = error.is_nan() || !own.is_finite();
        let (absolute, relative) =
            if unknown { (f64::INFINITY, f64::INFINITY) } else { (error, (error / own).max(GUARD * beside_data)) };
        let (worst, next) = (&mut self.0, Residual { absolute, relative, place });
        if next.by(self.1) > worst.by(self.1) {
            worst.place = place;
        }
        (worst.absolute, worst.relative) = (worst.absolute.larger(absolute), worst.relative.larger(relative));
    }
}

impl<T: Scalar> Measures<T> {
    pub fn new(variables: usize, rows: usize) -> Self {
        let (short, long) = (|| zeros(variables), || zeros(variables + rows));
        Self {
            multipliers: long(),
            values: long(),
            value_errors: long(),
            value_sizes: long(),
            row_sizes: vec![T::one(); variables + rows],
            stationarity: short(),
            gradient_sizes: short(),
            multiplier_sizes: short(),
            grid_drift: T::zero(),
            objective: T::zero(),
            constant: T::zero(),
            unit: 1.0,
        }
    }

    /// How far constraint `k`'s value is above `side`.
    #[inline(always)]
    pub fn excess(&self, k: usize, side: T) -> T {
        self.values[k] - side + self.value_errors[k]
    }

    /// The primal value less the dual. It is summed from the residuals, as xᵀ(stationarity) + Σ multiplier · slack,
    /// so that no large terms cancel.
    pub fn gap(&self, lower: &[T], upper: &[T]) -> T {
        let drift = self.stationarity.iter().zip(&self.values).fold(T::zero(), |sum, (&r, &x)| sum + r * x);
        let product = |k: usize, y: T| y * self.excess(k, acting_side(y, lower[k], upper[k]));
        self.multipliers.iter().enumerate().fold(drift - self.grid_drift, |sum, (k, &y)| sum - product(k, y))
    }

    /// Applies the rules. `given` holds the multipliers before [`signed`]. Every sum is taken to be off by `doubt`
    /// times the size of its terms, for the worse.
    pub fn judge(
        &self,
        layout: &Arc<Layout>,
        (lower, upper): (&[T], &[T]),
        given: &[T],
        tolerance: Tolerance,
        doubt: f64,
    ) -> Certificate {
        let mut worst = [(); 5].map(|()| Worst(Residual::default(), tolerance));
        let [primal, dual, stationarity, complementarity, gap] = &mut worst;
        let gradient_scale = self.unit + largest(&self.gradient_sizes);
        let (objective_own, objective_scale) = (self.objective.size().max(1.0), self.unit + self.objective.size());
        let mut gap_doubt = 0.0;

        for (k, (&y, &value)) in self.multipliers.iter().zip(&self.values).enumerate() {
            let (place, size) = (Some(layout.constraint(k)), self.value_sizes[k].to_f64());
            let blur = if k < layout.variables { 0.0 } else { doubt * size };
            for (side, sign) in [(lower[k], -1.0), (upper[k], 1.0)] {
                let violation = if side.is_finite() { sign * self.excess(k, side).to_f64() + blur } else { 0.0 };
                if violation > 0.0 || !value.is_finite() {
                    let data = (self.row_sizes[k].to_f64() + side.size()).max(f64::MIN_POSITIVE);
                    primal.note(place, violation, 1.0 + size, (violation - ROUNDING) / data);
                }
            }
            if given[k] != y {
                dual.note(place, (given[k] - y).size(), gradient_scale, 0.0);
            }
            if y != T::zero() {
                let product = y.size() * (self.excess(k, acting_side(y, lower[k], upper[k])).size() + blur);
                complementarity.note(place, product, objective_own, product / objective_scale);
                gap_doubt += y.size() * blur;
            }
        }
        for (j, residual) in self.stationarity.iter().enumerate() {
            let size = (self.gradient_sizes[j] + self.multiplier_sizes[j]).to_f64();
            let error = residual.size() + doubt * size;
            stationarity.note(Some(Place::Variable(j)), error, 1.0 + size, error / gradient_scale);
            // However exact the residuals, their products with a huge x can cancel by luck.
            gap_doubt += (doubt * size + T::ROUNDOFF * residual.size()) * self.values[j].size();
        }
        let difference = self.gap(lower, upper);
        let error = if self.objective.is_finite() { difference.size() + gap_doubt } else { f64::NAN };
        gap.note(None, error, objective_own, error / objective_scale);

        let primal_value = self.objective + self.constant;
        Certificate {
            residuals: worst.map(|worst| worst.0),
            primal_value: primal_value.to_f64(),
            dual_value: (primal_value - difference).to_f64(),
            unit: self.unit,
            ..Certificate::void(layout.clone(), tolerance)
        }
    }
}

//! Feature scaling: fitted on the training rows, kept in the model, and applied to whatever it predicts.

use crate::data::{Features, limits};
use crate::error::{InputError, Result};
use crate::memory;

/// How each feature is brought to a common size. A feature that is constant in training is left out. The features
/// that stand for categories are not scaled.
///
/// Sparse rows are not shifted where a shift cannot change the model, as with the linear and RBF kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scaling {
    /// The features as they are.
    #[default]
    None,
    /// Mean 0 and standard deviation 1, by the rows' own weights and not those of their classes.
    Standard,
    /// From −1 to 1, as LIBSVM's `svm-scale` does.
    Range,
    /// Divided by the largest size and never shifted.
    MaxAbs,
}

/// A fitted scaling: feature j becomes (xⱼ − shiftⱼ) · factorⱼ.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Scaler {
    pub(crate) shifts: Vec<f64>,
    pub(crate) factors: Vec<f64>,
}

impl Scaler {
    /// Looks only at rows with a weight above 0. `shift_matters` is false for a kernel that a shift leaves as it is.
    pub(crate) fn fit(scaling: Scaling, features: &Features, weights: &[f64], shift_matters: bool) -> Result<Self> {
        if features.columns() > limits::SCALED_FEATURES {
            let (count, limit) = (features.columns(), limits::SCALED_FEATURES);
            return Err(InputError::TooLarge(format!("{count} features to scale; the limit is {limit}")));
        }
        memory::ensure(features.columns() * (size_of::<Column>() + size_of::<[f64; 2]>()), format_args!("scaling"))?;
        let shifted = shift_matters || !features.is_sparse();
        Self::of_columns(scaling, &Column::all(features, weights), weights.iter().sum(), shifted)
    }

    /// The same from the statistics of rows with this `total` weight.
    pub(super) fn of_columns(scaling: Scaling, columns: &[Column], total: f64, shifted: bool) -> Result<Self> {
        let fit = |(j, column): (usize, &Column)| {
            let (shift, size) = match scaling {
                Scaling::Standard => (column.mean, column.deviation(total)),
                Scaling::Range => (column.low.midpoint(column.high), column.high.midpoint(-column.low)),
                _ => (0.0, column.high.max(-column.low)),
            };
            let factor = Some(1.0 / size).filter(|factor| factor.is_finite()).unwrap_or(0.0);
            if factor == 0.0 && column.varies() {
                let found = format!("from {:e} to {:e}, as feature {} is", column.low, column.high, j + 1);
                return Err(InputError::parameter(
                    "a feature that is scaled",
                    "of a size that doubles can square",
                    found,
                ));
            }
            Ok((if shifted { shift } else { 0.0 }, factor))
        };
        let (shifts, factors) = columns.iter().enumerate().map(fit).collect::<Result<_>>()?;
        Ok(Self { shifts, factors })
    }

    /// Leaves the features of categories at 0 and 1. Scaled, a rare category would outweigh every other feature.
    pub(crate) fn sparing(mut self, indicators: impl Iterator<Item = bool>) -> Self {
        indicators
            .enumerate()
            .filter(|feature| feature.1)
            .for_each(|(j, _)| (self.shifts[j], self.factors[j]) = (0.0, 1.0));
        self
    }

    /// How far scaling may round the rows with a weight above 0, as a share of a feature's range on them. Rows that
    /// lie close together, far from the others, lose their differences.
    pub(crate) fn rounding(&self, features: &Features, weights: &[f64]) -> f64 {
        let of_column = |(j, column): (usize, &Column)| {
            let [low, high] = [column.low, column.high].map(|end| (end - self.shifts[j]) * self.factors[j]);
            f64::EPSILON * high.max(-low).max(f64::MIN_POSITIVE) / (high - low)
        };
        let columns = Column::all(features, weights);
        columns.iter().enumerate().filter(|column| column.1.varies()).map(of_column).fold(0.0, f64::max)
    }

    /// What is taken off each feature.
    pub fn shifts(&self) -> &[f64] {
        &self.shifts
    }

    /// What each feature is then multiplied by.
    pub fn factors(&self) -> &[f64] {
        &self.factors
    }

    /// The scaled rows. Features that training never saw are left out, like the constant ones.
    pub(crate) fn apply(&self, features: &Features) -> Result<Features> {
        let columns = self.factors.len();
        if features.is_sparse() && self.shifts.iter().all(|&shift| shift == 0.0) {
            let scaled = |(j, value): (usize, f64)| self.factors.get(j).map(|factor| (j, value * factor));
            return Features::from_sparse_rows(columns, features.iter().map(|row| row.entries().filter_map(scaled)));
        }
        let size = features.rows().saturating_mul(columns);
        if size > limits::ENTRIES {
            return Err(InputError::TooLarge(format!(
                "shifted features would fill {size} entries; scale by the largest size"
            )));
        }
        let mut values = Vec::new();
        values.try_reserve_exact(size)?;
        for row in features.iter() {
            let scaled = |(j, (shift, factor)): (usize, (&f64, &f64))| (row.get(j) - shift) * factor;
            values.extend(self.shifts.iter().zip(&self.factors).enumerate().map(scaled));
        }
        Features::from_row_major(features.rows(), columns, values)
    }
}

/// Sums over the features.
pub(crate) struct Moments {
    pub variance: f64,
    pub squared_mean: f64,
    /// How many features are not constant.
    pub varying: usize,
}

pub(crate) fn moments(features: &Features, weights: &[f64]) -> Result<Moments> {
    memory::ensure(features.columns() * size_of::<Column>(), format_args!("measuring the features"))?;
    let (columns, total) = (Column::all(features, weights), weights.iter().sum::<f64>());
    Ok(Moments {
        variance: columns.iter().map(|column| column.squares / total).sum(),
        squared_mean: columns.iter().map(|column| column.mean.powi(2)).sum(),
        varying: columns.iter().filter(|column| column.varies()).count(),
    })
}

/// One feature's running statistics, by West's weighted update, which large offsets do not spoil.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Column {
    count: usize,
    weight: f64,
    mean: f64,
    squares: f64,
    low: f64,
    high: f64,
}

impl Default for Column {
    fn default() -> Self {
        Self { count: 0, weight: 0.0, mean: 0.0, squares: 0.0, low: f64::MAX, high: f64::MIN }
    }
}

impl Column {
    /// Those of each feature, over the rows with a weight above 0.
    fn all(features: &Features, weights: &[f64]) -> Vec<Self> {
        let rows = || features.iter().zip(weights.iter().copied()).filter(|row| row.1 > 0.0);
        let (count, total) = (rows().count(), weights.iter().sum::<f64>());
        let mut columns = vec![Self::default(); features.columns()];
        for (row, weight) in rows() {
            row.entries().for_each(|(j, value)| columns[j].add(value, weight));
        }
        columns.iter_mut().for_each(|column| column.add_zeros(count, total));
        columns
    }

    /// Adds the zeros that sparse rows leave out, given the count and the weight of all cells.
    pub fn add_zeros(&mut self, count: usize, total: f64) {
        if self.count < count {
            self.add(0.0, (total - self.weight).max(f64::MIN_POSITIVE));
        }
    }

    /// Adds those of other rows (Chan, Golub and LeVeque, 1979).
    pub fn merge(&mut self, other: &Self) {
        if other.count > 0 {
            let (low, high) = (self.low.min(other.low), self.high.max(other.high));
            self.add(other.mean, other.weight);
            *self =
                Self { count: self.count + other.count - 1, squares: self.squares + other.squares, low, high, ..*self };
        }
    }

    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The standard deviation of rows with this `total` weight.
    pub fn deviation(&self, total: f64) -> f64 {
        (self.squares / total).sqrt()
    }

    pub fn range(&self) -> (f64, f64) {
        (self.low, self.high)
    }

    fn varies(&self) -> bool {
        self.low < self.high
    }

    #[inline]
    pub fn add(&mut self, value: f64, weight: f64) {
        self.count += 1;
        self.weight += weight;
        let deviation = value - self.mean;
        self.mean += deviation * (weight / self.weight);
        self.squares += weight * deviation * (value - self.mean);
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
    }
}

//! The gap of a plane whose rows come in blocks. It is made of the same sums as that of a [`Solution`](super::Solution).

use super::Gap;
use super::evaluation::plane_scores;
use super::solution::Sums;
use crate::data::{Combination, Features};
use crate::problem::Dual;
use crate::vector::{dot, larger, smaller};

/// The sums over some rows, for one plane of a soft margin or a tube: w and then b.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Totals {
    sums: Sums,
    /// Σβᵢxᵢ.
    combination: Combination,
    /// The rows whose βᵢ is not 0.
    support: usize,
}

impl Totals {
    pub fn new(features: usize) -> Self {
        Self { sums: Sums::default(), combination: Combination::new(features), support: 0 }
    }

    /// Adds the rows `x` of the problem `dual`, with any `beta`. It is clipped to its bounds first.
    pub fn add_rows(&mut self, x: &Features, dual: &Dual, plane: &[f64], mut beta: Vec<f64>) {
        beta.iter_mut().enumerate().for_each(|(i, beta)| *beta = smaller(larger(*beta, dual.lower[i]), dual.upper[i]));
        let (scores, errors) = plane_scores(x, &plane[..x.columns()], 1);
        self.sums = self.sums.add(Sums::of(dual, [&beta, &scores, &errors], plane[x.columns()], 0.0, 1));
        self.combination.add_rows(x, 0, &beta);
        self.support += beta.iter().filter(|&&beta| beta != 0.0).count();
    }

    pub fn add(&mut self, other: &Self) {
        (self.sums, self.support) = (self.sums.add(other.sums), self.support + other.support);
        self.combination.add(&other.combination);
    }

    /// The gap of the `plane` that all rows were added with. Where β proves less than β = 0 does, that stands in for it.
    pub fn gap(&self, plane: &[f64]) -> Gap {
        let (weights, combination) = (&plane[..plane.len() - 1], self.combination.total());
        let (primal, miss) = (0.5 * dot(weights, weights) + self.sums.loss, self.sums.sum.abs());
        match self.sums.bound(self.sums.linear - 0.5 * dot(&combination, &combination), miss) {
            bound if bound > 0.0 => Gap::new(primal, bound).with_rounding(self.sums.rounding(1.0, miss)),
            _ => Gap::new(primal, 0.0).with_rounding(self.sums.rounding(1.0, 0.0)),
        }
    }

    /// The part of the gap that would be left if w were Σβᵢxᵢ.
    pub fn complementarity(&self, plane: &[f64]) -> f64 {
        self.sums.loss - self.sums.linear + dot(plane, &self.combination.total())
    }

    /// Σβᵢxᵢ and then Σβᵢ.
    pub fn combination(&self) -> Vec<f64> {
        self.combination.total().into_iter().chain([self.sums.sum]).collect()
    }

    /// Σβᵢ.
    pub fn imbalance(&self) -> f64 {
        self.sums.sum
    }

    /// Σ|βᵢ|.
    pub fn size(&self) -> f64 {
        self.sums.size
    }

    pub fn support(&self) -> usize {
        self.support
    }
}

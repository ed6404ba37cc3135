//! What a linear two-class problem can come to: a plane, or a proof that there is none.

use std::fmt;

use crate::{Gap, Interval, Plane, StopReason};

/// The end of a linear training run.
#[derive(Clone, Debug)]
pub(crate) enum Trained {
    /// The gap is within the tolerance.
    Optimal(Separator),
    /// The best plane so far, with its true gap.
    Stopped(StopReason, Separator),
    NotSeparable(Overlap),
    BudgetTooSmall(Shortfall),
}

/// A plane with its multipliers, and the gap between their values.
#[derive(Clone, Debug)]
pub(crate) struct Separator {
    pub(crate) plane: Plane,
    /// One for each row.
    pub(crate) alpha: Vec<f64>,
    /// Every bias that is optimal with this w. The plane has the middle one.
    pub(crate) biases: Interval,
    /// The price of slack: C, a budget's multiplier, or infinity.
    pub(crate) c: f64,
    pub(crate) gap: Gap,
    pub(crate) iterations: usize,
}

/// The proof that no plane separates two classes: a point in the convex hulls of both.
#[derive(Clone, Debug, PartialEq)]
pub struct Overlap {
    pub(crate) alpha: Vec<f64>,
    pub(crate) point: Vec<f64>,
    pub(crate) distance: f64,
}

impl Overlap {
    /// Each row's share in the point. The shares of each class sum to 1.
    pub fn alpha(&self) -> &[f64] {
        &self.alpha
    }

    /// The rows with a share, counted from 0. These alone cannot be separated.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.alpha.len()).filter(|&i| self.alpha[i] > 0.0).collect()
    }

    /// The point in both hulls. It is empty when the hulls meet in a kernel's feature space.
    pub fn point(&self) -> &[f64] {
        &self.point
    }

    /// How far apart the two classes' weighted means are, in the feature where that is most, as a share of its range.
    /// With a kernel: their distance in its feature space, as a share of the spread of the rows with a share.
    pub fn distance(&self) -> f64 {
        self.distance
    }
}

impl fmt::Display for Overlap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, distance) = (self.rows().len(), self.distance);
        write!(f, "the classes are not separable: on {rows} rows their convex hulls meet, to within {distance:.1e}")
    }
}

/// The proof that no plane keeps within a slack budget.
#[derive(Clone, Debug, PartialEq)]
pub struct Shortfall {
    pub(crate) budget: f64,
    pub(crate) least: Gap,
    pub(crate) alpha: Vec<f64>,
}

impl Shortfall {
    /// The least budget that works: the slack of a plane that was found.
    pub fn least_budget(&self) -> f64 {
        self.least.primal()
    }

    /// That budget, beside the bound that [`alpha`](Self::alpha) proves.
    pub fn gap(&self) -> Gap {
        self.least
    }

    /// Multipliers with 0 ≤ αᵢ ≤ sᵢ, Σαᵢyᵢ = 0 and Σαᵢyᵢxᵢ = 0. Every plane has a slack of at least Σαᵢ.
    pub fn alpha(&self) -> &[f64] {
        &self.alpha
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the slack budget {} is too small: the least that works is {}", self.budget, self.least_budget())
    }
}

//! The reverse derivative: the gradient of a loss in x gives its gradient in all the data.
//!
//! With (u, v) the response to slopes = ∂loss/∂x and sides = ∂loss/∂multipliers,
//!
//! ```text
//! ∂q = −u,      ∂P = −½(uxᵀ + xuᵀ),      ∂A = −yuᵀ − vxᵀ,      ∂sides = v.
//! ```
//!
//! The optimal value needs no solve, since it moves as the Lagrangian does: ∂q = x, ∂P = ½xxᵀ, ∂A = yxᵀ and ∂sides = −y.

use std::sync::Arc;

use super::response::{Linearised, NULL_SHARE};
use super::{Cause, Derivative, Doubt};
use crate::error::Error;
use crate::linalg::vector::zeros;
use crate::linalg::{Matrix, Operator, validate};
use crate::problem::Place;

/// The gradient of one number in all of a problem's data.
///
/// The gradient in an equality's one side is given at the side on which its multiplier acts, and is zero at the other.
#[derive(Clone, Debug)]
pub struct Gradient {
    /// x and the multipliers.
    point: Arc<[Vec<f64>; 2]>,
    linear: Vec<f64>,
    /// The shares of `linear` that are −u in the gradient in P, and in that in A.
    shares: [f64; 2],
    /// The bounds', then the rows'.
    sides: Vec<f64>,
    lower: Vec<f64>,
    upper: Vec<f64>,
    residual: f64,
    doubts: Vec<Doubt>,
}

impl Gradient {
    /// In q.
    pub fn linear(&self) -> &[f64] {
        &self.linear
    }

    /// In P, on the pattern of this matrix, such as [`Qp::quadratic`](crate::Qp::quadratic). It is symmetric.
    ///
    /// # Errors
    ///
    /// If the pattern has not the shape of P.
    pub fn quadratic(&self, pattern: &Matrix<'_>) -> Result<Matrix<'static>, Error> {
        Error::check_size("the number of rows of P's pattern", self.linear.len(), pattern.shape().0)?;
        Error::check_size("the number of columns of P's pattern", self.linear.len(), pattern.shape().1)?;
        Ok(pattern.with_entries(|i, j| self.quadratic_entry(i, j)))
    }

    /// In the rows of A from number `first` on, on the pattern of this matrix, such as one of [`Qp::blocks`](crate::Qp::blocks).
    ///
    /// # Errors
    ///
    /// If the pattern does not fit into A.
    pub fn rows(&self, first: usize, pattern: &Matrix<'_>) -> Result<Matrix<'static>, Error> {
        let ((height, width), room) = (pattern.shape(), self.row_sides().len().saturating_sub(first));
        Error::check_size(
            format_args!("the number of rows of the pattern from row {first} on"),
            height.min(room),
            height,
        )?;
        Error::check_size("the number of columns of the rows' pattern", self.linear.len(), width)?;
        Ok(pattern.with_entries(|i, j| self.row_entry(first + i, j)))
    }

    /// In one entry of P, stored or not. If entry (j, i) moves with it, the gradient in the pair is twice this.
    ///
    /// # Panics
    ///
    /// If P has no such entry.
    #[inline]
    pub fn quadratic_entry(&self, i: usize, j: usize) -> f64 {
        let x = &self.point[0];
        0.5 * self.shares[0] * (self.linear[i] * x[j] + x[i] * self.linear[j])
    }

    /// In one entry of A, stored or not.
    ///
    /// # Panics
    ///
    /// If A has no such entry.
    #[inline]
    pub fn row_entry(&self, i: usize, j: usize) -> f64 {
        let ([x, multipliers], k) = (&*self.point, self.linear.len() + i);
        self.shares[1] * multipliers[k] * self.linear[j] - self.sides[k] * x[j]
    }

    /// In both sides of each row at once: in b for Ax = b, in h for Gx ≤ h, and in −h for a cone's Gx + h.
    pub fn row_sides(&self) -> &[f64] {
        &self.sides[self.linear.len()..]
    }

    /// In the rows' lower sides.
    pub fn row_lower(&self) -> &[f64] {
        &self.lower[self.linear.len()..]
    }

    /// In the rows' upper sides.
    pub fn row_upper(&self) -> &[f64] {
        &self.upper[self.linear.len()..]
    }

    /// In the variables' lower bounds.
    pub fn lower(&self) -> &[f64] {
        &self.lower[..self.linear.len()]
    }

    /// In the variables' upper bounds.
    pub fn upper(&self) -> &[f64] {
        &self.upper[..self.linear.len()]
    }

    /// The residual of the linear system, as a share of its right-hand side, both in natural units.
    pub fn residual(&self) -> f64 {
        self.residual
    }

    /// Whether this is the gradient, but for the data of the [`redundant`](Self::redundant) constraints.
    pub fn holds(&self) -> bool {
        Doubt::are_harmless(&self.doubts)
    }

    /// The active bounds and rows that depend on each other. x has a kink in the data of any one of them, so the gradient
    /// in that data holds only along changes that keep them dependent.
    pub fn redundant(&self) -> &[Place] {
        self.doubts.iter().find(|doubt| doubt.cause() == Cause::Redundant).map_or(&[], Doubt::places)
    }

    /// Why it may not be.
    pub fn doubts(&self) -> &[Doubt] {
        &self.doubts
    }
}

impl Derivative {
    /// The gradient in the data of a loss whose gradient in x is `dx`.
    ///
    /// # Errors
    ///
    /// If `dx` has the wrong length, or an entry that is not finite.
    #[doc(alias = "vjp", alias = "adjoint")]
    pub fn reverse(&mut self, dx: &[f64]) -> Result<Gradient, Error> {
        self.reverse_with_multipliers(dx, &zeros(self.stated.rows()), &zeros(self.stated.variables))
    }

    /// The same for a loss that also reads the rows' multipliers y and the bounds' z.
    ///
    /// # Errors
    ///
    /// If a vector has the wrong length, or an entry that is not finite.
    pub fn reverse_with_multipliers(&mut self, dx: &[f64], dy: &[f64], dz: &[f64]) -> Result<Gradient, Error> {
        let n = self.stated.variables;
        validate::vector("the gradient in x", dx, n)?;
        validate::vector("the gradient in the rows' multipliers", dy, self.stated.rows())?;
        validate::vector("the gradient in the bounds' multipliers", dz, n)?;
        let (mut slopes, mut sides) = (dx.to_vec(), zeros(self.point.values.len()));
        slopes.resize(self.linearised.qp.variable_count(), 0.0);
        self.sources.iter().zip(dz.iter().chain(dy)).for_each(|(&k, &entry)| sides[k] = entry);
        let response = self.linearised.respond(&slopes, &sides, 0.0);
        let linear = response.change.values[..n].iter().map(|u| 0.0 - self.sense * u).collect();
        let (sides, doubts) = (self.stated_part(&response.change.multipliers), self.doubts_of(&response));
        Ok(self.gradient(linear, [1.0, self.sense], sides, response.residual, doubts))
    }

    /// The gradient of the optimal value, in its own sense. If the derivative is smoothed, that value includes the barrier.
    ///
    /// It needs x to be unique, but a kink of x does no harm.
    ///
    /// # Errors
    ///
    /// If a second factor, which weakly active constraints call for, would pass the limit of memory.
    pub fn objective_gradient(&self) -> Result<Gradient, Error> {
        let mut doubts = self.doubts.clone();
        if !self.degeneracy.kinks.is_empty() && self.degeneracy.curved_kinks.is_empty() && self.is_unique_at_kinks()? {
            doubts.retain(|doubt| doubt.cause() != Cause::WeaklyActive);
        }
        let sides = self.stated_point[1].iter().map(|multiplier| 0.0 - self.sense * multiplier).collect();
        Ok(self.gradient(self.x().to_vec(), [0.5, 0.0], sides, self.point_residual, doubts))
    }

    /// Whether no stated variable has a flat direction even when the weak sides are let go.
    fn is_unique_at_kinks(&self) -> Result<bool, Error> {
        let Linearised { qp, units, activity, .. } = &self.linearised;
        let mut activity = activity.clone();
        self.degeneracy.weak.iter().for_each(|&k| activity.weights[k] = 0.0);
        let mut released = Linearised::new(qp.clone(), units.clone(), activity, &self.settings)?;
        Ok(released.null_direction().is_none_or(|null| {
            let [values, multipliers] = released.sizes(&null);
            units.largest_value(&null.values[..self.stated.variables]) <= NULL_SHARE * values.max(multipliers)
        }))
    }

    fn gradient(
        &self,
        linear: Vec<f64>,
        shares: [f64; 2],
        mut sides: Vec<f64>,
        residual: f64,
        doubts: Vec<Doubt>,
    ) -> Gradient {
        // The variables of a cone have multipliers, but no bounds.
        let on_variables = self.stated.cones.iter().filter(|block| block.span.start < self.stated.variables);
        on_variables.for_each(|block| sides[block.span.clone()].fill(0.0));
        let upper_shares = self.sources.iter().map(|&k| self.linearised.activity.upper_shares[k]);
        let split = |(&side, share): (&f64, f64)| ((1.0 - share) * side + 0.0, share * side + 0.0);
        let (lower, upper) = sides.iter().zip(upper_shares).map(split).unzip();
        Gradient { point: self.stated_point.clone(), linear, shares, sides, lower, upper, residual, doubts }
    }
}

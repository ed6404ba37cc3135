//! The homogeneous embedding (Ye, Todd and Mizuno, 1994; Andersen and Ye, 1999). It multiplies the problem's data by a
//! new unknown τ, and pairs that with κ:
//!
//! ```text
//! gap + κ = 0,      τκ = μ.
//! ```
//!
//! A step that shrinks τ enlarges the whole iterate. So a start that was too small grows, where it would have jammed.
//! The iterate is divided by τ after each step and κ is reset to μ, so any step may use the embedding or leave it out.

use super::{Direction, Iterate};
use crate::linalg::Scalar;
use crate::linalg::vector::{add_scaled, dot};
use crate::problem::Layout;

/// The embedding costs a solve. A step uses it if removing the residuals takes this share of the products.
const CRAMPED: f64 = 0.1;

#[derive(Debug)]
pub(super) struct Embedding<T> {
    /// What Δτ = 1 adds to a direction, and the rate at which that lowers gap + κ.
    pub along: Direction<T>,
    rate: f64,
    /// The target of τκ in the next solve.
    pub target: f64,
}

impl<T: Scalar> Embedding<T> {
    pub fn new(layout: &Layout) -> Self {
        Self { along: Direction::new(layout), rate: 0.0, target: 0.0 }
    }

    /// Completes `along` from the solve that removes the residuals and twice the products. That fails if rounding has
    /// spoilt the solve.
    pub fn prepare(&mut self, iterate: &Iterate<T>) -> bool {
        (self.rate, self.target) = (iterate.norms.complementarity + iterate.norms.mu - work(iterate, &self.along), 0.0);
        self.along.add_iterate(1.0, iterate);
        self.rate > 0.0
    }

    /// Gives its Δτ and Δκ to a direction that removes this `share` of the residuals.
    pub fn extend(&self, iterate: &Iterate<T>, share: f64, direction: &mut Direction<T>) {
        let (kappa, [s, z]) = (iterate.norms.mu, iterate.conic_pair());
        let in_sides = dot(&iterate.z, &direction.s) + dot(&iterate.s, &direction.z);
        let products = in_sides.to_f64() + dot(z, &direction.conic[0]) + dot(s, &direction.conic[1]);
        let excess = work(iterate, direction) + products + share * (iterate.norms.complementarity + kappa);
        let tau = (excess + self.target - kappa) / self.rate;
        direction.embedding = [tau, self.target - kappa * (1.0 + tau)];
        direction.add(tau, &self.along);
    }
}

/// Whether the plain `predictor` shows that the optimum lies beyond the iterate's reach.
pub(super) fn is_cramped<T: Scalar>(iterate: &Iterate<T>, predictor: &Direction<T>) -> bool {
    work(iterate, predictor) < -CRAMPED * iterate.norms.complementarity
}

/// The residuals times the changes of their unknowns: how far a direction moves the gap beside the products.
fn work<T: Scalar>(iterate: &Iterate<T>, direction: &Direction<T>) -> f64 {
    let equalities = iterate.sides.equalities.iter().zip(&iterate.equality_residuals);
    let in_equalities = equalities.fold(T::zero(), |total, (&(k, _), &residual)| total + direction.xy[k] * residual);
    (dot(&iterate.stationarity, &direction.xy) - dot(&iterate.side_residuals, &direction.z) - in_equalities).to_f64()
}

impl<T: Scalar> Direction<T> {
    fn add(&mut self, factor: f64, other: &Self) {
        for (own, other) in [(&mut self.xy, &other.xy), (&mut self.s, &other.s), (&mut self.z, &other.z)] {
            add_scaled(own, T::of(factor), other);
        }
        self.conic.iter_mut().zip(&other.conic).for_each(|(own, other)| add_scaled(own, factor, other));
    }

    /// Adds a multiple of the slacks and their multipliers.
    pub(super) fn add_iterate(&mut self, factor: f64, iterate: &Iterate<T>) {
        add_scaled(&mut self.s, T::of(factor), &iterate.s);
        add_scaled(&mut self.z, T::of(factor), &iterate.z);
        self.conic.iter_mut().zip(&iterate.conic).for_each(|(own, other)| add_scaled(own, factor, other));
    }
}

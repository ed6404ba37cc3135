//! Problems that settle what the iterates left open. They reuse the problem's own Newton system, whatever it is.

use super::quadratic::Quadratic;
use super::{Evaluation, Model, Scaling};
use crate::certificate::{Measures, Residual};
use crate::scalar::{Real, Scalar};
use crate::vector::update;
use crate::{Certificate, Condition, Error, Factored, NewtonSystem, Tolerance};

/// The weight that makes H vanish beside any diagonal.
const VANISHING: f64 = 1e-60;

/// The constraints alone, with no objective. Its optimum is any feasible point, and its multipliers, with no
/// gradient to balance, are a proof of infeasibility as soon as they grow.
pub(super) struct Feasibility<'a, 'b, T: Scalar> {
    pub inner: &'a mut Quadratic<'b, T>,
    /// Room for both diagonals.
    pub diagonal: Vec<T>,
}

/// [εH + Dx, Jᵀ; J, −Dz] is [H + Dx/ε, Jᵀ; J, −εDz] with its blocks scaled, so the seam needs no weight for H.
impl<T: Scalar> NewtonSystem<T> for Feasibility<'_, '_, T> {
    fn factor(&mut self, dx: &[T], dz: &[T]) -> Factored {
        let (weight, (scaled_dx, scaled_dz)) = (T::of(VANISHING), self.diagonal.split_at_mut(dx.len()));
        update(scaled_dx, [dx], |_, [dx]| dx / weight);
        update(scaled_dz, [dz], |_, [dz]| dz * weight);
        self.inner.system.factor(scaled_dx, scaled_dz)
    }

    fn solve(&mut self, rhs: &mut [T]) {
        let (n, weight) = (self.inner.qp.variable_count(), T::of(VANISHING));
        update(&mut rhs[..n], [], |entry, []| entry / weight);
        self.inner.system.solve(rhs);
        update(&mut rhs[n..], [], |entry, []| entry * weight);
    }

    fn multiply(&mut self, x: &[T], y: &[T], hx: &mut [T], jx: &mut [T], jty: &mut [T]) {
        self.inner.system.multiply(x, y, hx, jx, jty);
        hx.fill(T::zero());
    }

    fn solves_per_factor(&self) -> f64 {
        self.inner.system.solves_per_factor()
    }
}

impl<T: Scalar> Model<T> for Feasibility<'_, '_, T> {
    fn sides(&self) -> (&[T], &[T]) {
        self.inner.sides()
    }

    fn system(&mut self) -> &mut dyn NewtonSystem<T> {
        self
    }

    fn evaluate(&mut self, y: &[T], at: &mut Evaluation<T>) -> Result<(), Error> {
        let (x, rows) = at.values.split_at_mut(at.gradient.len());
        self.multiply(x, y, &mut at.gradient, rows, &mut at.pull);
        at.objective = T::zero();
        Ok(())
    }

    /// Only the primal residual counts.
    fn certify(&mut self, x: &[T], _multipliers: &[T]) -> Result<Certificate, Error> {
        let Quadratic { qp, audit, tolerance, .. } = &mut *self.inner;
        self.diagonal.fill(T::zero());
        Ok(audit.certify_feasible(qp, x, &self.diagonal, *tolerance))
    }

    fn measures(&self) -> &Measures<T> {
        self.inner.measures()
    }

    fn refute(&mut self, x: &[T], y: &[T], scaling: &Scaling<T>) -> bool {
        self.inner.refute(x, y, scaling)
    }
}

//! Phase I of a QP: the constraints with another objective, in natural units.
//!
//! ```text
//! nearest point     minimise ½‖x‖²   subject to   lower ≤ Ax ≤ upper
//! least violation   minimise ½‖e‖²   subject to   lower ≤ Ax − e ≤ upper
//! ```
//!
//! The second always has an interior and an optimum, and its multipliers there are e. If e is not zero, it is a Farkas
//! certificate. Both reuse the QP's own Newton system, whatever that is.

use super::{Evaluation, Model, QpModel};
use crate::cone::{Basis, Block};
use crate::equilibration::Scaling;
use crate::error::Error;
use crate::kkt::{Factored, NewtonSystem};
use crate::linalg::Scalar;
use crate::linalg::vector::{dot, update, zeros};

/// The weight that makes H vanish beside any diagonal.
pub(crate) const VANISHING: f64 = 1e-60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PhaseOne {
    NearestPoint,
    LeastViolation,
}

pub(crate) struct PhaseOneModel<'a, T: Scalar> {
    inner: QpModel<'a, T>,
    kind: PhaseOne,
    /// The objective's diagonal Hessian, then each row's violation for each unit of its multiplier.
    weights: Vec<T>,
    work: Vec<T>,
}

impl<'a, T: Scalar> PhaseOneModel<'a, T> {
    pub fn new(inner: QpModel<'a, T>, scaling: &Scaling<T>, kind: PhaseOne) -> Self {
        let (n, size) = (inner.qp.variable_count(), scaling.units.len());
        let (mut weights, curvature) = (zeros(size), T::of(scaling.curvature));
        match kind {
            // The Schur complement has no room for other weights, so any feasible point must do.
            _ if inner.qp.has_semidefinite_cones() => {}
            PhaseOne::NearestPoint => {
                update(&mut weights[..n], [&scaling.inverses], |_, [scale]| curvature * scale * scale);
            }
            PhaseOne::LeastViolation => {
                update(&mut weights[n..], [&scaling.units[n..]], |_, [unit]| unit * unit / curvature);
            }
        }
        // The cones' basis has no room for other weights.
        let in_cones = inner.qp.layout.cones.iter().flat_map(|block| block.span.clone().chain(block.spare_row));
        in_cones.for_each(|k| weights[k] = T::zero());
        Self { inner, kind, weights, work: zeros(size) }
    }
}

/// [εH + Dx, Jᵀ; J, −Dz] is [H + Dx/ε, Jᵀ; J, −εDz] with its blocks scaled, so the system needs no weight for H.
impl<T: Scalar> NewtonSystem<T> for PhaseOneModel<'_, T> {
    fn factor(&mut self, dx: &[T], dz: &[T]) -> Factored {
        self.factor_in(&Basis::default(), dx, dz)
    }

    fn factor_in(&mut self, basis: &Basis, dx: &[T], dz: &[T]) -> Factored {
        let (vanishing, (top, bottom)) = (T::of(VANISHING), self.work.split_at_mut(dx.len()));
        update(top, [dx, &self.weights], |_, [dx, weight]| (dx + weight) / vanishing);
        update(bottom, [dz, &self.weights[dx.len()..]], |_, [dz, weight]| (dz + weight) * vanishing);
        self.inner.system.factor_in(basis, top, bottom)
    }

    fn solve(&mut self, rhs: &mut [T]) {
        let (n, vanishing) = (self.inner.qp.variable_count(), T::of(VANISHING));
        update(&mut rhs[..n], [], |entry, []| entry / vanishing);
        self.inner.system.solve(rhs);
        update(&mut rhs[n..], [], |entry, []| entry * vanishing);
    }

    fn multiply(&mut self, x: &[T], y: &[T], hx: &mut [T], jx: &mut [T], jty: &mut [T]) {
        self.inner.system.multiply(x, y, hx, jx, jty);
        update(hx, [x, &self.weights], |_, [x, weight]| weight * x);
        update(jx, [y, &self.weights[x.len()..]], |jx, [y, weight]| jx - weight * y);
    }

    fn solves_per_factor(&self) -> f64 {
        self.inner.system.solves_per_factor()
    }
}

impl<T: Scalar> Model<T> for PhaseOneModel<'_, T> {
    fn sides(&self) -> (&[T], &[T]) {
        self.inner.sides()
    }

    fn cones(&self) -> &[Block] {
        &self.inner.qp.layout.cones
    }

    fn system(&mut self) -> &mut dyn NewtonSystem<T> {
        self
    }

    fn evaluate(&mut self, y: &[T], at: &mut Evaluation<T>) -> Result<(), Error> {
        let (x, rows) = at.values.split_at_mut(at.gradient.len());
        self.multiply(x, y, &mut at.gradient, rows, &mut at.jty);
        update(&mut self.work[x.len()..], [y, &self.weights[x.len()..]], |_, [y, weight]| weight * y);
        at.objective = T::of(0.5) * (dot(x, &at.gradient) + dot(y, &self.work[x.len()..]));
        Ok(())
    }

    fn qp_system(&mut self) -> Option<&mut dyn NewtonSystem<T>> {
        self.inner.qp_system()
    }

    fn minimises_violation(&self) -> bool {
        self.kind == PhaseOne::LeastViolation
    }
}

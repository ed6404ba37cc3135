//! Which sides and cones are held, released or loose. Their weights at the iterate tell.

use super::Projection;
use super::settle::align;
use crate::cone::semidefinite::make_complementary;
use crate::kkt::HUGE;
use crate::linalg::Scalar;
use crate::linalg::vector::{largest_weighted, peak};
use crate::method::interior_point::newton::Newton;

/// A weight this far from the typical one shows which of a slack and its multiplier tends to zero.
const CLEAR: f64 = 1e3;
/// A cone's directions are held or released together if their weights are within this factor.
const ALIKE: f64 = 30.0;
/// A loose weight stays within this factor of the typical one. The regularisation is its inverse, squared.
pub(super) const LOOSEST: f64 = 1e4;
/// A matrix has no weights of its own to hold or release. It is scaled where SZ is this share of their sizes' product.
const NEAR_THE_FACE: f64 = 1e-10;

/// What becomes of a bound or a row. A sign is −1 for the lower side and +1 for the upper one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Equal,
    Held(f64),
    Loose(f64),
    Released,
    InCone,
}

/// The same for a cone, whose stiffest directions can be held while its softest are released.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ConeRole {
    /// The least and the greatest of its weights.
    pub softest: f64,
    pub stiffest: f64,
    pub is_held: bool,
    pub is_released: bool,
    /// Whether s is kept on the boundary, and z along the normal there.
    pub is_aligned: bool,
    /// The sizes of a semidefinite cone's S and Z, in natural units. Only such a cone has them.
    pub matrix_sizes: Option<[f64; 2]>,
}

impl ConeRole {
    pub fn is_at_apex(self) -> bool {
        self.is_held && self.softest > CLEAR
    }

    pub fn is_aligned_matrix(self) -> bool {
        self.is_aligned && self.matrix_sizes.is_some()
    }

    pub fn is_idle(self) -> bool {
        self.is_released && self.stiffest < CLEAR.recip()
    }

    pub fn weight(self, own: f64) -> f64 {
        match () {
            () if self.matrix_sizes.is_some() => own,
            () if self.is_at_apex() => HUGE,
            () if self.is_idle() => 0.0,
            () if self.is_held && own * ALIKE >= self.stiffest && own > self.softest => HUGE,
            () if self.is_released && own <= self.softest * ALIKE && own < self.stiffest => 0.0,
            () if self.is_aligned => own,
            () => loose(own),
        }
    }
}

pub(super) fn loose(weight: f64) -> f64 {
    weight.clamp(LOOSEST.recip(), LOOSEST)
}

impl<T: Scalar> Projection<'_, '_, T> {
    /// Scales the cones at the pair in `work`, and notes their weights.
    pub(super) fn weigh_cones(&mut self) -> bool {
        let (Newton { cones, kkt, .. }, [primal, dual]) = (&mut *self.newton, self.magnitudes);
        let is_scaled = cones.update_scaling([&self.work[0], &self.work[1]], &self.scaling.units, &mut kkt.basis);
        for (number, (block, role)) in self.iterate.cones.iter().zip(&mut self.cone_roles).enumerate() {
            (role.softest, role.stiffest) = (f64::INFINITY, 0.0);
            for k in block.span.clone().chain(block.spare_row) {
                self.weights[k] = kkt.basis.weights[k] * self.units[k] * self.units[k] * primal / dual;
                (role.softest, role.stiffest) = (role.softest.min(self.weights[k]), role.stiffest.max(self.weights[k]));
            }
            if block.is_semidefinite() && is_scaled {
                [role.softest, role.stiffest] =
                    kkt.basis.congruences[number].extremes.map(|weight| weight * primal / dual);
                let [s, z] = self.work.each_ref().map(|part| &part[block.span.clone()]);
                let units = &self.units[block.span.clone()];
                role.matrix_sizes = Some([peak([s, units], |[s, unit]| s / unit), largest_weighted(z, units)]);
            }
        }
        is_scaled
    }

    /// Holds and releases whatever is clear.
    pub(super) fn guess_face(&mut self) -> bool {
        for (role, &weight) in self.roles.iter_mut().zip(&self.weights) {
            match *role {
                Role::Loose(sign) if weight > CLEAR => *role = Role::Held(sign),
                Role::Loose(_) if weight < CLEAR.recip() => *role = Role::Released,
                _ => {}
            }
        }
        // The weights of a cone give the boundary's curvature only on the central path, so z moves there first.
        let none = vec![0.0; self.work[0].len()];
        self.newton.cones.set_corrector_target(1.0, [&none, &none], 0.0);
        for (block, role) in self.iterate.cones.iter().zip(&mut self.cone_roles) {
            let (span, (is_stiff, is_soft)) =
                (block.span.clone(), (role.stiffest > CLEAR, role.softest < CLEAR.recip()));
            let is_between = |&weight: &f64| role.softest * CLEAR < weight && weight * CLEAR < role.stiffest;
            let is_curved = block.cone.is_symmetric() || self.weights[span.clone()].iter().any(is_between);
            role.is_aligned = is_stiff && is_soft && is_curved;
            role.is_held = role.is_aligned || role.softest > CLEAR;
            role.is_released = role.is_aligned || role.stiffest < CLEAR.recip();
            if let (true, Some(sizes)) = (role.is_aligned, role.matrix_sizes) {
                let pair = self.work.each_mut().map(|part| &mut part[span.clone()]);
                make_complementary(pair, &self.units[span], sizes, NEAR_THE_FACE);
            } else if role.is_aligned {
                align(&mut self.work[1][span.clone()], &self.newton.cones.target[span.clone()], &self.units[span]);
            }
        }
        self.weigh_cones()
    }
}

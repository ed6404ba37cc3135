//! After a step, putting back whatever has left its cone, and changing its role.

use super::roles::Role;
use super::{Projection, ROUNDOFFS};
use crate::cone::Block;
use crate::cone::semidefinite::make_complementary;
use crate::linalg::{Real, Scalar};
use crate::method::interior_point::Evaluation;

/// A number that has fallen to this share of its largest size is on its way to zero, and is made so.
const VANISHED: f64 = 1e-6;

impl<T: Scalar> Projection<'_, '_, T> {
    /// Puts every value and every multiplier into its cone, and evaluates the problem there.
    pub(super) fn settle(&mut self) -> bool {
        let (n, size) = (self.at.gradient.len(), self.roles.len());
        for k in 0..size {
            match k < n {
                true if self.roles[k] == Role::Equal => {}
                true => {
                    self.at.values[k] =
                        vanishing(self.at.values[k], &mut self.peaks[0][k], self.floors[0] * self.units[k])
                }
                false => {
                    self.multipliers[k] =
                        vanishing(self.multipliers[k], &mut self.peaks[1][k], self.floors[1] / self.units[k])
                }
            }
        }
        (0..n).for_each(|j| self.settle_value(j));
        (n..size).for_each(|k| self.settle_multiplier(k));
        if !self.settle_aligned_matrices() {
            return false;
        }
        self.settle_slacks_of_cones();
        if self.proposer.model.evaluate(&self.multipliers[n..], &mut self.at).is_err() {
            return false;
        }
        (n..size).for_each(|k| self.settle_value(k));
        for j in 0..n {
            self.multipliers[j] = -(self.at.gradient[j] + self.at.jty[j]);
            self.settle_multiplier(j);
        }
        self.settle_multipliers_of_cones();
        self.at.objective.is_finite()
    }

    fn settle_value(&mut self, k: usize) {
        let ((lower, upper), value) = (self.proposer.model.sides(), self.at.values[k] - self.offsets[k]);
        if matches!(self.roles[k], Role::Loose(_) | Role::Released) && (value < lower[k] || value > upper[k]) {
            (self.roles[k], self.faults) = (Role::Held(if value < lower[k] { -1.0 } else { 1.0 }), self.faults + 1);
        }
        if let (Role::Held(sign), true) = (self.roles[k], k < self.at.gradient.len()) {
            self.at.values[k] = self.side(k, sign);
        }
    }

    fn settle_multiplier(&mut self, k: usize) {
        if let Role::Held(sign) | Role::Loose(sign) = self.roles[k]
            && sign * self.multipliers[k].to_f64() < 0.0
        {
            (self.roles[k], self.faults) = (Role::Released, self.faults + 1);
        }
        if self.roles[k] == Role::Released {
            self.multipliers[k] = T::zero();
        }
    }

    /// Makes S and Z complementary, and leaves Z in `work`. Moving both at once keeps the move as small as rounding.
    fn settle_aligned_matrices(&mut self) -> bool {
        let n = self.at.gradient.len();
        let mut aligned =
            self.iterate.cones.iter().zip(&self.cone_roles).filter(|(_, role)| role.is_aligned_matrix()).peekable();
        (aligned.peek().is_none() || self.proposer.model.evaluate(&self.multipliers[n..], &mut self.at).is_ok())
            && aligned.all(|(Block { span, .. }, role)| {
                let (Evaluation { values, gradient, jty, .. }, [s, z]) = (&mut self.at, &mut self.work);
                span.clone().for_each(|j| (s[j], z[j]) = (values[j].to_f64(), (gradient[j] + jty[j]).to_f64()));
                let (pair, sizes) =
                    ([&mut s[span.clone()], &mut z[span.clone()]], role.matrix_sizes.unwrap_or_default());
                let is_made = make_complementary(pair, &self.units[span.clone()], sizes, 0.0);
                span.clone().for_each(|j| values[j] = T::of(s[j]));
                is_made
            })
    }

    fn settle_slacks_of_cones(&mut self) {
        let cones = self.iterate.cones.iter().zip(&mut self.cone_roles);
        for (Block { cone, span, .. }, role) in cones.filter(|(_, role)| !role.is_aligned_matrix()) {
            let (x, s) = (&mut self.at.values[span.clone()], &mut self.work[0][span.clone()]);
            s.iter_mut().zip(&*x).for_each(|(s, x)| *s = x.to_f64());
            let is_outside = !role.is_aligned && cone.violation(s).share > ROUNDOFFS * T::ROUNDOFF;
            self.faults += usize::from(is_outside && !std::mem::replace(&mut role.is_held, true));
            if role.is_at_apex() {
                s.fill(0.0);
            } else if is_outside || role.is_aligned {
                cone.move_to_boundary(s, &self.units[span.clone()]);
            }
            x.iter_mut().zip(&*s).for_each(|(x, &s)| *x = T::of(s));
        }
    }

    fn settle_multipliers_of_cones(&mut self) {
        let (mut normal, [slacks, multipliers]) = (Vec::new(), &mut self.work);
        for (Block { cone, span, .. }, role) in self.iterate.cones.iter().zip(&mut self.cone_roles) {
            let z = &mut multipliers[span.clone()];
            if role.is_aligned_matrix() {
                span.clone().zip(&*z).for_each(|(j, &z)| self.multipliers[j] = T::of(-z));
                continue;
            }
            // A matrix cannot be put back cheaply, so it starts from the iterate's Z and leaves the residual to the step.
            let keeps_own = role.matrix_sizes.is_some() && !self.has_stepped;
            for (z, j) in z.iter_mut().zip(span.clone()) {
                let multiplier = if keeps_own { T::of(-*z) } else { self.multipliers[j] };
                *z = -vanishing(multiplier, &mut self.peaks[1][j], self.floors[1] / self.units[j]).to_f64();
            }
            if role.is_aligned {
                normal.resize(z.len(), 0.0);
                cone.normal(&slacks[span.clone()], &mut normal);
                role.is_aligned = align(z, &normal, &self.units[span.clone()]);
            }
            let is_outside = !role.is_aligned && cone.dual().violation(z).share > ROUNDOFFS * T::ROUNDOFF;
            self.faults += usize::from(is_outside && !std::mem::replace(&mut role.is_released, true));
            if role.is_idle() {
                z.fill(0.0);
            } else if is_outside {
                normal.clear();
                normal.extend(self.units[span.clone()].iter().map(|unit| unit.recip()));
                cone.dual().move_to_boundary(z, &normal);
            }
            span.clone().zip(&*z).for_each(|(j, &z)| self.multipliers[j] = T::of(-z));
        }
    }
}

/// Replaces multipliers by the nearest multiple of `direction` if that is positive, and says whether it is.
pub(super) fn align(z: &mut [f64], direction: &[f64], units: &[f64]) -> bool {
    let product = |v: &[f64]| v.iter().zip(direction).zip(units).map(|((v, d), unit)| v * unit * d * unit).sum::<f64>();
    let factor = product(z) / product(direction);
    if factor > 0.0 {
        z.iter_mut().zip(direction).for_each(|(z, direction)| *z = factor * direction);
    }
    factor > 0.0
}

/// The number, or zero if it has all but vanished since its `peak`, or is under the `floor`.
fn vanishing<T: Scalar>(number: T, peak: &mut f64, floor: f64) -> T {
    *peak = peak.max(number.size());
    if number.size() < floor.max(VANISHED * *peak) { T::zero() } else { number }
}

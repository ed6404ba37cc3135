//! Making proofs from iterates that are running away. The runaway part is the proof, and the rest is noise: small
//! entries are dropped, and what then nearly holds is projected onto what holds exactly.
//!
//! A proof within the tolerance shows only that there is no answer of moderate size: a ridge of 1e-9 passes for flat.
//! So only a *sharp* proof, whose sums cancel nearly to rounding, ends the loop. A *blunt* one waits for a stall.

use super::auxiliary::VANISHING;
use super::newton::HUGE;
use super::{End, Scaling};
use crate::certificate::signed;
use crate::problem::Operator;
use crate::scalar::{Real, Scalar};
use crate::vector::{largest_weighted, sum, update, zeros};
use crate::{Factored, Infeasibility, NewtonSystem, Qp, Tolerance, Unboundedness};

/// Entries this far below the largest are taken for noise. Each level is tried, the sparsest first.
const NOISE_LEVELS: [f64; 5] = [1e-3, 1e-6, 1e-9, 1e-12, 1e-15];
/// A candidate whose sums cancel to this share of their terms is worth a factorisation.
const PROMISING: f64 = 1e-2;
/// The projection's regularisation, and its steps. Each gains about as many digits as this leaves.
const GIVE: f64 = 1e-10;
const PROJECTIONS: usize = 3;
/// The sums of a sharp proof cancel to this share of their terms.
const SHARP: f64 = 1e-13;

/// The latest attempts at each proof.
#[derive(Clone, Debug)]
pub(super) struct Proofs<T: Scalar> {
    pub infeasibility: Infeasibility<T>,
    pub unboundedness: Unboundedness<T>,
    /// Whether a feasible point has been seen, which overrules a blunt proof that there is none.
    pub feasible: bool,
    /// What the latest blunt proof claims, and its multipliers or its ray.
    blunt: Option<End>,
    reserve: Vec<T>,
    work: Vec<T>,
}

/// Sets `out` to `entries` over their largest, with zeros for those under `level`. Returns how many are left.
fn denoise<T: Scalar>(out: &mut [T], entries: &[T], weights: &[T], level: f64) -> usize {
    let (scale, level) = (T::of(largest_weighted(entries, weights).max(f64::MIN_POSITIVE).recip()), T::of(level));
    let kept = |entry: T, weight: T| if (entry * weight).abs() > level { entry } else { T::zero() };
    update(out, [entries, weights], |_, [entry, weight]| kept(entry * scale, weight));
    out.iter().filter(|&&entry| entry != T::zero()).count()
}

fn is_promising<T: Scalar>(residual: T, size: T) -> bool {
    residual.abs() <= T::of(PROMISING) * size
}

impl<T: Scalar> Proofs<T> {
    pub fn new(qp: &Qp<'_, T>, tolerance: Tolerance) -> Self {
        Self {
            infeasibility: Infeasibility::void(qp.layout.clone(), tolerance),
            unboundedness: Unboundedness::void(qp.layout.clone(), tolerance),
            feasible: false,
            blunt: None,
            reserve: zeros(qp.lower.len()),
            work: zeros(qp.lower.len()),
        }
    }

    /// Makes ready for a new solve.
    pub fn forget(&mut self) {
        (self.feasible, self.blunt) = (false, None);
    }

    /// Falls back on the blunt proof, if there was one, and says what it claims.
    pub fn recall_blunt(&mut self, qp: &Qp<'_, T>) -> Option<End> {
        let claim = self.blunt?;
        if claim == End::Ray {
            self.unboundedness.ray.copy_from_slice(&self.reserve[..qp.variable_count()]);
            self.unboundedness.measure_ray(qp);
        } else {
            self.infeasibility.multipliers.copy_from_slice(&self.reserve);
            self.infeasibility.measure(qp);
        }
        (claim == End::Ray || !self.feasible).then_some(claim)
    }

    /// Tries row multipliers as Farkas' proof. The system's factor is lost.
    pub fn refute(&mut self, qp: &Qp<'_, T>, system: &mut dyn NewtonSystem<T>, y: &[T], scaling: &Scaling<T>) -> bool {
        let (n, mut last_count) = (qp.variable_count(), 0);
        NOISE_LEVELS.into_iter().any(|level| {
            let count = denoise(&mut self.infeasibility.multipliers[n..], y, &scaling.units[n..], level);
            std::mem::replace(&mut last_count, count) != count
                && (self.is_sharp_refutation(qp) || self.project_multipliers(qp, system, scaling))
        })
    }

    fn is_sharp_refutation(&mut self, qp: &Qp<'_, T>) -> bool {
        self.complete(qp, self.infeasibility.tolerance) && {
            self.reserve.copy_from_slice(&self.infeasibility.multipliers);
            self.blunt = Some(End::Infeasible);
            self.infeasibility.bluntness <= SHARP || self.complete(qp, SHARP)
        }
    }

    /// Gives the row multipliers the bound multipliers that suit them best, and says whether the whole is a proof
    /// whose sums cancel to this `share` of their terms.
    pub fn complete(&mut self, qp: &Qp<'_, T>, share: f64) -> bool {
        let (n, proof) = (qp.variable_count(), &mut self.infeasibility);
        // A bound takes no part where the rows cancel by themselves, unless the margin is too thin for that.
        [0.5 * share, 0.0].into_iter().any(|cancelled| {
            let ((z, y), sizes) = (proof.multipliers.split_at_mut(n), &mut proof.sums[..n]);
            update(y, [qp.row_lower(), qp.row_upper()], |y, [lower, upper]| signed(y, lower, upper));
            z.fill(T::zero());
            sizes.fill(T::zero());
            qp.rows.apply_transpose(y, z);
            qp.rows.apply_abs_transpose(y, sizes);
            update(z, [sizes], |sum, [size]| if sum.abs() > T::of(cancelled) * size { -sum } else { T::zero() });
            proof.measure(qp);
            proof.holds() && proof.bluntness <= share
        })
    }

    /// Removes Aᵀy + z by the least relative change of y and z.
    fn project_multipliers(&mut self, qp: &Qp<'_, T>, system: &mut dyn NewtonSystem<T>, scaling: &Scaling<T>) -> bool {
        let (n, proof) = (qp.variable_count(), &self.infeasibility);
        let ((residuals, sizes), (z, y)) = (proof.sums.split_at(n), proof.multipliers.split_at(n));
        if proof.margin <= 0.0 || !residuals.iter().zip(sizes).all(|(&residual, &size)| is_promising(residual, size)) {
            return false;
        }
        let (weight, floor) = (T::of(scaling.curvature / VANISHING), T::of(HUGE.recip()));
        let (dx, dz) = self.work.split_at_mut(n);
        update(dx, [z, sizes, &scaling.inverses], |_, [z, size, scale]| {
            weight * (z * z + T::of(GIVE) * size * size + floor * scale * scale)
        });
        update(dz, [y, &scaling.inverses[n..]], |_, [y, scale]| {
            (weight * (y * y + floor * floor * scale * scale)).recip()
        });
        system.factor(dx, dz) != Factored::Failed
            && (0..PROJECTIONS).any(|_| {
                let proof = &mut self.infeasibility;
                update(&mut self.work[..n], [&proof.sums], |_, [residual]| -residual);
                self.work[n..].fill(T::zero());
                system.solve(&mut self.work);
                update(&mut proof.multipliers[n..], [&self.work[n..]], changed);
                self.is_sharp_refutation(qp)
            })
    }

    /// Tries a direction as a ray. The system's factor is lost.
    pub fn find_ray(
        &mut self,
        qp: &Qp<'_, T>,
        system: &mut dyn NewtonSystem<T>,
        ray: &[T],
        scaling: &Scaling<T>,
    ) -> bool {
        let mut last_count = 0;
        NOISE_LEVELS.into_iter().any(|level| {
            let count = denoise(&mut self.unboundedness.ray, ray, &scaling.inverses, level);
            std::mem::replace(&mut last_count, count) != count
                && (self.clip_ray(qp) || self.project_ray(qp, system, scaling))
        })
    }

    /// Stops the variables that head for a bound, and says whether the ray is then a sharp proof.
    fn clip_ray(&mut self, qp: &Qp<'_, T>) -> bool {
        let proof = &mut self.unboundedness;
        update(&mut proof.ray, [&qp.lower, &qp.upper], |rate, [lower, upper]| rate - signed(rate, lower, upper));
        proof.measure_ray(qp);
        if proof.ray_holds() && (self.feasible || self.blunt != Some(End::Infeasible)) {
            self.reserve[..proof.ray.len()].copy_from_slice(&proof.ray);
            self.blunt = Some(End::Ray);
        }
        proof.ray_holds() && proof.bluntness <= SHARP
    }

    /// Removes Pd, and each row's drift towards a side, by the least relative change of d.
    fn project_ray(&mut self, qp: &Qp<'_, T>, system: &mut dyn NewtonSystem<T>, scaling: &Scaling<T>) -> bool {
        let (n, proof) = (qp.variable_count(), &self.unboundedness);
        let (sums, sizes) = proof.sums.split_at(qp.lower.len());
        let faults = |sums: &[T], k: usize| if k < n { sums[k] } else { signed(sums[k], qp.lower[k], qp.upper[k]) };
        if proof.descent <= 0.0 || !(0..sums.len()).all(|k| is_promising(faults(sums, k), sizes[k])) {
            return false;
        }
        let bending = sum([&proof.ray, sizes], |[rate, size]| rate.abs() * size);
        let weight = T::of(GIVE) * if bending > T::zero() { bending } else { T::of(scaling.curvature) };
        let (floor, (dx, dz)) = (T::of(HUGE.recip()), self.work.split_at_mut(n));
        update(dx, [&proof.ray, &scaling.units], |_, [rate, unit]| weight / (rate * rate + floor * unit * unit));
        for (k, dz) in (n..).zip(dz.iter_mut()) {
            let (room, unit) = (sums[k] - faults(sums, k), scaling.units[k]);
            *dz = (room * room + T::of(GIVE) * sizes[k] * sizes[k] + floor * unit * unit) / weight;
        }
        system.factor(dx, dz) != Factored::Failed
            && (0..PROJECTIONS).any(|_| {
                let proof = &mut self.unboundedness;
                self.work.iter_mut().enumerate().for_each(|(k, rhs)| *rhs = -faults(&proof.sums, k));
                system.solve(&mut self.work);
                update(&mut proof.ray, [&self.work], changed);
                self.clip_ray(qp)
            })
    }
}

/// An entry after a projection's change. Zeros stay, and an entry that all but vanishes was noise.
fn changed<T: Scalar>(entry: T, [change]: [T; 1]) -> T {
    let result = entry + change;
    if entry == T::zero() || result.abs() < T::of(PROMISING) * entry.abs() { T::zero() } else { result }
}

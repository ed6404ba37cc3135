//! Newton's direction for the central path's equations, with Δs and Δz eliminated.
//!
//! For a side with residual r and target t,
//!
//! ```text
//! Δs = −r − sign · Δv,      Δz = (s⁻¹ ∘ t − z + W r) + W (sign · Δv).
//! ```
//!
//! So each side adds its weight in W to its constraint. With D the bounds' weights and E the rows', that leaves
//!
//! ```text
//! [ H + D     Jᵀ  ] [ Δx ]   [ −stationarity − (the bounds' signed Δz at Δv = 0) ]
//! [   J     −E⁻¹  ] [ Δy ] = [ −E⁻¹ (the rows' signed Δz at Δv = 0)               ]
//! ```
//!
//! An equality has E⁻¹ = 0, and minus its residual on the right. A cone's variables are their own slack, so they are
//! like variables with a lower bound, once the system is in the basis that makes their W diagonal.

use super::Iterate;
use super::iterate::{conic_pair, per_side};
use super::refinement::RegularisedSystem;
use super::regularisation::Regularisation;
use crate::cone::{Orthant, Pair, Product};
use crate::equilibration::Scaling;
use crate::kkt::{HUGE, NewtonSystem};
use crate::linalg::vector::{sum, update, zeros};
use crate::linalg::{Real, Scalar};
use crate::problem::Layout;

#[derive(Clone, Debug)]
pub(crate) struct Direction<T> {
    /// The change of x, then of the rows' multipliers.
    pub xy: Vec<T>,
    pub s: Vec<T>,
    pub z: Vec<T>,
    /// The change of the cones' s and z.
    pub conic: [Vec<f64>; 2],
    /// Δτ and Δκ. The changes of s and z above are then the embedding's, while `xy` is that of the iterate over τ.
    pub embedding: [f64; 2],
    /// The longest primal and dual steps that stay in the cones. They may be over 1.
    pub max_step: [f64; 2],
}

impl<T: Scalar> Direction<T> {
    pub fn new(layout: &Layout) -> Self {
        let size = layout.variables + layout.rows();
        Self {
            xy: zeros(size),
            s: per_side(size),
            z: per_side(size),
            conic: conic_pair(layout),
            embedding: [0.0; 2],
            max_step: [0.0; 2],
        }
    }

    pub fn reset(&mut self, sides: usize) {
        self.xy.fill(T::zero());
        self.s.resize(sides, T::zero());
        self.z.resize(sides, T::zero());
    }

    pub fn pair(&self) -> Pair<'_, T> {
        [&self.s, &self.z]
    }

    pub fn conic_pair(&self) -> Pair<'_> {
        [&self.conic[0], &self.conic[1]]
    }

    /// The longest steps, up to a whole one.
    pub fn lengths(&self) -> [f64; 2] {
        self.max_step.map(|length| length.min(1.0))
    }

    pub fn shorter_length(&self) -> f64 {
        self.max_step[0].min(self.max_step[1])
    }

    /// μ after going as far as [`Self::lengths`].
    pub fn mu_after(&self, iterate: &Iterate<T>) -> f64 {
        fn total<T: Scalar>([s, z]: Pair<'_, T>, [ds, dz]: Pair<'_, T>, lengths: [f64; 2]) -> f64 {
            let [primal, dual] = lengths.map(T::of);
            sum([s, ds, z, dz], |[s, ds, z, dz]| (s + primal * ds) * (z + dual * dz)).to_f64()
        }
        let in_cones = total(iterate.conic_pair(), self.conic_pair(), self.lengths());
        (total([&iterate.s, &iterate.z], self.pair(), self.lengths()) + in_cones) / iterate.degree() as f64
    }
}

/// The equations above at one iterate, factored.
#[derive(Debug)]
pub(super) struct Newton<T> {
    pub cone: Orthant<T>,
    pub cones: Product,
    pub kkt: RegularisedSystem<T>,
    pub regularisation: Regularisation<T>,
    /// The typical magnitudes of the values and of the multipliers at that iterate.
    pub magnitudes: [f64; 2],
    pub rhs: Vec<T>,
}

impl<T: Scalar> Newton<T> {
    pub fn new(layout: &Layout) -> Self {
        let (variables, rows) = (layout.variables, layout.rows());
        Self {
            cones: Product::new(&layout.cones, variables),
            cone: Orthant::with_capacity(2 * (variables + rows)),
            kkt: RegularisedSystem::new(layout),
            regularisation: Regularisation::new(variables),
            magnitudes: [1.0; 2],
            rhs: zeros(variables + rows),
        }
    }

    /// Sets D and E⁻¹, and factors the system.
    pub fn factor(&mut self, iterate: &Iterate<T>, system: &mut dyn NewtonSystem<T>, scaling: &Scaling<T>) -> bool {
        let (n, sides, diagonal) = (iterate.variables(), &iterate.sides, &mut self.kkt.diagonal);
        self.cone.update_scaling([&iterate.s, &iterate.z]);
        diagonal.fill(T::zero());
        sides.scatter(self.cone.weights(), diagonal);
        if iterate.has_cones() {
            if !self.cones.update_scaling(iterate.conic_pair(), &scaling.units, &mut self.kkt.basis) {
                return false;
            }
            diagonal.iter_mut().zip(&self.kkt.basis.weights).for_each(|(entry, &weight)| *entry += T::of(weight));
        }

        // A huge weight holds a fixed variable still, and a tiny one keeps E⁻¹ finite for a row with no sides.
        self.magnitudes = self.regularisation.magnitudes(iterate.norms.typical);
        let [primal, dual] = self.magnitudes;
        let (huge, tiny) = (T::of(HUGE * dual / primal), T::of(dual / primal / HUGE));
        update(&mut diagonal[n..], [&scaling.inverses[n..]], |weight, [scale]| (weight + tiny * scale * scale).recip());
        sides.equalities.iter().for_each(|&(k, _)| diagonal[k] = T::zero());
        sides.fixed.iter().for_each(|&(j, _)| diagonal[j] = huge * scaling.inverses[j] * scaling.inverses[j]);
        self.kkt.factor(system, scaling, self.regularisation.shifts(self.magnitudes))
    }

    /// Sets `out` to the direction that removes these shares of the residuals and of the products, and adds the cones'
    /// target to the products.
    pub fn solve(
        &mut self,
        iterate: &Iterate<T>,
        system: &mut dyn NewtonSystem<T>,
        scaling: &Scaling<T>,
        shares: [f64; 2],
        out: &mut Direction<T>,
    ) {
        let Iterate { sides, z, side_residuals, equality_residuals, stationarity, .. } = iterate;
        let (n, Self { cone, cones, kkt, regularisation, rhs, .. }) = (iterate.variables(), self);

        let share = T::of(shares[0]);
        cone.dual_step(z, side_residuals, shares.map(T::of), &mut out.z);
        rhs.fill(T::zero());
        sides.scatter_signed(&out.z, rhs);
        update(&mut rhs[..n], [stationarity], |dz, [residual]| -share * residual - dz);
        update(&mut rhs[n..], [&kkt.diagonal[n..]], |dz, [inverse]| -dz * inverse);
        let of_rows = if iterate.is_rounding(iterate.norms.primal_residual) { T::zero() } else { share };
        sides.equalities.iter().zip(equality_residuals).for_each(|(&(k, _), &residual)| rhs[k] = -of_rows * residual);
        let [conic_ds, conic_dz] = &mut out.conic;
        if iterate.has_cones() {
            update(conic_dz, [&cones.target, &iterate.conic[1]], |_, [target, z]| target - shares[1] * z);
            rhs.iter_mut().zip(&*conic_dz).for_each(|(rhs, &dz)| *rhs += T::of(dz));
            kkt.basis.project(rhs);
        }
        regularisation.solve(kkt, system, scaling, rhs, &mut out.xy);
        kkt.basis.subtract_weighted(&out.xy, conic_dz);
        kkt.basis.expand(&mut out.xy);
        // A matrix's ΔZ is read off stationarity. That keeps the residual exact, and spares a product with W.
        if !kkt.basis.congruences.is_empty() {
            let (basis, jty) = kkt.transposed_product(system, &out.xy);
            basis.matrices().flatten().for_each(|j| conic_dz[j] = (jty[j] + share * stationarity[j]).to_f64());
        }
        kkt.basis.variables().for_each(|j| conic_ds[j] = out.xy[j].to_f64());

        // A row's Δv = J Δx can be read off its equation, with no product.
        let dv = rhs;
        dv[..n].copy_from_slice(&out.xy[..n]);
        update(&mut dv[n..], [&out.xy[n..], &kkt.diagonal[n..]], |rhs, [dy, inverse]| rhs + dy * inverse);
        sides.gather_signed(dv, &mut out.s);
        cone.add_weighted(&out.s, &mut out.z);
        update(&mut out.s, [side_residuals], |signed_dv, [r]| -share * r - signed_dv);
        out.embedding = [0.0; 2];
    }

    /// Finds the longest steps along a direction.
    pub fn measure(&mut self, iterate: &Iterate<T>, direction: &mut Direction<T>) {
        direction.max_step = self.cone.max_step(direction.pair());
        if iterate.has_cones() {
            let [tau, kappa] = direction.embedding;
            let longest = (-tau).max(-kappa / iterate.norms.mu).max(f64::MIN_POSITIVE).recip();
            let limits = direction.max_step.map(|length| length.min(longest));
            direction.max_step = self.cones.max_step(direction.conic_pair(), limits);
        }
    }
}

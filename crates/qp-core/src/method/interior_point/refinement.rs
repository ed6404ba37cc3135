//! Iterative refinement. The factor is that of a regularised system, and refinement corrects towards the true one:
//!
//! ```text
//! K + diag(ρ, −δ) = LDLᵀ,      repeat   d += (LDLᵀ)⁻¹ (b − K d).
//! ```
//!
//! Adding ρ and δ to the diagonals is a proximal step centred on the iterate, so it damps the step and never moves the
//! solution. Plain refinement converges slowly where the damping is strong, so the corrections are combined by GCR,
//! the generalised conjugate residual method (Eisenstat, Elman and Schultz, 1983).

use crate::cone::Basis;
use crate::equilibration::Scaling;
use crate::kkt::{Factored, NewtonSystem};
use crate::linalg::Scalar;
use crate::linalg::vector::{add_scaled, dot, largest, update, zeros};
use crate::problem::Layout;

/// The most directions that GCR keeps.
const KRYLOV: usize = 8;
/// GCR ends after this many steps that fail to halve the residual's square.
const SLOW_STEPS: usize = 2;
/// The share of the regularisation that stays in the true system, which may be singular.
const TRACE: f64 = 1e-6;
/// How often a failed factorisation is tried again, and with how much more regularisation.
const RETRIES: usize = 4;
const RETRY_GROWTH: f64 = 1e3;

/// A pair of numbers in natural units: one for the variables' block of the system and one for the rows'.
pub(super) type Blocks = [f64; 2];

#[derive(Clone, Debug)]
pub(crate) struct RegularisedSystem<T> {
    variables: usize,
    /// The true system's two diagonals, one after the other.
    pub diagonal: Vec<T>,
    regularised: Vec<T>,
    /// The basis of the cones' variables, in which the system and its solutions are stated.
    pub basis: Basis,
    expanded: Vec<T>,
    pub repaired: bool,
    /// What each entry of a residual is multiplied by, so that 1 is just acceptable.
    weights: Vec<T>,
    residual: Vec<T>,
    jty: Vec<T>,
    /// GCR's directions, each followed by its weighted image under K.
    krylov: Vec<T>,
}

impl<T: Scalar> RegularisedSystem<T> {
    pub fn new(layout: &Layout) -> Self {
        let (variables, size) = (layout.variables, layout.variables + layout.rows());
        Self {
            basis: Basis::new(&layout.cones, size),
            expanded: Vec::new(),
            variables,
            diagonal: zeros(size),
            regularised: zeros(size),
            repaired: false,
            weights: zeros(size),
            residual: zeros(size),
            jty: zeros(variables),
            krylov: Vec::with_capacity(2 * KRYLOV * size),
        }
    }

    /// Factors the system with [ρ, δ] added to its diagonals, and says whether there is a factor.
    pub fn factor(&mut self, system: &mut dyn NewtonSystem<T>, scaling: &Scaling<T>, mut shifts: Blocks) -> bool {
        let n = self.variables;
        for _ in 0..=RETRIES {
            let ([rho, delta], (dx, dz)) = (shifts.map(T::of), self.regularised.split_at_mut(n));
            update(dx, [&self.diagonal, &scaling.inverses], |_, [d, scale]| d + rho * scale * scale);
            update(dz, [&self.diagonal[n..], &scaling.units[n..]], |_, [d, unit]| d + delta * unit * unit);
            match system.factor_in(&self.basis, dx, dz) {
                Factored::Failed => shifts = shifts.map(|shift| shift * RETRY_GROWTH),
                verdict => {
                    self.repaired = verdict == Factored::Repaired;
                    return true;
                }
            }
        }
        false
    }

    /// Improves the solution `out` until its residual in each block is within `allowed`, or stops falling.
    /// Returns the residual before and after, as multiples of what is allowed.
    pub fn refine(
        &mut self,
        system: &mut dyn NewtonSystem<T>,
        scaling: &Scaling<T>,
        allowed: Blocks,
        rhs: &[T],
        out: &mut [T],
    ) -> [Blocks; 2] {
        let (n, size) = (self.variables, rhs.len());
        let [dual, primal] = allowed.map(|allowed| T::of(allowed.max(1e-150).recip()));
        update(&mut self.weights[..n], [&scaling.units], |_, [unit]| unit * dual);
        update(&mut self.weights[n..], [&scaling.inverses[n..]], |_, [scale]| scale * primal);
        let (mut residual, mut krylov) = (std::mem::take(&mut self.residual), std::mem::take(&mut self.krylov));
        self.apply(system, out, &mut residual);
        update(&mut residual, [rhs, &self.weights], |image, [rhs, weight]| rhs * weight - image);
        self.basis.matrices().for_each(|span| residual[span].fill(T::zero()));
        let blocks = |residual: &[T]| [largest(&residual[..n]), largest(&residual[n..])];
        let before = blocks(&residual);
        let (mut error, mut energy, mut slow) = (before[0].max(before[1]), dot(&residual, &residual), 0);

        krylov.clear();
        while error > 1.0 && krylov.len() < 2 * KRYLOV * size && slow < SLOW_STEPS {
            let known = krylov.len();
            krylov.resize(known + 2 * size, T::zero());
            let (earlier, pair) = krylov.split_at_mut(known);
            let (direction, image) = pair.split_at_mut(size);
            update(direction, [&residual, &self.weights], |_, [residual, weight]| residual / weight);
            system.solve(direction);
            self.apply(system, direction, image);
            for other in earlier.chunks_exact(2 * size) {
                add_scaled(pair, -dot(&pair[size..], &other[size..]), other);
            }
            let length = dot(&pair[size..], &pair[size..]).to_f64().sqrt();
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            let scale = T::of(length.recip());
            update(pair, [], |entry, []| entry * scale);
            let (direction, image) = pair.split_at(size);
            let amount = dot(&residual, image);
            add_scaled(out, amount, direction);
            add_scaled(&mut residual, -amount, image);
            let left = dot(&residual, &residual);
            slow += usize::from(left > T::of(0.5) * energy);
            (error, energy) = (largest(&residual), left);
        }
        let after = blocks(&residual);
        (self.residual, self.krylov) = (residual, krylov);
        [before, after]
    }

    /// Jᵀy for a `vector` (x, y), with the basis.
    pub fn transposed_product(&mut self, system: &mut dyn NewtonSystem<T>, vector: &[T]) -> (&Basis, &[T]) {
        let ((x, y), (hx, jx)) = (vector.split_at(self.variables), self.residual.split_at_mut(self.variables));
        system.multiply(x, y, hx, jx, &mut self.jty);
        (&self.basis, &self.jty)
    }

    /// Sets `image` to K · `vector`, weighted. The equations of a semidefinite cone's variables are left out, since
    /// every solve has eliminated by them.
    fn apply(&mut self, system: &mut dyn NewtonSystem<T>, vector: &[T], image: &mut [T]) {
        let n = self.variables;
        let ((x, y), (top, bottom)) = (vector.split_at(n), image.split_at_mut(n));
        if self.basis.is_empty() {
            system.multiply(x, y, top, bottom, &mut self.jty);
        } else {
            x.clone_into(&mut self.expanded);
            self.basis.expand(&mut self.expanded);
            system.multiply(&self.expanded, y, top, bottom, &mut self.jty);
            self.basis.project(&mut self.jty);
            self.basis.add_spare_rows(vector, &mut self.jty, image);
        }
        let (top, bottom) = image.split_at_mut(n);
        let trace = T::of(TRACE);
        let (diagonal, regularised, weights) = (&self.diagonal, &self.regularised, &self.weights);
        update(top, [x, &self.jty, diagonal, regularised, weights], |hx, [x, jty, d, more, weight]| {
            (hx + jty + (d + trace * (more - d)) * x) * weight
        });
        update(bottom, [y, &diagonal[n..], &regularised[n..], &weights[n..]], |jx, [y, d, more, weight]| {
            (jx - (d + trace * (more - d)) * y) * weight
        });
        self.basis.matrices().for_each(|span| top[span].fill(T::zero()));
    }
}

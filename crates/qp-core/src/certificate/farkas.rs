//! The proof that no point is feasible. Every feasible x has (Aᵀy + z)ᵀx ≤ Σ multiplier · side, so none exists if
//! Aᵀy + z = 0 and that sum is negative.

use std::sync::Arc;

use super::rules::{EMPTY_ROW, VALUE_ROUNDOFFS, acting_side, drop_faint, nearly_vanish, proof_error};
use super::{Evaluator, cones, signed};
use crate::equilibration::Scaling;
use crate::error::Error;
use crate::linalg::compensated::{self, add_product};
use crate::linalg::vector::{sum, update};
use crate::linalg::{Operator, Real, Scalar};
use crate::problem::{Layout, Place, Qp};
use crate::settings::Tolerance;

/// Farkas' proof: multipliers with Aᵀy + z = 0 whose sum over the sides is negative. Weighted by them, the
/// constraints add up to 0 ≤ −margin.
#[derive(Clone, Debug)]
pub struct Infeasibility<T: Scalar = f64> {
    /// The bounds', then the rows'.
    pub(super) multipliers: Vec<T>,
    pub(super) point: Option<Vec<T>>,
    margin: f64,
    error: f64,
    tolerance: f64,
    pub(super) iterations: usize,
    irreducible: bool,
    pub(super) layout: Arc<Layout>,
    /// For each constraint, whether its two sides are equal.
    pub(super) is_equality: Vec<bool>,
    /// The functions that take part only through their domains.
    pub(super) domains: Vec<Place>,
    /// Aᵀy + z, and the size of its terms.
    pub(super) sums: Vec<T>,
    pub(super) sizes: Vec<T>,
}

impl<T: Scalar> Qp<'_, T> {
    /// Checks row multipliers y and bound multipliers z, from anywhere, as a proof that no point is feasible.
    ///
    /// # Errors
    ///
    /// If a vector has the wrong length, or the tolerance is not above zero.
    pub fn certify_infeasible(&self, y: &[T], z: &[T], tolerance: Tolerance) -> Result<Infeasibility<T>, Error> {
        let mut proof = Infeasibility::void(self.layout.clone(), tolerance.validate()?);
        proof.measure(self, &Evaluator::new(self), &self.join_multipliers(y, z)?);
        Ok(proof)
    }
}

impl<T: Scalar> Infeasibility<T> {
    /// No multipliers, which prove nothing.
    pub(super) fn void(layout: Arc<Layout>, tolerance: Tolerance) -> Self {
        Self {
            multipliers: Vec::new(),
            point: None,
            margin: 0.0,
            error: f64::INFINITY,
            tolerance: tolerance.for_proofs(),
            iterations: 0,
            irreducible: false,
            is_equality: Vec::new(),
            domains: Vec::new(),
            sums: Vec::new(),
            sizes: Vec::new(),
            layout,
        }
    }

    pub(super) fn reserve(&mut self) {
        let (n, size) = (self.layout.variables, self.layout.variables + self.layout.rows());
        self.multipliers.resize(size, T::zero());
        self.is_equality.resize(size, false);
        [&mut self.sums, &mut self.sizes].into_iter().for_each(|part| part.resize(n, T::zero()));
    }

    pub(super) fn withdraw(&mut self) {
        self.error = f64::INFINITY;
    }

    /// Judges the bounds' and then the rows' multipliers.
    pub(super) fn measure(&mut self, qp: &Qp<'_, T>, evaluator: &Evaluator<T>, multipliers: &[T]) {
        self.take(qp, evaluator, multipliers);
        let (z, y) = self.multipliers.split_at(qp.variable_count());
        let (sums, sizes) = (&mut self.sums, &mut self.sizes);
        let measure_sizes = |sizes: &mut [T]| {
            update(sizes, [z], |_, [z]| z.abs());
            qp.rows.apply_abs_transpose(y, sizes);
        };
        measure_sizes(sizes);
        sums.copy_from_slice(z);
        qp.rows.apply_transpose(y, sums);
        if nearly_vanish(sums.iter().copied().zip(sizes.iter().copied())) {
            let errors = &mut *sizes;
            sums.copy_from_slice(z);
            errors.fill(T::zero());
            qp.rows.visit(|i, j, a| add_product(&mut sums[j], &mut errors[j], a, y[i]));
            update(sums, [errors], |sum, [error]| sum + error);
            measure_sizes(sizes);
        }
        self.judge(qp, evaluator.scaling(), 0.0);
    }

    /// Keeps the part of the multipliers that may act.
    pub(super) fn take(&mut self, qp: &Qp<'_, T>, evaluator: &Evaluator<T>, multipliers: &[T]) {
        self.reserve();
        for (k, (kept, &y)) in self.multipliers.iter_mut().zip(multipliers).enumerate() {
            let is_rounding = evaluator.empty[k] && acting_side(y, qp.lower[k], qp.upper[k]).size() <= EMPTY_ROW;
            *kept = if is_rounding { T::zero() } else { signed(y, qp.lower[k], qp.upper[k]) };
            self.is_equality[k] = qp.lower[k] == qp.upper[k];
        }
        drop_faint(&mut self.multipliers);
        if qp.has_cones() {
            let mut given = multipliers.to_vec();
            drop_faint(&mut given);
            cones::keep_multipliers(&qp.layout.cones, &given, evaluator.scaling(), &mut self.multipliers);
        }
        (self.point, self.irreducible) = (None, false);
    }

    /// Judges the sums. The sides were computed from terms of size `side_terms`, weighted by their multipliers.
    pub(super) fn judge(&mut self, qp: &Qp<'_, T>, scaling: &Scaling<T>, side_terms: f64) {
        // The only multipliers that have no side are those of cones, whose apex is at zero.
        let side = |k: usize, y: T| Some(acting_side(y, qp.lower[k], qp.upper[k])).filter(|side| side.is_finite());
        let terms = || self.multipliers.iter().enumerate().map(|(k, &y)| (y, side(k, y).unwrap_or(T::zero())));
        self.margin = -compensated::dot(terms()).to_f64();
        let margin_terms = side_terms + terms().map(|(y, side)| (y * side).size()).sum::<f64>();
        let side = terms().zip(&scaling.inverses).map(|((_, side), &scale)| (side * scale).size()).fold(0.0, f64::max);
        let loss = side * sum([&self.sums, &scaling.units], |[sum, unit]| sum.abs() * unit).to_f64();
        let outlasts_turn = || {
            let play = cones::play(qp, scaling, &self.multipliers, true);
            play.iter().zip(terms()).all(|(play, (_, side))| self.margin > play * side.size())
        };
        let sound = self.margin > VALUE_ROUNDOFFS * T::ROUNDOFF * margin_terms && (!qp.has_cones() || outlasts_turn());
        self.error = if sound {
            proof_error(self.sums.iter().copied().zip(self.sizes.iter().copied()), loss, self.margin)
        } else {
            f64::INFINITY
        };
    }

    /// The bounds' multipliers, then the rows'.
    pub(crate) fn multipliers(&self) -> &[T] {
        &self.multipliers
    }

    /// Aᵀy + z, and the size of its terms.
    pub(crate) fn sums(&self) -> (&[T], &[T]) {
        (&self.sums, &self.sizes)
    }

    /// Notes whether each constraint of the proof was shown to be needed.
    pub(crate) fn with_irreducible(self, irreducible: bool) -> Self {
        Self { irreducible, ..self }
    }

    /// Takes the place of a solve's proof, and so its count of iterations.
    pub(crate) fn in_place_of(self, other: &Self) -> Self {
        Self { iterations: other.iterations, ..self }
    }

    /// Whether the proof is within its tolerance. It always is in an [`Outcome`](crate::Outcome).
    pub fn holds(&self) -> bool {
        self.error <= self.tolerance
    }

    /// y, one number a row.
    pub fn row_multipliers(&self) -> &[T] {
        &self.multipliers[self.layout.variables..]
    }

    /// The semidefinite weight of a block that is one matrix inequality, as in
    /// [`Solution::matrix_multiplier`](crate::Solution::matrix_multiplier).
    pub fn matrix_multiplier(&self, block: usize) -> Option<faer::Mat<f64>> {
        self.layout.matrix_multiplier(block, self.row_multipliers())
    }

    /// z, one number a variable.
    pub fn bound_multipliers(&self) -> &[T] {
        &self.multipliers[..self.layout.variables]
    }

    /// Where the curved rows of a [`ConvexProblem`](crate::ConvexProblem) were replaced by their tangents; `None` if
    /// the proof needs only linear constraints.
    pub fn point(&self) -> Option<&[T]> {
        self.point.as_deref()
    }

    /// By how much the weighted constraints contradict each other.
    pub fn margin(&self) -> f64 {
        self.margin
    }

    /// The least tolerance at which the proof would hold: see [`Residual::relative`](crate::Residual::relative).
    pub fn error(&self) -> f64 {
        self.error
    }

    /// The iterations that the solve took.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// Whether leaving out any one of the [`constraints`](Self::constraints) was shown to make the rest feasible.
    /// That is tried only under [`Settings::irreducible_conflict`](crate::Settings::irreducible_conflict).
    pub fn is_irreducible(&self) -> bool {
        self.irreducible
    }

    /// A place in words, by its name if it has one.
    pub fn describe(&self, place: Place) -> String {
        self.layout.describe(place)
    }
}

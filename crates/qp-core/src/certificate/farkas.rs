//! The proof that no point is feasible.

use std::fmt;
use std::sync::Arc;

use super::direction::{ROUNDOFFS, drop_faint, worst};
use super::{Tolerance, acting_side, signed};
use crate::Error;
use crate::compensated;
use crate::problem::{Layout, Operator, Place, Qp};
use crate::scalar::{Real, Scalar};
use crate::vector::{largest, update, zeros};

/// How many conflicting constraints are printed.
const SHOWN: usize = 20;

/// A side of a constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The constraint's value is at least this side.
    Lower,
    /// The constraint's value is at most this side.
    Upper,
}

/// One constraint's part in a proof of infeasibility.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConflictingSide {
    /// The row or the bound.
    pub place: Place,
    /// Which of its sides takes part.
    pub side: Side,
    /// Its weight in the proof.
    pub multiplier: f64,
}

/// Farkas' proof: multipliers with Aᵀy + z = 0 whose sum over the sides is negative. Weighted by them, the
/// constraints add up to 0 ≤ −margin.
#[derive(Clone, Debug)]
pub struct Infeasibility<T: Scalar = f64> {
    /// The bounds', then the rows'.
    pub(crate) multipliers: Vec<T>,
    pub(crate) point: Option<Vec<T>>,
    pub(crate) margin: f64,
    pub(crate) error: f64,
    /// The error beside each sum's own terms alone.
    pub(crate) bluntness: f64,
    pub(crate) tolerance: f64,
    pub(crate) iterations: usize,
    pub(crate) irreducible: bool,
    pub(crate) layout: Arc<Layout>,
    /// Room for Aᵀy + z and for the size of its terms.
    pub(crate) sums: Vec<T>,
}

impl<T: Scalar> Qp<'_, T> {
    /// Measures row multipliers y and bound multipliers z, from anywhere, as a proof that no point is feasible.
    ///
    /// # Errors
    ///
    /// If a vector has the wrong length, or the tolerance is not above zero.
    pub fn certify_infeasible(&self, y: &[T], z: &[T], tolerance: Tolerance) -> Result<Infeasibility<T>, Error> {
        let mut proof = Infeasibility::void(self.layout.clone(), tolerance.validate()?);
        proof.multipliers = self.join_multipliers(y, z)?;
        proof.measure(self);
        Ok(proof)
    }
}

impl<T: Scalar> Infeasibility<T> {
    /// Zero multipliers, which prove nothing.
    pub(crate) fn void(layout: Arc<Layout>, tolerance: Tolerance) -> Self {
        let (multipliers, sums) = (zeros(layout.variables + layout.rows()), zeros(2 * layout.variables));
        Self {
            multipliers,
            point: None,
            margin: 0.0,
            error: f64::INFINITY,
            bluntness: f64::INFINITY,
            tolerance: tolerance.for_proofs(),
            iterations: 0,
            irreducible: false,
            layout,
            sums,
        }
    }

    /// Judges the multipliers. Each entry of Aᵀy + z must be small beside the margin, so that no x of moderate size
    /// escapes, and beside its own terms, so that the verdict does not depend on the variables' units.
    pub(crate) fn measure(&mut self, qp: &Qp<'_, T>) {
        update(&mut self.multipliers, [&qp.lower, &qp.upper], |y, [lower, upper]| signed(y, lower, upper));
        drop_faint(&mut self.multipliers);
        let terms = || self.multipliers.iter().enumerate().map(|(k, &y)| (y, acting_side(y, qp.lower[k], qp.upper[k])));
        self.margin = -compensated::dot(terms()).to_f64();
        let blur = ROUNDOFFS * T::ROUNDOFF * terms().map(|(y, side)| (y * side).size()).sum::<f64>();

        let (z, y) = self.multipliers.split_at(qp.variable_count());
        let (residuals, sizes) = self.sums.split_at_mut(z.len());
        residuals.copy_from_slice(z);
        qp.rows.apply_transpose(y, residuals);
        update(sizes, [z], |_, [z]| z.abs());
        qp.rows.apply_abs_transpose(y, sizes);
        if largest(sizes) * T::ROUNDOFF * ROUNDOFFS > self.tolerance * self.margin && self.margin > blur {
            // Rounding in the sums could hide a residual that matters beside so thin a margin.
            residuals.copy_from_slice(z);
            sizes.fill(T::zero());
            qp.rows.visit(|i, j, a| compensated::add_product(&mut residuals[j], &mut sizes[j], a, y[i]));
            update(residuals, [sizes], |sum, [error]| sum + error);
            update(sizes, [z], |_, [z]| z.abs());
            qp.rows.apply_abs_transpose(y, sizes);
        }

        let sound = self.margin > blur && sizes.iter().all(|size| size.is_finite());
        let sums = residuals.iter().copied().zip(sizes.iter().copied());
        (self.bluntness, self.error) = if sound { worst(sums, self.margin) } else { (f64::INFINITY, f64::INFINITY) };
    }

    /// Whether the proof is within its tolerance. It always is in an [`Outcome`](crate::Outcome).
    pub fn holds(&self) -> bool {
        self.error <= self.tolerance
    }

    /// y, one number a row.
    pub fn row_multipliers(&self) -> &[T] {
        &self.multipliers[self.layout.variables..]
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

    /// The largest entry of Aᵀy + z, beside the margin or its own terms, whichever is less.
    pub fn error(&self) -> f64 {
        self.error
    }

    /// The iterations that the solve took.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The constraints that cannot all hold: the rows first, then the bounds.
    pub fn constraints(&self) -> Vec<ConflictingSide> {
        let (n, count) = (self.layout.variables, self.multipliers.len());
        let conflict = |k: usize| {
            let multiplier = self.multipliers[k].to_f64();
            let side = if multiplier > 0.0 { Side::Upper } else { Side::Lower };
            (multiplier != 0.0).then_some(ConflictingSide { place: self.layout.constraint(k), side, multiplier })
        };
        (n..count).chain(0..n).filter_map(conflict).collect()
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

/// Lists the first conflicting constraints, or with `{:#}` all of them.
impl<T: Scalar> fmt::Display for Infeasibility<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.holds() {
            return write!(f, "no proof of infeasibility: margin {:.1e}, error {:.1e}", self.margin, self.error);
        }
        let conflicts = self.constraints();
        write!(f, "these constraints cannot all hold (margin {:.1e}, error {:.1e}):", self.margin, self.error)?;
        let shown = if f.alternate() { conflicts.len() } else { SHOWN };
        for ConflictingSide { place, side, multiplier } in conflicts.iter().take(shown) {
            let side = if *side == Side::Lower { "lower" } else { "upper" };
            write!(f, "\n  {multiplier:>10.3e} × {side} side of {}", self.describe(*place))?;
        }
        if conflicts.len() > shown {
            write!(f, "\n  and {} more", conflicts.len() - shown)?;
        }
        if self.irreducible { write!(f, "\nwithout any one of them, the rest can hold") } else { Ok(()) }
    }
}

//! The proof that the objective falls for ever.

use std::fmt;
use std::sync::Arc;

use super::direction::{ROUNDOFFS, drop_faint, worst};
use super::{Audit, Certificate, Condition, Residual, Tolerance, signed};
use crate::problem::{Layout, Operator, Place, Qp};
use crate::scalar::{Real, Scalar};
use crate::vector::{largest, sum, update, zeros};
use crate::{Error, compensated};

/// A feasible point and a ray from it that stays feasible, has no curvature, and leads downhill.
#[derive(Clone, Debug)]
pub struct Unboundedness<T: Scalar = f64> {
    pub(crate) point: Vec<T>,
    pub(crate) ray: Vec<T>,
    pub(crate) descent: f64,
    pub(crate) error: f64,
    /// The error beside each sum's own terms alone.
    pub(crate) bluntness: f64,
    pub(crate) feasibility: Residual,
    pub(crate) tolerance: f64,
    pub(crate) iterations: usize,
    pub(crate) layout: Arc<Layout>,
    /// Room for Pd and Ad, and for the sizes of their terms.
    pub(crate) sums: Vec<T>,
}

impl<T: Scalar> Qp<'_, T> {
    /// Measures a point and a ray, from anywhere, as a proof that the objective has no lower bound.
    ///
    /// # Errors
    ///
    /// If a vector has the wrong length, or the tolerance is not above zero.
    pub fn certify_unbounded(&self, point: &[T], ray: &[T], tolerance: Tolerance) -> Result<Unboundedness<T>, Error> {
        Error::check_size("the length of the point", self.variable_count(), point.len())?;
        Error::check_size("the length of the ray", self.variable_count(), ray.len())?;
        let mut proof = Unboundedness::void(self.layout.clone(), tolerance.validate()?);
        proof.ray.copy_from_slice(ray);
        proof.measure_ray(self);
        proof.set_point(point, &Audit::new(self).certify_feasible(self, point, &zeros(self.lower.len()), tolerance));
        Ok(proof)
    }
}

impl<T: Scalar> Unboundedness<T> {
    /// A zero ray from no point, which proves nothing.
    pub(crate) fn void(layout: Arc<Layout>, tolerance: Tolerance) -> Self {
        let n = layout.variables;
        Self {
            point: zeros(n),
            ray: zeros(n),
            descent: 0.0,
            error: f64::INFINITY,
            bluntness: f64::INFINITY,
            feasibility: Residual { absolute: f64::INFINITY, relative: f64::INFINITY, place: None },
            tolerance: tolerance.for_proofs(),
            iterations: 0,
            sums: zeros(2 * (n + layout.rows())),
            layout,
        }
    }

    pub(crate) fn set_point(&mut self, point: &[T], certificate: &Certificate) {
        self.point.copy_from_slice(point);
        self.feasibility = certificate.residual(Condition::PrimalFeasibility);
    }

    /// Judges the ray d. Each entry of Pd, and each entry of d or Ad that heads for a side, must be small beside the
    /// descent and beside its own terms.
    pub(crate) fn measure_ray(&mut self, qp: &Qp<'_, T>) {
        drop_faint(&mut self.ray);
        let (n, ray) = (qp.variable_count(), &self.ray[..]);
        self.descent = -compensated::dot(qp.linear.iter().copied().zip(ray.iter().copied())).to_f64();
        let blur = ROUNDOFFS * T::ROUNDOFF * sum([&qp.linear, ray], |[q, d]| (q * d).abs()).to_f64();

        let (sums, sizes) = self.sums.split_at_mut(qp.lower.len());
        let measure_sizes = |sizes: &mut [T]| {
            sizes.fill(T::zero());
            qp.quadratic.apply_abs(ray, &mut sizes[..n]);
            qp.rows.apply_abs(ray, &mut sizes[n..]);
        };
        measure_sizes(sizes);
        sums.fill(T::zero());
        if largest(sizes) * T::ROUNDOFF * ROUNDOFFS > self.tolerance * self.descent && self.descent > blur {
            // Rounding in plain sums could hide a drift that matters beside so slight a descent.
            sizes.fill(T::zero());
            let mut add = |k: usize, j: usize, a| compensated::add_product(&mut sums[k], &mut sizes[k], a, ray[j]);
            qp.quadratic.visit(&mut add);
            qp.rows.visit(|i, j, a| add(n + i, j, a));
            update(sums, [sizes], |sum, [error]| sum + error);
            measure_sizes(sizes);
        } else {
            qp.quadratic.apply(ray, &mut sums[..n]);
            qp.rows.apply(ray, &mut sums[n..]);
        }

        let drift = |k: usize, rate: T| signed(rate, qp.lower[k], qp.upper[k]);
        let bends = (0..n).map(|j| (sums[j], sizes[j]));
        let bounds = (0..n).map(|j| (drift(j, ray[j]), ray[j]));
        let rows = (n..sums.len()).map(|k| (drift(k, sums[k]), sizes[k]));
        let sound = self.descent > blur && ray.iter().chain(&*sizes).all(|entry| entry.is_finite());
        (self.bluntness, self.error) =
            if sound { worst(bends.chain(bounds).chain(rows), self.descent) } else { (f64::INFINITY, f64::INFINITY) };
    }

    pub(crate) fn ray_holds(&self) -> bool {
        self.error <= self.tolerance
    }

    /// Whether the point and the ray are within the tolerance. They always are in an [`Outcome`](crate::Outcome).
    pub fn holds(&self) -> bool {
        self.ray_holds() && self.feasibility.relative() <= self.tolerance
    }

    /// The feasible point.
    pub fn point(&self) -> &[T] {
        &self.point
    }

    /// The direction along which the objective falls.
    pub fn ray(&self) -> &[T] {
        &self.ray
    }

    /// How much the objective falls for each length of the ray.
    pub fn descent(&self) -> f64 {
        self.descent
    }

    /// The ray's largest curvature or drift towards a side, beside the descent or its own terms, whichever is less.
    pub fn error(&self) -> f64 {
        self.error
    }

    /// How far the point is from feasible.
    pub fn feasibility(&self) -> Residual {
        self.feasibility
    }

    /// The iterations that the solve took.
    pub fn iterations(&self) -> usize {
        self.iterations
    }
}

impl<T: Scalar> fmt::Display for Unboundedness<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (descent, error, violation) = (self.descent, self.error, self.feasibility.relative());
        let lead = (0..self.ray.len()).max_by(|&a, &b| self.ray[a].size().total_cmp(&self.ray[b].size()));
        match lead.filter(|_| self.holds()) {
            Some(j) => write!(
                f,
                "the objective falls for ever along a ray led by {}",
                self.layout.describe(Place::Variable(j))
            )?,
            None => write!(f, "no proof of unboundedness")?,
        }
        write!(f, " (descent {descent:.1e}, error {error:.1e}, violation at its start {violation:.1e})")
    }
}

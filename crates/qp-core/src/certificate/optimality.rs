//! Measuring a QP at a point.

use super::{Certificate, Measures, Residual, Tolerance, signed, unit_of};
use crate::Error;
use crate::compensated::{self, add_product};
use crate::problem::{Operator, Qp};
use crate::scalar::{Real, Scalar};
use crate::vector::{largest, sum, update, vectorised, zeros};

impl<T: Scalar> Qp<'_, T> {
    /// The KKT certificate of a point from anywhere, without solving. It takes P to be convex.
    ///
    /// With y the rows' multipliers and z the bounds', Px + q + Aᵀy + z = 0. A multiplier is positive where the upper
    /// side acts and negative where the lower side does.
    ///
    /// # Errors
    ///
    /// If a vector has the wrong length, or the tolerance is not above zero.
    ///
    /// # Example
    ///
    /// ```
    /// use qp_core::{Qp, Tolerance};
    ///
    /// let qp = Qp::builder(1).quadratic([[1.0]]).bounds([2.0], [5.0]).build()?;
    /// assert!(qp.certify(&[2.0], &[], &[-2.0], Tolerance::default())?.holds());
    /// assert!(!qp.certify(&[3.0], &[], &[-3.0], Tolerance::default())?.holds());
    /// # Ok::<(), qp_core::Error>(())
    /// ```
    pub fn certify(&self, x: &[T], y: &[T], z: &[T], tolerance: Tolerance) -> Result<Certificate, Error> {
        Error::check_size("the length of x", self.variable_count(), x.len())?;
        Ok(Audit::new(self).certify(self, x, &self.join_multipliers(y, z)?, tolerance.validate()?))
    }

    /// The bounds' multipliers, then the rows'.
    pub(crate) fn join_multipliers(&self, y: &[T], z: &[T]) -> Result<Vec<T>, Error> {
        Error::check_size("the number of row multipliers", self.row_count(), y.len())?;
        Error::check_size("the number of bound multipliers", self.variable_count(), z.len())?;
        Ok([z, y].concat())
    }
}

/// Room to certify points of one QP without allocating.
#[derive(Clone, Debug)]
pub(crate) struct Audit<T> {
    pub measures: Measures<T>,
    /// The largest entry in each column of P.
    pub quadratic_sizes: Vec<T>,
    /// Px, and what rounding took from it.
    curvature: Vec<T>,
    errors: Vec<T>,
}

impl<T: Scalar> Audit<T> {
    pub fn new(qp: &Qp<'_, T>) -> Self {
        let n = qp.variable_count();
        let measures = Measures::new(n, qp.row_count());
        let mut audit = Self { measures, quadratic_sizes: zeros(n), curvature: zeros(n), errors: zeros(n) };
        audit.read_matrices(qp);
        audit
    }

    /// Takes the sizes of P and A; to be called again when they change.
    pub fn read_matrices(&mut self, qp: &Qp<'_, T>) {
        let n = qp.variable_count();
        let Measures { row_sizes, values: ones, .. } = &mut self.measures;
        ones.fill(T::one());
        row_sizes[n..].fill(T::zero());
        qp.rows.raise_to_largest(&ones[n..], &ones[..n], &mut row_sizes[n..], &mut self.errors);
        qp.quadratic.largest_in_symmetric(&ones[..n], &mut self.quadratic_sizes, &mut self.errors);
    }

    /// The largest entry of P and q, capped at 1; 1 if all are zero.
    pub fn unit(&self, qp: &Qp<'_, T>) -> f64 {
        unit_of(largest(&self.quadratic_sizes).max(largest(&qp.linear)))
    }

    /// Certifies x with the bounds' and then the rows' multipliers. Rounding never decides: a verdict that working
    /// precision leaves in doubt is reached again in twice that.
    pub fn certify(&mut self, qp: &Qp<'_, T>, x: &[T], multipliers: &[T], tolerance: Tolerance) -> Certificate {
        self.decide(qp, x, multipliers, tolerance, 5)
    }

    /// [`certify`](Self::certify) for primal feasibility alone; the other residuals read zero.
    pub fn certify_feasible(&mut self, qp: &Qp<'_, T>, x: &[T], zeros: &[T], tolerance: Tolerance) -> Certificate {
        self.decide(qp, x, zeros, Tolerance::Relative(tolerance.for_proofs()), 1)
    }

    fn decide(
        &mut self,
        qp: &Qp<'_, T>,
        x: &[T],
        multipliers: &[T],
        tolerance: Tolerance,
        conditions: usize,
    ) -> Certificate {
        self.measure(qp, x, multipliers);
        let judge = |audit: &Self, doubt| {
            let mut certificate =
                audit.measures.judge(&qp.layout, (&qp.lower, &qp.upper), multipliers, tolerance, doubt);
            certificate.residuals[conditions..].fill(Residual::default());
            certificate
        };
        // No sum has more terms than this.
        let doubt = (multipliers.len() + 2) as f64 * T::ROUNDOFF;
        let plain = judge(self, 0.0);
        if judge(self, if plain.holds() { doubt } else { -doubt }).holds() == plain.holds() {
            return plain;
        }
        self.measure_closely(qp);
        judge(self, 0.0)
    }

    pub fn measure(&mut self, qp: &Qp<'_, T>, x: &[T], multipliers: &[T]) {
        let n = x.len();
        self.measures.unit = self.unit(qp);
        let at = &mut self.measures;
        update(&mut at.multipliers, [multipliers, &qp.lower, &qp.upper], |_, [y, lower, upper]| {
            signed(y, lower, upper)
        });
        let (z, y) = at.multipliers.split_at(n);

        for part in [&mut at.values[n..], &mut at.value_sizes[n..], &mut at.value_errors, &mut self.curvature] {
            part.fill(T::zero());
        }
        at.values[..n].copy_from_slice(x);
        update(&mut at.value_sizes[..n], [x], |_, [x]| x.abs());
        qp.rows.apply(x, &mut at.values[n..]);
        qp.rows.apply_abs(x, &mut at.value_sizes[n..]);

        qp.quadratic.apply(x, &mut self.curvature);
        update(&mut at.stationarity, [&self.curvature, &qp.linear, z], |_, [px, q, z]| px + q + z);
        qp.rows.apply_transpose(y, &mut at.stationarity);
        update(&mut at.gradient_sizes, [&qp.linear], |_, [q]| q.abs());
        qp.quadratic.apply_abs(x, &mut at.gradient_sizes);
        update(&mut at.multiplier_sizes, [z], |_, [z]| z.abs());
        qp.rows.apply_abs_transpose(y, &mut at.multiplier_sizes);

        at.objective = sum([x, &self.curvature, &qp.linear], |[x, px, q]| x * (T::of(0.5) * px + q));
        at.constant = qp.constant;
    }

    /// Redoes the sums of the last [`measure`](Self::measure) in twice the working precision.
    pub fn measure_closely(&mut self, qp: &Qp<'_, T>) {
        let n = qp.variable_count();
        let Self { measures: at, errors, .. } = self;
        let ((x, values), (z, y)) = (at.values.split_at_mut(n), at.multipliers.split_at(n));
        let (sums, value_errors) = (&mut at.stationarity, &mut at.value_errors[n..]);
        [&mut *values, &mut *value_errors, &mut *sums, &mut *errors].into_iter().for_each(|part| part.fill(T::zero()));
        vectorised! {
            qp.quadratic.visit(|i, j, p| add_product(&mut sums[i], &mut errors[i], p, x[j]));
            let half = T::of(0.5);
            let terms = (0..n).flat_map(|j| [half * sums[j], half * errors[j], qp.linear[j]].map(|slope| (slope, x[j])));
            at.objective = compensated::dot(terms);
            qp.rows.visit(|i, j, a| {
                add_product(&mut values[i], &mut value_errors[i], a, x[j]);
                add_product(&mut sums[j], &mut errors[j], a, y[i]);
            });
            for j in 0..n {
                add_product(&mut sums[j], &mut errors[j], qp.linear[j], T::one());
                add_product(&mut sums[j], &mut errors[j], z[j], T::one());
                sums[j] += errors[j];
            }
        }
    }
}

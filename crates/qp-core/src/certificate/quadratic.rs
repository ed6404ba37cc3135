//! Evaluating a QP at a point.

use super::optimality::Data;
use super::sizes::DataSizes;
use super::{Certificate, Certifier, Infeasibility, Residuals, Solution, Unboundedness, cones, signed};
use crate::convexity::Convexity;
use crate::equilibration::{Equilibration, Scaling};
use crate::error::Error;
use crate::linalg::compensated::{Sum, Sums};
use crate::linalg::vector::{split_evenly, sum, update, update_run, vectorised, zeros};
use crate::linalg::{Matrix, Operator, Real, Scalar};
use crate::problem::Qp;
use crate::settings::{Settings, Tolerance};

/// A structure's own products are trusted while their rounding is under this share of the gap that is allowed.
const HARMLESS: f64 = 0.1;

impl<T: Scalar> Qp<'_, T> {
    /// The certificate of a point from anywhere, without solving.
    ///
    /// With y the rows' multipliers and z the bounds', Px + q + Aᵀy + z = 0. A multiplier is positive where the upper
    /// side acts and negative where the lower side does.
    ///
    /// # Errors
    ///
    /// If a vector has the wrong length, or the tolerance is not above zero; and as
    /// [`check_convexity`](Self::check_convexity).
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
        self.certify_with(x, y, z, &Settings::default().tolerance(tolerance))
    }

    /// [`certify`](Self::certify) at the tolerance of `settings`, and at their
    /// [`convexity_tolerance`](Settings::convexity_tolerance).
    ///
    /// # Errors
    ///
    /// As [`certify`](Self::certify).
    pub fn certify_with(&self, x: &[T], y: &[T], z: &[T], settings: &Settings) -> Result<Certificate, Error> {
        Error::check_size("the length of x", self.variable_count(), x.len())?;
        let multipliers = self.join_multipliers(y, z)?;
        Ok(Evaluator::new(self).certify(self, self.convexity(settings)?, x, &multipliers, settings.tolerance))
    }

    /// The bounds' multipliers, then the rows'.
    pub(crate) fn join_multipliers(&self, y: &[T], z: &[T]) -> Result<Vec<T>, Error> {
        Error::check_size("the number of row multipliers", self.row_count(), y.len())?;
        Error::check_size("the number of bound multipliers", self.variable_count(), z.len())?;
        Ok([z, y].concat())
    }
}

/// The [`Certifier`] of a QP.
pub(crate) struct QpCertifier<'a, T: Scalar> {
    pub qp: &'a Qp<'a, T>,
    pub evaluator: &'a mut Evaluator<T>,
    pub convexity: Convexity,
    pub tolerance: Tolerance,
    /// Multipliers to use in place of a point's own. With no objective, zeros prove any feasible point optimal.
    pub multipliers: Option<&'a [T]>,
}

impl<T: Scalar> Certifier<T> for QpCertifier<'_, T> {
    fn certify_point(&mut self, x: &[T], multipliers: &[T], out: &mut Solution<T>) -> Result<(), Error> {
        let multipliers = self.multipliers.unwrap_or(multipliers);
        let certificate = self.evaluator.certify(self.qp, self.convexity, x, multipliers, self.tolerance);
        out.record(certificate, self.residuals(), self.qp);
        Ok(())
    }

    fn residuals(&self) -> &Residuals<T> {
        &self.evaluator.residuals
    }

    fn certify_farkas(&mut self, _x: &[T], multipliers: &[T], out: &mut Infeasibility<T>) {
        out.measure(self.qp, self.evaluator, multipliers);
    }

    fn certify_ray(&mut self, ray: &[T], out: &mut Unboundedness<T>) {
        out.measure_ray(self.qp, self.evaluator, ray);
    }

    fn certify_ray_origin(&mut self, x: &[T], out: &mut Unboundedness<T>) {
        out.measure_point(self.qp, self.evaluator, x);
    }
}

/// A QP's natural units, and room to evaluate it at any number of points without allocating.
#[derive(Clone, Debug)]
pub(crate) struct Evaluator<T> {
    pub(super) equilibration: Equilibration<T>,
    pub(super) empty: Vec<bool>,
    /// P's diagonal entry for each variable that P ties to no other, and zero for the rest.
    pub(super) curvatures: Vec<T>,
    pub(super) residuals: Residuals<T>,
    pub(super) work: Vec<T>,
}

impl<T: Scalar> Evaluator<T> {
    pub fn new(qp: &Qp<'_, T>) -> Self {
        Self::starting_from(qp, None)
    }

    /// With a `guess` at the natural units, which spares most of the equilibration.
    #[inline(always)]
    pub fn starting_from(qp: &Qp<'_, T>, guess: Option<&[T]>) -> Self {
        let n = qp.variable_count();
        let mut evaluator = Self {
            equilibration: Equilibration::new(qp),
            empty: Vec::with_capacity(qp.lower.len()),
            curvatures: zeros(n),
            residuals: Residuals::new(n, qp.row_count()),
            work: Vec::with_capacity(2 * qp.lower.len()),
        };
        evaluator.reload(qp, guess);
        evaluator
    }

    /// Follows a change of the problem's numbers.
    pub fn reload(&mut self, qp: &Qp<'_, T>, guess: Option<&[T]>) {
        self.equilibration.fit_quickly(qp, guess);
        self.empty.clear();
        self.empty.resize(qp.variable_count(), false);
        self.empty.extend(self.equilibration.empty_rows());
        self.curvatures.copy_from_slice(&self.equilibration.diagonal);
        if qp.quadratic.stored().is_some() {
            let (curvatures, mut settled) = (&mut self.curvatures[..], 0_usize);
            qp.quadratic.visit_runs(
                #[inline(always)]
                |first, j, run| {
                    // Leading zeros stay zeros, so most of a dense P is passed over.
                    let known = settled.saturating_sub(first).min(run.len());
                    if run.iter().zip(first..).any(|(&p, i)| p != T::zero() && i != j) {
                        let untied = |own, p| if p == T::zero() { own } else { T::zero() };
                        update_run(&mut curvatures[first + known..], &run[known..], untied);
                        curvatures[j] = T::zero();
                        settled += curvatures[settled..].iter().take_while(|&&own| own == T::zero()).count();
                    }
                },
            );
        }
    }

    /// The problem's natural units.
    pub fn scaling(&self) -> &Scaling<T> {
        &self.equilibration.scaling
    }

    pub fn into_scaling(self) -> Scaling<T> {
        self.equilibration.scaling
    }

    /// P's diagonal.
    pub fn diagonal(&self) -> &[T] {
        &self.equilibration.diagonal
    }

    /// Certifies x with the bounds' and then the rows' multipliers.
    pub(super) fn certify(
        &mut self,
        qp: &Qp<'_, T>,
        convexity: Convexity,
        x: &[T],
        multipliers: &[T],
        tolerance: Tolerance,
    ) -> Certificate {
        let mut judge = |visit_structures| {
            self.measure(qp, x, multipliers, visit_structures);
            let Self { equilibration, empty, curvatures, residuals, work, .. } = &mut *self;
            let sizes = DataSizes::new(residuals, qp, qp, equilibration);
            let data = Data {
                qp,
                tangent: qp,
                has_own_quadratic: true,
                scaling: &equilibration.scaling,
                sizes,
                empty,
                curvatures,
                convexity,
            };
            (residuals.judge(&data, multipliers, tolerance, work), residuals.left_out)
        };
        let (certificate, left_out) = judge(false);
        let in_doubt = left_out > HARMLESS * certificate.allowed_gap && certificate.fails_at_most_on_the_gap();
        if in_doubt { judge(true).0 } else { certificate }
    }

    /// Sums in twice the working precision. A structure has too many entries for that, unless `visit_structures`.
    pub(super) fn measure(&mut self, qp: &Qp<'_, T>, x: &[T], multipliers: &[T], visit_structures: bool) {
        let (n, Self { residuals: at, work, equilibration, .. }) = (x.len(), self);
        work.clear();
        work.resize(2 * n, T::zero());
        // What rounding took from each entry of stationarity; and x without its fixed variables.
        let [errors, movable] = split_evenly(work);
        let visits = |matrix: &Matrix<'_, T>| visit_structures || matrix.as_structured().is_none();
        update(&mut at.multipliers, [multipliers, &qp.lower, &qp.upper], |_, [y, lower, upper]| {
            signed(y, lower, upper)
        });
        cones::keep_multipliers(&qp.layout.cones, multipliers, &equilibration.scaling, &mut at.multipliers);
        let (z, y) = at.multipliers.split_at(n);
        update(movable, [x, &qp.lower, &qp.upper], |_, [x, lower, upper]| if lower < upper { x } else { T::zero() });
        for part in [&mut at.values, &mut at.value_errors, &mut at.value_sizes, &mut at.movable_sizes] {
            part.fill(T::zero());
        }
        at.values[..n].copy_from_slice(x);
        let sums = &mut at.stationarity;
        sums.fill(T::zero());
        update(&mut at.gradient_sizes, [&qp.linear], |_, [q]| q.abs());
        update(&mut at.multiplier_sizes, [z], |_, [z]| z.abs());

        let (p, sizes) = (&qp.quadratic, &mut at.gradient_sizes);
        (at.left_out, at.has_costs) = (0.0, qp.linear.iter().any(|&q| q != T::zero()));
        if visits(p) {
            let (mut px, is_mirrored) = (Sums { sums, errors, sizes }, p.is_mirrored());
            vectorised!(p.visit_runs(
                #[inline(always)]
                |first, j, run| {
                    px.add_scaled(first, run, x[j]);
                    if is_mirrored {
                        // The mirror image of the run, without the diagonal. The other triangle holds only zeros.
                        let (above, rest) = run.split_at(j.saturating_sub(first).min(run.len()));
                        let below = rest.get(usize::from(first <= j)..).unwrap_or_default();
                        if !above.is_empty() {
                            px.add_dot(j, above, &x[first..]);
                        }
                        if !below.is_empty() {
                            px.add_dot(j, below, &x[first + run.len() - below.len()..]);
                        }
                    }
                }
            ));
        } else {
            p.apply(x, sums);
            p.apply_abs(x, sizes);
            at.left_out = T::ROUNDOFF * sum([x, sizes], |[x, size]| x.abs() * size).to_f64();
        }
        update(&mut at.slope_sizes, [sums, errors, &qp.linear], |_, [px, error, q]| (px + error).abs() + q.abs());
        (at.constant, at.objective) = (qp.constant, Sum::new(qp.constant));
        vectorised! {
            for j in 0..n {
                let px = Sum { sum: sums[j], error: errors[j] };
                at.objective = at.objective.plus_scaled(T::of(0.5) * x[j], px).plus(qp.linear[j], x[j]);
                Sum { sum: sums[j], error: errors[j] } = px.plus_term(qp.linear[j]).plus_term(z[j]);
            }
        }

        for (span, block) in qp.blocks() {
            let (y, rows, multiplier_sizes) =
                (&y[span.clone()], n + span.start..n + span.end, &mut at.multiplier_sizes);
            let (values, value_errors) = (&mut at.values[rows.clone()], &mut at.value_errors[rows.clone()]);
            let (sizes, movable_sizes) = (&mut at.value_sizes[rows.clone()], &mut at.movable_sizes[rows]);
            if visits(block) {
                let mut ax = Sums { sums: values, errors: value_errors, sizes };
                let mut aty = Sums { sums, errors, sizes: multiplier_sizes };
                let acts = y.iter().any(|&y| y != T::zero());
                vectorised!(block.visit_whole_runs(
                    #[inline(always)]
                    |first, j, run| {
                        // At the optimum of a linear program, most variables are zero.
                        if x[j] != T::zero() {
                            ax.add_scaled(first, run, x[j]);
                        }
                        // Most multipliers are zero, and a single one is quickly looked at.
                        if acts && (run.len() != 1 || y[first] != T::zero()) {
                            aty.add_dot(j, run, &y[first..]);
                        }
                    }
                ));
            } else {
                block.apply(x, values);
                block.apply_transpose(y, sums);
                block.apply_abs(x, sizes);
                block.apply_abs_transpose(y, multiplier_sizes);
                at.left_out += T::ROUNDOFF * sum([y, sizes], |[y, size]| y.abs() * size).to_f64();
            }
            if movable == x { movable_sizes.copy_from_slice(sizes) } else { block.apply_abs(movable, movable_sizes) }
        }
        update(sums, [errors], |sum, [error]| sum + error);
        update(&mut at.net_sizes, [&at.slope_sizes, &at.multiplier_sizes], |_, [slope, rest]| slope + rest);
    }
}

//! The KKT certificate of a curved problem: the rules of a QP, applied to the functions' values and gradients.

use super::{ConvexProblem, Tangent};
use crate::certificate::{Measures, signed, unit_of};
use crate::compensated::CANCELLED;
use crate::problem::validate;
use crate::vector::largest;
use crate::{Certificate, Condition, Error, Matrix, Operator, Tolerance};

/// Rounding x moves a gradient by about this many roundoffs of |H||x|, wherever the optimum lies.
const GRID_ROUNDOFFS: f64 = 2.0 * f64::EPSILON;
/// An entry of Hx within this many roundoffs of |H||x| may be rounding alone: that of x, and that of its own sum.
const FLAT_ROUNDOFFS: f64 = 8.0 * f64::EPSILON;

impl ConvexProblem<'_> {
    /// The KKT certificate of a point from anywhere, without solving. It proves the point optimal only if every function
    /// is convex.
    ///
    /// With y the rows' multipliers, z the bounds' and J the rows' gradients, ∇f₀ + Jᵀy + z = 0. The multipliers of the
    /// rows that state domains may be left out.
    ///
    /// # Errors
    ///
    /// If a vector has the wrong length or the tolerance is not above zero; [`Error::Function`] if x is outside a
    /// function's domain, or a function has NaN or negative curvature there.
    pub fn certify(&self, x: &[f64], y: &[f64], z: &[f64], tolerance: Tolerance) -> Result<Certificate, Error> {
        if let Some(qp) = self.as_qp() {
            return qp.certify(x, y, z, tolerance);
        }
        let multipliers = self.join_multipliers(y, z)?;
        let tangent = self.tangent_at(x, &multipliers)?;
        Ok(CurvedAudit::new(&tangent).certify(&tangent, x, &multipliers, tolerance.validate()?))
    }

    /// A curved problem's tangent at a point that cannot be moved.
    pub(crate) fn tangent_at(&self, x: &[f64], multipliers: &[f64]) -> Result<Tangent<'_>, Error> {
        validate::vector("x", x, self.variable_count())?;
        let mut tangent = Tangent::new(&self.linear, self.curves.as_ref().expect("a QP is its own tangent"))?;
        let verdict = tangent.linearise(x).and_then(|()| tangent.bend(x, &multipliers[x.len()..]));
        verdict.map_err(|refusal| tangent.explain(refusal, x))?;
        Ok(tangent)
    }

    /// Whether every function of a curved problem has its derivatives at x.
    pub(crate) fn has_tangent(&self, x: &[f64]) -> bool {
        self.tangent_at(x, &vec![0.0; self.linear.lower.len()]).is_ok()
    }
}

/// Room to certify points of one curved problem.
pub(crate) struct CurvedAudit {
    pub measures: Measures<f64>,
    /// For each curved row, the size of its coefficients and its constant.
    data: Vec<(f64, f64)>,
    vanishing_slope: f64,
    curvature_allowance: Option<f64>,
    ones: Vec<f64>,
    scratch: [Vec<f64>; 2],
}

impl CurvedAudit {
    pub fn new(tangent: &Tangent<'_>) -> Self {
        let (n, m) = (tangent.qp.variable_count(), tangent.qp.row_count());
        let functions = tangent.curves.rows.iter().map(|curved| &curved.function);
        Self {
            measures: Measures::new(n, m),
            data: functions.map(|f| (f.largest_coefficient(), f.affine.constant.abs())).collect(),
            vanishing_slope: tangent.curves.objective.vanishing_slope(),
            curvature_allowance: tangent.curves.functions().filter_map(|(_, f)| f.curvature_allowance).reduce(f64::max),
            ones: vec![1.0; n.max(m)],
            scratch: [vec![0.0; n], vec![0.0; n]],
        }
    }

    /// Certifies the point of `tangent`, with the bounds' and then the rows' multipliers.
    pub fn certify(
        &mut self,
        tangent: &Tangent<'_>,
        x: &[f64],
        multipliers: &[f64],
        tolerance: Tolerance,
    ) -> Certificate {
        self.measure(tangent, x, multipliers);
        let qp = &tangent.qp;
        let judge = |at: &Measures<f64>| at.judge(&qp.layout, (&qp.lower, &qp.upper), multipliers, tolerance, 0.0);
        let mut certificate = Certificate { curvature_allowance: self.curvature_allowance, ..judge(&self.measures) };

        // The gap holds the term xᵀ(stationarity), which far from the origin no x in doubles makes small.
        let fails = |condition| certificate.judged(condition) > tolerance.value();
        if matches!(tolerance, Tolerance::Relative(_)) && fails(Condition::Gap) && !fails(Condition::Stationarity) {
            self.measures.grid_drift = self.grid_drift(&qp.quadratic, x);
            let forgiven = judge(&self.measures);
            certificate.residuals[Condition::Gap as usize] = forgiven.residual(Condition::Gap);
            certificate.dual_value = forgiven.dual_value;
        }
        certificate
    }

    /// The part of xᵀ(stationarity) that rounding x explains. A move δ changes stationarity by Hδ, but that product by
    /// only (Hx)ᵀδ, and Hx does not grow as x runs off along a flat direction.
    fn grid_drift(&mut self, hessian: &Matrix<'_>, x: &[f64]) -> f64 {
        let [bends, sizes] = &mut self.scratch;
        bends.fill(0.0);
        sizes.fill(0.0);
        hessian.apply(x, bends);
        hessian.apply_abs(x, sizes);
        let (mut drift, mut room) = (0.0, 0.0);
        for (j, residual) in self.measures.stationarity.iter().enumerate() {
            let blur = GRID_ROUNDOFFS * sizes[j];
            drift += x[j] * residual.min(blur).max(-blur);
            room += GRID_ROUNDOFFS * x[j].abs() * (bends[j].abs() - FLAT_ROUNDOFFS * sizes[j]).max(0.0);
        }
        drift.min(room).max(-room)
    }

    pub fn measure(&mut self, tangent: &Tangent<'_>, x: &[f64], multipliers: &[f64]) {
        let (qp, at, n) = (&tangent.qp, &mut self.measures, x.len());
        for (k, (kept, &given)) in at.multipliers.iter_mut().zip(multipliers).enumerate() {
            *kept = signed(given, qp.lower[k], qp.upper[k]);
        }
        let (z, y) = at.multipliers.split_at(n);
        for j in 0..n {
            (at.values[j], at.value_sizes[j]) = (x[j], x[j].abs());
            (at.stationarity[j], at.multiplier_sizes[j]) = (qp.linear[j] + z[j], z[j].abs());
        }
        qp.rows.apply_transpose(y, &mut at.stationarity);
        qp.rows.apply_abs_transpose(y, &mut at.multiplier_sizes);
        at.gradient_sizes.copy_from_slice(&tangent.gradient_sizes);

        at.value_sizes[n..].fill(0.0);
        at.row_sizes[n..].fill(0.0);
        qp.rows.apply_abs(x, &mut at.value_sizes[n..]);
        qp.rows.raise_to_largest(&self.ones[..y.len()], &self.ones[..n], &mut at.row_sizes[n..], &mut self.scratch[0]);
        for (curved, (coefficient, constant)) in tangent.curves.rows.iter().zip(&self.data) {
            let k = n + curved.row;
            // Near the end of a domain a gradient is huge, and that must buy no tolerance.
            at.row_sizes[k] = at.row_sizes[k].min(*coefficient) + constant;
        }

        tangent.row_values(x, &mut at.values[n..]);
        // At a very distant x, the rounding of plain sums could hide a violation.
        if (n..at.values.len()).any(|k| at.row_sizes[k] + at.values[k].abs() < CANCELLED * at.value_sizes[k]) {
            tangent.row_values_closely(x, &mut at.values[n..]);
        }

        at.grid_drift = 0.0;
        at.constant = tangent.curves.objective.affine.constant;
        at.objective = tangent.values.objective - at.constant;
        at.unit = unit_of(largest(&at.gradient_sizes).max(tangent.objective_curvature).max(self.vanishing_slope));
    }
}

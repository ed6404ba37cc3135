//! The proofs that a curved problem has no optimum. Both reduce to the proofs of a linear program.

use super::{ConvexProblem, Curves, Tangent};
use crate::certificate::signed;
use crate::function::{Affine, Function, RecessionCone};
use crate::problem::validate;
use crate::vector::largest_weighted;
use crate::{Error, Infeasibility, Matrix, Operator, Outcome, Qp, Tolerance, Unboundedness};

/// A margin within this many roundoffs of the values that it was taken from is no margin.
const MARGIN_ROUNDOFFS: f64 = 16.0 * f64::EPSILON;
/// Multipliers this far below the largest are taken for noise; each level is tried, the sparsest first.
const NOISE_LEVELS: [f64; 4] = [1e-3, 1e-6, 1e-10, 0.0];

impl ConvexProblem<'_> {
    /// Measures multipliers, from anywhere, as a proof that no point is feasible.
    ///
    /// A convex function lies above its tangent at `x`. So if the tangents of the curved rows contradict the other
    /// constraints, as [`Qp::certify_infeasible`] judges that, the rows themselves do. Unless a curved row has a
    /// multiplier, `x` plays no part.
    ///
    /// # Errors
    ///
    /// As [`certify`](Self::certify).
    pub fn certify_infeasible(
        &self,
        x: &[f64],
        y: &[f64],
        z: &[f64],
        tolerance: Tolerance,
    ) -> Result<Infeasibility, Error> {
        if let Some(qp) = self.as_qp() {
            return qp.certify_infeasible(y, z, tolerance);
        }
        let multipliers = self.join_multipliers(y, z)?;
        if self.curved_rows().iter().all(|curved| y[curved.row] == 0.0) {
            let (z, y) = multipliers.split_at(z.len());
            return self.linear_constraints().certify_infeasible(y, z, tolerance);
        }
        Ok(farkas(&self.tangent_at(x, &multipliers)?, x, multipliers, tolerance.validate()?))
    }

    /// Measures a point and a ray, from anywhere, as a proof that the objective has no lower bound.
    ///
    /// The final slope of a ready function along a ray is known exactly. No constraint's may be positive, and either
    /// the objective's is negative, or it is zero while a logarithm or a root falls without end. The ray may not move
    /// the variables of a function that is not ready.
    ///
    /// # Errors
    ///
    /// As [`certify`](Self::certify).
    pub fn certify_unbounded(&self, point: &[f64], ray: &[f64], tolerance: Tolerance) -> Result<Unboundedness, Error> {
        let Some(curves) = &self.curves else { return self.linear.certify_unbounded(point, ray, tolerance) };
        let n = self.variable_count();
        validate::vector("the ray", ray, n)?;
        let (program, cone) = recession_program(&self.linear, curves)?;
        let measured = program.certify_unbounded(&vec![0.0; cone.variables], &cone.complete(ray), tolerance)?;
        let mut proof = Unboundedness::void(self.linear.layout.clone(), tolerance);
        (proof.ray, proof.descent) = (ray.to_vec(), measured.descent);
        // Linear terms that cancel leave their rounding in the program's costs, which is no descent.
        let terms: f64 = curves.objective.affine.terms.iter().map(|&(j, a)| (a * ray[j]).abs()).sum();
        proof.error = if measured.descent > MARGIN_ROUNDOFFS * terms { measured.error } else { f64::INFINITY };
        proof.set_point(point, &self.certify(point, &vec![0.0; self.row_count()], &vec![0.0; n], tolerance)?);
        Ok(proof)
    }
}

/// Tries to make a proof from row multipliers in these units, less their noise, with no bounds or with the best ones.
pub(super) fn refute(
    tangent: &Tangent<'_>,
    x: &[f64],
    y: &[f64],
    units: &[f64],
    tolerance: Tolerance,
) -> Option<Infeasibility> {
    let (n, qp, top) = (x.len(), &tangent.qp, largest_weighted(y, units).max(f64::MIN_POSITIVE));
    let mut last = Vec::new();
    NOISE_LEVELS.into_iter().find_map(|level| {
        let kept = |i: usize| if (y[i] * units[i]).abs() > level * top { y[i] / top } else { 0.0 };
        let y: Vec<_> = (0..y.len()).map(|i| signed(kept(i), qp.lower[n + i], qp.upper[n + i])).collect();
        if std::mem::replace(&mut last, y.clone()) == y {
            return None;
        }
        let (mut pull, mut sizes) = (vec![0.0; n], vec![0.0; n]);
        qp.rows.apply_transpose(&y, &mut pull);
        qp.rows.apply_abs_transpose(&y, &mut sizes);
        // A bound takes no part where the rows cancel by themselves.
        let needed = |j: usize| if pull[j].abs() > 0.5 * tolerance.for_proofs() * sizes[j] { -pull[j] } else { 0.0 };
        let choices = [vec![0.0; n], (0..n).map(needed).collect(), pull.iter().map(|entry| -entry).collect()];
        choices.into_iter().map(|z| farkas(tangent, x, [z, y.clone()].concat(), tolerance)).find(Infeasibility::holds)
    })
}

/// Judges the bounds' and the rows' multipliers against the tangent rows at x.
fn farkas(tangent: &Tangent<'_>, x: &[f64], multipliers: Vec<f64>, tolerance: Tolerance) -> Infeasibility {
    let (n, mut qp) = (x.len(), tangent.qp.borrowed());
    let (mut products, mut sizes) = (vec![0.0; qp.row_count()], vec![0.0; qp.row_count()]);
    qp.rows.apply(x, &mut products);
    qp.rows.apply_abs(x, &mut sizes);
    let (mut blur, mut curvatures) = (0.0, vec![0.0; n]);
    for (curved, value) in tangent.curves.rows.iter().zip(&tangent.values.rows) {
        let (k, intercept) = (n + curved.row, value - products[curved.row]);
        (qp.lower[k], qp.upper[k]) = (qp.lower[k] - intercept, qp.upper[k] - intercept);
        let weight = (curved.sign * multipliers[k]).max(0.0);
        if weight > 0.0 {
            let constant = curved.function.affine.constant;
            blur += MARGIN_ROUNDOFFS * weight * (value.abs() + constant.abs() + sizes[curved.row]);
            let mut on_diagonal = |i, j, h: f64| curvatures[j] += if i == j { weight * h } else { 0.0 };
            curved.function.hessian(x, &mut on_diagonal);
        }
    }
    let mut proof =
        Infeasibility { multipliers, point: Some(x.to_vec()), ..Infeasibility::void(qp.layout.clone(), tolerance) };
    proof.measure(&qp);

    // At the bottom of a curved row its slope has no terms to be small beside. A slope r then costs the margin about
    // r²/2h, for the curvature h, which gives the yardstick that does not depend on the variable's unit.
    let (residuals, sizes) = proof.sums.split_at(n);
    let yardstick = |j: usize| (sizes[j] + (curvatures[j].max(0.0) * proof.margin).sqrt()).min(proof.margin);
    let error = (0..n).map(|j| residuals[j].abs() / yardstick(j).max(f64::MIN_POSITIVE)).fold(0.0, f64::max);
    proof.error = if proof.error.is_finite() && proof.margin > blur { error } else { f64::INFINITY };
    proof
}

/// A direction along which the objective falls for ever from any feasible point, if `solve` finds one.
pub(super) fn falling_ray(
    linear: &Qp<'_>,
    curves: &Curves,
    solve: impl FnOnce(&Qp<'_>) -> Result<Outcome, Error>,
) -> Result<Option<Vec<f64>>, Error> {
    Ok(match solve(&recession_program(linear, curves)?.0)? {
        Outcome::Unbounded(proof) => Some(proof.ray()[..linear.variable_count()].to_vec()),
        _ => None,
    })
}

/// A linear program over directions, whose rays are those of the problem. Its first variables are the direction.
fn recession_program(linear: &Qp<'_>, curves: &Curves) -> Result<(Qp<'static>, RecessionCone), Error> {
    let mut cone = RecessionCone::new(linear.variable_count());
    let objective = cone.restrict(&curves.objective);
    for curved in &curves.rows {
        let k = linear.variable_count() + curved.row;
        // A row with no side leaves only its domain.
        let weight = if linear.lower[k].is_finite() || linear.upper[k].is_finite() { 1.0 } else { 0.0 };
        let slope = cone.restrict(&(weight * curved.function.clone())).slope;
        cone.not_positive.push(slope);
    }
    let width = cone.variables;
    let mut costs = vec![0.0; width];
    (objective.slope.clone() - &objective.slow_descent).terms.iter().for_each(|&(j, cost)| costs[j] += cost);
    if !objective.slow_descent.terms.is_empty() {
        cone.not_positive.push(objective.slope);
    }

    let homogeneous = |sides: &[f64]| sides.iter().map(|&side| if side.is_finite() { 0.0 } else { side }).collect();
    let [mut lower, mut upper]: [Vec<f64>; 2] = [linear.lower(), linear.upper()].map(homogeneous);
    lower.resize(width, f64::NEG_INFINITY);
    upper.resize(width, f64::INFINITY);
    let mut entries = Vec::new();
    linear.rows.visit(|i, j, value| entries.extend((value != 0.0).then_some((i, j, value))));
    let rows = Matrix::from_triplets(linear.row_count(), width, &entries)?;
    let program = Qp::builder(width)
        .linear(costs)
        .bounds(lower, upper)
        .ranges(rows, homogeneous(linear.row_lower()), homogeneous(linear.row_upper()))
        .inequalities(stacked(&cone.not_positive, width)?, vec![0.0; cone.not_positive.len()])
        .equalities(stacked(&cone.zero, width)?, vec![0.0; cone.zero.len()])
        .build()?;
    Ok((program, cone))
}

/// The coefficients of affine expressions, one row each.
pub(super) fn stacked(rows: &[Affine], width: usize) -> Result<Matrix<'static>, Error> {
    let entries = rows.iter().enumerate().flat_map(|(i, row)| row.terms.iter().map(move |&(j, a)| (i, j, a)));
    Matrix::from_triplets(rows.len(), width, &entries.collect::<Vec<_>>())
}

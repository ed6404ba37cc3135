//! The two QPs of a kernel matrix K. Constraint k is on row i with the sign σ; a hard margin has no ξ and no caps.
//!
//! ```text
//! primal   min ½aᵀKa + Σ capₖξₖ                  σₖ((Ka)ᵢ + b) + ξₖ ≥ levelₖ,  ξ ≥ 0
//! dual     min ½ΣΣ αₖαₗσₖσₗKᵢⱼ − Σ levelₖαₖ      Σσₖαₖ = 0,  0 ≤ αₖ ≤ capₖ
//! ```

use faer::Mat;
use qp_core::{Matrix, Qp};

use super::Side;
use crate::Result;

const FREE: f64 = f64::INFINITY;

/// The variables are a, b and then ξ.
pub(super) fn primal(kernel: &Mat<f64>, sides: &[Side]) -> Result<Qp<'static>> {
    let n = kernel.nrows();
    let prices = Vec::from_iter(sides.iter().map(|side| side.cap).filter(|cap| cap.is_finite()));
    let size = n + 1 + prices.len();
    let hessian = Vec::from_iter((0..n).flat_map(|j| (0..=j).map(move |i| (i, j, kernel[(i, j)]))));
    let mut rows = Vec::with_capacity(sides.len() * (n + 2));
    for (k, side) in sides.iter().enumerate() {
        let values = kernel.col_as_slice(side.row).iter().chain(&[1.0]);
        rows.extend(values.enumerate().map(|(j, value)| (k, j, side.sign * value)));
    }
    let with_slack = (0..sides.len()).filter(|&k| sides[k].cap.is_finite());
    rows.extend(with_slack.zip(n + 1..).map(|(k, slack)| (k, slack, 1.0)));
    let levels = Vec::from_iter(sides.iter().map(|side| side.level));
    Ok(Qp::builder(size)
        .quadratic_upper(Matrix::from_triplets(size, size, &hessian)?)
        .ranges(Matrix::from_triplets(sides.len(), size, &rows)?, levels, vec![FREE; sides.len()])
        .bounds([vec![-FREE; n + 1], vec![0.0; prices.len()]].concat(), vec![FREE; size])
        .linear([vec![0.0; n + 1], prices].concat())
        .build()?)
}

/// The variables are α.
pub(super) fn dual(kernel: &Mat<f64>, sides: &[Side]) -> Result<Qp<'static>> {
    let size = sides.len();
    let entry = |a: Side, b: Side| a.sign * b.sign * kernel[(a.row.min(b.row), a.row.max(b.row))];
    Ok(Qp::builder(size)
        .quadratic(Mat::from_fn(size, size, |k, l| entry(sides[k], sides[l])))
        .linear(Vec::from_iter(sides.iter().map(|side| -side.level)))
        .equalities(Mat::from_fn(1, size, |_, k| sides[k].sign), [0.0])
        .bounds(vec![0.0; size], Vec::from_iter(sides.iter().map(|side| side.cap)))
        .build()?)
}

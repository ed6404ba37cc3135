//! The largest margin's primal, whose constraint on w is curved. The variables are w, b and −M.
//!
//! ```text
//! max M    zᵢ·(w, b) ≥ M,  ‖w‖² ≤ 1
//! ```

use qp_core::function::{Variable, squared_norm};
use qp_core::low_rank::Tall;
use qp_core::{ConvexProblem, Matrix};

use super::{Point, SignedRows};
use crate::Result;

pub(crate) fn state<'a>(rows: &SignedRows, z: Tall<'a>) -> Result<ConvexProblem<'a>> {
    let d = rows.features;
    Ok(ConvexProblem::builder(d + 2)
        .minimise(Variable::new(d + 1))
        .ranges(Matrix::structured(z.with_ones()), vec![0.0; rows.len()], vec![f64::INFINITY; rows.len()])
        .at_most(squared_norm(Variable::list(0..d)), 1.0)
        .build()?)
}

/// The rows' multipliers sum to −1. The hard margin's plane is this one over M, and its α sum to 1/M².
pub(super) fn recover(rows: &SignedRows, x: &[f64], y: &[f64]) -> Point {
    let margin = x[rows.features + 1].abs();
    Point {
        plane: x[..=rows.features].iter().map(|entry| entry / margin).collect(),
        alpha: y[..rows.len()].iter().map(|y| -y / (margin * margin)).collect(),
        c: f64::INFINITY,
    }
}

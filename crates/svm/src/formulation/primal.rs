//! The primal problems. The variables are w, b and then ξ; row i is the margin of example i.
//!
//! ```text
//! hard     min ½‖w‖²            zᵢ·(w, b)      ≥ 1
//! soft     min ½‖w‖² + CΣsᵢξᵢ   zᵢ·(w, b) + ξᵢ ≥ 1,  ξ ≥ 0
//! budget   min ½‖w‖²            zᵢ·(w, b) + ξᵢ ≥ 1,  ξ ≥ 0,  Σsᵢξᵢ ≤ B
//! ```

use qp_core::Qp;
use qp_core::low_rank::{LowRank, Tall};

use super::{Point, SignedRows, Stated, runs};
use crate::{Error, Margin, Result};

const FREE: f64 = f64::INFINITY;

pub(super) fn state<'a>(rows: &SignedRows, z: Tall<'a>, margin: Margin) -> Result<Stated<'a>> {
    match margin {
        Margin::Hard => hard(rows, z),
        Margin::Soft(c) => with_slack(rows, z, 1.0, c, None),
        Margin::Budget(budget) => with_slack(rows, z, 1.0, 0.0, Some(budget)),
        Margin::Largest => Err(Error::parameter("the margin of a primal QP", "hard, soft or a budget", "the largest")),
    }
}

/// The linear program min Σsᵢξᵢ, whose value is the least budget that works.
pub(crate) fn least_slack(rows: &SignedRows) -> Result<Stated<'_>> {
    with_slack(rows, rows.tall()?, 0.0, 1.0, None)
}

fn hard<'a>(rows: &SignedRows, z: Tall<'a>) -> Result<Stated<'a>> {
    let structure = LowRank::many_rows(z, runs([(1.0, rows.features), (0.0, 1)]))?;
    let qp = Qp::builder(rows.features + 1)
        .quadratic(structure.quadratic())
        .ranges(structure.rows(), least_margins(rows), vec![FREE; rows.len()])
        .build()?;
    Ok(Stated { qp, structure: Some(structure) })
}

/// The objective is `curvature`·½‖w‖² + cΣsᵢξᵢ.
fn with_slack<'a>(rows: &SignedRows, z: Tall<'a>, curvature: f64, c: f64, budget: Option<f64>) -> Result<Stated<'a>> {
    let (n, d) = (rows.len(), rows.features);
    let total = budget.map(|_| rows.weights.clone());
    let structure = LowRank::with_slacks(z, runs([(curvature, d), (0.0, 1 + n)]), total)?;
    let (mut lower, mut upper) = (least_margins(rows), vec![FREE; n]);
    lower.extend(budget.map(|_| -FREE));
    upper.extend(budget);
    let mut prices = vec![0.0; d + 1];
    prices.extend(rows.weights.iter().map(|weight| c * weight));
    let qp = Qp::builder(d + 1 + n)
        .quadratic(structure.quadratic())
        .linear(prices)
        .ranges(structure.rows(), lower, upper)
        .bounds(runs([(-FREE, d + 1), (0.0, n)]), vec![FREE; d + 1 + n])
        .build()?;
    Ok(Stated { qp, structure: Some(structure) })
}

fn least_margins(rows: &SignedRows) -> Vec<f64> {
    (0..rows.len()).map(|i| rows.level(i)).collect()
}

/// A multiplier is negative where a lower side acts, so α = −y.
pub(super) fn recover(rows: &SignedRows, margin: Margin, x: &[f64], y: &[f64]) -> Point {
    let c = if let Margin::Budget(_) = margin { y[rows.len()] } else { margin.price() };
    Point { plane: x[..=rows.features].to_vec(), alpha: y[..rows.len()].iter().map(|y| -y).collect(), c }
}

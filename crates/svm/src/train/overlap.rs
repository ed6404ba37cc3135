//! The proof that two classes overlap in a kernel's feature space.

use crate::kernel::Gram;
use crate::{Features, Kernel, Result, Scaler, Scaling, vector};

/// A kernel gives squared distances, so doubles resolve a distance to about √ε of the points' spread.
/// Hulls that are closer than this meet.
const RESOLUTION: f64 = 2e-7;

/// Sparse rows are shifted to their mean only while they then have at most this many entries: 128 MB.
const MOST_SHIFTED: usize = 1 << 24;

/// How far apart the two classes' means under the weights |β| are in feature space, as a share of the spread of
/// `rows` under the same weights, if that is too little to resolve. Σβ is 0.
pub(super) fn hull_distance(kernel: &Kernel, features: &Features, rows: &[usize], beta: &[f64]) -> Result<Option<f64>> {
    // Which classes a polynomial separates does not depend on the features' units, so the proof must not either:
    // it is judged on features of one size, where a small one cannot hide behind a large one.
    let (kernel, shift) = match *kernel {
        Kernel::Rbf { .. } => return Ok(None), // It separates any rows that differ.
        Kernel::Linear => (Kernel::Linear, Some(true)),
        Kernel::Polynomial { degree, coef0, .. } => {
            let (gamma, has_constant) = (1.0 / features.columns().max(1) as f64, coef0 != 0.0);
            (Kernel::polynomial(degree, gamma, has_constant.into()), Some(has_constant || degree == 1))
        }
        ref other => (other.clone(), None),
    };
    let (rows, beta): (Vec<_>, Vec<_>) =
        rows.iter().copied().zip(beta.iter().copied()).filter(|term| term.1 != 0.0).unzip();
    let Some(heaviest) = (0..rows.len()).max_by(|&a, &b| beta[a].abs().total_cmp(&beta[b].abs())) else {
        return Ok(None);
    };
    let weights = Vec::from_iter(beta.iter().map(|beta| beta.abs()));
    let scaled = shift.map(|shift| {
        let support = features.select(&rows);
        let may_shift = rows.len().saturating_mul(features.columns()) <= MOST_SHIFTED;
        let scaling = if shift { Scaling::Standard } else { Scaling::MaxAbs };
        Scaler::fit(scaling, &support, &weights, may_shift)?.apply(&support)
    });
    let scaled = scaled.transpose()?;
    let (features, rows) = scaled.as_ref().map_or((features, rows), |scaled| (scaled, (0..scaled.rows()).collect()));

    let gram = Gram::new(&kernel, features, features);
    let (own, total) = (Vec::from_iter(rows.iter().map(|&i| gram.diagonal(i))), weights.iter().sum::<f64>());
    let across = gram.product(&rows, &[rows[heaviest]], &[1.0], 1);
    let spread = (0..rows.len()).map(|k| weights[k] * (own[k] + own[heaviest] - 2.0 * across[k])).sum::<f64>() / total;
    let mass: f64 = weights.iter().zip(&own).map(|(weight, own)| weight * own.sqrt()).sum();
    let norm = vector::dot(&beta, &gram.product(&rows, &rows, &beta, 1)).abs() + f64::EPSILON * mass * mass;
    Ok(Some(2.0 * (norm / spread).sqrt() / total).filter(|&distance| distance <= RESOLUTION))
}

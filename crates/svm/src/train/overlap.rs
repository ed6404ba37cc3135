//! The proof that two classes overlap in a kernel's feature space.

use crate::kernel::Gram;
use crate::{Features, Kernel, Result, Scaler, Scaling, vector};

/// A kernel gives squared distances, so doubles resolve a distance to about √ε of the data's diameter.
/// Hulls that are closer than this meet.
const RESOLUTION: f64 = 2e-7;

/// How far apart the two classes' means under the weights |β| are, as a share of the diameter of `rows` in feature
/// space, if that is too little to resolve. Σβ is 0.
pub(super) fn hull_distance(kernel: &Kernel, features: &Features, rows: &[usize], beta: &[f64]) -> Result<Option<f64>> {
    // Which classes a polynomial separates does not depend on the features' units, so the proof must not either:
    // it is judged on features of one size, where a small one cannot hide behind a large one.
    let unit = 1.0 / features.columns().max(1) as f64;
    let (kernel, scaling) = match *kernel {
        Kernel::Rbf { .. } => return Ok(None), // It separates any rows that differ.
        Kernel::Linear => (Kernel::polynomial(1, unit, 0.0), Scaling::Range),
        Kernel::Polynomial { degree, coef0: 0.0, .. } => (Kernel::polynomial(degree, unit, 0.0), Scaling::MaxAbs),
        Kernel::Polynomial { degree, .. } => (Kernel::polynomial(degree, unit, 1.0), Scaling::Range),
        ref other => (other.clone(), Scaling::None),
    };
    let mut weights = vec![0.0; features.rows()];
    rows.iter().for_each(|&i| weights[i] = 1.0);
    let scaled = Scaler::fit(scaling, features, &weights, true).map(|scaler| scaler.apply(features)).transpose()?;
    let features = scaled.as_ref().unwrap_or(features);
    let gram = Gram::new(&kernel, features, features);

    let diagonal = Vec::from_iter(rows.iter().map(|&i| gram.diagonal(i)));
    let first = gram.product(rows, &rows[..1], &[1.0], 1);
    let diameter = diagonal.iter().zip(first).map(|(own, across)| own + diagonal[0] - 2.0 * across).fold(0.0, f64::max);
    let mass: f64 = beta.iter().zip(&diagonal).map(|(beta, own)| beta.abs() * own.sqrt()).sum();
    let norm = vector::dot(beta, &gram.product(rows, rows, beta, 1)).abs() + f64::EPSILON * mass * mass;
    let class_weight = 0.5 * beta.iter().map(|beta| beta.abs()).sum::<f64>();
    Ok(Some((norm / diameter).sqrt() / class_weight).filter(|&distance| distance <= RESOLUTION))
}

//! Proofs that two classes overlap in a kernel's feature space.

use super::Part;
use super::merge::Merged;
use crate::control::Control;
use crate::gap::proofs::{Claim, Proof, TOUCHING};
use crate::two_class::TwoClass;
use crate::{Features, Kernel, Result, Scaler, Scaling, linear, vector};

/// The most features or monomials that are searched for a proof, which costs their cube, and the most values of
/// monomials: 256 MB. Few data sets overlap in a larger space without having two equal rows.
const MOST_DIMENSIONS: usize = 2000;
const MOST_ENTRIES: usize = 1 << 25;

/// A kernel gives squared distances, so doubles resolve a distance to about √ε of the points' spread.
/// Hulls that are closer than this meet.
const RESOLUTION: f64 = 2e-7;

/// A proof that needs no kernel values: two equal rows, or hulls that meet where the feature space can be spelled out.
pub(super) fn in_features(part: &Part, merged: &Merged) -> Result<Option<Proof>> {
    if let Some(twins) = merged.contradiction {
        let alpha = (0..part.rows.len()).map(|k| f64::from(twins.contains(&k))).collect();
        return Ok(Some(Proof { alpha, claim: Claim::Overlap { distance: 0.0 } }));
    }
    part.with_two_classes(|problem| match *part.gram.kernel() {
        Kernel::Linear if problem.features.columns() <= MOST_DIMENSIONS => linear::overlap(problem, &part.control),
        Kernel::Polynomial { degree, coef0, .. } => in_monomials(problem, degree, coef0 != 0.0, &part.control),
        _ => Ok(None),
    })
}

/// The same among the monomials of this degree, and of all lower ones if the kernel `has_constant`, unless they are too
/// many. They span the same functions whatever the features' units, so they are taken of features from −1 to 1.
fn in_monomials(problem: &TwoClass, degree: u32, has_constant: bool, control: &Control) -> Result<Option<Proof>> {
    let (features, ones) = (problem.features, vec![1.0; problem.len()]);
    let variables = features.columns() + usize::from(has_constant);
    let count = (1..variables).fold(1.0, |count, k| count * (f64::from(degree) + k as f64) / k as f64).round();
    let most = MOST_DIMENSIONS.min(MOST_ENTRIES / features.rows());
    if count > most as f64 || degree as usize > most {
        return Ok(None);
    }
    let scaling = if has_constant || degree == 1 { Scaling::Range } else { Scaling::MaxAbs };
    let Ok(scaler) = Scaler::fit(scaling, features, &ones, true) else { return Ok(None) };
    let lifted = monomials(&scaler.apply(features)?, degree, has_constant)?;
    let Some(proof) = linear::overlap(&TwoClass { features: &lifted, ..*problem }, control)? else { return Ok(None) };

    // Beside an outlier the other rows crowd together, and rounding takes the curvature out of their monomials. So a
    // proof counts only if its own rows set the scale, and that keeps their digits.
    let (rows, signs): (Vec<_>, Vec<_>) =
        problem.signs.iter().enumerate().filter(|row| proof.alpha[row.0] > 0.0).unzip();
    if rows.len() == problem.len() {
        return Ok((scaler.blur(features, &ones) <= TOUCHING).then_some(proof));
    }
    let alone = TwoClass { features: &features.select(&rows), signs: &signs, weights: None };
    Ok(in_monomials(&alone, degree, has_constant, control)?.map(|proof| proof.placed(&rows, problem.len())))
}

fn monomials(features: &Features, degree: u32, has_constant: bool) -> Result<Features> {
    let rows = features.iter().map(|row| {
        let x = Vec::from_iter((0..features.columns()).map(|j| row.get(j)).chain(has_constant.then_some(1.0)));
        // Each with the variable of its last factor, so that no product comes twice.
        let raise = |terms: Vec<(usize, f64)>, _| {
            let times = |(last, term): (usize, f64)| x.iter().enumerate().skip(last).map(move |(j, x)| (j, term * x));
            terms.into_iter().flat_map(times).collect()
        };
        Vec::from_iter((0..degree).fold(vec![(0, 1.0)], raise).into_iter().map(|term| term.1))
    });
    Features::from_rows(rows)
}

/// For a kernel that is known only by its values: accepts β, whose sum is 0, as a proof if the two classes' means
/// under the weights |β| are too close to resolve beside the spread of their rows.
pub(super) fn in_kernel(part: &Part, beta: &[f64]) -> Option<Proof> {
    let gram = part.gram;
    if !matches!(gram.kernel(), Kernel::Precomputed | Kernel::Custom(_)) {
        return None;
    }
    let total: f64 = beta.iter().map(|beta| beta.abs()).sum();
    let alpha = beta.iter().map(|beta| 2.0 * beta.abs() / total).collect();
    let (rows, beta): (Vec<usize>, Vec<f64>) = part.rows.iter().zip(beta).filter(|term| *term.1 != 0.0).unzip();
    let heaviest = (0..rows.len()).max_by(|&a, &b| beta[a].abs().total_cmp(&beta[b].abs()))?;
    let own = Vec::from_iter(rows.iter().map(|&i| gram.diagonal(i)));
    let across = gram.product(&rows, &[rows[heaviest]], &[1.0], 1);
    let spread: f64 = (0..rows.len()).map(|k| beta[k].abs() * (own[k] + own[heaviest] - 2.0 * across[k])).sum();
    let mass: f64 = beta.iter().zip(&own).map(|(beta, own)| beta.abs() * own.sqrt()).sum();
    let norm = vector::dot(&beta, &gram.product(&rows, &rows, &beta, 1)).abs() + f64::EPSILON * mass * mass;
    let distance = 2.0 * (norm / (spread * total)).sqrt();
    (distance <= RESOLUTION).then_some(Proof { alpha, claim: Claim::Overlap { distance } })
}

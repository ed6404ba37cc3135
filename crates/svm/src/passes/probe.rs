//! What a pass asks about one machine, and the answer of one block.
//!
//! A probe gives each row its multiplier βᵢ as a function of that row alone. So no block has to remember anything, and
//! every pass after the sample is a certificate too. A plane is w and then b, and a row's residual is tᵢ − w·xᵢ − b.

use std::collections::BTreeMap;

use super::findings::Findings;
use super::nearest::Held;
use crate::data::Features;
use crate::problem::Dual;
use crate::vector::{clip, vectorised};

/// The multiples of a step at which one pass measures the slope along it.
pub(super) const LENGTHS: [f64; 10] =
    [0.0, 1.0 / 4096.0, 1.0 / 512.0, 1.0 / 64.0, 1.0 / 16.0, 0.125, 0.25, 0.5, 0.75, 1.0];

/// On the margin, the rounded hinge has half of its full slope.
const MIDDLE: f64 = 0.5;

/// The sign of β in each of the two groups of rows that have a loss.
pub(super) const SIGNS: [f64; 2] = [1.0, -1.0];

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Probe {
    /// A sample of each class, and what the whole class weighs.
    Sample,
    Smoothed(Smoothed),
    Exact(Exact),
}

/// The hinge with a rounded corner, as in Huber's loss. βᵢ is its slope, and a squared loss is smooth as it is.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Smoothed {
    /// Where the slopes and the curvature are taken, and the step that led there, which may be empty.
    pub plane: Vec<f64>,
    pub step: Vec<f64>,
    /// That of the corner.
    pub width: f64,
    /// The plane to certify: where the minimum is foreseen for the width 0.
    pub model: Vec<f64>,
    /// Rows that are nearer than this to the margin of `plane` are held, if there is room.
    pub reach: f64,
}

/// The answer of a [working set](super::working_set).
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Exact {
    /// The plane to certify.
    pub model: Vec<f64>,
    /// The plane that sorts the rows into groups. Those nearer than `reach` to its margin are in the working set.
    pub anchor: Vec<f64>,
    pub reach: f64,
    /// βᵢ/sᵢ in each group.
    pub shares: [f64; 2],
    /// The same by their hashes for rows that have another, and for all that were admitted from beyond `reach`.
    pub listed: BTreeMap<u64, f64>,
}

/// The rows of one block that one machine is trained on.
pub(super) struct Rows<'a> {
    pub x: &'a Features,
    pub dual: Dual,
    pub weights: Vec<f64>,
    pub hashes: Vec<u64>,
}

impl Probe {
    /// Adds what `rows` have to say.
    pub fn gather(&self, rows: &Rows, findings: &mut Findings) {
        match self {
            Self::Sample => sample(rows, findings),
            Self::Smoothed(probe) => probe.gather(rows, findings),
            Self::Exact(probe) => probe.gather(rows, findings),
        }
    }
}

/// A row's hash is its lot, from 0 to 1. Each class has a sample of its own, so that a rare one is not missed.
fn sample(rows: &Rows, findings: &mut Findings) {
    for (i, &hash) in rows.hashes.iter().enumerate() {
        let class = usize::from(rows.dual.upper[i] == 0.0);
        findings.groups[class].weight += rows.weights[i];
        findings.held[class].offer(hash as f64 / u64::MAX as f64, hash, || rows.held(i, None));
    }
}

impl Smoothed {
    fn gather(&self, rows: &Rows, findings: &mut Findings) {
        let (residuals, count) = (rows.residuals(&self.plane), rows.dual.len());
        let mut beta = Vec::with_capacity(count);
        let mut band = Vec::new();
        for (i, &residual) in residuals.iter().enumerate() {
            let [slope, curvature, drift] = self.derivatives(&rows.dual, i, residual);
            beta.push(slope);
            if curvature > 0.0 {
                band.push((i, curvature, drift));
            }
        }
        findings.add_band(rows.x, &band);
        if !self.step.is_empty() {
            self.add_slopes(rows, &residuals, &mut findings.slopes);
        }
        if self.reach > 0.0 {
            for (i, &residual) in residuals.iter().enumerate() {
                let (group, distance) = rows.place(i, residual);
                if let Some(group) = group {
                    findings.groups[group].add_row(rows.x.row(i), rows.dual.targets[i], rows.weights[i]);
                }
                findings.held[0].offer(distance, rows.hashes[i], || rows.held(i, group));
            }
        }
        findings.totals.add_rows(rows.x, &rows.dual, &self.model, beta);
    }

    /// βᵢ; its derivative by the residual; and minus its derivative by the logarithm of the width.
    #[inline(always)]
    fn derivatives(&self, dual: &Dual, i: usize, residual: f64) -> [f64; 3] {
        let mut sums = [0.0; 3];
        for (sign, bound) in SIGNS.into_iter().zip([dual.upper[i], dual.lower[i]]).filter(|side| side.1 != 0.0) {
            let excess = sign * residual - dual.epsilon;
            let terms = match dual.ridge.get(i) {
                Some(ridge) if excess > 0.0 => [sign * excess / ridge, ridge.recip(), 0.0],
                Some(_) => [0.0; 3],
                None => {
                    let offset = excess / self.width;
                    let in_band = f64::from(offset.abs() < MIDDLE) * bound;
                    [bound * clip(MIDDLE + offset, 1.0), sign * in_band / self.width, in_band * offset]
                }
            };
            sums = [sums[0] + terms[0], sums[1] + terms[1], sums[2] + terms[2]];
        }
        sums
    }

    /// Adds the slope of the rows' loss along the step, at each of the [`LENGTHS`].
    fn add_slopes(&self, rows: &Rows, residuals: &[f64], slopes: &mut [f64; LENGTHS.len()]) {
        let mut shared = 0.0;
        for (i, (residual, rate)) in residuals.iter().zip(rows.predictions(&self.step)).enumerate() {
            let beta = |length: f64| self.derivatives(&rows.dual, i, residual + (1.0 - length) * rate)[0];
            // βᵢ is monotone along the step, and constant for most rows.
            match [LENGTHS[0], LENGTHS[LENGTHS.len() - 1]].map(beta) {
                [first, last] if first == last => shared -= first * rate,
                _ => slopes.iter_mut().zip(LENGTHS).for_each(|(slope, length)| *slope -= beta(length) * rate),
            }
        }
        slopes.iter_mut().for_each(|slope| *slope += shared);
    }
}

impl Exact {
    /// Also holds the rows that the model puts in another group than the working set assumed, the worst first.
    fn gather(&self, rows: &Rows, findings: &mut Findings) {
        let (assumed, found) = (rows.residuals(&self.anchor), rows.residuals(&self.model));
        let beta = |(i, hash): (usize, &u64)| {
            let ((group, distance), listed) = (rows.place(i, assumed[i]), self.listed.get(hash));
            let (new_group, wrong_by) = rows.place(i, found[i]);
            if new_group != group && distance >= self.reach && listed.is_none() {
                findings.held[0].offer(wrong_by.recip(), *hash, || rows.held(i, group));
            }
            rows.weights[i] * listed.copied().or(group.map(|group| self.shares[group])).unwrap_or(0.0)
        };
        let beta = rows.hashes.iter().enumerate().map(beta).collect();
        findings.totals.add_rows(rows.x, &rows.dual, &self.model, beta);
    }
}

impl Rows<'_> {
    fn predictions(&self, plane: &[f64]) -> Vec<f64> {
        let (weights, bias) = (&plane[..self.x.columns()], plane[self.x.columns()]);
        let mut predictions = vec![0.0; self.x.rows()];
        vectorised(
            #[inline(always)]
            || {
                for (i, prediction) in predictions.iter_mut().enumerate() {
                    *prediction = self.x.row(i).dot(weights) + bias;
                }
            },
        );
        predictions
    }

    fn residuals(&self, plane: &[f64]) -> Vec<f64> {
        self.predictions(plane).into_iter().zip(&self.dual.targets).map(|(f, target)| target - f).collect()
    }

    /// The row's group if it has a loss, and its distance from its margin or from the nearer edge of its tube.
    #[inline]
    fn place(&self, i: usize, residual: f64) -> (Option<usize>, f64) {
        let (group, excess) = (usize::from(residual < 0.0), residual.abs() - self.dual.epsilon);
        let bound = [self.dual.upper[i], self.dual.lower[i]][group];
        ((excess > 0.0 && bound != 0.0).then_some(group), excess.abs())
    }

    fn held(&self, i: usize, group: Option<usize>) -> Held {
        Held::new(self.x.row(i), self.dual.targets[i], self.weights[i], group)
    }
}

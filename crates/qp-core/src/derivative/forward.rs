//! The forward derivative: a change of the data gives the change of x and the multipliers.
//!
//! ```text
//! slopes = −(Δq + ΔP x + ΔAᵀ y),        sides = Δside − ΔA x.
//! ```

use super::degeneracy::NEGLIGIBLE;
use super::{Cause, Derivative, Doubt};
use crate::error::Error;
use crate::linalg::vector::{add_scaled, dot};
use crate::linalg::{Matrix, Operator, validate};

/// A direction in which the data changes. What is not set does not change.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Change<'a> {
    quadratic: Option<Matrix<'a>>,
    linear: Option<Vec<f64>>,
    blocks: Vec<(usize, Matrix<'a>)>,
    /// The lower and the upper ones.
    row_sides: Option<[Vec<f64>; 2]>,
    bounds: Option<[Vec<f64>; 2]>,
}

impl<'a> Change<'a> {
    /// ΔP, with any pattern. Only its symmetric part counts, as in xᵀΔPx.
    pub fn quadratic(self, change: impl Into<Matrix<'a>>) -> Self {
        Self { quadratic: Some(change.into()), ..self }
    }

    /// Δq.
    pub fn linear(self, change: impl AsRef<[f64]>) -> Self {
        Self { linear: Some(change.as_ref().to_vec()), ..self }
    }

    /// Adds ΔA, with any pattern, for the rows from number `first` on.
    pub fn rows(mut self, first: usize, change: impl Into<Matrix<'a>>) -> Self {
        self.blocks.push((first, change.into()));
        self
    }

    /// The change of all rows' sides. Both sides of an equality move together. That of an infinite side has no effect.
    pub fn row_sides(self, lower: impl AsRef<[f64]>, upper: impl AsRef<[f64]>) -> Self {
        Self { row_sides: Some([lower.as_ref().to_vec(), upper.as_ref().to_vec()]), ..self }
    }

    /// The change of the variables' bounds, likewise.
    pub fn bounds(self, lower: impl AsRef<[f64]>, upper: impl AsRef<[f64]>) -> Self {
        Self { bounds: Some([lower.as_ref().to_vec(), upper.as_ref().to_vec()]), ..self }
    }

    fn filled_blocks(&self) -> impl Iterator<Item = &(usize, Matrix<'a>)> {
        self.blocks.iter().filter(|(_, block)| block.shape().0 > 0)
    }

    fn validate(&self, n: usize, m: usize) -> Result<(), Error> {
        self.quadratic.iter().try_for_each(|change| validate::matrix("the change of P", change, (n, n)))?;
        self.linear.iter().try_for_each(|change| validate::vector("the change of q", change, n))?;
        for (first, change) in &self.blocks {
            let height = change.shape().0.min(m.saturating_sub(*first));
            validate::matrix(format_args!("the change of the rows from {first} on"), change, (height, n))?;
        }
        self.row_sides
            .iter()
            .flatten()
            .try_for_each(|change| validate::vector("the change of the rows' sides", change, m))?;
        self.bounds.iter().flatten().try_for_each(|change| validate::vector("the change of the bounds", change, n))
    }
}

/// The rate at which the solution changes along a [`Change`].
#[derive(Clone, Debug)]
pub struct Differential {
    x: Vec<f64>,
    multipliers: Vec<f64>,
    residual: f64,
    doubts: Vec<Doubt>,
}

impl Differential {
    /// Δx.
    pub fn x(&self) -> &[f64] {
        &self.x
    }

    /// Δy.
    pub fn row_multipliers(&self) -> &[f64] {
        &self.multipliers[self.x.len()..]
    }

    /// Δz.
    pub fn bound_multipliers(&self) -> &[f64] {
        &self.multipliers[..self.x.len()]
    }

    /// The residual of the linear system, as a share of its right-hand side, both in natural units.
    pub fn residual(&self) -> f64 {
        self.residual
    }

    /// Whether this is the derivative. The multipliers of [redundant](Cause::Redundant) constraints are one choice of many.
    pub fn holds(&self) -> bool {
        Doubt::are_harmless(&self.doubts)
    }

    /// Why it may not be.
    pub fn doubts(&self) -> &[Doubt] {
        &self.doubts
    }
}

impl Derivative {
    /// The derivative of x and the multipliers along a change of the data.
    ///
    /// # Errors
    ///
    /// If a part of the change has the wrong shape, or an entry that is not finite.
    #[doc(alias = "jvp")]
    pub fn forward(&mut self, change: &Change<'_>) -> Result<Differential, Error> {
        let (n, qp, activity) = (self.stated.variables, &self.linearised.qp, &self.linearised.activity);
        change.validate(n, self.stated.rows())?;
        let (x, first_row) = (self.x(), qp.variable_count());
        let (mut slopes, mut sides) = (vec![0.0; first_row], vec![0.0; qp.lower.len()]);
        if let Some(quadratic) = &change.quadratic {
            let half = Vec::from_iter(x.iter().map(|x| -0.5 * self.sense * x));
            quadratic.apply(&half, &mut slopes[..n]);
            quadratic.apply_transpose(&half, &mut slopes[..n]);
        }
        change.linear.iter().for_each(|linear| add_scaled(&mut slopes[..n], -self.sense, linear));
        let [minus_x, minus_y] = [x, self.row_multipliers()].map(|v| Vec::from_iter(v.iter().map(|entry| -entry)));
        for (first, block) in change.filled_blocks() {
            block.apply(&minus_x, &mut sides[first_row + first..][..block.shape().0]);
            block.apply_transpose(&minus_y[*first..][..block.shape().0], &mut slopes[..n]);
        }
        let mut parted = Vec::new();
        for (first, given) in [(0, &change.bounds), (first_row, &change.row_sides)] {
            for (k, (&lower, &upper)) in (first..).zip(given.iter().flat_map(|[lower, upper]| lower.iter().zip(upper)))
            {
                let (share, has_side) = (activity.upper_shares[k], qp.lower[k].is_finite() || qp.upper[k].is_finite());
                sides[k] += if has_side { (1.0 - share) * lower + share * upper } else { 0.0 };
                parted.extend((qp.lower[k] == qp.upper[k] && lower != upper).then_some(k));
            }
        }

        let mut response = self.linearised.respond(&slopes, &sides, 0.0);
        response.parts_redundant |= self.turns_redundant_rows(change);
        let mut doubts = self.doubts_of(&response);
        doubts.iter_mut().for_each(|doubt| doubt.affects_result |= doubt.cause() != Cause::Redundant);
        if !parted.is_empty() {
            doubts.push(self.doubt(Cause::Redundant, parted).affecting());
        }
        let (x, multipliers) = (response.change.values[..n].to_vec(), self.stated_part(&response.change.multipliers));
        Ok(Differential { x, multipliers, residual: response.residual, doubts })
    }

    /// Whether redundant rows become independent. Even if they still meet at x, they then leave it less room, and it jumps.
    fn turns_redundant_rows(&mut self, change: &Change<'_>) -> bool {
        let (n, first_row) = (self.stated.variables, self.linearised.qp.variable_count());
        if self.degeneracy.redundant.is_empty() || change.blocks.is_empty() {
            return false;
        }
        let mut weights = vec![0.0; self.point.values.len()];
        self.degeneracy.redundant.iter().for_each(|&(k, weight)| weights[k] = weight);
        let (mut combination, mut terms) = (vec![0.0; n], vec![0.0; n]);
        for (first, block) in change.filled_blocks() {
            let weights = &weights[first_row + first..][..block.shape().0];
            block.apply_transpose(weights, &mut combination);
            block.apply_abs_transpose(weights, &mut terms);
        }
        let probe = || self.linearised.probe(n, &vec![0.0; weights.len()]).values;
        let (tangent, units) = (&self.tangent.get_or_insert_with(probe)[..n], &self.linearised.units);
        dot(&combination, tangent).abs()
            > NEGLIGIBLE * units.largest_value(tangent).max(1.0) * dot(&terms, &units.values[..n])
    }
}

//! The iterate (x, y, s, z), and its residuals:
//!
//! ```text
//! stationarity   ∇f + Jᵀy + (the bounds' multipliers)
//! a side         sign · v + s − limit
//! an equality    v − side
//! μ              sᵀz / (the number of sides, and the degrees of the cones)
//! ```

use std::sync::Arc;

use super::sides::Sides;
use super::{Direction, Evaluation, Model};
use crate::cone::{Block, Pair};
use crate::equilibration::Scaling;
use crate::error::Error;
use crate::linalg::vector::{add_scaled, dot, largest_weighted, sum, update, zeros};
use crate::linalg::{Real, Scalar};
use crate::problem::Layout;

const ROUNDOFFS: f64 = 16.0;

/// An iterate in a few numbers. Each norm is the largest entry, in the units of the [`Scaling`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Norms {
    pub primal_residual: f64,
    pub dual_residual: f64,
    /// The size of the values, and that of the multipliers and the gradient.
    pub primal: f64,
    pub dual: f64,
    /// The same two by a mean that a few huge entries do not rule.
    pub typical: [f64; 2],
    /// sᵀz, and its mean term μ.
    pub complementarity: f64,
    pub mu: f64,
    /// The objective without its constant, and how far the dual value is below it.
    pub objective: f64,
    pub gap: f64,
    /// Σ multiplier · violation: what the constraints add to the Lagrangian.
    pub penalty: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Iterate<T> {
    pub sides: Sides<T>,
    /// x, and the functions there.
    pub at: Evaluation<T>,
    /// One for each bound and each row. Those of equalities are unknowns; the rest follow from `z`.
    pub multipliers: Vec<T>,
    pub s: Vec<T>,
    pub z: Vec<T>,
    pub cones: Arc<[Block]>,
    /// The cones' s and z, with an entry for each variable. Their s is a copy of x, so it has no residual.
    pub conic: [Vec<f64>; 2],
    conic_degree: usize,
    has_matrices: bool,
    /// sign · v + s − limit for each side, v − side for each equality, and the Lagrangian's gradient.
    pub side_residuals: Vec<T>,
    pub equality_residuals: Vec<T>,
    pub stationarity: Vec<T>,
    pub norms: Norms,
    /// The sides' units, inverted.
    pub side_scales: Vec<T>,
}

/// An empty vector with room for every side that a problem of this size could have.
pub(super) fn per_side<T>(constraints: usize) -> Vec<T> {
    Vec::with_capacity(2 * constraints)
}

/// Zeros for the cones' s and z, or nothing if there are no cones.
pub(super) fn conic_pair(layout: &Layout) -> [Vec<f64>; 2] {
    [(); 2].map(|()| vec![0.0; if layout.cones.is_empty() { 0 } else { layout.variables }])
}

impl<T: Scalar> Iterate<T> {
    pub fn new(layout: &Layout) -> Self {
        let (variables, rows) = (layout.variables, layout.rows());
        let size = variables + rows;
        Self {
            cones: layout.cones.clone(),
            conic: conic_pair(layout),
            conic_degree: layout.cones.iter().map(Block::degree).sum(),
            has_matrices: layout.cones.iter().any(Block::is_semidefinite),
            sides: Sides::with_room(variables, rows),
            at: Evaluation::new(variables, rows),
            multipliers: zeros(size),
            s: per_side(size),
            z: per_side(size),
            side_residuals: per_side(size),
            equality_residuals: Vec::with_capacity(rows),
            stationarity: zeros(variables),
            norms: Norms::default(),
            side_scales: per_side(size),
        }
    }

    pub fn variables(&self) -> usize {
        self.stationarity.len()
    }

    pub fn x(&self) -> &[T] {
        self.at.x()
    }

    pub fn y(&self) -> &[T] {
        &self.multipliers[self.variables()..]
    }

    pub fn has_cones(&self) -> bool {
        self.conic_degree > 0
    }

    pub fn has_matrices(&self) -> bool {
        self.has_matrices
    }

    /// Whether a primal residual of this size is best left alone. Removing mere rounding would shake a matrix by more than
    /// its least eigenvalues.
    pub fn is_rounding(&self, residual: f64) -> bool {
        self.has_matrices && residual <= ROUNDOFFS * T::ROUNDOFF * self.norms.primal
    }

    pub fn conic_pair(&self) -> Pair<'_> {
        [&self.conic[0], &self.conic[1]]
    }

    /// sᵀz/μ.
    pub fn degree(&self) -> usize {
        self.sides.len() + self.conic_degree
    }

    /// Takes the model's sides, which may have changed since the last solve.
    pub fn read_sides(&mut self, model: &dyn Model<T>, scaling: &Scaling<T>) {
        let (lower, upper) = model.sides();
        self.sides.read(self.stationarity.len(), lower, upper);
        for part in [&mut self.s, &mut self.z, &mut self.side_residuals, &mut self.side_scales] {
            part.resize(self.sides.len(), T::zero());
        }
        self.equality_residuals.resize(self.sides.equalities.len(), T::zero());
        self.sides.gather(&scaling.inverses, &mut self.side_scales);
    }

    pub fn advance(&mut self, direction: &Direction<T>, [primal, dual]: [f64; 2]) {
        let (n, primal, dual) = (self.variables(), T::of(primal), T::of(dual));
        add_scaled(&mut self.at.values[..n], primal, &direction.xy);
        add_scaled(&mut self.s, primal, &direction.s);
        add_scaled(&mut self.z, dual, &direction.z);
        add_scaled(&mut self.conic[1], dual.to_f64(), &direction.conic[1]);
        self.sides.equalities.iter().for_each(|&(k, _)| self.multipliers[k] += dual * direction.xy[k]);
    }

    /// Evaluates the model here, and with that the residuals and their norms.
    pub fn evaluate(&mut self, model: &mut dyn Model<T>, scaling: &Scaling<T>) -> Result<(), Error> {
        let n = self.variables();
        let Self { sides, at, multipliers, s, z, side_residuals, equality_residuals, stationarity, .. } = self;
        sides.fixed.iter().for_each(|&(j, value)| at.values[j] = value);
        sides.equalities.iter().zip(&mut *equality_residuals).for_each(|(&(k, _), kept)| *kept = multipliers[k]);
        multipliers.fill(T::zero());
        sides.equalities.iter().zip(&*equality_residuals).for_each(|(&(k, _), &kept)| multipliers[k] = kept);
        sides.scatter_signed(z, multipliers);
        let [conic_s, conic_z] = &mut self.conic;
        for j in self.cones.iter().flat_map(|block| block.span.clone()) {
            (conic_s[j], multipliers[j]) = (at.values[j].to_f64(), T::of(-conic_z[j]));
        }
        let in_cones = dot(conic_s, conic_z);
        model.evaluate(&multipliers[n..], at)?;

        sides.fixed.iter().for_each(|&(j, _)| multipliers[j] = -(at.gradient[j] + at.jty[j]));
        update(stationarity, [&at.gradient, &at.jty, multipliers], |_, [gradient, jty, z]| gradient + jty + z);
        sides.gather(&at.values, side_residuals);
        update(side_residuals, [&sides.signs, &sides.limits, s], |value, [sign, limit, s]| sign * value - limit + s);

        let mut primal_residual = largest_weighted(side_residuals, &self.side_scales);
        let mut penalty = sum([z, side_residuals, s], |[z, residual, s]| z * (residual - s)) - T::of(in_cones);
        for (&(k, side), residual) in sides.equalities.iter().zip(equality_residuals) {
            *residual = at.values[k] - side;
            primal_residual = primal_residual.larger((*residual * scaling.inverses[k]).size());
            penalty += multipliers[k] * *residual;
        }
        let complementarity = dot(s, z).to_f64() + in_cones;
        self.norms = Norms {
            primal_residual,
            dual_residual: largest_weighted(stationarity, &scaling.units),
            primal: largest_weighted(&at.values, &scaling.inverses),
            dual: largest_weighted(multipliers, &scaling.units).max(largest_weighted(&at.gradient, &scaling.units)),
            typical: typical_sizes(at, multipliers, scaling),
            complementarity,
            mu: complementarity / (sides.len() + self.conic_degree).max(1) as f64,
            objective: at.objective.to_f64(),
            gap: (dot(stationarity, &at.values) - penalty).to_f64(),
            penalty: penalty.to_f64(),
        };
        Ok(())
    }
}

/// The mean size of the values, and that of the multipliers or of the gradient.
pub(super) fn typical_sizes<T: Scalar>(at: &Evaluation<T>, multipliers: &[T], scaling: &Scaling<T>) -> [f64; 2] {
    let mean = |entries: &[T], weights: &[T]| {
        sum([entries, weights], |[entry, weight]| (entry * weight).abs()).to_f64() / entries.len().max(1) as f64
    };
    [mean(&at.values, &scaling.inverses), mean(multipliers, &scaling.units).max(mean(&at.gradient, &scaling.units))]
}

//! The last steps for a problem with cones, from an iterate with small residuals to a point whose residuals are as small
//! as rounding. Each step solves the Newton system for the residuals alone, with Δz = −W Δs and these weights W:
//!
//! | a side, or a direction in a cone | W | so that |
//! |---|---|---|
//! | is held | ∞ | its slack stays zero |
//! | is released | 0 | its multiplier stays zero |
//! | is loose | the iterate's, within limits | both may move, and the one that has more room moves most |
//!
//! A slack that leaves its cone is put back and held, and a multiplier that does so is put back and released.
//!
//! The [`Goal::Face`] holds and releases all that is clear from the start, as the polish of a QP does. That gives exact
//! zeros, and x to full accuracy. A large problem has too many cones that are not clear. It gets the [`Goal::Feasible`],
//! which leaves everything loose, and so keeps the iterate's small gap.

mod roles;
mod settle;

use roles::{ConeRole, LOOSEST, Role, loose};

use super::newton::Newton;
use super::polish::residues;
use super::propose::Proposer;
use super::{Evaluation, Iterate};
use crate::certificate::NEGLIGIBLE;
use crate::equilibration::Scaling;
use crate::error::Error;
use crate::kkt::HUGE;
use crate::linalg::vector::{dot, largest, largest_weighted, zeros};
use crate::linalg::{Real, Scalar};

/// Each solve is refined to this share of the residuals that it removes.
const ACCURACY: f64 = 1e-4;
/// A step must shrink the residuals by this factor, or else the system is factored anew.
const PROGRESS: f64 = 0.3;
const MOST_STEPS: usize = 14;
const MOST_FACTORS: usize = 4;
/// A face on which more sides than this have changed their role is the wrong one.
const FEW_FAULTS: usize = 20;
/// So is one on which a step multiplies the residuals by the first factor. Any goal is given up once they have grown by
/// the second.
const SETBACK: f64 = 10.0;
const ASTRAY: f64 = 1e4;
/// A point is worth a certificate once its residuals are this small beside the typical terms, or once they stall.
const NEARLY_THERE: f64 = 1e-13;
const STALLED_THERE: f64 = 1e-12;
/// The least and the most by which one round of Lawson's weights divides an equation's regularisation.
const REWEIGHT: [f64; 2] = [0.1, 1e6];
/// A residual within this many roundoffs of its terms is left alone: removing it would only stir up the other entries.
const ROUNDOFFS: f64 = 8.0;
/// Numbers up to this many times the largest residue of a zero vanish with it.
const RESIDUE_MARGIN: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goal {
    Face,
    Feasible,
    /// Feasible multipliers for x = 0. Where every side is zero, the optima may form a ray, on which rounding leaves a
    /// gap everywhere else.
    Origin,
}

pub(super) struct Projection<'a, 'p, T: Scalar> {
    proposer: &'a mut Proposer<'p, T>,
    newton: &'a mut Newton<T>,
    scaling: &'a Scaling<T>,
    /// The typical sizes of the values and of the multipliers.
    magnitudes: [f64; 2],
    at: Evaluation<T>,
    multipliers: Vec<T>,
    roles: Vec<Role>,
    cone_roles: Vec<ConeRole>,
    /// The iterate's weights, in natural units and beside the typical one.
    weights: Vec<f64>,
    /// How far each loose row's value is from the one that its slack implies.
    offsets: Vec<T>,
    /// The largest size so far of each variable, and of each multiplier.
    peaks: [Vec<f64>; 2],
    /// In natural units, the values and the multipliers under these sizes are residues of zeros.
    floors: [f64; 2],
    /// Units that weigh the regularisation by each sum's own terms, once the natural ones have failed.
    metric: Option<Scaling<T>>,
    /// How many roles have changed since the system was factored.
    faults: usize,
    iterate: &'a Iterate<T>,
    has_stepped: bool,
    change: Vec<T>,
    /// The units, and room for two vectors of any cone.
    units: Vec<f64>,
    work: [Vec<f64>; 2],
}

impl<'a, 'p, T: Scalar> Projection<'a, 'p, T> {
    /// Starts at the iterate, with everything loose.
    pub fn new(
        proposer: &'a mut Proposer<'p, T>,
        newton: &'a mut Newton<T>,
        iterate: &'a Iterate<T>,
        magnitudes: [f64; 2],
    ) -> Self {
        let (n, size, scaling) = (iterate.variables(), iterate.multipliers.len(), proposer.scaling);
        let Iterate { sides, s, z, side_residuals, multipliers, .. } = iterate;
        let (mut roles, mut weights, mut offsets) = (vec![Role::Released; size], vec![0.0; size], zeros::<T>(size));
        let mut at = iterate.at.clone();
        for (side, &k) in sides.constraints.iter().enumerate() {
            let (k, weight) = (k as usize, (z[side] / s[side]).to_f64());
            if weight > weights[k] {
                (weights[k], offsets[k]) = (weight, sides.signs[side] * side_residuals[side]);
                roles[k] = Role::Loose(multipliers[k].to_f64().signum());
            }
        }
        (0..n).for_each(|j| at.values[j] -= std::mem::replace(&mut offsets[j], T::zero()));
        sides.fixed.iter().chain(&sides.equalities).for_each(|&(k, _)| roles[k] = Role::Equal);
        newton.kkt.basis.variables().for_each(|j| roles[j] = Role::InCone);
        let units: Vec<_> = scaling.units.iter().map(|unit| unit.to_f64()).collect();
        weights
            .iter_mut()
            .zip(&units)
            .for_each(|(weight, unit)| *weight *= unit * unit * magnitudes[0] / magnitudes[1]);
        Self {
            peaks: [at.x(), multipliers].map(|numbers| numbers.iter().map(|number| number.size()).collect()),
            cone_roles: vec![ConeRole::default(); iterate.cones.len()],
            multipliers: multipliers.clone(),
            change: zeros(size),
            work: iterate.conic.clone(),
            // With nothing to minimise, no multiplier is needed.
            floors: [0.0, if largest(&iterate.at.gradient) == 0.0 { f64::INFINITY } else { 0.0 }],
            metric: None,
            faults: 0,
            iterate,
            has_stepped: false,
            proposer,
            newton,
            scaling,
            magnitudes,
            at,
            roles,
            weights,
            offsets,
            units,
        }
    }

    /// Takes the steps, and says whether they gave the answer.
    pub fn run(mut self, goal: Goal) -> Result<bool, Error> {
        if goal == Goal::Origin {
            self.floors[0] = f64::INFINITY;
            self.offsets.fill(T::zero());
        }
        if !self.weigh_cones() || goal == Goal::Face && !self.guess_face() || !self.settle() {
            return Ok(false);
        }
        let (mut factors, mut last_error, mut astray) = (0, 0.0, None);
        self.faults = 0;
        for _ in 0..MOST_STEPS {
            let mut error = self.set_rhs(false);
            let has_stalled = factors > 0 && error >= PROGRESS * last_error;
            let is_certified = error <= if has_stalled { STALLED_THERE } else { NEARLY_THERE };
            if is_certified {
                if self.proposer.propose(self.at.x(), &self.multipliers, goal == Goal::Face)? {
                    return Ok(true);
                }
                let only_the_gap = self.proposer.driver.evidence().candidate.certificate().fails_at_most_on_the_gap();
                self.cone_roles.iter_mut().for_each(|role| role.is_aligned = false);
                error = self.set_rhs(true);
                if (goal == Goal::Face || error >= PROGRESS * last_error) && self.raise_floors(only_the_gap) {
                    last_error = f64::INFINITY;
                    self.settle();
                    continue;
                } else if only_the_gap {
                    break;
                }
            }
            let astray = *astray.get_or_insert(ASTRAY * error.max(NEARLY_THERE));
            if goal == Goal::Face && self.faults > FEW_FAULTS || error.is_nan() || error > astray {
                break;
            }
            if factors == 0 || error >= PROGRESS * last_error {
                if is_certified {
                    self.reweigh();
                }
                let has_new_roles = self.faults > 0 && (goal != Goal::Face || error < SETBACK * last_error);
                if factors == MOST_FACTORS || !(factors == 0 || is_certified || has_new_roles) || !self.factor() {
                    break;
                }
                (factors, self.faults) = (factors + 1, 0);
            }
            last_error = error;
            self.step(error);
            if !self.settle() {
                break;
            }
        }
        Ok(false)
    }

    /// Equations that disagree in their last digits leave residuals in proportion to their regularisation. Lowering that
    /// where a residual is too large for its terms moves it to where there is room (Lawson, 1961).
    fn reweigh(&mut self) {
        let (n, at) = (self.at.gradient.len(), self.proposer.driver.residuals());
        let Scaling { units, inverses, .. } = self.metric.get_or_insert_with(|| self.scaling.clone());
        for (k, residual) in self.newton.rhs.iter().enumerate() {
            let terms = if k < n { at.gradient_sizes[k] + at.multiplier_sizes[k] } else { at.movable_sizes[k] };
            let excess = (residual.size() / (NEGLIGIBLE * terms.to_f64()).max(f64::MIN_POSITIVE))
                .clamp(REWEIGHT[0], REWEIGHT[1]);
            units[k] *= T::of(if k < n { excess } else { excess.recip() }.sqrt());
            inverses[k] = units[k].recip();
        }
    }

    /// Takes the terms of the sums that still fail for residues of zeros, if they are all tiny. An objective of zero
    /// has no sum of its own that would show one. Says whether that makes any more numbers vanish.
    fn raise_floors(&mut self, only_the_gap: bool) -> bool {
        let Proposer { model, driver, .. } = &self.proposer;
        let found = residues(driver.residuals(), model.sides(), self.scaling, self.magnitudes);
        let levels = if only_the_gap { [NEGLIGIBLE; 2] } else { found.unwrap_or_default() };
        let before = self.floors;
        self.floors = [0, 1].map(|part| before[part].max(RESIDUE_MARGIN * levels[part] * self.magnitudes[part]));
        self.floors != before
    }

    fn side(&self, k: usize, sign: f64) -> T {
        let (lower, upper) = self.proposer.model.sides();
        if sign > 0.0 { upper[k] } else { lower[k] }
    }

    fn factor(&mut self) -> bool {
        // A matrix keeps the iterate's weights, however far apart they are. So do the sides and the regularisation then.
        let (has_matrices, shift) = (self.iterate.has_matrices(), LOOSEST.powi(-2));
        let (n, [primal, dual], diagonal) = (self.at.gradient.len(), self.magnitudes, &mut self.newton.kkt.diagonal);
        let mut set = |k: usize, weight: f64| {
            let weight = weight.max(HUGE.recip()) * dual / primal / (self.units[k] * self.units[k]);
            diagonal[k] = T::of(if k < n { weight } else { weight.recip() });
        };
        for (k, role) in self.roles.iter().enumerate() {
            match role {
                Role::Equal | Role::Held(_) => set(k, HUGE),
                Role::Loose(_) if has_matrices => set(k, self.weights[k]),
                Role::Loose(_) => set(k, loose(self.weights[k])),
                Role::Released | Role::InCone => set(k, 0.0),
            }
        }
        for (block, role) in self.iterate.cones.iter().zip(&self.cone_roles) {
            block.span.clone().chain(block.spare_row).for_each(|k| set(k, role.weight(self.weights[k])));
        }
        let shifts = match has_matrices {
            true => self.newton.regularisation.shifts(self.magnitudes),
            false => [shift * dual / primal, shift * primal / dual],
        };
        self.newton.kkt.factor(self.proposer.model.system(), self.metric.as_ref().unwrap_or(self.scaling), shifts)
    }

    /// Sets the right-hand side, from the certificate's residuals if `certified`. Returns its largest entry beside the
    /// typical terms. A variable whose own multiplier has balanced it has no residual.
    fn set_rhs(&mut self, certified: bool) -> f64 {
        let (n, at, exact) = (self.at.gradient.len(), &self.at, self.proposer.driver.residuals());
        let rough = |error: T, terms: T| {
            if error.size() > ROUNDOFFS * T::ROUNDOFF * terms.to_f64() { error } else { T::zero() }
        };
        let slope = |j: usize| match certified {
            true => rough(exact.stationarity[j], exact.gradient_sizes[j] + exact.multiplier_sizes[j]),
            false => at.gradient[j] + at.jty[j] + self.multipliers[j],
        };
        let excess = |k: usize, side: T| match certified {
            true => rough(exact.excess(k, side), exact.movable_sizes[k]),
            false => at.values[k] - side,
        };
        for (k, role) in self.roles.iter().enumerate() {
            self.newton.rhs[k] = -match (*role, k < n) {
                (Role::Released, true) => slope(k),
                (Role::Equal, false) => excess(k, self.side(k, 1.0)),
                (Role::Held(sign), false) => excess(k, self.side(k, sign)),
                (Role::Loose(_), false) => self.offsets[k],
                _ => T::zero(),
            };
        }
        for (block, _) in self
            .iterate
            .cones
            .iter()
            .zip(&self.cone_roles)
            .filter(|(block, role)| role.is_released || block.is_semidefinite())
        {
            block.span.clone().for_each(|j| self.newton.rhs[j] = -slope(j));
        }
        let ((top, bottom), [primal, dual]) = (self.newton.rhs.split_at_mut(n), self.magnitudes);
        let in_rows = largest_weighted(bottom, &self.scaling.inverses[n..]);
        let error = (largest_weighted(top, &self.scaling.units) / dual).max(in_rows / primal);
        if !certified && self.iterate.is_rounding(in_rows) {
            bottom.fill(T::zero());
        }
        if dot(&self.newton.rhs, &self.newton.rhs).to_f64().is_nan() { f64::NAN } else { error }
    }

    /// Takes Newton's whole step in x and in the rows' multipliers.
    fn step(&mut self, error: f64) {
        let (n, [primal, dual], Newton { kkt, rhs, .. }) = (self.at.gradient.len(), self.magnitudes, &mut *self.newton);
        let system = self.proposer.model.system();
        kkt.basis.project(rhs);
        self.change.copy_from_slice(rhs);
        system.solve(&mut self.change);
        kkt.refine(
            system,
            self.metric.as_ref().unwrap_or(self.scaling),
            [dual, primal].map(|size| (ACCURACY * error).max(NEGLIGIBLE) * size),
            rhs,
            &mut self.change,
        );
        kkt.basis.expand(&mut self.change);
        for (k, (role, &change)) in self.roles.iter().zip(&self.change).enumerate() {
            match (role, k < n) {
                (Role::Equal, true) | (Role::Released, false) => {}
                (_, true) => self.at.values[k] += change,
                (_, false) => self.multipliers[k] += change,
            }
        }
        self.offsets.fill(T::zero());
        self.has_stepped = true;
    }
}

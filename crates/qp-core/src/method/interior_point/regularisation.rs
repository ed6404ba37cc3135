//! How much to regularise the Newton system, and when to refine its solves.
//!
//! ```text
//! ρ = 1e-10 · balance,      δ = 1e-10 / balance,      balance = tilt · (typical multiplier) / (typical value).
//! ```
//!
//! Most solves need no check. The residuals after a step show at no cost whether its solves were inaccurate, and only
//! then are later solves checked and refined. An error in the rows' block means too much δ, or the rounding that too
//! little ρ lets in. An error in the variables' block means the reverse. So the product ρδ stays fixed, and `tilt`
//! moves the balance away from the block with the error.

use super::Iterate;
use super::iterate::Norms;
use super::refinement::{Blocks, RegularisedSystem};
use crate::equilibration::Scaling;
use crate::kkt::NewtonSystem;
use crate::linalg::vector::{peak, update, zeros};
use crate::linalg::{Real, Rounding, Scalar};

/// ρ and δ in natural units, for `f64`.
const REGULARISATION: f64 = 1e-10;
/// The most that the balance tilts in one step, and in all.
const TILT_STEP: f64 = 10.0;
const TILT_LIMIT: f64 = 1e8;
/// An error that refinement could not remove counts this many times one that it could.
const UNREFINED: f64 = 100.0;
/// Checks end when the worst error is under this share of what is allowed.
const COMFORTABLE: f64 = 0.1;
/// A solve may be off by this share of the residual that it removes, by what moves a product by μ, or by this many
/// roundoffs.
const RESIDUAL_SHARE: f64 = 0.1;
const ROUNDOFFS: f64 = 100.0;

#[derive(Clone, Debug)]
pub(super) struct Regularisation<T> {
    /// The least magnitudes of values and multipliers to reckon with, for problems whose solution is zero.
    floors: [f64; 2],
    tilt: f64,
    checking: bool,
    /// What this step's solves may be off by, and the worst that they have, as a multiple of that.
    allowed: Blocks,
    errors: Option<Blocks>,
    /// Whether refinement has left a solve of this step short.
    pub is_inaccurate: bool,
    /// Stationarity after an exact step, less its share of the new gradient; and the primal residual after one.
    expected: Vec<T>,
    expected_primal: f64,
    /// The step's primal and dual lengths.
    lengths: [f64; 2],
}

impl<T: Scalar> Regularisation<T> {
    pub fn new(variables: usize) -> Self {
        let (allowed, expected) = ([0.0; 2], zeros(variables));
        Self {
            floors: [1.0; 2],
            tilt: 1.0,
            checking: false,
            allowed,
            errors: None,
            is_inaccurate: false,
            expected,
            expected_primal: 0.0,
            lengths: [1.0; 2],
        }
    }

    pub fn reset(&mut self, floors: [f64; 2]) {
        (self.floors, self.tilt, self.checking) = (floors, 1.0, false);
    }

    /// At a minimum as flat as that of t⁴ the curvature vanishes with the gradient, and so must the regularisation.
    pub fn lower_dual_floor(&mut self) {
        self.floors[1] = (0.1 * self.floors[1]).max(f64::MIN_POSITIVE.sqrt());
    }

    /// The typical magnitudes of the values and of the multipliers, kept from zero.
    pub fn magnitudes(&self, typical: [f64; 2]) -> [f64; 2] {
        [typical[0].max(self.floors[0]), typical[1].max(self.floors[1])]
    }

    /// [ρ, δ]. They follow the ratio of multipliers to values, so no scale of the objective or the sides matters.
    pub fn shifts(&self, [primal, dual]: [f64; 2]) -> Blocks {
        let (level, balance) = (REGULARISATION * (T::ROUNDOFF / f64::ROUNDOFF).sqrt(), self.tilt * dual / primal);
        [level * balance, level / balance]
    }

    /// Makes ready for the solves of one step, which are all checked if there is cause for `doubt`.
    pub fn begin_step(&mut self, norms: &Norms, doubt: bool) {
        let [primal, dual] = self.magnitudes(norms.typical);
        let allowed = |residual: f64, own: f64, other: f64| {
            (RESIDUAL_SHARE * residual).max(norms.mu / other).max(ROUNDOFFS * T::ROUNDOFF * own)
        };
        self.allowed = [allowed(norms.dual_residual, dual, primal), allowed(norms.primal_residual, primal, dual)];
        (self.checking, self.errors, self.is_inaccurate) = (self.checking || doubt, None, false);
    }

    /// Sets `out` to the solution for `rhs`, refined if solves are being checked.
    pub fn solve(
        &mut self,
        kkt: &mut RegularisedSystem<T>,
        system: &mut dyn NewtonSystem<T>,
        scaling: &Scaling<T>,
        rhs: &[T],
        out: &mut [T],
    ) {
        out.copy_from_slice(rhs);
        system.solve(out);
        if self.checking {
            let [before, after] = kkt.refine(system, scaling, self.allowed, rhs, out);
            let unrefined = after.map(|error| if error > 1.0 { UNREFINED * error } else { 0.0 });
            let worst = self.errors.unwrap_or_default();
            self.errors = Some([0, 1].map(|block| worst[block].max(before[block]).max(unrefined[block])));
            self.is_inaccurate |= unrefined != [0.0; 2];
        }
    }

    /// Notes the residuals that should be left by these lengths of a direction that removes this `share` of them.
    /// Where the lengths differ, the gradient moves too far.
    pub fn expect(&mut self, iterate: &Iterate<T>, [primal, dual]: [f64; 2], share: f64) {
        let (left, excess) = (T::of(1.0 - share * dual), T::of(1.0 - dual / primal));
        update(&mut self.expected, [&iterate.stationarity, &iterate.at.gradient], |_, [r, g]| left * r - excess * g);
        (self.expected_primal, self.lengths) =
            ((1.0 - share * primal).abs() * iterate.norms.primal_residual, [primal, dual]);
    }

    /// Learns from the step that has led to `iterate`.
    pub fn review(&mut self, iterate: &Iterate<T>, scaling: &Scaling<T>) {
        let [primal, dual] = self.lengths;
        if let Some([in_variables, in_rows]) = self.errors {
            let worst = in_variables.max(in_rows);
            if worst > 1.0 {
                let change = (in_rows / in_variables).sqrt().max(TILT_STEP.recip());
                self.tilt = (self.tilt * change.min(TILT_STEP)).clamp(TILT_LIMIT.recip(), TILT_LIMIT);
            }
            self.checking = worst > COMFORTABLE;
        }
        let excess = T::of(1.0 - dual / primal);
        update(&mut self.expected, [&iterate.at.gradient], |expected, [gradient]| expected + excess * gradient);
        iterate.sides.fixed.iter().for_each(|&(j, _)| self.expected[j] = T::zero());
        let parts = [&iterate.stationarity[..], &self.expected, &scaling.units];
        let dual_error = peak(parts, |[found, expected, unit]| ((found - expected) * unit).abs()).to_f64();
        let primal_error = iterate.norms.primal_residual - self.expected_primal;
        self.checking |= dual_error > dual * self.allowed[0] || primal_error > primal * self.allowed[1];
    }
}

//! How far an iterate is from optimal, and whether the run is still getting nearer:
//!
//! ```text
//! distance = max(residuals / their natural size,   |gap| / |objective|,   sᵀz / |objective|).
//! ```
//!
//! This only decides when to propose a point and when to give up. The certificate decides whether a point is optimal.

use super::iterate::Norms;
use super::{Iterate, Review};
use crate::linalg::Scalar;
use crate::settings::Tolerance;

/// No gap is asked for under this many roundoffs of the objective's terms.
const GAP_ROUNDOFFS: f64 = 16.0;
/// An objective counts as no smaller than this share of a typical value times a typical multiplier.
const LEAST_OBJECTIVE: f64 = 1e-3;
/// However small the goal, residuals under the root of this are small enough for a polish to mend.
const SMALL_RESIDUAL: f64 = 1e-9;
/// Products that sum to this share of the allowed gap are small enough; μ is never pushed below a tenth of that.
const COMPLEMENTARY: f64 = 1e-3;
/// While no point passes, they are pushed at least to this many roundoffs, which tells more sides apart.
const FINEST_ROUNDOFFS: f64 = 1e3;
/// Matrices run out of digits sooner. They aim at this share of the allowed gap, and from there at this share of μ. Such
/// steps are long, and so remove the residuals.
const ENOUGH: f64 = 0.2;
const GENTLE: f64 = 0.5;
/// A run has stalled after so many iterations in which nothing fell by this factor. Fewer are enough once the
/// products are small.
const PROGRESS: f64 = 0.8;
const STALLED: usize = 25;
const STALLED_AT_THE_END: usize = 5;
/// A run is jammed after this many short steps in a row. The last run is also jammed after so many idle iterations.
const JAMMED: usize = 8;
const SHORT: f64 = 0.05;
/// The first jam is called sooner: after this many steps under this length with the dual value above the primal, which
/// shows that the optimum lies beyond the start's reach.
const CRAWLING: usize = 4;
const SLOW: f64 = 0.25;
/// Each new centre reaches about a hundred times further.
const MOST_JAMS: usize = 4;
/// Steps that shrink by this factor converge. So many that do not are enough for a term such as eᵗ to become faint.
const CONVERGING: f64 = 0.95;
const RUNNING_OFF: usize = 25;
/// With matrices that is called sooner. Each step must grow by the first factor and all of them by the second, while the
/// gap falls from the first share of the objective to the second.
const GROWING: f64 = 1.2;
const GROWN: f64 = 5.0;
const SETTLING: f64 = 0.1;
const SETTLED: f64 = 1e-3;

/// The loop's own view of how far an iterate is from optimal: each part beside its natural size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Distance {
    residual: f64,
    gap: f64,
    complementarity: f64,
    /// The gap that the tolerance asks for, in the same terms, and what those terms are.
    goal: f64,
    scale: f64,
    /// The products are of no use under this, in the same terms.
    finest: f64,
    /// μ beside the largest value times the largest multiplier. The cones run out of digits as this nears rounding.
    pub room: f64,
    /// Under this, μ would serve no tolerance and only drown the slacks in the residuals' rounding.
    pub least_mu: f64,
}

impl Distance {
    pub fn new<T: Scalar>(
        iterate: &Iterate<T>,
        constant: f64,
        [primal, dual]: [f64; 2],
        curvature: f64,
        tolerance: Tolerance,
    ) -> Self {
        let norms = &iterate.norms;
        let scale = norms.objective.abs().max(LEAST_OBJECTIVE * primal * dual);
        let goal = match tolerance {
            Tolerance::Relative(value) => value * ((norms.objective + constant).abs() / scale).min(1.0),
            Tolerance::Absolute(value) => value / scale,
        };
        let goal = goal.max(GAP_ROUNDOFFS * T::ROUNDOFF);
        // A minimum of zero is known only to the rounding of P.
        let noise = GAP_ROUNDOFFS * T::ROUNDOFF * curvature * primal * primal * iterate.variables() as f64;
        let goal = if norms.objective.abs() <= noise { goal.max(noise / scale) } else { goal };
        let finest = (COMPLEMENTARY * goal).min(FINEST_ROUNDOFFS * T::ROUNDOFF);
        let needed = 0.1 * finest * scale / iterate.degree() as f64;
        let least_mu = (T::ROUNDOFF * primal * dual).min(needed).min(norms.mu);
        let enough = ENOUGH * goal * scale / iterate.degree() as f64;
        Self {
            residual: (norms.primal_residual / primal).max(norms.dual_residual / dual),
            gap: norms.gap.abs() / scale,
            complementarity: norms.complementarity / scale,
            goal,
            room: norms.mu / (norms.primal * norms.dual),
            finest,
            scale,
            least_mu: if iterate.has_matrices() { enough.min(GENTLE * norms.mu) } else { least_mu },
        }
    }

    pub fn overall(&self) -> f64 {
        self.residual.max(self.gap).max(self.complementarity)
    }

    pub fn allowed_gap(&self) -> f64 {
        self.goal * self.scale
    }

    /// Whether the products alone leave room in the tolerance for what removing the residuals may add to the gap.
    pub fn is_closed(&self) -> bool {
        self.complementarity.max(self.gap) <= self.goal && self.is_near()
    }

    pub fn has_small_residuals(&self) -> bool {
        self.residual <= SMALL_RESIDUAL
    }

    /// Whether the gap is as small as the tolerance asks.
    pub fn is_near(&self) -> bool {
        self.gap.min(self.complementarity) <= 2.0 * self.goal && self.residual <= self.goal.max(SMALL_RESIDUAL).sqrt()
    }
}

/// Counts the iterations since a residual or the complementarity last reached a new low.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    lows: [f64; 3],
    idle: usize,
    short_steps: usize,
    jams: usize,
    /// The length of the last step near the optimum, and how many there were no shorter than the one before.
    last_length: f64,
    long_steps: usize,
    /// For the values and for the multipliers, the size before the steps that have all grown, and the last size.
    growth: [[f64; 2]; 2],
    pub has_grown: bool,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            lows: [f64::INFINITY; 3],
            idle: 0,
            short_steps: 0,
            jams: 0,
            last_length: f64::INFINITY,
            long_steps: 0,
            growth: [[f64::INFINITY; 2]; 2],
            has_grown: false,
        }
    }

    /// Whether a new centre is due after a step of these lengths. A problem with no optimum idles too, and is best left
    /// to stall, so idling counts only in the `last_attempt`.
    pub fn is_jammed(&mut self, [primal, dual]: [f64; 2], gap: f64, last_attempt: bool) -> bool {
        let first = self.jams == 0;
        let short = primal.min(dual) < if first && gap < 0.0 { SLOW } else { SHORT };
        self.short_steps = if short { self.short_steps + 1 } else { 0 };
        let stuck = self.short_steps >= if first { CRAWLING } else { JAMMED };
        let jammed = self.jams < MOST_JAMS && (stuck || last_attempt && self.idle >= JAMMED);
        if jammed {
            *self = Self { jams: self.jams + 1, ..Self::new() };
        }
        jammed
    }

    /// Whether x runs on and on although the gap has closed, as it does towards an optimum that is never reached.
    pub fn is_running_off(&mut self, length: f64) -> bool {
        self.long_steps += usize::from(length > CONVERGING * std::mem::replace(&mut self.last_length, length));
        self.long_steps > RUNNING_OFF
    }

    /// Whether the values or the multipliers keep growing although the objective has nearly settled.
    pub fn keeps_growing(&mut self, norms: &Norms) -> bool {
        let is_near = |share: f64| norms.gap.abs().max(norms.complementarity) <= share * norms.objective.abs();
        for ([first, last], size) in self.growth.iter_mut().zip([norms.primal, norms.dual]) {
            (*first, *last) = (if size > GROWING * *last && is_near(SETTLING) { *first } else { size }, size);
        }
        self.has_grown = is_near(SETTLED) && self.growth.iter().any(|&[first, last]| last > GROWN * first);
        self.has_grown
    }

    pub fn has_stalled(&mut self, norms: &Norms, distance: &Distance, review: Review) -> bool {
        match review {
            Review::Nothing => {}
            Review::Gained | Review::Rescaled => *self = Self { long_steps: self.long_steps, ..Self::new() },
            Review::Hopeless => return true,
        }
        let complementary = distance.complementarity <= distance.finest;
        let products = if complementary { f64::INFINITY } else { norms.complementarity };
        self.idle += 1;
        for (low, now) in self.lows.iter_mut().zip([norms.primal_residual, norms.dual_residual, products]) {
            if now < PROGRESS * *low {
                (*low, self.idle) = (now, 0);
            }
        }
        self.idle > if complementary { STALLED_AT_THE_END } else { STALLED }
    }
}

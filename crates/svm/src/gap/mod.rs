//! The duality gap, the KKT conditions and the proofs that no model exists.
//!
//! All of them are computed from the data and a few vectors, and share nothing with a solver. So a solver may be as
//! bold as it likes: whatever it proposes, the claim is made here.

mod bias;
mod conditions;
mod evaluation;
pub(crate) mod proofs;
mod segment;
mod solution;
mod totals;

use std::fmt;

pub use bias::Interval;
pub use conditions::Conditions;
pub(crate) use evaluation::size_of_terms;
pub(crate) use proofs::Proof;
pub(crate) use segment::{Evaluator, PathPoint};
pub(crate) use solution::Solution;
pub(crate) use totals::Totals;

use crate::control::{Progress, StopReason};

/// Where rounding takes this share of the tolerance, it is what keeps the two values apart.
const ROUNDING_SHARE: f64 = 1.0 / 16.0;

/// From this relative gap on, the multipliers prove next to nothing, and only the models are worth comparing.
pub(crate) const UNINFORMATIVE: f64 = 0.5;

/// The value of a feasible model and the bound that feasible multipliers prove. The optimum lies between them.
///
/// A value that is missing, or that overflowed, is given as infinity. So is the gap then.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Gap {
    #[cfg_attr(feature = "serde", serde(deserialize_with = "number_or_infinity"))]
    primal: f64,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "number_or_infinity"))]
    dual: f64,
    #[cfg_attr(feature = "serde", serde(deserialize_with = "number_or_infinity"))]
    rounding: f64,
}

/// JSON has no infinity, and writes `null` for it.
#[cfg(feature = "serde")]
fn number_or_infinity<'de, D: serde::Deserializer<'de>>(source: D) -> Result<f64, D::Error> {
    <Option<f64> as serde::Deserialize>::deserialize(source).map(|number| number.unwrap_or(f64::INFINITY))
}

fn or_infinity(value: f64) -> f64 {
    if value.is_finite() { value } else { f64::INFINITY }
}

impl Gap {
    /// An infinite `primal` stands for a model that is not feasible.
    pub(crate) fn new(primal: f64, dual: f64) -> Self {
        Self { primal: or_infinity(primal), dual: or_infinity(dual), rounding: 0.0 }
    }

    /// States how far rounding may have moved the two values together. It counts against the gap.
    pub(crate) fn with_rounding(self, rounding: f64) -> Self {
        Self { rounding: or_infinity(rounding), ..self }
    }

    /// The objective of the model.
    pub fn primal(&self) -> f64 {
        self.primal
    }

    /// The dual function at the multipliers.
    pub fn dual(&self) -> f64 {
        self.dual
    }

    /// How far rounding may have moved the two values.
    pub fn rounding(&self) -> f64 {
        self.rounding
    }

    /// The distance between the two values, plus [`rounding`](Self::rounding).
    pub fn absolute(&self) -> f64 {
        (self.primal - self.dual).abs() + self.rounding
    }

    /// The absolute gap over the primal value, with no floor: tiny objectives are real. It is 0 when both values are.
    pub fn relative(&self) -> f64 {
        match self.absolute() {
            0.0 => 0.0,
            gap if gap.is_finite() => gap / self.primal.abs(),
            _ => f64::INFINITY,
        }
    }

    /// Whichever has the larger relative gap.
    pub(crate) fn wider(self, other: Self) -> Self {
        if other.relative() > self.relative() { other } else { self }
    }

    /// Whether the relative gap is at most `tolerance`.
    pub fn is_within(&self, tolerance: f64) -> bool {
        self.relative() <= tolerance
    }

    /// Whether its solution is no worse to keep than that of `other`, or is within the `tolerance` too.
    pub(crate) fn is_better_than(self, other: Self, tolerance: f64) -> bool {
        match self.relative().min(other.relative()) {
            // A largest margin is maximised, so its dual value is the higher one.
            least if least < UNINFORMATIVE || self.dual > self.primal => {
                self.relative() <= other.relative().max(tolerance)
            }
            _ => self.primal <= other.primal,
        }
    }

    /// Whether rounding is what keeps the two values apart.
    pub(crate) fn is_rounding(&self, tolerance: f64) -> bool {
        self.rounding > ROUNDING_SHARE * tolerance * self.primal.abs()
    }

    /// Why the gap is not within `tolerance`, if it is not. `limit` is what ended the run from outside, if anything did.
    pub(crate) fn stop_reason(&self, tolerance: f64, limit: Option<StopReason>) -> Option<StopReason> {
        let own = if self.is_rounding(tolerance) { StopReason::Precision } else { StopReason::Stalled };
        (!self.is_within(tolerance)).then_some(limit.unwrap_or(own))
    }
}

impl Progress {
    /// The relative gap between the two values, or infinity while there is none.
    pub fn gap(&self) -> f64 {
        Gap::new(self.primal, self.dual).relative()
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "primal {:.10e}, dual {:.10e}, relative gap {:.1e}", self.primal, self.dual, self.relative())
    }
}

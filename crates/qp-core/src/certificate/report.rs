//! The KKT certificate as its reader sees it.

use std::fmt;
use std::sync::Arc;

use crate::Error;
use crate::problem::{Layout, Place};

/// How small the residuals must be.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Tolerance {
    /// Every [`Residual::relative`] is at most this. The default is 1e-8.
    Relative(f64),
    /// The violation, the multipliers' signs, stationarity and the gap are at most this, undivided.
    Absolute(f64),
}

impl Default for Tolerance {
    fn default() -> Self {
        Self::Relative(1e-8)
    }
}

impl Tolerance {
    /// The number, whichever way it is meant.
    pub fn value(self) -> f64 {
        let (Self::Relative(value) | Self::Absolute(value)) = self;
        value
    }

    pub(crate) fn validate(self) -> Result<Self, Error> {
        let value = self.value();
        let refusal = Error::Setting { name: "tolerance", value, range: "a finite number above 0" };
        if value > 0.0 && value.is_finite() { Ok(self) } else { Err(refusal) }
    }

    /// A proof that there is no optimum is a direction and has no units. It is never held to less than the default:
    /// a rough optimum is of use, but a rough proof is a false claim.
    pub(crate) fn for_proofs(self) -> f64 {
        match self {
            Self::Relative(value) => value.min(Self::default().value()),
            Self::Absolute(_) => Self::default().value(),
        }
    }
}

/// One of the conditions that together prove a point optimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Condition {
    /// x satisfies the rows and the bounds.
    PrimalFeasibility,
    /// No multiplier acts on a side that does not exist.
    DualFeasibility,
    /// The Lagrangian's gradient is zero.
    Stationarity,
    /// Each multiplier times its constraint's slack is zero.
    Complementarity,
    /// The primal and the dual value agree.
    Gap,
}

impl Condition {
    pub(super) const ALL: [Self; 5] =
        [Self::PrimalFeasibility, Self::DualFeasibility, Self::Stationarity, Self::Complementarity, Self::Gap];
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::PrimalFeasibility => "primal feasibility",
            Self::DualFeasibility => "dual feasibility",
            Self::Stationarity => "stationarity",
            Self::Complementarity => "complementary slackness",
            Self::Gap => "duality gap",
        })
    }
}

/// How far one [`Condition`] is from holding. NaN counts as infinite.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Residual {
    pub(crate) absolute: f64,
    pub(crate) relative: f64,
    pub(crate) place: Option<Place>,
}

impl Residual {
    /// The largest error.
    pub fn absolute(&self) -> f64 {
        self.absolute
    }

    /// The largest error beside the size of its own terms, or a thousandth of it beside the size of the data if
    /// that is more: a huge answer buys no tolerance.
    pub fn relative(&self) -> f64 {
        self.relative
    }

    /// Where the error is worst by the certificate's tolerance; `None` for the gap and where there is no error.
    pub fn place(&self) -> Option<Place> {
        self.place
    }

    pub(crate) fn by(&self, tolerance: Tolerance) -> f64 {
        match tolerance {
            Tolerance::Relative(_) => self.relative,
            Tolerance::Absolute(_) => self.absolute,
        }
    }
}

/// The KKT conditions measured at a point, on the user's own data. It prints as a small table.
#[derive(Clone, Debug)]
pub struct Certificate {
    /// In the order of [`Condition::ALL`].
    pub(crate) residuals: [Residual; 5],
    pub(crate) tolerance: Tolerance,
    pub(crate) primal_value: f64,
    pub(crate) dual_value: f64,
    /// The size of the objective's data, capped at 1.
    pub(crate) unit: f64,
    pub(crate) curvature_allowance: Option<f64>,
    pub(crate) layout: Arc<Layout>,
}

impl Certificate {
    /// The certificate of no point at all, which does not hold.
    pub(crate) fn void(layout: Arc<Layout>, tolerance: Tolerance) -> Self {
        let residuals = [Residual { absolute: f64::INFINITY, relative: f64::INFINITY, place: None }; 5];
        let (primal_value, dual_value) = (f64::NAN, f64::NAN);
        Self { residuals, tolerance, primal_value, dual_value, unit: 1.0, curvature_allowance: None, layout }
    }

    pub(crate) fn clear(&mut self, tolerance: Tolerance) {
        *self = Self::void(self.layout.clone(), tolerance);
    }

    /// Whether x is too near feasible for any proof of infeasibility to hold.
    pub(crate) fn is_nearly_feasible(&self) -> bool {
        self.residual(Condition::PrimalFeasibility).relative <= 1e-4 * self.tolerance.for_proofs()
    }

    /// Whether every condition is within the tolerance. For a convex problem, that proves the point optimal.
    pub fn holds(&self) -> bool {
        self.error() <= self.tolerance.value()
    }

    /// The tolerance that the point was held to.
    pub fn tolerance(&self) -> Tolerance {
        self.tolerance
    }

    /// One condition's residual.
    pub fn residual(&self, condition: Condition) -> Residual {
        self.residuals[condition as usize]
    }

    /// Every condition with its residual.
    pub fn residuals(&self) -> impl Iterator<Item = (Condition, Residual)> {
        Condition::ALL.into_iter().zip(self.residuals)
    }

    /// The condition that is furthest from holding.
    pub fn worst(&self) -> Condition {
        let worse = |worst, next| if self.judged(next) > self.judged(worst) { next } else { worst };
        Condition::ALL.into_iter().fold(Condition::PrimalFeasibility, worse)
    }

    /// The least tolerance of the same kind at which the certificate would hold.
    pub fn error(&self) -> f64 {
        self.judged(self.worst())
    }

    /// The objective at x.
    pub fn primal_value(&self) -> f64 {
        self.primal_value
    }

    /// The dual objective at the multipliers: a lower bound on the optimum, as far as stationarity holds.
    pub fn dual_value(&self) -> f64 {
        self.dual_value
    }

    /// Set if P passed as convex only by [`Settings::convexity_tolerance`](crate::Settings::convexity_tolerance):
    /// scaled to a unit diagonal, it has a negative eigenvalue, but none below minus this number.
    pub fn curvature_allowance(&self) -> Option<f64> {
        self.curvature_allowance
    }

    /// A place in words, by its name if it has one.
    pub fn describe(&self, place: Place) -> String {
        self.layout.describe(place)
    }

    /// The number that is held to the tolerance. An absolute gap already bounds the products that sum to it.
    pub(crate) fn judged(&self, condition: Condition) -> f64 {
        match (condition, self.tolerance) {
            (Condition::Complementarity, Tolerance::Absolute(_)) => 0.0,
            _ => self.residual(condition).by(self.tolerance),
        }
    }
}

impl fmt::Display for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<23} {:>9} {:>9}  worst at", "condition", "absolute", "relative")?;
        for (condition, Residual { absolute, relative, place }) in self.residuals() {
            let place = place.map_or(String::new(), |place| format!("  {}", self.describe(place)));
            writeln!(f, "{condition:<23} {absolute:>9.1e} {relative:>9.1e}{place}")?;
        }
        if let Some(allowance) = self.curvature_allowance {
            writeln!(f, "P is convex only up to rounding: scaled, its eigenvalues are above -{allowance:.1e}")?;
        }
        let (kind, value) = match self.tolerance {
            Tolerance::Relative(value) => ("a relative", value),
            Tolerance::Absolute(value) => ("an absolute", value),
        };
        if self.holds() {
            write!(f, "the certificate holds at {kind} tolerance of {value:e}")
        } else {
            write!(f, "the certificate fails on {} at {kind} tolerance of {value:e}", self.worst())
        }
    }
}

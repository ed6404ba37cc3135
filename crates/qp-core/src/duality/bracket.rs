//! The interval that weak duality puts around the optimum.

use std::fmt;

use super::{DualValue, lagrangian};
use crate::certificate::{allowance, unit_of};
use crate::function::Flaw;
use crate::{Certificate, Condition, ConvexProblem, Error, Tolerance};

/// g(y, z) ≤ p* ≤ f₀(x), from [`Duality::bracket`](super::Duality::bracket).
#[derive(Clone, Debug)]
pub struct Bracket {
    dual: DualValue,
    upper: f64,
    gap: f64,
    /// The gap that the tolerance allows.
    allowance: f64,
}

impl Bracket {
    pub(super) fn new(
        problem: &ConvexProblem<'_>,
        x: &[f64],
        dual: DualValue,
        tolerance: Tolerance,
    ) -> Result<Self, Error> {
        let open = Self { dual, upper: f64::INFINITY, gap: f64::INFINITY, allowance: 0.0 };
        let Some((net, values)) = lagrangian::evaluate(problem, x)? else { return Ok(open) };
        let Some(Certificate { unit, .. }) = feasibility(problem, x, &values, tolerance)? else { return Ok(open) };
        let gap = open.dual.minimum().map_or(f64::INFINITY, |minimum| net - minimum.net);
        // Each end is known as well as a certificate knows its gap.
        let allowance = 2.0 * allowance(tolerance, net.abs().max(1.0), unit + net.abs());
        Ok(Self { upper: net + lagrangian::constant(problem), gap, allowance, ..open })
    }

    /// g(y, z), or −∞ if the multipliers prove no bound.
    pub fn lower(&self) -> f64 {
        self.dual.lower_bound()
    }

    /// f₀(x), or +∞ if x is not feasible to the tolerance.
    pub fn upper(&self) -> f64 {
        self.upper
    }

    /// The upper end less the lower: x is within this of the optimum. Rounding can make it slightly negative.
    ///
    /// It is taken before the objective's constant is added to the ends, so a large constant costs it no digits.
    pub fn gap(&self) -> f64 {
        self.gap
    }

    /// Whether the ends agree to twice a certificate's gap, which proves both x and the multipliers optimal.
    pub fn is_closed(&self) -> bool {
        self.gap().is_finite() && self.gap().abs() <= self.allowance
    }

    /// The dual function's value, with its evidence.
    pub fn dual_value(&self) -> &DualValue {
        &self.dual
    }
}

/// The certificate of x with no multipliers, if it finds x feasible.
fn feasibility(
    problem: &ConvexProblem<'_>,
    x: &[f64],
    values: &[f64],
    tolerance: Tolerance,
) -> Result<Option<Certificate>, Error> {
    let qp = &problem.linear;
    let (y, z) = (vec![0.0; qp.row_count()], vec![0.0; x.len()]);
    let certificate = match problem.certify(x, &y, &z, tolerance) {
        // At the end of a domain there are no gradients to give a curved row its tolerance, so it must hold exactly.
        Err(Error::Function { flaw: Flaw::OutsideDomain, .. }) => {
            let mut curved = problem.curved_rows().iter().map(|curved| x.len() + curved.row);
            if !curved.all(|k| (qp.lower[k]..=qp.upper[k]).contains(&values[k])) {
                return Ok(None);
            }
            let unit = problem.curves.as_ref().map_or(1.0, |curves| unit_of(curves.objective.largest_coefficient()));
            Certificate { unit, ..problem.linear_constraints().certify(x, &y, &z, tolerance)? }
        }
        other => other?,
    };
    Ok((certificate.judged(Condition::PrimalFeasibility) <= tolerance.value()).then_some(certificate))
}

impl fmt::Display for Bracket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lower().fmt(f)?;
        f.write_str(" <= p* <= ")?;
        self.upper.fmt(f)?;
        write!(f, " (gap {:.1e})", self.gap())
    }
}

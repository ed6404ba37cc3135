//! One solve's plane against another's multipliers.

use std::fmt;

use super::{Answer, Failure, LinearProblem};
use crate::{Conditions, Error, Gap, Margin};

/// Entries of w that the table shows.
const SHOWN_WEIGHTS: usize = 4;

/// Two solves of one problem, and the checks between them. It prints as a table.
#[derive(Clone, Debug)]
pub struct Comparison {
    margin: Margin,
    tolerance: f64,
    primal: Answer,
    dual: Answer,
    gap: Gap,
    conditions: Conditions,
    distance: f64,
    allowed_distance: f64,
}

impl LinearProblem<'_> {
    /// Checks from the data alone that the plane of `primal` and the multipliers of `dual` have a gap of zero, that
    /// they meet the KKT conditions together, and that the two answers' planes agree.
    ///
    /// # Errors
    ///
    /// The comparison, if a check fails; or an answer is for data of another shape.
    pub fn cross_check(&self, primal: Answer, dual: Answer) -> Result<Comparison, Failure> {
        let (w, other) = (primal.plane().weights(), dual.plane().weights());
        Error::unless_length("weights in the dual's answer", w.len(), other.len())?;
        let crossed = self.judge(w, dual.alpha())?;
        // The objective is strongly convex in w, so a gap bounds the distance from the one best w.
        let radius =
            |gap: Gap| (2.0 * if self.margin == Margin::Largest { gap.relative() } else { gap.absolute() }).sqrt();
        let comparison = Comparison {
            margin: self.margin,
            tolerance: self.tolerance,
            gap: crossed.gap(),
            conditions: crossed.conditions(),
            distance: w.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt(),
            allowed_distance: radius(primal.gap()) + radius(dual.gap()),
            primal,
            dual,
        };
        if comparison.failed_checks().is_empty() {
            Ok(comparison)
        } else {
            Err(Failure::Mismatch(Box::new(comparison)))
        }
    }
}

impl Comparison {
    /// The form of the margin.
    pub fn margin(&self) -> Margin {
        self.margin
    }

    /// What solving the primal gave.
    pub fn primal(&self) -> &Answer {
        &self.primal
    }

    /// What solving the dual gave.
    pub fn dual(&self) -> &Answer {
        &self.dual
    }

    /// The objective of the primal's plane, and the bound that the dual's multipliers prove.
    pub fn gap(&self) -> Gap {
        self.gap
    }

    /// The KKT conditions of the primal's plane with the dual's multipliers.
    pub fn conditions(&self) -> Conditions {
        self.conditions
    }

    /// The distance between the two answers' w.
    pub fn plane_distance(&self) -> f64 {
        self.distance
    }

    /// The most that the two answers' own gaps allow that distance to be: √(2·gap₁) + √(2·gap₂).
    pub fn allowed_plane_distance(&self) -> f64 {
        self.allowed_distance
    }

    /// The names of the checks that do not hold.
    pub fn failed_checks(&self) -> Vec<&'static str> {
        self.checks().filter(|check| !check.holds()).map(|check| check.name).collect()
    }

    fn checks(&self) -> impl Iterator<Item = Check> {
        let between = [
            Check { name: "relative gap", value: self.gap.relative(), limit: self.tolerance },
            Check { name: "distance of the planes", value: self.distance, limit: self.allowed_distance },
        ];
        let conditions = self.conditions.residuals().into_iter().zip(Conditions::limits(self.tolerance));
        between.into_iter().chain(conditions.map(|((name, value), limit)| Check { name, value, limit }))
    }
}

struct Check {
    name: &'static str,
    value: f64,
    limit: f64,
}

impl Check {
    fn holds(&self) -> bool {
        self.value <= self.limit
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sides = [&self.primal, &self.dual];
        let mut line = |name: &str, cell: &dyn Fn(&Answer) -> String| {
            writeln!(f, "{name:<24}{:>22}{:>22}", cell(sides[0]), cell(sides[1]))
        };
        line(&self.margin.to_string(), &|side| side.form().map_or("given".into(), |form| form.to_string()))?;
        line("primal value", &|side| format!("{:.12e}", side.gap().primal()))?;
        line("dual value", &|side| format!("{:.12e}", side.gap().dual()))?;
        line("relative gap", &|side| format!("{:.1e}", side.gap().relative()))?;
        let features = sides[0].plane().weights().len();
        for j in 0..features.min(SHOWN_WEIGHTS) {
            let more = if j + 1 == SHOWN_WEIGHTS && features > SHOWN_WEIGHTS {
                format!(" (of {features})")
            } else {
                String::new()
            };
            line(&format!("weight {}{more}", j + 1), &|side| number(side.plane().weights()[j]))?;
        }
        line("bias", &|side| number(side.plane().bias()))?;
        if sides.iter().any(|side| number(side.biases().low()) != number(side.biases().high())) {
            line("  optimal from", &|side| number(side.biases().low()))?;
            line("  to", &|side| number(side.biases().high()))?;
        }
        line("width of the margin", &|side| number(side.width()))?;
        if let Margin::Budget(_) = self.margin {
            line("budget's multiplier (C)", &|side| side.price().map_or_else(String::new, number))?;
        }
        let count =
            |side: &Answer, inside| side.support_vectors().iter().filter(|vector| vector.inside == inside).count();
        line("support vectors", &|side| side.support_vectors().len().to_string())?;
        line("  on the margin", &|side| count(side, false).to_string())?;
        line("  inside it", &|side| count(side, true).to_string())?;
        line("total slack", &|side| number(side.slacks().iter().filter(|&&slack| slack > self.tolerance).sum()))?;
        for (k, (name, _)) in self.conditions.residuals().into_iter().enumerate() {
            line(name, &|side| format!("{:.1e}", side.conditions().residuals()[k].1))?;
        }
        line("iterations", &|side| side.iterations().to_string())?;
        line("time", &|side| format!("{:.2} ms", 1e3 * side.time().as_secs_f64()))?;

        write!(f, "\n{:<36}{:>10}{:>12}", "the primal's plane, the dual's α", "residual", "at most")?;
        self.checks().try_for_each(|check| {
            let verdict = if check.holds() { "holds" } else { "FAILS" };
            write!(f, "\n{:<36}{:>10.1e}{:>12.1e}{verdict:>10}", check.name, check.value, check.limit)
        })
    }
}

/// Seven digits or so, without an exponent where that is easier to read.
fn number(value: f64) -> String {
    if value == 0.0 || (1e-2..1e7).contains(&value.abs()) {
        format!("{:.7}", value + 0.0)
    } else {
        format!("{value:.6e}")
    }
}

//! Everything that one solve finds.

use std::time::Duration;

use super::LinearProblem;
use crate::outcome::Separator;
use crate::{Conditions, Form, Gap, Interval, Label, Margin, Plane, Progress, Row, StopReason};

/// A plane with its multipliers, whichever form they came from.
#[derive(Clone, Debug)]
pub struct Answer {
    pub(super) separator: Separator,
    pub(super) labels: [Label; 2],
    /// yᵢf(xᵢ), and what it is on the margin.
    pub(super) margins: Vec<f64>,
    pub(super) level: f64,
    pub(super) support: Vec<SupportVector>,
    pub(super) conditions: Conditions,
    pub(super) form: Option<Form>,
    pub(super) stop: Option<StopReason>,
    pub(super) time: Duration,
    pub(super) history: Vec<Progress>,
}

/// A row whose multiplier is not 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SupportVector {
    /// The row's index, from 0.
    pub row: usize,
    /// Its multiplier.
    pub alpha: f64,
    /// Whether it lies inside the margin or beyond, with α at its cap. If not, it lies on the margin.
    pub inside: bool,
}

impl Answer {
    pub(super) fn new(of: &LinearProblem, separator: Separator) -> Self {
        let (problem, Separator { plane, alpha, c, gap, .. }) = (&of.problem, &separator);
        let margins = Vec::from_iter(problem.features.iter().zip(&problem.signs).map(|(x, y)| y * plane.decision(x)));
        let level = if of.margin == Margin::Largest { gap.primal() } else { 1.0 };
        let support = (0..alpha.len()).filter(|&i| alpha[i] > 0.0).map(|row| {
            let inside = c.is_finite() && level - margins[row] > of.tolerance;
            SupportVector { row, alpha: alpha[row], inside }
        });
        Self {
            labels: of.labels.clone(),
            support: support.collect(),
            conditions: Conditions::of(problem, of.margin, (plane.weights(), &margins), (alpha, *c)),
            form: None,
            stop: None,
            time: Duration::ZERO,
            history: Vec::new(),
            margins,
            level,
            separator,
        }
    }

    /// w and b.
    pub fn plane(&self) -> &Plane {
        &self.separator.plane
    }

    /// Every bias that is optimal with this w. The plane has the middle one.
    pub fn biases(&self) -> Interval {
        self.separator.biases
    }

    /// Each row's multiplier. A largest margin's sum to 1 in each class, and weigh the hulls' nearest points.
    pub fn alpha(&self) -> &[f64] {
        &self.separator.alpha
    }

    /// The price of slack: C, or a budget's multiplier, which is the C that gives the same plane.
    pub fn price(&self) -> Option<f64> {
        Some(self.separator.c).filter(|c| c.is_finite())
    }

    /// The rows whose multiplier is not 0, in order.
    pub fn support_vectors(&self) -> &[SupportVector] {
        &self.support
    }

    /// How far each row is inside the margin: ξᵢ.
    pub fn slacks(&self) -> Vec<f64> {
        self.margins.iter().map(|margin| (self.level - margin).max(0.0)).collect()
    }

    /// The distance between the margin's two sides: 2/‖w‖, or twice the largest margin.
    pub fn width(&self) -> f64 {
        2.0 * self.level / self.plane().norm()
    }

    /// The plane's objective and the bound that the multipliers prove.
    pub fn gap(&self) -> Gap {
        self.separator.gap
    }

    /// The residuals of the KKT conditions.
    pub fn conditions(&self) -> Conditions {
        self.conditions
    }

    /// The label of the side that `x` is on. A point on the plane gets the negative one.
    pub fn predict<'x>(&self, x: impl Into<Row<'x>>) -> &Label {
        &self.labels[usize::from(self.plane().decision(x) > 0.0)]
    }

    /// The form that was solved, unless the vectors were given.
    pub fn form(&self) -> Option<Form> {
        self.form
    }

    /// Why the solve ended with a gap above the tolerance, if it did.
    pub fn stop(&self) -> Option<StopReason> {
        self.stop
    }

    /// The interior-point iterations.
    pub fn iterations(&self) -> usize {
        self.separator.iterations
    }

    /// The time from the data to the certified plane.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// The true primal and dual value of every iterate, if [asked for](LinearProblem::history).
    pub fn history(&self) -> &[Progress] {
        &self.history
    }
}

//! Everything that one solve finds.

use std::time::Duration;

use super::{Problem, sign};
use crate::expansion::{Candidate, Forms};
use crate::gap::Separator;
use crate::train::Part;
use crate::two_class::TwoClass;
use crate::{Conditions, Form, Gap, Interval, Machine, Margin, Model, Progress, Result, StopReason};

/// A multiplier above this share of its cap is at it, but for what a solve leaves.
const AT_THE_CAP: f64 = 1.0 - 1e-6;

/// A model with its multipliers, whichever form they came from. Rows with a weight of 0 have 0 in every vector.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    model: Model,
    weights: Vec<f64>,
    alpha: Vec<f64>,
    slacks: Vec<f64>,
    support: Vec<SupportVector>,
    /// ‖w‖.
    norm: f64,
    conditions: Conditions,
    pub(super) form: Option<Form>,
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
    /// Whether it has slack, with α at its cap: it lies inside the margin or beyond, or outside a regression's tube.
    /// If not, it lies on the edge.
    pub inside: bool,
}

/// What a solve found beside its machine, on the rows of its part.
struct Found {
    alpha: Vec<f64>,
    slacks: Vec<f64>,
    norm: f64,
    conditions: Conditions,
}

impl Answer {
    pub(super) fn of_plane(problem: &Problem, part: &Part, rows: &TwoClass, separator: Separator) -> Result<Self> {
        let (Separator { plane, alpha, c, gap, .. }, margin) =
            (&separator, problem.linear_margin().unwrap_or(Margin::Hard));
        let margins = Vec::from_iter(rows.features.iter().zip(rows.signs).map(|(x, y)| y * plane.decision(x)));
        let found = Found {
            alpha: alpha.clone(),
            slacks: margins.iter().map(|margin| (problem.task.level(gap.primal()) - margin).max(0.0)).collect(),
            norm: plane.norm(),
            conditions: Conditions::of_plane(rows, margin, (plane.weights(), &margins), (alpha, *c)),
        };
        Self::new(problem, part, part.separating_machine(separator), found)
    }

    pub(super) fn of_expansion(problem: &Problem, part: &Part, forms: &Forms, candidate: &Candidate) -> Result<Self> {
        let (scale, rows) = (candidate.verdict.scale, 0..part.rows.len());
        let found = Found {
            alpha: rows.clone().map(|k| scale * candidate.beta[k] * sign(part, k) + 0.0).collect(),
            slacks: rows.map(|k| forms.dual.slack(k, candidate.prediction(k))).collect(),
            norm: scale * forms.norm_squared(&candidate.weights).max(0.0).sqrt(),
            conditions: forms.conditions(candidate),
        };
        Self::new(problem, part, part.candidate_machine(problem.task, forms, candidate), found)
    }

    fn new(problem: &Problem, part: &Part, machine: Machine, found: Found) -> Result<Self> {
        let (Found { alpha, slacks, norm, conditions }, c) = (found, machine.c.unwrap_or(f64::INFINITY));
        let support = (0..alpha.len()).filter(|&k| alpha[k] != 0.0).map(|k| {
            let inside = slacks[k] > problem.options.tolerance && alpha[k].abs() > AT_THE_CAP * c * part.weights[k];
            SupportVector { row: part.rows[k], alpha: alpha[k], inside }
        });
        let weights = machine.plane().map(|plane| plane.weights().to_vec());
        Ok(Self {
            support: support.collect(),
            weights: weights.unwrap_or_else(|| machine.on_rows(part.features().rows())),
            alpha: part.on_all_rows(alpha),
            slacks: part.on_all_rows(slacks),
            model: problem.model(machine)?,
            norm,
            conditions,
            form: None,
            time: Duration::ZERO,
            history: Vec::new(),
        })
    }

    /// The model, to predict with or to save.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The model, without a copy.
    pub fn into_model(self) -> Model {
        self.model
    }

    /// The primal's variables: w for the linear kernel, and otherwise the aᵢ of ΣaᵢK(xᵢ, x) + b, one for each row.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// b.
    pub fn bias(&self) -> f64 {
        self.machine().bias()
    }

    /// Every bias that is optimal with this w. The model has the middle one.
    pub fn bias_interval(&self) -> Interval {
        self.machine().bias_interval()
    }

    /// Each row's multiplier; α − α* for a regression. A largest margin's sum to 1 in each class, and weigh the hulls'
    /// nearest points.
    pub fn alpha(&self) -> &[f64] {
        &self.alpha
    }

    /// The price of slack: C, or a budget's multiplier, which is the C that gives the same plane.
    pub fn c(&self) -> Option<f64> {
        self.machine().c()
    }

    /// The rows whose multiplier is not 0, in order.
    pub fn support_vectors(&self) -> &[SupportVector] {
        &self.support
    }

    /// How far each row is inside the margin, or outside the tube: ξᵢ.
    pub fn slacks(&self) -> &[f64] {
        &self.slacks
    }

    /// The distance between the margin's two sides: 2/‖w‖, or twice the largest margin. A regression has none.
    pub fn width(&self) -> Option<f64> {
        self.machine().classes().map(|_| 2.0 * self.model.task().level(self.gap().primal()) / self.norm)
    }

    /// The model's objective and the bound that the multipliers prove.
    pub fn gap(&self) -> Gap {
        self.machine().gap()
    }

    /// The residuals of the KKT conditions.
    pub fn conditions(&self) -> Conditions {
        self.conditions
    }

    /// The form that was solved, unless the vectors were given.
    pub fn form(&self) -> Option<Form> {
        self.form
    }

    /// Why the gap is above the tolerance, if it is.
    pub fn stop(&self) -> Option<StopReason> {
        self.machine().stop()
    }

    /// The interior-point iterations.
    pub fn iterations(&self) -> usize {
        self.machine().iterations()
    }

    /// The time from the data to this answer.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// The true primal and dual value of every iterate, if [asked for](Problem::history).
    pub fn history(&self) -> &[Progress] {
        &self.history
    }

    pub(super) fn with_iterations(mut self, iterations: usize) -> Self {
        self.model.machines[0].iterations = iterations;
        self
    }

    fn machine(&self) -> &Machine {
        &self.model.machines[0]
    }
}

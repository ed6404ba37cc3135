//! One decision function with its certificate.

use super::{Plane, Sides};
use crate::control::StopReason;
use crate::data::Features;
use crate::gap::{Gap, Interval, Solution};
use crate::problem::{Task, TrainingSet};
use crate::solve::{Report, Road};
use crate::{threads, vector};

/// The function f(x) = ΣβᵢK(xᵢ, x) + b of a regression, or of one class against another or against the rest.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Machine {
    pub(crate) classes: Option<Sides>,
    #[cfg_attr(feature = "serde", serde(with = "super::file::packed"))]
    pub(crate) support: Vec<usize>,
    #[cfg_attr(feature = "serde", serde(with = "super::file::packed"))]
    pub(crate) coefficients: Vec<f64>,
    /// The weights of the expansion, where they differ from its multipliers: equal rows with different targets have theirs
    /// added up, and a solve of the primal has its own. The gap is that of these, so prediction must take them too.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    #[cfg_attr(feature = "serde", serde(with = "super::file::packed::optional"))]
    pub(crate) net_coefficients: Option<Vec<f64>>,
    /// How many support vectors there are, if they are not listed.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub(crate) unlisted: Option<usize>,
    pub(crate) plane: Option<Plane>,
    pub(crate) bias_interval: Interval,
    pub(crate) c: Option<f64>,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub(crate) epsilon: Option<f64>,
    pub(crate) gap: Gap,
    pub(crate) stop: Option<StopReason>,
    pub(crate) road: Road,
    pub(crate) iterations: usize,
}

impl Machine {
    pub(crate) fn new(
        task: Task,
        classes: Option<Sides>,
        set: &TrainingSet,
        solution: Solution,
        report: &Report,
    ) -> Self {
        let (c, [of_plane, of_beta]) = (solution.price(task), solution.model_scale(task, &set.targets));
        let Solution { mut weights, origin, biases, epsilon, mut beta, gap, .. } = solution;
        for (vector, factor) in
            [(&mut weights, of_plane), (&mut beta, of_beta)].into_iter().filter(|part| part.1 != 1.0)
        {
            vector.iter_mut().for_each(|entry| *entry *= factor);
        }
        let mut biases = Interval::new(of_plane * biases.lower(), of_plane * biases.upper());
        let has_own_weights = !set.is_linear() && weights != beta;
        let support = threads::filter(1, beta.len(), |k| (beta[k] != 0.0) | (has_own_weights && weights[k] != 0.0));
        let on_support = |values: &[f64]| Vec::from_iter(support.iter().map(|&k| values[k]));
        let net_coefficients = has_own_weights.then(|| on_support(&weights));
        let plane = set.is_linear().then(|| Plane::new(Features::from_row(weights), biases.middle(), &origin));
        if let Some(plane) = plane.as_ref().filter(|_| !origin.is_empty()) {
            let reach = (biases.upper() - biases.lower()) / 2.0;
            biases = Interval::new(plane.bias() - reach, plane.bias() + reach);
        }
        Self {
            classes,
            coefficients: on_support(&beta),
            support: support.iter().map(|&k| set.rows[k]).collect(),
            net_coefficients,
            unlisted: None,
            plane,
            bias_interval: biases,
            c,
            epsilon: matches!(task, Task::Regression(tube) if tube.nu().is_some()).then_some(epsilon),
            gap,
            stop: report.stop,
            road: report.road,
            iterations: report.iterations,
        }
    }

    /// That of a training in so many `passes`, whose support vectors may be more than memory holds.
    pub(crate) fn of_passes(
        task: Task,
        classes: Option<Sides>,
        plane: Plane,
        gap: Gap,
        stop: Option<StopReason>,
        support: usize,
        passes: usize,
    ) -> Self {
        Self {
            classes,
            support: Vec::new(),
            coefficients: Vec::new(),
            net_coefficients: None,
            unlisted: Some(support),
            bias_interval: Interval::new(plane.bias(), plane.bias()),
            plane: Some(plane),
            c: task.c(),
            epsilon: None,
            gap,
            stop,
            road: Road::Passes,
            iterations: passes,
        }
    }

    /// The places in [`Model::labels`](crate::Model::labels) of the class where f is negative and of the one where it
    /// is positive. Only the machine of a pair of classes has them; see [`sides`](Self::sides).
    pub fn classes(&self) -> Option<[usize; 2]> {
        self.classes.and_then(|sides| Some([sides.negative()?, sides.positive()]))
    }

    /// The classes that it tells apart. A regression has none.
    pub fn sides(&self) -> Option<Sides> {
        self.classes
    }

    /// The support vectors, as rising indices of training rows. A training in [passes](Road::Passes) lists none.
    pub fn support(&self) -> &[usize] {
        &self.support
    }

    /// The number of support vectors, whether or not they are listed.
    pub fn support_count(&self) -> usize {
        self.unlisted.unwrap_or(self.support.len())
    }

    /// βᵢ of each support vector: αᵢyᵢ for a classifier, αᵢ − αᵢ* for a regression.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// w and b, for the linear kernel. They act on the scaled features, if the model scales.
    pub fn plane(&self) -> Option<&Plane> {
        self.plane.as_ref()
    }

    /// b.
    pub fn bias(&self) -> f64 {
        self.plane.as_ref().map_or(self.bias_interval.middle(), Plane::bias)
    }

    /// Every bias that is as good. The machine uses the middle one. A training in passes knows only that one.
    pub fn bias_interval(&self) -> Interval {
        self.bias_interval
    }

    /// The price of slack: C, or for a slack budget or a ν the C that gives the same function. A hard margin has none.
    pub fn c(&self) -> Option<f64> {
        self.c
    }

    /// The ε that a ν-regression has found.
    pub fn epsilon(&self) -> Option<f64> {
        self.epsilon
    }

    /// The certificate: this function's objective beside the bound that its multipliers prove.
    pub fn gap(&self) -> Gap {
        self.gap
    }

    /// Why training ended before the gap was within the tolerance, if it did.
    pub fn stop(&self) -> Option<StopReason> {
        self.stop
    }

    /// How it was trained.
    pub fn road(&self) -> Road {
        self.road
    }

    /// The steps that this took on that road.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// Whether training ended before this machine learnt anything, so that f is a constant.
    pub fn is_untrained(&self) -> bool {
        let is_flat = |plane: &Plane| plane.normal().values.iter().all(|&weight| weight == 0.0);
        self.stop.is_some() && self.plane.as_ref().map_or(self.support.is_empty(), is_flat)
    }

    pub(crate) fn is_finite(&self) -> bool {
        let biases = [self.bias(), self.bias_interval.lower(), self.bias_interval.upper()];
        let weights = self.plane.iter().flat_map(|plane| plane.normal().values);
        biases.iter().chain(&self.coefficients).chain(self.terms()).chain(weights).all(|number| number.is_finite())
    }

    /// What prediction multiplies each support vector's kernel value by.
    pub(crate) fn terms(&self) -> &[f64] {
        self.net_coefficients.as_ref().unwrap_or(&self.coefficients)
    }

    /// βᵢ of each of so many training rows.
    pub(crate) fn on_rows(&self, rows: usize) -> Vec<f64> {
        vector::scatter(&self.support, self.coefficients.iter().copied(), rows)
    }
}

//! One number for how good some predictions are.

use std::collections::BTreeMap;
use std::fmt;

use super::{Model, Predictions};
use crate::data::{Label, Labels};
use crate::error::{InputError, Result};

/// A measure of predictions against the truth.
///
/// # Example
///
/// ```
/// use svm::{Dataset, Metric, Svc};
///
/// let model = Svc::hard_margin().fit(&Dataset::from_rows([[0.0], [2.0]], ["no", "yes"])?)?;
/// let test = Dataset::from_rows([[0.0], [0.1], [0.2], [0.3], [2.0]], ["no", "no", "no", "yes", "yes"])?;
/// let predictions = model.evaluate(test.features(), 1)?;
/// let score = |metric: Metric| metric.score(&model, &predictions, test.labels(), None);
/// assert_eq!((score(Metric::Accuracy)?, score(Metric::BalancedAccuracy)?, score(Metric::Auc)?), (0.8, 0.75, 1.0));
/// # Ok::<(), svm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Metric {
    /// The share of rows that are given their own class.
    Accuracy,
    /// The mean of that share over the true classes.
    BalancedAccuracy,
    /// The harmonic mean of precision and recall: of the larger label for a model of two classes, and otherwise the
    /// mean over all classes that are true or predicted.
    F1,
    /// The same of this class.
    F1Of(Label),
    /// The chance that a positive row has a larger decision value than a negative one, with ties as half. With several
    /// machines it is their mean, each on the rows of its own classes.
    Auc,
    /// The mean of −ln p, where p is the probability given to the true class. Less is better.
    LogLoss,
    /// A regression's mean squared error. Less is better.
    MeanSquaredError,
}

/// One class's weight among the true labels, among the predicted ones, and where the two agree.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Counts {
    actual: f64,
    predicted: f64,
    correct: f64,
}

impl Counts {
    fn f1(&self) -> f64 {
        2.0 * self.correct / (self.actual + self.predicted)
    }
}

/// The counts of every class that is true or predicted in some rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ClassCounts(BTreeMap<Label, Counts>);

/// From a true label, a predicted one and their weight.
impl FromIterator<(Label, Label, f64)> for ClassCounts {
    fn from_iter<I: IntoIterator<Item = (Label, Label, f64)>>(rows: I) -> Self {
        let mut counts = BTreeMap::<Label, Counts>::new();
        for (actual, predicted, weight) in rows {
            let of_prediction = counts.entry(predicted.clone()).or_default();
            of_prediction.predicted += weight;
            of_prediction.correct += if actual == predicted { weight } else { 0.0 };
            counts.entry(actual).or_default().actual += weight;
        }
        Self(counts)
    }
}

impl ClassCounts {
    pub fn new(actual: &Labels, predicted: &Labels, weights: Option<&[f64]>) -> Self {
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        actual.iter().zip(predicted.iter()).enumerate().map(|(row, pair)| (pair.0, pair.1, weight(row))).collect()
    }

    pub fn plus(mut self, other: &Self) -> Self {
        for (label, more) in &other.0 {
            let counts = self.0.entry(label.clone()).or_default();
            counts.actual += more.actual;
            counts.predicted += more.predicted;
            counts.correct += more.correct;
        }
        self
    }

    /// A metric that is [of counts](Metric::is_of_counts), for a model of these `classes`. Any other is NaN.
    pub fn score(&self, metric: &Metric, classes: &[Label]) -> f64 {
        let sum = |of: fn(&Counts) -> f64| self.0.values().map(of).sum::<f64>();
        match (metric, classes) {
            (Metric::Accuracy, _) => sum(|class| class.correct) / sum(|class| class.actual),
            (Metric::BalancedAccuracy, _) => mean(self.0.values().map(|class| class.correct / class.actual)),
            (Metric::F1, [_, label]) | (Metric::F1Of(label), _) => self.0.get(label).map_or(f64::NAN, Counts::f1),
            (Metric::F1, _) => mean(self.0.values().map(Counts::f1)),
            (Metric::Auc | Metric::LogLoss | Metric::MeanSquaredError, _) => f64::NAN,
        }
    }
}

impl Metric {
    /// The score of a model's `predictions`. It is NaN where it has no meaning, such as the AUC of rows of one class.
    ///
    /// # Errors
    ///
    /// The lengths differ, the predictions are of another model, or this metric is not for such a model.
    pub fn score(
        &self,
        model: &Model,
        predictions: &Predictions,
        actual: &Labels,
        weights: Option<&[f64]>,
    ) -> Result<f64> {
        let (rows, predicted) = (actual.len(), predictions.labels());
        InputError::unless_length("predictions", rows, predicted.len())?;
        InputError::unless_length("weights, one for each row", rows, weights.map_or(rows, <[_]>::len))?;
        InputError::unless_length("decision values in a row", model.machines.len(), predictions.machines)?;
        self.check(model.labels(), predictions.probabilities().is_some())?;
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let total: f64 = (0..rows).map(weight).sum();
        let class = |row: usize| model.labels().binary_search(&actual.label(row)).ok();
        Ok(match self {
            Self::Accuracy | Self::BalancedAccuracy | Self::F1 | Self::F1Of(_) => {
                ClassCounts::new(actual, predicted, weights).score(self, model.labels())
            }
            Self::Auc => {
                // A class that the model lacks is among the rest.
                let classes = Vec::from_iter((0..rows).map(|row| class(row).unwrap_or(usize::MAX)));
                mean(model.machines.iter().enumerate().map(|(k, machine)| {
                    let is_positive =
                        |row: usize| machine.sides().map_or(Some(classes[row] == 1), |s| s.is_positive(classes[row]));
                    let ranked = |(row, values): (usize, &[f64])| Some((values[k], is_positive(row)?, weight(row)));
                    auc(predictions.decision_values().enumerate().filter_map(ranked).collect())
                }))
            }
            Self::LogLoss => {
                let chance =
                    |row: usize, all: &[f64]| class(row).and_then(|class| all.get(class).copied()).unwrap_or(0.0);
                let rows = predictions.probabilities().into_iter().flatten().enumerate();
                rows.map(|(row, all)| -weight(row) * chance(row, all).max(f64::EPSILON).ln()).sum::<f64>() / total
            }
            Self::MeanSquaredError => {
                let (actual, predicted) = (actual.targets()?, predicted.targets()?);
                (0..rows).map(|row| weight(row) * (actual[row] - predicted[row]).powi(2)).sum::<f64>() / total
            }
        })
    }

    /// Whether a larger score is the better one.
    pub fn is_gain(&self) -> bool {
        !matches!(self, Self::LogLoss | Self::MeanSquaredError)
    }

    /// Whether it follows from the counts of true and predicted classes alone.
    pub(crate) fn is_of_counts(&self) -> bool {
        matches!(self, Self::Accuracy | Self::BalancedAccuracy | Self::F1 | Self::F1Of(_))
    }

    /// Refuses a metric that is not for a model with these classes. A regression has none.
    pub(crate) fn check(&self, classes: &[Label], has_probabilities: bool) -> Result<()> {
        let (name, expected) = match self {
            Self::MeanSquaredError if classes.is_empty() => return Ok(()),
            _ if classes.is_empty() => ("a regression's metric", "the mean squared error"),
            Self::MeanSquaredError => ("a classifier's metric", "one of classes"),
            Self::LogLoss if !has_probabilities => ("the metric of models without probabilities", "another"),
            Self::F1Of(label) if !classes.contains(label) => ("the metric", "of one of the classes"),
            _ => return Ok(()),
        };
        Err(InputError::parameter(name, expected, self))
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Accuracy => "accuracy",
            Self::BalancedAccuracy => "balanced accuracy",
            Self::F1 => "F1",
            Self::F1Of(label) => return f.pad(&format!("F1 of {}", label.quoted())),
            Self::Auc => "AUC",
            Self::LogLoss => "log loss",
            Self::MeanSquaredError => "mean squared error",
        })
    }
}

/// The mean of the scores that have a meaning.
fn mean(scores: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) =
        scores.filter(|score| !score.is_nan()).fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    sum / count
}

/// The area under the ROC curve of rows that are given as `(value, is_positive, weight)`.
fn auc(mut rows: Vec<(f64, bool, f64)>) -> f64 {
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut area, mut negatives, mut positives) = (0.0, 0.0, 0.0);
    for tied in rows.chunk_by(|a, b| a.0 == b.0) {
        let weight = |side: bool| tied.iter().filter(|row| row.1 == side).map(|row| row.2).sum::<f64>();
        area += weight(true) * (negatives + weight(false) / 2.0);
        (negatives, positives) = (negatives + weight(false), positives + weight(true));
    }
    area / (negatives * positives)
}

//! How predictions compare with the truth.

use std::collections::BTreeMap;
use std::fmt;

use super::{ClassCounts, Metric};
use crate::data::{Label, Labels};
use crate::error::{InputError, Result};

/// With more labels than this, no terminal or reader has room for the confusion table.
const TABULATED: usize = 40;

/// How often each class was taken for each other. It prints as the accuracy and, for up to 40 classes, a table.
///
/// # Example
///
/// ```
/// use svm::{Confusion, Labels};
///
/// let table = Confusion::new(&Labels::from_iter(["a", "a", "b"]), &Labels::from_iter(["a", "b", "b"]))?;
/// assert_eq!((table.correct(), table.total(), table.count(0, 1)), (2, 3, 1));
/// # Ok::<(), svm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Confusion {
    labels: Vec<Label>,
    counts: BTreeMap<(usize, usize), usize>,
}

impl Confusion {
    /// Counts the rows.
    ///
    /// # Errors
    ///
    /// The two differ in length, or one is numbers and the other text.
    pub fn new(actual: &Labels, predicted: &Labels) -> Result<Self> {
        InputError::unless_length("predictions", actual.len(), predicted.len())?;
        let [expected, found] = [actual, predicted].map(|labels| labels.numbers().map_or("text", |_| "numbers"));
        if expected != found && !actual.is_empty() {
            return Err(InputError::parameter("like the true labels, the predictions", expected, found));
        }
        let mut labels = [actual.distinct(), predicted.distinct()].concat();
        labels.sort_unstable();
        labels.dedup();
        let place = |label: Label| labels.partition_point(|other| *other < label);
        let mut counts = BTreeMap::new();
        for pair in actual.iter().map(place).zip(predicted.iter().map(place)) {
            *counts.entry(pair).or_default() += 1;
        }
        Ok(Self { labels, counts })
    }

    /// Counts the rows of `other` too.
    pub fn add(&mut self, other: &Self) {
        let mut labels = [&self.labels[..], &other.labels].concat();
        labels.sort_unstable();
        labels.dedup();
        let mut counts = BTreeMap::new();
        for table in [&*self, other] {
            let place = |class: usize| labels.partition_point(|label| *label < table.labels[class]);
            for (&(actual, predicted), count) in &table.counts {
                *counts.entry((place(actual), place(predicted))).or_default() += count;
            }
        }
        *self = Self { labels, counts };
    }

    /// A `metric` that needs only these counts, for a model of these `classes`. The others give `None`.
    pub fn score(&self, metric: &Metric, classes: &[Label]) -> Option<f64> {
        let cells = self.counts.iter().map(|(&(actual, predicted), &count)| {
            (self.labels[actual].clone(), self.labels[predicted].clone(), count as f64)
        });
        metric.is_of_counts().then(|| ClassCounts::from_iter(cells).score(metric, classes))
    }

    /// Every label that occurs on either side, in rising order.
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// The rows of one class that were given another, both as places in [`labels`](Self::labels).
    pub fn count(&self, actual: usize, predicted: usize) -> usize {
        self.counts.get(&(actual, predicted)).copied().unwrap_or(0)
    }

    /// The rows that were given their own class.
    pub fn correct(&self) -> usize {
        (0..self.labels.len()).map(|class| self.count(class, class)).sum()
    }

    /// All rows.
    pub fn total(&self) -> usize {
        self.counts.values().sum()
    }

    /// The share of rows that are correct.
    pub fn accuracy(&self) -> f64 {
        self.correct() as f64 / self.total() as f64
    }
}

impl fmt::Display for Confusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "accuracy {:.2}% ({} of {})", 100.0 * self.accuracy(), self.correct(), self.total())?;
        if self.labels.len() > TABULATED {
            return Ok(());
        }
        let names = Vec::from_iter(self.labels.iter().map(|label| label.to_string().escape_debug().to_string()));
        let corner = "actual \\ predicted";
        let margin = names.iter().map(|name| name.chars().count()).fold(corner.len(), usize::max);
        let digits = |predicted| (0..names.len()).map(|actual| self.count(actual, predicted).to_string().len()).max();
        let widths =
            Vec::from_iter(names.iter().enumerate().map(|(k, name)| name.chars().count().max(digits(k).unwrap_or(1))));
        write!(f, "\n\n{corner:<margin$}")?;
        names.iter().zip(&widths).try_for_each(|(name, width)| write!(f, "  {name:>width$}"))?;
        for (actual, name) in names.iter().enumerate() {
            write!(f, "\n{name:<margin$}")?;
            widths.iter().enumerate().try_for_each(|(k, width)| write!(f, "  {:>width$}", self.count(actual, k)))?;
        }
        Ok(())
    }
}

/// The errors of a regression. It prints as a line for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RegressionErrors {
    mean_squared: f64,
    mean_absolute: f64,
    largest: f64,
    /// Those of the truth.
    mean: f64,
    variance: f64,
    count: f64,
}

impl RegressionErrors {
    /// Measures the differences.
    ///
    /// # Errors
    ///
    /// The two differ in length, or one is text.
    pub fn new(actual: &Labels, predicted: &Labels) -> Result<Self> {
        InputError::unless_length("predictions", actual.len(), predicted.len())?;
        let (actual, predicted) = (actual.targets()?, predicted.targets()?);
        let count = actual.len() as f64;
        let mean = actual.iter().sum::<f64>() / count;
        let errors = || actual.iter().zip(&*predicted).map(|(actual, predicted)| (actual - predicted).abs());
        Ok(Self {
            mean_squared: errors().map(|error| error * error).sum::<f64>() / count,
            mean_absolute: errors().sum::<f64>() / count,
            largest: errors().fold(0.0, f64::max),
            variance: actual.iter().map(|actual| (actual - mean).powi(2)).sum::<f64>() / count,
            mean,
            count,
        })
    }

    /// Measures the rows of `other` too.
    pub fn add(&mut self, other: &Self) {
        let count = self.count + other.count;
        let part = |errors: &Self, of: fn(&Self) -> f64| {
            if errors.count > 0.0 { of(errors) * errors.count / count } else { 0.0 }
        };
        let mean = |of| part(self, of) + part(other, of);
        let between = if self.count * other.count > 0.0 { (self.mean - other.mean) / count } else { 0.0 };
        *self = Self {
            mean_squared: mean(Self::mean_squared),
            mean_absolute: mean(Self::mean_absolute),
            largest: self.largest.max(other.largest),
            mean: mean(|errors| errors.mean),
            variance: mean(|errors| errors.variance) + self.count * other.count * between * between,
            count,
        };
    }

    /// The mean of the squared errors.
    pub fn mean_squared(&self) -> f64 {
        self.mean_squared
    }

    /// The mean of the errors' sizes.
    pub fn mean_absolute(&self) -> f64 {
        self.mean_absolute
    }

    /// The size of the largest error.
    pub fn largest(&self) -> f64 {
        self.largest
    }

    /// R²: 1 less the mean squared error over the variance of the truth.
    pub fn r_squared(&self) -> f64 {
        1.0 - self.mean_squared / self.variance
    }
}

impl fmt::Display for RegressionErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "mean squared error   {:.6e}", self.mean_squared)?;
        writeln!(f, "mean absolute error  {:.6e}", self.mean_absolute)?;
        writeln!(f, "largest error        {:.6e}", self.largest)?;
        write!(f, "R²                   {:.6}", self.r_squared())
    }
}

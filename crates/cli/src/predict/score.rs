//! How predictions compare with the rows' own labels.

use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use svm::{Confusion, Labels, Metric, Model, Predictions, RegressionErrors, Task};

use crate::train::list;
use crate::{metric, output};

pub enum Score {
    Classes(Confusion, Vec<(Metric, f64)>),
    Numbers(RegressionErrors),
}

impl Score {
    pub fn new(model: &Model, actual: &Labels, predictions: &Predictions, metrics: &[Metric]) -> Result<Self> {
        let predicted = predictions.labels();
        if let Task::Regression(_) = model.task() {
            ensure!(metrics.is_empty(), "--metric is for classifiers; a regression's errors are all printed");
            return Ok(Self::Numbers(RegressionErrors::new(actual, predicted)?));
        } else if actual.numbers().is_some() != predicted.numbers().is_some() {
            let kind = if predicted.numbers().is_some() { "numbers" } else { "text" };
            bail!("the model's labels are {kind} ({}), and the file's are not", list(model.labels()));
        }
        let score =
            |metric: &Metric| metric.score(model, predictions, actual, None).map(|score| (metric.clone(), score));
        Ok(Self::Classes(Confusion::new(actual, predicted)?, metrics.iter().map(score).collect::<Result<_, _>>()?))
    }

    /// Adds that of more rows. A metric that the counts do not give must be a mean over the rows.
    pub fn add(&mut self, other: &Self, model: &Model) {
        match (self, other) {
            (Self::Classes(table, scores), Self::Classes(other, other_scores)) => {
                table.add(other);
                let share = other.total() as f64 / table.total() as f64;
                for ((metric, score), (_, other)) in scores.iter_mut().zip(other_scores) {
                    *score = table.score(metric, model.labels()).unwrap_or(*score + share * (other - *score));
                }
            }
            (Self::Numbers(errors), Self::Numbers(other)) => errors.add(other),
            _ => {}
        }
    }

    pub fn warn_of_unknown_classes(&self, model: &Model) {
        if let Self::Classes(table, _) = self
            && let Some(label) = table.labels().iter().find(|label| model.labels().binary_search(label).is_err())
        {
            let label = label.to_string();
            output::log(format_args!("warning: the model has no class {label:?}, so those rows count as wrong"));
        }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Classes(table, scores) => {
                let mut others = scores.iter().filter(|score| score.0 != Metric::Accuracy);
                others.try_for_each(|(metric, score)| writeln!(out, "{metric} {score:.4}"))?;
                writeln!(out, "{table}")
            }
            Self::Numbers(errors) => writeln!(out, "{errors}"),
        }
    }

    pub fn as_json(&self) -> Value {
        match self {
            Self::Classes(table, scores) => {
                let classes = 0..table.labels().len();
                let row = |actual| Vec::from_iter(classes.clone().map(|predicted| table.count(actual, predicted)));
                let counts =
                    (classes.len() <= 2 * svm::limits::CLASSES).then(|| Vec::from_iter(classes.clone().map(row)));
                let mut keys = json!({"correct": table.correct(), "labels": table.labels(), "confusion": counts});
                scores.iter().for_each(|(metric, score)| keys[metric::key(metric)] = json!(score));
                keys
            }
            Self::Numbers(errors) => json!({
                "mean_squared_error": errors.mean_squared(),
                "mean_absolute_error": errors.mean_absolute(),
                "largest_error": errors.largest(),
                "r_squared": errors.r_squared(),
            }),
        }
    }
}

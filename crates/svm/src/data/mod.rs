//! Examples to learn from: features, labels, and optional weights and names.

#[cfg(feature = "files")]
mod csv;
mod features;
mod labels;
#[cfg(feature = "files")]
mod libsvm;
pub mod limits;
mod row;
#[cfg(feature = "files")]
mod text;
mod words;

#[cfg(feature = "files")]
pub use self::csv::{Csv, Decimal};
pub use features::Features;
pub(crate) use features::Pattern;
pub use labels::{Label, Labels};
pub use row::Row;

use crate::{Error, Result};

/// Rows of features, each with a label and a weight.
///
/// A row's weight multiplies its loss: a weight of 2 is the row twice, and a weight of 0 leaves it out.
///
/// # Example
///
/// ```
/// use svm::Dataset;
///
/// let data = Dataset::from_rows([[0.0, 1.0], [1.0, 3.0], [4.0, 0.5]], ["ham", "ham", "spam"])?
///     .with_feature_names(["links", "length"])?
///     .with_class_weight("spam", 2.0)?;
/// assert_eq!(data.weights(), Some(&[1.0, 1.0, 2.0][..]));
/// # Ok::<(), svm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    features: Features,
    labels: Labels,
    weights: Option<Vec<f64>>,
    feature_names: Option<Vec<String>>,
    label_name: Option<String>,
}

impl Dataset {
    /// Gives each row of `features` its label: a number or a string.
    ///
    /// # Errors
    ///
    /// The counts differ, or a label is not finite.
    pub fn new<L>(features: Features, labels: impl IntoIterator<Item = L>) -> Result<Self>
    where
        Labels: FromIterator<L>,
    {
        Self::from_parts(features, labels.into_iter().collect())
    }

    /// Copies dense rows, and gives each its label.
    ///
    /// # Errors
    ///
    /// As for [`Features::from_rows`] and [`Dataset::new`].
    pub fn from_rows<L>(
        rows: impl IntoIterator<Item = impl AsRef<[f64]>>,
        labels: impl IntoIterator<Item = L>,
    ) -> Result<Self>
    where
        Labels: FromIterator<L>,
    {
        Self::new(Features::from_rows(rows)?, labels)
    }

    /// Joins features and labels that are already collected.
    ///
    /// # Errors
    ///
    /// As for [`Dataset::new`].
    pub fn from_parts(features: Features, labels: Labels) -> Result<Self> {
        Error::unless_length("labels, one for each row", features.rows(), labels.len())?;
        if let Some(row) = labels.numbers().and_then(|numbers| numbers.iter().position(|x| !x.is_finite())) {
            return Err(Error::Row { row, cause: format!("the label is {}, not a finite number", labels.label(row)) });
        }
        Ok(Self { features, labels, weights: None, feature_names: None, label_name: None })
    }

    /// The features and the labels, without a copy.
    pub fn into_parts(self) -> (Features, Labels) {
        (self.features, self.labels)
    }

    /// Multiplies each row's weight, which is 1 at first.
    ///
    /// # Errors
    ///
    /// The count is not that of the rows, or a weight is negative or not finite.
    pub fn with_weights(mut self, weights: impl IntoIterator<Item = f64>) -> Result<Self> {
        let mut weights = Vec::from_iter(weights);
        Error::unless_length("weights, one for each row", self.len(), weights.len())?;
        for (row, weight) in weights.iter_mut().enumerate() {
            let product = *weight * self.weight(row);
            if *weight < 0.0 || !product.is_finite() {
                return Err(Error::Row { row, cause: format!("the weight {weight} is negative or not finite") });
            }
            *weight = product;
        }
        self.weights = Some(weights);
        Ok(self)
    }

    /// Multiplies the weight of every row of one class.
    ///
    /// # Errors
    ///
    /// No row has that label, or the weight is negative or not finite.
    pub fn with_class_weight(self, label: impl Into<Label>, weight: f64) -> Result<Self> {
        if !(weight >= 0.0 && weight.is_finite()) {
            return Err(Error::parameter("a class's weight", "a finite number, 0 or more", weight));
        }
        let (label, classes) = (label.into(), self.labels.classes());
        let Ok(class) = classes.labels.binary_search(&label) else {
            return Err(Error::parameter("a weighted class", "one of the data's labels", label));
        };
        self.with_weights(classes.of_row.iter().map(|&other| if other as usize == class { weight } else { 1.0 }))
    }

    /// Scales the weights so that every class weighs the same in total, and the sum of all is unchanged.
    #[must_use]
    pub fn with_balanced_classes(mut self) -> Self {
        let classes = self.labels.classes();
        let mut totals = vec![0.0; classes.labels.len()];
        classes.of_row.iter().enumerate().for_each(|(row, &class)| totals[class as usize] += self.weight(row));
        let share = totals.iter().sum::<f64>() / totals.iter().filter(|&&total| total > 0.0).count().max(1) as f64;
        let balanced = |(row, &class)| self.weight(row) / totals[class as usize].max(f64::MIN_POSITIVE) * share;
        self.weights = Some(classes.of_row.iter().enumerate().map(balanced).collect());
        self
    }

    /// Names the features.
    ///
    /// # Errors
    ///
    /// The count is not that of the features.
    pub fn with_feature_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        Error::unless_length("names, one for each feature", self.features.columns(), names.len())?;
        self.feature_names = Some(names);
        Ok(self)
    }

    /// Names what is to be predicted.
    #[must_use]
    pub fn with_label_name(self, name: impl Into<String>) -> Self {
        Self { label_name: Some(name.into()), ..self }
    }

    /// A copy of the given rows in the given order. A row may be given more than once.
    ///
    /// # Errors
    ///
    /// One of the rows does not exist.
    pub fn subset(&self, rows: &[usize]) -> Result<Self> {
        if let Some(&row) = rows.iter().find(|&&row| row >= self.len()) {
            return Err(Error::parameter("a row's index", "below the number of rows", row));
        }
        Ok(Self {
            features: self.features.select(rows),
            labels: self.labels.select(rows),
            weights: self.weights().map(|weights| rows.iter().map(|&i| weights[i]).collect()),
            feature_names: self.feature_names.clone(),
            label_name: self.label_name.clone(),
        })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.features.rows()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The features.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// The labels.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The rows' weights, if any were given.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The features' names, if any were given.
    pub fn feature_names(&self) -> Option<&[String]> {
        self.feature_names.as_deref()
    }

    /// The name of what is to be predicted, if one was given.
    pub fn label_name(&self) -> Option<&str> {
        self.label_name.as_deref()
    }

    pub(crate) fn all_weights(&self) -> Vec<f64> {
        self.weights.clone().unwrap_or_else(|| vec![1.0; self.len()])
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }
}

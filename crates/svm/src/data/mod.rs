//! Examples to learn from: features, labels, and optional weights and names.

mod algebra;
mod blocks;
mod columns;
#[cfg(feature = "files")]
mod csv;
mod encoder;
mod features;
#[cfg(feature = "files")]
mod files;
pub(crate) mod hash;
#[cfg(feature = "files")]
mod join;
mod labels;
#[cfg(feature = "files")]
mod libsvm;
pub mod limits;
mod preparation;
mod row;
pub(crate) mod scaling;
#[cfg(feature = "files")]
mod spelling;
mod statistics;
#[cfg(feature = "files")]
mod table;
#[cfg(feature = "files")]
pub(crate) mod text;
mod words;

#[cfg(feature = "files")]
pub use self::csv::{Csv, Decimal};
pub(crate) use algebra::Combination;
pub use blocks::{BlockReader, Blocks};
pub use columns::Column;
pub use encoder::{Encoder, Encoding, Rule, Unknowns};
pub use features::Features;
#[cfg(feature = "files")]
pub use files::Files;
pub use labels::{Label, Labels};
pub(crate) use labels::{check_class_count, check_class_weight};
#[cfg(feature = "files")]
pub use libsvm::Libsvm;
pub(crate) use preparation::Preparation;
pub use row::Row;
pub use scaling::{Scaler, Scaling};
#[cfg(feature = "files")]
pub(crate) use spelling::KnownClasses;
pub(crate) use statistics::{Class, Statistics};
#[cfg(feature = "files")]
pub use table::Table;
#[cfg(feature = "files")]
pub(crate) use {features::SparseBuilder, libsvm::parse_pair};

use crate::error::{InputError, Result};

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
#[derive(Clone, Debug)]
pub struct Dataset {
    features: Features,
    labels: Labels,
    /// If not, every label is 1.
    has_labels: bool,
    weights: Option<Vec<f64>>,
    feature_names: Option<Vec<String>>,
    label_name: Option<String>,
    /// The column of a CSV file that names the rows.
    id_name: Option<String>,
    /// The weights without those of the classes.
    own_weights: Option<Vec<f64>>,
    /// The column of a precomputed kernel that each row's `0:serial` pair names. It is empty if no row has that pair.
    serials: Vec<Option<usize>>,
    /// The columns of a CSV file, if it had no header.
    numbered_columns: Option<usize>,
    index_columns: usize,
}

/// How a file was laid out does not count.
impl PartialEq for Dataset {
    fn eq(&self, other: &Self) -> bool {
        (&self.features, &self.labels, &self.serials) == (&other.features, &other.labels, &other.serials)
            && (&self.weights, &self.own_weights) == (&other.weights, &other.own_weights)
            && (&self.feature_names, &self.label_name) == (&other.feature_names, &other.label_name)
    }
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

    /// Rows for [one class](crate::Trainer::one_class), which needs no labels. Each gets the label 1.
    pub fn unlabelled(features: Features) -> Self {
        let labels = std::iter::repeat_n(1.0, features.rows()).collect();
        Self { has_labels: false, ..Self::plain(features, labels) }
    }

    /// Joins features and labels that are already collected.
    ///
    /// # Errors
    ///
    /// As for [`Dataset::new`].
    pub fn from_parts(features: Features, labels: Labels) -> Result<Self> {
        InputError::unless_length("labels, one for each row", features.rows(), labels.len())?;
        if let Some(row) = labels.numbers().and_then(|numbers| numbers.iter().position(|x| !x.is_finite())) {
            return Err(InputError::Row {
                row,
                cause: format!("the label is {}, not a finite number", labels.label(row)),
            });
        }
        Ok(Self::plain(features, labels))
    }

    fn plain(features: Features, labels: Labels) -> Self {
        Self {
            features,
            labels,
            has_labels: true,
            weights: None,
            feature_names: None,
            label_name: None,
            id_name: None,
            own_weights: None,
            serials: Vec::new(),
            numbered_columns: None,
            index_columns: 0,
        }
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
        self = self.with_loss_times(weights.clone())?;
        weights.iter_mut().zip(self.own_weights.iter().flatten()).for_each(|(weight, earlier)| *weight *= earlier);
        Ok(Self { own_weights: Some(weights), ..self })
    }

    fn with_loss_times(mut self, mut weights: Vec<f64>) -> Result<Self> {
        InputError::unless_length("weights, one for each row", self.len(), weights.len())?;
        for (row, weight) in weights.iter_mut().enumerate() {
            let product = *weight * self.weight(row);
            if *weight < 0.0 || !product.is_finite() {
                return Err(InputError::Row { row, cause: format!("the weight {weight} is negative or not finite") });
            }
            *weight = product;
        }
        self.weights = Some(weights);
        Ok(self)
    }

    /// Multiplies the weight of every row of one class. That changes the loss, and not the scaling of the features.
    ///
    /// # Errors
    ///
    /// No row has that label, or the weight is negative or not finite.
    pub fn with_class_weight(self, label: impl Into<Label>, weight: f64) -> Result<Self> {
        let (label, classes) = (label.into(), self.labels.classes());
        let class = classes.labels.binary_search(&label);
        check_class_weight(weight, &label, class.is_ok())?;
        let factor = |&other: &u32| if Ok(other as usize) == class { weight } else { 1.0 };
        self.with_loss_times(classes.of_row.iter().map(factor).collect())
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
        InputError::unless_length("names, one for each feature", self.features.columns(), names.len())?;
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
            return Err(InputError::parameter("a row's index", "below the number of rows", row));
        }
        let select = |weights: &Vec<f64>| rows.iter().map(|&i| weights[i]).collect();
        Ok(Self {
            features: self.features.select(rows),
            labels: self.labels.select(rows),
            weights: self.weights.as_ref().map(select),
            own_weights: self.own_weights.as_ref().map(select),
            serials: rows.iter().filter_map(|&i| self.serials.get(i).copied()).collect(),
            feature_names: self.feature_names.clone(),
            label_name: self.label_name.clone(),
            id_name: self.id_name.clone(),
            ..*self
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

    /// Whether the rows came with labels, and are not [unlabelled](Self::unlabelled).
    pub fn has_labels(&self) -> bool {
        self.has_labels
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

    /// How many columns at the start of a CSV file were left out as its row index.
    pub fn index_columns(&self) -> usize {
        self.index_columns
    }

    pub(crate) fn id_name(&self) -> Option<&str> {
        self.id_name.as_deref()
    }

    pub(crate) fn numbered_columns(&self) -> Option<usize> {
        self.numbered_columns
    }

    /// Each row's column of a precomputed kernel, unless the matrix is square and in the rows' order.
    pub(crate) fn kernel_columns(&self) -> Result<Option<Vec<usize>>> {
        let in_order = self.serials.iter().enumerate().all(|(row, &serial)| serial == Some(row));
        if self.serials.is_empty() || (in_order && self.features.columns() <= self.len()) {
            return Ok(None);
        }
        let columns = self.features.columns();
        let column = |(row, serial): (usize, &Option<usize>)| {
            let cause = || format!("it needs a pair 0:serial that names its own column, from 1 to {columns}");
            serial.filter(|&column| column < columns).ok_or_else(|| InputError::Row { row, cause: cause() })
        };
        self.serials.iter().enumerate().map(column).collect::<Result<_>>().map(Some)
    }

    /// What the rows with a weight in `counted` weigh in a mean or a variance, where a class's weight has no part.
    pub(crate) fn sample_weights(&self, counted: &[f64]) -> Vec<f64> {
        let own = |row: usize| self.own_weights.as_ref().map_or(1.0, |weights| weights[row]);
        counted.iter().enumerate().map(|(row, &weight)| if weight > 0.0 { own(row) } else { 0.0 }).collect()
    }

    pub(crate) fn all_weights(&self) -> Vec<f64> {
        self.weights.clone().unwrap_or_else(|| vec![1.0; self.len()])
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }
}

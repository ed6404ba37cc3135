//! What a model remembers of how its training rows were written, so that other rows are read in the same way.

use std::borrow::Cow;

use super::Model;
use crate::data::{Dataset, Features, Label, Labels};
use crate::error::{InputError, Result};
use crate::kernel::Kernel;

#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
pub(crate) struct Source {
    /// Whether the indices of LIBSVM text started at 0.
    pub zero_based: bool,
    /// The columns of a CSV file, if it had no header.
    pub numbered_columns: Option<usize>,
    /// Each training row's column of a precomputed kernel, unless those are in the rows' order.
    #[cfg_attr(feature = "serde", serde(default, with = "super::file::packed::optional"))]
    pub kernel_columns: Option<Vec<usize>>,
    /// How each class was written, unless all were written as they print.
    pub spellings: Option<Vec<String>>,
    /// The column of a CSV file that named the rows.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub id: Option<String>,
    /// For a model of LIBSVM, each class's place in its file, by which ties are settled.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub libsvm_order: Option<Vec<usize>>,
}

impl Source {
    pub fn new(data: &Dataset, classes: &[Label], kernel: &Kernel) -> Result<Self> {
        let spellings = Vec::from_iter(classes.iter().map(|class| data.labels().spell(class)));
        Ok(Self {
            zero_based: data.features().is_zero_based(),
            numbered_columns: data.numbered_columns(),
            kernel_columns: if *kernel == Kernel::Precomputed { data.kernel_columns()? } else { None },
            id: data.id_name().map(str::to_owned),
            ..Self::spelling(classes, spellings)
        })
    }

    /// One that remembers only how the classes were written.
    pub fn spelling(classes: &[Label], spellings: Vec<String>) -> Self {
        let is_plain = classes.iter().zip(&spellings).all(|(class, spelling)| class.to_string() == *spelling);
        Self { spellings: (!is_plain).then_some(spellings), ..Self::default() }
    }
}

impl Model {
    /// A class as the file of training wrote it, such as `+1`.
    pub fn spell(&self, class: &Label) -> String {
        let spelling = self.labels.binary_search(class).ok().zip(self.source.spellings.as_ref());
        spelling.map_or_else(|| class.to_string(), |(place, spellings)| spellings[place].clone())
    }

    /// Whether it was trained on LIBSVM text whose indices start at 0.
    pub fn is_zero_based(&self) -> bool {
        self.source.zero_based
    }

    /// A reader of the columns that this model was trained on, wherever they stand in a file, and of no others. If
    /// training had no header, it expects none.
    ///
    /// # Errors
    ///
    /// The features have no names.
    #[cfg(feature = "files")]
    pub fn csv(&self) -> Result<crate::data::Csv> {
        let unnamed = || InputError::Table("the model's features have no names to match the columns by".into());
        let features = self.feature_names().ok_or_else(unnamed)?;
        let (names, columns) = ([self.label_name(), self.source.id.as_deref()], self.source.numbered_columns);
        Ok(crate::data::Csv::as_before(features, self.encoder(), names, self.classes(), columns))
    }

    /// A reader of LIBSVM text that takes labels, and a precomputed kernel, as training did.
    #[cfg(feature = "files")]
    pub fn libsvm(&self) -> crate::data::Libsvm {
        let reader =
            if self.kernel == Kernel::Precomputed { crate::data::Libsvm::kernel() } else { Default::default() };
        if self.task.is_one_class() { reader.optional_labels() } else { reader.for_classes(self.classes()) }
    }

    #[cfg(feature = "files")]
    fn classes(&self) -> crate::data::KnownClasses {
        crate::data::KnownClasses((!self.task.is_one_class()).then(|| self.labels.clone()))
    }

    /// The rows with their features counted as those of training were.
    pub(super) fn aligned<'a>(&self, features: &'a Features) -> Result<Cow<'a, Features>> {
        match (features.looks_zero_based(), self.source.zero_based) {
            (Some(false), true) => {
                let rows = features.iter().map(|row| row.entries().map(|(j, value)| (j + 1, value)));
                Features::from_sparse_rows(features.columns() + 1, rows).map(Cow::Owned)
            }
            // LIBSVM takes an index as it stands, so 0 is a feature that no support vector has.
            (Some(true), false) if self.source.libsvm_order.is_some() => {
                let unseen = features.columns().max(self.feature_count());
                let rows =
                    features.iter().map(|row| row.entries().map(|(j, x)| (j.checked_sub(1).unwrap_or(unseen), x)));
                Features::from_sparse_rows(unseen + 1, rows).map(Cow::Owned)
            }
            (Some(true), false) if self.feature_names.is_none() => Err(InputError::Table(
                "these rows have the index 0, and those of training were counted from 1; \
                 state the first index in training, or here if the two files differ"
                    .into(),
            )),
            _ => Ok(Cow::Borrowed(features)),
        }
    }

    /// Predicted classes, written as in training.
    pub(super) fn spelt(&self, labels: Labels) -> Labels {
        labels.spelt(self.labels.iter().cloned().zip(self.source.spellings.iter().flatten().cloned()).collect())
    }
}

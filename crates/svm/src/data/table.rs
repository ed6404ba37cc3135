//! Rows to predict, and their places in the file.

use super::words::Words;
use super::{Dataset, Features, Labels};

/// Rows to predict, with their labels if the file has any.
///
/// A row of empty cells has no features and gets no prediction, but it keeps its place.
///
/// # Example
///
/// ```
/// let table = svm::Csv::default().read_table("length,weight\n9,170\n,\n4,60\n".as_bytes())?;
/// assert_eq!(table.features().rows(), 2);
/// assert_eq!(Vec::from_iter(table.in_place(["pear", "plum"])), [Some("pear"), None, Some("plum")]);
/// # Ok::<(), svm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub(super) features: Features,
    pub(super) labels: Option<Labels>,
    /// The name and the cells of the column that names the rows.
    pub(super) ids: Option<(String, Words)>,
    /// For each empty row, how many rows with features stand above it.
    pub(super) empty_rows: Vec<usize>,
}

impl Table {
    /// The rows that are not empty.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// Their labels.
    pub fn labels(&self) -> Option<&Labels> {
        self.labels.as_ref()
    }

    /// The name and the cells of the [column that names the rows](crate::Csv::id).
    pub fn ids(&self) -> Option<(&str, impl ExactSizeIterator<Item = &str>)> {
        self.ids.as_ref().map(|(name, cells)| (name.as_str(), cells.iter()))
    }

    /// Takes off the empty rows below the last other one, and counts them.
    pub(super) fn take_last_empty_rows(&mut self) -> usize {
        let kept = self.empty_rows.partition_point(|&above| above < self.features.rows());
        self.empty_rows.drain(kept..).count()
    }

    /// One item for each row of the file, given one for each row of [`features`](Self::features).
    pub fn in_place<T>(&self, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = Option<T>> {
        let mut empty = self.empty_rows.iter().peekable();
        items.into_iter().enumerate().flat_map(move |(row, item)| {
            let above = std::iter::from_fn(|| empty.next_if_eq(&&row)).count();
            std::iter::repeat_with(|| None).take(above).chain([Some(item)])
        })
    }
}

impl From<Dataset> for Table {
    fn from(data: Dataset) -> Self {
        Self {
            features: data.features,
            labels: data.has_labels.then_some(data.labels),
            ids: None,
            empty_rows: Vec::new(),
        }
    }
}

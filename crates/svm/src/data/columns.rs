//! Tables as they come: columns of numbers, of true and false, or of text, all of which may have gaps.

use std::collections::HashMap;

use super::features::{Given, is_full};
use super::{Features, limits};
use crate::error::{InputError, Result};

/// One column of a table. `None` and NaN are gaps.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// Numbers.
    Numbers(Vec<f64>),
    /// True and false.
    Booleans(Vec<Option<bool>>),
    /// The names of categories.
    Text(Vec<Option<String>>),
}

/// What the values in one column of [`Features`] stand for.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Number,
    /// 1 for true, and 0 for false.
    Boolean,
    /// Places among these names.
    Text(Vec<String>),
}

/// Numbers the names of categories in the order in which they are met.
#[derive(Default)]
pub(super) struct Vocabulary(HashMap<String, usize>);

impl Vocabulary {
    pub fn place(&mut self, name: &str) -> Result<f64> {
        if let Some(&place) = self.0.get(name) {
            return Ok(place as f64);
        }
        let place = self.0.len();
        self.0.try_reserve(1)?;
        self.0.insert(name.to_owned(), place);
        Ok(place as f64)
    }

    pub fn into_kind(self) -> Kind {
        let mut names = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(name, place)| names[place] = name);
        Kind::Text(names)
    }
}

impl Column {
    fn into_values(self) -> Result<(Vec<f64>, Kind)> {
        Ok(match self {
            Self::Numbers(numbers) => (numbers, Kind::Number),
            Self::Booleans(cells) => {
                (cells.iter().map(|cell| cell.map_or(f64::NAN, f64::from)).collect(), Kind::Boolean)
            }
            Self::Text(cells) => {
                let mut names = Vocabulary::default();
                let places = cells.iter().map(|cell| cell.as_ref().map_or(Ok(f64::NAN), |name| names.place(name)));
                (places.collect::<Result<_>>()?, names.into_kind())
            }
        })
    }
}

impl Features {
    /// A table whose text is encoded and whose gaps are filled in training, by an [`Encoder`](crate::Encoder).
    ///
    /// # Errors
    ///
    /// The columns differ in length, or a number is infinite.
    ///
    /// # Example
    ///
    /// ```
    /// use svm::{Column, Dataset, Features, Svc};
    ///
    /// let skin = Column::Text(["green", "green", "blue", "blue"].map(|name| Some(name.into())).into());
    /// let table = Features::from_columns([Column::Numbers(vec![9.0, f64::NAN, 4.0, 5.0]), skin])?;
    /// let data = Dataset::new(table, ["pear", "pear", "plum", "plum"])?.with_feature_names(["length", "skin"])?;
    /// let model = Svc::soft_margin(1.0).fit(&data)?;
    /// assert_eq!(model.feature_names().unwrap(), ["length", "skin=blue", "skin=green"]);
    /// # Ok::<(), svm::Error>(())
    /// ```
    pub fn from_columns(columns: impl IntoIterator<Item = Column>) -> Result<Self> {
        let (columns, kinds): (Vec<_>, Vec<_>) = columns.into_iter().map(Column::into_values).collect::<Result<_>>()?;
        let rows = columns.first().map_or(0, Vec::len);
        limits::check_features(columns.len())?;
        columns.iter().try_for_each(|cells| InputError::unless_length("cells in each column", rows, cells.len()))?;
        let infinite = |(j, cells): (usize, &Vec<f64>)| Some((cells.iter().position(|cell| cell.is_infinite())?, j));
        if let Some((row, j)) = columns.iter().enumerate().filter_map(infinite).min() {
            return Err(InputError::Row { row, cause: format!("feature {} is infinite", j + 1) });
        }
        let (width, row) = (columns.len(), |i: usize| columns.iter().map(move |cells| cells[i]));
        let entries = columns.iter().map(|cells| cells.iter().filter(|&&cell| cell != 0.0).count()).sum();
        if !is_full(entries, rows, width) {
            return Ok(Self::stored_as(width, true, (0..rows).map(|i| row(i).enumerate()))?.of_kinds(kinds));
        }
        limits::check_size(rows, entries)?;
        let mut values = Vec::new();
        values.try_reserve_exact(rows * width)?;
        (0..rows).for_each(|i| values.extend(row(i)));
        Ok(Self { rows, columns: width, values, pattern: None, given: Given::Whole, kinds: None }.of_kinds(kinds))
    }

    /// Whether some column holds text or true and false, or has gaps, so that an [`Encoder`](crate::Encoder) has work.
    pub fn is_raw(&self) -> bool {
        self.kinds.is_some()
    }

    /// The names that the values of a column of text are places among.
    pub fn categories(&self, column: usize) -> Option<&[String]> {
        if let Kind::Text(names) = self.kind(column) { Some(names) } else { None }
    }

    pub(super) fn kind(&self, column: usize) -> &Kind {
        self.kinds.as_ref().and_then(|kinds| kinds.get(column)).unwrap_or(&Kind::Number)
    }

    /// These rows as those of a table.
    pub(super) fn of_kinds(self, kinds: Vec<Kind>) -> Self {
        let is_raw = kinds.iter().any(|kind| *kind != Kind::Number) || self.values.iter().any(|value| value.is_nan());
        Self { kinds: is_raw.then(|| kinds.into()), given: Given::Whole, ..self }
    }
}

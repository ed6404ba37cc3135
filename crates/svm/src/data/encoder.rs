//! From a table's columns to numbers: rules that are fitted on the training rows and kept in the model.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::Features;
use super::columns::Kind;
use super::features::SparseBuilder;
use crate::error::{InputError, Result};

/// The fitted rules that encode a table's text and fill its gaps, one for each column.
///
/// # Example
///
/// ```
/// use svm::{Column, Dataset, Encoding, Features, Svc};
///
/// let lengths = Features::from_columns([Column::Numbers(vec![9.0, f64::NAN, 4.0, 5.0])])?;
/// let model = Svc::soft_margin(1.0).fit(&Dataset::new(lengths, ["pear", "pear", "plum", "plum"])?)?;
/// let rule = &model.encoder().unwrap().rules()[0];
/// assert_eq!((rule.gaps, &rule.encoding), (1, &Encoding::Number { fill: 6.0 }));
/// # Ok::<(), svm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Encoder {
    rules: Vec<Rule>,
}

/// What is done with one column.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Rule {
    /// The column's name, or else its number from 1.
    pub column: String,
    /// The training rows that had a gap in it.
    pub gaps: usize,
    /// The features that it becomes.
    pub encoding: Encoding,
}

/// The features that a column becomes, and what fills its gaps. Rows count by their own weights.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Encoding {
    /// One feature, which is the number.
    Number {
        /// The mean.
        fill: f64,
    },
    /// One feature, which is 1 for true and 0 for false.
    Boolean {
        /// The share that is true.
        fill: f64,
    },
    /// A feature for each category, which is 1 in that category's rows. Any other category has 0 in all of them.
    Categories {
        /// In rising order.
        names: Vec<String>,
        /// The place of the commonest.
        fill: usize,
    },
    /// No feature, since the column was empty in training.
    Empty,
}

/// The cells of one column that say nothing to a model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unknowns {
    /// The gaps, which are filled.
    pub gaps: usize,
    /// The cells with a category that training never saw.
    pub unseen: usize,
    /// The first such category.
    pub example: Option<String>,
}

/// One column's sums over the training rows.
#[derive(Clone, Default)]
struct Tally {
    gaps: usize,
    /// The cells that are neither gaps nor left out as zeros, and the weight of all that are not left out.
    stored: usize,
    stored_weight: f64,
    gap_weight: f64,
    /// Σ weight · value, or the weight of each category.
    sum: f64,
    of_category: Vec<f64>,
}

impl Encoder {
    /// Looks only at rows with a weight above 0, of which there are some.
    pub(crate) fn fit(table: &Features, names: Option<&[String]>, weights: &[f64]) -> Self {
        let start = |j| Tally { of_category: vec![0.0; table.categories(j).map_or(0, <[_]>::len)], ..Tally::default() };
        let mut tallies = Vec::from_iter((0..table.columns()).map(start));
        // Weights that sum to 1 keep every sum within the range of its values.
        let (largest, rows) = (crate::vector::largest_size(weights), weights.iter().filter(|&&w| w > 0.0).count());
        let total: f64 = weights.iter().map(|weight| weight / largest).sum();
        for (row, weight) in table.iter().zip(weights).filter(|row| *row.1 > 0.0) {
            let weight = (weight / largest / total).max(f64::MIN_POSITIVE);
            row.entries().for_each(|(j, value)| tallies[j].add(value, weight));
        }
        let rule = |(j, tally): (usize, Tally)| Rule {
            column: names.map_or_else(|| (j + 1).to_string(), |names| names[j].clone()),
            gaps: tally.gaps,
            encoding: tally.into_encoding(table.kind(j), rows),
        };
        Self { rules: tallies.into_iter().enumerate().map(rule).collect() }
    }

    pub(super) fn new(rules: Vec<Rule>) -> Self {
        Self { rules }
    }

    /// The rule of each column, in the order of training.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The features of a table with the columns of training. Rows that were given as pairs, as in LIBSVM text, are
    /// features already.
    ///
    /// # Errors
    ///
    /// The table has another number of columns, or text where training had numbers, or numbers where it had text.
    pub fn apply<'a>(&self, table: &'a Features) -> Result<Cow<'a, Features>> {
        let Some(width) = table.stated_width() else { return Ok(Cow::Borrowed(table)) };
        InputError::unless_length("features in a row, as in training", self.rules.len(), width)?;
        if !table.is_raw() && self.keeps_columns() {
            return Ok(Cow::Borrowed(table));
        }
        let (places, mut builder, mut entries) = (self.places(table), SparseBuilder::new(), Vec::new());
        for (i, row) in table.iter().enumerate() {
            entries.clear();
            let mut first = 0;
            for (j, Rule { column, encoding, .. }) in self.rules.iter().enumerate() {
                let value = row.get(j);
                entries.extend(match (encoding, table.kind(j)) {
                    (Encoding::Empty, _) => None,
                    (Encoding::Number { fill } | Encoding::Boolean { fill }, _) if value.is_nan() => {
                        Some((first, *fill))
                    }
                    (Encoding::Categories { fill, .. }, _) if value.is_nan() => Some((first + fill, 1.0)),
                    (Encoding::Categories { .. }, Kind::Text(_)) => places[j][value as usize].map(|k| (first + k, 1.0)),
                    (Encoding::Categories { .. }, _) | (_, Kind::Text(_)) => {
                        let cause =
                            format!("the column {column:?} holds text either here or in training, and not in both");
                        return Err(InputError::Row { row: i, cause });
                    }
                    _ => Some((first, value)),
                });
                first += encoding.width();
            }
            builder.push_sorted(&entries)?;
        }
        builder.finish(self.width()).map(Cow::Owned)
    }

    /// For each of the [`rules`](Self::rules), the cells of `table` that [`apply`](Self::apply) has to make up for.
    pub fn unknowns(&self, table: &Features) -> Vec<Unknowns> {
        let of_column = |(j, (rule, places)): (usize, (&Rule, Vec<Option<usize>>))| {
            let mut unknowns = Unknowns::default();
            for value in table.iter().take_while(|_| table.is_raw() && rule.encoding.width() > 0).map(|row| row.get(j))
            {
                if value.is_nan() {
                    unknowns.gaps += 1;
                } else if let (Some(names), Some(None)) = (table.categories(j), places.get(value as usize)) {
                    unknowns.unseen += 1;
                    unknowns.example.get_or_insert_with(|| names[value as usize].clone());
                }
            }
            unknowns
        };
        self.rules.iter().zip(self.places(table)).enumerate().map(of_column).collect()
    }

    /// The place in training of each of the table's categories. One that is not there as it is written is matched
    /// whatever its letter case, or as a number, if that leaves no doubt.
    fn places(&self, table: &Features) -> Vec<Vec<Option<usize>>> {
        let plain =
            |name: &str| name.parse::<f64>().map_or_else(|_| name.to_lowercase(), |number| format!("{number:e}"));
        let of_column = |(j, rule): (usize, &Rule)| {
            let (Encoding::Categories { names, .. }, Some(given)) = (&rule.encoding, table.categories(j)) else {
                return Vec::new();
            };
            let mut alike = HashMap::new();
            for (k, name) in names.iter().enumerate() {
                alike.entry(plain(name)).and_modify(|place| *place = None).or_insert(Some(k));
            }
            given.iter().map(|name| names.binary_search(name).ok().or_else(|| *alike.get(&plain(name))?)).collect()
        };
        self.rules.iter().enumerate().map(of_column).collect()
    }

    /// Whether each column is one feature.
    pub(crate) fn keeps_columns(&self) -> bool {
        self.rules.iter().all(|rule| matches!(rule.encoding, Encoding::Number { .. } | Encoding::Boolean { .. }))
    }

    fn width(&self) -> usize {
        self.rules.iter().map(|rule| rule.encoding.width()).sum()
    }

    /// A column's name, or `column=category`, for each feature.
    pub(crate) fn feature_names(&self) -> Vec<String> {
        let of_rule = |Rule { column, encoding, .. }: &Rule| match encoding {
            Encoding::Categories { names, .. } => names.iter().map(|name| format!("{column}={name}")).collect(),
            _ => vec![column.clone(); encoding.width()],
        };
        self.rules.iter().flat_map(of_rule).collect()
    }

    /// Whether each feature stands for a category.
    pub(crate) fn indicators(&self) -> impl Iterator<Item = bool> {
        self.rules.iter().flat_map(|Rule { encoding, .. }| {
            std::iter::repeat_n(matches!(encoding, Encoding::Categories { .. }), encoding.width())
        })
    }

    /// Whether rules from a file can be applied.
    #[cfg(feature = "serde")]
    pub(crate) fn is_sound(&self) -> bool {
        self.rules.iter().all(|rule| match &rule.encoding {
            Encoding::Categories { names, fill } => *fill < names.len() && names.is_sorted_by(|a, b| a < b),
            _ => true,
        })
    }
}

impl Encoding {
    /// The number of features.
    pub fn width(&self) -> usize {
        match self {
            Self::Number { .. } | Self::Boolean { .. } => 1,
            Self::Categories { names, .. } => names.len(),
            Self::Empty => 0,
        }
    }
}

impl Tally {
    fn add(&mut self, value: f64, weight: f64) {
        if value.is_nan() {
            (self.gaps, self.gap_weight) = (self.gaps + 1, self.gap_weight + weight);
            return;
        }
        (self.stored, self.stored_weight) = (self.stored + 1, self.stored_weight + weight);
        match self.of_category.get_mut(value as usize) {
            Some(of_category) => *of_category += weight,
            None => self.sum += weight * value,
        }
    }

    fn into_encoding(mut self, kind: &Kind, rows: usize) -> Encoding {
        // Sparse rows leave out the number 0, and the category in that place.
        if self.stored + self.gaps < rows {
            self.add(0.0, (1.0 - self.stored_weight - self.gap_weight).max(f64::MIN_POSITIVE));
        }
        let fill = (self.sum / self.stored_weight).clamp(f64::MIN, f64::MAX);
        match kind {
            _ if self.gaps == rows => Encoding::Empty,
            Kind::Number => Encoding::Number { fill },
            Kind::Boolean => Encoding::Boolean { fill },
            Kind::Text(names) => {
                categories(names.iter().cloned().zip(self.of_category).filter(|seen| seen.1 > 0.0).collect())
            }
        }
    }
}

/// The encoding of the categories that training has seen, given the weight of each.
pub(super) fn categories(seen: BTreeMap<String, f64>) -> Encoding {
    let (names, weights): (_, Vec<_>) = seen.into_iter().unzip();
    Encoding::Categories { names, fill: crate::vector::first_largest(&weights) }
}

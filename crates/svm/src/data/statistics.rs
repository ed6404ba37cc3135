//! What the first pass over some blocks learns: the classes, and the sums that the encoding and the scaling need.

use std::collections::BTreeMap;

use super::columns::Kind;
use super::encoder::categories;
use super::preparation::Preparation;
use super::scaling::Column;
use super::{Dataset, Encoder, Encoding, Label, Rule, Scaler, Scaling, limits};
use crate::error::{InputError, Result};

/// Room for each class to be written in several ways, such as `1`, `+1` and `1.0`.
const SPELLINGS: usize = 4;

/// Sums over the rows whose weight is above 0. Those of blocks add up, and the default is that of none.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Statistics {
    layout: Option<Layout>,
    /// Whether any block is raw, and whether any is LIBSVM text with the index 0.
    is_raw: bool,
    zero_based: bool,
    /// The rows, their own weights without those of classes, and their entries that are not 0.
    rows: usize,
    weight: f64,
    entries: usize,
    /// For LIBSVM text they are by index, since a block cannot know where those start.
    columns: Vec<Tally>,
    /// The weight of each label as it is spelt, even if that is 0.
    classes: BTreeMap<(Label, String), f64>,
    targets: Column,
}

/// What all blocks must agree on.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Layout {
    pub feature_names: Option<Vec<String>>,
    pub label_name: Option<String>,
    pub id_name: Option<String>,
    pub numbered_columns: Option<usize>,
    stated_width: Option<usize>,
    is_indexed: bool,
}

pub(crate) struct Class {
    pub weight: f64,
    pub spelling: String,
}

/// The sums of one column.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Tally {
    /// Without the zeros that sparse rows leave out.
    numbers: Column,
    gaps: usize,
    gap_weight: f64,
    /// The weight of each.
    categories: BTreeMap<String, f64>,
    has_numbers: bool,
    has_booleans: bool,
}

impl Statistics {
    /// Those of a block that has rows. The classes that are `left_out` have the weight 0.
    pub fn of(block: &Dataset, is_regression: bool, left_out: &[Label]) -> Result<Self> {
        let (table, mut weights, mut own) = (block.features(), block.all_weights(), Self::default());
        limits::check_features_in_passes(table.columns())?;
        if !block.has_labels() {
            return Err(InputError::parameter("rows in passes", "labelled", "unlabelled"));
        } else if !is_regression {
            let (classes, labels) = (block.labels().classes(), block.labels());
            let mut totals = vec![0.0; classes.labels.len()];
            let is_left_out =
                |label: &Label| left_out.contains(label) || left_out.contains(&labels.spell(label).into());
            let are_left_out = Vec::from_iter(classes.labels.iter().map(is_left_out));
            for (weight, &class) in weights.iter_mut().zip(&classes.of_row) {
                totals[class as usize] += *weight;
                *weight *= f64::from(!are_left_out[class as usize]);
            }
            own.classes = classes.labels.iter().map(|label| (label.clone(), labels.spell(label))).zip(totals).collect();
        }
        let (weights, offset) = (block.sample_weights(&weights), table.index_offset());
        let rows = || table.iter().zip(weights.iter().copied()).filter(|row| row.1 > 0.0);
        if is_regression {
            let targets = block.labels().targets()?;
            targets
                .iter()
                .zip(&weights)
                .filter(|row| *row.1 > 0.0)
                .for_each(|(&t, &weight)| own.targets.add(t, weight));
        }
        (own.rows, own.weight) = (rows().count(), weights.iter().sum());

        own.columns = vec![Tally::default(); offset + table.columns()];
        for (row, weight) in rows() {
            for (j, value) in row.entries() {
                own.entries += usize::from(value != 0.0);
                own.columns[offset + j].add_cell(value, weight);
            }
        }
        for (j, tally) in own.columns[offset..].iter_mut().enumerate().filter(|column| column.1.gaps < own.rows) {
            let Kind::Text(names) = table.kind(j) else {
                (tally.has_numbers, tally.has_booleans) =
                    (*table.kind(j) == Kind::Number, *table.kind(j) != Kind::Number);
                continue;
            };
            let mut totals = vec![0.0; names.len()];
            for (place, weight) in rows().map(|(row, weight)| (row.get(j), weight)).filter(|cell| !cell.0.is_nan()) {
                totals[place as usize] += weight;
                own.entries += usize::from(place == 0.0);
            }
            tally.categories = names.iter().cloned().zip(totals).filter(|category| category.1 > 0.0).collect();
        }
        let layout = Layout {
            feature_names: block.feature_names.clone(),
            label_name: block.label_name.clone(),
            id_name: block.id_name.clone(),
            numbered_columns: block.numbered_columns,
            stated_width: table.stated_width(),
            is_indexed: offset > 0 || table.is_zero_based(),
        };
        Ok(Self { layout: Some(layout), is_raw: table.is_raw(), zero_based: table.is_zero_based(), ..own })
    }

    pub fn add(&mut self, other: Self) -> Result<()> {
        let Some(theirs) = other.layout else { return Ok(()) };
        let layout = self.layout.get_or_insert_with(|| theirs.clone());
        if let Some((width, found)) = layout.stated_width.zip(theirs.stated_width) {
            InputError::unless_length("features in a row, as in the other blocks", width, found)?;
        }
        if (&layout.feature_names, layout.is_indexed) != (&theirs.feature_names, theirs.is_indexed) {
            return Err(InputError::Table("the features are not named as those of the other blocks are".into()));
        }
        (self.is_raw, self.zero_based) = (self.is_raw || other.is_raw, self.zero_based || other.zero_based);
        (self.rows, self.weight) = (self.rows + other.rows, self.weight + other.weight);
        self.entries += other.entries;
        self.targets.merge(&other.targets);
        other.classes.into_iter().for_each(|(class, weight)| *self.classes.entry(class).or_default() += weight);
        self.columns.resize(self.columns.len().max(other.columns.len()), Tally::default());
        self.columns.iter_mut().zip(other.columns).for_each(|(tally, other)| tally.add(other));
        self.check()
    }

    /// Refuses what would grow with the rows, and columns whose blocks disagree.
    fn check(&self) -> Result<()> {
        if self.classes.len() > SPELLINGS * limits::CLASSES {
            return Err(InputError::TooLarge(format!("over {} classes; is this a regression?", limits::CLASSES)));
        }
        for (j, Tally { categories, has_numbers, has_booleans, .. }) in self.columns.iter().enumerate() {
            if !categories.is_empty() && (*has_numbers || *has_booleans) {
                let cause = "holds text in some rows and not in others; correct it, or state that it is categorical";
                return Err(InputError::Table(format!("the column {:?} {cause}", self.name(j))));
            } else if categories.len() > limits::FEATURES_IN_PASSES {
                let (name, limit) = (self.name(j), limits::FEATURES_IN_PASSES);
                return Err(InputError::TooLarge(format!("the column {name:?} has over {limit} categories")));
            }
        }
        Ok(())
    }

    fn name(&self, column: usize) -> String {
        let names = self.layout.as_ref().and_then(|layout| layout.feature_names.as_ref());
        names.and_then(|names| names.get(column).cloned()).unwrap_or_else(|| (column + 1).to_string())
    }

    pub fn has_rows(&self) -> bool {
        self.layout.is_some()
    }

    pub fn layout(&self) -> Layout {
        self.layout.clone().unwrap_or_default()
    }

    /// If any label is text, all are taken as they were written.
    pub fn classes(&self) -> BTreeMap<Label, Class> {
        let (are_text, mut classes) = (self.classes.keys().any(|class| class.0.text().is_some()), BTreeMap::new());
        for ((label, spelling), weight) in &self.classes {
            let label = if are_text { spelling.into() } else { label.clone() };
            classes.entry(label).or_insert_with(|| Class { weight: 0.0, spelling: spelling.clone() }).weight += weight;
        }
        classes
    }

    pub fn target_range(&self) -> (f64, f64) {
        self.targets.range()
    }

    pub fn target_deviation(&self) -> f64 {
        self.targets.deviation(self.weight)
    }

    pub fn mean_weight(&self) -> f64 {
        self.weight / self.rows as f64
    }

    /// The mean number of entries that are not 0.
    pub fn row_length(&self) -> usize {
        self.entries.div_ceil(self.rows.max(1))
    }

    /// The encoding and the scaling that training on all rows at once would fit.
    pub fn preparation(&self, scaling: Scaling) -> Result<Preparation> {
        if self.rows == 0 {
            return Err(InputError::Empty);
        }
        let (layout, mut rules, mut features) = (self.layout(), Vec::new(), Vec::new());
        for (j, tally) in self.columns.iter().enumerate().skip(usize::from(layout.is_indexed && !self.zero_based)) {
            let mut numbers = tally.numbers;
            numbers.add_zeros(self.rows - tally.gaps, self.weight - tally.gap_weight);
            let encoding = match numbers.mean() {
                _ if tally.gaps == self.rows => Encoding::Empty,
                _ if !tally.categories.is_empty() => categories(tally.categories.clone()),
                fill if tally.has_booleans && !tally.has_numbers => Encoding::Boolean { fill },
                fill => Encoding::Number { fill },
            };
            match encoding {
                Encoding::Number { fill } | Encoding::Boolean { fill } if tally.gaps > 0 => {
                    numbers.add(fill, tally.gap_weight);
                }
                Encoding::Categories { .. } => numbers = Column::default(),
                _ => {}
            }
            features.extend(std::iter::repeat_n(numbers, encoding.width()));
            rules.push(Rule { column: self.name(j), gaps: tally.gaps, encoding });
        }
        limits::check_features_in_passes(features.len())?;
        let is_table = self.is_raw || (layout.feature_names.is_some() && layout.stated_width.is_some());
        let encoder = is_table.then(|| Encoder::new(rules));
        let is_sparse = !super::features::is_full(self.entries, self.rows, features.len());
        let scaler =
            (scaling != Scaling::None).then(|| Scaler::of_columns(scaling, &features, self.weight, !is_sparse));
        let scaler = scaler.transpose()?.map(|scaler| scaler.sparing(encoder.iter().flat_map(Encoder::indicators)));
        Ok(Preparation::new(encoder, scaler, self.zero_based, is_sparse, &features))
    }
}

impl Tally {
    #[inline]
    fn add_cell(&mut self, value: f64, weight: f64) {
        if value.is_nan() {
            (self.gaps, self.gap_weight) = (self.gaps + 1, self.gap_weight + weight);
        } else {
            self.numbers.add(value, weight);
        }
    }

    fn add(&mut self, other: Self) {
        self.numbers.merge(&other.numbers);
        (self.gaps, self.gap_weight) = (self.gaps + other.gaps, self.gap_weight + other.gap_weight);
        other.categories.into_iter().for_each(|(name, weight)| *self.categories.entry(name).or_default() += weight);
        self.has_numbers |= other.has_numbers;
        self.has_booleans |= other.has_booleans;
    }
}

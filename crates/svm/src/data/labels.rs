//! What is to be predicted: numbers or text.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::{Hash, Hasher};

use super::limits;
use super::words::Words;
use crate::error::{InputError, Result};

/// Up to this many different whole numbers are taken for classes, however few rows there are.
const FEW_CLASSES: usize = 5;

/// The name of a class. Numbers are ordered by value, and before text.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(untagged))]
pub enum Label {
    /// A number, such as −1 or 1.
    Number(f64),
    /// Any text, such as "spam".
    Text(String),
}

impl Label {
    /// The label as a number, unless it is text.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Number(number) => Some(number),
            Self::Text(_) => None,
        }
    }

    /// The label as text, unless it is a number.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Number(_) => None,
            Self::Text(text) => Some(text),
        }
    }

    /// For a message, where text must not pass for its words or move the cursor.
    pub(crate) fn quoted(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => format!("{text:?}"),
        }
    }
}

impl Ord for Label {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            // Adding 0 turns −0 into 0.
            (Self::Number(a), Self::Number(b)) => (a + 0.0).total_cmp(&(b + 0.0)),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Number(_), Self::Text(_)) => Ordering::Less,
            (Self::Text(_), Self::Number(_)) => Ordering::Greater,
        }
    }
}

impl PartialOrd for Label {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Label {}

impl PartialEq<&str> for Label {
    fn eq(&self, other: &&str) -> bool {
        self.text() == Some(other)
    }
}

impl PartialEq<f64> for Label {
    fn eq(&self, other: &f64) -> bool {
        self.number() == Some(*other)
    }
}

impl Hash for Label {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Number(number) => (number + 0.0).to_bits().hash(state),
            Self::Text(text) => text.hash(state),
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// One label for each row: all numbers, which are classes or a regression's targets, or all text.
///
/// Collect it from strings, or from numbers, which are kept as `f64`.
#[derive(Clone, Debug)]
pub struct Labels {
    store: Store,
    /// How a file first wrote each number.
    spellings: BTreeMap<Label, String>,
}

impl PartialEq for Labels {
    fn eq(&self, other: &Self) -> bool {
        self.store == other.store
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Store {
    Numbers(Vec<f64>),
    Text(Words),
}

/// The different labels in rising order, and each row's place among them.
pub(crate) struct Classes {
    pub(crate) labels: Vec<Label>,
    pub(crate) of_row: Vec<u32>,
}

impl Labels {
    #[cfg(feature = "files")]
    pub(super) fn from_words(words: Words) -> Self {
        Self { store: Store::Text(words), spellings: BTreeMap::new() }
    }

    pub(crate) fn spelt(self, spellings: BTreeMap<Label, String>) -> Self {
        Self { spellings, ..self }
    }

    #[cfg(feature = "files")]
    pub(super) fn spellings(&self) -> &BTreeMap<Label, String> {
        &self.spellings
    }

    /// A label as the file wrote it, such as `+1` or `2.0`. For predicted classes that is the file of training.
    pub fn spell(&self, label: &Label) -> String {
        self.spellings.get(label).map_or_else(|| label.to_string(), String::clone)
    }

    /// Whether these look like a regression's targets and not like classes: some number has a fraction, or there are
    /// more than five different numbers and fewer than two rows for each.
    pub fn look_like_targets(&self) -> bool {
        self.numbers().is_some_and(|numbers| {
            numbers.iter().any(|number| number.fract() != 0.0)
                || self.distinct().len() > FEW_CLASSES.max(self.len() / 2)
        })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match &self.store {
            Store::Numbers(numbers) => numbers.len(),
            Store::Text(texts) => texts.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The label of one row.
    ///
    /// # Panics
    ///
    /// There is no such row.
    pub fn label(&self, row: usize) -> Label {
        match &self.store {
            Store::Numbers(numbers) => Label::Number(numbers[row]),
            Store::Text(texts) => Label::Text(texts.get(row).into()),
        }
    }

    /// Every row's label, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Label> + '_ {
        (0..self.len()).map(|row| self.label(row))
    }

    /// The labels as numbers, unless they are text.
    pub fn numbers(&self) -> Option<&[f64]> {
        match &self.store {
            Store::Numbers(numbers) => Some(numbers),
            Store::Text(_) => None,
        }
    }

    /// The different labels, in rising order.
    pub fn distinct(&self) -> Vec<Label> {
        self.classes().labels
    }

    /// The labels as a regression's targets. Text will do if all of it is numbers, as 007 is.
    pub(crate) fn targets(&self) -> Result<Cow<'_, [f64]>> {
        let texts = match &self.store {
            Store::Numbers(numbers) => return Ok(numbers.into()),
            Store::Text(texts) => texts,
        };
        let number = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
        texts.iter().map(number).collect::<Option<_>>().ok_or_else(|| {
            let row = texts.iter().position(|text| number(&text.replace(',', ".")).is_none()).unwrap_or(0);
            let cause = format!("a regression needs numbers, and the label {:?} is text", texts.get(row));
            InputError::Row { row, cause }
        })
    }

    pub(crate) fn classes(&self) -> Classes {
        match &self.store {
            Store::Numbers(numbers) => {
                // Two classes are the usual case, and need no search.
                let (low, high) = numbers.iter().fold((f64::MAX, f64::MIN), |(l, h), &x| (l.min(x), h.max(x)));
                if low < high && numbers.iter().fold(true, |all, &x| all & ((x == low) | (x == high))) {
                    let of_row = numbers.iter().map(|&x| u32::from(x == high)).collect();
                    return Classes { labels: vec![(low + 0.0).into(), (high + 0.0).into()], of_row };
                }
                rank(numbers.iter().map(|x| Label::Number(x + 0.0)))
            }
            Store::Text(texts) => rank(texts.iter()),
        }
    }

    /// Each row's place among some `classes`, which are in rising order. If they are text, a number counts as it is spelt.
    pub(crate) fn places_among(&self, classes: &[Label]) -> Vec<Option<usize>> {
        let place =
            |label: &Label| classes.binary_search(label).or_else(|_| classes.binary_search(&self.spell(label).into()));
        let own = self.classes();
        let places = Vec::from_iter(own.labels.iter().map(|label| place(label).ok()));
        own.of_row.iter().map(|&class| places[class as usize]).collect()
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let selected: Self = match &self.store {
            Store::Numbers(numbers) => rows.iter().map(|&i| numbers[i]).collect(),
            Store::Text(texts) => rows.iter().map(|&i| texts.get(i)).collect(),
        };
        selected.spelt(self.spellings.clone())
    }
}

/// Refuses a classifier of one class, whose label is `first`, or of too many.
pub(crate) fn check_class_count(first: &Label, count: usize) -> Result<()> {
    match count {
        1 => Err(InputError::OneClass { label: first.quoted() }),
        2..=limits::CLASSES => Ok(()),
        _ => Err(InputError::TooLarge(format!(
            "{count} classes, and the limit is {}; is this a regression?",
            limits::CLASSES
        ))),
    }
}

pub(crate) fn check_class_weight(weight: f64, label: &Label, is_in_the_data: bool) -> Result<()> {
    if !(weight >= 0.0 && weight.is_finite()) {
        Err(InputError::parameter("a class's weight", "a finite number, 0 or more", weight))
    } else if !is_in_the_data {
        Err(InputError::parameter("a weighted class", "one of the data's labels", label))
    } else {
        Ok(())
    }
}

fn rank<K: Ord + Into<Label>>(keys: impl Iterator<Item = K> + Clone) -> Classes {
    let mut seen = BTreeSet::new();
    seen.extend(keys.clone());
    let sorted = Vec::from_iter(seen);
    let of_row = keys.map(|key| sorted.partition_point(|other| *other < key) as u32).collect();
    Classes { labels: sorted.into_iter().map(Into::into).collect(), of_row }
}

macro_rules! labels_from {
    ($one:ident, $many:ident, $convert:expr; $($source:ty),*) => {$(
        impl<'a> From<$source> for Label {
            fn from(label: $source) -> Self {
                Self::$one(($convert)(label))
            }
        }

        impl<'a> FromIterator<$source> for Labels {
            fn from_iter<I: IntoIterator<Item = $source>>(labels: I) -> Self {
                Self { store: Store::$many(labels.into_iter().map($convert).collect()), spellings: BTreeMap::new() }
            }
        }

        impl<'a, 'b> FromIterator<&'b $source> for Labels {
            fn from_iter<I: IntoIterator<Item = &'b $source>>(labels: I) -> Self {
                labels.into_iter().cloned().collect()
            }
        }
    )*};
}

labels_from!(Number, Numbers, f64::from; f64, f32, i8, i16, i32, u8, u16, u32, bool);
labels_from!(Number, Numbers, |label| label as f64; i64, u64, usize);
labels_from!(Text, Text, String::from; String, &'a str);

impl From<&String> for Label {
    fn from(label: &String) -> Self {
        Self::Text(label.clone())
    }
}

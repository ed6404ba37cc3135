//! Tells from all of a column's cells whether it holds numbers, true and false, or categories.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use super::number::is_number;
use crate::data::spelling::is_missing;
use crate::error::Result;

/// Up to this many different words are categories, however few rows there are.
const FEW_CATEGORIES: usize = 5;

/// More are names, dates or free text if they are over this share of the column's words.
const NEARLY_ALL: f64 = 0.9;

/// So many different numbers beside a few words are measurements, however often those words stand in for one.
const MANY_NUMBERS: usize = 10;

/// How a column's cells are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reading {
    /// As numbers, with what to add to the message about a word among them.
    Numbers(&'static str),
    Booleans,
    Text,
}

impl Reading {
    pub const NUMBERS: Self = Self::Numbers("");
    /// A column that is known to hold numbers.
    pub const ONLY_NUMBERS: Self = Self::Numbers("; correct the cell, or state that the column is categorical");
}

/// True or false, in any letter case.
fn boolean(cell: &str) -> Option<bool> {
    [false, true].into_iter().find(|&value| cell.eq_ignore_ascii_case(if value { "true" } else { "false" }))
}

/// The same in a column that is known to hold them, where other spellings leave no doubt.
pub(super) fn known_boolean(cell: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    let other = || is_among(["0", "0.0", "f", "n", "no"]).then_some(false);
    boolean(cell).or_else(|| is_among(["1", "1.0", "t", "y", "yes"]).then_some(true)).or_else(other)
}

/// What the cells of one column have shown so far.
#[derive(Default)]
pub(super) struct Survey {
    numbers: usize,
    words: usize,
    booleans: usize,
    /// The hashes of the different words.
    different: HashSet<u64>,
    /// The same of the numbers, up to [`MANY_NUMBERS`].
    different_numbers: HashSet<u64>,
    hasher: RandomState,
    /// What all the words have beside a number, such as `%` or `kg`, while that is the same.
    unit: Option<String>,
}

impl Survey {
    pub fn add(&mut self, cell: &str) -> Result<()> {
        if is_missing(cell) {
            return Ok(());
        } else if cell.parse::<f64>().is_ok() || is_number(cell) {
            self.numbers += 1;
            if self.different_numbers.len() < MANY_NUMBERS {
                self.different_numbers.insert(self.hasher.hash_one(cell));
            }
            return Ok(());
        }
        if self.words == 0 || self.unit.is_some() {
            self.unit = unit(cell).filter(|unit| self.unit.as_ref().is_none_or(|earlier| earlier == unit));
        }
        self.words += 1;
        self.booleans += usize::from(boolean(cell).is_some());
        self.different.try_reserve(1)?;
        self.different.insert(self.hasher.hash_one(cell));
        Ok(())
    }

    /// Words that are more likely a mistake than categories are left to fail as numbers, which names their first cell.
    pub fn reading(&self) -> Reading {
        let different = self.different.len();
        let is_measured = self.different_numbers.len() == MANY_NUMBERS && different <= FEW_CATEGORIES;
        if self.numbers >= self.words || is_measured || self.unit.is_some() {
            Reading::ONLY_NUMBERS
        } else if different > FEW_CATEGORIES && different as f64 > NEARLY_ALL * self.words as f64 {
            Reading::Numbers(
                "; ignore the column, whose cells nearly all differ, or state that it is an ID or categorical",
            )
        } else if self.booleans == self.words && self.numbers == 0 {
            Reading::Booleans
        } else {
            Reading::Text
        }
    }
}

/// What a cell such as `12%`, `$1,200` or `2024-05-01` has beside its digits. One such as `A7` is a name.
fn unit(cell: &str) -> Option<String> {
    let is_numeral = |c: char| c.is_ascii_digit() || c.is_whitespace() || matches!(c, '.' | ',');
    let (before, _) = cell.split_once(|c: char| c.is_ascii_digit())?;
    let unsigned = cell.trim_start_matches(['-', '+', '\u{2212}']);
    (!before.contains(char::is_alphabetic)).then(|| unsigned.chars().filter(|&c| !is_numeral(c)).collect())
}

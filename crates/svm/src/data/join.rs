//! Blocks that fit in memory, put together again.

use std::collections::BTreeMap;

use super::columns::{Kind, Vocabulary};
use super::features::{Given, is_full};
use super::words::Words;
use super::{Dataset, Features, Labels, Table, limits};
use crate::error::{InputError, Result};

impl Dataset {
    /// The rows of all `blocks`, as one file of them would give them.
    ///
    /// # Errors
    ///
    /// There is no block; the blocks differ in their columns; or only some have labels.
    pub fn joined(blocks: Vec<Self>) -> Result<Self> {
        let first = blocks.first().ok_or(InputError::Empty)?;
        if blocks
            .iter()
            .any(|block| (&block.feature_names, block.has_labels) != (&first.feature_names, first.has_labels))
        {
            return Err(InputError::Table(
                "the blocks differ in their features' names, or only some have labels".into(),
            ));
        }
        let join = |of: fn(&Self) -> &Option<Vec<f64>>| {
            let weights = |block: &Self| of(block).clone().unwrap_or_else(|| vec![1.0; block.len()]);
            blocks.iter().any(|block| of(block).is_some()).then(|| blocks.iter().flat_map(weights).collect())
        };
        let has_serials = blocks.iter().any(|block| !block.serials.is_empty());
        let serials = blocks.iter().flat_map(|block| (0..block.len()).map(|i| block.serials.get(i).copied().flatten()));
        Ok(Self {
            features: join_features(&Vec::from_iter(blocks.iter().map(Self::features)))?,
            labels: join_labels(&Vec::from_iter(blocks.iter().map(Self::labels))),
            weights: join(|block| &block.weights),
            own_weights: join(|block| &block.own_weights),
            serials: serials.take_while(|_| has_serials).collect(),
            feature_names: first.feature_names.clone(),
            label_name: first.label_name.clone(),
            id_name: first.id_name.clone(),
            ..*first
        })
    }
}

impl Table {
    /// The rows of all `blocks`, as one file of them would give them.
    ///
    /// # Errors
    ///
    /// As for [`Dataset::joined`], or only some blocks have IDs.
    pub fn joined(blocks: Vec<Self>) -> Result<Self> {
        let first = blocks.first().ok_or(InputError::Empty)?;
        blocks.iter().try_for_each(|block| block.check_like(first))?;
        let (mut empty_rows, mut above) = (Vec::new(), 0);
        for block in &blocks {
            empty_rows.extend(block.empty_rows.iter().map(|rows| above + rows));
            above += block.features.rows();
        }
        let ids = || blocks.iter().flat_map(|block| &block.ids).flat_map(|ids| ids.1.iter()).collect::<Words>();
        Ok(Self {
            features: join_features(&Vec::from_iter(blocks.iter().map(Self::features)))?,
            labels: first.labels().map(|_| join_labels(&Vec::from_iter(blocks.iter().filter_map(Self::labels)))),
            ids: first.ids.as_ref().map(|(name, _)| (name.clone(), ids())),
            empty_rows,
        })
    }

    /// Checks that this block has labels and IDs just if the `first` has.
    ///
    /// # Errors
    ///
    /// It has not.
    pub fn check_like(&self, first: &Self) -> Result<()> {
        match (self.labels.is_some() == first.labels.is_some(), self.ids.is_some() == first.ids.is_some()) {
            (false, _) => Err(InputError::Table("some rows have labels, and others have none".into())),
            (_, false) => Err(InputError::Table("some files have the ID column, and others have not".into())),
            _ => Ok(()),
        }
    }
}

/// If any label is text, all are taken as they were written.
fn join_labels(blocks: &[&Labels]) -> Labels {
    if blocks.iter().any(|block| block.numbers().is_none()) {
        return blocks.iter().flat_map(|block| block.iter().map(|label| block.spell(&label))).collect();
    }
    let spellings =
        blocks.iter().rev().flat_map(|block| block.spellings()).map(|(label, word)| (label.clone(), word.clone()));
    let spellings = BTreeMap::from_iter(spellings);
    Labels::from_iter(blocks.iter().filter_map(|block| block.numbers()).flatten()).spelt(spellings)
}

/// There is at least one block.
fn join_features(blocks: &[&Features]) -> Result<Features> {
    let given = blocks.iter().find(|block| block.is_zero_based()).unwrap_or(&blocks[0]).given;
    let zero_based = matches!(given, Given::Indexed { zero_based: true, .. });
    let offset = |block: &Features| if zero_based { block.index_offset() } else { 0 };
    let columns = blocks.iter().map(|block| offset(block) + block.columns()).max().unwrap_or(0);
    for width in blocks.iter().filter_map(|block| block.stated_width()) {
        InputError::unless_length("features in a row, as in the other blocks", columns, width)?;
    }
    let rows = blocks.iter().map(|block| block.rows()).sum();
    limits::check_size(rows, blocks.iter().map(|block| block.stored()).sum())?;
    if blocks
        .iter()
        .all(|block| !block.is_sparse() && !block.is_raw() && block.columns() == columns && offset(block) == 0)
    {
        let mut values = Vec::new();
        values.try_reserve_exact(rows * columns)?;
        blocks.iter().for_each(|block| values.extend_from_slice(block.values()));
        return Ok(Features::from_row_major(rows, columns, values)?.given(given));
    }

    let is_raw = blocks.iter().any(|block| block.is_raw());
    let (kinds, places): (Vec<_>, Vec<_>) =
        (0..columns).take_while(|_| is_raw).map(|j| join_column(blocks, j)).collect::<Result<_>>()?;
    let all = || {
        blocks.iter().enumerate().flat_map(|(k, block)| {
            let (places, offset) = (&places, offset(block));
            block.iter().map(move |row| {
                // The category in the place 0 is not stored, and may move to another.
                let of_table = places.iter().enumerate().map(move |(j, places)| match row.get(j) {
                    value if value.is_nan() => (j, value),
                    value => (j, places[k].get(value as usize).copied().unwrap_or(value)),
                });
                of_table.chain(row.entries().take_while(move |_| !is_raw).map(move |(j, value)| (j + offset, value)))
            })
        })
    };
    let is_sparse = !is_full(all().flatten().filter(|entry| entry.1 != 0.0).count(), rows, columns);
    let joined = Features::stored_as(columns, is_sparse, all())?;
    Ok(if is_raw { joined.of_kinds(kinds) } else { joined.given(given) })
}

/// What one column holds, and for each block the new places of its categories.
fn join_column(blocks: &[&Features], j: usize) -> Result<(Kind, Vec<Vec<f64>>)> {
    let mut names = Vocabulary::default();
    let of_block =
        |block: &&Features| block.categories(j).unwrap_or_default().iter().map(|name| names.place(name)).collect();
    let places = blocks.iter().map(of_block).collect::<Result<Vec<Vec<f64>>>>()?;
    let holds =
        |kind: Kind| blocks.iter().any(|block| *block.kind(j) == kind && block.iter().any(|row| !row.get(j).is_nan()));
    let kind = match (places.iter().any(|places| !places.is_empty()), holds(Kind::Number), holds(Kind::Boolean)) {
        (true, false, false) => names.into_kind(),
        (true, ..) => {
            let cause = "holds text in some rows and not in others; correct it, or state that it is categorical";
            return Err(InputError::Table(format!("feature {} {cause}", j + 1)));
        }
        (false, false, true) => Kind::Boolean,
        (false, ..) => Kind::Number,
    };
    Ok((kind, places))
}

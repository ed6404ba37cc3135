//! The matrix of features, stored by rows.

use std::sync::Arc;

use super::columns::Kind;
use super::{Row, limits};
use crate::error::{InputError, Result};
use crate::threads::{self, BLOCK};

/// Rows at least this full are stored dense: vector instructions then beat the indices that they save.
const DENSE_FROM: f64 = 0.5;
/// Dense rows are worth a sparse copy if they are emptier than this.
const SPARSE_UNDER: f64 = 0.15;

/// A matrix with one row for each example, dense or sparse.
///
/// Every entry is a finite number, unless the matrix is a [raw](Self::is_raw) table. There a gap is NaN, and a cell of
/// text is its place among the column's [`categories`](Self::categories).
///
/// # Example
///
/// ```
/// use svm::Features;
///
/// let dense = Features::from_rows([[1.0, 0.0, 2.0], [0.0, 3.0, 0.0]])?;
/// let sparse = Features::from_sparse_rows(3, [vec![(0, 1.0), (2, 2.0)], vec![(1, 3.0)]])?;
/// assert_eq!(dense.row(0).dot(&[1.0, 1.0, 1.0]), sparse.row(0).dot(&[1.0, 1.0, 1.0]));
/// # Ok::<(), svm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Features {
    pub(super) rows: usize,
    pub(super) columns: usize,
    /// Row after row.
    pub(super) values: Vec<f64>,
    /// `None` when every entry is stored.
    pub(super) pattern: Option<Pattern>,
    pub(super) given: Given,
    /// Those of a raw table's columns.
    pub(super) kinds: Option<Arc<[Kind]>>,
}

/// How the rows were given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Given {
    Whole,
    /// Pairs leave out zeros, so the last feature that they name means nothing.
    Pairs,
    /// As the pairs of LIBSVM text, whose first index was `stated` or else guessed.
    #[cfg_attr(not(feature = "files"), expect(dead_code))]
    Indexed {
        zero_based: bool,
        stated: bool,
    },
}

impl PartialEq for Features {
    fn eq(&self, other: &Self) -> bool {
        (self.rows, self.columns, &self.pattern, &self.kinds)
            == (other.rows, other.columns, &other.pattern, &other.kinds)
            && self.values.iter().zip(&other.values).all(|(a, b)| a == b || (a.is_nan() && b.is_nan()))
    }
}

/// Row `i` holds the entries `starts[i]..starts[i + 1]`, by rising column.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pattern {
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
}

impl Features {
    /// Takes `rows * columns` values, row after row, without copying them.
    ///
    /// # Errors
    ///
    /// The number of values is another, or one is not finite.
    pub fn from_row_major(rows: usize, columns: usize, values: Vec<f64>) -> Result<Self> {
        limits::check_features(columns)?;
        limits::check_size(rows, 0)?;
        InputError::unless_length("values", rows.saturating_mul(columns), values.len())?;
        match values.iter().position(|value| !value.is_finite()) {
            Some(k) => Err(InputError::Row { row: k / columns, cause: not_finite(k % columns, values[k]) }),
            None => Ok(Self { rows, columns, values, pattern: None, given: Given::Whole, kinds: None }),
        }
    }

    /// Copies dense rows.
    ///
    /// # Errors
    ///
    /// The rows differ in length, or a value is not finite.
    pub fn from_rows(rows: impl IntoIterator<Item = impl AsRef<[f64]>>) -> Result<Self> {
        let (mut values, mut count, mut width) = (Vec::new(), 0, None);
        for row in rows {
            let (row, found) = (row.as_ref(), row.as_ref().len());
            let expected = *width.get_or_insert(found);
            if found != expected {
                let cause = format!("it has {found} features, and the first row has {expected}");
                return Err(InputError::Row { row: count, cause });
            }
            values.extend_from_slice(row);
            count += 1;
        }
        Self::from_row_major(count, width.unwrap_or(0), values)
    }

    /// Copies rows of `(feature, value)` pairs, in any order, with features counted from 0.
    ///
    /// # Errors
    ///
    /// A feature is not below `columns` or is twice in a row, or a value is not finite.
    pub fn from_sparse_rows(
        columns: usize,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = (usize, f64)>>,
    ) -> Result<Self> {
        limits::check_features(columns)?;
        let (mut builder, mut entries) = (SparseBuilder::new(), Vec::new());
        for (row, given) in rows.into_iter().enumerate() {
            entries.clear();
            entries.extend(given);
            if let Some((j, _)) = entries.iter().find(|entry| entry.0 >= columns) {
                return Err(InputError::Row {
                    row,
                    cause: format!("the index {j} is not below the {columns} features"),
                });
            }
            builder.push(&mut entries, |cause| InputError::Row { row, cause })?;
        }
        builder.finish(columns)
    }

    /// Takes compressed sparse rows, as SciPy's CSR holds them, without copying: row i has the entries
    /// `starts[i]..starts[i + 1]` of `features` and `values`, by rising feature.
    ///
    /// # Errors
    ///
    /// The three do not fit together, a row's features do not rise or are not below `columns`, or a value is not finite.
    pub fn from_compressed_rows(
        columns: usize,
        starts: Vec<usize>,
        features: Vec<u32>,
        values: Vec<f64>,
    ) -> Result<Self> {
        limits::check_features(columns).and(limits::check_size(starts.len().saturating_sub(1), values.len()))?;
        InputError::unless_length("features, one for each value", values.len(), features.len())?;
        if (starts.first(), starts.last()) != (Some(&0), Some(&values.len())) || !starts.is_sorted() {
            return Err(InputError::parameter("the rows' starts", "rising from 0 to the number of values", "these"));
        }
        let (rows, pattern) = (starts.len() - 1, Some(Pattern { starts, columns: features }));
        let matrix = Self { rows, columns, values, pattern, given: Given::Pairs, kinds: None };
        for (row, x) in matrix.iter().enumerate() {
            if !x.entries().map(|entry| entry.0).chain([columns]).is_sorted_by(|a, b| a < b) {
                let cause = format!("its features do not rise, or are not below {columns}");
                return Err(InputError::Row { row, cause });
            } else if let Some((j, value)) = x.entries().find(|entry| !entry.1.is_finite()) {
                return Err(InputError::Row { row, cause: not_finite(j, value) });
            }
        }
        Ok(matrix)
    }

    /// Copies rows in the given storage, without a look at their values. Their features rise, and are below `columns`.
    pub(super) fn stored_as(
        columns: usize,
        is_sparse: bool,
        rows: impl Iterator<Item = impl Iterator<Item = (usize, f64)>>,
    ) -> Result<Self> {
        let (mut builder, mut entries) = (SparseBuilder::new(), Vec::new());
        for row in rows {
            entries.clear();
            entries.extend(row);
            builder.push_sorted(&entries)?;
        }
        let sparse = builder.into_sparse(columns)?;
        if is_sparse { Ok(sparse) } else { sparse.to_dense() }
    }

    /// One row, which is stored sparse if most of it is 0.
    pub(crate) fn from_row(values: Vec<f64>) -> Self {
        let dense = Self { rows: 1, columns: values.len(), values, pattern: None, given: Given::Pairs, kinds: None };
        let used = threads::filter(1, dense.columns, |j| dense.values[j] != 0.0);
        if used.len() as f64 >= DENSE_FROM * dense.columns as f64 {
            return dense;
        }
        let pattern = Pattern { starts: vec![0, used.len()], columns: used.iter().map(|&j| j as u32).collect() };
        Self { values: used.iter().map(|&j| dense.values[j]).collect(), pattern: Some(pattern), ..dense }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of features.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of entries that are stored.
    pub fn stored(&self) -> usize {
        self.values.len()
    }

    /// One row.
    ///
    /// # Panics
    ///
    /// There is no such row.
    #[inline]
    pub fn row(&self, i: usize) -> Row<'_> {
        match &self.pattern {
            Some(Pattern { starts, columns }) => {
                let span = starts[i]..starts[i + 1];
                Row { columns: Some(&columns[span.clone()]), values: &self.values[span] }
            }
            None => Row { columns: None, values: &self.values[i * self.columns..][..self.columns] },
        }
    }

    /// Every row, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.rows).map(|i| self.row(i))
    }

    /// The length of the rows, if there are any and they were given whole.
    pub(crate) fn stated_width(&self) -> Option<usize> {
        (self.given == Given::Whole && self.rows > 0).then_some(self.columns)
    }

    #[cfg(feature = "files")]
    pub(super) fn given(self, given: Given) -> Self {
        Self { given, ..self }
    }

    /// Whether the rows were read from LIBSVM text whose indices start at 0.
    pub fn is_zero_based(&self) -> bool {
        matches!(self.given, Given::Indexed { zero_based: true, .. })
    }

    /// The index of feature 0 in LIBSVM text, or 0 for other rows.
    pub(super) fn index_offset(&self) -> usize {
        usize::from(matches!(self.given, Given::Indexed { zero_based: false, .. }))
    }

    /// Whether LIBSVM text had the index 0, if nothing else told where its indices start.
    pub(crate) fn looks_zero_based(&self) -> Option<bool> {
        if let Given::Indexed { zero_based, stated: false } = self.given { Some(zero_based) } else { None }
    }

    /// A dense copy of the given columns, in the given order.
    pub(crate) fn select_columns(&self, columns: &[usize]) -> Result<Self> {
        let mut values = Vec::new();
        values.try_reserve_exact(self.rows.saturating_mul(columns.len()))?;
        self.iter().for_each(|row| values.extend(columns.iter().map(|&j| row.get(j))));
        Self::from_row_major(self.rows, columns.len(), values)
    }

    /// What a copy of so many typical rows takes.
    pub(crate) fn bytes_of(&self, rows: usize) -> usize {
        let entry = size_of::<f64>() + if self.pattern.is_some() { size_of::<u32>() } else { 0 };
        rows.saturating_mul(self.stored().div_ceil(self.rows.max(1)) * entry)
    }

    /// The stored values, row after row.
    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    /// Where each sparse row starts, and each entry's feature.
    #[cfg(feature = "serde")]
    pub(crate) fn pattern(&self) -> Option<(&[usize], &[u32])> {
        self.pattern.as_ref().map(|pattern| (&pattern.starts[..], &pattern.columns[..]))
    }

    pub(crate) fn is_sparse(&self) -> bool {
        self.pattern.is_some()
    }

    /// A copy of the given rows, which exist, in the given order and in the same storage.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let stored = rows.iter().map(|&i| self.row(i).values.len()).sum();
        let mut values = Vec::with_capacity(stored);
        let mut pattern =
            self.pattern.as_ref().map(|_| Pattern { starts: vec![0], columns: Vec::with_capacity(stored) });
        for row in rows.iter().map(|&i| self.row(i)) {
            values.extend_from_slice(row.values);
            if let (Some(pattern), Some(columns)) = (&mut pattern, row.columns) {
                pattern.columns.extend_from_slice(columns);
                pattern.starts.push(values.len());
            }
        }
        Self { rows: rows.len(), values, pattern, kinds: self.kinds.clone(), ..*self }
    }

    /// [`select`](Self::select), with dense rows copied by several threads.
    pub(crate) fn select_with(&self, rows: &[usize], threads: usize) -> Self {
        if self.pattern.is_some() || self.columns == 0 {
            return self.select(rows);
        }
        let mut values = threads::zeros(threads, rows.len() * self.columns);
        threads::map(threads, values.chunks_mut(BLOCK * self.columns).zip(rows.chunks(BLOCK)), |(values, rows)| {
            values
                .chunks_exact_mut(self.columns)
                .zip(rows)
                .for_each(|(copy, &i)| copy.copy_from_slice(self.row(i).values));
        });
        Self { rows: rows.len(), values, pattern: None, kinds: self.kinds.clone(), ..*self }
    }

    /// The same matrix in the storage that trains quickest: dense if it is full enough, and sparse if it is mostly zeros.
    ///
    /// # Errors
    ///
    /// If there is no memory for the other storage.
    pub fn in_best_storage(self) -> Result<Self> {
        let share = |count: usize| count as f64 / (self.rows as f64 * self.columns as f64);
        if self.is_sparse() {
            return if is_full(self.stored(), self.rows, self.columns) { self.to_dense() } else { Ok(self) };
        } else if self.is_raw() || !(..SPARSE_UNDER).contains(&share(self.values.iter().filter(|&&a| a != 0.0).count()))
        {
            return Ok(self);
        }
        let nonzeros = |row: &[f64]| Vec::from_iter(row.iter().copied().enumerate().filter(|entry| entry.1 != 0.0));
        let sparse = Self::from_sparse_rows(self.columns, self.values.chunks_exact(self.columns).map(nonzeros))?;
        Ok(Self { given: self.given, ..sparse })
    }

    /// The same matrix with every entry stored.
    fn to_dense(&self) -> Result<Self> {
        let mut values = Vec::new();
        values.try_reserve_exact(self.rows.saturating_mul(self.columns))?;
        values.resize(self.rows * self.columns, 0.0);
        for (row, dense) in self.iter().zip(values.chunks_exact_mut(self.columns.max(1))) {
            row.add_to(1.0, dense);
        }
        Ok(Self { values, pattern: None, kinds: self.kinds.clone(), ..*self })
    }
}

/// Collects sparse rows, and chooses the storage at the end.
pub(crate) struct SparseBuilder {
    pattern: Pattern,
    values: Vec<f64>,
    /// One past the largest feature named, even with the value 0.
    width: usize,
}

impl SparseBuilder {
    pub(crate) fn new() -> Self {
        Self { pattern: Pattern { starts: vec![0], columns: Vec::new() }, values: Vec::new(), width: 0 }
    }

    /// Adds a row whose features are at most [`limits::FEATURES`]. `fault` gives a cause its place.
    pub(crate) fn push(&mut self, entries: &mut [(usize, f64)], fault: impl Fn(String) -> InputError) -> Result<()> {
        entries.sort_unstable_by_key(|entry| entry.0);
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(fault(format!("feature {} is given twice", pair[0].0 + 1)));
        }
        if let Some(&(j, value)) = entries.iter().find(|entry| !entry.1.is_finite()) {
            return Err(fault(not_finite(j, value)));
        }
        self.push_sorted(entries)
    }

    /// Adds a row whose features rise, without a look at its values.
    pub(super) fn push_sorted(&mut self, entries: &[(usize, f64)]) -> Result<()> {
        limits::check_size(self.pattern.starts.len(), self.values.len() + entries.len())?;
        self.values.try_reserve(entries.len())?;
        self.pattern.columns.try_reserve(entries.len())?;
        self.pattern.starts.try_reserve(1)?;
        for &(j, value) in entries.iter().filter(|entry| entry.1 != 0.0) {
            self.pattern.columns.push(j as u32);
            self.values.push(value);
        }
        self.pattern.starts.push(self.values.len());
        self.width = self.width.max(entries.last().map_or(0, |entry| entry.0 + 1));
        Ok(())
    }

    /// Moves every feature so far one place on.
    #[cfg(feature = "files")]
    pub(crate) fn insert_first_column(&mut self) {
        self.pattern.columns.iter_mut().for_each(|j| *j += 1);
        self.width += 1;
    }

    /// The matrix, with at least `columns` features.
    pub(crate) fn finish(self, columns: usize) -> Result<Features> {
        self.into_sparse(columns)?.in_best_storage()
    }

    fn into_sparse(self, columns: usize) -> Result<Features> {
        let (rows, columns) = (self.pattern.starts.len() - 1, columns.max(self.width));
        limits::check_features(columns)?;
        Ok(Features {
            rows,
            columns,
            values: self.values,
            pattern: Some(self.pattern),
            given: Given::Pairs,
            kinds: None,
        })
    }
}

/// Whether a matrix with so many entries that are not 0 is better stored dense.
pub(super) fn is_full(entries: usize, rows: usize, columns: usize) -> bool {
    entries as f64 >= DENSE_FROM * rows as f64 * columns as f64
}

fn not_finite(feature: usize, value: f64) -> String {
    format!("feature {} is {value}, not a finite number", feature + 1)
}

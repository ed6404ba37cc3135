//! The tall matrix Z, stored by rows, and its products Zx and Zᵀy.

use std::borrow::Cow;
use std::ops::Range;

use super::blocks;
use super::kernels;
use super::workspace::Workspace;
use crate::error::Error;
use crate::linalg::Operator;
use crate::linalg::vector::sum;
use crate::threads::Threads;

/// A matrix Z of many rows and few columns, dense or sparse, owned or borrowed.
///
/// Its products are sums over blocks of rows. They do not depend on the number of threads. In Zᵀy, a row
/// whose `y` is 0 is not read.
#[derive(Debug)]
pub struct Tall<'a> {
    pub(super) rows: usize,
    /// The stored columns.
    pub(super) width: usize,
    /// Whether a column of ones follows them.
    pub(super) ones: bool,
    pub(super) values: Cow<'a, [f64]>,
    pub(super) pattern: Option<Pattern<'a>>,
    pub(super) threads: Threads,
    /// Each block's share of a transposed product.
    partial_sums: Workspace,
}

#[derive(Debug)]
pub(super) struct Pattern<'a> {
    starts: Cow<'a, [usize]>,
    columns: Cow<'a, [u32]>,
}

impl Pattern<'_> {
    /// The columns and values of some rows.
    #[inline]
    pub(super) fn rows<'s>(
        &'s self,
        values: &'s [f64],
        rows: Range<usize>,
    ) -> impl Iterator<Item = (&'s [u32], &'s [f64])> {
        let columns = &*self.columns;
        self.starts[rows.start..=rows.end].windows(2).map(|at| (&columns[at[0]..at[1]], &values[at[0]..at[1]]))
    }
}

impl<'a> Tall<'a> {
    /// Takes `rows * columns` values, row after row.
    ///
    /// # Errors
    ///
    /// If the number of values is not `rows * columns`.
    pub fn dense(rows: usize, columns: usize, values: impl Into<Cow<'a, [f64]>>) -> Result<Self, Error> {
        let values = values.into();
        Error::check_size("the number of values", rows.saturating_mul(columns), values.len())?;
        Ok(Self::new(rows, columns, values, None))
    }

    /// Takes compressed rows: row `i` has the `indices` and `values` at `starts[i]..starts[i + 1]`.
    ///
    /// # Errors
    ///
    /// If `starts` does not rise from 0 to the number of entries, or a row's indices do not rise below `columns`.
    pub fn sparse(
        columns: usize,
        starts: impl Into<Cow<'a, [usize]>>,
        indices: impl Into<Cow<'a, [u32]>>,
        values: impl Into<Cow<'a, [f64]>>,
    ) -> Result<Self, Error> {
        let (pattern, values) = (Pattern { starts: starts.into(), columns: indices.into() }, values.into());
        let Pattern { starts, columns: indices } = &pattern;
        let spans_all = starts.first() == Some(&0) && starts.last() == Some(&values.len());
        if !(spans_all && starts.is_sorted() && indices.len() == values.len()) {
            let cause = "the rows' starts must rise from 0 to the number of indices and of values".into();
            return Err(Error::Malformed { cause });
        }
        let rows = starts.len() - 1;
        let sound = |row: &[u32]| row.is_sorted_by(|a, b| a < b) && row.last().is_none_or(|&j| (j as usize) < columns);
        if let Some(row) = pattern.rows(&values, 0..rows).position(|row| !sound(row.0)) {
            return Err(Error::Malformed {
                cause: format!("the indices of row {row} must rise and be below {columns}"),
            });
        }
        Ok(Self::new(rows, columns, values, Some(pattern)))
    }

    fn new(rows: usize, width: usize, values: Cow<'a, [f64]>, pattern: Option<Pattern<'a>>) -> Self {
        Self { rows, width, ones: false, values, pattern, threads: Threads::new(1), partial_sums: Workspace::default() }
    }

    /// Ends every row with a 1 that is not stored, as for an intercept.
    #[must_use]
    pub fn with_ones(self) -> Self {
        Self { ones: true, ..self }
    }

    /// Lets large products use this many threads: those of the rayon pool that the caller is in, or else a pool of
    /// the matrix's own. The default is 1.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: Threads::new(threads), ..self }
    }

    /// `out = Zx`.
    ///
    /// # Panics
    ///
    /// If the lengths do not fit the shape.
    pub fn multiply(&self, x: &[f64], out: &mut [f64]) {
        self.product(x, out, |out| out.fill(0.0));
    }

    /// Adds Zx to `out`. Each thread first calls `prepare` on its block of `out`.
    fn product(&self, x: &[f64], out: &mut [f64], prepare: fn(&mut [f64])) {
        assert_eq!((out.len(), x.len()), self.shape());
        let (x, shift) = (&x[..self.width], x.get(self.width).copied().unwrap_or(0.0));
        let count = blocks::count(self.values.len());
        self.threads.for_each_piece(out, self.rows.div_ceil(count), |block, out| {
            let rows = blocks::rows(block, count, self.rows);
            prepare(out);
            let Some(pattern) = &self.pattern else {
                return kernels::add_products(self.dense_rows(rows), x, shift, out);
            };
            for ((columns, values), out) in pattern.rows(&self.values, rows).zip(out) {
                *out += columns.iter().zip(values).fold(shift, |sum, (&j, value)| sum + value * x[j as usize]);
            }
        });
    }

    fn add_transposed(&self, y: &[f64], out: &mut [f64]) {
        assert_eq!((y.len(), out.len()), self.shape());
        let count = blocks::count(self.values.len());
        if count == 1 {
            return self.add_rows(0..self.rows, y, out);
        }
        // The partial sums lie two cache lines apart, so that no two threads write to the same line.
        let (columns, stride) = (out.len(), out.len() + 2 * kernels::TILE);
        self.partial_sums.with_zeros(count * stride, |sums| {
            self.threads.for_each_piece(sums, stride, |block, sum| {
                self.add_rows(blocks::rows(block, count, self.rows), y, &mut sum[..columns]);
            });
            for sum in sums.chunks_exact(stride) {
                out.iter_mut().zip(sum).for_each(|(out, sum)| *out += sum);
            }
        });
    }

    fn add_rows(&self, rows: Range<usize>, y: &[f64], out: &mut [f64]) {
        let (y, (out, intercept)) = (&y[rows.clone()], out.split_at_mut(self.width));
        if let [intercept] = intercept {
            *intercept += sum([y], |[y]| y);
        }
        let Some(pattern) = &self.pattern else { return kernels::add_rows(self.dense_rows(rows), y, out) };
        for ((columns, values), &scale) in pattern.rows(&self.values, rows).zip(y).filter(|row| *row.1 != 0.0) {
            columns.iter().zip(values).for_each(|(&j, value)| out[j as usize] += scale * value);
        }
    }

    pub(super) fn dense_rows(&self, rows: Range<usize>) -> &[f64] {
        &self.values[rows.start * self.width..rows.end * self.width]
    }

    /// Visits every entry as `(row, column, value)`, row by row.
    #[inline]
    pub(super) fn visit_entries(&self, mut visit: impl FnMut(usize, usize, f64)) {
        (0..self.rows).for_each(|i| self.visit_row(i, |j, value| visit(i, j, value)));
    }

    #[inline(always)]
    pub(super) fn visit_row(&self, i: usize, mut visit: impl FnMut(usize, f64)) {
        match &self.pattern {
            Some(pattern) => pattern.rows(&self.values, i..i + 1).for_each(|(columns, values)| {
                columns.iter().zip(values).for_each(|(&j, &value)| visit(j as usize, value));
            }),
            None => self.dense_rows(i..i + 1).iter().enumerate().for_each(|(j, &value)| visit(j, value)),
        }
        if self.ones {
            visit(self.width, 1.0);
        }
    }

    /// A copy of Zᵀ, dense or sparse as Z is.
    #[must_use]
    pub fn transposed(&self) -> Tall<'static> {
        let (rows, columns) = self.shape();
        let mut values = vec![0.0; self.values.len() + rows * usize::from(self.ones)];
        if self.pattern.is_none() {
            self.visit_entries(|i, j, value| values[j * rows + i] = value);
            return Tall::new(columns, rows, values.into(), None).with_threads(self.threads.count());
        }
        // A counting sort. The counts are stored two places ahead, so that filling leaves each start where it belongs.
        let (mut starts, mut indices) = (vec![0; columns + 2], vec![0; values.len()]);
        self.visit_entries(|_, j, _| starts[j + 2] += 1);
        (2..starts.len()).for_each(|j| starts[j] += starts[j - 1]);
        self.visit_entries(|i, j, value| {
            (indices[starts[j + 1]], values[starts[j + 1]]) = (i as u32, value);
            starts[j + 1] += 1;
        });
        starts.pop();
        let pattern = Pattern { starts: starts.into(), columns: indices.into() };
        Tall::new(columns, rows, values.into(), Some(pattern)).with_threads(self.threads.count())
    }
}

impl Operator for Tall<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.rows, self.width + usize::from(self.ones))
    }

    fn for_each_entry(&self, visit: &mut dyn FnMut(usize, usize, f64)) {
        self.visit_entries(visit);
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) {
        self.product(x, out, |_| ());
    }

    fn apply_transpose(&self, y: &[f64], out: &mut [f64]) {
        self.add_transposed(y, out);
    }

    fn apply_abs(&self, x: &[f64], out: &mut [f64]) {
        self.visit_entries(|i, j, value| out[i] += (value * x[j]).abs());
    }

    fn apply_abs_transpose(&self, y: &[f64], out: &mut [f64]) {
        self.visit_entries(|i, j, value| out[j] += (value * y[i]).abs());
    }

    fn raise_to_largest(&self, row_scale: &[f64], column_scale: &[f64], rows: &mut [f64], columns: &mut [f64]) {
        if self.pattern.is_none() && !self.ones {
            return kernels::raise_to_largest(&self.values, row_scale, column_scale, rows, columns);
        }
        self.visit_entries(|i, j, value| raise(row_scale[i] * value * column_scale[j], &mut rows[i], &mut columns[j]));
    }
}

/// Raises a row's and a column's largest absolute value to that of an `entry` which they share.
#[inline(always)]
pub(super) fn raise(entry: f64, row: &mut f64, column: &mut f64) {
    let larger = |old: f64| if entry.abs() > old { entry.abs() } else { old };
    (*row, *column) = (larger(*row), larger(*column));
}

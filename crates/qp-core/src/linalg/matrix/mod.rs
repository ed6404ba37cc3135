//! Dense, sparse and structured matrices, owned or borrowed, behind one type.

mod from;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use faer::{Mat, MatRef};

use super::Operator;
use super::validate::{self, Part};
use crate::error::Error;
use crate::linalg::Scalar;
use crate::linalg::vector::SHORTEST_RUN;

/// A matrix of a problem.
///
/// Rows convert into it, as nested arrays or vectors, and are copied. If they differ in length, that is an error when
/// the problem is built. [`faer`]'s dense and sparse matrices convert too, and a reference to one is borrowed.
///
/// # Example
///
/// ```
/// use qp_core::{Matrix, Operator};
///
/// let dense = Matrix::from([[2.0, 0.0], [1.0, 3.0]]);
/// let sparse = Matrix::from_triplets(2, 2, &[(0, 0, 2.0), (1, 0, 1.0), (1, 1, 3.0)])?;
/// let mut sum = [0.0; 2];
/// dense.apply(&[1.0, 1.0], &mut sum);
/// sparse.apply(&[1.0, 1.0], &mut sum);
/// assert_eq!(sum, [4.0, 8.0]);
/// # Ok::<(), qp_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Matrix<'a, T: Scalar = f64> {
    pub(crate) shape: (usize, usize),
    storage: Storage<'a, T>,
    /// A triangle stands for a symmetric matrix. Whatever is stored in the other half is zero.
    pub(crate) part: Part,
    /// The first row whose length is not that of row 0, with its length. A conversion cannot fail, so the mistake
    /// waits here until the problem is built.
    ragged: Option<(usize, usize)>,
    /// Whether its author listed the values as they are stored: column by column, each from the top down.
    pub(crate) by_columns: bool,
}

#[derive(Clone)]
enum Storage<'a, T: Scalar> {
    Dense(Mat<T>),
    DenseView(MatRef<'a, T>),
    Sparse { starts: Cow<'a, [usize]>, rows: Cow<'a, [usize]>, values: Cow<'a, [T]> },
    Structured(Arc<dyn Operator<T> + 'a>),
}

impl<'a, T: Scalar> Matrix<'a, T> {
    fn new(shape: (usize, usize), storage: Storage<'a, T>) -> Self {
        Self { shape, storage, part: Part::Whole, ragged: None, by_columns: true }
    }

    pub(crate) fn sparse(height: usize, starts: Vec<usize>, rows: Vec<usize>, values: Vec<T>) -> Self {
        let shape = (height, starts.len() - 1);
        Self::new(shape, Storage::Sparse { starts: starts.into(), rows: rows.into(), values: values.into() })
    }

    /// A matrix with no entries.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self::sparse(rows, vec![0; columns + 1], Vec::new(), Vec::new())
    }

    /// A square matrix with these numbers on its diagonal.
    pub fn diagonal(values: impl AsRef<[T]>) -> Self {
        let values = values.as_ref().to_vec();
        let n = values.len();
        Self::sparse(n, (0..=n).collect(), (0..n).collect(), values)
    }

    /// A dense matrix from its rows.
    ///
    /// # Errors
    ///
    /// If the rows differ in length.
    pub fn from_rows(rows: &[impl AsRef<[T]>]) -> Result<Self, Error> {
        let matrix = Self::from(rows);
        matrix.check_rows("the matrix").map(|()| matrix)
    }

    pub(crate) fn check_rows(&self, name: impl fmt::Display) -> Result<(), Error> {
        let Some((i, length)) = self.ragged else { return Ok(()) };
        Error::check_size(format_args!("the length of row {i} of {name}"), self.shape.1, length)
    }

    /// A sparse matrix from `(row, column, value)` in any order. Repeats are summed, and zeros keep their place.
    ///
    /// # Errors
    ///
    /// If an entry lies outside the matrix.
    pub fn from_triplets(rows: usize, columns: usize, entries: &[(usize, usize, T)]) -> Result<Self, Error> {
        validate::dimension(rows.max(columns))?;
        validate::triplets((rows, columns), entries)?;
        Ok(Self::compress(rows, columns, entries.to_vec()))
    }

    /// [`from_triplets`](Self::from_triplets) for entries that are known to lie inside the matrix.
    pub(crate) fn compress(rows: usize, columns: usize, mut sorted: Vec<(usize, usize, T)>) -> Self {
        let by_columns = sorted.is_sorted_by(|a, b| (a.1, a.0) < (b.1, b.0));
        if !by_columns {
            // Entries often come column by column, and the first sort then takes linear time.
            sorted.sort_by_key(|&(_, j, _)| j);
            sorted.chunk_by_mut(|a, b| a.1 == b.1).for_each(|column| column.sort_by_key(|&(i, _, _)| i));
        }
        sorted.dedup_by(|next, kept| ((next.0, next.1) == (kept.0, kept.1)).then(|| kept.2 += next.2).is_some());
        let mut starts = vec![0; columns + 1];
        sorted.iter().for_each(|&(_, j, _)| starts[j + 1] += 1);
        (0..columns).for_each(|j| starts[j + 1] += starts[j]);
        let (indices, values) = sorted.into_iter().map(|(i, _, value)| (i, value)).unzip();
        Self { by_columns, ..Self::sparse(rows, starts, indices, values) }
    }

    /// A sparse matrix from compressed columns, owned or borrowed: column j holds the entries from
    /// `column_starts[j]` up to `column_starts[j + 1]`, with rising row indices.
    ///
    /// # Errors
    ///
    /// If the three arrays do not describe such a matrix.
    pub fn from_csc(
        rows: usize,
        columns: usize,
        column_starts: impl Into<Cow<'a, [usize]>>,
        row_indices: impl Into<Cow<'a, [usize]>>,
        values: impl Into<Cow<'a, [T]>>,
    ) -> Result<Self, Error> {
        let (starts, indices, values) = (column_starts.into(), row_indices.into(), values.into());
        validate::compressed((rows, columns), &starts, &indices, values.len())?;
        Ok(Self::new((rows, columns), Storage::Sparse { starts, rows: indices, values }))
    }

    /// A matrix that keeps its own structure.
    pub fn structured(operator: impl Operator<T> + 'a) -> Self {
        Self::new(operator.shape(), Storage::Structured(Arc::new(operator)))
    }

    /// The symmetric matrix of which this is the upper triangle.
    pub(crate) fn mirrored(self) -> Self {
        Self { part: Part::Upper, ..self }
    }

    /// The symmetric matrix of which this is the lower triangle.
    pub(crate) fn mirrored_from_below(self) -> Self {
        Self { part: Part::Lower, ..self }
    }

    /// Checks that this is that `part` of a symmetric matrix, and stands for the whole from then on.
    pub(crate) fn take_as(&mut self, part: Part) -> Result<(), Error> {
        validate::part(self, part)?;
        // Another problem's P is whole to its user, but may store one triangle.
        if !self.is_mirrored() {
            self.part = part;
        }
        Ok(())
    }

    pub(crate) fn is_mirrored(&self) -> bool {
        self.part != Part::Whole
    }

    /// What is stored, as a matrix of its own.
    pub(crate) fn stored_part(&self) -> Matrix<'_, T> {
        Matrix { part: Part::Whole, ..self.into() }
    }

    /// The whole matrix, if it is stored dense.
    pub fn as_dense(&self) -> Option<MatRef<'_, T>> {
        match &self.storage {
            Storage::Dense(matrix) if !self.is_mirrored() => Some(matrix.as_ref()),
            Storage::DenseView(matrix) if !self.is_mirrored() => Some(*matrix),
            _ => None,
        }
    }

    /// Column starts, row indices and values of what is stored, if it is stored sparse.
    pub(crate) fn as_sparse(&self) -> Option<(&[usize], &[usize], &[T])> {
        let Storage::Sparse { starts, rows, values } = &self.storage else { return None };
        Some((starts, rows, values))
    }

    /// [`as_sparse`](Self::as_sparse), with the values to change. Borrowed ones are copied first.
    pub(crate) fn as_sparse_mut(&mut self) -> Option<(&[usize], &[usize], &mut [T])> {
        let Storage::Sparse { starts, rows, values } = &mut self.storage else { return None };
        Some((starts, rows, values.to_mut()))
    }

    pub(crate) fn as_structured(&self) -> Option<&dyn Operator<T>> {
        match &self.storage {
            Storage::Structured(operator) if !self.is_mirrored() => Some(operator.as_ref()),
            _ => None,
        }
    }

    /// Visits what is stored, which for a mirrored matrix is one triangle.
    #[inline(always)]
    pub(crate) fn visit_stored(&self, mut visit: impl FnMut(usize, usize, T)) {
        let dense = match &self.storage {
            Storage::Sparse { starts, rows, values } => {
                for (j, span) in starts.windows(2).enumerate() {
                    for (&i, &value) in rows[span[0]..span[1]].iter().zip(&values[span[0]..span[1]]) {
                        visit(i, j, value);
                    }
                }
                return;
            }
            Storage::Structured(operator) => return operator.for_each_entry(&mut visit),
            Storage::Dense(matrix) => matrix.as_ref(),
            Storage::DenseView(matrix) => *matrix,
        };
        for (j, column) in dense.col_iter().enumerate() {
            column.iter().enumerate().for_each(|(i, &value)| visit(i, j, value));
        }
    }

    /// Visits what is stored as runs of entries that lie one below the other: `visit(first row, column, values)`.
    /// A column with no gaps is one run, so that a loop over it can be vectorised.
    #[inline(always)]
    pub(crate) fn visit_runs(&self, mut visit: impl FnMut(usize, usize, &[T])) {
        match &self.storage {
            Storage::Sparse { starts, rows, values } => {
                for (j, span) in starts.windows(2).enumerate() {
                    let (rows, values) = (&rows[span[0]..span[1]], &values[span[0]..span[1]]);
                    if is_run(rows) {
                        visit(rows[0], j, values);
                    } else {
                        for (&i, &value) in rows.iter().zip(values) {
                            visit(i, j, &[value]);
                        }
                    }
                }
            }
            // `for_each` may stay out of line here, and so outside the caller's instruction set.
            Storage::Dense(matrix) => {
                for j in 0..self.shape.1 {
                    visit(0, j, matrix.col_as_slice(j));
                }
            }
            Storage::DenseView(view) if let Some(view) = view.try_as_col_major() => {
                for j in 0..self.shape.1 {
                    visit(0, j, view.col(j).as_slice());
                }
            }
            _ => self.visit_stored(|i, j, value| visit(i, j, &[value])),
        }
    }

    /// [`Self::visit_runs`] for the whole matrix, even if only a triangle is stored.
    #[inline(always)]
    pub(crate) fn visit_whole_runs(&self, mut visit: impl FnMut(usize, usize, &[T])) {
        if self.is_mirrored() { self.visit(|i, j, value| visit(i, j, &[value])) } else { self.visit_runs(visit) }
    }

    /// Visits the entries of one column that are not zero. The matrix must be stored whole, and be sparse or owned.
    #[inline(always)]
    pub(crate) fn visit_column(&self, j: usize, mut visit: impl FnMut(usize, T)) {
        debug_assert!(!self.is_mirrored());
        let visit = |(i, &value): (usize, &T)| {
            if value != T::zero() {
                visit(i, value);
            }
        };
        match &self.storage {
            Storage::Sparse { starts, rows, values } => {
                let span = starts[j]..starts[j + 1];
                rows[span.clone()].iter().copied().zip(&values[span]).for_each(visit);
            }
            Storage::Dense(matrix) => matrix.col_as_slice(j).iter().enumerate().for_each(visit),
            Storage::DenseView(_) | Storage::Structured(_) => unreachable!("only copies are read by columns"),
        }
    }

    /// Sets `out` to the diagonal of a square matrix.
    pub(crate) fn copy_diagonal(&self, out: &mut [T]) {
        if let Some((starts, rows, values)) = self.as_sparse() {
            for (j, (span, out)) in starts.windows(2).zip(out).enumerate() {
                *out = find_row(&rows[span[0]..span[1]], j).map_or(T::zero(), |at| values[span[0] + at]);
            }
            return;
        }
        out.fill(T::zero());
        self.visit_runs(|first, j, run| out[j] += run.get(j.wrapping_sub(first)).copied().unwrap_or(T::zero()));
    }

    /// Visits every entry of the whole matrix.
    #[inline(always)]
    pub(crate) fn visit(&self, mut visit: impl FnMut(usize, usize, T)) {
        if !self.is_mirrored() {
            return self.visit_stored(visit);
        }
        self.visit_stored(
            #[inline(always)]
            |i, j, value| {
                if self.part.holds(i, j) {
                    visit(i, j, value);
                    if i != j {
                        visit(j, i, value);
                    }
                }
            },
        );
    }

    /// Visits the upper triangle of a symmetric matrix.
    #[inline(always)]
    pub(crate) fn visit_upper(&self, mut visit: impl FnMut(usize, usize, T)) {
        let half = if self.is_mirrored() { self.part } else { Part::Upper };
        self.visit_stored(|i, j, value| {
            if half.holds(i, j) {
                visit(i.min(j), i.max(j), value);
            }
        });
    }

    /// Exchanges the stored values, in the order in which they are visited, for what `change` makes of them.
    pub(crate) fn change_values(&mut self, mut change: impl FnMut(&mut T)) {
        if let Storage::DenseView(view) = self.storage {
            self.storage = Storage::Dense(view.to_owned());
        }
        match &mut self.storage {
            Storage::Sparse { values, .. } => values.to_mut().iter_mut().for_each(change),
            Storage::Dense(matrix) => matrix.col_iter_mut().for_each(|column| column.iter_mut().for_each(&mut change)),
            Storage::DenseView(_) | Storage::Structured(_) => {}
        }
    }

    /// Where an entry comes among the stored values, if it is one of them.
    pub(crate) fn position(&self, i: usize, j: usize) -> Option<usize> {
        match self.as_sparse() {
            Some((starts, rows, _)) => find_row(&rows[starts[j]..starts[j + 1]], i).map(|at| starts[j] + at),
            None => Some(j * self.shape.0 + i),
        }
    }

    /// Writes row `i` into `out`, which holds zeros.
    pub(crate) fn copy_row(&self, i: usize, out: &mut [T]) {
        match (self.as_sparse().filter(|_| !self.is_mirrored()), self.as_dense()) {
            (Some((starts, rows, values)), _) => {
                for (span, out) in starts.windows(2).zip(out) {
                    *out = find_row(&rows[span[0]..span[1]], i).map_or(T::zero(), |at| values[span[0] + at]);
                }
            }
            (_, Some(dense)) => dense.row(i).iter().zip(out).for_each(|(&value, out)| *out = value),
            _ => self.visit(|row, j, value| out[j] = if row == i { value } else { out[j] }),
        }
    }

    /// How many values are stored; a structure has none of its own.
    pub fn stored(&self) -> Option<usize> {
        match &self.storage {
            Storage::Sparse { values, .. } => Some(values.len()),
            Storage::Dense(_) | Storage::DenseView(_) => Some(self.shape.0 * self.shape.1),
            Storage::Structured(_) => None,
        }
    }
}

/// Whether rising row indices have no gaps, and are enough for a vectorised loop to pay.
#[inline(always)]
pub(super) fn is_run(rows: &[usize]) -> bool {
    matches!(rows, [first, .., last] if last - first < rows.len() && rows.len() >= SHORTEST_RUN)
}

/// Where row `i` comes among rising row indices.
#[inline(always)]
fn find_row(rows: &[usize], i: usize) -> Option<usize> {
    if is_run(rows) { i.checked_sub(rows[0]).filter(|&at| at < rows.len()) } else { rows.binary_search(&i).ok() }
}

impl<T: Scalar> fmt::Debug for Matrix<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.storage {
            Storage::Dense(_) | Storage::DenseView(_) => "dense",
            Storage::Sparse { .. } => "sparse",
            Storage::Structured(_) => "structured",
        };
        write!(f, "Matrix({} × {}, {kind})", self.shape.0, self.shape.1)
    }
}

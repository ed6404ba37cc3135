//! What converts into a [`Matrix`]: rows, faer's matrices, and a reference to another.

use faer::sparse::{SparseColMat, SparseColMatRef};
use faer::{Mat, MatRef};

use super::{Matrix, Storage};
use crate::linalg::Scalar;

impl<T: Scalar> Matrix<'_, T> {
    /// Notes that a dense matrix was listed by rows, which for one row or one column is the same order.
    fn by_rows(self) -> Self {
        Self { by_columns: self.shape.0.min(self.shape.1) <= 1, ..self }
    }
}

impl<T: Scalar, const ROWS: usize, const COLUMNS: usize> From<[[T; COLUMNS]; ROWS]> for Matrix<'_, T> {
    fn from(rows: [[T; COLUMNS]; ROWS]) -> Self {
        Self::from(&rows)
    }
}

impl<T: Scalar, const ROWS: usize, const COLUMNS: usize> From<&[[T; COLUMNS]; ROWS]> for Matrix<'_, T> {
    fn from(rows: &[[T; COLUMNS]; ROWS]) -> Self {
        Self::from(Mat::from_fn(ROWS, COLUMNS, |i, j| rows[i][j])).by_rows()
    }
}

impl<T: Scalar, R: AsRef<[T]>> From<&[R]> for Matrix<'_, T> {
    fn from(rows: &[R]) -> Self {
        let width = rows.first().map_or(0, |row| row.as_ref().len());
        let ragged = rows.iter().map(|row| row.as_ref().len()).enumerate().find(|&(_, length)| length != width);
        let entry = |i: usize, j: usize| if ragged.is_none() { rows[i].as_ref()[j] } else { T::of(f64::NAN) };
        Self { ragged, ..Self::from(Mat::from_fn(rows.len(), width, entry)).by_rows() }
    }
}

impl<T: Scalar, R: AsRef<[T]>> From<&Vec<R>> for Matrix<'_, T> {
    fn from(rows: &Vec<R>) -> Self {
        rows.as_slice().into()
    }
}

impl<T: Scalar, R: AsRef<[T]>> From<Vec<R>> for Matrix<'_, T> {
    fn from(rows: Vec<R>) -> Self {
        rows.as_slice().into()
    }
}

impl<T: Scalar, const ROWS: usize> From<[Vec<T>; ROWS]> for Matrix<'_, T> {
    fn from(rows: [Vec<T>; ROWS]) -> Self {
        rows.as_slice().into()
    }
}

impl<T: Scalar> From<Mat<T>> for Matrix<'_, T> {
    fn from(matrix: Mat<T>) -> Self {
        Self::new(matrix.shape(), Storage::Dense(matrix))
    }
}

impl<'a, T: Scalar> From<MatRef<'a, T>> for Matrix<'a, T> {
    fn from(matrix: MatRef<'a, T>) -> Self {
        let view = Self::new(matrix.shape(), Storage::DenseView(matrix));
        if matrix.row_stride().abs() > matrix.col_stride().abs() { view.by_rows() } else { view }
    }
}

impl<'a, T: Scalar> From<&'a Mat<T>> for Matrix<'a, T> {
    fn from(matrix: &'a Mat<T>) -> Self {
        matrix.as_ref().into()
    }
}

impl<'a, T: Scalar> From<SparseColMatRef<'a, usize, T>> for Matrix<'a, T> {
    /// Borrows the matrix, unless faer holds it with gaps between columns or with unsorted rows.
    fn from(matrix: SparseColMatRef<'a, usize, T>) -> Self {
        let (symbolic, values) = matrix.parts();
        let (rows, columns) = matrix.shape();
        let borrowed = Self::from_csc(rows, columns, symbolic.col_ptr(), symbolic.row_idx(), values);
        borrowed.ok().filter(|_| symbolic.col_nnz().is_none()).unwrap_or_else(|| copy_of(matrix))
    }
}

impl<'a, T: Scalar> From<&'a SparseColMat<usize, T>> for Matrix<'a, T> {
    fn from(matrix: &'a SparseColMat<usize, T>) -> Self {
        matrix.as_ref().into()
    }
}

impl<T: Scalar> From<SparseColMat<usize, T>> for Matrix<'_, T> {
    fn from(matrix: SparseColMat<usize, T>) -> Self {
        copy_of(matrix.as_ref())
    }
}

impl<'a, T: Scalar> From<&'a Matrix<'_, T>> for Matrix<'a, T> {
    fn from(matrix: &'a Matrix<'_, T>) -> Self {
        let storage = match &matrix.storage {
            Storage::Dense(dense) => Storage::DenseView(dense.as_ref()),
            Storage::DenseView(view) => Storage::DenseView(*view),
            Storage::Sparse { starts, rows, values } => {
                Storage::Sparse { starts: starts[..].into(), rows: rows[..].into(), values: values[..].into() }
            }
            Storage::Structured(operator) => Storage::Structured(operator.clone()),
        };
        Self { shape: matrix.shape, storage, part: matrix.part, ragged: matrix.ragged, by_columns: matrix.by_columns }
    }
}

fn copy_of<'a, T: Scalar>(matrix: SparseColMatRef<'_, usize, T>) -> Matrix<'a, T> {
    let entries: Vec<_> = matrix.triplet_iter().map(|entry| (entry.row, entry.col, *entry.val)).collect();
    Matrix::compress(matrix.nrows(), matrix.ncols(), entries)
}

//! A [`Matrix`]'s products and norms, by the quickest way for each kind of storage.

use faer::{Accum, ColMut, ColRef, ContiguousFwd, MatRef, Par};

use super::matrix::is_run;
use super::{Matrix, Operator};
use crate::linalg::vector::{product, reduce, update, update_inline, update_run, vectorised};
use crate::linalg::{Real, Scalar};

fn add_dense_product<T: Scalar>(matrix: MatRef<'_, T>, x: &[T], out: &mut [T]) {
    product(
        ColMut::from_slice_mut(out).as_mat_mut(),
        Accum::Add,
        matrix,
        ColRef::from_slice(x).as_mat(),
        T::one(),
        Par::Seq,
    );
}

/// [`Operator::raise_to_largest`] for columns that are slices.
fn raise_dense<T: Scalar>(
    matrix: MatRef<'_, T, usize, usize, ContiguousFwd>,
    row_scale: &[T],
    column_scale: &[T],
    rows: &mut [T],
    columns: &mut [T],
) {
    vectorised! {
        for (j, (&scale, largest)) in column_scale.iter().zip(columns).enumerate() {
            let (parts, size) = ([matrix.col(j).as_slice(), row_scale], |[a, own]: [T; 2]| own * a.abs() * scale);
            update_inline(rows, parts, |largest, parts| largest.larger(size(parts)));
            *largest = largest.larger(reduce(parts, size, Real::larger));
        }
    }
}

impl<T: Scalar> Matrix<'_, T> {
    /// For each entry a, or each of the transpose's, folds `term(a, x[its column])` into `out[its row]` with `join`.
    /// A sparse column's own total stays in a register, where it does not wait for memory.
    #[inline(always)]
    fn fold(&self, transpose: bool, x: &[T], out: &mut [T], term: impl Fn(T, T) -> T, join: impl Fn(T, T) -> T) {
        let Some((starts, rows, values)) = self.as_sparse() else {
            return match transpose {
                true => self.visit(|i, j, a| out[j] = join(out[j], term(a, x[i]))),
                false => self.visit_whole_runs(|first, j, run| {
                    update_run(&mut out[first..], run, |out, a| join(out, term(a, x[j])));
                }),
            };
        };
        let columns = starts.windows(2).map(|span| rows[span[0]..span[1]].iter().zip(&values[span[0]..span[1]]));
        if self.is_mirrored() {
            for (j, column) in columns.enumerate() {
                // Writing the total last undoes the diagonal's second turn.
                let (mut total, own) = (out[j], x[j]);
                for (&i, &a) in column {
                    total = join(total, term(a, x[i]));
                    out[i] = join(out[i], term(a, own));
                }
                out[j] = total;
            }
        } else if transpose {
            for (column, out) in columns.zip(out) {
                *out = column.fold(*out, |total, (&i, &a)| join(total, term(a, x[i])));
            }
        } else {
            for (span, &x) in starts.windows(2).zip(x) {
                let (rows, values) = (&rows[span[0]..span[1]], &values[span[0]..span[1]]);
                if is_run(rows) {
                    update_run(&mut out[rows[0]..], values, |out, a| join(out, term(a, x)));
                } else {
                    rows.iter().zip(values).for_each(|(&i, &a)| out[i] = join(out[i], term(a, x)));
                }
            }
        }
    }

    fn add_product(&self, transpose: bool, x: &[T], out: &mut [T]) {
        match (self.as_structured(), self.as_dense()) {
            (Some(operator), _) if transpose => operator.apply_transpose(x, out),
            (Some(operator), _) => operator.apply(x, out),
            (_, Some(dense)) => add_dense_product(if transpose { dense.transpose() } else { dense }, x, out),
            _ => vectorised!(self.fold(transpose, x, out, |a, x| a * x, |a, b| a + b)),
        }
    }

    fn add_sizes(&self, transpose: bool, x: &[T], out: &mut [T]) {
        match self.as_structured() {
            Some(operator) if transpose => operator.apply_abs_transpose(x, out),
            Some(operator) => operator.apply_abs(x, out),
            None => self.fold(transpose, x, out, |a, x| (a * x).abs(), |a, b| a + b),
        }
    }
}

impl<T: Scalar> Operator<T> for Matrix<'_, T> {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn for_each_entry(&self, visit: &mut dyn FnMut(usize, usize, T)) {
        self.visit(visit);
    }

    fn apply(&self, x: &[T], out: &mut [T]) {
        self.add_product(false, x, out);
    }

    fn apply_transpose(&self, y: &[T], out: &mut [T]) {
        self.add_product(true, y, out);
    }

    fn apply_abs(&self, x: &[T], out: &mut [T]) {
        self.add_sizes(false, x, out);
    }

    fn apply_abs_transpose(&self, y: &[T], out: &mut [T]) {
        self.add_sizes(true, y, out);
    }

    fn raise_to_largest(&self, row_scale: &[T], column_scale: &[T], rows: &mut [T], columns: &mut [T]) {
        if let Some(operator) = self.as_structured() {
            return operator.raise_to_largest(row_scale, column_scale, rows, columns);
        }
        if let Some(dense) = self.as_dense() {
            if let Some(by_columns) = dense.try_as_col_major() {
                return raise_dense(by_columns, row_scale, column_scale, rows, columns);
            } else if let Some(by_rows) = dense.transpose().try_as_col_major() {
                return raise_dense(by_rows, column_scale, row_scale, columns, rows);
            }
        }
        let Some((starts, indices, values)) = self.as_sparse() else {
            return self.visit(|i, j, a| {
                let size = row_scale[i] * a.abs() * column_scale[j];
                (rows[i], columns[j]) = (rows[i].larger(size), columns[j].larger(size));
            });
        };
        let stored = |row_scale: &[T], column_scale: &[T], rows: &mut [T], columns: &mut [T]| {
            for ((span, &scale), largest) in starts.windows(2).zip(column_scale).zip(columns) {
                let column = indices[span[0]..span[1]].iter().zip(&values[span[0]..span[1]]);
                *largest = column.fold(*largest, |largest, (&i, a)| {
                    let size = row_scale[i] * a.abs() * scale;
                    rows[i] = rows[i].larger(size);
                    largest.larger(size)
                });
            }
        };
        stored(row_scale, column_scale, rows, columns);
        if self.is_mirrored() {
            stored(column_scale, row_scale, columns, rows);
        }
    }

    fn is_semidefinite(&self) -> bool {
        self.as_structured().is_some_and(Operator::is_semidefinite)
    }
}

impl<T: Scalar> Matrix<'_, T> {
    /// Raises `largest` to each row's largest entry, with the columns scaled.
    pub(crate) fn raise_to_largest_in_rows(&self, scale: &[T], largest: &mut [T]) {
        self.fold(false, scale, largest, |a, scale| a.abs() * scale, Real::larger);
    }

    /// Sets `largest` to that of each column of a symmetric matrix, scaled alike on both sides.
    pub(crate) fn largest_in_symmetric(&self, scale: &[T], largest: &mut [T], work: &mut [T]) {
        largest.fill(T::zero());
        if self.as_sparse().is_none() && !self.is_mirrored() {
            return self.raise_to_largest(scale, scale, largest, work);
        }
        self.fold(true, scale, largest, |a, scale| a.abs() * scale, Real::larger);
        update(largest, [scale], |largest, [scale]| largest * scale);
    }
}

//! A problem's matrices and vectors, checked under the names that the caller knows.

use std::sync::Arc;

use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use qp_core::faer::MatRef;
use qp_core::{Matrix, Operator};

use super::exception;
use crate::arrays::{self, Stored, refusal};

/// A matrix that a changed problem shares with the one before it.
pub type Shared = Arc<Matrix<'static>>;

/// An argument that may be left out.
pub type Given<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

/// The one copy of a matrix. Python could change its own while a solve runs, or while a result still needs it.
pub fn matrix(name: &str, value: &Bound<'_, PyAny>, rows: Option<usize>, columns: usize) -> PyResult<Shared> {
    let (matrix, is_finite) = match arrays::matrix(name, value, "csc")? {
        Stored::Dense(array) => {
            let (values, height, width) = (array.as_slice()?, array.shape()[0], array.shape()[1]);
            let view = match array.is_fortran_contiguous() {
                true => MatRef::from_column_major_slice(values, height, width),
                false => MatRef::from_row_major_slice(values, height, width),
            };
            let matrix = if (height, width) == (0, 0) { Matrix::zeros(0, columns) } else { view.to_owned().into() };
            (matrix, are_finite(values))
        }
        Stored::Compressed(sparse) => {
            let ((height, width), (starts, indices, values)) = (sparse.shape()?, sparse.parts::<usize>()?);
            let is_finite = are_finite(&values);
            (Matrix::from_csc(height, width, starts, indices, values).map_err(exception)?, is_finite)
        }
    };
    let (found, expected) = (matrix.shape(), (rows.unwrap_or(matrix.shape().0), columns));
    if found != expected {
        return Err(refusal(format_args!("{name} should have the shape {expected:?}, but has {found:?}")));
    }
    let mut first = None;
    if !is_finite {
        matrix.for_each_entry(&mut |i, j, value| first = first.or((!value.is_finite()).then_some((i, j, value))));
    }
    match first {
        Some((i, j, value)) => Err(refusal(format_args!("{name}[{i}, {j}] is {value}, which is not allowed there"))),
        None => Ok(Arc::new(matrix)),
    }
}

/// With no early end, so that the loop is vectorised.
fn are_finite(values: &[f64]) -> bool {
    values.iter().fold(true, |all, value| all & value.is_finite())
}

/// A vector of finite numbers.
pub fn finite(name: &str, value: &Bound<'_, PyAny>, length: Option<usize>) -> PyResult<Vec<f64>> {
    checked(name, arrays::vector(name, value, length)?, f64::is_finite)
}

/// Sides or bounds, of which `none` stands for one that is absent.
pub fn sides(name: &str, value: &Bound<'_, PyAny>, length: usize, none: f64) -> PyResult<Vec<f64>> {
    checked(name, arrays::vector(name, value, Some(length))?, |side| side.is_finite() || side == none)
}

fn checked(name: &str, entries: Vec<f64>, is_allowed: impl Fn(f64) -> bool) -> PyResult<Vec<f64>> {
    match entries.iter().position(|&entry| !is_allowed(entry)) {
        Some(i) => Err(refusal(format_args!("{name}[{i}] is {}, which is not allowed there", entries[i]))),
        None => Ok(entries),
    }
}

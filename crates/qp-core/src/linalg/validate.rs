//! The checks on a user's vectors and matrices.

use std::fmt::Display;

use super::{Matrix, Operator};
use crate::error::Error;
use crate::linalg::vector::{sum, zeros};
use crate::linalg::{Real, Scalar};

/// Variables and rows together; the orderings index with `i32`.
const MAX_DIMENSION: u64 = 1 << 30;
/// How far a computed product such as AᵀDA may be from symmetric, in units of roundoff.
const ASYMMETRY: f64 = 1e3;

/// How much of a symmetric matrix was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Whole,
    Upper,
    Lower,
}

impl Part {
    #[inline(always)]
    pub fn holds(self, row: usize, column: usize) -> bool {
        match self {
            Self::Whole => true,
            Self::Upper => row <= column,
            Self::Lower => row >= column,
        }
    }
}

pub(crate) fn dimension(size: usize) -> Result<(), Error> {
    let (size, limit) = (size as u64, MAX_DIMENSION);
    if size <= limit { Ok(()) } else { Err(Error::TooLarge { what: "the number of variables and rows", size, limit }) }
}

pub(crate) fn number<T: Scalar>(place: impl FnOnce() -> String, value: T) -> Result<(), Error> {
    if value.is_finite() { Ok(()) } else { Err(Error::NotFinite { place: place(), value: value.to_f64() }) }
}

pub(crate) fn vector<T: Scalar>(name: &str, values: &[T], len: usize) -> Result<(), Error> {
    Error::check_size(format_args!("the length of {name}"), len, values.len())?;
    values.iter().enumerate().try_for_each(|(i, &value)| number(|| format!("entry {i} of {name}"), value))
}

pub(crate) fn matrix<T: Scalar>(
    name: impl Display,
    matrix: &Matrix<'_, T>,
    shape: (usize, usize),
) -> Result<(), Error> {
    matrix.check_rows(&name)?;
    Error::check_size(format_args!("the number of rows of {name}"), shape.0, matrix.shape().0)?;
    Error::check_size(format_args!("the number of columns of {name}"), shape.1, matrix.shape().1)?;
    // Zero times a number is NaN unless that is finite.
    let finite = |values: &[T]| sum([values], |[value]| T::zero() * value).is_finite();
    if matrix.as_sparse().is_some_and(|(_, _, values)| finite(values)) {
        return Ok(());
    }
    if let Some(operator) = matrix.as_structured() {
        let mut sums = zeros(shape.0);
        operator.apply_abs(&vec![T::one(); shape.1], &mut sums);
        if finite(&sums) {
            return Ok(());
        }
    } else if matrix.as_dense().is_some() {
        let mut all = true;
        matrix.visit_runs(|_, _, run| all = run.iter().fold(all, |all, value| all & value.is_finite()));
        if all {
            return Ok(());
        }
    }
    let first = first_entry(matrix, |_, _, value| !value.is_finite());
    first.map_or(Ok(()), |(i, j, value)| number(|| format!("entry ({i}, {j}) of {name}"), value))
}

fn first_entry<T: Scalar>(
    matrix: &Matrix<'_, T>,
    mut wanted: impl FnMut(usize, usize, T) -> bool,
) -> Option<(usize, usize, T)> {
    let mut first = None;
    matrix.visit(|i, j, value| {
        if wanted(i, j, value) && first.is_none() {
            first = Some((i, j, value));
        }
    });
    first
}

/// Checks that a square matrix is the part of a symmetric one that it was said to be.
pub(crate) fn part<T: Scalar>(matrix: &Matrix<'_, T>, part: Part) -> Result<(), Error> {
    if part == Part::Whole {
        return symmetric(matrix);
    }
    let mut all_inside = true;
    matrix
        .visit_runs(|first, j, run| all_inside &= part.holds(first, j) && part.holds(first + run.len().max(1) - 1, j));
    if all_inside && !matrix.is_mirrored() {
        return Ok(());
    }
    let stray = first_entry(matrix, |i, j, value| !part.holds(i, j) && value != T::zero());
    stray.map_or(Ok(()), |(row, column, _)| Err(Error::WrongTriangle { row, column }))
}

pub(crate) fn symmetric<T: Scalar>(matrix: &Matrix<'_, T>) -> Result<(), Error> {
    if matrix.is_mirrored() || matrix.is_semidefinite() {
        Ok(())
    } else if let Some(dense) = matrix.as_dense() {
        let is_exact = (0..dense.ncols()).all(|j| dense.col(j).iter().take(j).eq(dense.row(j).iter().take(j)));
        if is_exact { Ok(()) } else { compare_mirrors(matrix, |i, j| dense[(i, j)]) }
    } else if let Some((_, _, values)) = matrix.as_sparse() {
        compare_mirrors(matrix, |i, j| matrix.position(i, j).map_or(T::zero(), |at| values[at]))
    } else {
        let mut entries = Vec::new();
        matrix.visit(|i, j, value| entries.push((i, j, value)));
        symmetric(&Matrix::from_triplets(matrix.shape().0, matrix.shape().1, &entries)?)
    }
}

fn compare_mirrors<T: Scalar>(matrix: &Matrix<'_, T>, entry: impl Fn(usize, usize) -> T) -> Result<(), Error> {
    let differs = |i, j, value: T| {
        let difference = (value - entry(j, i)).size();
        let scale = || (entry(i, i).size().sqrt() * entry(j, j).size().sqrt()).max(value.size());
        difference > 0.0 && difference > ASYMMETRY * T::ROUNDOFF * scale()
    };
    first_entry(matrix, differs).map_or(Ok(()), |(row, column, value)| {
        Err(Error::NotSymmetric { row, column, value: value.to_f64(), mirror: entry(column, row).to_f64() })
    })
}

pub(crate) fn triplets<T>((rows, columns): (usize, usize), entries: &[(usize, usize, T)]) -> Result<(), Error> {
    match entries.iter().find(|&&(i, j, _)| i >= rows || j >= columns) {
        Some((i, j, _)) => Err(Error::Malformed { cause: format!("entry ({i}, {j}) is outside {rows} × {columns}") }),
        None => Ok(()),
    }
}

pub(crate) fn compressed(shape: (usize, usize), starts: &[usize], rows: &[usize], values: usize) -> Result<(), Error> {
    dimension(shape.0.max(shape.1))?;
    Error::check_size("the number of column starts", shape.1 + 1, starts.len())?;
    Error::check_size("the number of values", rows.len(), values)?;
    Error::check_size("the first column start", 0, starts[0])?;
    Error::check_size("the last column start", rows.len(), starts[shape.1])?;
    for (j, span) in starts.windows(2).enumerate() {
        let cause = match rows.get(span[0]..span[1]) {
            None => "its start and end are out of order",
            Some(column) if !column.is_sorted_by(|a, b| a < b) => "its row indices do not rise",
            Some([.., last]) if *last >= shape.0 => "a row index is past the last row",
            Some(_) => continue,
        };
        return Err(Error::Malformed { cause: format!("column {j}: {cause}") });
    }
    Ok(())
}

//! The check that a kernel matrix is symmetric and positive semidefinite. Without that, a gap of zero proves nothing.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::{Mat, MatMut};

use super::Gram;
use crate::{Error, Result, memory, threads};

/// An eigenvalue may be under 0 by this share of the trace, and two mirrored entries may differ by this share of
/// the largest: what rounding does to a semidefinite matrix and to its factorisation.
const ROUNDING: f64 = 64.0 * f64::EPSILON;

impl Gram<'_> {
    /// Checks the matrix of `rows` in at most `bytes` of memory, unless the kernel is known to pass.
    pub(crate) fn check_semidefinite(&self, rows: &[usize], bytes: usize, threads: usize) -> Result<()> {
        if self.kernel().is_positive_semidefinite() {
            return Ok(());
        }
        let needed = memory::doubles(rows.len(), rows.len());
        memory::ensure_cached(needed, bytes, format_args!("checking that the kernel is positive semidefinite"))?;
        let mut matrix = self.whole(rows, threads);
        let refuse = |cause| Err(Error::NotSemidefinite { cause });
        let largest = matrix.norm_max();
        for (i, j) in (0..rows.len()).flat_map(|j| (j..rows.len()).map(move |i| (i, j))) {
            let (lower, upper) = (matrix[(i, j)], matrix[(j, i)]);
            let (i, j) = (rows[i] + 1, rows[j] + 1);
            if !(lower.is_finite() && upper.is_finite()) {
                return refuse(format!("its value for the rows {j} and {i} is not a finite number"));
            }
            if (lower - upper).abs() > ROUNDING * largest {
                return refuse(format!("it is not symmetric: K({i}, {j}) = {lower}, but K({j}, {i}) = {upper}"));
            }
        }
        let shift = (ROUNDING * matrix.diagonal().column_vector().norm_l1()).max(f64::MIN_POSITIVE);
        matrix.diagonal_mut().column_vector_mut().iter_mut().for_each(|entry| *entry += shift);
        cholesky(matrix.as_mut(), threads).or_else(|pivot| {
            refuse(format!("its rows and columns up to {} have a negative eigenvalue", rows[pivot] + 1))
        })
    }

    /// The matrix of `rows`.
    pub(crate) fn whole(&self, rows: &[usize], threads: usize) -> Mat<f64> {
        let mut matrix = Mat::zeros(rows.len(), rows.len());
        self.block(rows, rows, matrix.as_mut(), threads);
        matrix
    }
}

/// Overwrites the lower triangle with its Cholesky factor, or names the first pivot that is not positive.
pub(crate) fn cholesky(matrix: MatMut<f64>, threads: usize) -> Result<(), usize> {
    let par = threads::for_faer(threads);
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(matrix.nrows(), par, Default::default()));
    match cholesky_in_place(matrix, Default::default(), par, MemStack::new(&mut scratch), Default::default()) {
        Ok(_) => Ok(()),
        Err(LltError::NonPositivePivot { index }) => Err(index),
    }
}

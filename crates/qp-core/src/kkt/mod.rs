//! The Newton system of the interior-point method, and the back ends that solve it.
//!
//! ```text
//! [ H + diag(dx)        Jᵀ      ] [ x ]   [ f ]
//! [      J         −diag(dz)    ] [ y ] = [ g ]
//! ```
//!
//! The method sees only the trait [`NewtonSystem`]. The back ends differ in which unknowns they eliminate first.
//!
//! | back end | factors |
//! |---|---|
//! | `sparse` | the whole matrix, in an order that reduces fill |
//! | `dense` | the Schur complement H + JᵀD⁻¹J of the inequality rows, bordered by the equalities |
//! | [`low_rank`] | the small Schur complement D + ZᵀWZ of a problem that is diagonal but for one tall matrix Z |
//!
//! With cones, `conic` changes the basis of their variables, and `schur` eliminates those of semidefinite cones. One of
//! the first two back ends factors what they leave.
//!
//! The active-set method has a system of its own, in `range_space`. All four use the one dense LDLᵀ factorisation in `panel`.

mod conic;
mod dense;
pub mod low_rank;
mod panel;
mod range_space;
mod schur;
mod simd;
mod sparse;
mod system;
#[cfg(test)]
mod tests;

use std::any::Any;

pub(crate) use range_space::RangeSpace;
#[cfg(feature = "files")]
pub(crate) use schur::BYTES_PER_MATRIX_ENTRY;
pub(crate) use system::HUGE;
pub use system::{Factored, NewtonSystem};

use crate::cone::Block;
use crate::error::Error;
use crate::linalg::{Matrix, Operator, Scalar};
use crate::problem::Qp;
use crate::settings::{BackEnd, Deadline, Settings};

/// Up to this many variables and rows, analysing a pattern costs more than the zeros that it would save.
const ALWAYS_DENSE: usize = 24;
/// From this share of nonzero entries, dense kernels are faster than sparse ones.
const DENSE_SHARE: f64 = 0.3;
/// Besides the factor, a solve holds about this many vectors with an entry for each variable and row.
const VECTORS: usize = 100;

/// The built-in Newton system that suits the problem, prepared for this deadline.
#[inline(never)] // So that callers in other crates link to the copy compiled here.
pub(crate) fn built_in<T: Scalar>(
    qp: &Qp<'_, T>,
    settings: &Settings,
    deadline: &Deadline,
) -> Result<Box<dyn NewtonSystem<T>>, Error> {
    type Build<T> = fn(&Qp<'_, T>, &Settings, &Deadline) -> Result<Box<dyn NewtonSystem<T>>, Error>;
    if !qp.has_cones() {
        return dense_or_sparse(qp, Vec::new(), settings, deadline);
    }
    let in_doubles = (&(with_cones as Build<f64>) as &dyn Any).downcast_ref::<Build<T>>();
    in_doubles.expect("only a problem in doubles has cones")(qp, settings, deadline)
}

fn with_cones(qp: &Qp<'_>, settings: &Settings, deadline: &Deadline) -> Result<Box<dyn NewtonSystem>, Error> {
    match qp.layout.cones.iter().all(Block::is_semidefinite) {
        true => in_basis(qp, settings, deadline),
        false => Ok(Box::new(conic::Conic::new(qp, settings, deadline)?)),
    }
}

/// The system of a problem whose cones need no change of basis, or have had it.
fn in_basis(qp: &Qp<'_>, settings: &Settings, deadline: &Deadline) -> Result<Box<dyn NewtonSystem>, Error> {
    match qp.has_semidefinite_cones() {
        true => Ok(Box::new(schur::Schur::new(qp, settings, deadline)?)),
        false => dense_or_sparse(qp, weightless(qp), settings, deadline),
    }
}

/// The free variables outside the cones and P, and the equalities.
fn weightless(qp: &Qp<'_>) -> Vec<bool> {
    let (n, sides) = (qp.variable_count(), qp.lower.iter().zip(&qp.upper).enumerate());
    let mut is_weightless = Vec::from_iter(sides.map(|(k, (lower, upper))| match k < n {
        true => !lower.is_finite() && !upper.is_finite(),
        false => lower == upper,
    }));
    qp.layout.cones.iter().for_each(|block| is_weightless[block.span.clone()].fill(false));
    qp.quadratic.visit_stored(|i, j, value| is_weightless[j] &= i != j || value == 0.0);
    is_weightless
}

/// [`NewtonSystem::multiply`] for an H and a J in compressed columns.
fn multiply_compressed([hessian, jacobian]: [&Matrix<'_>; 2], [x, y]: [&[f64]; 2], [hx, jx, jty]: [&mut [f64]; 3]) {
    hx.fill(0.0);
    if hessian.stored() != Some(0) {
        hessian.apply(x, hx);
    }
    jx.fill(0.0);
    let (starts, rows, values) = columns_of(jacobian);
    for ((span, &x), jty) in starts.windows(2).zip(x).zip(jty) {
        let column = rows[span[0]..span[1]].iter().zip(&values[span[0]..span[1]]);
        *jty = column.fold(0.0, |total, (&i, &a)| {
            jx[i] += a * x;
            total + a * y[i]
        });
    }
}

fn columns_of<'m>(matrix: &'m Matrix<'_>) -> (&'m [usize], &'m [usize], &'m [f64]) {
    matrix.as_sparse().expect("it was made from compressed columns")
}

/// The sparse back end orders with care around the unknowns that are weightless, if it is told which those are.
fn dense_or_sparse<T: Scalar>(
    qp: &Qp<'_, T>,
    is_weightless: Vec<bool>,
    settings: &Settings,
    deadline: &Deadline,
) -> Result<Box<dyn NewtonSystem<T>>, Error> {
    let dense = match settings.back_end {
        BackEnd::Automatic => is_dense(qp),
        chosen => chosen == BackEnd::Dense,
    };
    // Checked twice: before the analysis, which needs less memory than the vectors, and after the factor is allocated.
    check_vectors(qp)?;
    let mut system: Box<dyn NewtonSystem<T>> = if dense {
        Box::new(dense::Dense::new(qp, settings)?)
    } else {
        Box::new(sparse::Sparse::new(qp, is_weightless, settings)?)
    };
    system.prepare(deadline)?;
    check_vectors(qp).map(|()| system)
}

/// Fails if the operating system would not grant the vectors of a solve.
pub(crate) fn check_vectors<T: Scalar>(qp: &Qp<'_, T>) -> Result<(), Error> {
    check_available((VECTORS * size_of::<T>()) as u64 * qp.lower.len() as u64)
}

/// Whether the dense back end is likely to be the faster one.
fn is_dense<T: Scalar>(qp: &Qp<'_, T>) -> bool {
    let (n, m) = (qp.variable_count(), qp.row_count());
    if n + m <= ALWAYS_DENSE {
        return true;
    }
    let nonzeros = |matrix: &Matrix<'_, T>| {
        let mut count = matrix.as_sparse().map_or(0, |(_, rows, _)| rows.len());
        if count == 0 {
            matrix.visit_stored(|_, _, value| count += usize::from(value != T::zero()));
        }
        count as f64
    };
    let in_p = nonzeros(&qp.quadratic) * if qp.quadratic.is_mirrored() { 1.0 } else { 0.5 };
    let in_a: f64 = qp.blocks().map(|(_, block)| nonzeros(block)).sum();
    let triangle = 0.5 * n as f64 * n as f64;
    if in_p + in_a < DENSE_SHARE * triangle {
        return false;
    }
    let singletons = dense::singleton_rows(qp).into_iter().filter(|&singleton| singleton).count();
    let (m, in_a) = (m - singletons, in_a - singletons as f64);
    let rectangle = n as f64 * m as f64;
    // With a sparse P and few rows it is cheaper to eliminate the variables first, as the sparse ordering does.
    in_p + in_a >= DENSE_SHARE * (triangle + rectangle) && (in_p >= DENSE_SHARE * triangle || m >= n)
}

/// Ends a solve that the deadline has stopped. NaN cannot be mistaken for an answer.
fn abandon_solve<T: Scalar>(rhs: &mut [T]) {
    rhs.fill(T::of(f64::NAN));
}

/// Fails if this many scalars exceed the limit of memory, a 32-bit index, or what the operating system grants.
pub(crate) fn check_room<T>(scalars: f64, settings: &Settings) -> Result<(), Error> {
    let size = (scalars * size_of::<T>() as f64) as u64;
    let limit = settings.memory_limit.min(u64::from(u32::MAX) * size_of::<T>() as u64);
    if size > limit {
        return Err(Error::TooLarge { what: "the Newton system's size in bytes", size, limit });
    }
    check_available(size)
}

fn check_available(size: u64) -> Result<(), Error> {
    if zerogap_support::memory::is_available(size) { Ok(()) } else { Err(Error::OutOfMemory { size }) }
}

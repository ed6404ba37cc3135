//! Matrices whose entries are affine expressions.

use std::ops::{Add, Index, Mul, Neg, Sub};

use faer::{Mat, MatRef};

use super::{Affine, Flaw, Function, Variable};
use crate::linalg::symmetric::{packed_len, place, positions};

/// Entries that differ by no more than this share of their terms were summed in another order, and count as equal.
const ROUNDING: f64 = 1e-13;

/// A symmetric matrix of variables. They are its lower triangle, row by row.
///
/// # Example
///
/// ```
/// use qp_core::function::SymmetricVariable;
///
/// let p = SymmetricVariable::new(0, 2);
/// assert_eq!((p.at(0, 1), p.end()), (p.at(1, 0), 3));
/// assert_eq!(p.value(&[4.0, 1.0, 9.0]), qp_core::faer::mat![[4.0, 1.0], [1.0, 9.0]]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymmetricVariable {
    first: usize,
    order: usize,
}

impl SymmetricVariable {
    /// A matrix with `order` rows, which takes the order · (order + 1)/2 variables from number `first` on.
    pub fn new(first: usize, order: usize) -> Self {
        Self { first, order }
    }

    /// The number of its rows.
    pub fn order(self) -> usize {
        self.order
    }

    /// The number of the variable after its last. With no later variables, that is the problem's count of them.
    pub fn end(self) -> usize {
        self.first + packed_len(self.order)
    }

    /// The variable in row `i` and column `j`.
    ///
    /// # Panics
    ///
    /// If an index is out of range, as a slice does.
    pub fn at(self, i: usize, j: usize) -> Variable {
        assert!(i.max(j) < self.order, "a matrix of order {} has no entry ({i}, {j})", self.order);
        Variable::new(self.first + place(i, j))
    }

    /// The sum of the diagonal.
    pub fn trace(self) -> Affine {
        (0..self.order).map(|i| self.at(i, i)).sum()
    }

    /// The matrix at the point x.
    pub fn value(self, x: &[f64]) -> Mat<f64> {
        Mat::from_fn(self.order, self.order, |i, j| x[self.at(i, j)])
    }
}

/// A matrix of [`Affine`] expressions.
///
/// It converts from a [`SymmetricVariable`], from faer's matrices and from arrays of rows. Matrices add and subtract, and
/// they multiply if one factor is constant. Operators cannot fail, so shapes that do not fit are an error when the
/// problem is built.
///
/// # Example
///
/// ```
/// use qp_core::function::{AffineMatrix, SymmetricVariable};
/// use qp_core::{ConvexProblem, Settings};
///
/// // Lyapunov's proof that dx/dt = Ax is stable: P ⪰ I with AᵀP + PA ⪯ 0.
/// let (a, p) = (AffineMatrix::from([[-1.0, 4.0], [0.0, -1.0]]), SymmetricVariable::new(0, 2));
/// let problem = ConvexProblem::builder(p.end())
///     .minimise(p.trace())
///     .semidefinite(p - AffineMatrix::identity(2))
///     .semidefinite(-(a.transpose() * p + p * &a));
/// let solution = problem.build()?.solve(&Settings::default())?.optimal()?;
/// assert!((solution.objective() - 5.0).abs() < 1e-7);
/// # Ok::<(), qp_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct AffineMatrix {
    shape: (usize, usize),
    /// Row by row.
    entries: Vec<Affine>,
    flaw: Option<Flaw>,
}

impl AffineMatrix {
    /// The matrix with `entry(i, j)` in row i and column j.
    pub fn from_fn<E: Into<Affine>>(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> E) -> Self {
        let entries = (0..rows * columns).map(|k| entry(k / columns, k % columns).into()).collect();
        Self { shape: (rows, columns), entries, flaw: None }
    }

    /// A matrix of the variables from number `first` on, row by row.
    pub fn variables(first: usize, rows: usize, columns: usize) -> Self {
        Self::from_fn(rows, columns, |i, j| Variable::new(first + i * columns + j))
    }

    /// The identity matrix.
    pub fn identity(order: usize) -> Self {
        Self::from_fn(order, order, |i, j| f64::from(i == j))
    }

    /// The matrix that is made of these blocks, row by row.
    pub fn blocks<const M: usize, const N: usize>(blocks: [[Self; N]; M]) -> Self {
        let beside = |left: Self, right: Self| left.transpose().above(right.transpose()).transpose();
        blocks.into_iter().filter_map(|row| row.into_iter().reduce(beside)).reduce(Self::above).unwrap_or_default()
    }

    fn above(mut self, lower: Self) -> Self {
        if self.shape.1 != lower.shape.1 {
            return self.misfit("joins", &lower);
        }
        self.entries.extend(lower.entries);
        Self { shape: (self.shape.0 + lower.shape.0, self.shape.1), flaw: self.flaw.or(lower.flaw), ..self }
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// The entries, row by row. Their [`norm2`](super::norm2) is Frobenius's norm.
    pub fn entries(&self) -> &[Affine] {
        &self.entries
    }

    /// The transpose.
    #[must_use]
    pub fn transpose(&self) -> Self {
        Self { flaw: self.flaw.clone(), ..Self::from_fn(self.shape.1, self.shape.0, |i, j| &self[(j, i)]) }
    }

    /// The sum of the diagonal.
    pub fn trace(&self) -> Affine {
        (0..self.shape.0.min(self.shape.1)).map(|i| &self[(i, i)]).sum()
    }

    /// Σ aᵢⱼbᵢⱼ, where one of the two matrices is constant.
    pub fn inner(&self, other: impl Into<Self>) -> Affine {
        let other = other.into();
        let pairs = self.entries.iter().zip(&other.entries);
        if self.shape == other.shape {
            pairs.map(|(a, b)| times(a, b)).sum()
        } else {
            self.misfit("pairs", &other).trace()
        }
    }

    /// The matrix at the point x.
    pub fn value(&self, x: &[f64]) -> Mat<f64> {
        Mat::from_fn(self.shape.0, self.shape.1, |i, j| self[(i, j)].value(x))
    }

    /// Keeps the first flaw. Its one entry is NaN, so that no expression that is taken from it can pass for sound.
    fn misfit(&self, action: &'static str, other: &Self) -> Self {
        let own = Flaw::Shapes { action, left: self.shape, right: other.shape };
        let flaw = self.flaw.clone().or_else(|| other.flaw.clone()).unwrap_or(own);
        Self { shape: (1, 1), entries: vec![Affine::flawed(flaw.clone())], flaw: Some(flaw) }
    }

    fn map(mut self, change: impl Fn(&Affine) -> Affine) -> Self {
        self.entries.iter_mut().for_each(|entry| *entry = change(entry));
        self
    }

    /// The entries row by row, unless the matrix has a flaw.
    pub(crate) fn into_entries(self) -> Result<Vec<Affine>, Flaw> {
        self.flaw.map_or(Ok(self.entries), Err)
    }

    /// The lower triangle row by row, unless the matrix has a flaw or is not symmetric.
    pub(crate) fn into_triangle(self) -> Result<Vec<Affine>, Flaw> {
        let (rows, columns) = self.shape;
        let entries = self.into_entries()?;
        if rows != columns {
            return Err(Flaw::NotSquare(rows, columns));
        }
        let checked = |(i, j): (usize, usize)| {
            let (own, mirrored) = (&entries[i * rows + j], &entries[j * rows + i]);
            // An upper entry's own flaw would otherwise be lost.
            let own = if mirrored.is_sound() { own } else { mirrored };
            if are_equal(own, mirrored) { Ok(own.clone()) } else { Err(Flaw::NotSymmetric(i, j)) }
        };
        positions(rows).map(checked).collect()
    }
}

fn are_equal(a: &Affine, b: &Affine) -> bool {
    let mut difference = a - b;
    let size = difference.as_argument().largest();
    difference.merge();
    let differs = |difference: f64, size: f64| difference.abs() > ROUNDING * size;
    !differs(difference.constant, a.constant.abs().max(b.constant.abs()))
        && !difference.terms.iter().any(|&(_, coefficient)| differs(coefficient, size))
}

/// The product, if it is affine.
fn times(a: &Affine, b: &Affine) -> Affine {
    match (a.terms.is_empty() && a.is_sound(), b.terms.is_empty() && b.is_sound()) {
        (true, _) if a.constant == 0.0 && b.is_sound() => Affine::default(),
        (_, true) if b.constant == 0.0 && a.is_sound() => Affine::default(),
        (true, _) => a.constant * b,
        (_, true) => b.constant * a,
        _ if a.is_sound() && b.is_sound() => Affine::flawed(Flaw::ProductOfVariables),
        _ => a + b,
    }
}

impl Index<(usize, usize)> for AffineMatrix {
    type Output = Affine;

    fn index(&self, (i, j): (usize, usize)) -> &Affine {
        match self.flaw {
            Some(_) => &self.entries[0],
            None => &self.entries[i * self.shape.1..][..self.shape.1][j],
        }
    }
}

impl From<SymmetricVariable> for AffineMatrix {
    fn from(variable: SymmetricVariable) -> Self {
        Self::from_fn(variable.order, variable.order, |i, j| variable.at(i, j))
    }
}

impl From<&AffineMatrix> for AffineMatrix {
    fn from(matrix: &AffineMatrix) -> Self {
        matrix.clone()
    }
}

impl From<MatRef<'_, f64>> for AffineMatrix {
    fn from(matrix: MatRef<'_, f64>) -> Self {
        Self::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
    }
}

impl From<&Mat<f64>> for AffineMatrix {
    fn from(matrix: &Mat<f64>) -> Self {
        matrix.as_ref().into()
    }
}

impl<E: Into<Affine>, const M: usize, const N: usize> From<[[E; N]; M]> for AffineMatrix {
    fn from(rows: [[E; N]; M]) -> Self {
        Self { shape: (M, N), entries: rows.into_iter().flatten().map(Into::into).collect(), flaw: None }
    }
}

impl AffineMatrix {
    fn plus(mut self, sign: f64, other: &Self) -> Self {
        if self.shape != other.shape || self.flaw.is_some() || other.flaw.is_some() {
            return self.misfit("adds", other);
        }
        self.entries.iter_mut().zip(&other.entries).for_each(|(own, other)| own.add_scaled(sign, other));
        self
    }

    fn product(&self, other: &Self) -> Self {
        if self.shape.1 != other.shape.0 || self.flaw.is_some() || other.flaw.is_some() {
            return self.misfit("multiplies", other);
        }
        let entry = |i, j| (0..self.shape.1).map(|k| times(&self[(i, k)], &other[(k, j)])).sum::<Affine>();
        Self::from_fn(self.shape.0, other.shape.1, entry)
    }
}

macro_rules! matrix_operators {
    ($($matrix:ty),*) => {$(
        impl<M: Into<AffineMatrix>> Add<M> for $matrix {
            type Output = AffineMatrix;

            fn add(self, other: M) -> AffineMatrix {
                AffineMatrix::from(self).plus(1.0, &other.into())
            }
        }

        impl<M: Into<AffineMatrix>> Sub<M> for $matrix {
            type Output = AffineMatrix;

            fn sub(self, other: M) -> AffineMatrix {
                AffineMatrix::from(self).plus(-1.0, &other.into())
            }
        }

        impl<M: Into<AffineMatrix>> Mul<M> for $matrix {
            type Output = AffineMatrix;

            fn mul(self, other: M) -> AffineMatrix {
                AffineMatrix::from(self).product(&other.into())
            }
        }

        impl Neg for $matrix {
            type Output = AffineMatrix;

            fn neg(self) -> AffineMatrix {
                -1.0 * self
            }
        }

        matrix_operators!($matrix; f64, Variable, Affine);
    )*};
    ($matrix:ty; $($scalar:ty),*) => {$(
        impl Mul<$matrix> for $scalar {
            type Output = AffineMatrix;

            fn mul(self, matrix: $matrix) -> AffineMatrix {
                let factor = Affine::from(self);
                AffineMatrix::from(matrix).map(|entry| times(&factor, entry))
            }
        }
    )*};
}

matrix_operators!(AffineMatrix, &AffineMatrix, SymmetricVariable);

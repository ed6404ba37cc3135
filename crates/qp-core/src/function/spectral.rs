//! The ready functions of a matrix. Each is a function of the eigenvalues of a symmetric matrix M.
//!
//! For a norm of A, that M is [0 A; Aᵀ 0], whose eigenvalues are plus and minus A's singular values.

use faer::Par;

use super::composite::Composite;
use super::outer::Outer;
use super::{Affine, AffineMatrix, Convex, Flaw};
use crate::linalg::symmetric::{Square, order_of, positions};

/// The largest eigenvalue of a symmetric matrix. For the least, take `-lambda_max(-matrix)`.
///
/// # Example
///
/// ```
/// use qp_core::function::{AffineMatrix, lambda_max, variables};
/// use qp_core::{ConvexProblem, Settings};
///
/// let [t] = variables();
/// let matrix = AffineMatrix::from([[2.0, 1.0], [1.0, 0.0]]) + t * AffineMatrix::from([[-1.0, 0.0], [0.0, 1.0]]);
/// let problem = ConvexProblem::builder(1).minimise(lambda_max(matrix)).build()?;
/// assert!((problem.solve(&Settings::default())?.optimal()?.objective() - 2.0).abs() < 1e-7);
/// # Ok::<(), qp_core::Error>(())
/// ```
pub fn lambda_max(matrix: impl Into<AffineMatrix>) -> Convex {
    match matrix.into().into_triangle() {
        Ok(entries) if entries.is_empty() => Convex::flawed(Flaw::NoArguments("`lambda_max`")),
        entries => Spectral::LambdaMax.of(entries),
    }
}

/// −ln det, for a symmetric matrix that is positive definite.
pub fn neg_log_det(matrix: impl Into<AffineMatrix>) -> Convex {
    Spectral::NegLogDet.of(matrix.into().into_triangle())
}

/// The largest singular value of a matrix of any shape.
#[doc(alias = "sigma_max")]
pub fn spectral_norm(matrix: impl Into<AffineMatrix>) -> Convex {
    let matrix = matrix.into();
    Spectral::OperatorNorm(matrix.shape().1).of(matrix.into_entries())
}

/// The sum of the singular values of a matrix of any shape. Minimising it favours a low rank.
#[doc(alias = "trace_norm")]
pub fn nuclear_norm(matrix: impl Into<AffineMatrix>) -> Convex {
    let matrix = matrix.into();
    Spectral::NuclearNorm(matrix.shape().1).of(matrix.into_entries())
}

/// The first two take a lower triangle, and the norms a whole matrix with this many columns. Both go row by row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spectral {
    LambdaMax,
    NegLogDet,
    OperatorNorm(usize),
    NuclearNorm(usize),
}

impl Spectral {
    fn of(self, entries: Result<Vec<Affine>, Flaw>) -> Convex {
        match entries {
            Ok(entries) if entries.is_empty() => Convex::default(),
            Ok(entries) => Composite::of(Outer::Spectral(self), entries.into_iter().map(Into::into).collect()),
            Err(flaw) => Convex::flawed(flaw),
        }
    }

    /// M's order, and the position in its lower triangle of each of so many arguments.
    pub fn layout(self, arguments: usize) -> (usize, Vec<(usize, usize)>) {
        match self {
            Self::LambdaMax | Self::NegLogDet => (order_of(arguments), positions(order_of(arguments)).collect()),
            Self::OperatorNorm(columns) | Self::NuclearNorm(columns) => {
                let position = |k: usize| (columns + k / columns, k % columns);
                (columns + arguments / columns, (0..arguments).map(position).collect())
            }
        }
    }

    pub fn matrix(self, t: &[f64]) -> Square {
        let (order, positions) = self.layout(t.len());
        let mut matrix = Square::zeros(order);
        positions.into_iter().zip(t).for_each(|((i, j), &entry)| matrix.column_mut(i)[j] = entry);
        matrix.mirror();
        matrix
    }

    /// M's eigenvalues and eigenvectors. They are NaN if an argument is not finite.
    pub fn decomposed(self, t: &[f64]) -> (Vec<f64>, Square) {
        let matrix = self.matrix(t);
        let mut vectors = Square::zeros(matrix.order());
        (matrix.eigenvalues(Some(&mut vectors), Par::Seq).unwrap_or_else(|| vec![f64::NAN; matrix.order()]), vectors)
    }

    pub fn in_domain(self, t: &[f64]) -> bool {
        self != Self::NegLogDet || self.matrix(t).factor(Par::Seq)
    }

    /// The value, inside the domain.
    pub fn value(self, t: &[f64]) -> f64 {
        let mut matrix = self.matrix(t);
        // Cholesky's pivots keep their digits whatever the rows' units, and small eigenvalues do not.
        if self == Self::NegLogDet && matrix.factor(Par::Seq) {
            return -2.0 * (0..matrix.order()).map(|j| matrix.column(j)[j].ln()).sum::<f64>();
        }
        matrix.eigenvalues(None, Par::Seq).map_or(f64::INFINITY, |values| match self {
            Self::NuclearNorm(columns) => {
                values.iter().rev().take(columns.min(t.len() / columns)).map(|d| d.abs()).sum()
            }
            _ => values[values.len() - 1],
        })
    }

    /// The slope in each eigenvalue.
    fn spectral_slopes(self, values: &[f64]) -> Vec<f64> {
        let noise = values.len() as f64 * f64::EPSILON * values[values.len() - 1];
        let slope = |(k, &value): (usize, &f64)| match self {
            Self::LambdaMax | Self::OperatorNorm(_) => f64::from(k + 1 == values.len()),
            Self::NegLogDet => -value.recip(),
            Self::NuclearNorm(_) if value.abs() <= noise => 0.0,
            Self::NuclearNorm(_) => 0.5_f64.copysign(value),
        };
        values.iter().enumerate().map(slope).collect()
    }

    /// A subgradient. An argument off the diagonal stands for two entries.
    pub fn slopes(self, t: &[f64]) -> Vec<f64> {
        let ((values, vectors), mut gradient) = (self.decomposed(t), Square::default());
        gradient.set_spectral(&vectors, self.spectral_slopes(&values).into_iter(), &mut Square::default(), Par::Seq);
        self.layout(t.len())
            .1
            .into_iter()
            .map(|(i, j)| gradient.column(i)[j] * if i == j { 1.0 } else { 2.0 })
            .collect()
    }

    /// An entry of the Hessian, away from the kinks. In the eigenvectors' basis, each entry of M has a curvature of its
    /// own: the divided difference of the slopes (Lewis and Sendov, 2001).
    pub fn curvatures(self, t: &[f64]) -> impl Fn(usize, usize) -> f64 + use<> {
        let ((values, vectors), (order, positions)) = (self.decomposed(t), self.layout(t.len()));
        let slopes = self.spectral_slopes(&values);
        move |a, b| {
            let turned = |(i, j): (usize, usize), k: usize, l: usize| {
                let (k, l) = (vectors.column(k), vectors.column(l));
                if i == j { k[i] * l[i] } else { k[i] * l[j] + k[j] * l[i] }
            };
            let curvature = |k: usize, l: usize| match self {
                Self::NegLogDet => slopes[k] * slopes[l],
                _ if slopes[k] == slopes[l] || values[k] == values[l] => 0.0,
                _ => (slopes[k] - slopes[l]) / (values[k] - values[l]),
            };
            let pairs = (0..order).flat_map(|k| (0..order).map(move |l| (k, l)));
            pairs.map(|(k, l)| curvature(k, l) * turned(positions[a], k, l) * turned(positions[b], k, l)).sum()
        }
    }
}

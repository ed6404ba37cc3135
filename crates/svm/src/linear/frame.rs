//! Coordinates in which a problem is easier, and the way back from them.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};
use qp_core::Operator;
use qp_core::low_rank::Gram;

use crate::formulation::tall;
use crate::{Error, Features, Interval, Plane, Result, memory};

/// A feature is far from 0 when its values differ by less than this share of their size. Their differences are then
/// exact.
const FAR: f64 = 1.0 / 64.0;

/// A plane forgets its origin when that adds no more to w·x than the margin does, so that the gap stays true.
const HARMLESS_CANCELLATION: f64 = 1.0;

/// A Gram matrix with a pivot below this share of its diagonal has lost too many of the rows' digits.
const LEAST_PIVOT: f64 = 1e-4;

/// The largest order of the dense systems, whose matrices then take 1 GB.
pub(crate) const MOST_DIMENSIONS: usize = 8000;

/// Matrices of that order that are held at once.
const SQUARES: usize = 5;

/// The most entries of sparse rows that are spelled out for an orthogonal factorisation: 1 GB.
const MOST_SPELLED_OUT: usize = 1 << 27;

/// A point among the data in the features that are far from 0, and 0 in the others. `None` if there are no such.
pub(crate) fn origin(features: &Features) -> Option<Vec<f64>> {
    let mut rows = features.iter();
    let mut far = Vec::from_iter(rows.next()?.entries().filter(|entry| entry.1 != 0.0));
    for row in rows {
        far.retain(|&(j, first)| (row.get(j) - first).abs() <= FAR * first.abs());
        far.first()?;
    }
    let mut origin = vec![0.0; features.columns()];
    far.iter().for_each(|&(j, first)| origin[j] = first);
    Some(origin)
}

/// Makes a plane that was found for x − `origin` a plane for x.
pub(crate) fn move_back(plane: &mut Plane, biases: &mut Interval, origin: &[f64]) {
    let reach = (biases.upper() - biases.lower()) / 2.0;
    plane.origin = origin.iter().copied().enumerate().filter(|entry| entry.1 != 0.0).collect();
    let bias = plane.bias();
    if plane.origin.iter().map(|&(j, o)| (o * plane.weights[j]).abs()).sum::<f64>() <= HARMLESS_CANCELLATION {
        (plane.offset, plane.origin) = (bias, Vec::new());
    }
    *biases = Interval::new(bias - reach, bias + reach);
}

/// The rows in an orthonormal basis of their own span, which has no more dimensions than there are rows. Inner
/// products are kept, and with them the whole problem: this is its n × n form.
pub(super) struct Span {
    pub(super) features: Features,
    basis: Basis,
}

enum Basis {
    /// XXᵀ = LLᵀ. The new rows are those of L, and w = XᵀL⁻ᵀu.
    Cholesky(Mat<f64>),
    /// The given features of X are RᵀQᵀ. The new rows are those of Rᵀ, and w = Qu.
    Orthogonal(Vec<usize>, Mat<f64>),
    /// The given features are the only ones in use, and are kept as they are.
    Features(Vec<usize>),
}

impl Span {
    /// `None` if there are no more features than rows.
    pub(super) fn of(x: &Features, threads: usize) -> Result<Option<Self>> {
        let (n, d) = (x.rows(), x.columns());
        if d <= n.min(MOST_DIMENSIONS) {
            return Ok(None);
        }
        let (used, compact) = without_empty_features(x)?;
        if used.len().min(n) > MOST_DIMENSIONS {
            let what = format!("{n} rows of {} features", used.len());
            return Err(Error::TooLarge(format!(
                "{what}; the interior-point method needs one to be at most {MOST_DIMENSIONS}"
            )));
        }
        let order = used.len().min(n);
        memory::ensure(memory::doubles(SQUARES * order, order), format_args!("the products of {n} rows"))?;
        let x = match compact {
            Some(features) if used.len() <= n => return Ok(Some(Self { features, basis: Basis::Features(used) })),
            ref compact => compact.as_ref().unwrap_or(x),
        };
        let can_spell_out = x.pattern().is_none() || n * used.len() <= MOST_SPELLED_OUT;
        let (rows, basis) = match cholesky(x, threads, can_spell_out)? {
            Some(factor) => (factor.clone(), Basis::Cholesky(factor)),
            None => {
                let dense = if x.pattern().is_some() { &x.to_dense()? } else { x };
                let qr = MatRef::from_column_major_slice(dense.values(), used.len(), n).qr();
                (without_noise(qr.thin_R().transpose()), Basis::Orthogonal(used, qr.compute_thin_Q()))
            }
        };
        let values = rows.row_iter().flat_map(|row| row.iter().copied()).collect();
        Ok(Some(Self { features: Features::from_row_major(n, n, values)?, basis }))
    }

    /// Whether the rows are linearly independent, so that some plane separates any two classes of them.
    pub(super) fn is_independent(&self) -> bool {
        matches!(self.basis, Basis::Cholesky(_))
    }

    /// The w, over the features of `x`, that has the coordinates `u`.
    pub(super) fn weights(&self, x: &Features, mut u: Vec<f64>) -> Vec<f64> {
        let mut weights = vec![0.0; x.columns()];
        match &self.basis {
            Basis::Cholesky(factor) => {
                let column = MatMut::from_column_major_slice_mut(&mut u, factor.nrows(), 1);
                solve_upper_triangular_in_place(factor.transpose(), column, Par::Seq);
                x.iter().zip(u).for_each(|(row, coefficient)| row.add_to(coefficient, &mut weights));
            }
            Basis::Orthogonal(used, q) => {
                for (k, coordinate) in u.iter().enumerate() {
                    used.iter().zip(q.col_as_slice(k)).for_each(|(&j, entry)| weights[j] += coordinate * entry);
                }
            }
            Basis::Features(used) => used.iter().zip(u).for_each(|(&j, weight)| weights[j] = weight),
        }
        weights
    }
}

/// The features that sparse rows use, and a copy with those alone.
pub(crate) fn without_empty_features(x: &Features) -> Result<(Vec<usize>, Option<Features>)> {
    let Some(pattern) = x.pattern() else { return Ok(((0..x.columns()).collect(), None)) };
    let mut used = Vec::from_iter(pattern.columns.iter().map(|&j| j as usize));
    used.sort_unstable();
    used.dedup();
    let rows = x.iter().map(|row| row.entries().map(|(j, value)| (used.partition_point(|&other| other < j), value)));
    let compact = Features::from_sparse_rows(used.len(), rows)?;
    Ok((used, Some(compact)))
}

/// The factor of XXᵀ. If `picky`, only one that is accurate; if not, one of a matrix that is definite by a hair.
fn cholesky(x: &Features, threads: usize, picky: bool) -> Result<Option<Mat<f64>>> {
    let n = x.rows();
    let mut products = Mat::<f64>::zeros(n, n);
    if x.pattern().is_some() {
        let transposed = tall(x, threads)?.transposed();
        let mut gram = Gram::new(&transposed)?;
        gram.add(&transposed, &vec![1.0; transposed.shape().0]);
        products = Mat::from_fn(n, n, |i, j| gram.get(i, j));
    } else {
        let (x, whole) = (MatRef::from_row_major_slice(x.values(), n, x.columns()), BlockStructure::Rectangular);
        let par = crate::threads::for_faer(threads);
        matmul(
            &mut products,
            BlockStructure::TriangularLower,
            Accum::Replace,
            x,
            whole,
            x.transpose(),
            whole,
            1.0,
            par,
        );
    }
    if !picky {
        (0..n).for_each(|i| products[(i, i)] = products[(i, i)] * (1.0 + n as f64 * f64::EPSILON) + f64::MIN_POSITIVE);
    }
    let factor = products.llt(Side::Lower).ok().map(|llt| llt.L().to_owned());
    Ok(factor.filter(|l| !picky || (0..n).all(|i| l[(i, i)].powi(2) >= LEAST_PIVOT * products[(i, i)])))
}

/// Clears the coordinates that hold only rounding errors, by which equal rows could be told apart.
fn without_noise(rows: MatRef<f64>) -> Mat<f64> {
    let noise = Vec::from_iter(rows.row_iter().map(|row| 64.0 * f64::EPSILON * row.norm_l2()));
    let is_noise =
        Vec::from_iter(rows.col_iter().map(|column| column.iter().zip(&noise).all(|(x, noise)| x.abs() <= *noise)));
    Mat::from_fn(rows.nrows(), rows.ncols(), |i, j| if is_noise[j] { 0.0 } else { rows[(i, j)] })
}

//! The least eigenvalue of a symmetric matrix by Lanczos's iteration, which takes only products with vectors.

use crate::linalg::symmetric::Square;
use crate::linalg::vector::{add_scaled, dot, reduce, vectorised};

const MOST_STEPS: usize = 40;
/// The estimate is renewed after so many steps, and is final once that moves it by less than this share.
const STRIDE: usize = 4;
const SETTLED: f64 = 2e-4;
/// Enough to find the tridiagonal matrix's eigenvalue to 1e-9 of its spectrum.
const BISECTIONS: usize = 30;

/// An estimate from above, of use only where it is under `ceiling`, which is negative.
pub(super) fn least_eigenvalue(matrix: &Square, ceiling: f64) -> f64 {
    let n = matrix.order();
    // A start with no pattern, so that no eigenvector is orthogonal to it.
    let mut next = Vec::from_iter((1..=n).map(|i| ((i * i) as f64 * std::f64::consts::SQRT_2).fract() - 0.5));
    let (mut basis, mut tridiagonal, mut estimate) = (Vec::new(), Vec::new(), f64::INFINITY);
    let mut length = dot(&next, &next).sqrt();
    for step in 1..=MOST_STEPS.min(n) {
        basis.extend(next.iter().map(|entry| entry / length));
        let vector = &basis[basis.len() - n..];
        vectorised! {
            for (j, out) in next.iter_mut().enumerate() {
                *out = reduce([matrix.column(j), vector], |[a, x]| a * x, |a, b| a + b);
            }
        }
        let (along, size) = (dot(&next, vector), dot(&next, &next).sqrt());
        tridiagonal.push([along, if step == 1 { 0.0 } else { length }]);
        for earlier in basis.chunks_exact(n).rev() {
            let overlap = dot(&next, earlier);
            add_scaled(&mut next, -overlap, earlier);
        }
        length = dot(&next, &next).sqrt();
        if length <= f64::EPSILON.sqrt() * size {
            break;
        } else if step % STRIDE == 0 {
            let last = std::mem::replace(&mut estimate, least_of_tridiagonal(&tridiagonal));
            if last - estimate <= SETTLED * -estimate.min(ceiling) {
                return estimate;
            }
        }
    }
    least_of_tridiagonal(&tridiagonal)
}

/// Each row is given by its diagonal entry and the one to the left of that. T − tI has positive pivots exactly if t is
/// under all eigenvalues.
fn least_of_tridiagonal(rows: &[[f64; 2]]) -> f64 {
    let mut high = rows.iter().map(|&[entry, _]| entry).fold(f64::INFINITY, f64::min);
    let mut low = high - 2.0 * rows.iter().map(|&[_, left]| left).fold(0.0, f64::max);
    for _ in 0..BISECTIONS {
        let middle = 0.5 * (low + high);
        let next =
            |pivot: f64, &[entry, left]: &[f64; 2]| Some(entry - middle - left * left / pivot).filter(|&p| p > 0.0);
        *if rows.iter().try_fold(1.0, next).is_some() { &mut low } else { &mut high } = middle;
    }
    low
}

//! The cone of positive semidefinite matrices, in their [packed form](crate::linalg::symmetric). It is its own dual.
//!
//! Whether a matrix lies inside is decided by Cholesky's factorisation. Its rounding in entry (i, j) is a share of
//! √(VᵢᵢVⱼⱼ), so no unit of a row matters. The eigenvalues would be off by a share of the largest one.

mod complementary;
mod lanczos;
mod scaling;

pub(crate) use complementary::make_complementary;
use faer::Par;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
pub(super) use scaling::NesterovTodd;

use super::Violation;
use crate::linalg::symmetric::{Square, diagonal, order_of, place, positions};
use crate::linalg::vector::{dot, largest};

/// The least share of the diagonal that can be added to it, and the bisections that then find a share within 20%.
const LEAST_SHIFT: f64 = f64::EPSILON;
const SHIFT_BISECTIONS: usize = 7;
/// A matrix that misses the cone by no more than this share of its diagonal is best mended on the diagonal alone.
const SLIGHT: f64 = 1e-13;

/// A matrix needs a share ε of its diagonal added. Rounding all entries by a share δ moves its eigenvalues by about δ√n
/// of the diagonal, and by δn at most. So a matrix outside has the share ε/√n, and one inside has ε/n.
pub(super) fn violation(v: &[f64]) -> Violation {
    let (order, mut factor) = (order_of(v.len()), Square::default());
    let is_zero = |i: usize| v[place(i, i)] == 0.0;
    if largest(v) == 0.0 {
        return Violation::new(0.0, 0.0);
    }
    let Some(shift) = least_shift(v, &mut factor) else { return Violation::gross(-least_eigenvalue(v).min(0.0)) };
    if shift > 0.0 || (0..order).any(is_zero) {
        return Violation { absolute: shift * diagonal(v).fold(0.0, f64::max), share: shift / (order as f64).sqrt() };
    }
    // The least eigenvalue is at least the inverse of the trace of V⁻¹ = L⁻ᵀL⁻¹.
    let mut inverse = Square::zeros(order);
    (0..order).for_each(|j| inverse.column_mut(j)[j] = 1.0);
    solve_lower_triangular_in_place(factor.view(), inverse.view_mut(), Par::Seq);
    let squares = Vec::from_iter((0..order).map(|j| dot(inverse.column(j), inverse.column(j))));
    let scaled: f64 = diagonal(v).zip(&squares).map(|(entry, square)| entry * square).sum();
    Violation { absolute: -squares.iter().sum::<f64>().recip(), share: -(order as f64 * scaled).recip() }
}

/// The least share of its diagonal, roughly, that gives v a Cholesky factor when added. If that is zero, `factor` holds
/// the factor. `None` if not even the whole diagonal is enough. A row of zeros is left out.
fn least_shift(v: &[f64], factor: &mut Square) -> Option<f64> {
    let mut has_factor = |shift: f64| {
        factor.unpack(v);
        for j in 0..factor.order() {
            let column = factor.column_mut(j);
            column[j] = if column.iter().all(|&entry| entry == 0.0) { 1.0 } else { column[j] + shift * column[j] };
        }
        factor.factor(Par::Seq)
    };
    if has_factor(0.0) {
        return Some(0.0);
    }
    let (mut low, mut high) = (LEAST_SHIFT, 1.0);
    // Most matrices that are asked about miss the cone by rounding alone.
    if has_factor(SLIGHT) {
        high = SLIGHT;
    } else if !has_factor(high) {
        return None;
    }
    for _ in 0..SHIFT_BISECTIONS {
        let middle = (low * high).sqrt();
        *if has_factor(middle) { &mut high } else { &mut low } = middle;
    }
    Some(high)
}

pub(super) fn least_eigenvalue(v: &[f64]) -> f64 {
    Square::unpacked(v).eigenvalues(None, Par::Seq).map_or(f64::NAN, |values| values[0])
}

/// The square root of the unit of each entry on the diagonal. Entry (i, j) has the product of two of them for its unit.
fn row_units(units: &[f64]) -> Vec<f64> {
    diagonal(units).map(f64::sqrt).collect()
}

fn inverted(factors: &[f64]) -> Vec<f64> {
    factors.iter().map(|factor| factor.recip()).collect()
}

/// Makes v semidefinite. A zero on the diagonal clears its row, and then the negative eigenvalues are raised to zero.
pub(super) fn move_to_boundary(v: &mut [f64], units: &[f64]) {
    let (order, [mut matrix, mut vectors, mut work]) = (order_of(v.len()), [(); 3].map(|()| Square::default()));
    let is_zero = Vec::from_iter(diagonal(v).map(|entry| entry == 0.0));
    let clear = |v: &mut [f64]| {
        positions(order).zip(v).filter(|&((i, j), _)| is_zero[i] || is_zero[j]).for_each(|(_, entry)| *entry = 0.0);
    };
    clear(v);
    let mut shift = least_shift(v, &mut work);
    if shift.is_none_or(|shift| shift > SLIGHT) {
        let units = row_units(units);
        matrix.unpack(v);
        matrix.scale(&inverted(&units));
        let Some(values) = matrix.eigenvalues(Some(&mut vectors), Par::Seq) else { return v.fill(0.0) };
        // The smaller of the two parts has the smaller rounding.
        let keeps = -values[0] < values[order - 1];
        matrix.set_spectral(&vectors, values.iter().map(|&d| if keeps { -d } else { d }.max(0.0)), &mut work, Par::Seq);
        matrix.scale(&units);
        let mut part = vec![0.0; v.len()];
        matrix.pack(&mut part);
        v.iter_mut().zip(part).for_each(|(entry, part)| *entry = if keeps { *entry + part } else { part });
        clear(v);
        shift = least_shift(v, &mut work);
    }
    match shift {
        Some(shift) => (0..order).for_each(|i| v[place(i, i)] *= 1.0 + shift),
        None => v.fill(0.0),
    }
}

/// Entry (i, j) gets the mean of the logarithms of entries (i, i) and (j, j).
pub(super) fn tie_units(logarithms: &mut [f64]) {
    let halves = Vec::from_iter(diagonal(logarithms).map(|logarithm| 0.5 * logarithm));
    positions(halves.len()).zip(logarithms).for_each(|((i, j), logarithm)| *logarithm = halves[i] + halves[j]);
}

//! LDLᵀ of a dense panel: a square block on the diagonal with the rows below it, stored by columns.
//!
//! Heights are padded with zeros to whole chunks, so that no loop here has a remainder. Large products go to faer.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, MatRef, Par};

use super::Factored;
use super::workers::share;
use crate::scalar::{Real, Scalar};
use crate::vector::{sum, update_inline, vectorised, zeros};

const CHUNK: usize = 4;
/// Up to this width a panel is factored column by column; a wider one is halved.
const NARROW: usize = 16;
/// The most columns whose update is made in one product; it bounds the scratch space.
const DEPTH: usize = 256;
/// From this width a product is worth restricting to the lower triangle.
const TRIANGULAR: usize = 48;
/// In exact arithmetic no pivot is smaller than its floor. One under this share of it is all rounding.
const LOST_PIVOT: f64 = 0.01;
/// A lost pivot's size tells the noise in its column. Replaced by this multiple, it damps that noise.
const REPAIR: f64 = 1e3;

type Chunk<T> = [T; CHUNK];

pub(super) const fn padded(height: usize) -> usize {
    height.next_multiple_of(CHUNK)
}

/// The scratch space that [`factor`] needs.
pub(super) fn scratch_len(width: usize) -> usize {
    if width > NARROW { width * width.min(DEPTH) } else { 0 }
}

/// D, and the watch over its signs.
pub(super) struct Pivots<T> {
    /// The diagonal that was added to each column, with its sign.
    pub floors: Vec<T>,
    pub values: Vec<T>,
    pub inverses: Vec<T>,
    repaired: bool,
    kappa: f64,
}

impl<T: Scalar> Pivots<T> {
    pub fn new(size: usize) -> Self {
        Self {
            floors: zeros(size),
            values: zeros(size),
            inverses: zeros(size),
            repaired: false,
            kappa: crate::ipm::knob!("KAPPA", 8.0),
        }
    }

    /// Records column `j`'s pivot and returns its inverse. `mass` is the size of all that was summed into the pivot.
    ///
    /// The pivot is raised by the rounding error of that sum. Noise then never passes for curvature, which in a
    /// nearly singular block would make the later columns grow without bound.
    #[inline(always)]
    pub fn accept(&mut self, j: usize, pivot: T, mass: T) -> T {
        let floor = self.floors[j];
        let sign = if floor > T::zero() { T::one() } else { -T::one() };
        let mut size = sign * pivot + T::of(self.kappa * T::ROUNDOFF) * mass;
        if size < T::of(LOST_PIVOT) * floor.abs() {
            self.repaired = true;
            size = T::of(crate::ipm::knob!("REPAIR", REPAIR)) * pivot.abs().larger(floor.abs());
        }
        let inverse = sign / size;
        (self.values[j], self.inverses[j]) = (sign * size, inverse);
        inverse
    }

    /// The verdict on the pivots since the last one.
    pub fn verdict(&mut self) -> Factored {
        let finite = sum([&self.values, &self.inverses], |[pivot, inverse]| pivot * inverse).is_finite();
        match (finite, std::mem::take(&mut self.repaired)) {
            (false, _) => Factored::Failed,
            (true, true) => Factored::Repaired,
            (true, false) => Factored::Sound,
        }
    }
}

/// Replaces the lower part of `panel` by L, with zeros for its unit diagonal. Its columns are pivots `first..`.
/// `masses` has an entry for each row, and gains the size of what this panel subtracts from that row's diagonal.
pub(super) fn factor<T: Scalar>(
    panel: &mut [T],
    masses: &mut [T],
    pivots: &mut Pivots<T>,
    first: usize,
    scratch: &mut [T],
    par: Par,
) {
    factor_from(panel, masses, 0, pivots, first, scratch, par);
}

/// Factors the columns in `panel`, whose diagonal starts at row `top`.
fn factor_from<T: Scalar>(
    panel: &mut [T],
    masses: &mut [T],
    top: usize,
    pivots: &mut Pivots<T>,
    first: usize,
    scratch: &mut [T],
    par: Par,
) {
    let height = masses.len();
    let width = panel.len().checked_div(height).unwrap_or(0);
    if width <= NARROW {
        return vectorised!(factor_narrow(panel, masses, top, width, pivots, first));
    }
    let done = (width / 2).next_multiple_of(NARROW).min(DEPTH);
    let (left, right) = panel.split_at_mut(done * height);
    factor_from(left, masses, top, pivots, first, scratch, par);

    let (below, rest) = (top + done, width - done);
    let scaled = &mut scratch[..rest * done];
    for ((scaled, column), &pivot) in
        scaled.chunks_exact_mut(rest).zip(left.chunks(height)).zip(&pivots.values[first..])
    {
        update_inline(scaled, [&column[below..]], |_, [l]| l * pivot);
    }
    add_lower_product(
        MatMut::from_column_major_slice_mut(right, height, rest).subrows_mut(below, height - below),
        Accum::Add,
        MatRef::from_column_major_slice(left, height, done).subrows(below, height - below),
        MatRef::from_column_major_slice(scaled, rest, done),
        -T::one(),
        par,
    );
    factor_from(right, masses, below, pivots, first + done, scratch, par);
}

#[inline(always)]
fn factor_narrow<T: Scalar>(
    panel: &mut [T],
    masses: &mut [T],
    top: usize,
    width: usize,
    pivots: &mut Pivots<T>,
    first: usize,
) {
    let (height, mut weights) = (masses.len(), [T::zero(); NARROW]);
    for c in 0..width {
        let (row, start) = (top + c, (top + c) / CHUNK * CHUNK);
        let (earlier, column) = panel[..(c + 1) * height].split_at_mut(c * height);
        for (k, weight) in weights[..c].iter_mut().enumerate() {
            *weight = earlier[k * height + row] * pivots.values[first + k];
        }
        subtract_combination(column, earlier, start, &weights[..c]);
        let inverse = pivots.accept(first + c, column[row], masses[row]);
        for (chunk, mass) in
            column[start..].as_chunks_mut::<CHUNK>().0.iter_mut().zip(masses[start..].as_chunks_mut::<CHUNK>().0)
        {
            let scaled: Chunk<T> = std::array::from_fn(|lane| chunk[lane] * inverse);
            *mass = std::array::from_fn(|lane| mass[lane] + (chunk[lane] * scaled[lane]).abs());
            *chunk = scaled;
        }
        for lane in start..start + CHUNK {
            column[lane] = if lane <= row { T::zero() } else { column[lane] };
        }
    }
}

/// out[start..] −= Σ weights[k] · (column k)[start..], for columns as long as `out`.
#[inline(always)]
fn subtract_combination<T: Scalar>(out: &mut [T], columns: &[T], start: usize, weights: &[T]) {
    let (height, (groups, singles)) = (out.len(), weights.as_chunks::<CHUNK>());
    for (g, &weights) in groups.iter().enumerate() {
        subtract_group(&mut out[start..], group(columns, height, g * CHUNK, start), weights);
    }
    let (out, next) = (&mut out[start..], groups.len() * CHUNK);
    match *singles {
        [a] => subtract_group(out, group(columns, height, next, start), [a]),
        [a, b] => subtract_group(out, group(columns, height, next, start), [a, b]),
        [a, b, c] => subtract_group(out, group(columns, height, next, start), [a, b, c]),
        _ => {}
    }
}

/// `N` columns from number `first` on, each from row `start` down.
#[inline(always)]
fn group<T, const N: usize>(panel: &[T], height: usize, first: usize, start: usize) -> [&[Chunk<T>]; N] {
    std::array::from_fn(|k| panel[(first + k) * height..][start..height].as_chunks().0)
}

#[inline(always)]
fn subtract_group<T: Scalar, const N: usize>(out: &mut [T], columns: [&[Chunk<T>]; N], weights: [T; N]) {
    for (i, out) in out.as_chunks_mut::<CHUNK>().0.iter_mut().enumerate() {
        let mut total = *out;
        for k in 0..N {
            let chunk = columns[k][i];
            total = std::array::from_fn(|lane| total[lane] - weights[k] * chunk[lane]);
        }
        *out = total;
    }
}

/// Forward substitution: solves for the panel's own entries of `x` and subtracts their part from those below.
#[inline(always)]
pub(super) fn forward<T: Scalar>(panel: &[T], width: usize, x: &mut [T]) {
    for first in (0..width).step_by(CHUNK) {
        match width - first {
            1 => forward_group::<T, 1>(panel, first, x),
            2 => forward_group::<T, 2>(panel, first, x),
            3 => forward_group::<T, 3>(panel, first, x),
            _ => forward_group::<T, CHUNK>(panel, first, x),
        }
    }
}

#[inline(always)]
fn forward_group<T: Scalar, const N: usize>(panel: &[T], first: usize, x: &mut [T]) {
    let columns = group::<T, N>(panel, x.len(), first, first);
    let mut solved: [T; N] = std::array::from_fn(|k| x[first + k]);
    for k in 0..N {
        for later in k + 1..N {
            solved[later] -= columns[k][0][later] * solved[k];
        }
    }
    subtract_group(&mut x[first..], columns, solved);
}

/// Backward substitution: solves for the panel's own entries of `x`, given those below.
#[inline(always)]
pub(super) fn backward<T: Scalar>(panel: &[T], width: usize, x: &mut [T]) {
    for first in (0..width.div_ceil(CHUNK)).rev().map(|group| group * CHUNK) {
        match width - first {
            1 => backward_group::<T, 1>(panel, first, x),
            2 => backward_group::<T, 2>(panel, first, x),
            3 => backward_group::<T, 3>(panel, first, x),
            _ => backward_group::<T, CHUNK>(panel, first, x),
        }
    }
}

#[inline(always)]
fn backward_group<T: Scalar, const N: usize>(panel: &[T], first: usize, x: &mut [T]) {
    let columns = group::<T, N>(panel, x.len(), first, first);
    let known = x[first..].as_chunks_mut::<CHUNK>().0;
    let mut sums = [[T::zero(); CHUNK]; N];
    for i in (1..known.len()).rev() {
        for k in 0..N {
            let chunk = columns[k][i];
            sums[k] = std::array::from_fn(|lane| sums[k][lane] + chunk[lane] * known[i][lane]);
        }
    }
    let mut head = known[0];
    for k in (0..N).rev() {
        let [a, b, c, d] = sums[k];
        head[k] -= (a + c) + (b + d);
        for later in (k + 1..CHUNK).rev() {
            head[k] -= columns[k][0][later] * head[later];
        }
    }
    known[0] = head;
}

/// out (+)= factor · left · rightᵀ, where only the part of `out` on and below its diagonal matters.
pub(super) fn add_lower_product<T: Scalar>(
    out: MatMut<'_, T>,
    accum: Accum,
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
    factor: T,
    par: Par,
) {
    let (width, depth) = right.shape();
    let square = if width < TRIANGULAR { 0 } else { width };
    let ((out_top, out_rest), (left_top, left_rest)) = (out.split_at_row_mut(square), left.split_at_row(square));
    if square > 0 {
        let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        let par = share(par, square * square * depth / 2);
        triangular::matmul(out_top, lower, accum, left_top, whole, right.transpose(), whole, factor, par);
    }
    matmul(out_rest, accum, left_rest, right.transpose(), factor, share(par, left_rest.nrows() * width * depth));
}

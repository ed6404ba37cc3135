//! The dense LDLᵀ factorisation, without pivoting, of a panel: a square block on the diagonal and the rows below it.
//!
//! ```text
//! [ A₁₁ ]   [ L₁₁ ]
//! [ A₂₁ ] = [ L₂₁ ] D L₁₁ᵀ
//! ```
//!
//! A wide panel is cut in two. The left part is factored, the right part is replaced by its Schur complement in one
//! matrix product, and is then factored in turn. A narrow panel is factored column by column. Panels are stored by
//! columns, padded as [`simd`](super::simd) requires.

use std::ops::Range;
use std::sync::Mutex;

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, MatRef, Par};

use super::Factored;
use super::simd::{LANES, Vector, by_group_size, dot_group, group, subtract_combination, subtract_group};
use crate::linalg::vector::{keep_loop, product, sum, update_inline, vectorised, zeros};
use crate::linalg::{Real, Scalar};
use crate::settings::Deadline;
use crate::threads::{each, share, take};

/// Up to this width, factoring column by column is faster than calling a matrix product.
const NARROW: usize = 16;
/// Above this height matrix products pay off sooner, so only half that width counts as narrow.
const TALL: usize = 128;
/// The most columns whose update is made in one product. Blocks twice as wide were 7% slower on large matrices.
const BLOCK: usize = 128;
/// From this width, computing only a product's lower triangle saves more than the second call costs.
const TRIANGULAR: usize = 48;
/// A product of more multiplications than this is made in pieces, so that the deadline can stop it between them.
const LONGEST_PRODUCT: usize = 1 << 31;
/// The columns and the inner dimension of such a piece: enough for the product to run at full speed.
const PIECE_WIDTH: usize = 512;
const PIECE_DEPTH: usize = 256;
/// A pivot's rounding error is taken to be this many roundoffs of the magnitude of its terms.
const PIVOT_ROUNDOFFS: f64 = 8.0;
/// In exact arithmetic no pivot is smaller than its regularisation. One under this share of it is lost to rounding.
const LOST_PIVOT: f64 = 0.01;
/// A lost pivot is about as large as the rounding errors in its column. This multiple replaces it, and damps them.
const REPAIR_FACTOR: f64 = 1e3;
/// A multiplication in a matrix product is about this many times as fast as one in a solve, which waits for memory.
pub(super) const PRODUCT_SPEEDUP: f64 = 4.0;

/// The length of the workspace that [`factor`] needs.
pub(super) fn workspace_len(width: usize) -> usize {
    if width <= NARROW / 2 { 0 } else { width * left_width(width).min(width) }
}

/// Where a wide panel is cut.
fn left_width(width: usize) -> usize {
    (width / 2).next_multiple_of(NARROW / 2).min(BLOCK)
}

/// The threads that a factorisation may use, and the time by which it must end.
#[derive(Clone, Copy)]
pub(super) struct Budget<'a> {
    pub par: Par,
    pub deadline: &'a Deadline,
}

impl Budget<'_> {
    pub fn sequential(self) -> Self {
        Self { par: Par::Seq, ..self }
    }
}

/// The diagonal D of the factorisation. A pivot of the wrong sign is replaced, which is dynamic regularisation.
pub(super) struct Pivots<T> {
    /// What was added to each diagonal entry of the matrix. Its sign is the one that the column's pivot must have.
    pub regularisation: Vec<T>,
    pub values: Vec<T>,
    pub inverses: Vec<T>,
    repaired: bool,
}

impl<T: Scalar> Pivots<T> {
    pub fn new(size: usize) -> Self {
        Self { regularisation: zeros(size), values: zeros(size), inverses: zeros(size), repaired: false }
    }

    /// Records column `j`'s pivot and returns its inverse. `magnitude` is the sum of the absolute values of the terms
    /// that were subtracted from the diagonal entry.
    ///
    /// The pivot is enlarged by the rounding error of those terms. Otherwise rounding could leave a tiny pivot in a
    /// nearly singular block, and the later columns would grow without bound.
    #[inline(always)]
    pub fn accept(&mut self, j: usize, pivot: T, magnitude: T) -> T {
        let least = self.regularisation[j];
        let sign = if least > T::zero() { T::one() } else { -T::one() };
        let mut size = sign * pivot + T::of(PIVOT_ROUNDOFFS * T::ROUNDOFF) * magnitude;
        if size < T::of(LOST_PIVOT) * least.abs() {
            self.repaired = true;
            size = T::of(REPAIR_FACTOR) * pivot.abs().larger(least.abs());
        }
        let inverse = sign / size;
        (self.values[j], self.inverses[j]) = (sign * size, inverse);
        inverse
    }

    /// Takes over the pivots that `other` accepted in these `columns`.
    pub fn adopt(&mut self, other: &mut Self, columns: Range<usize>) {
        self.values[columns.clone()].copy_from_slice(&other.values[columns.clone()]);
        self.inverses[columns.clone()].copy_from_slice(&other.inverses[columns]);
        self.repaired |= std::mem::take(&mut other.repaired);
    }

    /// How the factorisation since the last call went. It has failed if the deadline cut any of its work short.
    pub fn status(&mut self, deadline: &Deadline) -> Factored {
        let finite = sum([&self.values, &self.inverses], |[pivot, inverse]| pivot * inverse).is_finite();
        match (finite && !deadline.was_seen(), std::mem::take(&mut self.repaired)) {
            (false, _) => Factored::Failed,
            (true, true) => Factored::Repaired,
            (true, false) => Factored::Sound,
        }
    }
}

/// Replaces the lower part of `panel` by L, with zeros in place of its unit diagonal. Its pivots are numbered from
/// `first`. `magnitudes` has an entry for each row, which gains the absolute values of the terms that this panel
/// subtracts from that row's diagonal entry.
pub(super) fn factor<T: Scalar>(
    panel: &mut [T],
    magnitudes: &mut [T],
    pivots: &mut Pivots<T>,
    first: usize,
    workspace: &mut [T],
    budget: Budget<'_>,
) {
    if budget.par.degree() > 1 && panel.len() > 2 * BLOCK * magnitudes.len() {
        factor_looking_ahead(panel, magnitudes, pivots, first, workspace, budget);
    } else {
        factor_from(panel, magnitudes, 0, pivots, first, workspace, budget);
    }
}

/// Threads share a wide panel by strips of columns. Factoring a strip is work for one, so that thread updates the next
/// strip first, and factors it while the others update the rest.
fn factor_looking_ahead<T: Scalar>(
    panel: &mut [T],
    magnitudes: &mut [T],
    pivots: &mut Pivots<T>,
    first: usize,
    workspace: &mut [T],
    budget: Budget<'_>,
) {
    let (height, alone) = (magnitudes.len(), budget.sequential());
    let (mut left, mut right) = panel.split_at_mut(BLOCK * height);
    factor_from(left, magnitudes, 0, pivots, first, workspace, budget);
    for top in (BLOCK..).step_by(BLOCK) {
        if right.is_empty() || budget.deadline.has_passed() {
            return;
        }
        let rest = right.len() / height;
        let (scaled, workspace) = workspace.split_at_mut(rest * BLOCK);
        let scaled = scale_rows(left, height, top..top + rest, &pivots.values[first + top - BLOCK..], scaled);
        let columns = MatRef::from_column_major_slice(left, height, BLOCK);
        let update = |strip: &mut [T], row: usize, budget| {
            let width = strip.len() / height;
            let out = MatMut::from_column_major_slice_mut(strip, height, width).subrows_mut(row, height - row);
            let (left, right) = (columns.subrows(row, height - row), scaled.subrows(row - top, width));
            add_lower_product(out, Accum::Add, left, right, -T::one(), budget);
        };
        let (next, later) = right.split_at_mut(rest.min(BLOCK) * height);
        let budget_of_next = if later.is_empty() { budget } else { alone };
        let ahead = Mutex::new(Some(|| {
            update(next, top, budget_of_next);
            factor_from(next, magnitudes, top, pivots, first + top, workspace, budget_of_next);
        }));
        let strips = Mutex::new(later.chunks_mut(BLOCK * height).zip((top + BLOCK..).step_by(BLOCK)));
        each(&mut vec![(); budget.par.degree()], |()| {
            take(&ahead, Option::take).into_iter().for_each(|mut work| work());
            while let Some((strip, row)) = take(&strips, Iterator::next) {
                update(strip, row, alone);
            }
        });
        (left, right) = (next, later);
    }
}

/// Writes these `rows` of the finished `columns`, times their pivots, into `out`.
fn scale_rows<'o, T: Scalar>(
    columns: &[T],
    height: usize,
    rows: Range<usize>,
    pivots: &[T],
    out: &'o mut [T],
) -> MatRef<'o, T> {
    for ((out, column), &pivot) in out.chunks_exact_mut(rows.len()).zip(columns.chunks(height)).zip(pivots) {
        update_inline(out, [&column[rows.start..]], |_, [l]| l * pivot);
    }
    MatRef::from_column_major_slice(out, rows.len(), out.len() / rows.len())
}

/// Factors the columns in `panel`, whose diagonal starts at row `top`.
fn factor_from<T: Scalar>(
    panel: &mut [T],
    magnitudes: &mut [T],
    top: usize,
    pivots: &mut Pivots<T>,
    first: usize,
    workspace: &mut [T],
    budget: Budget<'_>,
) {
    let height = magnitudes.len();
    let width = panel.len().checked_div(height).unwrap_or(0);
    if width <= if height - top > TALL { NARROW / 2 } else { NARROW } {
        return vectorised!(factor_narrow(panel, magnitudes, top, width, pivots, first));
    }
    let done = left_width(width);
    let (left, right) = panel.split_at_mut(done * height);
    factor_from(left, magnitudes, top, pivots, first, workspace, budget);

    let (below, rest) = (top + done, width - done);
    let scaled = scale_rows(left, height, below..below + rest, &pivots.values[first..], &mut workspace[..rest * done]);
    add_lower_product(
        MatMut::from_column_major_slice_mut(right, height, rest).subrows_mut(below, height - below),
        Accum::Add,
        MatRef::from_column_major_slice(left, height, done).subrows(below, height - below),
        scaled,
        -T::one(),
        budget,
    );
    if !budget.deadline.was_seen() {
        factor_from(right, magnitudes, below, pivots, first + done, workspace, budget);
    }
}

/// Left-looking: each column first receives the updates of all earlier ones, and is then divided by its pivot.
#[inline(always)]
fn factor_narrow<T: Scalar>(
    panel: &mut [T],
    magnitudes: &mut [T],
    top: usize,
    width: usize,
    pivots: &mut Pivots<T>,
    first: usize,
) {
    let (height, mut weights) = (magnitudes.len(), [T::zero(); NARROW]);
    for c in 0..width {
        let (row, start) = (top + c, (top + c) / LANES * LANES);
        let (earlier, column) = panel[..(c + 1) * height].split_at_mut(c * height);
        for (k, weight) in weights[..c].iter_mut().enumerate() {
            *weight = earlier[k * height + row] * pivots.values[first + k];
        }
        subtract_combination(column, earlier, start, &weights[..c]);
        let inverse = pivots.accept(first + c, column[row], magnitudes[row]);
        for (vector, magnitude) in
            column[start..].as_chunks_mut::<LANES>().0.iter_mut().zip(magnitudes[start..].as_chunks_mut::<LANES>().0)
        {
            let scaled: Vector<T> = std::array::from_fn(|lane| vector[lane] * inverse);
            *magnitude = std::array::from_fn(|lane| magnitude[lane] + (vector[lane] * scaled[lane]).abs());
            *vector = scaled;
            keep_loop();
        }
        for (lane, entry) in (start..).zip(&mut column[start..start + LANES]) {
            *entry = if lane <= row { T::zero() } else { *entry };
        }
    }
}

/// Replaces `x`, which is padded with zeros, by (LDLᵀ)⁻¹x for a square `panel`.
#[inline(always)]
pub(super) fn solve<T: Scalar>(panel: &[T], pivots: &Pivots<T>, x: &mut [T]) {
    let width = pivots.inverses.len();
    forward(panel, width, x);
    update_inline(&mut x[..width], [&pivots.inverses], |x, [inverse]| x * inverse);
    backward(panel, width, x);
}

/// Forward substitution: x₁ ← L₁₁⁻¹x₁, and then x₂ ← x₂ − L₂₁x₁.
#[inline(always)]
pub(super) fn forward<T: Scalar>(panel: &[T], width: usize, x: &mut [T]) {
    for first in (0..width).step_by(LANES) {
        by_group_size!(width - first, N => forward_group::<T, N>(panel, first, x));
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

/// Back substitution: x₁ ← L₁₁⁻ᵀ(x₁ − L₂₁ᵀx₂).
#[inline(always)]
pub(super) fn backward<T: Scalar>(panel: &[T], width: usize, x: &mut [T]) {
    for first in (0..width.div_ceil(LANES)).rev().map(|group| group * LANES) {
        by_group_size!(width - first, N => backward_group::<T, N>(panel, first, x));
    }
}

#[inline(always)]
fn backward_group<T: Scalar, const N: usize>(panel: &[T], first: usize, x: &mut [T]) {
    let columns = group::<T, N>(panel, x.len(), first, first);
    let known = x[first..].as_chunks_mut::<LANES>().0;
    let (dots, mut head) = (dot_group(columns, known, 1), known[0]);
    for k in (0..N).rev() {
        head[k] -= dots[k];
        for later in (k + 1..LANES).rev() {
            head[k] -= columns[k][0][later] * head[later];
        }
    }
    known[0] = head;
}

/// out (+)= factor · left · rightᵀ, on and below the diagonal of `out`. Entries above it may change too. If the
/// deadline passes, the result is incomplete.
pub(super) fn add_lower_product<T: Scalar>(
    mut out: MatMut<'_, T>,
    accum: Accum,
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
    factor: T,
    Budget { par, deadline }: Budget<'_>,
) {
    let (height, (width, depth)) = (out.nrows(), right.shape());
    let work = (height * width).saturating_mul(depth);
    if work <= LONGEST_PRODUCT {
        if !deadline.stops(work) {
            add_piece(out, accum, left, right, factor, par);
        }
        return;
    }
    let spans = |all: usize, step: usize| (0..all).step_by(step).map(move |first| first..all.min(first + step));
    for (inner, columns) in spans(depth, PIECE_DEPTH)
        .flat_map(|inner| spans(width, PIECE_WIDTH).map(move |columns| (inner.clone(), columns)))
    {
        if deadline.has_passed() {
            return;
        }
        let (rows, accum) = (columns.start..height, if inner.start == 0 { accum } else { Accum::Add });
        let out = out.as_mut().get_mut(rows.clone(), columns.clone());
        add_piece(out, accum, left.get(rows, inner.clone()), right.get(columns, inner), factor, par);
    }
}

fn add_piece<T: Scalar>(
    out: MatMut<'_, T>,
    accum: Accum,
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
    factor: T,
    par: Par,
) {
    let (width, depth) = right.shape();
    let square = if T::IS_NATIVE_F64 && width >= TRIANGULAR { width } else { 0 };
    let ((out_top, out_rest), (left_top, left_rest)) = (out.split_at_row_mut(square), left.split_at_row(square));
    // The constant keeps this product from being compiled for double-double.
    if const { T::IS_NATIVE_F64 } && square > 0 {
        let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        let par = share(par, square * square * depth / 2);
        triangular::matmul(out_top, lower, accum, left_top, whole, right.transpose(), whole, factor, par);
    }
    product(out_rest, accum, left_rest, right.transpose(), factor, share(par, left_rest.nrows() * width * depth));
}

//! Dense symmetric matrices, and their packed form.
//!
//! A packed matrix is its lower triangle row by row, with the entries off the diagonal times √2. The dot product of two
//! packed matrices is then the trace of their product. That order is also the upper triangle column by column, so the
//! functions here work on upper triangles.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd::{self, ComputeEigenvectors, SelfAdjointEvdParams};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Auto, ColMut, MatMut, MatRef, Par, Spec};

use super::vector::{product, update_inline, vectorised};

/// With fewer nonzero entries than this share, a product is quicker entry by entry than by a dense kernel.
const SPARSE: f64 = 0.12;
/// Eigenvectors are found by divide and conquer from this order on. faer's own 128 takes up to three times as long.
const DIVIDED: usize = 32;
/// A transposition goes by tiles of this order, which stay in the cache.
const TILE: usize = 16;

/// The length of a packed matrix.
pub(crate) const fn packed_len(order: usize) -> usize {
    order * (order + 1) / 2
}

/// The order of a packed matrix of this length, rounded down if there is none.
pub(crate) const fn order_of(len: usize) -> usize {
    ((8 * len as u128 + 1).isqrt() as usize - 1) / 2
}

/// The place of entry (i, j) in a packed matrix.
pub(crate) fn place(i: usize, j: usize) -> usize {
    packed_len(i.max(j)) + i.min(j)
}

/// The row and the column of each place, the row never the lesser.
pub(crate) fn positions(order: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..order).flat_map(|i| (0..=i).map(move |j| (i, j)))
}

/// The row and the column of one place.
pub(crate) fn position(place: usize) -> (usize, usize) {
    let row = order_of(place);
    (row, place - packed_len(row))
}

/// What packing multiplies entry (i, j) by.
pub(crate) fn weight(i: usize, j: usize) -> f64 {
    if i == j { 1.0 } else { SQRT_2 }
}

/// The diagonal of a packed matrix.
pub(crate) fn diagonal(packed: &[f64]) -> impl Iterator<Item = f64> + Clone {
    (0..order_of(packed.len())).map(|i| packed[place(i, i)])
}

/// A square matrix, stored by columns with no padding.
#[derive(Clone, Debug, Default)]
pub(crate) struct Square {
    order: usize,
    entries: Vec<f64>,
}

impl Square {
    pub fn zeros(order: usize) -> Self {
        Self { order, entries: vec![0.0; order * order] }
    }

    pub fn unpacked(packed: &[f64]) -> Self {
        let mut matrix = Self::default();
        matrix.unpack(packed);
        matrix
    }

    pub fn order(&self) -> usize {
        self.order
    }

    /// Changes the order, and leaves the entries meaningless. Room for one matrix so serves all smaller ones.
    pub fn reshape(&mut self, order: usize) -> &mut Self {
        self.order = order;
        if self.entries.len() < order * order {
            self.entries.resize(order * order, 0.0);
        }
        self
    }

    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(self.entries(), self.order, self.order)
    }

    pub fn view_mut(&mut self) -> MatMut<'_, f64> {
        let order = self.order;
        MatMut::from_column_major_slice_mut(self.entries_mut(), order, order)
    }

    pub fn entries(&self) -> &[f64] {
        &self.entries[..self.order * self.order]
    }

    pub fn entries_mut(&mut self) -> &mut [f64] {
        &mut self.entries[..self.order * self.order]
    }

    #[inline(always)]
    pub fn column(&self, j: usize) -> &[f64] {
        &self.entries[j * self.order..][..self.order]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.entries[j * self.order..][..self.order]
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.reshape(other.order).entries_mut().copy_from_slice(other.entries());
    }

    pub fn transpose_from(&mut self, other: &Self) {
        let n = self.reshape(other.order).order;
        for first in (0..n).step_by(TILE) {
            for i in 0..n {
                (first..n.min(first + TILE)).for_each(|j| self.entries[i * n + j] = other.entries[j * n + i]);
            }
        }
    }

    /// Copies the upper triangle into the lower one.
    pub fn mirror(&mut self) {
        let n = self.order;
        for first in (0..n).step_by(TILE) {
            for i in 0..n.min(first + TILE) {
                (first.max(i + 1)..n.min(first + TILE)).for_each(|j| self.entries[i * n + j] = self.entries[j * n + i]);
            }
        }
    }

    pub fn unpack(&mut self, packed: &[f64]) {
        for j in 0..self.reshape(order_of(packed.len())).order {
            let (column, packed) = (self.column_mut(j), &packed[packed_len(j)..]);
            update_inline(&mut column[..j], [packed], |_, [entry]| FRAC_1_SQRT_2 * entry);
            column[j] = packed[j];
        }
        self.mirror();
    }

    /// Reads only the upper triangle.
    pub fn pack(&self, packed: &mut [f64]) {
        for j in 0..self.order {
            let (column, packed) = (self.column(j), &mut packed[packed_len(j)..]);
            update_inline(&mut packed[..j], [column], |_, [entry]| SQRT_2 * entry);
            packed[j] = column[j];
        }
    }

    /// Multiplies entry (i, j) by `factors[i]` and by `factors[j]`.
    pub fn scale(&mut self, factors: &[f64]) {
        for (j, &own) in factors.iter().enumerate() {
            update_inline(self.column_mut(j), [factors], |entry, [other]| entry * (own * other));
        }
    }

    /// Multiplies each column by its factor.
    pub fn scale_columns(&mut self, factors: impl Iterator<Item = f64>) {
        for (j, factor) in factors.enumerate() {
            self.column_mut(j).iter_mut().for_each(|entry| *entry *= factor);
        }
    }

    pub fn set_product(&mut self, left: MatRef<'_, f64>, right: MatRef<'_, f64>, par: Par) {
        product(self.reshape(left.nrows()).view_mut(), Accum::Replace, left, right, 1.0, par);
    }

    /// [`set_product`](Self::set_product) for a symmetric result, of which only the upper triangle is written.
    pub fn set_upper_product(&mut self, left: MatRef<'_, f64>, right: MatRef<'_, f64>, par: Par) {
        let whole = BlockStructure::Rectangular;
        self.set_structured_product(BlockStructure::TriangularUpper, (left, whole), (right, whole), par);
    }

    /// A product that reads and writes only these parts of the three matrices.
    pub fn set_structured_product(
        &mut self,
        part: BlockStructure,
        (left, left_part): (MatRef<'_, f64>, BlockStructure),
        (right, right_part): (MatRef<'_, f64>, BlockStructure),
        par: Par,
    ) {
        let out = self.reshape(left.nrows()).view_mut();
        triangular::matmul(out, part, Accum::Replace, left, left_part, right, right_part, 1.0, par);
    }

    /// Sets the upper triangle to F V Fᵀ, for a packed V.
    pub fn set_congruence(&mut self, f: &Self, packed: &[f64], work: &mut Self, par: Par) {
        let nonzeros = vectorised!(packed.iter().filter(|&&entry| entry != 0.0).count());
        if nonzeros as f64 > SPARSE * packed.len() as f64 {
            self.unpack(packed);
            work.set_product(f.view(), self.view(), par);
        } else {
            work.reshape(f.order).entries_mut().fill(0.0);
            vectorised! {
                for i in 0..f.order {
                    for (j, &entry) in packed[packed_len(i)..][..=i].iter().enumerate().filter(|(_, a)| **a != 0.0) {
                        let entry = entry * if i == j { 0.5 } else { FRAC_1_SQRT_2 };
                        update_inline(work.column_mut(j), [f.column(i)], |sum, [f]| sum + entry * f);
                        update_inline(work.column_mut(i), [f.column(j)], |sum, [f]| sum + entry * f);
                    }
                }
            }
        }
        self.set_upper_product(work.view(), f.view().transpose(), par);
    }

    /// Replaces the lower triangle by its Cholesky factor, and says whether there is one.
    pub fn factor(&mut self, par: Par) -> bool {
        let mut memory = MemBuffer::new(llt::cholesky_in_place_scratch::<f64>(self.order, par, Spec::default()));
        let stack = MemStack::new(&mut memory);
        llt::cholesky_in_place(self.view_mut(), Default::default(), par, stack, Spec::default()).is_ok()
    }

    /// The eigenvalues in rising order, and the eigenvectors if there is room for them. It reads the upper triangle.
    /// `None` if an entry is not finite.
    pub fn eigenvalues(&self, vectors: Option<&mut Self>, par: Par) -> Option<Vec<f64>> {
        let (n, mut values) = (self.order, vec![0.0; self.order]);
        (0..n).all(|j| self.column(j)[..=j].iter().all(|entry| entry.is_finite())).then_some(())?;
        let wanted = if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
        let params = Spec::new(SelfAdjointEvdParams { recursion_threshold: DIVIDED, ..Auto::<f64>::auto() });
        let mut memory = MemBuffer::new(evd::self_adjoint_evd_scratch::<f64>(n, wanted, par, params));
        let (diagonal, vectors) =
            (ColMut::from_slice_mut(&mut values).as_diagonal_mut(), vectors.map(|own| own.reshape(n).view_mut()));
        evd::self_adjoint_evd(self.view().transpose(), diagonal, vectors, par, MemStack::new(&mut memory), params)
            .ok()?;
        values.iter().all(|value| value.is_finite()).then_some(values)
    }

    /// Sets the upper triangle to Q diag(`values`) Qᵀ, where Q holds the `vectors`.
    pub fn set_spectral(&mut self, vectors: &Self, values: impl Iterator<Item = f64>, work: &mut Self, par: Par) {
        work.copy_from(vectors);
        work.scale_columns(values);
        self.set_upper_product(work.view(), vectors.view().transpose(), par);
    }
}

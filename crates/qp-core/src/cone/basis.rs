//! A basis B for the cones' variables, in which their scaling is diagonal:
//!
//! ```text
//! Δx = B Δξ,      Bᵀ W B = diag(weights) + (for each long cone) weight · rrᵀ.
//! ```
//!
//! Near the boundary W has eigenvalues of size μ and 1/μ, so as a dense matrix it would lose the small ones to rounding
//! from μ = 1e-8 on. The weights keep them all. A long cone changes only its first two basis vectors, and its term
//! rrᵀ is one more row of the Newton system, so it adds no fill.
//!
//! A semidefinite cone keeps its variables as they are, and hands over W as a [`Congruence`].

use std::array::from_fn;
use std::ops::Range;
use std::sync::Arc;

use super::Block;
use crate::linalg::Scalar;
use crate::linalg::symmetric::{Square, diagonal};
use crate::linalg::vector::{dot as product, update};

/// The most entries of a cone that gets a dense basis.
pub(super) const LONGEST_DENSE: usize = 6;

/// The basis of all cones of a problem. Its rows and columns are numbered like the problem's constraints.
#[derive(Clone, Debug, Default)]
pub struct Basis {
    blocks: Arc<[Block]>,
    /// Each cone's B and B⁻¹, column by column. A long cone keeps only the first two columns; the rest are the identity's.
    pub(crate) forward: Vec<f64>,
    inverse: Vec<f64>,
    /// Each variable's entry in its cone's spare row r.
    pub(crate) spare: Vec<f64>,
    /// The weight of each basis vector and of each spare row.
    pub(crate) weights: Vec<f64>,
    /// Where each cone's columns start.
    starts: Vec<usize>,
    /// One for each cone, as far as the last semidefinite one. There are none in the standard basis.
    pub(crate) congruences: Vec<Congruence>,
}

/// The scaling of a semidefinite cone, W(V) = FᵀF V FᵀF, with the inverse W⁻¹(V) = EᵀE V EᵀE.
///
/// Its variables' weights are only W's typical size. A diagonal that differs from them scales all of W.
#[derive(Clone, Debug, Default)]
pub(crate) struct Congruence {
    /// F and E.
    pub factors: [Square; 2],
    /// About the least and the greatest eigenvalue of W, in natural units.
    pub extremes: [f64; 2],
}

/// One cone's part of a [`Basis`], to be written.
pub(super) struct ConeBasis<'a> {
    forward: &'a mut [f64],
    inverse: &'a mut [f64],
    spare: &'a mut [f64],
    weights: &'a mut [f64],
    congruence: Option<&'a mut Congruence>,
    units: &'a [f64],
    block: &'a Block,
}

fn kept_columns(block: &Block) -> usize {
    match block.spare_row {
        Some(_) => 2,
        None if block.is_semidefinite() => 0,
        None => block.span.len(),
    }
}

/// Runs `$dense` with the constant `$n` set to the cone's size, so that its loops unroll, or else `$long`.
macro_rules! by_size {
    ($block:expr, $n:ident => $dense:expr, $long:expr) => {
        by_size!($block, $n => $dense, $long; 1 2 3 4 5 6)
    };
    ($block:expr, $n:ident => $dense:expr, $long:expr; $($size:literal)*) => {{
        const { assert!(LONGEST_DENSE == [$($size),*].len()) };
        match $block.span.len() {
            $($size => {
                const $n: usize = $size;
                $dense
            })*
            _ => $long,
        }
    }};
}

impl Basis {
    /// The standard basis, for a problem with this many variables and rows together.
    pub(crate) fn new(blocks: &Arc<[Block]>, size: usize) -> Self {
        let (size, mut end) = (if blocks.is_empty() { 0 } else { size }, 0);
        let start = |block: &Block| {
            let start = end;
            end += kept_columns(block) * block.span.len();
            start
        };
        let starts = blocks.iter().map(start).collect();
        let [forward, inverse, spare, weights] = [end, end, size, size].map(|length| vec![0.0; length]);
        let mut basis =
            Self { blocks: blocks.clone(), forward, inverse, spare, weights, starts, congruences: Vec::new() };
        basis.reset();
        basis
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Each cone that is not semidefinite, and where its columns start.
    pub(crate) fn cones(&self) -> impl Iterator<Item = (&Block, usize)> {
        self.blocks.iter().zip(self.starts.iter().copied()).filter(|(block, _)| !block.is_semidefinite())
    }

    /// The variables of each cone that has a [`Congruence`].
    pub(crate) fn matrices(&self) -> impl Iterator<Item = Range<usize>> {
        let scaled = self.blocks[..self.congruences.len()].iter();
        scaled.filter(|block| block.is_semidefinite()).map(|block| block.span.clone())
    }

    /// The variables of all cones.
    pub(crate) fn variables(&self) -> impl Iterator<Item = usize> {
        self.blocks.iter().flat_map(|block| block.span.clone())
    }

    /// Goes back to the standard basis.
    pub(crate) fn reset(&mut self) {
        self.congruences.clear();
        [&mut self.forward, &mut self.inverse, &mut self.spare].into_iter().for_each(|part| part.fill(0.0));
        for (block, &start) in self.blocks.iter().zip(&self.starts) {
            for k in (start..).step_by(block.span.len() + 1).take(kept_columns(block)) {
                (self.forward[k], self.inverse[k]) = (1.0, 1.0);
            }
        }
    }

    pub(super) fn of_cone<'a>(&'a mut self, number: usize, block: &'a Block, units: &'a [f64]) -> ConeBasis<'a> {
        let Self { forward, inverse, spare, weights, starts, congruences, .. } = self;
        if block.is_semidefinite() && congruences.len() <= number {
            congruences.resize_with(number + 1, Congruence::default);
        }
        let [forward, inverse] = [forward, inverse].map(|columns| &mut columns[starts[number]..]);
        ConeBasis { forward, inverse, spare, weights, congruence: congruences.get_mut(number), units, block }
    }

    /// v = B v: a change of the variables, from its coordinates.
    pub(crate) fn expand<T: Scalar>(&self, v: &mut [T]) {
        for (block, start) in self.cones() {
            let (b, v) = (&self.forward[start..], &mut v[block.span.clone()]);
            by_size!(block, N => {
                let (b, old) = (&b[..N * N], read::<T, N>(v));
                (0..N).for_each(|i| v[i] = T::of((0..N).map(|j| b[j * N + i] * old[j]).sum()));
            }, {
                let ([first, second], size) = ([v[0], v[1]], v.len());
                (0..2).for_each(|i| v[i] = T::of(b[size + i]) * second);
                v.iter_mut().zip(b).for_each(|(v, &b)| *v += T::of(b) * first);
            });
        }
    }

    /// v = Bᵀ v: a gradient's coordinates.
    pub(crate) fn project<T: Scalar>(&self, v: &mut [T]) {
        for (block, start) in self.cones() {
            let (b, v) = (&self.forward[start..], &mut v[block.span.clone()]);
            by_size!(block, N => {
                let (b, old) = (&b[..N * N], read::<T, N>(v));
                (0..N).for_each(|j| v[j] = T::of(dot(&b[j * N..], &old)));
            }, {
                (v[0], v[1]) = (T::of(dot(b, v)), T::of(dot(&b[v.len()..], &v[..2])));
            });
        }
    }

    /// out −= W Δx, from a solution of the Newton system: the coordinates of Δx, and then the rows' multipliers.
    pub(crate) fn subtract_weighted<T: Scalar>(&self, solution: &[T], out: &mut [f64]) {
        for (block, start) in self.cones() {
            let (inverse, span) = (&self.inverse[start..], block.span.clone());
            let (x, weights, out) = (&solution[span.clone()], &self.weights[span.clone()], &mut out[span.clone()]);
            by_size!(block, N => {
                let (inverse, weighted) = (&inverse[..N * N], from_fn::<_, N, _>(|i| weights[i] * x[i].to_f64()));
                (0..N).for_each(|j| out[j] -= dot(&inverse[j * N..], &weighted));
            }, {
                let (y, mut heads) = (block.spare_row.map_or(0.0, |row| solution[row].to_f64()), [0.0; 2]);
                for (i, r) in self.spare[span].iter().enumerate() {
                    let weighted = weights[i] * x[i].to_f64() + r * y;
                    heads = [heads[0] + inverse[i] * weighted, heads[1] + inverse[x.len() + i] * weighted];
                    out[i] -= if i < 2 { 0.0 } else { weighted };
                }
                (0..2).for_each(|j| out[j] -= heads[j]);
            });
        }
    }

    /// Adds the spare rows' products with a vector of the Newton system: to Jᵀy, and to the rows' part of `image`.
    pub(crate) fn add_spare_rows<T: Scalar>(&self, vector: &[T], jty: &mut [T], image: &mut [T]) {
        for (span, row) in self.blocks.iter().filter_map(|block| Some((block.span.clone(), block.spare_row?))) {
            image[row] += T::of(dot(&self.spare[span.clone()], &vector[span.clone()]));
            span.for_each(|j| jty[j] += T::of(self.spare[j]) * vector[row]);
        }
    }
}

#[inline(always)]
fn read<T: Scalar, const N: usize>(v: &[T]) -> [f64; N] {
    from_fn(|i| v[i].to_f64())
}

/// The product of v with as many first entries of `a`.
#[inline(always)]
fn dot<T: Scalar>(a: &[f64], v: &[T]) -> f64 {
    a[..v.len()].iter().zip(v).map(|(a, v)| a * v.to_f64()).sum()
}

impl ConeBasis<'_> {
    pub fn is_long(&self) -> bool {
        self.block.spare_row.is_some()
    }

    /// Takes F and E. The traces of FᵀF and of EᵀE stand for their largest eigenvalues.
    pub fn set_congruence(self, factors: &[Square; 2]) -> bool {
        let (congruence, span) = (self.congruence.expect("a semidefinite cone has one"), self.block.span.clone());
        congruence.factors.iter_mut().zip(factors).for_each(|(own, factor)| own.copy_from(factor));
        let units = &self.units[span.clone()];
        let [stiff, soft] = [(&factors[0], 1), (&factors[1], -1)].map(|(factor, power)| {
            let squares = (0..factor.order()).map(|j| product(factor.column(j), factor.column(j)));
            squares.zip(diagonal(units)).map(|(square, unit)| square * unit.powi(power)).sum::<f64>()
        });
        congruence.extremes = [soft.powi(-2), stiff.powi(2)];
        update(&mut self.weights[span], [units], |_, [unit]| stiff / soft / (unit * unit));
        (stiff / soft).is_normal()
    }

    /// Takes W⁻¹ = MMᵀ, where `factor` holds M row by row. Gram–Schmidt on those rows, the longest first, gives a
    /// triangular B whose entries are at most 1 in natural units. It never forms W, so small weights keep their digits.
    #[inline(always)]
    pub fn set_dense(self, size: usize, factor: &mut [f64]) -> bool {
        let Self { forward, inverse, weights, units, block, .. } = self;
        let (weights, units) = (&mut weights[block.span.start..][..size], &units[block.span.start..][..size]);
        let (forward, inverse, factor) =
            (&mut forward[..size * size], &mut inverse[..size * size], &mut factor[..size * size]);
        for k in 0..size * size {
            let identity = f64::from(k % (size + 1) == 0);
            (forward[k], inverse[k]) = (identity, identity);
        }
        let dot = |factor: &[f64], a: usize, b: usize| {
            (0..size).map(|k| factor[a * size + k] * factor[b * size + k]).sum::<f64>()
        };
        let mut left: [usize; LONGEST_DENSE] = from_fn(|i| i);
        for count in (1..=size).rev() {
            let (mut place, mut square, mut longest) = (0, 0.0, 0.0);
            for (k, &i) in left[..count].iter().enumerate() {
                let own = dot(factor, i, i);
                let length = own / (units[i] * units[i]);
                (place, square, longest) = if length > longest { (k, own, length) } else { (place, square, longest) };
            }
            left.swap(place, count - 1);
            let pivot = left[count - 1];
            weights[pivot] = square.recip();
            for &i in &left[..count - 1] {
                let share = dot(factor, i, pivot) * weights[pivot];
                forward[pivot * size + i] = share;
                for k in 0..size {
                    factor[i * size + k] -= share * factor[pivot * size + k];
                    inverse[k * size + i] -= share * inverse[k * size + pivot];
                }
            }
        }
        weights.iter().all(|&weight| weight > 0.0 && weight.is_finite())
    }

    /// Takes W⁻¹ = G η²(2wwᵀ − J) Gᵀ, where G mixes only the first two entries. `mix` holds its columns and `unmix`
    /// those of its inverse.
    ///
    /// Without G, the vector (1, c) along W⁻¹e₀ is conjugate to all other unit vectors, and on those W = (I + 2w̄w̄ᵀ)/η².
    pub fn set_long(self, eta: f64, w: &[f64], mix: [[f64; 2]; 2], unmix: [[f64; 2]; 2]) -> bool {
        let Self { forward, inverse, spare, weights, units, block, .. } = self;
        let (size, first, row) = (w.len(), block.span.start, block.spare_row.expect("a long cone has one"));
        let (stretch, weight, unit) = (2.0 * w[0] * w[0] - 1.0, (eta * eta).recip(), units[first + 2]);
        let c = |i: usize| 2.0 * w[0] / stretch * w[i];
        // The first two coordinates count in their own variables' units.
        let scales = [unit / units[first], unit / units[first + 1]];

        (2..size).for_each(|i| forward[i] = scales[0] * c(i));
        for i in 0..2 {
            forward[i] = scales[0] * (mix[0][i] + c(1) * mix[1][i]);
            forward[size + i] = scales[1] * mix[1][i];
            let ([head, second], column) = (unmix[i], &mut inverse[i * size..][..size]);
            (column[0], column[1]) = (head / scales[0], (second - c(1) * head) / scales[1]);
            (2..size).for_each(|i| column[i] = -c(i) * head);
        }
        let row_scale = units[row] / (unit * w[0]);
        spare[first + 1..].iter_mut().zip(&w[1..]).for_each(|(entry, w)| *entry = row_scale * w);
        spare[first + 1] *= scales[1];

        weights[block.span.clone()].fill(weight);
        weights[first] *= scales[0] * scales[0] / stretch;
        weights[first + 1] *= scales[1] * scales[1];
        weights[row] = 2.0 * weight / (row_scale * row_scale);
        weights[first] > 0.0 && weights[row].is_finite()
    }
}

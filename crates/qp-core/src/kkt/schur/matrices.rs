//! The sparse symmetric matrices Aₖ of one cone, and their Schur complement Mₗₖ = ⟨Aₗ, TAₖT⟩.
//!
//! Each column gets the formula that suits its matrix, and is formed only against the later matrices, which are sparser
//! (Fujisawa, Kojima and Nakata, 1997). A dense Aₖ gets two matrix products. Any other is written over the fewest rows c
//! that cover its entries, and only the entries of TAₖT that a later matrix has are computed:
//!
//! ```text
//! Aₖ = Σ (e_c b_cᵀ + b_c e_cᵀ),      (TAₖT)ₚq = Σ (T_pc (Tb_c)_q + T_qc (Tb_c)_p).
//! ```
//!
//! One entry needs one such row, and so does a whole row with its column. Eight columns share each pass, as the lanes of
//! a SIMD vector.

use std::array::from_fn;
use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use faer::Par;

use super::operator::{Kind, Operator};
use super::pattern::Columns;
use crate::linalg::symmetric::{Square, order_of, packed_len, position, weight};
use crate::linalg::vector::{keep_loop, update_inline, vectorised};
use crate::settings::Deadline;

const LANES: usize = 8;
/// The matrix products are quicker once the other formula takes this share of their multiplications. Calling them takes
/// as long as so many more.
const DENSE: f64 = 0.1;
const CALL: f64 = 1e4;
/// A multiplication here takes as long as this many in a matrix product.
const SLOWDOWN: f64 = 4.0;

/// The diagonal is raised by this share of its terms, so that rounding leaves the complement definite.
const RAISE: f64 = 1e-15;

type Lanes = [f64; LANES];

#[derive(Default)]
pub(super) struct Matrices {
    order: usize,
    /// Each matrix's unknown in the reduced system. They rise.
    unknowns: Vec<usize>,
    matrices: Vec<Sparse>,
    entries: Vec<Entry>,
    /// The rows that cover each matrix, and for each entry the one of those that it lies in and its other index.
    covers: Vec<u32>,
    covered: Vec<[u32; 2]>,
    /// The positions that any matrix has. Those of the later matrices come first.
    used: Vec<Position>,
    /// What the Schur complement takes, counted as in a matrix product.
    pub multiplications: f64,
}

struct Sparse {
    entries: Range<usize>,
    /// Empty if the matrix counts as dense.
    cover: Range<usize>,
    /// How many positions this matrix and the later ones have.
    used: usize,
}

struct Entry {
    /// The number of its position among those used.
    position: u32,
    value: f64,
}

struct Position {
    place: u32,
    indices: [u32; 2],
}

/// One thread's room.
#[derive(Clone, Default)]
pub(super) struct Room {
    /// For each index and each row c of the cover, T's entry and that of Tb_c.
    factors: Vec<[Lanes; 2]>,
    /// The image of each lane's matrix at the positions used, and then its product with each later matrix.
    images: Vec<Lanes>,
    products: Vec<Lanes>,
    vectors: [Vec<f64>; 2],
    squares: [Square; 3],
}

impl Matrices {
    /// From triplets of an unknown, a place in a packed matrix of this length, and a value.
    pub fn new(len: usize, triplets: &mut [(usize, usize, f64)]) -> Self {
        triplets.sort_by_key(|&(unknown, ..)| unknown);
        let mut all = Self { order: order_of(len), ..Self::default() };
        let (mut numbers, mut degrees, mut slots) =
            (vec![u32::MAX; len], vec![0; all.order], vec![u32::MAX; all.order]);
        for own in triplets.chunk_by(|a, b| a.0 == b.0).rev() {
            let first = all.entries.len();
            for &(_, place, value) in own {
                if numbers[place] == u32::MAX {
                    let (i, j) = position(place);
                    numbers[place] = all.used.len() as u32;
                    all.used.push(Position { place: place as u32, indices: [i as u32, j as u32] });
                }
                all.entries.push(Entry { position: numbers[place], value });
            }
            let (entries, used) = (first..all.entries.len(), all.used.len());
            let mut cover = all.cover(entries.clone(), &mut degrees, &mut slots);
            let (by_cover, by_products) = ((cover.len() * used) as f64, CALL + (all.order as f64).powi(3));
            let is_dense = by_cover > DENSE * by_products;
            cover.end = if is_dense { cover.start } else { cover.end };
            let own_work = if is_dense { 1.5 * by_products } else { SLOWDOWN * 2.0 * by_cover };
            all.multiplications += own_work + SLOWDOWN * entries.end as f64;
            all.matrices.push(Sparse { entries, cover, used });
            all.unknowns.push(own[0].0);
        }
        all.matrices.reverse();
        all.unknowns.reverse();
        all
    }

    /// Covers these entries, each by that of its two rows which has more of them. `degrees` and `slots` have an item for
    /// each row, and are left as they were.
    fn cover(&mut self, entries: Range<usize>, degrees: &mut [u32], slots: &mut [u32]) -> Range<usize> {
        let first = self.covers.len();
        let pairs = self.entries[entries].iter().map(|entry| self.used[entry.position as usize].indices);
        pairs.clone().flatten().for_each(|i| degrees[i as usize] += 1);
        for [i, j] in pairs.clone() {
            let (row, other) = if degrees[i as usize] >= degrees[j as usize] { (i, j) } else { (j, i) };
            if slots[row as usize] == u32::MAX {
                slots[row as usize] = (self.covers.len() - first) as u32;
                self.covers.push(row);
            }
            self.covered.push([slots[row as usize], other]);
        }
        pairs.flatten().for_each(|i| (degrees[i as usize], slots[i as usize]) = (0, u32::MAX));
        first..self.covers.len()
    }

    pub fn order(&self) -> usize {
        self.order
    }

    pub fn unknowns(&self) -> &[usize] {
        &self.unknowns
    }

    /// A matrix's places, each with its value.
    fn packed(&self, matrix: &Sparse) -> impl Iterator<Item = (usize, f64)> {
        let entries = self.entries[matrix.entries.clone()].iter();
        entries.map(|entry| (self.used[entry.position as usize].place as usize, entry.value))
    }

    /// out += `sign` · Cᵀ `packed`
    pub fn add_inner_products(&self, sign: f64, packed: &[f64], out: &mut [f64]) {
        for (matrix, &unknown) in self.matrices.iter().zip(&self.unknowns) {
            out[unknown] += sign * self.packed(matrix).map(|(place, value)| value * packed[place]).sum::<f64>();
        }
    }

    /// `packed` = Cu
    pub fn set_combination(&self, u: &[f64], packed: &mut Vec<f64>) {
        packed.clear();
        packed.resize(packed_len(self.order), 0.0);
        for (matrix, &unknown) in self.matrices.iter().zip(&self.unknowns) {
            self.packed(matrix).for_each(|(place, value)| packed[place] += value * u[unknown]);
        }
    }

    /// Adds `sign` times the Schur complement to those of its columns that are among `out`.
    pub fn add_complement(
        &self,
        operator: &Operator,
        sign: f64,
        out: &mut Columns<'_>,
        room: &mut Room,
        deadline: &Deadline,
    ) {
        let [start, end] = [out.range.start, out.range.end].map(|j| self.unknowns.partition_point(|&k| k < j));
        let (work, mut tally) = ((self.multiplications as usize * LANES).checked_div(self.matrices.len()), 0);
        for first in (start..end).step_by(LANES) {
            if deadline.stops_after(&mut tally, work.unwrap_or(0)) {
                return;
            }
            let batch = &self.matrices[first..end.min(first + LANES)];
            self.set_images(operator, batch, room);
            let Room { images, products, .. } = room;
            products.resize(self.matrices.len() - first, [0.0; LANES]);
            vectorised! {
                for (later, product) in self.matrices[first..].iter().zip(&mut *products) {
                    *product = inner_products(&self.entries[later.entries.clone()], images);
                }
            }
            for lane in 0..batch.len() {
                let rows = &self.unknowns[first + lane..];
                if operator.kind == Kind::Congruence {
                    let terms = self.packed(&batch[lane]).map(|(place, value)| value.abs() * operator.numbers[place]);
                    products[lane][lane] += RAISE * terms.sum::<f64>().powi(2);
                }
                out.add(rows[0], rows, products[lane..].iter().map(|product| sign * product[lane]));
            }
        }
    }

    /// Applies the operator to a batch of matrices, at the positions that they and the later ones have.
    fn set_images(&self, operator: &Operator, batch: &[Sparse], room: &mut Room) {
        let used = &self.used[..batch[0].used];
        room.images.resize(used.len(), [0.0; LANES]);
        if operator.kind == Kind::Congruence {
            self.set_images_by_covers(&operator.matrix, batch, room);
        } else {
            room.images.fill([0.0; LANES]);
        }
        let Room { images, vectors: [packed, image], squares, .. } = room;
        for (lane, matrix) in batch.iter().enumerate() {
            if operator.kind == Kind::Diagonal {
                for (entry, (place, value)) in self.entries[matrix.entries.clone()].iter().zip(self.packed(matrix)) {
                    images[entry.position as usize][lane] += value * operator.numbers[place];
                }
            } else if operator.kind != Kind::Congruence || matrix.cover.is_empty() {
                packed.clear();
                packed.resize(packed_len(self.order), 0.0);
                image.resize(packed.len(), 0.0);
                self.packed(matrix).for_each(|(place, value)| packed[place] += value);
                operator.apply(packed, image, squares, Par::Seq);
                images.iter_mut().zip(used).for_each(|(out, position)| out[lane] = image[position.place as usize]);
            }
        }
    }

    fn set_images_by_covers(&self, t: &Square, batch: &[Sparse], room: &mut Room) {
        let (n, rank) = (self.order, batch.iter().map(|matrix| matrix.cover.len()).max().unwrap_or(0));
        let Room { factors, images, vectors: [sums, _], .. } = room;
        factors.clear();
        factors.resize(n * rank, [[0.0; LANES]; 2]);
        vectorised! {
            for (lane, Sparse { entries, cover, .. }) in batch.iter().enumerate().filter(|(_, own)| !own.cover.is_empty()) {
                let rows = &self.covers[cover.clone()];
                sums.clear();
                sums.resize(n * rows.len(), 0.0);
                for (entry, &[slot, other]) in self.entries[entries.clone()].iter().zip(&self.covered[entries.clone()]) {
                    let value = entry.value * if rows[slot as usize] == other { 0.5 } else { FRAC_1_SQRT_2 };
                    update_inline(&mut sums[slot as usize * n..][..n], [t.column(other as usize)], |sum, [t]| sum + value * t);
                }
                for (slot, (&row, sums)) in rows.iter().zip(sums.chunks_exact(n)).enumerate() {
                    for (pair, (&t, &sum)) in factors[slot..].iter_mut().step_by(rank).zip(t.column(row as usize).iter().zip(sums)) {
                        (pair[0][lane], pair[1][lane]) = (t, sum);
                    }
                }
            }
            for (image, &Position { indices: [p, q], .. }) in images.iter_mut().zip(&self.used) {
                let [of_p, of_q] = [p, q].map(|index| &factors[index as usize * rank..][..rank]);
                let mut total = [0.0; LANES];
                for ([tp, bp], [tq, bq]) in of_p.iter().zip(of_q) {
                    total = from_fn(|lane| total[lane] + (tp[lane] * bq[lane] + tq[lane] * bp[lane]));
                    keep_loop();
                }
                let weight = weight(p as usize, q as usize);
                *image = from_fn(|lane| weight * total[lane]);
            }
        }
    }
}

/// One matrix's product with each lane's image. Two partial sums hide the time that an addition takes.
#[inline(always)]
fn inner_products(entries: &[Entry], images: &[Lanes]) -> Lanes {
    let add = |total: Lanes, entry: &Entry| {
        let image = &images[entry.position as usize];
        from_fn(|lane| total[lane] + entry.value * image[lane])
    };
    let ((pairs, rest), [mut even, mut odd]) = (entries.as_chunks::<2>(), [[0.0; LANES]; 2]);
    for [first, second] in pairs {
        (even, odd) = (add(even, first), add(odd, second));
        keep_loop();
    }
    rest.iter().fold(from_fn(|lane| even[lane] + odd[lane]), add)
}

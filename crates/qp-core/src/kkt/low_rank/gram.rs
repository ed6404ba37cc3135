//! The Schur complement D + ZᵀWZ of a tall matrix Z: forming it, factoring it and solving with it.

use std::ops::Range;

use super::kernels::{OuterProducts, PACKED, TILE};
use super::workspace::Workspace;
use super::{Tall, blocks};
use crate::error::Error;
use crate::kkt::panel::{self, Budget, Pivots};
use crate::kkt::simd::padded;
use crate::kkt::{Factored, check_room};
use crate::linalg::Operator;
use crate::linalg::vector::{update_inline, vectorised};
use crate::settings::{Deadline, Settings};
use crate::threads::Threads;

/// The amounts that are added to the unit diagonal, each in turn, until no pivot is lost to rounding.
const REGULARISATIONS: [f64; 5] = [1e-15, 1e-13, 1e-11, 1e-8, 1e-4];

/// From this order, a factorisation is long enough to be worth sharing among threads.
const THREADED_ORDER: usize = 512;

/// Clearing and adding up a block's partial sum is cheap only if the block does this many multiplications per entry.
const WORK_PER_ENTRY: usize = 16;

/// Z must have this many entries for each entry of the partial sums, so that they add little to the memory.
const DATA_PER_ENTRY: usize = 4;

/// The weighted Gram matrix ZᵀWZ of a [`Tall`] matrix, and the LDLᵀ factorisation of that plus a diagonal.
///
/// # Example
///
/// ```
/// use qp_core::Operator;
/// use qp_core::low_rank::{Gram, Tall};
///
/// // The least-squares line through (0, 1), (1, 3) and (2, 5).
/// let z = Tall::dense(3, 1, vec![0.0, 1.0, 2.0])?.with_ones();
/// let (mut gram, mut line) = (Gram::new(&z)?, [0.0; 2]);
/// gram.add(&z, &[1.0; 3]);
/// assert!(gram.factor(1.0, &[0.0; 2]));
/// z.apply_transpose(&[1.0, 3.0, 5.0], &mut line);
/// gram.solve(&mut line);
/// assert!((line[0] - 2.0).abs() < 1e-12 && (line[1] - 1.0).abs() < 1e-12);
/// # Ok::<(), qp_core::Error>(())
/// ```
pub struct Gram {
    order: usize,
    stride: usize,
    /// The partial sums of the blocks of rows. The first holds the total.
    blocks: Vec<Block>,
    /// L and D of the matrix after `scales` has equilibrated it to a unit diagonal.
    factor: Vec<f64>,
    pivots: Pivots<f64>,
    scales: Vec<f64>,
    /// The workspace of the factorisation, and one padded vector.
    workspace: Vec<f64>,
    vector: Workspace,
    threads: Threads,
    pub(super) deadline: Deadline,
}

struct Block {
    /// The upper triangle, row after row.
    sum: Vec<f64>,
    pack: Vec<f64>,
}

impl Gram {
    /// The most columns that are taken: the matrix and its factor then fill 4 GB.
    pub const MOST_COLUMNS: usize = 16_000;

    /// A matrix of zeros with room for the sums of `z`.
    ///
    /// # Errors
    ///
    /// If `z` has more than [`MOST_COLUMNS`](Self::MOST_COLUMNS) columns, or the matrix does not fit in memory.
    pub fn new(z: &Tall) -> Result<Self, Error> {
        let (rows, order) = z.shape();
        if order > Self::MOST_COLUMNS {
            let (size, limit) = (order as u64, Self::MOST_COLUMNS as u64);
            return Err(Error::TooLarge { what: "the order of the reduced dense system", size, limit });
        }
        let stride = order.max(1).next_multiple_of(TILE);
        let pack = if z.pattern.is_some() { 0 } else { 2 * PACKED * stride };
        let count = block_count(z, rows, stride);
        check_room::<f64>(((count + 1) * stride * stride) as f64, &Settings::default())?;
        let block = |_| Block { sum: vec![0.0; stride * stride], pack: vec![0.0; pack] };
        Ok(Self {
            order,
            stride,
            blocks: (0..count).map(block).collect(),
            factor: vec![0.0; padded(order) * order],
            pivots: Pivots::new(order),
            scales: vec![1.0; order],
            threads: Threads::new(z.threads.count()),
            workspace: vec![0.0; panel::workspace_len(order)],
            vector: Workspace::with_capacity(padded(order)),
            deadline: Deadline::default(),
        })
    }

    /// Lets long work stop at `deadline`. After that [`factor`](Self::factor) answers `false`, and the sum is
    /// unfinished: [`clear`](Self::clear) it before it is used under another deadline.
    pub fn set_deadline(&mut self, deadline: &Deadline) {
        self.deadline = deadline.clone();
    }

    /// Sets the sum to 0.
    pub fn clear(&mut self) {
        self.blocks[0].sum.fill(0.0);
    }

    /// Adds ZᵀWZ, where W has `weights` on its diagonal. A row of weight 0 is not read, and a negative weight takes
    /// a row out again.
    ///
    /// # Panics
    ///
    /// If `z` is not stored as the matrix given to [`Gram::new`] is, or there is not one weight for each row.
    pub fn add(&mut self, z: &Tall, weights: &[f64]) {
        assert_eq!((weights.len(), self.order), z.shape());
        let (order, stride) = (self.order, self.stride);
        let count = match self.blocks.len() {
            1 => 1,
            most => block_count(z, weights.iter().filter(|&&weight| weight != 0.0).count(), stride).min(most),
        };
        z.threads.for_each_piece(&mut self.blocks[..count], 1, |k, block| {
            if k > 0 {
                block[0].sum.fill(0.0);
            }
            block[0].add(z, blocks::rows(k, count, z.rows), weights, stride, &self.deadline);
        });
        let (total, partial) = self.blocks[..count].split_at_mut(1);
        for (block, i) in partial.iter().flat_map(|block| (0..order).map(move |i| (block, i))) {
            let upper = i * stride + i..i * stride + order;
            total[0].sum[upper.clone()].iter_mut().zip(&block.sum[upper]).for_each(|(total, part)| *total += part);
        }
    }

    /// One entry of the sum.
    ///
    /// # Panics
    ///
    /// If there is no such entry.
    pub fn get(&self, i: usize, j: usize) -> f64 {
        assert!(i.max(j) < self.order);
        self.blocks[0].sum[i.min(j) * self.stride + i.max(j)]
    }

    /// Factors `scale` times the sum, plus `diagonal`. If a pivot is lost to rounding, it tries again with a slightly
    /// larger diagonal. Returns whether there is a factor.
    ///
    /// # Panics
    ///
    /// If `diagonal` does not have one entry for each column.
    #[must_use]
    pub fn factor(&mut self, scale: f64, diagonal: &[f64]) -> bool {
        assert_eq!(diagonal.len(), self.order);
        let Self { blocks, factor, pivots, scales, workspace, vector, threads, deadline, .. } = self;
        let (sum, order, stride, height) = (&blocks[0].sum, self.order, self.stride, padded(self.order));
        for (j, unit) in scales.iter_mut().enumerate() {
            let pivot = scale * sum[j * stride + j].max(0.0) + diagonal[j];
            *unit = if pivot == 0.0 { 1.0 } else { pivot.sqrt().recip() };
        }
        REGULARISATIONS.iter().any(|&regularisation| {
            for j in 0..order {
                if deadline.stops(order * order) {
                    return false;
                }
                let (column, unit) = (&mut factor[j * height..][..height], scale * scales[j]);
                column[order..].fill(0.0);
                update_inline(&mut column[j..order], [&sum[j * stride + j..], &scales[j..]], |_, [sum, other]| {
                    sum * unit * other
                });
                column[j] = 1.0 + regularisation;
            }
            pivots.regularisation.fill(regularisation);
            vector.with_zeros(height, |magnitudes| {
                threads.run_if(order >= THREADED_ORDER, |par| {
                    panel::factor(factor, magnitudes, pivots, 0, workspace, Budget { par, deadline });
                });
            });
            pivots.status(deadline) == Factored::Sound
        })
    }

    /// Solves with the last factor, in place.
    ///
    /// # Panics
    ///
    /// If `x` does not have one entry for each column.
    pub fn solve(&self, x: &mut [f64]) {
        assert_eq!(x.len(), self.order);
        self.vector.with_zeros(padded(self.order), |scaled| {
            vectorised! {
                update_inline(&mut scaled[..x.len()], [x, &self.scales], |_, [x, scale]| x * scale);
                panel::solve(&self.factor, &self.pivots, scaled);
                update_inline(x, [scaled, &self.scales], |_, [x, scale]| x * scale);
            }
        });
    }
}

impl std::fmt::Debug for Gram {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gram").field("order", &self.order).finish_non_exhaustive()
    }
}

/// The number of blocks to cut this many rows of `z` into.
fn block_count(z: &Tall, rows: usize, stride: usize) -> usize {
    let length = z.values.len().div_ceil(z.rows.max(1));
    let work = rows.saturating_mul(length * length / 2);
    let affordable = (work / WORK_PER_ENTRY).min(z.values.len() / DATA_PER_ENTRY) / (stride * stride);
    blocks::count(work).min(1 << affordable.max(1).ilog2())
}

impl Block {
    fn add(&mut self, z: &Tall, rows: Range<usize>, weights: &[f64], stride: usize, deadline: &Deadline) {
        let (weights, Self { sum, pack }) = (&weights[rows.clone()], self);
        let Some(pattern) = &z.pattern else {
            let rows = z.dense_rows(rows);
            return OuterProducts { rows, width: z.width, ones: z.ones, weights, stride, pack, gram: sum, deadline }
                .add();
        };
        let mut work_done = 0;
        for ((columns, values), &weight) in pattern.rows(&z.values, rows).zip(weights).filter(|row| *row.1 != 0.0) {
            if deadline.stops_after(&mut work_done, columns.len() * columns.len()) {
                return;
            }
            for (a, (&i, value)) in columns.iter().zip(values).enumerate() {
                let (line, scale) = (&mut sum[i as usize * stride..][..stride], weight * value);
                columns[a..].iter().zip(&values[a..]).for_each(|(&j, value)| line[j as usize] += scale * value);
                if z.ones {
                    line[z.width] += scale;
                }
            }
            if z.ones {
                sum[z.width * stride + z.width] += weight;
            }
        }
    }
}

//! The updates of a supernode by its descendants: A ← A − Σ Lₛ Dₛ Lₛᵀ, in the supernode's rows and columns.
//!
//! A descendant s, the *source*, has only some of those rows. Its term is subtracted in the cheapest of three ways.
//!
//! | source | method |
//! |---|---|
//! | narrow, with most of the rows | its columns are scattered into a batch, and the batch is subtracted in one product |
//! | large | one product is made in the workspace, and its result is scattered |
//! | small | entry by entry |
//!
//! Threads share a large supernode by taking ranges of its columns, its *parts*.

use std::array::from_fn;
use std::ops::Range;
use std::sync::Mutex;

use faer::{Accum, MatMut, MatRef};

use super::symbolic::{SCATTER_COST, Supernode, Symbolic, Update};
use crate::kkt::panel::{Budget, add_lower_product};
use crate::kkt::simd::{LANES, by_group_size};
use crate::linalg::Scalar;
use crate::linalg::vector::{update_inline, vectorised, zeros};
use crate::threads::{each, share, take};

/// The columns in a batch: enough for a matrix product to run near full speed.
const BATCH: usize = 64;
/// The columns of a large update that are computed at once. It bounds the workspace.
const STRIP: usize = 256;
/// With several parts for each thread, a thread that falls behind delays the others little.
const PARTS_PER_THREAD: usize = 3;
/// From this many multiplications, an update repays the overhead of calling a matrix product.
const WORTH_A_PRODUCT: usize = 300;
/// Subtracting a scattered entry reads and writes it, and costs this many dense multiplications.
const SUBTRACTION_COST: usize = 3 * SCATTER_COST / 2;

pub(super) struct Updates<T> {
    /// For each row of the factor, its index among the rows of the current supernode.
    places: Vec<u32>,
    /// One for each thread.
    workspaces: Vec<Workspace<T>>,
}

struct Workspace<T> {
    /// The relative indices of one source's rows, counted from the first row of the current part.
    places: Vec<u32>,
    /// Columns of L that are scattered to the rows of the current part, and their top rows times D.
    batch: Vec<T>,
    scaled_batch: Vec<T>,
    /// The product of one large source, and that source's top rows times D.
    product: Vec<T>,
    scaled: Vec<T>,
}

/// The supernode that is being updated, with everything that the threads read.
struct Target<'a, T> {
    symbolic: &'a Symbolic,
    node: &'a Supernode,
    updates: &'a [Update],
    places: &'a [u32],
    earlier: &'a [T],
    pivots: &'a [T],
    budget: Budget<'a>,
}

/// The columns `top..top + width` of the target's panel. Only their rows from `top` down are updated.
struct Part<'a, T> {
    values: &'a mut [T],
    stride: usize,
    top: usize,
    width: usize,
}

/// The columns of a finished supernode, from the first row that is a column of the part.
struct Source<'a, T> {
    panel: &'a [T],
    stride: usize,
    rows: Range<usize>,
    pivots: &'a [T],
    /// How many of the rows are columns of the part.
    count: usize,
}

impl<T> Part<'_, T> {
    fn height(&self) -> usize {
        self.stride - self.top
    }

    #[inline(always)]
    fn column(&mut self, place: u32) -> &mut [T] {
        &mut self.values[place as usize * self.stride..][self.top..self.stride]
    }
}

impl<'a, T> Source<'a, T> {
    #[inline(always)]
    fn column(&self, k: usize) -> &'a [T] {
        &self.panel[k * self.stride..][self.rows.clone()]
    }
}

impl<T: Scalar> Updates<T> {
    pub fn new(symbolic: &Symbolic, threads: usize) -> Self {
        let (height, width) = (symbolic.most(|node| node.height), symbolic.most(|node| node.width));
        let batch = BATCH.min(symbolic.ranks.len() - symbolic.simplicial);
        let strip = |node: &Supernode| node.below.len().min(STRIP);
        let workspace = |_| Workspace {
            places: vec![0; height],
            batch: zeros(height * batch),
            scaled_batch: zeros(width * batch),
            product: zeros(symbolic.most(|node| node.below.len() * strip(node))),
            scaled: zeros(symbolic.most(|node| node.width * strip(node))),
        };
        Self { places: vec![0; symbolic.ranks.len()], workspaces: (0..threads).map(workspace).collect() }
    }

    /// Subtracts the updates of supernode `s` from its `panel`. `earlier` holds the values that precede the panel.
    pub fn apply(
        &mut self,
        symbolic: &Symbolic,
        s: usize,
        earlier: &[T],
        pivots: &[T],
        panel: &mut [T],
        budget: Budget<'_>,
    ) {
        let (node, updates) = (&symbolic.supernodes[s], symbolic.updates.get(s));
        if updates.is_empty() {
            return;
        }
        let below = symbolic.rows[node.below.clone()].iter().map(|&row| row as usize);
        (node.first..node.first + node.width).chain(below).zip(0..).for_each(|(row, place)| self.places[row] = place);
        let target =
            Target { symbolic, node, updates, places: &self.places, earlier, pivots, budget: budget.sequential() };
        if budget.par.degree() == 1 || share(budget.par, symbolic.update_work(s)).degree() == 1 {
            let whole = Part { values: panel, stride: node.height, top: 0, width: node.width };
            return target.update(whole, &mut self.workspaces[0]);
        }
        // The parts are fixed and independent, so the result does not depend on which thread takes which.
        let width = node.width.div_ceil(PARTS_PER_THREAD * self.workspaces.len()).next_multiple_of(LANES).min(STRIP);
        let parts = Mutex::new(panel.chunks_mut(width * node.height).zip((0..).step_by(width)));
        each(&mut self.workspaces, |workspace| {
            while let Some((values, top)) = take(&parts, Iterator::next) {
                target.update(Part { values, stride: node.height, top, width: width.min(node.width - top) }, workspace);
            }
        });
    }
}

impl<T: Scalar> Target<'_, T> {
    fn update(&self, mut part: Part<'_, T>, workspace: &mut Workspace<T>) {
        vectorised!(self.subtract_sources(&mut part, workspace));
    }

    #[inline(always)]
    fn subtract_sources(&self, part: &mut Part<'_, T>, workspace: &mut Workspace<T>) {
        let (origin, mut batched, mut work_done) = (self.node.panel.start - self.earlier.len(), 0, 0);
        for update in self.updates {
            let from = &self.symbolic.supernodes[update.source as usize];
            let rows = &self.symbolic.rows[from.below.clone()][update.start as usize..];
            let before = |column: usize| {
                rows[..update.count as usize].partition_point(|&row| (row as usize) < self.node.first + column)
            };
            let (skipped, end) = if part.width == self.node.width {
                (0, update.count as usize)
            } else {
                (before(part.top), before(part.top + part.width))
            };
            if skipped == end {
                continue;
            }
            let (rows, top) = (&rows[skipped..], from.width + update.start as usize + skipped);
            workspace
                .places
                .iter_mut()
                .zip(rows)
                .for_each(|(place, &row)| *place = self.places[row as usize] - part.top as u32);
            let source = Source {
                panel: &self.earlier[from.panel.start - origin..from.panel.end - origin],
                stride: from.height,
                rows: top..top + rows.len(),
                pivots: &self.pivots[from.first..][..from.width],
                count: end - skipped,
            };
            let touched = (2 * rows.len() - source.count) * source.count / 2;
            if self.budget.deadline.stops_after(&mut work_done, touched * (from.width + SCATTER_COST)) {
                return;
            }
            let cost_in_batch =
                (2 * part.height() - part.width) * part.width / 2 + SCATTER_COST * (rows.len() + part.height() / LANES);
            if from.width * cost_in_batch < touched * (from.width + SUBTRACTION_COST) {
                for k in 0..from.width {
                    workspace.add_to_batch(part, batched, source.column(k), source.pivots[k]);
                    batched += 1;
                    if batched == BATCH {
                        workspace.subtract_batch(part, std::mem::take(&mut batched), self.budget);
                    }
                }
            } else if from.width > 1 && touched * from.width >= WORTH_A_PRODUCT {
                workspace.subtract_product(part, &source, self.budget);
            } else {
                workspace.subtract_entries(part, &source);
            }
        }
        if batched > 0 {
            workspace.subtract_batch(part, batched, self.budget);
        }
    }
}

impl<T: Scalar> Workspace<T> {
    #[inline(always)]
    fn add_to_batch(&mut self, part: &Part<'_, T>, slot: usize, column: &[T], pivot: T) {
        let scattered = &mut self.batch[slot * part.height()..][..part.height()];
        scattered.fill(T::zero());
        self.places.iter().zip(column).for_each(|(&place, &l)| scattered[place as usize] = l);
        update_inline(&mut self.scaled_batch[slot * part.width..][..part.width], [scattered], |_, [l]| l * pivot);
    }

    fn subtract_batch(&self, part: &mut Part<'_, T>, count: usize, budget: Budget<'_>) {
        let height = part.height();
        let left = MatRef::from_column_major_slice(&self.batch[..height * count], height, count);
        let right = MatRef::from_column_major_slice(&self.scaled_batch[..part.width * count], part.width, count);
        let out =
            MatMut::from_column_major_slice_mut(part.values, part.stride, part.width).subrows_mut(part.top, height);
        add_lower_product(out, Accum::Add, left, right, -T::one(), budget);
    }

    #[inline(always)]
    fn subtract_product(&mut self, part: &mut Part<'_, T>, source: &Source<'_, T>, budget: Budget<'_>) {
        let depth = source.pivots.len();
        for top in (0..source.count).step_by(STRIP) {
            let (rows, count) = (source.rows.len() - top, STRIP.min(source.count - top));
            let (scaled, product) = (&mut self.scaled[..count * depth], &mut self.product[..rows * count]);
            for (k, scaled) in scaled.chunks_exact_mut(count).enumerate() {
                update_inline(scaled, [&source.column(k)[top..]], |_, [l]| l * source.pivots[k]);
            }
            let left = MatRef::from_column_major_slice(source.panel, source.stride, depth)
                .subrows(source.rows.start + top, rows);
            let right = MatRef::from_column_major_slice(scaled, count, depth);
            let out = MatMut::from_column_major_slice_mut(product, rows, count);
            add_lower_product(out, Accum::Replace, left, right, T::one(), budget);
            if budget.deadline.was_seen() {
                return;
            }
            let places = &self.places[top..top + rows];
            for (c, column) in product.chunks_exact(rows).enumerate() {
                let target = part.column(places[c]);
                places[c..].iter().zip(&column[c..]).for_each(|(&place, &value)| target[place as usize] -= value);
            }
        }
    }

    #[inline(always)]
    fn subtract_entries(&self, part: &mut Part<'_, T>, source: &Source<'_, T>) {
        for first in (0..source.pivots.len()).step_by(LANES) {
            by_group_size!(source.pivots.len() - first, N => self.subtract_group::<N>(part, source, first));
        }
    }

    /// Subtracts the terms of `N` columns of the source, from number `first` on, in one pass over the entries.
    #[inline(always)]
    fn subtract_group<const N: usize>(&self, part: &mut Part<'_, T>, source: &Source<'_, T>, first: usize) {
        let places = &self.places[..source.rows.len()];
        let columns: [&[T]; N] = from_fn(|k| &source.column(first + k)[..places.len()]);
        for (c, &place) in places[..source.count].iter().enumerate() {
            let target = part.column(place);
            let weights: [T; N] = from_fn(|k| columns[k][c] * source.pivots[first + k]);
            for i in c..places.len() {
                let entry = &mut target[places[i] as usize];
                *entry = (0..N).fold(*entry, |entry, k| entry - weights[k] * columns[k][i]);
            }
        }
    }
}

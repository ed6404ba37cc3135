//! The numbers of a sparse LDLᵀ: thin columns push their updates forward, and supernodes pull theirs.

use faer::{Accum, MatMut, MatRef, Par};

use super::supernodes::THIN;
use super::symbolic::{DENSE_SPEED, Supernode, Symbolic};
use crate::kkt::Factored;
use crate::kkt::panel::{self, Pivots, add_lower_product};
use crate::scalar::{Real, Scalar};
use crate::vector::{update_inline, vectorised, zeros};

/// How many columns of narrow supernodes are gathered for one product.
const BATCH: usize = 64;
/// How many columns of a large update are computed at once; it bounds the scratch space.
const STRIP: usize = 256;
/// Multiplications from which an update repays a call of faer.
const WORTH_A_CALL: usize = 300;

pub(super) struct Numeric<T> {
    values: Vec<T>,
    pivots: Pivots<T>,
    /// Each row's place in the supernode at hand, and those of one update's rows.
    places: Vec<u32>,
    update_places: Vec<u32>,
    /// Columns of L spread over the supernode at hand, and their top rows times D.
    batch: Vec<T>,
    scaled_batch: Vec<T>,
    product: Vec<T>,
    scaled: Vec<T>,
    /// A right-hand side in the factor's order, and its part in one supernode. While factoring, the pivots' masses.
    x: Vec<T>,
    local: Vec<T>,
}

/// The columns of a finished supernode from some row down.
#[derive(Clone, Copy)]
struct Source<'a, T> {
    columns: MatRef<'a, T>,
    /// The same numbers, from the first column's first row on.
    values: &'a [T],
    stride: usize,
    pivots: &'a [T],
    /// How many of the rows are columns of the target.
    count: usize,
}

impl<'a, T> Source<'a, T> {
    #[inline(always)]
    fn column(&self, k: usize) -> &'a [T] {
        &self.values[k * self.stride..][..self.columns.nrows()]
    }
}

impl<T: Scalar> Numeric<T> {
    pub fn new(symbolic: &Symbolic) -> Self {
        let size = symbolic.ranks.len();
        let most = |measure: &dyn Fn(&Supernode) -> usize| symbolic.supernodes.iter().map(measure).max().unwrap_or(0);
        let (height, width) = (most(&|node| node.height), most(&|node| node.width));
        let batch = BATCH.min(size - symbolic.thin_lengths.len());
        let strip = |node: &Supernode| node.below.len().min(STRIP);
        Self {
            values: zeros(symbolic.values),
            pivots: Pivots::new(size),
            places: vec![0; if height > 0 { size } else { 0 }],
            update_places: vec![0; height],
            batch: zeros(height * batch),
            scaled_batch: zeros(width * batch),
            product: zeros(most(&|node| node.below.len() * strip(node))),
            scaled: zeros(most(&|node| (node.width * strip(node)).max(panel::scratch_len(node.width)))),
            x: zeros(size),
            local: zeros(height),
        }
    }

    /// Lays out K: `edges` holds its entries off the diagonal, in the order that was analysed.
    pub fn assemble(&mut self, symbolic: &Symbolic, edges: [&[T]; 2], hessian_diagonal: &[T], dx: &[T], dz: &[T]) {
        let (values, floors) = (&mut self.values[..], &mut self.pivots.floors[..]);
        values.fill(T::zero());
        let (first, second) = symbolic.edge_addresses.split_at(edges[0].len());
        for (addresses, entries) in [first, second].into_iter().zip(edges) {
            addresses.iter().zip(entries).for_each(|(&address, &entry)| values[address as usize] = entry);
        }
        let mut places = symbolic.diagonal_addresses.iter().zip(&symbolic.ranks);
        for ((&dx, &h), (&address, &rank)) in dx.iter().zip(hessian_diagonal).zip(places.by_ref()) {
            (values[address as usize], floors[rank as usize]) = (h + dx, dx);
        }
        for (&dz, (&address, &rank)) in dz.iter().zip(places) {
            (values[address as usize], floors[rank as usize]) = (-dz, -dz);
        }
    }

    pub fn factor(&mut self, symbolic: &Symbolic, par: Par) -> Factored {
        self.x.fill(T::zero());
        self.factor_thin(symbolic);
        let mut values = std::mem::take(&mut self.values);
        vectorised!(for (s, node) in symbolic.supernodes.iter().enumerate() {
            let (earlier, panel) = values[..node.panel.end].split_at_mut(node.panel.start);
            self.pull_updates(symbolic, s, earlier, panel, par);
            let (masses, below) = (&mut self.local[..node.height], &symbolic.rows[node.below.clone()]);
            gather(node, below, &self.x, masses);
            panel::factor(panel, masses, &mut self.pivots, node.first, &mut self.scaled, par);
            below.iter().zip(&masses[node.width..]).for_each(|(&i, &mass)| self.x[i as usize] = mass);
        });
        self.values = values;
        self.pivots.verdict()
    }

    fn factor_thin(&mut self, symbolic: &Symbolic) {
        let (values, mut targets) = (&mut self.values[..], &symbolic.targets[..]);
        let mut start = symbolic.thin_lengths.len();
        for (j, &length) in symbolic.thin_lengths.iter().enumerate() {
            let inverse = self.pivots.accept(j, values[j], self.x[j]);
            let rows = &symbolic.rows[start - symbolic.thin_lengths.len()..];
            macro_rules! by_length {
                ($($length:literal)*) => {
                    match length {
                        $($length => eliminate::<T, $length>(values, start, inverse, &mut targets, rows, &mut self.x),)*
                        _ => debug_assert!(length == 0 && THIN == [$($length),*].len()),
                    }
                };
            }
            by_length!(1 2 3 4 5 6 7 8 9 10 11 12);
            start += usize::from(length);
        }
    }

    /// Subtracts from supernode `s` what earlier supernodes owe it, each by the cheapest of three roads.
    #[inline(always)]
    fn pull_updates(&mut self, symbolic: &Symbolic, s: usize, earlier: &[T], panel: &mut [T], par: Par) {
        let (node, updates) = (&symbolic.supernodes[s], symbolic.updates.get(s));
        if updates.is_empty() {
            return;
        }
        let own =
            (node.first..node.first + node.width).chain(symbolic.rows[node.below.clone()].iter().map(|&i| i as usize));
        own.enumerate().for_each(|(place, row)| self.places[row] = place as u32);

        let (pivots, mut batched) = (std::mem::take(&mut self.pivots.values), 0);
        for update in updates {
            let from = &symbolic.supernodes[update.source as usize];
            let rows = &symbolic.rows[from.below.clone()][update.start as usize..];
            self.update_places.iter_mut().zip(rows).for_each(|(place, &row)| *place = self.places[row as usize]);
            let (panel_of_source, top) = (&earlier[from.panel.clone()], from.width + update.start as usize);
            let source = Source {
                columns: MatRef::from_column_major_slice(panel_of_source, from.height, from.width)
                    .subrows(top, rows.len()),
                values: &panel_of_source[top..],
                stride: from.height,
                pivots: &pivots[from.first..][..from.width],
                count: update.count as usize,
            };
            let touched = (2 * rows.len() - source.count) * source.count / 2;
            let spread = (2 * node.height - node.width) * node.width / 2 + DENSE_SPEED * (rows.len() + node.height / 4);
            if from.width * spread < touched * (from.width + 3 * DENSE_SPEED / 2) {
                for k in 0..from.width {
                    self.add_to_batch(node, batched, source.column(k), source.pivots[k]);
                    batched += 1;
                    if batched == BATCH {
                        self.subtract_batch(node, panel, std::mem::take(&mut batched), par);
                    }
                }
            } else if from.width > 1 && touched * from.width >= WORTH_A_CALL {
                self.subtract_product(node.height, panel, source, par);
            } else {
                self.subtract_entries(node.height, panel, source);
            }
        }
        if batched > 0 {
            self.subtract_batch(node, panel, batched, par);
        }
        self.pivots.values = pivots;
    }

    #[inline(always)]
    fn add_to_batch(&mut self, node: &Supernode, slot: usize, column: &[T], pivot: T) {
        let spread = &mut self.batch[slot * node.height..][..node.height];
        spread.fill(T::zero());
        self.update_places.iter().zip(column).for_each(|(&place, &l)| spread[place as usize] = l);
        update_inline(&mut self.scaled_batch[slot * node.width..][..node.width], [spread], |_, [l]| l * pivot);
    }

    fn subtract_batch(&self, node: &Supernode, panel: &mut [T], count: usize, par: Par) {
        let view = |values, height| MatRef::from_column_major_slice(values, height, count);
        let left = view(&self.batch[..node.height * count], node.height);
        let right = view(&self.scaled_batch[..node.width * count], node.width);
        let panel = MatMut::from_column_major_slice_mut(panel, node.height, node.width);
        add_lower_product(panel, Accum::Add, left, right, -T::one(), par);
    }

    #[inline(always)]
    fn subtract_product(&mut self, height: usize, panel: &mut [T], source: Source<'_, T>, par: Par) {
        let (all_rows, depth) = source.columns.shape();
        for top in (0..source.count).step_by(STRIP) {
            let (rows, count) = (all_rows - top, STRIP.min(source.count - top));
            let (scaled, product) = (&mut self.scaled[..count * depth], &mut self.product[..rows * count]);
            for (k, scaled) in scaled.chunks_exact_mut(count).enumerate() {
                update_inline(scaled, [&source.column(k)[top..]], |_, [l]| l * source.pivots[k]);
            }
            let (left, right) =
                (source.columns.subrows(top, rows), MatRef::from_column_major_slice(scaled, count, depth));
            let out = MatMut::from_column_major_slice_mut(product, rows, count);
            add_lower_product(out, Accum::Replace, left, right, T::one(), par);
            let places = &self.update_places[top..all_rows];
            for (c, column) in product.chunks_exact(rows).enumerate() {
                let target = &mut panel[places[c] as usize * height..][..height];
                places[c..].iter().zip(&column[c..]).for_each(|(&place, &value)| target[place as usize] -= value);
            }
        }
    }

    #[inline(always)]
    fn subtract_entries(&self, height: usize, panel: &mut [T], source: Source<'_, T>) {
        for (k, &pivot) in source.pivots.iter().enumerate() {
            let column = source.column(k);
            for (c, &place) in self.update_places[..source.count].iter().enumerate() {
                let (target, weight) = (&mut panel[place as usize * height..][..height], column[c] * pivot);
                let entries = self.update_places[c..].iter().zip(&column[c..]);
                entries.for_each(|(&place, &l)| target[place as usize] -= weight * l);
            }
        }
    }

    pub fn solve(&mut self, symbolic: &Symbolic, rhs: &mut [T]) {
        let (x, values, local) = (&mut self.x[..], &self.values[..], &mut self.local[..]);
        symbolic.ranks.iter().zip(&*rhs).for_each(|(&rank, &value)| x[rank as usize] = value);
        let thin_count = symbolic.thin_columns.len();
        let thin_values = &values[symbolic.thin_lengths.len()..][..thin_count];
        let thin = || symbolic.rows[..thin_count].iter().zip(&symbolic.thin_columns).zip(thin_values);

        thin().for_each(|((&i, &j), &l)| x[i as usize] -= l * x[j as usize]);
        vectorised! {
            for node in &symbolic.supernodes {
                let (local, below) = (&mut local[..node.height], &symbolic.rows[node.below.clone()]);
                gather(node, below, x, local);
                panel::forward(&values[node.panel.clone()], node.width, local);
                x[node.first..][..node.width].copy_from_slice(&local[..node.width]);
                below.iter().zip(&local[node.width..]).for_each(|(&i, &value)| x[i as usize] = value);
            }
            update_inline(x, [&self.pivots.inverses], |x, [inverse]| x * inverse);
            for node in symbolic.supernodes.iter().rev() {
                let local = &mut local[..node.height];
                gather(node, &symbolic.rows[node.below.clone()], x, local);
                panel::backward(&values[node.panel.clone()], node.width, local);
                x[node.first..][..node.width].copy_from_slice(&local[..node.width]);
            }
        }
        thin().rev().for_each(|((&i, &j), &l)| x[j as usize] -= l * x[i as usize]);
        symbolic.ranks.iter().zip(rhs).for_each(|(&rank, value)| *value = x[rank as usize]);
    }
}

/// Turns the thin column at `start` into L's, and subtracts its products from their targets.
#[inline(always)]
fn eliminate<T: Scalar, const LENGTH: usize>(
    values: &mut [T],
    start: usize,
    inverse: T,
    targets: &mut &[u32],
    rows: &[u32],
    masses: &mut [T],
) {
    let column = &mut values[start..start + LENGTH];
    let unscaled: [T; LENGTH] = std::array::from_fn(|a| column[a]);
    let scaled = unscaled.map(|entry| entry * inverse);
    column.copy_from_slice(&scaled);
    let (own, later) = targets.split_at(LENGTH * (LENGTH + 1) / 2);
    for (b, &row) in rows[..LENGTH].iter().enumerate() {
        masses[row as usize] += (unscaled[b] * scaled[b]).abs();
        for a in 0..=b {
            values[own[b * (b + 1) / 2 + a] as usize] -= unscaled[b] * scaled[a];
        }
    }
    *targets = later;
}

#[inline(always)]
fn gather<T: Scalar>(node: &Supernode, below: &[u32], x: &[T], local: &mut [T]) {
    if let Some(padding) = local.last_chunk_mut::<3>() {
        *padding = [T::zero(); 3];
    }
    local[..node.width].copy_from_slice(&x[node.first..][..node.width]);
    local[node.width..].iter_mut().zip(below).for_each(|(local, &i)| *local = x[i as usize]);
}

//! The numbers of a sparse LDLᵀ: thin columns push their updates forward, and supernodes pull theirs.

use faer::Par;

use super::supernodes::THIN;
use super::symbolic::{Supernode, Symbolic};
use super::updates::Updates;
use crate::kkt::Factored;
use crate::kkt::panel::{self, Pivots};
use crate::scalar::{Real, Scalar};
use crate::vector::{update_inline, vectorised, zeros};

pub(super) struct Numeric<T> {
    values: Vec<T>,
    pivots: Pivots<T>,
    updates: Updates<T>,
    scratch: Vec<T>,
    /// A right-hand side in the factor's order, and its part in one supernode. While factoring, the pivots' masses.
    x: Vec<T>,
    local: Vec<T>,
}

impl<T: Scalar> Numeric<T> {
    pub fn new(symbolic: &Symbolic, threads: usize) -> Self {
        Self {
            values: zeros(symbolic.values),
            pivots: Pivots::new(symbolic.ranks.len()),
            updates: Updates::new(symbolic, threads),
            scratch: zeros(symbolic.most(|node| panel::scratch_len(node.width))),
            x: zeros(symbolic.ranks.len()),
            local: zeros(symbolic.most(|node| node.height)),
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
        for (s, node) in symbolic.supernodes.iter().enumerate() {
            let (earlier, panel) = self.values[..node.panel.end].split_at_mut(node.panel.start);
            self.updates.pull(symbolic, s, earlier, &self.pivots.values, panel);
            let (masses, below) = (&mut self.local[..node.height], &symbolic.rows[node.below.clone()]);
            gather(node, below, &self.x, masses);
            panel::factor(panel, masses, &mut self.pivots, node.first, &mut self.scratch, par);
            below.iter().zip(&masses[node.width..]).for_each(|(&i, &mass)| self.x[i as usize] = mass);
        }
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

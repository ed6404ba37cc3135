//! Where every number of the factor lives, and where every update lands.
//!
//! One array holds the thin columns' diagonals, then their other entries, then each supernode's panel.

use std::ops::Range;

use super::supernodes::{Partition, THIN};
use super::tree::{Groups, NONE, Tree, inverse};
use crate::kkt::chunks::padded;

/// Dense products make this many multiplications in the time of one scattered multiplication.
pub(super) const DENSE_SPEED: usize = 12;

/// An upper estimate of the factor's scalars, with its explicit zeros and its padding.
pub(super) fn room(tree: &Tree) -> f64 {
    2.5 * tree.entries + 40.0 * tree.order.len() as f64
}

pub(super) struct Supernode {
    pub first: usize,
    pub width: usize,
    /// Padded: its own rows, then those below.
    pub height: usize,
    /// Its panel among the values, and its rows below the diagonal block in [`Symbolic::rows`].
    pub panel: Range<usize>,
    pub below: Range<usize>,
}

impl Supernode {
    /// Roughly the time that its own panel takes, in dense multiplications.
    pub fn own_work(&self) -> usize {
        self.width * (self.height - self.width / 2) * (self.width / 2 + 8 * DENSE_SPEED)
    }
}

/// Some rows of an earlier supernode that are columns of a later one. They count among its rows below.
#[derive(Clone, Copy, Default)]
pub(super) struct Update {
    pub source: u32,
    pub start: u32,
    pub count: u32,
}

pub(super) struct Symbolic {
    /// Each unknown's column of the factor.
    pub ranks: Vec<u32>,
    /// The address of each unknown's diagonal entry, and of each edge's entry.
    pub diagonal_addresses: Vec<u32>,
    pub edge_addresses: Vec<u32>,
    /// How many entries each thin column has below its diagonal.
    pub thin_lengths: Vec<u8>,
    /// The row of each thin entry, then each supernode's rows below its diagonal block.
    pub rows: Vec<u32>,
    /// The column of each thin entry.
    pub thin_columns: Vec<u32>,
    /// For each thin column, and each pair b ≥ a of its entries, the address that their product is taken from.
    pub targets: Vec<u32>,
    pub supernodes: Vec<Supernode>,
    /// What each supernode receives from earlier ones.
    pub updates: Groups<Update>,
    pub values: usize,
    pub solves_per_factor: f64,
}

/// A thin column or a supernode while its rows are being found.
#[derive(Clone, Copy, Default)]
struct Node {
    parent: u32,
    /// The last row that reached it, and that row's place in its columns.
    mark: u32,
    place: u32,
    /// Its rows so far, and for a thin column its next target.
    rows_start: u32,
    rows_end: u32,
    next_target: u32,
}

impl Symbolic {
    pub fn new(tree: &Tree, edges: &[[u32; 2]]) -> Self {
        let Partition { columns, thin, boundaries } = Partition::new(tree);
        let (size, renumbered) = (columns.len(), inverse(&columns));
        let count = |k: usize| tree.counts[columns[k] as usize] as usize;

        // Each column's node, and the address from which its places count.
        let (mut node_of, mut bases) = (Vec::with_capacity(size), Vec::with_capacity(size));
        let mut nodes = Vec::with_capacity(thin + boundaries.len());
        let mut thin_columns = Vec::with_capacity((0..thin).map(count).sum());
        let (mut rows, mut targets) = (0, 0);
        let node = |rows: usize, next_target: usize| {
            let (rows, next_target) = (rows as u32, next_target as u32);
            Node { parent: NONE, mark: NONE, place: NONE, rows_start: rows, rows_end: rows, next_target }
        };
        for k in 0..thin {
            node_of.push(k as u32);
            bases.push((thin + rows) as u32);
            nodes.push(node(rows, targets));
            thin_columns.extend(std::iter::repeat_n(k as u32, count(k)));
            (rows, targets) = (rows + count(k), targets + count(k) * (count(k) + 1) / 2);
        }
        let (mut values, mut supernodes) = (thin + rows, Vec::with_capacity(boundaries.len()));
        for span in boundaries.windows(2) {
            let (first, width, below) = (span[0], span[1] - span[0], count(span[1] - 1));
            let height = padded(width + below);
            node_of.extend(std::iter::repeat_n(nodes.len() as u32, width));
            bases.extend((0..width).map(|c| (values + c * height) as u32));
            nodes.push(node(rows, 0));
            supernodes.push(Supernode {
                first,
                width,
                height,
                panel: values..values + width * height,
                below: rows..rows + below,
            });
            (rows, values) = (rows + below, values + width * height);
        }

        let panels = (values - thin - thin_columns.len()) as f64;
        let factor_cost = (targets + 8 * size) as f64 + 3.0 * panels + tree.multiplications / DENSE_SPEED as f64;
        let solve_cost = (3 * thin_columns.len() + 10 * size + 1) as f64 + 0.7 * panels;
        let mut symbolic = Self {
            ranks: inverse(&tree.order).iter().map(|&j| renumbered[j as usize]).collect(),
            diagonal_addresses: vec![0; size],
            edge_addresses: vec![0; edges.len()],
            thin_lengths: (0..thin).map(|k| count(k) as u8).collect(),
            rows: vec![0; rows],
            thin_columns,
            targets: vec![0; targets],
            supernodes,
            updates: Groups { starts: Vec::new(), items: Vec::new() },
            values,
            solves_per_factor: factor_cost / solve_cost,
        };
        symbolic.find_rows(tree, &columns, &renumbered, &node_of, &bases, &mut nodes);
        symbolic.updates = symbolic.find_updates(&node_of);
        symbolic
    }

    /// The largest `measure` of a supernode.
    pub fn most(&self, measure: impl Fn(&Supernode) -> usize) -> usize {
        self.supernodes.iter().map(measure).max().unwrap_or(0)
    }

    /// Roughly the time that supernode `s` takes to pull its updates, in dense multiplications.
    pub fn pull_work(&self, s: usize) -> usize {
        let work = |update: &Update| {
            let from = &self.supernodes[update.source as usize];
            (from.below.len() - update.start as usize) * update.count as usize * (from.width + DENSE_SPEED)
        };
        self.updates.get(s).iter().map(work).sum()
    }

    /// Walks each row's subtree of nodes. The row is then the last one in every node that it reaches, which gives
    /// the address of each of its entries with no search.
    fn find_rows(
        &mut self,
        tree: &Tree,
        columns: &[u32],
        renumbered: &[u32],
        node_of: &[u32],
        bases: &[u32],
        nodes: &mut [Node],
    ) {
        let thin = self.thin_lengths.len();
        let mut reached = Vec::with_capacity(thin);
        for (k, &column) in columns.iter().enumerate() {
            let (row, own) = (k as u32, &mut nodes[node_of[k] as usize]);
            own.mark = row;
            let diagonal = if k < thin {
                row
            } else {
                own.place = own.place.wrapping_add(1);
                bases[k] + own.place
            };
            self.diagonal_addresses[tree.order[column as usize] as usize] = diagonal;

            for &[entry, edge] in tree.rows.get(column as usize) {
                let j = renumbered[entry as usize] as usize;
                let mut at = node_of[j] as usize;
                while nodes[at].mark != row {
                    let node = &mut nodes[at];
                    self.rows[node.rows_end as usize] = row;
                    (node.mark, node.place, node.rows_end) = (row, node.place.wrapping_add(1), node.rows_end + 1);
                    node.parent = node.parent.min(node_of[k]);
                    reached.extend((at < thin).then_some(at));
                    at = node.parent as usize;
                }
                self.edge_addresses[edge as usize] = bases[j] + nodes[node_of[j] as usize].place;
            }
            for at in reached.drain(..) {
                let Node { rows_start, rows_end, next_target, .. } = nodes[at];
                let earlier = &self.rows[rows_start as usize..rows_end as usize - 1];
                debug_assert!(earlier.len() < THIN);
                let targets = &mut self.targets[next_target as usize..][..=earlier.len()];
                for (target, &j) in targets.iter_mut().zip(earlier) {
                    *target = bases[j as usize] + nodes[node_of[j as usize] as usize].place;
                }
                targets[earlier.len()] = diagonal;
                nodes[at].next_target += rows_end - rows_start;
            }
        }
    }

    fn find_updates(&self, node_of: &[u32]) -> Groups<Update> {
        let (thin, mut updates) = (self.thin_lengths.len() as u32, Vec::new());
        for (source, supernode) in self.supernodes.iter().enumerate() {
            let mut start = 0;
            for run in self.rows[supernode.below.clone()].chunk_by(|&a, &b| node_of[a as usize] == node_of[b as usize])
            {
                let count = run.len() as u32;
                updates.push((node_of[run[0] as usize] - thin, Update { source: source as u32, start, count }));
                start += count;
            }
        }
        Groups::new(self.supernodes.len(), updates.iter().copied())
    }
}

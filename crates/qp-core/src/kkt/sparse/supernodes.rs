//! Sorting a factor's columns into thin ones and supernodes. Any order with children before parents has the same fill.

use super::tree::{Groups, NONE, Tree};

/// The longest thin column. A list of addresses grows as the square of this.
pub(super) const THIN: usize = 12;
/// A supernode may hold this many explicit zeros, and this share of its entries more, to be wider.
const FREE_ZEROS: f64 = 32.0;
const ZERO_SHARE: f64 = 0.15;

/// A tree's columns in their final order.
pub(super) struct Partition {
    pub columns: Vec<u32>,
    /// How many columns are thin; they come first.
    pub thin: usize,
    /// Where each supernode starts, and the last one ends.
    pub boundaries: Vec<usize>,
}

impl Partition {
    pub fn new(tree: &Tree) -> Self {
        let size = tree.parents.len();
        // A thin column's level is its height in the tree. A column above a long one is not thin, and has none.
        let mut levels = vec![0u32; size];
        for j in 0..size {
            if tree.counts[j] as usize > THIN {
                levels[j] = NONE;
            }
            if tree.parents[j] != NONE {
                let parent = tree.parents[j] as usize;
                levels[parent] = levels[parent].max(levels[j].saturating_add(1));
            }
        }
        // By level, neighbours do not wait for each other; by length, their loops are predictable.
        let thin = (0..size as u32).filter(|&j| levels[j as usize] != NONE);
        let by_length = Groups::new(THIN + 1, thin.map(|j| (tree.counts[j as usize], j))).items;
        let mut columns = Groups::new(size, by_length.iter().map(|&j| (levels[j as usize], j))).items;
        let thin = columns.len();
        if thin < size {
            append_postorder(tree, &levels, &mut columns);
        }
        let boundaries = boundaries(tree, &columns, thin);
        Self { columns, thin, boundaries }
    }
}

/// Appends the columns that are not thin, each right after the subtree of its longest child.
fn append_postorder(tree: &Tree, levels: &[u32], columns: &mut Vec<u32>) {
    let size = levels.len() as u32;
    let fat = (0..size).filter(|&j| levels[j as usize] == NONE);
    let mut children = Groups::new(size as usize + 1, fat.map(|j| (tree.parents[j as usize].min(size), j)));
    let (first, mut stack) = (columns.len(), vec![size]);
    while let Some(j) = stack.pop() {
        columns.extend((j != size).then_some(j));
        let span = children.starts[j as usize] as usize..children.starts[j as usize + 1] as usize;
        children.items[span.clone()].sort_by_key(|&child| tree.counts[child as usize]);
        stack.extend(&children.items[span]);
    }
    columns[first..].reverse();
}

/// Joins each column to its child's supernode while the zeros that this adds stay few.
fn boundaries(tree: &Tree, columns: &[u32], thin: usize) -> Vec<usize> {
    let mut boundaries = vec![thin];
    let (mut width, mut nonzeros) = (0.0, 0.0);
    for k in thin..columns.len() {
        let count = f64::from(tree.counts[columns[k] as usize]);
        if k > thin {
            let child = columns[k - 1] as usize;
            let entries = (width + 1.0) * (count + width / 2.0);
            let nested = tree.counts[child] == tree.counts[columns[k] as usize] + 1;
            let few_zeros = nested || entries - nonzeros - count <= FREE_ZEROS + ZERO_SHARE * entries;
            if tree.parents[child] != columns[k] || !few_zeros {
                boundaries.push(k);
                (width, nonzeros) = (0.0, 0.0);
            }
        }
        (width, nonzeros) = (width + 1.0, nonzeros + count);
    }
    boundaries.extend((thin < columns.len()).then_some(columns.len()));
    boundaries
}

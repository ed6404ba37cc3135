//! The elimination tree of an ordering, and the size of its factor.

/// No node.
pub(super) const NONE: u32 = u32::MAX;

/// Items sorted into numbered groups, each in the order of arrival.
pub(super) struct Groups<I> {
    pub starts: Vec<u32>,
    pub items: Vec<I>,
}

impl<I: Copy + Default> Groups<I> {
    #[inline(always)]
    pub fn new(groups: usize, keyed: impl Iterator<Item = (u32, I)> + Clone) -> Self {
        let mut starts = vec![0u32; groups + 2];
        keyed.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
        (0..groups).for_each(|group| starts[group + 2] += starts[group + 1]);
        let mut items = vec![I::default(); starts[groups + 1] as usize];
        keyed.for_each(|(key, item)| {
            let cursor = &mut starts[key as usize + 1];
            items[*cursor as usize] = item;
            *cursor += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    #[inline(always)]
    pub fn get(&self, group: usize) -> &[I] {
        &self.items[self.starts[group] as usize..self.starts[group + 1] as usize]
    }
}

pub(super) fn inverse(order: &[u32]) -> Vec<u32> {
    let mut ranks = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, &node)| ranks[node as usize] = rank as u32);
    ranks
}

/// Columns are numbered here by their turn in `order`.
pub(super) struct Tree {
    /// The unknowns in the order of their elimination.
    pub order: Vec<u32>,
    /// For each row, the earlier columns in which the matrix has an entry, with that entry's number among the edges.
    pub rows: Groups<[u32; 2]>,
    pub parents: Vec<u32>,
    /// The entries of each column of L, below the diagonal.
    pub counts: Vec<u32>,
    pub entries: f64,
    pub multiplications: f64,
}

impl Tree {
    pub fn new(order: Vec<u32>, edges: &[[u32; 2]]) -> Self {
        let (size, ranks) = (order.len(), inverse(&order));
        let ranked = |(edge, &[a, b]): (usize, &[u32; 2])| {
            let (a, b) = (ranks[a as usize], ranks[b as usize]);
            (a.max(b), [a.min(b), edge as u32])
        };
        let rows = Groups::new(size, edges.iter().enumerate().map(ranked));
        // Row k of L is the union of the paths from the matrix's entries in that row up to k.
        let (mut parents, mut counts, mut marks) = (vec![NONE; size], vec![0u32; size], vec![NONE; size]);
        for k in 0..size as u32 {
            marks[k as usize] = k;
            for &[column, _] in rows.get(k as usize) {
                let mut j = column as usize;
                while marks[j] != k {
                    (marks[j], counts[j], parents[j]) = (k, counts[j] + 1, parents[j].min(k));
                    j = parents[j] as usize;
                }
            }
        }
        let entries = counts.iter().map(|&count| f64::from(count)).sum();
        let multiplications = counts.iter().map(|&count| f64::from(count) * f64::from(count + 1) / 2.0).sum();
        Self { order, rows, parents, counts, entries, multiplications }
    }
}

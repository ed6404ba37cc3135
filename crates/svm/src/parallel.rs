//! Passes over many rows, in blocks whose bounds do not depend on the number of threads.

use std::ops::Range;

use rayon::prelude::*;

/// Rows in a block: enough work to be worth a thread's waking.
pub(crate) const BLOCK: usize = 1 << 14;

/// The blocks of so many rows.
pub(crate) fn blocks(rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(BLOCK).map(move |first| first..rows.min(first + BLOCK))
}

/// The results of `task` in the order of the items, computed on at most `threads` threads.
pub(crate) fn map<I: Send, T: Send>(
    threads: usize,
    items: impl Iterator<Item = I>,
    task: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let mut items = Vec::from_iter(items.map(Some));
    let share = items.len().div_ceil(threads.max(1));
    let run = |items: &mut [Option<I>]| Vec::from_iter(items.iter_mut().filter_map(Option::take).map(&task));
    if share < items.len() { items.par_chunks_mut(share).flat_map_iter(run).collect() } else { run(&mut items) }
}

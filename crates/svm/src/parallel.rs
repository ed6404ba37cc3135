//! Passes over many rows, in blocks whose bounds do not depend on the number of threads.

use std::ops::Range;

/// Rows in a block: enough work to be worth a thread's waking.
pub(crate) const BLOCK: usize = 1 << 14;

/// The blocks of so many rows.
pub(crate) fn blocks(rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(BLOCK).map(move |first| first..rows.min(first + BLOCK))
}

/// The results of `task`, in the order of the blocks. A single block wakes no thread.
pub(crate) fn map<I: Send, T: Send>(
    threads: usize,
    blocks: impl Iterator<Item = I>,
    task: impl Fn(I) -> T + Sync + Send,
) -> Vec<T> {
    let blocks = Vec::from_iter(blocks);
    crate::threads::map(threads.min(blocks.len()), blocks, task)
}

/// One value for each row. Fresh memory is slow to touch, so the threads share that too.
pub(crate) fn fill<T: Clone + Default + Send>(
    threads: usize,
    rows: usize,
    value: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let mut values = vec![T::default(); rows];
    map(threads, values.chunks_mut(BLOCK).zip(blocks(rows)), |(values, rows)| {
        values.iter_mut().zip(rows).for_each(|(slot, i)| *slot = value(i));
    });
    values
}

/// The rows that are `wanted`, in order.
pub(crate) fn filter(threads: usize, rows: usize, wanted: impl Fn(usize) -> bool + Sync) -> Vec<usize> {
    map(threads, blocks(rows), |rows| Vec::from_iter(rows.filter(|&i| wanted(i)))).concat()
}

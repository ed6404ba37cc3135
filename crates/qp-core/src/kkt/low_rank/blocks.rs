//! Work cut into blocks of rows. The cut depends on the work alone, so any number of threads gives the same bits.

use std::ops::Range;

use rayon::prelude::*;

/// Multiplications that are worth waking a thread for.
const WORK_PER_BLOCK: usize = 1 << 18;

/// Each block keeps a partial sum of its own, so their number is bounded.
const MOST_BLOCKS: usize = 32;

/// The number of blocks for so many multiplications: a power of two, which shares out evenly.
pub(super) fn count(work: usize) -> usize {
    1 << (work / WORK_PER_BLOCK).clamp(1, MOST_BLOCKS).ilog2()
}

/// The rows of one block.
pub(super) fn rows(block: usize, blocks: usize, rows: usize) -> Range<usize> {
    let size = rows.div_ceil(blocks);
    rows.min(block * size)..rows.min((block + 1) * size)
}

/// Gives `task` each piece of `size` items with its number, on at most `threads` threads.
pub(super) fn run<T: Send>(items: &mut [T], size: usize, threads: usize, task: impl Fn(usize, &mut [T]) + Sync) {
    let size = size.max(1);
    let pieces = items.len().div_ceil(size);
    let share = pieces.div_ceil(threads.max(1));
    let run_share = |(thread, items): (usize, &mut [T])| {
        items.chunks_mut(size).enumerate().for_each(|(k, piece)| task(thread * share + k, piece));
    };
    if share < pieces {
        items.par_chunks_mut(share * size).enumerate().for_each(run_share);
    } else {
        run_share((0, items));
    }
}

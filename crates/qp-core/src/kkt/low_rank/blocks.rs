//! Work cut into blocks of rows. The cut depends on the work alone, so any number of threads gives the same bits.

use std::ops::Range;
use std::sync::OnceLock;

use faer::Par;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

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

/// The threads of the caller's own pool, or else of one that is started when first needed. Never the global pool.
#[derive(Debug)]
pub(super) struct Threads {
    pub(super) count: usize,
    own: OnceLock<Option<ThreadPool>>,
}

impl Threads {
    pub(super) fn new(count: usize) -> Self {
        Self { count: count.max(1), own: OnceLock::new() }
    }

    /// Runs `work` with all the threads if it is `worth` them and they can be started, and else with one.
    pub(super) fn enter<R: Send>(&self, worth: bool, work: impl FnOnce(Par) -> R + Send) -> R {
        if !worth || self.count == 1 {
            return work(Par::Seq);
        }
        if rayon::current_thread_index().is_some() {
            return work(Par::rayon(self.count));
        }
        match self.own.get_or_init(|| ThreadPoolBuilder::new().num_threads(self.count).build().ok()) {
            Some(pool) => pool.install(|| work(Par::rayon(self.count))),
            None => work(Par::Seq),
        }
    }

    /// Gives `task` each piece of `size` items, with its number.
    pub(super) fn run<T: Send>(&self, items: &mut [T], size: usize, task: impl Fn(usize, &mut [T]) + Sync) {
        let size = size.max(1);
        let share = items.len().div_ceil(size).div_ceil(self.count);
        let run_share = |(thread, items): (usize, &mut [T])| {
            items.chunks_mut(size).enumerate().for_each(|(k, piece)| task(thread * share + k, piece));
        };
        self.enter(items.len() > size, |par| match par {
            Par::Seq => run_share((0, items)),
            _ => items.par_chunks_mut(share * size).enumerate().for_each(run_share),
        });
    }
}

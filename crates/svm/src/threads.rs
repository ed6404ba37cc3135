//! The only place where the kernel methods meet threads. Without the `threads` feature everything runs in turn.

use faer::Par;

/// Starting more than this would take longer than any work that they could share.
const MOST_THREADS: usize = 256;

/// Runs `work` where [`map`] has `threads` threads: in a pool of its own, never the global one.
pub(crate) fn with_pool<T: Send>(threads: usize, work: impl FnOnce(usize) -> T + Send) -> T {
    let threads = threads.min(MOST_THREADS);
    #[cfg(feature = "threads")]
    if threads > 1
        && let Ok(pool) = rayon::ThreadPoolBuilder::new().num_threads(threads).build()
    {
        return pool.install(|| work(threads));
    }
    work(threads.min(1))
}

/// `work` on each item, in order. `threads` is 1, or what [`with_pool`] gave.
pub(crate) fn map<I: Send, T: Send>(threads: usize, items: Vec<I>, work: impl Fn(I) -> T + Sync + Send) -> Vec<T> {
    match threads {
        #[cfg(feature = "threads")]
        2.. => {
            use rayon::prelude::*;
            items.into_par_iter().with_max_len(1).map(work).collect()
        }
        _ => items.into_iter().map(work).collect(),
    }
}

pub(crate) fn for_faer(threads: usize) -> Par {
    match threads {
        #[cfg(feature = "threads")]
        2.. => Par::rayon(threads),
        _ => Par::Seq,
    }
}

//! A back end's own threads, so that no global pool is touched.

use faer::Par;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Multiplications in a whole factorisation from which threads repay their start.
const WORTH_A_POOL: f64 = 2e8;
/// Multiplications in one product from which sharing it repays the wake-up.
pub(super) const WORTH_SHARING: usize = 1 << 20;

pub(super) struct Workers(Option<ThreadPool>);

impl Workers {
    /// Works alone where `multiplications` for each factorisation are few, or where no thread can be started.
    pub fn new(threads: usize, multiplications: f64) -> Self {
        let start = || ThreadPoolBuilder::new().num_threads(threads).build().ok();
        Self((threads > 1 && multiplications >= WORTH_A_POOL).then(start).flatten())
    }

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(1, ThreadPool::current_num_threads)
    }

    pub fn run<R: Send>(&self, work: impl FnOnce(Par) -> R + Send) -> R {
        match &self.0 {
            Some(pool) => pool.install(|| work(Par::rayon(pool.current_num_threads()))),
            None => work(Par::Seq),
        }
    }
}

/// `par` if a product of this many multiplications is worth sharing.
pub(super) fn share(par: Par, multiplications: usize) -> Par {
    if multiplications >= WORTH_SHARING { par } else { Par::Seq }
}

/// Runs both, side by side if this is inside [`Workers::run`] with threads.
pub(super) fn join(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    rayon::join(first, second);
}

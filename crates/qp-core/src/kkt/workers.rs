//! A back end's own threads, so that no global pool is touched.

use faer::Par;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Multiplications in a whole factorisation from which threads repay their start.
const WORTH_A_POOL: f64 = 2e8;
/// Multiplications in one product from which sharing it repays the wake-up.
const WORTH_SHARING: usize = 1 << 21;

pub(super) struct Workers(Option<ThreadPool>);

impl Workers {
    /// Works alone where `multiplications` for each factorisation are few, or where no thread can be started.
    pub fn new(threads: usize, multiplications: f64) -> Self {
        let start = || ThreadPoolBuilder::new().num_threads(threads).build().ok();
        Self((threads > 1 && multiplications >= WORTH_A_POOL).then(start).flatten())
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

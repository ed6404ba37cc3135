//! The only place where the back ends meet threads. Without the `threads` feature everything runs in turn.

use faer::Par;

/// Multiplications in a whole factorisation from which threads repay their start.
const WORTH_A_POOL: f64 = 2e8;
/// Multiplications in one product from which sharing it repays the wake-up.
const WORTH_SHARING: usize = 1 << 20;
/// Starting more than this would take longer than any work that they could share.
const MOST_THREADS: usize = if cfg!(feature = "threads") { 256 } else { 1 };

/// The threads of the caller's own pool, or else of one that is started when first needed. Never the global pool.
#[derive(Debug)]
pub(super) struct Workers {
    count: usize,
    #[cfg(feature = "threads")]
    own: std::sync::OnceLock<Option<rayon::ThreadPool>>,
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        Self {
            count: threads.clamp(1, MOST_THREADS),
            #[cfg(feature = "threads")]
            own: std::sync::OnceLock::new(),
        }
    }

    /// Works alone where the `multiplications` of each factorisation are few.
    pub fn for_factor(threads: usize, multiplications: f64) -> Self {
        Self::new(if multiplications >= WORTH_A_POOL { threads } else { 1 })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Runs `work` with all the threads, or with one if they cannot be started.
    pub fn run<R: Send>(&self, work: impl FnOnce(Par) -> R + Send) -> R {
        #[cfg(feature = "threads")]
        if self.count > 1 {
            if rayon::current_thread_index().is_some() {
                return work(Par::rayon(self.count));
            }
            let start = || rayon::ThreadPoolBuilder::new().num_threads(self.count).build().ok();
            if let Some(pool) = self.own.get_or_init(start) {
                return pool.install(|| work(Par::rayon(self.count)));
            }
        }
        work(Par::Seq)
    }

    /// [`Self::run`] if the work is `worth` the threads.
    pub fn run_if<R: Send>(&self, worth: bool, work: impl FnOnce(Par) -> R + Send) -> R {
        if worth { self.run(work) } else { work(Par::Seq) }
    }

    /// Gives `task` each piece of `size` items, with its number.
    pub fn for_each_piece<T: Send>(&self, items: &mut [T], size: usize, task: impl Fn(usize, &mut [T]) + Sync) {
        self.run_if(items.len() > size, |par| split(items, size.max(1), 0, par.degree(), &task));
    }
}

/// Gives `task` each item, side by side if this is inside [`Workers::run`] with threads.
pub(super) fn each<T: Send>(items: &mut [T], task: impl Fn(&mut T) + Sync) {
    split(items, 1, 0, items.len().max(1), &|_, item| task(&mut item[0]));
}

fn split<T: Send>(
    items: &mut [T],
    size: usize,
    first: usize,
    threads: usize,
    task: &(impl Fn(usize, &mut [T]) + Sync),
) {
    let pieces = items.len().div_ceil(size) * (threads / 2) / threads;
    if pieces == 0 {
        return items.chunks_mut(size).zip(first..).for_each(|(piece, number)| task(number, piece));
    }
    let ((left, right), half) = (items.split_at_mut(pieces * size), threads / 2);
    join(|| split(left, size, first, half, task), || split(right, size, first + pieces, threads - half, task));
}

/// `par` if a product of this many multiplications is worth sharing.
pub(super) fn share(par: Par, multiplications: usize) -> Par {
    if multiplications >= WORTH_SHARING { par } else { Par::Seq }
}

/// Runs both, side by side if this is inside [`Workers::run`] with threads.
pub(super) fn join(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    #[cfg(feature = "threads")]
    if rayon::current_thread_index().is_some() {
        rayon::join(first, second);
        return;
    }
    first();
    second();
}

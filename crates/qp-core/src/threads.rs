//! How work is shared among threads. Without the `threads` feature, everything runs on the calling thread.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{panic, thread};

use faer::Par;
use zerogap_support::threads::{Pool, is_in_pool, join};

use crate::settings::Deadline;

/// From this many multiplications in a factorisation, threads save more time than it takes to start them.
const WORTH_A_POOL: f64 = 2e8;
/// From this many multiplications in one product, threads save more time than it takes to wake them.
const WORTH_SHARING: usize = 1 << 20;
/// How often a waiting thread checks its deadline: too short a delay to notice, and too rare to cost anything.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The threads of the caller's own pool, or else of one that is started when first needed. Never the global pool.
#[derive(Debug)]
pub(crate) struct Threads(Pool);

impl Threads {
    pub fn new(threads: usize) -> Self {
        Self(Pool::new(threads))
    }

    /// As [`Self::new`], but with one thread if each factorisation takes few `multiplications`.
    pub fn for_factor(threads: usize, multiplications: f64) -> Self {
        Self::new(if multiplications >= WORTH_A_POOL { threads } else { 1 })
    }

    pub fn count(&self) -> usize {
        self.0.size()
    }

    /// Runs `work` with all the threads, or with one if they cannot be started.
    pub fn run<R: Send>(&self, work: impl FnOnce(Par) -> R + Send) -> R {
        let work = |threads| match threads {
            #[cfg(feature = "threads")]
            2.. => work(Par::rayon(threads)),
            _ => work(Par::Seq),
        };
        if is_in_pool() { work(self.count()) } else { self.0.run(work) }
    }

    /// [`Self::run`] if the work is `worth` the threads.
    pub fn run_if<R: Send>(&self, worth: bool, work: impl FnOnce(Par) -> R + Send) -> R {
        if worth { self.run(work) } else { work(Par::Seq) }
    }

    /// Cuts `items` into pieces of this `size`, and gives `task` each piece with its number.
    pub fn for_each_piece<T: Send>(&self, items: &mut [T], size: usize, task: impl Fn(usize, &mut [T]) + Sync) {
        self.run_if(items.len() > size, |par| split(items, size.max(1), 0, par.degree(), &task));
    }
}

/// The result of `work`, or `None` if the deadline passes first.
///
/// Other crates' code cannot be interrupted, so `work` runs on a thread of its own, which is left to finish unobserved
/// if the deadline passes. It runs on the calling thread if it is not `worth` a thread, or if none can be started.
pub(crate) fn wait_for<R: Send + 'static>(
    worth: bool,
    deadline: &Deadline,
    work: impl FnOnce() -> Option<R> + Clone + Send + 'static,
) -> Option<R> {
    if !(cfg!(feature = "threads") && worth && deadline.can_pass()) {
        return work();
    }
    if deadline.has_passed() {
        return None;
    }
    let ((sender, receiver), copy) = (mpsc::channel(), work.clone());
    let Ok(worker) = thread::Builder::new().spawn(move || drop(sender.send(copy()))) else { return work() };
    while !deadline.has_passed() {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => panic::resume_unwind(worker.join().err()?),
        }
    }
    None
}

/// Gives `task` each item. The calls run in parallel if this is inside [`Threads::run`].
pub(crate) fn each<T: Send>(items: &mut [T], task: impl Fn(&mut T) + Sync) {
    split(items, 1, 0, items.len().max(1), &|_, item| task(&mut item[0]));
}

/// Takes the next piece of work from what threads share, and holds the lock no longer than that.
pub(crate) fn take<S, R>(shared: &Mutex<S>, next: impl FnOnce(&mut S) -> R) -> R {
    next(&mut shared.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Halves the pieces, which are numbered from `first`, until each of the `threads` has its share.
fn split<T: Send>(items: &mut [T], size: usize, first: usize, threads: usize, task: &(dyn Fn(usize, &mut [T]) + Sync)) {
    let pieces = items.len().div_ceil(size) * (threads / 2) / threads;
    if pieces == 0 {
        return items.chunks_mut(size).zip(first..).for_each(|(piece, number)| task(number, piece));
    }
    let ((left, right), half) = (items.split_at_mut(pieces * size), threads / 2);
    join(&mut || split(left, size, first, half, task), &mut || {
        split(right, size, first + pieces, threads - half, task)
    });
}

/// `par` if a product of this many multiplications is worth sharing, and otherwise one thread.
pub(crate) fn share(par: Par, multiplications: usize) -> Par {
    if multiplications >= WORTH_SHARING { par } else { Par::Seq }
}

#[cfg(all(test, feature = "threads"))]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::sync::{Arc, Barrier};

    use super::*;
    use crate::settings::Settings;

    #[test]
    fn work_is_waited_for_only_until_the_deadline() {
        let (flag, gate) = (Arc::new(AtomicBool::new(false)), Arc::new(Barrier::new(2)));
        let deadline = Deadline::untimed(&Settings::default().interrupt(flag.clone()));
        assert_eq!(wait_for(true, &deadline, || Some(1)), Some(1));
        let closed = gate.clone();
        let stuck = move || {
            flag.store(true, Relaxed);
            Some(closed.wait().is_leader())
        };
        assert_eq!(wait_for(true, &deadline, stuck), None);
        gate.wait();
    }
}

//! The only place where this crate meets threads. Without the `threads` feature everything runs in turn.

use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};

use faer::Par;
pub(crate) use zerogap_support::threads::MOST_THREADS;
use zerogap_support::threads::Pool;

/// Rows in a block: enough work to be worth a thread's waking. No sum then depends on the number of threads.
pub(crate) const BLOCK: usize = 1 << 14;

/// Runs `work` where [`map`] has `threads` threads: in a pool of its own, never the global one.
pub(crate) fn with_pool<T: Send>(threads: usize, work: impl FnOnce(usize) -> T + Send) -> T {
    Pool::new(if cfg!(feature = "threads") { threads } else { 1 }).run(work)
}

/// `work` on each item, in order. `threads` is 1, or what [`with_pool`] gave. A single item wakes no thread.
pub(crate) fn map<I: Send, T: Send>(
    threads: usize,
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync + Send,
) -> Vec<T> {
    let items = Vec::from_iter(items);
    match threads.min(items.len()) {
        #[cfg(feature = "threads")]
        2.. => {
            use rayon::prelude::*;
            items.into_par_iter().with_max_len(1).map(work).collect()
        }
        _ => items.into_iter().map(work).collect(),
    }
}

/// Lets each thread's `work` draw from the same `items`, so that it can keep its scratch from one to the next.
pub(crate) fn share<I: Send>(threads: usize, items: Vec<I>, work: impl Fn(&mut dyn Iterator<Item = I>) + Sync + Send) {
    let (workers, queue) = (threads.min(items.len()), Mutex::new(items.into_iter()));
    map(threads, 0..workers, |_| work(&mut std::iter::from_fn(|| queue.lock().ok()?.next())));
}

/// Does `work` on the numbers below `count`, and gives the results to `take` in that order, until it fails. Each thread
/// holds one result at a time.
pub(crate) fn in_order<T, E: Send>(
    threads: usize,
    count: usize,
    work: impl Fn(usize) -> T + Sync,
    take: impl FnMut(usize, T) -> Result<(), E> + Send,
) -> Result<(), E> {
    /// Ends a turn even in a panic, which would otherwise leave the other threads waiting.
    struct Turn<'a, S>(&'a Mutex<(usize, S)>, &'a Condvar);
    impl<S> Drop for Turn<'_, S> {
        fn drop(&mut self) {
            let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            state.0 = if std::thread::panicking() { usize::MAX } else { state.0.saturating_add(1) };
            self.1.notify_all();
        }
    }

    // Whose turn it is. After a failure it is nobody's.
    let (state, moved) = (Mutex::new((0, (take, Ok(())))), Condvar::new());
    share(threads, (0..count).collect(), |items| {
        for item in items {
            let _turn = Turn(&state, &moved);
            let result = work(item);
            let Ok(Ok(mut state)) = state.lock().map(|state| moved.wait_while(state, |state| state.0 < item)) else {
                return;
            };
            let (turn, (take, ending)) = &mut *state;
            if *turn == item {
                *ending = take(item, result);
            }
            if *turn > item || ending.is_err() {
                *turn = usize::MAX;
                return;
            }
        }
    });
    state.into_inner().unwrap_or_else(PoisonError::into_inner).1.1
}

pub(crate) fn for_faer(threads: usize) -> Par {
    match threads {
        #[cfg(feature = "threads")]
        2.. => Par::rayon(threads),
        _ => Par::Seq,
    }
}

/// The blocks of so many rows.
pub(crate) fn blocks(rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(BLOCK).map(move |first| first..rows.min(first + BLOCK))
}

/// One value for each row. Fresh memory is slow to touch, so the threads share that too.
pub(crate) fn fill<T: Send>(threads: usize, rows: usize, value: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    match threads.min(rows / BLOCK) {
        #[cfg(feature = "threads")]
        2.. => {
            use rayon::prelude::*;
            (0..rows).into_par_iter().with_min_len(BLOCK).map(value).collect()
        }
        _ => (0..rows).map(value).collect(),
    }
}

pub(crate) fn zeros(threads: usize, rows: usize) -> Vec<f64> {
    fill(threads, rows, |_| 0.0)
}

/// Does `work` on each block of `values`, with its rows.
pub(crate) fn each_block<T: Send>(
    threads: usize,
    values: &mut [f64],
    work: impl Fn(&mut [f64], Range<usize>) -> T + Sync + Send,
) -> Vec<T> {
    let rows = blocks(values.len());
    map(threads, values.chunks_mut(BLOCK).zip(rows), |(values, rows)| work(values, rows))
}

/// The rows that are `wanted`, in order.
pub(crate) fn filter(threads: usize, rows: usize, wanted: impl Fn(usize) -> bool + Sync) -> Vec<usize> {
    let kept = |rows: Range<usize>| {
        // Every row is written and the unwanted overwritten, since no branch could be predicted.
        let (mut kept, mut count) = (vec![0; rows.len()], 0);
        for i in rows {
            kept[count] = i;
            count += usize::from(wanted(i));
        }
        kept[..count].to_vec()
    };
    map(threads, blocks(rows), kept).concat()
}

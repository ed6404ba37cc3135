//! Long work with the GIL released, which Ctrl-C can stop.
//!
//! Python runs its signal handlers only when its main thread asks. So the work gets a thread of its own, while the
//! caller's thread asks, and prints what the work logs.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{panic, thread};

use pyo3::prelude::*;

/// Too short for a person to notice, and long enough that other Python threads hardly wait for the GIL.
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Takes lines for Python's `print`, so that a notebook shows them.
#[derive(Clone)]
pub struct Log(Sender<String>);

impl Log {
    pub fn line(&self, line: impl ToString) {
        // The receiver outlives the work.
        self.0.send(line.to_string()).ok();
    }
}

/// Runs `work`, which must end soon after `interrupt` is set and must keep no copy of the log. An exception from a
/// signal handler sets that flag, and is raised once the work has ended.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    interrupt: &AtomicBool,
    work: impl FnOnce(&Log) -> T + Send,
) -> PyResult<T> {
    py.detach(|| {
        let (sender, lines) = mpsc::channel();
        thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || work(&Log(sender)))?;
            let watched = watch(&lines).inspect_err(|_| interrupt.store(true, Relaxed));
            let done = worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
            watched.map(|()| done)
        })
    })
}

fn watch(lines: &mpsc::Receiver<String>) -> PyResult<()> {
    loop {
        let line = match lines.recv_timeout(BETWEEN_LOOKS) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            line => line.ok(),
        };
        // A daemon thread may get here while the interpreter shuts down.
        Python::try_attach(|py| {
            if let Some(line) = line {
                py.import("builtins")?.call_method1("print", (line,))?;
            }
            py.check_signals()
        })
        .transpose()?;
    }
}

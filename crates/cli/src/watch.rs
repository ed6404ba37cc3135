//! What goes on beside a long training: a progress bar or a log, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use svm::{Progress, Tally, Trainer};

use crate::output;

/// Work that ends sooner than this shows no bar.
const QUIET: Duration = Duration::from_millis(300);

const BAR_LENGTH: u64 = 1000;

/// What a shell reports for a command that Ctrl-C ended.
const KILLED_BY_CTRL_C: i32 = 130;

/// Clears its bar when dropped.
pub struct Watch {
    bar: ProgressBar,
    interrupted: Arc<AtomicBool>,
    verbose: bool,
}

impl Watch {
    /// From here on, the first Ctrl-C stops training and the second ends the process.
    pub fn start(verbose: bool) -> Result<Self> {
        let interrupted = Arc::new(AtomicBool::new(false));
        flag::register_conditional_shutdown(SIGINT, KILLED_BY_CTRL_C, interrupted.clone())
            .and_then(|_| flag::register(SIGINT, interrupted.clone()))
            .context("cannot listen for Ctrl-C")?;
        let bar = if verbose { ProgressBar::hidden() } else { ProgressBar::new(BAR_LENGTH) };
        bar.set_style(ProgressStyle::with_template("{elapsed:>4} {bar:30} {msg}")?);
        Ok(Self { bar, interrupted, verbose })
    }

    /// One problem fills the bar by the digits of its gap, many by their count.
    pub fn attach(&self, trainer: Trainer, tolerance: f64) -> Trainer {
        let (bar, interrupted, verbose) = (self.bar.clone(), self.interrupted.clone(), self.verbose);
        let (shown, logged) = (!bar.is_hidden(), Mutex::new(None));
        trainer.observe(move |at @ &Progress { iteration, primal, dual, .. }, tally @ Tally { finished, total, .. }| {
            let gap = at.gap().min(1.0);
            let count = || if total > 1 { format!(", {finished} of {total} problems done") } else { String::new() };
            // Between iterations the observer is asked only whether to go on, with the same values.
            if verbose && logged.lock().is_ok_and(|mut last| last.replace((*at, tally)) != Some((*at, tally))) {
                output::log(format_args!(
                    "{iteration:>6}  primal {primal:.9e}  dual {dual:.9e}  gap {gap:.1e}{}",
                    count()
                ));
            } else if shown && bar.elapsed() > QUIET {
                let share = if total > 1 { finished as f64 / total as f64 } else { gap.log(tolerance).clamp(0.0, 1.0) };
                bar.set_position((share * BAR_LENGTH as f64) as u64);
                bar.set_message(format!("gap {gap:.1e}{}", count()));
            }
            if interrupted.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    pub fn was_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

//! What goes on beside a long training: a progress bar or a log, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use svm::{Progress, Tally, Trainer};

use crate::{interrupt, output};

/// Work that ends sooner than this shows no bar.
const QUIET: Duration = Duration::from_millis(300);

const BAR_LENGTH: u64 = 1000;

/// Clears its bar when dropped.
pub struct Watch {
    bar: ProgressBar,
    interrupted: Arc<AtomicBool>,
    verbose: bool,
}

impl Watch {
    /// From here on, the first Ctrl-C stops training and the second ends the process.
    pub fn start(verbose: bool) -> Result<Self> {
        let interrupted = interrupt::listen()?;
        let bar = if verbose { ProgressBar::hidden() } else { ProgressBar::new(BAR_LENGTH) };
        bar.set_style(ProgressStyle::with_template("{elapsed:>4} {bar:30} {msg}")?);
        Ok(Self { bar, interrupted, verbose })
    }

    /// One problem fills the bar by the digits of its gap, many by their count. Without a `tolerance`, the bar is left to
    /// [`show`](Self::show).
    pub fn attach(&self, trainer: Trainer, tolerance: impl Into<Option<f64>>) -> Trainer {
        let (bar, verbose, trainer) = (self.bar.clone(), self.verbose, trainer.interrupt(self.interrupted.clone()));
        let (tolerance, logged) = (tolerance.into(), Mutex::new(None));
        trainer.observe(move |at @ &Progress { iteration, primal, dual, .. }, tally @ Tally { finished, total, .. }| {
            let gap = at.gap().min(1.0);
            let count = || if total > 1 { format!(", {finished} of {total} problems done") } else { String::new() };
            // Between iterations the observer is asked only whether to go on, with the same values.
            if verbose && logged.lock().is_ok_and(|mut last| last.replace((*at, tally)) != Some((*at, tally))) {
                output::log(format_args!(
                    "{iteration:>6}  primal {primal:.9e}  dual {dual:.9e}  gap {gap:.1e}{}",
                    count()
                ));
            } else if let Some(tolerance) = tolerance {
                let share = if total > 1 { finished as f64 / total as f64 } else { gap.log(tolerance).clamp(0.0, 1.0) };
                show(&bar, share, || format!("gap {gap:.1e}{}", count()));
            }
            ControlFlow::Continue(())
        })
    }

    /// Fills this share of the bar.
    pub fn show(&self, share: f64, message: impl FnOnce() -> String) {
        show(&self.bar, share, message);
    }

    pub fn was_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }
}

fn show(bar: &ProgressBar, share: f64, message: impl FnOnce() -> String) {
    if !bar.is_hidden() && bar.elapsed() > QUIET {
        bar.set_position((share * BAR_LENGTH as f64) as u64);
        bar.set_message(message());
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

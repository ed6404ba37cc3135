//! The keyword arguments of a solve.

use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use pyo3::PyClass;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use pyo3::types::PyDict;
use qp_core::{BackEnd, Error, Iteration, Method, Observer, Settings, Tolerance};
use zerogap_support::threads;

use super::exception;
use crate::arrays::refusal;
use crate::options::Keyword;
use crate::signals::{Log, interruptible};

/// A problem of fewer numbers is solved before anyone could press Ctrl-C, and a thread for it would cost over a
/// hundredth of its time.
const WORTH_A_THREAD: usize = 20_000;

const METHODS: &[(&str, Method)] =
    &[("automatic", Method::Automatic), ("interior_point", Method::InteriorPoint), ("active_set", Method::ActiveSet)];
const BACK_ENDS: &[(&str, BackEnd)] =
    &[("automatic", BackEnd::Automatic), ("sparse", BackEnd::Sparse), ("dense", BackEnd::Dense)];

pub struct Options {
    pub settings: Settings,
    pub tolerance: Tolerance,
    pub threads: Option<usize>,
    pub verbose: bool,
    pub warm_start: bool,
    /// It is one of the settings.
    pub interrupt: Arc<AtomicBool>,
}

impl Options {
    /// A value of `None` leaves the default.
    pub fn read(keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let (mut settings, mut tolerance, mut threads) = (Settings::default(), None, None);
        let (mut verbose, mut warm_start) = (false, true);
        for (name, value) in keywords.into_iter().flatten().filter(|keyword| !keyword.1.is_none()) {
            let given = Keyword { name: name.extract()?, value };
            match given.name {
                "tol" | "abs_tol" if tolerance.is_some() => return Err(refusal("give tol or abs_tol, and not both")),
                "tol" => tolerance = Some(Tolerance::Relative(given.number()?)),
                "abs_tol" => tolerance = Some(Tolerance::Absolute(given.number()?)),
                "threads" => threads = Some(given.count()?),
                "verbose" => verbose = given.flag()?,
                "warm_start" => warm_start = given.flag()?,
                "max_iter" => settings = settings.max_iterations(given.count()?),
                "time_limit" => settings = settings.time_limit(given.seconds()?),
                "memory_limit" => settings = settings.memory_limit(given.not_negative()? as u64),
                "presolve" => settings = settings.presolve(given.flag()?),
                "polish" => settings = settings.polish(given.flag()?),
                "convexity_tol" => settings = settings.convexity_tolerance(given.number()?),
                "irreducible" => settings = settings.irreducible_conflict(given.flag()?),
                "method" => settings = settings.method(given.choice(METHODS)?),
                "back_end" => settings = settings.back_end(given.choice(BACK_ENDS)?),
                name => {
                    return Err(PyTypeError::new_err(format!("there is no setting {name:?}; see zerogap.Settings")));
                }
            }
        }
        let (tolerance, interrupt) = (tolerance.unwrap_or_default(), Arc::<AtomicBool>::default());
        let settings = settings.tolerance(tolerance).threads(threads.unwrap_or(1)).warm_start(warm_start);
        Ok(Self { settings: settings.interrupt(interrupt.clone()), tolerance, threads, verbose, warm_start, interrupt })
    }

    /// Does the `work` on a problem of this size with the GIL released, and gives it the observer that `verbose` asks for.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        size: usize,
        work: impl FnOnce(&mut dyn Observer) -> T + Send,
    ) -> PyResult<T> {
        self.interrupt.store(false, Relaxed);
        if size < WORTH_A_THREAD && !self.verbose {
            return Ok(py.detach(|| work(&mut ())));
        }
        interruptible(py, &self.interrupt, |log| work(&mut Printer { log, prints: self.verbose, is_new: true }))
    }

    /// Does the `work` on each of these items with one thread, and with all cores busy unless `threads` says otherwise.
    pub fn batch<I: PyClass<Frozen = True> + Sync, T: Send>(
        &self,
        items: &Bound<'_, PyAny>,
        work: impl Fn(&I, &Settings) -> Result<T, Error> + Sync,
    ) -> PyResult<Vec<T>> {
        let py = items.py();
        let placed =
            |k, error: PyErr| PyErr::from_type(error.get_type(py), format!("problem {k}: {}", error.value(py)));
        let cast = |(k, item): (usize, PyResult<Bound<'_, PyAny>>)| {
            Ok(item?.cast_into::<I>().map_err(|error| placed(k, error.into()))?.unbind())
        };
        let items = items.try_iter()?.enumerate().map(cast).collect::<PyResult<Vec<_>>>()?;
        let threads = self.threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZero::get));
        let each = self.settings.clone().threads(threads.min(1));
        let done =
            interruptible(py, &self.interrupt, |_| threads::map(&items, threads, |item| work(item.get(), &each)))?;
        done.into_iter().enumerate().map(|(k, result)| result.map_err(|error| placed(k, exception(error)))).collect()
    }
}

struct Printer<'a> {
    log: &'a Log,
    prints: bool,
    is_new: bool,
}

impl Observer for Printer<'_> {
    fn iteration(&mut self, iteration: &Iteration<'_>) -> ControlFlow<()> {
        if self.prints {
            if std::mem::take(&mut self.is_new) {
                self.log.line(Iteration::<f64>::HEADER);
            }
            self.log.line(iteration);
        }
        ControlFlow::Continue(())
    }

    fn reads_vectors(&self) -> bool {
        false
    }
}

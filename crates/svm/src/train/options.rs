//! A trainer's options, and the time, threads and memory that they give one call.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::Folds;
use crate::control::{Control, Counters, Observer};
use crate::data::{Dataset, Scaling};
use crate::error::{InputError, Result};
use crate::kernel::Kernel;
use crate::model::Multiclass;
use crate::solve::Road;
use crate::threads;

/// Operations in a training under which threads cost more than they save: some tens of milliseconds' worth.
const THREADED_FROM: f64 = 2e7;

/// About how often a training passes over its data.
const PASSES: usize = 32;

#[derive(Clone)]
pub(crate) struct Options {
    pub kernel: Kernel,
    pub scaling: Scaling,
    pub multiclass: Option<Multiclass>,
    pub probability: Option<Folds>,
    pub tolerance: f64,
    pub threads: usize,
    pub time_limit: Option<Duration>,
    pub max_rounds: usize,
    pub interrupt: Option<Arc<AtomicBool>>,
    pub cache_size: usize,
    pub road: Option<Road>,
    pub observer: Option<Arc<Observer>>,
}

impl Options {
    pub const DEFAULT: Self = Self {
        kernel: Kernel::Linear,
        scaling: Scaling::None,
        multiclass: None,
        probability: None,
        tolerance: 1e-8,
        threads: 1,
        time_limit: None,
        max_rounds: usize::MAX,
        interrupt: None,
        cache_size: 1 << 30,
        road: None,
        observer: None,
    };

    pub fn check(&self) -> Result<()> {
        self.kernel.check()?;
        if !(self.tolerance > 0.0 && self.tolerance < 1.0) {
            Err(InputError::parameter("the tolerance", "between 0 and 1", self.tolerance))
        } else if self.threads == 0 {
            Err(InputError::parameter("the number of threads", "at least 1", 0))
        } else if self.max_rounds == 0 {
            Err(InputError::parameter("the limit of rounds", "at least 1", 0))
        } else if self.road == Some(Road::Path) {
            Err(InputError::parameter("the road", "one to a single C", "the path, which `Trainer::path` takes"))
        } else if self.road == Some(Road::Passes) {
            Err(InputError::parameter("the road", "one in memory", "passes, which `Trainer::in_passes` takes"))
        } else if self.road == Some(Road::Products) && self.kernel != Kernel::Linear {
            Err(InputError::parameter("the kernel on the products road", "linear", &self.kernel))
        } else if self.scaling != Scaling::None && self.kernel == Kernel::Precomputed {
            Err(InputError::parameter("the scaling of a precomputed kernel", "none", format!("{:?}", self.scaling)))
        } else {
            Ok(())
        }
    }

    /// Runs the `work` of training so many `models` on `data` until the `deadline`, with threads if they repay it.
    pub fn run<T: Send>(
        &self,
        data: &Dataset,
        models: usize,
        deadline: Option<Instant>,
        work: impl FnOnce(Control) -> T + Send,
    ) -> T {
        // Whole models side by side never wait for each other, so threads pay far sooner for many.
        let pays = self.operations(data) * (models as f64).powi(2) >= THREADED_FROM;
        let counters = &Counters { models: models.into(), ..Counters::default() };
        threads::with_pool(if pays { self.threads } else { 1 }, |threads| {
            work(self.control(threads, deadline, counters))
        })
    }

    /// That of one machine.
    pub fn control<'a>(&'a self, threads: usize, deadline: Option<Instant>, counters: &'a Counters) -> Control<'a> {
        Control {
            tolerance: self.tolerance,
            threads,
            cache_size: self.cache_size,
            deadline,
            interrupt: self.interrupt.as_ref(),
            observer: self.observer.as_deref(),
            counters,
            rounds: None,
            max_rounds: self.max_rounds,
            machines: 1,
            keeps_unfinished: true,
        }
    }

    /// Roughly the work of one model.
    fn operations(&self, data: &Dataset) -> f64 {
        let (rows, columns) = (data.features().rows(), data.features().columns());
        // Each entry meets one of every other row, or of every other feature.
        let partners = match self.kernel {
            Kernel::Custom(_) => return f64::INFINITY,
            Kernel::Linear => rows.min(columns),
            // A kernel's whole matrix is factored at each step.
            _ if self.road == Some(Road::InteriorPoint) => rows.saturating_pow(2) / columns.max(1),
            _ => rows,
        };
        data.features().stored() as f64 * partners.saturating_add(PASSES) as f64
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("kernel", &self.kernel)
            .field("scaling", &self.scaling)
            .field("multiclass", &self.multiclass)
            .field("probability", &self.probability)
            .field("tolerance", &self.tolerance)
            .field("threads", &self.threads)
            .field("time_limit", &self.time_limit)
            .field("cache_size", &self.cache_size)
            .field("road", &self.road)
            .finish_non_exhaustive()
    }
}

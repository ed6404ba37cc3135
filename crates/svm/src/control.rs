//! How long a training run may go on, and who watches it.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use qp_core::{Deadline, Settings};

use crate::threads;

/// Multiplications in a long piece of work between two [polls](Poll): under a tenth of a second of dense products.
pub(crate) const BETWEEN_POLLS: usize = 1 << 30;

/// Says whether a long piece of work may go on.
pub(crate) type Poll<'a> = &'a dyn Fn() -> ControlFlow<StopReason>;

/// The state of a run after one of its iterations.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// Iterations so far.
    pub iteration: usize,
    /// The primal value, or infinity while there is none.
    pub primal: f64,
    /// The dual value.
    pub dual: f64,
}

impl Progress {
    /// Before the first iteration.
    pub(crate) const START: Self = Self { iteration: 0, primal: f64::INFINITY, dual: 0.0 };
}

/// How many of a call's problems are solved. Each pair of classes, in each fold and grid cell, is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Problems that have ended.
    pub finished: usize,
    /// All problems.
    pub total: usize,
    /// The rounds of the problem that reports. A round is a step of Newton's, or a run of small steps.
    pub rounds: usize,
}

/// Why a run ended without a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum StopReason {
    /// The time was up.
    TimeLimit,
    /// The observer or the interrupt flag asked for it.
    Interrupted,
    /// The machine has had its [most rounds](crate::Trainer::max_rounds).
    RoundLimit,
    /// The gap no longer fell.
    Stalled,
    /// Rounding errors are larger than the gap that was asked for.
    Precision,
    /// The model was read from a file of LIBSVM, which holds no certificate.
    Imported,
}

impl StopReason {
    /// Whether the whole call was ended from outside.
    pub(crate) fn is_cut_short(self) -> bool {
        matches!(self, Self::TimeLimit | Self::Interrupted)
    }
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TimeLimit => "the time limit was reached",
            Self::Interrupted => "it was interrupted",
            Self::RoundLimit => "the limit of rounds was reached",
            Self::Stalled => "the gap no longer fell",
            Self::Precision => "double precision cannot certify so small a gap on this data",
            Self::Imported => "it was trained by LIBSVM, whose files hold no certificate",
        })
    }
}

pub(crate) type Observer = dyn Fn(&Progress, Tally) -> ControlFlow<()> + Send + Sync;

/// What the threads of one call to a trainer count together.
#[derive(Default)]
pub(crate) struct Counters {
    /// The models that the call is to train, and the machines that it has finished.
    pub models: AtomicUsize,
    pub finished: AtomicUsize,
    /// Once the observer has asked for a stop, every problem stops.
    pub is_stopped: AtomicBool,
}

/// The rounds of one machine, and the iteration that ended the last. Amid a long step a solver reports that again.
#[derive(Default)]
pub(crate) struct Rounds {
    count: AtomicUsize,
    iteration: AtomicUsize,
}

impl Rounds {
    pub fn reset(&self) {
        [&self.count, &self.iteration].into_iter().for_each(|number| number.store(0, Relaxed));
    }

    fn note(&self, iteration: usize) -> usize {
        let is_new = usize::from(iteration > 0 && self.iteration.swap(iteration, Relaxed) != iteration);
        self.count.fetch_add(is_new, Relaxed) + is_new
    }
}

/// What every solver is told besides its problem.
#[derive(Clone, Copy)]
pub(crate) struct Control<'a> {
    /// The relative gap to reach.
    pub tolerance: f64,
    /// At least 1.
    pub threads: usize,
    /// The bytes that kernel values and their factor may take.
    pub cache_size: usize,
    pub deadline: Option<Instant>,
    pub interrupt: Option<&'a Arc<AtomicBool>>,
    pub observer: Option<&'a Observer>,
    pub counters: &'a Counters,
    /// Those of the machine that is being trained, if any is.
    pub rounds: Option<&'a Rounds>,
    pub max_rounds: usize,
    /// The machines in each model.
    pub machines: usize,
    /// Whether a model that is cut short is of any use. A search has none for it.
    pub keeps_unfinished: bool,
}

impl Control<'_> {
    /// Does `work` on each job. Many jobs run side by side, with one thread and a share of the cache each. Few run in
    /// turn, with everything.
    pub(crate) fn map<I: Send, T: Send>(self, jobs: Vec<I>, work: impl Fn(I, Self) -> T + Sync + Send) -> Vec<T> {
        let lanes = if jobs.len() >= self.threads { self.threads } else { 1 };
        let share = Self { threads: self.threads / lanes, cache_size: self.cache_size / lanes, ..self };
        threads::map(lanes, jobs, |job| work(job, share))
    }

    /// The limits of a solve that starts now.
    pub(crate) fn settings(&self) -> Settings {
        let settings = Settings::default().threads(self.threads).time_limit(time_left(self.deadline));
        if let Some(flag) = self.interrupt { settings.interrupt(flag.clone()) } else { settings }
    }

    /// The same limits, for a Gram matrix of the solver's.
    pub(crate) fn deadline(&self) -> Deadline {
        Deadline::new(&self.settings(), Instant::now())
    }

    /// The limit that has been reached, if any has. It then stays so.
    pub(crate) fn reached(&self) -> Option<StopReason> {
        if self.counters.is_stopped.load(Relaxed) || self.interrupt.is_some_and(|flag| flag.load(Relaxed)) {
            return Some(StopReason::Interrupted);
        }
        let spent = self.rounds.filter(|rounds| rounds.count.load(Relaxed) >= self.max_rounds);
        let late = self.deadline.filter(|&deadline| Instant::now() >= deadline);
        late.map(|_| StopReason::TimeLimit).or(spent.map(|_| StopReason::RoundLimit))
    }

    /// Says whether to go on, before the first iteration.
    pub(crate) fn poll(&self) -> ControlFlow<StopReason> {
        self.report(Progress::START)
    }

    /// Tells the observer, unless a limit has been reached, and says whether to go on.
    pub(crate) fn report(&self, progress: Progress) -> ControlFlow<StopReason> {
        if let Some(reason) = self.reached() {
            return ControlFlow::Break(reason);
        }
        let Counters { models, finished, is_stopped } = self.counters;
        let rounds = self.rounds.map_or(0, |rounds| rounds.note(progress.iteration));
        let tally = Tally { finished: finished.load(Relaxed), total: models.load(Relaxed) * self.machines, rounds };
        if self.observer.is_some_and(|observer| observer(&progress, tally).is_break()) {
            is_stopped.store(true, Relaxed);
            return ControlFlow::Break(StopReason::Interrupted);
        }
        if rounds >= self.max_rounds { ControlFlow::Break(StopReason::RoundLimit) } else { ControlFlow::Continue(()) }
    }
}

/// When a time limit that starts now will end.
pub(crate) fn deadline(limit: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(limit?)
}

pub(crate) fn time_left(deadline: Option<Instant>) -> Option<Duration> {
    Some(deadline?.saturating_duration_since(Instant::now()))
}

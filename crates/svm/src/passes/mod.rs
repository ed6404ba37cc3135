//! Training of planes on more rows than memory holds.
//!
//! The primal value, the dual value and the Newton matrix of a plane are all sums over rows. So a pass sends one
//! [`Request`] to every block and adds up their [`Summary`]s, and [`Passes`] turns that sum into the next request.
//! Threads, files and a cluster differ only in who carries the two.

mod candidate;
mod descent;
mod findings;
mod nearest;
mod newton;
mod probe;
mod reading;
mod request;
mod setting;
mod working_set;

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

pub use request::{Request, Summary};

use crate::control::{Control, Counters, Progress, StopReason, deadline};
use crate::data::{Blocks, Features, Label};
use crate::error::InputError;
use crate::gap::Gap;
use crate::kernel::Kernel;
use crate::model::{Machine, Model, Plane, Sides};
use crate::outcome::{Error, Outcome, Result};
use crate::problem::{Margin, Task, Tube};
use crate::threads;
use crate::train::{Options, Trainer};
use descent::Descent;
use request::{Question, Setting};

/// A training of a linear model that reads its rows in passes, and never holds more than a few of them.
///
/// [`run`](Self::run) reads [`Blocks`] on this machine. To use others, send each [`request`](Self::request) to where the
/// blocks are, and give the sum of the answers to [`advance`](Self::advance).
///
/// # Example
///
/// ```
/// use svm::{Dataset, Summary, Svc};
///
/// let blocks = [Dataset::from_rows([[0.0], [1.0]], [-1, -1])?, Dataset::from_rows([[3.0], [0.5]], [1, 1])?];
/// let mut passes = Svc::soft_margin(1.0).in_passes()?;
/// while let Some(request) = passes.request() {
///     let mut sum = Summary::default();
///     for block in &blocks {
///         sum.add(request.summarise(block)?)?;
///     }
///     passes.advance(sum)?;
/// }
/// assert!(passes.finish()?.optimal()?.gap().is_within(1e-8));
/// # Ok::<(), svm::Error>(())
/// ```
#[must_use]
pub struct Passes {
    task: Task,
    options: Options,
    memory_limit: usize,
    class_weights: Vec<(Label, f64)>,
    is_balanced: bool,
    choose_tube: Option<Box<dyn Fn(Tube) -> Tube + Send + Sync>>,
    deadline: Option<Instant>,
    counters: Counters,
    /// The passes that have ended.
    count: usize,
    /// What the first pass found in each part, if [`Blocks`] were read.
    fingerprints: Vec<(usize, u64)>,
    /// `None` until the first pass has ended.
    state: Option<State>,
}

struct State {
    setting: Setting,
    /// It has no machines yet.
    model: Model,
    machines: Vec<(Option<Sides>, Descent)>,
    /// That of all rows.
    fingerprint: (usize, u64),
    /// The most that one summary takes.
    summary_bytes: usize,
}

impl<T> Trainer<T> {
    /// Starts a training in passes, with this trainer's task, scaling, tolerance, threads and limits. A pass is a round.
    ///
    /// # Errors
    ///
    /// A parameter is out of range, or the problem cannot be trained in passes. Those that can are the soft margin
    /// and the tube with a finite C, plain or squared, with the linear kernel and without probabilities.
    pub fn in_passes(&self) -> Result<Passes> {
        let (task, options) = (self.options.check().and(self.task.checked())?, self.options.clone());
        let refuse =
            |name, expected, found: &dyn fmt::Display| Err(InputError::parameter(name, expected, found).into());
        match task {
            _ if options.kernel != Kernel::Linear => refuse("the kernel in passes", "linear", &options.kernel),
            _ if options.probability.is_some() => refuse("a model in passes", "without probabilities", &"calibrated"),
            _ if let Some(road) = options.road => refuse("the road in passes", "left open", &road),
            Task::Classification(Margin::Soft(_) | Margin::Squared(_)) => Ok(Passes::new(task, options)),
            Task::Regression(tube) if tube.nu().is_none() => Ok(Passes::new(task, options)),
            _ => refuse("the problem in passes", "a soft margin or a tube with a finite C, plain or squared", &task),
        }
    }
}

impl Passes {
    /// The default [memory limit](Self::memory_limit): 1 GiB.
    pub const MEMORY_LIMIT: usize = 1 << 30;

    fn new(task: Task, options: Options) -> Self {
        Self {
            task,
            deadline: deadline(options.time_limit),
            options,
            memory_limit: Self::MEMORY_LIMIT,
            class_weights: Vec::new(),
            is_balanced: false,
            choose_tube: None,
            counters: Counters { models: 1.into(), ..Counters::default() },
            count: 0,
            fingerprints: Vec::new(),
            state: None,
        }
    }

    /// The bytes that training may take. They decide how many rows near the margin are held, and how many threads read.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Multiplies the loss of one class, as [`Dataset::with_class_weight`](crate::Dataset::with_class_weight) does.
    /// The first pass refuses a label that no row has, and a weight that is negative or not finite.
    pub fn class_weight(mut self, label: impl Into<Label>, weight: f64) -> Self {
        self.class_weights.push((label.into(), weight));
        self
    }

    /// Gives every class the same weight in total, before any [class weight](Self::class_weight).
    pub fn balanced_classes(self) -> Self {
        Self { is_balanced: true, ..self }
    }

    /// Lets `choose` state a regression's tube after the first pass, given what [`Tube::from_data`] would return.
    pub fn tube_from_data(self, choose: impl Fn(Tube) -> Tube + Send + Sync + 'static) -> Self {
        Self { choose_tube: Some(Box::new(choose)), ..self }
    }

    /// Trains on `blocks`, and says how that ended.
    ///
    /// # Errors
    ///
    /// As for [`step`](Self::step) and [`finish`](Self::finish).
    pub fn run(mut self, blocks: &dyn Blocks) -> Result<Outcome> {
        while self.step(blocks)? {}
        self.finish()
    }

    /// What the next pass asks. `None` once every machine has ended, or a limit has been reached.
    pub fn request(&self) -> Option<Request> {
        let question = match &self.state {
            _ if self.limit().is_some() => return None,
            None => Question::Statistics {
                is_regression: matches!(self.task, Task::Regression(_)),
                left_out: self
                    .class_weights
                    .iter()
                    .filter(|class| class.1 == 0.0)
                    .map(|class| class.0.clone())
                    .collect(),
            },
            Some(State { setting, machines, .. }) => {
                let probes = machines.iter().filter_map(|(sides, descent)| Some((*sides, descent.probe.clone()?)));
                let probes = Some(Vec::from_iter(probes)).filter(|probes| !probes.is_empty())?;
                Question::Probes(Box::new(setting.clone()), probes)
            }
        };
        Some(Request { pass: self.count + 1, question })
    }

    /// Takes the sum of every block's answer to the [`request`](Self::request), and prepares the next one.
    ///
    /// # Errors
    ///
    /// The rows are not those of the first pass, the labels do not suit the task, the memory limit is too low for so many
    /// features and classes, or the numbers overflow.
    pub fn advance(&mut self, sum: Summary) -> Result<()> {
        sum.check_pass(self.count + 1)?;
        let Self { options, counters, deadline, .. } = self;
        match &mut self.state {
            None => self.state = Some(self.settle(sum)?),
            Some(state) if state.fingerprint != sum.fingerprint => return Err(InputError::Changed.into()),
            Some(State { setting, machines, .. }) => {
                let open = machines.iter_mut().map(|machine| &mut machine.1).filter(|descent| descent.probe.is_some());
                let jobs = Vec::from_iter(open.zip(sum.findings));
                threads::with_pool(options.threads, |threads| {
                    // The observer and the limit on rounds are for whole passes.
                    let control = Control {
                        observer: None,
                        max_rounds: usize::MAX,
                        ..options.control(threads, *deadline, counters)
                    };
                    control
                        .map(jobs, |(descent, findings), control| descent.advance(findings, setting.problem, control))
                })
                .into_iter()
                .collect::<Result<(), _>>()?;
            }
        }
        self.count += 1;
        self.report();
        Ok(())
    }

    /// The passes so far as the iteration, with the values of the machine whose gap is widest.
    pub fn progress(&self) -> Progress {
        let gap = self.descents().map(|descent| descent.best.gap).reduce(Gap::wider);
        let at = gap.map_or(Progress::START, |gap| Progress { primal: gap.primal(), dual: gap.dual(), iteration: 0 });
        Progress { iteration: self.count, ..at }
    }

    /// The best model so far. Its [machines](Machine::support_count) count their support vectors, and do not list them.
    ///
    /// # Errors
    ///
    /// The first pass has not ended, or the model's numbers overflow.
    pub fn finish(self) -> Result<Outcome> {
        let (limit, tolerance) = (self.limit(), self.options.tolerance);
        let Some(State { setting, model, machines, .. }) = self.state else {
            return Err(Error::Unread(limit.unwrap_or(StopReason::Interrupted)));
        };
        let machine = |(sides, Descent { best, probe, passes, .. }): (Option<Sides>, Descent)| {
            let (support, gap, mut plane) = (best.support(), best.gap, best.plane);
            let stop = gap.stop_reason(tolerance, limit.or(probe.map(|_| StopReason::Interrupted)));
            let bias = plane.pop().unwrap_or_default();
            let plane = Plane::new(Features::from_row(plane), bias, setting.preparation.origin());
            Machine::of_passes(model.task, sides, plane, gap, stop, support, passes)
        };
        let machines = Vec::from_iter(machines.into_iter().map(machine));
        if !machines.iter().all(Machine::is_finite) {
            return Err(InputError::Overflow.into());
        }
        Ok(Outcome::of(Model { machines, ..model }))
    }

    fn descents(&self) -> impl Iterator<Item = &Descent> {
        self.state.iter().flat_map(|state| &state.machines).map(|machine| &machine.1)
    }

    fn limit(&self) -> Option<StopReason> {
        let reached = self.options.control(1, self.deadline, &self.counters).reached();
        reached.or((self.count >= self.options.max_rounds).then_some(StopReason::RoundLimit))
    }

    /// Tells the observer, which may end the training.
    fn report(&self) {
        self.counters.finished.store(self.descents().filter(|descent| descent.probe.is_none()).count(), Relaxed);
        let mut control = self.options.control(1, self.deadline, &self.counters);
        control.machines = self.descents().count();
        let _ = control.report(self.progress());
    }
}

impl fmt::Debug for Passes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Passes").field("task", &self.task).field("progress", &self.progress()).finish_non_exhaustive()
    }
}

//! The trainer: from data and options to a certified model.

mod calibration;
mod folds;
mod groups;
mod options;
mod prepared;

use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use folds::Folds;
pub(crate) use groups::Groups;
pub(crate) use options::Options;
pub(crate) use prepared::{Prepared, check_semidefinite};

use crate::control::{Progress, Tally, deadline};
use crate::data::{Dataset, Scaling};
use crate::error::InputError;
use crate::kernel::Kernel;
use crate::model::{Model, Multiclass, Sides};
use crate::outcome::{Outcome, Result};
use crate::problem::{Margin, Task, Tube};
use crate::solve::Road;

/// A support vector classifier: see [`Trainer`].
pub type Svc = Trainer<Margin>;

/// A support vector regression: see [`Trainer`].
pub type Svr = Trainer<Tube>;

/// What to learn, and how. [`Svc`] and [`Svr`] name its two kinds; a plain `Trainer` takes either [`Task`].
///
/// # Example
///
/// ```
/// use svm::{Dataset, Kernel, Scaling, Svc, Svr};
///
/// let rows = [[0.0, 10.0], [1.0, 30.0], [2.0, 20.0], [3.0, 40.0]];
/// let classes = Dataset::from_rows(rows, ["no", "no", "yes", "yes"])?;
/// let model = Svc::soft_margin(1.0).kernel(Kernel::rbf(0.5)).scaling(Scaling::Standard).fit(&classes)?;
/// assert!(model.gap().is_within(1e-8));
///
/// let numbers = Dataset::from_rows(rows, [0.1, 0.9, 2.2, 2.8])?;
/// let model = Svr::tube(10.0, 0.1).kernel(Kernel::rbf(0.01)).fit(&numbers)?;
/// assert!(model.gap().is_within(1e-8));
/// # Ok::<(), svm::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Trainer<T = Task> {
    pub(crate) task: Task,
    pub(crate) options: Options,
    kind: PhantomData<fn() -> T>,
}

impl Svc {
    /// Minimises ½‖w‖² + CΣξ. An infinite `c` is the hard margin.
    pub fn soft_margin(c: f64) -> Self {
        Self::new(Margin::Soft(c))
    }

    /// Minimises ½‖w‖² with every row outside the margin.
    pub fn hard_margin() -> Self {
        Self::new(Margin::Hard)
    }

    /// A soft margin inside which at most the share `nu` of the rows lie: see [`Margin::Nu`].
    pub fn nu(nu: f64) -> Self {
        Self::new(Margin::Nu(nu))
    }

    /// Minimises ½‖w‖² + CΣξ².
    pub fn squared_hinge(c: f64) -> Self {
        Self::new(Margin::Squared(c))
    }

    /// Minimises ‖w‖₁ + CΣξ, which sets many weights to 0. [`Margin::L1Squared`] has the squared hinge instead.
    pub fn l1(c: f64) -> Self {
        Self::new(Margin::L1(c))
    }
}

impl Trainer {
    /// Learns where the rows lie, and leaves at most the share `nu` of them outside: see [`Task::OneClass`].
    pub fn one_class(nu: f64) -> Self {
        Self::new(Task::OneClass { nu })
    }
}

impl Svr {
    /// Minimises ½‖w‖² + CΣ max(0, |t − f(x)| − ε).
    pub fn tube(c: f64, epsilon: f64) -> Self {
        Self::new(Tube::new(c, epsilon))
    }

    /// A tube outside which at most the share `nu` of the rows lie: see [`Tube::with_nu`].
    pub fn nu(c: f64, nu: f64) -> Self {
        Self::new(Tube::with_nu(c, nu))
    }
}

impl<T: Into<Task>> Trainer<T> {
    /// Any task, with the linear kernel and the defaults below.
    pub fn new(task: T) -> Self {
        Self { task: task.into(), options: Options::DEFAULT, kind: PhantomData }
    }
}

impl<T> Trainer<T> {
    /// The kernel. The default is linear.
    pub fn kernel(mut self, kernel: Kernel) -> Self {
        self.options.kernel = kernel;
        self
    }

    /// Scales the features first. The scaling is fitted on the training rows and kept in the model.
    pub fn scaling(mut self, scaling: Scaling) -> Self {
        self.options.scaling = scaling;
        self
    }

    /// How more than two classes are split into machines. The default is one against the rest for a linear soft margin
    /// on more features than rows, as in text, and otherwise one against one.
    pub fn multiclass(mut self, multiclass: impl Into<Option<Multiclass>>) -> Self {
        self.options.multiclass = multiclass.into();
        self
    }

    /// Gives a classifier probabilities. It is trained once more without each of the `folds`, and a sigmoid is fitted to
    /// each machine's values on the rows that were held out. The model then predicts the likeliest class.
    ///
    /// # Example
    ///
    /// ```
    /// use svm::{Dataset, Features, Folds, Svc};
    ///
    /// let data = Dataset::from_rows((0..40).map(|i| [f64::from(i)]), (0..40).map(|i| i + i % 3 * 4 > 24))?;
    /// let model = Svc::soft_margin(1.0).probability(Folds::new(5)).fit(&data)?;
    /// let predictions = model.evaluate(&Features::from_rows([[35.0]])?, 1)?;
    /// assert!(predictions.probabilities().unwrap().all(|chances| chances[1] > 0.9));
    /// # Ok::<(), svm::Error>(())
    /// ```
    pub fn probability(mut self, folds: impl Into<Option<Folds>>) -> Self {
        self.options.probability = folds.into();
        self
    }

    /// The relative gap that the certificate must reach. The default is 1e-8.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.options.tolerance = tolerance;
        self
    }

    /// Uses up to this many threads where they pay. The default is 1.
    pub fn threads(mut self, threads: usize) -> Self {
        self.options.threads = threads;
        self
    }

    /// Stops after this long, and then takes one pass over the data to state the true gap of the model so far.
    pub fn time_limit(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.options.time_limit = limit.into();
        self
    }

    /// Stops each machine after this many rounds, and goes on with the next. A round is a step of Newton's, or a run of
    /// small steps. The default is no limit.
    pub fn max_rounds(mut self, rounds: usize) -> Self {
        self.options.max_rounds = rounds;
        self
    }

    /// Stops as the time limit does, once another thread or a signal handler sets `flag`. Leave it set until training
    /// has returned. Unlike an [observer](Self::observe), it is also seen amid a step of the interior-point method.
    pub fn interrupt(mut self, flag: Arc<AtomicBool>) -> Self {
        self.options.interrupt = Some(flag);
        self
    }

    /// The bytes that kernel values and their factor may take. The default is 1 GiB.
    pub fn cache_size(mut self, bytes: usize) -> Self {
        self.options.cache_size = bytes;
        self
    }

    /// Overrules the choice of method. [`Machine::road`](crate::Machine::road) says which was taken.
    pub fn road(mut self, road: impl Into<Option<Road>>) -> Self {
        self.options.road = road.into();
        self
    }

    /// Calls `observer` after each step, from any thread. If it breaks, training stops with the model so far.
    /// The values that it sees are the solver's estimates; a model's own gap is always computed afresh.
    pub fn observe(mut self, observer: impl Fn(&Progress, Tally) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        self.options.observer = Some(Arc::new(observer));
        self
    }

    /// Trains a certified model.
    ///
    /// # Errors
    ///
    /// As for [`train`](Self::train), or any [`Outcome`] that is not optimal, as the error of the same name.
    pub fn fit(&self, data: &Dataset) -> Result<Model> {
        self.train(data)?.optimal()
    }

    /// Trains, and says how that ended.
    ///
    /// # Errors
    ///
    /// A parameter is out of range, the labels do not suit the task, the kernel matrix is not positive semidefinite,
    /// the road that was asked for needs more memory than there is, or the numbers overflow.
    pub fn train(&self, data: &Dataset) -> Result<Outcome> {
        self.train_as(data, |task, _| task)
    }

    /// Trains each machine of a classifier at the C that its ν or its budget stood for in `model`, which has the same
    /// classes. So weights can change without changing that price of slack.
    ///
    /// # Errors
    ///
    /// As for [`train`](Self::train).
    pub fn train_at_prices_of(&self, model: &Model, data: &Dataset) -> Result<Outcome> {
        self.train_as(data, at_prices_of(model))
    }

    fn train_as(&self, data: &Dataset, own: impl Fn(Task, Option<Sides>) -> Task + Send + Sync) -> Result<Outcome> {
        let deadline = deadline(self.options.time_limit);
        let (task, prepared) = self.prepare(data)?;
        let folds = match self.options.probability {
            None => Vec::new(),
            Some(_) if !matches!(task, Task::Classification(_)) => {
                return Err(InputError::parameter("a model with probabilities", "a classifier", task).into());
            }
            Some(folds) => folds.at_most(prepared.groups.members.iter().map(Vec::len).sum()).split(data, task)?,
        };
        self.options.run(data, 1 + folds.len(), deadline, |control| {
            match prepared.train_as(&[task], own, control)?.remove(0) {
                Outcome::Optimal(model) | Outcome::Stopped(model) if !folds.is_empty() => {
                    let calibration = Some(calibration::calibrate(&model, data, &folds, &self.options, control)?);
                    Ok(Outcome::of(Model { calibration, ..model }))
                }
                outcome => Ok(outcome),
            }
        })
    }

    pub(crate) fn prepare<'a>(&self, data: &'a Dataset) -> Result<(Task, Prepared<'a>)> {
        let task = self.options.check().and(self.task.checked())?;
        Ok((task, Prepared::new(data, data.all_weights(), task, &self.options.kernel, &self.options)?))
    }
}

/// Turns a classifier's task that has no C into the soft margin at the C that `model` found for the same sides.
fn at_prices_of(model: &Model) -> impl Fn(Task, Option<Sides>) -> Task + Send + Sync {
    let prices = HashMap::<_, _>::from_iter(model.machines().iter().map(|machine| (machine.sides(), machine.c())));
    move |task, sides| {
        let price = prices.get(&sides).map_or(model.machines()[0].c(), |&c| c);
        let lacks_price = matches!(task, Task::Classification(_)) && task.c().is_none();
        price.filter(|&c| lacks_price && c > 0.0 && c.is_finite()).map_or(task, |c| Margin::Soft(c).into())
    }
}

//! One call of a trainer: it splits the data into parts, shares out threads and memory, and gathers the models.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Instant;

use super::part::{Answer, Part};
use super::{Options, Outcome};
use crate::control::Control;
use crate::kernel::Gram;
use crate::{Dataset, Error, Features, Kernel, Label, Model, Progress, Result, Scaler, Scaling, Task, limits, threads};

/// Stored entries in all trainings together, under which starting threads takes longer than the work.
const THREADED_FROM: usize = 5000;

/// How many of a call's problems are solved. Each pair of classes, in each fold and grid cell, is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Problems that have ended.
    pub finished: usize,
    /// All problems.
    pub total: usize,
}

/// The threads and the cache that one piece of work may use.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub threads: usize,
    pub bytes: usize,
}

impl Share {
    /// Many jobs run side by side, a thread each. Few run in turn, with everything.
    pub fn map<I: Send, T: Send>(self, jobs: Vec<I>, work: impl Fn(I, Share) -> T + Sync + Send) -> Vec<T> {
        let lanes = if jobs.len() >= self.threads { self.threads } else { 1 };
        let share = Share { threads: self.threads / lanes, bytes: self.bytes / lanes };
        threads::map(lanes, jobs, |job| work(job, share))
    }
}

pub(crate) struct Session<'a> {
    pub(super) options: &'a Options,
    deadline: Option<Instant>,
    /// Once the watcher breaks, every problem stops.
    interrupted: AtomicBool,
    finished: AtomicUsize,
    models: usize,
}

impl<'a> Session<'a> {
    /// Runs `work`, which will train `models` models on `data` or parts of it.
    pub fn run<T: Send>(
        options: &'a Options,
        data: &Dataset,
        models: usize,
        work: impl FnOnce(&Self, Share) -> Result<T> + Send,
    ) -> Result<T> {
        options.check()?;
        let deadline = options.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        let session = Self { options, deadline, interrupted: false.into(), finished: 0.into(), models };
        let threads = if data.features().stored().saturating_mul(models) < THREADED_FROM { 1 } else { options.threads };
        threads::with_pool(threads, |threads| work(&session, Share { threads, bytes: options.cache_size }))
    }

    /// One outcome for each of `tasks`, which differ only in C. Each starts from the answer before it.
    pub fn train(
        &self,
        data: &Dataset,
        weights: &[f64],
        kernel: &Kernel,
        tasks: &[Task],
        share: Share,
    ) -> Result<Vec<Outcome>> {
        let groups = Groups::new(data, weights, tasks[0])?;
        let (scaler, features) = self.scaled(data, weights, kernel)?;
        let gram = Gram::new(kernel, &features, &features);
        let pairs = groups.pairs();
        let answers = share.map(pairs.clone(), |classes, share| {
            let (rows, targets) = groups.rows(classes, data)?;
            let weights = rows.iter().map(|&i| weights[i]).collect();
            self.with_control(pairs.len(), share, |&control| {
                let part = Part { gram: &gram, classes, rows, targets, weights, bytes: share.bytes, control };
                part.solve(tasks, self.options.road, &|| _ = self.finished.fetch_add(1, Relaxed)).map(Vec::into_iter)
            })
        });
        let mut answers = answers.into_iter().collect::<Result<Vec<_>>>()?;

        let gather = |&task: &Task| {
            let (mut machines, answers) = (Vec::new(), Vec::from_iter(answers.iter_mut().filter_map(Iterator::next)));
            for (answer, classes) in answers.into_iter().zip(&pairs) {
                let labels = || classes.unwrap_or_default().map(|class| groups.labels[class].clone());
                match answer {
                    Answer::Machine(machine) => machines.push(machine),
                    Answer::NotSeparable(proof) => return Ok(Outcome::NotSeparable { labels: labels(), proof }),
                    Answer::BudgetTooSmall(proof) => return Ok(Outcome::BudgetTooSmall { labels: labels(), proof }),
                }
            }
            let model = Model {
                task,
                kernel: kernel.clone(),
                tolerance: self.options.tolerance,
                rows: data.len(),
                labels: groups.labels.clone(),
                label_name: data.label_name().map(str::to_owned),
                feature_names: data.feature_names().map(<[_]>::to_vec),
                scaler: scaler.clone(),
                vectors: Features::from_row_major(0, 0, Vec::new())?,
                machines,
            };
            let model = model.with_vectors_from(&features)?;
            Ok(if model.stop().is_none() { Outcome::Optimal(model) } else { Outcome::Stopped(model) })
        };
        tasks.iter().map(gather).collect()
    }

    /// The features as the kernel sees them, and the scaling that was fitted to get there.
    pub fn scaled<'d>(
        &self,
        data: &'d Dataset,
        weights: &[f64],
        kernel: &Kernel,
    ) -> Result<(Option<Scaler>, Cow<'d, Features>)> {
        let shift_matters = !matches!(kernel, Kernel::Linear | Kernel::Rbf { .. });
        let scaling = Some(self.options.scaling).filter(|&scaling| scaling != Scaling::None);
        let scaler =
            scaling.map(|scaling| Scaler::fit(scaling, data.features(), weights, shift_matters)).transpose()?;
        let features = match &scaler {
            Some(scaler) => Cow::Owned(scaler.apply(data.features())?),
            None => Cow::Borrowed(data.features()),
        };
        if *kernel == Kernel::Precomputed {
            Kernel::check_precomputed(&features, data.len())?;
        }
        Ok((scaler, features))
    }

    /// Runs one of a model's so many `parts`.
    pub fn with_control<R>(&self, parts: usize, share: Share, work: impl FnOnce(&Control) -> R) -> R {
        let tell = |progress: &Progress| self.tell(progress, self.models * parts);
        let watcher = self.options.watcher.as_ref().map(|_| &tell as _);
        work(&Control { tolerance: self.options.tolerance, threads: share.threads, deadline: self.deadline, watcher })
    }

    fn tell(&self, progress: &Progress, total: usize) -> ControlFlow<()> {
        let tally = Tally { finished: self.finished.load(Relaxed), total };
        let breaks = |watcher: &super::Watcher| watcher(progress, tally).is_break();
        if self.interrupted.load(Relaxed) || self.options.watcher.as_ref().is_some_and(breaks) {
            self.interrupted.store(true, Relaxed);
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}

/// The rows that count, by class. A regression has one group and no labels.
pub(crate) struct Groups {
    pub labels: Vec<Label>,
    pub members: Vec<Vec<usize>>,
}

impl Groups {
    pub fn new(data: &Dataset, weights: &[f64], task: Task) -> Result<Self> {
        let counted = (0..data.len()).filter(|&i| weights[i] > 0.0);
        if counted.clone().next().is_none() {
            return Err(Error::Empty);
        } else if let Task::Regression(_) = task {
            return Ok(Self { labels: Vec::new(), members: vec![counted.collect()] });
        }
        let classes = data.labels().classes();
        let mut members = vec![Vec::new(); classes.labels.len()];
        counted.for_each(|i| members[classes.of_row[i] as usize].push(i));
        let (labels, members): (Vec<_>, Vec<_>) =
            classes.labels.into_iter().zip(members).filter(|class| !class.1.is_empty()).unzip();
        match labels.len() {
            1 => Err(Error::OneClass { label: labels[0].to_string() }),
            2..=limits::CLASSES => Ok(Self { labels, members }),
            count => Err(Error::TooLarge(format!(
                "{count} classes, and the limit is {}; is this a regression?",
                limits::CLASSES
            ))),
        }
    }

    /// The classes of each machine.
    pub fn pairs(&self) -> Vec<Option<[usize; 2]>> {
        match self.labels.len() {
            0 => vec![None],
            count => (0..count).flat_map(|low| (low + 1..count).map(move |high| Some([low, high]))).collect(),
        }
    }

    /// One machine's rows, in rising order, and their signs or targets.
    pub fn rows(&self, classes: Option<[usize; 2]>, data: &Dataset) -> Result<(Vec<usize>, Vec<f64>)> {
        let Some([low, high]) = classes else {
            let targets = data.labels().targets()?;
            return Ok(self.members[0].iter().map(|&i| (i, targets[i])).unzip());
        };
        let mut signs = vec![0_i8; data.len()];
        for (class, sign) in [(low, -1), (high, 1)] {
            self.members[class].iter().for_each(|&i| signs[i] = sign);
        }
        let mut rows = Vec::with_capacity(self.members[low].len() + self.members[high].len());
        rows.extend((0..signs.len()).filter(|&i| signs[i] != 0));
        let signs = rows.iter().map(|&i| f64::from(signs[i])).collect();
        Ok((rows, signs))
    }
}

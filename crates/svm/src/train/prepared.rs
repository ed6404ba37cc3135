//! The data as a trainer sees it, encoded, scaled and split by class, and the way back to the user's terms.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use super::{Groups, Options};
use crate::control::{Control, Rounds};
use crate::data::{Dataset, Encoder, Features, Label, Scaler, Scaling};
use crate::error::InputError;
use crate::gap::proofs::{CANCELLED, Claim, Proof};
use crate::kernel::{Gram, Kernel};
use crate::model::{Machine, Model, Multiclass, Sides, Source};
use crate::outcome::{Error, Outcome, Overlap, REST, Result, Shortfall};
use crate::problem::{Task, TrainingSet};
use crate::solve::{Plan, Road, Solver};
use crate::{memory, threads};

/// Vectors with an entry for each feature that a linear training holds at once, and with one for each row that any does.
const FEATURE_VECTORS: usize = 6;
const ROW_VECTORS: usize = 20;

#[derive(Clone, Debug)]
pub(crate) struct Prepared<'a> {
    pub data: &'a Dataset,
    pub groups: Groups,
    /// Those of each machine.
    pub sides: Vec<Option<Sides>>,
    pub kernel: Kernel,
    /// As the kernel sees them.
    pub features: Cow<'a, Features>,
    encoder: Option<Encoder>,
    scaler: Option<Scaler>,
    source: Source,
    pub weights: Vec<f64>,
    tolerance: f64,
    road: Option<Road>,
}

impl<'a> Prepared<'a> {
    /// A row whose entry in `weights` is 0 is as good as absent.
    pub fn new(data: &'a Dataset, weights: Vec<f64>, task: Task, kernel: &Kernel, options: &Options) -> Result<Self> {
        let groups = Groups::new(data, &weights, task)?;
        let encoder = encoder(data, &weights, kernel)?;
        let given = encoded(data, encoder.as_ref())?;
        let shift_matters = match kernel {
            Kernel::Linear => task.is_one_class(),
            _ => !matches!(kernel, Kernel::Rbf { .. }),
        };
        let scaling = Some(options.scaling).filter(|&scaling| scaling != Scaling::None);
        let scaler = scaling
            .map(|scaling| Scaler::fit(scaling, &given, &data.sample_weights(&weights), shift_matters))
            .transpose()?
            .map(|scaler| scaler.sparing(encoder.iter().flat_map(Encoder::indicators)));
        let (rows, columns) = (given.rows(), given.columns());
        let source = Source::new(data, &groups.labels, kernel)?;
        let features = match (&scaler, &source.kernel_columns) {
            (Some(scaler), _) => Cow::Owned(scaler.apply(&given)?),
            (_, Some(columns)) => Cow::Owned(given.select_columns(columns)?),
            _ => given,
        };
        if *kernel == Kernel::Precomputed {
            Kernel::check_precomputed(&features, data.len())?;
        }
        // On wide data, pairs take far more room and predict worse. But they can be separable where a class and the
        // rest are not, so a margin without a price of slack keeps them.
        let is_wide = *kernel == Kernel::Linear && columns > rows && task.c().is_some_and(f64::is_finite);
        let usual = if is_wide { Multiclass::OneAgainstRest } else { Multiclass::OneAgainstOne };
        let sides = Vec::from_iter(options.multiclass.unwrap_or(usual).sides(groups.labels.len()));
        // One large index in a tiny file asks for long vectors.
        let long = match kernel {
            Kernel::Linear => {
                // A plane has weights only for the features of its rows, and each row is in under one machine a class.
                let sparse = features.bytes_of(rows).saturating_mul(groups.labels.len().max(1));
                memory::doubles(FEATURE_VECTORS, columns)
                    .saturating_add(sparse.min(memory::doubles(sides.len(), columns)))
            }
            _ => Gram::working_bytes(&features, options.threads.min(rows)),
        };
        let needed = long.saturating_add(memory::doubles(ROW_VECTORS, rows));
        memory::ensure(needed, format_args!("training on {rows} rows of {columns} features"))?;
        let (kernel, Options { tolerance, road, .. }) = (kernel.clone(), options);
        Ok(Self {
            data,
            groups,
            sides,
            kernel,
            features,
            encoder,
            scaler,
            source,
            weights,
            tolerance: *tolerance,
            road: *road,
        })
    }

    /// The same without the rows of one `fold`. They stay in place, so that a precomputed kernel keeps its columns.
    pub fn without(data: &'a Dataset, fold: &[usize], task: Task, kernel: &Kernel, options: &Options) -> Result<Self> {
        let mut weights = data.all_weights();
        fold.iter().for_each(|&i| weights[i] = 0.0);
        Self::new(data, weights, task, kernel, options)
    }

    /// Those of the encoded features, if the data has any.
    pub fn feature_names(&self) -> Option<Vec<String>> {
        self.encoder.as_ref().map(Encoder::feature_names).or_else(|| self.data.feature_names().map(<[_]>::to_vec))
    }

    pub fn gram(&self) -> Gram<'_> {
        Gram::new(&self.kernel, &self.features, &self.features)
    }

    /// The rows of one machine.
    pub fn training_set<'s>(&self, gram: &'s Gram, classes: Option<Sides>, threads: usize) -> Result<TrainingSet<'s>> {
        let (rows, targets) = self.groups.rows(classes, self.data, threads)?;
        let weights = threads::fill(threads, rows.len(), |k| self.weights[rows[k]]);
        Ok(TrainingSet { gram, rows, targets, weights })
    }

    /// One outcome for each of `tasks`, which differ in ν, and for each ν only in a rising C.
    pub fn train(&self, tasks: &[Task], control: Control) -> Result<Vec<Outcome>> {
        self.train_as(tasks, |task, _| task, control)
    }

    /// The same, where the machine of some sides solves its `own` problem in place of each task.
    pub fn train_as(
        &self,
        tasks: &[Task],
        own: impl Fn(Task, Option<Sides>) -> Task + Sync,
        control: Control,
    ) -> Result<Vec<Outcome>> {
        let (gram, pairs) = (self.gram(), &self.sides);
        let plan = Plan { road: self.road, form: None, screens: true, traces: false };
        let of_pairs = Control { machines: pairs.len(), ..control }.map(pairs.clone(), |classes, control| {
            let (set, rounds) = (self.training_set(&gram, classes, control.threads)?, &Rounds::default());
            let control = Control { rounds: Some(rounds), ..control };
            check_semidefinite(&set, &control)?;
            let (mut solver, mut nu) = (Solver::new(&set, plan, control), own(tasks[0], classes).nu());
            let train = |&task: &Task| {
                let task = own(task, classes);
                // The last answer is not feasible for another ν.
                if std::mem::replace(&mut nu, task.nu()) != nu {
                    solver = Solver::new(&set, plan, control);
                }
                rounds.reset();
                let ending = solver.solve(task)?;
                control.counters.finished.fetch_add(1, Relaxed);
                Ok(ending.map(|(solution, report)| Machine::new(task, classes, &set, solution, &report)))
            };
            tasks.iter().map(train).collect::<Result<Vec<_>>>().map(Vec::into_iter)
        });
        let mut of_pairs = of_pairs.into_iter().collect::<Result<Vec<_>>>()?;
        let outcome = |&task: &Task| {
            let endings = Vec::from_iter(of_pairs.iter_mut().filter_map(Iterator::next));
            let machines = endings.into_iter().zip(pairs).map(|(ending, pair)| ending.map_err(|proof| (*pair, proof)));
            match machines.collect() {
                Ok(machines) => self.model(task, machines).map(Outcome::of),
                Err((classes, proof)) => self.disproved(classes, proof).try_into(),
            }
        };
        tasks.iter().map(outcome).collect()
    }

    pub fn model(&self, task: Task, machines: Vec<Machine>) -> Result<Model> {
        if !machines.iter().all(Machine::is_finite) {
            return Err(InputError::Overflow.into());
        }
        let model = Model {
            task,
            kernel: self.kernel.clone(),
            tolerance: self.tolerance,
            rows: self.data.len(),
            labels: task.labels(&self.groups.labels),
            label_name: self.data.label_name().map(str::to_owned),
            feature_names: self.feature_names(),
            encoder: self.encoder.clone(),
            calibration: None,
            scaler: self.scaler.clone(),
            source: self.source.clone(),
            vectors: Features::from_row_major(0, 0, Vec::new())?,
            machines,
        };
        let features = if self.kernel == Kernel::Precomputed { self.data.features() } else { &self.features };
        Ok(model.with_vectors_from(features)?)
    }

    /// A proof that two sides have no machine, in the user's terms.
    pub fn disproved(&self, classes: Option<Sides>, Proof { alpha, claim }: Proof) -> Error {
        let sides = classes.unwrap_or(Sides(Some(0), 0));
        let given = match encoded(self.data, self.encoder.as_ref()) {
            Ok(given) => given,
            Err(error) => return error.into(),
        };
        // The proof is of the scaled rows, and says nothing of the user's if scaling has rounded them together.
        let rounding = self.scaler.as_ref().map_or(0.0, |scaler| scaler.rounding(&given, &alpha));
        if rounding > CANCELLED {
            let found = "one that rounds away their differences beside a far larger value";
            return InputError::parameter("the scaling", "one that keeps the rows apart", found).into();
        }
        let label = |class: usize| self.groups.labels[class].clone();
        let labels = [sides.negative().map_or_else(|| Label::from(REST), label), label(sides.positive())];
        let against_rest = sides.negative().is_none();
        match claim {
            Claim::Shortfall { budget, least } => {
                Error::BudgetTooSmall(Shortfall { labels: labels.into(), against_rest, alpha, budget, least, nu: None })
            }
            Claim::SmallNu { nu, weight, least } => Error::BudgetTooSmall(Shortfall {
                labels: labels.into(),
                against_rest,
                alpha,
                budget: nu * weight,
                least,
                nu: Some(nu),
            }),
            Claim::Overlap { distance } => {
                let rows = &self.groups.members[sides.positive()];
                let shares = Vec::from_iter(rows.iter().map(|&i| alpha[i]));
                let point = (self.kernel == Kernel::Linear).then(|| given.combination(rows, &shares));
                Error::NotSeparable(Overlap { labels, against_rest, alpha, point, distance: distance + rounding })
            }
        }
    }
}

/// The rules for a table. One with named columns gets them even without gaps, since later rows may have some.
fn encoder(data: &Dataset, weights: &[f64], kernel: &Kernel) -> Result<Option<Encoder>> {
    let (table, names) = (data.features(), data.feature_names());
    if *kernel == Kernel::Precomputed && table.is_raw() {
        return Err(InputError::parameter("a precomputed kernel's values", "numbers", "text or gaps").into());
    }
    let is_table =
        table.is_raw() || (names.is_some() && table.stated_width().is_some() && *kernel != Kernel::Precomputed);
    Ok(is_table.then(|| Encoder::fit(table, names, &data.sample_weights(weights))))
}

fn encoded<'a>(data: &'a Dataset, encoder: Option<&Encoder>) -> Result<Cow<'a, Features>, InputError> {
    encoder.map_or(Ok(Cow::Borrowed(data.features())), |encoder| encoder.apply(data.features()))
}

/// Refuses a kernel matrix on which a gap would prove nothing. A limit may end the check, and then ends the solver too.
pub(crate) fn check_semidefinite(set: &TrainingSet, control: &Control) -> Result<()> {
    match set.gram.indefinite(&set.rows, control)? {
        ControlFlow::Continue(Some(cause)) => Err(Error::NotSemidefinite { cause }),
        _ => Ok(()),
    }
}

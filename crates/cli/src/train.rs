//! `zerogap train`: from a data file to a certified model.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use svm::{Dataset, Error, Files, InputError, Machine, Margin, Outcome, StopReason, Task};

use crate::dataset::{self, DataFile, DataOptions, Loaded};
use crate::exit::Exit;
use crate::learner::LearnerOptions;
use crate::memory::{self, MemoryOptions};
use crate::options::RunOptions;
use crate::support_vectors::{self, feature_name, number};
use crate::watch::Watch;
use crate::{encoding, model_json, output, passes, picture};

/// How many labels, names or rows the summary lists.
const LISTED: usize = 10;

/// Train a support vector machine, and certify it by its duality gap
#[derive(clap::Args, Debug)]
pub struct Train {
    /// Save the model; one that was stopped early is saved too, marked with its true gap, but replaces no file if it has learnt nothing
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,

    /// Draw the rows with the model, or with the hulls that meet; for a regression, or for two features
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    run: RunOptions,

    #[command(flatten)]
    data: DataOptions,

    #[command(flatten)]
    memory: MemoryOptions,

    #[command(flatten)]
    learner: LearnerOptions,
}

impl Train {
    pub fn run(self) -> Result<Exit> {
        check_destinations(self.output.as_deref(), self.plot.as_deref(), &self.data.file)?;
        let problem = &self.learner.problem;
        // What cannot be trained in passes is tried in memory, unless a limit forbids that.
        let suits_passes = self.plot.is_none() && self.learner.suits_passes(&self.run);
        let bytes = if suits_passes || self.memory.is_stated() { self.memory.bytes() } else { usize::MAX };
        let data = match self.data.load_within(problem, bytes)? {
            Loaded::Whole(data) => data,
            Loaded::TooLarge(files) => return self.run_in_passes(&files, bytes),
        };
        // Classes that lie apart take far less than the most that they could, so only a stated limit counts on that.
        let counts_classes = self.memory.is_stated() && suits_passes && !problem.is_regression();
        if counts_classes
            && let Some(most) = memory::most_for_classes(&data).filter(|&most| most > bytes)
            && let Some(files) = self.data.files(problem)?
        {
            drop(data);
            let cause = || {
                format!("so many classes could take {} in memory, and were tried in passes", memory::limit_for(most))
            };
            return self.run_in_passes(&files, bytes).with_context(cause);
        }
        if self.plot.is_some() {
            picture::check(&data, problem)?;
        }
        let watch = Watch::start(self.run.verbose)?;
        let trainer = watch.attach(self.learner.trainer(&data, &self.run)?, problem.tol);
        let (outcome, seconds) = self.run.quickest(|| watch.was_interrupted(), || trainer.train(&data))?;
        drop(watch);

        // Neither failure may cost the other result.
        let saved = save(&outcome, self.output.as_deref());
        let drawn = picture::save_outcome(self.plot.as_deref(), &data, &outcome);
        report(&data, &outcome, seconds, self.run.json)?;
        saved.and(drawn).map(|()| exit(&outcome))
    }

    fn run_in_passes(&self, files: &Files, bytes: usize) -> Result<Exit> {
        const TOO_LARGE: &str = "the data does not fit within the memory limit, so it must be read in passes";
        ensure!(self.plot.is_none(), "{TOO_LARGE}, and then there is no --plot");
        let first = files.blocks().next().ok_or(InputError::Empty)??;
        dataset::check(&first, &self.learner.problem)?;
        let watch = Watch::start(self.run.verbose)?;
        let train = || {
            let passes = self.learner.passes(&self.run, &watch).context(TOO_LARGE)?.memory_limit(bytes);
            anyhow::Ok(passes::train(self.data.weigh(passes, first.labels()), files, &watch)?)
        };
        let ending = self.run.quickest(|| watch.was_interrupted(), train);
        drop(watch);
        if let Some(error @ Error::Unread(reason)) = ending.as_ref().err().and_then(|error| error.downcast_ref()) {
            output::log(error);
            let printed = self.run.json.then(|| output::print_json(&json!({"status": reason})));
            return printed.transpose().map(|_| Exit::Stopped);
        }
        let (outcome, seconds) = ending?;
        let saved = save(&outcome, self.output.as_deref());
        report(&first, &outcome, seconds, self.run.json)?;
        saved.map(|()| exit(&outcome))
    }
}

pub fn report(data: &Dataset, outcome: &Outcome, seconds: f64, json: bool) -> Result<()> {
    match json {
        true => output::print_json(&model_json::of_outcome(data, outcome, seconds)),
        false => output::to_stdout(|out| summarise(out, data, outcome, seconds)),
    }
}

/// Refuses, before any long work, a path that cannot be written or that is one of the `inputs`.
pub fn check_destination(path: Option<&Path>, inputs: &[&Path]) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let folder = std::path::absolute(path)?.parent().map(Path::to_owned).context("the output path names no file")?;
    ensure!(folder.is_dir(), "cannot write {}: there is no folder {}", path.display(), folder.display());
    ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
    let is_input =
        |own: PathBuf| own.is_file() && inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == own));
    ensure!(!path.canonicalize().is_ok_and(is_input), "cannot write {}: it is an input", path.display());
    Ok(())
}

/// The same for a model and a picture of the same `data`.
pub fn check_destinations(model: Option<&Path>, picture: Option<&Path>, data: &DataFile) -> Result<()> {
    ensure!(!is_one_file(model, picture), "the model and the picture need a file each");
    [model, picture].into_iter().try_for_each(|path| data.check_destination(path))
}

/// Whether two destinations are the same file, however they are spelt and whether or not it is there yet.
pub fn is_one_file(one: Option<&Path>, other: Option<&Path>) -> bool {
    let in_folder =
        |path: &Path| Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let place = |path: &Path| path.canonicalize().ok().or_else(|| in_folder(path)).unwrap_or_else(|| path.to_owned());
    one.zip(other).is_some_and(|(one, other)| place(one) == place(other))
}

pub fn save(outcome: &Outcome, path: Option<&Path>) -> Result<()> {
    let Some((model, path)) = outcome.model().zip(path) else { return Ok(()) };
    let has_content = path.metadata().is_ok_and(|earlier| earlier.is_file() && earlier.len() > 0);
    if has_content && model.machines().iter().any(Machine::is_untrained) {
        let part = if model.machines().len() > 1 { " of some classes" } else { "" };
        output::log(format_args!(
            "warning: training stopped before it learnt anything{part}, so {} is kept as it was",
            path.display()
        ));
        return Ok(());
    }
    output::save(path, |out| Ok(model.write(out)?))
}

pub fn exit(outcome: &Outcome) -> Exit {
    match outcome {
        Outcome::Optimal(_) => Exit::Done,
        Outcome::NotSeparable(_) | Outcome::BudgetTooSmall(_) => Exit::Disproved,
        _ => Exit::Stopped,
    }
}

pub fn summarise(out: &mut impl Write, data: &Dataset, outcome: &Outcome, seconds: f64) -> io::Result<()> {
    let mut line = |name: &str, value: String| writeln!(out, "{name:<17}{value}");
    let Some(model) = outcome.model() else {
        line("status", outcome.to_string())?;
        let Outcome::NotSeparable(proof) = outcome else { return Ok(()) };
        line("rows, from 1", list(&Vec::from_iter(proof.rows().iter().map(|row| row + 1))))?;
        let point = proof.point().map(|point| Vec::from_iter(point.iter().take(LISTED + 1).map(|x| format!("{x:.6}"))));
        return point.map_or(Ok(()), |point| line("a point in both", list(&point)));
    };
    line("status", model.stop().map_or("optimal".into(), |reason| format!("stopped without a proof: {reason}")))?;
    if matches!(model.stop(), Some(StopReason::Precision | StopReason::Stalled)) && model.scaler().is_none() {
        line("", "features of similar sizes help: try --scale standard".into())?;
    }
    if model.stop() == Some(StopReason::Precision) {
        line("", "a smaller C or a larger --tol needs fewer digits".into())?;
    }
    let has_no_margin =
        |machine: &Machine| machine.stop().is_some() && machine.gap().primal() >= -machine.gap().absolute();
    if model.task().c().is_none() && model.task().nu().is_some() && model.machines().iter().any(has_no_margin) {
        line("", "nothing was better than w = 0: try a larger --nu, or --kernel rbf".into())?;
    }
    line("problem", model.task().to_string())?;
    line("kernel", model.kernel().to_string())?;
    let remark = dataset::remark_on(data.index_columns(), model.is_zero_based());
    line("data", format!("{} rows, {} features{remark}", model.training_rows(), model.feature_count()))?;
    if let Some(names) = model.feature_names() {
        line("features", list(names))?;
    }
    for (k, rule) in encoding::summary(model).into_iter().enumerate() {
        line(if k == 0 { "columns" } else { "" }, rule)?;
    }
    if let Task::Classification(_) = model.task() {
        line(
            "classes",
            format!(
                "{}: {}",
                model.labels().len(),
                list(&Vec::from_iter(model.labels().iter().map(|label| model.spell(label))))
            ),
        )?;
    }
    match model.machines() {
        [machine] => {
            let (gap, biases) = (machine.gap(), machine.bias_interval());
            line("primal value", format!("{:.10e}", gap.primal()))?;
            line("dual value", format!("{:.10e}", gap.dual()))?;
            line("relative gap", format!("{:.1e}", gap.relative()))?;
            let [low, high] = [biases.lower(), biases.upper()].map(|end| format!("{end:.6}"));
            let interval = if low == high { String::new() } else { format!(", the middle of [{low}, {high}]") };
            if let Some(plane) = machine.plane() {
                let named = |(j, &weight): (usize, &f64)| {
                    format!("{} = {}", feature_name(model, model.feature_names(), j), number(weight))
                };
                let weights = list(&Vec::from_iter(plane.weights().iter().take(LISTED + 1).enumerate().map(named)));
                line(if model.scaler().is_some() { "w, once scaled" } else { "w" }, weights)?;
            }
            if let (Task::Classification(Margin::L1(_) | Margin::L1Squared(_)), Some(plane)) =
                (model.task(), machine.plane())
            {
                let kept = plane.normal().entries().filter(|entry| entry.1 != 0.0).count();
                line("", format!("{kept} of {} weights are not 0", plane.dimension()))?;
            }
            line("bias", format!("{:.6}{interval}", machine.bias()))?;
            if let (None, Some(c)) = (model.task().c(), machine.c()) {
                line(if model.task().nu().is_some() { "same as C" } else { "multiplier (C)" }, format!("{c:.6e}"))?;
            }
            if let Some(epsilon) = machine.epsilon() {
                line("epsilon", number(epsilon))?;
            }
        }
        machines => {
            let certified = machines.iter().filter(|machine| machine.stop().is_none()).count();
            line("machines", format!("{certified} of {} certified, {}", machines.len(), model.multiclass()))?;
            line("widest gap", format!("{:.1e}", model.gap().relative()))?;
        }
    }
    if model.sigmoids().is_some() {
        line("probabilities", "calibrated on held-out folds".into())?;
    }
    if let Some(passes) = model_json::passes(model) {
        let sum: usize = model.machines().iter().map(Machine::support_count).sum();
        line(
            "support vectors",
            format!("{sum}{}", if model.machines().len() > 1 { ", summed over the machines" } else { "" }),
        )?;
        line("road", format!("{passes} passes over the data"))?;
        return line("time", format!("{seconds:.3} s"));
    }
    line("support vectors", model.support().len().to_string())?;
    let roads = BTreeSet::from_iter(model.machines().iter().map(|machine| machine.road().to_string()));
    let iterations: usize = model.machines().iter().map(Machine::iterations).sum();
    line("road", format!("{}, {iterations} iterations", Vec::from_iter(roads).join(" and ")))?;
    line("time", format!("{seconds:.3} s"))?;
    support_vectors::write_table(out, data, model)
}

pub fn list(items: &[impl ToString]) -> String {
    let shown = items.iter().take(LISTED).map(|item| item.to_string().escape_debug().to_string());
    Vec::from_iter(shown.chain((items.len() > LISTED).then(|| "…".into()))).join(", ")
}

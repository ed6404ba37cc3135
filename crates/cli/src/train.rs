//! `zerogap train`: from a data file to a certified model.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use svm::{Label, Machine, Model, Outcome, Overlap, Shortfall, StopReason, Task};

use crate::dataset::DataOptions;
use crate::exit::Exit;
use crate::learner::LearnerOptions;
use crate::options::RunOptions;
use crate::watch::Watch;
use crate::{output, picture};

/// How many labels or names the summary lists.
const LISTED: usize = 10;

/// Train a support vector machine, and certify it by its duality gap
#[derive(clap::Args, Debug)]
pub struct Train {
    /// Save the model; one that was stopped early is saved too, marked with its true gap
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,

    /// Draw the points, the boundary, the margins and the support vectors; for two classes in two features
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    run: RunOptions,

    #[command(flatten)]
    data: DataOptions,

    #[command(flatten)]
    learner: LearnerOptions,
}

impl Train {
    pub fn run(self) -> Result<Exit> {
        check_destination(self.output.as_deref(), &[&self.data.file.path])?;
        check_destination(self.plot.as_deref(), &[&self.data.file.path])?;
        ensure!(self.plot.is_none() || self.plot != self.output, "the model and the picture need a file each");
        let problem = &self.learner.problem;
        let data = self.data.load(problem.is_precomputed())?;
        picture::check(&data, problem.task(), problem.is_precomputed(), self.plot.as_deref())?;
        let watch = Watch::start(self.run.verbose)?;
        let trainer = watch.attach(self.learner.trainer(&data, &self.run)?, problem.tol);
        let (outcome, seconds) = self.run.quickest(|| trainer.train(&data))?;
        drop(watch);

        // Neither failure may cost the other result.
        let saved = save(&outcome, self.output.as_deref());
        report(&outcome, seconds, self.run.json)?;
        saved.and(picture::draw(&data, &outcome, self.plot.as_deref())).map(|()| exit(&outcome))
    }
}

pub fn report(outcome: &Outcome, seconds: f64, json: bool) -> Result<()> {
    match json {
        true => output::print_json(&as_json(outcome, seconds)),
        false => output::to_stdout(|out| summarise(out, outcome, seconds)),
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

pub fn save(outcome: &Outcome, path: Option<&Path>) -> Result<()> {
    outcome.model().zip(path).map_or(Ok(()), |(model, path)| output::save(path, |out| Ok(model.write(out)?)))
}

pub fn exit(outcome: &Outcome) -> Exit {
    match outcome {
        Outcome::Optimal(_) => Exit::Done,
        Outcome::NotSeparable { .. } | Outcome::BudgetTooSmall { .. } => Exit::Disproved,
        _ => Exit::Stopped,
    }
}

/// `"optimal"`, or the reason for a stop.
pub fn status(stop: Option<StopReason>) -> Value {
    stop.map_or(json!("optimal"), |reason| json!(reason))
}

pub fn as_json(outcome: &Outcome, seconds: f64) -> Value {
    let mut answer = match outcome {
        Outcome::Optimal(model) | Outcome::Stopped(model) => model_json(model),
        Outcome::NotSeparable { labels, proof, .. } => labelled(overlap_json(proof), labels),
        Outcome::BudgetTooSmall { labels, proof, .. } => labelled(shortfall_json(proof), labels),
        _ => json!({"status": "stopped"}),
    };
    answer["seconds"] = json!(seconds);
    answer
}

fn labelled(mut answer: Value, labels: &[Label]) -> Value {
    answer["labels"] = json!(labels);
    answer
}

pub fn overlap_json(proof: &Overlap) -> Value {
    json!({"status": "not_separable", "alpha": proof.alpha(), "rows": proof.rows(), "point": proof.point(), "distance": proof.distance()})
}

pub fn shortfall_json(proof: &Shortfall) -> Value {
    json!({"status": "budget_too_small", "alpha": proof.alpha(), "least_budget": proof.least_budget()})
}

fn model_json(model: &Model) -> Value {
    let mut answer = match model.machines() {
        [machine] => {
            let mut answer = machine_json(model, machine);
            let mut alpha = vec![0.0; model.training_rows()];
            for (&row, &beta) in machine.support().iter().zip(machine.coefficients()) {
                alpha[row] = if machine.classes().is_some() { beta.abs() } else { beta };
            }
            answer["alpha"] = json!(alpha);
            answer
        }
        machines => {
            let pair = |machine: &Machine| {
                let mut pair = machine_json(model, machine);
                (pair["support"], pair["coefficients"]) = (json!(machine.support()), json!(machine.coefficients()));
                pair
            };
            json!({
                "status": status(model.stop()),
                "gap": model.gap().relative(),
                "labels": model.labels(),
                "support_vectors": model.support().len(),
                "pairs": Vec::from_iter(machines.iter().map(pair)),
            })
        }
    };
    if let Some(scaler) = model.scaler() {
        answer["scaling"] = json!(scaler);
    }
    answer
}

fn machine_json(model: &Model, machine: &Machine) -> Value {
    let mut answer = json!({
        "status": status(machine.stop()),
        "objective": machine.gap().primal(),
        "dual_objective": machine.gap().dual(),
        "gap": machine.gap().relative(),
        "c": machine.price(),
        "bias": machine.bias(),
        "bias_interval": [machine.biases().low(), machine.biases().high()],
        "support_vectors": machine.support().len(),
        "road": machine.road(),
        "iterations": machine.iterations(),
    });
    if let Some(classes) = machine.classes() {
        answer["labels"] = json!(classes.map(|class| &model.labels()[class]));
    }
    if let Some(plane) = machine.plane() {
        answer["weights"] = json!(plane.weights());
    }
    answer
}

pub fn summarise(out: &mut impl Write, outcome: &Outcome, seconds: f64) -> io::Result<()> {
    let Some(model) = outcome.model() else { return writeln!(out, "{outcome}") };
    let mut line = |name: &str, value: String| writeln!(out, "{name:<17}{value}");
    line("status", model.stop().map_or("optimal".into(), |reason| format!("stopped without a proof: {reason}")))?;
    if matches!(model.stop(), Some(StopReason::Precision | StopReason::Stalled)) && model.scaler().is_none() {
        line("", "features of similar sizes help: try --scale standard".into())?;
    }
    line("problem", model.task().to_string())?;
    line("kernel", model.kernel().to_string())?;
    line("data", format!("{} rows, {} features", model.training_rows(), model.feature_count()))?;
    if let Some(names) = model.feature_names() {
        line("features", list(names))?;
    }
    if let Task::Classification(_) = model.task() {
        line("classes", format!("{}: {}", model.labels().len(), list(model.labels())))?;
    }
    match model.machines() {
        [machine] => {
            let (gap, biases) = (machine.gap(), machine.biases());
            line("primal value", format!("{:.10e}", gap.primal()))?;
            line("dual value", format!("{:.10e}", gap.dual()))?;
            line("relative gap", format!("{:.1e}", gap.relative()))?;
            let [low, high] = [biases.low(), biases.high()].map(|end| format!("{end:.6}"));
            let interval = if low == high { String::new() } else { format!(", the middle of [{low}, {high}]") };
            line("bias", format!("{:.6}{interval}", machine.bias()))?;
        }
        machines => {
            let certified = machines.iter().filter(|machine| machine.stop().is_none()).count();
            line("pairs", format!("{certified} of {} certified", machines.len()))?;
            line("widest gap", format!("{:.1e}", model.gap().relative()))?;
        }
    }
    line("support vectors", model.support().len().to_string())?;
    let roads = BTreeSet::from_iter(model.machines().iter().map(|machine| machine.road().to_string()));
    let iterations: usize = model.machines().iter().map(Machine::iterations).sum();
    line("road", format!("{}, {iterations} iterations", Vec::from_iter(roads).join(" and ")))?;
    line("time", format!("{seconds:.3} s"))
}

fn list(items: &[impl ToString]) -> String {
    let shown = items.iter().take(LISTED).map(|item| item.to_string().escape_debug().to_string());
    Vec::from_iter(shown.chain((items.len() > LISTED).then(|| "…".into()))).join(", ")
}

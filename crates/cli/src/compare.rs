//! `zerogap compare`: the primal and the dual, solved apart and held against each other.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;
use svm::{Answer, Comparison, Dataset, Error, Form, Kernel, Outcome, Progress, StopReason};

use crate::dataset::{self, DataOptions};
use crate::exit::Exit;
use crate::learner::ProblemOptions;
use crate::model_json::{self, Object};
use crate::options::RunOptions;
use crate::watch::Watch;
use crate::{output, picture, support_vectors, train};

/// Solve an SVM's primal and dual separately, and check that they meet
#[derive(clap::Args, Debug)]
pub struct Compare {
    /// Draw both values by iteration, and for two features the points and the boundary
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    /// Solve the linear kernel's dual in its Gram form, with the n × n matrix of the rows' products
    #[arg(long)]
    gram: bool,

    /// Give the solver every row, and not only those near the margin; --plot implies it
    #[arg(long)]
    all_rows: bool,

    #[command(flatten)]
    run: RunOptions,

    #[command(flatten)]
    data: DataOptions,

    #[command(flatten)]
    problem: ProblemOptions,
}

impl Compare {
    pub fn run(self) -> Result<Exit> {
        self.data.file.check_destination(self.plot.as_deref())?;
        let data = self.data.load(&self.problem)?;
        let is_linear = self.problem.kernel()? == Kernel::Linear;
        ensure!(
            is_linear || !self.gram,
            "--gram is for the linear kernel; any other's dual is always in its Gram form"
        );
        let watch = Watch::start(false)?;
        let trainer = watch.attach(self.problem.trainer(&data, &self.run)?, self.problem.tol);
        let (ending, seconds) = self.run.quickest(
            || watch.was_interrupted(),
            || {
                let comparison = trainer.problem(&data).and_then(|problem| {
                    let problem = problem.screening(!self.all_rows && self.plot.is_none());
                    let problem = problem.history(self.plot.is_some() || self.run.verbose);
                    problem.compare(if self.gram { Form::GramDual } else { Form::Dual })
                });
                match comparison {
                    Ok(comparison) => Ok(Ok(comparison)),
                    Err(Error::DualityGap(comparison)) => Ok(Ok(*comparison)),
                    Err(error) => Outcome::try_from(error).map(Err),
                }
            },
        )?;
        drop(watch);
        match ending {
            Ok(comparison) => self.report(&data, &comparison, seconds),
            Err(outcome) => self.report_outcome(&data, &outcome, seconds),
        }
    }

    fn report(&self, data: &Dataset, comparison: &Comparison, seconds: f64) -> Result<Exit> {
        if self.run.verbose {
            log_iterations(comparison);
        }
        // Neither failure may cost the other result.
        let drawn = picture::save(self.plot.as_deref(), Some(|| svm::plot::comparison(data, comparison)));
        match self.run.json {
            true => output::print_json(&as_json(comparison, seconds))?,
            false => output::to_stdout(|out| summarise(out, data, comparison))?,
        }
        drawn.map(|()| if comparison.failed_checks().is_empty() { Exit::Done } else { Exit::Stopped })
    }

    fn report_outcome(&self, data: &Dataset, outcome: &Outcome, seconds: f64) -> Result<Exit> {
        let has_points = !self.problem.is_precomputed() && outcome.model().is_none();
        let drawn = if has_points {
            picture::save_outcome(self.plot.as_deref(), data, outcome)
        } else {
            picture::save(self.plot.as_deref(), None::<fn() -> _>)
        };
        train::report(data, outcome, seconds, self.run.json).and(drawn).map(|()| train::exit(outcome))
    }
}

fn log_iterations(comparison: &Comparison) {
    for (name, answer) in [("primal", comparison.primal()), ("dual", comparison.dual())] {
        output::log(format_args!("solving the {name}\niter     primal value       dual value      gap"));
        for at @ Progress { iteration, primal, dual, .. } in answer.history() {
            output::log(format_args!("{iteration:>4} {primal:>16.8e} {dual:>16.8e} {:>8.1e}", at.gap()));
        }
    }
}

fn summarise(out: &mut impl Write, data: &Dataset, comparison: &Comparison) -> io::Result<()> {
    write!(out, "{} rows, {} features{}", data.len(), data.features().columns(), dataset::remark(data))?;
    let model = comparison.dual().model();
    if let ([negative, positive], false) = (model.labels(), model.task().is_one_class()) {
        write!(out, "; {} is positive and {} negative", train::list(&[positive]), train::list(&[negative]))?;
    }
    writeln!(out, "\n\n{comparison}")?;
    support_vectors::write_table(out, data, model)?;
    writeln!(out)?;
    let failed = comparison.failed_checks().join(", ");
    if failed.is_empty() {
        return writeln!(out, "the duality gap is zero within the tolerance");
    }
    writeln!(out, "the primal and the dual do not meet: {failed}")?;
    stop(comparison).map_or(Ok(()), |reason| writeln!(out, "stopped without a proof: {reason}"))
}

fn stop(comparison: &Comparison) -> Option<StopReason> {
    comparison.primal().stop().or(comparison.dual().stop())
}

fn as_json(comparison: &Comparison, seconds: f64) -> Object<'_> {
    let (model, failed) = (comparison.dual().model(), comparison.failed_checks());
    let status = match stop(comparison) {
        _ if failed.is_empty() => json!("optimal"),
        Some(reason) => json!(reason),
        None => json!("duality_gap"),
    };
    let mut answer = json!({
        "status": status,
        "objective": comparison.gap().primal(),
        "dual_value": comparison.gap().dual(),
        "gap": comparison.gap().relative(),
        "distance": comparison.distance(),
        "allowed_distance": comparison.allowed_distance(),
        "conditions": comparison.conditions(),
        "failed_checks": failed,
        "labels": model.labels(),
        "seconds": seconds,
    });
    model_json::add_parameters(&mut answer, model);
    let sides = [("primal", comparison.primal()), ("dual", comparison.dual())];
    Object { parts: sides.map(|(name, side)| (name, Some(side_json(side)))).into(), ..answer.into() }
}

/// The keys of `train`, and what only a comparison knows.
fn side_json(side: &Answer) -> Object<'_> {
    let mut answer = model_json::of_machine(side.model(), &side.model().machines()[0]);
    let inside = side.support_vectors().iter().filter(|vector| vector.inside).map(|vector| vector.row);
    for (key, value) in [
        ("alpha", json!(side.alpha())),
        ("slacks", json!(side.slacks())),
        ("width", json!(side.width())),
        ("support_vectors", json!(side.support_vectors().len())),
        ("inside", json!(Vec::from_iter(inside))),
        ("conditions", json!(side.conditions())),
        ("seconds", json!(side.time().as_secs_f64())),
    ] {
        answer.keys[key] = value;
    }
    Object { weights: Some(model_json::Weights(side.weights().into(), side.weights().len())), ..answer }
}

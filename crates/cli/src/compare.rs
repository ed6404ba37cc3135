//! `zerogap compare`: the primal and the dual, solved apart and held against each other.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use svm::{Answer, Comparison, Dataset, Failure, Form, Kernel, LinearProblem, Progress, Task};

use crate::dataset::DataOptions;
use crate::exit::Exit;
use crate::learner::ProblemOptions;
use crate::options::RunOptions;
use crate::{compare_kernel, output, train};

/// How many rows of a proof of overlap the summary lists.
const LISTED: usize = 20;

/// Solve an SVM's primal and dual separately, and check that they meet
#[derive(clap::Args, Debug)]
pub struct Compare {
    /// Draw both values by iteration, and for two features the points and the plane
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    /// Solve the dual in its Gram form, with the n × n matrix of the rows' products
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
        train::check_destination(self.plot.as_deref(), &[&self.data.file.path])?;
        let data = self.data.load(self.problem.is_precomputed())?;
        match (self.problem.task(), self.problem.kernel(&data)?) {
            (Task::Classification(margin), Kernel::Linear) => self.linear(&data, margin),
            _ if self.gram => bail!("--gram is for a linear classifier; a kernel's dual is always in its Gram form"),
            _ => compare_kernel::run(&data, &self.problem, &self.run, self.plot.as_deref()),
        }
    }

    fn linear(&self, data: &Dataset, margin: svm::Margin) -> Result<Exit> {
        let ((labels, outcome), seconds) = self.run.quickest(|| {
            let problem = LinearProblem::new(data, margin)?
                .tolerance(self.problem.tol)
                .threads(self.run.threads())
                .time_limit(self.run.time_limit)
                .screening(!self.all_rows && self.plot.is_none())
                .history(self.plot.is_some() || self.run.verbose);
            match problem.compare_with(if self.gram { Form::GramDual } else { Form::Dual }) {
                Err(Failure::Input(error)) => Err(error),
                outcome => Ok((problem.labels().clone(), outcome)),
            }
        })?;
        let (comparison, exit) = match &outcome {
            Ok(comparison) => (Some(comparison), Exit::Done),
            Err(Failure::Mismatch(comparison)) => (Some(&**comparison), Exit::Stopped),
            Err(Failure::NotSeparable(_) | Failure::BudgetTooSmall(_)) => (None, Exit::Disproved),
            Err(_) => (None, Exit::Stopped),
        };
        comparison.filter(|_| self.run.verbose).into_iter().for_each(log_iterations);

        // Neither failure may cost the other result.
        let drawn = self.draw(data, comparison);
        if self.run.json {
            let mut answer = outcome.as_ref().map_or_else(failure_json, comparison_json);
            (answer["labels"], answer["seconds"]) = (json!(labels), json!(seconds));
            output::print_json(&answer)?;
        } else {
            output::to_stdout(|out| {
                let [negative, positive] = labels.map(|label| label.to_string().escape_debug().to_string());
                let (rows, features) = (data.len(), data.features().columns());
                writeln!(out, "{rows} rows, {features} features; {positive} is positive and {negative} negative\n")?;
                comparison.map_or(Ok(()), |comparison| writeln!(out, "{comparison}\n"))?;
                conclude(out, outcome.as_ref().err())
            })?;
        }
        drawn.map(|()| exit)
    }

    fn draw(&self, data: &Dataset, comparison: Option<&Comparison>) -> Result<()> {
        let Some(path) = &self.plot else { return Ok(()) };
        let Some(comparison) = comparison else {
            output::log(format_args!("there is no plane to draw, so {} is not written", path.display()));
            return Ok(());
        };
        let svg = svm::plot::comparison(data, comparison)?;
        output::save(path, |out| Ok(out.write_all(svg.as_bytes())?))
    }
}

fn log_iterations(comparison: &Comparison) {
    for (name, answer) in [("primal", comparison.primal()), ("dual", comparison.dual())] {
        output::log(format_args!("solving the {name}\niter     primal value       dual value      gap"));
        for Progress { iteration, primal, dual, .. } in answer.history() {
            let gap = (1.0 - dual / primal).abs();
            output::log(format_args!("{iteration:>4} {primal:>16.8e} {dual:>16.8e} {gap:>8.1e}"));
        }
    }
}

fn conclude(out: &mut impl Write, failure: Option<&Failure>) -> io::Result<()> {
    let Some(failure) = failure else { return writeln!(out, "the duality gap is zero within the tolerance") };
    writeln!(out, "{failure}")?;
    match failure {
        Failure::NotSeparable(proof) => {
            writeln!(out, "rows, from 1     {}", list(proof.rows().iter().map(|row| (row + 1).to_string())))?;
            writeln!(out, "a point in both  {}", list(proof.point().iter().map(|x| format!("{x:.6}"))))
        }
        Failure::Mismatch(comparison) => {
            stop(comparison).map_or(Ok(()), |reason| writeln!(out, "stopped without a proof: {reason}"))
        }
        _ => Ok(()),
    }
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = if items.len() > LISTED { ", … (--json has all)" } else { "" };
    Vec::from_iter(items.take(LISTED)).join(", ") + more
}

fn stop(comparison: &Comparison) -> Option<svm::StopReason> {
    comparison.primal().stop().or(comparison.dual().stop())
}

fn failure_json(failure: &Failure) -> Value {
    match failure {
        Failure::NotSeparable(proof) => train::overlap_json(proof),
        Failure::BudgetTooSmall(proof) => train::shortfall_json(proof),
        Failure::Mismatch(comparison) => {
            let mut answer = comparison_json(comparison);
            answer["status"] = stop(comparison).map_or(json!("mismatch"), |reason| json!(reason));
            answer
        }
        _ => json!({"status": "stopped"}),
    }
}

fn comparison_json(comparison: &Comparison) -> Value {
    json!({
        "status": "optimal",
        "objective": comparison.gap().primal(),
        "dual_objective": comparison.gap().dual(),
        "gap": comparison.gap().relative(),
        "plane_distance": comparison.plane_distance(),
        "allowed_plane_distance": comparison.allowed_plane_distance(),
        "residuals": comparison.conditions(),
        "failed_checks": comparison.failed_checks(),
        "primal": answer_json(comparison.primal()),
        "dual": answer_json(comparison.dual()),
    })
}

fn answer_json(answer: &Answer) -> Value {
    let rows = |inside| Vec::from_iter(answer.support_vectors().iter().filter(|v| v.inside == inside).map(|v| v.row));
    json!({
        "status": train::status(answer.stop()),
        "objective": answer.gap().primal(),
        "dual_objective": answer.gap().dual(),
        "gap": answer.gap().relative(),
        "weights": answer.plane().weights(),
        "bias": answer.plane().bias(),
        "bias_interval": [answer.biases().low(), answer.biases().high()],
        "width": answer.width(),
        "c": answer.price(),
        "alpha": answer.alpha(),
        "slacks": answer.slacks(),
        "rows_on_the_margin": rows(false),
        "rows_inside": rows(true),
        "residuals": answer.conditions(),
        "iterations": answer.iterations(),
        "seconds": answer.time().as_secs_f64(),
    })
}

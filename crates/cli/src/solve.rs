//! `zerogap solve`: a problem file to a proved outcome.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Context, Result};
use qp_core::format::{Model, Sense};
use qp_core::{Iteration, Method, Outcome, Place, Settings, Solution};

use crate::answer::{Answer, in_sense};
use crate::exit::Exit;
use crate::options::RunOptions;
use crate::problem_file::{FileOptions, ToleranceOptions, printable};
use crate::sensitivity::Sensitivity;
use crate::{batch, interrupt, output};

/// How many variables the summary lists: about one screen.
const SHOWN: usize = 20;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// An MPS, QPS, CBF or SDPA file, plain or gzip. Several are solved side by side, and each gets one line
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,

    #[command(flatten)]
    pub reading: FileOptions,

    #[command(flatten)]
    tolerance: ToleranceOptions,

    /// Stop after this many iterations of each method, with the best point so far [default: 500]
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,

    /// The method for a QP; the active-set method hands over to the other if it does not finish
    #[arg(long, value_enum, default_value = "automatic")]
    method: MethodName,

    /// If infeasible, shrink the conflict until no constraint can be left out
    #[arg(long)]
    irreducible: bool,

    /// Solve the problem as it is written, without removing fixed variables or redundant rows first
    #[arg(long)]
    no_presolve: bool,

    /// Also report each side's price, and the range of each side and cost over which the active set stays
    #[arg(long)]
    pub sensitivity: bool,

    #[command(flatten)]
    pub run: RunOptions,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum MethodName {
    Automatic,
    InteriorPoint,
    ActiveSet,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let [file] = &self.files[..] else { return batch::run(&self) };
        let model = self.reading.read(file)?;
        let (interrupted, began) = (interrupt::listen()?, Instant::now());
        let (outcome, seconds) = self.solve_timed(file, &model, self.run.threads(), &interrupted)?;
        let settings = self.settings().threads(self.run.threads()).interrupt(interrupted);
        let solution = outcome.as_optimal().ok().filter(|_| self.sensitivity);
        let report = solution.map(|solution| Sensitivity::new(&model, solution, &settings, began)).transpose()?;
        if self.run.json {
            output::print_json(&Answer::new(&model, &outcome, seconds).with_sensitivity(report.as_ref()))?;
        } else {
            output::to_stdout(|out| {
                self.summarise(out, file, &model, &outcome, seconds)?;
                report.iter().try_for_each(|report| report.write(out))
            })?;
        }
        Ok(if report.is_some_and(|report| report.is_cut_short) { Exit::Stopped } else { Exit::from(&outcome) })
    }

    /// The outcome for the `model` that was read from `file`, and its seconds.
    pub fn solve_timed(
        &self,
        file: &Path,
        model: &Model,
        threads: usize,
        interrupted: &Arc<AtomicBool>,
    ) -> Result<(Outcome, f64)> {
        let settings = self.settings().threads(threads).interrupt(interrupted.clone());
        let solved = self.run.quickest(|| interrupted.load(Ordering::Relaxed), || self.solve(model, &settings));
        let remark = if model.sense() == Sense::Maximise { " (as the minimum of minus its objective)" } else { "" };
        solved.with_context(|| format!("cannot solve {}{remark}", file.display()))
    }

    fn settings(&self) -> Settings {
        let settings = self
            .tolerance
            .settings()
            .time_limit(self.run.time_limit)
            .memory_limit(self.reading.memory_limit())
            .method(match self.method {
                MethodName::Automatic => Method::Automatic,
                MethodName::InteriorPoint => Method::InteriorPoint,
                MethodName::ActiveSet => Method::ActiveSet,
            })
            .presolve(!self.no_presolve)
            .irreducible_conflict(self.irreducible);
        self.max_iterations.into_iter().fold(settings, Settings::max_iterations)
    }

    fn solve(&self, model: &Model, settings: &Settings) -> Result<Outcome, qp_core::Error> {
        let problem = model.problem()?;
        if !self.run.verbose {
            return problem.solve(settings);
        }
        output::log(Iteration::<f64>::HEADER);
        problem.solve_with(settings, &mut |iteration: &Iteration| {
            let mut line = *iteration;
            line.primal_value = in_sense(model.sense(), line.primal_value);
            line.dual_value = in_sense(model.sense(), line.dual_value);
            output::log(line);
            ControlFlow::Continue(())
        })
    }

    fn summarise(
        &self,
        out: &mut impl Write,
        file: &Path,
        model: &Model,
        outcome: &Outcome,
        seconds: f64,
    ) -> io::Result<()> {
        let name = if model.name().is_empty() { file.display().to_string() } else { printable(model.name()) };
        let (variables, rows) = (model.variable_count(), model.row_count());
        let cones = if model.cone_count() > 0 { format!(", cones: {}", model.cone_count()) } else { String::new() };
        let relaxed = if model.is_relaxed() { ", relaxed" } else { "" };
        let goal = if model.sense() == Sense::Maximise { "maximise" } else { "minimise" };
        writeln!(out, "problem     {name}{relaxed}: {goal}; variables: {variables}, rows: {rows}{cones}")?;
        match outcome {
            Outcome::Optimal(_) => writeln!(out, "status      optimal")?,
            Outcome::Infeasible(_) => writeln!(out, "status      infeasible")?,
            Outcome::Unbounded(_) => writeln!(out, "status      unbounded")?,
            Outcome::Stopped(stop) => writeln!(out, "status      stopped without a proof: {}", stop.reason())?,
        }
        writeln!(out, "iterations  {}\ntime        {:.3} ms", outcome.iterations(), 1e3 * seconds)?;
        match outcome {
            Outcome::Optimal(solution) => point(out, model, "objective", solution),
            Outcome::Stopped(stop) => point(out, model, "best so far", stop.best()),
            Outcome::Infeasible(proof) if self.irreducible => writeln!(out, "\n{proof:#}"),
            Outcome::Infeasible(proof) => writeln!(out, "\n{proof}"),
            Outcome::Unbounded(proof) => {
                let negated = if model.sense() == Sense::Maximise { "negated, " } else { "" };
                writeln!(out, "\n{negated}{proof}\n")?;
                variables_table(out, model, [("from", proof.point()), ("along", proof.ray())])
            }
        }
    }
}

fn point(out: &mut impl Write, model: &Model, label: &str, solution: &Solution) -> io::Result<()> {
    writeln!(out, "{label:<11} {:?}", in_sense(model.sense(), solution.objective()))?;
    writeln!(out, "dual value  {:?}", in_sense(model.sense(), solution.dual_value()))?;
    writeln!(out, "\n{}\n", solution.certificate())?;
    variables_table(out, model, [("value", solution.x()), ("bound dual", solution.bound_multipliers())])
}

fn variables_table(out: &mut impl Write, model: &Model, [first, second]: [(&str, &[f64]); 2]) -> io::Result<()> {
    let names: Vec<_> = (0..model.variable_count().min(SHOWN)).map(|j| model.label(Place::Variable(j))).collect();
    let width = names.iter().map(|name| name.chars().count()).fold("variable".len(), usize::max);
    writeln!(out, "{:<width$} {:>16} {:>16}", "variable", first.0, second.0)?;
    for (j, name) in names.iter().enumerate() {
        writeln!(out, "{name:<width$} {:>16} {:>16}", readable(first.1[j]), readable(second.1[j]))?;
    }
    match model.variable_count() - names.len() {
        0 => Ok(()),
        hidden => writeln!(out, "and {hidden} more; --json prints every variable and row"),
    }
}

/// A number to nine digits, with an exponent only if it needs one.
pub fn readable(value: f64) -> String {
    format!("{:?}", format!("{value:.8e}").parse::<f64>().unwrap_or(value) + 0.0)
}

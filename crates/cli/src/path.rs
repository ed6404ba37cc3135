//! `zerogap path`: the soft margin of two classes at every C.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;
use svm::{Breakpoint, Dataset, Outcome, StopReason};

use crate::dataset::{self, DataOptions};
use crate::exit::Exit;
use crate::learner::ProblemOptions;
use crate::model_json::{self, Object};
use crate::options::RunOptions;
use crate::support_vectors::{number, write_aligned};
use crate::watch::Watch;
use crate::{output, picture, train};

/// The breakpoints that the summary lists.
const SHOWN: usize = 16;

/// The flags of problems that have no path.
const HIDDEN: [&str; 8] = ["budget", "largest_margin", "nu", "one_class", "squared", "l1", "regression", "epsilon"];

/// Follow the soft margin of two classes through every C, certified all the way
#[derive(clap::Args, Debug)]
#[command(mut_args(|flag| match flag.get_id().as_str() {
    "c" => flag.help("The C at which to end [default: go on until the model no longer changes]"),
    id if HIDDEN.contains(&id) => flag.hide(true),
    _ => flag,
}))]
pub struct Path {
    /// Give the model at this C too, as `train` would; `inf` is the hard margin
    #[arg(long, value_name = "C", value_parser = price, allow_negative_numbers = true)]
    at: Option<f64>,

    /// Save the model of --at
    #[arg(short, long, value_name = "MODEL", requires = "at")]
    output: Option<PathBuf>,

    /// Draw the multipliers, the counts of support vectors and errors, and a plane's weights
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,

    #[command(flatten)]
    run: RunOptions,

    #[command(flatten)]
    data: DataOptions,

    #[command(flatten)]
    problem: ProblemOptions,
}

impl Path {
    pub fn run(mut self) -> Result<Exit> {
        train::check_destinations(self.output.as_deref(), self.plot.as_deref(), &self.data.file)?;
        self.problem.default_to_hard_margin();
        ensure!(self.at <= self.problem.c() || self.problem.c().is_none(), "--at is beyond -c, where the path ends");
        let data = self.data.load(&self.problem)?;
        let watch = Watch::start(self.run.verbose)?;
        let trainer = watch.attach(self.problem.trainer(&data, &self.run)?, self.problem.tol);
        let (path, seconds) = self.run.quickest(|| watch.was_interrupted(), || trainer.path(&data))?;
        drop(watch);
        if self.at.is_some_and(|c| c > path.end()) {
            output::log("warning: the path has stopped before the C of --at, so there is no model");
        }

        // No failure may cost another result.
        let found = self.at.filter(|&c| c <= path.end()).map(|c| path.at(c)).transpose();
        let model = found.as_ref().ok().and_then(Option::as_ref);
        let saved = model.map_or(Ok(()), |outcome| train::save(outcome, self.output.as_deref()));
        let drawn = picture::save(self.plot.as_deref(), (path.end() > 0.0).then_some(|| svm::plot::path(&path)));
        match self.run.json {
            true => output::print_json(&as_json(&data, &path, model, seconds))?,
            false => output::to_stdout(|out| {
                summarise(out, &data, &path, seconds)?;
                model.map_or(Ok(()), |outcome| writeln!(out).and(train::summarise(out, &data, outcome, seconds)))
            })?,
        }
        let exit = if path.stop().is_some() { Exit::Stopped } else { model.map_or(Exit::Done, train::exit) };
        found?;
        saved.and(drawn).map(|()| exit)
    }
}

fn price(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|c: &f64| *c > 0.0).ok_or("expected a number above 0, or inf")
}

fn as_json<'a>(data: &Dataset, path: &svm::Path, model: Option<&'a Outcome>, seconds: f64) -> Object<'a> {
    let breakpoint = |point: &Breakpoint| {
        json!({
            "c": point.c,
            "objective": point.gap.primal(),
            "dual_value": point.gap.dual(),
            "gap": point.gap.relative(),
            "norm": point.norm,
            "support_vectors": point.support_vectors,
            "capped": point.capped,
            "errors": point.errors,
        })
    };
    let keys = json!({
        "status": model_json::status(path.stop()),
        "gap": path.gap().relative(),
        "complete": path.is_complete(),
        "separates": path.separates(),
        "labels": path.labels(),
        "breakpoints": Vec::from_iter(path.breakpoints().iter().map(breakpoint)),
        "seconds": seconds,
    });
    let model = model.map(|outcome| model_json::of_outcome(data, outcome, seconds));
    Object { parts: [("model", model)].into(), ..keys.into() }
}

fn summarise(out: &mut impl Write, data: &Dataset, path: &svm::Path, seconds: f64) -> io::Result<()> {
    let mut line = |name: &str, value: String| writeln!(out, "{name:<17}{value}");
    let points = path.breakpoints();
    let last = number(points.last().map_or(0.0, |point| point.c));
    line(
        "status",
        match path.stop() {
            Some(reason) => format!("certified up to C = {last}, and then stopped: {reason}"),
            None if path.separates() => format!("optimal at every C; from C = {last} on, the model is the hard margin"),
            None if path.is_complete() => {
                format!("optimal at every C; from C = {last} on, the model has the least slack")
            }
            None => format!("optimal at every C up to {last}"),
        },
    )?;
    if path.stop() == Some(StopReason::Precision) {
        line("", "end it earlier with -c, or try --scale standard or a larger --tol".into())?;
    }
    line("data", format!("{} rows{}", data.len(), dataset::remark(data)))?;
    line("breakpoints", points.len().to_string())?;
    line("widest gap", format!("{:.1e}, at or between them", path.gap().relative()))?;
    line("time", format!("{seconds:.3} s"))?;
    if points.is_empty() {
        return Ok(());
    }
    let header = ["breakpoint", "C", "objective", "‖w‖", "support vectors", "at the cap", "errors"].map(String::from);
    let count = points.len().min(SHOWN);
    let row = |k: usize| {
        let place = k * (points.len() - 1) / (count - 1).max(1);
        let Breakpoint { c, gap, norm, support_vectors, capped, errors, .. } = points[place];
        let counts = [support_vectors, capped, errors].map(|count| count.to_string());
        [(place + 1).to_string()].into_iter().chain([c, gap.primal(), norm].map(number)).chain(counts).collect()
    };
    writeln!(out)?;
    write_aligned(out, [header.into()].into_iter().chain((0..count).map(row)))
}

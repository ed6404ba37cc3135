//! `zerogap tune`: cross-validation over a grid of C and γ.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use svm::{Folds, Grid, Metric, Outcome, Search, Validation};

use crate::dataset::{self, DataOptions};
use crate::exit::Exit;
use crate::learner::LearnerOptions;
use crate::metric::{self, MetricName};
use crate::model_json::{self, Object};
use crate::options::{RunOptions, positive};
use crate::watch::Watch;
use crate::{output, train};

/// With `-o`, the search leaves the last model one part in this many of the time limit.
const LAST_MODEL_ONE_IN: u32 = 4;

/// The values of ν that one class tries by default: outliers are usually few.
const ONE_CLASS_GRID: [f64; 6] = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5];

/// Cross-validate over a grid of C and gamma; -c and --gamma each fix their axis
#[derive(clap::Args, Debug)]
pub struct Tune {
    /// Train on all rows with the best values, and save that model
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,

    /// The values of C to try [default: 1/16 to 1024 times one that suits the data, by factors of 4, and on while the best is on an edge]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = positive, conflicts_with = "margin")]
    c_grid: Vec<f64>,

    /// The values of gamma to try [default: 1/64 to 64 times that of `train`, by factors of 4, and on while the best is on an edge]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = positive, conflicts_with = "gamma")]
    gamma_grid: Vec<f64>,

    /// The values of nu to try, in place of a classifier's C or a regression's epsilon [default for --one-class: 0.01,0.02,0.05,0.1,0.2,0.5]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = positive)]
    #[arg(conflicts_with_all = ["nu", "budget", "largest_margin", "epsilon", "squared", "l1"])]
    nu_grid: Vec<f64>,

    /// What the best cell is best at [default: accuracy, or a regression's mean squared error]
    #[arg(long, value_name = "NAME", ignore_case = true, conflicts_with = "regression")]
    metric: Option<MetricName>,

    /// The class whose F1 is meant
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    positive: Option<String>,

    /// The number of folds; each has an even share of every class
    #[arg(long, value_name = "K", default_value = "5")]
    folds: usize,

    /// The seed that deals the rows into folds
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,

    #[command(flatten)]
    run: RunOptions,

    #[command(flatten)]
    data: DataOptions,

    #[command(flatten)]
    learner: LearnerOptions,
}

impl Tune {
    pub fn run(mut self) -> Result<Exit> {
        self.data.file.check_destination(self.output.as_deref())?;
        self.learner.problem.default_to_rbf();
        let problem = &self.learner.problem;
        let data = self.data.load(problem)?;
        if self.nu_grid.is_empty() && problem.is_one_class() && !problem.fixes_nu() {
            self.nu_grid = ONE_CLASS_GRID.into();
        }
        let has_c = self.nu_grid.is_empty() || problem.is_regression();
        ensure!(has_c || problem.is_one_class() || !problem.fixes_c(), "a classifier takes -c or --nu-grid, not both");
        let grid = Grid::default().c(self.c_grid.clone()).gamma(self.gamma_grid.clone()).nu(self.nu_grid.clone());
        let grid = if has_c && self.c_grid.is_empty() && !problem.fixes_c() { grid.c_from_data() } else { grid };
        let grid = if self.gamma_grid.is_empty() && !problem.fixes_gamma() { grid.gamma_from_data() } else { grid };
        let metrics = metric::choose(self.metric.as_slice(), self.positive.as_deref(), &data.labels().distinct())?;
        let grid = grid.metric(metrics.into_iter().next());
        let folds = Folds::new(self.folds).seed(self.seed);

        let watch = Watch::start(self.run.verbose)?;
        let trainer = watch.attach(self.learner.trainer(&data, &self.run)?, problem.tol);
        let limit = self.run.time_limit;
        let kept = |limit: Duration| if self.output.is_some() { limit / LAST_MODEL_ONE_IN } else { Duration::ZERO };
        let searcher = trainer.clone().time_limit(limit.map(|limit| limit - kept(limit)));
        let (search, seconds) = self.run.quickest(
            || watch.was_interrupted(),
            || match searcher.search(&data, &grid, folds) {
                Ok(search) => Ok(Ok(search)),
                Err(error) => Outcome::try_from(error).map(Err),
            },
        )?;
        let search = match search {
            Ok(search) => search,
            Err(proof) => {
                drop(watch);
                output::log("one fold has no model");
                return train::report(&data, &proof, seconds, self.run.json).map(|()| Exit::Disproved);
            }
        };
        // After Ctrl-C nothing more is started.
        let trainer = trainer.time_limit(limit.map(|limit| limit.saturating_sub(Duration::from_secs_f64(seconds))));
        let start = Instant::now();
        let best = search.best().filter(|_| self.output.is_some() && !watch.was_interrupted());
        let last = best.map(|best| trainer.tuned(best).train(&data)).transpose()?;
        let last = last.map(|outcome| (outcome, start.elapsed().as_secs_f64()));
        drop(watch);
        if self.output.is_some() && last.is_none() {
            output::log("warning: the search was cut short, and no model was saved");
        }

        let saved = last.as_ref().map_or(Ok(()), |(outcome, _)| train::save(outcome, self.output.as_deref()));
        let stop = search.stop();
        if self.run.json {
            let keys = json!({
                "status": model_json::status(stop),
                "seconds": seconds,
                "cells": Vec::from_iter(search.cells().iter().map(cell_json)),
                "best": search.best().map(cell_json),
            });
            let model = last.as_ref().map(|(outcome, seconds)| model_json::of_outcome(&data, outcome, *seconds));
            output::print_json(&Object { parts: [("model", model)].into(), ..keys.into() })?;
        } else {
            output::to_stdout(|out| {
                tabulate(out, &search, seconds, &dataset::remark(&data))?;
                if last.is_none() && data.features().is_raw() {
                    writeln!(out, "text is encoded and gaps are filled, by rules from each fold's training rows")?;
                }
                last.iter().try_for_each(|(outcome, seconds)| {
                    writeln!(out).and(train::summarise(out, &data, outcome, *seconds))
                })
            })?;
        }
        saved?;
        Ok(if stop.is_some() { Exit::Stopped } else { last.map_or(Exit::Done, |last| train::exit(&last.0)) })
    }
}

fn cell_json(cell: &Validation) -> Value {
    let mut keys = json!({
        "c": cell.task().c(),
        "gamma": cell.kernel().gamma(),
        metric::key(cell.metric()): cell.score(),
        "folds": cell.fold_scores(),
        "status": model_json::status(cell.stop()),
        "gap": cell.gap().relative(),
    });
    if let Some(nu) = cell.task().nu() {
        keys["nu"] = json!(nu);
    }
    if let Some(accuracy) = cell.accuracy() {
        keys["accuracy"] = json!(accuracy);
    }
    keys
}

/// A row for each γ and a column for each C. ν takes the place of C, or else has rows of its own.
fn tabulate(out: &mut impl Write, search: &Search, seconds: f64, remark: &str) -> io::Result<()> {
    let short = |value: Option<f64>| {
        let Some(value) = value else { return "-".to_owned() };
        let scientific = format!("{value:.3e}");
        let plain = scientific.parse().unwrap_or(value).to_string();
        if plain.len() <= scientific.len() { plain } else { scientific }
    };
    let score = |cell: &Validation| match (cell.metric(), cell.score()) {
        _ if cell.is_unfinished() => "unfinished".into(),
        (Metric::MeanSquaredError, error) => short(Some(error)),
        (Metric::F1 | Metric::F1Of(_) | Metric::Auc, score) => format!("{score:.4}"),
        (_, accuracy) => format!("{:.2}%", 100.0 * accuracy),
    };
    let (cells, first) = (search.cells(), &search.cells()[0]);
    let name = first.metric();
    writeln!(out, "{name} over {} folds, in {seconds:.3} s{remark}\n", first.fold_scores().len())?;
    let of_row = |cell: &Validation| cell.task().c().and(cell.task().nu());
    let rows = Vec::from_iter(cells.chunk_by(|a, b| a.kernel() == b.kernel() && of_row(a) == of_row(b)));
    let lead = |nu: Option<String>| nu.map_or_else(String::new, |nu| format!("{nu:>6} "));
    let corner = if first.task().c().is_none() && first.task().nu().is_some() { "gamma \\ nu" } else { "gamma \\ C" };
    write!(out, "{}{corner:>10}", lead(of_row(first).map(|_| "nu".into())))?;
    rows[0].iter().try_for_each(|cell| write!(out, " {:>10} ", short(cell.task().c().or(cell.task().nu()))))?;
    for row in rows {
        write!(out, "\n{}{:>10}", lead(of_row(&row[0]).map(|nu| short(Some(nu)))), short(row[0].kernel().gamma()))?;
        let mark = |cell: &Validation| if cell.stop().is_some() && !cell.is_unfinished() { '?' } else { ' ' };
        row.iter().try_for_each(|cell| write!(out, " {:>10}{}", score(cell), mark(cell)))?;
    }
    writeln!(out, "\n")?;
    match search.stop() {
        Some(reason) => writeln!(out, "some models are not certified (marked ? or unfinished): {reason}")?,
        None => writeln!(out, "every model is certified; the widest gap is {:.1e}", search.gap().relative())?,
    }
    search
        .best()
        .map_or(Ok(()), |best| writeln!(out, "best: {}, with {}; kernel {}", score(best), best.task(), best.kernel()))
}

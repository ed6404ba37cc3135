//! `zerogap predict`: a saved model on new rows.

mod blocks;
mod score;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};
use svm::{Label, Labels, Machine, Metric, Model, Predictions, StopReason, Table};

use crate::dataset::{DataFile, Loaded};
use crate::encoding::Warnings;
use crate::exit::Exit;
use crate::memory::MemoryOptions;
use crate::metric::{self, MetricName};
use crate::model_json::status;
use crate::train::check_destination;
use crate::{options, output};
use score::Score;

/// Predict with a saved model, and score it where the rows have labels
#[derive(clap::Args, Debug)]
pub struct Predict {
    /// A model saved by `train` or `tune`, or by LIBSVM's svm-train
    model: PathBuf,

    /// Write the predictions to a CSV file [default: standard output, if the rows have no labels to score]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Give each row's decision values too: one for each machine
    #[arg(long)]
    decision_values: bool,

    /// Give each row's probability of each class too; the model needs `train --probability`
    #[arg(long)]
    probabilities: bool,

    /// Print these scores too; JSON has them all
    #[arg(long, value_name = "NAMES", value_delimiter = ',', ignore_case = true)]
    metric: Vec<MetricName>,

    /// The class whose F1 is meant
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    positive: Option<String>,

    /// Print the predictions and the score as JSON
    #[arg(long)]
    json: bool,

    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,

    #[command(flatten)]
    data: DataFile,

    #[command(flatten)]
    memory: MemoryOptions,
}

/// Reads a model, and warns if its training was not finished.
pub fn open(path: &Path) -> Result<Model> {
    let model = Model::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    if let Some(reason) = model.stop().filter(|&reason| reason != StopReason::Imported) {
        let gap = model.gap().relative();
        output::log(format_args!("warning: this model's training stopped at a relative gap of {gap:.1e}: {reason}"));
    }
    Ok(model)
}

impl Predict {
    pub fn run(self) -> Result<Exit> {
        check_destination(self.output.as_deref(), &[&self.model])?;
        self.data.check_destination(self.output.as_deref())?;
        let model = open(&self.model)?;
        ensure!(
            !self.probabilities || model.sigmoids().is_some(),
            "the model has no probabilities; train a classifier with --probability"
        );
        // As in svm-predict, a model of LIBSVM votes unless its probabilities are asked for.
        let votes = model.stop() == Some(StopReason::Imported) && !self.probabilities;
        let model = if votes { model.without_probabilities() } else { model };
        match self.data.load_for(&model, self.memory.bytes())? {
            Loaded::Whole(table) => self.run_at_once(&model, &table),
            Loaded::TooLarge(files) => self.run_in_blocks(&model, &files),
        }
        .map(|()| Exit::Done)
    }

    fn run_at_once(&self, model: &Model, table: &Table) -> Result<()> {
        let labels = self.labels(model, table)?;
        let predictions = model.evaluate(table.features(), options::threads_or_all(self.threads))?;
        let mut warnings = Warnings::default();
        warnings.add(model, table.features());
        warnings.log(model);
        let metrics = self.metrics(model)?;
        let score = labels.map(|actual| Score::new(model, actual, &predictions, &metrics)).transpose()?;
        score.iter().for_each(|score| score.warn_of_unknown_classes(model));

        if let Some(path) = &self.output {
            output::save(path, |out| Ok(self.write_rows(out, model, table, &predictions, true)?))?;
        }
        if self.json {
            return output::print_json(&self.as_json(model, table, &predictions, score.as_ref()));
        }
        let prints_rows = self.output.is_none() && (score.is_none() || self.decision_values || self.probabilities);
        if prints_rows {
            output::to_stdout(|out| self.write_rows(out, model, table, &predictions, true))?;
        }
        score.map_or(Ok(()), |score| print_score(&score, prints_rows))
    }

    /// Those of the table, if they can score the model.
    fn labels<'a>(&self, model: &Model, table: &'a Table) -> Result<Option<&'a Labels>> {
        self.data.check_labels(table)?;
        // One class is scored only by labels that say which rows belong.
        let is_known = |labels: &Labels| labels.distinct().iter().all(|label| model.labels().contains(label));
        let labels = table.labels().filter(|labels| !model.task().is_one_class() || is_known(labels));
        let kind = if model.task().is_one_class() { ", 1 or -1" } else { "" };
        ensure!(self.metric.is_empty() || labels.is_some(), "--metric needs the rows' labels{kind}");
        Ok(labels)
    }

    /// Those that were asked for, and for JSON all that the model has.
    fn metrics(&self, model: &Model) -> Result<Vec<Metric>> {
        let mut names = self.metric.clone();
        if self.json && !model.labels().is_empty() {
            let applies = |name: &&MetricName| **name != MetricName::LogLoss || model.sigmoids().is_some();
            names.extend(MetricName::value_variants().iter().filter(applies));
        }
        metric::choose(&names, self.positive.as_deref(), model.labels())
    }

    fn write_rows(
        &self,
        out: &mut dyn Write,
        model: &Model,
        table: &Table,
        predictions: &Predictions,
        has_header: bool,
    ) -> io::Result<()> {
        let pair = |machine: &Machine| {
            let Some(sides) = machine.sides() else { return "decision".into() };
            let other = sides.negative().map_or("the rest".into(), |class| model.labels()[class].to_string());
            format!("decision {} against {other}", model.labels()[sides.positive()])
        };
        let shown = if self.decision_values { model.machines().len() } else { 0 };
        let (labels, (id, mut ids)) = (predictions.labels(), table.ids().unzip());
        let mut chances = predictions.probabilities().filter(|_| self.probabilities);
        let classes = model.labels().iter().filter(|_| self.probabilities);
        let header = (id.map(inert).into_iter().chain(["prediction".to_owned()]))
            .chain(classes.map(|class| format!("probability {}", labels.spell(class))))
            .chain(model.machines()[..shown].iter().map(pair));
        let header = Vec::from_iter(header);
        let rows = labels.iter().zip(predictions.decision_values()).map(|(label, values)| {
            let numbers = chances.as_mut().and_then(Iterator::next).into_iter().flatten().chain(&values[..shown]);
            let id = ids.as_mut().and_then(Iterator::next).map(inert);
            id.into_iter().chain([cell(labels, &label)]).chain(numbers.map(f64::to_string)).collect()
        });
        let rows = table.in_place(rows).map(|row| row.unwrap_or_else(|| vec![String::new(); header.len()]));
        // The writer would hide the kind of an I/O error, by which a closed pipe is known.
        let mut writer = csv::Writer::from_writer(Vec::new());
        has_header
            .then(|| header.clone())
            .into_iter()
            .chain(rows)
            .try_for_each(|record| writer.write_record(record))?;
        out.write_all(&writer.into_inner().map_err(|error| error.into_error())?)
    }

    fn as_json(&self, model: &Model, table: &Table, predictions: &Predictions, score: Option<&Score>) -> Value {
        let mut answer = summary(model, predictions.labels().len(), score);
        answer["predictions"] = json!(Vec::from_iter(table.in_place(predictions.labels().iter())));
        if let Some(chances) = predictions.probabilities().filter(|_| self.probabilities) {
            answer["probabilities"] = json!(Vec::from_iter(table.in_place(chances)));
            answer["classes"] = json!(model.labels());
        }
        if let Some((_, ids)) = table.ids() {
            answer["ids"] = json!(Vec::from_iter(table.in_place(ids)));
        }
        if self.decision_values {
            answer["decision_values"] = json!(Vec::from_iter(table.in_place(predictions.decision_values())));
        }
        answer
    }
}

fn cell(labels: &Labels, label: &Label) -> String {
    label.text().map_or_else(|| labels.spell(label), inert)
}

/// A spreadsheet runs text that starts like a formula, unless an apostrophe stands before it.
fn inert(text: &str) -> String {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.len() > 1 && !is_number;
    if is_formula { format!("'{text}") } else { text.into() }
}

/// The JSON that does not grow with the rows.
fn summary(model: &Model, rows: usize, score: Option<&Score>) -> Value {
    let mut answer = score.map_or_else(|| json!({}), Score::as_json);
    answer["total"] = json!(rows);
    (answer["model_status"], answer["model_gap"]) = (status(model.stop()), json!(model.gap().relative()));
    answer
}

/// A table of rows on standard output stays a table.
fn print_score(score: &Score, follows_rows: bool) -> Result<()> {
    if follows_rows {
        let _ = score.write(&mut io::stderr().lock());
        return Ok(());
    }
    output::to_stdout(|out| score.write(out))
}

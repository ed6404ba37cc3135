//! Prediction on files that do not fit in memory. Each block's rows are written before the next is read.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use svm::{Files, InputError, Metric, Model, Table};

use super::score::Score;
use super::{Predict, print_score, summary};
use crate::encoding::Warnings;
use crate::metric::MetricName;
use crate::watch::Watch;
use crate::{options, output};

/// What all blocks so far come to.
#[derive(Default)]
struct Totals {
    rows: usize,
    score: Option<Score>,
    warnings: Warnings,
}

impl Predict {
    pub(super) fn run_in_blocks(&self, model: &Model, files: &Files) -> Result<()> {
        let too_many = "and these are more than the memory limit holds";
        ensure!(!self.metric.contains(&MetricName::Auc), "the AUC needs all rows at once, {too_many}");
        let first = files.tables().next().ok_or(InputError::Empty)??;
        let is_scored = self.labels(model, &first)?.is_some();
        let wants_rows = !is_scored || self.decision_values || self.probabilities;
        ensure!(
            !(self.json && wants_rows && self.output.is_none()),
            "JSON cannot list the rows, {too_many}; add -o FILE"
        );

        let (mut totals, mut fault) = (Totals::default(), None);
        let watch = Watch::start(wants_rows && self.output.is_none())?;
        // A fault of the data must end the writing, and must not be taken for a fault of the output.
        let mut write =
            |out: Option<&mut dyn Write>| match self.write_blocks(out, model, files, &first, &watch, &mut totals) {
                Ok(written) => written,
                Err(error) => Err(io::Error::other(fault.insert(error).to_string())),
            };
        let written = match &self.output {
            Some(path) => output::save(path, |out| Ok(write(Some(out))?)),
            None if wants_rows => output::to_stdout(|out| write(Some(out))),
            None => write(None).map_err(Into::into),
        };
        drop(watch);
        fault.map_or(written, Err)?;

        let Totals { rows, score, warnings } = totals;
        warnings.log(model);
        score.iter().for_each(|score| score.warn_of_unknown_classes(model));
        match score {
            _ if self.json => output::print_json(&summary(model, rows, score.as_ref())),
            Some(score) => print_score(&score, wants_rows && self.output.is_none()),
            None => Ok(()),
        }
    }

    /// The outer error is of the data, and the inner one of the output.
    fn write_blocks(
        &self,
        mut out: Option<&mut dyn Write>,
        model: &Model,
        files: &Files,
        first: &Table,
        watch: &Watch,
        totals: &mut Totals,
    ) -> Result<io::Result<()>> {
        let metrics = Vec::from_iter(self.metrics(model)?.into_iter().filter(|metric| *metric != Metric::Auc));
        for table in files.tables() {
            let (table, before) = (table?, totals.rows);
            ensure!(!watch.was_interrupted(), "it was interrupted after {before} rows");
            table.check_like(first)?;
            // A model of a table does not know where indices start, so each block would guess for itself.
            let agrees = table.features().is_zero_based() == first.features().is_zero_based();
            ensure!(agrees || model.feature_names().is_none(), "only some rows have the index 0; state --first-index");
            let predictions = model.evaluate(table.features(), options::threads_or_all(self.threads));
            let predictions = predictions.map_err(|error| error.after_rows(before))?;
            let score = self.labels(model, &table)?.map(|actual| Score::new(model, actual, &predictions, &metrics));
            match (&mut totals.score, score.transpose()?) {
                (Some(total), Some(score)) => total.add(&score, model),
                (total, score) => *total = score.filter(|_| before == 0),
            }
            totals.warnings.add(model, table.features());
            totals.rows += table.features().rows();
            if let Some(Err(error)) =
                out.as_mut().map(|out| self.write_rows(*out, model, &table, &predictions, before == 0))
            {
                // The score of the rows so far is not that of the file.
                *totals = Totals::default();
                return Ok(Err(error));
            }
            watch.show(0.0, || format!("{} rows", totals.rows));
        }
        Ok(Ok(()))
    }
}

//! One pass: what it asks of every block, and the sum of their answers.

use std::borrow::Cow;

use super::findings::Findings;
use super::probe::{Probe, Rows};
use super::working_set::Problem;
use crate::data::{Dataset, Label, Preparation, Statistics, hash};
use crate::error::{InputError, Result};
use crate::model::Sides;
use crate::problem::{Dual, Task};

/// What one pass asks of every block. It holds all that a worker needs to know, and serde can send it.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Request {
    /// From 1.
    pub(super) pass: usize,
    pub(super) question: Question,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Question {
    /// The first pass. The classes that are `left_out` have the weight 0.
    Statistics { is_regression: bool, left_out: Vec<Label> },
    /// A probe for each machine that has not ended.
    Probes(Box<Setting>, Vec<(Option<Sides>, Probe)>),
}

/// What the first pass has settled.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Setting {
    pub problem: Problem,
    pub preparation: Preparation,
    /// The classes that count, and what the loss of each is multiplied by.
    pub labels: Vec<Label>,
    pub class_weights: Vec<f64>,
}

/// The answer of some blocks to a [`Request`]. The default is that of no block.
///
/// Summaries can be added in any order and any grouping, which changes only their rounding. Serde can send them in a
/// format that has infinities and describes itself, such as MessagePack with the names of fields.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Summary {
    /// That of the request, or 0 without rows.
    pub(super) pass: usize,
    /// The number of rows and the sum of their hashes, which must be the same in every pass.
    pub(super) fingerprint: (usize, u64),
    pub(super) statistics: Statistics,
    pub(super) findings: Vec<Findings>,
}

impl Request {
    /// The number of this pass, from 1.
    pub fn pass(&self) -> usize {
        self.pass
    }

    /// The answer of one block, which may be empty or lack some classes.
    ///
    /// # Errors
    ///
    /// The labels do not suit the task, or there are too many classes or features.
    pub fn summarise(&self, block: &Dataset) -> Result<Summary> {
        let mut summary = Summary::default();
        self.add_block(block, &mut summary).map(|()| summary)
    }

    /// Adds the answer of one block to that of others. This is quicker than a summary of its own for a small block.
    ///
    /// # Errors
    ///
    /// As for [`summarise`](Self::summarise) and [`Summary::add`].
    pub fn add_block(&self, block: &Dataset, summary: &mut Summary) -> Result<()> {
        if block.is_empty() {
            return Ok(());
        }
        let hashes = hash::of_rows(block);
        summary.count(self.pass, (block.len(), hash::with_weights(&hashes, block)))?;
        let (setting, probes) = match &self.question {
            Question::Statistics { is_regression, left_out } => {
                return summary.statistics.add(Statistics::of(block, *is_regression, left_out)?);
            }
            Question::Probes(setting, probes) => (setting, probes),
        };
        let Problem { task, features, capacity } = setting.problem;
        if summary.findings.is_empty() {
            // A classifier's sample has two parts.
            let is_halved = |probe: &Probe| matches!((probe, task), (Probe::Sample, Task::Classification(_)));
            let start =
                |(_, probe): &(_, Probe)| Findings::new(probe, features, capacity >> u8::from(is_halved(probe)));
            summary.findings = probes.iter().map(start).collect();
        }
        let x = setting.preparation.apply(block.features())?;
        let (targets, classes) = match task {
            Task::Regression(_) => (block.labels().targets()?, Vec::new()),
            _ => (Cow::default(), block.labels().places_among(&setting.labels)),
        };
        for ((sides, probe), findings) in probes.iter().zip(&mut summary.findings) {
            let of_row = |i: usize| {
                let (target, factor) = match sides {
                    None => (targets[i], 1.0),
                    Some(sides) => {
                        let class = classes[i]?;
                        (if sides.is_positive(class)? { 1.0 } else { -1.0 }, setting.class_weights[class])
                    }
                };
                Some((i, target, factor * block.weight(i))).filter(|row| row.2 > 0.0)
            };
            let (rows, targets, weights): (Vec<_>, Vec<_>, Vec<_>) = (0..block.len()).filter_map(of_row).collect();
            if !rows.is_empty() {
                let x = if rows.len() == block.len() { Cow::Borrowed(&*x) } else { Cow::Owned(x.select(&rows)) };
                let (dual, hashes) = (Dual::of_rows(task, &targets, &weights, 1)?, rows.iter().map(|&i| hashes[i]));
                probe.gather(&Rows { x: &x, dual, weights, hashes: hashes.collect() }, findings);
            }
        }
        Ok(())
    }
}

impl Summary {
    /// The number of rows that it sums.
    pub fn rows(&self) -> usize {
        self.fingerprint.0
    }

    /// Adds the answer of other blocks to the same request.
    ///
    /// # Errors
    ///
    /// The two answer different requests, or their blocks have different columns.
    pub fn add(&mut self, other: Self) -> Result<()> {
        if other.rows() == 0 {
            return Ok(());
        } else if self.rows() == 0 {
            *self = other;
            return Ok(());
        }
        self.count(other.pass, other.fingerprint)?;
        self.findings.iter_mut().zip(other.findings).for_each(|(findings, other)| findings.add(other));
        self.statistics.add(other.statistics)
    }

    fn count(&mut self, pass: usize, (rows, hash): (usize, u64)) -> Result<()> {
        self.check_pass(pass)?;
        (self.pass, self.fingerprint) = (pass, (self.rows() + rows, self.fingerprint.1.wrapping_add(hash)));
        Ok(())
    }

    pub(super) fn check_pass(&self, pass: usize) -> Result<()> {
        if self.rows() == 0 || self.pass == pass {
            return Ok(());
        }
        Err(InputError::parameter("the summaries", "of one pass", format_args!("of passes {} and {pass}", self.pass)))
    }
}

//! Decision values, and the labels that they vote for.

use std::borrow::Cow;
use std::cmp::Reverse;

use faer::Mat;

use super::{Machine, Model, Multiclass};
use crate::data::{Features, Label, Labels};
use crate::error::{InputError, Result};
use crate::kernel::{Gram, Kernel};
use crate::{memory, threads, vector};

/// Rows whose kernel values are held at once. Every pair of classes then reads the same values.
const ROWS_AT_ONCE: usize = 64;

/// A one-class value under this share of the bias is what rounding leaves of a sum that cancels the bias.
const ON_BOUNDARY: f64 = 1e-12;

/// What a model says of some rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictions {
    labels: Labels,
    decisions: Vec<f64>,
    pub(super) machines: usize,
    /// Row after row, and how many each has.
    probabilities: Option<(Vec<f64>, usize)>,
}

impl Predictions {
    /// Each row's class, or its number.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// For each row, f(x) of each of [`Model::machines`].
    pub fn decision_values(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.decisions.chunks_exact(self.machines)
    }

    /// For each row, the probability of each of [`Model::labels`], if the model [has any](crate::Trainer::probability).
    /// The row's class is then the likeliest one.
    #[doc(alias = "predict_proba")]
    pub fn probabilities(&self) -> Option<impl ExactSizeIterator<Item = &[f64]>> {
        self.probabilities.as_ref().map(|(all, classes)| all.chunks_exact(*classes))
    }
}

impl Model {
    /// The class, or the number, of each row. A tie goes to the lowest label.
    ///
    /// Features are taken by their places, not by their names: read a CSV file through `Model::csv`, which puts them in
    /// the order of training. Rows that were given as pairs, as in LIBSVM text, may have fewer features or more.
    ///
    /// # Errors
    ///
    /// Rows that were given whole do not have the columns of training, a precomputed
    /// kernel has the wrong number of columns, LIBSVM text has the index 0 and that of training had not, or a
    /// row is so large that its decision value overflows.
    pub fn predict(&self, features: &Features) -> Result<Labels> {
        Ok(self.evaluate(features, 1)?.labels)
    }

    /// As [`predict`](Self::predict), with the decision values, on up to `threads` threads.
    ///
    /// # Errors
    ///
    /// As for [`predict`](Self::predict).
    #[doc(alias = "decision_function")]
    pub fn evaluate(&self, features: &Features, threads: usize) -> Result<Predictions> {
        let features = self.transformed(features)?;
        let (rows, machines) = (features.rows(), self.machines.len());
        let threads = threads.min(rows.div_ceil(ROWS_AT_ONCE));
        let needed = memory::doubles(2 * (machines + 1) + self.labels.len(), rows)
            .saturating_add(Gram::working_bytes(&self.vectors, threads));
        memory::ensure(needed, format_args!("predicting {rows} rows with {machines} machines"))?;
        let mut decisions = match self.kernel {
            Kernel::Linear => self.products(&features, threads),
            _ => self.expansions(&features, threads)?,
        };
        if let Some(k) = decisions.iter().position(|value: &f64| !value.is_finite()) {
            return Err(InputError::Row { row: k / machines, cause: "its decision value overflows".into() });
        }
        if self.task.is_one_class() && self.source.libsvm_order.is_none() {
            // The free support vectors lie on the boundary, and rounding must not decide which of them are outliers.
            let noise = ON_BOUNDARY * self.machines[0].bias().abs();
            decisions.iter_mut().filter(|value| value.abs() <= noise).for_each(|value| *value = 0.0);
        }
        let of_rows = || decisions.chunks_exact(machines);
        let (probabilities, winners) = match self.sigmoids() {
            Some(sigmoids) => {
                let probabilities = Vec::from_iter(of_rows().flat_map(|values| self.probabilities(sigmoids, values)));
                let winners = probabilities.chunks_exact(self.labels.len()).map(vector::first_largest).collect();
                (Some((probabilities, self.labels.len())), winners)
            }
            None => (None, Vec::from_iter(of_rows().map(|values| self.vote(values)))),
        };
        let winners = winners.iter().map(|&class| &self.labels[class]);
        let labels = match self.labels.first() {
            None => decisions.iter().copied().collect(),
            Some(Label::Text(_)) => winners.map(Label::to_string).collect(),
            Some(Label::Number(_)) => self.spelt(winners.filter_map(Label::number).collect()),
        };
        Ok(Predictions { labels, decisions, machines, probabilities })
    }

    /// The rows as the kernel sees them.
    pub(crate) fn transformed<'a>(&self, rows: &'a Features) -> Result<Cow<'a, Features>> {
        let aligned = match self.encoded(rows)? {
            Cow::Borrowed(rows) => self.aligned(rows)?,
            Cow::Owned(rows) => match self.aligned(&rows)? {
                Cow::Owned(aligned) => Cow::Owned(aligned),
                Cow::Borrowed(_) => Cow::Owned(rows),
            },
        };
        match &self.scaler {
            Some(scaler) => scaler.apply(&aligned).map(Cow::Owned),
            None => Ok(aligned),
        }
    }

    fn encoded<'a>(&self, rows: &'a Features) -> Result<Cow<'a, Features>> {
        if let Some(encoder) = &self.encoder {
            return encoder.apply(rows);
        } else if rows.is_raw() {
            return Err(InputError::Table("the rows have text or gaps, and the model has no rules for them".into()));
        }
        // Neither a kernel's values nor a file of LIBSVM say how many features there are.
        let knows_width = self.kernel != Kernel::Precomputed && self.source.libsvm_order.is_none();
        if let Some(found) = rows.stated_width().filter(|_| knows_width) {
            InputError::unless_length("features in a row, as in training", self.feature_count(), found)?;
        }
        Ok(Cow::Borrowed(rows))
    }

    fn products(&self, features: &Features, threads: usize) -> Vec<f64> {
        let planes = Vec::from_iter(self.machines.iter().filter_map(Machine::plane));
        let of_planes = threads::with_pool(threads.min(planes.len()), |threads| {
            threads::map(threads, planes, |plane| plane.decisions(features))
        });
        let mut decisions = Vec::with_capacity(features.rows() * of_planes.len());
        (0..features.rows()).for_each(|i| decisions.extend(of_planes.iter().map(|values| values[i])));
        decisions
    }

    fn expansions(&self, features: &Features, threads: usize) -> Result<Vec<f64>> {
        let support = self.support();
        let sources = match (&self.kernel, &self.source.kernel_columns) {
            (Kernel::Precomputed, None) => Kernel::check_precomputed(features, self.rows).map(|()| support.clone())?,
            (Kernel::Precomputed, Some(columns)) => {
                // Columns beyond the last one that training named are not read.
                let needed = columns.iter().max().map_or(0, |last| last + 1);
                Kernel::check_precomputed(features, needed.max(features.columns()))?;
                support.iter().map(|&row| columns[row]).collect()
            }
            _ => Vec::from_iter(0..support.len()),
        };
        let places = |machine: &Machine| {
            Vec::from_iter(machine.support.iter().map(|row| support.partition_point(|other| other < row)))
        };
        let places = Vec::from_iter(self.machines.iter().map(places));
        let (gram, rows) = (Gram::new(&self.kernel, features, &self.vectors), Vec::from_iter(0..features.rows()));
        let pieces = threads::with_pool(threads, |threads| {
            threads::map(threads, rows.chunks(rows.len().div_ceil(threads).max(1)), |rows| {
                let mut values = Mat::zeros(ROWS_AT_ONCE, sources.len());
                let mut decisions = Vec::with_capacity(rows.len() * self.machines.len());
                for rows in rows.chunks(ROWS_AT_ONCE) {
                    gram.block(rows, &sources, values.subrows_mut(0, rows.len()), 1);
                    let sums = Vec::from_iter(self.machines.iter().zip(&places).map(|(machine, places)| {
                        let mut sums = [0.0; ROWS_AT_ONCE];
                        let terms = places.iter().zip(machine.terms());
                        terms.for_each(|(&k, &beta)| vector::add_scaled(beta, values.col_as_slice(k), &mut sums));
                        sums.map(|sum| sum + machine.bias())
                    }));
                    decisions.extend((0..rows.len()).flat_map(|i| sums.iter().map(move |sums| sums[i])));
                }
                decisions
            })
        });
        Ok(pieces.concat())
    }

    fn vote(&self, decisions: &[f64]) -> usize {
        if self.task.is_one_class() {
            // LIBSVM takes the boundary itself to be outside.
            return usize::from(decisions[0] > 0.0 || (decisions[0] == 0.0 && self.source.libsvm_order.is_none()));
        } else if self.multiclass() == Multiclass::OneAgainstRest {
            return vector::first_largest(decisions);
        }
        let rank = |class: usize| self.source.libsvm_order.as_ref().map_or(class, |places| places[class]);
        let mut votes = vec![0_usize; self.labels.len()];
        for ([low, high], &decision) in self.machines.iter().filter_map(Machine::classes).zip(decisions) {
            votes[if decision > 0.0 || (decision == 0.0 && rank(high) > rank(low)) { high } else { low }] += 1;
        }
        (0..votes.len()).max_by_key(|&class| (votes[class], Reverse(rank(class)))).unwrap_or(0)
    }
}

//! What the solvers compute from the matrix of features: sums of rows, changes of coordinates, and views for `qp-core`.

use std::borrow::Cow;

use qp_core::low_rank::Tall;

use super::features::Pattern;
use super::{Features, Row};
use crate::error::Result;
use crate::threads::{self, BLOCK};
use crate::vector::{add_compensated, vectorised};

/// A feature is far from 0 when its values differ by less than this share of their size. Their differences are then
/// exact.
pub(super) const FAR: f64 = 1.0 / 64.0;

/// Σβᵢxᵢ as if summed in twice the precision (Ogita, Rump and Oishi, 2005). The terms of a large feature, such as a time
/// stamp, cancel to far below their rounding errors.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Combination {
    sum: Vec<f64>,
    /// What rounding has taken from it.
    lost: Vec<f64>,
}

impl Combination {
    pub fn new(features: usize) -> Self {
        Self { sum: vec![0.0; features], lost: vec![0.0; features] }
    }

    #[inline(always)]
    pub fn add_row(&mut self, beta: f64, row: Row) {
        row.add_compensated(beta, &mut self.sum, &mut self.lost);
    }

    /// Adds the rows of `x` from the `first` on, one for each βᵢ.
    pub fn add_rows(&mut self, x: &Features, first: usize, beta: &[f64]) {
        vectorised(
            #[inline(always)]
            || {
                for (i, &beta) in (first..).zip(beta).filter(|term| *term.1 != 0.0) {
                    self.add_row(beta, x.row(i));
                }
            },
        );
    }

    pub fn add(&mut self, other: &Self) {
        for ((sum, lost), (&term, other_lost)) in
            self.sum.iter_mut().zip(&mut self.lost).zip(other.sum.iter().zip(&other.lost))
        {
            *lost += other_lost;
            add_compensated(term, sum, lost);
        }
    }

    pub fn total(&self) -> Vec<f64> {
        self.sum.iter().zip(&self.lost).map(|(sum, lost)| sum + lost).collect()
    }
}

impl Features {
    /// The sum of the given rows, each times its weight.
    pub(crate) fn combination(&self, rows: &[usize], weights: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.columns];
        let terms = rows.iter().zip(weights).filter(|term| *term.1 != 0.0);
        terms.for_each(|(&i, &weight)| self.row(i).add_to(weight, &mut sum));
        sum
    }

    /// Σβᵢxᵢ, as a [`Combination`] sums it.
    pub(crate) fn compensated_combination(&self, beta: &[f64], threads: usize) -> Vec<f64> {
        // Each block's sums are as long as a dense row, which must stay small beside the block.
        let block = if self.columns > BLOCK { self.rows.max(1) } else { BLOCK };
        let parts = threads::map(threads, beta.chunks(block).enumerate(), |(k, beta)| {
            let mut part = Combination::new(self.columns);
            part.add_rows(self, k * block, beta);
            part
        });
        let mut parts = parts.into_iter();
        let mut sum = parts.next().unwrap_or_else(|| Combination::new(self.columns));
        parts.for_each(|part| sum.add(&part));
        sum.total()
    }

    /// The rows with the first one's value taken off each feature that is far from 0, and that origin. It is empty if
    /// there is no such feature. The shift is exact, changes only a plane's bias, and saves the digits of w·x.
    pub(crate) fn centred(&self) -> (Cow<'_, Self>, Vec<f64>) {
        let mut far = Vec::from_iter(self.iter().take(1).flat_map(Row::entries).filter(|entry| entry.1 != 0.0));
        for row in self.iter() {
            far.retain(|&(j, first)| (row.get(j) - first).abs() <= FAR * first.abs());
            if far.is_empty() {
                return (Cow::Borrowed(self), Vec::new());
            }
        }
        let mut origin = vec![0.0; self.columns];
        far.iter().for_each(|&(j, first)| origin[j] = first);
        (Cow::Owned(self.less(&origin)), origin)
    }

    /// The rows with `origin` taken off. It is 0 for every feature that some row does not store.
    pub(super) fn less(&self, origin: &[f64]) -> Self {
        let values = self.iter().flat_map(Row::entries).map(|(j, value)| value - origin[j]).collect();
        Self { values, pattern: self.pattern.clone(), kinds: None, ..*self }
    }

    /// The features that these sparse rows use, and a copy of the rows with those alone.
    pub(crate) fn without_empty_features(&self, rows: &[usize]) -> (Vec<usize>, Self) {
        let mut copy = self.select(rows);
        let Some(pattern) = &mut copy.pattern else { return ((0..self.columns).collect(), copy) };
        let mut places = vec![0_u32; self.columns];
        pattern.columns.iter().for_each(|&j| places[j as usize] = 1);
        let used = threads::filter(1, self.columns, |j| places[j] != 0);
        used.iter().zip(0..).for_each(|(&j, place)| places[j] = place);
        pattern.columns.iter_mut().for_each(|j| *j = places[*j as usize]);
        copy.columns = used.len();
        (used, copy)
    }

    /// A matrix with the same inner products and no more features than entries. Hashed features are mostly unused.
    pub(crate) fn compact(&self) -> Result<Cow<'_, Self>> {
        let is_wasteful = self.is_sparse() && self.columns > self.stored();
        Ok(if is_wasteful {
            Cow::Owned(self.without_empty_features(&Vec::from_iter(0..self.rows)).1)
        } else {
            Cow::Borrowed(self)
        })
    }

    /// A copy of some sparse rows in as few features as possible, with the same products among them and with `w`, which
    /// is rewritten in those features. Whatever features a row shares with no other become one.
    pub(crate) fn condensed(&self, rows: &[usize], w: &mut Vec<f64>) -> Self {
        let (mut places, mut stored) = (vec![0_u32; self.columns], 0);
        for columns in rows.iter().filter_map(|&i| self.row(i).columns) {
            columns.iter().for_each(|&j| places[j as usize] += 1);
            stored += columns.len();
        }
        let shared = threads::filter(1, self.columns, |j| places[j] > 1);
        places.fill(u32::MAX);
        shared.iter().zip(0..).for_each(|(&j, place)| places[j] = place);
        let mut new_w = Vec::from_iter(shared.iter().map(|&j| w[j]));

        let (mut starts, mut columns, mut values, mut end) = (vec![0], vec![0; stored + 1], vec![0.0; stored + 1], 0);
        for row in rows.iter().map(|&i| self.row(i)) {
            let (mut square, mut product) = (0.0, 0.0);
            // Every entry is written and the private ones overwritten, since no branch could be predicted.
            for (&j, &value) in row.columns.unwrap_or_default().iter().zip(row.values) {
                (columns[end], values[end]) = (places[j as usize], value);
                let is_shared = columns[end] != u32::MAX;
                let private = value * f64::from(!is_shared);
                (square, product, end) =
                    (square + private * private, product + private * w[j as usize], end + usize::from(is_shared));
            }
            if square > 0.0 {
                (columns[end], values[end], end) = (new_w.len() as u32, square.sqrt(), end + 1);
                new_w.push(product / square.sqrt());
            }
            starts.push(end);
        }
        columns.truncate(end);
        values.truncate(end);
        *w = new_w;
        let pattern = Some(Pattern { starts, columns });
        Self { rows: rows.len(), columns: w.len(), values, pattern, kinds: None, ..*self }
    }

    /// A copy with only these features, which are in rising order.
    pub(crate) fn only_features(&self, features: &[usize]) -> Result<Self> {
        let kept = |(j, value): (usize, f64)| Some((features.binary_search(&j).ok()?, value));
        Self::from_sparse_rows(features.len(), self.iter().map(|row| row.entries().filter_map(kept)))
    }

    /// An empty matrix with this one's storage and one more column, with room for so many rows.
    pub(crate) fn for_signed_rows(&self, rows: usize) -> Self {
        let room = rows * (self.stored().div_ceil(self.rows) + 1);
        let pattern = self.is_sparse().then(|| Pattern { starts: vec![0], columns: Vec::with_capacity(room) });
        Self { rows: 0, columns: self.columns + 1, values: Vec::with_capacity(room), pattern, kinds: None, ..*self }
    }

    /// Adds the row (sign·x, last).
    pub(crate) fn push_signed(&mut self, x: Row, sign: f64, last: f64) {
        self.values.extend(x.values.iter().map(|value| sign * value).chain([last]));
        if let Some(pattern) = &mut self.pattern {
            pattern.columns.extend(x.entries().map(|(j, _)| j as u32).chain([self.columns as u32 - 1]));
            pattern.starts.push(self.values.len());
        }
        self.rows += 1;
    }

    /// For rows that all store their last column.
    pub(crate) fn scale_all_but_last_column(&mut self, factor: f64) {
        let mut start = 0;
        for i in 0..self.rows {
            let end = start + self.row(i).values.len();
            self.values[start..end - 1].iter_mut().for_each(|value| *value *= factor);
            start = end;
        }
    }

    /// The matrix for `qp-core`, without a copy.
    pub(crate) fn tall(&self, threads: usize) -> Result<Tall<'_>> {
        let tall = match &self.pattern {
            Some(pattern) => Tall::sparse(self.columns, &pattern.starts, &pattern.columns, &self.values)?,
            None => Tall::dense(self.rows, self.columns, &self.values)?,
        };
        Ok(tall.with_threads(threads))
    }

    /// The same as a copy, which borrows nothing.
    pub(crate) fn to_tall(&self) -> Result<Tall<'static>> {
        Ok(match self.pattern.clone() {
            Some(pattern) => Tall::sparse(self.columns, pattern.starts, pattern.columns, self.values.clone())?,
            None => Tall::dense(self.rows, self.columns, self.values.clone())?,
        })
    }
}

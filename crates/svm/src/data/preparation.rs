//! From a block as it was read to the rows that a plane is trained on.

use std::borrow::Cow;

use super::algebra::FAR;
use super::scaling::Column;
use super::{Encoder, Features, Scaler};
use crate::error::{InputError, Result};

/// It gives equal rows the same storage in every block, so that their products with a plane have the same bits.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Preparation {
    pub encoder: Option<Encoder>,
    pub scaler: Option<Scaler>,
    /// Whether the indices of LIBSVM text start at 0.
    pub zero_based: bool,
    is_sparse: bool,
    /// What is taken off each scaled feature, as in [`Features::centred`].
    origin: Vec<f64>,
}

impl Preparation {
    /// For these encoded `features`.
    pub(super) fn new(
        encoder: Option<Encoder>,
        scaler: Option<Scaler>,
        zero_based: bool,
        is_sparse: bool,
        features: &[Column],
    ) -> Self {
        let origin = |(j, feature): (usize, &Column)| {
            let scaled = |x: f64| scaler.as_ref().map_or(x, |scaler| (x - scaler.shifts[j]) * scaler.factors[j]);
            let (low, high) = feature.range();
            if low <= high && scaled(high) - scaled(low) <= FAR * scaled(low).abs() { scaled(low) } else { 0.0 }
        };
        Self { origin: features.iter().enumerate().map(origin).collect(), encoder, scaler, zero_based, is_sparse }
    }

    pub fn features(&self) -> usize {
        self.origin.len()
    }

    pub fn origin(&self) -> &[f64] {
        &self.origin
    }

    pub fn apply<'a>(&self, block: &'a Features) -> Result<Cow<'a, Features>> {
        let offset = if self.zero_based { block.index_offset() } else { 0 };
        let rows = self.encoder.as_ref().map_or(Ok(Cow::Borrowed(block)), |encoder| encoder.apply(block))?;
        if rows.is_raw() || offset + rows.columns() > self.features() || (block.is_zero_based() && !self.zero_based) {
            return Err(InputError::Changed);
        }
        let mut rows = self.stored(rows, offset)?;
        if let Some(scaler) = &self.scaler {
            rows = self.stored(Cow::Owned(scaler.apply(&rows)?), 0)?;
        }
        Ok(if self.origin.iter().any(|&entry| entry != 0.0) { Cow::Owned(rows.less(&self.origin)) } else { rows })
    }

    fn stored<'a>(&self, rows: Cow<'a, Features>, offset: usize) -> Result<Cow<'a, Features>> {
        if (rows.columns(), rows.is_sparse(), offset) == (self.features(), self.is_sparse, 0) {
            return Ok(rows);
        }
        let entries = rows.iter().map(|row| row.entries().map(move |(j, value)| (j + offset, value)));
        Features::stored_as(self.features(), self.is_sparse, entries).map(Cow::Owned)
    }
}

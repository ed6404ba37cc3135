//! A linear decision function.

use std::sync::OnceLock;

use crate::data::{Features, Row};
use crate::vector::gathered_dot;

/// A plane forgets its origin when that adds no more to w·x than the margin does, so that its gap stays true.
const HARMLESS_CANCELLATION: f64 = 1.0;

/// Looking one weight up among sparse ones takes about as long as clearing this many dense ones.
const SEARCH_COST: usize = 64;

/// The function f(x) = w·x + b. Where most weights are 0, as with many classes of text, only the others are stored.
///
/// For data far from 0, such as time stamps, w·x and b cancel most of their digits. The plane then keeps a point o
/// among the data and computes w·(x − o) + f(o).
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Plane {
    /// One row.
    #[cfg_attr(feature = "serde", serde(with = "super::file::packed::row"))]
    weights: Features,
    /// f(o).
    offset: f64,
    /// The entries of o that are not 0, by rising feature.
    origin: Vec<(usize, f64)>,
    /// Sparse weights written out, once a caller has asked for that.
    #[cfg_attr(feature = "serde", serde(skip))]
    dense: OnceLock<Vec<f64>>,
}

impl PartialEq for Plane {
    fn eq(&self, other: &Self) -> bool {
        (&self.weights, self.offset, &self.origin) == (&other.weights, other.offset, &other.origin)
    }
}

impl Plane {
    /// The plane w·(x − `origin`) + `offset`, where w is the one row of `weights`.
    pub(crate) fn new(weights: Features, offset: f64, origin: &[f64]) -> Self {
        let origin = origin.iter().copied().enumerate().filter(|entry| entry.1 != 0.0).collect();
        let plane = Self { weights, offset, origin, dense: OnceLock::new() };
        let cancellation: f64 = plane.origin.iter().map(|&(j, o)| (o * plane.normal().get(j)).abs()).sum();
        if cancellation <= HARMLESS_CANCELLATION {
            Self { offset: plane.bias(), origin: Vec::new(), ..plane }
        } else {
            plane
        }
    }

    /// w, one entry for each feature. Sparse weights are written out for this, and kept; [`normal`](Self::normal)
    /// needs no such room.
    pub fn weights(&self) -> &[f64] {
        if self.weights.is_sparse() { self.dense.get_or_init(|| self.written_out()) } else { self.weights.values() }
    }

    /// w as it is stored, dense or sparse.
    pub fn normal(&self) -> Row<'_> {
        self.weights.row(0)
    }

    /// The number of features.
    pub fn dimension(&self) -> usize {
        self.weights.columns()
    }

    /// b.
    pub fn bias(&self) -> f64 {
        self.origin.iter().fold(self.offset, |bias, &(j, o)| (-o).mul_add(self.normal().get(j), bias))
    }

    /// ‖w‖.
    pub fn norm(&self) -> f64 {
        self.normal().norm_squared().sqrt()
    }

    /// f(x). Features that the plane does not know count for nothing.
    pub fn decision<'a>(&self, x: impl Into<Row<'a>>) -> f64 {
        let (x, w) = (x.into(), self.normal());
        if !self.origin.is_empty() {
            let near = x.entries().filter(|(j, _)| self.origin.binary_search_by_key(j, |entry| entry.0).is_err());
            let far = self.origin.iter().map(|&(j, o)| (j, x.get(j) - o));
            return near.chain(far).fold(self.offset, |sum, (j, value)| sum + w.get(j) * value);
        }
        let product = match (x.columns, w.columns) {
            (_, None) => x.dot(w.values),
            (None, _) => w.dot(x.values),
            (Some(columns), _) => gathered_dot(columns, x.values, self.dimension(), |j| w.get(j)),
        };
        product + self.offset
    }

    /// f of each row, with the bits of [`decision`](Self::decision).
    pub(super) fn decisions(&self, rows: &Features) -> Vec<f64> {
        let searches = self.origin.is_empty() && self.weights.is_sparse() && rows.is_sparse();
        if searches && self.dimension() <= SEARCH_COST.saturating_mul(rows.stored()) {
            let w = self.written_out();
            return rows.iter().map(|x| x.dot(&w) + self.offset).collect();
        }
        rows.iter().map(|x| self.decision(x)).collect()
    }

    fn written_out(&self) -> Vec<f64> {
        let mut dense = vec![0.0; self.dimension()];
        self.normal().add_to(1.0, &mut dense);
        dense
    }
}

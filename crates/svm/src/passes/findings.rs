//! What a pass has found for one machine. Findings add up, and their size does not depend on the number of rows.

use faer::{Mat, MatMut, Par};

use super::nearest::{Held, Nearest};
use super::probe::{LENGTHS, Probe};
use crate::data::{Combination, Features, Row};
use crate::dense;
use crate::gap::Totals;
use crate::vector::{add_scaled, vectorised};

/// Rows whose products are taken together: enough for a fast matrix product.
const STRIP: usize = 256;

/// Each [`Probe`] fills the parts that it needs.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Findings {
    /// The certificate's sums.
    pub totals: Totals,
    /// The lower triangle of the loss's Hessian in (w, b), in a square that is stored by columns.
    pub curvature: Vec<f64>,
    /// Minus the derivative of Σβᵢ(xᵢ, 1) by the logarithm of the width.
    pub drift: Vec<f64>,
    /// Those of the loss along the last step.
    pub slopes: [f64; LENGTHS.len()],
    pub groups: [Group; 2],
    /// A sample has one for each class. Other probes use the first.
    pub held: [Nearest; 2],
}

/// The rows that have a loss on one side: Σsᵢxᵢ, Σsᵢtᵢ and Σsᵢ. While they keep to that side, their mean can stand for
/// them all.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Group {
    rows: usize,
    features: Combination,
    /// Of the targets, and of 1.
    rest: Combination,
    /// For a sample, that of the whole class.
    pub weight: f64,
}

impl Findings {
    /// Those of no rows, with room to hold so many.
    pub fn new(probe: &Probe, features: usize, capacity: usize) -> Self {
        let (order, limit) = match probe {
            Probe::Smoothed(probe) => (features + 1, probe.reach),
            Probe::Sample | Probe::Exact(_) => (0, f64::INFINITY),
        };
        let group = Group { rows: 0, features: Combination::new(features), rest: Combination::new(2), weight: 0.0 };
        Self {
            totals: Totals::new(features),
            curvature: vec![0.0; order * order],
            drift: vec![0.0; order],
            slopes: [0.0; _],
            groups: [group.clone(), group],
            held: [Nearest::new(limit, capacity), Nearest::new(limit, capacity)],
        }
    }

    pub fn add(&mut self, other: Self) {
        self.totals.add(&other.totals);
        add_scaled(1.0, &other.curvature, &mut self.curvature);
        add_scaled(1.0, &other.drift, &mut self.drift);
        add_scaled(1.0, &other.slopes, &mut self.slopes);
        self.groups.iter_mut().zip(&other.groups).for_each(|(group, other)| group.add(other));
        self.held.iter_mut().zip(other.held).for_each(|(held, other)| held.add(other));
    }

    /// The curvature of all rows together.
    pub fn band(&self) -> f64 {
        self.curvature.last().copied().unwrap_or(0.0)
    }

    /// Adds the rows where the loss is curved, each given as `(row, curvature, drift)`.
    pub fn add_band(&mut self, x: &Features, band: &[(usize, f64, f64)]) {
        let (features, order) = (x.columns(), x.columns() + 1);
        for &(i, _, drift) in band.iter().filter(|row| row.2 != 0.0) {
            x.row(i).add_to(drift, &mut self.drift);
            self.drift[features] += drift;
        }
        if x.is_sparse() {
            let mut entries = Vec::new();
            for &(i, curvature, _) in band {
                entries.clear();
                entries.extend(x.row(i).entries().chain([(features, 1.0)]));
                for (k, &(j, value)) in entries.iter().enumerate() {
                    let (column, scale) = (&mut self.curvature[j * order..][..order], curvature * value);
                    entries[k..].iter().for_each(|&(below, other)| column[below] += scale * other);
                }
            }
            return;
        }
        let mut strip = Mat::zeros(order, STRIP.min(band.len()));
        for rows in band.chunks(STRIP) {
            for (k, &(i, curvature, _)) in rows.iter().enumerate() {
                let (column, root) = (strip.col_as_slice_mut(k), curvature.sqrt());
                column.iter_mut().zip(x.row(i).values).for_each(|(entry, value)| *entry = root * value);
                column[features] = root;
            }
            let sum = MatMut::from_column_major_slice_mut(&mut self.curvature, order, order);
            dense::add_products(sum, 1.0, strip.subcols(0, rows.len()), Par::Seq);
        }
    }
}

impl Group {
    #[inline]
    pub fn add_row(&mut self, row: Row, target: f64, weight: f64) {
        self.rows += 1;
        self.add_multiple(row, target, weight);
    }

    /// Takes out a row that is held.
    pub fn remove(&mut self, row: &Held) {
        let (columns, values): (Vec<_>, Vec<_>) = row.entries.iter().map(|&(j, value)| (j as u32, value)).unzip();
        self.rows = self.rows.saturating_sub(row.copies);
        self.add_multiple(Row { columns: Some(&columns), values: &values }, row.target, -row.weight);
    }

    fn add_multiple(&mut self, row: Row, target: f64, weight: f64) {
        vectorised(
            #[inline(always)]
            || {
                self.features.add_row(weight, row);
                self.rest.add_row(weight, (&[target, 1.0]).into());
            },
        );
    }

    fn add(&mut self, other: &Self) {
        (self.rows, self.weight) = (self.rows + other.rows, self.weight + other.weight);
        self.features.add(&other.features);
        self.rest.add(&other.rest);
    }

    /// The mean row with the weight of all, if there are any.
    pub fn mean(&self) -> Option<Held> {
        let rest = self.rest.total();
        let (target, weight) = (rest[0] / rest[1], rest[1]);
        let mean = Vec::from_iter(self.features.total().into_iter().map(|sum| sum / weight));
        (self.rows > 0 && weight > 0.0).then(|| Held::new((&mean).into(), target, weight, None))
    }
}

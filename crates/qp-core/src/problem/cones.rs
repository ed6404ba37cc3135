//! A QP with cones: the standard form to which every conic problem is lifted. No user sees one.
//!
//! ```text
//! minimise ½xᵀPx + qᵀx + c   with   l ≤ Ax ≤ u,   bounds on x,   and some runs of x in cones.
//! ```
//!
//! A cone's variables have no bounds, and P does not touch them. Their "bound" multipliers lie in minus the dual cone.

use std::ops::Range;
use std::sync::Arc;

use super::qp::Rows;
use super::{Layout, Qp};
use crate::cone::{Block, Cone};
use crate::error::Error;
use crate::linalg::{Matrix, Operator, Scalar};

impl<T: Scalar> Qp<'_, T> {
    /// Puts runs of variables, in rising order, into cones. Each long cone gets a spare row after all the others.
    pub(crate) fn with_cones(mut self, cones: impl IntoIterator<Item = (Cone, Range<usize>)>) -> Self {
        let (n, m, mut size) = (self.variable_count(), self.row_count(), self.lower.len());
        let block = |(cone, span): (Cone, Range<usize>)| {
            let spare_row = cone.is_long(span.len()).then_some(size);
            size += usize::from(spare_row.is_some());
            Block { cone, span, spare_row }
        };
        let cones = cones.into_iter().map(block).collect();
        let layout = Arc::make_mut(&mut self.layout);
        layout.cones = cones;
        if size > n + m {
            layout.blocks.push(m..size - n);
            self.rows.blocks.push((m..size - n, Matrix::zeros(size - n - m, n)));
            self.lower.resize(size, T::of(f64::NEG_INFINITY));
            self.upper.resize(size, T::of(f64::INFINITY));
        }
        self
    }

    /// Takes the cones of a problem whose variables and rows, the spare ones too, are the first of this one.
    pub(crate) fn with_cones_of(mut self, other: &Qp<'_, T>) -> Self {
        let shift = self.variable_count() - other.variable_count();
        let moved = |block: &Block| Block { spare_row: block.spare_row.map(|row| row + shift), ..block.clone() };
        Arc::make_mut(&mut self.layout).cones = other.layout.cones.iter().map(moved).collect();
        self
    }

    /// Frees the variables of the other cones. All rows keep their numbers.
    pub(crate) fn with_only_cones(mut self, keeps: impl Fn(&Block) -> bool) -> Self {
        Arc::make_mut(&mut self.layout).cones =
            self.layout.cones.iter().filter(|&block| keeps(block)).cloned().collect();
        self
    }

    pub(crate) fn has_cones(&self) -> bool {
        !self.layout.cones.is_empty()
    }

    pub(crate) fn has_semidefinite_cones(&self) -> bool {
        self.layout.cones.iter().any(Block::is_semidefinite)
    }

    /// The same costs, sides and cones, with these matrices.
    pub(crate) fn with_matrices<'m>(&self, quadratic: Matrix<'m, T>, rows: Matrix<'m, T>) -> Qp<'m, T> {
        let (variables, span, cones) = (self.variable_count(), 0..self.row_count(), self.layout.cones.clone());
        Qp {
            quadratic,
            linear: self.linear.clone(),
            constant: self.constant,
            layout: Arc::new(Layout { variables, blocks: vec![span.clone()], cones, ..Layout::default() }),
            rows: Rows { columns: variables, blocks: vec![(span, rows)] },
            lower: self.lower.clone(),
            upper: self.upper.clone(),
        }
    }

    /// Sparse copies of P's upper triangle and of A. Stored zeros keep their places.
    pub(crate) fn compressed(&self) -> Result<[Matrix<'static, T>; 2], Error> {
        let (n, mut upper) = (self.variable_count(), Vec::new());
        self.quadratic.visit_upper(|i, j, value| upper.push((i, j, value)));
        let mut starts = vec![0; n + 2];
        self.rows.visit(|_, j, _| starts[j + 2] += 1);
        (2..n + 2).for_each(|j| starts[j] += starts[j - 1]);
        let (mut rows, mut values) = (vec![0; starts[n + 1]], vec![T::zero(); starts[n + 1]]);
        self.rows.visit(|i, j, value| {
            (rows[starts[j + 1]], values[starts[j + 1]]) = (i, value);
            starts[j + 1] += 1;
        });
        starts.pop();
        Ok([
            Matrix::from_triplets(n, n, &upper)?.mirrored(),
            Matrix::from_csc(self.rows.shape().0, n, starts, rows, values)?,
        ])
    }
}

//! Collects what the lines of a file state, and assembles the [`Model`] once all of them have been read.
//!
//! Nothing is stored but what a line holds, so a size that is only declared takes no memory.

use std::iter::repeat_n;
use std::sync::Arc;

use super::domain::Domain;
use super::matrices::Matrices;
use crate::cone::{Block, Cone};
use crate::format::coordinates::Coordinates;
use crate::format::error::{Fault, ReadError, Warnings};
use crate::format::limits::MAX_UNUSED;
use crate::format::model::{Format, Model, Sense};
use crate::linalg::Matrix;
use crate::problem::{Layout, side, validate_sides};

#[derive(Default)]
pub(super) struct ModelBuilder {
    pub sense: Sense,
    pub variables: Runs,
    pub rows: Runs,
    pub constant: f64,
    /// c and b are matrices of one column.
    pub costs: Coordinates,
    pub offsets: Coordinates,
    pub coefficients: Coordinates,
    pub is_relaxed: bool,
}

/// The variables or the rows.
#[derive(Default)]
pub(super) struct Runs {
    pub count: usize,
    /// The line that declares `count`.
    pub line: usize,
    /// Each domain with its size.
    pub runs: Vec<(Domain, usize)>,
}

impl ModelBuilder {
    pub fn finish(mut self, matrices: Matrices, mut warnings: Warnings) -> Result<Model, ReadError> {
        self.check_sizes(matrices.coordinates.iter().map(|own| own.entries.len()).sum())?;
        self.join(matrices);
        let (n, m, sign) = (self.variables.count, self.rows.count, self.sense.sign());
        let linear = self.costs.vector(n, &mut warnings).into_iter().map(|cost| sign * cost + 0.0).collect();
        let rows = self.coefficients.matrix(m, n, &mut warnings);
        let offsets = self.offsets.vector(m, &mut warnings);

        // The variables of a cone have no bounds.
        let bounds = self.variables.each().map(|domain| match domain {
            Domain::Cone(_) => Domain::Free.sides(0.0),
            _ => domain.sides(0.0),
        });
        let sides = self.rows.each().zip(offsets).map(|(domain, offset)| domain.sides(offset));
        let (lower, upper): (Vec<_>, Vec<_>) = bounds.chain(sides).map(|(low, high)| (side(low), side(high))).unzip();
        let (mut cones, mut end) = (Vec::new(), 0);
        for &(domain, size) in self.variables.runs.iter().chain(&self.rows.runs) {
            end += size;
            if let Domain::Cone(cone) = domain {
                cones.push(Block { cone, span: end - size..end, spare_row: None });
            }
        }
        let blocks = std::iter::once(0..m).collect();
        let layout = Layout { variables: n, blocks, cones: cones.into(), ..Layout::default() };
        validate_sides(&layout, 0, &lower, &upper)?;
        Ok(Model {
            format: Format::Cbf,
            name: String::new(),
            sense: self.sense,
            quadratic: Matrix::zeros(n, n),
            linear,
            constant: sign * self.constant + 0.0,
            rows,
            row_count: m,
            quadratic_rows: Vec::new(),
            lower,
            upper,
            layout: Arc::new(layout),
            is_relaxed: self.is_relaxed,
            warnings: warnings.0,
        })
    }

    /// Puts the matrices' entries after the scalar variables and the rows.
    fn join(&mut self, matrices: Matrices) {
        let (n, m) = (self.variables.count, self.rows.count);
        for (is_inequality, runs) in [(false, &mut self.variables), (true, &mut self.rows)] {
            runs.runs.extend(matrices.sizes(is_inequality).map(|size| (Domain::Cone(Cone::Semidefinite), size)));
            runs.count += matrices.counts[usize::from(is_inequality)];
        }
        let [costs, f, h, d] = matrices.coordinates;
        self.costs.append(costs, [n, 0]);
        self.coefficients.append(f, [0, n]);
        self.coefficients.append(h, [m, 0]);
        self.offsets.append(d, [m, 0]);
    }

    /// Refuses sizes that are out of proportion to the file's data, before anything of those sizes is made.
    fn check_sizes(&self, in_matrices: usize) -> Result<(), ReadError> {
        let shared = self.coefficients.entries.len() + in_matrices;
        for (what, runs, own) in [("variables", &self.variables, &self.costs), ("rows", &self.rows, &self.offsets)] {
            let entries = shared + own.entries.len();
            if runs.count.saturating_sub(entries) > MAX_UNUSED {
                return Err(ReadError::Line { line: runs.line, fault: Fault::OnlyDeclared(runs.count, what, entries) });
            }
        }
        Ok(())
    }
}

impl Runs {
    /// The domain of each variable or row.
    fn each(&self) -> impl Iterator<Item = Domain> {
        self.runs.iter().flat_map(|&(domain, size)| repeat_n(domain, size))
    }
}

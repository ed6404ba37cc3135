//! Undoing the reductions, the last one first: once for x, and once for the multipliers.
//!
//! The two proofs need no rules of their own. A ray is restored as x is, with every finite side taken as zero. A Farkas
//! certificate is restored as the multipliers are, with the objective taken as zero.

use super::fixed_column::FixedColumn;
use super::forcing_row::ForcingRow;
use super::parallel_columns::ParallelColumn;
use super::parallel_rows::ParallelRow;
use super::problem::{Conflict, Curvature, Problem};
use super::rounding::Total;
use super::sides::Sides;
use super::substitution::Substitution;
use crate::certificate::NEGLIGIBLE;
use crate::linalg::Real;
use crate::linalg::vector::vectorised;

/// A reduction that leaves something to restore.
pub(super) enum Reduction {
    FixedColumn(FixedColumn),
    ForcingRow(ForcingRow),
    ParallelRow(ParallelRow),
    ParallelColumn(ParallelColumn),
    Substitution(Substitution),
}

/// A point or a ray, as it is restored.
pub(super) struct Primal {
    pub x: Vec<f64>,
    is_ray: bool,
}

impl Primal {
    /// The sides as they apply to this vector.
    pub fn sides(&self, sides: &Sides) -> Sides {
        if self.is_ray { sides.recession_cone() } else { *sides }
    }

    fn restore(mut self, problem: &Problem<'_>) -> Vec<f64> {
        for reduction in problem.stack.iter().rev() {
            match reduction {
                Reduction::FixedColumn(step) => step.restore_primal(problem, &mut self),
                Reduction::ParallelColumn(step) => step.restore_primal(problem, &mut self),
                Reduction::Substitution(step) => step.restore_primal(problem, &mut self),
                Reduction::ForcingRow(_) | Reduction::ParallelRow(_) => {}
            }
        }
        // A bound that was dropped as implied holds only to rounding.
        for (j, qp) in problem.columns().map(|j| (j, problem.original)) {
            let bounds = self.sides(&Sides::new(qp.lower[j], qp.upper[j]));
            self.x[j] = self.x[j].within(bounds.lower(), bounds.upper());
        }
        self.x
    }
}

/// The multipliers of the bounds and then of the rows, as they are restored. Those of removed lines start at zero.
pub(super) struct Dual<'p> {
    pub multipliers: Vec<f64>,
    /// Px, or `None` for a Farkas certificate.
    px: Option<&'p [Total]>,
    x: &'p [f64],
}

impl Dual<'_> {
    /// The objective's slope in a variable, when that was removed.
    pub fn gradient(&self, problem: &Problem<'_>, column: usize) -> Total {
        let added = problem.added.get(column).copied().unwrap_or(0.0);
        self.px.map_or(Total::new(0.0), |px| px[column].plus(1.0, problem.costs[column]).plus(added, self.x[column]))
    }

    fn restore(mut self, problem: &Problem<'_>) -> Vec<f64> {
        for reduction in problem.stack.iter().rev() {
            match reduction {
                Reduction::FixedColumn(step) => step.restore_dual(problem, &mut self),
                Reduction::ForcingRow(step) => step.restore_dual(problem, &mut self),
                Reduction::ParallelRow(step) => step.restore_dual(&mut self),
                Reduction::ParallelColumn(step) => step.restore_dual(&mut self),
                Reduction::Substitution(step) => step.restore_dual(problem, &mut self),
            }
        }
        self.multipliers
    }
}

/// The rows' multipliers of the Farkas certificate that a conflict stands for.
pub(super) fn conflict(problem: &Problem<'_>, Conflict(parts): &Conflict) -> Vec<f64> {
    let mut multipliers = vec![0.0; problem.sides.len()];
    parts.iter().for_each(|&(k, multiplier)| multipliers[k] = multiplier);
    Dual { multipliers, px: None, x: &[] }.restore(problem).split_off(problem.columns().len())
}

/// The way from the reduced problem's vectors to the user's.
pub(crate) struct Postsolve<'a> {
    problem: Problem<'a>,
    /// The user's number for each variable and each row of the reduced problem.
    kept: Vec<usize>,
}

impl<'a> Postsolve<'a> {
    pub(super) fn new(problem: Problem<'a>, kept: Vec<usize>) -> Self {
        Self { problem, kept }
    }

    /// The natural units that the reduced problem's variables and rows have in the user's.
    pub fn units(&self) -> Vec<f64> {
        let spare_rows = self.problem.original.layout.cones.iter().filter_map(|block| block.spare_row);
        self.kept.iter().copied().chain(spare_rows).map(|k| self.problem.units[k]).collect()
    }

    pub fn point(&self, x: &[f64]) -> Vec<f64> {
        Primal { x: self.spread(x, self.problem.columns().len()), is_ray: false }.restore(&self.problem)
    }

    pub fn ray(&self, ray: &[f64]) -> Vec<f64> {
        Primal { x: self.spread(ray, self.problem.columns().len()), is_ray: true }.restore(&self.problem)
    }

    /// The rows' multipliers of a Farkas certificate, from those of the reduced problem's bounds and rows.
    pub fn farkas(&self, multipliers: &[f64]) -> Vec<f64> {
        let multipliers = self.spread(multipliers, self.problem.sides.len());
        Dual { multipliers, px: None, x: &[] }.restore(&self.problem).split_off(self.problem.columns().len())
    }

    /// The multipliers of the bounds and then of the rows, which go with the restored point x.
    pub fn multipliers(&self, x: &[f64], multipliers: &[f64]) -> Vec<f64> {
        let multipliers = self.spread(multipliers, self.problem.sides.len());
        let px = self.px(x);
        let mut multipliers = Dual { multipliers, px: Some(&px), x }.restore(&self.problem);
        self.balance_with(px, x, &mut multipliers);
        multipliers
    }

    /// Lets each bound that acts take up all that is left in the user's own column, rounding included.
    pub fn balance(&self, x: &[f64], multipliers: &mut [f64]) {
        self.balance_with(self.px(x), x, multipliers);
    }

    fn balance_with(&self, px: Vec<Total>, x: &[f64], multipliers: &mut [f64]) {
        let (qp, mut slopes, (z, y)) = (self.problem.original, px, multipliers.split_at_mut(x.len()));
        vectorised!(qp.rows.visit(
            #[inline(always)]
            |i, j, a| slopes[j] = slopes[j].plus(a, y[i])
        ));
        for (j, z) in z.iter_mut().enumerate() {
            let needed = -slopes[j].sum.plus(1.0, qp.linear[j]).value();
            if let Curvature::InCone { .. } = self.problem.curvatures[j] {
                // A change may push the multipliers out of their cone, so it is made only where the column would fail.
                let terms = slopes[j].terms + qp.linear[j].abs() + z.abs();
                *z = if (needed - *z).abs() > NEGLIGIBLE * terms { needed } else { *z };
                continue;
            }
            let bound = if needed > 0.0 { qp.upper[j] } else { qp.lower[j] };
            *z = if x[j] == bound || needed.signum() * *z > 0.0 { needed } else { 0.0 };
        }
    }

    fn px(&self, x: &[f64]) -> Vec<Total> {
        let mut px = vec![Total::new(0.0); x.len()];
        vectorised!(self.problem.original.quadratic.visit(
            #[inline(always)]
            |i, j, p| px[i] = px[i].plus(p, x[j])
        ));
        px
    }

    /// The reduced problem's numbers in their places among `length` zeros.
    fn spread(&self, numbers: &[f64], length: usize) -> Vec<f64> {
        let mut all = vec![0.0; length];
        self.kept.iter().zip(numbers).for_each(|(&k, &number)| all[k] = number);
        all
    }
}

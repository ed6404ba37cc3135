//! The sparse back end: ΠKΠᵀ = LDLᵀ for the whole Newton matrix K, with a permutation Π that reduces fill.
//!
//! The pattern is analysed once: `ordering` chooses Π, `elimination_tree` counts the entries of L, `supernodes` groups
//! its columns, and `symbolic` gives every entry an address. `numeric` then factors and solves in each iteration.
//!
//! Most columns of a real factor are short, while most of its arithmetic is in a few dense blocks. So L has two parts.
//! The short *simplicial* columns come first, and are eliminated one by one through precomputed addresses. The rest are
//! grouped into *supernodes*, which are runs of columns with one pattern, and are factored as dense panels.

mod analysis;
mod bit_set;
mod compressed;
mod elimination_tree;
mod graph;
mod minimum_fill;
mod numeric;
mod ordering;
mod schedule;
mod simplicial;
mod supernodal;
mod supernodes;
mod symbolic;
mod updates;

use analysis::{Analysis, Pattern};
use compressed::{Compressed, Entries};

use super::{Factored, NewtonSystem, abandon_solve};
use crate::error::Error;
use crate::linalg::Scalar;
use crate::linalg::vector::{update, zeros};
use crate::problem::Qp;
use crate::settings::{Deadline, Settings};

pub(super) struct Sparse<T> {
    /// H's diagonal, the rest of its upper triangle, and J.
    diagonal: Vec<T>,
    upper: Compressed<T>,
    jacobian: Compressed<T>,
    rows: usize,
    /// As in the [`Pattern`].
    is_weightless: Vec<bool>,
    /// `None` until [`NewtonSystem::prepare`] has finished before its deadline. `multiply` works without it.
    analysis: Option<Analysis<T>>,
    settings: Settings,
    deadline: Deadline,
}

impl<T: Scalar> Sparse<T> {
    pub fn new(qp: &Qp<'_, T>, is_weightless: Vec<bool>, settings: &Settings) -> Result<Self, Error> {
        let n = qp.variable_count();
        let mut system = Self {
            diagonal: zeros(n),
            upper: Compressed::new(n, &Entries::Upper(qp))?,
            jacobian: Compressed::new(n, &Entries::Jacobian(qp))?,
            rows: qp.row_count(),
            is_weightless,
            analysis: None,
            settings: settings.clone(),
            deadline: Deadline::default(),
        };
        system.read_diagonal(qp);
        Ok(system)
    }

    fn read_diagonal(&mut self, qp: &Qp<'_, T>) {
        qp.quadratic.visit_stored(|i, j, value| {
            if i == j {
                self.diagonal[j] = value;
            }
        });
    }

    fn load_factor(&mut self) {
        if let Some(Analysis { symbolic, numeric }) = &mut self.analysis {
            numeric.load(symbolic, [&self.upper.values, &self.jacobian.values]);
        }
    }
}

impl<T: Scalar> NewtonSystem<T> for Sparse<T> {
    fn factor(&mut self, dx: &[T], dz: &[T]) -> Factored {
        let Some(Analysis { symbolic, numeric }) = &mut self.analysis else { return Factored::Failed };
        numeric.clear_panels(symbolic, &self.deadline);
        if self.deadline.was_seen() {
            return Factored::Failed;
        }
        numeric.assemble(symbolic, &self.diagonal, dx, dz);
        numeric.factor(symbolic, &self.deadline)
    }

    fn solve(&mut self, rhs: &mut [T]) {
        match &mut self.analysis {
            Some(Analysis { symbolic, numeric }) if !self.deadline.stops(symbolic.values) => {
                numeric.solve(symbolic, rhs)
            }
            _ => abandon_solve(rhs),
        }
    }

    fn multiply(&mut self, x: &[T], y: &[T], hx: &mut [T], jx: &mut [T], jty: &mut [T]) {
        update(hx, [&self.diagonal, x], |_, [h, x]| h * x);
        if !self.upper.values.is_empty() {
            self.upper.multiply(x, x, hx, jty);
            update(hx, [jty], |upper, [lower]| upper + lower);
        }
        jx.fill(T::zero());
        self.jacobian.multiply(x, y, jx, jty);
    }

    fn solves_per_factor(&self) -> f64 {
        self.analysis.as_ref().map_or(1.0, |analysis| analysis.symbolic.solves_per_factor)
    }

    fn prepare(&mut self, deadline: &Deadline) -> Result<(), Error> {
        self.deadline = deadline.clone();
        if self.analysis.is_none() {
            let (variables, in_hessian) = (self.diagonal.len(), self.upper.values.len());
            let mut edges = Vec::with_capacity(in_hessian + self.jacobian.values.len());
            self.upper.append_edges(0, &mut edges);
            self.jacobian.append_edges(variables, &mut edges);
            let pattern =
                Pattern { variables, rows: self.rows, edges, in_hessian, is_weightless: self.is_weightless.clone() };
            self.analysis = pattern.analyse(&self.settings, &self.deadline)?;
            self.load_factor();
        }
        Ok(())
    }

    fn reload(&mut self, qp: &Qp<'_, T>) -> Result<(), Error> {
        if self.upper.refill(&Entries::Upper(qp)) && self.jacobian.refill(&Entries::Jacobian(qp)) {
            self.read_diagonal(qp);
            self.load_factor();
        } else {
            // The zeros of a dense matrix are in other places now, so the pattern must be analysed again.
            let mut system = Self::new(qp, self.is_weightless.clone(), &self.settings)?;
            system.prepare(&Deadline::untimed(&self.settings))?;
            *self = system;
        }
        Ok(())
    }
}

//! The Newton system of a problem with cones. It keeps J·B, for the [`Basis`] B in which the cones' scaling is diagonal,
//! and has any other back end factor that.
//!
//! A cone's variables appear only in linear rows and costs, so H is the same in every basis.

use super::{Factored, NewtonSystem, columns_of, in_basis, multiply_compressed};
use crate::cone::Basis;
use crate::error::Error;
use crate::linalg::Matrix;
use crate::problem::Qp;
use crate::settings::{Deadline, Settings};

/// An entry of J times an entry of B, which adds to an entry of J·B.
struct Term {
    source: u32,
    factor: u32,
    target: u32,
}

pub(super) struct Conic {
    jacobian: Matrix<'static>,
    /// H and J·B, with the spare rows filled in.
    changed: Qp<'static>,
    system: Box<dyn NewtonSystem>,
    /// J·B is `unchanged`, plus the terms. The first comes from these entries of J, each with its place.
    unchanged: Vec<f64>,
    copies: Vec<[u32; 2]>,
    terms: Vec<Term>,
    /// Each variable that has an entry in a spare row, with the place of that.
    spare: Vec<[u32; 2]>,
    standard: Basis,
}

impl Conic {
    pub fn new(qp: &Qp<'_>, settings: &Settings, deadline: &Deadline) -> Result<Self, Error> {
        let (n, m, [hessian, jacobian]) = (qp.variable_count(), qp.row_count(), qp.compressed()?);
        let (standard, (starts, rows, _)) = (Basis::new(&qp.layout.cones, n + m), columns_of(&jacobian));
        let (mut new_starts, mut new_rows, mut places) = (vec![0], Vec::with_capacity(rows.len()), vec![usize::MAX; m]);
        let (mut copies, mut terms, mut spare) = (Vec::with_capacity(rows.len()), Vec::new(), Vec::new());
        let mut cones = standard.cones().peekable();
        for j in 0..n {
            cones.next_if(|(block, _)| block.span.end == j);
            let cone = cones.peek().filter(|(block, _)| block.span.contains(&j));
            let spare_row = cone.and_then(|(block, _)| block.spare_row.filter(|_| j > block.span.start));
            // The variables that this column of B mixes, and where it starts.
            let (mixed, start) = match cone.map(|&(block, start)| (block.span.clone(), start)) {
                Some((span, start)) if spare_row.is_none() => {
                    (span.clone(), Some(start + (j - span.start) * span.len()))
                }
                Some((span, start)) if j == span.start + 1 => (j - 1..j + 1, Some(start + span.len())),
                _ => (j..j + 1, None),
            };
            let (first, spare_row) = (new_rows.len(), spare_row.map(|row| row - n));
            for &i in rows[starts[mixed.start]..starts[mixed.end]].iter().chain(&spare_row) {
                if !(first..new_rows.len()).contains(&places[i]) {
                    places[i] = new_rows.len();
                    new_rows.push(i);
                }
            }
            new_rows[first..].sort_unstable();
            (first..new_rows.len()).for_each(|place| places[new_rows[place]] = place);
            for (k, column) in mixed.enumerate() {
                let entries = (starts[column]..starts[column + 1]).map(|at| [at as u32, places[rows[at]] as u32]);
                match start.map(|start| (start + k) as u32) {
                    Some(factor) => terms.extend(entries.map(|[source, target]| Term { source, factor, target })),
                    None => copies.extend(entries),
                }
            }
            spare.extend(spare_row.map(|i| [j as u32, places[i] as u32]));
            new_starts.push(new_rows.len());
        }
        drop(cones);

        // Ones, so that the back end is chosen by the pattern and takes no entry for a zero that will stay.
        let [ones, unchanged] = [1.0, 0.0].map(|value| vec![value; new_rows.len()]);
        let changed = qp.with_matrices(hessian, Matrix::from_csc(m, n, new_starts, new_rows, ones)?);
        let system = in_basis(&changed, settings, deadline)?;
        let mut conic = Self { jacobian, changed, system, unchanged, copies, terms, spare, standard };
        conic.copy_unchanged();
        Ok(conic)
    }

    fn copy_unchanged(&mut self) {
        let (_, _, values) = columns_of(&self.jacobian);
        self.copies.iter().for_each(|&[source, target]| self.unchanged[target as usize] = values[source as usize]);
    }
}

impl NewtonSystem for Conic {
    fn factor(&mut self, dx: &[f64], dz: &[f64]) -> Factored {
        self.factor_in(&Basis::default(), dx, dz)
    }

    fn factor_in(&mut self, basis: &Basis, dx: &[f64], dz: &[f64]) -> Factored {
        let basis = if basis.is_empty() { &self.standard } else { basis };
        let (_, _, values) = columns_of(&self.jacobian);
        let (_, _, changed) = self.changed.rows.blocks[0].1.as_sparse_mut().expect("it was made sparse");
        changed.copy_from_slice(&self.unchanged);
        for &Term { source, factor, target } in &self.terms {
            changed[target as usize] += values[source as usize] * basis.forward[factor as usize];
        }
        self.spare.iter().for_each(|&[j, place]| changed[place as usize] = basis.spare[j as usize]);
        self.system.reload(&self.changed).map_or(Factored::Failed, |()| self.system.factor_in(basis, dx, dz))
    }

    fn solve(&mut self, rhs: &mut [f64]) {
        self.system.solve(rhs);
    }

    fn multiply(&mut self, x: &[f64], y: &[f64], hx: &mut [f64], jx: &mut [f64], jty: &mut [f64]) {
        multiply_compressed([&self.changed.quadratic, &self.jacobian], [x, y], [hx, jx, jty]);
    }

    fn solves_per_factor(&self) -> f64 {
        self.system.solves_per_factor()
    }

    fn prepare(&mut self, deadline: &Deadline) -> Result<(), Error> {
        self.system.prepare(deadline)
    }

    fn reload(&mut self, qp: &Qp<'_>) -> Result<(), Error> {
        [self.changed.quadratic, self.jacobian] = qp.compressed()?;
        self.changed.lower.copy_from_slice(&qp.lower);
        self.changed.upper.copy_from_slice(&qp.upper);
        self.copy_unchanged();
        Ok(())
    }
}

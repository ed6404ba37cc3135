//! The dense back end: inequality rows are eliminated into H + JᵀD⁻¹J, and equalities border that matrix.

use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, ColRef, MatMut, MatRef, Par};

use super::panel::{self, Pivots};
use super::workers::Workers;
use super::{Factored, NewtonSystem, check_room};
use crate::scalar::{Real, Scalar};
use crate::vector::{update, update_inline, vectorised, zeros};
use crate::{Error, Qp, Settings};

/// Rows eliminated in one product: enough for full speed, few enough to stay in cache.
const ROWS_AT_ONCE: usize = 256;

pub(super) struct Dense<T> {
    variables: usize,
    /// Where each row is kept: the eliminated ones first, then the equalities, whose 1/dz would swamp H.
    positions: Vec<usize>,
    eliminated: usize,
    /// H whole and Jᵀ, by columns.
    hessian: Vec<T>,
    rows: Vec<T>,
    /// 1/dz of the eliminated rows.
    weights: Vec<T>,
    factor: Vec<T>,
    pivots: Pivots<T>,
    scratch: Vec<T>,
    /// A vector over the rows in their kept order, and one over the factor's rows.
    by_row: Vec<T>,
    reduced: Vec<T>,
    multiplications: f64,
    workers: Workers,
}

impl<T: Scalar> Dense<T> {
    pub fn new(qp: &Qp<'_, T>, settings: &Settings) -> Result<Self, Error> {
        let (n, m) = (qp.variable_count(), qp.row_count());
        let equalities = || qp.row_lower().iter().zip(qp.row_upper()).map(|(lower, upper)| lower == upper);
        let eliminated = equalities().filter(|equal| !equal).count();
        let mut next = [0, eliminated];
        let mut place = |equal: bool| {
            next[usize::from(equal)] += 1;
            next[usize::from(equal)] - 1
        };
        let size = n + m - eliminated;
        check_room::<T>((size as f64).powi(2) + n as f64 * (n + m) as f64, settings)?;
        let multiplications = (size as f64).powi(3) / 6.0 + (n as f64).powi(2) * eliminated as f64 / 2.0;
        let mut system = Self {
            variables: n,
            positions: equalities().map(&mut place).collect(),
            eliminated,
            hessian: zeros(n * n),
            rows: zeros(n * m),
            weights: zeros(eliminated),
            factor: zeros(panel::padded(size) * size),
            pivots: Pivots::new(size),
            scratch: zeros(panel::scratch_len(size).max(n * eliminated.min(ROWS_AT_ONCE))),
            by_row: zeros(m),
            reduced: zeros(panel::padded(size)),
            multiplications,
            workers: Workers::new(settings.threads, multiplications),
        };
        system.reload(qp)?;
        Ok(system)
    }
}

fn columns<T>(values: &[T], height: usize, count: usize) -> MatRef<'_, T> {
    MatRef::from_column_major_slice(&values[..height * count], height, count)
}

fn product<T: Scalar>(out: &mut [T], accum: Accum, matrix: MatRef<'_, T>, x: &[T]) {
    matmul(ColMut::from_slice_mut(out), accum, matrix, ColRef::from_slice(x), T::one(), Par::Seq);
}

impl<T: Scalar> NewtonSystem<T> for Dense<T> {
    fn factor(&mut self, dx: &[T], dz: &[T]) -> Factored {
        let Self { variables: n, eliminated, .. } = *self;
        let Self { factor, pivots, scratch, rows, weights, .. } = self;
        let height = self.reduced.len();
        pivots.floors[..n].copy_from_slice(dx);
        for (&position, &dz) in self.positions.iter().zip(dz) {
            match position.checked_sub(eliminated) {
                Some(k) => pivots.floors[n + k] = -dz,
                None => weights[position] = dz.recip(),
            }
        }
        factor.fill(T::zero());
        for (j, &floor) in pivots.floors.iter().enumerate() {
            let column = &mut factor[j * height..][..height];
            if j < n {
                column[j..n].copy_from_slice(&self.hessian[j * n..][j..n]);
                let border = rows[eliminated * n..].iter().skip(j).step_by(n);
                column[n..].iter_mut().zip(border).for_each(|(entry, &a)| *entry = a);
            }
            column[j] += floor;
        }
        self.workers.run(|par| {
            for (batch, weights) in weights.chunks(ROWS_AT_ONCE).enumerate() {
                let batch = &rows[batch * ROWS_AT_ONCE * n..];
                vectorised!(for (i, &weight) in weights.iter().enumerate() {
                    update_inline(&mut scratch[i * n..][..n], [&batch[i * n..]], |_, [a]| a * weight);
                });
                let corner =
                    MatMut::from_column_major_slice_mut(&mut factor[..height * n], height, n).subrows_mut(0, n);
                let [left, right] = [batch, &scratch[..]].map(|values| columns(values, n, weights.len()));
                panel::add_lower_product(corner, Accum::Add, left, right, T::one(), par);
            }
            self.reduced.fill(T::zero());
            panel::factor(factor, &mut self.reduced, pivots, 0, scratch, par);
        });
        pivots.verdict()
    }

    fn solve(&mut self, rhs: &mut [T]) {
        let Self { variables: n, eliminated, .. } = *self;
        let (size, (x, y)) = (self.pivots.values.len(), rhs.split_at_mut(n));
        self.positions.iter().zip(&*y).for_each(|(&position, &y)| self.by_row[position] = y);
        let (gone, kept) = self.by_row.split_at_mut(eliminated);
        let (rows, weighted) = (columns(&self.rows, n, eliminated), &mut self.weights);

        update(gone, [weighted], |r, [weight]| r * weight);
        self.reduced[..n].copy_from_slice(x);
        self.reduced[n..size].copy_from_slice(kept);
        self.reduced[size..].fill(T::zero());
        product(&mut self.reduced[..n], Accum::Add, rows, gone);
        vectorised! {
            panel::forward(&self.factor, size, &mut self.reduced);
            update_inline(&mut self.reduced[..size], [&self.pivots.inverses], |r, [inverse]| r * inverse);
            panel::backward(&self.factor, size, &mut self.reduced);
        }
        x.copy_from_slice(&self.reduced[..n]);
        kept.copy_from_slice(&self.reduced[n..size]);
        product(gone, Accum::Replace, rows.transpose(), x);
        for (&position, y) in self.positions.iter().zip(y) {
            let value = self.by_row[position];
            *y = weighted.get(position).map_or(value, |&weight| (value - *y) * weight);
        }
    }

    fn multiply(&mut self, x: &[T], y: &[T], hx: &mut [T], jx: &mut [T], jty: &mut [T]) {
        let rows = columns(&self.rows, x.len(), y.len());
        product(hx, Accum::Replace, columns(&self.hessian, x.len(), x.len()), x);
        self.positions.iter().zip(y).for_each(|(&position, &y)| self.by_row[position] = y);
        product(jty, Accum::Replace, rows, &self.by_row);
        product(&mut self.by_row, Accum::Replace, rows.transpose(), x);
        self.positions.iter().zip(jx).for_each(|(&position, jx)| *jx = self.by_row[position]);
    }

    fn solves_per_factor(&self) -> f64 {
        // Matrix products run about four times as fast as a solve's passes over memory.
        2.0 + self.multiplications / (4 * (self.factor.len() + 2 * self.rows.len()) + 1) as f64
    }

    fn reload(&mut self, qp: &Qp<'_, T>) -> Result<(), Error> {
        let n = self.variables;
        self.hessian.fill(T::zero());
        self.rows.fill(T::zero());
        qp.quadratic.visit(|i, j, value| self.hessian[j * n + i] += value);
        qp.rows.visit(|i, j, value| self.rows[self.positions[i] * n + j] += value);
        Ok(())
    }
}

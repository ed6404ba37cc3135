//! The dense back end. With inequality rows G and equality rows E, it eliminates G's multipliers and factors
//!
//! ```text
//! [ H + diag(dx) + Gᵀ diag(1/dz) G        Eᵀ     ]
//! [               E                   −diag(dz)  ]
//! ```
//!
//! The corner is the Schur complement of the inequalities. The equalities stay as a border, because their dz is so
//! small that 1/dz would swamp H. An inequality with one entry, a singleton, adds only to the diagonal.

use faer::{Accum, MatMut, MatRef};

use super::panel::{self, Budget, PRODUCT_SPEEDUP, Pivots};
use super::simd::{dot_columns, padded, subtract_combination};
use super::{Factored, NewtonSystem, abandon_solve, check_room};
use crate::error::Error;
use crate::linalg::vector::{update_inline, vectorised, zeros};
use crate::linalg::{Real, Scalar};
use crate::problem::Qp;
use crate::settings::{Deadline, Settings};
use crate::threads::Threads;

/// Rows eliminated in one product: enough for full speed, few enough to stay in cache.
const ROWS_AT_ONCE: usize = 256;
/// The cost, in solves, of the parts of a factorisation that are no matrix products: assembly and scaling.
const ASSEMBLY_COST: f64 = 2.0;

pub(super) struct Dense<T> {
    variables: usize,
    /// Each row's index when the rows are sorted by kind: general inequalities, then singletons, then equalities.
    places: Vec<usize>,
    /// The number of places for general inequalities, with padding, and the number for all inequalities.
    general: usize,
    eliminated: usize,
    /// The column and the value of each singleton's entry.
    singletons: Vec<(usize, T)>,
    /// H, the general inequalities and the equalities, each stored by padded columns.
    hessian: Vec<T>,
    inequalities: Vec<T>,
    equalities: Vec<T>,
    /// 1/dz of the inequalities.
    weights: Vec<T>,
    factor: Vec<T>,
    pivots: Pivots<T>,
    workspace: Vec<T>,
    /// A vector with an entry for each place, and one with an entry for each row of the factor.
    by_place: Vec<T>,
    reduced: Vec<T>,
    multiplications: f64,
    threads: Threads,
    deadline: Deadline,
}

/// Which rows are inequalities with one stored entry. Many users state their bounds in this way.
pub(super) fn singleton_rows<T: Scalar>(qp: &Qp<'_, T>) -> Vec<bool> {
    let mut counts = vec![0u32; qp.row_count()];
    for (span, block) in qp.blocks() {
        block.as_sparse().into_iter().flat_map(|(_, rows, _)| rows).for_each(|&i| counts[span.start + i] += 1);
    }
    let sides = qp.row_lower().iter().zip(qp.row_upper());
    counts.into_iter().zip(sides).map(|(count, (lower, upper))| count == 1 && lower != upper).collect()
}

impl<T: Scalar> Dense<T> {
    pub fn new(qp: &Qp<'_, T>, settings: &Settings) -> Result<Self, Error> {
        let (n, m) = (qp.variable_count(), qp.row_count());
        let is_equality = || qp.row_lower().iter().zip(qp.row_upper()).map(|(lower, upper)| lower == upper);
        let kept = is_equality().filter(|&equal| equal).count();
        let is_singleton = singleton_rows(qp);
        let singletons = is_singleton.iter().filter(|&&singleton| singleton).count();
        let (size, general) = (n + kept, padded(m - kept - singletons));
        let eliminated = general + singletons;
        let mut next = [0, general, eliminated];
        let mut place = |(equal, singleton): (bool, bool)| {
            let next = &mut next[if equal { 2 } else { usize::from(singleton) }];
            std::mem::replace(next, *next + 1)
        };
        check_room::<T>((size as f64).powi(2) + n as f64 * (size + general) as f64, settings)?;
        let multiplications = (size as f64).powi(3) / 6.0 + (n as f64).powi(2) * general as f64 / 2.0;
        let mut system = Self {
            variables: n,
            places: is_equality().zip(is_singleton).map(&mut place).collect(),
            eliminated,
            singletons: vec![(0, T::zero()); singletons],
            general,
            hessian: zeros(padded(n) * n),
            inequalities: zeros(general * n),
            equalities: zeros(padded(kept) * n),
            weights: zeros(eliminated),
            factor: zeros(padded(size) * size),
            pivots: Pivots::new(size),
            workspace: zeros(panel::workspace_len(size).max(n * general.min(ROWS_AT_ONCE))),
            by_place: zeros(eliminated + padded(kept)),
            reduced: zeros(padded(size)),
            multiplications,
            threads: Threads::for_factor(settings.threads, multiplications),
            deadline: Deadline::default(),
        };
        system.reload(qp)?;
        Ok(system)
    }

    /// Writes the lower triangle of the matrix to be factored, except for the term of the general inequalities.
    fn assemble(&mut self, dx: &[T], dz: &[T]) {
        let (n, size, height) = (self.variables, self.pivots.regularisation.len(), self.reduced.len());
        self.pivots.regularisation[..n].copy_from_slice(dx);
        for (&place, &dz) in self.places.iter().zip(dz) {
            match place.checked_sub(self.eliminated) {
                Some(k) => self.pivots.regularisation[n + k] = -dz,
                None => self.weights[place] = dz.recip(),
            }
        }
        self.factor.fill(T::zero());
        for (j, &regularisation) in self.pivots.regularisation.iter().enumerate() {
            let column = &mut self.factor[j * height..][..size];
            if j < n {
                column[j..n].copy_from_slice(&self.hessian[j * padded(n)..][j..n]);
                column[n..].copy_from_slice(&self.equalities[j * padded(size - n)..][..size - n]);
            }
            column[j] += regularisation;
        }
        for (&(j, a), &weight) in self.singletons.iter().zip(&self.weights[self.general..]) {
            self.factor[j * height + j] += a * weight * a;
        }
    }

    /// Copies `y` into `by_place`.
    fn sort_by_place(&mut self, y: &[T]) {
        self.by_place.fill(T::zero());
        self.places.iter().zip(y).for_each(|(&place, &y)| self.by_place[place] = y);
    }
}

impl<T: Scalar> NewtonSystem<T> for Dense<T> {
    fn factor(&mut self, dx: &[T], dz: &[T]) -> Factored {
        if self.deadline.stops(self.multiplications as usize) {
            return Factored::Failed;
        }
        self.assemble(dx, dz);
        let (n, general, height) = (self.variables, self.general, self.reduced.len());
        let Self { factor, pivots, workspace, inequalities, weights, reduced: magnitudes, deadline, .. } = self;
        self.threads.run(|par| {
            let (budget, mut work_done) = (Budget { par, deadline }, 0);
            for first in (0..general).step_by(ROWS_AT_ONCE) {
                let count = ROWS_AT_ONCE.min(general - first);
                if deadline.stops_after(&mut work_done, count * n * n) {
                    return;
                }
                vectorised! {
                    for (scaled, column) in workspace.chunks_exact_mut(count).zip(inequalities.chunks(general)) {
                        update_inline(scaled, [&column[first..], &weights[first..]], |_, [a, weight]| a * weight);
                    }
                }
                let corner =
                    MatMut::from_column_major_slice_mut(&mut factor[..height * n], height, n).subrows_mut(0, n);
                let rows = MatRef::from_column_major_slice(inequalities, general, n).subrows(first, count);
                let scaled = MatRef::from_column_major_slice(&workspace[..count * n], count, n);
                panel::add_lower_product(corner, Accum::Add, rows.transpose(), scaled.transpose(), T::one(), budget);
            }
            magnitudes.fill(T::zero());
            panel::factor(factor, magnitudes, pivots, 0, workspace, budget);
        });
        pivots.status(deadline)
    }

    fn solve(&mut self, rhs: &mut [T]) {
        if self.deadline.stops(self.factor.len() + self.inequalities.len()) {
            return abandon_solve(rhs);
        }
        let (n, size) = (self.variables, self.pivots.values.len());
        let (x, y) = rhs.split_at_mut(n);
        self.sort_by_place(y);
        let ((of_inequalities, of_equalities), reduced) =
            (self.by_place.split_at_mut(self.eliminated), &mut self.reduced[..]);
        reduced[..n].copy_from_slice(x);
        reduced[n..size].copy_from_slice(&of_equalities[..size - n]);
        reduced[size..].fill(T::zero());
        // Add GᵀW times the inequalities' right-hand side, solve for x, and form −Gx for the back substitution.
        vectorised! {
            update_inline(of_inequalities, [&self.weights], |r, [weight]| r * weight);
            let (of_inequalities, singletons) = of_inequalities.split_at_mut(self.general);
            dot_columns(&mut reduced[..n], &self.inequalities, of_inequalities);
            self.singletons.iter().zip(&*singletons).for_each(|(&(j, a), &r)| reduced[j] += a * r);
            panel::solve(&self.factor, &self.pivots, reduced);
            of_inequalities.fill(T::zero());
            subtract_combination(of_inequalities, &self.inequalities, 0, &reduced[..n]);
            self.singletons.iter().zip(singletons).for_each(|(&(j, a), r)| *r = -a * reduced[j]);
        }
        x.copy_from_slice(&reduced[..n]);
        of_equalities[..size - n].copy_from_slice(&reduced[n..size]);
        for (&place, y) in self.places.iter().zip(y) {
            let value = self.by_place[place];
            *y = self.weights.get(place).map_or(value, |&weight| -(value + *y) * weight);
        }
    }

    fn multiply(&mut self, x: &[T], y: &[T], hx: &mut [T], jx: &mut [T], jty: &mut [T]) {
        self.sort_by_place(y);
        let ((of_inequalities, of_equalities), padded_x) =
            (self.by_place.split_at_mut(self.eliminated), &mut self.reduced[..padded(x.len())]);
        padded_x.fill(T::zero());
        padded_x[..x.len()].copy_from_slice(x);
        hx.fill(T::zero());
        jty.fill(T::zero());
        let (of_inequalities, singletons) = of_inequalities.split_at_mut(self.general);
        for (&(j, a), entry) in self.singletons.iter().zip(singletons) {
            jty[j] += a * std::mem::replace(entry, -a * x[j]);
        }
        vectorised! {
            dot_columns(hx, &self.hessian, padded_x);
            for (rows, part) in [(&self.inequalities, of_inequalities), (&self.equalities, of_equalities)] {
                dot_columns(jty, rows, part);
                part.fill(T::zero());
                subtract_combination(part, rows, 0, x);
            }
        }
        self.places.iter().zip(jx).for_each(|(&place, jx)| *jx = -self.by_place[place]);
    }

    fn solves_per_factor(&self) -> f64 {
        let solve = (self.factor.len() + 2 * self.inequalities.len()) as f64;
        ASSEMBLY_COST + self.multiplications / (PRODUCT_SPEEDUP * solve + 1.0)
    }

    fn prepare(&mut self, deadline: &Deadline) -> Result<(), Error> {
        self.deadline = deadline.clone();
        Ok(())
    }

    fn reload(&mut self, qp: &Qp<'_, T>) -> Result<(), Error> {
        let Self { hessian, inequalities, equalities, singletons, places, .. } = self;
        let (height, general, eliminated) = (padded(self.variables), self.general, self.eliminated);
        let kept = self.by_place.len() - eliminated;
        [&mut *hessian, &mut *inequalities, &mut *equalities].into_iter().for_each(|matrix| matrix.fill(T::zero()));
        qp.quadratic.visit(|i, j, value| hessian[j * height + i] = value);
        qp.rows.visit(|i, j, value| match places[i] {
            place if place < general => inequalities[j * general + place] = value,
            place if place < eliminated => singletons[place - general] = (j, value),
            place => equalities[j * kept + place - eliminated] = value,
        });
        Ok(())
    }
}

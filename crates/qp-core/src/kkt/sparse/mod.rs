//! The sparse back end: LDLᵀ of the whole Newton system, analysed once.
//!
//! Most columns of a real factor are short, and most of its arithmetic is in a few dense blocks. So the factor has two
//! parts: *thin* columns, worked through flat lists of addresses, and then *supernodes*, worked as dense panels.

mod compressed;
mod desk;
mod numeric;
mod ordering;
mod stretches;
mod supernodes;
mod symbolic;
mod tree;
mod updates;

use compressed::{Compressed, Entries};
use numeric::Numeric;
use symbolic::Symbolic;

use super::workers::Workers;
use super::{Factored, NewtonSystem};
use crate::scalar::Scalar;
use crate::vector::{update, zeros};
use crate::{Error, Qp, Settings};

pub(super) struct Sparse<T> {
    /// H's diagonal, the rest of its upper triangle, and J.
    diagonal: Vec<T>,
    upper: Compressed<T>,
    jacobian: Compressed<T>,
    symbolic: Symbolic,
    numeric: Numeric<T>,
    settings: Settings,
}

impl<T: Scalar> Sparse<T> {
    pub fn new(qp: &Qp<'_, T>, settings: &Settings) -> Result<Self, Error> {
        let n = qp.variable_count();
        let upper = Compressed::new(n, &Entries::Upper(qp))?;
        let jacobian = Compressed::new(n, &Entries::Jacobian(qp))?;
        let edges: Vec<_> = upper.edges(0).chain(jacobian.edges(n)).collect();
        let tree = ordering::best(n, qp.row_count(), &edges, upper.values.len());
        super::check_room::<T>(symbolic::room(&tree), settings)?;
        let symbolic = Symbolic::new(&tree, &edges);
        let workers = Workers::for_factor(settings.threads, tree.multiplications);
        let mut system = Self {
            diagonal: zeros(n),
            upper,
            jacobian,
            numeric: Numeric::new(&symbolic, workers),
            symbolic,
            settings: settings.clone(),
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
}

impl<T: Scalar> NewtonSystem<T> for Sparse<T> {
    fn factor(&mut self, dx: &[T], dz: &[T]) -> Factored {
        let Self { symbolic, numeric, .. } = self;
        numeric.assemble(symbolic, [&self.upper.values, &self.jacobian.values], &self.diagonal, dx, dz);
        numeric.factor(symbolic)
    }

    fn solve(&mut self, rhs: &mut [T]) {
        self.numeric.solve(&self.symbolic, rhs);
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
        self.symbolic.solves_per_factor
    }

    fn reload(&mut self, qp: &Qp<'_, T>) -> Result<(), Error> {
        if self.upper.refill(&Entries::Upper(qp)) && self.jacobian.refill(&Entries::Jacobian(qp)) {
            self.read_diagonal(qp);
        } else {
            // A dense matrix's zeros have moved.
            *self = Self::new(qp, &self.settings)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Matrix;

    #[test]
    fn stretches_give_the_factor_of_one_thread() {
        // A cube of grid points, whose tree branches above supernodes.
        let (side, n) = (11, 11 * 11 * 11);
        let ties = (0..n).flat_map(|i| [1, side, side * side].map(|step| (i, i + step, -1.0)));
        let p = Vec::from_iter(ties.filter(|tie| tie.1 < n).chain((0..n).map(|i| (i, i, 6.0))));
        let qp = Qp::builder(n).quadratic_upper(Matrix::from_triplets(n, n, &p).unwrap()).build().unwrap();
        let solve = |threads: usize| {
            let mut system = Sparse::new(&qp, &Settings::default()).unwrap();
            system.numeric = Numeric::new(&system.symbolic, Workers::new(threads));
            assert_eq!(stretches::Plan::new(&system.symbolic, threads).stretches.len() > 1, threads > 1);
            for spoilt in (0..n).step_by(400) {
                let dx = Vec::from_iter((0..n).map(|i| if i == spoilt { -1e-3 } else { 1.0 }));
                assert_ne!(system.factor(&dx, &[]), Factored::Sound, "{threads} threads, pivot {spoilt}");
            }
            assert_eq!(system.factor(&vec![0.1; n], &[]), Factored::Sound);
            let mut x = Vec::from_iter((0..n).map(|i| (i as f64).sin()));
            system.solve(&mut x);
            x
        };
        let alone = solve(1);
        for threads in [2, 3, 7, 40] {
            assert!(solve(threads).iter().zip(&alone).all(|(a, b)| (a - b).abs() < 1e-12), "{threads} threads");
        }
    }
}

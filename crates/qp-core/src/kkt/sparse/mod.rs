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
        let workers = Workers::for_factor(settings.threads, tree.multiplications);
        let desks = if workers.count() > 1 { workers.count().min(stretches::MOST_STRETCHES) } else { 0 };
        super::check_room::<T>(symbolic::room(&tree) + (desks * desk::VECTORS * tree.order.len()) as f64, settings)?;
        let symbolic = Symbolic::new(&tree, &edges);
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

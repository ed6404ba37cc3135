//! The numeric factorisation, and the solve x = Πᵀ L⁻ᵀ D⁻¹ L⁻¹ Π b.
//!
//! The simplicial columns are factored first, and the supernodes follow. Threads take one subforest of the elimination
//! tree each, and then share the top of the tree.

use zerogap_support::threads::join;

use super::schedule::Schedule;
use super::simplicial;
use super::supernodal::Supernodal;
use super::symbolic::Symbolic;
use crate::kkt::Factored;
use crate::kkt::panel::Budget;
use crate::linalg::Scalar;
use crate::linalg::vector::{update, zeros};
use crate::settings::Deadline;
use crate::threads::{Threads, each};

/// The values that are cleared between two checks of the deadline. The first write to fresh memory is slow.
const CLEARED_AT_ONCE: usize = 1 << 22;

pub(super) struct Numeric<T> {
    values: Vec<T>,
    /// K's entries off the diagonal: laid out as the simplicial columns are, and those of the panels by address.
    in_columns: Vec<T>,
    in_panels: Vec<(u32, T)>,
    /// The supernodes above the subforests, which on one thread are all of them. It holds the whole system's vectors.
    top: Supernodal<T>,
    subforests: Vec<Supernodal<T>>,
    threads: Threads,
}

impl<T: Scalar> Numeric<T> {
    pub fn new(symbolic: &Symbolic, threads: Threads) -> Self {
        let Schedule { subforests, top } = Schedule::new(symbolic, threads.count());
        Self {
            values: zeros(symbolic.values),
            in_columns: zeros(symbolic.first_panel() - symbolic.simplicial),
            in_panels: Vec::with_capacity(symbolic.edge_addresses.len()),
            top: Supernodal::new(symbolic, top, threads.count()),
            subforests: subforests.into_iter().map(|nodes| Supernodal::new(symbolic, nodes, 1)).collect(),
            threads,
        }
    }

    /// Takes K's entries off the diagonal, in the order that was analysed.
    pub fn load(&mut self, symbolic: &Symbolic, edges: [&[T]; 2]) {
        self.in_panels.clear();
        let (first, second) = symbolic.edge_addresses.split_at(edges[0].len());
        for (addresses, entries) in [first, second].into_iter().zip(edges) {
            for (&address, &entry) in addresses.iter().zip(entries) {
                match self.in_columns.get_mut(address as usize - symbolic.simplicial) {
                    Some(place) => *place = entry,
                    None => self.in_panels.push((address, entry)),
                }
            }
        }
    }

    pub fn clear_panels(&mut self, symbolic: &Symbolic, deadline: &Deadline) {
        let panels = &mut self.values[symbolic.first_panel()..];
        let share = panels.len().div_ceil(self.threads.count()).min(CLEARED_AT_ONCE);
        self.threads.for_each_piece(panels, share, |_, values| {
            if !deadline.stops(values.len()) {
                values.fill(T::zero());
            }
        });
    }

    /// Writes K into the values, whose panels are cleared.
    pub fn assemble(&mut self, symbolic: &Symbolic, hessian_diagonal: &[T], dx: &[T], dz: &[T]) {
        let (values, regularisation) = (&mut self.values[..], &mut self.top.pivots.regularisation[..]);
        values[symbolic.simplicial..symbolic.first_panel()].copy_from_slice(&self.in_columns);
        self.in_panels.iter().for_each(|&(address, entry)| values[address as usize] = entry);
        let mut places = symbolic.diagonal_addresses.iter().zip(&symbolic.ranks);
        for ((&dx, &h), (&address, &rank)) in dx.iter().zip(hessian_diagonal).zip(places.by_ref()) {
            (values[address as usize], regularisation[rank as usize]) = (h + dx, dx);
        }
        for (&dz, (&address, &rank)) in dz.iter().zip(places) {
            (values[address as usize], regularisation[rank as usize]) = (-dz, -dz);
        }
    }

    pub fn factor(&mut self, symbolic: &Symbolic, deadline: &Deadline) -> Factored {
        self.top.x.fill(T::zero());
        simplicial::factor(symbolic, &mut self.values, &mut self.top.pivots, &mut self.top.x);
        let Self { values, top, subforests, threads, .. } = self;
        threads.run(|par| {
            let budget = Budget { par, deadline };
            subforests
                .iter_mut()
                .for_each(|subforest| subforest.pivots.regularisation.copy_from_slice(&top.pivots.regularisation));
            on_subforests(symbolic, &mut top.x, subforests, |subforests| {
                factor_subforests(symbolic, subforests, values, 0, budget.sequential())
            });
            for subforest in subforests {
                let columns = subforest.columns(symbolic);
                top.pivots.adopt(&mut subforest.pivots, columns);
            }
            top.factor(symbolic, values, 0, budget);
        });
        top.pivots.status(deadline)
    }

    pub fn solve(&mut self, symbolic: &Symbolic, rhs: &mut [T]) {
        let Self { values, top, subforests, threads, .. } = self;
        let x = &mut top.x[..];
        symbolic.ranks.iter().zip(&*rhs).for_each(|(&rank, &value)| x[rank as usize] = value);
        simplicial::forward(symbolic, values, x);
        threads.run_if(!subforests.is_empty(), |_| substitute(symbolic, values, top, subforests));
        let x = &mut top.x[..];
        simplicial::backward(symbolic, values, x);
        symbolic.ranks.iter().zip(rhs).for_each(|(&rank, value)| *value = x[rank as usize]);
    }
}

/// Moves each subforest's own entries of `x` into its workspace, runs `work`, and adds all the workspaces back to `x`.
/// The sum collects what the subforests contribute to the top of the tree.
fn on_subforests<T: Scalar>(
    symbolic: &Symbolic,
    x: &mut [T],
    subforests: &mut [Supernodal<T>],
    work: impl FnOnce(&mut [Supernodal<T>]),
) {
    for subforest in &mut *subforests {
        let columns = subforest.columns(symbolic);
        subforest.x.fill(T::zero());
        subforest.x[columns.clone()].swap_with_slice(&mut x[columns]);
    }
    work(subforests);
    subforests.iter().for_each(|subforest| update(x, [&subforest.x], |x, [part]| x + part));
}

/// Factors the subforests in parallel, each in its own part of `values`, which starts at the address `origin`.
fn factor_subforests<T: Scalar>(
    symbolic: &Symbolic,
    subforests: &mut [Supernodal<T>],
    values: &mut [T],
    origin: usize,
    budget: Budget<'_>,
) {
    if subforests.len() < 2 {
        return subforests.iter_mut().for_each(|subforest| subforest.factor(symbolic, values, origin, budget));
    }
    let (first, second) = subforests.split_at_mut(subforests.len() / 2);
    let cut = second[0].origin(symbolic);
    let (left, right) = values.split_at_mut(cut - origin);
    join(&mut || factor_subforests(symbolic, first, left, origin, budget), &mut || {
        factor_subforests(symbolic, second, right, cut, budget)
    });
}

/// Applies L⁻ᵀD⁻¹L⁻¹ to the top's `x`, where L has only the columns of the supernodes.
fn substitute<T: Scalar>(symbolic: &Symbolic, values: &[T], top: &mut Supernodal<T>, subforests: &mut [Supernodal<T>]) {
    on_subforests(symbolic, &mut top.x, subforests, |subforests| {
        each(subforests, |subforest| subforest.forward(symbolic, values))
    });
    top.forward(symbolic, values);
    update(&mut top.x, [&top.pivots.inverses], |x, [inverse]| x * inverse);
    top.backward(symbolic, values);
    each(subforests, |subforest| {
        subforest.x.copy_from_slice(&top.x);
        subforest.backward(symbolic, values);
    });
    for subforest in subforests {
        let columns = subforest.columns(symbolic);
        top.x[columns.clone()].copy_from_slice(&subforest.x[columns]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kkt::NewtonSystem;
    use crate::kkt::sparse::Sparse;
    use crate::linalg::Matrix;
    use crate::problem::Qp;
    use crate::settings::Settings;

    #[test]
    fn subforests_give_the_factor_of_one_thread() {
        // A cube of grid points, whose elimination tree has several subtrees of supernodes.
        let (side, n) = (11, 11 * 11 * 11);
        let ties = (0..n).flat_map(|i| [1, side, side * side].map(|step| (i, i + step, -1.0)));
        let p = Vec::from_iter(ties.filter(|tie| tie.1 < n).chain((0..n).map(|i| (i, i, 6.0))));
        let qp = Qp::builder(n).quadratic_upper(Matrix::from_triplets(n, n, &p).unwrap()).build().unwrap();
        let solve = |threads: usize| {
            let mut system = Sparse::new(&qp, Vec::new(), &Settings::default()).unwrap();
            system.prepare(&Deadline::default()).unwrap();
            let analysis = system.analysis.as_mut().unwrap();
            analysis.numeric = Numeric::new(&analysis.symbolic, Threads::new(threads));
            analysis.numeric.load(&analysis.symbolic, [&system.upper.values, &[]]);
            assert_eq!(analysis.numeric.subforests.len() > 1, threads > 1);
            for spoilt in (0..n).step_by(400) {
                let dx = Vec::from_iter((0..n).map(|i| if i == spoilt { -1e-3 } else { 1.0 }));
                assert_ne!(system.factor(&dx, &[]), Factored::Sound, "{threads} threads, pivot {spoilt}");
            }
            assert_eq!(system.factor(&vec![0.1; n], &[]), Factored::Sound);
            let magnitudes = system.analysis.as_ref().unwrap().numeric.top.x.clone();
            let mut x = Vec::from_iter((0..n).map(|i| (i as f64).sin()));
            system.solve(&mut x);
            [x, magnitudes].concat()
        };
        let sequential = solve(1);
        for threads in [2, 3, 7, 40] {
            let shared = solve(threads);
            assert_eq!(shared, solve(threads));
            assert!(shared.iter().zip(&sequential).all(|(a, b)| (a - b).abs() < 1e-12), "{threads} threads");
        }
    }
}

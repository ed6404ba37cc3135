//! The semidefinite cones that stand for the functions of a matrix M. Like `epigraph`, this file is part of what a reader
//! must trust.

use faer::Par;

use super::epigraph::Entry;
use super::lifting::{FREE, Lifting};
use crate::cone::Cone;
use crate::function::{Affine, Spectral, Variable};
use crate::linalg::symmetric::{Square, packed_len, place, positions, weight};

impl Lifting<'_> {
    /// An expression whose least value is that of `function` at the arguments `t`, which have these `values` at the point.
    pub(super) fn spectral(&mut self, function: Spectral, t: Vec<Affine>, values: &[f64]) -> Affine {
        let (order, given) = function.layout(t.len());
        let mut m = vec![None; packed_len(order)];
        given.into_iter().zip(t).for_each(|((i, j), t)| m[place(i, j)] = Some(t));
        let mut take = |i, j| m[place(i, j)].take();
        match function {
            // The least s for which sI − M is semidefinite.
            Spectral::LambdaMax | Spectral::OperatorNorm(_) => {
                let s = self.hidden(FREE, function.value(values));
                let of_s = |i, j| if i == j { s.into() } else { Affine::default() };
                self.matrix(order, |i, j| Entry::Tied(of_s(i, j) - take(i, j).unwrap_or_default()));
                s.into()
            }
            // Half the least trace of a semidefinite [U Aᵀ; A V]. At the least, U and V are the diagonal blocks of |M|.
            Spectral::NuclearNorm(_) => {
                let ((eigenvalues, vectors), mut best) = (function.decomposed(values), Square::default());
                best.set_spectral(&vectors, eigenvalues.iter().map(|d| d.abs()), &mut Square::default(), Par::Seq);
                let first = self.matrix(order, |i, j| take(i, j).map_or(Entry::Free(best.column(i)[j]), Entry::Tied));
                (0..order).map(|i| 0.5 * Variable::new(first.index() + place(i, i))).sum()
            }
            // If [M L; Lᵀ D] is semidefinite, for a lower triangular L with the diagonal D, then det M ≥ det D. The two are
            // equal if M = L D⁻¹ Lᵀ (Ben-Tal and Nemirovski, 2001).
            Spectral::NegLogDet => {
                let mut factor = function.matrix(values);
                if !factor.factor(Par::Seq) {
                    factor = Square::zeros(order);
                }
                let l = |i: usize, j: usize| factor.column(j)[i] * factor.column(j)[j];
                let d = Vec::from_iter((0..order).map(|j| self.hidden(FREE, l(j, j))));
                self.matrix(2 * order, |i, j| match i.checked_sub(order) {
                    None => Entry::Tied(take(i, j).unwrap_or_default()),
                    Some(column) if j % order == column => Entry::Tied(d[column].into()),
                    Some(column) if (column..order).contains(&j) => Entry::Free(l(j, column)),
                    Some(_) => Entry::Tied(Affine::default()),
                });
                // v ≤ ln d is d ≥ exp(v).
                let logarithm = |j: usize| {
                    let entries = [Entry::Tied(d[j].into()), Entry::Tied(1.0.into()), Entry::Free(l(j, j).ln())];
                    Variable::new(self.cone(Cone::Exponential, entries).index() + 2)
                };
                -(0..order).map(logarithm).sum::<Affine>()
            }
        }
    }

    /// A new semidefinite matrix, from each entry of its lower triangle. Answers with its first variable.
    pub(super) fn matrix(&mut self, order: usize, mut entry: impl FnMut(usize, usize) -> Entry) -> Variable {
        let packed = positions(order).map(|(i, j)| match entry(i, j) {
            Entry::Tied(t) => Entry::Tied(weight(i, j) * t),
            Entry::Free(value) => Entry::Free(weight(i, j) * value),
        });
        self.cone(Cone::Semidefinite, packed)
    }
}

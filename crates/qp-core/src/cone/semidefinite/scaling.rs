//! Nesterov and Todd's scaling of matrices (Todd, Toh and Tütüncü, 1998). With S = LLᵀ and LᵀZL = QΛ²Qᵀ,
//!
//! ```text
//! F = Λ^½ QᵀL⁻¹,      E = Λ^-½ QᵀLᵀ,      F S Fᵀ = E Z Eᵀ = Λ,
//! W(V) = FᵀF V FᵀF,   W⁻¹(V) = EᵀE V EᵀE,   U ∘ V = (UV + VU)/2.
//! ```
//!
//! Near the central path Λ² is near μI, so that one eigenvalue problem is well conditioned however small μ is.

use faer::Par;
use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower, TriangularUpper};
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;

use super::lanczos;
use crate::cone::{ConeBasis, Pair, Scaling, Workspace};
use crate::linalg::symmetric::{Square, diagonal, order_of};
use crate::linalg::vector::{dot, update_inline};

/// Up to this order, it is cheaper to test the longest step than to estimate it. Among many blocks most will allow it.
const SMALL: usize = 32;
/// An estimated step is tested at this share of its length. No step goes nearer to the boundary than that.
const TESTED: f64 = 0.999;
/// An eigenvalue can sink into the rounding of its matrix before the gap has closed. So each diagonal is raised by the
/// first of these multiples of that rounding which leaves the matrix definite.
const WIDENINGS: [f64; 3] = [4.0, 16.0, 64.0];
/// That matters once it is this share of the least λ.
const FELT: f64 = 1e-2;

#[derive(Debug, Default)]
pub(in crate::cone) struct NesterovTodd {
    /// F and E.
    factors: [Square; 2],
    lambda: Vec<f64>,
    /// F ΔS Fᵀ and E ΔZ Eᵀ, for the step that was measured last.
    scaled: [Square; 2],
    /// What was added to S, scaled, if that is large enough to matter. Steps aim at the central path without it.
    added: Option<Square>,
}

impl NesterovTodd {
    /// Replaces the upper triangle of a `target` T by that of FᵀUF, for the U with Λ ∘ U = (T + Tᵀ)/2.
    fn divide(&self, [target, work]: [&mut Square; 2], par: Par) {
        let (lambda, f) = (&self.lambda[..], self.factors[0].view());
        work.transpose_from(target);
        for (j, &own) in lambda.iter().enumerate() {
            update_inline(target.column_mut(j), [work.column(j), lambda], |t, [other, lambda]| {
                (t + other) / (own + lambda)
            });
        }
        work.set_product(f.transpose(), target.view(), par);
        target.set_upper_product(work.view(), f, par);
    }

    /// The longest t up to `limit` for which Λ + t · `change` is semidefinite.
    fn longest_step(&self, change: &Square, limit: f64, Workspace { squares, par, .. }: &mut Workspace) -> f64 {
        let [relative, trial, _] = squares;
        relative.copy_from(change);
        relative.scale(&Vec::from_iter(self.lambda.iter().map(|lambda| lambda.sqrt().recip())));
        let mut is_inside = |length: f64| {
            trial.copy_from(relative);
            (0..trial.order()).for_each(|j| trial.column_mut(j)[j] += length.recip());
            trial.factor(*par)
        };
        let length = |least: f64| if least * limit < -1.0 { -least.recip() } else { limit };
        if change.order() <= SMALL && is_inside(limit) {
            return limit;
        }
        let estimate = length(lanczos::least_eigenvalue(relative, -limit.recip()));
        if is_inside(TESTED * estimate) {
            return estimate;
        }
        relative.eigenvalues(None, *par).map_or(0.0, |values| length(values[0]))
    }
}

fn unpack_widened(matrix: &mut Square, packed: &[f64], share: f64) {
    matrix.unpack(packed);
    (0..matrix.order()).for_each(|j| matrix.column_mut(j)[j] *= 1.0 + share);
}

impl Scaling for NesterovTodd {
    fn update(&mut self, [s, z]: Pair<'_>, basis: ConeBasis<'_>, work: &mut Workspace) -> bool {
        let ([l, a, b], [f, e], par) = (&mut work.squares, &mut self.factors, work.par);
        let rounding = f64::EPSILON * (order_of(s.len()) as f64).sqrt();
        let mut shares = WIDENINGS.iter().map(|widening| widening * rounding);
        let has_factor = |&share: &f64| {
            unpack_widened(l, s, share);
            l.factor(par)
        };
        let Some(share) = shares.clone().find(has_factor) else { return false };
        let squares = |share: f64| {
            unpack_widened(a, z, share);
            b.set_structured_product(Rectangular, (a.view(), Rectangular), (l.view(), TriangularLower), par);
            let transposed = (l.view().transpose(), TriangularUpper);
            a.set_structured_product(TriangularUpper, transposed, (b.view(), Rectangular), par);
            a.eigenvalues(Some(b), par).filter(|squares| squares[0] > 0.0)
        };
        let Some(squares) = shares.find_map(squares) else { return false };
        self.lambda = squares.into_iter().map(f64::sqrt).collect();

        a.set_structured_product(Rectangular, (l.view(), TriangularLower), (b.view(), Rectangular), par);
        a.scale_columns(self.lambda.iter().map(|lambda| lambda.sqrt().recip()));
        e.transpose_from(a);
        solve_upper_triangular_in_place(l.view().transpose(), b.view_mut(), par);
        b.scale_columns(self.lambda.iter().map(|lambda| lambda.sqrt()));
        f.transpose_from(b);

        let added = diagonal(s).map(|entry| share * entry);
        let size: f64 = added.clone().enumerate().map(|(j, added)| added * dot(f.column(j), f.column(j))).sum();
        self.added = (size > FELT * self.lambda[0]).then(|| {
            let mut scaled = Square::default();
            scaled.set_spectral(f, added, a, par);
            scaled.mirror();
            scaled
        });
        basis.set_congruence(&self.factors)
    }

    fn corrector(&self, mu: f64, _: Pair<'_>, share: f64, out: &mut [f64], work: &mut Workspace) {
        let ([target, other, _], par) = (&mut work.squares, work.par);
        if share > 0.0 {
            target.set_product(self.scaled[0].view(), self.scaled[1].view(), par);
            target.entries_mut().iter_mut().for_each(|entry| *entry *= -share);
        } else {
            target.reshape(self.lambda.len()).entries_mut().fill(0.0);
        }
        (0..target.order()).for_each(|j| target.column_mut(j)[j] += mu);
        for (j, added) in self.added.iter().flat_map(|added| (0..added.order()).map(|j| (j, added.column(j)))) {
            update_inline(target.column_mut(j), [added, &self.lambda], |entry, [added, lambda]| entry + added * lambda);
        }
        self.divide([target, other], par);
        target.pack(out);
    }

    fn add_centrality_correction(
        &self,
        _: Pair<'_>,
        lengths: [f64; 2],
        [low, high]: [f64; 2],
        out: &mut [f64],
        Workspace { numbers, squares: [s, z, product], par }: &mut Workspace,
    ) {
        for ((point, change), length) in [&mut *s, &mut *z].into_iter().zip(&self.scaled).zip(lengths) {
            point.copy_from(change);
            point.entries_mut().iter_mut().for_each(|entry| *entry *= length);
            self.lambda.iter().enumerate().for_each(|(j, lambda)| point.column_mut(j)[j] += lambda);
        }
        product.set_product(s.view(), z.view(), *par);
        s.transpose_from(product);
        update_inline(product.entries_mut(), [s.entries()], |own, [other]| 0.5 * (own + other));
        let Some(values) = product.eigenvalues(Some(s), *par) else { return };
        if values.iter().any(|value| !(low..=high).contains(value)) {
            let changes = values.iter().map(|value| (value.max(low).min(high) - value).max(-high));
            product.set_spectral(s, changes, z, *par);
            product.mirror();
            self.divide([product, z], *par);
            product.pack(numbers);
            update_inline(out, [numbers], |out, [correction]| out + correction);
        }
    }

    fn max_step(&mut self, step: Pair<'_>, limits: [f64; 2], work: &mut Workspace) -> [f64; 2] {
        [0, 1].map(|space| {
            self.scaled[space].set_congruence(&self.factors[space], step[space], &mut work.squares[0], work.par);
            self.scaled[space].mirror();
            self.longest_step(&self.scaled[space], limits[space], work)
        })
    }
}

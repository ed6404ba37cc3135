//! A cone's W or W⁻¹, as a map of packed matrices.

use faer::Par;

use super::forms::Form;
use super::reduction::Part;
use crate::cone::Congruence;
use crate::linalg::symmetric::Square;
use crate::linalg::vector::{largest_weighted, peak, update, update_inline};

/// The rounding of TVT swamps the directions in which T is small, once T's condition times the product's cancellation is
/// over this. The product is then taken as Fᵀ(FVFᵀ)F, at up to four times the cost.
const SWAMPED: f64 = 1e14;

#[derive(Clone, Debug, Default)]
pub(super) struct Operator {
    pub kind: Kind,
    /// T, or Qᵀ.
    pub matrix: Square,
    /// The F with T = FᵀF.
    factor: Square,
    condition: f64,
    /// The weights, the eigenvalues t, or for a congruence each √(TᵢᵢTⱼⱼ).
    pub numbers: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Kind {
    /// Each entry times its weight. The start and the projections of proofs have such a W.
    #[default]
    Diagonal,
    /// V ↦ TVT.
    Congruence,
    /// The inverse of V ↦ TVT + pV, for this curvature p. With T = Q diag(t) Qᵀ, it divides entry (i, j) of QᵀVQ by tᵢtⱼ + p.
    Spectral(f64),
}

impl Operator {
    /// For a W with this `diagonal`. Says whether there is such an operator.
    pub fn set_diagonal(&mut self, form: Form, diagonal: &[f64]) -> bool {
        self.kind = Kind::Diagonal;
        self.numbers.clear();
        self.numbers.extend(diagonal.iter().map(|&weight| if form == Form::Image { weight } else { weight.recip() }));
        self.numbers.iter().all(|weight| weight.is_finite())
    }

    /// For a W that is `scale` times the `congruence`.
    pub fn set_congruence(
        &mut self,
        part: &Part,
        congruence: &Congruence,
        scale: f64,
        [vectors, ..]: &mut [Square; 3],
        par: Par,
    ) -> bool {
        let is_inverse = part.form == Form::Kernel && part.curvature == 0.0;
        let root = scale.powf(if is_inverse { -0.25 } else { 0.25 });
        self.condition = (congruence.extremes[1] / congruence.extremes[0]).sqrt();
        self.factor.copy_from(&congruence.factors[usize::from(is_inverse)]);
        update(self.factor.entries_mut(), [], |entry, []| root * entry);
        self.kind = if part.curvature == 0.0 { Kind::Congruence } else { Kind::Spectral(part.curvature) };
        self.matrix.set_upper_product(self.factor.view().transpose(), self.factor.view(), par);
        self.matrix.mirror();
        if self.kind == Kind::Congruence {
            let roots = Vec::from_iter((0..self.matrix.order()).map(|j| self.matrix.column(j)[j].sqrt()));
            self.numbers.clear();
            for (i, own) in roots.iter().enumerate() {
                self.numbers.extend(roots[..=i].iter().map(|other| own * other));
            }
        } else {
            let Some(values) = self.matrix.eigenvalues(Some(vectors), par) else { return false };
            self.numbers = values.into_iter().map(|value| value.max(0.0)).collect();
            self.matrix.transpose_from(vectors);
        }
        root.is_normal()
    }

    pub fn apply(&self, packed: &[f64], out: &mut [f64], squares: &mut [Square; 3], par: Par) {
        if self.kind == Kind::Congruence && self.condition < SWAMPED {
            let [image, work, _] = squares;
            image.set_congruence(&self.matrix, packed, work, par);
            image.pack(out);
            let size = peak([&*out, &self.numbers], |[entry, root]| entry.abs() / root);
            if self.condition * largest_weighted(packed, &self.numbers) <= SWAMPED * size {
                return;
            }
        }
        self.apply_accurately(packed, out, squares, par);
    }

    pub fn apply_accurately(&self, packed: &[f64], out: &mut [f64], [image, work, _]: &mut [Square; 3], par: Par) {
        let factor = match self.kind {
            Kind::Diagonal => return update(out, [packed, &self.numbers], |_, [entry, weight]| entry * weight),
            Kind::Congruence => &self.factor,
            Kind::Spectral(_) => &self.matrix,
        };
        image.set_congruence(factor, packed, work, par);
        if let Kind::Spectral(curvature) = self.kind {
            for (j, &own) in self.numbers.iter().enumerate() {
                update_inline(&mut image.column_mut(j)[..=j], [&self.numbers], |entry, [t]| {
                    entry / (own * t + curvature)
                });
            }
        }
        image.mirror();
        work.set_product(factor.view().transpose(), image.view(), par);
        image.set_upper_product(work.view(), factor.view(), par);
        image.pack(out);
    }
}

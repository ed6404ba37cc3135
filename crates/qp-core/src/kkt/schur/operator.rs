//! A cone's W or W⁻¹, as a map of packed matrices.

use faer::Par;

use super::forms::Form;
use super::reduction::Part;
use crate::cone::Congruence;
use crate::linalg::symmetric::Square;
use crate::linalg::vector::{update, update_inline};

#[derive(Clone, Debug, Default)]
pub(super) struct Operator {
    pub kind: Kind,
    /// T, or Qᵀ.
    pub matrix: Square,
    /// The weights, or the eigenvalues t.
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
        let (factor, root) = (congruence.factors[usize::from(is_inverse)].view(), scale.sqrt());
        self.kind = if part.curvature == 0.0 { Kind::Congruence } else { Kind::Spectral(part.curvature) };
        self.matrix.set_upper_product(factor.transpose(), factor, par);
        self.matrix.mirror();
        let root = if is_inverse { root.recip() } else { root };
        update(self.matrix.entries_mut(), [], |entry, []| root * entry);
        if self.kind != Kind::Congruence {
            let Some(values) = self.matrix.eigenvalues(Some(vectors), par) else { return false };
            self.numbers = values.into_iter().map(|value| value.max(0.0)).collect();
            self.matrix.transpose_from(vectors);
        }
        root.is_normal()
    }

    pub fn apply(&self, packed: &[f64], out: &mut [f64], [image, work, _]: &mut [Square; 3], par: Par) {
        if self.kind == Kind::Diagonal {
            return update(out, [packed, &self.numbers], |_, [entry, weight]| entry * weight);
        }
        image.set_congruence(&self.matrix, packed, work, par);
        if let Kind::Spectral(curvature) = self.kind {
            for (j, &own) in self.numbers.iter().enumerate() {
                update_inline(&mut image.column_mut(j)[..=j], [&self.numbers], |entry, [t]| entry / (own * t + curvature));
            }
            image.mirror();
            work.set_product(self.matrix.view().transpose(), image.view(), par);
            image.set_upper_product(work.view(), self.matrix.view(), par);
        }
        image.pack(out);
    }
}

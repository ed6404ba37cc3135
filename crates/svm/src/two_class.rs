//! The data of a linear problem with two classes.

use crate::Features;

/// Rows with a sign and a weight each. Both signs occur.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TwoClass<'a> {
    pub(crate) features: &'a Features,
    /// yᵢ: −1 or 1.
    pub(crate) signs: &'a [f64],
    /// sᵢ, each above 0. `None` when all are 1.
    pub(crate) weights: Option<&'a [f64]>,
}

impl TwoClass<'_> {
    pub(crate) fn len(&self) -> usize {
        self.signs.len()
    }

    #[inline]
    pub(crate) fn weight(&self, i: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[i])
    }

    /// The upper bound on αᵢ at the price `c`, which may be infinite.
    #[inline]
    pub(crate) fn cap(&self, i: usize, c: f64) -> f64 {
        c * self.weight(i)
    }
}

//! Variables and affine expressions of them.

use std::ops::Index;

use super::arguments::Argument;
use super::{Convex, Flaw, Function, distinct};
use crate::error::Error;
use crate::linalg::Matrix;

/// One entry of x. It also indexes slices and vectors: `solution.x()[variable]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(usize);

/// The first `N` variables, to be given names: `let [x, y] = variables();`.
pub fn variables<const N: usize>() -> [Variable; N] {
    std::array::from_fn(Variable)
}

impl Variable {
    /// The variable at this place in x, from 0.
    pub fn new(index: usize) -> Self {
        Self(index)
    }

    /// The variables at these places: `Variable::list(0..n)`.
    pub fn list(indices: impl IntoIterator<Item = usize>) -> Vec<Self> {
        indices.into_iter().map(Self).collect()
    }

    /// Its place in x.
    pub fn index(self) -> usize {
        self.0
    }
}

impl Index<Variable> for [f64] {
    type Output = f64;

    fn index(&self, variable: Variable) -> &f64 {
        &self[variable.0]
    }
}

impl Index<Variable> for Vec<f64> {
    type Output = f64;

    fn index(&self, variable: Variable) -> &f64 {
        &self[variable.0]
    }
}

/// aᵀx + b, made from [`Variable`]s and numbers with `+`, `-`, `*`, `/`, `sum` and [`dot`].
#[derive(Clone, Debug, Default)]
pub struct Affine {
    /// In any order, and a variable may repeat, so that a long sum takes linear time.
    pub(crate) terms: Vec<(usize, f64)>,
    pub(crate) constant: f64,
    /// A mistake in making it. Operators cannot fail, so building the problem does.
    pub(crate) flaw: Option<Box<Flaw>>,
}

/// Σ aⱼxⱼ. Lists of different lengths give NaN, and an error when the problem is built.
pub fn dot(coefficients: &[f64], variables: &[Variable]) -> Affine {
    match coefficients.len() == variables.len() {
        true => Affine::new(variables.iter().copied().zip(coefficients.iter().copied()), 0.0),
        false => Affine::flawed(Flaw::Unpaired { coefficients: coefficients.len(), variables: variables.len() }),
    }
}

impl Affine {
    /// The sum of `constant` and of each variable times its coefficient.
    pub fn new(terms: impl IntoIterator<Item = (Variable, f64)>, constant: f64) -> Self {
        Self::from_indices(terms.into_iter().map(|(variable, a)| (variable.0, a)), constant)
    }

    pub(crate) fn from_indices(terms: impl IntoIterator<Item = (usize, f64)>, constant: f64) -> Self {
        Self { terms: terms.into_iter().collect(), constant, flaw: None }
    }

    pub(crate) fn flawed(flaw: Flaw) -> Self {
        Self { terms: Vec::new(), constant: f64::NAN, flaw: Some(Box::new(flaw)) }
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.flaw.is_none() && self.terms.iter().all(|(_, a)| a.is_finite()) && self.constant.is_finite()
    }

    pub(crate) fn as_argument(&self) -> Argument<'_> {
        Argument { terms: &self.terms, constant: self.constant }
    }

    pub(crate) fn add_scaled(&mut self, factor: f64, other: &Self) {
        self.terms.extend(other.terms.iter().map(|&(j, a)| (j, factor * a)));
        self.constant += factor * other.constant;
        self.flaw = self.flaw.take().or_else(|| other.flaw.clone());
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        self.terms.iter_mut().for_each(|(_, a)| *a *= factor);
        self.constant *= factor;
    }

    /// Leaves each variable once, in order, and none with a coefficient of zero.
    pub(crate) fn merge(&mut self) {
        self.terms.sort_by_key(|&(j, _)| j);
        self.terms.dedup_by(|later, first| {
            let same = later.0 == first.0;
            if same {
                first.1 += later.1;
            }
            same
        });
        self.terms.retain(|&(_, a)| a != 0.0);
    }
}

impl From<Variable> for Affine {
    fn from(variable: Variable) -> Self {
        Self::new([(variable, 1.0)], 0.0)
    }
}

impl From<&Variable> for Affine {
    fn from(variable: &Variable) -> Self {
        Self::from(*variable)
    }
}

impl From<&Affine> for Affine {
    fn from(affine: &Affine) -> Self {
        affine.clone()
    }
}

impl From<f64> for Affine {
    fn from(constant: f64) -> Self {
        Self { constant, ..Self::default() }
    }
}

impl Function for Affine {
    fn variables(&self) -> Vec<usize> {
        distinct(self.terms.iter().map(|&(j, _)| j).collect())
    }

    fn value(&self, x: &[f64]) -> f64 {
        self.as_argument().at(x)
    }

    fn gradient(&self, _: &[f64], add: &mut dyn FnMut(usize, f64)) {
        self.terms.iter().for_each(|&(j, a)| add(j, a));
    }

    fn hessian(&self, _: &[f64], _: &mut dyn FnMut(usize, usize, f64)) {}

    fn hessian_pattern(&self, _: &mut dyn FnMut(usize, usize)) {}

    fn into_convex(self) -> Convex {
        Convex { affine: self, ..Convex::default() }
    }
}

impl Function for Variable {
    fn variables(&self) -> Vec<usize> {
        vec![self.0]
    }

    fn value(&self, x: &[f64]) -> f64 {
        x[self.0]
    }

    fn gradient(&self, _: &[f64], add: &mut dyn FnMut(usize, f64)) {
        add(self.0, 1.0);
    }

    fn hessian(&self, _: &[f64], _: &mut dyn FnMut(usize, usize, f64)) {}

    fn hessian_pattern(&self, _: &mut dyn FnMut(usize, usize)) {}

    fn into_convex(self) -> Convex {
        Affine::from(self).into_convex()
    }
}

/// The coefficients of affine expressions, one row each.
pub(crate) fn stacked(rows: &[Affine], width: usize) -> Result<Matrix<'static>, Error> {
    let entries = rows.iter().enumerate().flat_map(|(i, row)| row.terms.iter().map(move |&(j, a)| (i, j, a)));
    Matrix::from_triplets(rows.len(), width, &entries.collect::<Vec<_>>())
}

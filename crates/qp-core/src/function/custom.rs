//! A user's function, of which nothing is taken on trust that can be checked.

use std::fmt;
use std::sync::Arc;

use thiserror::Error;

use super::curvature::is_semidefinite;
use super::{Function, distinct};

/// Rounding in a Hessian, as a share of each diagonal entry.
const DIAGONAL_NOISE: f64 = 1e-8;
/// A curvature that is a difference of large terms, as p − p² is, keeps their rounding however small it gets. Those
/// terms are of the size of the largest curvature or slope, and this share of that is forgiven.
const CANCELLATION: f64 = 1e-11;

/// What is wrong with a function, in [`Error::Function`](crate::Error::Function).
#[derive(Clone, Debug, Error, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Flaw {
    /// The value, gradient or Hessian is NaN at a point that the function says is in its domain.
    #[error("has NaN for its {0} (if it is not defined there, state its domain)")]
    NotANumber(&'static str),
    /// The point is outside the domain, or the function or a derivative overflows there.
    #[error("is outside its domain, or not finite")]
    OutsideDomain,
    /// The Hessian has a negative eigenvalue.
    #[error("is not convex: it has negative curvature")]
    NotConvex,
    /// A file bounds a quadratic row on both sides.
    #[error("is not convex: a quadratic row may have only one side, so it can be no equality and have no range")]
    TwoSided,
    /// A term of a sum has a negative weight.
    #[error("is not convex: a term has the negative weight {0}")]
    NegativeWeight(f64),
    /// A coefficient, a weight or an exponent is NaN or infinite.
    #[error("has a coefficient that is NaN or infinite")]
    NotFinite,
    /// [`power`](super::power) was given an exponent that makes it concave.
    #[error("is not convex: a power with exponent {0} is concave, though `neg_power` of it is convex")]
    ConcavePower(f64),
    /// [`neg_power`](super::neg_power) was given an exponent that makes it concave.
    #[error("is not convex: `neg_power` needs an exponent from 0 to 1, not {0}")]
    ConcaveNegPower(f64),
    /// [`log_sum_exp`](super::log_sum_exp) was given no arguments.
    #[error("has a log-sum-exp of nothing")]
    EmptySum,
    /// [`dot`](super::dot) was given lists of different lengths.
    #[error("pairs {coefficients} coefficients with {variables} variables")]
    Unpaired { coefficients: usize, variables: usize },
    /// One term couples so many variables that its dense Hessian would not fit in memory.
    #[error(
        "has a term with a dense Hessian over {variables} variables, and the limit is {limit}: give its arguments variables of their own"
    )]
    TooDense { variables: usize, limit: usize },
    /// A variable is not one of the problem's.
    #[error("depends on variable {variable}, but the problem has {variables} variables")]
    UnknownVariable { variable: usize, variables: usize },
    /// A derivative has an entry for a variable that [`Function::variables`] leaves out.
    #[error("has a derivative in variable {0}, which its `variables` does not list")]
    UnlistedVariable(usize),
    /// The Hessian has an entry that [`Function::hessian_pattern`] leaves out.
    #[error("has a Hessian entry at ({0}, {1}), which its `hessian_pattern` does not list")]
    UnlistedEntry(usize, usize),
}

#[derive(Clone)]
pub(super) struct Custom {
    pub function: Arc<dyn Function>,
    variables: Arc<[usize]>,
}

impl Custom {
    pub fn new(function: impl Function + 'static) -> Self {
        Self { variables: distinct(function.variables()).into(), function: Arc::new(function) }
    }

    pub fn variables(&self) -> &[usize] {
        &self.variables
    }

    fn place(&self, variable: usize) -> Result<usize, Flaw> {
        self.variables.binary_search(&variable).map_err(|_| Flaw::UnlistedVariable(variable))
    }

    pub fn validate(&self) -> Result<(), Flaw> {
        let mut stray = None;
        self.function.hessian_pattern(&mut |i, j| stray = stray.take().or(self.place(i).and(self.place(j)).err()));
        stray.map_or(Ok(()), Err)
    }

    pub fn value(&self, x: &[f64]) -> Result<f64, Flaw> {
        number(self.function.value(x), "value")
    }

    pub fn gradient(&self, x: &[f64], mut add: impl FnMut(usize, f64)) -> Result<(), Flaw> {
        let mut verdict = Ok(());
        self.function.gradient(x, &mut |j, slope| match self.place(j).and(number(slope, "gradient")) {
            Ok(slope) => add(j, slope),
            Err(flaw) => verdict = Err(flaw),
        });
        verdict
    }

    /// Reports the upper triangle, once it has passed as semidefinite.
    pub fn hessian(&self, x: &[f64], mut add: impl FnMut(usize, usize, f64)) -> Result<(), Flaw> {
        let mut entries = Vec::new();
        self.function.hessian(x, &mut |i, j, value| entries.push((i.min(j), i.max(j), value)));
        let local = |&(i, j, value): &_| Ok((self.place(i)?, self.place(j)?, number(value, "Hessian")?));
        let local = entries.iter().map(local).collect::<Result<Vec<_>, Flaw>>()?;
        let mut largest = local.iter().fold(0.0, |largest, entry| entry.2.abs().max(largest));
        self.gradient(x, |_, slope| largest = slope.abs().max(largest))?;
        if largest.is_finite() && !is_semidefinite(self.variables.len(), &local, DIAGONAL_NOISE, CANCELLATION * largest)
        {
            return Err(Flaw::NotConvex);
        }
        entries.into_iter().for_each(|(i, j, value)| add(i, j, value));
        Ok(())
    }
}

fn number(value: f64, part: &'static str) -> Result<f64, Flaw> {
    if value.is_nan() { Err(Flaw::NotANumber(part)) } else { Ok(value) }
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").field("variables", &self.variables).finish_non_exhaustive()
    }
}

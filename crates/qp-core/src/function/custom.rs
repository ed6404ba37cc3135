//! A user's function, of which nothing is taken on trust that can be checked.

use std::fmt;
use std::sync::Arc;

use super::curvature::check_semidefinite;
use super::{Flaw, Function, distinct};

/// Rounding in a Hessian, as a share of each diagonal entry.
const DIAGONAL_NOISE: f64 = 1e-8;
/// A curvature that is a difference of large terms, as p − p² is, keeps their rounding however small it gets. Those
/// terms are of the size of the largest curvature or slope, and this share of that is forgiven.
const CANCELLATION: f64 = 1e-11;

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
        if largest.is_finite() {
            check_semidefinite(self.variables.len(), &local, DIAGONAL_NOISE, CANCELLATION * largest)?;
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

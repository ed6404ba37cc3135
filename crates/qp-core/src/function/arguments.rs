//! The affine arguments of ready functions, stored row after row.

use super::Flaw;
use super::{Affine, distinct};
use crate::linalg::compensated::{self, CANCELLED};
use crate::linalg::vector::vectorised;

/// The rows of Ax + b, each with its variables in order.
#[derive(Clone, Debug, Default)]
pub(super) struct Arguments {
    ends: Vec<usize>,
    terms: Vec<(usize, f64)>,
    constants: Vec<f64>,
    pub flaw: Option<Box<Flaw>>,
}

/// One row aᵀx + b.
#[derive(Clone, Copy)]
pub(crate) struct Argument<'a> {
    pub terms: &'a [(usize, f64)],
    pub constant: f64,
}

impl Argument<'_> {
    pub fn at(self, x: &[f64]) -> f64 {
        self.with_size_at(x).0
    }

    /// The value, and the size |a|ᵀ|x| + |b| of its terms. Where they cancel, they are summed again in twice the precision.
    pub fn with_size_at(self, x: &[f64]) -> (f64, f64) {
        let terms = || self.terms.iter().map(|&(j, a)| (a, x[j])).chain([(self.constant, 1.0)]);
        let (value, size) = terms().fold((0.0, 0.0), |(value, size), (a, x)| (value + a * x, size + (a * x).abs()));
        let is_blurred = value.abs() < CANCELLED * size && size.is_finite();
        (if is_blurred { vectorised!(compensated::dot(terms())) } else { value }, size)
    }

    pub fn largest(self) -> f64 {
        self.terms.iter().map(|(_, a)| a.abs()).fold(0.0, f64::max)
    }

    pub fn to_affine(self) -> Affine {
        Affine::from_indices(self.terms.iter().copied(), self.constant)
    }

    /// aᵀd: how fast the argument moves along a direction d.
    pub fn rate(self) -> Affine {
        Affine::from_indices(self.terms.iter().copied(), 0.0)
    }

    /// Reports the upper triangle of `weight`·abᵀ, where b is `other`.
    pub fn outer(self, other: Self, weight: f64, add: &mut impl FnMut(usize, usize, f64)) {
        for &(j, b) in other.terms {
            self.terms.iter().take_while(|&&(i, _)| i <= j).for_each(|&(i, a)| add(i, j, weight * a * b));
        }
    }
}

impl Arguments {
    pub fn push(&mut self, mut argument: Affine) {
        argument.merge();
        self.terms.extend(argument.terms);
        self.ends.push(self.terms.len());
        self.constants.push(argument.constant);
        self.flaw = self.flaw.take().or_else(|| argument.flaw.clone());
    }

    pub fn append(&mut self, other: &Self) {
        let offset = self.terms.len();
        self.ends.extend(other.ends.iter().map(|end| offset + end));
        self.terms.extend(&other.terms);
        self.constants.extend(&other.constants);
        self.flaw = self.flaw.take().or_else(|| other.flaw.clone());
    }

    pub fn iter(&self) -> impl Iterator<Item = Argument<'_>> + Clone {
        self.ends.iter().zip(&self.constants).scan(0, |start, (&end, &constant)| {
            Some(Argument { terms: &self.terms[std::mem::replace(start, end)..end], constant })
        })
    }

    /// Every variable, as often as it appears.
    pub fn appearances(&self) -> impl Iterator<Item = usize> {
        self.terms.iter().map(|&(j, _)| j)
    }

    pub fn variables(&self) -> Vec<usize> {
        distinct(self.appearances().collect())
    }

    /// The most variables in one row.
    pub fn longest(&self) -> usize {
        self.iter().map(|row| row.terms.len()).max().unwrap_or(0)
    }

    pub fn is_finite(&self) -> bool {
        self.terms.iter().all(|(_, a)| a.is_finite()) && self.constants.iter().all(|b| b.is_finite())
    }
}

impl<A: Into<Affine>> FromIterator<A> for Arguments {
    fn from_iter<I: IntoIterator<Item = A>>(rows: I) -> Self {
        let mut arguments = Self::default();
        rows.into_iter().for_each(|row| arguments.push(row.into()));
        arguments
    }
}

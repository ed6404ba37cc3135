//! How ready functions behave far away, stated as linear conditions on a direction d.
//!
//! Along d a convex function has a final slope. For a ready function the directions on which that slope is finite form
//! a polyhedral cone, and the slope is piecewise linear, so a linear program can decide whether it falls for ever.

use std::ops::Range;

use super::atom::Atom;
use super::joint::Joint;
use super::{Affine, Convex, Function};

/// Conditions on a direction, and on further variables that stand for the largest of several slopes.
pub(crate) struct RecessionCone {
    pub variables: usize,
    pub not_positive: Vec<Affine>,
    pub zero: Vec<Affine>,
    /// For each further variable, the conditions that hold it up.
    supports: Vec<Range<usize>>,
}

/// A function's behaviour along a direction of the cone.
pub(crate) struct Recession {
    /// At least the final slope. Where this is not positive, the function never rises.
    pub slope: Affine,
    /// Positive only if a logarithm or a root falls without end, which its final slope of zero does not show.
    pub slow_descent: Affine,
}

impl RecessionCone {
    pub fn new(variables: usize) -> Self {
        Self { variables, not_positive: Vec::new(), zero: Vec::new(), supports: Vec::new() }
    }

    /// Keeps the directions along which `function` stays defined and has a finite final slope.
    pub fn restrict(&mut self, function: &Convex) -> Recession {
        let mut slope = Affine::from_indices(function.affine.terms.iter().copied(), 0.0);
        let mut slow_descent = Affine::default();
        for (weight, atom, argument) in function.separable.iter() {
            let rate = argument.rate();
            match atom {
                _ if weight == 0.0 && !atom.needs_positive() => {}
                Atom::XLnX if weight == 0.0 => self.not_positive.push(-rate),
                Atom::Square | Atom::AbsPower(_) | Atom::XLnX => self.zero.push(rate),
                Atom::Exp => self.not_positive.push(rate),
                Atom::InversePower(_) => self.not_positive.push(-rate),
                Atom::NegLn | Atom::NegRoot(_) => {
                    slow_descent.add_scaled(weight, &rate);
                    self.not_positive.push(-rate);
                }
                Atom::Logistic => slope.add_scaled(weight, &self.largest([-rate, Affine::default()])),
            }
        }
        for (weight, joint) in function.weighted_joints() {
            match joint {
                Joint::LogSumExp(u) => slope.add_scaled(weight, &self.largest(u.iter().map(|row| row.rate()))),
                Joint::Quadratic { v, .. } => self.zero.extend(v.iter().map(|row| row.rate())),
            }
        }
        // Nothing is known of a user's function far away, so a proof may not move its variables.
        self.zero.extend(function.custom_variables().map(|j| Affine::from_indices([(j, 1.0)], 0.0)));
        Recession { slope, slow_descent }
    }

    /// A new variable that is at least each of `rates`.
    fn largest(&mut self, rates: impl IntoIterator<Item = Affine>) -> Affine {
        let top = Affine::from_indices([(self.variables, 1.0)], 0.0);
        self.variables += 1;
        let first = self.not_positive.len();
        self.not_positive.extend(rates.into_iter().map(|rate| rate - &top));
        self.supports.push(first..self.not_positive.len());
        top
    }

    /// A direction, followed by the least values that the further variables can take along it.
    pub fn complete(&self, direction: &[f64]) -> Vec<f64> {
        let mut whole = direction.to_vec();
        whole.resize(self.variables, 0.0);
        for (k, support) in self.supports.iter().enumerate() {
            let rates = self.not_positive[support.clone()].iter().map(|condition| condition.value(&whole));
            whole[direction.len() + k] = rates.fold(f64::NEG_INFINITY, f64::max);
        }
        whole
    }
}

//! A term that has a kink, or an argument that is not affine. The solver never differentiates one: it is lifted to
//! hidden variables, rows and cones.

use std::sync::Arc;

use super::outer::{Monotony, Outer};
use super::{Affine, Convex, Flaw, Function, Spectral, distinct, for_each_pair};

/// Every walk through a function recurses this deep.
const DEEPEST: usize = 64;
/// And it visits a shared term once for each use.
const MOST_NESTED: usize = 1 << 22;

#[derive(Debug)]
pub(crate) struct Composite {
    pub outer: Outer,
    /// Each times its [sign](Outer::sign), so that all are convex.
    pub arguments: Vec<Convex>,
    depth: usize,
    nested: usize,
}

impl Composite {
    /// The term, if the rules of composition show it to be convex. A concave argument is given as its negative.
    pub fn of(outer: Outer, arguments: Vec<Convex>) -> Convex {
        let inner = arguments.iter().flat_map(|argument| &argument.composites);
        let depth = 1 + inner.clone().map(|(_, term)| term.depth).max().unwrap_or(0);
        let nested = inner.map(|(_, term)| 1 + term.nested).sum();
        let breaks_rule = |(k, argument): (usize, &Convex)| {
            outer.monotony(k) == Monotony::RisesFromZero && !argument.is_affine() && !argument.is_never_negative()
        };
        if let Some(flaw) = arguments.iter().find_map(|argument| argument.flaw.clone()) {
            Convex::flawed(flaw)
        } else if arguments.iter().enumerate().any(breaks_rule) {
            Convex::flawed(Flaw::Composition { outer: outer.name(), needs: "affine, or convex and never negative" })
        } else if depth > DEEPEST {
            Convex::flawed(Flaw::TooDeep(DEEPEST))
        } else if nested > MOST_NESTED {
            Convex::flawed(Flaw::TooManyNested(MOST_NESTED))
        } else {
            Convex { composites: vec![(1.0, Arc::new(Self { outer, arguments, depth, nested }))], ..Convex::default() }
        }
    }

    /// The arguments' values.
    pub fn at(&self, x: &[f64]) -> Vec<f64> {
        self.arguments.iter().enumerate().map(|(k, argument)| self.outer.sign(k) * argument.value(x) + 0.0).collect()
    }

    pub fn in_domain(&self, x: &[f64]) -> bool {
        self.arguments.iter().all(|argument| argument.in_domain(x)) && self.outer.in_domain(&self.at(x))
    }

    pub fn value(&self, x: &[f64]) -> f64 {
        self.outer.value(&self.at(x))
    }

    pub fn is_never_negative(&self) -> bool {
        match self.outer {
            Outer::Norm(_) | Outer::Huber(_) | Outer::QuadOverLin => true,
            Outer::SumLargest(1) | Outer::LogSumExp => self.arguments.iter().any(Convex::is_never_negative),
            Outer::SumLargest(_) => self.arguments.iter().all(Convex::is_never_negative),
            Outer::RelativeEntropy | Outer::NegGeoMean => false,
            Outer::Spectral(function) => matches!(function, Spectral::OperatorNorm(_) | Spectral::NuclearNorm(_)),
            Outer::Atom(atom) => atom.is_never_negative(),
        }
    }

    /// Reports `weight` times a subgradient.
    pub fn gradient(&self, weight: f64, x: &[f64], add: &mut dyn FnMut(usize, f64)) {
        for (k, slope) in self.outer.slopes(&self.at(x)).into_iter().enumerate() {
            self.arguments[k].gradient(x, &mut |j, inner| add(j, weight * self.outer.sign(k) * slope * inner));
        }
    }

    /// Reports `weight` times the Hessian, by the chain rule.
    pub fn hessian(&self, weight: f64, x: &[f64], add: &mut dyn FnMut(usize, usize, f64)) {
        let (t, mut gradients) = (self.at(x), vec![Affine::default(); self.arguments.len()]);
        for (k, slope) in self.outer.slopes(&t).into_iter().enumerate() {
            let sign = self.outer.sign(k);
            self.arguments[k].hessian(x, &mut |i, j, inner| add(i, j, weight * sign * slope * inner));
            self.arguments[k].gradient(x, &mut |j, inner| gradients[k].terms.push((j, sign * inner)));
            gradients[k].merge();
        }
        let curvature = self.outer.curvatures(&t);
        for (k, l) in (0..t.len()).flat_map(|k| (0..t.len()).map(move |l| (k, l))) {
            if curvature(k, l) != 0.0 {
                gradients[k].as_argument().outer(gradients[l].as_argument(), weight * curvature(k, l), &mut &mut *add);
            }
        }
    }

    pub fn hessian_pattern(&self, add: &mut dyn FnMut(usize, usize)) {
        for_each_pair(&distinct(self.arguments.iter().flat_map(Convex::variables).collect()), add);
    }
}

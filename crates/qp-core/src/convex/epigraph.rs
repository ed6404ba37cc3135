//! The hidden variables, rows and cones that stand for each term that is not smooth.
//!
//! Each term becomes a smooth expression of hidden variables. Their constraints let that expression be as small as the
//! term's value and no smaller. Like `lifting`, this file is part of what a reader must trust.

use super::inside::move_inside;
use super::lifting::{FREE, Lifting};
use crate::cone::Cone;
use crate::function::{
    Affine, Atom, Composite, Convex, Function, Outer, Spectral, Variable, largest_first, log_sum_exp, of_atom, square,
};
use crate::linalg::symmetric::{order_of, place};

const NOT_NEGATIVE: [f64; 2] = [0.0, f64::INFINITY];
const NOT_POSITIVE: [f64; 2] = [f64::NEG_INFINITY, 0.0];
const ZERO: [f64; 2] = [0.0; 2];

/// What a hidden variable in a cone is.
pub(super) enum Entry {
    /// Equal to this.
    Tied(Affine),
    /// Held only by its cone. It has this value at the point.
    Free(f64),
}

impl Lifting<'_> {
    /// A smooth function whose least value over the hidden variables is that of `function`.
    pub(super) fn smooth(&mut self, function: &Convex) -> Convex {
        let mut smooth = function.without_composites();
        smooth.separable.replace_factors(|argument| {
            let copy = self.hidden(FREE, self.value(&argument));
            self.row((argument - copy).into(), ZERO);
            copy.into()
        });
        for (weight, term) in &function.composites {
            let lifted = if *weight == 0.0 { self.domain(term) } else { self.epigraph(term) };
            smooth.add_scaled(*weight, &lifted);
        }
        smooth
    }

    /// A term with no weight leaves only its domain. The answer has the domains of its smooth parts.
    fn domain(&mut self, Composite { outer, arguments, .. }: &Composite) -> Convex {
        let mut rest = Convex::default();
        if *outer == Outer::Spectral(Spectral::NegLogDet) {
            self.matrix(order_of(arguments.len()), |i, j| Entry::Tied(arguments[place(i, j)].affine.clone()));
        }
        for (k, argument) in arguments.iter().enumerate() {
            if outer.needs_positive(k) {
                let t = self.argument(argument, outer.sign(k));
                self.row(t.into(), NOT_NEGATIVE);
            } else if argument.has_domain() {
                rest += self.smooth(&(0.0 * argument.clone()));
            }
        }
        rest
    }

    fn epigraph(&mut self, Composite { outer, arguments, .. }: &Composite) -> Convex {
        if let Outer::SumLargest(k) = *outer {
            let f = Vec::from_iter(arguments.iter().map(|argument| self.smooth(argument)));
            return if k == 1 { self.largest(f).into() } else { self.sum_largest(f, k).into() };
        }
        let mut t = Vec::from_iter((0..arguments.len()).map(|k| self.argument(&arguments[k], outer.sign(k))));
        let values = Vec::from_iter(t.iter().enumerate().map(|(k, t)| match outer.needs_positive(k) {
            true => self.value(t).max(0.0),
            false => self.value(t),
        }));
        let value = outer.value(&values);
        match *outer {
            Outer::Norm(1.0) => t.into_iter().map(|t| self.size(t)).sum::<Affine>().into(),
            Outer::Norm(f64::INFINITY) => self.largest(t.iter().flat_map(|t| [t.into(), (-t).into()]).collect()).into(),
            Outer::Norm(2.0) => self.cone(Cone::SecondOrder, [Entry::Free(value)].into_iter().chain(tied(t))).into(),
            Outer::Norm(p) => self.norm(t, p, value).into(),
            // The least of w² + 2·bend·|t − w|.
            Outer::Huber(bend) => {
                let w = self.hidden(FREE, values[0].clamp(-bend, bend));
                square(w) + 2.0 * bend * self.size(t.remove(0) - w)
            }
            Outer::QuadOverLin => {
                let entries = [Entry::Free(0.5 * value)].into_iter().chain(tied(t));
                (2.0 * self.cone(Cone::RotatedSecondOrder, entries)).into()
            }
            // p ln(p/q) ≤ −v is q ≥ p·exp(v/p).
            Outer::RelativeEntropy => {
                let q = self.cone(Cone::Exponential, tied(t).rev().chain([Entry::Free(-value)]));
                (-Variable::new(q.index() + 2)).into()
            }
            Outer::NegGeoMean if t.len() == 1 => (-self.above(-t.remove(0), -1.0, NOT_NEGATIVE)).into(),
            Outer::NegGeoMean => (-self.geometric_mean(&t)).into(),
            Outer::Atom(atom @ Atom::AbsPower(p)) if atom.is_sharp() => {
                let entries = [Entry::Free(value), Entry::Tied(1.0.into()), Entry::Tied(t.remove(0))];
                self.cone(Cone::Power(p.recip()), entries).into()
            }
            // A smooth function may have no variable of a cone, and needs its domain as a bound.
            Outer::Atom(atom) => {
                let (sign, bounds) = (outer.sign(0), if atom.needs_positive() { NOT_NEGATIVE } else { FREE });
                of_atom(atom, self.above(sign * t.remove(0), sign, bounds).into())
            }
            Outer::LogSumExp => log_sum_exp(Vec::from_iter(t.into_iter().map(|t| self.above(t, 1.0, FREE)))),
            Outer::Spectral(function) => self.spectral(function, t, &values).into(),
            Outer::SumLargest(_) => unreachable!("its arguments need no variables of their own"),
        }
    }

    fn value(&self, function: &impl Function) -> f64 {
        self.point.as_deref().map_or(0.0, |point| function.value(point))
    }

    pub(super) fn hidden(&mut self, bounds: [f64; 2], value: f64) -> Variable {
        Variable::new(self.variable(bounds, value))
    }

    /// An affine t for which `sign` · t is at least the convex `argument`, and equal to it if that is affine.
    fn argument(&mut self, argument: &Convex, sign: f64) -> Affine {
        match self.smooth(argument) {
            smooth if smooth.is_affine() => sign * smooth.affine,
            smooth => self.above(smooth, sign, FREE).into(),
        }
    }

    /// A variable t with f ≤ `sign` · t, for a smooth f.
    fn above(&mut self, f: impl Into<Convex>, sign: f64, bounds: [f64; 2]) -> Variable {
        let f = f.into();
        let t = self.hidden(bounds, (sign * self.value(&f)).max(bounds[0]));
        self.row(f - sign * t, NOT_POSITIVE);
        t
    }

    /// |t| is the least s with −s ≤ t ≤ s. It is also the least u + v with t = u − v and u, v ≥ 0, which has a long t
    /// only once.
    fn size(&mut self, t: Affine) -> Affine {
        let value = self.value(&t);
        if t.terms.len() == 1 {
            return self.largest(vec![(&t).into(), (-t).into()]).into();
        }
        let [u, v] = [value, -value].map(|part| self.hidden(NOT_NEGATIVE, part.max(0.0)));
        self.row((t - u + v).into(), ZERO);
        u + v
    }

    /// A variable that is at least each function. A number among them is its bound.
    fn largest(&mut self, f: Vec<Convex>) -> Variable {
        let value = f.iter().map(|f| self.value(f)).fold(f64::NEG_INFINITY, f64::max);
        let (numbers, others): (Vec<_>, _) = f.into_iter().partition(|f| f.is_affine() && f.affine.terms.is_empty());
        let floor = numbers.iter().map(|f| f.affine.constant).fold(f64::NEG_INFINITY, f64::max);
        let top = self.hidden([floor, f64::INFINITY], value);
        others.into_iter().for_each(|f| self.row(f - top, NOT_POSITIVE));
        top
    }

    /// The least of k·level + Σ max(fᵢ − level, 0), which the k-th largest attains as the level.
    fn sum_largest(&mut self, f: Vec<Convex>, k: usize) -> Affine {
        let values = Vec::from_iter(f.iter().map(|f| self.value(f)));
        let level = self.hidden(FREE, values[largest_first(&values)[k - 1]]);
        f.into_iter().map(|f| self.above(f - level, 1.0, NOT_NEGATIVE)).sum::<Affine>() + k as f64 * level
    }

    /// ‖t‖ₚ ≤ s is |tᵢ| ≤ rᵢ^(1/p) · s^(1 − 1/p) with Σrᵢ = s.
    fn norm(&mut self, t: Vec<Affine>, p: f64, value: f64) -> Variable {
        let (s, mut total) = (self.hidden(FREE, value), Affine::default());
        for t in t {
            let r = if value > 0.0 { value * (self.value(&t).abs() / value).powf(p) } else { 0.0 };
            total += self.cone(Cone::Power(p.recip()), [Entry::Free(r), Entry::Tied(s.into()), Entry::Tied(t)]);
        }
        self.row((total - s).into(), ZERO);
        s
    }

    /// At most the geometric mean, as the weighted mean of the means of both halves.
    fn geometric_mean(&mut self, t: &[Affine]) -> Affine {
        if let [only] = t {
            return only.clone();
        }
        let (left, right) = t.split_at(t.len() / 2);
        let ([a, b], alpha) = ([left, right].map(|half| self.geometric_mean(half)), left.len() as f64 / t.len() as f64);
        let mean = self.value(&a).max(0.0).powf(alpha) * self.value(&b).max(0.0).powf(1.0 - alpha);
        let (cone, b) = if alpha == 0.5 { (Cone::RotatedSecondOrder, 0.5 * b) } else { (Cone::Power(alpha), b) };
        Variable::new(self.cone(cone, [Entry::Tied(a), Entry::Tied(b), Entry::Free(mean)]).index() + 2).into()
    }

    /// New variables in a cone. Answers with the first.
    pub(super) fn cone(&mut self, cone: Cone, entries: impl IntoIterator<Item = Entry>) -> Variable {
        let (first, mut sizes) = (self.variable_count(), Vec::new());
        for entry in entries {
            let (value, size) = match (&entry, &self.point) {
                (Entry::Tied(t), Some(point)) => t.as_argument().with_size_at(point),
                (Entry::Tied(_), None) => (0.0, 0.0),
                (Entry::Free(value), _) => (*value, value.abs()),
            };
            let variable = self.hidden(FREE, value);
            sizes.push(size);
            if let Entry::Tied(t) = entry {
                self.row((t - variable).into(), ZERO);
            }
        }
        self.point.iter_mut().for_each(|point| move_inside(cone, &mut point[first..], &sizes));
        self.add_cone(cone, first..first + sizes.len());
        Variable::new(first)
    }
}

fn tied(t: Vec<Affine>) -> impl DoubleEndedIterator<Item = Entry> {
    t.into_iter().map(Entry::Tied)
}

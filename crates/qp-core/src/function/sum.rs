//! The sum of an affine part, ready functions and users' functions.

use std::sync::Arc;

use super::arguments::Argument;
use super::atom::Atom;
use super::composite::Composite;
use super::custom::Custom;
use super::joint::Joint;
use super::outer::Outer;
use super::separable::Separable;
use super::{Affine, Flaw, Function, Variable, distinct, squared_norm};
use crate::convexity::Convexity;

/// The most variables that one ready term may couple: its Hessian then takes a few GiB to set up.
const WIDEST_TERM: usize = 1 << 14;

/// A sum of convex functions with weights that are not negative.
///
/// Ready functions return this type. `+` adds any [`Function`] or a number, `-` subtracts anything affine, `*` weighs,
/// and `sum` adds up an iterator. A negative weight is an error when the problem is built.
///
/// # Example
///
/// ```
/// use qp_core::function::{Convex, Function, Variable, squared_norm, x_ln_x};
///
/// let p = Variable::list(0..2);
/// let f = p.iter().map(x_ln_x).sum::<Convex>() + 0.5 * squared_norm(&p);
/// assert_eq!(f.value(&[1.0, 0.0]), 0.5);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Convex {
    pub(crate) affine: Affine,
    pub(crate) separable: Separable,
    pub(super) joints: Vec<(f64, Joint)>,
    pub(super) customs: Vec<(f64, Custom)>,
    /// Only a stated problem has these. All that serves the solver leaves them out.
    pub(crate) composites: Vec<(f64, Arc<Composite>)>,
    /// Operators cannot fail, so the first mistake waits here until the problem is built.
    pub(super) flaw: Option<Flaw>,
    /// That of the least convex quadratic form in the sum.
    pub(crate) convexity: Convexity,
}

impl<A: Into<Affine>> From<A> for Convex {
    fn from(affine: A) -> Self {
        affine.into().into_convex()
    }
}

#[cfg(feature = "autodiff")]
impl From<super::Formula> for Convex {
    fn from(formula: super::Formula) -> Self {
        formula.into_convex()
    }
}

impl Convex {
    pub(super) fn from_custom(function: impl Function + 'static) -> Self {
        Self { customs: vec![(1.0, Custom::new(function))], ..Self::default() }
    }

    /// A function that no problem will take, and whose value is NaN.
    pub(crate) fn flawed(flaw: Flaw) -> Self {
        Self { flaw: Some(flaw), affine: f64::NAN.into(), ..Self::default() }
    }

    pub(crate) fn add_scaled(&mut self, factor: f64, other: &Self) {
        self.affine.add_scaled(factor, &other.affine);
        self.separable.add_scaled(factor, &other.separable);
        self.joints.extend(other.joints.iter().map(|(weight, joint)| (factor * weight, joint.clone())));
        self.customs.extend(other.customs.iter().map(|(weight, custom)| (factor * weight, custom.clone())));
        self.composites.extend(other.composites.iter().map(|(weight, term)| (factor * weight, term.clone())));
        self.convexity = if factor == 0.0 { self.convexity } else { self.convexity.worse(other.convexity) };
        if self.flaw.is_none() {
            self.flaw.clone_from(&other.flaw);
        }
    }

    pub(super) fn scale(&mut self, factor: f64) {
        self.affine.scale(factor);
        self.separable.scale(factor);
        self.joints.iter_mut().for_each(|(weight, _)| *weight *= factor);
        self.customs.iter_mut().for_each(|(weight, _)| *weight *= factor);
        self.composites.iter_mut().for_each(|(weight, _)| *weight *= factor);
    }

    pub(crate) fn without_composites(&self) -> Self {
        Self { composites: Vec::new(), ..self.clone() }
    }

    pub(super) fn weighted_composites(&self) -> impl Iterator<Item = (f64, &Composite)> {
        self.composites.iter().filter(|(weight, _)| *weight != 0.0).map(|(weight, term)| (*weight, &**term))
    }

    /// The arguments of the composite terms.
    fn inner(&self) -> impl Iterator<Item = &Self> {
        self.composites.iter().flat_map(|(_, term)| &term.arguments)
    }

    pub(super) fn weighted_joints(&self) -> impl Iterator<Item = (f64, &Joint)> {
        self.joints.iter().filter(|(weight, _)| *weight != 0.0).map(|(weight, joint)| (*weight, joint))
    }

    pub(super) fn weighted_customs(&self) -> impl Iterator<Item = (f64, &Custom)> {
        self.customs.iter().filter(|(weight, _)| *weight != 0.0).map(|(weight, custom)| (*weight, custom))
    }

    fn appearances(&self) -> impl Iterator<Item = usize> {
        self.affine.terms.iter().map(|&(j, _)| j).chain(self.curved_variables())
    }

    pub(crate) fn has_joints(&self) -> bool {
        !self.joints.is_empty()
    }

    /// The variables of all terms but the affine ones, with repeats.
    pub(crate) fn curved_variables(&self) -> impl Iterator<Item = usize> {
        let joints = self.joints.iter().flat_map(|(_, joint)| joint.arguments()).flat_map(|rows| rows.appearances());
        let inner = self.inner().flat_map(Function::variables);
        self.separable.arguments.appearances().chain(joints).chain(self.custom_variables()).chain(inner)
    }

    /// The variables of the users' functions in the sum, with repeats.
    pub(super) fn custom_variables(&self) -> impl Iterator<Item = usize> {
        self.customs.iter().flat_map(|(_, custom)| custom.variables()).copied()
    }

    /// Whether each user's function is still defined when any one of its variables moves by `room`, either way.
    pub(crate) fn has_room(&self, x: &mut [f64], room: f64) -> bool {
        self.customs.iter().all(|(_, custom)| {
            custom.variables().iter().all(|&j| {
                let here = x[j];
                [here - room, here + room, here].into_iter().fold(true, |inside, there| {
                    x[j] = there;
                    inside & custom.function.in_domain(x)
                })
            })
        })
    }

    /// Whether every term is a ready function.
    pub(crate) fn is_ready(&self) -> bool {
        self.customs.is_empty() && self.inner().all(Self::is_ready)
    }

    pub(crate) fn is_smooth(&self) -> bool {
        self.composites.is_empty()
    }

    pub(crate) fn is_affine(&self) -> bool {
        self.is_smooth() && self.is_ready() && self.joints.is_empty() && self.separable.iter().next().is_none()
    }

    pub(super) fn is_sound_affine(&self) -> bool {
        self.is_affine() && self.flaw.is_none()
    }

    /// Whether it is the largest of finitely many affine functions.
    pub(crate) fn is_polyhedral(&self) -> bool {
        let is_flat = |outer| matches!(outer, Outer::Norm(1.0 | f64::INFINITY) | Outer::SumLargest(_));
        self.without_composites().is_affine()
            && self.composites.iter().all(|(_, term)| is_flat(term.outer))
            && self.inner().all(Self::is_polyhedral)
    }

    /// Whether each term is known to be never negative.
    pub(super) fn is_never_negative(&self) -> bool {
        self.affine.terms.is_empty()
            && self.affine.constant >= 0.0
            && self.customs.is_empty()
            && self.separable.iter().all(|(_, atom, _)| atom.is_never_negative())
            && self.joints.iter().all(|(_, joint)| matches!(joint, Joint::Quadratic { .. }))
            && self.composites.iter().all(|(_, term)| term.is_never_negative())
    }

    /// Whether it may be undefined somewhere.
    pub(crate) fn has_domain(&self) -> bool {
        !self.customs.is_empty()
            || self.separable.iter().any(|(_, atom, _)| atom.needs_positive())
            || self.composites.iter().any(|(_, term)| term.outer.has_domain())
            || self.inner().any(Self::has_domain)
    }

    /// Whether the function is a polynomial of degree two at most, defined everywhere.
    pub(crate) fn is_quadratic(&self) -> bool {
        self.is_smooth()
            && self.is_ready()
            && self
                .separable
                .iter()
                .all(|(weight, atom, _)| atom == Atom::Square || (weight == 0.0 && !atom.needs_positive()))
            && self.weighted_joints().all(|(_, joint)| matches!(joint, Joint::Quadratic { .. }))
    }

    /// Whether the function of `n` variables is a constant plus a quadratic form: one with no slope at the origin.
    pub(crate) fn is_quadratic_form(&self, n: usize) -> bool {
        let mut is_level = self.is_quadratic();
        if is_level {
            self.ready_gradient(&vec![0.0; n], &mut |_, slope, _| is_level &= slope == 0.0);
        }
        is_level
    }

    /// The affine arguments of smooth functions that must be positive, at any depth.
    pub(crate) fn positive_arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        let own = self.separable.iter().filter(|(_, atom, _)| atom.needs_positive()).map(|(_, _, argument)| argument);
        own.chain(self.inner().flat_map(|inner| Vec::from_iter(inner.positive_arguments())))
    }

    /// The arguments of the exponentials.
    pub(crate) fn exponents(&self) -> impl Iterator<Item = Argument<'_>> {
        self.separable.iter().filter(|&(_, atom, _)| atom == Atom::Exp).map(|(_, _, argument)| argument)
    }

    /// Whether some term flattens out as it tends to zero, as eᵗ and t⁴ do.
    pub(crate) fn can_vanish(&self) -> bool {
        self.separable.iter().any(|(_, atom, _)| atom.is_never_negative() && atom != Atom::Square)
            || self.joints.iter().any(|(_, joint)| matches!(joint, Joint::LogSumExp(_)))
    }

    /// The size of the function's own data, which unlike its slope does not grow near the end of a domain.
    pub(crate) fn largest_coefficient(&self) -> f64 {
        let atoms = self.separable.iter().map(|(weight, atom, row)| match atom {
            Atom::Square => weight * row.largest().powi(2),
            _ => weight,
        });
        let joints = self.joints.iter().map(|(weight, joint)| match joint {
            Joint::Quadratic { v, .. } => weight * v.iter().map(Argument::largest).fold(0.0, f64::max),
            Joint::LogSumExp(_) => *weight,
        });
        let affine = self.affine.terms.iter().map(|(_, a)| a.abs());
        affine.chain(atoms).chain(joints).chain(self.customs.iter().map(|term| term.0)).fold(0.0, f64::max)
    }

    /// Reports, for each variable of a term that is straight far from its bend, the curvature in the bend.
    pub(crate) fn bends(&self, mut add: impl FnMut(usize, f64)) {
        let mut add_row =
            |weight: f64, row: Argument| row.terms.iter().for_each(|&(j, a)| add(j, 0.25 * weight * a * a));
        let losses = self.separable.iter().filter(|&(weight, atom, _)| atom == Atom::Logistic && weight != 0.0);
        losses.for_each(|(weight, _, row)| add_row(weight, row));
        for (weight, joint) in self.weighted_joints() {
            if let Joint::LogSumExp(u) = joint {
                u.iter().for_each(|row| add_row(weight, row));
            }
        }
    }

    /// A ready function that is linear along the same directions as this one, with the same slope there, and whose
    /// curvature at the origin is ordinary along all others. A user's function may curve in any of its variables.
    pub(crate) fn outline(&self) -> Self {
        let curved = self.separable.iter().filter(|&(weight, _, row)| weight != 0.0 && !row.terms.is_empty());
        let rates = curved.map(|(.., row)| row.rate() / row.largest());
        let users = self.custom_variables().map(|j| Variable::new(j).into());
        let inner = self.inner().flat_map(|inner| match inner.is_affine() {
            true => {
                vec![inner.affine.as_argument().rate() / inner.affine.as_argument().largest().max(f64::MIN_POSITIVE)]
            }
            false => inner.variables().into_iter().map(|j| Variable::new(j).into()).collect(),
        });
        let joints = self.weighted_joints().map(|(weight, joint)| match joint {
            Joint::LogSumExp(u) => (weight, Joint::LogSumExp(u.iter().map(Argument::rate).collect())),
            Joint::Quadratic { .. } => (weight, joint.clone()),
        });
        Self { affine: self.affine.clone(), joints: joints.collect(), ..squared_norm(rates.chain(users).chain(inner)) }
    }

    /// Checks all that can be checked without a point, for a problem in `n` variables.
    pub(crate) fn validate(&self, n: usize) -> Result<(), Flaw> {
        if let Some(flaw) = &self.flaw {
            return Err(flaw.clone());
        }
        self.inner().try_for_each(|inner| inner.validate(n))?;
        let rows = || self.joints.iter().flat_map(|(_, joint)| joint.arguments()).chain([&self.separable.arguments]);
        if let Some(flaw) = self.affine.flaw.as_deref().or_else(|| rows().find_map(|rows| rows.flaw.as_deref())) {
            return Err(flaw.clone());
        }
        if let Some(variable) = self.appearances().find(|&j| j >= n) {
            return Err(Flaw::UnknownVariable { variable, variables: n });
        }
        let widths = self.joints.iter().map(|(_, joint)| joint.width()).chain([self.separable.arguments.longest()]);
        if let Some(variables) = widths.max().filter(|&width| width > WIDEST_TERM) {
            return Err(Flaw::TooDense { variables, limit: WIDEST_TERM });
        }
        let weights = || {
            let others = self.joints.iter().map(|term| term.0).chain(self.customs.iter().map(|term| term.0));
            self.separable.iter().map(|term| term.0).chain(others).chain(self.composites.iter().map(|term| term.0))
        };
        let mut numbers = self.affine.terms.iter().map(|&(_, a)| a).chain([self.affine.constant]).chain(weights());
        if !numbers.all(f64::is_finite) || !rows().all(|rows| rows.is_finite()) {
            return Err(Flaw::NotFinite);
        }
        weights().find(|&weight| weight < 0.0).map_or(Ok(()), |weight| Err(Flaw::NegativeWeight(weight)))?;
        self.customs.iter().try_for_each(|(_, custom)| custom.validate())
    }

    fn ready_value(&self, x: &[f64]) -> f64 {
        let joints: f64 = self.weighted_joints().map(|(weight, joint)| weight * joint.value(x)).sum();
        self.affine.value(x) + self.separable.value(x) + joints
    }

    fn ready_gradient(&self, x: &[f64], add: &mut impl FnMut(usize, f64, f64)) {
        self.affine.terms.iter().for_each(|&(j, a)| add(j, a, a.abs()));
        self.separable.gradient(x, add);
        self.weighted_joints().for_each(|(weight, joint)| joint.gradient(weight, x, add));
    }

    /// Reports entries of the upper triangle only.
    pub(crate) fn ready_hessian(&self, x: &[f64], add: &mut impl FnMut(usize, usize, f64)) {
        self.separable.hessian(x, add);
        self.weighted_joints().for_each(|(weight, joint)| joint.hessian(weight, x, add));
    }

    /// The value at a point of the domain. It is not finite after an overflow.
    pub(crate) fn checked_value(&self, x: &[f64]) -> Result<f64, Flaw> {
        self.weighted_customs()
            .try_fold(self.ready_value(x), |sum, (weight, custom)| Ok(sum + weight * custom.value(x)?))
    }

    /// Reports each term of the gradient with the size of what was summed to get it.
    pub(crate) fn checked_gradient(&self, x: &[f64], add: &mut impl FnMut(usize, f64, f64)) -> Result<(), Flaw> {
        self.ready_gradient(x, add);
        self.weighted_customs().try_for_each(|(weight, custom)| {
            custom.gradient(x, |j, slope| add(j, weight * slope, weight * slope.abs()))
        })
    }

    /// Reports entries of the upper triangle only, and refuses negative curvature in a user's function.
    pub(crate) fn checked_hessian(&self, x: &[f64], add: &mut impl FnMut(usize, usize, f64)) -> Result<(), Flaw> {
        self.ready_hessian(x, add);
        self.weighted_customs().try_for_each(|(weight, custom)| custom.hessian(x, |i, j, h| add(i, j, weight * h)))
    }
}

impl Function for Convex {
    fn variables(&self) -> Vec<usize> {
        distinct(self.appearances().collect())
    }

    fn in_domain(&self, x: &[f64]) -> bool {
        self.separable.in_domain(x)
            && self.customs.iter().all(|(_, custom)| custom.function.in_domain(x))
            && self.composites.iter().all(|(_, term)| term.in_domain(x))
    }

    fn value(&self, x: &[f64]) -> f64 {
        let customs: f64 = self.weighted_customs().map(|(weight, custom)| weight * custom.function.value(x)).sum();
        let composites: f64 = self.weighted_composites().map(|(weight, term)| weight * term.value(x)).sum();
        self.ready_value(x) + customs + composites
    }

    fn gradient(&self, x: &[f64], add: &mut dyn FnMut(usize, f64)) {
        self.ready_gradient(x, &mut |j, slope, _| add(j, slope));
        for (weight, custom) in self.weighted_customs() {
            custom.function.gradient(x, &mut |j, slope| add(j, weight * slope));
        }
        self.weighted_composites().for_each(|(weight, term)| term.gradient(weight, x, add));
    }

    fn hessian(&self, x: &[f64], mut add: &mut dyn FnMut(usize, usize, f64)) {
        self.ready_hessian(x, &mut add);
        for (weight, custom) in self.weighted_customs() {
            custom.function.hessian(x, &mut |i, j, h| add(i, j, weight * h));
        }
        self.weighted_composites().for_each(|(weight, term)| term.hessian(weight, x, add));
    }

    fn hessian_pattern(&self, mut add: &mut dyn FnMut(usize, usize)) {
        self.separable.hessian_pattern(&mut add);
        self.weighted_joints().for_each(|(_, joint)| joint.hessian_pattern(&mut add));
        self.weighted_customs().for_each(|(_, custom)| custom.function.hessian_pattern(add));
        self.weighted_composites().for_each(|(_, term)| term.hessian_pattern(add));
    }

    fn into_convex(self) -> Convex {
        self
    }
}

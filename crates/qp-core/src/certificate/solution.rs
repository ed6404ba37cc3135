//! A point with its certificate.

use std::sync::Arc;
use std::{fmt, mem};

use super::{Certificate, Residuals};
use crate::equilibration::Scaling;
use crate::linalg::vector::{split_evenly, update, zeros};
use crate::linalg::{Real, Scalar};
use crate::problem::{Layout, Qp};
use crate::settings::Tolerance;

/// Errors within this factor of each other do not tell which point is better.
const ALIKE: f64 = 4.0;
/// Values, multipliers and slacks.
const PARTS: usize = 3;

/// A point with its multipliers and its certificate. It prints as its objective and that certificate.
///
/// With y the rows' multipliers and z the bounds', Px + q + Aᵀy + z = 0. A multiplier is positive where the upper
/// side acts and negative where the lower side does, so it is the rate at which the optimum falls as its side rises.
#[derive(Clone, Debug)]
pub struct Solution<T: Scalar = f64> {
    /// The values, the multipliers and the slacks, in one allocation. Each part has the variables', then the rows'.
    pub(super) numbers: Vec<T>,
    pub(super) objective: T,
    pub(super) dual_value: T,
    pub(super) certificate: Certificate,
    pub(crate) iterations: usize,
    pub(crate) polished: bool,
    /// The point of the lifted problem that this one presents.
    pub(super) lifted: Option<Arc<Self>>,
    /// The problem's natural units, if the solve had no further use for them. A derivative would have to fit them again.
    pub(crate) scaling: Option<Scaling<T>>,
}

impl<T: Scalar> Solution<T> {
    /// Zeros, with a certificate that does not hold.
    pub(crate) fn void(layout: Arc<Layout>) -> Self {
        Self {
            numbers: zeros(PARTS * (layout.variables + layout.rows())),
            objective: T::zero(),
            dual_value: T::of(f64::NEG_INFINITY),
            iterations: 0,
            polished: false,
            lifted: None,
            scaling: None,
            certificate: Certificate::void(layout, Tolerance::default()),
        }
    }

    /// What a solve has before its first iterate: x = 0, of which nothing is proved.
    pub(crate) fn origin(qp: &Qp<'_, T>) -> Self {
        Self { objective: qp.constant, ..Self::void(qp.layout.clone()) }
    }

    /// Takes the very numbers that were certified.
    pub(super) fn record(&mut self, certificate: Certificate, residuals: &Residuals<T>, qp: &Qp<'_, T>) {
        let [values, multipliers, slacks] = self.parts_mut();
        update(values, [&residuals.values, &residuals.value_errors], |_, [value, error]| value + error);
        multipliers.copy_from_slice(&residuals.multipliers);
        let distance =
            |from: T, to: T| if from.is_finite() && to.is_finite() { to - from } else { T::of(f64::INFINITY) };
        update(slacks, [values, &qp.lower, &qp.upper], |_, [value, lower, upper]| {
            distance(lower, value).smaller(distance(value, upper))
        });
        self.objective = residuals.objective.value();
        self.dual_value = match certificate.dual_value() {
            f64::NEG_INFINITY => T::of(f64::NEG_INFINITY),
            _ => residuals.objective.plus(T::of(certificate.bound), -T::one()).value().smaller(self.objective),
        };
        self.certificate = certificate;
    }

    /// Keeps the numbers, as a start, and takes back what was proved of them.
    pub(crate) fn withdraw(&mut self, tolerance: Tolerance) {
        self.certificate = Certificate::void(self.certificate.layout.clone(), tolerance);
    }

    /// Makes this a start, of which nothing is proved.
    pub(crate) fn set_start(&mut self, x: &[T], y: &[T], z: &[T]) {
        self.withdraw(self.certificate.tolerance);
        let [values, multipliers, _] = self.parts_mut();
        values[..x.len()].copy_from_slice(x);
        multipliers[..x.len()].copy_from_slice(z);
        multipliers[x.len()..].copy_from_slice(y);
    }

    fn part(&self, number: usize) -> &[T] {
        let size = self.numbers.len() / PARTS;
        &self.numbers[number * size..][..size]
    }

    fn parts_mut(&mut self) -> [&mut [T]; PARTS] {
        split_evenly(&mut self.numbers)
    }

    /// x, then the rows' values.
    pub(crate) fn values(&self) -> &[T] {
        self.part(0)
    }

    /// The bounds' multipliers, then the rows'.
    pub(crate) fn multipliers(&self) -> &[T] {
        self.part(1)
    }

    fn slacks(&self) -> &[T] {
        self.part(2)
    }

    /// Which of two points to keep when neither is the answer. Where the errors are much the same, as they are on the
    /// way to an optimum that is never reached, it is the feasible one with the lower objective.
    pub(crate) fn is_better_than(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|point| &point.certificate);
        if own.is_stationary() != others.is_stationary() {
            return own.is_stationary();
        }
        let are_alike = own.normwise().max(others.normwise()) <= ALIKE * own.normwise().min(others.normwise());
        match are_alike && own.is_feasible() && others.is_feasible() {
            true => self.objective <= other.objective,
            false => own.normwise() <= others.normwise(),
        }
    }

    /// Moves the point out without allocating. What is left has no entries, and must be replaced before its next use.
    pub(super) fn take(&mut self) -> Self {
        let (numbers, certificate) = (mem::take(&mut self.numbers), self.certificate.clone());
        Self { numbers, certificate, lifted: None, scaling: None, ..*self }
    }

    /// `clone_from` that never allocates.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.numbers.copy_from_slice(&other.numbers);
        self.certificate = other.certificate.clone();
        (self.objective, self.dual_value) = (other.objective, other.dual_value);
        (self.iterations, self.polished) = (other.iterations, other.polished);
    }

    /// The point of the standard form: the lifted one, or else this one.
    pub(crate) fn standard(&self) -> &Self {
        self.lifted.as_deref().unwrap_or(self)
    }

    fn variables(&self) -> usize {
        self.certificate.layout.variables
    }

    /// The primal variables.
    pub fn x(&self) -> &[T] {
        &self.values()[..self.variables()]
    }

    /// The objective at x, with its constant.
    pub fn objective(&self) -> T {
        self.certificate.in_own_sense(self.objective)
    }

    /// A lower bound on the optimum, never above the objective. It is −∞ if the multipliers prove none.
    ///
    /// If the objective is maximised, it is an upper bound, or +∞.
    pub fn dual_value(&self) -> T {
        self.certificate.in_own_sense(self.dual_value)
    }

    /// y: one multiplier for each row of all blocks.
    #[doc(alias = "row_duals")]
    pub fn row_multipliers(&self) -> &[T] {
        &self.multipliers()[self.variables()..]
    }

    /// The multipliers of one block of rows. Blocks count from 0 in the order given.
    pub fn block_multipliers(&self, block: usize) -> Option<&[T]> {
        self.certificate.layout.blocks.get(block).map(|rows| &self.row_multipliers()[rows.clone()])
    }

    /// The multiplier Z of a block that is one [matrix inequality](crate::ConvexProblemBuilder::semidefinite) M ⪰ 0, and
    /// `None` for any other block. Z is semidefinite, and adds −⟨Z, M⟩ to the Lagrangian.
    pub fn matrix_multiplier(&self, block: usize) -> Option<faer::Mat<f64>> {
        self.certificate.layout.matrix_multiplier(block, self.row_multipliers())
    }

    /// z: one multiplier for the bounds of each variable.
    #[doc(alias = "bound_duals")]
    pub fn bound_multipliers(&self) -> &[T] {
        &self.multipliers()[..self.variables()]
    }

    /// Each row's value at x.
    pub fn row_values(&self) -> &[T] {
        &self.values()[self.variables()..]
    }

    /// Each row's distance from its nearer side: negative if it is violated, infinite if it has none.
    ///
    /// All rows of a cone have the same slack, which is positive inside the cone and zero on its boundary.
    pub fn row_slacks(&self) -> &[T] {
        &self.slacks()[self.variables()..]
    }

    /// Each variable's distance from its nearer bound.
    pub fn bound_slacks(&self) -> &[T] {
        &self.slacks()[..self.variables()]
    }

    /// The KKT conditions at this point.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// The iterations that the solve took.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// Whether the point was solved for on its active set: then idle constraints have multipliers of exactly zero,
    /// and variables at a bound lie exactly on it.
    pub fn is_polished(&self) -> bool {
        self.polished
    }
}

impl<T: Scalar> fmt::Display for Solution<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "objective {}\n{}", self.objective().to_f64(), self.certificate)
    }
}

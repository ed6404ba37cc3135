//! Putting points before the certificate, and keeping the best.

use super::{Iterate, Model, Watch};
use crate::scalar::{Real, Scalar};
use crate::vector::zeros;
use crate::{Condition, Error, Solution, StopReason};

#[derive(Clone, Debug)]
pub(super) struct Record<T: Scalar> {
    /// The point last certified.
    pub candidate: Solution<T>,
    /// x and the multipliers of the iterate that looked best, in case none comes near enough to be certified.
    fallback: Vec<T>,
    fallback_distance: f64,
    multipliers: Vec<T>,
}

/// What a point is put before.
pub(super) struct Jury<'a, 'b, T: Scalar> {
    pub model: &'a mut dyn Model<T>,
    pub watch: &'a mut Watch<'b, T>,
    pub best: &'a mut Solution<T>,
    /// Whether `best` was accepted, so that only another accepted point may replace it.
    settled: bool,
}

impl<'a, 'b, T: Scalar> Jury<'a, 'b, T> {
    pub fn new(model: &'a mut dyn Model<T>, watch: &'a mut Watch<'b, T>, best: &'a mut Solution<T>) -> Self {
        Self { model, watch, best, settled: false }
    }

    /// Certifies a point into `candidate`, keeps it if it is the best so far, and says whether it is the answer.
    pub fn offer(
        &mut self,
        x: &[T],
        multipliers: &[T],
        polished: bool,
        candidate: &mut Solution<T>,
    ) -> Result<bool, Error> {
        let certificate = self.model.certify(x, multipliers)?;
        candidate.record(certificate, self.model.measures(), self.model.sides());
        (candidate.iterations, candidate.polished) = (self.watch.iterations, polished);
        let accepted = candidate.certificate.holds() && self.watch.observer.accepts(candidate);
        self.settled |= accepted;
        if accepted || !self.settled && candidate.certificate.error() <= self.best.certificate.error() {
            self.best.copy_from(candidate);
        }
        Ok(accepted)
    }

    /// Why the best point is not the answer, when no limit is to blame.
    pub fn shortfall(&self) -> StopReason {
        let certificate = &self.best.certificate;
        if certificate.holds() { StopReason::Rejected } else { StopReason::Stalled(certificate.worst()) }
    }
}

impl<T: Scalar> Record<T> {
    pub fn new(candidate: Solution<T>) -> Self {
        let (n, size) = (candidate.x().len(), candidate.multipliers.len());
        Self { candidate, fallback: zeros(n + size), fallback_distance: f64::INFINITY, multipliers: zeros(size) }
    }

    /// Lets the next iterate be the fallback, however it compares with the earlier ones.
    pub fn forget(&mut self) {
        self.fallback_distance = f64::INFINITY;
    }

    pub fn note(&mut self, iterate: &Iterate<T>, distance: f64) {
        if distance < self.fallback_distance {
            let (x, multipliers) = self.fallback.split_at_mut(iterate.variables());
            x.copy_from_slice(iterate.x());
            multipliers.copy_from_slice(&iterate.multipliers);
            self.fallback_distance = distance;
        }
    }

    pub fn offer_fallback(&mut self, jury: &mut Jury<'_, '_, T>) -> Result<bool, Error> {
        let (x, multipliers) = self.fallback.split_at(self.fallback.len() - self.multipliers.len());
        jury.offer(x, multipliers, false, &mut self.candidate)
    }

    /// Offers an iterate. If only stationarity is wanting, the bounds' multipliers take up its residual wherever that
    /// adds no more than a share of `gap` to their products, and it is offered again.
    pub fn offer_iterate(&mut self, jury: &mut Jury<'_, '_, T>, iterate: &Iterate<T>, gap: f64) -> Result<bool, Error> {
        let accepted = jury.offer(iterate.x(), &iterate.multipliers, false, &mut self.candidate)?;
        let certificate = &self.candidate.certificate;
        if certificate.holds() || certificate.worst() != Condition::Stationarity {
            return Ok(accepted);
        }
        let ((lower, upper), measures) = (jury.model.sides(), jury.model.measures());
        let (share, mut changed) = (gap / iterate.variables() as f64, false);
        self.multipliers.copy_from_slice(&measures.multipliers);
        for (j, (&x, &residual)) in iterate.x().iter().zip(&measures.stationarity).enumerate() {
            let product =
                |z: T| z.size() * (if z > T::zero() { upper[j] } else { lower[j] }.to_f64() - x.to_f64()).abs();
            let (old, new) = (self.multipliers[j], self.multipliers[j] - residual);
            if product(new) <= share + if old == T::zero() { 0.0 } else { 2.0 * product(old) } {
                (self.multipliers[j], changed) = (new, true);
            }
        }
        Ok(changed && jury.offer(iterate.x(), &self.multipliers, false, &mut self.candidate)?)
    }
}

//! The loop.

use std::sync::Arc;

use super::polish::Polisher;
use super::step::Stepper;
use super::stopping::{Distance, Patience, looks_infeasible, looks_unbounded};
use super::{Iterate, Model, Review, Scaling, Watch, knob};
use crate::problem::Layout;
use crate::scalar::{Real, Scalar};
use crate::vector::{largest_weighted, zeros};
use crate::{Error, Solution, StopReason};

/// How a run ended. The point is in the caller's [`Solution`]; the model keeps its own proofs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Optimal,
    Infeasible,
    /// There is a ray; whether there is a feasible point is still open.
    Ray,
    Stopped(StopReason),
}

/// Everything that the loop writes, allocated once.
#[derive(Clone, Debug)]
pub(crate) struct Engine<T: Scalar> {
    pub scaling: Scaling<T>,
    iterate: Iterate<T>,
    stepper: Stepper<T>,
    polisher: Polisher<T>,
    candidate: Solution<T>,
    /// x and the multipliers of the iterate that looked best, in case none is ever certified.
    fallback: Vec<T>,
}

impl<T: Scalar> Engine<T> {
    pub fn new(layout: &Arc<Layout>, scaling: Scaling<T>) -> Self {
        let (n, m) = (layout.variables, layout.rows());
        Self {
            scaling,
            iterate: Iterate::new(n, m),
            stepper: Stepper::new(n, m),
            polisher: Polisher::new(n, m),
            candidate: Solution::void(layout.clone()),
            fallback: zeros(2 * n + m),
        }
    }

    /// Solves `model` and leaves the best point in `best`, from which a `warm` run also starts.
    pub fn run(
        &mut self,
        model: &mut dyn Model<T>,
        watch: &mut Watch<'_, T>,
        best: &mut Solution<T>,
        warm: bool,
    ) -> Result<End, Error> {
        if self.start(model, watch, best, warm)? {
            return Ok(End::Optimal);
        }
        let (mut patience, mut least_distance, mut polish_below) =
            (Patience::new(), f64::INFINITY, knob!("EARLY", 1e3));
        let reason = loop {
            let (sizes, lengths) = (self.iterate.sizes, self.stepper.lengths);
            let extents = self.stepper.extents(&sizes);
            let distance = Distance::new::<T>(&sizes, extents, watch.settings.tolerance);
            let limit = watch.check(&self.iterate, model.constant().to_f64(), extents, lengths[0].min(lengths[1]));
            if knob!("DEBUG", 0.0) > 0.0 {
                eprintln!(
                    "{:3} obj {:13.6e} gap {:8.1e} sz {:7.1e} rp {:7.1e} rd {:7.1e} X {:7.1e} Y {:7.1e} a {:.3} {:.3} miss {:7.1e} {:7.1e} {:7.1e} t {:.0e} {} {} f{} s{}",
                    watch.iterations,
                    sizes.objective,
                    distance.gap,
                    distance.complementarity,
                    sizes.primal_residual / extents[0],
                    sizes.dual_residual / extents[1],
                    extents[0],
                    extents[1],
                    lengths[0],
                    lengths[1],
                    self.stepper.misses[0],
                    self.stepper.misses[1],
                    self.stepper.report[1],
                    self.stepper.tilt,
                    if self.stepper.careful { "C" } else { " " },
                    if self.stepper.newton.repaired { "R" } else { " " },
                    self.stepper.newton.factors,
                    self.stepper.newton.solves
                );
            }

            self.stepper.needed = 1e-4 * sizes.mu * distance.goal / distance.complementarity;
            let certified = distance.is_near() && self.offer_iterate(model, watch, best)?;
            let ripe = !model.is_curved()
                && distance.overall() <= polish_below
                && (distance.overall() <= knob!("POLISHAT", 1e-6)
                    || self.stepper.undecided(&self.iterate) <= knob!("UNDECIDED", 4.0));
            if watch.settings.polish && lengths[0] > 0.0 && (certified && knob!("FINALPOLISH", 1.0) > 0.0 || ripe) {
                polish_below = distance.overall() * knob!("POLISHNEXT", 1e-3);
                self.polisher.guess_from_step(&self.iterate, &self.stepper);
                if self.polish(model, watch, best, extents, knob!("ROUNDS", 4.0) as usize)? {
                    return Ok(End::Optimal);
                }
            }
            if certified {
                return Ok(End::Optimal);
            }
            if let Some(end) = self.disprove(model) {
                return Ok(end);
            }

            if distance.overall() < least_distance {
                least_distance = distance.overall();
                let (x, multipliers) = self.fallback.split_at_mut(self.iterate.variables());
                x.copy_from_slice(self.iterate.x());
                multipliers.copy_from_slice(&self.iterate.multipliers);
            }
            if limit.is_some() {
                break limit;
            }
            match model.review(&self.iterate, &mut self.scaling) {
                Review::Nothing => {}
                Review::Gained => patience = Patience::new(),
                Review::Rescaled => {
                    self.iterate.read_sides(model, &self.scaling);
                    self.iterate.evaluate(model, &self.scaling)?;
                    (patience, least_distance) = (Patience::new(), f64::INFINITY);
                    continue;
                }
                Review::Hopeless => break None,
            }
            if patience.is_spent(&sizes, &distance) || !self.stepper.step(&mut self.iterate, model, &self.scaling)? {
                break None;
            }
            watch.iterations += 1;
        };
        let (x, multipliers) = self.fallback.split_at(self.iterate.variables());
        if offer(model, watch, x, multipliers, false, &mut self.candidate, best)? {
            return Ok(End::Optimal);
        }
        let stalled =
            if best.certificate.holds() { StopReason::Rejected } else { StopReason::Stalled(best.certificate.worst()) };
        Ok(End::Stopped(reason.unwrap_or(stalled)))
    }

    /// Sets the first iterate, unless a warm start's own active set already gives the answer.
    fn start(
        &mut self,
        model: &mut dyn Model<T>,
        watch: &mut Watch<'_, T>,
        best: &mut Solution<T>,
        warm: bool,
    ) -> Result<bool, Error> {
        let n = self.iterate.variables();
        self.iterate.read_sides(model, &self.scaling);
        self.stepper.reset(self.iterate.sides.len());
        best.certificate.clear(watch.settings.tolerance);
        if warm {
            self.iterate.at.values[..n].copy_from_slice(best.x());
            self.iterate.multipliers.copy_from_slice(&best.multipliers);
            self.polisher.multipliers.copy_from_slice(&best.multipliers);
            self.stepper.start_warm(&mut self.iterate, model, &self.scaling)?;
            let Scaling { units, inverses, .. } = &self.scaling;
            self.iterate.sizes.typical = [
                super::iterate::typical(&self.iterate.at.values, inverses),
                super::iterate::typical(&best.multipliers, units)
                    .max(super::iterate::typical(&self.iterate.at.gradient, units)),
            ];
            let extents = self.stepper.extents(&self.iterate.sizes);
            self.polisher.at.values.copy_from_slice(&self.iterate.at.values);
            self.polisher.guess_from_point(model.sides(), &self.scaling, extents);
            if watch.settings.polish && self.polish(model, watch, best, extents, knob!("WARMROUNDS", 5.0) as usize)? {
                return Ok(true);
            }
        } else if let Some(sizes) = model.start(&mut self.iterate, &self.scaling)? {
            self.stepper.floors = sizes.map(|size| size * knob!("FLOORS", 1e-3));
        } else {
            self.stepper.start_cold(&mut self.iterate, model, &self.scaling)?;
        }
        self.iterate.evaluate(model, &self.scaling)?;
        Ok(false)
    }

    fn offer_iterate(
        &mut self,
        model: &mut dyn Model<T>,
        watch: &mut Watch<'_, T>,
        best: &mut Solution<T>,
    ) -> Result<bool, Error> {
        offer(model, watch, self.iterate.x(), &self.iterate.multipliers, false, &mut self.candidate, best)
    }

    /// Polishes from the polisher's guess, for up to so many guesses, and says whether that gave the answer.
    fn polish(
        &mut self,
        model: &mut dyn Model<T>,
        watch: &mut Watch<'_, T>,
        best: &mut Solution<T>,
        extents: [f64; 2],
        guesses: usize,
    ) -> Result<bool, Error> {
        let Self { polisher, stepper, scaling, candidate, .. } = self;
        let accuracy = (watch.settings.tolerance.value().min(1e-8) * knob!("PACC", 1e-3)).max(10.0 * T::ROUNDOFF);
        let noise = extents.map(|size| size * accuracy);
        let mut last_changes = usize::MAX;
        for _ in 0..guesses {
            if !polisher.solve(model, stepper, scaling, extents, accuracy) {
                break;
            }
            let changes = polisher.correct_guess(model.sides(), scaling, noise);
            if knob!("DEBUG", 0.0) > 0.0 {
                eprintln!("    polish: {changes} changes, s{}", stepper.newton.solves);
            }
            if changes == 0 {
                let mut last_error = f64::INFINITY;
                loop {
                    if offer(model, watch, polisher.at.x(), &polisher.multipliers, true, candidate, best)? {
                        return Ok(true);
                    }
                    let error = candidate.certificate.error();
                    if !(error < 0.5 * last_error)
                        || !polisher.solve_again(model, stepper, scaling)
                        || polisher.correct_guess(model.sides(), scaling, noise) > 0
                    {
                        return Ok(false);
                    }
                    last_error = error;
                }
            }
            if changes >= last_changes || changes as f64 > knob!("MAXCHANGES", 20.0) {
                break;
            }
            last_changes = changes;
        }
        Ok(false)
    }

    /// Where there is no optimum, the iterates run off along its proof. Their last change shows it the more clearly.
    fn disprove(&mut self, model: &mut dyn Model<T>) -> Option<End> {
        let (iterate, scaling) = (&self.iterate, &self.scaling);
        let (dx, dy) = self.stepper.direction.xy.split_at(iterate.variables());
        if looks_infeasible(iterate) && [iterate.y(), dy].iter().any(|y| model.refute(iterate.x(), y, scaling)) {
            Some(End::Infeasible)
        } else {
            (looks_unbounded(iterate) && [dx, iterate.x()].iter().any(|d| model.find_ray(d, scaling)))
                .then_some(End::Ray)
        }
    }

    pub fn counts(&self) -> (usize, usize) {
        (self.stepper.newton.factors, self.stepper.newton.solves)
    }
}

/// Certifies a point into `candidate`, keeps it if it is the best so far, and says whether it is the answer.
fn offer<T: Scalar>(
    model: &mut dyn Model<T>,
    watch: &mut Watch<'_, T>,
    x: &[T],
    multipliers: &[T],
    polished: bool,
    candidate: &mut Solution<T>,
    best: &mut Solution<T>,
) -> Result<bool, Error> {
    let certificate = model.certify(x, multipliers)?;
    candidate.record(certificate, model.measures(), model.sides());
    (candidate.iterations, candidate.polished) = (watch.iterations, polished);
    if knob!("DEBUG", 0.0) > 0.0 {
        eprintln!("    certificate {:.1e} {}", candidate.certificate.error(), candidate.certificate.worst());
    }
    let accepted = candidate.certificate.holds() && watch.observer.accepts(candidate);
    if accepted || candidate.certificate.error() <= best.certificate.error() {
        best.copy_from(candidate);
    }
    Ok(accepted)
}

//! Polishing: guess which constraints are active, solve as if they were equalities and the rest did not exist, and
//! correct the guess from the answer. The certificate decides whether the point is kept.

use super::direction::Linearisation;
use super::newton::{Blocks, HUGE};
use super::record::Jury;
use super::step::Stepper;
use super::{Evaluation, Iterate, Model, Scaling};
use crate::scalar::{Real, Scalar};
use crate::vector::{largest_weighted, sum, zeros};
use crate::{Error, Solution};

/// A guess is tried once the loop is this near the optimum, or sooner if no more sides than this are in doubt.
const NEAR: f64 = 1e-6;
const FEW_IN_DOUBT: f64 = 4.0;
/// A side is in doubt if a step shrank its slack and its multiplier within this factor of each other.
const CLEAR: f64 = 3.0;
/// The first guess may be tried this far from the optimum, and each later one this much nearer than the last.
const FIRST_TRY: f64 = 1e3;
const NEXT_TRY: f64 = 1e-3;
/// A guess is corrected this often at most, and only while its faults are this few and getting fewer.
const GUESSES: usize = 4;
const FEW_FAULTS: usize = 20;
/// A warm start has all the iterations to save. It may have a fault in one constraint of so many more, and their number
/// may fail to fall this often.
const WARM_GUESSES: usize = 10;
const WARM_FAULT_SHARE: usize = 20;
const WARM_SETBACKS: usize = 2;
/// Without the barrier's diagonal a degenerate system needs this much more regularisation.
const MORE_SHIFT: f64 = 100.0;
/// Residuals are reduced to this share of the tolerance, and then by this factor for each further solve.
const THOROUGH: f64 = 1e-3;
/// In a warm start, a multiplier counts this many times its slack: the sides may have moved since.
const STICKY: f64 = 1e4;

/// When to polish.
pub(super) struct Schedule {
    enabled: bool,
    /// The distance from the optimum within which a point that is not certified may be polished.
    within: f64,
}

impl Schedule {
    /// A curved problem is polished only at its end, since polishing moves its Newton system.
    pub fn new<T: Scalar>(jury: &Jury<'_, '_, T>) -> Self {
        Self { enabled: jury.watch.settings.polish, within: if jury.model.is_curved() { -1.0 } else { FIRST_TRY } }
    }

    pub fn is_due<T: Scalar>(
        &mut self,
        iterate: &Iterate<T>,
        stepper: &Stepper<T>,
        distance: f64,
        certified: bool,
    ) -> bool {
        let in_doubt = || {
            let doubt = |s: T, z: T| if s.larger(z) < T::of(CLEAR) * s.smaller(z) { T::one() } else { T::zero() };
            let pairs = [&iterate.s[..], &stepper.linear.inverse_s, &iterate.z, &stepper.linear.inverse_z];
            sum(pairs, |[s, inverse_s, z, inverse_z]| doubt(s * inverse_s, z * inverse_z)).to_f64()
        };
        let has_stepped = stepper.lengths[0] > 0.0;
        let due = self.enabled
            && has_stepped
            && (certified || distance <= self.within && (distance <= NEAR || in_doubt() <= FEW_IN_DOUBT));
        if due {
            self.within = NEXT_TRY * distance;
        }
        due
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Idle,
    Lower,
    Upper,
    Equal,
}

#[derive(Clone, Debug)]
pub(super) struct Polisher<T> {
    statuses: Vec<Status>,
    /// Whether the system still holds the factor for these statuses, from the last solve.
    pub factored: bool,
    at: Evaluation<T>,
    multipliers: Vec<T>,
    change: Vec<T>,
}

impl<T: Scalar> Polisher<T> {
    pub fn new(variables: usize, rows: usize) -> Self {
        let (size, at) = (variables + rows, Evaluation::new(variables, rows));
        Self { statuses: vec![Status::Idle; size], factored: false, at, multipliers: zeros(size), change: zeros(size) }
    }

    fn take_point(&mut self, iterate: &Iterate<T>) {
        self.at.values.copy_from_slice(&iterate.at.values);
        self.multipliers.copy_from_slice(&iterate.multipliers);
    }

    /// A side is active if the last step shrank its slack by more than its multiplier: Tapia's indicator, which no
    /// scale affects.
    pub fn guess_from_step(&mut self, iterate: &Iterate<T>, last: &Linearisation<T>) {
        let Iterate { sides, s, z, .. } = iterate;
        self.take_point(iterate);
        self.factored = false;
        self.statuses.fill(Status::Idle);
        for (side, &k) in sides.constraints.iter().enumerate() {
            let (k, sign) = (k as usize, sides.signs[side]);
            if s[side] * last.inverse_s[side] < z[side] * last.inverse_z[side] && sign * self.multipliers[k] > T::zero()
            {
                self.statuses[k] = if sign > T::zero() { Status::Upper } else { Status::Lower };
            }
        }
        sides.fixed.iter().chain(&sides.equalities).for_each(|&(k, _)| self.statuses[k] = Status::Equal);
    }

    /// A side is active if its multiplier outweighs its slack.
    pub fn guess_from_point(
        &mut self,
        iterate: &Iterate<T>,
        (lower, upper): (&[T], &[T]),
        scaling: &Scaling<T>,
        [primal, dual]: [f64; 2],
    ) {
        self.take_point(iterate);
        for (k, status) in self.statuses.iter_mut().enumerate() {
            let [multiplier, value, unit] = [self.multipliers[k], self.at.values[k], scaling.units[k]].map(T::to_f64);
            let pushed = value + STICKY * multiplier * unit * unit * primal / dual;
            let guess = match () {
                () if lower[k] == upper[k] => Status::Equal,
                () if multiplier > 0.0 && pushed > upper[k].to_f64() => Status::Upper,
                () if multiplier < 0.0 && pushed < lower[k].to_f64() => Status::Lower,
                () => Status::Idle,
            };
            self.factored &= std::mem::replace(status, guess) == guess;
        }
    }

    /// Polishes from the guess, and says whether that gave the answer. `extents` are the sizes of the values and of
    /// the multipliers, and a `warm` guess is that of a warm start.
    pub fn polish(
        &mut self,
        jury: &mut Jury<'_, '_, T>,
        linear: &mut Linearisation<T>,
        scaling: &Scaling<T>,
        extents: [f64; 2],
        warm: bool,
        candidate: &mut Solution<T>,
    ) -> Result<bool, Error> {
        let accuracy = (THOROUGH * jury.watch.settings.tolerance.for_proofs()).max(10.0 * T::ROUNDOFF);
        let noise @ [primal, dual] = extents.map(|size| size * accuracy);
        let (guesses, mut setbacks, mut faults) = match warm {
            true => (WARM_GUESSES, WARM_SETBACKS, FEW_FAULTS + self.statuses.len() / WARM_FAULT_SHARE),
            false => (GUESSES, 0, FEW_FAULTS + 1),
        };
        for guess in 0..guesses {
            if !self.factor(jury.model, linear, scaling, extents) {
                break;
            }
            // A warm guess is often wrong, which a solve shows before it is refined.
            let rough = if warm { self.try_guess(jury.model, linear, scaling, None, noise) } else { Some(0) };
            let found = match rough {
                Some(0) => self.try_guess(jury.model, linear, scaling, Some([dual, primal]), noise),
                wrong => wrong,
            };
            match found {
                Some(0) => return self.finish(jury, linear, scaling, noise, candidate),
                Some(fewer) if fewer < faults => faults = fewer,
                Some(_) if guess > 0 && setbacks > 0 => setbacks -= 1,
                _ => break,
            }
        }
        Ok(false)
    }

    /// Steps to the optimum on the guess, and corrects the guess. Answers with the number of its faults.
    fn try_guess(
        &mut self,
        model: &mut dyn Model<T>,
        linear: &mut Linearisation<T>,
        scaling: &Scaling<T>,
        allowed: Option<Blocks>,
        noise: [f64; 2],
    ) -> Option<usize> {
        let at = &self.at;
        self.set_rhs(model, &mut linear.rhs, |j| at.gradient[j] + at.pull[j], |k, side| at.values[k] - side);
        self.step(model, linear, scaling, allowed).then(|| self.correct_guess(model.sides(), scaling, noise))
    }

    /// Offers the point, and refines it while that pays from the certificate's residuals, which are the more accurate.
    fn finish(
        &mut self,
        jury: &mut Jury<'_, '_, T>,
        linear: &mut Linearisation<T>,
        scaling: &Scaling<T>,
        noise: [f64; 2],
        candidate: &mut Solution<T>,
    ) -> Result<bool, Error> {
        let (n, mut last_error) = (self.at.gradient.len(), f64::INFINITY);
        while !jury.offer(self.at.x(), &self.multipliers, true, candidate)? {
            let (error, measures) = (candidate.certificate.error(), jury.model.measures());
            self.set_rhs(jury.model, &mut linear.rhs, |j| measures.stationarity[j], |k, side| measures.excess(k, side));
            let (top, bottom) = linear.rhs.split_at(n);
            let sizes = [largest_weighted(top, &scaling.units), largest_weighted(bottom, &scaling.inverses[n..])];
            let goes_on = error < 0.5 * last_error
                && self.step(jury.model, linear, scaling, Some(sizes.map(|size| THOROUGH * size)))
                && self.correct_guess(jury.model.sides(), scaling, noise) == 0;
            if !goes_on {
                return Ok(false);
            }
            last_error = error;
        }
        Ok(true)
    }

    fn active_side(&self, k: usize, (lower, upper): (&[T], &[T])) -> Option<T> {
        match self.statuses[k] {
            Status::Idle => None,
            Status::Lower => Some(lower[k]),
            Status::Upper | Status::Equal => Some(upper[k]),
        }
    }

    /// Pins the variables at their active bounds, switches the idle rows off, and factors what is left.
    fn factor(
        &mut self,
        model: &mut dyn Model<T>,
        linear: &mut Linearisation<T>,
        scaling: &Scaling<T>,
        extents: [f64; 2],
    ) -> bool {
        let (n, [primal, dual], sides) = (self.at.gradient.len(), extents, model.sides());
        let (stiff, loose) = (T::of(HUGE * dual / primal), T::of(HUGE * primal / dual));
        for (k, entry) in linear.newton.diagonal.iter_mut().enumerate() {
            *entry = match (self.active_side(k, sides), k < n) {
                (Some(side), true) => {
                    self.at.values[k] = side;
                    stiff * scaling.inverses[k] * scaling.inverses[k]
                }
                (None, false) => {
                    self.multipliers[k] = T::zero();
                    loose * scaling.units[k] * scaling.units[k]
                }
                _ => T::zero(),
            };
        }
        let shifts = linear.accuracy.shifts(extents).map(|shift| MORE_SHIFT * shift);
        model.evaluate(&self.multipliers[n..], &mut self.at).is_ok()
            && (std::mem::take(&mut self.factored) || linear.newton.factor(model.system(), scaling, shifts))
    }

    /// The right-hand side that removes the `slope` of each free variable and the `excess` of each active row.
    fn set_rhs(&self, model: &dyn Model<T>, rhs: &mut [T], slope: impl Fn(usize) -> T, excess: impl Fn(usize, T) -> T) {
        let (n, sides) = (self.at.gradient.len(), model.sides());
        for (k, rhs) in rhs.iter_mut().enumerate() {
            *rhs = match (self.active_side(k, sides), k < n) {
                (None, true) => -slope(k),
                (Some(side), false) => -excess(k, side),
                _ => T::zero(),
            };
        }
    }

    /// Takes Newton's whole step, and gives each active bound the multiplier that balances its variable.
    fn step(
        &mut self,
        model: &mut dyn Model<T>,
        linear: &mut Linearisation<T>,
        scaling: &Scaling<T>,
        allowed: Option<Blocks>,
    ) -> bool {
        let n = self.at.gradient.len();
        self.change.copy_from_slice(&linear.rhs);
        model.system().solve(&mut self.change);
        if let Some(allowed) = allowed {
            linear.newton.refine(model.system(), scaling, allowed, &linear.rhs, &mut self.change);
        }
        for (k, (&status, &change)) in self.statuses.iter().zip(&self.change).enumerate() {
            match (status == Status::Idle, k < n) {
                (true, true) => self.at.values[k] += change,
                (false, false) => self.multipliers[k] += change,
                _ => {}
            }
        }
        let evaluated = model.evaluate(&self.multipliers[n..], &mut self.at).is_ok();
        for (j, &status) in self.statuses[..n].iter().enumerate() {
            self.multipliers[j] =
                if status == Status::Idle { T::zero() } else { -(self.at.gradient[j] + self.at.pull[j]) };
        }
        evaluated && self.at.objective.is_finite()
    }

    /// Frees each side that pulls the wrong way and takes in each that is violated, where that is by more than
    /// `noise` in natural units. Returns how many there were. Smaller faults are only clipped.
    fn correct_guess(&mut self, (lower, upper): (&[T], &[T]), scaling: &Scaling<T>, noise: [f64; 2]) -> usize {
        let ([primal, dual], n, mut faults) = (noise.map(T::of), self.at.gradient.len(), 0);
        for (k, status) in self.statuses.iter_mut().enumerate() {
            let (value, multiplier, before) = (self.at.values[k], self.multipliers[k], *status);
            if before == Status::Idle {
                let nearest = value.within(lower[k], upper[k]);
                if (value - nearest).abs() > primal * scaling.units[k] {
                    *status = if value > nearest { Status::Upper } else { Status::Lower };
                } else if k < n {
                    self.at.values[k] = nearest;
                }
            } else if before != Status::Equal && (multiplier > T::zero()) != (before == Status::Upper) {
                self.multipliers[k] = T::zero();
                if multiplier.abs() > dual * scaling.inverses[k] {
                    *status = Status::Idle;
                }
            }
            faults += usize::from(*status != before);
        }
        faults
    }
}

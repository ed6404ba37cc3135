//! Polishing: guess which constraints are active, solve as if they were equalities and the rest did not exist, and
//! correct the guess from the answer. The certificate decides whether the point is kept.

use super::newton::HUGE;
use super::step::Stepper;
use super::{Evaluation, Iterate, Model, Scaling, knob};
use crate::scalar::{Real, Scalar};
use crate::vector::{largest_weighted, zeros};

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
    pub at: Evaluation<T>,
    pub multipliers: Vec<T>,
    change: Vec<T>,
}

impl<T: Scalar> Polisher<T> {
    pub fn new(variables: usize, rows: usize) -> Self {
        let size = variables + rows;
        Self {
            statuses: vec![Status::Idle; size],
            at: Evaluation::new(variables, rows),
            multipliers: zeros(size),
            change: zeros(size),
        }
    }

    /// Starts from an iterate. A side is active if the last step shrank its slack by more than its multiplier:
    /// Tapia's indicator, which no scale affects.
    pub fn guess_from_step(&mut self, iterate: &Iterate<T>, stepper: &Stepper<T>) {
        let Iterate { sides, s, z, .. } = iterate;
        self.at.values.copy_from_slice(&iterate.at.values);
        self.multipliers.copy_from_slice(&iterate.multipliers);
        self.statuses.fill(Status::Idle);
        for (side, &k) in sides.constraints.iter().enumerate() {
            let (k, sign) = (k as usize, sides.signs[side]);
            if s[side] * stepper.inverse_s[side] < z[side] * stepper.inverse_z[side]
                && sign * self.multipliers[k] > T::zero()
            {
                self.statuses[k] = if sign > T::zero() { Status::Upper } else { Status::Lower };
            }
        }
        sides.fixed.iter().chain(&sides.equalities).for_each(|&(k, _)| self.statuses[k] = Status::Equal);
    }

    /// Starts from the point in `at` and `multipliers`, whose values are known. A side is active if its multiplier
    /// outweighs its slack.
    pub fn guess_from_point(&mut self, (lower, upper): (&[T], &[T]), scaling: &Scaling<T>, [primal, dual]: [f64; 2]) {
        for (k, status) in self.statuses.iter_mut().enumerate() {
            let (multiplier, value, unit) =
                (self.multipliers[k].to_f64(), self.at.values[k].to_f64(), scaling.units[k].to_f64());
            // Sides move between solves, so a slack counts only against a multiplier that is next to nothing.
            let reach = multiplier * unit * unit * primal / dual * knob!("WARMREACH", 1e4);
            *status = match () {
                () if lower[k] == upper[k] => Status::Equal,
                () if multiplier > 0.0 && value + reach > upper[k].to_f64() => Status::Upper,
                () if multiplier < 0.0 && value + reach < lower[k].to_f64() => Status::Lower,
                () => Status::Idle,
            };
        }
    }

    fn side(&self, k: usize, (lower, upper): (&[T], &[T])) -> Option<T> {
        match self.statuses[k] {
            Status::Idle => None,
            Status::Lower => Some(lower[k]),
            Status::Upper | Status::Equal => Some(upper[k]),
        }
    }

    /// Moves to the optimum of the guess, and says whether that could be computed. `extents` are the sizes of the
    /// values and the multipliers, and `accuracy` is the residual to reach beside them.
    pub fn solve(
        &mut self,
        model: &mut dyn Model<T>,
        stepper: &mut Stepper<T>,
        scaling: &Scaling<T>,
        extents: [f64; 2],
        accuracy: f64,
    ) -> bool {
        let (n, [primal, dual]) = (self.at.gradient.len(), extents);
        let (stiff, loose) = (T::of(HUGE * dual / primal), T::of(HUGE * primal / dual));
        for k in 0..self.statuses.len() {
            let (unit, scale) = (scaling.units[k], scaling.inverses[k]);
            stepper.newton.diagonal[k] = match (self.side(k, model.sides()), k < n) {
                (Some(side), true) => {
                    self.at.values[k] = side;
                    stiff * scale * scale
                }
                (None, false) => {
                    self.multipliers[k] = T::zero();
                    loose * unit * unit
                }
                _ => T::zero(),
            };
        }
        if model.evaluate(&self.multipliers[n..], &mut self.at).is_err() {
            return false;
        }
        let shifts = stepper.shifts(extents).map(|shift| shift * knob!("PSHIFT", 100.0));
        if !stepper.newton.factor(model.system(), scaling, shifts, Some((self.at.x(), &self.multipliers[n..], extents)))
        {
            return false;
        }
        for (k, rhs) in stepper.rhs.iter_mut().enumerate() {
            *rhs = match (self.side(k, model.sides()), k < n) {
                (None, true) => -(self.at.gradient[k] + self.at.pull[k]),
                (Some(side), false) => side - self.at.values[k],
                _ => T::zero(),
            };
        }
        self.take_step(model, stepper, scaling, [accuracy * dual, accuracy * primal])
    }

    /// One more step with the same factor, from the residuals of the last certificate, which are the more accurate.
    pub fn solve_again(&mut self, model: &mut dyn Model<T>, stepper: &mut Stepper<T>, scaling: &Scaling<T>) -> bool {
        let (n, measures) = (self.at.gradient.len(), model.measures());
        for (k, rhs) in stepper.rhs.iter_mut().enumerate() {
            *rhs = match (self.side(k, model.sides()), k < n) {
                (None, true) => -measures.stationarity[k],
                (Some(side), false) => -measures.excess(k, side),
                _ => T::zero(),
            };
        }
        let sizes = [
            largest_weighted(&stepper.rhs[..n], &scaling.units),
            largest_weighted(&stepper.rhs[n..], &scaling.inverses[n..]),
        ];
        self.take_step(model, stepper, scaling, sizes.map(|size| size * 1e-3))
    }

    fn take_step(
        &mut self,
        model: &mut dyn Model<T>,
        stepper: &mut Stepper<T>,
        scaling: &Scaling<T>,
        allowed: [f64; 2],
    ) -> bool {
        let n = self.at.gradient.len();
        stepper.newton.solve(model.system(), &stepper.rhs, &mut self.change);
        stepper.newton.refine(model.system(), scaling, allowed, &stepper.rhs, &mut self.change);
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
    pub fn correct_guess(&mut self, (lower, upper): (&[T], &[T]), scaling: &Scaling<T>, noise: [f64; 2]) -> usize {
        let ([primal, dual], n, mut changes) = (noise.map(T::of), self.at.gradient.len(), 0);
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
            changes += usize::from(*status != before);
        }
        changes
    }
}

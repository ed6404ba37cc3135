//! How far one side or one cost can move while the active set stays.
//!
//! On one active set, the solution of a QP is linear in its sides and costs. So the range ends where the forward
//! derivative takes an idle constraint to its side, or an active one's multiplier to zero.

use super::activity::Point;
use super::{ACCURATE, Cause, Derivative};
use crate::certificate::Side;
use crate::error::Error;
use crate::problem::Place;

/// A rate under this share of the largest is the rounding of a zero, and ends no range.
const AT_REST: f64 = 1e-12;

/// The values of one side or cost at which the same constraints stay active. Its ends may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Range {
    /// The least value.
    pub lower: f64,
    /// The value that it has now.
    pub value: f64,
    /// The greatest value.
    pub upper: f64,
    /// Whether the active set must change beyond each end. If the point or the multipliers that end it are not unique, the
    /// range still holds, but another choice of them might go further.
    pub is_widest: bool,
}

/// How far a change can go down and up, and whether no other choice of the solution could go further.
struct Reach([f64; 2], bool);

impl Derivative {
    /// The range of one side of a [`Row`](Place::Row) or a [`Bound`](Place::Bound). An equality's sides move together.
    ///
    /// Within it, the multiplier of a linear program stays the same, and that of a QP changes linearly.
    ///
    /// # Errors
    ///
    /// If the problem is no QP, the derivative is smoothed or inaccurate, or there is no such constraint.
    pub fn side_range(&mut self, place: Place, side: Side) -> Result<Range, Error> {
        let (n, size) = (self.ranged_variables()?, self.point.values.len());
        let k = match place {
            Place::Bound(j) if j < n => j,
            Place::Row(i) if i < size - n => n + i,
            _ => return Err(Error::NoDerivative { cause: "the problem has no such row or bound" }),
        };
        let (qp, activity, is_upper) = (&self.linearised.qp, &self.linearised.activity, side == Side::Upper);
        let (value, is_equality) = (if is_upper { qp.upper[k] } else { qp.lower[k] }, qp.lower[k] == qp.upper[k]);
        let (now, other) = (self.point.values[k], if is_upper { qp.lower[k] } else { qp.upper[k] });
        if !(is_equality || (activity.is_held(k) && activity.upper_shares[k] == f64::from(is_upper))) {
            let (lower, upper) = if is_upper { (now, f64::INFINITY) } else { (f64::NEG_INFINITY, now) };
            return Ok(Range { lower, value, upper, is_widest: self.degeneracy.flat.is_empty() });
        } else if self.degeneracy.is_redundant(k) {
            return Ok(Reach([0.0; 2], true).around(value));
        }
        let mut sides = vec![0.0; size];
        sides[k] = 1.0;
        let range = self.reach_of(&vec![0.0; n], &sides).around(value);
        Ok(match is_upper {
            _ if is_equality => range,
            true => Range { lower: range.lower.max(other), ..range },
            false => Range { upper: range.upper.min(other), ..range },
        })
    }

    /// The range of one entry of q, in the objective's own sense. Within it, the x of a linear program stays the same.
    ///
    /// # Errors
    ///
    /// As [`side_range`](Self::side_range).
    pub fn cost_range(&mut self, variable: usize) -> Result<Range, Error> {
        let (n, size) = (self.ranged_variables()?, self.point.values.len());
        let cost = self.linearised.qp.linear.get(variable).map(|cost| self.sense * cost + 0.0);
        let cost = cost.ok_or(Error::NoDerivative { cause: "the problem has no such variable" })?;
        let reach = if self.linearised.activity.is_held(variable) {
            // Only its own multiplier moves.
            let mut reach = Reach([f64::INFINITY; 2], true);
            self.limit_by_multiplier(&mut reach, variable, -self.sense);
            reach
        } else if self.degeneracy.flat.binary_search(&variable).is_ok() {
            Reach([0.0; 2], true)
        } else {
            let mut slopes = vec![0.0; n];
            slopes[variable] = -self.sense;
            self.reach_of(&slopes, &vec![0.0; size])
        };
        Ok(reach.around(cost))
    }

    fn ranged_variables(&self) -> Result<usize, Error> {
        let is_inaccurate = self.doubts.iter().any(|doubt| doubt.cause() == Cause::Inaccurate);
        match self.not_polyhedral.or(is_inaccurate.then_some("the KKT conditions were not solved accurately enough")) {
            Some(cause) => Err(Error::NoDerivative { cause }),
            None => Ok(self.stated.variables),
        }
    }

    fn reach_of(&mut self, slopes: &[f64], sides: &[f64]) -> Reach {
        let response = self.linearised.respond(slopes, sides, 0.0);
        if response.residual > ACCURATE {
            return Reach([0.0; 2], false);
        }
        let (linearised, Point { values, multipliers }) = (&self.linearised, &response.change);
        let (qp, units, [of_values, of_multipliers]) =
            (&linearised.qp, &linearised.units, linearised.sizes(&response.change));
        let least = AT_REST * of_values.max(of_multipliers);
        let mut reach = Reach([f64::INFINITY; 2], true);
        for (k, (&rate, &force)) in values.iter().zip(multipliers).enumerate() {
            if !linearised.activity.is_held(k) && units.of_value(k, rate) > least {
                let room = [self.point.values[k] - qp.lower[k], qp.upper[k] - self.point.values[k]];
                reach.limit(room, rate);
                reach.1 &= self.degeneracy.flat.is_empty();
            } else if linearised.activity.is_held(k) && units.of_multiplier(k, force) * linearised.compliance() > least
            {
                self.limit_by_multiplier(&mut reach, k, force);
            }
        }
        reach
    }

    fn limit_by_multiplier(&self, reach: &mut Reach, k: usize, rate: f64) {
        let (qp, multiplier) = (&self.linearised.qp, self.point.multipliers[k]);
        if qp.lower[k] != qp.upper[k] {
            let is_upper = self.linearised.activity.upper_shares[k] == 1.0;
            reach.limit(if is_upper { [multiplier, f64::INFINITY] } else { [f64::INFINITY, -multiplier] }, rate);
            reach.1 &= !self.degeneracy.is_redundant(k);
        }
    }
}

impl Reach {
    /// Minds a number that changes at this rate, and has this room to fall and to rise.
    fn limit(&mut self, mut room: [f64; 2], rate: f64) {
        if rate < 0.0 {
            room.reverse();
        }
        self.0 = [0, 1].map(|way| self.0[way].min(room[way].max(0.0) / rate.abs()));
    }

    fn around(&self, value: f64) -> Range {
        Range { lower: value - self.0[0], value, upper: value + self.0[1], is_widest: self.1 }
    }
}

//! The first iterate: cold from two least-squares solves (after Mehrotra, 1992), or warm from an earlier answer.

use super::newton::HUGE;
use super::step::Stepper;
use super::{Iterate, Model, Scaling, knob};
use crate::Error;
use crate::scalar::{Real, Scalar};
use crate::vector::{add_scaled, dot, largest, largest_weighted, peak, sum, update};

impl<T: Scalar> Stepper<T> {
    /// Sets x to the point nearest the origin and the sides that satisfies the equalities, and the multipliers to
    /// the least that balance the gradient there.
    pub fn start_cold(
        &mut self,
        iterate: &mut Iterate<T>,
        model: &mut dyn Model<T>,
        scaling: &Scaling<T>,
    ) -> Result<(), Error> {
        let n = iterate.variables();
        let stiffness = scaling.curvature * knob!("STIFF", 0.3);
        let (lower, upper) = model.sides();
        let (anchors, diagonal) = (&mut iterate.at.values, &mut self.newton.diagonal);
        update(anchors, [lower, upper], |_, [lower, upper]| T::zero().within(lower, upper));
        for (k, entry) in diagonal.iter_mut().enumerate() {
            let weight = match (lower[k] == upper[k], lower[k].is_finite() || upper[k].is_finite()) {
                (true, _) => HUGE,
                (false, true) => 1.0,
                (false, false) if k < n => knob!("FREE", 1e-3),
                (false, false) => 1.0 / HUGE,
            };
            let weight = T::of(weight * stiffness) * scaling.inverses[k] * scaling.inverses[k];
            *entry = if k < n { weight } else { weight.recip() };
        }
        update(&mut self.rhs[..n], [anchors, diagonal], |_, [anchor, weight]| anchor * weight);
        self.rhs[n..].copy_from_slice(&anchors[n..]);
        iterate.multipliers.fill(T::zero());

        let shift = knob!("STARTSHIFT", 1e-8);
        if self.newton.factor(model.system(), scaling, [shift * stiffness, shift / stiffness], None) {
            self.newton.solve(model.system(), &self.rhs, &mut iterate.at.values);
            model.evaluate(&iterate.multipliers[n..], &mut iterate.at)?;
            update(&mut self.rhs[..n], [&iterate.at.gradient], |_, [gradient]| -gradient);
            self.rhs[n..].fill(T::zero());
            let change = &mut self.direction.xy;
            self.newton.solve(model.system(), &self.rhs, change);
            update(&mut iterate.multipliers[..n], [change, &self.newton.diagonal], |_, [dx, weight]| dx * weight);
            iterate.multipliers[n..].copy_from_slice(&change[n..]);

            // Along that change the objective's curvature, where it has any, tells how far x should go.
            let (hx, rest) = (&mut iterate.stationarity, &mut self.rhs);
            let (pull, jx) = rest.split_at_mut(n);
            model.system().multiply(&change[..n], &change[n..], hx, jx, pull);
            let (curvature, descent) = (dot(hx, change).to_f64(), -dot(&iterate.at.gradient, change).to_f64());
            let share = if descent > 0.0 { (knob!("CURVE", 0.0) * curvature / descent).clamp(0.0, 1.0) } else { 0.0 };
            add_scaled(&mut iterate.at.values[..n], T::of(share), change);
            add_scaled(&mut iterate.at.values[n..], T::of(share), jx);
            change.fill(T::zero());
        }
        if !sum([&iterate.at.values, &iterate.multipliers], |[value, multiplier]| value + multiplier).is_finite() {
            iterate.at.values.fill(T::zero());
            iterate.multipliers.fill(T::zero());
        }
        self.read_pairs(iterate, scaling);
        self.shift_pairs(iterate);
        Ok(())
    }

    /// Sets s and z, in natural units and of any sign, from the values and the multipliers.
    fn read_pairs(&mut self, iterate: &mut Iterate<T>, scaling: &Scaling<T>) {
        let Iterate { sides, at, multipliers, s, z, side_scales, .. } = iterate;
        sides.gather(&at.values, s);
        update(s, [&sides.signs, &sides.limits, side_scales], |value, [sign, limit, scale]| {
            (limit - sign * value) * scale
        });
        sides.gather(multipliers, z);
        update(z, [&sides.signs, side_scales], |multiplier, [sign, scale]| sign * multiplier / scale);

        let positive = |size: f64| (size > 0.0).then_some(size);
        let gradient = largest_weighted(&at.gradient, &scaling.units);
        let dual = positive(largest_weighted(multipliers, &scaling.units).max(gradient));
        let values = largest_weighted(&at.values, &scaling.inverses).max(peak([s], |[s]| -s).to_f64());
        // Where the origin satisfies everything, only the distant sides tell how large x may be.
        let distant = super::scaling::geometric_mean(s).map_or(1.0, |distance| distance.min(knob!("DISTANT", 1e6)));
        let pulled = if scaling.is_linear { 0.0 } else { knob!("PULLED", 0.0) * gradient / scaling.curvature };
        let primal = if values > 1e-6 * distant { values } else { distant.max(pulled) * knob!("BIGD", 1.0) };
        self.floors = [primal, dual.unwrap_or(primal * scaling.curvature)];
    }

    /// Shifts all slacks and all multipliers until they are positive and their products alike.
    fn shift_pairs(&mut self, iterate: &mut Iterate<T>) {
        let Iterate { s, z, side_scales, .. } = iterate;
        let [primal, dual] = self.floors;
        let lift = |entries: &[T], size: f64| {
            T::of((knob!("LIFT", 1.5) * peak([entries], |[entry]| -entry).to_f64()).max(knob!("LIFTMIN", 1e-3) * size))
        };
        let (lift_s, lift_z) = (lift(s, primal), lift(z, dual));
        // A side that is far away must not set the scale for the others: its multiplier starts small instead.
        let far = T::of(knob!("FAR", 1e9) * primal);
        let near = |s: T, term: T| if s < far { term } else { T::zero() };
        let (some_s, some_z) = (T::of(primal), T::of(dual));
        let count = sum([s], |[s]| near(s, T::one())) + T::one();
        let half =
            T::of(0.5) * (some_s * some_z * T::of(1e-3) + sum([s, z], |[s, z]| near(s, (s + lift_s) * (z + lift_z))));
        let shift_s = half / (some_z * T::of(1e-3) + sum([s, z], |[s, z]| near(s, z + lift_z)));
        let shift_z = half / (some_s * T::of(1e-3) + sum([s], |[s]| near(s, s + lift_s)));
        let mu = T::of(4.0) * half / count;
        update(
            z,
            [s, side_scales],
            |z, [s, scale]| if s < far { z + lift_z + shift_z * T::of(knob!("BIGZ", 1.0)) } else { mu / s } * scale,
        );
        update(s, [side_scales], |s, [scale]| (s + lift_s + shift_s * T::of(knob!("BIGS", 1.0))) / scale);
        self.floors = self.floors.map(|size| size * knob!("FLOORS", 1e-6));
    }

    /// Takes x and the multipliers as they stand in `iterate`, and moves each pair just far enough inside that a
    /// step can mend the residuals.
    pub fn start_warm(
        &mut self,
        iterate: &mut Iterate<T>,
        model: &mut dyn Model<T>,
        scaling: &Scaling<T>,
    ) -> Result<(), Error> {
        let n = iterate.variables();
        model.evaluate(&iterate.multipliers[n..], &mut iterate.at)?;
        self.read_pairs(iterate, scaling);
        let Iterate { at, multipliers, s, z, side_scales, sides, .. } = iterate;
        let [primal, dual] = self.floors;
        let parts = [&at.gradient[..], &at.pull, multipliers, &scaling.units];
        let dual_error = peak(parts, |[gradient, pull, z, unit]| ((gradient + pull + z) * unit).abs()).to_f64() / dual;
        let misses = sides.equalities.iter().map(|&(k, side)| ((at.values[k] - side) * scaling.inverses[k]).size());
        let primal_error = misses.fold(peak([s], |[s]| -s).to_f64(), f64::max) / primal;
        let error = primal_error.max(dual_error).clamp(1e-4, 1.0) * knob!("WARM", 1.0);
        let (least_s, least_z) = (T::of(error * primal), T::of(error * dual));
        let mu = least_s * least_z;
        for ((s, z), &scale) in s.iter_mut().zip(z).zip(&*side_scales) {
            let (slack, multiplier) = (s.larger(mu / z.larger(least_z)), z.larger(mu / s.larger(least_s)));
            (*s, *z) = (slack / scale, multiplier * scale);
        }
        self.floors = self.floors.map(|size| size * knob!("FLOORS", 1e-6));
        Ok(())
    }
}

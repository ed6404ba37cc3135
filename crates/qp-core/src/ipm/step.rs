//! One step: predict, centre and correct (Mehrotra, 1992), then lengthen it with Gondzio's correctors (1996).

use super::iterate::{Sizes, per_side};
use super::newton::{Blocks, HUGE, Newton};
use super::{Direction, Iterate, Model, Scaling, knob};
use crate::scalar::{Real, Scalar};
use crate::vector::{peak, sum, update, zeros};
use crate::{Error, NewtonSystem};

#[derive(Clone, Debug)]
pub(super) struct Stepper<T> {
    pub newton: Newton<T>,
    /// The direction last taken.
    pub direction: Direction<T>,
    trial: Direction<T>,
    /// 1/s and 1/z at the iterate that the last step left.
    pub inverse_s: Vec<T>,
    pub inverse_z: Vec<T>,
    /// What each product s · z should become.
    goals: Vec<T>,
    pub rhs: Vec<T>,
    values: Vec<T>,
    /// What stationarity would be after the step, less the gradient's change, if the solve were exact.
    expected: Vec<T>,
    /// The last step's primal and dual lengths, and the residuals that it was allowed to miss by.
    pub lengths: [f64; 2],
    allowed: Blocks,
    expected_primal: f64,
    /// Whether solves are being checked and refined.
    pub careful: bool,
    pub report: [f64; 2],
    /// The least sizes of values and multipliers to reckon with, for problems whose solution is zero.
    pub floors: [f64; 2],
    pub boost: f64,
    jams: usize,
    pub needed: f64,
    pub misses: Blocks,
    pub tilt: f64,
}

impl<T: Scalar> Stepper<T> {
    pub fn new(variables: usize, rows: usize) -> Self {
        let size = variables + rows;
        Self {
            newton: Newton::new(variables, rows),
            direction: Direction::new(size),
            trial: Direction::new(size),
            inverse_s: per_side(size),
            inverse_z: per_side(size),
            goals: per_side(size),
            rhs: zeros(size),
            values: zeros(size),
            expected: zeros(variables),
            lengths: [0.0; 2],
            allowed: [0.0; 2],
            expected_primal: 0.0,
            careful: false,
            report: [0.0; 2],
            floors: [1.0; 2],
            boost: 1.0,
            jams: 0,
            needed: 0.0,
            misses: [0.0; 2],
            tilt: 1.0,
        }
    }

    /// Makes ready for a solve with this many sides.
    pub fn reset(&mut self, sides: usize) {
        let Self { direction, trial, inverse_s, inverse_z, goals, .. } = self;
        for part in [&mut direction.s, &mut direction.z, &mut trial.s, &mut trial.z, inverse_s, inverse_z, goals] {
            part.resize(sides, T::zero());
        }
        self.direction.xy.fill(T::zero());
        self.tilt = 1.0;
        (self.lengths, self.careful, self.boost) = ([0.0; 2], false, 1.0);
    }

    /// The sizes of the values and of the multipliers, kept from zero.
    pub fn extents(&self, sizes: &Sizes) -> [f64; 2] {
        [sizes.typical[0].max(self.floors[0]), sizes.typical[1].max(self.floors[1])]
    }

    /// [ρ, δ]. They follow the balance of multipliers to values, so no scale of the objective or the sides matters.
    pub fn shifts(&self, [primal, dual]: [f64; 2]) -> Blocks {
        let level = (T::ROUNDOFF / f64::ROUNDOFF).sqrt() * self.boost;
        let balance = self.tilt * dual / primal;
        [knob!("RHO", 1e-10) * level * balance, knob!("DELTA", 1e-10) * level / balance]
    }

    /// Moves `iterate` one step and evaluates it there. Answers `false`, and leaves it, if no step could be found.
    pub fn step(
        &mut self,
        iterate: &mut Iterate<T>,
        model: &mut dyn Model<T>,
        scaling: &Scaling<T>,
    ) -> Result<bool, Error> {
        let (curved, least_target) = (model.is_curved(), model.least_target(iterate));
        let system = model.system();
        if !self.factor(iterate, system, scaling) {
            return Ok(false);
        }
        self.careful |= curved || self.newton.repaired;
        self.report = [0.0; 2];
        self.misses = [0.0; 2];

        self.goals.fill(T::zero());
        self.solve(iterate, system, scaling);
        std::mem::swap(&mut self.direction, &mut self.trial);
        let reach = self.direction.reach;
        self.jams = if self.lengths[0] > 0.0 && self.lengths[0].max(self.lengths[1]) < knob!("JAM", 0.0) {
            self.jams + 1
        } else {
            0
        };
        if self.jams >= knob!("JAMS", 2.0) as usize && !curved && reach[0].min(reach[1]) < 0.1 {
            self.jams = 0;
            let share = T::of(knob!("INFLATE", 0.1));
            update(&mut iterate.s, [&self.direction.s], |s, [ds]| s + share * ds.abs());
            update(&mut iterate.z, [&self.direction.z], |z, [dz]| z + share * dz.abs());
            iterate.evaluate(model, scaling)?;
            self.lengths = [1.0; 2];
            return Ok(true);
        }
        if iterate.sides.len() > 0 {
            self.centre_and_correct(iterate, system, scaling, least_target);
            self.lengthen(iterate, system, scaling);
        }
        if !sum([&self.direction.xy], |[entry]| entry).is_finite() {
            return Ok(false);
        }

        self.lengths = self.choose_lengths(iterate);
        if knob!("SAME", 0.0) > 0.0 {
            self.lengths = [self.lengths[0].min(self.lengths[1]); 2];
        }
        if curved {
            self.lengths = [model.cut_back(iterate, &self.direction, self.lengths[0].min(self.lengths[1]))?; 2];
        }
        if self.report[0] > knob!("TILTAT", 1.0) {
            let most = knob!("TILT", 10.0);
            let limit = knob!("TILTMAX", 1e8);
            self.tilt = (self.tilt
                * ((self.misses[1] + 1e-3) / (self.misses[0] + 1e-3))
                    .powf(knob!("TILTPOW", 0.5))
                    .max(1.0 / most)
                    .min(most))
            .clamp(1.0 / limit, limit);
        }
        if self.report[1] > knob!("BOOSTAT", 1e3) {
            self.boost *= knob!("BOOST", 1.0);
        } else if self.boost > 1.0 {
            self.boost /= knob!("BOOST", 1.0).sqrt();
        }
        if self.report[0] > 0.0 && self.report[0] < knob!("RELAX", 0.1) {
            self.careful = false;
        }
        self.expect(iterate);
        iterate.advance(&self.direction, self.lengths);
        iterate.evaluate(model, scaling)?;
        self.careful |= !curved && self.missed(iterate, scaling);
        Ok(true)
    }

    /// Folds the sides into the system's diagonals, and factors it.
    fn factor(&mut self, iterate: &Iterate<T>, system: &mut dyn NewtonSystem<T>, scaling: &Scaling<T>) -> bool {
        let (n, sides, sizes) = (iterate.variables(), &iterate.sides, &iterate.sizes);
        let [primal, dual] = self.extents(sizes);
        update(&mut self.inverse_s, [&iterate.s], |_, [s]| s.recip());
        update(&mut self.inverse_z, [&iterate.z], |_, [z]| z.recip());
        update(&mut self.goals, [&iterate.z, &self.inverse_s], |_, [z, inverse_s]| z * inverse_s);
        let diagonal = &mut self.newton.diagonal;
        diagonal.fill(T::zero());
        sides.scatter(&self.goals, diagonal);
        let (stiff, slack) = (T::of(HUGE * dual / primal), T::of(dual / primal / HUGE));
        update(&mut diagonal[n..], [&scaling.inverses[n..]], |weight, [scale]| {
            (weight + slack * scale * scale).recip()
        });
        sides.equalities.iter().for_each(|&(k, _)| diagonal[k] = T::zero());
        sides.fixed.iter().for_each(|&(j, _)| diagonal[j] = stiff * scaling.inverses[j] * scaling.inverses[j]);

        // A solve may miss by a share of the residual that it removes, or by what would not disturb the products.
        let rounding = knob!("FLOOR", 100.0) * T::ROUNDOFF;
        let (share, eta) = (knob!("SHARE", 0.1), knob!("ETA", 30.0));
        self.allowed = [
            (share * sizes.dual_residual).max(eta * sizes.mu / primal).max(rounding * dual),
            (share * sizes.primal_residual).max(eta * sizes.mu / dual).max(rounding * primal),
        ];
        let shifts = self.shifts([primal, dual]);
        self.newton.factor(system, scaling, shifts, Some((iterate.x(), iterate.y(), [primal, dual])))
    }

    /// Sets `trial` to the Newton direction that removes the residuals and takes the products to their goals.
    fn solve(&mut self, iterate: &Iterate<T>, system: &mut dyn NewtonSystem<T>, scaling: &Scaling<T>) {
        let Iterate { sides, z, side_residuals, stationarity, .. } = iterate;
        let (n, trial) = (iterate.variables(), &mut self.trial);
        // The change of z if the constraints' values stood still.
        update(&mut trial.z, [z, side_residuals, &self.goals, &self.inverse_s], |_, [z, residual, goal, inverse_s]| {
            (z * residual + goal) * inverse_s - z
        });
        self.rhs.fill(T::zero());
        sides.scatter_signed(&trial.z, &mut self.rhs);
        update(&mut self.rhs[..n], [stationarity], |change, [residual]| -residual - change);
        update(&mut self.rhs[n..], [&self.newton.diagonal[n..]], |change, [dz]| -change * dz);
        sides
            .equalities
            .iter()
            .zip(&iterate.equality_residuals)
            .for_each(|(&(k, _), &residual)| self.rhs[k] = -residual);

        self.newton.solve(system, &self.rhs, &mut trial.xy);
        if self.careful {
            let [before, after] = self.newton.refine(system, scaling, self.allowed, &self.rhs, &mut trial.xy);
            self.report = [self.report[0].max(before[0]).max(before[1]), self.report[1].max(after[0]).max(after[1])];
            self.misses = [0, 1].map(|b| {
                self.misses[b].max(before[b]).max(if after[b] > 1.0 { knob!("AFTER", 100.0) * after[b] } else { 0.0 })
            });
        }

        self.values[..n].copy_from_slice(&trial.xy[..n]);
        let rows = [&trial.xy[n..], &self.newton.diagonal[n..], &self.rhs[n..]];
        update(&mut self.values[n..], rows, |_, [dy, dz, rhs]| dy * dz + rhs);
        sides.gather(&self.values, &mut trial.s);
        update(&mut trial.z, [&trial.s, &sides.signs, z, &self.inverse_s], |dz, [dv, sign, z, inverse_s]| {
            dz + z * inverse_s * sign * dv
        });
        update(&mut trial.s, [&sides.signs, side_residuals], |dv, [sign, residual]| -residual - sign * dv);
        let reach = |change: &[T], inverse: &[T]| peak([change, inverse], |[d, inverse]| -d * inverse).to_f64().recip();
        trial.reach = [reach(&trial.s, &self.inverse_s), reach(&trial.z, &self.inverse_z)];
    }

    /// How many sides the last step left in doubt: it shrank their slack and their multiplier about alike.
    pub fn undecided(&self, iterate: &Iterate<T>) -> f64 {
        let clear = T::of(knob!("CLEAR", 3.0));
        let doubt = |s: T, z: T| if s.larger(z) < clear * s.smaller(z) { T::one() } else { T::zero() };
        let pairs = [&iterate.s[..], &self.inverse_s, &iterate.z, &self.inverse_z];
        sum(pairs, |[s, inverse_s, z, inverse_z]| doubt(s * inverse_s, z * inverse_z)).to_f64()
    }

    /// The mean product after these primal and dual steps along the direction.
    fn mu_after(&self, iterate: &Iterate<T>, lengths: [f64; 2]) -> f64 {
        let ([primal, dual], Direction { s: ds, z: dz, .. }) = (lengths.map(T::of), &self.direction);
        let total = sum([&iterate.s, ds, &iterate.z, dz], |[s, ds, z, dz]| (s + primal * ds) * (z + dual * dz));
        total.to_f64() / iterate.sides.len() as f64
    }

    /// The further the predictor got, the less centring is needed; its products tell the second-order term.
    fn centre_and_correct(
        &mut self,
        iterate: &Iterate<T>,
        system: &mut dyn NewtonSystem<T>,
        scaling: &Scaling<T>,
        least_target: f64,
    ) {
        let lengths = self.direction.reach.map(|reach| reach.min(1.0));
        let fall = (self.mu_after(iterate, lengths) / iterate.sizes.mu).clamp(0.0, 1.0);
        let target = fall.powf(knob!("POWER", 3.0)).min(knob!("SIGMAX", 1.0)) * iterate.sizes.mu;
        let target = target.max(least_target);
        let sizes = &iterate.sizes;
        let lag = (sizes.gap - sizes.complementarity).abs() / iterate.sides.len() as f64;
        let target =
            target.max((if self.report[1] > 1.0 { knob!("LAG", 0.5) } else { 0.0 } * lag).min(0.5 * sizes.mu)).max(
                (knob!("MUFLOOR", 1.0) * T::ROUNDOFF * self.extents(sizes).iter().product::<f64>())
                    .min(sizes.mu)
                    .min(self.needed),
            );
        // After a short predictor, the full step's products say little about the step that will be taken.
        let trust = T::of((lengths[0].min(lengths[1]) * knob!("TRUST", 3.0)).min(1.0));
        let goal = T::of(target);
        update(&mut self.goals, [&self.direction.s, &self.direction.z], |_, [ds, dz]| goal - trust * ds * dz);
        self.solve(iterate, system, scaling);
        std::mem::swap(&mut self.direction, &mut self.trial);
        self.direction.target = target;
    }

    /// Aims further, and corrects only the products that would then be far from the target.
    fn lengthen(&mut self, iterate: &Iterate<T>, system: &mut dyn NewtonSystem<T>, scaling: &Scaling<T>) {
        let correctors = (knob!("GBASE", 0.0) + system.solves_per_factor().log2() * knob!("GSLOPE", 1.0))
            .clamp(0.0, knob!("GMAX", 5.0)) as usize;
        let blocked = self.direction.reach[0].min(self.direction.reach[1]) < knob!("BLOCKED", 0.3);
        for _ in 0..correctors.max(if blocked { knob!("GBLOCKED", 2.0) as usize } else { 0 }) {
            let lengths = self.direction.reach.map(|reach| reach.min(1.0));
            if lengths[0].min(lengths[1]) >= knob!("GENOUGH", 0.9) {
                break;
            }
            let aims = lengths.map(|length| (knob!("GMUL", 1.5) * length + knob!("GADD", 0.3)).min(1.0));
            let target = self.direction.target.max(knob!("GMU", 0.0) * self.mu_after(iterate, lengths));
            let ([primal, dual], low, high) =
                (aims.map(T::of), T::of(knob!("GLOW", 0.1) * target), T::of(knob!("GHIGH", 10.0) * target));
            let point = [&iterate.s[..], &self.direction.s, &iterate.z, &self.direction.z];
            update(&mut self.goals, point, |goal, [s, ds, z, dz]| {
                let product = (s + primal * ds) * (z + dual * dz);
                goal + (product.within(low, high) - product).larger(-high)
            });
            self.solve(iterate, system, scaling);
            let reached = self.trial.reach.map(|reach| reach.min(1.0));
            let gain = (reached[0] * reached[1] / (lengths[0] * lengths[1])).sqrt();
            if gain > 1.0 {
                self.trial.target = self.direction.target;
                std::mem::swap(&mut self.direction, &mut self.trial);
            }
            if !(gain > knob!("GGAIN", 1.05)) {
                break;
            }
        }
    }

    /// Stops short of the boundary, by less the faster μ is falling.
    fn choose_lengths(&self, iterate: &Iterate<T>) -> [f64; 2] {
        if iterate.sides.len() == 0 {
            return [1.0; 2];
        }
        let reach = self.direction.reach;
        let fall = self.mu_after(iterate, reach.map(|reach| reach.min(1.0))) / iterate.sizes.mu;
        let margin = (knob!("MARGIN", 0.1) * fall).max(knob!("MARGINMIN", 1e-6)).min(knob!("MARGINMAX", 0.005));
        reach.map(|reach| (reach * (1.0 - margin)).min(1.0))
    }

    /// Notes the residuals that the step should leave. Where its two lengths differ, the gradient moves too far.
    fn expect(&mut self, iterate: &Iterate<T>) {
        let [primal, dual] = self.lengths;
        let (left, excess) = (T::of(1.0 - dual), T::of(1.0 - dual / primal));
        update(&mut self.expected, [&iterate.stationarity, &iterate.at.gradient], |_, [r, g]| left * r - excess * g);
        self.expected_primal = (1.0 - primal) * iterate.sizes.primal_residual;
    }

    /// Whether the new residuals show that the last solve missed by more than it was allowed. This check is free.
    fn missed(&mut self, iterate: &Iterate<T>, scaling: &Scaling<T>) -> bool {
        let [primal, dual] = self.lengths;
        let excess = T::of(1.0 - dual / primal);
        update(&mut self.expected, [&iterate.at.gradient], |expected, [g]| expected + excess * g);
        iterate.sides.fixed.iter().for_each(|&(j, _)| self.expected[j] = T::zero());
        let parts = [&iterate.stationarity[..], &self.expected, &scaling.units];
        let dual_miss = peak(parts, |[found, expected, unit]| ((found - expected) * unit).abs()).to_f64();
        dual_miss > dual * self.allowed[0]
            || iterate.sizes.primal_residual - self.expected_primal > primal * self.allowed[1]
    }
}

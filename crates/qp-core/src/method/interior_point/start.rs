//! The first iterate. A cold start solves two least-squares problems (after Mehrotra, 1992):
//!
//! ```text
//! x             minimises ½xᵀHx + ½‖v − (the point of the sides nearest to 0)‖², subject to the equalities
//! multipliers   are the smallest that balance the gradient there
//! ```
//!
//! A warm start takes both from an earlier answer. Either way, the cone then moves s and z inside.

use super::iterate::typical_sizes;
use super::newton::Newton;
use super::polish::{Schedule, System};
use super::progress::Progress;
use super::propose::Proposer;
use super::{InteriorPoint, Iterate, Model, Start, Status, Termination};
use crate::cone::{Block, Orthant};
use crate::equilibration::{Scaling, geometric_mean};
use crate::error::Error;
use crate::kkt::HUGE;
use crate::linalg::vector::{largest, largest_weighted, peak, sum, update};
use crate::linalg::{Real, Scalar};
use crate::method::Driver;
use crate::settings::Settings;

/// Values and multipliers count as no smaller than this share of their size at the start. A model that brings its own
/// start knows those sizes better.
const FLOOR: f64 = 1e-6;
const MODEL_FLOOR: f64 = 1e-3;
/// The weight of an inequality's distance, beside the objective's curvature. A free variable has a share of that.
const STIFFNESS: f64 = 0.3;
const FREE: f64 = 1e-3;
/// The regularisation of the two solves, which need not be accurate.
const SHIFT: f64 = 1e-8;
/// Values under this share of the sides' distances say nothing of x's size. A guess of it is at most the inverse.
const NEGLIGIBLE: f64 = 1e-6;
/// The least share of their sizes by which a warm start moves its pairs inside.
const LEAST_RETREAT: f64 = 1e-4;
/// A new centre's slacks are this share of the largest value. Larger ones only take more iterations to shrink.
const RECENTRED_SLACK: f64 = 0.1;

impl<T: Scalar> InteriorPoint<T> {
    /// Sets the first iterate. A warm start first tries the earlier answer's active set, which may solve the problem.
    pub(super) fn start(
        &mut self,
        model: &mut dyn Model<T>,
        driver: &mut dyn Driver<T>,
        start: Start,
    ) -> Result<Status, Error> {
        let Self { scaling, iterate, step, termination } = self;
        let Termination { progress, schedule, polisher, best_iterate, valley, proofs } = termination;
        let Settings { tolerance, polish, threads, .. } = *driver.settings();
        step.newton.cones.allow_threads(threads);
        // A curved problem is polished only at its end, since polishing moves its Newton system.
        (*progress, *schedule) = (Progress::new(), Schedule::new(polish && !model.is_curved()));
        best_iterate.forget();

        iterate.read_sides(model, scaling);
        let (sizes, share) = if start == Start::Warm {
            iterate.at.values.copy_from_slice(driver.evidence().best.values());
            iterate.multipliers.copy_from_slice(driver.evidence().best.multipliers());
            (warm(iterate, model, scaling)?, FLOOR)
        } else if let Some(sizes) = model.start(iterate, scaling)? {
            iterate.conic[1].fill(0.0);
            lift_cones(iterate, scaling, sizes);
            (sizes, MODEL_FLOOR)
        } else {
            (cold(iterate, model, &mut step.newton, scaling)?, FLOOR)
        };
        step.reset(iterate.sides.len(), sizes.map(|size| share * size));

        if start == Start::Warm && polish && !iterate.has_cones() {
            let magnitudes =
                step.newton.regularisation.magnitudes(typical_sizes(&iterate.at, &iterate.multipliers, scaling));
            polisher.guess_from_point(iterate, model.sides(), scaling, magnitudes);
            let system = &mut System::new(&mut step.newton, scaling, magnitudes, tolerance);
            if polisher.polish(&mut Proposer { model, driver, scaling, valley, proofs }, system, true)? {
                return Ok(Status::Solved);
            }
        }
        Ok(Status::Unfinished { least_mu: 0.0 })
    }
}

/// The two least-squares solves. Returns the sizes of the values and of the multipliers.
fn cold<T: Scalar>(
    iterate: &mut Iterate<T>,
    model: &mut dyn Model<T>,
    Newton { kkt, rhs, .. }: &mut Newton<T>,
    scaling: &Scaling<T>,
) -> Result<[f64; 2], Error> {
    let (n, stiffness) = (iterate.variables(), STIFFNESS * scaling.curvature);
    let Iterate { at, multipliers, cones, .. } = iterate;
    let (lower, upper) = model.sides();
    for (k, entry) in kkt.diagonal.iter_mut().enumerate() {
        let weight = match (lower[k] == upper[k], lower[k].is_finite() || upper[k].is_finite()) {
            (true, _) => HUGE,
            (false, true) => 1.0,
            (false, false) if k < n => FREE,
            (false, false) => HUGE.recip(),
        };
        let weight = T::of(weight * stiffness) * scaling.inverses[k] * scaling.inverses[k];
        *entry = if k < n { weight } else { weight.recip() };
    }
    kkt.basis.reset();
    for j in cones.iter().flat_map(|block| block.span.clone()) {
        kkt.diagonal[j] /= T::of(FREE);
    }
    update(&mut at.values, [lower, upper], |_, [lower, upper]| T::zero().within(lower, upper));
    multipliers.fill(T::zero());

    if kkt.factor(model.system(), scaling, [SHIFT * stiffness, SHIFT / stiffness]) {
        update(&mut at.values[..n], [&kkt.diagonal], |anchor, [weight]| anchor * weight);
        model.system().solve(&mut at.values);
        model.evaluate(&multipliers[n..], at)?;
        update(&mut rhs[..n], [&at.gradient], |_, [gradient]| -gradient);
        rhs[n..].fill(T::zero());
        model.system().solve(rhs);
        update(&mut multipliers[..n], [rhs, &kkt.diagonal], |_, [change, weight]| change * weight);
        multipliers[n..].copy_from_slice(&rhs[n..]);
    }
    if !sum([&at.values, multipliers], |[value, multiplier]| value + multiplier).is_finite() {
        at.values.fill(T::zero());
        multipliers.fill(T::zero());
    }
    let sizes = read_pairs(iterate, scaling);
    // A cone takes part with its two depths, as if they were one more side.
    let (cones, sides) = (iterate.cones.clone(), iterate.s.len());
    let depths: Vec<_> = cones.iter().map(|block| extents(iterate, block, scaling).map(|[depth, _]| depth)).collect();
    iterate.s.extend(depths.iter().map(|&[s, _]| T::of(s)));
    iterate.z.extend(depths.iter().map(|&[_, z]| T::of(z)));
    Orthant::shift_inside(&mut iterate.s, &mut iterate.z, sizes);
    for (k, (block, [s, z])) in (sides..).zip(cones.iter().zip(depths)) {
        shift_cone(iterate, block, scaling, [iterate.s[k].to_f64() - s, iterate.z[k].to_f64() - z]);
    }
    iterate.s.truncate(sides);
    iterate.z.truncate(sides);
    leave_natural_units(iterate);
    Ok(sizes)
}

/// Takes x and the multipliers as they stand, and moves each pair just far enough inside that a step can mend the
/// residuals.
fn warm<T: Scalar>(
    iterate: &mut Iterate<T>,
    model: &mut dyn Model<T>,
    scaling: &Scaling<T>,
) -> Result<[f64; 2], Error> {
    model.evaluate(&iterate.multipliers[iterate.variables()..], &mut iterate.at)?;
    let sizes @ [primal, dual] = read_pairs(iterate, scaling);
    let Iterate { at, multipliers, s, sides, .. } = iterate;
    let parts = [&at.gradient[..], &at.jty, multipliers, &scaling.units];
    let dual_error = peak(parts, |[gradient, jty, z, unit]| ((gradient + jty + z) * unit).abs()).to_f64() / dual;
    let misses = sides.equalities.iter().map(|&(k, side)| ((at.values[k] - side) * scaling.inverses[k]).size());
    let primal_error = misses.fold(peak([s], |[s]| -s).to_f64(), f64::max) / primal;
    let retreat = primal_error.max(dual_error).clamp(LEAST_RETREAT, 1.0);
    Orthant::lift_inside(&mut iterate.s, &mut iterate.z, sizes.map(|size| retreat * size));
    lift_cones(iterate, scaling, sizes.map(|size| retreat * size));
    leave_natural_units(iterate);
    Ok(sizes)
}

/// Keeps x, and moves s and z far inside. The method converges only from pairs about as large as the optimum's, and a
/// start that was too small jams against the boundary. The sizes reached by then are a better guess.
pub(super) fn recentre<T: Scalar>(
    iterate: &mut Iterate<T>,
    Newton { magnitudes, .. }: &Newton<T>,
    scaling: &Scaling<T>,
) {
    let Iterate { s, z, side_scales, norms, .. } = iterate;
    update(s, [side_scales], |s, [scale]| s * scale);
    update(z, [side_scales], |z, [scale]| z / scale);
    let least = [RECENTRED_SLACK * norms.primal.max(magnitudes[0]), norms.dual.max(magnitudes[1])];
    Orthant::lift_inside(s, z, least);
    lift_cones(iterate, scaling, least);
    leave_natural_units(iterate);
}

/// [`Orthant::lift_inside`] for the cones. The depth of s pairs with the size of z, and the reverse.
fn lift_cones<T: Scalar>(iterate: &mut Iterate<T>, scaling: &Scaling<T>, least: [f64; 2]) {
    for block in iterate.cones.clone().iter() {
        let [s, [z_depth, z_size]] = extents(iterate, block, scaling);
        let (mut new_s, mut new_z) = (s, [z_size, z_depth]);
        Orthant::lift_inside(&mut new_s, &mut new_z, least);
        shift_cone(iterate, block, scaling, [new_s[0] - s[0], new_z[1] - z_depth]);
    }
}

/// The depth and the size of a cone's s, and those of its z, in natural units.
fn extents<T: Scalar>(iterate: &Iterate<T>, Block { cone, span, .. }: &Block, scaling: &Scaling<T>) -> [[f64; 2]; 2] {
    let s = Vec::from_iter(span.clone().map(|j| (iterate.at.values[j] * scaling.inverses[j]).to_f64()));
    let z = Vec::from_iter(span.clone().map(|j| iterate.conic[1][j] * scaling.units[j].to_f64()));
    [[cone.depth(&s), largest(&s)], [cone.dual().depth(&z), largest(&z)]]
}

/// Moves a cone's s and z along its centre, by these amounts in natural units.
fn shift_cone<T: Scalar>(iterate: &mut Iterate<T>, block: &Block, scaling: &Scaling<T>, [primal, dual]: [f64; 2]) {
    for j in block.span.clone() {
        let centre = block.cone.centre(j - block.span.start);
        iterate.at.values[j] += T::of(primal * centre) * scaling.units[j];
        iterate.conic[1][j] += dual * centre * scaling.inverses[j].to_f64();
    }
}

fn leave_natural_units<T: Scalar>(Iterate { s, z, side_scales, .. }: &mut Iterate<T>) {
    update(s, [side_scales], |s, [scale]| s / scale);
    update(z, [side_scales], |z, [scale]| z * scale);
}

/// Sets s and z, in natural units and of any sign, from the values and the multipliers.
fn read_pairs<T: Scalar>(iterate: &mut Iterate<T>, scaling: &Scaling<T>) -> [f64; 2] {
    let Iterate { sides, at, multipliers, s, z, side_scales, cones, conic, .. } = iterate;
    cones.iter().flat_map(|block| block.span.clone()).for_each(|j| conic[1][j] = -multipliers[j].to_f64());
    sides.gather(&at.values, s);
    update(s, [&sides.signs, &sides.limits, side_scales], |value, [sign, limit, scale]| (limit - sign * value) * scale);
    sides.gather(multipliers, z);
    update(z, [&sides.signs, side_scales], |multiplier, [sign, scale]| sign * multiplier / scale);

    // Where the origin satisfies everything, only the distant sides tell how large x may be.
    let values = largest_weighted(&at.values, &scaling.inverses).max(peak([s], |[s]| -s).to_f64());
    let distant = geometric_mean(s.iter().copied()).map_or(1.0, |distance| distance.min(NEGLIGIBLE.recip()));
    let primal = if values > NEGLIGIBLE * distant { values } else { distant };
    let dual = largest_weighted(multipliers, &scaling.units).max(largest_weighted(&at.gradient, &scaling.units));
    [primal, if dual > 0.0 { dual } else { primal * scaling.curvature }]
}

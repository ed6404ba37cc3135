//! The dual function: the infimum of the Lagrangian.

use std::fmt;

use super::{flat, lagrangian};
use crate::certificate::{Audit, allowance, signed, unit_of};
use crate::convex::Curves;
use crate::function::{Affine, Convex, Function};
use crate::vector::{add_scaled, dot, largest, sum};
use crate::{ConvexProblem, Error, Matrix, Operator, Outcome, Place, Qp, Settings, Solution, StopReason, Tolerance};

/// L is minimised this much more finely than the tolerance, so that g's own error leaves room for a gap.
const FINER: f64 = 0.1;
/// The part of a product with the Hessian, beside its terms, that rounding alone explains.
const FLAT: f64 = 1e-13;

const UNKNOWN: DualValue = DualValue::Undecided { at_most: f64::INFINITY, reason: None };

/// The value of the dual function, with its evidence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum DualValue {
    /// g is finite, and the multipliers are dual feasible.
    Finite(Minimum),
    /// g is −∞: L falls without end from `point` along `ray`.
    #[non_exhaustive]
    MinusInfinity {
        /// A point of the functions' domain.
        point: Vec<f64>,
        /// The direction.
        ray: Vec<f64>,
    },
    /// This constraint's multiplier acts on a side that does not exist, so the multipliers bound nothing.
    WrongSign(Place),
    /// Neither a minimum nor a ray was proved. Far away, nothing can be proved of a function that is not ready.
    #[non_exhaustive]
    Undecided {
        /// The least value of L that was reached: g is no more than this.
        at_most: f64,
        /// Why the search ended, if it was a solve.
        reason: Option<StopReason>,
    },
}

/// Where the Lagrangian is least.
#[derive(Clone, Debug)]
pub struct Minimum {
    value: f64,
    /// The value without the objective's constant.
    pub(super) net: f64,
    x: Vec<f64>,
    slope: Vec<f64>,
}

impl Minimum {
    /// g.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// A minimiser of L. If the infimum is only approached, a point that is within the tolerance of it.
    pub fn x(&self) -> &[f64] {
        &self.x
    }

    /// The slope that L still has there, which was counted as zero. Then L(x) ≥ g + slopeᵀ(x − minimiser).
    pub fn slope(&self) -> &[f64] {
        &self.slope
    }
}

impl DualValue {
    /// The lower bound on the optimum that the multipliers prove: g if it is finite, and otherwise −∞.
    pub fn lower_bound(&self) -> f64 {
        self.minimum().map_or(f64::NEG_INFINITY, Minimum::value)
    }

    /// The minimum, if g is finite.
    pub fn minimum(&self) -> Option<&Minimum> {
        if let Self::Finite(minimum) = self { Some(minimum) } else { None }
    }

    /// Whether the multipliers have the right signs and a finite g; `None` if that is undecided.
    pub fn is_dual_feasible(&self) -> Option<bool> {
        (!matches!(self, Self::Undecided { .. })).then(|| self.minimum().is_some())
    }
}

impl fmt::Display for DualValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finite(minimum) => minimum.value.fmt(f),
            Self::MinusInfinity { .. } => f.pad("-inf"),
            Self::WrongSign(_) => f.pad("no bound: a multiplier has the wrong sign"),
            Self::Undecided { at_most, .. } => f.pad(&format!("undecided, at most {at_most}")),
        }
    }
}

/// g, by a search from `start` or else from the problem's own.
pub(super) fn evaluate(
    problem: &ConvexProblem<'_>,
    multipliers: &[f64],
    start: Option<&[f64]>,
    settings: &Settings,
) -> Result<DualValue, Error> {
    settings.validate()?;
    let qp = &problem.linear;
    if let Some(k) =
        (0..multipliers.len()).find(|&k| signed(multipliers[k], qp.lower[k], qp.upper[k]) != multipliers[k])
    {
        return Ok(DualValue::WrongSign(qp.layout.constraint(k)));
    }
    let search = Search { problem, multipliers, settings };
    match &problem.curves {
        None => search.of_qp(qp),
        Some(curves) => search.of_curves(curves, start),
    }
}

struct Search<'s> {
    problem: &'s ConvexProblem<'s>,
    multipliers: &'s [f64],
    settings: &'s Settings,
}

/// L's gradient at a point.
struct Gradient {
    entries: Vec<f64>,
    /// The size of what was summed to get each entry.
    sizes: Vec<f64>,
    /// The size of the objective's data, capped at 1.
    unit: f64,
}

impl Gradient {
    fn of(l: &Convex, x: &[f64], unit: f64) -> Self {
        let mut gradient = Self { entries: vec![0.0; x.len()], sizes: vec![0.0; x.len()], unit };
        l.gradient(x, &mut |j, slope| {
            gradient.entries[j] += slope;
            gradient.sizes[j] += slope.abs();
        });
        gradient
    }

    /// Whether `slope` counts as zero here.
    fn excuses(&self, slope: &[f64], tolerance: Tolerance) -> bool {
        let allowed = self.allowance(tolerance);
        slope.iter().enumerate().all(|(j, entry)| entry.abs() <= allowed(j))
    }

    /// The slope that counts as zero, for each variable.
    fn allowance(&self, tolerance: Tolerance) -> impl Fn(usize) -> f64 {
        let data = self.unit + largest(&self.sizes);
        move |j| allowance(tolerance, 1.0 + self.sizes[j], data)
    }
}

impl Search<'_> {
    fn of_qp(&self, qp: &Qp<'_>) -> Result<DualValue, Error> {
        qp.check_convexity(self.settings)?;
        let mut audit = Audit::new(qp);
        audit.measure(qp, &vec![0.0; qp.variable_count()], self.multipliers);
        let at = audit.measures;
        let sizes = at.gradient_sizes.iter().zip(&at.multiplier_sizes).map(|(a, b)| a + b).collect();
        self.of_quadratic(&qp.quadratic, Gradient { entries: at.stationarity, sizes, unit: at.unit })
    }

    /// For an L with this Hessian everywhere, and this gradient at the origin.
    fn of_quadratic(&self, hessian: &Matrix<'_>, mut gradient: Gradient) -> Result<DualValue, Error> {
        let flat::Split { x, flat_slope, downhill } = flat::split(hessian, &gradient.entries, self.settings)?;
        let n = x.len();
        let at_origin = Vec::from_iter((0..n).map(gradient.allowance(self.settings.tolerance)));
        hessian.apply(&x, &mut gradient.entries);
        hessian.apply_abs(&x, &mut gradient.sizes);
        if !x.iter().chain(&gradient.sizes).all(|entry| entry.is_finite()) {
            return Ok(UNKNOWN);
        }
        // A flat slope is the same everywhere, so a distant x excuses no more of it than its own rounding.
        let at_x = gradient.allowance(self.settings.tolerance);
        let allowed = |j: usize| at_x(j).min(at_origin[j] + FLAT * gradient.sizes[j]);
        if (0..n).all(|j| gradient.entries[j].abs() <= allowed(j)) {
            return self.finite(x, gradient.entries.clone());
        }
        let (mut bends, mut sizes) = (vec![0.0; n], vec![0.0; n]);
        hessian.apply(&downhill, &mut bends);
        hessian.apply_abs(&downhill, &mut sizes);
        let descent = -dot(&gradient.entries, &downhill);
        let straight = |j: usize| {
            bends[j].abs() <= (FLAT * sizes[j]).max(self.settings.tolerance.for_proofs() * sizes[j].min(descent))
        };
        // An error in the ray adds to its curvature only as a square, so this sees a far slighter bend.
        let level = dot(&bends, &downhill) <= FLAT * sum([&sizes, &downhill], |[size, d]| size * d.abs());
        let sloped = descent > 0.0 && (0..n).any(|j| flat_slope[j].abs() > 0.5 * allowed(j));
        if sloped && level && (0..n).all(straight) {
            return Ok(DualValue::MinusInfinity { point: x, ray: downhill });
        }
        // Slight ridges nearby blur the ray, but not the slope of a variable that has no curvature at all.
        let (mut row_sums, mut ray) = (vec![0.0; n], vec![0.0; n]);
        hessian.apply_abs(&vec![1.0; n], &mut row_sums);
        if let Some(j) = (0..n).find(|&j| row_sums[j] == 0.0 && gradient.entries[j].abs() > allowed(j)) {
            ray[j] = -gradient.entries[j].signum();
            return Ok(DualValue::MinusInfinity { point: x, ray });
        }
        self.undecided(&x, None)
    }

    fn of_curves(&self, curves: &Curves, start: Option<&[f64]>) -> Result<DualValue, Error> {
        let n = self.problem.variable_count();
        let l = lagrangian::function(&self.problem.linear, curves, self.multipliers);
        let unit = unit_of(curves.objective.largest_coefficient());
        let origin = vec![0.0; n];
        if l.is_quadratic() {
            return self.of_quadratic(&hessian(&l, &origin)?, Gradient::of(&l, &origin, unit));
        }

        // The problem's own start lies in L's domain, and within the bounds on which a user's function may rely.
        let start = start.map_or_else(|| self.problem.starting_point(curves, self.settings), |x| Ok(x.to_vec()))?;
        self.problem.tangent_at(&start, self.multipliers)?;
        let outline = l.outline();
        let gradient = Gradient::of(&outline, &origin, unit);
        let flat = flat::split(&hessian(&outline, &origin)?, &gradient.entries, self.settings)?.flat_slope;
        let levelled = self.minimise(&l, &flat, &start, unit)?;
        match levelled {
            DualValue::Finite(_) => Ok(levelled),
            DualValue::Undecided { .. } if gradient.excuses(&flat, self.settings.tolerance) => Ok(levelled),
            // A ray of the levelled function proves nothing of L: the rounding in `flat` may be all that it descends.
            _ => self.minimise(&l, &origin, &start, unit),
        }
    }

    /// Minimises L less the slope `flat`. A minimum counts only if that slope is within the tolerance there.
    fn minimise(&self, l: &Convex, flat: &[f64], start: &[f64], unit: f64) -> Result<DualValue, Error> {
        let tilt = Affine::from_indices(flat.iter().copied().enumerate().filter(|&(_, slope)| slope != 0.0), 0.0);
        let tolerance = self.settings.tolerance;
        let finer = match tolerance {
            Tolerance::Relative(share) => Tolerance::Relative(FINER * share),
            Tolerance::Absolute(size) => Tolerance::Absolute(FINER * size),
        };
        let free = ConvexProblem::builder(start.len()).minimise(l.clone() - tilt).start(start).build()?;
        let finite = |least: &Solution| {
            let gradient = Gradient::of(l, least.x(), unit);
            if !gradient.excuses(flat, tolerance) {
                return self.undecided(least.x(), None);
            }
            // The only constraints are the domains, at whose ends the multipliers take up the slope.
            let mut slope = gradient.entries;
            add_scaled(&mut slope, 1.0, least.bound_multipliers());
            free.linear.rows.apply_transpose(least.row_multipliers(), &mut slope);
            self.finite(least.x().to_vec(), slope)
        };
        let outcome = free.solve(&self.settings.clone().tolerance(finer).irreducible_conflict(false));
        match outcome.map_err(|error| self.name_the_culprit(error))? {
            Outcome::Optimal(solution) => finite(&solution),
            Outcome::Stopped(stop) if stop.best().certificate().error() <= tolerance.value() => finite(stop.best()),
            Outcome::Stopped(stop) => self.undecided(stop.best().x(), Some(stop.reason())),
            Outcome::Unbounded(proof) => {
                Ok(DualValue::MinusInfinity { point: proof.point().to_vec(), ray: proof.ray().to_vec() })
            }
            Outcome::Infeasible(_) => Ok(UNKNOWN),
        }
    }

    fn finite(&self, x: Vec<f64>, slope: Vec<f64>) -> Result<DualValue, Error> {
        Ok(self.value(&x)?.map_or(UNKNOWN, |(value, net)| DualValue::Finite(Minimum { value, net, x, slope })))
    }

    fn undecided(&self, x: &[f64], reason: Option<StopReason>) -> Result<DualValue, Error> {
        Ok(DualValue::Undecided { at_most: self.value(x)?.map_or(f64::INFINITY, |(value, _)| value), reason })
    }

    /// L with and without the objective's constant, unless it overflows.
    fn value(&self, x: &[f64]) -> Result<Option<(f64, f64)>, Error> {
        let net = lagrangian::net_value(self.problem, x, self.multipliers)?;
        let value = net + lagrangian::constant(self.problem);
        Ok(value.is_finite().then_some((value, net)))
    }

    /// To its own solve all of L is "the objective". The problem knows which function failed.
    fn name_the_culprit(&self, error: Error) -> Error {
        match &error {
            Error::Function { point: Some(x), .. } => {
                self.problem.tangent_at(x, self.multipliers).err().unwrap_or(error)
            }
            _ => error,
        }
    }
}

fn hessian(l: &Convex, x: &[f64]) -> Result<Matrix<'static>, Error> {
    let mut upper = Vec::new();
    l.ready_hessian(x, &mut |i, j, value| upper.push((i, j, value)));
    Ok(Matrix::from_triplets(x.len(), x.len(), &upper)?.mirrored())
}

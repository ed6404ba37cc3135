//! The solvers, and the one place that chooses among them.
//!
//! A solver only proposes a model and multipliers. [`Solver::solve`] goes down one [ladder](Solver::ladder) of methods
//! until the gap of a proposal is within the tolerance, and keeps the best. A model of the [cost] says which comes first,
//! and when it should give way to the next.

mod ascent;
mod cost;
mod homotopy;
mod hulls;
mod interior_point;
mod linear;
mod monitor;
mod overlap;

use std::fmt;

use ascent::{Ascent, Start};
use cost::{Costs, Standing};
pub(crate) use homotopy::Homotopy;
use monitor::Monitor;

use crate::control::{Control, Progress, StopReason};
use crate::error::{InputError, Result};
use crate::gap::{Proof, Solution, UNINFORMATIVE};
use crate::problem::{Dual, Form, Margin, Task, TrainingSet};

/// A method of training. Every road ends at the same certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Road {
    /// A few dozen Newton steps, whatever C is. It factors a d × d or an n × n matrix.
    InteriorPoint,
    /// Working sets and then Newton steps on the free support vectors, in bounded memory.
    Decomposition,
    /// Coordinate ascent and conjugate gradients, which need only products with rows. For the linear kernel.
    Products,
    /// From one breakpoint of C to the next. Only the models of a [`Path`](crate::Path) take it.
    Path,
    /// Sums over blocks of rows, which need not fit in memory. Only [`Passes`](crate::Passes) takes it.
    Passes,
}

impl fmt::Display for Road {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InteriorPoint => "interior point",
            Self::Decomposition => "decomposition",
            Self::Products => "products",
            Self::Path => "path",
            Self::Passes => "passes",
        })
    }
}

/// What the caller has decided. Whatever is `None` is left to the solver.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub road: Option<Road>,
    /// The form that the interior-point method solves.
    pub form: Option<Form>,
    /// Whether it may be given only the rows near the margin.
    pub screens: bool,
    /// Whether each of its iterates is certified, and kept in the history.
    pub traces: bool,
}

/// How a solution was found.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub road: Road,
    pub iterations: usize,
    /// Why the gap is not within the tolerance, if it is not.
    pub stop: Option<StopReason>,
    pub history: Vec<Progress>,
}

/// What a solve comes to, unless its input is refused: what it has found, or the proof that there is no model.
pub(crate) type Ending<T = Option<Solution>> = Result<Result<T, Proof>>;

/// One rung of the ladder.
#[derive(Clone, Copy)]
enum Method {
    /// [`ascent`], on this road.
    Ascent(Road),
    /// Two equal rows with different labels, the cheapest proof that a hard margin has no plane. An ascent looks itself.
    Contradiction,
    /// [`linear`], on a working set if the plan allows.
    Linear(Form),
    /// Newton's method alone, which a squared loss allows.
    Newton,
    /// The L1 penalty, on a [working set of features](linear::l1).
    L1(Form),
    /// The [proof](linear::small_nu) that ν is too small, if no model has been better than w = 0.
    SmallNu,
    /// The primal on all rows, for a problem that the screening or the dual form has failed on.
    Unscreened,
    /// A linear regression again, in a [slightly narrower tube](linear::narrower_tube).
    NarrowerTube(Form),
}

/// Solves one training set, for one C after another.
pub(crate) struct Solver<'a> {
    set: &'a TrainingSet<'a>,
    plan: Plan,
    control: Control<'a>,
    /// The products road and decomposition. Each keeps its answer, cache and factor for the next C.
    ascents: [Option<Ascent<'a>>; 2],
    /// The road that solved the last C.
    last_road: Option<Road>,
}

impl<'a> Solver<'a> {
    /// The kernel matrix of `set` is positive semidefinite, or else a limit has been reached.
    pub fn new(set: &'a TrainingSet<'a>, plan: Plan, control: Control<'a>) -> Self {
        Self { set, plan, control, ascents: [None, None], last_road: None }
    }

    /// Tasks of successive calls differ only in a rising C.
    pub fn solve(&mut self, task: Task) -> Ending<(Solution, Report)> {
        let Self { set, control, .. } = *self;
        let dual = Dual::new(task, set, control.threads)?;
        let costs = Costs::new(set, &dual, control.cache_size);
        let mut road = self.plan.road.unwrap_or_else(|| self.first_road(task, &costs));
        if task.needs_plane() && road != Road::InteriorPoint {
            return Err(InputError::parameter("the road of this problem", "interior point", road));
        }
        // An optimum of 0 has no relative gap for iterates to close, so it is recognised beforehand.
        let zero = || Solution::zero(&dual, set.dimension());
        let may_be_zero = dual.is_regression() || matches!(dual.margin, Margin::Budget(_));
        let mut best = may_be_zero.then(zero).filter(|zero| zero.gap.relative() == 0.0);
        let mut monitor = Monitor::new(control, self.plan.traces);

        for method in self.ladder(task, &dual, road, &costs) {
            if monitor.is_done(best.as_ref()) {
                break;
            }
            match self.attempt(method, task, &dual, &costs, best.as_ref(), &mut monitor)? {
                Err(proof) => return Ok(Err(proof.placed(&set.rows, set.gram.features().rows()))),
                Ok(found) => {
                    if found.is_some_and(|found| monitor.offer(&mut best, found)) {
                        road = if let Method::Ascent(road) = method { road } else { Road::InteriorPoint };
                    }
                }
            }
        }
        let solution = best.unwrap_or_else(zero);
        self.last_road = Some(road);
        let report = monitor.into_report(road, solution.gap);
        Ok(Ok((solution, report)))
    }

    fn first_road(&self, task: Task, costs: &Costs) -> Road {
        match self.last_road {
            _ if !self.set.is_linear() => Road::Decomposition,
            _ if task.needs_plane() => Road::InteriorPoint,
            // A larger C is no easier for a road that has given way.
            Some(road) => road,
            None => costs.first_road(),
        }
    }

    /// The methods to try in turn.
    fn ladder(&self, task: Task, dual: &Dual, road: Road, costs: &Costs) -> Vec<Method> {
        let (is_linear, form) = (self.set.is_linear(), self.plan.form.unwrap_or(Form::Dual));
        let (may_switch, is_any_form) = (is_linear && self.plan.road.is_none(), self.plan.form.is_none());
        let (is_ascent, can_factor) = (!is_linear || road != Road::InteriorPoint, costs.interior_point.is_finite());
        // Features of very different sizes defeat coordinate steps, but not a factorisation.
        let factors = !dual.is_l1 && (!is_ascent || (may_switch && can_factor));
        let rungs = [
            (is_ascent, Method::Ascent(road)),
            (may_switch && road == Road::Products, Method::Ascent(Road::Decomposition)),
            (may_switch && !is_ascent && dual.is_hard() && costs.is_tall_and_large(), Method::Contradiction),
            (dual.is_l1, Method::L1(form)),
            (dual.is_l1 && is_any_form, Method::L1(Form::Primal)),
            (factors && dual.is_squared() && is_any_form, Method::Newton),
            (factors, Method::Linear(form)),
            (is_linear && can_factor && matches!(task, Task::Classification(Margin::Nu(_))), Method::SmallNu),
            (factors && is_any_form, Method::Unscreened),
            (factors && dual.is_regression() && dual.is_plain(), Method::NarrowerTube(form)),
        ];
        rungs.into_iter().filter_map(|(applies, method)| applies.then_some(method)).collect()
    }

    /// One method's solution, if it finds any.
    fn attempt(
        &mut self,
        method: Method,
        task: Task,
        dual: &Dual,
        costs: &Costs,
        best: Option<&Solution>,
        monitor: &mut Monitor,
    ) -> Ending {
        let tolerance = self.control.tolerance;
        let is_rounding = best.is_some_and(|best| best.gap.stop_reason(tolerance, None) == Some(StopReason::Precision));
        let (stated, form, screens) = match method {
            Method::Ascent(road) => return self.ascend(road, task, dual, costs, best, monitor),
            Method::Contradiction => return Ok(ascent::contradiction(self.set).map_or(Ok(None), Err)),
            Method::L1(form) => return linear::l1::solve(&*self.set.features()?, dual, form, best, monitor).map(Ok),
            Method::SmallNu if best.is_some_and(|best| best.gap.primal() < -best.gap.absolute()) => {
                return Ok(Ok(None));
            }
            Method::SmallNu => {
                return Ok(linear::small_nu(self.set, task.nu().unwrap_or(1.0), monitor)?.map_or(Ok(None), Err));
            }
            Method::Newton => (Some(dual.centred()), None, false),
            Method::Linear(form) => (Some(dual.centred()), Some(form), self.plan.screens),
            // More rows cannot make the rounding errors smaller.
            Method::Unscreened if is_rounding => return Ok(Ok(None)),
            Method::Unscreened => (Some(dual.centred()), Some(Form::Primal), false),
            Method::NarrowerTube(form) => {
                (best.and_then(|best| linear::narrower_tube(dual, best, tolerance)), Some(form), false)
            }
        };
        let Some(stated) = stated else { return Ok(Ok(None)) };
        match linear::solve(&*self.set.features()?, dual, &stated, form, screens, monitor) {
            // The numbers of a fallback may be beyond the range of `qp-core`, and what was found before then stands.
            Err(InputError::Solver(_)) if best.is_some() => Ok(Ok(None)),
            ending => ending,
        }
    }

    /// Climbs on one road, from the `best` solution of an earlier one if there is any.
    fn ascend(
        &mut self,
        road: Road,
        task: Task,
        dual: &Dual,
        costs: &Costs,
        best: Option<&Solution>,
        monitor: &mut Monitor,
    ) -> Ending {
        let may_switch = self.set.is_linear() && self.plan.road.is_none();
        let allowance = |standing| if may_switch { costs.allowance(road, standing) } else { f64::INFINITY };
        let start = match best {
            _ if road == Road::InteriorPoint => Start::InteriorPoint(self.plan.form.unwrap_or(Form::Dual)),
            Some(best) if costs.decomposition(best.free_rows(dual)) > allowance(Standing::START) => {
                return Ok(Ok(None));
            }
            // Multipliers that prove nothing are a worse start than none.
            Some(best) if best.gap.relative() < UNINFORMATIVE => Start::From(best),
            _ => Start::Last,
        };
        let ascent = match &mut self.ascents[usize::from(road != Road::Products)] {
            Some(ascent) => ascent,
            empty => empty.insert(Ascent::new(self.set, dual, road, &self.control)?),
        };
        ascent.solve(task, start, &allowance, monitor)
    }
}

//! The driver's attempts for a QP.

use zerogap_support::memory;

use super::small::Small;
use super::{Attempt, Limits, Solve, Strategy, conflict, double_double, presolved, relaxation, runaway};
use crate::certificate::{Certificate, Condition, Evaluator, Evidence, Infeasibility, Outcome, QpCertifier, Solution};
use crate::convexity::{Convexity, ConvexityTest};
use crate::error::Error;
use crate::kkt::{self, NewtonSystem};
use crate::linalg::vector::{update, zeros};
use crate::linalg::{Real, Scalar};
use crate::method::Driver;
use crate::method::interior_point::{InteriorPoint, PhaseOne, PhaseOneModel, QpModel, Start};
use crate::observer::Observer;
use crate::problem::Qp;
use crate::settings::{Settings, Tolerance};

/// A point whose residuals are all under this is held up by rounding, and not by the path that led to it.
const ROUNDING: f64 = 1e-13;
/// A point whose residuals are all under this most likely has the right active set, so it is worth a warm start.
const NEARLY_OPTIMAL: f64 = 1e-6;
/// A sparse solve holds about this much memory for each variable or row, and for each entry of P and A.
const BYTES_PER_LINE: u64 = 1000;
const BYTES_PER_ENTRY: u64 = 200;

pub(super) type QpSolve<'a, 'c, T> = Solve<'a, T, QpCertifier<'c, T>>;

impl<T: Scalar> Qp<'_, T> {
    /// Solves the problem, and proves the outcome.
    ///
    /// # Errors
    ///
    /// If P is not convex, a setting is out of range, or the factor would pass the limit of memory.
    pub fn solve(&self, settings: &Settings) -> Result<Outcome<T>, Error> {
        self.solve_with(settings, &mut ())
    }

    /// [`solve`](Self::solve), watched by an [`Observer`].
    ///
    /// # Errors
    ///
    /// As for [`solve`](Self::solve).
    pub fn solve_with(&self, settings: &Settings, observer: &mut dyn Observer<T>) -> Result<Outcome<T>, Error> {
        self.solve_within(Limits::start(settings)?, observer)
    }

    pub(crate) fn solve_within(&self, limits: Limits, observer: &mut dyn Observer<T>) -> Result<Outcome<T>, Error> {
        self.solve_in_units(None, limits, observer)
    }

    /// Takes a guess at the natural `units`, if there is one.
    // A crate that calls a generic function compiles it again, with all that it calls, unless the function is never
    // inlined and this crate has compiled it for the same type.
    #[inline(never)]
    pub(super) fn solve_in_units(
        &self,
        units: Option<&[T]>,
        limits: Limits,
        observer: &mut dyn Observer<T>,
    ) -> Result<Outcome<T>, Error> {
        kkt::check_vectors(self)?;
        let entries = self.stored_entries();
        memory::expect(BYTES_PER_LINE * self.lower.len() as u64 + BYTES_PER_ENTRY * entries.unwrap_or(0) as u64);
        let mut workspace = Workspace::new(self, units, &limits.settings);
        let mut outcome = workspace.solve(self, limits, observer, false);
        // A structure's units are only a rough fit.
        if let (Ok(Outcome::Optimal(solution)), Some(_)) = (&mut outcome, entries) {
            solution.scaling = Some(workspace.evaluator.into_scaling());
        }
        outcome
    }
}

/// What solving a QP needs beside the QP, kept from one solve to the next.
pub(super) struct Workspace<'a, T: Scalar> {
    evaluator: Evaluator<T>,
    pub evidence: Evidence<T>,
    methods: Methods<'a, T>,
}

struct Methods<'a, T: Scalar> {
    active_set: Option<Small<T>>,
    /// Made when an attempt first needs it, since another attempt may solve the problem without it.
    interior_point: Option<Box<Interior<'a, T>>>,
    /// The verdict on P, once it has passed the test.
    convexity: Option<Convexity>,
    /// Whether the units were fitted before an earlier solve, so that the costs and sides may have changed since.
    has_stale_units: bool,
}

impl<T: Scalar> Methods<'_, T> {
    /// Fits the units to the problem as it now stands.
    fn equilibrate(&mut self, qp: &Qp<'_, T>, evaluator: &mut Evaluator<T>) {
        evaluator.reload(qp, None);
        self.active_set.iter_mut().for_each(|small| small.rescale(evaluator.scaling()));
        self.interior_point.iter_mut().for_each(|interior| interior.method.scaling.copy_from(evaluator.scaling()));
        self.has_stale_units = false;
    }
}

/// The interior-point method with its Newton system.
struct Interior<'a, T: Scalar> {
    system: Box<dyn NewtonSystem<T> + 'a>,
    method: InteriorPoint<T>,
    convexity_test: ConvexityTest<T>,
}

impl<'a, T: Scalar> Workspace<'a, T> {
    #[inline(always)]
    fn new(qp: &Qp<'_, T>, units: Option<&[T]>, settings: &Settings) -> Self {
        let evaluator = Evaluator::starting_from(qp, units);
        let active_set = if qp.has_cones() { None } else { Small::if_chosen(qp, evaluator.diagonal(), settings) };
        let methods = Methods { active_set, interior_point: None, convexity: None, has_stale_units: false };
        Self { evaluator, evidence: Evidence::new(&qp.layout, settings.tolerance), methods }
    }

    /// A workspace with everything allocated, for a solver that is kept.
    pub fn kept(qp: &Qp<'_, T>, settings: &Settings, system: Box<dyn NewtonSystem<T> + 'a>) -> Self {
        let mut workspace = Self::new(qp, None, settings);
        workspace.evidence.reserve_proofs();
        workspace.methods.interior_point = Some(Interior::new(qp, system, &workspace.evaluator));
        workspace
    }

    /// Follows a change of A's values, or of P's too.
    pub fn reload(&mut self, qp: &Qp<'_, T>, quadratic_changed: bool) -> Result<(), Error> {
        if let Some(interior) = &mut self.methods.interior_point {
            interior.method.keep_factor(false);
            interior.system.reload(qp)?;
        }
        self.methods.equilibrate(qp, &mut self.evaluator);
        if quadratic_changed {
            self.methods.convexity = None;
            self.methods.active_set.iter_mut().for_each(Small::forget_factor);
        }
        Ok(())
    }

    /// A `warm` solve starts from the best point in the evidence.
    #[inline(never)]
    pub fn solve(
        &mut self,
        qp: &Qp<'_, T>,
        limits: Limits,
        observer: &mut dyn Observer<T>,
        warm: bool,
    ) -> Result<Outcome<T>, Error> {
        let Self { evaluator, evidence, methods } = self;
        if let Some(interior) = &mut methods.interior_point {
            // What the Schur complement eliminates depends on the sides, which may have changed.
            if methods.has_stale_units && qp.has_semidefinite_cones() {
                interior.system.reload(qp)?;
            }
            interior.system.prepare(&limits.deadline)?;
        }
        let (convexity, tolerance) = (methods.convexity.unwrap_or(Convexity::UNTESTED), limits.settings.tolerance);
        let certifier = QpCertifier { qp, evaluator, convexity, tolerance, multipliers: None };
        let clock = limits.clone();
        let outcome = Solve::new(limits, certifier, evidence, observer).run(&mut QpStrategy {
            qp,
            methods,
            warm,
            has_vertex: false,
        });
        methods.has_stale_units = true;
        match outcome {
            Err(Error::ConvexityUnknown) if let Some(reason) = clock.expired() => {
                Ok(Outcome::stopped(reason, Solution::origin(qp)))
            }
            outcome => outcome,
        }
    }
}

struct QpStrategy<'s, 'a, T: Scalar> {
    qp: &'s Qp<'s, T>,
    methods: &'s mut Methods<'a, T>,
    /// Whether the evidence holds a start from before this solve.
    warm: bool,
    /// Whether the active-set method has found a Farkas certificate.
    has_vertex: bool,
}

impl<'c, T: Scalar> Strategy<T, QpCertifier<'c, T>> for QpStrategy<'_, '_, T> {
    fn attempt(&mut self, attempt: Attempt, solve: &mut QpSolve<'_, 'c, T>) -> Result<(), Error> {
        let (qp, best) = (self.qp, solve.evidence.best.certificate());
        let violation = best.residual(Condition::PrimalFeasibility).normwise();
        let has_start = self.warm || best.normwise() <= NEARLY_OPTIMAL;
        match attempt {
            // Double-double serves problems that are too hard for doubles, and so for these two.
            Attempt::ActiveSet | Attempt::Presolve if const { !T::IS_NATIVE_F64 } => Ok(()),
            Attempt::ActiveSet => self.active_set(solve),
            Attempt::Presolve if !has_start && self.methods.interior_point.is_none() => presolved::attempt(qp, solve),
            Attempt::WarmStart if has_start => self.interior_point(solve)?.run(qp, solve, Start::Warm),
            Attempt::ColdStart => {
                if self.methods.has_stale_units {
                    self.methods.equilibrate(qp, solve.certifier.evaluator);
                }
                let watches = qp.has_semidefinite_cones() && !solve.limits.is_last_resort;
                self.interior_point(solve)?.run(qp, solve, if watches { Start::Watchful } else { Start::Cold })
            }
            Attempt::Runaway if self.methods.interior_point.as_ref().is_some_and(|own| own.method.has_run_off()) => {
                runaway::attempt(qp, solve)?;
                if solve.is_over() { Ok(()) } else { self.interior_point(solve)?.run(qp, solve, Start::Cold) }
            }
            Attempt::PhaseOne if qp.has_semidefinite_cones() && !best.is_feasible() && !solve.has_ray() => {
                if solve.limits.is_last_resort { Ok(()) } else { relaxation::attempt(qp, solve) }
            }
            Attempt::PhaseOne if violation > ROUNDING && !solve.has_ray() => {
                self.interior_point(solve)?.phase_one(qp, solve)
            }
            Attempt::Restart if !lacks_only_digits(best) => self.interior_point(solve)?.restart(qp, solve),
            Attempt::MoreDigits if !qp.has_cones() => {
                double_double::attempt(qp, self.interior_point(solve)?.system.solves_per_factor(), solve)
            }
            _ => Ok(()),
        }
    }

    fn propose_smaller_conflict(&mut self, proof: &Infeasibility<T>, solve: &mut QpSolve<'_, 'c, T>) {
        // The active-set method's certificate is a vertex already. The linear program would store all of a structure,
        // and with matrices it takes longer than the solve.
        if self.has_vertex {
            return;
        }
        let is_cheap = !self.qp.has_semidefinite_cones() && self.qp.blocks().all(|(_, block)| block.stored().is_some());
        if solve.settings().irreducible_conflict || is_cheap {
            conflict::propose_vertex(self.qp, proof, solve);
        }
    }

    fn is_feasible(&self, multipliers: &[T], solve: &mut QpSolve<'_, 'c, T>) -> bool {
        conflict::is_feasible(self.qp, multipliers, solve)
    }
}

impl<'a, T: Scalar> QpStrategy<'_, 'a, T> {
    /// Runs the active-set method, if it is chosen.
    fn active_set(&mut self, solve: &mut QpSolve<'_, '_, T>) -> Result<(), Error> {
        let (qp, iterations) = (self.qp, solve.limits.iterations);
        if self.methods.has_stale_units && !self.warm {
            self.methods.equilibrate(qp, solve.certifier.evaluator);
        }
        if !self.methods.active_set.as_mut().is_some_and(|small| small.factor(qp, solve)) {
            return Ok(());
        }
        if !solve.certifier.convexity.is_tested() && self.methods.interior_point.is_some() {
            self.interior_point(solve)?;
        } else if !solve.certifier.convexity.is_tested() {
            solve.certifier.convexity = qp.convexity_within(&solve.limits.settings, &solve.limits.deadline)?;
        }
        self.methods.convexity = Some(solve.certifier.convexity);
        self.methods.active_set.iter_mut().try_for_each(|small| small.run(qp, solve, self.warm))?;
        solve.hand_over(iterations);
        self.has_vertex = solve.evidence.infeasibility.holds();
        Ok(())
    }

    /// The interior-point method, ready to run. Its Newton system tests P for convexity, if nothing has yet.
    fn interior_point(&mut self, solve: &mut QpSolve<'_, '_, T>) -> Result<&mut Interior<'a, T>, Error> {
        let (qp, Limits { settings, deadline, .. }) = (self.qp, &solve.limits);
        let interior = match &mut self.methods.interior_point {
            Some(interior) => interior,
            none => none.insert(Interior::new(qp, kkt::built_in(qp, settings, deadline)?, solve.certifier.evaluator)),
        };
        if !solve.certifier.convexity.is_tested() && qp.has_semidefinite_cones() {
            // That test switches off all rows, which the Schur complement cannot.
            solve.certifier.convexity = qp.convexity_within(settings, deadline)?;
        } else if !solve.certifier.convexity.is_tested() {
            let Interior { system, method, convexity_test } = &mut **interior;
            solve.certifier.convexity = convexity_test.run(qp, system.as_mut(), &method.scaling, settings, deadline)?;
        }
        self.methods.convexity = Some(solve.certifier.convexity);
        Ok(interior)
    }
}

impl<'a, T: Scalar> Interior<'a, T> {
    fn new(qp: &Qp<'_, T>, system: Box<dyn NewtonSystem<T> + 'a>, evaluator: &Evaluator<T>) -> Box<Self> {
        let method = InteriorPoint::new(&qp.layout, evaluator.scaling().clone());
        Box::new(Self { system, method, convexity_test: ConvexityTest::new(qp) })
    }

    /// One run of the method. If it finds a ray, phase I finds the point that goes with it.
    fn run(&mut self, qp: &Qp<'_, T>, solve: &mut QpSolve<'_, '_, T>, start: Start) -> Result<(), Error> {
        self.method.run(&mut QpModel { qp, system: self.system.as_mut() }, solve, start)?;
        let Evidence { is_accepted, best, .. } = &solve.evidence;
        self.method.keep_factor(*is_accepted && best.is_polished() && start != Start::Last);
        if solve.has_ray() && !solve.is_over() { self.phase_one(qp, solve) } else { Ok(()) }
    }

    /// A last run, in units that suit the best point.
    fn restart(&mut self, qp: &Qp<'_, T>, solve: &mut QpSolve<'_, '_, T>) -> Result<(), Error> {
        self.method.scaling.adapt_to(solve.evidence.best.x(), solve.evidence.best.row_multipliers());
        self.method.scaling.tie_cones(qp);
        update(&mut self.method.scaling.inverses, [&self.method.scaling.units], |_, [unit]| unit.recip());
        let ended = self.run(qp, solve, Start::Last);
        self.method.scaling.copy_from(solve.certifier.evaluator.scaling());
        ended
    }

    /// Looks for the nearest feasible point, and if that stalls, for the least violation. With matrices any point must do.
    fn phase_one(&mut self, qp: &Qp<'_, T>, solve: &mut QpSolve<'_, '_, T>) -> Result<(), Error> {
        let (constraints, zeros) = (&qp.without_objective(), &zeros(qp.lower.len()));
        let (evaluator, tolerance) = (&mut solve.certifier.evaluator.clone(), solve.settings().tolerance);
        let evidence = || Evidence::new(&qp.layout, tolerance);
        for kind in [PhaseOne::NearestPoint, PhaseOne::LeastViolation] {
            let (convexity, tolerance) = (Convexity::default(), Tolerance::Relative(tolerance.for_proofs()));
            let certifier = QpCertifier { qp: constraints, evaluator, convexity, tolerance, multipliers: Some(zeros) };
            let system = self.system.as_mut();
            let model = &mut PhaseOneModel::new(QpModel { qp, system }, &self.method.scaling, kind);
            let run = |limits, observer: &mut dyn Observer<T>| {
                let evidence = &mut evidence();
                let mut solve = Solve::new(limits, certifier, evidence, observer);
                self.method.run(model, &mut solve, Start::Cold).map(|()| solve.conclude())
            };
            let outcome = solve.sub_solve(run, |_, _| true)?;
            solve.propose_proof(&outcome);
            let is_feasible = matches!(outcome, Outcome::Optimal(_));
            if let Some(point) = outcome.into_point().filter(|_| solve.has_ray()) {
                // The run that found the ray has left no point for a stop to report.
                solve.propose(&point);
                solve.propose_ray_origin(point.x());
            }
            if is_feasible || solve.is_over() || qp.has_semidefinite_cones() {
                break;
            }
        }
        Ok(())
    }
}

/// Whether a point is as good as the scalar allows, so that another path would end no better.
fn lacks_only_digits(certificate: &Certificate) -> bool {
    match certificate.tolerance() {
        Tolerance::Relative(_) => !certificate.is_stationary() && certificate.error() <= Tolerance::default().value(),
        Tolerance::Absolute(_) => certificate.normwise() <= ROUNDING,
    }
}

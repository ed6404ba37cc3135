//! How the solution moves with the data: right, or flagged.
//!
//! A [`Derivative`] holds one factor of the KKT conditions, linearised at an optimum. Each question then costs a solve.
//!
//! ```
//! use qp_core::derivative::Change;
//! use qp_core::{Qp, Settings};
//!
//! // The point of the line x₁ + x₂ = 1 that is nearest to a = −q.
//! let qp = Qp::builder(2).quadratic([[1.0, 0.0], [0.0, 1.0]]).linear([-2.0, 0.0]).equalities([[1.0, 1.0]], [1.0]).build()?;
//! let settings = Settings::default();
//! let mut derivative = qp.derivative(&qp.solve(&settings)?.optimal()?, &settings)?;
//!
//! let forward = derivative.forward(&Change::default().linear([-1.0, 0.0]))?;
//! assert!(forward.holds() && (forward.x()[1] + 0.5).abs() < 1e-12);
//!
//! let gradient = derivative.reverse(&[1.0, 0.0])?;
//! assert!(gradient.holds() && (gradient.row_sides()[0] - 0.5).abs() < 1e-12);
//! # Ok::<(), qp_core::Error>(())
//! ```
//!
//! For a [`ConvexProblem`], P and q are those of a term ½xᵀPx + qᵀx that is added to the objective in its own sense, and A
//! holds linear terms that are added to the rows. A cone's row Gx + h has −h for both of its sides.

mod activity;
mod degeneracy;
mod doubt;
mod forward;
mod implied;
mod newton;
mod noise;
mod nucleus;
mod ranging;
mod response;
mod reverse;
mod singletons;
mod units;

use std::fmt;
use std::sync::Arc;

pub use doubt::{Cause, Doubt};
pub use forward::{Change, Differential};
pub use ranging::Range;
pub use reverse::Gradient;

use crate::certificate::Solution;
use crate::convex::ConvexProblem;
use crate::error::Error;
use crate::kkt;
use crate::problem::{Layout, Place, Qp};
use crate::settings::Settings;
use activity::Point;
use degeneracy::Degeneracy;
use newton::Refined;
use response::{Linearised, Response};

/// A linear system whose relative residual or error is over this has not been solved.
const ACCURATE: f64 = 1e-8;
/// The face of a matrix with N entries has N dense directions. Each of their entries takes this many numbers' room.
const FACE_NUMBERS: f64 = 12.0;

/// The derivative of a solution in the problem's data. It keeps its own copy of the problem's matrices.
pub struct Derivative {
    linearised: Linearised,
    degeneracy: Degeneracy,
    /// A random change that keeps the active constraints, once one has been needed.
    tangent: Option<Vec<f64>>,
    doubts: Vec<Doubt>,
    /// That of the standard form, and the stated x and multipliers.
    point: Point,
    stated_point: Arc<[Vec<f64>; 2]>,
    point_residual: f64,
    stated: Arc<Layout>,
    /// For each stated bound and row, the one of the standard form that has its multiplier.
    sources: Vec<usize>,
    /// −1 if the objective is maximised.
    sense: f64,
    /// Why the solution is not piecewise linear in the sides and the costs, if it is not.
    not_polyhedral: Option<&'static str>,
    settings: Settings,
}

impl Qp<'_> {
    /// Linearises the KKT conditions at an optimum, and factors them.
    ///
    /// A point where x is not differentiable is no error: the derivative then has [doubts](Derivative::doubts).
    ///
    /// # Errors
    ///
    /// If the solution is not certified or has another size, or the factor would pass the limit of memory.
    pub fn derivative(&self, solution: &Solution, settings: &Settings) -> Result<Derivative, Error> {
        Derivative::new(&self.borrowed().into(), solution, 0.0, settings)
    }

    /// The derivative of the point on the central path at which each slack times its multiplier is `mu`.
    ///
    /// That point is smooth in the data even for a linear program, whose own x only jumps. [`Derivative::x`] gives it.
    /// `mu` has the units of the objective. A problem with no strictly feasible point has no central path, and gets a doubt.
    ///
    /// # Errors
    ///
    /// As [`derivative`](Self::derivative); and if `mu` is negative or not finite.
    pub fn smoothed_derivative(&self, solution: &Solution, mu: f64, settings: &Settings) -> Result<Derivative, Error> {
        Derivative::new(&self.borrowed().into(), solution, mu, settings)
    }
}

impl ConvexProblem<'_> {
    /// As [`Qp::derivative`].
    ///
    /// # Errors
    ///
    /// As [`Qp::derivative`]; and if a function has no second derivative at the solution.
    pub fn derivative(&self, solution: &Solution, settings: &Settings) -> Result<Derivative, Error> {
        Derivative::new(self, solution, 0.0, settings)
    }

    /// As [`Qp::smoothed_derivative`]. Cones get their barriers, and the kinks of functions are smoothed too.
    ///
    /// # Errors
    ///
    /// As [`derivative`](Self::derivative); and if `mu` is negative or not finite.
    pub fn smoothed_derivative(&self, solution: &Solution, mu: f64, settings: &Settings) -> Result<Derivative, Error> {
        Derivative::new(self, solution, mu, settings)
    }
}

impl Derivative {
    fn new(problem: &ConvexProblem<'_>, solution: &Solution, mu: f64, settings: &Settings) -> Result<Self, Error> {
        let (standard, n) = (problem.standard(), problem.variable_count());
        check(problem, solution, mu, settings)?;
        let Refined { mut linearised, point, residual, has_converged } =
            newton::refine(standard, solution.standard(), mu, settings)?;
        let layout = &standard.linear.layout;
        let degeneracy = match has_converged {
            true => Degeneracy::new(&mut linearised, standard, &point, n, settings)?,
            false => Degeneracy::default(),
        };

        let Degeneracy { flat, redundant, kinks, curved_kinks, .. } = &degeneracy;
        let doubts = [
            (Cause::WeaklyActive, Vec::from_iter(kinks.iter().chain(curved_kinks).map(|&k| layout.constraint(k)))),
            (Cause::NotUnique, flat.iter().map(|&j| Place::Variable(j)).collect()),
            (Cause::Redundant, redundant.iter().map(|&(k, _)| layout.constraint(k)).collect()),
        ];
        let doubts = doubts.into_iter().filter(|(_, places)| !places.is_empty());
        let is_inaccurate = !has_converged || linearised.is_ill_conditioned;
        let doubts = doubts.chain(is_inaccurate.then_some((Cause::Inaccurate, Vec::new())));

        let mut sources = Vec::from_iter((0..n).chain((layout.variables..).take(problem.row_count())));
        for copy in problem.lifted.iter().flat_map(|lifted| &lifted.copies) {
            sources[copy.span.clone()]
                .iter_mut()
                .zip(layout.variables + copy.row..)
                .for_each(|(source, k)| *source = k);
        }
        let is_polyhedral = problem.as_qp().is_some() && problem.lifted.is_none();
        Ok(Self {
            doubts: doubts.map(|(cause, places)| Doubt::new(cause, places, layout)).collect(),
            stated_point: Arc::new([
                point.values[..n].to_vec(),
                sources.iter().map(|&k| point.multipliers[k]).collect(),
            ]),
            point_residual: residual,
            stated: problem.linear.layout.clone(),
            sense: if problem.maximises() { -1.0 } else { 1.0 },
            not_polyhedral: if mu > 0.0 {
                Some("the central path has no active set, and so no ranges")
            } else {
                (!is_polyhedral).then_some("only a linear or a quadratic program has ranges")
            },
            settings: settings.clone(),
            linearised,
            degeneracy,
            tangent: None,
            point,
            sources,
        })
    }

    /// The point at which the derivative is taken: the solution refined to rounding, or the point on the central path.
    pub fn x(&self) -> &[f64] {
        &self.stated_point[0]
    }

    /// y at that point.
    pub fn row_multipliers(&self) -> &[f64] {
        &self.stated_point[1][self.stated.variables..]
    }

    /// z at that point.
    pub fn bound_multipliers(&self) -> &[f64] {
        &self.stated_point[1][..self.stated.variables]
    }

    /// The largest residual of the KKT conditions at that point, as a share of the largest value or slope.
    pub fn point_residual(&self) -> f64 {
        self.point_residual
    }

    /// Whether x is differentiable here. Redundant constraints do not prevent that.
    pub fn holds(&self) -> bool {
        Doubt::are_harmless(&self.doubts)
    }

    /// What is wrong with the point, whatever the direction. Each result repeats these, and may add its own.
    pub fn doubts(&self) -> &[Doubt] {
        &self.doubts
    }

    fn doubt(&self, cause: Cause, constraints: impl IntoIterator<Item = usize>) -> Doubt {
        let layout = &self.linearised.qp.layout;
        Doubt::new(cause, constraints.into_iter().map(|k| layout.constraint(k)), layout)
    }

    /// The doubts of the point, as they bear on one response.
    fn doubts_of(&self, response: &Response) -> Vec<Doubt> {
        let (Degeneracy { kinks, curved_kinks, .. }, mut doubts) = (&self.degeneracy, self.doubts.clone());
        let pressed = self.degeneracy.pressed(&self.linearised, &response.change);
        if pressed.iter().any(|k| kinks.binary_search(k).is_err()) {
            doubts.retain(|doubt| doubt.cause() != Cause::WeaklyActive);
            doubts.insert(0, self.doubt(Cause::WeaklyActive, pressed.iter().chain(kinks).chain(curved_kinks).copied()));
        }
        for doubt in &mut doubts {
            doubt.affects_result = match doubt.cause() {
                Cause::WeaklyActive => !pressed.is_empty() || !curved_kinks.is_empty(),
                Cause::NotUnique => response.pushes_flat,
                Cause::Redundant => response.parts_redundant,
                Cause::Inaccurate => true,
            };
        }
        if response.residual.max(response.error) > ACCURATE && !doubts.iter().any(Doubt::affects_result) {
            doubts.push(self.doubt(Cause::Inaccurate, []));
        }
        doubts
    }

    /// The stated bounds' and rows' entries of a vector of the standard form.
    fn stated_part(&self, all: &[f64]) -> Vec<f64> {
        self.sources.iter().map(|&k| all[k]).collect()
    }
}

fn check(problem: &ConvexProblem<'_>, solution: &Solution, mu: f64, settings: &Settings) -> Result<(), Error> {
    settings.validate()?;
    if !(mu >= 0.0 && mu.is_finite()) {
        return Err(Error::Setting { name: "mu", value: mu, range: "finite and not negative" });
    }
    let matrices = problem.standard().linear.layout.cones.iter().filter(|block| block.is_semidefinite());
    kkt::check_room::<f64>(matrices.map(|block| FACE_NUMBERS * (block.span.len() as f64).powi(2)).sum(), settings)?;
    Error::check_size("the length of the solution's x", problem.variable_count(), solution.x().len())?;
    Error::check_size("the number of the solution's rows", problem.row_count(), solution.row_values().len())?;
    let (standard, point) = (problem.standard(), solution.standard());
    let cause = if !solution.certificate().holds() {
        "the point is not certified to be optimal"
    } else if (standard.variable_count(), standard.row_count()) != (point.x().len(), point.row_values().len()) {
        "the solution is that of another problem"
    } else if problem.functions.as_ref().is_some_and(|functions| functions.has_pinned) {
        "the constraints hold a function's argument at 0, the end of its domain"
    } else {
        return Ok(());
    };
    Err(Error::NoDerivative { cause })
}

impl fmt::Debug for Derivative {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Derivative").field("x", &self.x()).field("doubts", &self.doubts).finish_non_exhaustive()
    }
}

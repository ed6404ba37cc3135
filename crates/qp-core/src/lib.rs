//! A solver for convex problems, whose every answer comes with a proof.
//!
//! The solver proposes and the certificate decides: no [`Outcome`] is claimed unless its proof holds on the user's
//! own unscaled data.
//!
//! ```
//! use qp_core::{Outcome, Qp, Settings};
//!
//! // Minimise ½(x² + y²) with x + y ≥ 2.
//! let qp = Qp::builder(2).quadratic([[1.0, 0.0], [0.0, 1.0]]).inequalities([[-1.0, -1.0]], [-2.0]).build()?;
//! match qp.solve(&Settings::default())? {
//!     Outcome::Optimal(solution) => println!("{:?}\n{}", solution.x(), solution.certificate()),
//!     Outcome::Infeasible(proof) => println!("{proof}"),
//!     Outcome::Unbounded(proof) => println!("{proof}"),
//!     Outcome::Stopped(stop) => println!("{}; best so far:\n{}", stop.reason(), stop.best().certificate()),
//! }
//! # Ok::<(), qp_core::Error>(())
//! ```
//!
//! | to | start at |
//! |---|---|
//! | solve a quadratic or a linear program | [`Qp`] |
//! | solve it again as its numbers change | [`Solver`] |
//! | solve many at once | [`solve_batch`] |
//! | minimise a convex function under convex constraints, with norms or cones | [`ConvexProblem`], [`function`], [`Cone`] |
//! | solve that again as its sides and costs change | [`ConvexSolver`] |
//! | check an answer from anywhere | [`Qp::certify`] |
//! | compute with the Lagrangian and the dual function | [`duality`] |
//! | learn how the solution moves with the data | [`derivative`] |
//! | bring a structure of your own | [`Operator`], [`NewtonSystem`], [`low_rank`] |
//!
//! # Features
//!
//! All are on by default.
//!
//! | feature | adds |
//! |---|---|
//! | `autodiff` | formulas that are differentiated automatically |
//! | `files` | the modules `format`, `mps` and `cbf`, which read MPS, QPS, CBF and SDPA files and write the first three |
//! | `threads` | rayon; without it, [`Settings::threads`] has no effect |
//!
//! # Other crates
//!
//! None needs adding to your manifest. [`faer`] 0.24 is re-exported, since its matrices convert into a [`Matrix`], and
//! the bounds of [`Scalar`] are its traits and those of num-traits 0.2. Only a breaking release changes those versions.

// The layers, lowest first. Each imports only those above it in this list.

mod error;

mod linalg;

mod settings;

mod threads;

mod cone;

mod problem;

mod equilibration;

mod kkt;

mod convexity;

pub mod function;

mod convex;

mod certificate;

mod observer;

mod presolve;

mod method;

mod solver;

pub mod duality;

pub mod derivative;

#[cfg(feature = "files")]
pub mod format;

pub use certificate::{
    Certificate, Condition, ConflictingSide, Infeasibility, Outcome, Residual, Side, Solution, Stop, StopReason,
    Unboundedness,
};
pub use cone::Cone;
pub use convex::{ConvexProblem, ConvexProblemBuilder};
pub use error::Error;
pub use faer;
#[cfg(feature = "files")]
pub use format::{cbf, mps};
pub use kkt::{Factored, NewtonSystem, low_rank};
pub use linalg::{Matrix, Operator, Scalar};
pub use observer::{Iteration, Observer};
pub use problem::{Place, Qp, QpBuilder};
pub use settings::{BackEnd, Deadline, Method, Settings, Tolerance};
pub use solver::{ConvexSolver, Solver, solve_batch};

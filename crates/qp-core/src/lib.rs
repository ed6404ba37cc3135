//! An interior-point solver for convex problems, whose every answer comes with a proof.
//!
//! The solver proposes and the certificate decides: no [`Outcome`] is claimed unless its proof holds on the user's
//! own unscaled data. Start at [`Qp`].

mod certificate;
mod convex;
pub mod duality;
mod error;
pub mod function;
mod ipm;
mod kkt;
#[cfg(feature = "files")]
pub mod mps;
mod observer;
mod outcome;
mod problem;
mod scalar;
mod settings;
mod solver;
mod vector;

pub use certificate::{Certificate, Condition, Conflict, Infeasibility, Residual, Side, Tolerance, Unboundedness};
pub use convex::{ConvexProblem, ConvexProblemBuilder};
pub use error::Error;
pub use faer;
pub use kkt::low_rank;
pub use kkt::{Factored, NewtonSystem};
pub use observer::{Iteration, Observer};
pub use outcome::{Outcome, Solution, Stop, StopReason};
pub use problem::{Matrix, Operator, Place, Qp, QpBuilder};
pub use scalar::Scalar;
pub use settings::{BackEnd, Settings};
pub use solver::Solver;

//! The driver. Every solve, and every sub-solve that one needs, goes the same way:
//!
//! ```text
//! problem → equilibration → attempts: a method proposes, the certificate decides → smaller conflict → outcome
//! ```
//!
//! | file | job |
//! |---|---|
//! | `driver` | those steps, with the one list of attempts |
//! | `limits` | the settings, the clock and the count of iterations |
//! | `qp`, `small`, `presolved`, `double_double` | what each attempt does for a QP |
//! | `convex` | what each attempt does for a general problem, and the public [`ConvexSolver`] |
//! | `conflict` | shrinking a Farkas certificate |
//! | `batch` | many QPs at once |
//! | `kept`, `matrices` | the public [`Solver`], which solves a QP again as its numbers change |

mod batch;
mod conflict;
mod convex;
mod double_double;
mod driver;
mod kept;
mod limits;
mod matrices;
mod presolved;
mod qp;
mod relaxation;
mod runaway;
mod small;

pub use batch::solve_batch;
pub use convex::ConvexSolver;
use driver::{Attempt, Solve, Strategy};
pub use kept::Solver;
pub(crate) use limits::Limits;

//! Every verdict. Each is a function of the user's own problem and a few vectors, and reads nothing of the solver's.
//!
//! The fields that hold a verdict are private to this module, so no other code can make or change one.
//!
//! | file | decides |
//! |---|---|
//! | `rules`, `cones`, `sizes`, `decay`, `optimality`, `gap` | what counts as zero, and whether a point is optimal |
//! | `farkas`, `ray` | whether a QP is infeasible or unbounded |
//! | `quadratic`, `smooth`, `lagrangian` | nothing: they evaluate the problem, in twice the working precision |
//! | `tangents`, `recession` | the two proofs for a general problem, by reducing them to those of a linear program |
//! | `dual_value`, `bracket` | the dual function, and strong duality |
//! | `certifier`, `evidence` | what a solve may ask, and which outcome its certificates prove |
//! | `outcome`, `solution`, `report`, `conflict`, `lifted` | nothing: they show the verdicts to the user |

mod bracket;
mod certifier;
mod cones;
mod conflict;
mod decay;
mod dual_value;
mod evidence;
mod farkas;
mod gap;
mod lagrangian;
mod lifted;
mod optimality;
mod outcome;
mod quadratic;
mod ray;
mod recession;
mod report;
mod rules;
mod sizes;
mod smooth;
mod solution;
mod tangents;

pub use bracket::Bracket;
pub(crate) use certifier::Certifier;
pub(crate) use cones::DISTANT;
pub use conflict::{ConflictingSide, Side};
pub(crate) use dual_value::Lagrangian;
pub use dual_value::{DualValue, Minimum};
pub(crate) use evidence::Evidence;
pub use farkas::Infeasibility;
pub(crate) use optimality::Residuals;
pub use outcome::{Outcome, Stop, StopReason};
pub(crate) use quadratic::{Evaluator, QpCertifier};
pub use ray::Unboundedness;
pub(crate) use recession::recession_program;
pub use report::{Certificate, Condition, Residual};
pub(crate) use rules::{EMPTY_ROW, NEGLIGIBLE, signed};
pub(crate) use smooth::SmoothCertifier;
pub use solution::Solution;

//! The proofs. Each is a short function of the user's own problem and a few vectors, and shares nothing with the solver.

mod direction;
mod farkas;
mod optimality;
mod ray;
mod report;
mod rules;

pub use farkas::{ConflictingSide, Infeasibility, Side};
pub(crate) use optimality::Audit;
pub use ray::Unboundedness;
pub use report::{Certificate, Condition, Residual, Tolerance};
pub(crate) use rules::{Measures, acting_side, allowance, signed, unit_of};

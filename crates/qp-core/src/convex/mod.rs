//! A general convex problem as its user states it, and its derivatives at a point.

mod builder;
mod change;
mod cones;
mod conic_form;
mod entries;
mod epigraph;
mod expansion;
mod inside;
mod lifted;
mod lifting;
mod phase_one;
mod probe;
mod problem;
mod spectral;
mod tangent;

pub use builder::ConvexProblemBuilder;
#[cfg(feature = "files")]
pub(crate) use conic_form::{half_form, objective_of};
pub(crate) use entries::Entries;
pub(crate) use lifted::Lifted;
pub(crate) use phase_one::Relaxed;
pub use problem::ConvexProblem;
pub(crate) use problem::{CurvedRow, Functions, NamedFunction};
pub(crate) use tangent::{Refusal, Tangent, Values};

//! Support vector machines whose duality gap is checked to be zero.
#![allow(dead_code, unused_imports)] // Until the trainers are in.

mod compare;
mod control;
mod data;
mod dual;
mod error;
mod expansion;
mod formulation;
mod gap;
mod kernel;
mod linear;
mod model;
mod outcome;
mod parallel;
mod plane;
#[cfg(feature = "plot")]
pub mod plot;
mod scaling;
mod threads;
mod train;
mod two_class;
mod validation;
mod vector;

pub use compare::{Answer, Comparison, Failure, LinearProblem, Program, SupportVector};
pub use control::{Progress, StopReason};
#[cfg(feature = "files")]
pub use data::{Csv, Decimal};
pub use data::{Dataset, Features, Label, Labels, Row, limits};
pub use dual::{Task, Tube};
pub use error::{Error, Result};
pub use expansion::{Agreement, Solved};
pub use formulation::Form;
pub use gap::{Conditions, Gap, Interval};
pub use kernel::{CustomKernel, Kernel, KernelFunction};
pub use model::{Confusion, Machine, Model, Predictions, Residuals, Road};
pub use outcome::{Overlap, Shortfall};
pub use plane::Plane;
pub use qp_core;
pub use scaling::{Scaler, Scaling};
pub use train::{Outcome, Svc, Svr, Tally, Trainer};
pub use two_class::Margin;
pub use validation::{Folds, Grid, Search, Validation};

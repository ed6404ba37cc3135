//! Support vector machines whose duality gap is checked to be zero.
#![allow(dead_code, unused_imports)] // Until the trainers are in.

mod control;
mod data;
mod error;
mod gap;
mod outcome;
mod plane;
mod two_class;
mod vector;

pub use control::{Progress, StopReason};
pub use data::{Dataset, Features, Label, Labels, Row, limits};
pub use error::{Error, Result};
pub use gap::{Gap, Interval};
pub use outcome::{Overlap, Shortfall};
pub use plane::Plane;
pub use two_class::Margin;

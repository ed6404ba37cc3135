//! Support vector machines whose duality gap is checked to be zero.
#![allow(dead_code, unused_imports)] // Until the trainers are in.

mod data;
mod error;
mod gap;
mod two_class;
mod vector;

pub use data::{Dataset, Features, Label, Labels, Row, limits};
pub use error::{Error, Result};
pub use gap::{Gap, Interval};
pub use two_class::Margin;

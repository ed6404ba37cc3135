//! A QP as its user states it, validated once.

mod builder;
mod change;
mod cones;
mod layout;
mod qp;
mod sides;

pub use builder::QpBuilder;
pub(crate) use change::Values;
pub use layout::Place;
pub(crate) use layout::{Layout, Origin};
pub use qp::Qp;
pub(crate) use qp::Rows;
pub(crate) use sides::{INFINITE_SIDE, side, validate_sides};

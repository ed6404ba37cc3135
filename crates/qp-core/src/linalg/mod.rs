//! Scalars, vectors and matrices.

pub(crate) mod compensated;
mod matrix;
mod operator;
mod products;
mod scalar;
mod selection;
pub(crate) mod symmetric;
pub(crate) mod validate;
pub(crate) mod vector;

pub use matrix::Matrix;
pub use operator::Operator;
pub use scalar::Scalar;
pub(crate) use scalar::{Real, Rounding};
pub(crate) use selection::Selection;

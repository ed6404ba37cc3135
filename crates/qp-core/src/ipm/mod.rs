//! The interior-point method: one loop, for every [`Model`].
//!
//! Bounds and rows are numbered together, the bounds first, so the constraints' values are v = (x, Ax). Each finite
//! side of an inequality has a slack s > 0 and a multiplier z > 0, and the loop drives every s · z to zero.

mod auxiliary;
mod conflict;
mod convexity;
mod iterate;
mod model;
mod newton;
mod polish;
mod proofs;
mod quadratic;
mod run;
mod scaling;
mod sides;
mod start;
mod step;
mod stopping;
mod workspace;

pub(crate) use iterate::{Direction, Iterate};
pub(crate) use model::{Evaluation, Model, Review};
pub(crate) use run::{End, Engine};
pub(crate) use scaling::Scaling;
pub(crate) use stopping::Watch;
pub(crate) use workspace::Workspace;

macro_rules! knob {
    ($name:literal, $default:expr) => {{
        static VALUE: std::sync::OnceLock<f64> = std::sync::OnceLock::new();
        *VALUE.get_or_init(|| std::env::var($name).ok().and_then(|text| text.parse().ok()).unwrap_or($default))
    }};
}
pub(crate) use knob;

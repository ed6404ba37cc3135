//! The Newton system: the seam, and the back ends behind it.

mod seam;

pub use seam::{Factored, NewtonSystem};

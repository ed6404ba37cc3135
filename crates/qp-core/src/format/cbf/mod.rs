//! Reads and writes the Conic Benchmark Format, versions 1 to 3, as plain text or as gzip.
//!
//! A file minimises or maximises cᵀx + c₀, with x in one product of cones and Ax + b in another. It may also have
//! matrix variables and matrix inequalities, whose packed entries follow the scalar variables and the rows.
//!
//! ```
//! use qp_core::function::variables;
//! use qp_core::{Cone, ConvexProblem, cbf};
//!
//! let [t, x, y] = variables();
//! let problem = ConvexProblem::builder(3).minimise(t).cone(Cone::SecondOrder, [t, x, y]).at_least(x + y, 2.0).build()?;
//! let mut file = Vec::new();
//! cbf::write(&mut file, &problem, cbf::Sense::Minimise)?;
//! assert_eq!(cbf::read(&file[..])?.row_count(), 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// A file passes through `read` (what a line means in its section) and `builder` (all lines to a `Model`).
mod builder;
mod domain;
mod matrices;
mod read;
mod section;
mod write;

pub(super) use read::Reader;
pub use read::read;
pub(super) use section::{begins, is_keyword};
pub use write::write;

pub use super::{Fault, Model, ReadError, Sense, Warning};

//! Problem files: [MPS and QPS](mps), [CBF](cbf) and [SDPA](sdpa). Each may be plain text or gzip.
//!
//! [`read`] tells the formats apart by what a file holds, and gives the same [`Model`] for all of them.
//!
//! ```
//! use qp_core::{Settings, format};
//!
//! // Minimise t with t ≥ ‖(3, 4)‖.
//! let text = "VER\n3\nOBJSENSE\nMIN\nVAR\n1 1\nF 1\nCON\n3 1\nQ 3\n\
//!             OBJACOORD\n1\n0 1\nACOORD\n1\n0 0 1\nBCOORD\n2\n1 3\n2 4\n";
//! let model = format::read(text.as_bytes())?;
//! let solution = model.problem()?.solve(&Settings::default())?.optimal()?;
//! assert!((solution.objective() - 5.0).abs() < 1e-7);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod cbf;
mod coordinates;
mod duals;
mod error;
mod limits;
mod lines;
mod matrices;
mod model;
pub mod mps;
mod number;
mod read;
pub mod sdpa;

pub use duals::Duals;
pub use error::{Fault, ReadError, Warning};
pub use model::{Format, Model, Sense};
pub use read::{ReadOptions, read};

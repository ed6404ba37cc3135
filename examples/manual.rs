//! The pages of the manual, so that `cargo test` compiles and runs their Rust snippets.

#[cfg(doctest)]
#[doc = include_str!("../docs/cones.md")]
mod cones {}

#[cfg(doctest)]
#[doc = include_str!("../docs/convex.md")]
mod convex {}

#[cfg(doctest)]
#[doc = include_str!("../docs/derivatives.md")]
mod derivatives {}

#[cfg(doctest)]
#[doc = include_str!("../docs/duality.md")]
mod duality {}

#[cfg(doctest)]
#[doc = include_str!("../docs/family.md")]
mod family {}

#[cfg(doctest)]
#[doc = include_str!("../docs/files.md")]
mod files {}

#[cfg(doctest)]
#[doc = include_str!("../docs/kernels.md")]
mod kernels {}

#[cfg(doctest)]
#[doc = include_str!("../docs/low-rank.md")]
mod low_rank {}

#[cfg(doctest)]
#[doc = include_str!("../docs/many-rows.md")]
mod many_rows {}

#[cfg(doctest)]
#[doc = include_str!("../docs/svm.md")]
mod svm {}

#[cfg(doctest)]
#[doc = include_str!("../docs/outcomes.md")]
mod outcomes {}

#[cfg(doctest)]
#[doc = include_str!("../docs/path.md")]
mod path {}

#[cfg(doctest)]
#[doc = include_str!("../docs/presolve.md")]
mod presolve {}

#[cfg(doctest)]
#[doc = include_str!("../docs/qp.md")]
mod qp {}

#[cfg(doctest)]
#[doc = include_str!("../docs/model-files.md")]
mod model_files {}

#[cfg(doctest)]
#[doc = include_str!("../docs/semidefinite.md")]
mod semidefinite {}

#[cfg(doctest)]
#[doc = include_str!("../docs/tables.md")]
mod tables {}

#[cfg(doctest)]
#[doc = include_str!("../docs/training.md")]
mod training {}

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
mod tutorial {}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}

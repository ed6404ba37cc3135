//! The crate through its public API, a module for each topic.

mod comparison;
mod corners;
#[cfg(feature = "files")]
mod csv;
#[cfg(feature = "serde")]
mod extremes;
mod family;
#[cfg(all(feature = "files", feature = "serde"))]
mod fuzz;
mod generic_dual;
mod gradient;
mod interface;
mod judge;
mod kernels;
#[cfg(feature = "files")]
mod libsvm;
#[cfg(all(feature = "files", feature = "serde"))]
mod libsvm_models;
#[cfg(all(feature = "files", feature = "serde"))]
mod limits;
mod linear_cases;
mod linear_properties;
#[cfg(feature = "files")]
mod linear_public;
mod many_classes;
#[cfg(feature = "serde")]
mod model_file;
mod passes;
mod path;
#[cfg(feature = "serde")]
mod probabilities;
#[cfg(feature = "files")]
mod public_family;
#[cfg(feature = "files")]
mod public_kernels;
mod regression;
mod roads;
mod stops;
#[cfg(all(feature = "files", feature = "serde"))]
mod tables;
mod units;
mod validation;

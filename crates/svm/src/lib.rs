//! Support vector machines whose duality gap is checked to be zero.
//!
//! Every model comes with the value of its own objective and the bound that its multipliers prove, both computed from
//! the data alone. It is called optimal only when the two meet, to a relative 1e-8 by default.
//!
//! ```
//! use svm::{Dataset, Features, Kernel, Scaling, Svc};
//!
//! let rows = [[4.5, 120.0], [5.0, 150.0], [8.0, 40.0], [9.5, 60.0]];
//! let data = Dataset::from_rows(rows, ["pear", "pear", "plum", "plum"])?;
//! let model = Svc::soft_margin(10.0).kernel(Kernel::rbf(0.5)).scaling(Scaling::Standard).fit(&data)?;
//! assert!(model.gap().is_within(1e-8));
//! assert_eq!(model.predict(&Features::from_rows([[9.0, 50.0]])?)?.label(0), "plum");
//! # Ok::<(), svm::Error>(())
//! ```
//!
//! | to | start at |
//! |---|---|
//! | state examples, or read them from LIBSVM text or CSV | [`Dataset`], `Libsvm`, `Csv` |
//! | train a classifier or a regression | [`Svc`] and [`Svr`], whose methods are on [`Trainer`] |
//! | find outliers, use ν, the squared hinge or the L1 penalty | [`Trainer::one_class`], [`Margin`], [`Tube`] |
//! | get the model at every C at once | [`Trainer::path`] |
//! | train on more rows than memory holds | [`Trainer::in_passes`], [`Blocks`], `Files` |
//! | learn why there is no model | [`Outcome`], [`Error`], [`InputError`] |
//! | choose C, γ and ε | [`Trainer::gamma_from_data`], [`Tube::from_data`], [`Trainer::search`] |
//! | tune by gradient, or find rows that harm a model | [`Trainer::loss_gradient`] |
//! | predict, score, save and load | [`Model`], [`Metric`], [`Confusion`], [`RegressionErrors`] |
//! | get probabilities, or split many classes another way | [`Trainer::probability`], [`Multiclass`] |
//! | train on a table with text and gaps | [`Features::from_columns`], [`Encoder`] |
//! | solve the primal and the dual apart, and hold one against the other | [`Trainer::compare`], [`Problem`] |
//! | take either out as a QP of [`qp_core`] | [`Problem::program`] |
//!
//! The objective of a soft margin is ½‖w‖² + CΣξ, with a bias that is not penalised. Of two classes, the one with the
//! larger label is positive. The crate never prints, and uses one thread unless told otherwise.
//!
//! # Features
//!
//! | feature | gives | default |
//! |---|---|---|
//! | `files` | the readers of LIBSVM text and CSV, plain or gzip, and LIBSVM's model files | yes |
//! | `serde` | model files, and the traits of serde 1 for the parts of a model | yes |
//! | `threads` | more than one thread, through rayon | yes |
//! | `parquet` | `Files` reads Parquet too | no |
//! | `plot` | `plot`: pictures as SVG | no |
//!
//! [`qp_core`] is re-exported without its features `autodiff` and `files`. To use those, depend on it too.

// Each module imports only those above it.

// Plumbing.
mod error;

mod memory;
mod threads;
mod vector;

// Limits and progress.
mod control;

// Rows, labels, scaling and readers.
mod data;

// Factorisations that a limit can end.
mod dense;

// Kernels and their matrices.
mod kernel;

// Each SVM as a primal and a dual problem.
mod problem;

// The certificate.
mod gap;

// The solvers, and the choice among them.
mod solve;

// Prediction and model files.
mod model;

// Models, proofs, comparisons and errors, as a caller gets them.
mod outcome;

// The trainer.
mod train;

// Training on more rows than memory holds.
mod passes;

// Cross-validation, search and the path over C.
mod select;

// The primal beside the dual.
mod compare;

#[cfg(feature = "plot")]
pub mod plot;

pub use compare::{Problem, Program};
pub use control::{Progress, StopReason, Tally};
pub use data::{
    BlockReader, Blocks, Column, Dataset, Encoder, Encoding, Features, Label, Labels, Row, Rule, Scaler, Scaling,
    Unknowns, limits,
};
#[cfg(feature = "files")]
pub use data::{Csv, Decimal, Files, Libsvm, Table};
pub use error::InputError;
pub use gap::{Conditions, Gap, Interval};
pub use kernel::{CustomKernel, Kernel, KernelFunction};
pub use model::{Confusion, Machine, Metric, Model, Multiclass, Plane, Predictions, RegressionErrors, Sides, Sigmoid};
pub use outcome::{Answer, Comparison, Error, Outcome, Overlap, Result, Shortfall, SupportVector};
pub use passes::{Passes, Request, Summary};
pub use problem::{Form, Margin, Task, Tube};
pub use qp_core;
pub use select::{Breakpoint, Grid, LossGradient, Path, Search, Validation};
pub use solve::Road;
pub use train::{Folds, Svc, Svr, Trainer};

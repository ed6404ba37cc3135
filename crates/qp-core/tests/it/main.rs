//! The crate through its public API, one module a topic.

mod active_set;
mod badly_scaled;
#[cfg(feature = "files")]
mod cbf;
mod certificates;
mod changing_matrices;
mod cone_points;
mod conic_dual;
mod conic_duality;
mod convex;
mod deadlines;
mod derivatives;
mod duality;
mod exact;
#[cfg(feature = "autodiff")]
mod false_claims;
mod families;
#[cfg(feature = "files")]
mod file_fuzz;
mod functions;
mod hock_schittkowski;
mod interface;
#[cfg(feature = "files")]
mod mps;
#[cfg(feature = "files")]
mod mps_cones;
#[cfg(feature = "files")]
mod mps_writers;
mod nonsmooth;
mod planted;
mod planted_cones;
mod planted_derivatives;
mod planted_functions;
mod presolve;
#[cfg(feature = "files")]
mod public_cones;
#[cfg(feature = "files")]
mod public_qps;
mod random_convex;
mod ranging;
mod refusals;
#[cfg(feature = "files")]
mod sdpa;
mod semidefinite;
mod solving;
mod solving_again;
mod solving_convex_again;
mod sparse_derivatives;
mod stating_cones;
mod units;
mod valleys;
mod vanishing;

//! An interior-point solver for convex problems whose every answer comes with a certificate.

pub use faer;

//! What the commands on MPS and QPS files share: the file, and the tolerance of its certificate.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use qp_core::{Tolerance, mps};

use crate::options::positive;
use crate::output;

/// Reads a problem, and logs where that needed a convention.
pub fn read(path: &Path) -> Result<mps::Model> {
    let context = || format!("cannot read {}", path.display());
    let model = mps::read(File::open(path).with_context(context)?).with_context(context)?;
    for warning in model.warnings() {
        output::log(format_args!("warning: {}, {warning}", path.display()));
    }
    Ok(model)
}

/// A name from a file, without the control characters that a terminal would obey.
pub fn printable(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}

/// How small the certificate's residuals must be.
#[derive(clap::Args, Debug)]
pub struct ToleranceOptions {
    /// Hold each residual to T times the size of its terms
    #[arg(long, value_name = "T", default_value = "1e-8", value_parser = positive, allow_negative_numbers = true)]
    tol: f64,

    /// Hold violation, stationarity and the gap to T, undivided
    #[arg(long, value_name = "T", value_parser = positive, allow_negative_numbers = true, conflicts_with = "tol")]
    abs_tol: Option<f64>,
}

impl ToleranceOptions {
    pub fn tolerance(&self) -> Tolerance {
        self.abs_tol.map_or(Tolerance::Relative(self.tol), Tolerance::Absolute)
    }
}

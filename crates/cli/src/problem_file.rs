//! What the commands on problem files share: the file, and the tolerance of its certificate.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use qp_core::format::{Fault, Model, ReadError, ReadOptions};
use qp_core::{Settings, Tolerance};

use crate::options::positive;
use crate::output;

#[derive(clap::Args, Debug)]
pub struct ProblemFile {
    /// An MPS, QPS, CBF or SDPA file, plain or gzip
    #[arg(value_name = "FILE")]
    path: PathBuf,

    #[command(flatten)]
    options: FileOptions,
}

/// How a problem file is read.
#[derive(clap::Args, Debug)]
pub struct FileOptions {
    /// Read integer variables as continuous ones, within the same bounds
    #[arg(long)]
    relax: bool,

    /// Refuse a problem whose factor or whose semidefinite blocks would take more memory than this
    #[arg(long, value_name = "GIB", default_value = "16", value_parser = positive, allow_negative_numbers = true)]
    memory_limit: f64,
}

impl ProblemFile {
    pub fn read(&self) -> Result<Model> {
        self.options.read(&self.path)
    }
}

impl FileOptions {
    /// In bytes.
    pub fn memory_limit(&self) -> u64 {
        (self.memory_limit * f64::from(1 << 30)) as u64
    }

    /// Reads the problem, and logs where that needed a convention.
    pub fn read(&self, path: &Path) -> Result<Model> {
        let context = || format!("cannot read {}", path.display());
        let options = ReadOptions::default().relax(self.relax).memory_limit(self.memory_limit());
        let read = options.read(File::open(path).with_context(context)?);
        let with_advice = |error| match error {
            ReadError::Line { fault: Fault::NotContinuous(_), .. } => anyhow!("{error}; --relax drops such marks"),
            ReadError::Line { fault: Fault::BlockTooLarge(..), .. } => anyhow!("{error}; --memory-limit raises it"),
            _ => error.into(),
        };
        let model = read.map_err(with_advice).with_context(context)?;
        for warning in model.warnings() {
            output::log(format_args!("warning: {}, {warning}", path.display()));
        }
        Ok(model)
    }
}

impl fmt::Display for ProblemFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

/// A name from a file, without the control characters that a terminal would obey.
pub fn printable(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}

/// What the certificate must reach.
#[derive(clap::Args, Debug)]
pub struct ToleranceOptions {
    /// Hold the objective to T of its value, and each residual to T/1e6 of its terms
    #[arg(long, value_name = "T", default_value = "1e-8", value_parser = positive, allow_negative_numbers = true)]
    tol: f64,

    /// Hold violation, stationarity and the gap to T, undivided
    #[arg(long, value_name = "T", value_parser = positive, allow_negative_numbers = true, conflicts_with = "tol")]
    abs_tol: Option<f64>,

    /// Take P for convex if, scaled to a unit diagonal, no eigenvalue is below -T times its norm
    #[arg(long, value_name = "T", value_parser = positive, allow_negative_numbers = true)]
    convexity_tol: Option<f64>,
}

impl ToleranceOptions {
    pub fn settings(&self) -> Settings {
        let settings = Settings::default().tolerance(self.tolerance());
        self.convexity_tol.into_iter().fold(settings, Settings::convexity_tolerance)
    }

    pub fn tolerance(&self) -> Tolerance {
        self.abs_tol.map_or(Tolerance::Relative(self.tol), Tolerance::Absolute)
    }
}

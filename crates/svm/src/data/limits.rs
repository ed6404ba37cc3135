//! The largest input that is read. Anything past these gets [`Error::TooLarge`] at once.

use crate::{Error, Result};

/// Features, and so the largest index in a LIBSVM file. A weight vector this long takes 800 MB.
pub const FEATURES: usize = 100_000_000;

/// Rows.
pub const ROWS: usize = 500_000_000;

/// Entries stored from a file: 24 GB of sparse rows.
pub const ENTRIES: usize = 2_000_000_000;

/// Bytes in one line of a file: room for two million features at full precision.
pub const LINE_BYTES: usize = 64 << 20;

/// Bytes in one label.
pub const LABEL_BYTES: usize = 1024;

/// How many times its own size a gzip file may unpack to, beyond [`LINE_BYTES`]. Real data reaches about 25.
pub const GZIP_RATIO: u64 = 200;

pub(crate) fn check_features(features: usize) -> Result<()> {
    check(features, FEATURES, "features")
}

pub(crate) fn check_size(rows: usize, entries: usize) -> Result<()> {
    check(rows, ROWS, "rows").and(check(entries, ENTRIES, "entries"))
}

fn check(count: usize, limit: usize, what: &str) -> Result<()> {
    if count <= limit { Ok(()) } else { Err(Error::TooLarge(format!("{count} {what}; the limit is {limit}"))) }
}

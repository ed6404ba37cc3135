//! The largest input that is read. Anything past these is refused at once, and so is work for which the system
//! grants no memory.

use crate::error::{InputError, Result};

/// Features, and so the largest index in a LIBSVM file. A weight vector this long takes 800 MB.
pub const FEATURES: usize = 100_000_000;

/// Features of a [training in passes](crate::Passes), once text is encoded. Its Newton matrix then takes 512 MB.
pub const FEATURES_IN_PASSES: usize = 8000;

/// Rows that are held at once. A training in passes has no such limit.
pub const ROWS: usize = 500_000_000;

/// Entries stored from a file: 24 GB of sparse rows.
pub const ENTRIES: usize = 2_000_000_000;

/// Bytes in one line of a file: room for two million features at full precision.
pub const LINE_BYTES: usize = 64 << 20;

/// Bytes in one label.
pub const LABEL_BYTES: usize = 1024;

/// Bytes of text in a CSV file that is read whole.
pub const CSV_BYTES: u64 = 16 << 30;

/// Columns of a CSV file.
pub const CSV_COLUMNS: usize = 1_000_000;

/// Features that are scaled. Each takes 64 bytes, used or not.
pub const SCALED_FEATURES: usize = 20_000_000;

/// Bytes in a model file.
pub const MODEL_BYTES: u64 = 8 << 30;

/// Classes of a classifier. Their pairs are half a million machines.
pub const CLASSES: usize = 1000;

/// How many times its own size a gzip file may unpack to, beyond the first 16 MiB. Real data reaches about 25.
pub const GZIP_RATIO: u64 = 200;

/// Opens a file, unless it is longer than `what` may be.
#[cfg(any(feature = "files", feature = "serde"))]
pub(crate) fn open(path: &std::path::Path, limit: u64, what: &str) -> Result<std::fs::File> {
    let file = std::fs::File::open(path)?;
    check_bytes(file.metadata()?.len(), limit, what).map(|()| file)
}

#[cfg(any(feature = "files", feature = "serde"))]
pub(crate) fn check_bytes(bytes: u64, limit: u64, what: &str) -> Result<()> {
    if bytes <= limit { Ok(()) } else { Err(InputError::TooLarge(format!("{what} has at most {limit} bytes"))) }
}

pub(crate) fn check_features(features: usize) -> Result<()> {
    check(features, FEATURES, "features")
}

pub(super) fn check_features_in_passes(features: usize) -> Result<()> {
    check(features, FEATURES_IN_PASSES, "features to train in passes")
}

pub(crate) fn check_size(rows: usize, entries: usize) -> Result<()> {
    check(rows, ROWS, "rows").and(check(entries, ENTRIES, "entries"))
}

pub(super) fn check(count: usize, limit: usize, what: &str) -> Result<()> {
    if count <= limit { Ok(()) } else { Err(InputError::TooLarge(format!("{count} {what}; the limit is {limit}"))) }
}

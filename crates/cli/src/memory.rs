//! `--memory-limit`, and whether some rows fit within it.

use std::path::Path;

use anyhow::Result;
use bytesize::ByteSize;
use svm::{Dataset, Features};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// What the program takes before it has read anything.
const PROGRAM_BYTES: usize = 16 << 20;

/// A stored entry with its index, in the blocks, in their join, once scaled, and in the solver.
const BYTES_PER_ENTRY: usize = 4 * 12;

/// What each row takes beside its entries: to be classified or predicted, and in a regression, which screens no row out.
pub const BYTES_PER_ROW: usize = 400;
pub const BYTES_PER_REGRESSION_ROW: usize = 2400;

/// With more than two classes, the most that a row takes: at all, and for each class, whose machines it may support.
const BYTES_PER_ROW_OF_MANY: usize = 1200;
const BYTES_PER_ROW_AND_CLASS: usize = 80;

/// Text takes no more than this many times its size as rows, and real data packs by up to the second number.
const TEXT_GROWTH: u64 = 100;
const GZIP_GROWTH: u64 = 25;

#[derive(clap::Args, Debug)]
pub struct MemoryOptions {
    /// Data whose training or prediction could take more than this, such as 500MB or 4GiB, is read block by block [default: what is available]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Data")]
    memory_limit: Option<usize>,
}

impl MemoryOptions {
    pub fn is_stated(&self) -> bool {
        self.memory_limit.is_some()
    }

    /// The bytes that are left for the data and the work on it.
    pub fn bytes(&self) -> usize {
        self.memory_limit.unwrap_or_else(available).saturating_sub(PROGRAM_BYTES)
    }
}

/// Those that this process could take now, within its container's limit.
fn available() -> usize {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    // A container's use counts the cached files, which give way.
    let of_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let known = of_container.into_iter().chain([system.available_memory()]).filter(|&bytes| bytes > 0);
    known.min().and_then(|bytes| bytes.try_into().ok()).unwrap_or(usize::MAX)
}

/// Whether a text file fits in so many bytes whatever it holds. A pipe can be read only once, and so it has to.
pub fn surely_fits(path: &Path, is_gzip: bool, bytes: usize) -> bool {
    let growth = TEXT_GROWTH * if is_gzip { GZIP_GROWTH } else { 1 };
    !path.metadata().is_ok_and(|file| file.is_file() && file.len().saturating_mul(growth) > bytes as u64)
}

/// What the work on these rows takes.
fn work_bytes(rows: &Features, bytes_per_row: usize) -> usize {
    BYTES_PER_ENTRY * rows.stored() + bytes_per_row * rows.rows()
}

/// All `blocks`, unless the work on them would take more than so many bytes.
pub fn collect_within<T>(
    blocks: impl Iterator<Item = Result<T, svm::InputError>>,
    features: impl Fn(&T) -> &Features,
    bytes_per_row: usize,
    mut bytes: usize,
) -> Result<Option<Vec<T>>, svm::InputError> {
    let mut all = Vec::new();
    for block in blocks {
        let rows = features(all.push_mut(block?));
        let Some(left) = bytes.checked_sub(work_bytes(rows, bytes_per_row)) else {
            return Ok(None);
        };
        bytes = left;
    }
    Ok(Some(all))
}

/// The most bytes that training takes, if there are more than two classes.
pub fn most_for_classes(data: &Dataset) -> Option<usize> {
    let (rows, classes) = (data.features(), data.labels().distinct().len());
    let per_row = BYTES_PER_ROW_OF_MANY + BYTES_PER_ROW_AND_CLASS * classes;
    (classes > 2).then(|| work_bytes(rows, per_row))
}

/// The limit that leaves so many bytes, in words.
pub fn limit_for(bytes: usize) -> String {
    format!("{}MB", (bytes + PROGRAM_BYTES).div_ceil(1_000_000))
}

fn size(text: &str) -> Result<usize, &'static str> {
    // A bare number is more often meant as megabytes than as bytes.
    let size = text.parse::<ByteSize>().ok().filter(|_| text.ends_with(char::is_alphabetic));
    match size.ok_or("expected a size with its unit, such as 500MB or 4GiB")?.as_u64().try_into().unwrap_or(usize::MAX)
    {
        ..=PROGRAM_BYTES => Err("the program alone takes 16MiB"),
        bytes => Ok(bytes),
    }
}

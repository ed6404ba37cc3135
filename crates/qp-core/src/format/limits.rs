//! How much input is read before it is refused. Each limit is far above any real file.

use zerogap_support::memory;

use super::error::Fault;

/// The longest line. Real lines hold at most three names of 255 bytes and two numbers.
pub(super) const MAX_LINE_BYTES: usize = 1 << 16;
/// The longest line of an SDPA file, whose writers put all costs on one.
pub(super) const MAX_LIST_BYTES: usize = 1 << 24;
/// The most text in a file, after decompression. The largest public problems take a few GiB.
pub(super) const MAX_TEXT_BYTES: u64 = 1 << 34;
/// The most consecutive text without data: blank lines, comments, and whatever follows ENDATA. It ends endless input.
pub(super) const MAX_SKIPPED_BYTES: usize = 1 << 26;
/// Up to this many lines above the first section are a title. A file with more is taken to be of another format.
pub(super) const MAX_TITLE_LINES: usize = 100;
/// How many more variables, or rows, a file may declare than it has coefficients for. They take a few MiB.
pub(super) const MAX_UNUSED: usize = 1 << 16;
/// What a line may still need besides its text: its share of a growing table, and of the copies that sort it.
const BYTES_FOR_A_LINE: u64 = 192;
/// The available memory is checked whenever the need has grown by this much, which is too seldom to cost any time.
const MEMORY_CHECK_BYTES: u64 = 1 << 24;

/// Holds a reader to the limits on idle text and on memory.
#[derive(Default)]
pub(super) struct Allowance {
    /// The bytes since the last line of data.
    skipped_bytes: usize,
    needed_bytes: u64,
}

impl Allowance {
    /// Counts a line as idle, until [`found_data`](Self::found_data) says otherwise.
    pub fn pass(&mut self, bytes: usize) -> Result<(), Fault> {
        self.skipped_bytes += bytes;
        if self.skipped_bytes > MAX_SKIPPED_BYTES { Err(Fault::TooMuchIdleText) } else { Ok(()) }
    }

    pub fn found_data(&mut self) {
        self.skipped_bytes = 0;
    }

    /// Checks now and then that the memory to assemble the lines so far is available.
    pub fn keep(&mut self, bytes: usize) -> Result<(), Fault> {
        let before = self.needed_bytes;
        self.needed_bytes += BYTES_FOR_A_LINE + bytes as u64;
        let is_due = before / MEMORY_CHECK_BYTES < self.needed_bytes / MEMORY_CHECK_BYTES;
        if is_due && !memory::is_available(self.needed_bytes) { Err(Fault::OutOfMemory) } else { Ok(()) }
    }
}

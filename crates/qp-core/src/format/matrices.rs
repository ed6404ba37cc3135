//! What the formats with semidefinite cones share: their limit of size, and where a matrix's entry goes.

use std::collections::HashSet;

use super::error::Fault;
use crate::kkt::BYTES_PER_MATRIX_ENTRY;
use crate::linalg::symmetric::{place, weight};
use crate::problem::INFINITE_SIDE;

/// The matrices that a file has declared so far.
pub(super) struct Declared {
    memory_limit: u64,
    entries: u128,
    /// The entries that were given above a diagonal, and those below one, each with its matrix.
    given: [HashSet<[usize; 3]>; 2],
}

impl Declared {
    pub fn new(memory_limit: u64) -> Self {
        Self { memory_limit, entries: 0, given: Default::default() }
    }

    /// Counts one more semidefinite cone, and answers with the number of its entries. A line of a few bytes can declare
    /// any order, so it is refused here, before anything of its size is made.
    pub fn add(&mut self, order: usize) -> Result<usize, Fault> {
        let entries = order as u128 * (order as u128 + 1) / 2;
        self.entries += entries;
        let bytes = u64::try_from(self.entries.saturating_mul(BYTES_PER_MATRIX_ENTRY.into())).unwrap_or(u64::MAX);
        match order {
            0 => Err(Fault::Fields("a block's order, which is not 0")),
            _ if bytes > self.memory_limit => Err(Fault::BlockTooLarge(order, bytes, self.memory_limit)),
            _ if !zerogap_support::memory::is_available(bytes) => Err(Fault::OutOfMemory),
            _ => Ok(entries as usize),
        }
    }

    /// The packed place and value of entry (i, j) of the matrix that `key` names. Either triangle may hold an entry, but
    /// not both: some writers would mean one entry by that, and others the sum.
    pub fn entry(&mut self, key: [usize; 2], [i, j]: [usize; 2], value: f64) -> Result<(usize, f64), Fault> {
        let (entry, is_below) = ([key[0], key[1], place(i, j)], i > j);
        if i != j {
            self.given[usize::from(is_below)].insert(entry);
        }
        if self.given[usize::from(!is_below)].contains(&entry) {
            return Err(Fault::MirroredEntry);
        }
        let packed = value * weight(i, j);
        if packed.is_finite() { Ok((place(i, j), packed)) } else { Err(Fault::Fields("a smaller value")) }
    }
}

/// The packed constant of a matrix inequality. It becomes a side, which must not count as infinite.
pub(super) fn constant(packed: f64) -> Result<f64, Fault> {
    if packed.abs() < INFINITE_SIDE { Ok(packed) } else { Err(Fault::Fields("a constant that is under 7e19 in size")) }
}

//! The few rows that a pass keeps whole, and the name by which a later pass knows each of them.

use std::collections::BTreeMap;

use crate::data::Row;

/// All copies of one row, as a machine sees it.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Held {
    /// Those that are not 0.
    pub entries: Vec<(usize, f64)>,
    pub target: f64,
    /// The sum over the copies.
    pub weight: f64,
    pub copies: usize,
    /// The [group](super::findings::Group) whose sum has the row too, if any has.
    pub group: Option<usize>,
}

impl Held {
    pub fn new(row: Row, target: f64, weight: f64, group: Option<usize>) -> Self {
        let mut entries = Vec::with_capacity(row.values.len());
        entries.extend(row.entries().filter(|entry| entry.1 != 0.0));
        Self { entries, target, weight, copies: 1, group }
    }

    /// w·x + b.
    pub fn prediction(&self, plane: &[f64]) -> f64 {
        self.entries.iter().fold(plane[plane.len() - 1], |sum, &(j, value)| sum + plane[j] * value)
    }
}

/// Every row whose rank is below a limit, which falls as far as it must to leave at most so many different rows.
///
/// What is left does not depend on the order of the rows. Copies of a row have one hash and one rank, and take the room
/// of one.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Nearest {
    /// By the bits of the rank, which are in its order since it is not negative, and by the hash.
    rows: BTreeMap<(u64, u64), Held>,
    limit: f64,
    capacity: usize,
}

impl Nearest {
    pub fn new(limit: f64, capacity: usize) -> Self {
        Self { rows: BTreeMap::new(), limit, capacity }
    }

    #[inline]
    pub fn offer(&mut self, rank: f64, hash: u64, row: impl FnOnce() -> Held) {
        if rank < self.limit {
            self.insert((rank.to_bits(), hash), row());
        }
    }

    fn insert(&mut self, key: (u64, u64), row: Held) {
        if let Some(earlier) = self.rows.get_mut(&key) {
            (earlier.weight, earlier.copies) = (earlier.weight + row.weight, earlier.copies + row.copies);
            return;
        }
        self.rows.insert(key, row);
        if let Some((&(rank, _), _)) = self.rows.last_key_value().filter(|_| self.rows.len() > self.capacity) {
            self.lower_limit(f64::from_bits(rank));
        }
    }

    fn lower_limit(&mut self, limit: f64) {
        self.limit = self.limit.min(limit);
        while let Some(last) = self.rows.last_entry().filter(|last| last.key().0 >= self.limit.to_bits()) {
            last.remove();
        }
    }

    pub fn add(&mut self, other: Self) {
        self.lower_limit(other.limit);
        for ((rank, hash), row) in other.rows {
            self.offer(f64::from_bits(rank), hash, || row);
        }
    }

    pub fn limit(&self) -> f64 {
        self.limit
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Each row after its hash.
    pub fn into_rows(self) -> impl Iterator<Item = (u64, Held)> {
        self.rows.into_iter().map(|((_, hash), row)| (hash, row))
    }
}

//! Finding lines that are multiples of each other, by a hash of each line's entries over its first.

use zerogap_support::hash::STRIDE;

use super::matrix::LinkedMatrix;
use super::rounding::ROUNDING;

/// The last bits of a ratio, which its hash ignores so that rounding seldom parts two multiples.
const IGNORED_BITS: u32 = 24;
const VACANT: u32 = u32::MAX;

/// A line's hash is the wrapping sum of these, so the order of its entries does not matter.
#[inline(always)]
pub(super) fn hash_entry(index: usize, ratio: f64) -> u64 {
    let rounded = ratio.to_bits().wrapping_add(1 << (IGNORED_BITS - 1)) >> IGNORED_BITS;
    let mixed = (rounded ^ (index as u64).wrapping_mul(STRIDE)).wrapping_mul(STRIDE);
    (mixed ^ mixed >> 32).wrapping_mul(STRIDE)
}

/// For each hash, the first line that had it.
pub(super) struct Representatives {
    slots: Vec<u32>,
    lines: Vec<(u64, usize)>,
}

impl Representatives {
    /// With room for this many lines.
    pub fn new(count: usize) -> Self {
        Self { slots: vec![VACANT; (2 * count).next_power_of_two()], lines: Vec::with_capacity(count) }
    }

    /// The earlier line that has this hash. If there is none, line `k` stands for the hash from now on.
    pub fn find(&mut self, hash: u64, k: usize) -> Option<&mut usize> {
        let mut slot = (hash >> 32) as usize;
        loop {
            slot &= self.slots.len() - 1;
            match self.slots[slot] {
                VACANT => break,
                id if self.lines[id as usize].0 == hash => return Some(&mut self.lines[id as usize].1),
                _ => slot += 1,
            }
        }
        self.slots[slot] = self.lines.len() as u32;
        self.lines.push((hash, k));
        None
    }
}

/// A search among the columns, or among the rows.
pub(super) struct Search {
    representatives: Representatives,
    /// Room for one line in full. It is all zeros between uses.
    dense: Vec<f64>,
}

impl Search {
    /// Among `count` lines, of a matrix that has `lines` columns and rows in all.
    pub fn new(count: usize, lines: usize) -> Self {
        Self { representatives: Representatives::new(count), dense: vec![0.0; lines] }
    }

    /// An earlier line of which line `k` is a multiple, and that factor. The caller may put another line in its place.
    pub fn find(&mut self, matrix: &LinkedMatrix, k: usize) -> Option<(&mut usize, f64)> {
        let (first, lead) = matrix.line(k).next()?;
        let scale = lead.recip();
        let hash = matrix.line(k).fold(0, |hash: u64, (index, a)| hash.wrapping_add(hash_entry(index, a * scale)));
        let earlier = self.representatives.find(hash, k)?;

        let dense = &mut self.dense;
        matrix.line(*earlier).for_each(|(index, a)| dense[index] = a);
        let factor = lead / dense[first];
        let agrees = |(index, a): (usize, f64)| (a - factor * dense[index]).abs() <= ROUNDING * a.abs();
        let is_multiple = matrix.length(k) == matrix.length(*earlier) && matrix.line(k).all(agrees);
        matrix.line(*earlier).for_each(|(index, _)| dense[index] = 0.0);
        is_multiple.then_some((earlier, factor))
    }
}

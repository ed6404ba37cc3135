//! A number for each row that depends on its values and its label, and not on its place or on how it is stored.

use zerogap_support::hash::{STRIDE, mix};

use super::Dataset;

#[inline(always)]
fn of_cell(column: usize, bits: u64) -> u64 {
    mix(bits.wrapping_add(STRIDE.wrapping_mul(column as u64 + 1)))
}

fn of_text(text: &str) -> u64 {
    text.bytes().fold(STRIDE, |hash, byte| mix(hash.wrapping_add(u64::from(byte) + 1)))
}

/// The hash of each row. Its cells add up, and a 0 adds nothing.
pub(crate) fn of_rows(block: &Dataset) -> Vec<u64> {
    let (table, offset) = (block.features(), block.features().index_offset());
    let of_number = |j: usize, value: f64| u64::from(value != 0.0) * of_cell(j + offset, value.to_bits());
    let sum = |sum: u64, (j, value): (usize, f64)| sum.wrapping_add(of_number(j, value));
    let mut hashes = Vec::from_iter(table.iter().map(|row| match row.columns {
        Some(_) => row.entries().fold(0, sum),
        None => row.values.iter().copied().enumerate().fold(0, sum),
    }));
    // A category's place differs from block to block, so its name counts instead.
    for (j, names) in
        (0..table.columns()).take_while(|_| table.is_raw()).filter_map(|j| Some((j, table.categories(j)?)))
    {
        let names = Vec::from_iter(names.iter().map(|name| of_cell(j, of_text(name))));
        for (hash, place) in hashes.iter_mut().zip(table.iter().map(|row| row.get(j))).filter(|cell| !cell.1.is_nan()) {
            *hash = hash.wrapping_sub(of_number(j, place)).wrapping_add(names[place as usize]);
        }
    }
    let label = |i: usize| match block.labels().numbers() {
        Some(numbers) => (numbers[i] + 0.0).to_bits(),
        None => of_text(block.labels().label(i).text().unwrap_or_default()),
    };
    hashes.iter_mut().enumerate().for_each(|(i, hash)| *hash = mix(hash.wrapping_add(mix(!label(i)))));
    hashes
}

/// One number for all rows of these `hashes` with their weights. Those of several blocks add up.
pub(crate) fn with_weights(hashes: &[u64], block: &Dataset) -> u64 {
    hashes.iter().enumerate().fold(0, |sum, (i, hash)| sum.wrapping_add(mix(hash ^ block.weight(i).to_bits())))
}

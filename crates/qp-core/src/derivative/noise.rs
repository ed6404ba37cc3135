//! Random right-hand sides, which are the same on every run.

use zerogap_support::hash::{STRIDE, mix};

/// A number of either sign, and of a size from ½ to 1.
pub(super) fn random(count: u64) -> f64 {
    let bits = mix(count.wrapping_mul(STRIDE));
    f64::from_bits(0.5_f64.to_bits() | bits >> 12 | (bits >> 11) << 63)
}

/// Such numbers, of which each seed has its own.
pub(super) fn noise(seed: u64) -> impl Iterator<Item = f64> {
    (seed << 32..).map(random)
}

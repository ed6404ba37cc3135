//! What Farkas' proof and the ray share: each is a direction that gains something while some sums vanish.

use crate::scalar::{Real, Scalar};
use crate::vector::update;

/// A gain within this many roundoffs of its own terms is no gain, and a sum may be off by as much.
pub(super) const ROUNDOFFS: f64 = 16.0;
/// Products with a smaller entry could underflow, and pass for an exact zero.
const FAINT: f64 = 1e-100;

pub(super) fn drop_faint<T: Scalar>(direction: &mut [T]) {
    update(direction, [], |entry, []| if entry.size() < FAINT { T::zero() } else { entry });
}

/// The worst of the sums, each given with the size of its terms: beside those alone, and beside the `gain` too.
pub(super) fn worst<T: Scalar>(sums: impl Iterator<Item = (T, T)>, gain: f64) -> (f64, f64) {
    sums.filter(|&(sum, _)| sum != T::zero()).fold((0.0, 0.0), |(bluntness, error), (sum, size)| {
        let sum = if sum.is_finite() { sum.size() } else { f64::INFINITY };
        let share = sum / size.size();
        (bluntness.max(share), error.max(share).max(sum / gain))
    })
}

//! The nearest pair of matrices that are complementary. Only the method uses this, so no verdict rests on it.

use faer::Par;

use super::{inverted, row_units};
use crate::linalg::symmetric::Square;

/// Replaces S and Z by the pair with the same difference and SZ = `product` · I, where each counts in `units` and beside
/// its own `size`. With a product of zero they are the positive and the negative part of that difference.
pub(crate) fn make_complementary([s, z]: [&mut [f64]; 2], units: &[f64], sizes: [f64; 2], product: f64) -> bool {
    let units = row_units(units);
    let factors = [inverted(&units), units];
    let [mut difference, mut vectors, mut work] = [Square::unpacked(s), Square::default(), Square::unpacked(z)];
    difference.scale(&factors[0]);
    work.scale(&factors[1]);
    difference.entries_mut().iter_mut().zip(work.entries()).for_each(|(s, z)| *s = *s / sizes[0] - z / sizes[1]);
    let Some(values) = difference.eigenvalues(Some(&mut vectors), Par::Seq) else { return false };
    // The positive root of t² − dt = product, without cancellation.
    let root = |d: f64| {
        let larger = 0.5 * (d.abs() + (d * d + 4.0 * product).sqrt());
        if d >= 0.0 { larger } else { product / larger }
    };
    for (space, (out, sign)) in [(s, 1.0), (z, -1.0)].into_iter().enumerate() {
        difference.set_spectral(&vectors, values.iter().map(|d| sizes[space] * root(sign * d)), &mut work, Par::Seq);
        difference.scale(&factors[1 - space]);
        difference.pack(out);
    }
    true
}

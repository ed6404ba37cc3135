//! Sums of products in twice the working precision (Ogita, Rump and Oishi, 2005).

use crate::scalar::Scalar;

/// A plain sum under this share of its terms has too few digits left for a certificate.
pub(crate) const CANCELLED: f64 = 1e-5;

/// Adds `a · b` to `sum`, and what rounding takes from that to `error`.
#[inline(always)]
pub(crate) fn add_product<T: Scalar>(sum: &mut T, error: &mut T, a: T, b: T) {
    let product = a * b;
    let total = *sum + product;
    let taken = total - *sum;
    *error += (*sum - (total - taken)) + (product - taken) + a.product_error(b);
    *sum = total;
}

/// Σ a · b, rounded once.
#[inline(always)]
pub(crate) fn dot<T: Scalar>(pairs: impl Iterator<Item = (T, T)>) -> T {
    let (mut sum, mut error) = (T::zero(), T::zero());
    pairs.for_each(|(a, b)| add_product(&mut sum, &mut error, a, b));
    sum + error
}

#[cfg(test)]
mod tests {
    #[test]
    fn keeps_what_plain_sums_and_products_lose() {
        assert_eq!(super::dot([(1e17, 1.0), (3.0, 1.0), (-1e17, 1.0)].into_iter()), 3.0);
        let tiny = 2f64.powi(-30);
        assert_eq!(super::dot([(1.0 + tiny, 1.0 - tiny), (-1.0, 1.0)].into_iter()), -tiny * tiny);
    }
}

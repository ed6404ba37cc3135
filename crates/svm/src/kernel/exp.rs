//! A vectorised power of two, which is most of the cost of an RBF kernel on short rows.

use pulp::{Simd, bytemuck::cast};

/// Interpolates (2ʳ − 1) / r at the Chebyshev nodes of [−½, ½]; highest power first.
const COEFFICIENTS: [f64; 11] = [
    4.4549606010172113e-10,
    7.07258594927111e-9,
    1.0178062445829852e-7,
    1.321544258792168e-6,
    1.525273382983615e-5,
    1.540353044173605e-4,
    1.3333558146416936e-3,
    9.618129107606888e-3,
    5.55041086648216e-2,
    0.24022650695910097,
    std::f64::consts::LN_2,
];

/// Smaller powers are raised to this one. It is far under rounding, and products of a few such values are still
/// normal numbers: subnormal ones would slow a factorisation many times over.
const LEAST_POWER: f64 = -150.0;

/// Adding this rounds a small number to a whole one.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// Adding this to a whole number k leaves k + 1023 in bits 32 to 42, which is 20 bits short of a double's exponent.
const EXPONENT_CARRIER: f64 = ((1 << 20) + 1023) as f64;

/// 2ˣ for x ≤ 0, to one unit in the last place.
#[inline(always)]
pub(super) fn exp2<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    let x = simd.max_f64s(x, simd.splat_f64s(LEAST_POWER));
    let whole = simd.sub_f64s(simd.add_f64s(x, simd.splat_f64s(ROUNDER)), simd.splat_f64s(ROUNDER));
    let rest = simd.sub_f64s(x, whole);
    let mut sum = simd.splat_f64s(COEFFICIENTS[0]);
    for &coefficient in &COEFFICIENTS[1..] {
        sum = simd.mul_add_e_f64s(sum, rest, simd.splat_f64s(coefficient));
    }
    let carrier = simd.add_f64s(whole, simd.splat_f64s(EXPONENT_CARRIER));
    let power: S::f64s = if const { size_of::<S::f64s>() == size_of::<S::u32s>() } {
        cast(simd.wrapping_dyn_shl_u32s(cast(carrier), simd.splat_u32s(20)))
    } else {
        cast(cast::<_, u64>(carrier) << 20)
    };
    simd.mul_add_e_f64s(simd.mul_f64s(power, rest), sum, power)
}

#[cfg(test)]
mod tests {
    use pulp::{Arch, WithSimd};

    use super::*;

    struct Power(f64);

    impl WithSimd for Power {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            simd.reduce_max_f64s(exp2(simd, simd.splat_f64s(self.0)))
        }
    }

    #[test]
    fn agrees_with_the_standard_library_on_every_instruction_set() {
        for arch in [Arch::new(), Arch::Scalar] {
            assert_eq!(arch.dispatch(Power(0.0)), 1.0);
            assert_eq!(arch.dispatch(Power(f64::NEG_INFINITY)), LEAST_POWER.exp2());
            for x in (0..20_000).map(|i| -0.00731 * f64::from(i)) {
                approx::assert_ulps_eq!(arch.dispatch(Power(x)), x.exp2(), epsilon = 0.0, max_ulps = 2);
            }
        }
    }
}

//! Making proofs from iterates that are running away: the runaway part is the proof, and the rest is noise to remove.

use super::{Scaling, knob};
use crate::certificate::signed;
use crate::problem::Operator;
use crate::scalar::{Real, Scalar};
use crate::vector::{largest_weighted, update};
use crate::{Infeasibility, Qp, Tolerance, Unboundedness};

/// Entries this far below the largest are taken for noise; each level is tried, the sparsest first.
const NOISE_LEVELS: [f64; 5] = [1e-3, 1e-6, 1e-9, 1e-12, 1e-15];

/// The latest attempts at each proof.
#[derive(Clone, Debug)]
pub(super) struct Proofs<T: Scalar> {
    pub infeasibility: Infeasibility<T>,
    pub unboundedness: Unboundedness<T>,
}

/// Sets `out` to `entries` over their largest, with zeros for those under `level`. Returns how many are left.
fn denoise<T: Scalar>(out: &mut [T], entries: &[T], weights: &[T], level: f64) -> usize {
    let (scale, level) = (T::of(largest_weighted(entries, weights).max(f64::MIN_POSITIVE).recip()), T::of(level));
    update(
        out,
        [entries, weights],
        |_, [entry, weight]| if (entry * weight * scale).abs() > level { entry * scale } else { T::zero() },
    );
    out.iter().filter(|&&entry| entry != T::zero()).count()
}

impl<T: Scalar> Proofs<T> {
    pub fn new(qp: &Qp<'_, T>, tolerance: Tolerance) -> Self {
        Self {
            infeasibility: Infeasibility::void(qp.layout.clone(), tolerance),
            unboundedness: Unboundedness::void(qp.layout.clone(), tolerance),
        }
    }

    /// Tries row multipliers as Farkas' proof, with the bound multipliers that suit them best.
    pub fn refute(&mut self, qp: &Qp<'_, T>, candidate: &[T], scaling: &Scaling<T>) -> bool {
        let (n, proof, mut last_count) = (qp.variable_count(), &mut self.infeasibility, 0);
        NOISE_LEVELS.into_iter().any(|level| {
            let count = denoise(&mut proof.multipliers[n..], candidate, &scaling.units[n..], level);
            // A bound takes no part where the rows cancel by themselves, unless the margin is too thin for that.
            std::mem::replace(&mut last_count, count) != count
                && [0.5 * proof.tolerance, 0.0].into_iter().any(|cancelled| {
                    let ((z, y), sizes) = (proof.multipliers.split_at_mut(n), &mut proof.sums[..n]);
                    update(y, [qp.row_lower(), qp.row_upper()], |y, [lower, upper]| signed(y, lower, upper));
                    z.fill(T::zero());
                    sizes.fill(T::zero());
                    qp.rows.apply_transpose(y, z);
                    qp.rows.apply_abs_transpose(y, sizes);
                    update(
                        z,
                        [sizes],
                        |sum, [size]| if sum.abs() > T::of(cancelled) * size { -sum } else { T::zero() },
                    );
                    proof.measure(qp);
                    if knob!("DEBUG", 0.0) > 1.0 {
                        eprintln!(
                            "      farkas {level:e} {count} margin {:.1e} error {:.1e}",
                            proof.margin, proof.error
                        );
                    }
                    proof.holds()
                })
        })
    }

    pub fn find_ray(&mut self, qp: &Qp<'_, T>, candidate: &[T], scaling: &Scaling<T>) -> bool {
        let (proof, mut last_count) = (&mut self.unboundedness, 0);
        NOISE_LEVELS.into_iter().any(|level| {
            let count = denoise(&mut proof.ray, candidate, &scaling.inverses, level);
            std::mem::replace(&mut last_count, count) != count && {
                update(&mut proof.ray, [&qp.lower, &qp.upper], |rate, [lower, upper]| {
                    if if rate > T::zero() { upper } else { lower }.is_finite() { T::zero() } else { rate }
                });
                proof.measure_ray(qp);
                if knob!("DEBUG", 0.0) > 1.0 {
                    eprintln!("      ray {level:e} {count} descent {:.1e} error {:.1e}", proof.descent, proof.error);
                }
                proof.ray_holds()
            }
        })
    }
}

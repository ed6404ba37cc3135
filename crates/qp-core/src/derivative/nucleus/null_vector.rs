//! The search for a null vector of the nucleus.

use super::Nucleus;
use crate::derivative::noise::noise;
use crate::linalg::vector::{add_scaled, largest_weighted, update};

/// Each step solves to this share, and the search ends after so many.
const NULL_ACCURACY: f64 = 1e-5;
const NULL_STEPS: usize = 12;
/// A random vector has more than this share of itself in any null space, but for one time in millions.
const NO_NULL_PART: f64 = 1e-8;
/// K is singular along a vector that it shrinks by this factor.
const SINGULAR: f64 = 1e-14;
/// Rows depend on each other if a combination of them cancels to this share.
const DEPENDENT: f64 = 1e-13;

pub struct NullVector {
    pub entries: Vec<f64>,
    /// Whether it holds to rounding. If not, K may be only nearly singular.
    pub is_exact: bool,
}

impl Nucleus {
    /// A random vector of length 1 with Kv = 0, if K is singular. It is what v − K⁻¹Kv leaves of any start.
    pub fn null_vector(&mut self) -> Option<NullVector> {
        let mut v = Vec::from_iter(self.scales.iter().zip(noise(1)).map(|(scale, entry)| scale * entry));
        let (mut length, mut is_exact) = (self.length(&v), false);
        for _ in 0..NULL_STEPS {
            let image = self.product(&v);
            let (size, floor) = (self.size(&image), SINGULAR * length);
            let mut enough = [(NULL_ACCURACY * size).max(0.5 * floor); 2];
            if size <= floor {
                // Rows at an angle σ make an eigenvalue of σ², whose vector has a Δx of σ. Only Jᵀy tells it from a redundancy.
                is_exact = self.size(&self.jty) <= DEPENDENT * length;
                if is_exact {
                    break;
                }
                let [_, rows] = self.parts();
                enough[1] = NULL_ACCURACY * largest_weighted(&image[rows.clone()], &self.scales[rows]);
            }
            let regular_part = self.solve_within(&image, enough);
            add_scaled(&mut v, -1.0, &regular_part);
            length = self.length(&v);
            if length < NO_NULL_PART {
                return None;
            }
        }
        update(&mut v, [], |entry, []| entry / length);
        (!v.is_empty()).then_some(NullVector { entries: v, is_exact })
    }
}

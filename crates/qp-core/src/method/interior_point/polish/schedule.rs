//! When to polish. A polish costs a factorisation, so it waits until the active set is likely to be guessed right.

use crate::linalg::vector::sum;
use crate::linalg::{Real, Scalar};
use crate::method::interior_point::progress::Distance;
use crate::method::interior_point::{Iterate, Step};

/// A guess is tried once the loop is this near the optimum, or sooner if no more sides than this are in doubt.
const NEAR: f64 = 1e-6;
const FEW_IN_DOUBT: f64 = 4.0;
/// A side is in doubt if a step shrank its slack and its multiplier within this factor of each other.
const CLEAR: f64 = 3.0;
/// With this little room left in the cones, the next steps may end on their boundaries.
const LITTLE_ROOM: f64 = 1e-12;
/// The first guess may be tried this far from the optimum, and each later one this much nearer than the last.
const FIRST_TRY: f64 = 1e3;
const NEXT_TRY: f64 = 1e-3;
/// With matrices the face waits for the gap to close, or for a step this short, which shows that digits are running out.
/// A problem with so few variables need not wait, since a try costs it little.
const SHORT: f64 = 0.3;
const FEW_VARIABLES: usize = 200;
const NEAR_FOR_MATRICES: f64 = 1e-5;
const NEXT_TRY_FOR_MATRICES: f64 = 0.1;

#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    /// The distance from the optimum within which a point whose gap is still open may be polished.
    within: f64,
}

impl Schedule {
    /// A schedule that is not `early` waits until the gap has closed.
    pub fn new(early: bool) -> Self {
        Self { within: if early { FIRST_TRY } else { -1.0 } }
    }

    /// Whether the face of a problem with cones is to be tried.
    pub(in crate::method::interior_point) fn is_face_due<T: Scalar>(
        &mut self,
        iterate: &Iterate<T>,
        step: &Step<T>,
        distance: &Distance,
    ) -> bool {
        let (is_cramped, overall) = (distance.room <= LITTLE_ROOM, distance.overall());
        let (is_early, next_try) = match iterate.has_matrices() {
            true => (
                (iterate.variables() <= FEW_VARIABLES || step.lengths[0].min(step.lengths[1]) <= SHORT)
                    && (is_cramped || overall <= NEAR_FOR_MATRICES),
                NEXT_TRY_FOR_MATRICES,
            ),
            false => (is_cramped || overall <= NEAR, NEXT_TRY),
        };
        let due = overall <= self.within.abs() && (distance.is_closed() || is_early);
        if due {
            self.within = next_try * overall;
        }
        due
    }

    pub(in crate::method::interior_point) fn is_due<T: Scalar>(
        &mut self,
        iterate: &Iterate<T>,
        step: &Step<T>,
        distance: &Distance,
    ) -> bool {
        let in_doubt = || {
            let doubt = |s: T, z: T| if s.larger(z) < T::of(CLEAR) * s.smaller(z) { T::one() } else { T::zero() };
            let [inverse_s, inverse_z] = step.newton.cone.inverses();
            let pairs = [&iterate.s[..], inverse_s, &iterate.z, inverse_z];
            sum(pairs, |[s, inverse_s, z, inverse_z]| doubt(s * inverse_s, z * inverse_z)).to_f64()
        };
        // A guess is read off the last step. With no inequalities there is nothing to guess.
        let can_guess = step.lengths[0] > 0.0 || iterate.sides.len() == 0 && step.count == 0;
        let (is_near, distance) = (distance.is_near(), distance.overall());
        let due = can_guess && (is_near || distance <= self.within && (distance <= NEAR || in_doubt() <= FEW_IN_DOUBT));
        if due && step.count > 0 {
            self.within = self.within.min(NEXT_TRY * distance);
        }
        due
    }
}

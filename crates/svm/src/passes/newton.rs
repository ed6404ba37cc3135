//! Newton's method on the smoothed loss, from the sums of one pass.
//!
//! ```text
//! H·step = (Σβᵢxᵢ − w, Σβᵢ),   H·tangent = drift,   H = diag(I, 0) + the curvature of the rows in the band
//! ```
//!
//! While no row enters or leaves the band, the minimum for the width μ′ is at plane + step + (1 − μ′/μ)·tangent. So the
//! corner can be narrowed without a pass of its own, and μ′ = 0 gives a plane that is far better than the smoothed one.

use std::ops::ControlFlow;

use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, Par};

use super::findings::Findings;
use super::probe::{LENGTHS, Smoothed};
use crate::control::Control;
use crate::dense;
use crate::vector::{add_scaled, dot};

/// What is added to the Hessian's diagonal, as a share of it, until it has a factor.
const REGULARISATIONS: [f64; 4] = [0.0, 1e-14, 1e-11, 1e-7];

/// A whole step stands if it gains this share of what its best multiple does. Going back costs a pass.
const ENOUGH_GAIN: f64 = 0.3;

/// A slope that has kept the first share of its size, and then rises to the second multiple of it, has met a wall.
const FLAT: f64 = 0.9;
const WALL: f64 = 30.0;

pub(super) struct Direction {
    step: Vec<f64>,
    tangent: Vec<f64>,
    /// The root mean square of the step's change to the band's margins, if there is a band.
    pub movement: Option<f64>,
}

impl Direction {
    /// `None` at a limit, or if the numbers have left the range of doubles. `lone_curvature` is that of one row.
    pub fn new(at: &Smoothed, findings: &Findings, lone_curvature: f64, control: &Control) -> Option<Self> {
        let (order, features) = (at.plane.len(), at.plane.len() - 1);
        let band = findings.band();
        // With an empty band nothing curbs the bias, so it is given the curvature of one row.
        let own = |j: usize| if j < features { 1.0 } else { f64::from(band == 0.0) * lone_curvature };
        let units = Vec::from_iter((0..order).map(|j| (findings.curvature[j * order + j] + own(j)).sqrt().recip()));
        let factor = REGULARISATIONS.into_iter().find_map(|regularisation| {
            let mut matrix = Mat::from_fn(order, order, |i, j| match i == j {
                true => 1.0 + regularisation,
                false => findings.curvature[j * order + i] * units[i] * units[j],
            });
            let ending = dense::cholesky(matrix.as_mut(), control.threads, &|| control.poll());
            (ending == ControlFlow::Continue(Ok(()))).then_some(matrix)
        })?;

        let mut descent = findings.totals.combination();
        add_scaled(-1.0, &at.plane[..features], &mut descent);
        let mut sides = Mat::from_fn(order, 2, |j, side| units[j] * [&descent, &findings.drift][side][j]);
        solve_lower_triangular_in_place(factor.as_ref(), sides.as_mut(), Par::Seq);
        solve_upper_triangular_in_place(factor.transpose(), sides.as_mut(), Par::Seq);
        let [step, tangent] = [0, 1].map(|side| Vec::from_iter((0..order).map(|j| units[j] * sides[(j, side)])));

        let of_band = (dot(&descent, &step) - dot(&step[..features], &step[..features])).max(0.0);
        let movement = (band > 0.0).then(|| (of_band / band).sqrt());
        step.iter().chain(&tangent).all(|entry| entry.is_finite()).then_some(Self { step, tangent, movement })
    }

    /// The probe after a whole step, with the width divided by `narrowing`.
    pub fn taken(&self, from: &Smoothed, narrowing: f64, reach: f64) -> Smoothed {
        let (mut step, mut plane) = (self.step.clone(), from.plane.clone());
        add_scaled(1.0 - narrowing.recip(), &self.tangent, &mut step);
        add_scaled(1.0, &step, &mut plane);
        let mut model = plane.clone();
        add_scaled(narrowing.recip(), &self.tangent, &mut model);
        Smoothed { plane, step, width: from.width / narrowing, model, reach }
    }
}

/// The probe at the minimum along the last step, if the whole of that step was much too long.
pub(super) fn shortened(at: &Smoothed, findings: &Findings, reach: f64) -> Option<Smoothed> {
    let step = at.step.get(..at.plane.len() - 1)?;
    let (own_slope, own_curvature) = (dot(&at.plane, step), dot(step, step));
    let slope = |k: usize| findings.slopes[k] + own_slope - (1.0 - LENGTHS[k]) * own_curvature;

    // The slope rises, and is taken to be straight between two lengths.
    let (mut best, mut best_gain, mut gain) = (0.0, 0.0, 0.0);
    for k in 1..LENGTHS.len() {
        let (before, after, stride) = (slope(k - 1), slope(k), LENGTHS[k] - LENGTHS[k - 1]);
        if before < 0.0 {
            let falling = if after > 0.0 { stride * before / (before - after) } else { stride };
            // Before a wall of rows the straight line would stop short of them all, where no curvature shows the way.
            let is_wall = after > -WALL * before && before < FLAT * slope(0) && k + 1 < LENGTHS.len();
            (best, best_gain) = (
                LENGTHS[k - 1] + if is_wall { stride } else { falling },
                gain - falling * before.midpoint(after.min(0.0)),
            );
        }
        gain -= stride * before.midpoint(after);
    }
    if gain >= ENOUGH_GAIN * best_gain {
        return None;
    }
    let mut plane = at.plane.clone();
    add_scaled(best - 1.0, &at.step, &mut plane);
    let step = at.step.iter().take_while(|_| best > 0.0).map(|entry| best * entry).collect();
    Some(Smoothed { model: plane.clone(), plane, step, width: at.width, reach })
}

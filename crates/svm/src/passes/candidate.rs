//! The best plane so far, and the best lower bound. They may come from different passes: where many rows lie on the
//! margin, a narrow corner gives the better plane, and a wide one the better multipliers.

use crate::gap::{Gap, Totals};

#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub plane: Vec<f64>,
    pub gap: Gap,
    /// That of the plane in its own pass.
    own_gap: Gap,
    bound: Bound,
    /// How many planes have been the best.
    planes: usize,
}

/// The multipliers of one pass.
#[derive(Clone, Copy, Debug, Default)]
struct Bound {
    value: f64,
    rounding: f64,
    /// The value was taken at this bias. At another one it differs by their distance times |Σβᵢ|.
    bias: f64,
    imbalance: f64,
    support: usize,
}

impl Candidate {
    pub fn new(plane: Vec<f64>, gap: Gap) -> Self {
        Self { plane, gap, own_gap: gap, bound: Bound::default(), planes: 0 }
    }

    /// The rows whose multiplier is not 0.
    pub fn support(&self) -> usize {
        self.bound.support
    }

    /// Whether no pass has bettered the first plane, which is that of the sample.
    pub fn is_first(&self) -> bool {
        self.planes <= 1
    }

    /// Keeps the plane of a pass, its multipliers or both, where they are better.
    pub fn offer(&mut self, plane: &[f64], totals: &Totals, tolerance: f64) {
        let (gap, bias) = (totals.gap(plane), plane[plane.len() - 1]);
        let (imbalance, support) = (totals.imbalance().abs(), totals.support());
        let bound = Bound { value: gap.dual(), rounding: gap.rounding(), bias, imbalance, support };
        if gap.is_within(tolerance) {
            *self = Self { plane: plane.to_vec(), gap, own_gap: gap, bound, planes: self.planes + 1 };
            return;
        }
        if gap.primal() + gap.rounding() < self.own_gap.primal() + self.own_gap.rounding() {
            (self.plane, self.own_gap, self.planes) = (plane.to_vec(), gap, self.planes + 1);
        }
        if bound.value - bound.rounding > self.bound.value - self.bound.rounding {
            self.bound = bound;
        }
        let Bound { value, rounding, bias, imbalance, .. } = self.bound;
        let rounding = self.own_gap.rounding() + rounding + imbalance * (self.plane[plane.len() - 1] - bias).abs();
        self.gap = Gap::new(self.own_gap.primal(), value).with_rounding(rounding);
    }
}

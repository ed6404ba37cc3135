//! The way of one machine from pass to pass.
//!
//! 1. A sample is solved in memory. If it has every different row, its answer only needs its certificate.
//! 2. [Newton's method](super::newton) follows the minimum of the smoothed hinge while its corner narrows.
//! 3. Once the plane moves less than the rows that can be held lie from the margin, those are [solved](super::working_set)
//!    exactly. Rows that this puts on the wrong side join them.
//!
//! Where too many rows lie on or near the margin for step 3, step 2 goes on until its own multipliers close the gap.

use super::candidate::Candidate;
use super::findings::Findings;
use super::nearest::Held;
use super::newton::{self, Direction};
use super::probe::{Probe, Smoothed};
use super::working_set::{self, Problem, WorkingSet};
use crate::control::Control;
use crate::error::Result;
use crate::gap::Gap;
use crate::problem::Task;

/// A sample's plane is further than this from the optimum anyway.
const SAMPLE_TOLERANCE: f64 = 1e-3;

/// The error of a sample's plane goes with √(features/rows). The first band has this many times that share of the rows.
const FIRST_BAND: f64 = 2.0;

/// The first width is at least this share of the rows' mean distance from the margin, on which most of them may lie.
const LEAST_FIRST_WIDTH: f64 = 1.0 / 16.0;

/// Nor is it less than this share of the spread of the targets, all of which may lie on one plane.
const LEAST_FIRST_SPREAD: f64 = 1e-4;

/// At this width the plane 0 has all rows of a classifier in its band.
const WIDEST: f64 = 4.0;

/// Below this share of the spread of the targets, a width is lost in the rounding of the residuals.
const NARROWEST: f64 = 1e-12;

/// The width is divided by the second number after a step that moves the band by less than the first share of it.
const NARROWINGS: [(f64, f64); 3] = [(0.002, 64.0), (0.03, 16.0), (0.25, 4.0)];

/// Where the band's bounds add up to more than the multipliers over this, its rows crowd at its edge. A step then counts
/// for so much more.
const CROWDING: f64 = 5.0;

/// Where rows crowd more than this, most of them may lie on the margin, as they do if w = 0. Then only the exact minimum
/// gives a dual value, and a narrower corner would lose it in rounding. So under this share of the spread, the width waits
/// until a step is under the last share of it.
const CROWDED: f64 = 10.0;
const CROWDED_WIDTH: f64 = 0.05;
const SETTLED: f64 = 1e-7;

/// The loss is smooth on its own where the band has this many times the rows that a pass holds. A step then counts for
/// only the second share of its length.
const FULL_BAND: f64 = 12.0;
const FULL_BAND_SHARE: f64 = 0.2;

/// The corner is narrow enough once it costs this share of the tolerance.
const CORNER_SHARE: f64 = 0.25;

/// A pass looks this many times as far from the margin as is thought to fill its room, and at most the second number
/// of times as far as the pass before.
const SPARE_REACH: f64 = 2.0;
const MOST_GROWTH: f64 = 16.0;

/// The answer of a working set is worth a pass if it moves the typical row by less than this share of the reach.
const SMALL_MOVEMENT: f64 = 1.0 / 3.0;

/// A working set may grow to this many times the rows that one pass holds.
pub(super) const GROWTH_OF_SET: usize = 2;

/// A machine has stalled after so many passes in a row without progress, or after so many in all. Most take under ten.
const IDLE_PASSES: usize = 12;
const MOST_PASSES: usize = 200;

#[derive(Debug)]
pub(super) struct Descent {
    /// `None` at the end.
    pub probe: Option<Probe>,
    pub best: Candidate,
    /// With the first one, which all machines share.
    pub passes: usize,
    idle_passes: usize,
    /// |Σβᵢ| when Newton's method last made progress, which the gap does not show before the end.
    least_imbalance: f64,
    /// The working set behind an exact probe, and where Newton's method goes on if that fails.
    set: Option<(WorkingSet, Option<Smoothed>)>,
    /// A working set is tried only below this width, so that a failed one is not tried again.
    holds_below: f64,
    /// That of the targets, and the mean of Csᵢ.
    spread: f64,
    mean_price: f64,
}

impl Descent {
    pub fn new(features: usize, spread: f64, mean_price: f64) -> Self {
        let best = Candidate::new(vec![0.0; features + 1], Gap::new(f64::INFINITY, 0.0));
        let (probe, holds_below) = (Some(Probe::Sample), f64::INFINITY);
        Self {
            probe,
            best,
            passes: 1,
            idle_passes: 0,
            least_imbalance: f64::INFINITY,
            set: None,
            holds_below,
            spread,
            mean_price,
        }
    }

    /// Takes the answer to the probe, and chooses the next one.
    pub fn advance(&mut self, findings: Findings, problem: Problem, control: Control) -> Result<()> {
        self.passes += 1;
        self.probe = match self.probe.take() {
            Some(Probe::Sample) => self.after_sample(findings, problem, control)?,
            Some(Probe::Smoothed(at)) if self.goes_on(&at.model, &findings, control.tolerance) => {
                self.after_smoothed(at, findings, problem, control)?
            }
            Some(Probe::Exact(at)) if self.goes_on(&at.model, &findings, control.tolerance) => {
                self.after_exact(findings, problem, control)?
            }
            _ => None,
        };
        Ok(())
    }

    /// Keeps a plane if it is the best, and says whether another pass is of use.
    fn goes_on(&mut self, plane: &[f64], findings: &Findings, tolerance: f64) -> bool {
        let before = self.best.gap;
        self.best.offer(plane, &findings.totals, tolerance);
        let gap = self.best.gap;
        let is_progress =
            gap.primal() < (1.0 - tolerance) * before.primal() || 2.0 * gap.relative() < before.relative();
        self.idle_passes = if is_progress { 0 } else { self.idle_passes + 1 };
        !gap.is_within(tolerance) && self.idle_passes < IDLE_PASSES && self.passes < MOST_PASSES
    }

    fn after_sample(&mut self, findings: Findings, problem: Problem, control: Control) -> Result<Option<Probe>> {
        let Findings { held, groups, .. } = findings;
        if held.iter().all(|sample| sample.limit().is_infinite()) {
            let rows = held.into_iter().flat_map(|sample| sample.into_rows());
            let set = WorkingSet::new(self.best.plane.clone(), f64::INFINITY, rows, groups);
            let probe = set.solve(problem, control)?;
            probe.iter().for_each(|probe| self.best.plane.clone_from(&probe.model));
            return Ok(probe.map(Probe::Exact));
        }

        // Each row, and how many different rows it stands for.
        let mut sample = Vec::<(Held, f64)>::new();
        for (class, group) in held.into_iter().zip(&groups) {
            let (first, count) = (sample.len(), class.limit().min(1.0).recip());
            sample.extend(class.into_rows().map(|(_, row)| (row, count)));
            let scale = group.weight / sample[first..].iter().map(|row| row.0.weight).sum::<f64>();
            sample[first..].iter_mut().for_each(|row| row.0.weight *= scale);
        }
        let (rows, tolerance) = (Vec::from_iter(sample.iter().map(|row| &row.0)), SAMPLE_TOLERANCE);
        if let Some((plane, _)) = working_set::solve(&rows, false, problem, Control { tolerance, ..control })? {
            self.best.plane = plane;
        }

        let (plane, epsilon) = (self.best.plane.clone(), problem.task.epsilon());
        let distance = |row: &Held| ((row.target - row.prediction(&plane)).abs() - epsilon).abs();
        let mut distances = Vec::from_iter(sample.iter().map(|(row, count)| (distance(row), *count)));
        distances.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (size, mean) = (distances.len(), distances.iter().map(|row| row.0).sum::<f64>() / distances.len() as f64);
        let band = ((FIRST_BAND * ((plane.len() * size) as f64).sqrt()) as usize).min(size / 2);
        let widest = if let Task::Classification(_) = problem.task { WIDEST } else { f64::INFINITY };
        let width =
            (2.0 * distances[band].0).max(LEAST_FIRST_WIDTH * mean).min(widest).max(LEAST_FIRST_SPREAD * self.spread);
        let in_band: f64 = distances[..=band].iter().map(|row| row.1).sum();
        let reach = SPARE_REACH * width / 2.0 * problem.capacity as f64 / in_band;
        let reach = if problem.task.is_squared() { 0.0 } else { reach };
        Ok(Some(Probe::Smoothed(Smoothed { model: plane.clone(), plane, step: Vec::new(), width, reach })))
    }

    fn after_smoothed(
        &mut self,
        at: Smoothed,
        findings: Findings,
        problem: Problem,
        control: Control,
    ) -> Result<Option<Probe>> {
        let (limit, count) = (findings.held[0].limit(), findings.held[0].len());
        let reach = match limit < at.reach {
            true if limit == 0.0 => at.width,
            true => SPARE_REACH * limit,
            false => (at.reach * MOST_GROWTH.min(SPARE_REACH * problem.capacity as f64 / count as f64)).min(f64::MAX),
        };
        let lone_curvature = self.mean_price / if problem.task.is_squared() { 0.5 } else { at.width };
        let shortened = newton::shortened(&at, &findings, reach);
        let direction = Direction::new(&at, &findings, lone_curvature, &control);
        let movement = direction.as_ref().and_then(|direction| direction.movement);
        let next = shortened.or_else(|| {
            let narrowing = movement.map_or(1.0, |movement| self.narrowing(&at, &findings, movement, problem, control));
            Some(direction?.taken(&at, narrowing, reach))
        });
        let imbalance = findings.totals.imbalance().abs();
        if next.as_ref().is_some_and(|next| next.width < at.width) || 2.0 * imbalance < self.least_imbalance {
            self.least_imbalance = imbalance;
            self.idle_passes = 0;
        }

        if count > 0 && at.width < self.holds_below && movement.is_none_or(|movement| movement <= limit) {
            let Findings { held: [near, _], groups, .. } = findings;
            let set = WorkingSet::new(at.plane, limit, near.into_rows(), groups);
            let probe = set.solve(problem, control)?;
            if let Some(probe) = probe.filter(|probe| set.movement(&probe.model) <= SMALL_MOVEMENT) {
                (self.set, self.holds_below) = (Some((set, next)), at.width);
                return Ok(Some(Probe::Exact(probe)));
            }
        }
        Ok(next.map(Probe::Smoothed))
    }

    /// What the width is divided by for the next pass.
    fn narrowing(&self, at: &Smoothed, findings: &Findings, movement: f64, problem: Problem, control: Control) -> f64 {
        let affordable = CORNER_SHARE * control.tolerance * self.best.gap.primal();
        let excess = findings.totals.complementarity(&at.model) / affordable;
        let crowding = (CROWDING * findings.band() * at.width / findings.totals.size()).max(1.0);
        let is_crowded = crowding > CROWDED || (crowding > 1.0 && self.best.is_first());
        if is_crowded && at.width < CROWDED_WIDTH * self.spread && movement > SETTLED * at.width {
            return 1.0;
        }
        let bands = findings.band() * at.width / self.mean_price / problem.capacity as f64;
        let share = if bands > FULL_BAND && crowding <= CROWDED { FULL_BAND_SHARE } else { crowding };
        let safe = NARROWINGS.iter().find(|narrowing| share * movement <= narrowing.0 * at.width);
        match safe.filter(|_| excess > 1.0 && !problem.task.is_squared()) {
            // The corner costs the square of its width, and twice the narrowing that this asks for leaves some room.
            Some(&(_, safe)) => safe.min(2.0 * excess.sqrt()).min(at.width / (NARROWEST * self.spread)).max(1.0),
            None => 1.0,
        }
    }

    fn after_exact(&mut self, findings: Findings, problem: Problem, control: Control) -> Result<Option<Probe>> {
        let Some((mut set, smoothed)) = self.set.take() else { return Ok(None) };
        let [misplaced, _] = findings.held;
        if misplaced.len() > 0 && set.len() + misplaced.len() <= GROWTH_OF_SET * problem.capacity {
            set.admit(misplaced);
            if let Some(probe) = set.solve(problem, control)? {
                (self.set, self.idle_passes) = (Some((set, smoothed)), 0);
                return Ok(Some(Probe::Exact(probe)));
            }
        } else if misplaced.len() == 0
            && misplaced.limit().is_infinite()
            && self.best.gap.is_rounding(control.tolerance)
        {
            return Ok(None);
        }
        Ok(smoothed.map(Probe::Smoothed))
    }
}

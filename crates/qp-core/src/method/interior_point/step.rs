//! One step of Mehrotra's predictor–corrector (1992), with Gondzio's centrality correctors (1996).
//!
//! ```text
//! predictor   solve for s ∘ z → 0, and let μₐ be the μ at the end of that step
//! centring    σ = (μₐ/μ)³
//! corrector   solve for s ∘ z → σμe − Δsₐ ∘ Δzₐ
//! step        go nearly to the boundary, with one length for the primal and one for the dual
//! ```

use super::embedding::{Embedding, is_cramped};
use super::newton::Newton;
use super::{Direction, Iterate, Model};
use crate::equilibration::Scaling;
use crate::error::Error;
use crate::kkt::NewtonSystem;
use crate::linalg::vector::sum;
use crate::linalg::{Real, Scalar};
use crate::problem::Layout;

/// A predictor shorter than this says little about the step to be taken, so its second-order term is scaled down.
const TRUSTED_LENGTH: f64 = 1.0 / 3.0;
/// While solves are inaccurate, μ waits for the residuals: it falls to no less than this share of their part of the gap.
const WAIT: f64 = 0.5;
/// The most centrality correctors in one step. A step that is long enough needs none, and a blocked one gets two
/// however much they cost. Scaling cones makes a step dear, so it then gets at least one. With matrices a corrector is
/// as dear as that scaling, so it is never forced.
const MAX_CORRECTORS: f64 = 5.0;
const LONG_ENOUGH: f64 = 0.9;
const BLOCKED: f64 = 0.1;
/// A centrality corrector tries to turn a length α into 1.5α + 0.3, with all products within a factor of 10 of σμ.
const LENGTH_FACTOR: f64 = 1.5;
const LENGTH_INCREASE: f64 = 0.3;
const CENTRAL: f64 = 10.0;
/// Another corrector is tried only if the last one lengthened the step by this factor.
const WORTHWHILE: f64 = 1.05;
/// A step stops short of the boundary by this multiple of the ratio of the new μ to the old, within these limits.
const MARGIN: (f64, [f64; 2]) = (0.1, [1e-6, 5e-3]);
/// A curved boundary is harder to leave again.
const CONIC_MARGIN: (f64, [f64; 2]) = (0.3, [2e-3, 0.1]);

#[derive(Debug)]
pub(super) struct Step<T> {
    pub newton: Newton<T>,
    /// The latest direction, and the primal and dual lengths that were taken along it.
    pub direction: Direction<T>,
    pub lengths: [f64; 2],
    /// The number of steps in this run.
    pub count: usize,
    trial: Direction<T>,
    /// Only a problem with cones has one, and only some of its steps use it.
    embedding: Option<Embedding<T>>,
    is_embedded: bool,
    /// The share of the residuals that the direction removes.
    share: f64,
}

impl<T: Scalar> Step<T> {
    pub fn new(layout: &Layout) -> Self {
        let [direction, trial] = [(); 2].map(|()| Direction::new(layout));
        Self {
            newton: Newton::new(layout),
            direction,
            lengths: [0.0; 2],
            count: 0,
            trial,
            embedding: (!layout.cones.is_empty()).then(|| Embedding::new(layout)),
            is_embedded: false,
            share: 1.0,
        }
    }

    /// Makes ready for a run with this many sides, and these least magnitudes of values and multipliers.
    pub fn reset(&mut self, sides: usize, floors: [f64; 2]) {
        self.direction.reset(sides);
        self.trial.reset(sides);
        self.embedding.iter_mut().for_each(|embedding| embedding.along.reset(sides));
        self.newton.regularisation.reset(floors);
        (self.lengths, self.count) = ([0.0; 2], 0);
    }

    /// Factors the Newton system at the iterate. That fails if the deadline passes.
    pub fn factor(&mut self, iterate: &Iterate<T>, model: &mut dyn Model<T>, scaling: &Scaling<T>) -> bool {
        let factored = self.newton.factor(iterate, model.system(), scaling);
        self.newton.regularisation.begin_step(&iterate.norms, model.is_curved() || self.newton.kkt.repaired);
        factored
    }

    /// The affine-scaling direction, which aims every product at zero.
    pub fn predictor(&mut self, iterate: &Iterate<T>, model: &mut dyn Model<T>, scaling: &Scaling<T>) {
        let Self { newton, direction, embedding, .. } = self;
        newton.solve(iterate, model.system(), scaling, [1.0; 2], direction);
        (self.is_embedded, self.share) = (false, 1.0);
        if let Some(embedding) = embedding.as_mut().filter(|_| !model.is_curved() && is_cramped(iterate, direction)) {
            newton.solve(iterate, model.system(), scaling, [1.0, 2.0], &mut embedding.along);
            self.is_embedded = embedding.prepare(iterate);
            if self.is_embedded {
                embedding.extend(iterate, 1.0, direction);
            }
        }
        newton.measure(iterate, direction);
    }

    /// Sets `trial` to the direction for the cones' present targets.
    fn solve(&mut self, iterate: &Iterate<T>, system: &mut dyn NewtonSystem<T>, scaling: &Scaling<T>) {
        self.newton.solve(iterate, system, scaling, [self.share, 1.0], &mut self.trial);
        if let Some(embedding) = self.embedding.as_ref().filter(|_| self.is_embedded) {
            embedding.extend(iterate, self.share, &mut self.trial);
        }
        self.newton.measure(iterate, &mut self.trial);
    }

    /// σμ. The further the predictor got, the less centring is needed.
    pub fn centring(&self, iterate: &Iterate<T>) -> f64 {
        let norms = &iterate.norms;
        let sigma = (self.direction.mu_after(iterate) / norms.mu).clamp(0.0, 1.0).powi(3);
        let residuals_part = (norms.gap - norms.complementarity).abs() / iterate.degree() as f64;
        let least = if self.newton.regularisation.is_inaccurate { WAIT * residuals_part.min(norms.mu) } else { 0.0 };
        (sigma * norms.mu).max(least)
    }

    /// Aims every product at `mu`, less the predictor's second-order term. With no inequalities there is no product.
    pub fn corrector(&mut self, iterate: &Iterate<T>, system: &mut dyn NewtonSystem<T>, scaling: &Scaling<T>, mu: f64) {
        if iterate.degree() > 0 {
            let share = (self.direction.shorter_length() / TRUSTED_LENGTH).min(1.0);
            self.newton.cone.set_corrector_target(mu, self.direction.pair(), share);
            self.newton.cones.set_corrector_target(mu, self.direction.conic_pair(), share);
            if let Some(embedding) = self.embedding.as_mut().filter(|_| self.is_embedded) {
                embedding.target = mu - share * self.direction.embedding[0] * self.direction.embedding[1];
                self.share = 1.0 - (mu / iterate.norms.mu).min(1.0);
            }
            self.solve(iterate, system, scaling);
            std::mem::swap(&mut self.direction, &mut self.trial);
            self.centrality_correctors(iterate, system, scaling, mu);
        }
    }

    /// Aims at a longer step, and corrects only the products that would then be far from `mu`. The dearer a
    /// factorisation is beside a solve, the more often this is tried.
    fn centrality_correctors(
        &mut self,
        iterate: &Iterate<T>,
        system: &mut dyn NewtonSystem<T>,
        scaling: &Scaling<T>,
        mu: f64,
    ) {
        let least = if self.direction.shorter_length() < BLOCKED { 2.0 } else { f64::from(iterate.has_cones()) };
        let least = if iterate.has_matrices() { 0.0 } else { least };
        for _ in 0..system.solves_per_factor().log2().clamp(least, MAX_CORRECTORS) as usize {
            if self.direction.shorter_length() >= LONG_ENOUGH {
                break;
            }
            let lengths = self.direction.lengths();
            let longer = lengths.map(|length| (LENGTH_FACTOR * length + LENGTH_INCREASE).min(1.0));
            let band = [mu / CENTRAL, mu * CENTRAL];
            self.newton.cone.add_centrality_correction([&iterate.s, &iterate.z], self.direction.pair(), longer, band);
            self.newton.cones.add_centrality_correction(self.direction.conic_pair(), longer, band);
            self.solve(iterate, system, scaling);
            let reached = self.trial.lengths();
            let gain = (reached[0] * reached[1] / (lengths[0] * lengths[1])).sqrt();
            if gain > 1.0 {
                std::mem::swap(&mut self.direction, &mut self.trial);
            }
            if gain <= WORTHWHILE || gain.is_nan() {
                break;
            }
        }
    }

    /// The primal and dual lengths of the step, or `None` if the direction is not finite. The faster μ is falling, the
    /// nearer to the boundary the step may go.
    pub fn choose_lengths(
        &mut self,
        iterate: &Iterate<T>,
        model: &mut dyn Model<T>,
    ) -> Result<Option<[f64; 2]>, Error> {
        if !sum([&self.direction.xy], |[entry]| entry).is_finite() {
            return Ok(None);
        }
        let fall = if iterate.degree() > 0 { self.direction.mu_after(iterate) / iterate.norms.mu } else { 0.0 };
        let (factor, [least, most]) = if iterate.has_cones() { CONIC_MARGIN } else { MARGIN };
        let margin = (factor * fall).clamp(least, most);
        // τ belongs to the primal and to the dual.
        if self.is_embedded {
            self.direction.max_step = [self.direction.shorter_length(); 2];
        }
        let lengths = self.direction.max_step.map(|longest| (longest * (1.0 - margin)).min(1.0));
        self.lengths = model.line_search(iterate, &self.direction, lengths)?;
        let tau = self.direction.embedding[0];
        if self.is_embedded {
            self.direction.add_iterate(-tau, iterate);
        }
        let lengths = self.lengths.map(|length| length / (1.0 + length * tau));
        self.newton.regularisation.expect(iterate, lengths, self.share + tau);
        self.count += 1;
        Ok(Some(lengths))
    }
}

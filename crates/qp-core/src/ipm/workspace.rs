//! A whole solve of a QP: the convexity check, the loop, and whatever else a proof needs.

use super::auxiliary::Feasibility;
use super::convexity::Convexity;
use super::proofs::Proofs;
use super::quadratic::Quadratic;
use super::{End, Engine, Scaling, Watch, knob};
use crate::certificate::Audit;
use crate::scalar::Scalar;
use crate::vector::zeros;
use crate::{Error, NewtonSystem, Outcome, Qp, Settings, Solution, Stop, StopReason};

/// What solving a QP needs beside the QP, kept from one solve to the next.
pub(crate) struct Workspace<'a, T: Scalar> {
    system: Box<dyn NewtonSystem<T> + 'a>,
    engine: Engine<T>,
    audit: Audit<T>,
    proofs: Proofs<T>,
    convexity: Convexity<T>,
    /// The verdict of the convexity check, once P has passed it.
    curvature_allowance: Option<Option<f64>>,
}

impl<'a, T: Scalar> Workspace<'a, T> {
    pub fn new(qp: &Qp<'_, T>, settings: &Settings, system: Box<dyn NewtonSystem<T> + 'a>) -> Self {
        Self {
            system,
            engine: Engine::new(&qp.layout, Scaling::new(qp)),
            audit: Audit::new(qp),
            proofs: Proofs::new(qp, settings.tolerance),
            convexity: Convexity::new(qp),
            curvature_allowance: None,
        }
    }

    /// Follows a change of A's values, or of P's too.
    pub fn reload(&mut self, qp: &Qp<'_, T>, quadratic_changed: bool) -> Result<(), Error> {
        self.system.reload(qp)?;
        self.engine.scaling.fit(qp);
        self.audit.read_matrices(qp);
        self.curvature_allowance = self.curvature_allowance.filter(|_| !quadratic_changed);
        Ok(())
    }

    /// Solves into `best`, from which a `warm` solve also starts.
    pub fn solve(
        &mut self,
        qp: &Qp<'_, T>,
        watch: &mut Watch<'_, T>,
        mut best: Solution<T>,
        warm: bool,
    ) -> Result<Outcome<T>, Error> {
        let Self { system, engine, audit, proofs, .. } = self;
        let Settings { tolerance, convexity_tolerance, .. } = *watch.settings;
        let curvature_allowance = match self.curvature_allowance {
            Some(known) => known,
            None => self.convexity.check(qp, system.as_mut(), &engine.scaling, convexity_tolerance)?,
        };
        self.curvature_allowance = Some(curvature_allowance);
        let mut model = Quadratic { qp, system: system.as_mut(), audit, proofs, tolerance, curvature_allowance };

        let mut end = engine.run(&mut model, watch, &mut best, warm)?;
        if warm && matches!(end, End::Stopped(StopReason::Stalled(_))) {
            end = engine.run(&mut model, watch, &mut best, false)?;
        }
        if matches!(end, End::Ray)
            || matches!(end, End::Stopped(StopReason::Stalled(_))) && !best.certificate.is_nearly_feasible()
        {
            let mut point = Solution::void(qp.layout.clone());
            let mut feasibility = Feasibility { inner: &mut model, diagonal: zeros(qp.lower.len()) };
            match (end, watch.aside(|watch| engine.run(&mut feasibility, watch, &mut point, false))?) {
                (_, End::Infeasible) => end = End::Infeasible,
                (End::Ray, End::Optimal) => model.proofs.unboundedness.set_point(point.x(), &point.certificate),
                (End::Ray, stop) => {
                    best.record(
                        super::Model::certify(&mut model, point.x(), &point.multipliers)?,
                        &model.audit.measures,
                        (&qp.lower, &qp.upper),
                    );
                    end = stop;
                }
                _ => {}
            }
        }
        crate::COUNTS.set((crate::COUNTS.get().0 + engine.counts().0, crate::COUNTS.get().1 + engine.counts().1));

        let iterations = watch.iterations;
        best.iterations = iterations;
        Ok(match end {
            End::Optimal => Outcome::Optimal(best),
            End::Infeasible => Outcome::Infeasible(crate::Infeasibility { iterations, ..proofs.infeasibility.clone() }),
            End::Ray => Outcome::Unbounded(crate::Unboundedness { iterations, ..proofs.unboundedness.clone() }),
            End::Stopped(reason) => Outcome::Stopped(Stop { reason, best }),
        })
    }
}

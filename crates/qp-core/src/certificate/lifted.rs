//! The verdicts on a lifted problem, in the terms of the stated one. Each verdict is kept, and its values are restated.

use std::sync::Arc;

use super::{
    Certificate, Certifier, Evaluator, Infeasibility, Outcome, QpCertifier, SmoothCertifier, Solution, Unboundedness,
};
use crate::convex::{ConvexProblem, Lifted};
use crate::error::Error;
use crate::problem::Place;
use crate::settings::Settings;

impl ConvexProblem<'_> {
    /// A point of a problem in the standard form, with its certificate, and its residuals of stationarity.
    pub(crate) fn certified(
        &self,
        x: &[f64],
        multipliers: &[f64],
        settings: &Settings,
    ) -> Result<(Solution, Vec<f64>), Error> {
        let (qp, tolerance) = (&self.linear, settings.tolerance);
        let mut point = Solution::void(qp.layout.clone());
        if let Some(functions) = &self.functions {
            let mut certifier = SmoothCertifier::new(self, functions, settings);
            point.record(certifier.certify(x, multipliers)?, certifier.residuals(), qp);
            Ok((point, certifier.residuals().stationarity.clone()))
        } else {
            let (evaluator, convexity) = (&mut Evaluator::new(qp), qp.convexity(settings)?);
            QpCertifier { qp, evaluator, convexity, tolerance, multipliers: None }.certify_point(
                x,
                multipliers,
                &mut point,
            )?;
            Ok((point, std::mem::take(&mut evaluator.residuals.stationarity)))
        }
    }

    /// An outcome of the standard form, as one of this problem.
    pub(crate) fn present(&self, outcome: Outcome) -> Outcome {
        match outcome {
            Outcome::Optimal(point) => Outcome::Optimal(self.present_point(point)),
            Outcome::Infeasible(proof) => Outcome::Infeasible(self.present_conflict(proof)),
            Outcome::Unbounded(proof) => Outcome::Unbounded(self.present_ray(proof)),
            Outcome::Stopped(stop) => Outcome::stopped(stop.reason(), self.present_point(stop.into_best())),
        }
    }

    pub(crate) fn present_point(&self, point: Solution) -> Solution {
        let mut point = if let Some(lifted) = &self.lifted { self.stated_point(lifted, point) } else { point };
        point.certificate.maximises = self.maximises();
        point
    }

    /// A hidden variable may lie above its function, so the stated functions are evaluated.
    fn stated_point(&self, lifted: &Lifted, point: Solution) -> Solution {
        let (qp, n) = (&self.linear, self.variable_count());
        let mut values = [&point.x()[..n], &point.row_values()[..qp.row_count()]].concat();
        let mut objective = point.objective;
        // Only the lifted problem has values outside a domain, which a stop may be, and an optimum by rounding.
        if let Ok(Some((exact, sums))) = self.values_at(&point.x()[..n]) {
            let finite = |value: f64, other| if value.is_finite() { value } else { other };
            values.iter_mut().zip(sums).for_each(|(value, sum)| *value = finite(sum.value(), *value));
            objective = finite(exact.value(), objective);
        }
        let distance = |from: f64, to: f64| if from.is_finite() && to.is_finite() { to - from } else { f64::INFINITY };
        let slack = |k: usize| distance(qp.lower[k], values[k]).min(distance(values[k], qp.upper[k]));
        let mut slacks = Vec::from_iter((0..values.len()).map(slack));
        for block in qp.layout.cones.iter() {
            block.span.clone().filter(|&k| k >= n).for_each(|k| values[k] -= qp.lower[k]);
            slacks[block.span.clone()].fill(block.cone.slack(&values[block.span.clone()]));
        }

        let mut certificate = Certificate { layout: qp.layout.clone(), ..point.certificate.clone() };
        certificate
            .residuals
            .iter_mut()
            .for_each(|worst| worst.place = worst.place.map(|place| lifted.origin().place(place)));
        certificate.bound = (certificate.bound + (objective - point.objective)).max(0.0);
        certificate.primal_value = objective;
        let multipliers = lifted.stated_multipliers(point.bound_multipliers(), point.row_multipliers());
        Solution {
            numbers: [values, multipliers, slacks].concat(),
            objective,
            dual_value: point.dual_value.min(objective),
            certificate,
            iterations: point.iterations,
            polished: point.polished,
            lifted: Some(Arc::new(point)),
            scaling: None,
        }
    }

    pub(crate) fn present_conflict(&self, mut proof: Infeasibility) -> Infeasibility {
        let Some(lifted) = &self.lifted else { return proof };
        let (qp, n) = (&self.linear, self.variable_count());
        let multipliers = lifted.stated_multipliers(proof.bound_multipliers(), proof.row_multipliers());
        // A function whose own row has no weight can take part only through its domain.
        let is_domain = |owner: &Place| match *owner {
            Place::Row(i) => multipliers[n + i] == 0.0 && qp.layout.cone_of(n + i).is_none(),
            owner => owner == Place::Objective,
        };
        let acting = proof.multipliers.iter().enumerate().filter(|(_, y)| **y != 0.0);
        proof.domains = acting.map(|(k, _)| lifted.owner(k)).filter(is_domain).collect();
        proof.domains.sort_unstable();
        proof.domains.dedup();
        proof.is_equality = Vec::from_iter(qp.lower.iter().zip(&qp.upper).map(|(lower, upper)| lower == upper));
        proof.point.iter_mut().for_each(|x| x.truncate(n));
        (proof.multipliers, proof.layout) = (multipliers, qp.layout.clone());
        proof
    }

    pub(crate) fn present_ray(&self, mut proof: Unboundedness) -> Unboundedness {
        let Some(lifted) = &self.lifted else { return proof };
        proof.point.truncate(self.variable_count());
        proof.ray.truncate(self.variable_count());
        proof.feasibility.place = proof.feasibility.place.map(|place| lifted.origin().place(place));
        proof.layout = self.linear.layout.clone();
        proof
    }
}

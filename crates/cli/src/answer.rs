//! The answer to a problem file as JSON, in the sense of the file's own objective.

use qp_core::format::{Duals, Format, Model, Sense};
use qp_core::{Certificate, Condition, Infeasibility, Outcome, Place, Side, Solution, Unboundedness};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::sensitivity::Sensitivity;

/// What `solve --json` prints.
#[derive(Serialize)]
pub struct Answer<'a> {
    status: &'static str,
    iterations: usize,
    seconds: f64,
    #[serde(flatten)]
    evidence: Evidence<'a>,
    /// Whether integer variables were read as continuous ones.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    relaxed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    variable_names: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    row_names: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sensitivity: Option<&'a Sensitivity>,
}

/// The lists of multipliers that the file's format has.
#[derive(Serialize)]
struct DualLists {
    #[serde(skip_serializing_if = "Option::is_none")]
    row_duals: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bound_duals: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cone_duals: Option<Vec<f64>>,
}

impl DualLists {
    fn new(model: &Model, y: &[f64], z: &[f64]) -> Self {
        let (Duals { rows, bounds, cones }, is_mps) = (model.duals(y, z), model.format() == Format::Mps);
        let cone_duals = Some(cones).filter(|cones| !(is_mps && cones.is_empty()));
        Self { row_duals: is_mps.then_some(rows), bound_duals: is_mps.then_some(bounds), cone_duals }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Evidence<'a> {
    Point {
        objective: f64,
        certificate: Value,
        x: &'a [f64],
        #[serde(flatten)]
        duals: DualLists,
    },
    Farkas {
        certificate: Value,
        conflict: Vec<Value>,
        irreducible: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        x: Option<&'a [f64]>,
        #[serde(flatten)]
        duals: DualLists,
    },
    Ray {
        certificate: Value,
        x: &'a [f64],
        ray: &'a [f64],
    },
}

impl<'a> Answer<'a> {
    pub fn new(model: &'a Model, outcome: &'a Outcome, seconds: f64) -> Self {
        let point = |solution: &'a Solution| Evidence::Point {
            objective: in_sense(model.sense(), solution.objective()),
            certificate: optimality(solution.certificate(), model.sense()),
            x: solution.x(),
            duals: DualLists::new(model, solution.row_multipliers(), solution.bound_multipliers()),
        };
        let evidence = match outcome {
            Outcome::Optimal(solution) => point(solution),
            Outcome::Stopped(stop) => point(stop.best()),
            Outcome::Infeasible(proof) => Evidence::Farkas {
                certificate: infeasibility(proof),
                conflict: conflict(proof, model),
                irreducible: proof.is_irreducible(),
                x: proof.point(),
                duals: DualLists::new(model, proof.row_multipliers(), proof.bound_multipliers()),
            },
            Outcome::Unbounded(proof) => {
                Evidence::Ray { certificate: unboundedness(proof), x: proof.point(), ray: proof.ray() }
            }
        };
        let is_named = model.format() == Format::Mps;
        Self {
            status: outcome.status(),
            iterations: outcome.iterations(),
            seconds,
            evidence,
            relaxed: model.is_relaxed(),
            variable_names: is_named.then(|| model.variable_names()),
            row_names: is_named.then(|| model.row_names()),
            sensitivity: None,
        }
    }

    pub fn with_sensitivity(self, sensitivity: Option<&'a Sensitivity>) -> Self {
        Self { sensitivity, ..self }
    }
}

/// A value of the minimised objective as one of the file's own. Adding zero turns −0 into 0.
pub fn in_sense(sense: Sense, value: f64) -> f64 {
    sense.sign() * value + 0.0
}

pub fn optimality(certificate: &Certificate, sense: Sense) -> Value {
    let residuals = certificate.residuals().map(|(condition, residual)| {
        let worst_at = residual.place().map(|place| certificate.describe(place));
        let entry = json!({ "absolute": residual.absolute(), "relative": residual.relative(), "worst_at": worst_at });
        (key(condition), entry)
    });
    json!({
        "holds": certificate.holds(),
        "error": certificate.error(),
        "tolerance": certificate.tolerance().value(),
        "primal_value": in_sense(sense, certificate.primal_value()),
        "dual_value": in_sense(sense, certificate.dual_value()),
        "curvature_allowance": certificate.curvature_allowance(),
        "residuals": residuals.collect::<Map<_, _>>(),
    })
}

fn key(condition: Condition) -> String {
    match condition {
        Condition::Complementarity => "complementarity".into(),
        Condition::Gap => "gap".into(),
        other => other.to_string().replace(' ', "_"),
    }
}

pub fn infeasibility(proof: &Infeasibility) -> Value {
    json!({ "holds": proof.holds(), "error": proof.error(), "margin": proof.margin() })
}

pub fn unboundedness(proof: &Unboundedness) -> Value {
    let violation = proof.feasibility().relative();
    json!({ "holds": proof.holds(), "error": proof.error(), "descent": proof.descent(), "violation": violation })
}

fn conflict(proof: &Infeasibility, model: &Model) -> Vec<Value> {
    let entries = proof.constraints().into_iter().filter_map(|member| {
        let (kind, given) = match member.place {
            Place::Row(i) => ("row", model.row_names().get(i)),
            Place::Bound(j) => ("bound", model.variable_names().get(j)),
            _ => return None,
        };
        let name = given.cloned().unwrap_or_else(|| model.label(member.place));
        if let Some(cone) = member.cone {
            let starts_at = if kind == "row" { kind } else { "variable" };
            let (cone, multiplier) = (cone.to_string(), member.multiplier);
            return Some(
                json!({ "kind": "cone", "cone": cone, "starts_at": starts_at, "name": name, "multiplier": multiplier }),
            );
        }
        let side = if member.side == Side::Lower { "lower" } else { "upper" };
        let (equality, multiplier) = (member.is_equality, member.multiplier);
        Some(json!({ "kind": kind, "name": name, "side": side, "equality": equality, "multiplier": multiplier }))
    });
    entries.collect()
}

//! SVM results as JSON.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use svm::{Dataset, Machine, Model, Multiclass, Outcome, Road, Row, StopReason, Task};

/// An object that borrows its weights. One large feature index makes them many, and a `Value` takes four times the room.
#[derive(Default, Serialize)]
pub struct Object<'a> {
    #[serde(flatten)]
    pub keys: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<Weights<'a>>,
    #[serde(flatten)]
    pub parts: BTreeMap<&'static str, Option<Self>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pairs: Vec<Self>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub against_rest: Vec<Self>,
}

/// A row of so many features, which prints with its zeros.
pub struct Weights<'a>(pub Row<'a>, pub usize);

impl Serialize for Weights<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut stored = self.0.entries().peekable();
        out.collect_seq((0..self.1).map(|j| stored.next_if(|entry| entry.0 == j).map_or(0.0, |entry| entry.1)))
    }
}

impl From<Value> for Object<'_> {
    fn from(keys: Value) -> Self {
        Self { keys, ..Self::default() }
    }
}

/// `"optimal"`, or the reason for a stop.
pub fn status(stop: Option<StopReason>) -> Value {
    stop.map_or(json!("optimal"), |reason| json!(reason))
}

pub fn of_outcome<'a>(data: &Dataset, outcome: &'a Outcome, seconds: f64) -> Object<'a> {
    let mut answer = match outcome {
        Outcome::Optimal(model) | Outcome::Stopped(model) => of_model(model),
        Outcome::NotSeparable(proof) => json!({
            "status": "not_separable",
            "labels": proof.labels(),
            "alpha": proof.alpha(),
            "rows": proof.rows(),
            "point": proof.point(),
            "distance": proof.distance(),
        })
        .into(),
        Outcome::BudgetTooSmall(proof) => json!({
            "status": if proof.least_nu().is_some() { "nu_too_small" } else { "budget_too_small" },
            "labels": proof.labels(),
            "alpha": proof.alpha(),
            "least_budget": proof.least_budget(),
            "least_nu": proof.least_nu(),
        })
        .into(),
        _ => json!({"status": "stopped"}).into(),
    };
    answer.keys["seconds"] = json!(seconds);
    if data.index_columns() > 0 {
        answer.keys["index_columns"] = json!(data.index_columns());
    }
    answer
}

/// How often the data was read, if the model was trained in passes. It then lists no support vectors.
pub fn passes(model: &Model) -> Option<usize> {
    model.machines().iter().filter(|machine| machine.road() == Road::Passes).map(Machine::iterations).max()
}

fn of_model(model: &Model) -> Object<'_> {
    let passes = passes(model);
    let mut answer = match model.machines() {
        [machine] if passes.is_some() => of_machine(model, machine),
        [machine] => {
            let mut answer = of_machine(model, machine);
            let mut alpha = vec![0.0; model.training_rows()];
            for (&row, &beta) in machine.support().iter().zip(machine.coefficients()) {
                alpha[row] = if machine.classes().is_some() { beta.abs() } else { beta };
            }
            answer.keys["alpha"] = json!(alpha);
            answer
        }
        machines => {
            let pair = |machine| {
                let mut pair = of_machine(model, machine);
                if passes.is_none() {
                    (pair.keys["support"], pair.keys["coefficients"]) =
                        (json!(machine.support()), json!(machine.coefficients()));
                }
                pair
            };
            let keys = json!({
                "status": status(model.stop()),
                "gap": model.gap().relative(),
                "labels": model.labels(),
                "multiclass": model.multiclass(),
                "support_vectors": passes.is_none().then(|| model.support().len()),
            });
            let machines = machines.iter().map(pair).collect();
            match model.multiclass() {
                Multiclass::OneAgainstRest => Object { against_rest: machines, ..keys.into() },
                _ => Object { pairs: machines, ..keys.into() },
            }
        }
    };
    if let Some(passes) = passes {
        (answer.keys["passes"], answer.keys["rows"]) = (json!(passes), json!(model.training_rows()));
    }
    add_parameters(&mut answer.keys, model);
    answer
}

/// The values that may have been taken from the data, where the model has them.
pub fn add_parameters(keys: &mut Value, model: &Model) {
    if let Some(gamma) = model.kernel().gamma() {
        keys["gamma"] = json!(gamma);
    }
    if let Task::Regression(tube) = model.task() {
        keys["epsilon"] = json!(model.machines()[0].epsilon().unwrap_or(tube.epsilon()));
    }
    if let Some(nu) = model.task().nu() {
        keys["nu"] = json!(nu);
    }
    if let Some(encoder) = model.encoder() {
        (keys["columns"], keys["features"]) = (json!(encoder), json!(model.feature_names()));
    }
    if let Some(sigmoids) = model.sigmoids() {
        keys["sigmoids"] = json!(sigmoids);
    }
    if let Some(scaler) = model.scaler() {
        keys["scaling"] = json!(scaler);
    }
}

pub fn of_machine<'a>(model: &Model, machine: &'a Machine) -> Object<'a> {
    let mut answer = json!({
        "status": status(machine.stop()),
        "objective": machine.gap().primal(),
        "dual_value": machine.gap().dual(),
        "gap": machine.gap().relative(),
        "c": machine.c(),
        "bias": machine.bias(),
        "bias_interval": [machine.bias_interval().lower(), machine.bias_interval().upper()],
        "support_vectors": machine.support_count(),
        "road": machine.road(),
        "iterations": machine.iterations(),
    });
    if let Some(sides) = machine.sides() {
        answer["labels"] = json!([sides.negative(), Some(sides.positive())].map(|class| Some(&model.labels()[class?])));
    }
    Object { weights: machine.plane().map(|plane| Weights(plane.normal(), plane.dimension())), ..answer.into() }
}

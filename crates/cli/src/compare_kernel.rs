//! `zerogap compare` for kernels and regression.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use svm::{Agreement, Dataset, Error, Solved, Trainer};

use crate::exit::Exit;
use crate::learner::ProblemOptions;
use crate::options::RunOptions;
use crate::watch::Watch;
use crate::{output, picture, train};

pub fn run(data: &Dataset, problem: &ProblemOptions, run: &RunOptions, plot: Option<&Path>) -> Result<Exit> {
    picture::check(data, problem.task(), problem.is_precomputed(), plot)?;
    let watch = Watch::start(run.verbose)?;
    let trainer = Trainer::new(problem.task()).kernel(problem.kernel(data)?).tolerance(problem.tol);
    let trainer = trainer.threads(run.threads()).time_limit(run.time_limit);
    let watched = watch.attach(trainer.clone(), problem.tol);
    let (result, seconds) = run.quickest(|| match watched.compare(data) {
        Ok(agreement) => Ok(Ok((agreement, true))),
        Err(Error::NoAgreement(agreement)) => Ok(Ok((*agreement, false))),
        Err(Error::Uncertified(outcome)) => Ok(Err(outcome)),
        Err(error) => Err(error),
    })?;
    drop(watch);
    let (agreement, holds) = match result {
        Ok(compared) => compared,
        Err(outcome) => return train::report(&outcome, seconds, run.json).map(|()| train::exit(&outcome)),
    };

    let stop = agreement.primal().stop().or(agreement.dual().stop()).filter(|_| !holds);
    if run.json {
        let mut answer = agreement_json(&agreement);
        answer["status"] = if holds || stop.is_some() { train::status(stop) } else { json!("mismatch") };
        answer["seconds"] = json!(seconds);
        output::print_json(&answer)?;
    } else {
        output::to_stdout(|out| {
            let (rows, features) = (data.len(), data.features().columns());
            writeln!(out, "{rows} rows, {features} features; {}\n\n{agreement}\n", problem.task())?;
            match stop {
                Some(reason) => writeln!(out, "stopped without a proof: {reason}"),
                None if holds => writeln!(out, "the duality gap is zero within the tolerance"),
                None => writeln!(out, "the primal and the dual do not meet"),
            }
        })?;
    }
    if plot.is_some() {
        picture::draw(data, &trainer.train(data)?, plot)?;
    }
    Ok(if holds { Exit::Done } else { Exit::Stopped })
}

fn agreement_json(agreement: &Agreement) -> Value {
    json!({
        "objective": agreement.gap().primal(),
        "dual_objective": agreement.gap().dual(),
        "gap": agreement.gap().relative(),
        "plane_distance": agreement.distance(),
        "allowed_plane_distance": agreement.allowed_distance(),
        "primal": side_json(agreement.primal()),
        "dual": side_json(agreement.dual()),
    })
}

fn side_json(side: &Solved) -> Value {
    json!({
        "status": train::status(side.stop()),
        "objective": side.gap().primal(),
        "dual_objective": side.gap().dual(),
        "gap": side.gap().relative(),
        "weights": side.weights(),
        "bias": side.bias(),
        "coefficients": side.coefficients(),
        "iterations": side.iterations(),
        "seconds": side.time().as_secs_f64(),
    })
}

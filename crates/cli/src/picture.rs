//! `--plot` for a trained model: its boundary, curved or straight, among the points.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use svm::plot::Boundary;
use svm::{Dataset, Outcome, Task};

use crate::output;

/// Refuses, before any long work, a picture that cannot be drawn.
pub fn check(data: &Dataset, task: Task, precomputed: bool, path: Option<&Path>) -> Result<()> {
    if path.is_some() {
        ensure!(matches!(task, Task::Classification(_)), "--plot draws classifiers, not regressions");
        ensure!(!precomputed, "--plot needs the points, and a precomputed kernel has none");
        Boundary::new(data, &vec![0.0; data.len()]).context("--plot draws two classes in two features")?;
    }
    Ok(())
}

pub fn draw(data: &Dataset, outcome: &Outcome, path: Option<&Path>) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let Some(model) = outcome.model() else {
        output::log(format_args!("there is no boundary to draw, so {} is not written", path.display()));
        return Ok(());
    };
    let svg = svm::plot::model(data, model)?;
    output::save(path, |out| Ok(out.write_all(svg.as_bytes())?))
}

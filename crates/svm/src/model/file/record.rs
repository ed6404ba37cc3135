//! A model's parts as a file holds them, and the checks that they agree.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::packed::{List, Matrix};
use crate::data::{Encoder, Features, Label, Scaler};
use crate::error::{InputError, Result};
use crate::kernel::Kernel;
use crate::model::{Calibration, Machine, Model, Plane, Source};
use crate::problem::Task;
use crate::solve::Road;

/// What a later version added has a default, which is what the earlier ones meant.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Record<'a> {
    task: Task,
    kernel: Kernel,
    tolerance: f64,
    training_rows: usize,
    feature_count: usize,
    labels: Vec<Label>,
    label_name: Option<String>,
    /// These follow from the encoder, if there is one.
    feature_names: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    encoder: Option<Encoder>,
    scaler: Option<Scales<'a>>,
    #[serde(default)]
    source: Source,
    machines: Cow<'a, [Machine]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    calibration: Option<Calibration>,
    #[serde(default)]
    vectors: Option<Matrix<'a>>,
    /// The `vectors` of versions 1 and 2: `(feature, value)` pairs, with features counted from 0.
    #[serde(default, skip_serializing)]
    support_vectors: Vec<Vec<(usize, f64)>>,
}

#[derive(Serialize, Deserialize)]
struct Scales<'a> {
    shifts: List<'a, f64>,
    factors: List<'a, f64>,
}

impl<'a> Record<'a> {
    pub fn of(model: &'a Model) -> Self {
        let scales = |scaler: &'a Scaler| Scales {
            shifts: List(scaler.shifts().into()),
            factors: List(scaler.factors().into()),
        };
        Self {
            task: model.task,
            kernel: model.kernel.clone(),
            tolerance: model.tolerance,
            training_rows: model.rows,
            feature_count: model.feature_count(),
            labels: model.labels.clone(),
            label_name: model.label_name.clone(),
            feature_names: model.feature_names.clone().filter(|_| model.encoder.is_none()),
            encoder: model.encoder.clone(),
            calibration: model.calibration.clone(),
            scaler: model.scaler().map(scales),
            source: model.source.clone(),
            machines: model.machines().into(),
            vectors: (model.vectors.rows() > 0).then(|| Matrix::of(&model.vectors)),
            support_vectors: Vec::new(),
        }
    }

    pub fn has_passes(&self) -> bool {
        self.machines.iter().any(|machine| machine.road == Road::Passes)
    }

    /// A checksum catches accidents only, so everything that prediction indexes by is checked too.
    pub fn into_model(self) -> Result<Model> {
        self.task.checked().and(self.kernel.check()).map_err(damaged)?;
        let vectors = match self.vectors {
            Some(matrix) => matrix.into_features(),
            None => Features::from_sparse_rows(self.feature_count, self.support_vectors),
        };
        let vectors = vectors.map_err(damaged)?;
        InputError::unless_length("features in a support vector", self.feature_count, vectors.columns())
            .map_err(damaged)?;
        let model = Model {
            task: self.task,
            kernel: self.kernel,
            tolerance: self.tolerance,
            rows: self.training_rows,
            labels: self.labels,
            label_name: self.label_name,
            feature_names: self.encoder.as_ref().map(Encoder::feature_names).or(self.feature_names),
            encoder: self.encoder,
            calibration: self.calibration,
            scaler: self
                .scaler
                .map(|scales| Scaler { shifts: scales.shifts.0.into(), factors: scales.factors.0.into() }),
            source: self.source,
            vectors,
            machines: self.machines.into(),
        };
        match flaw(&model) {
            Some(flaw) => Err(damaged(flaw)),
            None => Ok(model),
        }
    }
}

/// The first way in which a model's parts disagree.
fn flaw(model: &Model) -> Option<&'static str> {
    let (classes, features) = (model.labels.len(), model.feature_count());
    let (suits_task, sides) = match model.task {
        Task::Classification(_) => (classes >= 2, classes),
        task => (model.labels == task.labels(&[]), 0),
    };
    let machines_fit = suits_task && model.machines.iter().map(Machine::sides).eq(model.multiclass().sides(sides));
    let is_whole = |machine: &Machine| {
        machine.support.len() == machine.coefficients.len()
            && machine.support.len() == machine.terms().len()
            && machine.support.is_sorted_by(|a, b| a < b)
            && machine.support.last().is_none_or(|&last| last < model.rows)
            && machine.plane.as_ref().map(Plane::dimension) == (model.kernel == Kernel::Linear).then_some(features)
    };
    let in_order = |a: &Label, b: &Label| a < b && a.number().is_some() == b.number().is_some();
    let scales_all = |scaler: &Scaler| scaler.shifts().len() == features && scaler.factors().len() == features;
    let is_true = |machine: &Machine| machine.stop.is_some() || machine.gap.is_within(model.tolerance);
    let vectors = if model.needs_vectors() { model.support().len() } else { 0 };
    let Source { kernel_columns, spellings, .. } = &model.source;
    let names_columns = |columns: &Vec<usize>| columns.len() == model.rows && columns.iter().all(|&j| j < features);
    let calibrates_all = |count: usize| model.machines.iter().filter_map(Machine::sides).count() == count && count > 0;
    let checks = [
        (kernel_columns.as_ref().is_none_or(names_columns), "its kernel's columns do not match its rows"),
        (spellings.as_ref().is_none_or(|words| words.len() == classes), "its spellings do not match its labels"),
        (model.labels.is_sorted_by(in_order), "its labels are out of order"),
        (machines_fit, "its machines do not match its labels"),
        (model.machines.iter().all(is_whole), "a machine's parts disagree"),
        (model.machines.iter().all(is_true), "a machine is marked as certified, but its gap is too wide"),
        (model.vectors.rows() == vectors, "its support vectors do not match its machines"),
        (model.feature_names().is_none_or(|names| names.len() == features), "its names do not match its features"),
        (model.encoder().is_none_or(Encoder::is_sound), "a column's categories are out of order, or lack its fill"),
        (model.sigmoids().is_none_or(|all| calibrates_all(all.len())), "its sigmoids do not match its machines"),
        (model.scaler().is_none_or(scales_all), "its scaling does not match its features"),
    ];
    checks.into_iter().find(|check| !check.0).map(|check| check.1)
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> InputError {
    InputError::ModelFile(format!("the model file is damaged: {cause}"))
}

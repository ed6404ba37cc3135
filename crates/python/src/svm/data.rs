//! Rows and labels out of Python. The library keeps rows of its own, so they are copied once.

use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use pyo3::types::PyList;
use svm::{Column, Features, Labels};

use super::exception;
use crate::arrays::{self, Stored};

pub fn features(rows: &Bound<'_, PyAny>) -> PyResult<Features> {
    let features = match arrays::matrix("X", rows, "csr")? {
        Stored::Dense(array) => {
            let values = match array.is_c_contiguous() {
                true => array.as_slice()?.to_vec(),
                false => array.as_array().iter().copied().collect(),
            };
            Features::from_row_major(array.shape()[0], array.shape()[1], values)
        }
        Stored::Compressed(sparse) => {
            let (starts, indices, values) = sparse.parts()?;
            Features::from_compressed_rows(sparse.shape()?.1, starts, indices, values)
        }
    };
    features.map_err(exception)
}

/// A table that may have gaps. Each column is a list of strings and `None`, or an array of numbers.
pub fn table(columns: &Bound<'_, PyList>) -> PyResult<Features> {
    let column = |cells: Bound<'_, PyAny>| match cells.is_instance_of::<PyList>() {
        true => cells.extract().map(Column::Text),
        false => arrays::vector("a column of X", &cells, None).map(Column::Numbers),
    };
    Features::from_columns(columns.iter().map(column).collect::<PyResult<Vec<_>>>()?).map_err(exception)
}

/// Rows to train on. Their labels are a list of strings or an array of numbers.
#[pyclass(frozen, module = "zerogap._native.svm")]
pub struct Dataset(pub svm::Dataset);

#[pymethods]
impl Dataset {
    #[new]
    #[pyo3(signature = (rows, labels, weights, feature_names=None, label_name=None))]
    fn new(
        rows: &Bound<'_, PyAny>,
        labels: Option<&Bound<'_, PyAny>>,
        weights: Option<&Bound<'_, PyAny>>,
        feature_names: Option<Vec<String>>,
        label_name: Option<String>,
    ) -> PyResult<Self> {
        let features = features(rows)?.in_best_storage().map_err(exception)?;
        let labels = labels.map(|labels| match labels.is_instance_of::<PyList>() {
            true => labels.extract::<Vec<String>>().map(Labels::from_iter),
            false => arrays::vector("y", labels, None).map(Labels::from_iter),
        });
        let mut data = match labels {
            Some(labels) => svm::Dataset::from_parts(features, labels?).map_err(exception)?,
            None => svm::Dataset::unlabelled(features),
        };
        if let Some(weights) = weights {
            data = data.with_weights(arrays::vector("sample_weight", weights, None)?).map_err(exception)?;
        }
        if let Some(names) = feature_names {
            data = data.with_feature_names(names).map_err(exception)?;
        }
        Ok(Self(if let Some(name) = label_name { data.with_label_name(name) } else { data }))
    }
}

//! A trained model, and its parts as arrays.

use std::path::{Path, PathBuf};

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use svm::{Encoding, InputError, Label, Multiclass, StopReason, Task};

use super::{data, exception, of_row};

type Table<'py> = Bound<'py, PyArray2<f64>>;

/// All that prediction needs, with the certificate of each decision function.
#[pyclass(frozen, module = "zerogap._native.svm")]
pub struct Model(pub svm::Model);

/// One decision function. It is positive for the later class of a pair.
#[pyclass(frozen, get_all, module = "zerogap._native.svm")]
pub struct Machine {
    support: Py<PyArray1<isize>>,
    coefficients: Py<PyArray1<f64>>,
    bias: f64,
    /// The price of slack that gives this function.
    c: Option<f64>,
    primal: f64,
    dual: f64,
    iterations: usize,
}

fn stacked<'py, 'a>(py: Python<'py>, rows: impl ExactSizeIterator<Item = &'a [f64]>) -> PyResult<Table<'py>> {
    let (height, values) = (rows.len(), Vec::from_iter(rows.flatten().copied()));
    let width = values.len().checked_div(height).unwrap_or(0);
    PyArray1::from_vec(py, values).reshape([height, width])
}

#[pymethods]
impl Model {
    /// Reads the bytes of a model file.
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| svm::Model::read(bytes)).map(Self).map_err(exception)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        let mut bytes = Vec::new();
        py.detach(|| self.0.write(&mut bytes)).map_err(exception)?;
        Ok((PyBytes::new(py, &bytes),))
    }

    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| svm::Model::open(&path)).map(Self).map_err(|error| of_file(py, &path, error))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(&path)).map_err(|error| of_file(py, &path, error))
    }

    /// The decision values, the places of the predicted classes, and any probabilities, of a matrix or a list of columns.
    /// Errors count the rows from `first`.
    #[allow(clippy::type_complexity)]
    fn evaluate<'py>(
        &self,
        rows: &Bound<'py, PyAny>,
        first: usize,
        threads: usize,
    ) -> PyResult<(Table<'py>, Bound<'py, PyArray1<usize>>, Option<Table<'py>>)> {
        let (py, features) = (rows.py(), rows.cast().map_or_else(|_| data::features(rows), data::table)?);
        let predictions = py.detach(|| self.0.evaluate(&features, threads)).map_err(|error| match error {
            InputError::Row { row, cause, .. } => of_row(first + row, &cause),
            error => exception(error),
        })?;
        let places = predictions.labels().iter().map(|label| self.0.labels().partition_point(|other| *other < label));
        let probabilities = predictions.probabilities().map(|rows| stacked(py, rows)).transpose()?;
        Ok((stacked(py, predictions.decision_values())?, PyArray1::from_iter(py, places), probabilities))
    }

    /// The kind of estimator, in the words of scikit-learn.
    #[getter]
    fn kind(&self) -> &'static str {
        match self.0.task() {
            Task::Regression(_) => "regressor",
            Task::OneClass { .. } => "outlier_detector",
            _ => "classifier",
        }
    }

    #[getter]
    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let label =
            |label: &Label| label.number().map_or(label.text().into_bound_py_any(py), |n| n.into_bound_py_any(py));
        PyList::new(py, self.0.labels().iter().map(label).collect::<PyResult<Vec<_>>>()?)
    }

    #[getter]
    fn is_pairwise(&self) -> bool {
        self.0.multiclass() == Multiclass::OneAgainstOne
    }

    /// The name of each column of a table, and whether it holds text.
    #[getter]
    fn columns(&self) -> Option<Vec<(&str, bool)>> {
        let rules = self.0.encoder()?.rules().iter();
        Some(rules.map(|rule| (&rule.column[..], matches!(rule.encoding, Encoding::Categories { .. }))).collect())
    }

    #[getter]
    fn gap(&self) -> f64 {
        self.0.gap().relative()
    }

    /// Why the gap is not within the tolerance, if it is not.
    #[getter]
    fn stop(&self) -> Option<String> {
        let words =
            |stop| if stop == StopReason::RoundLimit { "max_iter was reached".into() } else { format!("{stop}") };
        self.0.stop().map(words)
    }

    #[getter]
    fn machines(&self, py: Python<'_>) -> Vec<Machine> {
        let parts = |machine: &svm::Machine| Machine {
            support: PyArray1::from_iter(py, machine.support().iter().map(|row| row.cast_signed())).unbind(),
            coefficients: PyArray1::from_slice(py, machine.coefficients()).unbind(),
            bias: machine.bias(),
            c: machine.c(),
            primal: machine.gap().primal(),
            dual: machine.gap().dual(),
            iterations: machine.iterations(),
        };
        self.0.machines().iter().map(parts).collect()
    }

    /// Each machine's w, for the linear kernel.
    fn planes<'py>(&self, py: Python<'py>) -> PyResult<Table<'py>> {
        let planes = PyArray2::zeros(py, [self.0.machines().len(), self.0.feature_count()], false);
        let mut writer = planes.try_readwrite()?;
        for (machine, mut row) in self.0.machines().iter().zip(writer.as_array_mut().rows_mut()) {
            machine.plane().iter().flat_map(|plane| plane.normal().entries()).for_each(|(j, weight)| row[j] = weight);
        }
        Ok(planes.clone())
    }

    /// Each machine's slope and intercept, if the model gives probabilities.
    #[getter]
    fn sigmoids(&self) -> Vec<(f64, f64)> {
        self.0.sigmoids().into_iter().flatten().map(|sigmoid| (sigmoid.slope, sigmoid.intercept)).collect()
    }

    fn __str__(&self) -> String {
        format!("{}; {}", self.0.task(), self.0.kernel())
    }
}

fn of_file(py: Python<'_>, path: &Path, error: impl Into<svm::Error>) -> PyErr {
    let error = exception(error);
    PyErr::from_type(error.get_type(py), format!("{}: {}", path.display(), error.value(py)))
}

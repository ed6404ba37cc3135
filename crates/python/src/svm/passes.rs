//! Training in passes, for a caller who carries the requests and the summaries. Both travel as MessagePack.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator};
use svm::Outcome;

use super::data::Dataset;
use super::exception;
use super::model::Model;
use crate::arrays::refusal;

/// The side that asks.
#[pyclass(module = "zerogap._native.svm")]
pub struct Passes(pub Option<svm::Passes>);

/// The answer of some blocks to a request. It never changes, since Dask may use a task's result again.
#[pyclass(frozen, module = "zerogap._native.svm")]
pub struct Summary(svm::Summary);

fn ended() -> PyErr {
    refusal("this training has ended")
}

#[pymethods]
impl Passes {
    /// What the next pass asks, or None at the end.
    fn request(&self) -> PyResult<Option<Vec<u8>>> {
        let request = self.0.as_ref().ok_or_else(ended)?.request();
        request.map(|request| rmp_serde::to_vec_named(&request).map_err(refusal)).transpose()
    }

    /// Takes the sum of all answers, and gives the primal and the dual value of the machine whose gap is widest.
    fn advance(&mut self, py: Python<'_>, total: &Summary) -> PyResult<(f64, f64)> {
        let passes = self.0.as_mut().ok_or_else(ended)?;
        py.detach(|| passes.advance(total.0.clone())).map_err(exception)?;
        Ok((passes.progress().primal, passes.progress().dual))
    }

    /// The model, certified or not, and the number of passes.
    fn finish(&mut self) -> PyResult<(Model, usize)> {
        let passes = self.0.take().ok_or_else(ended)?;
        let count = passes.progress().iteration;
        match passes.finish().map_err(exception)? {
            Outcome::Optimal(model) | Outcome::Stopped(model) => Ok((Model(model), count)),
            proof => Err(refusal(proof)),
        }
    }
}

#[pymethods]
impl Summary {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| rmp_serde::from_slice(bytes)).map(Self).map_err(refusal)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &py.detach(|| rmp_serde::to_vec_named(&self.0)).map_err(refusal)?),))
    }

    /// The answer of these datasets, of which one is held at a time.
    #[staticmethod]
    fn of(py: Python<'_>, request: &[u8], blocks: &Bound<'_, PyIterator>) -> PyResult<Self> {
        let request: svm::Request = rmp_serde::from_slice(request).map_err(refusal)?;
        let mut summary = svm::Summary::default();
        for block in blocks {
            let block = block?.cast_into::<Dataset>()?;
            let block = block.get();
            py.detach(|| request.add_block(&block.0, &mut summary)).map_err(exception)?;
        }
        Ok(Self(summary))
    }

    #[staticmethod]
    fn sum(py: Python<'_>, parts: Vec<Py<Self>>) -> PyResult<Self> {
        let mut total = svm::Summary::default();
        py.detach(|| parts.iter().try_for_each(|part| total.add(part.get().0.clone()))).map_err(exception)?;
        Ok(Self(total))
    }
}

//! What the estimators of `zerogap.svm` call. `_native/svm.pyi` has the types of all that is registered here.

mod data;
mod model;
mod passes;
mod trainer;

use std::error::Error as _;

use pyo3::prelude::*;
use svm::{Error, InputError};

use crate::arrays::refusal;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<data::Dataset>()?;
    module.add_class::<model::Machine>()?;
    module.add_class::<model::Model>()?;
    module.add_class::<passes::Passes>()?;
    module.add_class::<passes::Summary>()?;
    module.add_class::<trainer::Trainer>()
}

fn exception(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Input(InputError::Io(error)) => error.into(),
        Error::Input(InputError::Row { row, cause, .. }) => of_row(row, &cause),
        error => refusal(error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))),
    }
}

/// The library's own message counts the rows from 1.
fn of_row(row: usize, cause: &str) -> PyErr {
    refusal(format_args!("X[{row}]: {cause}"))
}

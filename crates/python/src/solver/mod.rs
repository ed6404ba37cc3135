//! Quadratic and conic problems. `_native/solver.pyi` has the types of all that is registered here.

mod answer;
mod certificate;
mod cones;
mod derivative;
mod doubt;
mod form;
mod gradient;
mod input;
mod kept;
mod problem;
mod settings;
mod solve;

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use qp_core::Error;

use crate::arrays::refusal;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<answer::Answer>()?;
    module.add_class::<certificate::Proof>()?;
    module.add_class::<derivative::Derivative>()?;
    module.add_class::<doubt::Doubt>()?;
    module.add_class::<gradient::Differential>()?;
    module.add_class::<gradient::Gradient>()?;
    module.add("DerivativeWarning", module.py().get_type::<doubt::DerivativeWarning>())?;
    module.add_function(wrap_pyfunction!(derivative::derivative_batch, module)?)?;
    module.add_class::<kept::Solver>()?;
    module.add_class::<problem::Problem>()?;
    module.add_function(wrap_pyfunction!(certificate::check, module)?)?;
    module.add_function(wrap_pyfunction!(solve::solve_batch, module)?)?;
    module.add_function(wrap_pyfunction!(solve::solve_conic, module)?)?;
    module.add_function(wrap_pyfunction!(solve::solve_qp, module)?)
}

/// The solver's error as Python's, with no advice that only a Rust caller could take.
fn exception(error: Error) -> PyErr {
    match error {
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        Error::NotSymmetric { row, column, value, mirror } => refusal(format_args!(
            "P is not symmetric: P[{row}, {column}] is {value} but P[{column}, {row}] is {mirror}; pass the whole matrix"
        )),
        _ => refusal(error.to_string().replace("the setting `tolerance`", "tol or abs_tol")),
    }
}

//! The native part of the Python package `zerogap`. It converts arrays, options and errors, and holds no mathematics.

mod arrays;
mod options;
mod signals;
mod solver;
mod svm;

use pyo3::prelude::*;

/// Adds what one side has to its own module.
type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

#[pymodule]
fn _native(native: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = native.py();
    native.add("__version__", env!("CARGO_PKG_VERSION"))?;
    for (name, register) in [("solver", solver::register as Register), ("svm", svm::register)] {
        let path = format!("zerogap._native.{name}");
        let module = PyModule::new(py, &path)?;
        register(&module)?;
        native.add(name, &module)?;
        // An extension is not a package, so `import` and `pickle` find its modules only here.
        py.import("sys")?.getattr("modules")?.set_item(path, module)?;
    }
    Ok(())
}

//! Numbers out of NumPy and SciPy. Contiguous doubles are read as they are, and `zerogap._arrays` converts the rest.

use numpy::ndarray::Dimension;
use numpy::{Element, PyArray, PyArray1, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A matrix as Python holds it.
pub enum Stored<'py> {
    /// It is contiguous, by rows or by columns.
    Dense(PyReadonlyArray2<'py, f64>),
    /// Its indices rise and do not repeat.
    Compressed(Compressed<'py>),
}

/// A matrix of SciPy's, by rows or by columns.
pub struct Compressed<'py>(Bound<'py, PyAny>);

/// The error of input that is refused.
pub fn refusal(message: impl ToString) -> PyErr {
    PyValueError::new_err(message.to_string())
}

/// `value`, if it can be read as a slice. A subclass cannot, since it may have a mask.
fn plain<'a, 'py, D: Dimension>(value: &'a Bound<'py, PyAny>) -> Option<&'a Bound<'py, PyArray<f64, D>>> {
    value.cast_exact::<PyArray<f64, D>>().ok().filter(|array| array.is_contiguous() && array.is_aligned())
}

/// A copy of a vector. If its `length` is known, it must have that length or be one number for all entries.
pub fn vector(name: &str, value: &Bound<'_, PyAny>, length: Option<usize>) -> PyResult<Vec<f64>> {
    let entries = match plain::<numpy::Ix1>(value) {
        Some(array) => array.to_vec()?,
        None => {
            let converted = value.py().import("zerogap._arrays")?.call_method1("vector", (name, value, length))?;
            converted.cast::<PyArray1<f64>>()?.to_vec()?
        }
    };
    match length {
        Some(length) if length != entries.len() => {
            Err(refusal(format_args!("{name} should have {length} entries, but has {}", entries.len())))
        }
        _ => Ok(entries),
    }
}

/// A matrix, with no copy if it has the right form. A sparse one comes in this `format` of SciPy's.
pub fn matrix<'py>(name: &str, value: &Bound<'py, PyAny>, format: &str) -> PyResult<Stored<'py>> {
    let read = |array: &Bound<'py, PyArray<f64, numpy::Ix2>>| Ok(Stored::Dense(array.try_readonly()?));
    if let Some(array) = plain(value) {
        return read(array);
    }
    let converted = value.py().import("zerogap._arrays")?.call_method1("matrix", (name, value, format))?;
    plain(&converted).map_or_else(|| Ok(Stored::Compressed(Compressed(converted.clone()))), read)
}

impl Compressed<'_> {
    pub fn shape(&self) -> PyResult<(usize, usize)> {
        self.0.getattr("shape")?.extract()
    }

    /// Copies of the starts, the indices and the values.
    pub fn parts<I: TryFrom<i64>>(&self) -> PyResult<(Vec<usize>, Vec<I>, Vec<f64>)> {
        Ok((self.integers("indptr")?, self.integers("indices")?, vector("data", &self.0.getattr("data")?, None)?))
    }

    fn integers<I: TryFrom<i64>>(&self, name: &str) -> PyResult<Vec<I>> {
        let array = self.0.getattr(name)?;
        match array.cast::<PyArray1<i32>>() {
            Ok(narrow) => indices(narrow),
            Err(_) => indices(array.cast::<PyArray1<i64>>()?),
        }
    }
}

fn indices<S: Element + Copy + Into<i64>, I: TryFrom<i64>>(array: &Bound<'_, PyArray1<S>>) -> PyResult<Vec<I>> {
    let (array, mut indices) = (array.try_readonly()?, Vec::with_capacity(array.len()));
    for &index in array.as_array() {
        let index = index.into();
        indices.push(I::try_from(index).map_err(|_| refusal(format_args!("the index {index} is out of range")))?);
    }
    Ok(indices)
}

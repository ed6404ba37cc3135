//! Keyword arguments, whose errors name them.

use std::time::Duration;

use pyo3::prelude::*;

use crate::arrays::refusal;

/// One option with its value.
pub struct Keyword<'a, 'py> {
    pub name: &'a str,
    pub value: Bound<'py, PyAny>,
}

impl<'py> Keyword<'_, 'py> {
    /// Says what the value should have been.
    pub fn must_be(&self, expected: &str) -> PyErr {
        refusal(format_args!("{} must be {expected}, not {:?}", self.name, self.value))
    }

    pub fn number(&self) -> PyResult<f64> {
        self.value.extract().map_err(|_| self.must_be("a number"))
    }

    pub fn count(&self) -> PyResult<usize> {
        self.value.extract().map_err(|_| self.must_be("a whole number, 0 or more"))
    }

    pub fn flag(&self) -> PyResult<bool> {
        self.value.extract().or_else(|_| self.count().map(|count| count > 0)).map_err(|_| self.must_be("True or False"))
    }

    pub fn not_negative(&self) -> PyResult<f64> {
        self.number().ok().filter(|&number| number >= 0.0).ok_or_else(|| self.must_be("a number, 0 or more"))
    }

    /// A time that is too long to count is no limit.
    pub fn seconds(&self) -> PyResult<Option<Duration>> {
        Ok(Duration::try_from_secs_f64(self.not_negative()?).ok())
    }

    /// What the value names among these `choices`.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> PyResult<T> {
        let given = self.value.extract::<&str>().ok();
        let names = || format!("one of {:?}", Vec::from_iter(choices.iter().map(|choice| choice.0)));
        choices
            .iter()
            .find(|choice| Some(choice.0) == given)
            .map(|choice| choice.1)
            .ok_or_else(|| self.must_be(&names()))
    }
}

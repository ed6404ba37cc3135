//! Training, from an estimator's parameters.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use svm::{Folds, Kernel, Margin, Multiclass, Outcome, Progress, Tally, Task, Tube};

use super::data::Dataset;
use super::exception;
use super::model::Model;
use super::passes::Passes;
use crate::arrays::refusal;
use crate::options::Keyword;
use crate::signals::interruptible;

/// As in LIBSVM.
const CALIBRATION_FOLDS: usize = 5;

const MULTICLASS: &[(&str, Multiclass)] = &[("ovo", Multiclass::OneAgainstOne), ("ovr", Multiclass::OneAgainstRest)];

/// A task with its options.
#[pyclass(frozen, module = "zerogap._native.svm")]
pub struct Trainer {
    pub trainer: svm::Trainer,
    verbose: bool,
}

/// The keywords that have not been read yet.
struct Parameters<'py>(Bound<'py, PyDict>);

impl<'py> Parameters<'py> {
    fn optional<'a>(&self, name: &'a str) -> PyResult<Option<Keyword<'a, 'py>>> {
        let value = self.0.call_method1("pop", (name, self.0.py().None()))?;
        Ok((!value.is_none()).then_some(Keyword { name, value }))
    }

    fn required<'a>(&self, name: &'a str) -> PyResult<Keyword<'a, 'py>> {
        self.optional(name)?.ok_or_else(|| refusal(format_args!("{name} must have a value, not None")))
    }

    fn task(&self, name: &str) -> PyResult<Task> {
        let number = |name| self.required(name)?.number();
        Ok(match name {
            "hinge" => Margin::Soft(number("C")?).into(),
            // With no slack, its square makes no difference.
            "squared_hinge" => {
                number("C").map(|c| if c == f64::INFINITY { Margin::Hard } else { Margin::Squared(c) })?.into()
            }
            "l1_hinge" => Margin::L1(number("C")?).into(),
            "l1_squared_hinge" => Margin::L1Squared(number("C")?).into(),
            "nu" => Margin::Nu(number("nu")?).into(),
            "tube" => Tube::new(number("C")?, number("epsilon")?).into(),
            "squared_tube" => Tube::squared(number("C")?, number("epsilon")?).into(),
            "nu_tube" => Tube::with_nu(number("C")?, number("nu")?).into(),
            "one_class" => Task::OneClass { nu: number("nu")? },
            _ => return Err(refusal(format_args!("there is no task {name:?}"))),
        })
    }

    fn kernel(&self) -> PyResult<Kernel> {
        let (name, number) = (self.required("kernel")?, |name| self.required(name)?.number());
        Ok(match name.value.extract().unwrap_or("") {
            "linear" => Kernel::Linear,
            "precomputed" => Kernel::Precomputed,
            "rbf" => Kernel::rbf(number("gamma")?),
            "poly" => {
                let degree = self.required("degree")?;
                let degree = degree.value.extract().map_err(|_| degree.must_be("a whole number above 0"))?;
                Kernel::polynomial(degree, number("gamma")?, number("coef0")?)
            }
            "sigmoid" => {
                return Err(refusal("the sigmoid kernel is not positive semidefinite, so it has no certificate"));
            }
            _ => return Err(name.must_be("'linear', 'poly', 'rbf', 'precomputed' or a function")),
        })
    }
}

#[pymethods]
impl Trainer {
    #[new]
    #[pyo3(signature = (task, **keywords))]
    fn new(py: Python<'_>, task: &str, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let given = Parameters(keywords.map_or_else(|| Ok(PyDict::new(py)), |keywords| keywords.copy())?);
        let mut trainer = svm::Trainer::new(given.task(task)?).kernel(given.kernel()?);
        if let Some(tolerance) = given.optional("tol")? {
            trainer = trainer.tolerance(tolerance.number()?);
        }
        if let Some(threads) = given.optional("threads")? {
            trainer = trainer.threads(threads.count()?);
        }
        if let Some(rounds) = given.optional("max_iter")? {
            trainer = trainer.max_rounds(rounds.count()?.max(1));
        }
        if let Some(bytes) = given.optional("cache_bytes")? {
            trainer = trainer.cache_size(bytes.count()?);
        }
        if let Some(multiclass) = given.optional("multiclass")? {
            trainer = trainer.multiclass(multiclass.choice(MULTICLASS)?);
        }
        if let Some(seed) = given.optional("probability_seed")? {
            trainer = trainer.probability(Folds::new(CALIBRATION_FOLDS).seed(seed.count()? as u64));
        }
        let verbose = given.optional("verbose")?.map_or(Ok(false), |verbose| verbose.flag())?;
        match given.0.is_empty() {
            true => Ok(Self { trainer, verbose }),
            false => Err(PyTypeError::new_err(format!("this task and kernel take no {}", given.0.keys()))),
        }
    }

    /// Starts a training in passes.
    fn in_passes(&self, memory_limit: usize) -> PyResult<Passes> {
        self.trainer.in_passes().map(|passes| Passes(Some(passes.memory_limit(memory_limit)))).map_err(exception)
    }

    /// The model, certified or not, and the most rounds that a machine took. Where there is none, the error has the proof.
    /// With `prices`, each machine takes the C that its ν stood for in that model.
    #[pyo3(signature = (data, prices=None))]
    fn train(&self, py: Python<'_>, data: &Dataset, prices: Option<&Model>) -> PyResult<(Model, usize)> {
        let (interrupt, rounds, verbose) = (Arc::<AtomicBool>::default(), Arc::<AtomicUsize>::default(), self.verbose);
        let outcome = interruptible(py, &interrupt, |log| {
            let (log, most, last) = (log.clone(), rounds.clone(), AtomicUsize::new(0));
            let observer = move |at: &Progress, Tally { rounds, .. }| {
                most.fetch_max(rounds, Relaxed);
                if verbose && last.swap(rounds, Relaxed) != rounds && rounds > 0 {
                    log.line(format_args!("{:>8}  primal {:>15.8e}  dual {:>15.8e}", at.iteration, at.primal, at.dual));
                }
                ControlFlow::Continue(())
            };
            let trainer = self.trainer.clone().interrupt(interrupt.clone()).observe(observer);
            let at_prices = |model: &Model| trainer.train_at_prices_of(&model.0, &data.0);
            prices.map_or_else(|| trainer.train(&data.0), at_prices).map_err(exception)
        })??;
        match outcome {
            Outcome::Optimal(model) | Outcome::Stopped(model) => Ok((Model(model), rounds.load(Relaxed))),
            proof => Err(refusal(proof)),
        }
    }
}

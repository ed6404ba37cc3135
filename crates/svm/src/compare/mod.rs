//! A linear problem's primal and dual, to look at, to solve one by one, and to hold against each other.

mod answer;
mod comparison;
mod program;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

pub use answer::{Answer, SupportVector};
pub use comparison::Comparison;
pub use program::Program;

use crate::control::Control;
use crate::linear::{self, Plan};
use crate::outcome::Trained;
use crate::two_class::TwoClass;
use crate::{Dataset, Error, Form, Label, Margin, Overlap, Progress, Result, Shortfall, threads};

/// Why a solve or a comparison has no certified result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The input was refused.
    #[error(transparent)]
    Input(#[from] Error),
    /// No plane separates the classes.
    #[error("{0}")]
    NotSeparable(Overlap),
    /// No plane keeps within the budget.
    #[error("{0}")]
    BudgetTooSmall(Shortfall),
    /// One form's own gap is not within the tolerance. This is the best that was found.
    #[error("the gap is not zero: {}", .0.gap())]
    GapNotZero(Box<Answer>),
    /// The primal and the dual do not pass the checks against each other.
    #[error("the primal and the dual do not meet: {}", .0.failed_checks().join(", "))]
    Mismatch(Box<Comparison>),
}

/// A linear SVM on two classes, as a pair of optimisation problems. The larger label is the positive class.
///
/// To just train a model, use [`Svc`](crate::Svc).
///
/// # Example
///
/// ```
/// use svm::{Dataset, LinearProblem, Margin};
///
/// let data = Dataset::from_rows([[10.0, 10.0], [11.0, 10.0], [10.0, 10.5]], [-1, 1, 1])?;
/// let comparison = LinearProblem::new(&data, Margin::Hard)?.compare()?;
/// assert!((comparison.gap().primal() - 10.0).abs() < 1e-9 && comparison.gap().relative() < 1e-8);
/// assert_eq!(comparison.dual().support_vectors().len(), 3);
/// println!("{comparison}");
/// # Ok::<(), svm::Failure>(())
/// ```
#[derive(Clone, Debug)]
pub struct LinearProblem<'a> {
    problem: TwoClass<'a>,
    labels: [Label; 2],
    margin: Margin,
    tolerance: f64,
    threads: usize,
    time_limit: Option<Duration>,
    screen: bool,
    trace: bool,
}

impl<'a> LinearProblem<'a> {
    /// The problem of these rows and this margin, with a tolerance of 1e-8 and one thread.
    ///
    /// # Errors
    ///
    /// The data does not have two classes, or the margin's parameter is out of range.
    pub fn new(data: &'a Dataset, margin: Margin) -> Result<Self> {
        let ((problem, labels), margin) = (TwoClass::of(data)?, margin.checked()?);
        Ok(Self { problem, labels, margin, tolerance: 1e-8, threads: 1, time_limit: None, screen: true, trace: false })
    }

    /// The relative gap that counts as zero.
    #[must_use]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Uses up to this many threads; 0 is one for each core.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self { threads: if threads == 0 { cores() } else { threads }, ..self }
    }

    /// Stops a solve after this long. A comparison gives half of it to each side.
    #[must_use]
    pub fn time_limit(self, limit: impl Into<Option<Duration>>) -> Self {
        Self { time_limit: limit.into(), ..self }
    }

    /// Whether the solver may be given only the rows near the margin, which is the default. The gap is always that
    /// of all rows.
    #[must_use]
    pub fn screening(self, screen: bool) -> Self {
        Self { screen, ..self }
    }

    /// Whether answers keep the primal and dual value of every iterate, which costs two more passes over the rows
    /// for each. Off by default.
    #[must_use]
    pub fn history(self, trace: bool) -> Self {
        Self { trace, ..self }
    }

    /// The negative and the positive label.
    pub fn labels(&self) -> &[Label; 2] {
        &self.labels
    }

    /// Solves one form, and recovers the other's variables.
    ///
    /// # Errors
    ///
    /// The proof that there is no plane; the best answer, if its gap is not zero; or a problem too large for this form.
    pub fn solve(&self, form: Form) -> Result<Answer, Failure> {
        let answer = self.attempt(form, self.time_limit)?;
        if answer.stop().is_none() { Ok(answer) } else { Err(Failure::GapNotZero(Box::new(answer))) }
    }

    /// Solves the primal and the dual, each from scratch, and [checks](Self::cross_check) one against the other.
    ///
    /// # Errors
    ///
    /// The proof that there is no plane, or the comparison if a check fails.
    pub fn compare(&self) -> Result<Comparison, Failure> {
        self.compare_with(Form::Dual)
    }

    /// [`compare`](Self::compare), with this form as the dual.
    ///
    /// # Errors
    ///
    /// As for [`compare`](Self::compare), or the problem is too large for this form.
    pub fn compare_with(&self, dual: Form) -> Result<Comparison, Failure> {
        let half = self.time_limit.map(|limit| limit / 2);
        let dual = self.attempt(dual, half)?;
        self.cross_check(self.attempt(Form::Primal, half)?, dual)
    }

    /// Judges a w and an α from anywhere. The plane gets its best bias, and α is made feasible.
    ///
    /// # Errors
    ///
    /// A length does not fit the data, or a number is not finite.
    pub fn judge(&self, weights: &[f64], alpha: &[f64]) -> Result<Answer> {
        Error::unless_length("weights, one for each feature", self.problem.features.columns(), weights.len())?;
        Error::unless_length("multipliers, one for each row", self.problem.len(), alpha.len())?;
        if let Some(entry) = weights.iter().chain(alpha).find(|entry| !entry.is_finite()) {
            return Err(Error::parameter("every weight and multiplier", "finite", entry));
        }
        Ok(Answer::new(self, linear::judge_given(&self.problem, self.margin, weights.to_vec(), alpha.to_vec())))
    }

    fn attempt(&self, form: Form, limit: Option<Duration>) -> Result<Answer, Failure> {
        if !(self.tolerance > 0.0 && self.tolerance < 1.0) {
            return Err(Error::parameter("the tolerance", "between 0 and 1", self.tolerance).into());
        }
        let (start, history) = (Instant::now(), Mutex::new(Vec::<Progress>::new()));
        let record = |progress: &Progress| {
            let mut history = history.lock().unwrap_or_else(PoisonError::into_inner);
            if progress.iteration > history.len() {
                history.push(*progress);
            }
            ControlFlow::Continue(())
        };
        let trained = threads::with_pool(self.threads, |threads| {
            let deadline = limit.and_then(|limit| start.checked_add(limit));
            let watcher = self.trace.then_some(&record as _);
            let control = Control { tolerance: self.tolerance, threads, deadline, watcher };
            linear::solve(&self.problem, self.margin, Plan { form, screen: self.screen, trace: self.trace }, &control)
        });
        let (stop, separator) = match trained? {
            Trained::Optimal(separator) => (None, separator),
            Trained::Stopped(reason, separator) => (Some(reason), separator),
            Trained::NotSeparable(overlap) => return Err(Failure::NotSeparable(overlap)),
            Trained::BudgetTooSmall(shortfall) => return Err(Failure::BudgetTooSmall(shortfall)),
        };
        let (time, history) = (start.elapsed(), history.into_inner().unwrap_or_else(PoisonError::into_inner));
        Ok(Answer { form: Some(form), stop, time, history, ..Answer::new(self, separator) })
    }
}

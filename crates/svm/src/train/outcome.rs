//! How training can end.

use std::fmt;

use crate::{Error, Label, Model, Overlap, Result, Shortfall};

/// A model with its certificate, or the proof that there is none.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub enum Outcome {
    /// Every machine's gap is within the tolerance.
    Optimal(Model),
    /// The model so far, with its true gap. [`Model::stop`] says why training ended.
    Stopped(Model),
    /// A hard margin was asked for, and two classes overlap.
    #[non_exhaustive]
    NotSeparable {
        /// The negative and the positive class.
        labels: [Label; 2],
        /// The proof.
        proof: Overlap,
    },
    /// No plane between two classes keeps within the slack budget.
    #[non_exhaustive]
    BudgetTooSmall {
        /// The negative and the positive class.
        labels: [Label; 2],
        /// The proof.
        proof: Shortfall,
    },
}

impl Outcome {
    /// The certified model.
    ///
    /// # Errors
    ///
    /// [`Error::Uncertified`], which keeps any other outcome.
    pub fn optimal(self) -> Result<Model> {
        match self {
            Self::Optimal(model) => Ok(model),
            other => Err(Error::Uncertified(Box::new(other))),
        }
    }

    /// The model, certified or not.
    pub fn model(&self) -> Option<&Model> {
        match self {
            Self::Optimal(model) | Self::Stopped(model) => Some(model),
            _ => None,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Optimal(model) | Self::Stopped(model) => match model.stop() {
                None => write!(f, "optimal: {}", model.gap()),
                Some(reason) => write!(f, "stopped, because {reason}: {}", model.gap()),
            },
            Self::NotSeparable { labels: [low, high], proof } => write!(f, "{low} against {high}: {proof}"),
            Self::BudgetTooSmall { labels: [low, high], proof } => write!(f, "{low} against {high}: {proof}"),
        }
    }
}

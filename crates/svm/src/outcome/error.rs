//! Everything that a caller who asked for a certified result can get instead.

use super::{Comparison, Overlap, Shortfall};
use crate::control::StopReason;
use crate::error::InputError;
use crate::model::Model;

/// The result of training, of a comparison or of a search.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What was wrong with the input, or what a run came to instead of a certified result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data, a parameter or a file was refused.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A kernel matrix is not one of inner products, so that no gap could certify a model.
    #[error("the kernel matrix is not positive semidefinite: {cause}")]
    #[non_exhaustive]
    NotSemidefinite {
        /// Where it fails.
        cause: String,
    },
    /// A model was asked for, and a hard margin has none.
    #[error("{0}")]
    NotSeparable(Overlap),
    /// A model was asked for, and no plane keeps within the slack budget.
    #[error("{0}")]
    BudgetTooSmall(Shortfall),
    /// A certified model was asked for, and its gap is not within the tolerance. This is the best that was found.
    #[error("stopped without a proof, because {}: {}", .0.stop().unwrap_or(StopReason::Stalled), .0.gap())]
    Stopped(Box<Model>),
    /// A [training in passes](crate::Passes) ended amid its first pass, when not even the classes were known.
    #[error("there is no model: {0} before all rows had been read once")]
    Unread(StopReason),
    /// The primal and the dual were solved apart, and do not pass the checks against each other.
    #[error("the primal and the dual do not meet: {}", .0.failed_checks().join(", "))]
    DualityGap(Box<Comparison>),
}

impl From<qp_core::Error> for Error {
    fn from(error: qp_core::Error) -> Self {
        Self::Input(error.into())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Input(error.into())
    }
}

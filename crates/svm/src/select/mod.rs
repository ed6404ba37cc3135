//! Model selection: cross-validation, the search over C and γ, the gradient of a validation loss, the path over C, and
//! defaults that follow the units of the data.

mod defaults;
mod gradient;
mod path;
mod search;
mod validation;

pub use gradient::LossGradient;
pub use path::{Breakpoint, Path};
pub use search::{Grid, Search};
pub use validation::Validation;

//! The caller's mistakes. An infeasible or unbounded problem is no mistake: it is an [`Outcome`](crate::Outcome).

mod flaw;

pub use flaw::Flaw;

/// Why a problem, a setting or a vector was refused. Rows, columns and entries count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    /// Two sizes disagree.
    #[error("{what} should be {expected}, but is {found}")]
    Shape { what: String, expected: usize, found: usize },

    /// A number is NaN, or infinite where it may not be.
    #[error("{place} is {value}, which is not allowed there")]
    NotFinite { place: String, value: f64 },

    /// A lower side lies above its upper side.
    #[error("{place}: the lower side {lower} is above the upper side {upper}")]
    CrossedSides { place: String, lower: f64, upper: f64 },

    /// Triplets or compressed columns describe no matrix.
    #[error("malformed sparse matrix: {cause}")]
    Malformed { cause: String },

    /// A P that was given whole differs from its transpose.
    #[error(
        "P is not symmetric: entry ({row}, {column}) is {value} but entry ({column}, {row}) is {mirror}; \
         to pass one triangle, use `quadratic_upper` or `quadratic_lower`"
    )]
    NotSymmetric { row: usize, column: usize, value: f64, mirror: f64 },

    /// A P that was given as one triangle has an entry in the other.
    #[error("P was given as one triangle but has entry ({row}, {column}) in the other; pass a whole P to `quadratic`")]
    WrongTriangle { row: usize, column: usize },

    /// P has negative curvature: dᵀPd = `curvature` < 0 for d = `direction`, whose largest entry is at `variable`.
    #[error("the objective is not convex: its curvature is {curvature:.3e} along a direction led by {variable}")]
    #[non_exhaustive]
    NotConvex { direction: Vec<f64>, curvature: f64, variable: String },

    /// The factorisation of P failed, and yet showed no direction of negative curvature.
    #[error("the objective could not be shown to be convex; if it is, raise `convexity_tolerance`")]
    ConvexityUnknown,

    /// A function of a [`ConvexProblem`](crate::ConvexProblem) has a flaw: in itself, or at the point x = `point`.
    #[error("{function} {flaw}{at}")]
    #[non_exhaustive]
    Function {
        function: String,
        flaw: Flaw,
        point: Option<Vec<f64>>,
        #[doc(hidden)]
        at: Box<str>,
    },

    /// A cone cannot be stated in this way.
    #[error("{place} is not allowed: {cause}")]
    Cone { place: String, cause: &'static str },

    /// Strong duality could not be confirmed: these bounds on the optimum do not meet.
    #[error("the duality gap is not zero: the dual function gives {lower}, and the point gives {upper}")]
    DualityGap { lower: f64, upper: f64 },

    /// A QP was asked for, but a constraint is curved.
    #[error("{place} is not linear, so the problem is no QP")]
    NotLinear { place: String },

    /// A dual problem or a file was asked for, but a row is a smooth function, or the objective is no quadratic.
    #[error("{place} has a smooth function, so the problem is not conic; state that function with a cone")]
    NotConic { place: String },

    /// A derivative of the solution was asked for, and cannot be given.
    #[error("no derivative: {cause}")]
    NoDerivative { cause: &'static str },

    /// A setting is out of its range.
    #[error("the setting `{name}` is {value}, but must be {range}")]
    Setting { name: &'static str, value: f64, range: &'static str },

    /// The problem, or the factor of its Newton system, is past a limit of size.
    #[error("{what} is {size}, over the limit of {limit}")]
    TooLarge { what: &'static str, size: u64, limit: u64 },

    /// The operating system will not grant the memory that the Newton system needs.
    #[error("the Newton system needs about {size} bytes of memory, and that much is not available")]
    OutOfMemory { size: u64 },

    /// A solver cannot take this change to its problem.
    #[error("cannot change {what}: {cause}")]
    Unchangeable { what: &'static str, cause: &'static str },

    /// A change names an entry that a sparse matrix does not store.
    #[error(
        "cannot change {what}: ({row}, {column}) is not a stored entry; state it as a zero when the problem is built"
    )]
    NotStored { what: &'static str, row: usize, column: usize },

    /// [`Outcome::optimal`](crate::Outcome::optimal) met another outcome.
    #[error("no optimum: {outcome}")]
    #[non_exhaustive]
    NotOptimal { outcome: String },
}

impl Error {
    /// Refuses a size other than the expected one.
    pub(crate) fn check_size(what: impl std::fmt::Display, expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Shape { what: what.to_string(), expected, found }) }
    }
}

//! What can be wrong with a function.

use thiserror::Error;

/// What is wrong with a function, in [`Error::Function`](crate::Error::Function).
#[derive(Clone, Debug, Error, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Flaw {
    /// The value, gradient or Hessian is NaN at a point that the function says is in its domain.
    #[error("has NaN for its {0} (if it is not defined there, state its domain)")]
    NotANumber(&'static str),
    /// The point is outside the domain, or the function or a derivative overflows there.
    #[error("is outside its domain, or not finite")]
    OutsideDomain,
    /// The Hessian has a negative eigenvalue.
    #[error("is not convex: it has negative curvature")]
    NotConvex,
    /// A file bounds a quadratic row on both sides.
    #[error("is not convex: a quadratic row may have only one side, so it can be no equality and have no range")]
    TwoSided,
    /// A term of a sum has a negative weight.
    #[error("is not convex: a term has the negative weight {0}")]
    NegativeWeight(f64),
    /// A coefficient, a weight or an exponent is NaN or infinite.
    #[error("has a coefficient that is NaN or infinite")]
    NotFinite,
    /// [`power`](crate::function::power) was given an exponent that makes it concave.
    #[error("is not convex: a power with exponent {0} is concave, though `neg_power` of it is convex")]
    ConcavePower(f64),
    /// The rules of composition do not show a function of a function to be convex.
    #[error("is not known to be convex: the argument of {outer} must be {needs}")]
    Composition { outer: &'static str, needs: &'static str },
    /// A ready function was given a number outside its range.
    #[error("is not defined: `{function}` needs {needs}, not {value}")]
    Parameter { function: &'static str, needs: &'static str, value: f64 },
    /// A maximum or a mean was given no arguments.
    #[error("has {0} of nothing")]
    NoArguments(&'static str),
    /// Functions are nested too deeply.
    #[error("nests functions more than {0} deep: give `max` all its arguments at once")]
    TooDeep(usize),
    /// A function that is used several times inside another counts each time, and so the count can double at each level.
    #[error(
        "has more than {0} nested functions, counting each use: give a shared part a variable and a row of its own"
    )]
    TooManyNested(usize),
    /// A constant would become the side of a hidden constraint, where it would count as infinite.
    #[error("has a constant of size {0:e} beside a function that is not smooth, where it must be under 1e20")]
    HugeConstant(f64),
    /// [`neg_power`](crate::function::neg_power) was given an exponent that makes it concave.
    #[error("is not convex: `neg_power` needs an exponent from 0 to 1, not {0}")]
    ConcaveNegPower(f64),
    /// [`log_sum_exp`](crate::function::log_sum_exp) was given no arguments.
    #[error("has a log-sum-exp of nothing")]
    EmptySum,
    /// [`dot`](crate::function::dot) was given lists of different lengths.
    #[error("pairs {coefficients} coefficients with {variables} variables")]
    Unpaired { coefficients: usize, variables: usize },
    /// Two matrices' shapes do not suit an operation.
    #[error("{action} a {} × {} matrix and a {} × {} one, which do not fit", left.0, left.1, right.0, right.1)]
    Shapes { action: &'static str, left: (usize, usize), right: (usize, usize) },
    /// Both factors of a product of matrices have variables.
    #[error("multiplies variables by variables, which is not affine")]
    ProductOfVariables,
    /// A matrix that must be symmetric is not even square.
    #[error("has a {0} × {1} matrix where a symmetric one is needed")]
    NotSquare(usize, usize),
    /// A matrix that must be symmetric is not.
    #[error("has a matrix that is not symmetric: its entries ({0}, {1}) and ({1}, {0}) differ")]
    NotSymmetric(usize, usize),
    /// One term couples so many variables that its dense Hessian would not fit in memory.
    #[error(
        "has a term with a dense Hessian over {variables} variables, and the limit is {limit}: give its arguments variables of their own"
    )]
    TooDense { variables: usize, limit: usize },
    /// A variable is not one of the problem's.
    #[error("depends on variable {variable}, but the problem has {variables} variables")]
    UnknownVariable { variable: usize, variables: usize },
    /// A derivative has an entry for a variable that [`variables`](crate::function::Function::variables) leaves out.
    #[error("has a derivative in variable {0}, which its `variables` does not list")]
    UnlistedVariable(usize),
    /// The Hessian has an entry that [`hessian_pattern`](crate::function::Function::hessian_pattern) leaves out.
    #[error("has a Hessian entry at ({0}, {1}), which its `hessian_pattern` does not list")]
    UnlistedEntry(usize, usize),
}

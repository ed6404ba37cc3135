//! Convex functions, of which a [`ConvexProblem`](crate::ConvexProblem) is made.
//!
//! There are three ways to get a [`Function`]:
//!
//! - Ready functions, convex by construction: [`square`], [`squared_norm`], [`quadratic_form`], [`exp`], [`neg_ln`],
//!   [`x_ln_x`], [`logistic_loss`], [`log_sum_exp`], [`power`] and [`neg_power`] are smooth. [`abs`], [`pos`],
//!   [`max`], [`sum_largest`], [`norm1`], [`norm2`], [`norm_inf`], [`norm_p`], [`huber`], [`quad_over_lin`],
//!   [`relative_entropy`] and [`neg_geo_mean`] are not, and are solved through hidden variables and cones. So are the
//!   functions of an [`AffineMatrix`]: [`lambda_max`], [`neg_log_det`], [`spectral_norm`] and [`nuclear_norm`].
//! - A `Formula`, written once and differentiated automatically (feature `autodiff`).
//! - Your own implementation of the trait, which [`check_derivatives`] compares with finite differences.
//!
//! All three add up, with weights that are not negative, to a [`Convex`].
//!
//! Any argument of a ready function may be [`Affine`]. It may be [`Convex`] where the function rises with it, and
//! [`Concave`] where the function falls. A square, a power, a norm and `huber` rise only from zero on, so their convex
//! arguments must be never negative.
//!
//! ```
//! use qp_core::function::{Function, exp, neg_ln, variables};
//!
//! let [x, y] = variables();
//! let f = exp(x - y) + 2.0 * neg_ln(x + y - 1.0) + 3.0 * x;
//! assert_eq!(f.value(&[1.0, 1.0]), 4.0);
//! assert!(!f.in_domain(&[0.0, 0.0]));
//! ```

mod affine;
mod arguments;
mod atom;
mod check;
mod composite;
mod concave;
mod curvature;
mod custom;
mod expansion;
#[cfg(feature = "autodiff")]
mod formula;
mod joint;
mod matrix;
mod nonsmooth;
#[cfg(feature = "autodiff")]
mod number;
mod operators;
mod outer;
mod ready;
mod recession;
mod separable;
mod spectral;
mod sum;

pub(crate) use affine::stacked;
pub use affine::{Affine, Variable, dot, variables};
pub(crate) use arguments::Argument;
pub(crate) use atom::Atom;
pub use check::{DerivativeError, check_derivatives};
pub(crate) use composite::Composite;
pub use concave::Concave;
pub(crate) use expansion::Slope;
#[cfg(feature = "autodiff")]
pub use formula::Formula;
pub use matrix::{AffineMatrix, SymmetricVariable};
pub use nonsmooth::{
    abs, huber, max, neg_geo_mean, norm_inf, norm_p, norm1, norm2, pos, quad_over_lin, relative_entropy, sum_largest,
};
#[cfg(feature = "autodiff")]
pub use number::Number;
pub(crate) use outer::{Outer, largest_first};
pub(crate) use ready::{convex_form, form, of_atom};
pub use ready::{
    exp, log_sum_exp, logistic_loss, neg_ln, neg_power, power, quadratic_form, quadratic_form_upper, square,
    squared_norm, x_ln_x,
};
pub(crate) use recession::RecessionCone;
pub(crate) use spectral::Spectral;
pub use spectral::{lambda_max, neg_log_det, nuclear_norm, spectral_norm};
pub use sum::Convex;

pub use crate::error::Flaw;

/// A convex function with two continuous derivatives inside its domain.
///
/// Every method gets the whole vector `x` and names variables by their place in it. Derivatives are reported entry by
/// entry, so they stay sparse; entries that are reported twice add up. They are asked for only at points of the domain.
///
/// The solver refuses negative curvature that it meets, but cannot see the points that it does not visit. The KKT
/// conditions prove optimality only if the function is convex on its whole domain, and that is the implementor's word.
///
/// A [`Convex`] with a kink implements this trait too. There its gradient is a subgradient, and its Hessian that of one
/// of the pieces that meet.
///
/// # Example
///
/// ```
/// use qp_core::function::{Function, check_derivatives};
///
/// /// x₀²/x₁, where x₁ > 0.
/// struct SquareOverLinear;
///
/// impl Function for SquareOverLinear {
///     fn variables(&self) -> Vec<usize> {
///         vec![0, 1]
///     }
///     fn in_domain(&self, x: &[f64]) -> bool {
///         x[1] > 0.0
///     }
///     fn value(&self, x: &[f64]) -> f64 {
///         x[0] * x[0] / x[1]
///     }
///     fn gradient(&self, x: &[f64], add: &mut dyn FnMut(usize, f64)) {
///         let ratio = x[0] / x[1];
///         add(0, 2.0 * ratio);
///         add(1, -ratio * ratio);
///     }
///     fn hessian(&self, x: &[f64], add: &mut dyn FnMut(usize, usize, f64)) {
///         let ratio = x[0] / x[1];
///         add(0, 0, 2.0 / x[1]);
///         add(0, 1, -2.0 * ratio / x[1]);
///         add(1, 1, 2.0 * ratio * ratio / x[1]);
///     }
/// }
///
/// check_derivatives(&SquareOverLinear, &[3.0, 0.5])?;
/// # Ok::<(), qp_core::function::DerivativeError>(())
/// ```
pub trait Function: Send + Sync {
    /// The variables on which the function depends, in any order.
    fn variables(&self) -> Vec<usize>;

    /// Whether the function is defined at `x`. By default it is defined everywhere.
    fn in_domain(&self, _x: &[f64]) -> bool {
        true
    }

    /// The value at `x`. The solver takes +∞ for an overflow and steps back; NaN is an error.
    fn value(&self, x: &[f64]) -> f64;

    /// Calls `add(j, ∂f/∂xⱼ)` for each entry of the gradient that is not zero.
    fn gradient(&self, x: &[f64], add: &mut dyn FnMut(usize, f64));

    /// Calls `add(i, j, ∂²f/∂xᵢ∂xⱼ)` for each entry of one triangle that is not zero: (i, j) also stands for (j, i).
    fn hessian(&self, x: &[f64], add: &mut dyn FnMut(usize, usize, f64));

    /// Calls `add(i, j)` for each entry that [`hessian`](Self::hessian) may report at any point. By default that is
    /// every pair of [`variables`](Self::variables), so a function of many variables should say which pairs meet.
    fn hessian_pattern(&self, add: &mut dyn FnMut(usize, usize)) {
        for_each_pair(&distinct(self.variables()), add);
    }

    /// The function as a sum of one term, to which others can be added. Functions of different types go into one list
    /// this way. There is no need to override it.
    fn into_convex(self) -> Convex
    where
        Self: Sized + 'static,
    {
        Convex::from_custom(self)
    }
}

fn distinct(mut variables: Vec<usize>) -> Vec<usize> {
    variables.sort_unstable();
    variables.dedup();
    variables
}

/// Visits the upper triangle over `variables`, column by column.
fn for_each_pair(variables: &[usize], mut visit: impl FnMut(usize, usize)) {
    for (k, &j) in variables.iter().enumerate() {
        variables[..=k].iter().for_each(|&i| visit(i, j));
    }
}

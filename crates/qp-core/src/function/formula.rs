//! A function written once, whose derivatives come from dual numbers.

use std::fmt;
use std::sync::Arc;

use num_dual::HyperDual64;

use super::{Function, Number, Variable};

type Body = dyn Fn(&[Number]) -> Number + Send + Sync;
type Domain = dyn Fn(&[f64]) -> bool + Send + Sync;

/// A function of a few variables, differentiated automatically and exactly.
///
/// The Hessian of a formula in k variables takes k(k + 1)/2 evaluations and is dense, so write a large function as a
/// sum of small formulas.
///
/// # Example
///
/// ```
/// use qp_core::function::{Formula, Function, variables};
///
/// let [x, y] = variables();
/// let f = Formula::new([x, y], |[x, y]| x.powi(2) / y).domain(|v| v[1] > 0.0);
/// assert_eq!(f.value(&[3.0, 2.0]), 4.5);
/// ```
#[derive(Clone)]
pub struct Formula {
    variables: Vec<usize>,
    body: Arc<Body>,
    domain: Option<Arc<Domain>>,
}

impl Formula {
    /// The function `body`, which gets the values of `variables` in their order. A closure that uses data needs `move`.
    pub fn new<const N: usize>(
        variables: [Variable; N],
        body: impl Fn([Number; N]) -> Number + Send + Sync + 'static,
    ) -> Self {
        Self::over(&variables, move |values| body(std::array::from_fn(|k| values[k])))
    }

    /// As [`new`](Self::new), for a number of variables that is not known when compiling.
    pub fn over(variables: &[Variable], body: impl Fn(&[Number]) -> Number + Send + Sync + 'static) -> Self {
        Self { variables: variables.iter().map(|v| v.index()).collect(), body: Arc::new(body), domain: None }
    }

    /// Says where the formula is defined, from the values of its own variables. It is never evaluated elsewhere.
    #[must_use]
    pub fn domain(self, contains: impl Fn(&[f64]) -> bool + Send + Sync + 'static) -> Self {
        Self { domain: Some(Arc::new(contains)), ..self }
    }

    fn inputs(&self, x: &[f64]) -> Vec<Number> {
        self.variables.iter().map(|&j| Number::from(x[j])).collect()
    }

    /// The value, with its derivative along input `k` and its second derivative along inputs `k` and `l`.
    fn differentiate(&self, inputs: &mut [Number], k: usize, l: usize) -> HyperDual64 {
        (inputs[k].0.eps1, inputs[l].0.eps2) = (1.0, 1.0);
        let result = (self.body)(inputs);
        (inputs[k].0.eps1, inputs[l].0.eps2) = (0.0, 0.0);
        result.0
    }
}

impl Function for Formula {
    fn variables(&self) -> Vec<usize> {
        self.variables.clone()
    }

    fn in_domain(&self, x: &[f64]) -> bool {
        self.domain.as_ref().is_none_or(|contains| contains(&self.variables.iter().map(|&j| x[j]).collect::<Vec<_>>()))
    }

    fn value(&self, x: &[f64]) -> f64 {
        (self.body)(&self.inputs(x)).value()
    }

    fn gradient(&self, x: &[f64], add: &mut dyn FnMut(usize, f64)) {
        let mut inputs = self.inputs(x);
        for (k, &j) in self.variables.iter().enumerate() {
            add(j, self.differentiate(&mut inputs, k, k).eps1);
        }
    }

    fn hessian(&self, x: &[f64], add: &mut dyn FnMut(usize, usize, f64)) {
        let mut inputs = self.inputs(x);
        for (l, &j) in self.variables.iter().enumerate() {
            for (k, &i) in self.variables[..=l].iter().enumerate() {
                // A variable that is listed twice gets both mixed derivatives on its diagonal.
                let copies = if i == j && k != l { 2.0 } else { 1.0 };
                add(i, j, copies * self.differentiate(&mut inputs, k, l).eps1eps2);
            }
        }
    }
}

impl fmt::Debug for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Formula").field("variables", &self.variables).finish_non_exhaustive()
    }
}

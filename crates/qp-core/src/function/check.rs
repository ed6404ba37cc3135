//! A function's own derivatives against finite differences.

use std::collections::{BTreeMap, BTreeSet};

use thiserror::Error;

use super::{Function, distinct};

/// Steps, as shares of a variable's size. No one step suits every function, so an entry may agree at any of them.
const STEPS: [f64; 5] = [1e-3, 1e-4, 1e-5, 1e-7, 1e-9];
/// At its best step a central difference has about ten digits; a mistake seldom leaves five.
const AGREEMENT: f64 = 1e-5;
/// The rounding of one evaluation, as a share of its size.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// The first thing that [`check_derivatives`] found wrong.
#[derive(Clone, Debug, Error, PartialEq)]
#[non_exhaustive]
pub enum DerivativeError {
    /// The point has no entry for one of the function's variables.
    #[error("the function depends on x[{variable}], but the point has {length} entries")]
    ShortPoint {
        /// The variable.
        variable: usize,
        /// The point's length.
        length: usize,
    },
    /// The point is not inside the domain, or the value there is not finite.
    #[error("the point is not in the interior of the function's domain")]
    OutsideDomain,
    /// The function depends on a variable that `variables` leaves out.
    #[error("the function depends on x[{0}], which `variables` does not list")]
    UnlistedVariable(usize),
    /// `hessian` reports an entry that `hessian_pattern` leaves out.
    #[error("the Hessian has an entry at ({0}, {1}), which `hessian_pattern` does not list")]
    UnlistedEntry(usize, usize),
    /// An entry of the gradient disagrees with the differences of the value.
    #[error("the gradient's entry {variable} is {given}, but finite differences give {estimate}")]
    Gradient {
        /// The entry.
        variable: usize,
        /// What the function reported.
        given: f64,
        /// What the differences gave.
        estimate: f64,
    },
    /// An entry of the Hessian disagrees with the differences of the gradient.
    #[error("the Hessian's entry ({row}, {column}) is {given}, but finite differences give {estimate}")]
    Hessian {
        /// The entry's row.
        row: usize,
        /// The entry's column.
        column: usize,
        /// What the function reported.
        given: f64,
        /// What the differences gave.
        estimate: f64,
    },
}

/// Compares a function's gradient and Hessian at `x` with central differences, and checks its lists of variables and
/// of Hessian entries. The time is quadratic in the length of `x`. [`Function`] has an example.
///
/// # Errors
///
/// The first entry that disagrees by more than 1e-5 of its size and the differences' own rounding.
pub fn check_derivatives(function: &(impl Function + ?Sized), x: &[f64]) -> Result<(), DerivativeError> {
    let listed = distinct(function.variables());
    if let Some(&variable) = listed.last().filter(|&&j| j >= x.len()) {
        return Err(DerivativeError::ShortPoint { variable, length: x.len() });
    }
    let here = Sample::at(function, x).ok_or(DerivativeError::OutsideDomain)?;
    if let Some(&stray) = here.gradient.keys().find(|j| listed.binary_search(j).is_err()) {
        return Err(DerivativeError::UnlistedVariable(stray));
    }
    let hessian = listed_hessian(function, x)?;

    // A wrong gradient makes the Hessian look wrong too, so the whole gradient is judged first.
    let mut wrong_hessian = None;
    for column in 0..x.len() {
        let differences = Difference::along(function, x, column);
        if differences.is_empty() {
            return Err(DerivativeError::OutsideDomain);
        }
        let given = here.slope(column);
        if let Some(estimate) = disagreement(given, &differences, |sample| sample.value) {
            return Err(match listed.binary_search(&column) {
                Ok(_) => DerivativeError::Gradient { variable: column, given, estimate },
                Err(_) => DerivativeError::UnlistedVariable(column),
            });
        }
        wrong_hessian = wrong_hessian.or_else(|| {
            listed.iter().find_map(|&row| {
                let given = hessian.get(&(row.min(column), row.max(column))).copied().unwrap_or(0.0);
                let estimate = disagreement(given, &differences, |sample| sample.slope(row))?;
                Some(DerivativeError::Hessian { row, column, given, estimate })
            })
        });
    }
    wrong_hessian.map_or(Ok(()), Err)
}

fn listed_hessian(
    function: &(impl Function + ?Sized),
    x: &[f64],
) -> Result<BTreeMap<(usize, usize), f64>, DerivativeError> {
    let (mut pattern, mut hessian) = (BTreeSet::new(), BTreeMap::new());
    function.hessian_pattern(&mut |i, j| _ = pattern.insert((i.min(j), i.max(j))));
    function.hessian(x, &mut |i, j, value| *hessian.entry((i.min(j), i.max(j))).or_insert(0.0) += value);
    match hessian.keys().find(|entry| !pattern.contains(entry)) {
        Some(&(i, j)) => Err(DerivativeError::UnlistedEntry(i, j)),
        None => Ok(hessian),
    }
}

struct Sample {
    value: f64,
    gradient: BTreeMap<usize, f64>,
}

impl Sample {
    fn at(function: &(impl Function + ?Sized), x: &[f64]) -> Option<Self> {
        let value = function.in_domain(x).then(|| function.value(x)).filter(|value| value.is_finite())?;
        let mut gradient = BTreeMap::new();
        function.gradient(x, &mut |j, slope| *gradient.entry(j).or_insert(0.0) += slope);
        Some(Self { value, gradient })
    }

    fn slope(&self, j: usize) -> f64 {
        self.gradient.get(&j).copied().unwrap_or(0.0)
    }
}

struct Difference {
    below: Sample,
    above: Sample,
    width: f64,
}

impl Difference {
    /// The differences along one variable that stay in the domain, the widest first.
    fn along(function: &(impl Function + ?Sized), x: &[f64], j: usize) -> Vec<Self> {
        let mut moved = x.to_vec();
        let mut sample = |to| {
            moved[j] = to;
            Sample::at(function, &moved)
        };
        // A small variable may be near the end of its domain, and then needs steps of its own size.
        let sizes = [Some(x[j].abs().max(1.0)), Some(x[j].abs()).filter(|&size| 0.0 < size && size < STEPS[0])];
        let steps = sizes.into_iter().flatten().flat_map(|size| STEPS.map(|share| share * size));
        steps
            .filter_map(|step| {
                let (from, to) = (x[j] - step, x[j] + step);
                Some(Self { below: sample(from)?, above: sample(to)?, width: to - from })
            })
            .collect()
    }
}

/// The best estimate of a quantity's derivative, unless some difference confirms `given`.
fn disagreement(given: f64, differences: &[Difference], quantity: impl Fn(&Sample) -> f64) -> Option<f64> {
    let estimate = |d: &Difference| (quantity(&d.above) - quantity(&d.below)) / d.width;
    let noise = |d: &Difference| ROUNDING * (quantity(&d.above).abs() + quantity(&d.below).abs()) / d.width;
    // A narrow difference is mostly noise and would confirm anything, so only the widest one's noise is forgiven.
    let (widest, next) = (&differences[0], &differences[1.min(differences.len() - 1)]);
    // Where the derivative is zero nothing is small beside it, so the error left by extrapolating is forgiven too.
    let truncation = (estimate(widest) - estimate(next)).abs() * (next.width / widest.width);
    let allowed = AGREEMENT * given.abs() + noise(widest);
    let confirmed = differences.iter().any(|d| (estimate(d) - given).abs() <= allowed)
        || (given == 0.0 && estimate(next).abs() <= truncation);
    (!confirmed).then(|| estimate(next))
}

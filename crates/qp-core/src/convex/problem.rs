//! The general convex problem.

use super::{ConvexProblemBuilder, Lifted};
use crate::error::Error;
use crate::function::{Argument, Convex, Flaw, Function};
use crate::problem::{Layout, Place, Qp};

/// How many of a point's entries an error message shows.
const SHOWN: usize = 8;

/// A convex problem: minimise f₀(x) with each fᵢ(x) at most its side, with linear rows, cones and bounds.
///
/// Equalities are affine by type: a curved equality does not describe a convex set. Rows count from 0 in the order
/// given, curved or not, and their multipliers follow the rule of [`Solution`](crate::Solution).
///
/// The domains of smooth ready functions become constraints, so that proofs can use them. Where the argument that must be
/// positive has one variable, that variable's bound is tightened; otherwise a row is added after all of yours.
///
/// # Example
///
/// ```
/// use qp_core::function::{neg_ln, variables};
/// use qp_core::{ConvexProblem, Settings};
///
/// let [x, y] = variables();
/// let problem = ConvexProblem::builder(2).minimise(neg_ln(x) + 2.0 * neg_ln(y)).at_most(x + y, 3.0).build()?;
/// let solution = problem.solve(&Settings::default())?.optimal()?;
/// assert!((solution.x()[y] - 2.0).abs() < 1e-7);
/// assert!((solution.row_multipliers()[0] - 1.0).abs() < 1e-7);
/// # Ok::<(), qp_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ConvexProblem<'a> {
    /// The whole problem if it was given as a QP. If not, all sides and linear rows, with no objective and with zeros in
    /// the places of the curved rows' gradients.
    pub(crate) linear: Qp<'a>,
    pub(crate) functions: Option<Functions>,
    /// The same problem with its squares multiplied out, if that is a QP. Multiplying out rounds, so this only serves
    /// to find an answer, which is then certified on the functions.
    pub(crate) expanded: Option<Qp<'a>>,
    /// The problem in the standard form, if it is not stated in it. That one is then solved and certified.
    pub(crate) lifted: Option<Box<Lifted>>,
}

/// The functions of a problem that was not given as a QP.
#[derive(Clone, Debug, Default)]
pub(crate) struct Functions {
    pub objective: Convex,
    /// In the order of their rows.
    pub rows: Vec<CurvedRow>,
    pub start: Option<Vec<f64>>,
    /// How many of the last rows state domains. A start inside such a row stays inside it.
    pub domain_rows: usize,
    /// Whether `objective` is the negative of a function that is maximised.
    pub maximises: bool,
    /// The constant of each affine row that has one. It has moved into the row's sides.
    pub constants: Vec<(usize, f64)>,
    /// The bounds that domains have put on single variables.
    pub domain_bounds: Vec<(usize, [f64; 2])>,
    /// Whether a term was left out because the bounds and the sides hold it at zero.
    pub has_pinned: bool,
}

/// A row whose value is `sign` times a convex function. Files may bound a concave row from below.
#[derive(Clone, Debug)]
pub(crate) struct CurvedRow {
    pub row: usize,
    pub sign: f64,
    pub function: Convex,
}

impl Functions {
    /// The objective, then each curved row's function with its row.
    pub fn iter(&self) -> impl Iterator<Item = (Option<usize>, &Convex)> + Clone {
        std::iter::once((None, &self.objective))
            .chain(self.rows.iter().map(|curved| (Some(curved.row), &curved.function)))
    }

    /// The ready functions' arguments that must be positive and are not constant.
    pub fn domain_arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        self.iter().flat_map(|(_, function)| function.positive_arguments()).filter(|row| !row.terms.is_empty())
    }
}

impl<'a> ConvexProblem<'a> {
    /// Starts a problem in this many variables: free, with a zero objective and no constraints.
    pub fn builder(variables: usize) -> ConvexProblemBuilder<'a> {
        ConvexProblemBuilder::new(variables)
    }

    /// The problem as a QP, if its objective is a ready quadratic and its constraints are linear. It is then solved as
    /// one. Its squares are multiplied out, which rounds, so the answer is certified on the functions as you wrote them.
    pub fn as_qp(&self) -> Option<&Qp<'a>> {
        match (&self.functions, &self.lifted) {
            (None, _) => Some(&self.linear),
            (Some(functions), Some(lifted)) if !self.linear.has_cones() => {
                let expand = || Some(functions.expansion(self.variable_count())?.with(self.linear.to_owned_rows()));
                lifted.as_qp.get_or_init(expand).as_ref()
            }
            _ => self.expanded.as_ref(),
        }
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.linear.variable_count()
    }

    /// The number of rows, with those that state domains.
    pub fn row_count(&self) -> usize {
        self.linear.row_count()
    }

    /// The name that was given to a variable or a row.
    pub fn name(&self, place: Place) -> Option<&str> {
        self.linear.name(place)
    }

    /// Whether the objective is maximised.
    pub fn maximises(&self) -> bool {
        self.functions.as_ref().is_some_and(|functions| functions.maximises)
    }

    /// The problem that is solved: the lifted one, or else this one.
    pub(crate) fn standard(&self) -> &ConvexProblem<'a> {
        self.lifted.as_ref().map_or(self, |lifted| &lifted.problem)
    }

    pub(crate) fn curved_rows(&self) -> &[CurvedRow] {
        self.functions.as_ref().map_or(&[], |functions| &functions.rows)
    }

    /// The bounds and the linear rows, with no objective. The curved rows are there, with no sides.
    pub(crate) fn linear_constraints(&self) -> Qp<'_> {
        let mut qp = self.linear.without_objective();
        for k in self.curved_rows().iter().map(|curved| self.variable_count() + curved.row) {
            (qp.lower[k], qp.upper[k]) = (f64::NEG_INFINITY, f64::INFINITY);
        }
        qp
    }

    /// Whether a curved row has one of these multipliers, which are the bounds' and then the rows'.
    pub(crate) fn uses_curved_rows(&self, multipliers: &[f64]) -> bool {
        self.curved_rows().iter().any(|curved| multipliers[self.variable_count() + curved.row] != 0.0)
    }

    /// The bounds' multipliers, then the rows'. Those of the domains' rows may be left out, and are then zero.
    pub(crate) fn join_multipliers(&self, y: &[f64], z: &[f64]) -> Result<Vec<f64>, Error> {
        let left_out =
            self.functions.as_ref().map(|functions| functions.domain_rows).filter(|k| y.len() + k == self.row_count());
        self.linear.join_multipliers(&[y, &vec![0.0; left_out.unwrap_or(0)]].concat(), z)
    }
}

impl<'a> From<Qp<'a>> for ConvexProblem<'a> {
    fn from(qp: Qp<'a>) -> Self {
        Self { linear: qp, functions: None, expanded: None, lifted: None }
    }
}

/// A function of a problem, as an error names it.
#[derive(Clone, Copy)]
pub(crate) struct NamedFunction<'c> {
    pub layout: &'c Layout,
    /// `None` for the objective.
    pub row: Option<usize>,
    pub function: &'c Convex,
}

impl NamedFunction<'_> {
    pub fn name(self) -> String {
        self.layout.describe(self.row.map_or(Place::Objective, Place::Row))
    }

    pub fn error(self, flaw: Flaw) -> Error {
        Error::Function { function: self.name(), flaw, point: None, at: Box::default() }
    }

    pub fn error_at(self, flaw: Flaw, x: &[f64]) -> Error {
        let x = self.layout.origin.as_ref().map_or(x, |origin| &x[..origin.layout.variables]);
        let variables = Vec::from_iter(self.function.variables().into_iter().filter(|&j| j < x.len()));
        let entry = |&j: &usize| format!("{} = {:?}", self.layout.describe(Place::Variable(j)), x[j]);
        let entries: Vec<_> = variables.iter().take(SHOWN).map(entry).collect();
        let at = format!(", at {}{}", entries.join(", "), if variables.len() > SHOWN { ", …" } else { "" });
        let at = if entries.is_empty() { String::new() } else { at };
        Error::Function { function: self.name(), flaw, point: Some(x.to_vec()), at: at.into() }
    }
}

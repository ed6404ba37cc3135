//! A form taken out as a problem of `qp-core`.

use qp_core::{ConvexProblem, Outcome, Qp, Settings, Solution};

use super::{Answer, LinearProblem};
use crate::formulation::{self, SignedRows, Stated};
use crate::{Error, Form, Result};

/// One form of a [`LinearProblem`] as a QP over all the rows, to look at, to write out or to solve.
///
/// | form | variables | rows |
/// |---|---|---|
/// | primal | w, b, then ξ if there is slack | each example's margin, then a budget |
/// | dual | α, w, then a budget's multiplier μ | Σαᵢyᵢxᵢ = w, Σαᵢyᵢ = 0, then αᵢ ≤ μsᵢ or Σαᵢ = 2 |
/// | Gram dual | as the dual, without w | as the dual, without the rows for w |
///
/// A dual is negated, so that it is minimised.
///
/// # Example
///
/// ```
/// use svm::qp_core::Settings;
/// use svm::{Dataset, Form, LinearProblem, Margin};
///
/// let data = Dataset::from_rows([[10.0, 10.0], [11.0, 10.0], [10.0, 10.5]], [-1, 1, 1])?;
/// let problem = LinearProblem::new(&data, Margin::Soft(1.0))?;
/// let dual = problem.program(Form::GramDual)?;
/// assert_eq!(dual.qp().upper(), [1.0; 3]);
///
/// let solution = dual.solve(Settings::default())?.optimal()?;
/// assert!((solution.objective() + 1.9).abs() < 1e-7);
/// assert!((dual.recover(&solution)?.plane().bias() + 5.2).abs() < 1e-5);
/// # Ok::<(), svm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program<'a> {
    problem: LinearProblem<'a>,
    form: Form,
    rows: SignedRows,
    stated: Stated<'static>,
}

impl<'a> LinearProblem<'a> {
    /// One form as a QP.
    ///
    /// # Errors
    ///
    /// The [largest margin's primal](Self::largest_margin_primal) is no QP, and the Gram form takes at most 5,000 rows.
    pub fn program(&self, form: Form) -> Result<Program<'a>> {
        let rows = SignedRows::of(&self.problem, 1);
        let stated = Stated::new(&rows, rows.owned_tall()?, self.margin, form)?;
        Ok(Program { problem: self.clone(), form, rows, stated })
    }

    /// The largest margin on these rows as a convex problem: minimise −M with yᵢ(w·xᵢ + b) − M ≥ 0 for each row, and
    /// then ‖w‖² ≤ 1. The variables are w, b and −M.
    ///
    /// # Errors
    ///
    /// The problem is past the solver's limits of size.
    pub fn largest_margin_primal(&self) -> Result<ConvexProblem<'static>> {
        let rows = SignedRows::of(&self.problem, 1);
        formulation::largest::state(&rows, rows.owned_tall()?)
    }
}

impl Program<'_> {
    /// The QP.
    pub fn qp(&self) -> &Qp<'static> {
        &self.stated.qp
    }

    /// Solves the QP as it stands, by the back end that suits its structure.
    ///
    /// # Errors
    ///
    /// A setting is out of range, or the problem is too large.
    pub fn solve(&self, settings: Settings) -> Result<Outcome> {
        self.stated.clone().solve(settings, &mut ())
    }

    /// The plane and the multipliers that a solution of the QP stands for, with their gap.
    ///
    /// # Errors
    ///
    /// The solution is of a QP of another shape.
    pub fn recover(&self, solution: &Solution) -> Result<Answer> {
        let (x, y) = (solution.x(), solution.row_multipliers());
        Error::unless_length("variables in the solution", self.qp().variable_count(), x.len())?;
        Error::unless_length("rows in the solution", self.qp().row_count(), y.len())?;
        let point = formulation::recover(&self.rows, self.problem.margin, self.form, x, y);
        let mut answer = self.problem.judge(point.weights(), &point.alpha)?;
        (answer.form, answer.separator.iterations) = (Some(self.form), solution.iterations());
        Ok(answer)
    }
}

//! Stating cones.

use std::ops::Range;

use super::ConvexProblemBuilder;
use crate::cone::{Block, Cone};
use crate::error::Error;
use crate::function::{Affine, AffineMatrix, Function};
use crate::linalg::symmetric::{order_of, positions, weight};
use crate::linalg::{Matrix, Operator};
use crate::problem::{Place, side};

/// The cones of a problem that is being built.
#[derive(Clone, Debug, Default)]
pub(super) struct StatedCones {
    on_variables: Vec<(Cone, Range<usize>)>,
    pub on_rows: Vec<(Cone, Range<usize>)>,
    /// The first block whose cones do not cover its rows, or whose matrix has a flaw.
    mismatch: Option<Error>,
}

impl<'a> ConvexProblemBuilder<'a> {
    /// Adds a block of rows whose values lie in a cone. Their multipliers lie in minus the [dual](Cone::dual) cone.
    ///
    /// # Example
    ///
    /// ```
    /// use qp_core::function::{Affine, variables};
    /// use qp_core::{Cone, ConvexProblem};
    ///
    /// // 1 + t ≥ ‖(x, 2y)‖.
    /// let [t, x, y] = variables();
    /// let problem = ConvexProblem::builder(3).cone(Cone::SecondOrder, [1.0 + t, Affine::from(x), 2.0 * y]).build()?;
    /// assert_eq!(problem.row_count(), 3);
    /// # Ok::<(), qp_core::Error>(())
    /// ```
    pub fn cone(mut self, cone: Cone, entries: impl IntoIterator<Item = impl Into<Affine>>) -> Self {
        let (first, mut height) = (self.layout.rows(), 0);
        for entry in entries {
            self.push_row(entry.into().into_convex(), 1.0, 0.0, 0.0);
            height += 1;
        }
        self.cones.on_rows.push((cone, first..first + height));
        self.with_block(height)
    }

    /// Adds a linear matrix inequality: the symmetric `matrix` is positive semidefinite. For A ⪰ B, give A − B.
    ///
    /// It is one block of rows in a [`Cone::Semidefinite`], and
    /// [`matrix_multiplier`](crate::Solution::matrix_multiplier) gives its multiplier as a matrix. [`AffineMatrix`] has an
    /// example.
    #[doc(alias = "lmi", alias = "psd")]
    pub fn semidefinite(mut self, matrix: impl Into<AffineMatrix>) -> Self {
        let entries = matrix.into().into_triangle().unwrap_or_else(|flaw| {
            let function = format!("the matrix inequality of constraint block {}", self.layout.blocks.len());
            self.cones.mismatch.get_or_insert(Error::Function { function, flaw, point: None, at: Box::default() });
            Vec::new()
        });
        let positions = positions(order_of(entries.len()));
        self.cone(Cone::Semidefinite, positions.zip(entries).map(|((i, j), entry)| weight(i, j) * entry))
    }

    /// Adds the block of rows Gx + h, which lies in the product of these cones of these sizes.
    pub fn cones(
        mut self,
        g: impl Into<Matrix<'a>>,
        h: impl AsRef<[f64]>,
        cones: impl IntoIterator<Item = (Cone, usize)>,
    ) -> Self {
        let (g, first) = (g.into(), self.layout.rows());
        let mut end = first;
        for (cone, size) in cones {
            self.cones.on_rows.push((cone, end..end.saturating_add(size)));
            end = end.saturating_add(size);
        }
        let what = format_args!("the sum of the cones' sizes in constraint block {}", self.layout.blocks.len());
        self.cones.mismatch = self.cones.mismatch.or(Error::check_size(what, g.shape().0, end - first).err());
        self.equalities(g, Vec::from_iter(h.as_ref().iter().map(|h| 0.0 - h)))
    }

    /// Puts these variables into a cone. They may have no bounds and no other such cone, since their bound multipliers
    /// are the cone's.
    pub fn variables_in_cone(mut self, cone: Cone, variables: Range<usize>) -> Self {
        self.cones.on_variables.push((cone, variables));
        self
    }

    /// The cones in rising order, checked against each other and against these bounds.
    pub(super) fn checked_cones(&mut self, lower: &[f64], upper: &[f64]) -> Result<Vec<Block>, Error> {
        let (n, StatedCones { mut on_variables, on_rows, mismatch }) = (lower.len(), std::mem::take(&mut self.cones));
        mismatch.map_or(Ok(()), Err)?;
        let refuse = |cone: Cone, place, cause| Error::Cone {
            place: format!("the {cone} at {}", self.layout.describe(place)),
            cause,
        };
        on_variables.sort_by_key(|(_, span)| span.start);
        let mut blocks: Vec<Block> = Vec::with_capacity(on_variables.len() + on_rows.len());
        for (cone, span) in on_variables {
            let cause = match cone.flaw(span.len()) {
                Some(cause) => cause,
                None if span.end > n => "it reaches past the last variable",
                None if blocks.last().is_some_and(|last| last.span.end > span.start) => {
                    "another cone has that variable; state one of them on rows, with `cone`"
                }
                None if span.clone().any(|j| side(lower[j]).is_finite() || side(upper[j]).is_finite()) => {
                    "one of its variables has a bound; state the bound as a row"
                }
                None => {
                    blocks.push(Block { cone, span, spare_row: None });
                    continue;
                }
            };
            return Err(refuse(cone, Place::Variable(span.start), cause));
        }
        for (cone, rows) in on_rows {
            cone.flaw(rows.len()).map_or(Ok(()), |cause| Err(refuse(cone, Place::Row(rows.start), cause)))?;
            blocks.push(Block { cone, span: n + rows.start..n + rows.end, spare_row: None });
        }
        Ok(blocks)
    }
}

//! The quadratic program.

use std::ops::Range;
use std::sync::Arc;

use super::{Layout, Place, QpBuilder};
use crate::linalg::vector::update;
use crate::linalg::{Matrix, Operator, Scalar};

/// A convex quadratic program: minimise ½xᵀPx + qᵀx + c with l ≤ Ax ≤ u and bounds on x.
///
/// A is a stack of blocks, one for each call that added rows. P may be singular or zero.
///
/// # Example
///
/// ```
/// use qp_core::{Qp, Settings};
///
/// let qp = Qp::builder(2).quadratic([[1.0, 0.0], [0.0, 1.0]]).inequalities([[-1.0, -1.0]], [-2.0]).build()?;
/// let solution = qp.solve(&Settings::default())?.optimal()?;
/// assert!(solution.x().iter().all(|x| (x - 1.0).abs() < 1e-9));
/// assert!((solution.row_multipliers()[0] - 1.0).abs() < 1e-9);
/// # Ok::<(), qp_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Qp<'a, T: Scalar = f64> {
    pub(crate) quadratic: Matrix<'a, T>,
    pub(crate) linear: Vec<T>,
    pub(crate) constant: T,
    pub(crate) rows: Rows<'a, T>,
    /// The sides of the variables, then of the rows.
    pub(crate) lower: Vec<T>,
    pub(crate) upper: Vec<T>,
    pub(crate) layout: Arc<Layout>,
}

impl<'a, T: Scalar> Qp<'a, T> {
    /// Starts a problem in this many variables: free, with a zero objective and no constraints.
    pub fn builder(variables: usize) -> QpBuilder<'a, T> {
        QpBuilder::new(variables)
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.linear.len()
    }

    /// The number of rows in all blocks.
    pub fn row_count(&self) -> usize {
        self.lower.len() - self.linear.len()
    }

    /// The whole symmetric P, however it was given.
    pub fn quadratic(&self) -> &Matrix<'a, T> {
        &self.quadratic
    }

    /// q.
    pub fn linear(&self) -> &[T] {
        &self.linear
    }

    /// c.
    pub fn constant(&self) -> T {
        self.constant
    }

    /// A: all blocks of rows, stacked in the order given.
    pub fn rows(&self) -> &(impl Operator<T> + use<'a, T>) {
        &self.rows
    }

    /// Each block of rows with its place in the stack.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = (Range<usize>, &Matrix<'a, T>)> {
        self.rows.blocks.iter().map(|(span, block)| (span.clone(), block))
    }

    /// The rows' lower sides; −∞ where there is none.
    pub fn row_lower(&self) -> &[T] {
        &self.lower[self.variable_count()..]
    }

    /// The rows' upper sides; +∞ where there is none.
    pub fn row_upper(&self) -> &[T] {
        &self.upper[self.variable_count()..]
    }

    /// The variables' lower bounds; −∞ where there is none.
    pub fn lower(&self) -> &[T] {
        &self.lower[..self.variable_count()]
    }

    /// The variables' upper bounds; +∞ where there is none.
    pub fn upper(&self) -> &[T] {
        &self.upper[..self.variable_count()]
    }

    /// The name that was given to a variable or a row.
    pub fn name(&self, place: Place) -> Option<&str> {
        self.layout.name(place)
    }

    /// How many entries P and A store together; `None` if either is a structure.
    pub(crate) fn stored_entries(&self) -> Option<usize> {
        self.blocks().map(|(_, block)| block).chain([&self.quadratic]).map(Matrix::stored).sum()
    }

    /// For each row, its number of entries, and its least and greatest value within the bounds.
    pub(crate) fn activity_ranges(&self) -> Vec<[f64; 3]> {
        let mut ranges = vec![[0.0; 3]; self.row_count()];
        self.rows.visit(|i, j, a| {
            if a != T::zero() {
                let ([count, least, most], ends) =
                    (ranges[i], [self.lower[j], self.upper[j]].map(|end| (a * end).to_f64()));
                ranges[i] = [count + 1.0, least + ends[0].min(ends[1]), most + ends[0].max(ends[1])];
            }
        });
        ranges
    }

    /// A copy that borrows this problem's matrices.
    pub(crate) fn borrowed(&self) -> Qp<'_, T> {
        let blocks = self.blocks().map(|(span, block)| (span, block.into())).collect();
        Qp {
            quadratic: (&self.quadratic).into(),
            linear: self.linear.clone(),
            rows: Rows { blocks, ..self.rows },
            lower: self.lower.clone(),
            upper: self.upper.clone(),
            layout: self.layout.clone(),
            ..*self
        }
    }

    /// A copy of the constraints that borrows nothing, with an objective of zero.
    pub(crate) fn to_owned_rows(&self) -> Qp<'static, T> {
        let n = self.variable_count();
        let owned = |(span, block): (Range<usize>, &Matrix<'_, T>)| {
            let mut entries = Vec::new();
            block.visit(|i, j, value| entries.push((i, j, value)));
            (span.clone(), Matrix::compress(span.len(), n, entries))
        };
        let Qp { linear, constant, lower, upper, layout, .. } = self.without_objective();
        let rows = Rows { columns: n, blocks: self.blocks().map(owned).collect() };
        Qp { quadratic: Matrix::zeros(n, n), linear, constant, rows, lower, upper, layout }
    }

    /// A borrowing copy with only the sides on which these multipliers act. They are the bounds' and then the rows'.
    pub(crate) fn with_acting_sides(&self, multipliers: &[T]) -> Qp<'_, T> {
        let (mut qp, infinity) = (self.borrowed(), T::of(f64::INFINITY));
        update(&mut qp.lower, [multipliers], |lower, [y]| if y < T::zero() { lower } else { -infinity });
        update(&mut qp.upper, [multipliers], |upper, [y]| if y > T::zero() { upper } else { infinity });
        qp
    }

    /// A copy that borrows this problem's rows, and has an objective of zero.
    pub(crate) fn without_objective(&self) -> Qp<'_, T> {
        let n = self.variable_count();
        Qp { quadratic: Matrix::zeros(n, n), linear: vec![T::zero(); n], constant: T::zero(), ..self.borrowed() }
    }
}

/// Blocks of rows, one above the other.
#[derive(Clone, Debug)]
pub(crate) struct Rows<'a, T: Scalar> {
    pub columns: usize,
    pub blocks: Vec<(Range<usize>, Matrix<'a, T>)>,
}

impl<T: Scalar> Rows<'_, T> {
    /// Writes row `i` into `out`, which holds zeros.
    pub fn copy_row(&self, i: usize, out: &mut [T]) {
        let (span, block) = &self.blocks[self.blocks.partition_point(|(span, _)| span.end <= i)];
        block.copy_row(i - span.start, out);
    }

    /// As [`Matrix::visit_column`].
    #[inline(always)]
    pub fn visit_column(&self, j: usize, mut visit: impl FnMut(usize, T)) {
        for (span, block) in &self.blocks {
            block.visit_column(j, |i, value| visit(span.start + i, value));
        }
    }

    /// Entry `j` of Aᵀy, for blocks that [`visit_column`](Self::visit_column) takes.
    #[inline(always)]
    pub fn column_dot(&self, j: usize, y: &[T]) -> T {
        let mut total = T::zero();
        self.visit_column(j, |i, a| total += a * y[i]);
        total
    }

    #[inline(always)]
    pub fn visit(&self, mut visit: impl FnMut(usize, usize, T)) {
        for (span, block) in &self.blocks {
            let first = span.start;
            block.visit(
                #[inline(always)]
                |i, j, value| visit(first + i, j, value),
            );
        }
    }
}

impl<T: Scalar> Operator<T> for Rows<'_, T> {
    fn shape(&self) -> (usize, usize) {
        (self.blocks.last().map_or(0, |(span, _)| span.end), self.columns)
    }

    fn for_each_entry(&self, visit: &mut dyn FnMut(usize, usize, T)) {
        self.visit(visit);
    }

    fn apply(&self, x: &[T], out: &mut [T]) {
        self.blocks.iter().for_each(|(span, block)| block.apply(x, &mut out[span.clone()]));
    }

    fn apply_transpose(&self, y: &[T], out: &mut [T]) {
        self.blocks.iter().for_each(|(span, block)| block.apply_transpose(&y[span.clone()], out));
    }

    fn apply_abs(&self, x: &[T], out: &mut [T]) {
        self.blocks.iter().for_each(|(span, block)| block.apply_abs(x, &mut out[span.clone()]));
    }

    fn apply_abs_transpose(&self, y: &[T], out: &mut [T]) {
        self.blocks.iter().for_each(|(span, block)| block.apply_abs_transpose(&y[span.clone()], out));
    }

    fn raise_to_largest(&self, row_scale: &[T], column_scale: &[T], rows: &mut [T], columns: &mut [T]) {
        for (span, block) in &self.blocks {
            block.raise_to_largest(&row_scale[span.clone()], column_scale, &mut rows[span.clone()], columns);
        }
    }
}

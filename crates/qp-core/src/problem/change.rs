//! Changing a QP's numbers in place. A refused change leaves the problem as it was.

use super::{Qp, validate};
use crate::Error;
use crate::scalar::Scalar;

impl<T: Scalar> Qp<'_, T> {
    pub(crate) fn set_linear(&mut self, q: &[T]) -> Result<(), Error> {
        validate::vector("q", q, self.variable_count())?;
        self.linear.copy_from_slice(q);
        Ok(())
    }

    /// Sets the sides of the `count` constraints from number `first` on, bounds and rows being numbered together.
    pub(crate) fn set_sides(&mut self, first: usize, count: usize, lower: &[T], upper: &[T]) -> Result<(), Error> {
        Error::check_size("the number of lower sides", count, lower.len())?;
        Error::check_size("the number of upper sides", count, upper.len())?;
        validate::sides(&self.layout, first, lower, upper)?;
        for (kept, given) in [(&mut self.lower, lower), (&mut self.upper, upper)] {
            kept[first..].iter_mut().zip(given).for_each(|(kept, &given)| *kept = validate::side(given));
        }
        Ok(())
    }

    /// Exchanges the stored values of a block, or else of P, with `values`.
    pub(crate) fn swap_values(&mut self, block: Option<usize>, values: &mut [T]) -> Result<(), Error> {
        let what = if block.is_some() { "the values of a constraint block" } else { "the values of P" };
        let refusal = |cause| Error::Unchangeable { what, cause };
        let matrix = match block {
            Some(block) => &mut self.rows.blocks.get_mut(block).ok_or(refusal("there is no block of that number"))?.1,
            None => &mut self.quadratic,
        };
        let count = matrix.stored().ok_or(refusal("a structured matrix has no values of its own"))?;
        validate::vector(what, values, count)?;
        let mut given = values.iter_mut();
        matrix.change_values(|kept| given.next().into_iter().for_each(|given| std::mem::swap(kept, given)));
        Ok(())
    }

    /// Checks P's symmetry again, unless it was a block that changed.
    pub(crate) fn check_quadratic(&self, block: Option<usize>) -> Result<(), Error> {
        if block.is_some() { Ok(()) } else { validate::part(&self.quadratic.stored_part(), self.quadratic.part) }
    }
}

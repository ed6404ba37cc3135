//! Changing a QP's numbers in place. A refused change leaves the problem as it was.

use super::{Matrix, Qp, validate};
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

    /// Exchanges P's stored values with `values`, unless P would no longer be symmetric.
    pub(crate) fn swap_quadratic_values(&mut self, values: &mut [T]) -> Result<(), Error> {
        check_values("the values of P", &self.quadratic, values)?;
        let mut swap = |matrix: &mut Matrix<'_, T>| {
            let mut next = values.iter_mut();
            matrix.change_values(|kept| next.next().into_iter().for_each(|given| std::mem::swap(kept, given)));
        };
        swap(&mut self.quadratic);
        let verdict = validate::part(&self.quadratic.stored_part(), self.quadratic_part);
        verdict.inspect_err(|_| swap(&mut self.quadratic))
    }

    pub(crate) fn set_block_values(&mut self, block: usize, values: &[T]) -> Result<(), Error> {
        let what = "the values of a constraint block";
        let missing = Error::Unchangeable { what, cause: "the problem has no block of that number" };
        let (_, matrix) = self.rows.blocks.get_mut(block).ok_or(missing)?;
        check_values(what, matrix, values)?;
        let mut next = values.iter();
        matrix.change_values(|kept| *kept = next.next().copied().unwrap_or(*kept));
        Ok(())
    }
}

fn check_values<T: Scalar>(what: &'static str, matrix: &Matrix<'_, T>, values: &[T]) -> Result<(), Error> {
    let structured = Error::Unchangeable { what, cause: "a structured matrix has no values of its own" };
    validate::vector(what, values, matrix.stored().ok_or(structured)?)
}

//! Multipliers as a file's format lists them.

use super::model::{Format, Model};
use crate::error::Error;

/// An answer's multipliers, arranged by the parts of its file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Duals {
    /// MPS: y, one number for each row. A quadratic row that is a cone has 0 here. Other formats have none.
    pub rows: Vec<f64>,
    /// MPS: z, one number for each variable. Other formats have none.
    pub bounds: Vec<f64>,
    /// λ, in the dual cones: minus the multipliers of the cones' entries.
    ///
    /// CBF has one for each row and then one for each variable. The entries of its matrix inequalities count as the last
    /// rows, and those of its matrix variables as the last variables. SDPA has one for each entry of each block. A
    /// matrix is packed as [`Cone::Semidefinite`](crate::Cone::Semidefinite) says.
    ///
    /// MPS has one for each member of each `CSECTION`, and then
    /// one for each entry of each quadratic row that is a cone.
    pub cones: Vec<f64>,
}

impl Model {
    /// Arranges the multipliers y of the [`problem`](Self::problem)'s rows and z of its bounds.
    pub fn duals(&self, y: &[f64], z: &[f64]) -> Duals {
        match self.format {
            Format::Mps => {
                let (rows, cones) = y.split_at(self.row_count.min(y.len()));
                Duals { rows: rows.to_vec(), bounds: z.to_vec(), cones: negated(cones) }
            }
            Format::Sdpa => Duals { cones: negated(y), ..Duals::default() },
            Format::Cbf => Duals { cones: negated(&[y, z].concat()), ..Duals::default() },
        }
    }

    /// Duals of the right lengths, all zero.
    pub fn zero_duals(&self) -> Duals {
        self.duals(&vec![0.0; self.layout.rows()], &vec![0.0; self.variable_count()])
    }

    /// The inverse of [`duals`](Self::duals): y and z, as [`ConvexProblem::certify`](crate::ConvexProblem::certify) takes them.
    ///
    /// # Errors
    ///
    /// If one of the lists has the wrong length.
    pub fn multipliers(&self, duals: &Duals) -> Result<(Vec<f64>, Vec<f64>), Error> {
        let expected = self.zero_duals();
        Error::check_size("the number of row duals", expected.rows.len(), duals.rows.len())?;
        Error::check_size("the number of bound duals", expected.bounds.len(), duals.bounds.len())?;
        Error::check_size("the number of cone duals", expected.cones.len(), duals.cones.len())?;
        let mut y = [&duals.rows[..], &negated(&duals.cones), &duals.bounds].concat();
        let mut z = y.split_off(self.layout.rows());
        // SDPA's variables have no bounds.
        z.resize(self.variable_count(), 0.0);
        Ok((y, z))
    }
}

/// Subtracting from zero gives no −0.
fn negated(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| 0.0 - value).collect()
}

//! Values of γ, C and ε that follow the units of the data.

use crate::data::scaling::{Moments, moments};
use crate::data::{Dataset, Features};
use crate::kernel::Kernel;
use crate::outcome::Result;
use crate::problem::{Task, Tube};
use crate::train::{Prepared, Trainer};

impl Tube {
    /// C is the targets' standard deviation, and ε a tenth of it. Targets in other units then give the same model in
    /// those units.
    ///
    /// # Errors
    ///
    /// The labels are not numbers.
    ///
    /// # Example
    ///
    /// ```
    /// let prices = svm::Dataset::from_rows([[0.0], [1.0]], [100_000, 300_000])?;
    /// assert_eq!(svm::Tube::from_data(&prices)?, svm::Tube::new(100_000.0, 10_000.0));
    /// # Ok::<(), svm::Error>(())
    /// ```
    pub fn from_data(data: &Dataset) -> Result<Self> {
        let targets = Features::from_row_major(data.len(), 1, data.labels().targets()?.into_owned())?;
        let deviation = moments(&targets, &data.sample_weights(&data.all_weights()))?.variance.sqrt();
        Ok(Self::of_deviation(deviation))
    }
}

impl<T> Trainer<T> {
    /// Gives the kernel the γ that suits these rows once they are scaled, if it has a γ.
    ///
    /// For the RBF kernel that is 1 over the sum of the features' variances. For a polynomial, which depends on the
    /// origin, it is 1 over the mean of ‖x‖². On standardised features both are 1 over their number.
    ///
    /// # Errors
    ///
    /// The labels do not suit the task, or a parameter is out of range.
    ///
    /// # Example
    ///
    /// ```
    /// use svm::{Dataset, Kernel, Svc};
    ///
    /// let data = Dataset::from_rows([[1000.0], [1200.0]], ["pear", "plum"])?;
    /// let model = Svc::soft_margin(1.0).kernel(Kernel::rbf(1.0)).gamma_from_data(&data)?.fit(&data)?;
    /// assert_eq!(model.kernel().gamma(), Some(1e-4));
    /// # Ok::<(), svm::Error>(())
    /// ```
    pub fn gamma_from_data(self, data: &Dataset) -> Result<Self> {
        if self.options.kernel.gamma().is_none() {
            return Ok(self);
        }
        let kernel = self.options.kernel.with_gamma(self.typical_gamma(data)?);
        Ok(self.kernel(kernel))
    }

    pub(crate) fn typical_gamma(&self, data: &Dataset) -> Result<f64> {
        let Moments { variance, squared_mean, .. } = self.moments(data)?;
        let is_rbf = matches!(self.options.kernel, Kernel::Rbf { .. });
        Ok(or_one((variance + if is_rbf { 0.0 } else { squared_mean }).recip()))
    }

    /// C·K has the units of the targets, and a kernel with a suitable γ has values near 1.
    pub(crate) fn typical_c(&self, data: &Dataset) -> Result<f64> {
        // The price of a squared error has no unit of the targets, and that of ‖w‖₁ has the root of K's.
        let has_unit = matches!(self.task, Task::Regression(tube) if !tube.is_squared());
        let targets = if has_unit { Tube::from_data(data)?.c() } else { 1.0 };
        let kernel = match self.options.kernel {
            Kernel::Linear => self.moments(data).map(|all| all.variance / all.varying as f64)?,
            Kernel::Precomputed | Kernel::Custom(_) => {
                let prepared = self.prepare(data)?.1;
                let gram = prepared.gram();
                (0..data.len()).map(|i| gram.diagonal(i)).sum::<f64>() / data.len() as f64
            }
            _ => 1.0,
        };
        Ok(targets * or_one(if self.task.is_l1() { kernel.sqrt() } else { kernel.abs() }.recip()))
    }

    fn moments(&self, data: &Dataset) -> Result<Moments> {
        let Prepared { features, .. } = self.prepare(data)?.1;
        Ok(moments(&*features.compact()?, &data.sample_weights(&data.all_weights()))?)
    }
}

/// Rows that are all equal have no unit, and neither have rows whose squares overflow.
fn or_one(unit: f64) -> f64 {
    if unit.is_normal() { unit } else { 1.0 }
}

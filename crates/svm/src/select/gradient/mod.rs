//! The gradient of a validation loss in C, γ and the rows' weights, through the derivative of the dual's solution.
//!
//! C and the weights enter the dual only as each row's price Csᵢ. γ enters through K, in training and in validation.

mod margin;

use faer::Mat;

use crate::control::{Control, StopReason, deadline};
use crate::data::{Dataset, Features};
use crate::error::InputError;
use crate::kernel::{Gram, Kernel};
use crate::model::{Machine, Model};
use crate::outcome::{Error, Result};
use crate::problem::{Margin, Task, TrainingSet};
use crate::train::{Prepared, Trainer};
use crate::vector;
use margin::MarginProblem;

/// Rows whose kernel values are held at once.
const ROWS_AT_ONCE: usize = 64;

/// A model, its loss on other rows, and the gradient of that loss.
#[derive(Clone, Debug)]
pub struct LossGradient {
    model: Model,
    loss: f64,
    c: f64,
    gamma: Option<f64>,
    weights: Vec<f64>,
    doubtful_rows: Vec<usize>,
    holds: bool,
}

impl LossGradient {
    /// The model that was trained.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The mean of ln(1 + exp(−y·f(x))) for a classifier, and of (f(x) − t)² for a regression, by the validation rows'
    /// weights. With more than two classes, each row counts in every machine that has its class.
    pub fn loss(&self) -> f64 {
        self.loss
    }

    /// The loss's derivative in C.
    pub fn c(&self) -> f64 {
        self.c
    }

    /// Its derivative in γ, if the kernel has one.
    pub fn gamma(&self) -> Option<f64> {
        self.gamma
    }

    /// Its derivative in each training row's weight, with the encoding and the scaling held as they are. A row with a
    /// positive entry harms the model. A row of weight 0 takes no part in training, and has NaN.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// Whether the loss is differentiable here. It is not if a row is just joining or leaving the margin, or if no row
    /// lies on the margin and the bias is therefore not unique.
    pub fn holds(&self) -> bool {
        self.holds
    }

    /// The training rows that keep it from being so.
    pub fn doubtful_rows(&self) -> &[usize] {
        &self.doubtful_rows
    }
}

impl<T> Trainer<T> {
    /// Trains on `data`, and finds how the model's loss on `validation` moves with C, γ and the weights of `data`'s rows.
    ///
    /// # Example
    ///
    /// ```
    /// use svm::{Dataset, Svr};
    ///
    /// // The last row is far off the line, and more weight on it would raise the loss.
    /// let data = Dataset::from_rows([[0.0], [1.0], [2.0], [3.0]], [0.0, 1.0, 2.0, 9.0])?;
    /// let validation = Dataset::from_rows([[2.5], [4.0]], [2.5, 4.0])?;
    /// let gradient = Svr::new(svm::Tube::squared(1.0, 0.1)).loss_gradient(&data, &validation)?;
    /// assert!(gradient.holds() && gradient.weights()[3] > 0.0);
    /// # Ok::<(), svm::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`fit`](Self::fit) and [`Model::predict`]; if the task has a ν, a budget or the L1 penalty; if a validation
    /// row has a class that training lacks; or if the kernel matrix of the rows on the margin exceeds the cache size.
    #[doc(alias = "hypergradient")]
    pub fn loss_gradient(&self, data: &Dataset, validation: &Dataset) -> Result<LossGradient> {
        let deadline = deadline(self.options.time_limit);
        let (task, prepared) = self.prepare(data)?;
        if task.nu().is_some() || task.needs_plane() {
            return Err(InputError::parameter(
                "the task of a gradient",
                "a hinge or a tube with a C, plain or squared",
                task,
            )
            .into());
        } else if !validation.has_labels() {
            return Err(InputError::parameter("the validation rows", "labelled", "rows without labels").into());
        }
        self.options.run(data, 1, deadline, |control| {
            let model = prepared.train(&[task], control)?.remove(0).optimal()?;
            let (held_out, gram) = (HeldOut::new(&model, validation)?, prepared.gram());
            let weights = prepared.weights.iter().map(|&weight| if weight > 0.0 { 0.0 } else { f64::NAN }).collect();
            let gamma = model.kernel.gamma().map(|_| 0.0);
            let mut total = LossGradient {
                model: model.clone(),
                loss: 0.0,
                c: 0.0,
                gamma,
                weights,
                doubtful_rows: Vec::new(),
                holds: true,
            };
            for machine in model.machines() {
                let set = prepared.training_set(&gram, machine.sides(), control.threads)?;
                total.add(machine, &set, &prepared, &held_out, &control)?;
            }
            total.doubtful_rows.sort_unstable();
            total.doubtful_rows.dedup();
            Ok(total)
        })
    }
}

/// The validation rows.
struct HeldOut {
    /// As the kernel sees them.
    features: Features,
    /// Each row's number, or the place of its class.
    targets: Vec<f64>,
    /// They sum to 1.
    shares: Vec<f64>,
}

impl HeldOut {
    fn new(model: &Model, data: &Dataset) -> Result<Self> {
        // For its checks of the rows.
        model.predict(data.features())?;
        let class = |(row, label)| match model.labels().iter().position(|known| *known == label) {
            Some(class) => Ok(class as f64),
            None => Err(InputError::Row { row, cause: "this validation row has a class that training lacks".into() }),
        };
        let targets = match model.task {
            Task::Regression(_) => data.labels().targets()?.into_owned(),
            _ => data.labels().iter().enumerate().map(class).collect::<Result<_, _>>()?,
        };
        let weights = data.all_weights();
        let total = Some(weights.iter().sum::<f64>()).filter(|&total| total > 0.0).ok_or(InputError::Empty)?;
        let shares = weights.iter().map(|weight| weight / total).collect();
        Ok(Self { features: model.transformed(data.features())?.into_owned(), targets, shares })
    }

    /// One machine's loss, and its slope in each decision value.
    fn loss(&self, machine: &Machine, decisions: impl Iterator<Item = f64>) -> (f64, Vec<f64>) {
        let of_row = |((f, &target), &share): ((f64, &f64), &f64)| {
            let (loss, slope) = match machine.sides().map(|sides| sides.is_positive(target as usize)) {
                None => ((f - target).powi(2), 2.0 * (f - target)),
                Some(None) => (0.0, 0.0),
                Some(Some(is_positive)) => {
                    let y = if is_positive { 1.0 } else { -1.0 };
                    ((-y * f).max(0.0) + (-f.abs()).exp().ln_1p(), -y / (1.0 + (y * f).exp()))
                }
            };
            (share * loss, share * slope)
        };
        let (losses, slopes): (Vec<f64>, _) = decisions.zip(&self.targets).zip(&self.shares).map(of_row).unzip();
        (losses.iter().sum(), slopes)
    }
}

impl LossGradient {
    fn add(
        &mut self,
        machine: &Machine,
        set: &TrainingSet,
        prepared: &Prepared,
        held_out: &HeldOut,
        control: &Control,
    ) -> Result<()> {
        let (task, kernel, training) = (self.model.task, &prepared.kernel, &*prepared.features);
        let Some(mut problem) = MarginProblem::solve(task, machine, set, control)? else {
            let mut model = self.model.clone();
            model
                .machines
                .iter_mut()
                .for_each(|machine| machine.stop = control.reached().or(Some(StopReason::Stalled)));
            return Err(Error::Stopped(model.into()));
        };
        let rows = Vec::from_iter(0..held_out.targets.len());
        let columns = self.model.source.kernel_columns.as_ref();
        let sources = Vec::from_iter(set.rows.iter().map(|&row| columns.map_or(row, |columns| columns[row])));
        let gram = Gram::new(kernel, &held_out.features, training);
        let (support, beta) = nonzeros(&sources, &problem.beta);
        let scores = gram.product(&rows, &support, &beta, control.threads);
        let (loss, slopes) = held_out.loss(machine, scores.iter().map(|score| score + problem.bias));

        let mut in_beta = vec![0.0; sources.len()];
        for_each_block(&gram, &rows, &sources, |first, block| {
            let slopes = &slopes[first..][..block.nrows()];
            in_beta.iter_mut().enumerate().for_each(|(k, sum)| *sum += vector::dot(block.col_as_slice(k), slopes));
        });
        let found = problem.reverse(&in_beta, slopes.iter().sum(), control)?;

        self.loss += loss;
        if task != Margin::Hard.into() {
            self.c += vector::dot(&found.prices, &set.weights);
            set.rows
                .iter()
                .zip(&found.prices)
                .for_each(|(&row, price)| self.weights[row] += task.c().unwrap_or(1.0) * price);
        }
        if let Some(gamma) = &mut self.gamma {
            let (on_margin, in_scores) = nonzeros(&set.rows, &found.scores);
            *gamma += slope_in_gamma(kernel, [&held_out.features, training], [&rows, &support], [&slopes, &beta])
                + slope_in_gamma(kernel, [training; 2], [&on_margin, &support], [&in_scores, &beta]);
        }
        self.holds &= found.holds;
        self.doubtful_rows.extend(found.doubtful.iter().map(|&i| set.rows[i]));
        Ok(())
    }
}

fn nonzeros(rows: &[usize], values: &[f64]) -> (Vec<usize>, Vec<f64>) {
    rows.iter().copied().zip(values.iter().copied()).filter(|&(_, value)| value != 0.0).unzip()
}

/// Visits K(targets, sources) in blocks of rows, each with the place of its first.
fn for_each_block(gram: &Gram, targets: &[usize], sources: &[usize], mut visit: impl FnMut(usize, &Mat<f64>)) {
    for (number, targets) in targets.chunks(ROWS_AT_ONCE).enumerate() {
        let mut block = Mat::zeros(targets.len(), sources.len());
        gram.block(targets, sources, block.as_mut(), 1);
        visit(number * ROWS_AT_ONCE, &block);
    }
}

/// aᵀ (∂K/∂γ) b, between these rows of two sets.
fn slope_in_gamma(
    kernel: &Kernel,
    [left, right]: [&Features; 2],
    [targets, sources]: [&[usize]; 2],
    [a, b]: [&[f64]; 2],
) -> f64 {
    // An RBF's slope follows from its own value, and a polynomial's from the plain product.
    let base = if let Kernel::Rbf { .. } = kernel { kernel } else { &Kernel::Linear };
    let slope = |value: f64| match *kernel {
        Kernel::Polynomial { degree, gamma, coef0 } => {
            f64::from(degree) * value * (gamma * value + coef0).powi(degree as i32 - 1)
        }
        Kernel::Rbf { gamma } if value > 0.0 => value * value.ln() / gamma,
        _ => 0.0,
    };
    let mut total = 0.0;
    for_each_block(&Gram::new(base, left, right), targets, sources, |first, block| {
        for (k, b) in b.iter().enumerate() {
            total += b * block.col_as_slice(k).iter().zip(&a[first..]).map(|(&value, a)| a * slope(value)).sum::<f64>();
        }
    });
    total
}

//! The flags that say what to learn, and by which road.

use anyhow::{Result, bail, ensure};
use svm::{Dataset, Folds, Kernel, Labels, Margin, Multiclass, Passes, Road, Scaling, Task, Trainer, Tube};

use crate::options::{RunOptions, positive};
use crate::watch::Watch;

/// As in LIBSVM.
const CALIBRATION_FOLDS: usize = 5;
const ONE_CLASS_NU: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum KernelName {
    /// a·b
    Linear,
    /// (γ a·b + coef0)^degree
    #[value(alias = "poly")]
    Polynomial,
    /// exp(−γ‖a − b‖²)
    Rbf,
    /// Feature j of a row is its kernel value with training row j
    Precomputed,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum ScalingName {
    None,
    /// Mean 0 and standard deviation 1
    Standard,
    /// From −1 to 1
    Range,
    /// Divided by the largest size
    MaxAbs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum RoadName {
    InteriorPoint,
    Decomposition,
    Products,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum MulticlassName {
    /// A machine for each pair of classes; they vote
    #[value(alias = "ovo")]
    OneAgainstOne,
    /// A machine for each class; the largest decision value wins
    #[value(alias = "ovr", alias = "one-against-the-rest")]
    OneAgainstRest,
}

/// The problem: its loss, its kernel, and how exactly to solve it.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Problem")]
pub struct ProblemOptions {
    /// The price of slack; `inf` is the hard margin [default: 1; for a regression that is not --squared, the targets' standard deviation]
    #[arg(short = 'c', short_alias = 'C', value_name = "C", group = "margin", allow_negative_numbers = true)]
    c: Option<f64>,

    /// Limit the total slack instead of pricing it
    #[arg(long, value_name = "B", group = "margin", allow_negative_numbers = true)]
    budget: Option<f64>,

    /// Maximise the margin, with ‖w‖ ≤ 1
    #[arg(long, group = "margin")]
    largest_margin: bool,

    /// The most that the share of rows with slack may be, in place of C; for a regression, in place of epsilon [default for --one-class: 0.5]
    #[arg(long, value_name = "NU", allow_negative_numbers = true)]
    #[arg(conflicts_with_all = ["budget", "largest_margin", "epsilon", "squared", "l1"])]
    nu: Option<f64>,

    /// Learn where the rows lie, and predict 1 there and -1 elsewhere; labels are optional and not used
    #[arg(long, conflicts_with_all = ["margin", "regression", "classes", "squared", "l1", "class_weight", "balanced"])]
    one_class: bool,

    /// Price the square of each row's slack: the squared hinge, or a regression's squared errors
    #[arg(long, visible_alias = "squared-hinge", conflicts_with_all = ["budget", "largest_margin"])]
    squared: bool,

    /// Penalise ‖w‖₁ in place of ½‖w‖², which sets many weights to 0; for a linear classifier
    #[arg(long, conflicts_with_all = ["budget", "largest_margin", "regression"])]
    l1: bool,

    /// Predict numbers, by ε-regression
    #[arg(long, conflicts_with_all = ["budget", "largest_margin"])]
    regression: bool,

    /// Take each different number for a class, even if the labels look like a regression's targets
    #[arg(long, conflicts_with = "regression")]
    classes: bool,

    /// The size up to which a regression's errors are free [default: a tenth of the targets' standard deviation]
    #[arg(long, value_name = "E", requires = "regression", allow_negative_numbers = true)]
    epsilon: Option<f64>,

    /// The kernel [default: linear; rbf for `tune` and --one-class]
    #[arg(short, long, ignore_case = true)]
    kernel: Option<KernelName>,

    /// γ of the RBF and polynomial kernels [default: 1 over the sum of the features' variances, or of their mean squares for a polynomial]
    #[arg(short, long, value_name = "G", value_parser = positive, allow_negative_numbers = true)]
    gamma: Option<f64>,

    /// The polynomial's degree [default: 3]
    #[arg(long, value_name = "D")]
    degree: Option<u32>,

    /// The polynomial's constant term [default: 0]
    #[arg(long, value_name = "R", allow_negative_numbers = true)]
    coef0: Option<f64>,

    /// Scale each feature; the scaling is fitted on the training rows and kept in the model
    #[arg(long, value_name = "HOW", default_value = "none", ignore_case = true)]
    scale: ScalingName,

    /// The relative duality gap to reach
    #[arg(long, value_name = "T", default_value = "1e-8", value_parser = positive, allow_negative_numbers = true)]
    pub tol: f64,

    /// Memory for kernel values and their factor
    #[arg(long, value_name = "MIB", default_value = "1024", help_heading = "Training")]
    cache_size: usize,
}

/// The problem, and the road by which to train on it.
#[derive(clap::Args, Debug)]
pub struct LearnerOptions {
    #[command(flatten)]
    pub problem: ProblemOptions,

    /// How to split more than two classes [default: against the rest for a linear soft margin on more features than rows]
    #[arg(long, value_name = "HOW", ignore_case = true, conflicts_with_all = ["regression", "one_class"], help_heading = "Problem")]
    multiclass: Option<MulticlassName>,

    /// Calibrate probabilities on held-out folds; the model then predicts the likeliest class
    #[arg(long, conflicts_with_all = ["regression", "one_class"], help_heading = "Problem")]
    probability: bool,

    /// Overrule the choice of method
    #[arg(long, ignore_case = true, help_heading = "Training")]
    road: Option<RoadName>,
}

impl ProblemOptions {
    /// `typical` gives the tube that suits the data.
    fn task(&self, typical: impl FnOnce() -> svm::Result<Tube>) -> Result<Task> {
        if self.one_class {
            return Ok(Task::OneClass { nu: self.nu.unwrap_or(ONE_CLASS_NU) });
        } else if self.regression {
            return Ok(self.tube(typical()?).into());
        }
        ensure!(self.nu.is_none() || self.c.is_none(), "a classifier takes -c or --nu, not both");
        let c = self.c.unwrap_or(1.0);
        Ok(Task::Classification(match (self.budget, self.nu) {
            (Some(budget), _) => Margin::Budget(budget),
            (_, Some(nu)) => Margin::Nu(nu),
            _ if self.largest_margin => Margin::Largest,
            _ if self.l1 && self.squared => Margin::L1Squared(c),
            _ if self.l1 => Margin::L1(c),
            _ if self.squared => Margin::Squared(c),
            _ => Margin::Soft(c),
        }))
    }

    fn tube(&self, typical: Tube) -> Tube {
        let (c, epsilon) = (self.c.unwrap_or(typical.c()), self.epsilon.unwrap_or(typical.epsilon()));
        match self.nu {
            Some(nu) => Tube::with_nu(c, nu),
            None if self.squared => Tube::squared(self.c.unwrap_or(1.0), epsilon),
            None => Tube::new(c, epsilon),
        }
    }

    pub fn is_one_class(&self) -> bool {
        self.one_class
    }

    pub fn is_regression(&self) -> bool {
        self.regression
    }

    /// Each different number would be a class, and each pair of them a machine.
    pub fn check_labels(&self, labels: &Labels) -> Result<()> {
        ensure!(
            self.regression || self.classes || self.is_one_class() || !labels.look_like_targets(),
            "the labels look like a regression's targets: they have fractions, or hardly any is there twice. \
             To predict numbers, add --regression; to take each of the {} values for a class, add --classes",
            labels.distinct().len()
        );
        Ok(())
    }

    pub fn is_precomputed(&self) -> bool {
        self.kernel == Some(KernelName::Precomputed)
    }

    /// Whether C, or a margin that has none, was given.
    pub fn fixes_c(&self) -> bool {
        self.c.is_some()
            || self.budget.is_some()
            || self.largest_margin
            || self.one_class
            || (self.nu.is_some() && !self.regression)
    }

    pub fn fixes_gamma(&self) -> bool {
        self.gamma.is_some()
    }

    pub fn c(&self) -> Option<f64> {
        self.c
    }

    pub fn fixes_nu(&self) -> bool {
        self.nu.is_some()
    }

    /// Unless the problem is only for a plane.
    pub fn default_to_rbf(&mut self) {
        if !(self.l1 || self.largest_margin || self.budget.is_some()) {
            self.kernel.get_or_insert(KernelName::Rbf);
        }
    }

    pub fn default_to_hard_margin(&mut self) {
        if !(self.fixes_c() || self.l1 || self.squared) {
            self.c = Some(f64::INFINITY);
        }
    }

    /// A parameter that the kernel does not have is refused: ignoring it would hide a forgotten `--kernel`.
    pub fn kernel(&self) -> Result<Kernel> {
        // `trainer` replaces this γ by that of the data.
        let gamma = self.gamma.unwrap_or(1.0);
        // A plane can only cut one class off from the origin, which is seldom what is meant.
        Ok(match self.kernel.unwrap_or(if self.one_class { KernelName::Rbf } else { KernelName::Linear }) {
            KernelName::Polynomial => Kernel::polynomial(self.degree.unwrap_or(3), gamma, self.coef0.unwrap_or(0.0)),
            _ if self.degree.is_some() || self.coef0.is_some() => {
                bail!("--degree and --coef0 need --kernel polynomial")
            }
            KernelName::Rbf => Kernel::rbf(gamma),
            _ if self.gamma.is_some() => bail!("--gamma needs --kernel rbf or --kernel polynomial"),
            KernelName::Linear => Kernel::Linear,
            KernelName::Precomputed => Kernel::Precomputed,
        })
    }

    pub fn trainer(&self, data: &Dataset, run: &RunOptions) -> Result<Trainer> {
        let trainer = self.trainer_of(self.task(|| Tube::from_data(data))?, run)?;
        Ok(if self.fixes_gamma() { trainer } else { trainer.gamma_from_data(data)? })
    }

    fn trainer_of(&self, task: Task, run: &RunOptions) -> Result<Trainer> {
        let scaling = match self.scale {
            ScalingName::None => Scaling::None,
            ScalingName::Standard => Scaling::Standard,
            ScalingName::Range => Scaling::Range,
            ScalingName::MaxAbs => Scaling::MaxAbs,
        };
        let trainer = Trainer::new(task).kernel(self.kernel()?).scaling(scaling).tolerance(self.tol);
        Ok(trainer
            .cache_size(self.cache_size.saturating_mul(1 << 20))
            .threads(run.threads())
            .time_limit(run.time_limit))
    }
}

impl LearnerOptions {
    pub fn trainer(&self, data: &Dataset, run: &RunOptions) -> Result<Trainer> {
        self.problem.trainer(data, run).map(|trainer| self.added_to(trainer))
    }

    pub fn suits_passes(&self, run: &RunOptions) -> bool {
        self.trainer_without_data(run).is_ok_and(|trainer| trainer.in_passes().is_ok())
    }

    pub fn passes(&self, run: &RunOptions, watch: &Watch) -> Result<Passes> {
        let (trainer, problem) = (watch.attach(self.trainer_without_data(run)?, None), self.problem.clone());
        Ok(trainer.in_passes()?.tube_from_data(move |typical| problem.tube(typical)))
    }

    /// A regression's defaults are left open.
    fn trainer_without_data(&self, run: &RunOptions) -> Result<Trainer> {
        let task = self.problem.task(|| Ok(Tube::new(1.0, 0.0)))?;
        self.problem.trainer_of(task, run).map(|trainer| self.added_to(trainer))
    }

    fn added_to(&self, trainer: Trainer) -> Trainer {
        let trainer = trainer.multiclass(self.multiclass.map(|name| match name {
            MulticlassName::OneAgainstOne => Multiclass::OneAgainstOne,
            MulticlassName::OneAgainstRest => Multiclass::OneAgainstRest,
        }));
        trainer.probability(self.probability.then(|| Folds::new(CALIBRATION_FOLDS))).road(self.road.map(|road| {
            match road {
                RoadName::InteriorPoint => Road::InteriorPoint,
                RoadName::Decomposition => Road::Decomposition,
                RoadName::Products => Road::Products,
            }
        }))
    }
}

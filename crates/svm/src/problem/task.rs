//! What is to be learnt: a classifier's margin, a regression's tube, or the region of one class.

use std::fmt;

use crate::data::Label;
use crate::error::{InputError, Result};

/// The share of the targets' standard deviation that is free of charge.
const FREE_SHARE: f64 = 0.1;

/// What a plane f(x) = w·x + b is asked to do. ξᵢ = max(0, 1 − yᵢf(xᵢ)) is the slack of row i, and sᵢ its weight.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Margin {
    /// Minimise ½‖w‖² with no slack.
    Hard,
    /// Minimise ½‖w‖² + CΣsᵢξᵢ, for this C.
    Soft(f64),
    /// Minimise ½‖w‖² with Σsᵢξᵢ at most this budget.
    Budget(f64),
    /// Maximise M with yᵢf(xᵢ) ≥ M and ‖w‖ ≤ 1.
    Largest,
    /// Minimise ½‖w‖² − νρΣsᵢ + Σsᵢ·max(0, ρ − yᵢf(xᵢ)) over the margin ρ too, for this ν. At most the share ν of the
    /// rows have slack, and at least that share are support vectors. The model is divided by ρ.
    Nu(f64),
    /// Minimise ½‖w‖² + CΣsᵢξᵢ², for this C.
    Squared(f64),
    /// Minimise ‖w‖₁ + CΣsᵢξᵢ, for this C. Many weights are then exactly 0. For the linear kernel.
    L1(f64),
    /// Minimise ‖w‖₁ + CΣsᵢξᵢ², for this C. For the linear kernel.
    L1Squared(f64),
}

impl Margin {
    /// Checks the parameter. An infinite C is the hard margin.
    pub(crate) fn checked(self) -> Result<Self> {
        match self {
            Self::Soft(f64::INFINITY) => Ok(Self::Hard),
            Self::Soft(c) if c.is_nan() || c <= 0.0 => Err(InputError::parameter("C", "above 0", c)),
            Self::Squared(c) | Self::L1(c) | Self::L1Squared(c) if !(c > 0.0 && c.is_finite()) => {
                Err(InputError::parameter("C", "a finite number above 0, except for the plain hinge", c))
            }
            Self::Nu(nu) => check_nu(nu).map(|()| self),
            Self::Budget(budget) if !(budget >= 0.0 && budget.is_finite()) => {
                Err(InputError::parameter("the slack budget", "a finite number, 0 or more", budget))
            }
            margin => Ok(margin),
        }
    }

    /// The C that caps the multipliers, or infinity for a form that fixes no cap.
    pub(crate) fn price(self) -> f64 {
        if let Self::Soft(c) = self { c } else { f64::INFINITY }
    }
}

impl fmt::Display for Margin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hard => write!(f, "hard margin"),
            Self::Soft(c) => write!(f, "soft margin, C = {c}"),
            Self::Budget(budget) => write!(f, "slack budget {budget}"),
            Self::Largest => write!(f, "largest margin"),
            Self::Nu(nu) => write!(f, "soft margin, nu = {nu}"),
            Self::Squared(c) => write!(f, "squared hinge, C = {c}"),
            Self::L1(c) => write!(f, "L1 penalty, C = {c}"),
            Self::L1Squared(c) => write!(f, "L1 penalty with the squared hinge, C = {c}"),
        }
    }
}

fn check_nu(nu: f64) -> Result<()> {
    if nu > 0.0 && nu <= 1.0 { Ok(()) } else { Err(InputError::parameter("nu", "above 0 and at most 1", nu)) }
}

/// The loss of a regression: minimise ½‖w‖² + CΣsᵢ·max(0, |tᵢ − f(xᵢ)| − ε), where sᵢ is a row's weight.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Tube {
    c: f64,
    epsilon: f64,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    nu: Option<f64>,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    is_squared: bool,
}

impl Tube {
    /// Errors up to `epsilon` are free, and each unit beyond costs `c`.
    pub fn new(c: f64, epsilon: f64) -> Self {
        Self { c, epsilon, nu: None, is_squared: false }
    }

    /// ν-regression: ε is a variable, which costs CνΣsᵢ for each unit. At most the share `nu` of the rows then lie outside
    /// the tube. [`Machine::epsilon`](crate::Machine::epsilon) gives the ε that was found.
    pub fn with_nu(c: f64, nu: f64) -> Self {
        Self { nu: Some(nu), ..Self::new(c, 0.0) }
    }

    /// Errors up to `epsilon` are free, and the square of what lies beyond costs `c`.
    pub fn squared(c: f64, epsilon: f64) -> Self {
        Self { is_squared: true, ..Self::new(c, epsilon) }
    }

    /// The usual tube for targets with this standard deviation.
    pub(crate) fn of_deviation(deviation: f64) -> Self {
        if deviation.is_normal() { Self::new(deviation, FREE_SHARE * deviation) } else { Self::new(1.0, 0.0) }
    }

    /// ν, for a ν-regression.
    pub fn nu(&self) -> Option<f64> {
        self.nu
    }

    /// Whether errors beyond the tube are squared.
    pub fn is_squared(&self) -> bool {
        self.is_squared
    }

    /// The price of an error beyond the tube.
    pub fn c(&self) -> f64 {
        self.c
    }

    /// Half the tube's width, or 0 if that is left to ν.
    pub fn epsilon(&self) -> f64 {
        self.epsilon
    }
}

/// What is to be learnt.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Task {
    /// Tell two or more classes apart.
    Classification(Margin),
    /// Predict a number.
    Regression(Tube),
    /// Tell rows like those of training, where f(x) ≥ 0, from others. Labels are not used. It minimises
    /// ½‖w‖² + νbΣsᵢ + Σsᵢ·max(0, −f(xᵢ)), and the model predicts 1 or −1.
    OneClass {
        /// At most this share of the training rows lie outside.
        nu: f64,
    },
}

impl From<Margin> for Task {
    fn from(margin: Margin) -> Self {
        Self::Classification(margin)
    }
}

impl From<Tube> for Task {
    fn from(tube: Tube) -> Self {
        Self::Regression(tube)
    }
}

impl Task {
    pub(crate) fn checked(self) -> Result<Self> {
        match self {
            Self::Classification(margin) => margin.checked().map(Self::Classification),
            Self::Regression(Tube { c, .. }) if !(c > 0.0 && c.is_finite()) => {
                Err(InputError::parameter("a regression's C", "a finite number above 0", c))
            }
            Self::Regression(Tube { epsilon, .. }) if !(epsilon >= 0.0 && epsilon.is_finite()) => {
                Err(InputError::parameter("epsilon", "a finite number, 0 or more", epsilon))
            }
            Self::Regression(Tube { nu: Some(nu), .. }) | Self::OneClass { nu } => check_nu(nu).map(|()| self),
            Self::Regression(_) => Ok(self),
        }
    }

    /// C, which is infinite for the hard margin. A budget, the largest margin and a ν in its place have none.
    pub fn c(self) -> Option<f64> {
        use Margin::*;
        match self {
            Self::Classification(Hard) => Some(f64::INFINITY),
            Self::Classification(Soft(c) | Squared(c) | L1(c) | L1Squared(c)) => Some(c),
            Self::Regression(tube) => Some(tube.c),
            Self::Classification(Budget(_) | Largest | Nu(_)) | Self::OneClass { .. } => None,
        }
    }

    /// ν, for the tasks that have one.
    pub fn nu(self) -> Option<f64> {
        match self {
            Self::Classification(Margin::Nu(nu)) | Self::OneClass { nu } => Some(nu),
            Self::Classification(_) => None,
            Self::Regression(tube) => tube.nu,
        }
    }

    /// Half the width of a regression's tube, or 0.
    pub(crate) fn epsilon(self) -> f64 {
        if let Self::Regression(tube) = self { tube.epsilon } else { 0.0 }
    }

    /// Whether this is [`OneClass`](Self::OneClass).
    pub fn is_one_class(self) -> bool {
        matches!(self, Self::OneClass { .. })
    }

    /// The labels that a model predicts, given the `classes` that it was trained on.
    pub(crate) fn labels(self, classes: &[Label]) -> Vec<Label> {
        if self.is_one_class() { vec![Label::Number(-1.0), Label::Number(1.0)] } else { classes.to_vec() }
    }

    /// Whether slack is priced by its square.
    pub(crate) fn is_squared(self) -> bool {
        match self {
            Self::Regression(tube) => tube.is_squared,
            _ => matches!(self, Self::Classification(Margin::Squared(_) | Margin::L1Squared(_))),
        }
    }

    /// Whether ‖w‖₁ stands in place of ½‖w‖².
    pub(crate) fn is_l1(self) -> bool {
        matches!(self, Self::Classification(Margin::L1(_) | Margin::L1Squared(_)))
    }

    /// Whether it is stated only for a plane.
    pub(crate) fn needs_plane(self) -> bool {
        self.is_l1() || matches!(self, Self::Classification(Margin::Budget(_) | Margin::Largest))
    }

    /// The bound on |βᵢ| for each unit of a row's weight.
    pub(crate) fn cap(self) -> f64 {
        if self.is_squared() || self == Margin::Largest.into() { f64::INFINITY } else { self.c().unwrap_or(1.0) }
    }

    /// The same task at another C. A margin without one becomes soft.
    pub(crate) fn at_price(self, c: f64) -> Self {
        match self {
            Self::Classification(Margin::Squared(_)) => Margin::Squared(c).into(),
            Self::Classification(Margin::L1(_)) => Margin::L1(c).into(),
            Self::Classification(Margin::L1Squared(_)) => Margin::L1Squared(c).into(),
            Self::Classification(_) => Margin::Soft(c).into(),
            Self::Regression(tube) => Tube { c, ..tube }.into(),
            Self::OneClass { .. } => self,
        }
    }

    /// The same kind of task with this ν, in place of a classifier's C or a regression's ε.
    pub(crate) fn at_nu(self, nu: f64) -> Self {
        match self {
            Self::Classification(_) => Margin::Nu(nu).into(),
            Self::Regression(tube) => Tube::with_nu(tube.c, nu).into(),
            Self::OneClass { .. } => Self::OneClass { nu },
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Classification(margin) => margin.fmt(f),
            Self::Regression(Tube { c, nu: Some(nu), .. }) => write!(f, "regression, C = {c}, nu = {nu}"),
            Self::Regression(Tube { c, epsilon, is_squared, .. }) => {
                let loss = if *is_squared { " with squared errors" } else { "" };
                write!(f, "regression{loss}, C = {c}, epsilon = {epsilon}")
            }
            Self::OneClass { nu } => write!(f, "one class, nu = {nu}"),
        }
    }
}

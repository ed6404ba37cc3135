//! A problem with two classes, and the forms that its margin can take.

use std::fmt;

use crate::{Dataset, Error, Features, Label, Result};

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
}

impl Margin {
    /// Checks the parameter. An infinite C is the hard margin.
    pub(crate) fn checked(self) -> Result<Self> {
        match self {
            Self::Soft(f64::INFINITY) => Ok(Self::Hard),
            Self::Soft(c) if c.is_nan() || c <= 0.0 => Err(Error::parameter("C", "above 0", c)),
            Self::Budget(budget) if !(budget >= 0.0 && budget.is_finite()) => {
                Err(Error::parameter("the slack budget", "a finite number, 0 or more", budget))
            }
            margin => Ok(margin),
        }
    }

    /// C, or infinity for a form that fixes no price of slack.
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
        }
    }
}

/// Rows with a sign and a weight each. Both signs have a row with a weight above 0.
#[derive(Clone, Debug)]
pub(crate) struct TwoClass<'a> {
    pub(crate) features: &'a Features,
    /// yᵢ: −1 or 1.
    pub(crate) signs: Vec<f64>,
    /// sᵢ, which may be 0. `None` when all are 1.
    pub(crate) weights: Option<&'a [f64]>,
}

impl<'a> TwoClass<'a> {
    /// The problem, and its negative and positive label. The larger label is the positive one.
    pub(crate) fn of(data: &'a Dataset) -> Result<(Self, [Label; 2])> {
        let classes = data.labels().classes();
        let mut counts = vec![false; classes.labels.len()];
        classes.of_row.iter().enumerate().for_each(|(i, &class)| counts[class as usize] |= data.weight(i) > 0.0);
        match Vec::from_iter((0..counts.len()).filter(|&class| counts[class]))[..] {
            [] => Err(Error::Empty),
            [only] => Err(Error::OneClass { label: classes.labels[only].to_string() }),
            [negative, positive] => {
                let signs = classes.of_row.iter().map(|&class| if class as usize == positive { 1.0 } else { -1.0 });
                let problem = Self { features: data.features(), signs: signs.collect(), weights: data.weights() };
                Ok((problem, [negative, positive].map(|class| classes.labels[class].clone())))
            }
            ref many => Err(Error::ManyClasses { count: many.len() }),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.signs.len()
    }

    #[inline]
    pub(crate) fn weight(&self, i: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[i])
    }

    /// The upper bound on αᵢ at the price `c`, which may be infinite.
    #[inline]
    pub(crate) fn cap(&self, i: usize, c: f64) -> f64 {
        if self.weight(i) > 0.0 { c * self.weight(i) } else { 0.0 }
    }
}

//! The outer function of a composite term, as a function of its arguments' values t.

use super::atom::Atom;
use super::spectral::Spectral;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outer {
    /// ‖t‖ₚ, for p from 1 to ∞.
    Norm(f64),
    /// The sum of the k largest entries.
    SumLargest(usize),
    /// t² up to this |t|, and its tangent beyond.
    Huber(f64),
    /// ‖(t₁, t₂, …)‖²/t₀.
    QuadOverLin,
    /// t₀ ln(t₀/t₁).
    RelativeEntropy,
    /// −(Π tₖ)^(1/n).
    NegGeoMean,
    LogSumExp,
    Atom(Atom),
    Spectral(Spectral),
}

/// How an outer function moves with one argument. That decides what the argument may be, besides affine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Monotony {
    /// It may be convex.
    Rises,
    /// It may be convex and never negative.
    RisesFromZero,
    /// It may be concave.
    Falls,
    Neither,
}

impl Outer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Norm(_) => "a norm or `abs`",
            Self::SumLargest(_) => "`max` or `sum_largest`",
            Self::Huber(_) => "`huber`",
            Self::QuadOverLin => "`quad_over_lin`",
            Self::RelativeEntropy => "`relative_entropy`",
            Self::NegGeoMean => "`neg_geo_mean`",
            Self::LogSumExp => "`log_sum_exp`",
            Self::Atom(Atom::Square) => "a square",
            Self::Atom(_) => "`power`",
            Self::Spectral(_) => "a function of a matrix",
        }
    }

    pub fn monotony(self, argument: usize) -> Monotony {
        match (self, argument) {
            (Self::RelativeEntropy, 0) | (Self::Atom(Atom::XLnX) | Self::Spectral(_), _) => Monotony::Neither,
            (Self::SumLargest(_) | Self::LogSumExp | Self::Atom(Atom::Exp), _) => Monotony::Rises,
            (Self::Norm(_) | Self::Huber(_) | Self::Atom(Atom::Square | Atom::AbsPower(_)), _)
            | (Self::QuadOverLin, 1..) => Monotony::RisesFromZero,
            (Self::QuadOverLin | Self::RelativeEntropy | Self::NegGeoMean | Self::Atom(_), _) => Monotony::Falls,
        }
    }

    /// The sign that makes this argument convex.
    pub fn sign(self, argument: usize) -> f64 {
        if self.monotony(argument) == Monotony::Falls { -1.0 } else { 1.0 }
    }

    /// Whether the function is undefined where this argument is negative.
    pub fn needs_positive(self, argument: usize) -> bool {
        match self {
            Self::QuadOverLin => argument == 0,
            Self::RelativeEntropy | Self::NegGeoMean => true,
            Self::Atom(atom) => atom.needs_positive(),
            _ => false,
        }
    }

    pub fn has_domain(self) -> bool {
        self.needs_positive(0) || self == Self::Spectral(Spectral::NegLogDet)
    }

    pub fn in_domain(self, t: &[f64]) -> bool {
        match self {
            Self::Spectral(function) => function.in_domain(t),
            Self::Atom(atom) => atom.in_domain(t[0]),
            Self::QuadOverLin => t[0] > 0.0 || t.iter().all(|&t| t == 0.0),
            Self::RelativeEntropy => t[0] >= 0.0 && t[1] > 0.0 || t == [0.0; 2],
            Self::NegGeoMean => t.iter().all(|&t| t >= 0.0),
            _ => true,
        }
    }

    /// The value, which is +∞ outside the domain.
    pub fn value(self, t: &[f64]) -> f64 {
        match self {
            _ if t.iter().any(|t| t.is_nan()) => f64::NAN,
            _ if !self.in_domain(t) => f64::INFINITY,
            Self::Norm(p) => norm(t, p),
            Self::SumLargest(k) => largest_first(t)[..k].iter().map(|&i| t[i]).sum(),
            Self::Huber(bend) => t[0].abs().min(bend) * (2.0 * t[0].abs() - t[0].abs().min(bend)),
            Self::QuadOverLin | Self::RelativeEntropy if t[0] == 0.0 => 0.0,
            Self::QuadOverLin => t[1..].iter().map(|entry| entry * (entry / t[0])).sum(),
            Self::RelativeEntropy => t[0] * (t[0] / t[1]).ln(),
            Self::NegGeoMean => 0.0 - t.iter().map(|entry| entry.powf((t.len() as f64).recip())).product::<f64>(),
            Self::LogSumExp => {
                let top = t.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                if top.is_finite() { top + t.iter().map(|t| (t - top).exp()).sum::<f64>().ln() } else { top }
            }
            Self::Atom(atom) => atom.value(t[0]),
            Self::Spectral(function) => function.value(t),
        }
    }

    /// A subgradient, inside the domain.
    pub fn slopes(self, t: &[f64]) -> Vec<f64> {
        let (value, each) = (self.value(t), |slope: &dyn Fn(f64) -> f64| Vec::from_iter(t.iter().map(|&t| slope(t))));
        let only = |chosen: &[usize], slope: fn(f64) -> f64| {
            let mut slopes = vec![0.0; t.len()];
            chosen.iter().for_each(|&i| slopes[i] = slope(t[i]));
            slopes
        };
        match self {
            Self::Norm(_) if value == 0.0 => vec![0.0; t.len()],
            Self::Norm(f64::INFINITY) => only(&largest_first(&each(&f64::abs))[..1], f64::signum),
            Self::Norm(p) => each(&|t| if t == 0.0 { 0.0 } else { (t.abs() / value).powf(p - 1.0).copysign(t) }),
            Self::SumLargest(k) => only(&largest_first(t)[..k], |_| 1.0),
            Self::Huber(bend) => each(&|t| 2.0 * t.clamp(-bend, bend)),
            Self::QuadOverLin => [&[-value / t[0]], &each(&|entry| 2.0 * entry / t[0])[1..]].concat(),
            Self::RelativeEntropy => vec![1.0 + (t[0] / t[1]).ln(), -t[0] / t[1]],
            Self::NegGeoMean => each(&|entry| value / (t.len() as f64 * entry)),
            Self::LogSumExp => each(&|t| (t - value).exp()),
            Self::Atom(atom) => vec![atom.slope(t[0])],
            Self::Spectral(function) => function.slopes(t),
        }
    }

    /// Entry (i, j) of the Hessian, away from the kinks.
    pub fn curvatures(self, t: &[f64]) -> impl Fn(usize, usize) -> f64 {
        let (f, g) = (self.value(t), self.slopes(t));
        let spectral = if let Self::Spectral(function) = self { Some(function.curvatures(t)) } else { None };
        move |i, j| {
            let diagonal = |entry: f64| if i == j { entry } else { 0.0 };
            match self {
                Self::Norm(p) if p > 1.0 && p.is_finite() && f > 0.0 => {
                    (diagonal(Atom::AbsPower(p).curvature(t[i] / f) / p) - (p - 1.0) * g[i] * g[j]) / f
                }
                Self::Norm(_) | Self::SumLargest(_) => 0.0,
                Self::Huber(bend) => 2.0 * f64::from(t[0].abs() <= bend),
                Self::QuadOverLin if i + j == 0 => -2.0 * g[0] / t[0],
                Self::QuadOverLin if i == 0 || j == 0 => -g[i + j] / t[0],
                Self::QuadOverLin => diagonal(2.0 / t[0]),
                Self::RelativeEntropy => [1.0, g[1]][i] * [1.0, g[1]][j] / t[0],
                Self::NegGeoMean => g[i] * g[j] / f - diagonal(g[i] / t[i]),
                Self::LogSumExp => diagonal(g[i]) - g[i] * g[j],
                Self::Atom(atom) => atom.curvature(t[0]),
                Self::Spectral(_) => spectral.as_ref().map_or(0.0, |curvature| curvature(i, j)),
            }
        }
    }
}

/// ‖t‖ₚ, without overflow.
fn norm(t: &[f64], p: f64) -> f64 {
    let largest = t.iter().fold(0.0, |largest, t| t.abs().max(largest));
    let shares = t.iter().map(|t| t.abs() / largest);
    match p {
        1.0 => t.iter().fold(0.0, |sum, t| sum + t.abs()),
        _ if largest == 0.0 || largest.is_infinite() || p.is_infinite() => largest,
        2.0 => largest * shares.map(|share| share * share).sum::<f64>().sqrt(),
        _ => largest * shares.map(|share| share.powf(p)).sum::<f64>().powf(p.recip()),
    }
}

/// The places of t's entries, in falling order of value.
pub(crate) fn largest_first(t: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..t.len());
    order.sort_by(|&i, &j| t[j].total_cmp(&t[i]));
    order
}

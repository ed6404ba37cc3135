//! Cones: what lies in them, and how an interior-point method moves through them.
//!
//! A slack s lies inside a cone, and its multiplier z inside the dual cone. The central path is the curve on which
//! s ∘ z = μe, where ∘ is the cone's product and e its identity. A Newton step aims that product at a target t:
//!
//! ```text
//! z ∘ Δs + s ∘ Δz = t − s ∘ z,      that is,      Δz = s⁻¹ ∘ t − z − W Δs.
//! ```
//!
//! W is the cone's scaling. It is diagonal for the [`Orthant`]. Any other cone holds variables of its own, and gives
//! them a [`Basis`] in which W is diagonal too. A semidefinite cone's basis would be dense, so its variables are
//! eliminated instead. Either way the back ends see only diagonals.

mod basis;
mod exponential;
mod face;
mod nonsymmetric;
mod orthant;
mod power;
mod product;
mod second_order;
pub(crate) mod semidefinite;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;

pub use basis::Basis;
use basis::ConeBasis;
pub(crate) use basis::Congruence;
use exponential::Exponential;
pub(crate) use face::{Face, RankOne, positive_part};
use faer::Par;
use nonsymmetric::{Barrier, Nonsymmetric, triple};
pub(crate) use orthant::Orthant;
use power::Power;
pub(crate) use product::Product;
use second_order::SecondOrder;
use semidefinite::NesterovTodd;

use crate::linalg::symmetric::{Square, order_of, packed_len, position};

/// Slacks and their multipliers, or a change of both.
pub(crate) type Pair<'a, T = f64> = [&'a [T]; 2];

/// A convex cone. The entries v₀, v₁, … are in the order of the CBF format.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cone {
    /// v₀ ≥ ‖(v₁, v₂, …)‖.
    SecondOrder,
    /// 2v₀v₁ ≥ ‖(v₂, v₃, …)‖², with v₀, v₁ ≥ 0.
    RotatedSecondOrder,
    /// v₀ ≥ v₁ exp(v₂/v₁) with v₁ > 0, and the limits of such points.
    Exponential,
    /// v₀ ≥ −v₂ exp(v₁/v₂ − 1) with v₂ < 0, and the limits of such points.
    DualExponential,
    /// v₀ᵅ v₁¹⁻ᵅ ≥ |v₂| with v₀, v₁ ≥ 0, for this α between 0 and 1.
    Power(f64),
    /// (v₀/α)ᵅ (v₁/(1 − α))¹⁻ᵅ ≥ |v₂| with v₀, v₁ ≥ 0.
    DualPower(f64),
    /// A symmetric matrix with no negative eigenvalue. v is its lower triangle row by row, with the entries off the
    /// diagonal times √2: (V₀₀, √2V₁₀, V₁₁, √2V₂₀, …). A matrix of order n has n(n + 1)/2 entries.
    ///
    /// [`semidefinite`](crate::ConvexProblemBuilder::semidefinite) takes the matrix itself.
    Semidefinite,
}

/// A cone in a problem.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Block {
    pub cone: Cone,
    /// Its variables or rows. Bounds and rows are numbered together, the bounds first.
    pub span: Range<usize>,
    /// An empty row with no sides, in which the Newton system of a long cone keeps its term of rank one.
    pub spare_row: Option<usize>,
}

impl Block {
    pub fn is_semidefinite(&self) -> bool {
        self.cone == Cone::Semidefinite
    }

    /// sᵀz/μ on the central path.
    pub fn degree(&self) -> usize {
        match self.cone {
            Cone::Semidefinite => order_of(self.span.len()),
            Cone::SecondOrder | Cone::RotatedSecondOrder => 1,
            _ => 3,
        }
    }
}

/// How far a point lies outside a cone. Both numbers are negative inside it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Violation {
    pub absolute: f64,
    /// The share of itself by which each entry must move to reach the boundary, to first order.
    pub share: f64,
}

impl Violation {
    /// That of the inequality `excess` ≤ 0, where moving each entry by a share of itself moves `excess` by that share
    /// of `terms`. With no terms, it holds whatever the share.
    fn new(excess: f64, terms: f64) -> Self {
        match excess / terms {
            _ if terms == 0.0 => Self { absolute: 0.0, share: -1.0 },
            share if share.is_finite() => Self { absolute: excess, share },
            _ => Self::gross(f64::INFINITY),
        }
    }

    /// That of a point which no small change of its entries brings inside.
    fn gross(absolute: f64) -> Self {
        Self { absolute, share: 1.0 }
    }
}

/// Room that the scalings use in turn, and their threads.
#[derive(Debug)]
struct Workspace {
    /// Three of a cone's vectors, or a dense factor.
    numbers: Vec<f64>,
    squares: [Square; 3],
    par: Par,
}

/// A cone's scaling at the current iterate. The `step` of a correction is the one that `max_step` was last given.
trait Scaling: fmt::Debug + Send + Sync {
    /// Computes W at (s, z), and writes it to `basis`. That fails if rounding has put the point on the boundary.
    fn update(&mut self, point: Pair<'_>, basis: ConeBasis<'_>, work: &mut Workspace) -> bool;

    /// Sets `out` to s⁻¹ ∘ t, for t = μe − `share` · Δs ∘ Δz.
    fn corrector(&self, mu: f64, step: Pair<'_>, share: f64, out: &mut [f64], work: &mut Workspace);

    /// Adds Gondzio's correction to `out`. It moves the products at the end of `lengths` · `step` into `band`.
    fn add_centrality_correction(
        &self,
        step: Pair<'_>,
        lengths: [f64; 2],
        band: [f64; 2],
        out: &mut [f64],
        work: &mut Workspace,
    );

    /// The longest multiples of Δs and of Δz, up to `limits`, that stay in the cones.
    fn max_step(&mut self, step: Pair<'_>, limits: [f64; 2], work: &mut Workspace) -> [f64; 2];
}

impl Cone {
    /// The cone of all z with zᵀv ≥ 0 for every v in this one. A constraint's multipliers lie in minus that cone.
    #[must_use]
    pub fn dual(self) -> Self {
        match self {
            Self::SecondOrder | Self::RotatedSecondOrder | Self::Semidefinite => self,
            Self::Exponential => Self::DualExponential,
            Self::DualExponential => Self::Exponential,
            Self::Power(alpha) => Self::DualPower(alpha),
            Self::DualPower(alpha) => Self::Power(alpha),
        }
    }

    /// Why there is no such cone with this many entries, if so.
    pub(crate) fn flaw(self, entries: usize) -> Option<&'static str> {
        match self {
            Self::SecondOrder => (entries < 1).then_some("it needs at least 1 entry"),
            Self::RotatedSecondOrder => (entries < 2).then_some("it needs at least 2 entries"),
            Self::Semidefinite => (entries < 1 || packed_len(order_of(entries)) != entries)
                .then_some("it needs the n(n + 1)/2 entries of one triangle of a matrix: 1, 3, 6, 10 and so on"),
            Self::Power(alpha) | Self::DualPower(alpha) if !(0.0 < alpha && alpha < 1.0) => {
                Some("its exponent must lie strictly between 0 and 1")
            }
            _ => (entries != 3).then_some("it needs exactly 3 entries"),
        }
    }

    pub(crate) fn is_symmetric(self) -> bool {
        self.dual() == self
    }

    /// Whether this entry is never negative.
    pub(crate) fn is_nonnegative(self, entry: usize) -> bool {
        match self {
            Self::Semidefinite => matches!(position(entry), (i, j) if i == j),
            Self::SecondOrder | Self::DualExponential => entry < 1,
            _ => entry < 2,
        }
    }

    /// Whether a dense basis would fill the Newton system, so that the cone needs a spare row.
    pub(crate) fn is_long(self, entries: usize) -> bool {
        matches!(self, Self::SecondOrder | Self::RotatedSecondOrder) && entries > basis::LONGEST_DENSE
    }

    pub(crate) fn violation(self, v: &[f64]) -> Violation {
        match self {
            _ if !v.iter().all(|entry| entry.is_finite()) => Violation::gross(f64::INFINITY),
            Self::SecondOrder | Self::RotatedSecondOrder => second_order::violation(v, self.is_rotated()),
            Self::Semidefinite => semidefinite::violation(v),
            Self::Exponential => Exponential.violation(triple(v)),
            Self::DualExponential => Exponential.violation(Exponential.from_dual(triple(v))),
            Self::Power(alpha) => Power(alpha).violation(triple(v)),
            Self::DualPower(alpha) => Power(alpha).violation(Power(alpha).from_dual(triple(v))),
        }
    }

    /// How far v lies inside, as a solution reports it.
    pub(crate) fn slack(self, v: &[f64]) -> f64 {
        if self == Self::Semidefinite { self.depth(v) } else { 0.0 - self.violation(v).absolute }
    }

    /// Puts v on the boundary, by the least of a few simple moves. `units` measures them.
    pub(crate) fn move_to_boundary(self, v: &mut [f64], units: &[f64]) {
        let candidates = match self {
            Self::SecondOrder | Self::RotatedSecondOrder => {
                return second_order::move_to_boundary(v, self.is_rotated(), units);
            }
            Self::Semidefinite => return semidefinite::move_to_boundary(v, units),
            Self::Exponential => exponential::boundary_points(triple(v)),
            Self::DualExponential => exponential::dual_boundary_points(triple(v)),
            Self::Power(alpha) => Power(alpha).boundary_points(triple(v), [1.0; 2]),
            Self::DualPower(alpha) => Power(alpha).boundary_points(triple(v), [alpha, 1.0 - alpha]),
        };
        let distance = |to: &[f64; 3]| (0..3).map(|i| (to[i] - v[i]).abs() / units[i]).sum::<f64>();
        let valid = candidates.into_iter().filter(|to| self.violation(to).share < ON_BOUNDARY);
        v.copy_from_slice(&valid.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or_default());
    }

    /// Sets `out` to a vector of the dual cone that is orthogonal to v, which lies on the curved part of the boundary.
    pub(crate) fn normal(self, v: &[f64], out: &mut [f64]) {
        fn of_dual(barrier: impl Barrier, v: &[f64]) -> [f64; 3] {
            barrier.from_dual(barrier.normal(barrier.from_dual(triple(v))))
        }
        let normal = match self {
            Self::SecondOrder | Self::RotatedSecondOrder => return second_order::reflect(v, self.is_rotated(), out),
            Self::Semidefinite => unreachable!("a matrix has many normals, so its pair is made complementary instead"),
            Self::Exponential => Exponential.normal(triple(v)),
            Self::DualExponential => of_dual(Exponential, v),
            Self::Power(alpha) => Power(alpha).normal(triple(v)),
            Self::DualPower(alpha) => of_dual(Power(alpha), v),
        };
        out.copy_from_slice(&normal);
    }

    /// An entry of a point that lies well inside both the cone and its dual.
    pub(crate) fn centre(self, entry: usize) -> f64 {
        let first = match self {
            Self::Semidefinite => return f64::from(self.is_nonnegative(entry)),
            Self::SecondOrder => [1.0, 0.0, 0.0],
            Self::RotatedSecondOrder => [0.5_f64.sqrt(), 0.5_f64.sqrt(), 0.0],
            Self::Exponential | Self::DualExponential => exponential::CENTRE,
            Self::Power(alpha) | Self::DualPower(alpha) => [(1.0 + alpha).sqrt(), (2.0 - alpha).sqrt(), 0.0],
        };
        first.get(entry).copied().unwrap_or(0.0)
    }

    /// The largest t, roughly, for which v − t · [`centre`](Self::centre) lies in the cone.
    pub(crate) fn depth(self, v: &[f64]) -> f64 {
        if self == Self::Semidefinite {
            return semidefinite::least_eigenvalue(v);
        } else if self.is_symmetric() {
            return second_order::least_eigenvalue(v, self.is_rotated());
        }
        let size = v.iter().fold(0.0, |size, entry| entry.abs() + size);
        let is_inside = |t: f64| self.violation(&[0, 1, 2].map(|i| v[i] - t * self.centre(i))).absolute <= 0.0;
        // Bisect the logarithm of |t|, between rounding and the size of v.
        let (sign, mut near, mut far) = (if is_inside(0.0) { 1.0 } else { -1.0 }, f64::EPSILON * size, 4.0 * size);
        for _ in 0..DEPTH_BISECTIONS {
            let middle = near.sqrt() * far.sqrt();
            *if is_inside(sign * middle) == (sign > 0.0) { &mut near } else { &mut far } = middle;
        }
        if sign > 0.0 { near } else { -far }
    }

    /// Makes the logarithms of the entries' units agree, so that the cone is the same set in those units.
    pub(crate) fn tie_units(self, logarithms: &mut [f64]) {
        let (alpha, first) = match self {
            Self::Semidefinite => return semidefinite::tie_units(logarithms),
            Self::RotatedSecondOrder => (0.5, 2),
            Self::Power(alpha) | Self::DualPower(alpha) => (alpha, 2),
            _ => (0.0, 0),
        };
        let (heads, tail) = logarithms.split_at_mut(first);
        let head = heads.iter().zip([alpha, 1.0 - alpha]).map(|(logarithm, weight)| weight * logarithm).sum::<f64>();
        let common = (first as f64 * head + tail.iter().sum::<f64>()) / (first + tail.len()) as f64;
        heads.iter_mut().for_each(|logarithm| *logarithm += common - head);
        tail.fill(common);
    }

    fn is_rotated(self) -> bool {
        self == Self::RotatedSecondOrder
    }

    fn scaling(self, entries: usize) -> Box<dyn Scaling> {
        match self {
            Self::SecondOrder | Self::RotatedSecondOrder => Box::new(SecondOrder::new(entries, self.is_rotated())),
            Self::Semidefinite => Box::new(NesterovTodd::default()),
            Self::Exponential => Box::new(Nonsymmetric::new(Exponential, false)),
            Self::DualExponential => Box::new(Nonsymmetric::new(Exponential, true)),
            Self::Power(alpha) => Box::new(Nonsymmetric::new(Power(alpha), false)),
            Self::DualPower(alpha) => Box::new(Nonsymmetric::new(Power(alpha), true)),
        }
    }
}

/// A point that was computed to lie on the boundary misses it by less than this share, unless something overflowed.
const ON_BOUNDARY: f64 = 1e-13;
/// Enough to find a depth within 16%.
const DEPTH_BISECTIONS: usize = 8;

impl fmt::Display for Cone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::SecondOrder => "second-order cone",
            Self::RotatedSecondOrder => "rotated second-order cone",
            Self::Exponential => "exponential cone",
            Self::DualExponential => "dual exponential cone",
            Self::Power(_) => "power cone",
            Self::DualPower(_) => "dual power cone",
            Self::Semidefinite => "semidefinite cone",
        })
    }
}

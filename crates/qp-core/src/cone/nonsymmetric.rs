//! Dahl and Andersen's primal–dual scaling and third-order corrector (2022), for cones of three entries with a barrier F.
//! The shadows z̃ = −∇F(s) and s̃ = −∇F*(z) are multiples of z and s on the central path, and W maps both pairs:
//!
//! ```text
//! W s = z,    W s̃ = z̃,    s⁻¹ ∘ t = μz̃ + ½ F‴(s)[Δs, F″(s)⁻¹Δz].
//! ```
//!
//! All of it is computed in the coordinates (m, u, q) of a [`Frame`] at s, where nothing cancels near the boundary.

use std::fmt;

use super::{ConeBasis, Pair, Scaling, Violation, Workspace};

pub(super) type Triple = [f64; 3];

/// Nearer to the central path than this, the second equation for W is mostly rounding, and adds nothing to the first.
const CENTRAL: f64 = 1e-6;
/// How exactly a step's length is found, and where it leaves the cone for a centrality correction.
const FINE: f64 = 2e-3;
const COARSE: f64 = 0.05;
/// The most trials for that. Each takes at least this share of the interval that is left.
const STEP_TRIALS: usize = 40;
const LEAST_SHARE: f64 = 0.2;
/// A centrality correction also minds an exit that lies this many times as far as its step goes.
const BEYOND: f64 = 1.1;
/// s itself, in its own frame.
const OWN: Triple = [1.0, 0.0, 1.0];

pub(super) fn triple(v: &[f64]) -> Triple {
    [v[0], v[1], v[2]]
}

/// A cone ±v₂ ≤ g(v₀, v₁), for a concave g that is homogeneous, with a barrier of degree 3.
pub(super) trait Barrier: Copy + fmt::Debug + Send + Sync {
    fn violation(self, v: Triple) -> Violation;

    /// g ∓ v₂, or −∞ where v₀ or v₁ is not positive.
    fn slack(self, v: Triple) -> f64;

    /// The gradient of g ∓ v₂.
    fn normal(self, v: Triple) -> Triple;

    fn frame(self, s: Triple) -> Frame;

    /// −∇F*(z): the point at which −∇F is z.
    fn shadow(self, z: Triple) -> Triple;

    /// A symmetric map that takes the cone onto its dual, and its inverse.
    fn to_dual(self, v: Triple) -> Triple;
    #[expect(clippy::wrong_self_convention, reason = "it converts its argument")]
    fn from_dual(self, v: Triple) -> Triple;
}

/// The barrier near s. A displacement (m, u, q) changes s₁ by the share m and s₀ by the share m + u. To first order it
/// changes the `slack` g − `sign` · s₂ by the share q.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Frame {
    pub s: Triple,
    pub sign: f64,
    /// g, and s₀ times its first slope.
    pub g: f64,
    pub slope: f64,
    pub slack: f64,
    /// F is the sum of these.
    pub terms: [Logarithm; 4],
    /// g's part beyond its tangent is a multiple of −u²/2 + u²m/2 + `skew` · u³/6.
    pub skew: f64,
}

/// −`weight` · ln(1 + `gradient` · (m, u, q) + `bend` · (g's part beyond its tangent)).
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Logarithm {
    pub weight: f64,
    pub gradient: Triple,
    pub bend: f64,
}

impl Frame {
    fn primal(&self, d: Triple) -> Triple {
        let m = d[1] / self.s[1];
        let u = d[0] / self.s[0] - m;
        [m, u, (self.g * m + self.slope * u - self.sign * d[2]) / self.slack]
    }

    fn primal_back(&self, [m, u, q]: Triple) -> Triple {
        [self.s[0] * (m + u), self.s[1] * m, self.sign * (self.g * m + self.slope * u - self.slack * q)]
    }

    fn dual(&self, z: Triple) -> Triple {
        let (first, last) = (self.s[0] * z[0], self.sign * z[2]);
        [first + self.s[1] * z[1] + self.g * last, first + self.slope * last, -self.slack * last]
    }

    pub fn dual_back(&self, [m, u, q]: Triple) -> Triple {
        let last = -q / self.slack;
        let first = u - self.slope * last;
        [first / self.s[0], (m - first - self.g * last) / self.s[1], self.sign * last]
    }

    /// −∇F and F″.
    #[inline(always)]
    fn derivatives(&self) -> (Triple, [Triple; 3]) {
        let (mut shadow, mut hessian) = ([0.0; 3], [[0.0; 3]; 3]);
        for Logarithm { weight, gradient, bend } in self.terms {
            shadow = plus(shadow, weight, gradient);
            add_outer(&mut hessian, weight, gradient);
            hessian[1][1] += weight * bend;
        }
        (shadow, hessian)
    }

    /// −½ F‴[d, e].
    fn third(&self, d: Triple, e: Triple) -> Triple {
        self.terms.iter().fold([0.0; 3], |total, &Logarithm { weight, gradient, bend }| {
            let ([along_d, along_e], half) = ([dot(gradient, d), dot(gradient, e)], 0.5 * weight * bend);
            let (both, mixed) = (d[1] * e[1], d[1] * (e[0] + along_e) + e[1] * (d[0] + along_d));
            let total = plus(total, weight * along_d * along_e + half * both, gradient);
            plus(total, half, [both, mixed + self.skew * both, 0.0])
        })
    }
}

#[derive(Debug)]
pub(super) struct Nonsymmetric<B> {
    barrier: B,
    /// Whether the cone is the barrier's dual. Its vectors are then mapped to the barrier's own cone.
    is_dual: bool,
    frame: Frame,
    z: Triple,
    /// z̃, and the factors of F″ and of W, in the frame.
    shadow: Triple,
    hessian: Cholesky,
    w: Cholesky,
}

impl<B: Barrier> Nonsymmetric<B> {
    pub fn new(barrier: B, is_dual: bool) -> Self {
        let [hessian, w] = [Cholesky::default(); 2];
        Self { barrier, is_dual, frame: Frame::default(), z: [0.0; 3], shadow: [0.0; 3], hessian, w }
    }

    fn mapped(&self, [s, z]: Pair<'_>) -> [Triple; 2] {
        let [s, z] = [triple(s), triple(z)];
        if self.is_dual { [self.barrier.from_dual(s), self.barrier.to_dual(z)] } else { [s, z] }
    }

    fn dual_back(&self, v: Triple) -> Triple {
        let v = self.frame.dual_back(v);
        if self.is_dual { self.barrier.from_dual(v) } else { v }
    }

    /// W in the frame: one term for each of its two equations, and one from μF″ for the direction that they leave open.
    fn scaling(&self, hessian: [Triple; 3]) -> Option<Cholesky> {
        let z = self.frame.dual(self.z);
        let mu = dot(OWN, z) / 3.0;
        let (ds, dz) = (plus(OWN, -mu, self.frame.primal(self.barrier.shadow(self.z))), plus(z, -mu, self.shadow));
        let mut first = [[0.0; 3]; 3];
        add_outer(&mut first, (3.0 * mu).recip(), z);
        let both = || {
            let (mut w, axis) = (first, [-ds[1], ds[0] - ds[2], ds[1]]);
            add_outer(&mut w, dot(ds, dz).recip(), dz);
            add_outer(&mut w, mu / dot(axis, self.hessian.solve(axis)), axis);
            Cholesky::new(w)
        };
        let only_first = || {
            let mut w = [0, 1, 2].map(|i| plus(first[i], mu, hessian[i]));
            add_outer(&mut w, -mu / 3.0, self.shadow);
            Cholesky::new(w)
        };
        (dot(ds, dz) > CENTRAL * mu).then(both).flatten().or_else(only_first)
    }

    /// The longest multiple of d, up to `limit`, that keeps v inside the barrier's cone. It may fall short by the share
    /// `tolerance`. The slack is concave, so the root of a chord lies inside (regula falsi, in its Illinois form).
    #[inline(always)]
    fn longest(&self, v: Triple, d: Triple, limit: f64, tolerance: f64) -> f64 {
        let slack = |length: f64| self.barrier.slack(plus(v, length, d));
        let (mut far, mut at_far) = (limit, slack(limit));
        if at_far > 0.0 {
            return limit;
        }
        let at_start = slack(0.0);
        let (mut near, mut at_near) = (0.0, at_start);
        for _ in 0..STEP_TRIALS {
            let share = if at_far.is_finite() { at_near / (at_near - at_far) } else { 0.5 };
            let length = near + share.clamp(LEAST_SHARE, 1.0 - 0.5 * tolerance) * (far - near);
            match slack(length) {
                found if found > 0.0 => (near, at_near, at_far) = (length, found, 0.5 * at_far),
                found => (far, at_far) = (length, found),
            }
            if at_near <= tolerance * at_start || far - near <= tolerance * near {
                break;
            }
        }
        near
    }
}

impl<B: Barrier> Scaling for Nonsymmetric<B> {
    fn update(&mut self, point: Pair<'_>, basis: ConeBasis<'_>, _: &mut Workspace) -> bool {
        let [s, z] = self.mapped(point);
        (self.frame, self.z) = (self.barrier.frame(s), z);
        let (shadow, hessian) = self.frame.derivatives();
        let Some(factor) = Cholesky::new(hessian).filter(|_| self.frame.slack > 0.0) else { return false };
        (self.shadow, self.hessian) = (shadow, factor);
        let Some(w) = self.scaling(hessian) else { return false };
        self.w = w;
        let mut factor = [0.0; 9];
        for (j, unit) in [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].into_iter().enumerate() {
            let column = self.frame.primal_back(w.solve_upper(unit));
            [factor[j], factor[3 + j], factor[6 + j]] =
                if self.is_dual { self.barrier.to_dual(column) } else { column };
        }
        basis.set_dense(3, &mut factor)
    }

    fn corrector(&self, mu: f64, step: Pair<'_>, share: f64, out: &mut [f64], _: &mut Workspace) {
        let [ds, dz] = self.mapped(step);
        let third = self.frame.third(self.frame.primal(ds), self.hessian.solve(self.frame.dual(dz)));
        out.copy_from_slice(&self.dual_back(plus(self.shadow.map(|entry| mu * entry), -share, third)));
    }

    /// The cone has no product to look at. So where the step leaves it, the tangent plane there stands in for a side
    /// of the orthant: its normal n gives the slack nᵀs, and W pairs that with a multiplier.
    fn add_centrality_correction(
        &self,
        step: Pair<'_>,
        lengths: [f64; 2],
        [low, high]: [f64; 2],
        out: &mut [f64],
        _: &mut Workspace,
    ) {
        let ([ds, dz], Self { barrier, frame, w, .. }) = (self.mapped(step), self);
        let (s, z) = (plus(OWN, lengths[0], frame.primal(ds)), frame.dual(plus(self.z, lengths[1], dz)));
        let normal_at_exit = |v: Triple, d: Triple, length: f64| {
            let limit = BEYOND * length;
            let longest = self.longest(v, d, limit, COARSE);
            (longest < limit).then(|| barrier.normal(plus(v, longest, d)))
        };
        let of_s = normal_at_exit(frame.s, ds, lengths[0]).map(|n| frame.dual(n)).map(|n| [n, w.solve(n)]);
        let of_z = normal_at_exit(barrier.from_dual(self.z), barrier.from_dual(dz), lengths[1]);
        let of_z = of_z.map(|m| frame.primal(barrier.from_dual(m))).map(|m| [w.multiply(m), m]);
        let excess = (dot(s, z) / 3.0 - high).clamp(0.0, high);
        let mut correction = self.shadow.map(|entry| -excess * entry);
        for [n, m] in [of_s, of_z].into_iter().flatten() {
            let product = dot(n, s) * dot(m, z) / dot(n, m);
            correction = plus(correction, (low - product).max(0.0) / dot(n, OWN), n);
        }
        if correction != [0.0; 3] {
            out.copy_from_slice(&plus(triple(out), 1.0, self.dual_back(correction)));
        }
    }

    fn max_step(&mut self, step: Pair<'_>, limits: [f64; 2], _: &mut Workspace) -> [f64; 2] {
        let ([ds, dz], barrier) = (self.mapped(step), self.barrier);
        [
            self.longest(self.frame.s, ds, limits[0], FINE),
            self.longest(barrier.from_dual(self.z), barrier.from_dual(dz), limits[1], FINE),
        ]
    }
}

pub(super) fn dot(a: Triple, b: Triple) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// a + factor · b
pub(super) fn plus(a: Triple, factor: f64, b: Triple) -> Triple {
    [a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]]
}

/// matrix += factor · vvᵀ
pub(super) fn add_outer(matrix: &mut [Triple; 3], factor: f64, v: Triple) {
    (0..3).for_each(|i| matrix[i] = plus(matrix[i], factor * v[i], v));
}

/// The L of LLᵀ: the inverses of its diagonal, and its entries (1, 0), (2, 0) and (2, 1).
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cholesky {
    inverses: Triple,
    below: Triple,
}

impl Cholesky {
    pub fn new(a: [Triple; 3]) -> Option<Self> {
        let first = a[0][0].sqrt().recip();
        let (l10, l20) = (a[1][0] * first, a[2][0] * first);
        let second = (a[1][1] - l10 * l10).sqrt().recip();
        let l21 = (a[2][1] - l20 * l10) * second;
        let inverses = [first, second, (a[2][2] - l20 * l20 - l21 * l21).sqrt().recip()];
        inverses
            .iter()
            .all(|&entry| entry > 0.0 && entry.is_finite())
            .then_some(Self { inverses, below: [l10, l20, l21] })
    }

    /// LLᵀv
    fn multiply(&self, v: Triple) -> Triple {
        let ([l10, l20, l21], [l00, l11, l22]) = (self.below, self.inverses.map(f64::recip));
        let u = [l00 * v[0] + l10 * v[1] + l20 * v[2], l11 * v[1] + l21 * v[2], l22 * v[2]];
        [l00 * u[0], l10 * u[0] + l11 * u[1], l20 * u[0] + l21 * u[1] + l22 * u[2]]
    }

    /// L⁻ᵀv
    fn solve_upper(&self, v: Triple) -> Triple {
        let ([l10, l20, l21], third) = (self.below, v[2] * self.inverses[2]);
        let second = (v[1] - l21 * third) * self.inverses[1];
        [(v[0] - l10 * second - l20 * third) * self.inverses[0], second, third]
    }

    /// (LLᵀ)⁻¹v
    pub fn solve(&self, v: Triple) -> Triple {
        let ([l10, l20, l21], first) = (self.below, v[0] * self.inverses[0]);
        let second = (v[1] - l10 * first) * self.inverses[1];
        self.solve_upper([first, second, (v[2] - l20 * first - l21 * second) * self.inverses[2]])
    }
}

//! Complementarity near one pair of a slack s and its multiplier z, for the derivatives of a solution.
//!
//! The pairs with s ∘ z = μe form a surface. Where it is smooth, its tangent is
//!
//! ```text
//! Δz = −Σ weight · r rᵀ Δs.
//! ```
//!
//! An infinite weight holds rᵀΔs at zero, and lets z move freely along r. At μ = 0 those r are the normals of the face
//! that s lies on, and the others are the boundary's curvature. For μ > 0 the sum is μ times the barrier's Hessian.

use std::f64::consts::FRAC_1_SQRT_2;

use faer::Par;

use super::nonsymmetric::{Barrier, Cholesky, Triple, add_outer, dot, plus, triple};
use super::{Cone, Exponential, Power};
use crate::linalg::symmetric::{Square, positions, weight};

const HELD: f64 = f64::INFINITY;
/// exp(−this) is under rounding, so beyond that slope the exponential cone is an orthant.
const STEEPEST: f64 = 40.0;
/// On the way to a central pair, μ falls by this factor at a time, and gets at most so many of Newton's steps.
const MU_FACTOR: f64 = 0.1;
const MOST_STEPS: usize = 100;
/// Newton's decrement at which a value of μ is left, and at which the last one is.
const ROUGH: f64 = 0.25;
const FINE: f64 = 1e-8;

/// `weight` · rrᵀ, with the nonzero entries of r.
#[derive(Clone, Debug)]
pub(crate) struct RankOne {
    pub direction: Vec<(usize, f64)>,
    pub weight: f64,
}

/// The tangent at a pair.
#[derive(Clone, Debug)]
pub(crate) struct Face {
    pub terms: Vec<RankOne>,
    /// Roughly how far s − z is from where the face changes. It is zero where strict complementarity fails.
    pub margin: f64,
}

impl RankOne {
    fn new(direction: impl IntoIterator<Item = f64>, weight: f64) -> Self {
        Self { direction: direction.into_iter().enumerate().filter(|&(_, entry)| entry != 0.0).collect(), weight }
    }

    fn held_entry(i: usize) -> Self {
        Self { direction: vec![(i, 1.0)], weight: HELD }
    }

    /// rᵀv.
    pub fn along(&self, v: &[f64]) -> f64 {
        self.direction.iter().map(|&(i, entry)| entry * v[i]).sum()
    }
}

impl Face {
    fn interior(z: &mut [f64], margin: f64) -> Self {
        z.fill(0.0);
        Self { terms: Vec::new(), margin }
    }

    fn apex(s: &mut [f64], margin: f64) -> Self {
        s.fill(0.0);
        Self { terms: (0..s.len()).map(RankOne::held_entry).collect(), margin }
    }
}

/// The s ≥ 0 with s − z = v and sz = μ.
pub(crate) fn positive_part(v: f64, mu: f64) -> f64 {
    let root = v.hypot(2.0 * mu.sqrt());
    if v >= 0.0 { 0.5 * (root + v) } else { 2.0 * mu / (root - v) }
}

fn norm(v: &[f64]) -> f64 {
    v.iter().map(|entry| entry * entry).sum::<f64>().sqrt()
}

impl Cone {
    /// Moves s and z to a nearby pair with s ∘ z = μe, and gives the tangent there. They must be in units that are alike.
    pub(crate) fn face(self, s: &mut [f64], z: &mut [f64], mu: f64) -> Face {
        match self {
            Self::SecondOrder => second_order(s, z, mu),
            Self::RotatedSecondOrder => rotated_second_order(s, z, mu),
            Self::Semidefinite => semidefinite(s, z, mu),
            Self::Exponential | Self::DualExponential => nonsymmetric(Exponential, self, s, z, mu),
            Self::Power(alpha) | Self::DualPower(alpha) => nonsymmetric(Power(alpha), self, s, z, mu),
        }
    }
}

/// s and z are the positive and the negative part of s − z, whose eigenvalues are v₀ ± ‖v̄‖ with the axes (1, ±u).
fn second_order(s: &mut [f64], z: &mut [f64], mu: f64) -> Face {
    let mut u = Vec::from_iter(s.iter().zip(&*z).map(|(s, z)| s - z));
    let (head, length) = (std::mem::take(&mut u[0]), norm(&u));
    u.iter_mut().for_each(|entry| *entry /= length.max(f64::MIN_POSITIVE));
    let (high, low) = (head + length, head - length);
    for (part, sign) in [(&mut *s, 1.0), (&mut *z, -1.0)] {
        let [high, low] = [high, low].map(|eigenvalue| positive_part(sign * eigenvalue, mu));
        part.iter_mut().zip(&u).for_each(|(entry, u)| *entry = 0.5 * (high - low) * u);
        part[0] = 0.5 * (high + low);
    }
    let margin = if mu > 0.0 { f64::INFINITY } else { high.abs().min(low.abs()) };
    if mu == 0.0 && low >= 0.0 {
        return Face::interior(z, margin);
    } else if mu == 0.0 && high <= 0.0 {
        return Face::apex(s, margin);
    }
    // Each direction has two entries, so that a long cone adds no fill.
    let across = |i: usize| RankOne { direction: vec![(0, -s[i] / s[0]), (i, 1.0)], weight: z[0] / s[0] };
    let mut terms = Vec::from_iter((1..s.len()).map(across));
    let normal = |head: f64, weight| RankOne::new([head].into_iter().chain(s[1..].iter().map(|s| -s)), weight);
    if mu == 0.0 {
        terms.push(normal(s[0], HELD));
    } else {
        let determinant = positive_part(high, mu) * positive_part(low, mu);
        terms.extend([s[0], s[0] - determinant / s[0]].map(|head| normal(head, mu / determinant.powi(2))));
    }
    Face { terms, margin }
}

fn rotated_second_order(s: &mut [f64], z: &mut [f64], mu: f64) -> Face {
    // A reflection, and so its own inverse.
    let turn = |v: &mut [f64]| (v[0], v[1]) = (FRAC_1_SQRT_2 * (v[0] + v[1]), FRAC_1_SQRT_2 * (v[0] - v[1]));
    turn(s);
    turn(z);
    let mut face = second_order(s, z, mu);
    turn(s);
    turn(z);
    if s.iter().all(|&entry| entry == 0.0) {
        return face;
    }
    for RankOne { direction, .. } in &mut face.terms {
        let mut heads = [0.0; 2];
        direction.extract_if(.., |&mut (i, _)| i < 2).for_each(|(i, entry)| heads[i] = entry);
        turn(&mut heads);
        direction.splice(..0, heads.into_iter().enumerate());
    }
    face
}

/// S and Z are the positive and the negative part of S − Z. Each pair of its eigenvectors gives one direction.
fn semidefinite(s: &mut [f64], z: &mut [f64], mu: f64) -> Face {
    let mut matrix = Square::unpacked(&Vec::from_iter(s.iter().zip(&*z).map(|(s, z)| s - z)));
    let [mut vectors, mut work] = [(); 2].map(|()| Square::default());
    let Some(values) = matrix.eigenvalues(Some(&mut vectors), Par::Seq) else { return Face::apex(s, 0.0) };
    let [of_s, of_z] = [1.0, -1.0].map(|sign| Vec::from_iter(values.iter().map(|d| positive_part(sign * d, mu))));
    for (part, values) in [(&mut *s, &of_s), (&mut *z, &of_z)] {
        matrix.set_spectral(&vectors, values.iter().copied(), &mut work, Par::Seq);
        matrix.pack(part);
    }
    let margin = values.iter().filter(|_| mu == 0.0).fold(f64::INFINITY, |least, d| d.abs().min(least));
    if of_s.iter().all(|&value| value == 0.0) {
        return Face::apex(s, margin);
    }
    let term = |(k, l): (usize, usize)| {
        let (a, b, length) = (vectors.column(k), vectors.column(l), 0.5 * weight(k, l));
        let direction = positions(values.len()).map(|(i, j)| length * weight(i, j) * (a[i] * b[j] + a[j] * b[i]));
        RankOne::new(direction, (of_z[k] + of_z[l]) / (of_s[k] + of_s[l]))
    };
    Face { terms: positions(values.len()).filter(|&(k, l)| of_z[k] + of_z[l] > 0.0).map(term).collect(), margin }
}

/// A dual cone is mapped to the barrier's own. The map is symmetric, so it also takes the directions back.
fn nonsymmetric(barrier: impl Barrier, cone: Cone, s: &mut [f64], z: &mut [f64], mu: f64) -> Face {
    let is_dual = matches!(cone, Cone::DualExponential | Cone::DualPower(_));
    let forward = |v| if is_dual { barrier.to_dual(v) } else { v };
    let back = |v| if is_dual { barrier.from_dual(v) } else { v };
    let (mut own_s, mut own_z) = (back(triple(s)), forward(triple(z)));
    let mut face = match mu > 0.0 {
        true => central(barrier, [0, 1, 2].map(|i| cone.centre(i)), &mut own_s, &mut own_z, mu),
        false => complementary(if is_dual { cone.dual() } else { cone }, &mut own_s, &mut own_z),
    };
    s.copy_from_slice(&forward(own_s));
    z.copy_from_slice(&back(own_z));
    for term in face.terms.iter_mut().filter(|_| is_dual) {
        let mut direction = [0.0; 3];
        term.direction.iter().for_each(|&(i, entry)| direction[i] = entry);
        *term = RankOne::new(back(direction), term.weight);
    }
    face
}

/// For the exponential and the power cone, ±v₂ ≤ g(v₀, v₁). Since g is homogeneous, its Hessian has rank one.
fn complementary(cone: Cone, s: &mut Triple, z: &mut Triple) -> Face {
    let (depth, dual_depth) = (cone.depth(s), cone.dual().depth(z));
    if depth > norm(z) {
        return Face::interior(z, depth);
    } else if dual_depth > norm(s) {
        return Face::apex(s, dual_depth);
    } else if cone == Cone::Exponential && STEEPEST * s[1].abs().max(z[2].abs()) < -s[2] && z[1] > STEEPEST * z[2].abs()
    {
        let v = plus(*s, -1.0, *z);
        (*s, *z) = ([v[0].max(0.0), v[1].max(0.0), v[2]], [(-v[0]).max(0.0), (-v[1]).max(0.0), 0.0]);
        let terms = (0..2).filter(|&i| v[i] < 0.0).map(RankOne::held_entry).collect();
        return Face { terms, margin: v[1].abs().min(v[2].abs()) };
    }
    let Some([ray, normal]) = nearest_rays(cone, *s, *z) else {
        return Face { terms: vec![RankOne::new(*z, HELD)], margin: 0.0 };
    };
    let (length, force) = (dot(*s, ray), dot(*z, normal));
    if force <= 0.0 {
        return Face::interior(z, 0.0);
    } else if length <= 0.0 {
        return Face::apex(s, 0.0);
    }
    (*s, *z) = (ray.map(|entry| length * entry), normal.map(|entry| force * entry));
    let bend = if let Cone::Power(alpha) = cone { alpha * (1.0 - alpha) * s[2].abs() } else { s[1] };
    let curvature = RankOne::new([s[0].recip(), -s[1].recip(), 0.0], bend * z[2].abs());
    // Where both last entries vanish, or s has one entry left, the boundary has an edge or its curvature has no limit.
    let from_edge = s[2].abs().max(z[2].abs().min(s[0]).min(s[1]));
    Face { terms: vec![RankOne::new(normal, HELD), curvature], margin: length.min(force).min(from_edge) }
}

/// A ray of the curved boundary and its normal, of length 1. They are taken from s or from z, whichever fits both better.
fn nearest_rays(cone: Cone, s: Triple, z: Triple) -> Option<[Triple; 2]> {
    let rays = |cone: Cone, mut v: Triple| {
        let mut normal = [0.0; 3];
        cone.move_to_boundary(&mut v, &[1.0; 3]);
        cone.normal(&v, &mut normal);
        [v, normal].map(|v| v.map(|entry| entry / norm(&v)))
    };
    let [normal, ray] = rays(cone.dual(), z);
    let off = |v: Triple, ray: Triple| norm(&plus(v, -dot(v, ray), ray));
    let misfit = |&[ray, normal]: &[Triple; 2]| off(s, ray) + off(z, normal);
    let is_curved =
        |rays: &[Triple; 2]| misfit(rays).is_finite() && rays[0][0].min(rays[0][1]) > f64::MIN_POSITIVE.sqrt();
    [rays(cone, s), [ray, normal]].into_iter().filter(is_curved).min_by(|a, b| misfit(a).total_cmp(&misfit(b)))
}

/// The central pair with the same s − z = v. Its s minimises ½‖s − v‖² + μF(s), which Newton's method finds as μ falls.
fn central(barrier: impl Barrier, centre: Triple, s: &mut Triple, z: &mut Triple, mu: f64) -> Face {
    let v = plus(*s, -1.0, *z);
    let mut level = dot(v, v).max(mu);
    *s = centre.map(|entry| entry * level.sqrt());
    loop {
        for _ in 0..MOST_STEPS {
            let (shadow, terms) = barrier_terms(barrier, *s);
            let mut hessian = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
            terms.into_iter().for_each(|(direction, weight)| add_outer(&mut hessian, level * weight, direction));
            let descent = plus(plus(v, -1.0, *s), level, shadow);
            let Some(step) = Cholesky::new(hessian).map(|factor| factor.solve(descent)) else { break };
            let decrement = (dot(step, descent) / level).abs().sqrt();
            *s = plus(*s, if decrement > ROUGH { (1.0 + decrement).recip() } else { 1.0 }, step);
            if decrement < if level > mu { ROUGH } else { FINE } {
                break;
            }
        }
        if level <= mu {
            break;
        }
        level = mu.max(MU_FACTOR * level);
    }
    *z = plus(*s, -1.0, v);
    let terms = barrier_terms(barrier, *s).1.map(|(direction, weight)| RankOne::new(direction, mu * weight));
    Face { terms: terms.into_iter().filter(|term| term.weight > 0.0).collect(), margin: f64::INFINITY }
}

/// −∇F, and ∇²F as directions with their weights.
fn barrier_terms(barrier: impl Barrier, s: Triple) -> (Triple, [(Triple, f64); 5]) {
    let frame = barrier.frame(s);
    let [a, b, c, d] = frame.terms.map(|term| (frame.dual_back(term.gradient), term.weight));
    let shadow = [a, b, c, d].into_iter().fold([0.0; 3], |total, (gradient, weight)| plus(total, weight, gradient));
    let bend = frame.terms.iter().map(|term| term.weight * term.bend).sum();
    (shadow, [a, b, c, d, (frame.dual_back([0.0, 1.0, 0.0]), bend)])
}

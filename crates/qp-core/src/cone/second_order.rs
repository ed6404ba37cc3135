//! The second-order cone v₀ ≥ ‖v̄‖, with Nesterov and Todd's scaling (1997; the formulas are Vandenberghe's, 2010):
//!
//! ```text
//! u ∘ v = (uᵀv, u₀v̄ + v₀ū),      det v = vᵀJv,      J = diag(1, −I)
//! W⁻¹ = V² = η²(2wwᵀ − J),       λ = Vz = V⁻¹s
//! ```
//!
//! The rotated cone is the same cone after its first two entries are balanced and turned by 45°.

use std::f64::consts::FRAC_1_SQRT_2;

use super::{ConeBasis, Pair, Scaling, Violation, Workspace};
use crate::linalg::compensated;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// ‖v‖, to a rounding or two whatever its length and its size.
fn norm(v: &[f64]) -> f64 {
    let largest = v.iter().fold(0.0, |largest, entry| entry.abs().max(largest));
    // A power of two, so that scaling does not round.
    let scale = f64::from_bits(largest.max(f64::MIN_POSITIVE).to_bits() & f64::INFINITY.to_bits());
    let entries = v.iter().map(|entry| entry / scale);
    let square = match v.len() {
        0..8 => entries.map(|entry| entry * entry).sum(),
        _ => compensated::dot(entries.map(|entry| (entry * entry, 1.0))),
    };
    scale * square.abs().sqrt()
}

pub(super) fn violation(v: &[f64], is_rotated: bool) -> Violation {
    let (head, tail) = match is_rotated {
        true if v[0].min(v[1]) < 0.0 => return Violation::gross(-least_eigenvalue(v, true).min(v[0]).min(v[1])),
        true => ((2.0 * v[0]).sqrt() * v[1].sqrt(), norm(&v[2..])),
        false => (v[0], norm(&v[1..])),
    };
    Violation::new(tail - head, tail + head.abs())
}

pub(super) fn least_eigenvalue(v: &[f64], is_rotated: bool) -> f64 {
    match is_rotated {
        true => FRAC_1_SQRT_2 * (v[0] + v[1]) - norm(&v[2..]).hypot(FRAC_1_SQRT_2 * (v[0] - v[1])),
        false => v[0] - norm(&v[1..]),
    }
}

/// Moves one of the first entries, or scales all the others.
pub(super) fn move_to_boundary(v: &mut [f64], is_rotated: bool, units: &[f64]) {
    let (heads, tail) = v.split_at_mut(1 + usize::from(is_rotated));
    let (length, unit) = (norm(tail), units[heads.len()..].iter().copied().fold(0.0, f64::max));
    heads.iter_mut().for_each(|head| *head = head.max(0.0));
    let (radius, fitted) = match *heads {
        [a, b] => ((2.0 * a).sqrt() * b.sqrt(), [0.5 * length * (length / b), 0.5 * length * (length / a)]),
        _ => (heads[0], [length, f64::NAN]),
    };
    let mut best = (if length > 0.0 { (radius - length).abs() / unit } else { f64::INFINITY }, None);
    for (i, head) in heads.iter().enumerate() {
        let distance = (fitted[i] - head).abs() / units[i];
        best = if distance <= best.0 { (distance, Some(i)) } else { best };
    }
    match best.1 {
        Some(i) => heads[i] = fitted[i],
        None if length > 0.0 => tail.iter_mut().for_each(|entry| *entry *= radius / length),
        None => {}
    }
}

/// out = Jv
pub(super) fn reflect(v: &[f64], is_rotated: bool, out: &mut [f64]) {
    out.iter_mut().zip(v).for_each(|(out, entry)| *out = -entry);
    out[0] = v[0];
    if is_rotated {
        (out[0], out[1]) = (v[1], v[0]);
    }
}

#[derive(Debug)]
pub(super) struct SecondOrder {
    /// What the first entry of s, and that of z, is multiplied by before it is turned. The second is divided by it.
    balance: Option<[f64; 2]>,
    eta: f64,
    /// √det s and √det z.
    roots: [f64; 2],
    /// s and z over those roots, then w and λ.
    vectors: Vec<f64>,
}

/// Which of a pair a vector belongs with.
const PRIMAL: usize = 0;
const DUAL: usize = 1;

impl SecondOrder {
    pub fn new(entries: usize, is_rotated: bool) -> Self {
        Self { balance: is_rotated.then_some([1.0; 2]), eta: 1.0, roots: [1.0; 2], vectors: vec![0.0; 4 * entries] }
    }

    fn vector(&self, number: usize) -> &[f64] {
        let size = self.vectors.len() / 4;
        &self.vectors[number * size..][..size]
    }

    fn w(&self) -> &[f64] {
        self.vector(2)
    }

    fn lambda(&self) -> &[f64] {
        self.vector(3)
    }

    /// Takes a vector to the plain cone's coordinates.
    fn turn(balance: Option<[f64; 2]>, space: usize, v: &mut [f64]) {
        if let Some(balance) = balance {
            let (a, b) = (v[0] * balance[space], v[1] * balance[1 - space]);
            (v[0], v[1]) = (FRAC_1_SQRT_2 * (a + b), FRAC_1_SQRT_2 * (a - b));
        }
    }

    fn turn_back(&self, space: usize, v: &mut [f64]) {
        if let Some(balance) = self.balance {
            let (a, b) = (FRAC_1_SQRT_2 * (v[0] + v[1]), FRAC_1_SQRT_2 * (v[0] - v[1]));
            (v[0], v[1]) = (a * balance[1 - space], b * balance[space]);
        }
    }

    /// v = V⁻¹v for a primal vector, and v = Vv for a dual one.
    fn scale(&self, space: usize, v: &mut [f64]) {
        let (w, (sign, factor)) = (self.w(), if space == PRIMAL { (-1.0, self.eta.recip()) } else { (1.0, self.eta) });
        let along = sign * dot(&w[1..], &v[1..]);
        let amount = sign * (v[0] + along / (1.0 + w[0]));
        v[0] = factor * (w[0] * v[0] + along);
        v[1..].iter_mut().zip(&w[1..]).for_each(|(entry, w)| *entry = factor * (*entry + amount * w));
    }

    /// V⁻¹Δs and VΔz.
    fn scaled<'w>(&self, step: Pair<'_>, work: &'w mut [f64]) -> [&'w mut [f64]; 2] {
        let (ds, rest) = work.split_at_mut(step[0].len());
        let mut pair = [ds, &mut rest[..step[0].len()]];
        for (space, v) in pair.iter_mut().enumerate() {
            v.copy_from_slice(step[space]);
            Self::turn(self.balance, space, v);
            self.scale(space, v);
        }
        pair
    }

    /// Turns a target t into s⁻¹ ∘ t, which is V⁻¹u for the u with λ ∘ u = t.
    fn divide(&self, t: &mut [f64]) {
        let lambda = self.lambda();
        let head = (lambda[0] * t[0] - dot(&lambda[1..], &t[1..])) / (self.roots[0] * self.roots[1]);
        let inverse = lambda[0].recip();
        t[1..].iter_mut().zip(&lambda[1..]).for_each(|(entry, lambda)| *entry = (*entry - head * lambda) * inverse);
        t[0] = head;
        self.scale(PRIMAL, t);
        self.turn_back(DUAL, t);
    }

    /// Writes V, turned back, as the factor of W⁻¹.
    #[inline(always)]
    fn write_dense(&self, size: usize, basis: ConeBasis<'_>, work: &mut [f64]) -> bool {
        let (w, factor) = (&self.w()[..size], &mut work[..size * size]);
        let bend = (1.0 + w[0]).recip();
        for i in 0..size {
            for j in 0..size {
                let entry = if i == 0 || j == 0 { w[i + j] } else { f64::from(i == j) + bend * w[i] * w[j] };
                factor[i * size + j] = self.eta * entry;
            }
        }
        for j in (0..size).filter(|_| self.balance.is_some()) {
            let mut column = [factor[j], factor[size + j]];
            self.turn_back(PRIMAL, &mut column);
            [factor[j], factor[size + j]] = column;
        }
        basis.set_dense(size, factor)
    }
}

/// u = u ∘ v
fn multiply(u: &mut [f64], v: &[f64]) {
    let (head, product) = (u[0], dot(u, v));
    u.iter_mut().zip(v).for_each(|(u, &entry)| *u = head * entry + v[0] * *u);
    u[0] = product;
}

impl Scaling for SecondOrder {
    fn update(&mut self, point @ [s, z]: Pair<'_>, basis: ConeBasis<'_>, work: &mut Workspace) -> bool {
        let size = s.len();
        if let Some(balance) = &mut self.balance {
            let factor = (s[1] / s[0] * (z[0] / z[1])).sqrt().sqrt();
            *balance = [factor, factor.recip()];
        }
        for (space, unit) in self.vectors.chunks_exact_mut(size).take(2).enumerate() {
            let v = point[space];
            self.roots[space] = match self.balance {
                Some(_) => 2.0 * v[0] * v[1] - dot(&v[2..], &v[2..]),
                None => v[0] * v[0] - dot(&v[1..], &v[1..]),
            }
            .sqrt();
            let scale = self.roots[space].recip();
            unit.iter_mut().zip(v).for_each(|(unit, entry)| *unit = scale * entry);
            Self::turn(self.balance, space, unit);
        }
        let (pair, rest) = self.vectors.split_at_mut(2 * size);
        let ((s, z), (w, lambda)) = (pair.split_at(size), rest.split_at_mut(size));
        let (gamma, length) = ((0.5 + 0.5 * dot(s, z).max(1.0)).sqrt(), (self.roots[0] * self.roots[1]).sqrt());
        let (half, share) = (0.5 / gamma, length / (s[0] + z[0] + 2.0 * gamma));
        for i in 1..size {
            (w[i], lambda[i]) = (half * (s[i] - z[i]), share * ((gamma + z[0]) * s[i] + (gamma + s[0]) * z[i]));
        }
        (w[0], lambda[0]) = ((1.0 + dot(&w[1..], &w[1..])).sqrt(), length * gamma);
        self.eta = length / self.roots[DUAL];

        if !(s[0] > 0.0 && z[0] > 0.0) {
            false
        } else if basis.is_long() {
            let (mut mix, mut unmix) = ([[1.0, 0.0], [0.0, 1.0]], [[1.0, 0.0], [0.0, 1.0]]);
            mix.iter_mut().for_each(|column| self.turn_back(PRIMAL, column));
            unmix.iter_mut().for_each(|column| Self::turn(self.balance, PRIMAL, column));
            basis.set_long(self.eta, self.w(), mix, unmix)
        } else if size == 3 {
            // By far the most common size gets unrolled loops.
            self.write_dense(3, basis, &mut work.numbers)
        } else {
            self.write_dense(size, basis, &mut work.numbers)
        }
    }

    fn corrector(&self, mu: f64, step: Pair<'_>, share: f64, out: &mut [f64], work: &mut Workspace) {
        let [ds, dz] = self.scaled(step, &mut work.numbers);
        multiply(ds, dz);
        out.iter_mut().zip(ds).for_each(|(out, product)| *out = -share * *product);
        out[0] += mu;
        self.divide(out);
    }

    fn add_centrality_correction(
        &self,
        step: Pair<'_>,
        lengths: [f64; 2],
        [low, high]: [f64; 2],
        out: &mut [f64],
        work: &mut Workspace,
    ) {
        let mut pair = self.scaled(step, &mut work.numbers);
        for (v, length) in pair.iter_mut().zip(lengths) {
            v.iter_mut().zip(self.lambda()).for_each(|(entry, lambda)| *entry = lambda + length * *entry);
        }
        let [product, z] = pair;
        multiply(product, z);
        let radius = dot(&product[1..], &product[1..]).sqrt();
        let [up, down] =
            [product[0] + radius, product[0] - radius].map(|value| (value.max(low).min(high) - value).max(-high));
        if up != 0.0 || down != 0.0 {
            let factor = if radius > 0.0 { 0.5 * (up - down) / radius } else { 0.0 };
            product.iter_mut().for_each(|entry| *entry *= factor);
            product[0] = 0.5 * (up + down);
            self.divide(product);
            out.iter_mut().zip(product).for_each(|(out, correction)| *out += *correction);
        }
    }

    /// The rotation of hyperbolas that takes the point to e takes the step to ρ, and e + αρ leaves at ρ's least eigenvalue.
    fn max_step(&mut self, step: Pair<'_>, limits: [f64; 2], work: &mut Workspace) -> [f64; 2] {
        [PRIMAL, DUAL].map(|space| {
            let (v, d) = (self.vector(space), &mut work.numbers[..step[space].len()]);
            d.copy_from_slice(step[space]);
            Self::turn(self.balance, space, d);
            let head = v[0] * d[0] - dot(&v[1..], &d[1..]);
            let amount = (head + d[0]) / (v[0] + 1.0);
            let square: f64 = d[1..].iter().zip(&v[1..]).map(|(d, v)| (d - amount * v).powi(2)).sum();
            let rate = square.sqrt() - head;
            if rate * limits[space] > self.roots[space] { self.roots[space] / rate } else { limits[space] }
        })
    }
}

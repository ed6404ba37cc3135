//! Random points of every cone and of its dual, for planting answers.

use std::f64::consts::SQRT_2;
use std::ops::Range;

use fastrand::Rng;
use qp_core::Cone;

use crate::planted::{dot, whole};

/// A point of a curved boundary is rounded into its cone, to a multiple of this. Sums of such numbers are exact.
const GRID: f64 = 1.0 / (1_u64 << 34) as f64;

/// The names of the cones that [`cone`] makes.
pub const SORTS: [&str; 7] =
    ["second-order", "rotated", "exponential", "dual exponential", "power", "dual power", "semidefinite"];

/// A point of a cone, and a point of the dual cone that is orthogonal to it.
pub type Pair = [Vec<f64>; 2];

pub fn positive(rng: &mut Rng) -> f64 {
    f64::from(rng.u8(1..5))
}

/// One of the cones, with its size.
pub fn cone(rng: &mut Rng, sort: usize) -> (Cone, usize) {
    let alpha = [0.5, 0.25, 0.75, 0.0625, 0.875][rng.usize(..5)];
    let size = if rng.u8(..6) == 0 { rng.usize(10..50) } else { rng.usize(2..7) };
    match sort {
        0 => (Cone::SecondOrder, size),
        1 => (Cone::RotatedSecondOrder, size + 1),
        2 => (Cone::Exponential, 3),
        3 => (Cone::DualExponential, 3),
        4 => (Cone::Power(alpha), 3),
        5 => (Cone::DualPower(alpha), 3),
        _ => (Cone::Semidefinite, positions(if size < 10 { size.min(4) } else { 4 + size / 10 }).count()),
    }
}

/// A point inside the cone, whose first entry is a power of two.
pub fn interior(rng: &mut Rng, cone: Cone, size: usize) -> Vec<f64> {
    let (mut v, small) = (whole(rng, size, 0.8), f64::from(rng.i8(-2..=2)));
    let head = (dot(&v, &v).sqrt() as u32 + 1).next_power_of_two().into();
    match cone {
        Cone::SecondOrder => v[0] = head,
        Cone::RotatedSecondOrder => v[..2].fill(head),
        Cone::Semidefinite => {
            positions(order(size)).zip(&mut v).filter(|((i, j), _)| i == j).for_each(|(_, v)| *v = head)
        }
        Cone::Exponential => v = vec![8.0, 1.0, small],
        Cone::DualExponential => v = vec![4.0, small, -1.0],
        _ => v = vec![4.0, 2.0 + positive(rng), small],
    }
    v
}

/// A pair on the curved parts of both boundaries. If `simple`, no entry needs rounding.
pub fn curved(rng: &mut Rng, cone: Cone, size: usize, simple: bool) -> Pair {
    let up = |value: f64| (value / GRID).ceil() * GRID + if simple { 0.0 } else { GRID };
    let mut tail = Vec::from_iter((2..size).map(|_| f64::from(rng.i8(-2..=2))));
    let (square, sign) = (dot(&tail, &tail), if rng.bool() { 1.0 } else { -1.0 });
    let opposite = |v: &[f64]| Vec::from_iter(v.iter().map(|entry| -entry));
    let pair = match cone {
        Cone::SecondOrder => {
            tail.push(sign * (1.0 - square) / 2.0);
            let head = vec![(1.0 + square) / 2.0];
            [[&head[..], &tail].concat(), [head, opposite(&tail)].concat()]
        }
        Cone::RotatedSecondOrder => {
            [[&[2.0, square / 4.0], &tail[..]].concat(), [vec![square / 4.0, 2.0], opposite(&tail)].concat()]
        }
        Cone::Exponential => {
            let r = if simple { 0.0 } else { f64::from(rng.i8(-12..=12)) / 4.0 };
            [vec![up(r.exp()), 1.0, r], vec![up((-r).exp()), r - 1.0, -1.0]]
        }
        Cone::Power(alpha) => {
            let ratio = if simple { 1.0 } else { 2_f64.powi(rng.i32(-4..=4)) };
            let (u, v) = (ratio.powf(1.0 - alpha), ratio.powf(-alpha));
            [vec![up(u), up(v), sign], vec![up(alpha / u), up((1.0 - alpha) / v), -sign]]
        }
        Cone::Semidefinite if simple => exact_matrices(rng, order(size)),
        Cone::Semidefinite => {
            let rank = rng.usize(1..order(size));
            matrices(rng, order(size), [0..rank, rank..order(size)])
        }
        _ => return swapped(curved(rng, cone.dual(), size, simple)),
    };
    pair.map(|v| scaled(&v, positive(rng)))
}

/// A pair on a flat face or an edge. The plain second-order cone has neither.
pub fn flat(rng: &mut Rng, cone: Cone, size: usize) -> Pair {
    let [a, b, c] = [(); 3].map(|()| positive(rng));
    let padded = |head: &[f64]| [head, &vec![0.0; size - head.len()]].concat();
    match (cone, rng.u8(..3)) {
        (Cone::SecondOrder, _) => curved(rng, cone, size, true),
        (Cone::Semidefinite, _) => {
            let rank = rng.usize(..order(size));
            matrices(rng, order(size), [0..rank, rank + 1..order(size)])
        }
        (Cone::DualExponential, _) => swapped(flat(rng, cone.dual(), size)),
        (Cone::Exponential, 0) => [vec![a, 0.0, -b], vec![0.0, c, 0.0]],
        (Cone::Exponential, 1) => [vec![0.0, 0.0, -a], vec![b, c, 0.0]],
        (_, 0) => [padded(&[0.0, a]), padded(&[b])],
        _ => [padded(&[a]), padded(&[0.0, b])],
    }
}

/// The row and the column of each entry of a packed matrix.
fn positions(order: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..order).flat_map(|i| (0..=i).map(move |j| (i, j)))
}

fn order(size: usize) -> usize {
    (2 * size).isqrt()
}

/// Two matrices, each spanned by its own columns of one reflection.
fn matrices(rng: &mut Rng, order: usize, spans: [Range<usize>; 2]) -> Pair {
    let v = Vec::from_iter((0..order).map(|i| f64::from(rng.i8(-2..=2)) + if i == 0 { 3.0 } else { 0.0 }));
    let reflection = |i: usize, k: usize| f64::from(i == k) - 2.0 * v[i] * v[k] / dot(&v, &v);
    spans.map(|span| {
        let weights = Vec::from_iter(span.map(|k| (k, positive(rng))));
        let entry = |(i, j): (usize, usize)| {
            let entry: f64 = weights.iter().map(|&(k, weight)| weight * reflection(i, k) * reflection(j, k)).sum();
            let packed = if i == j { entry + order as f64 * GRID } else { entry * SQRT_2 };
            (packed / GRID).round() * GRID
        };
        positions(order).map(entry).collect()
    })
}

/// Blocks of order 2 from the vectors (a, √2 b) and (√2 b, −a), whose packed entries are whole numbers.
fn exact_matrices(rng: &mut Rng, order: usize) -> Pair {
    let (mut rows, mut pair) = (Vec::from_iter(0..order), [(); 2].map(|()| vec![0.0; positions(order).count()]));
    rng.shuffle(&mut rows);
    let place = |i: usize, j: usize| positions(i.max(j)).count() + i.min(j);
    for block in rows.chunks(2) {
        let (a, b) = (positive(rng), f64::from(rng.i8(-2..=2)));
        let &[i, j] = block else {
            pair[rng.usize(..2)][place(block[0], block[0])] = a;
            continue;
        };
        for (matrix, [i, j], sign) in [(0, [i, j], 1.0), (1, [j, i], -1.0)] {
            let entries = [(place(i, i), a * a), (place(i, j), sign * 2.0 * a * b), (place(j, j), 2.0 * b * b)];
            entries.into_iter().for_each(|(place, entry)| pair[matrix][place] = entry);
        }
    }
    pair
}

fn swapped([s, z]: Pair) -> Pair {
    [z, s]
}

pub fn scaled(v: &[f64], factor: f64) -> Vec<f64> {
    v.iter().map(|entry| factor * entry).collect()
}

/// A unit within so many powers of two of 1. A solver may be blind to those, so it has a small odd factor too.
pub fn unit(rng: &mut Rng, spread: i32) -> f64 {
    2_f64.powi(rng.i32(-spread..=spread)) * if spread > 0 { [1.0, 0.75, 1.25, 0.875][rng.usize(..4)] } else { 1.0 }
}

/// Units for a cone's entries, in which it is the same set. Where it has a product, one factor gains what the other loses.
pub fn cone_units(rng: &mut Rng, cone: Cone, size: usize, spread: i32) -> Vec<f64> {
    let (mut units, stretch) = (vec![unit(rng, spread); size], f64::from(16 * rng.i32(-1..=1) * spread.signum()));
    let alpha = match cone {
        Cone::RotatedSecondOrder => 0.5,
        Cone::Power(alpha) | Cone::DualPower(alpha) => alpha,
        Cone::Semidefinite => {
            let rows = Vec::from_iter((0..order(size)).map(|_| unit(rng, spread / 2)));
            return positions(rows.len()).map(|(i, j)| rows[i] * rows[j]).collect();
        }
        _ => return units,
    };
    units[0] *= (stretch * (1.0 - alpha)).exp2();
    units[1] /= (stretch * alpha).exp2();
    units
}

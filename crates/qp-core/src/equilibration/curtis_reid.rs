//! Curtis and Reid's scaling (1972): a unit uⱼ for each variable and ρᵢ for each row that
//!
//! ```text
//! minimise Σ log²(|aᵢⱼ| uⱼ / ρᵢ) over the entries of A.
//! ```
//!
//! A few passes only approach that minimum, so the result depends on their start. The start is therefore
//! taken from the costs and the sides, never from the units that the problem was written in. Every step works on whole
//! logarithms or on their differences, so the result follows a change of units by powers of two exactly.

use super::logarithm::{BIT, logarithm, mean, tamed};
use crate::linalg::vector::{add_scaled, sum, update};
use crate::linalg::{Real, Scalar};
use crate::problem::Qp;

/// About this many entries of a dense row or column are read, or up to twice as many.
const SAMPLED_ENTRIES: u32 = 64;
/// The objective's unit is the mean over this many costs, those nearest to a side.
const SAMPLED_COSTS: usize = 64;
/// Passes over the rows and then the variables, in which each takes the mean of its entries. An entry counts as at
/// least 1/32 of that mean, so that near-zeros do not rule the units.
const PASSES: usize = 2;
const TINY: i32 = -5 * BIT;
/// The start's error grows with each entry that it crosses. Past this many, conjugate gradients take that drift out,
/// until the mean unit is off by about a tenth of a bit.
const SHALLOW: usize = 6;
const CONVERGED: f64 = 0.01 * (BIT * BIT) as f64;
const MOST_STEPS: usize = 1000;
/// A cone's side that is this far below its largest is mostly the rounding of a zero, and suggests no unit.
const ROUNDING: i32 = -26 * BIT;

/// A unit that is not known yet.
const UNKNOWN: i32 = i32::MIN;

/// The graph whose nodes are the variables and then the rows, and whose edges are the entries of A.
#[derive(Clone, Debug, Default)]
pub(super) struct CurtisReid {
    /// The logarithm of each node's unit.
    pub units: Vec<i32>,
    /// The logarithm of each node's least side, unless that is zero or infinite.
    sides: Vec<Option<i32>>,
    degrees: Vec<u32>,
    starts: Vec<usize>,
    /// A neighbour, and by how much this node's unit should exceed that neighbour's.
    edges: Vec<(u32, i32)>,
    /// The nodes in the order reached, and how many edges from a known unit each one is.
    queue: Vec<u32>,
    depths: Vec<u32>,
    work: Vec<f64>,
}

impl CurtisReid {
    /// `diagonal` is that of P.
    pub fn fit<T: Scalar>(&mut self, qp: &Qp<'_, T>, diagonal: &[T]) {
        self.read(qp);
        self.read_sides(qp);
        self.start(qp, diagonal);
        let deepest = self.depths.iter().copied().max().unwrap_or(0) as usize;
        if deepest > SHALLOW {
            self.conjugate_gradients((2 * deepest).min(MOST_STEPS));
        }
        let n = qp.variable_count();
        for _ in 0..PASSES {
            for k in (n..self.units.len()).chain(0..n) {
                // A variable's unit rises as its entries shrink, and a row's falls.
                let sign = if k < n { -1 } else { 1 };
                let entries = self.suggestions(k).map(|unit| (sign * (unit - self.units[k])).max(TINY));
                self.units[k] += sign * mean(entries).unwrap_or(0);
            }
        }
    }

    fn read<T: Scalar>(&mut self, qp: &Qp<'_, T>) {
        let (n, Self { starts, edges, degrees, .. }) = (qp.variable_count(), self);
        degrees.clear();
        degrees.resize(qp.lower.len(), 0);
        qp.rows.visit(|i, j, a| [j, n + i].into_iter().for_each(|k| degrees[k] += u32::from(a != T::zero())));
        // A mean needs no more than a sample, so where a long row meets a long column only every so many are read.
        let is_long = |&degree: &u32| degree >= 2 * SAMPLED_ENTRIES;
        let is_sampled = degrees[..n].iter().any(is_long) && degrees[n..].iter().any(is_long);
        let is_read = |i: usize, j: usize, a: T| {
            let spacing = || (degrees[j].min(degrees[n + i]) / SAMPLED_ENTRIES).max(1).ilog2();
            a != T::zero() && (!is_sampled || (i + j).trailing_zeros() >= spacing())
        };
        starts.clear();
        starts.extend([0, 0].iter().chain(&*degrees).map(|&degree| degree as usize));
        if is_sampled {
            starts.fill(0);
            qp.rows
                .visit(|i, j, a| [j, n + i].into_iter().for_each(|k| starts[k + 2] += usize::from(is_read(i, j, a))));
        }
        (2..starts.len()).for_each(|k| starts[k] += starts[k - 1]);
        // A stored zero may become an entry later, and a kept solver must not allocate then.
        edges.clear();
        edges.reserve_exact(2 * qp.blocks().filter_map(|(_, block)| block.stored()).sum::<usize>());
        edges.resize(starts[starts.len() - 1], (0, 0));
        qp.rows.visit(
            #[inline(always)]
            |i, j, a| {
                if is_read(i, j, a) {
                    for (k, edge) in [(j, ((n + i) as u32, -logarithm(a))), (n + i, (j as u32, logarithm(a)))] {
                        edges[starts[k + 1]] = edge;
                        starts[k + 1] += 1;
                    }
                }
            },
        );
    }

    fn read_sides<T: Scalar>(&mut self, qp: &Qp<'_, T>) {
        let mut sides = std::mem::take(&mut self.sides);
        sides.clear();
        sides.extend(
            qp.lower.iter().zip(&qp.upper).map(|(&lower, &upper)| [lower, upper].into_iter().filter_map(known).min()),
        );
        for block in qp.layout.cones.iter() {
            // The row that defines a variable of the cone, and its side as a value of that variable.
            let defined = |sides: &[Option<i32>], j: usize| match *self.edges(j) {
                [(row, step)] => Some((row as usize, sides[row as usize]? + step)),
                _ => None,
            };
            let Some(largest) = block.span.clone().filter_map(|j| Some(defined(&sides, j)?.1)).max() else { continue };
            for j in block.span.clone() {
                if let Some((row, _)) = defined(&sides, j).filter(|&(_, side)| side < largest + ROUNDING) {
                    sides[row] = None;
                }
            }
        }
        self.sides = sides;
    }

    #[inline(always)]
    fn edges(&self, k: usize) -> &[(u32, i32)] {
        &self.edges[self.starts[k]..self.starts[k + 1]]
    }

    pub fn is_isolated(&self, k: usize) -> bool {
        self.edges(k).is_empty()
    }

    /// The unit that each known neighbour suggests for a node.
    #[inline(always)]
    fn suggestions(&self, k: usize) -> impl Iterator<Item = i32> {
        let known = self.edges(k).iter().map(|&(other, step)| (self.units[other as usize], step));
        known.filter(|&(unit, _)| unit != UNKNOWN).map(|(unit, step)| unit + step)
    }

    /// A row's side is its first unit, and a variable's is the move that costs one unit of the objective. Bounds come
    /// last, since a huge one often stands for none.
    fn start<T: Scalar>(&mut self, qp: &Qp<'_, T>, diagonal: &[T]) {
        let (n, size) = (qp.variable_count(), qp.lower.len());
        let row_side = |graph: &Self, k: usize| graph.sides[k].filter(|_| k >= n && !graph.is_isolated(k));
        // A variable's cost is a coefficient times a power of the variable.
        let cost = |j: usize| known(*diagonal.get(j)?).map(|p| (p, 2)).or_else(|| Some((known(qp.linear[j])?, 1)));

        let mut near = |anchor: &dyn Fn(&Self, usize) -> Option<i32>| {
            self.anchor(size, anchor);
            let mut costs = 0;
            self.spread(0, |k| {
                costs += usize::from(cost(k).is_some());
                costs < SAMPLED_COSTS
            });
            let reached = (0..n).filter(|&j| self.units[j] != UNKNOWN);
            mean(reached.filter_map(|j| cost(j).map(|(factor, power)| factor + power * self.units[j])))
        };
        let objective = near(&row_side)
            .or_else(|| mean((0..n).filter_map(|j| Some(2 * known(qp.linear[j])? - known(diagonal[j])?))))
            .or_else(|| near(&|graph, k| graph.sides[k].filter(|_| k < n)))
            .or_else(|| (0..n).find_map(|j| known(diagonal[j])))
            .unwrap_or(0);

        let by_cost = |k: usize| cost(k).map(|(factor, power)| i32::div_euclid(objective - factor, power));
        self.anchor(size, &|graph, k| by_cost(k).or_else(|| row_side(graph, k)));
        self.spread(0, |_| true);
        for may_guess in [false, true] {
            for k in 0..size {
                if self.units[k] == UNKNOWN && (may_guess || self.sides[k].is_some()) {
                    (self.units[k], self.depths[k]) = (self.sides[k].unwrap_or(0), 1);
                    self.queue.push(k as u32);
                    self.spread(self.queue.len() - 1, |_| true);
                }
            }
        }
    }

    /// Forgets all units, and sets those that `anchor` knows.
    fn anchor(&mut self, size: usize, anchor: &dyn Fn(&Self, usize) -> Option<i32>) {
        self.units.resize(size, UNKNOWN);
        self.depths.resize(size, 0);
        self.queue.clear();
        self.queue.reserve(size);
        self.work.clear();
        self.work.reserve(5 * size);
        for k in 0..size {
            let unit = anchor(self, k);
            (self.units[k], self.depths[k]) = (unit.map_or(UNKNOWN, tamed), u32::from(unit.is_some()));
            self.queue.extend(unit.map(|_| k as u32));
        }
    }

    /// A breadth-first search from place `next` of the queue, in which each node takes the mean of its suggestions.
    fn spread(&mut self, mut next: usize, mut goes_on: impl FnMut(usize) -> bool) {
        while let Some(k) = self.queue.get(next).map(|&k| k as usize) {
            if self.units[k] == UNKNOWN {
                self.units[k] = mean(self.suggestions(k)).map_or(0, tamed);
            }
            if !goes_on(k) {
                return;
            }
            if self.queue.len() < self.units.len() {
                for &(other, _) in &self.edges[self.starts[k]..self.starts[k + 1]] {
                    if self.depths[other as usize] == 0 {
                        self.depths[other as usize] = self.depths[k] + 1;
                        self.queue.push(other);
                    }
                }
            }
            next += 1;
        }
    }

    /// The normal equations are the graph's Laplacian, and its degrees are the preconditioner.
    fn conjugate_gradients(&mut self, steps: usize) {
        let (size, mut work) = (self.units.len(), std::mem::take(&mut self.work));
        work.resize(5 * size, 0.0);
        let mut parts = work.chunks_exact_mut(size.max(1));
        let [change, residual, direction, image, weights] = [(); 5].map(|()| parts.next().unwrap_or_default());
        for k in 0..size {
            residual[k] = self.suggestions(k).map(|unit| i64::from(unit - self.units[k])).sum::<i64>() as f64;
            weights[k] = (self.edges(k).len().max(1) as f64).recip();
        }
        let mut last_energy = f64::INFINITY;
        for _ in 0..steps {
            let energy = sum([residual, weights], |[r, weight]| r * weight * r);
            if energy <= CONVERGED * self.edges.len() as f64 {
                break;
            }
            let kept = energy / std::mem::replace(&mut last_energy, energy);
            update(direction, [residual, weights], |direction, [r, weight]| r * weight + kept * direction);
            for (k, image) in image.iter_mut().enumerate() {
                let own = direction[k] * self.edges(k).len() as f64;
                *image = self.edges(k).iter().fold(own, |total, &(other, _)| total - direction[other as usize]);
            }
            let length = energy / sum([direction, image], |[direction, image]| direction * image);
            add_scaled(change, length, direction);
            add_scaled(residual, -length, image);
        }
        self.units.iter_mut().zip(&*change).for_each(|(unit, &change)| *unit = unit.saturating_add(change as i32));
        self.work = work;
    }
}

fn known<T: Scalar>(value: T) -> Option<i32> {
    (value != T::zero() && value.is_finite()).then(|| logarithm(value))
}

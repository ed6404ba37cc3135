//! The nucleus of the linearised KKT conditions, factored by a back end of the solver. It leaves out the held variables,
//! the idle rows and the singletons.
//!
//! ```text
//! K = [ H + diag(weights)          Jᵀ         ]
//!     [        J           −diag(1/weights)   ]
//! ```
//!
//! K may be singular. The factor is that of a regularised K, and iterative refinement corrects towards the true one.

mod null_vector;

use std::ops::Range;
use std::sync::Arc;

pub(super) use null_vector::NullVector;

use super::activity::Activity;
use super::units::Units;
use crate::cone::RankOne;
use crate::equilibration::Scaling;
use crate::error::Error;
use crate::kkt::{self, NewtonSystem};
use crate::linalg::vector::{add_scaled, largest_weighted, peak, update, zeros};
use crate::linalg::{Matrix, Selection};
use crate::method::interior_point::RegularisedSystem;
use crate::problem::{Layout, Qp, Rows};
use crate::settings::{Deadline, Settings};

/// In natural units. Its own error and the rounding that it lets in are then equal, and one refinement removes both.
const REGULARISATION: f64 = 1e-8;
/// A solve is refined until its residual is under this share of its terms, in at most so many rounds.
const ROUNDING: f64 = 4e-15;
const ROUNDS: usize = 4;
/// A solution this many times as long as its right-hand side, or as its shorter part, is corrected until a correction is
/// under the second share.
const LONG_SOLUTION: f64 = 1e3;
const SMALL_CORRECTION: f64 = 1e-10;
/// A Δx of zero has no relative error, so it counts as at least this share of the right-hand side.
const SHORTEST: f64 = 1e-3;
/// A cone's term joins H if it has at most these entries and this weight in natural units. Otherwise it is a row.
const SHORT_TERM: usize = 3;
const LIGHT_TERM: f64 = 1e2;

pub(super) struct Nucleus {
    /// Those of the nucleus. Some terms of cones are further rows of K.
    pub variables: Selection,
    pub rows: Vec<usize>,

    system: Box<dyn NewtonSystem>,
    kkt: RegularisedSystem<f64>,
    scaling: Scaling<f64>,
    /// What makes each entry of a right-hand side a pure number. An entry of a solution is divided by it.
    pub scales: Vec<f64>,
    /// Jᵀy of the last product.
    jty: Vec<f64>,
}

impl Nucleus {
    /// `qp` holds H and J, as copies.
    pub fn new(
        qp: &Qp<'_>,
        is_in_nucleus: &[bool],
        activity: &Activity,
        units: &Units,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let (n, weights) = (qp.variable_count(), &activity.weights);
        let variables = Selection::new(is_in_nucleus[..n].iter().copied());
        let width = variables.kept.len();
        let joins_h =
            |term: &&RankOne| term.direction.len() <= SHORT_TERM && term.weight <= LIGHT_TERM * units.curvature;
        let light = Vec::from_iter(activity.terms.iter().filter(joins_h));
        let row_terms = Vec::from_iter(activity.terms.iter().filter(|term| !joins_h(term)));
        let free_part = |term: &RankOne| {
            Vec::from_iter(term.direction.iter().filter_map(|&(j, entry)| Some((variables.place(j)?, entry))))
        };

        let mut quadratic = qp.quadratic.select(&variables, &variables);
        if !light.is_empty() {
            let mut upper = Vec::new();
            quadratic.visit_upper(|i, j, value| upper.push((i, j, value)));
            for (entries, weight) in light.into_iter().map(|term| (free_part(term), term.weight)) {
                for (k, &(j, b)) in entries.iter().enumerate() {
                    upper.extend(entries[..=k].iter().map(|&(i, a)| (i.min(j), i.max(j), weight * a * b)));
                }
            }
            quadratic = Matrix::compress(width, width, upper).mirrored();
        }
        let (mut rows, mut blocks) = (Vec::with_capacity(qp.row_count()), Vec::new());
        for (span, block) in qp.blocks() {
            let (kept, first) = (Selection::new(span.clone().map(|i| is_in_nucleus[n + i])), rows.len());
            rows.extend(kept.kept.iter().map(|i| span.start + i));
            if rows.len() > first {
                blocks.push((first..rows.len(), block.select(&kept, &variables)));
            }
        }
        if !row_terms.is_empty() {
            let entries = row_terms.iter().enumerate();
            let entries = entries.flat_map(|(i, term)| free_part(term).into_iter().map(move |(j, a)| (i, j, a)));
            blocks.push((
                rows.len()..rows.len() + row_terms.len(),
                Matrix::compress(row_terms.len(), width, entries.collect()),
            ));
        }

        // Each unknown's diagonal entry and its scale, with which that entry is under 1 and the typical one of H is 1.
        let root = units.curvature.sqrt();
        let of_variables = variables.kept.iter().map(|&j| (weights[j], units.values[j] / root));
        let of_rows = rows.iter().map(|&i| (weights[n + i].recip(), root / units.values[n + i]));
        let of_terms = row_terms.iter().map(|term| (term.weight.recip(), root));
        let (diagonal, mut scales): (Vec<_>, Vec<_>) = of_variables.chain(of_rows).chain(of_terms).unzip();
        // The dense back end eliminates the inequalities first, which suits only rows of little weight.
        let is_light = |(&diagonal, &scale): (&f64, &f64)| diagonal * scale * scale > LIGHT_TERM.recip();
        let upper = Vec::from_iter(diagonal.iter().zip(&scales).map(is_light).map(f64::from));
        update(&mut scales, [&diagonal], |scale, [entry]| scale / (1.0 + entry * scale * scale).sqrt());
        let mut scaling = Scaling { units: scales.clone(), inverses: scales.clone(), curvature: 1.0 };
        update(&mut scaling.inverses[..width], [], |scale, []| scale.recip());
        update(&mut scaling.units[width..], [], |scale, []| scale.recip());

        let layout = Layout {
            variables: width,
            blocks: blocks.iter().map(|(span, _)| span.clone()).collect(),
            ..Layout::default()
        };
        let mut kkt = RegularisedSystem::new(&layout);
        kkt.diagonal = diagonal;
        let (linear, lower, layout) = (zeros(width), zeros(upper.len()), Arc::new(layout));
        let matrices =
            Qp { quadratic, linear, constant: 0.0, rows: Rows { columns: width, blocks }, lower, upper, layout };
        let mut system = kkt::built_in(&matrices, settings, &Deadline::default())?;
        if !kkt.factor(system.as_mut(), &scaling, [REGULARISATION; 2]) {
            return Err(Error::NoDerivative { cause: "the linearised KKT conditions could not be factored" });
        }
        Ok(Self { variables, rows, system, kkt, scaling, scales, jty: matrices.linear })
    }

    /// The size of a right-hand side.
    pub fn size(&self, rhs: &[f64]) -> f64 {
        largest_weighted(rhs, &self.scales[..rhs.len()])
    }

    /// The size of a solution.
    fn length(&self, solution: &[f64]) -> f64 {
        self.lengths(solution).into_iter().fold(0.0, f64::max)
    }

    /// Those of its Δx and its Δy.
    fn lengths(&self, solution: &[f64]) -> [f64; 2] {
        self.parts()
            .map(|part| peak([&solution[part.clone()], &self.scales[part]], |[entry, scale]| entry.abs() / scale))
    }

    /// The places of the variables, and of the rows.
    pub fn parts(&self) -> [Range<usize>; 2] {
        [0..self.variables.kept.len(), self.variables.kept.len()..self.scales.len()]
    }

    /// Kv.
    pub fn product(&mut self, v: &[f64]) -> Vec<f64> {
        let (mut image, (x, y)) = (zeros(v.len()), v.split_at(self.jty.len()));
        let ((top, bottom), (dx, dz)) = (image.split_at_mut(x.len()), self.kkt.diagonal.split_at(x.len()));
        self.system.multiply(x, y, top, bottom, &mut self.jty);
        update(top, [&self.jty, dx, x], |hx, [jty, weight, x]| hx + jty + weight * x);
        update(bottom, [dz, y], |jx, [compliance, y]| jx - compliance * y);
        image
    }

    /// K⁻¹ `rhs`, to the rounding of its terms, or to a residual of the size `enough`.
    pub fn solve(&mut self, rhs: &[f64], enough: f64) -> Vec<f64> {
        self.solve_within(rhs, [enough; 2])
    }

    /// The same, with a size for the variables' residual and one for the rows'.
    fn solve_within(&mut self, rhs: &[f64], enough: [f64; 2]) -> Vec<f64> {
        let mut solution = rhs.to_vec();
        self.system.solve(&mut solution);
        let allowed = enough.map(|enough| enough.max(ROUNDING * self.size(rhs)));
        for _ in 0..ROUNDS {
            let [before, after] = self.kkt.refine(self.system.as_mut(), &self.scaling, allowed, rhs, &mut solution);
            let is_rounding = (0..2).all(|part| after[part] * allowed[part] <= ROUNDING * self.length(&solution));
            let [before, after] = [before, after].map(|[top, bottom]| top.max(bottom));
            if after <= 1.0 || after > 0.5 * before || is_rounding {
                break;
            }
        }
        solution
    }

    /// Residuals do not bound the error of a solution that is far longer than its right-hand side, nor that of a Δx or a Δy
    /// that the other dwarfs. This corrects such a solution by solves of the residual alone, and estimates the relative
    /// error of its Δx. `size` is that of the right-hand side.
    pub fn correct(&mut self, rhs: &[f64], size: f64, solution: &mut [f64]) -> f64 {
        let (lengths, mut error) = (self.lengths(solution), 0.0);
        let least = lengths.into_iter().filter(|&length| length > 0.0).fold(size, f64::min);
        for _ in 0..if lengths[0].max(lengths[1]) > LONG_SOLUTION * least { ROUNDS } else { 0 } {
            let mut residual = self.product(solution);
            update(&mut residual, [rhs], |image, [rhs]| rhs - image);
            let correction = self.solve(&residual, 0.0);
            add_scaled(solution, 1.0, &correction);
            let [change, whole] = [&correction[..], solution].map(|v| self.lengths(v)[0]);
            error = (change / whole.max(SHORTEST * size)).max(f64::EPSILON * whole / size);
            if change <= (SMALL_CORRECTION * whole).max(f64::EPSILON * SHORTEST * size) {
                break;
            }
        }
        error
    }

    /// Takes the part that no solution can meet out of a right-hand side.
    pub fn make_consistent(&mut self, rhs: &mut Vec<f64>) {
        // The first pass leaves the rounding of a huge solution.
        for _ in 0..2 {
            self.system.solve(rhs);
            *rhs = self.product(rhs);
        }
    }
}

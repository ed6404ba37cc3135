//! Lifting a stated problem to the standard form: smooth functions, linear rows, and runs of variables in cones.
//!
//! The stated variables and rows keep their numbers, and hidden ones follow them. For each x, the least objective that
//! the hidden variables allow is the stated one, and they can meet their constraints exactly when x is feasible. So a
//! proof for the lifted problem is one for the stated problem. That makes this file part of what a reader must trust.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::expansion::expands_exactly;
use super::inside::{cone_entries, move_inside};
use super::lifted::{ConeCopy, Lifted};
use super::{ConvexProblem, CurvedRow, Functions};
use crate::cone::Cone;
use crate::error::{Error, Flaw};
use crate::function::{Affine, Convex, Function};
use crate::linalg::Matrix;
use crate::problem::{INFINITE_SIDE, Origin, Place, Qp};

pub(super) const FREE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// The lifted problem as it grows.
pub(super) struct Lifting<'s> {
    stated: &'s Qp<'s>,
    /// The lower and the upper sides.
    bounds: [Vec<f64>; 2],
    sides: [Vec<f64>; 2],
    /// All but those of the stated linear rows.
    entries: Vec<(usize, usize, f64)>,
    cones: Vec<(Cone, Range<usize>)>,
    is_in_cone: Vec<bool>,
    copies: Vec<ConeCopy>,
    functions: Functions,
    first_domain_row: Option<usize>,
    /// The part of the stated problem that is being lifted, and the one for which each hidden place was made.
    owner: Place,
    origin: Origin,
    /// The first finite side that would count as infinite, and its owner.
    huge_side: Option<(f64, Place)>,
    /// A point of the stated problem if one was given, followed by the best values of the hidden variables there.
    pub point: Option<Vec<f64>>,
}

impl<'s> Lifting<'s> {
    pub fn of(stated: &'s Qp<'s>, functions: &Functions, x: Option<&[f64]>) -> Self {
        let mut lifting = Self {
            stated,
            bounds: [stated.lower(), stated.upper()].map(<[f64]>::to_vec),
            sides: [stated.row_lower(), stated.row_upper()].map(<[f64]>::to_vec),
            entries: Vec::new(),
            cones: Vec::new(),
            is_in_cone: vec![false; stated.variable_count()],
            copies: Vec::new(),
            functions: Functions::default(),
            first_domain_row: (functions.domain_rows > 0).then(|| stated.row_count() - functions.domain_rows),
            owner: Place::Objective,
            origin: Origin { layout: stated.layout.clone(), variables: Vec::new(), rows: Vec::new() },
            huge_side: None,
            point: x.map(<[f64]>::to_vec),
        };
        if stated.has_cones() {
            lifting.stated_cones(functions);
        }
        for CurvedRow { row, sign, function } in &functions.rows {
            lifting.owner = Place::Row(*row);
            let smooth = lifting.smooth(function);
            lifting.fill_row(*row, *sign, smooth);
        }
        lifting.owner = Place::Objective;
        lifting.functions.objective = lifting.smooth(&functions.objective);
        lifting
    }

    /// Gx + h ∈ K becomes Gx − s = −h with s ∈ K. Variables stay in their cone, unless a curved function has them.
    fn stated_cones(&mut self, functions: &Functions) {
        let (qp, n) = (self.stated, self.stated.variable_count());
        let mut is_curved = vec![false; n];
        let in_rows = functions.rows.iter().flat_map(|curved| curved.function.variables());
        in_rows.chain(functions.objective.curved_variables()).for_each(|j| is_curved[j] = true);
        let entries = self.point.as_deref().map(|x| cone_entries(qp, x, 1.0));
        for block in qp.layout.cones.iter() {
            let span = block.span.clone();
            if span.start < n && !is_curved[span.clone()].contains(&true) {
                self.add_cone(block.cone, span);
                continue;
            }
            let (variable, row) = (self.bounds[0].len(), span.start.checked_sub(n).unwrap_or(self.sides[0].len()));
            for k in span.clone() {
                self.owner = qp.layout.constraint(k);
                let copy = self.variable(FREE, entries.as_ref().map_or(0.0, |[values, _]| values[k]));
                match k.checked_sub(n) {
                    Some(i) => self.entries.push((i, copy, -1.0)),
                    None => self.row(Affine::from_indices([(k, 1.0), (copy, -1.0)], 0.0).into_convex(), [0.0; 2]),
                }
            }
            if let (Some(point), Some([_, sizes])) = (&mut self.point, &entries) {
                move_inside(block.cone, &mut point[variable..], &sizes[span.clone()]);
            }
            self.add_cone(block.cone, variable..variable + span.len());
            self.copies.push(ConeCopy { cone: block.cone, span, variable, row });
        }
    }

    pub fn variable_count(&self) -> usize {
        self.bounds[0].len()
    }

    pub fn add_cone(&mut self, cone: Cone, span: Range<usize>) {
        self.is_in_cone[span.clone()].fill(true);
        self.cones.push((cone, span));
    }

    /// A new variable, which has this value at the point.
    pub fn variable(&mut self, [lower, upper]: [f64; 2], value: f64) -> usize {
        self.check_side(lower);
        self.bounds[0].push(lower);
        self.bounds[1].push(upper);
        self.is_in_cone.push(false);
        self.origin.variables.push(self.owner);
        self.point.iter_mut().for_each(|point| point.push(if value.is_finite() { value } else { 0.0 }));
        self.bounds[0].len() - 1
    }

    /// A new row. If its function is curved, it may have only an upper side.
    pub fn row(&mut self, function: Convex, [lower, upper]: [f64; 2]) {
        self.sides[0].push(lower);
        self.sides[1].push(upper);
        self.origin.rows.push(self.owner);
        self.fill_row(self.sides[0].len() - 1, 1.0, function);
    }

    fn fill_row(&mut self, row: usize, sign: f64, mut function: Convex) {
        if function.is_affine() {
            self.entries.extend(function.affine.terms.iter().map(|&(j, a)| (row, j, sign * a)));
            self.sides.iter_mut().for_each(|sides| sides[row] -= sign * function.affine.constant);
            (0..2).for_each(|end| self.check_side(self.sides[end][row]));
            self.functions.constants.push((row, sign * function.affine.constant));
        } else {
            // A curved row may have no variable of a cone.
            let conic = Affine::from_indices(function.affine.terms.extract_if(.., |term| self.is_in_cone[term.0]), 0.0);
            if !conic.terms.is_empty() {
                let copy = self.hidden(FREE, self.point.as_deref().map_or(0.0, |point| conic.value(point)));
                self.row((conic - copy).into(), [0.0; 2]);
                function += copy;
            }
            self.entries.extend(function.variables().into_iter().map(|j| (row, j, 0.0)));
            self.functions.rows.push(CurvedRow { row, sign, function });
        }
    }

    fn check_side(&mut self, side: f64) {
        if side.is_finite() && side.abs() >= INFINITE_SIDE {
            self.huge_side.get_or_insert((side.abs(), self.owner));
        }
    }

    pub fn finish(self) -> Result<Lifted, Error> {
        if let Some((size, owner)) = self.huge_side {
            let (function, flaw) = (self.stated.layout.describe(owner), Flaw::HugeConstant(size));
            return Err(Error::Function { function, flaw, point: None, at: Box::default() });
        }
        let Self { bounds: [lower, upper], sides: [row_lower, row_upper], mut cones, mut functions, .. } = self;
        let (n, m) = (lower.len(), row_lower.len());
        let mut entries = Vec::with_capacity(self.stated.stored_entries().unwrap_or(0) + self.entries.len());
        self.stated.rows.visit(|i, j, a| entries.extend((a != 0.0).then_some((i, j, a))));
        entries.extend(self.entries);
        let rows = Matrix::compress(m, n, entries);
        cones.sort_by_key(|(_, span)| span.start);
        let mut linear =
            Qp::builder(n).bounds(lower, upper).ranges(rows, row_lower, row_upper).build()?.with_cones(cones);
        Arc::make_mut(&mut linear.layout).origin = Some(Arc::new(self.origin));

        functions.rows.sort_by_key(|curved| curved.row);
        functions.constants.retain(|&(row, constant)| row < self.stated.row_count() && constant != 0.0);
        functions.domain_rows = self.first_domain_row.map_or(0, |first| linear.row_count() - first);
        functions.start = self.point;
        let constants = std::mem::take(&mut functions.constants);
        let problem = ConvexProblem::in_standard_form(linear, functions);
        Ok(Lifted { problem, copies: self.copies, constants, as_qp: OnceLock::new() })
    }
}

impl<'a> ConvexProblem<'a> {
    /// A problem that needs no lifting. It becomes a plain QP if that rounds nothing.
    pub(crate) fn in_standard_form(linear: Qp<'a>, functions: Functions) -> Self {
        match functions.expansion(linear.variable_count()) {
            Some(objective) if expands_exactly(&functions.objective, linear.variable_count()) => {
                objective.with(linear).into()
            }
            objective => {
                let expanded = objective.map(|objective| objective.with(linear.clone()));
                Self { linear, functions: Some(functions), expanded, lifted: None }
            }
        }
    }
}

//! Phase I of a general problem (Boyd and Vandenberghe, section 11.4): get as deep inside the constraints as possible.
//!
//! ```text
//! minimise t   with   fᵢ(x) ≤ sideᵢ + scaleᵢ·t,   t ≥ −1.
//! ```
//!
//! An optimum below zero is a strictly feasible point. Above zero, the multipliers prove that no point is feasible.

use super::{ConvexProblem, CurvedRow, Functions};
use crate::error::Error;
use crate::function::{Affine, Function, Variable, stacked};
use crate::linalg::Matrix;
use crate::problem::Qp;

/// Which constraints t moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relaxed {
    CurvedRows,
    /// Also the cones, and the ends of the ready functions' domains, which come as further rows.
    Domains,
    /// Also each side of a linear row or a bound that is no equality, likewise.
    Inequalities,
}

impl ConvexProblem<'_> {
    /// The problem above, in x and then t. The rows keep their numbers.
    pub(crate) fn phase_one(&self, relaxed: Relaxed) -> Result<ConvexProblem<'static>, Error> {
        let (qp, n) = (&self.linear, self.variable_count());
        let curved_rows = self.curved_rows();
        let t = |coefficient| Affine::from_indices([(n, coefficient)], 0.0);

        let mut entries: Vec<_> = curved_rows.iter().map(|curved| (curved.row, n, 0.0)).collect();
        qp.rows.visit(|i, j, value| entries.push((i, j, value)));
        let (mut margins, sides) = match relaxed {
            Relaxed::CurvedRows => Default::default(),
            Relaxed::Domains => self.domain_margins(),
            Relaxed::Inequalities => self.linear_margins(),
        };
        if relaxed != Relaxed::CurvedRows && qp.has_cones() {
            let centres = self.cone_centres();
            qp.rows.visit(|i, j, a| entries.extend((centres[j] != 0.0).then_some((i, n, -a * centres[j]))));
            for margin in &mut margins {
                *margin += t(-margin.terms.iter().map(|&(j, a)| a * centres.get(j).unwrap_or(&0.0)).sum::<f64>());
            }
        }
        let mut builder = Qp::builder(n + 1)
            .bounds([qp.lower(), &[-1.0]].concat(), [qp.upper(), &[f64::INFINITY]].concat())
            .ranges(Matrix::from_triplets(qp.row_count(), n + 1, &entries)?, qp.row_lower(), qp.row_upper())
            .inequalities(stacked(&margins, n + 1)?, sides);
        if self.as_qp().is_some() {
            builder = builder.linear([vec![0.0; n], vec![1.0]].concat());
        }

        let functions = self.functions.as_ref().filter(|_| self.as_qp().is_none()).map(|functions| {
            // With no weight the objective still has its domain.
            let mut objective = t(1.0).into_convex();
            objective.add_scaled(0.0, &functions.objective);
            let relax = |curved: &CurvedRow| {
                let scale = Some(curved.function.largest_coefficient()).filter(|&scale| scale > 0.0).unwrap_or(1.0);
                CurvedRow { function: curved.function.clone() - t(scale), ..*curved }
            };
            let start = functions.start.as_ref().map(|x| [x, &[0.0][..]].concat());
            let domain_rows = functions.domain_rows + margins.len();
            Functions {
                objective,
                rows: curved_rows.iter().map(relax).collect(),
                start,
                domain_rows,
                ..Functions::default()
            }
        });
        Ok(ConvexProblem { linear: builder.build()?.with_cones_of(qp), functions, expanded: None, lifted: None })
    }

    /// e: a point well inside each cone, and zero elsewhere. Where t moves the cones, phase I has x + t·e in place of x.
    pub(crate) fn cone_centres(&self) -> Vec<f64> {
        let mut centres = vec![0.0; self.variable_count()];
        for block in self.linear.layout.cones.iter() {
            block.span.clone().for_each(|j| centres[j] = block.cone.centre(j - block.span.start));
        }
        centres
    }

    /// The rows −aᵀx − scale·t ≤ b, for each argument aᵀx + b that must be positive.
    fn domain_margins(&self) -> (Vec<Affine>, Vec<f64>) {
        let t = Variable::new(self.variable_count());
        let arguments = self.functions.iter().flat_map(Functions::domain_arguments);
        arguments.map(|argument| (-argument.rate() - argument.largest() * t, argument.constant)).unzip()
    }

    /// The rows ±aᵀx − scale·t ≤ ±side, for each side of a linear inequality.
    fn linear_margins(&self) -> (Vec<Affine>, Vec<f64>) {
        let (qp, n) = (&self.linear, self.variable_count());
        let mut rows: Vec<_> = (0..n).map(|j| vec![(j, 1.0)]).collect();
        rows.resize(qp.lower.len(), Vec::new());
        qp.rows.visit(|i, j, value| rows[n + i].extend((value != 0.0).then_some((j, value))));
        let (mut margins, mut sides) = (Vec::new(), Vec::new());
        // A curved row has only zeros here, and is passed over like an empty one.
        for (k, row) in rows.iter().enumerate().filter(|&(k, row)| qp.lower[k] < qp.upper[k] && !row.is_empty()) {
            let scale = row.iter().map(|(_, a)| f64::abs(*a)).fold(0.0, f64::max);
            for (sign, side) in
                [(-1.0, qp.lower[k]), (1.0, qp.upper[k])].into_iter().filter(|(_, side)| side.is_finite())
            {
                margins.push(Affine::from_indices(row.iter().map(|&(j, a)| (j, sign * a)).chain([(n, -scale)]), 0.0));
                sides.push(sign * side);
            }
        }
        (margins, sides)
    }
}

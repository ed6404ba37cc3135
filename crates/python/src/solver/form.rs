//! A problem as the solver takes it. The rows of G come first, and then those of A.

use std::iter;
use std::ops::Range;

use qp_core::function::{Affine, Convex, Variable, quadratic_form};
use qp_core::{ConvexProblem, Error, Matrix, Observer, Operator, Outcome, Qp, Settings};

use super::cones::Set;
use super::problem::Data;

#[allow(clippy::large_enum_variant, reason = "it lives on the stack for one solve")]
pub enum Form<'a> {
    Quadratic(Qp<'a>),
    /// Its rows are −G, since the solver puts a cone around a matrix times x plus a vector.
    Conic(ConvexProblem<'a>),
}

/// Rows of G that make one block of a conic problem: either all their cones are curved, or none is.
pub struct Block<'d> {
    pub rows: Range<usize>,
    pub cones: &'d [(Set, usize)],
}

impl Block<'_> {
    pub fn is_curved(&self) -> bool {
        self.cones.iter().any(|(set, _)| set.cone().is_some())
    }

    /// The lower and the upper sides of −Gx, where no cone is curved.
    pub fn sides(&self, h: &[f64]) -> [Vec<f64>; 2] {
        let h = &h[self.rows.clone()];
        [negated(h), negated(&lower_sides(self.cones, h))]
    }
}

/// Gx has a lower side only in the zero cone.
fn lower_sides(cones: &[(Set, usize)], h: &[f64]) -> Vec<f64> {
    let sets = cones.iter().flat_map(|&(set, size)| iter::repeat_n(set, size)).chain(iter::repeat(Set::Nonnegative));
    h.iter().zip(sets).map(|(&h, set)| if set == Set::Zero { h } else { f64::NEG_INFINITY }).collect()
}

fn negated(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| 0.0 - value).collect()
}

impl Data {
    pub fn is_conic(&self) -> bool {
        self.cones.iter().any(|(set, _)| set.cone().is_some())
    }

    /// Python's z from the solver's multipliers of the rows of G, or the reverse.
    pub fn signed(&self, multipliers: &[f64]) -> Vec<f64> {
        if self.is_conic() { negated(multipliers) } else { multipliers.to_vec() }
    }

    /// The lower sides of Gx in a QP.
    pub fn lower_sides(&self) -> Vec<f64> {
        lower_sides(&self.cones, &self.h)
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.cones.chunk_by(|a, b| a.0.cone().is_some() == b.0.cone().is_some()).scan(0, |end, cones| {
            let first = *end;
            *end += cones.iter().map(|cone| cone.1).sum::<usize>();
            Some(Block { rows: first..*end, cones })
        })
    }

    pub fn form(&self) -> Result<Form<'_>, Error> {
        self.form_with(Matrix::from)
    }

    /// The form that has each matrix as `take` gives it: borrowed, or copied.
    pub fn form_with<'d, 'a>(&'d self, take: fn(&'d Matrix<'static>) -> Matrix<'a>) -> Result<Form<'a>, Error> {
        if self.is_conic() { self.conic(take).map(Form::Conic) } else { self.quadratic(take).map(Form::Quadratic) }
    }

    fn quadratic<'d, 'a>(&'d self, take: fn(&'d Matrix<'static>) -> Matrix<'a>) -> Result<Qp<'a>, Error> {
        let mut builder = Qp::builder(self.q.len()).linear(&self.q).constant(self.constant);
        if let Some(p) = &self.p {
            builder = builder.quadratic(take(p));
        }
        if let Some(g) = &self.g {
            builder = builder.ranges(take(g), self.lower_sides(), &self.h);
        }
        if let Some(a) = &self.a {
            builder = builder.equalities(take(a), &self.b);
        }
        if let Some([lower, upper]) = &self.bounds {
            builder = builder.bounds(lower, upper);
        }
        builder.build()
    }

    fn conic<'d, 'a>(&'d self, take: fn(&'d Matrix<'static>) -> Matrix<'a>) -> Result<ConvexProblem<'a>, Error> {
        let n = self.q.len();
        let x = Variable::list(0..n);
        let costs = x.iter().copied().zip(self.q.iter().copied()).filter(|term| term.1 != 0.0);
        let mut objective = Convex::from(Affine::new(costs, self.constant));
        if let Some(p) = &self.p {
            objective = 0.5 * quadratic_form(&**p, &x)? + objective;
        }
        let mut builder = ConvexProblem::builder(n).minimise(objective);

        let blocks = Vec::from_iter(self.blocks());
        let mut entries = vec![Vec::new(); blocks.len()];
        self.g.iter().for_each(|g| {
            g.for_each_entry(&mut |i, j, value| {
                let k = blocks.partition_point(|block| block.rows.end <= i);
                entries[k].extend((value != 0.0).then_some((i - blocks[k].rows.start, j, -value)));
            });
        });
        for (block, entries) in blocks.iter().zip(entries) {
            let rows = Matrix::from_triplets(block.rows.len(), n, &entries)?;
            builder = if block.is_curved() {
                let cones = block.cones.iter().filter_map(|&(set, size)| Some((set.cone()?, size)));
                builder.cones(rows, &self.h[block.rows.clone()], cones)
            } else {
                let [lower, upper] = block.sides(&self.h);
                builder.ranges(rows, lower, upper)
            };
        }
        if let Some(a) = &self.a {
            builder = builder.equalities(take(a), &self.b);
        }
        if let Some([lower, upper]) = &self.bounds {
            builder = builder.bounds(lower, upper);
        }
        builder.build()
    }
}

impl<'a> Form<'a> {
    pub fn solve(&self, settings: &Settings, observer: &mut dyn Observer) -> Result<Outcome, Error> {
        match self {
            Self::Quadratic(qp) => qp.solve_with(settings, observer),
            Self::Conic(problem) => problem.solve_with(settings, observer),
        }
    }

    /// Either form as the type that has all methods of both.
    pub fn into_general(self) -> ConvexProblem<'a> {
        match self {
            Self::Quadratic(qp) => qp.into(),
            Self::Conic(problem) => problem,
        }
    }
}

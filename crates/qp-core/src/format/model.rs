//! The contents of a file: its problem, with the names, the sense of the objective and any warnings.

use std::sync::Arc;

use super::error::Warning;
use crate::convex::{ConvexProblem, half_form, objective_of};
use crate::error::Error;
use crate::function::{Affine, Convex, Flaw};
use crate::linalg::Matrix;
use crate::problem::{Layout, Place, Qp};

pub(super) type Triplet = (usize, usize, f64);

/// The format of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// MPS, with or without quadratic terms and cones.
    Mps,
    /// The Conic Benchmark Format.
    Cbf,
    /// SDPA's sparse format.
    Sdpa,
}

/// Whether a file minimises or maximises its objective.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sense {
    /// The default of MPS.
    #[default]
    Minimise,
    /// The problem is held as the minimisation of minus the file's objective.
    Maximise,
}

impl Sense {
    /// The sense that a word of OBJSENSE names.
    pub(super) fn named(word: &str) -> Option<Self> {
        match word.trim_ascii().to_ascii_uppercase().as_str() {
            "MIN" | "MINIMIZE" | "MINIMISE" => Some(Self::Minimise),
            "MAX" | "MAXIMIZE" | "MAXIMISE" => Some(Self::Maximise),
            _ => None,
        }
    }

    /// The factor, 1 or −1, between the minimised objective and the file's own.
    pub fn sign(self) -> f64 {
        match self {
            Self::Minimise => 1.0,
            Self::Maximise => -1.0,
        }
    }
}

/// The contents of a problem file.
#[derive(Clone, Debug)]
pub struct Model {
    pub(super) format: Format,
    pub(super) name: String,
    pub(super) sense: Sense,
    /// The upper triangle of P. The objective is the one to minimise.
    pub(super) quadratic: Matrix<'static>,
    pub(super) linear: Vec<f64>,
    pub(super) constant: f64,
    /// The linear part of every row.
    pub(super) rows: Matrix<'static>,
    /// The file's own rows. Any others hold the entries of an MPS file's cones.
    pub(super) row_count: usize,
    /// In the order of their rows.
    pub(super) quadratic_rows: Vec<QuadraticRow>,
    /// The sides of the variables, then of the rows.
    pub(super) lower: Vec<f64>,
    pub(super) upper: Vec<f64>,
    /// The names and the cones.
    pub(super) layout: Arc<Layout>,
    pub(super) is_relaxed: bool,
    pub(super) warnings: Vec<Warning>,
}

/// Adds ½xᵀQx to a row, where `upper` is Q's upper triangle.
#[derive(Clone, Debug)]
pub(super) struct QuadraticRow {
    pub row: usize,
    pub upper: Vec<Triplet>,
}

impl Model {
    /// The format that the file has.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The text after `NAME`, which may be empty.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The sense of the file's objective. The problem itself is always a minimisation.
    pub fn sense(&self) -> Sense {
        self.sense
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.linear.len()
    }

    /// The number of the file's rows, without the `N` rows of MPS.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The number of cones, of the kinds that [`Cone`](crate::Cone) lists.
    pub fn cone_count(&self) -> usize {
        self.layout.cones.len()
    }

    /// Whether the objective has no quadratic terms.
    pub fn has_linear_objective(&self) -> bool {
        self.quadratic.stored() == Some(0)
    }

    /// Whether the file has integer variables, which were read as continuous ones.
    pub fn is_relaxed(&self) -> bool {
        self.is_relaxed
    }

    /// The variables' names, in the file's order. Only MPS has them.
    pub fn variable_names(&self) -> &[String] {
        &self.layout.variable_names
    }

    /// The rows' names, in the file's order and without the `N` rows. Only MPS has them.
    pub fn row_names(&self) -> &[String] {
        self.layout.row_names.get(..self.row_count).unwrap_or_default()
    }

    /// The name of a variable or a row of the [`problem`](Self::problem), or else its number.
    pub fn label(&self, place: Place) -> String {
        self.layout.label(place)
    }

    /// The QP, with rows and variables in the file's order and under its names. It borrows the model's matrices.
    ///
    /// # Errors
    ///
    /// If a constraint is quadratic or a cone (see [`problem`](Self::problem)), or repeated coefficients add up to more than
    /// `f64` holds.
    pub fn qp(&self) -> Result<Qp<'_>, Error> {
        if let Some(first) = self.quadratic_rows.first() {
            return Err(Error::NotLinear { place: self.layout.describe(Place::Row(first.row)) });
        }
        if let Some(first) = self.layout.cones.first() {
            return Err(Error::NotLinear { place: self.layout.describe(self.layout.constraint(first.span.start)) });
        }
        self.linear_part()
    }

    /// All but the quadratic terms of rows. Its layout lists the cones.
    fn linear_part(&self) -> Result<Qp<'_>, Error> {
        let n = self.linear.len();
        let qp = Qp::builder(n)
            .quadratic_upper(&self.quadratic)
            .linear(&self.linear[..])
            .constant(self.constant)
            .ranges(&self.rows, &self.lower[n..], &self.upper[n..])
            .bounds(&self.lower[..n], &self.upper[..n])
            .build()?;
        Ok(Qp { layout: self.layout.clone(), ..qp })
    }

    /// The problem, whether or not it has quadratic constraints or cones. Without them it is [`qp`](Self::qp), and
    /// solved as that.
    ///
    /// It has the file's variables and rows, in the file's order. Each cone of an MPS file adds a row for each of its
    /// entries after those. [`duals`](Self::duals) arranges the multipliers by the parts of the file.
    ///
    /// # Errors
    ///
    /// As [`qp`](Self::qp); and [`Error::Function`] if the objective or a quadratic row is not convex. A row with a
    /// lower side must be concave.
    pub fn problem(&self) -> Result<ConvexProblem<'_>, Error> {
        if self.quadratic_rows.is_empty() {
            return ConvexProblem::from_conic_form(self.linear_part()?);
        }
        let n = self.linear.len();
        let mut builder = ConvexProblem::builder(n)
            .minimise(objective_of(&self.linear_part()?))
            .bounds(&self.lower[..n], &self.upper[..n])
            .variable_names(self.variable_names());

        let mut linear_parts = vec![Affine::default(); self.layout.rows()];
        self.rows.visit(|i, j, value| linear_parts[i].terms.push((j, value)));
        let mut quadratic_rows = self.quadratic_rows.iter().peekable();
        let mut rows = linear_parts.into_iter().enumerate();
        while let Some((i, linear)) = rows.next() {
            if let Some(block) = self.layout.cone_of(n + i) {
                let entries = std::iter::once((i, linear)).chain(rows.by_ref().take(block.span.len() - 1));
                let name = &self.layout.row_names[i];
                builder = builder
                    .cone(block.cone, entries.map(|(i, linear)| linear - self.lower[n + i]))
                    .named(name.strip_suffix("[0]").unwrap_or(name));
                continue;
            }
            let (lower, upper) = (self.lower[n + i], self.upper[n + i]);
            let quadratic = quadratic_rows.next_if(|quadratic| quadratic.row == i);
            builder = match (quadratic, lower.is_finite(), upper.is_finite()) {
                (None, ..) | (_, false, false) => builder.between(linear, lower, upper),
                (Some(q), false, true) => builder.row(half_form(&q.upper, 1.0) + linear, 1.0, lower, upper),
                (Some(q), true, false) => builder.row(half_form(&q.upper, -1.0) - linear, -1.0, lower, upper),
                (Some(_), true, true) => builder.row(Convex::flawed(Flaw::TwoSided), 1.0, lower, upper),
            }
            .named(&self.layout.row_names[i]);
        }
        builder.build()
    }

    /// Where the file was read by a convention that other readers may not share.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// The entries that `visit` finds, without the zeros.
pub(super) fn nonzeros(visit: impl FnOnce(&mut dyn FnMut(usize, usize, f64))) -> Vec<Triplet> {
    let mut entries = Vec::new();
    visit(&mut |i, j, value| entries.extend((value != 0.0).then_some((i, j, value))));
    entries
}

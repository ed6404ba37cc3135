//! Which form each semidefinite cone is eliminated in.
//!
//! An entry of a cone is *tied* if it appears in one row only, which is an equality with no other such entry. So are all
//! entries of a linear matrix inequality. If that row has just one more variable, which is free and in no other tie,
//! the variable is an *alias* of the entry. So are those of a matrix variable that a modelling layer makes semidefinite.

use std::ops::Range;

use super::super::columns_of;
use crate::linalg::Matrix;
use crate::problem::Qp;

pub(super) const NONE: usize = usize::MAX;
/// Curvatures that differ by less than this share are the same but for the rounding of √2.
const SAME: f64 = 1e-12;
/// A variable that is no alias stays in either form, and a kernel only spares it a dense block. That is worth little up
/// to this order.
const CHEAP_WIDTH: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// The tied entries go with their rows. The unknowns are those rows' variables, and the entries that are not tied.
    Image,
    /// All entries go, and their aliases with the rows between them. The unknowns are the other rows of either.
    Kernel,
}

impl Form {
    /// That of its Schur complement.
    pub fn sign(self) -> f64 {
        if self == Self::Image { 1.0 } else { -1.0 }
    }
}

/// The ties and the aliases of a problem.
pub(super) struct Ties<'q> {
    jacobian: &'q Matrix<'q>,
    /// For each row, the entry that it ties, or `NONE`.
    pub entries: Vec<usize>,
    /// For each entry of a cone, its alias and that one's coefficient in their row, or `NONE`.
    pub aliases: Vec<(usize, f64)>,
    /// H's diagonal.
    pub curvatures: Vec<f64>,
    /// For each cone, how many other variables its ties have.
    widths: Vec<usize>,
    /// For each row, how many entries of semidefinite cones it has, and how many other variables.
    counts: Vec<[u32; 2]>,
    /// For each variable, its semidefinite cone, or `NONE`.
    pub owners: Vec<usize>,
}

impl<'q> Ties<'q> {
    pub fn new(qp: &Qp<'_>, hessian: &Matrix<'_>, jacobian: &'q Matrix<'q>) -> Self {
        let (n, m, cones) = (qp.variable_count(), qp.row_count(), &qp.layout.cones);
        let mut ties = Self {
            jacobian,
            entries: vec![NONE; m],
            aliases: vec![(NONE, 0.0); n],
            curvatures: vec![0.0; n],
            widths: vec![0; cones.len()],
            counts: Vec::new(),
            owners: vec![NONE; n],
        };
        let mut is_free = Vec::from_iter((0..n).map(|j| !qp.lower[j].is_finite() && !qp.upper[j].is_finite()));
        for (number, block) in cones.iter().enumerate() {
            is_free[block.span.clone()].fill(false);
            ties.owners[block.span.clone()].fill(if block.is_semidefinite() { number } else { NONE });
        }
        hessian.visit_stored(|i, j, value| match i == j {
            true => ties.curvatures[j] = value,
            false => (is_free[i], is_free[j]) = (false, false),
        });

        let mut counts = vec![[0_u32; 2]; m];
        jacobian.visit_stored(|i, j, _| counts[i][usize::from(ties.owners[j] == NONE)] += 1);
        for j in (0..n).filter(|&j| ties.owners[j] != NONE) {
            if let (&[i], &[b]) = ties.column(j)
                && b != 0.0
                && counts[i][0] == 1
                && qp.lower[n + i] == qp.upper[n + i]
            {
                ties.entries[i] = j;
            }
        }
        let mut last_seen = vec![NONE; cones.len()];
        for j in (0..n).filter(|&j| ties.owners[j] == NONE) {
            let ((rows, values), mut count, mut last) = (ties.column(j), 0, (0, 0.0));
            for (&i, &a) in rows.iter().zip(values).filter(|&(&i, _)| ties.entries[i] != NONE) {
                let cone = ties.owners[ties.entries[i]];
                ties.widths[cone] += usize::from(std::mem::replace(&mut last_seen[cone], j) != j);
                (count, last) = (count + 1, (i, a));
            }
            if is_free[j] && count == 1 && counts[last.0][1] == 1 && last.1 != 0.0 {
                ties.aliases[ties.entries[last.0]] = (j, last.1);
            }
        }
        Self { counts, ..ties }
    }

    /// The rows and the values of a variable's column.
    pub fn column(&self, j: usize) -> (&'q [usize], &'q [f64]) {
        let (starts, rows, values) = columns_of(self.jacobian);
        (&rows[starts[j]..starts[j + 1]], &values[starts[j]..starts[j + 1]])
    }

    /// An entry's row and its coefficient there, if it is tied.
    pub fn tie(&self, entry: usize) -> Option<(usize, f64)> {
        let (rows, values) = self.column(entry);
        rows.first().filter(|&&i| self.entries[i] == entry).map(|&i| (i, values[0]))
    }

    /// Whether an entry is alone in the row that ties it. It can then be given any curvature.
    pub fn is_fixed(&self, entry: usize) -> bool {
        self.tie(entry).is_some_and(|(row, _)| self.counts[row][1] == 0)
    }

    /// What an entry's alias changes by, for each unit by which the entry does.
    pub fn ratio(&self, entry: usize) -> f64 {
        -self.column(entry).1[0] / self.aliases[entry].1
    }

    /// An entry's column in the kernel form, as rows and values.
    pub fn kernel_column(&self, entry: usize) -> impl Iterator<Item = (usize, f64)> {
        let (source, factor) = match self.aliases[entry] {
            (NONE, _) => (entry, 1.0),
            (alias, _) => (alias, self.ratio(entry)),
        };
        let (rows, values) = self.column(source);
        let is_left = move |&(&i, _): &(&usize, &f64)| source == entry || self.entries[i] != entry;
        rows.iter().zip(values).filter(is_left).map(move |(&i, a)| (i, factor * a))
    }

    /// Chooses a cone's form, and drops the aliases that it cannot use. A kernel can take its aliases' curvature if that
    /// is the same for all entries, and the answer then has it. `seen` has an entry for each row.
    pub fn choose(&mut self, cone: usize, span: Range<usize>, seen: &mut [usize]) -> (Form, f64) {
        let curvature = |ties: &Self, entry: usize| match ties.aliases[entry].0 {
            NONE => 0.0,
            alias => ties.curvatures[alias] * ties.ratio(entry).powi(2),
        };
        let mut curvatures = span.clone().filter(|&entry| !self.is_fixed(entry)).map(|entry| curvature(self, entry));
        let mut common = curvatures.next().unwrap_or(0.0);
        if curvatures.any(|curvature| (curvature - common).abs() > SAME * common) {
            common = 0.0;
            for entry in span.clone() {
                self.aliases[entry].0 = if curvature(self, entry) == 0.0 { self.aliases[entry].0 } else { NONE };
            }
        }
        let rows = span.clone().flat_map(|entry| self.kernel_column(entry));
        let kernel = rows.filter(|&(i, _)| std::mem::replace(&mut seen[i], cone) != cone).count();
        let aliases = span.clone().filter(|&entry| self.aliases[entry].0 != NONE).count();
        let untied = span.clone().filter(|&entry| self.tie(entry).is_none()).count();
        if kernel < aliases + untied + (self.widths[cone] - aliases).saturating_sub(CHEAP_WIDTH) / 2 {
            return (Form::Kernel, common);
        }
        self.aliases[span].fill((NONE, 0.0));
        (Form::Image, 0.0)
    }
}

//! The reduced H, as the compressed columns of its lower triangle. Each cone fills it among its own unknowns, so many
//! small cones leave it sparse.

use std::ops::Range;

use super::reduction::Reduction;
use crate::error::Error;
use crate::kkt::check_room;
use crate::linalg::Matrix;
use crate::problem::Qp;
use crate::settings::Settings;

/// An entry takes this many numbers' room: here, in the back end, and in its factor.
const NUMBERS_PER_ENTRY: f64 = 6.0;

/// The problem that the back end is given. Of its sides only the equalities matter, and its values come later.
pub(super) fn reduced_problem(reduction: &Reduction, settings: &Settings) -> Result<Qp<'static>, Error> {
    let n = reduction.variables;
    // For each unknown, the later ones of each cone that has it.
    let mut cliques = vec![Vec::new(); n];
    for unknowns in reduction.parts.iter().map(|part| part.matrices.unknowns()) {
        check_room::<f64>(NUMBERS_PER_ENTRY * 0.5 * (unknowns.len() as f64).powi(2), settings)?;
        (0..unknowns.len()).for_each(|k| cliques[unknowns[k]].push(&unknowns[k..]));
    }
    let (mut starts, mut rows, mut seen) = (vec![0], Vec::new(), vec![usize::MAX; n]);
    let mut others = &reduction.hessian[..];
    for (j, cliques) in cliques.iter().enumerate() {
        let own = others.split_off(..others.partition_point(|&(_, column, _)| column == j)).unwrap_or_default();
        if cliques.iter().any(|clique| clique.len() == n - j) {
            rows.extend(j..n);
        } else {
            let all = cliques.iter().copied().flatten().chain(own.iter().map(|(i, ..)| i));
            rows.extend(all.filter(|&&i| std::mem::replace(&mut seen[i], j) != j));
            rows[starts[j]..].sort_unstable();
        }
        if rows.len().leading_zeros() < starts[j].leading_zeros() {
            check_room::<f64>(NUMBERS_PER_ENTRY * rows.len() as f64, settings)?;
        }
        starts.push(rows.len());
    }
    // Ones, so that the back end is chosen by the pattern.
    let ones = vec![1.0; rows.len()];
    let lower = Vec::from_iter(reduction.is_weightless[n..].iter().map(|&is_equality| -f64::from(!is_equality)));
    let sides = Qp::builder(n).ranges(Matrix::zeros(lower.len(), n), &lower, vec![0.0; lower.len()]).build()?;
    Ok(sides.with_matrices(Matrix::from_csc(n, n, starts, rows, ones)?.mirrored_from_below(), reduction.rows()))
}

/// Some columns of the reduced H, to be added to.
pub(super) struct Columns<'h> {
    pub range: Range<usize>,
    starts: &'h [usize],
    rows: &'h [usize],
    /// From the first of these columns on.
    values: &'h mut [f64],
}

/// All columns of H, with only these entries in them.
pub(super) fn loaded<'h>(hessian: &'h mut Matrix<'static>, entries: &[(usize, usize, f64)]) -> Columns<'h> {
    let (starts, rows, values) = hessian.as_sparse_mut().expect("it was made from compressed columns");
    values.fill(0.0);
    let mut columns = Columns { range: 0..starts.len() - 1, starts, rows, values };
    entries.iter().for_each(|&(i, j, value)| columns.add(j, &[i], [value].into_iter()));
    columns
}

impl Columns<'_> {
    /// Up to this many ranges, with about as many entries each.
    pub fn split(self, count: usize) -> Vec<Self> {
        let (Self { starts, rows, mut values, .. }, mut first) = (self, 0);
        let share = |number: usize| {
            let end = starts[1..].partition_point(|&end| end * count <= rows.len() * number);
            let values = values.split_off_mut(..starts[end] - starts[first]).unwrap_or_default();
            Columns { range: std::mem::replace(&mut first, end)..end, starts, rows, values }
        };
        (1..=count).map(share).collect()
    }

    /// Adds `terms` to column `j` in these `rows`, which rise.
    #[inline(always)]
    pub fn add(&mut self, j: usize, rows: &[usize], terms: impl Iterator<Item = f64>) {
        let own = &self.rows[self.starts[j]..self.starts[j + 1]];
        let values = &mut self.values[self.starts[j] - self.starts[self.range.start]..][..own.len()];
        if rows.len() == own.len() {
            values.iter_mut().zip(terms).for_each(|(value, term)| *value += term);
        } else if own.first() == Some(&j) && own.last() == Some(&(j + own.len() - 1)) {
            rows.iter().zip(terms).for_each(|(i, term)| values[i - j] += term);
        } else {
            let mut at = 0;
            for (&i, term) in rows.iter().zip(terms) {
                at += if own[at] == i { 0 } else { own[at..].partition_point(|&row| row < i) };
                values[at] += term;
                at += 1;
            }
        }
    }
}

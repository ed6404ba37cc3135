//! The weakly active sides that make no kink, because x cannot leave them while it keeps the other active constraints.
//!
//! Such sides are redundant, and some choice of the multipliers is positive on all of them. To find them, a QP looks for
//! a direction d that keeps the other constraints of the redundancy, and gives each side in question a slack t.

use super::response::Linearised;
use crate::error::Error;
use crate::linalg::{Matrix, Selection};
use crate::problem::Qp;
use crate::settings::{Settings, Tolerance};

/// The price of the direction's length, and the slack that counts as none.
const LENGTH_PRICE: f64 = 1e-8;
const NO_SLACK: f64 = 1e-3;
/// A smaller entry is left to the search, which may find that it fixes nothing.
const LEAST_PIVOT: f64 = 1e-3;
/// The search need only tell a slack of 0 from one of 1.
const SEARCH_TOLERANCE: f64 = 1e-7;

/// The normals of active constraints, in natural units. Those of the sides in question come first, and point outwards.
struct Normals {
    asked: usize,
    count: usize,
    variables: usize,
    entries: Vec<(usize, usize, f64)>,
}

/// For each of the `asked` sides, whether it is implied. They are among the `redundant` constraints.
pub(super) fn implied(
    linearised: &Linearised,
    asked: &[usize],
    redundant: impl Iterator<Item = usize>,
    settings: &Settings,
) -> Result<Vec<bool>, Error> {
    let mut normals = Normals::new(linearised, asked, redundant);
    // A bound fixes its variable, and may then leave a row with one other. That settles most of what presolve leaves.
    for _ in 0..2 {
        normals.drop_fixed_variables();
    }
    if normals.entries.iter().all(|&(row, ..)| row >= asked.len()) {
        return Ok(vec![true; asked.len()]);
    }
    // The problem is in natural units, and its optimum is often zero in every entry.
    let tolerance = Tolerance::Absolute(SEARCH_TOLERANCE);
    let settings = Settings { interrupt: settings.interrupt.clone(), tolerance, ..Settings::default() };
    Ok(match normals.search()?.solve(&settings)?.optimal() {
        Ok(found) => found.x()[..asked.len()].iter().map(|&slack| slack <= NO_SLACK).collect(),
        // Without an answer every side stays in doubt.
        Err(_) => vec![false; asked.len()],
    })
}

impl Normals {
    fn new(linearised: &Linearised, asked: &[usize], redundant: impl Iterator<Item = usize>) -> Self {
        let Linearised { qp, units, activity, .. } = linearised;
        let (n, unit) = (qp.variable_count(), &units.values);
        let (mut entries, mut rows, mut count) = (Vec::new(), vec![None; qp.row_count()], 0);
        let others = redundant.filter(|k| activity.is_held(*k) && asked.binary_search(k).is_err());
        for k in asked.iter().copied().chain(others) {
            let sign = 2.0 * activity.upper_shares[k] - 1.0;
            match k.checked_sub(n) {
                Some(i) => rows[i] = Some((count, sign / unit[k])),
                None => entries.push((count, k, sign)),
            }
            count += 1;
        }
        qp.rows.visit(|i, j, a| {
            if let Some((row, scale)) = rows[i].filter(|_| a != 0.0) {
                entries.push((row, j, scale * a * unit[j]));
            }
        });
        for term in activity.terms.iter().filter(|term| term.weight == f64::INFINITY) {
            entries.extend(term.direction.iter().map(|&(j, a)| (count, j, a * unit[j])));
            count += 1;
        }
        Self { asked: asked.len(), count, variables: n, entries }
    }

    /// Takes out each variable that is the only one of a constraint that must be kept.
    fn drop_fixed_variables(&mut self) {
        let (mut lengths, mut is_fixed) = (vec![0_usize; self.count], vec![false; self.variables]);
        self.entries.iter().for_each(|&(row, ..)| lengths[row] += 1);
        for &(row, j, a) in &self.entries {
            is_fixed[j] |= row >= self.asked && lengths[row] == 1 && a.abs() > LEAST_PIVOT;
        }
        self.entries.retain(|&(_, j, _)| !is_fixed[j]);
    }

    /// The QP over (t, d). Only the variables that some normal has are in d.
    fn search(self) -> Result<Qp<'static>, Error> {
        let Self { asked, count, variables, entries } = self;
        let mut is_used = vec![false; variables];
        entries.iter().for_each(|&(_, j, _)| is_used[j] = true);
        let used = Selection::new(is_used.into_iter());
        let of_d = entries.into_iter().filter_map(|(row, j, a)| Some((row, asked + used.place(j)?, a)));
        let (width, entries) = (asked + used.kept.len(), (0..asked).map(|t| (t, t, 1.0)).chain(of_d).collect());
        let each = |length, of_t: f64, other: f64| [vec![of_t; asked], vec![other; length - asked]].concat();
        Qp::builder(width)
            .quadratic(Matrix::diagonal(each(width, 0.0, LENGTH_PRICE)))
            .linear(each(width, -1.0, 0.0))
            .ranges(Matrix::compress(count, width, entries), each(count, f64::NEG_INFINITY, 0.0), vec![0.0; count])
            .bounds(each(width, 0.0, f64::NEG_INFINITY), each(width, 1.0, f64::INFINITY))
            .build()
    }
}

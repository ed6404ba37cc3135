//! The matrix variables and the matrix inequalities. Their entries follow the scalar variables and the rows.
//!
//! The sections may come in any order, so these are numbered apart, and join the others at the end.

use crate::format::coordinates::Coordinates;
use crate::format::error::Fault;
use crate::format::matrices::{Declared, constant};
use crate::format::number::{finite_number, whole_number};

/// The sections that list entries of matrices, named by their letters in the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Entries {
    /// A matrix variable's part in the objective, and in a row.
    ObjectiveF,
    F,
    /// A scalar variable's part in a matrix inequality, and its constant.
    H,
    D,
}

pub(super) struct Matrices {
    declared: Declared,
    /// The order and the first entry of each matrix variable, and of each matrix inequality.
    lists: [Vec<(usize, usize)>; 2],
    /// How many entries each of those lists has.
    pub counts: [usize; 2],
    /// For each section of [`Entries`].
    pub coordinates: [Coordinates; 4],
}

impl Matrices {
    pub fn new(memory_limit: u64) -> Self {
        let declared = Declared::new(memory_limit);
        Self { declared, lists: Default::default(), counts: [0; 2], coordinates: Default::default() }
    }

    pub fn declare(&mut self, is_inequality: bool, order: &str) -> Result<(), Fault> {
        let (list, order) = (usize::from(is_inequality), whole_number(order)?);
        self.lists[list].push((order, self.counts[list]));
        self.counts[list] += self.declared.add(order)?;
        Ok(())
    }

    /// The number of entries of each matrix variable, or of each matrix inequality.
    pub fn sizes(&self, is_inequality: bool) -> impl Iterator<Item = usize> {
        self.lists[usize::from(is_inequality)].iter().map(|&(order, _)| crate::linalg::symmetric::packed_len(order))
    }

    /// Reads one line of a section. The file has declared so many scalar variables and rows.
    pub fn add(&mut self, section: Entries, fields: &[&str], [n, m]: [usize; 2], line: usize) -> Result<(), Fault> {
        let index = |field, what, keyword, count| match whole_number(field)? {
            index if index < count => Ok(index),
            index => Err(Fault::Undeclared(what, index, keyword, count)),
        };
        let (matrix, scalar, [i, j, value]) = match (section, fields) {
            (Entries::ObjectiveF | Entries::D, &[matrix, i, j, value]) => (matrix, 0, [i, j, value]),
            (Entries::F, &[row, matrix, i, j, value]) => (matrix, index(row, "row", "CON", m)?, [i, j, value]),
            (Entries::H, &[matrix, column, i, j, value]) => {
                (matrix, index(column, "variable", "VAR", n)?, [i, j, value])
            }
            (Entries::ObjectiveF | Entries::D, _) => return Err(Fault::Fields("a matrix, two indices and a value")),
            (Entries::F, _) => return Err(Fault::Fields("a row, a matrix, two indices and a value")),
            (Entries::H, _) => return Err(Fault::Fields("a matrix, a variable, two indices and a value")),
        };
        let is_inequality = matches!(section, Entries::H | Entries::D);
        let (list, keyword) =
            (&self.lists[usize::from(is_inequality)], if is_inequality { "PSDCON" } else { "PSDVAR" });
        let (order, first) = list[index(matrix, "matrix", keyword, list.len())?];
        let indices = [index(i, "index", keyword, order)?, index(j, "index", keyword, order)?];
        let (place, value) =
            self.declared.entry([4 * first + section as usize, scalar], indices, finite_number(value)?)?;
        let value = if section == Entries::D { constant(value)? } else { value };
        let entry = if section == Entries::F { (scalar, first + place, value) } else { (first + place, scalar, value) };
        self.coordinates[section as usize].push(entry, line);
        Ok(())
    }
}

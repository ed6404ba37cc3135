//! The entries of a matrix or a vector as a file lists them. One that is given twice counts as their sum.

use std::collections::HashSet;

use super::error::{REPEATED_COEFFICIENT, Warnings};
use super::model::Triplet;
use crate::linalg::Matrix;

#[derive(Default)]
pub(super) struct Coordinates {
    pub entries: Vec<Triplet>,
    lines: Vec<usize>,
}

impl Coordinates {
    pub fn push(&mut self, entry: Triplet, line: usize) {
        self.entries.push(entry);
        self.lines.push(line);
    }

    /// Takes in the `other` entries, moved down and to the right.
    pub fn append(&mut self, other: Self, [down, right]: [usize; 2]) {
        self.entries.extend(other.entries.into_iter().map(|(i, j, value)| (i + down, j + right, value)));
        self.lines.extend(other.lines);
    }

    pub fn matrix(&self, rows: usize, columns: usize, warnings: &mut Warnings) -> Matrix<'static> {
        let matrix = Matrix::compress(rows, columns, self.entries.clone());
        if matrix.stored() != Some(self.entries.len()) {
            let mut seen = HashSet::new();
            let repeat = self.entries.iter().zip(&self.lines).find(|&(&(i, j, _), _)| !seen.insert((i, j)));
            repeat.into_iter().for_each(|(_, &line)| warnings.note(line, REPEATED_COEFFICIENT));
        }
        matrix
    }

    /// For a matrix of one column.
    pub fn vector(&self, length: usize, warnings: &mut Warnings) -> Vec<f64> {
        let mut vector = vec![0.0; length];
        self.matrix(length, 1, warnings).visit(|i, _, value| vector[i] = value);
        vector
    }
}

//! Where things are in a problem, and what its author calls them.

use std::ops::Range;
use std::sync::Arc;

use crate::cone::Block;
use crate::error::Error;
use crate::linalg::Scalar;
use crate::linalg::symmetric::Square;

/// A part of a problem. Indices count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Place {
    /// A variable.
    Variable(usize),
    /// The bounds of a variable.
    Bound(usize),
    /// A constraint row, counted through all blocks in the order given.
    Row(usize),
    /// The objective.
    Objective,
}

/// Where a lifted problem comes from.
#[derive(Debug)]
pub(crate) struct Origin {
    /// That of the stated problem, whose variables and rows come first.
    pub layout: Arc<Layout>,
    /// For each hidden variable and row, the stated place for which it was made.
    pub variables: Vec<Place>,
    pub rows: Vec<Place>,
}

impl Origin {
    /// A place of the lifted problem, as one of the stated problem.
    pub fn place(&self, place: Place) -> Place {
        let owner = match place {
            Place::Variable(j) | Place::Bound(j) => j.checked_sub(self.layout.variables).map(|j| self.variables.get(j)),
            Place::Row(i) => i.checked_sub(self.layout.rows()).map(|i| self.rows.get(i)),
            Place::Objective => None,
        };
        // A spare row belongs to nothing.
        owner.map_or(place, |owner| owner.copied().unwrap_or(Place::Objective))
    }
}

/// What an answer needs to speak in its problem's terms. Answers share it, so it outlives the problem.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub variables: usize,
    /// The rows of each block, in the order given.
    pub blocks: Vec<Range<usize>>,
    /// Empty, or one name each; an empty name is no name.
    pub variable_names: Vec<String>,
    pub row_names: Vec<String>,
    /// In rising order.
    pub cones: Arc<[Block]>,
    pub origin: Option<Arc<Origin>>,
}

impl Layout {
    pub fn rows(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.end)
    }

    /// Bounds and rows are numbered together, the bounds first.
    pub fn constraint(&self, index: usize) -> Place {
        index.checked_sub(self.variables).map_or(Place::Bound(index), Place::Row)
    }

    /// The cone that holds the variable or the row of this number.
    pub fn cone_of(&self, index: usize) -> Option<&Block> {
        let block = self.cones.get(self.cones.partition_point(|block| block.span.end <= index));
        block.filter(|block| block.span.contains(&index))
    }

    /// Minus a block's part of the row multipliers `y`, unpacked, if that block is one semidefinite cone.
    pub fn matrix_multiplier<T: Scalar>(&self, block: usize, y: &[T]) -> Option<faer::Mat<f64>> {
        let rows = self.blocks.get(block)?.clone();
        self.cone_of(self.variables + rows.start)
            .filter(|cone| cone.is_semidefinite() && cone.span.len() == rows.len())?;
        Some(Square::unpacked(&Vec::from_iter(y.get(rows)?.iter().map(|y| 0.0 - y.to_f64()))).view().to_owned())
    }

    /// Gives these names to all rows, or else to the last whole blocks among the first so many.
    pub fn name_rows(&mut self, blocks: usize, names: Vec<String>) -> Result<(), Error> {
        let blocks = if names.len() == self.rows() { &self.blocks[..] } else { &self.blocks[..blocks] };
        let last = blocks.last().cloned().unwrap_or(0..self.rows());
        if let Some(first) = blocks.iter().map(|block| block.start).find(|first| first + names.len() == last.end) {
            self.row_names.resize(self.rows(), String::new());
            self.row_names.splice(first..last.end, names);
        } else if !names.is_empty() {
            Error::check_size("the number of row names", last.len(), names.len())?;
        }
        Ok(())
    }

    pub fn name(&self, place: Place) -> Option<&str> {
        let name = match place {
            Place::Variable(j) | Place::Bound(j) => self.variable_names.get(j),
            Place::Row(i) => self.row_names.get(i),
            Place::Objective => None,
        };
        name.map(String::as_str).filter(|name| !name.is_empty())
    }

    /// Its name, or else its number.
    pub fn label(&self, place: Place) -> String {
        let (Place::Variable(index) | Place::Bound(index) | Place::Row(index)) = place else { return String::new() };
        // A name from a file may hold control characters, which a terminal would obey.
        self.name(place).map_or_else(|| index.to_string(), |name| name.replace(char::is_control, "\u{fffd}"))
    }

    pub fn describe(&self, place: Place) -> String {
        if let Some(origin) = &self.origin {
            return origin.layout.describe(origin.place(place));
        }
        let kind = match place {
            Place::Objective => return "the objective".to_owned(),
            Place::Variable(_) => "variable",
            Place::Bound(_) => "bound on variable",
            Place::Row(_) => "row",
        };
        format!("{kind} {}", self.label(place))
    }
}

//! Why input is refused. Every layer raises this, and [`Error`](crate::Error) adds the ways in which a run can end.

pub(crate) type Result<T, E = InputError> = std::result::Result<T, E>;

/// What was wrong with the data, a parameter or a file, and where.
///
/// Messages count rows, features and lines from 1. `?` turns it into an [`Error`](crate::Error).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// Two things that must be equally long are not.
    #[error("expected {expected} {what}, found {found}")]
    #[non_exhaustive]
    Length {
        /// What was counted.
        what: &'static str,
        /// How many there should be.
        expected: usize,
        /// How many there are.
        found: usize,
    },
    /// One row of the data is at fault.
    #[error("row {}: {cause}", row + 1)]
    #[non_exhaustive]
    Row {
        /// The row's index, from 0.
        row: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// One line of a file is at fault.
    #[error("line {line}: {cause}")]
    #[non_exhaustive]
    Line {
        /// The line's number, from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// There is nothing to learn from.
    #[error("the data has no rows, or none with a weight above 0")]
    Empty,
    /// A classifier needs two classes.
    #[error("every row that counts has the label {label}; a classifier needs two classes")]
    #[non_exhaustive]
    OneClass {
        /// The only label.
        label: String,
    },
    /// The method is for two classes.
    #[error("the data has {count} classes, and this needs exactly two")]
    #[non_exhaustive]
    ManyClasses {
        /// The number of different labels.
        count: usize,
    },
    /// A parameter is outside its range.
    #[error("{name} must be {expected}, not {found}")]
    #[non_exhaustive]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// Its range, in words.
        expected: &'static str,
        /// The value given.
        found: String,
    },
    /// One of several files, or one part of some [`Blocks`](crate::Blocks), is at fault.
    #[error("{name}: {cause}")]
    #[non_exhaustive]
    Part {
        /// The file's path, or what else the part is called.
        name: String,
        /// What is wrong with it.
        cause: Box<InputError>,
    },
    /// A pass over the data found other rows than an earlier one did.
    #[error("the rows have changed since they were first read")]
    Changed,
    /// A file does not have the columns that were asked for, or is ambiguous.
    #[error("{0}")]
    Table(String),
    /// A model file is damaged or too new, or a model cannot be written.
    #[error("{0}")]
    ModelFile(String),
    /// The input is past a stated limit, or the work would not fit in memory.
    #[error("too large: {0}")]
    TooLarge(String),
    /// The best model that was found has a number that is not finite.
    #[error("the model's numbers overflow; bring the features, targets and weights nearer to 1")]
    Overflow,
    /// The solver refused a problem that was built from the data, whose numbers are then beyond its range.
    #[error("the solver refused the problem")]
    Solver(#[from] qp_core::Error),
    /// A file could not be read or written.
    #[error(transparent)]
    Io(std::io::Error),
}

impl InputError {
    pub(crate) fn parameter(name: &'static str, expected: &'static str, found: impl ToString) -> Self {
        Self::Parameter { name, expected, found: found.to_string() }
    }

    /// An error about some `rows` of the data, with its row counted among all.
    pub(crate) fn among(self, rows: &[usize]) -> Self {
        if let Self::Row { row, cause } = self { Self::Row { row: rows[row], cause } } else { self }
    }

    /// An error about a block, with its row counted after so many others.
    #[must_use]
    pub fn after_rows(self, before: usize) -> Self {
        if let Self::Row { row, cause } = self { Self::Row { row: before + row, cause } } else { self }
    }

    pub(crate) fn within(self, name: String) -> Self {
        Self::Part { name, cause: Box::new(self) }
    }

    pub(crate) fn unless_length(what: &'static str, expected: usize, found: usize) -> Result<()> {
        if expected == found { Ok(()) } else { Err(Self::Length { what, expected, found }) }
    }
}

impl From<std::io::Error> for InputError {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::OutOfMemory => Self::TooLarge("the data does not fit in memory".into()),
            _ => Self::Io(error),
        }
    }
}

impl From<std::collections::TryReserveError> for InputError {
    fn from(error: std::collections::TryReserveError) -> Self {
        std::io::Error::from(error).into()
    }
}

//! The errors and the warnings of the readers.

use std::{fmt, io};

use thiserror::Error;
use zerogap_support::gzip::MAX_RATIO;

use super::limits::{MAX_LINE_BYTES, MAX_LIST_BYTES, MAX_SKIPPED_BYTES, MAX_TEXT_BYTES, MAX_UNUSED};
use crate::cone::Cone;
use crate::error::Error as ProblemError;

/// Why a file was not read.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The source could not be read, or its gzip data is damaged.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A line is at fault.
    #[error("line {line}: {fault}")]
    Line {
        /// The line's number, from 1.
        line: usize,
        /// What is wrong with it.
        fault: Fault,
    },
    /// There is no `ROWS` section.
    #[error("not an MPS file: it has no ROWS section")]
    NotMps,
    /// No two lines in a row hold one count each.
    #[error("not an SDPA file: it does not begin with the number of variables and then that of blocks")]
    NotSdpa,
    /// The file begins as no format does.
    #[error(
        "not an MPS file, which has a ROWS section, nor a CBF file, which begins with VER, nor an SDPA file, which begins \
         with two lines of one count each"
    )]
    UnknownFormat,
    /// A CBF file lacks a section that the format requires.
    #[error("the file has no {0} section, which a CBF file must have")]
    Missing(&'static str),
    /// The text stops before `ENDATA`.
    #[error("the file ends without ENDATA: it may have been cut short")]
    Truncated,
    /// The lines are well formed, but what they state is no valid problem.
    #[error(transparent)]
    Problem(#[from] ProblemError),
}

/// What is wrong with a line. Text quoted from the file is cut to a readable length.
#[derive(Clone, Debug, Error, PartialEq)]
#[non_exhaustive]
pub enum Fault {
    /// The line has too few or too many fields.
    #[error("expected {0}")]
    Fields(&'static str),
    /// A field should be a number.
    #[error("{0:?} is not a number")]
    NotANumber(String),
    /// A field should be a count, a size or an index.
    #[error("{0:?} is not a whole number from 0 to {max}", max = usize::MAX)]
    NotAWholeNumber(String),
    /// A number has a decimal comma or a thousands separator.
    #[error("{0:?} is not a number: write a decimal point, and no thousands separator")]
    Comma(String),
    /// A coefficient is infinite, or too large for `f64`.
    #[error("{0:?} is infinite, which only a side or a bound of an MPS file may be")]
    Infinite(String),
    /// A row's type is not one of the format's.
    #[error("{0:?} is no row type: expected N, L, G or E")]
    RowType(String),
    /// A bound's type is not one of the format's.
    #[error("{0:?} is no bound type: expected UP, LO, FX, FR, MI or PL")]
    BoundType(String),
    /// Two rows share a name.
    #[error("there is already a row named {0:?}")]
    RepeatedRow(String),
    /// A row was not declared.
    #[error("ROWS has no row named {0:?}")]
    UnknownRow(String),
    /// A column was not declared, and the line cannot declare it.
    #[error("COLUMNS has no column named {0:?}")]
    UnknownColumn(String),
    /// One set gives a side, a range or a bound two values. Some readers take the first and some the last.
    #[error("{0} is given as {1} and then as {2}: keep one of the two")]
    TwoValues(&'static str, f64, f64),
    /// A word stands alone where a section's keyword would.
    #[error("{0:?} is neither a known section nor a whole line of data")]
    UnknownSection(String),
    /// A section states something beyond a continuous convex problem.
    #[error("{0} sections are not supported")]
    UnsupportedSection(&'static str),
    /// A section comes twice, or too late.
    #[error("{0} may come only once, and before COLUMNS")]
    Misplaced(&'static str),
    /// A variable is marked integer or binary, and [`relax`](super::ReadOptions::relax) was not asked for.
    #[error("{0} marks variables as integer, and only continuous problems are solved")]
    NotContinuous(String),
    /// A variable is marked semi-continuous or semi-integer.
    #[error("{0} marks a variable as semi-continuous, and only continuous problems are solved")]
    SemiContinuous(String),
    /// A cone's type is not one of those that are read.
    #[error("{0:?} is no supported cone: expected {1}")]
    ConeType(String, &'static str),
    /// There is no such cone with this many entries.
    #[error("this is no {0} of size {1}: {2}")]
    ConeShape(Cone, usize, &'static str),
    /// A power cone has this many entries and weights.
    #[error("general power cones are not supported: this one has size {0} and {1} weights, and must have 3 and 2")]
    GeneralPowerCone(usize, usize),
    /// A quadratic row would be a cone if bounds fixed the sign of this column.
    #[error("the row {0:?} is not convex: to be a cone, it needs a bound that fixes the sign of {1:?}")]
    UnsignedCone(String, String),
    /// With a semidefinite block of this order, a solve would take so many bytes, which is over this limit.
    #[error(
        "with this block of order {0} a solve would take {need:.3} GiB, and the limit of memory is {limit:.3} GiB",
        need = gibibytes(*.1), limit = gibibytes(*.2)
    )]
    BlockTooLarge(usize, u64, u64),
    /// An entry of a symmetric matrix is given in both triangles.
    #[error("this entry has been given in the other triangle too: give one triangle, which stands for both")]
    MirroredEntry,
    /// A list of an SDPA file does not have the length that was declared.
    #[error("the list of {0} should have {1} numbers, but {2}")]
    ListLength(&'static str, usize, &'static str),
    /// An index of an SDPA file lies outside these two.
    #[error("there is no {0} {1} here: they count from {2} to {3}")]
    OutOfRange(&'static str, usize, usize, usize),
    /// A CBF file is of a version that is not read.
    #[error("{0:?} is no supported version of CBF: expected 1, 2 or 3")]
    Version(String),
    /// A CBF section comes twice.
    #[error("{0} may come only once")]
    RepeatedSection(&'static str),
    /// A CBF keyword is followed by another, or by the end of the file.
    #[error("{0} has nothing after it")]
    NoHeader(&'static str),
    /// A CBF section declares so many items, and ends after so many.
    #[error("{0} declares {1} items, but ends after {2}")]
    TooFewItems(&'static str, usize, usize),
    /// Data follows the last item that a CBF section declares.
    #[error("expected a keyword, because {0} has had the {1} items that it declares")]
    SectionEnded(&'static str, usize),
    /// A CBF section declares one total size, and its items have another.
    #[error("{0} declares a total size of {1}, but the sizes of its cones add up to {2}")]
    WrongTotal(&'static str, usize, usize),
    /// An index is past the count that a CBF section has declared.
    #[error("there is no {0} {1}: above this line, {2} declares {3}, and they count from 0")]
    Undeclared(&'static str, usize, &'static str, usize),
    /// A file declares far more variables or rows than its coefficients could mention.
    #[error("{0} {1} are declared, and only {2} coefficients follow: the limit is {MAX_UNUSED} more than those")]
    OnlyDeclared(usize, &'static str, usize),
    /// A section that takes one triangle holds both.
    #[error(
        "({0:?}, {1:?}) is given in both orders, but this section takes one triangle: QMATRIX takes a whole matrix"
    )]
    BothTriangles(String, String),
    /// A section that takes a whole matrix holds one that is not symmetric.
    #[error("({0:?}, {1:?}) differs from ({1:?}, {0:?}), but this section takes a whole symmetric matrix")]
    NotSymmetric(String, String),
    /// A line is not text.
    #[error("the line is not UTF-8 text: if this is a problem file, save it as UTF-8")]
    NotText,
    /// A line is longer than 64 KiB.
    #[error("the line is over the limit of {MAX_LINE_BYTES} bytes")]
    LineTooLong,
    /// A line of an SDPA file, which may hold all costs, is longer than 16 MiB.
    #[error("the line is over the limit of {} MiB: a list may go on in the next line", MAX_LIST_BYTES >> 20)]
    ListTooLong,
    /// The text is longer than 16 GiB.
    #[error("the text is over the limit of {} GiB", MAX_TEXT_BYTES >> 30)]
    TooMuchText,
    /// The text is over 200 times its compressed size.
    #[error("the text is over {MAX_RATIO} times its compressed size: if the file is genuine, decompress it first")]
    TooCompressed,
    /// Over 64 MiB of consecutive lines hold no data.
    #[error("blank lines, comments or text after ENDATA have gone on for over {} MiB", MAX_SKIPPED_BYTES >> 20)]
    TooMuchIdleText,
    /// The system has no memory for more of the problem.
    #[error("the problem is too large for the memory that is available")]
    OutOfMemory,
    /// Many lines have passed and no section has begun.
    #[error("not an MPS, CBF or SDPA file: no section has begun")]
    NoSection,
}

fn gibibytes(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 30)
}

impl Fault {
    pub(super) fn check_cone(cone: Cone, size: usize) -> Result<(), Self> {
        cone.flaw(size).map_or(Ok(()), |flaw| Err(Self::ConeShape(cone, size, flaw)))
    }
}

/// A place where the file was read by a convention that other readers may not share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub(super) line: usize,
    pub(super) message: &'static str,
}

impl Warning {
    /// The first line, from 1, to which the warning applies.
    pub fn line(&self) -> usize {
        self.line
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

pub(super) const REPEATED_COEFFICIENT: &str = "a coefficient is given twice; the two are added";
pub(super) const RELAXED: &str = "integer variables are read as continuous ones";

/// The first warning of each kind. A large file may cause the same one a million times.
#[derive(Default)]
pub(super) struct Warnings(pub Vec<Warning>);

impl Warnings {
    pub fn note(&mut self, line: usize, message: &'static str) {
        if self.0.iter().all(|warning| warning.message != message) {
            self.0.push(Warning { line, message });
        }
    }
}

/// As much of a field as an error message should quote.
pub(super) fn excerpt(field: &str) -> String {
    /// More than any real name, and short enough for one line of a terminal.
    const QUOTED_CHARS: usize = 60;
    field.char_indices().nth(QUOTED_CHARS).map_or_else(|| field.to_owned(), |(end, _)| format!("{}…", &field[..end]))
}

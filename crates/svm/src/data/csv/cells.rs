//! Turns a table's records into rows and its cells into values, and knows where each stands.

use std::ops::Range;

use csv::StringRecord;

use super::header::{Header, clean, filled_width, looks_like_a_comment};
use super::number::{NO_NUMBER, Numbers};
use super::rows::Position;
use super::survey::Reading;
use crate::data::spelling::{KnownClasses, is_missing};
use crate::data::text::quote;
use crate::data::words::Words;
use crate::data::{Labels, limits};
use crate::error::{InputError, Result};
use crate::memory;

pub(super) struct Cells<'a> {
    text: &'a str,
    header: &'a Header,
    /// That of the header.
    width: usize,
    pub numbers: Numbers,
    /// The lines and the rows of the file above the text.
    above: (usize, usize),
    /// Where each row starts in the text.
    pub starts: Vec<usize>,
    /// For each row of empty cells, how many other rows stand above it.
    pub empty_rows: Vec<usize>,
}

impl<'a> Cells<'a> {
    pub fn new(text: &'a str, header: &'a Header, start: &Position) -> Self {
        let (numbers, above) = (start.numbers.clone(), (start.lines, start.rows));
        Self { text, header, width: header.width(), numbers, above, starts: Vec::new(), empty_rows: Vec::new() }
    }

    /// Checks a record's shape, and says whether it is a row with values. The `unnamed` columns must be empty.
    pub fn begin_row(&mut self, record: &StringRecord, span: Range<usize>, unnamed: &[usize]) -> Result<bool> {
        let (columns, filled, raw) = (self.header.names.len(), filled_width(record), &self.text[span.clone()]);
        // The parser skips blank lines, but in a table of one column each is a row.
        let blank_lines = if columns == 1 { raw.len() - raw.trim_start_matches('\n').len() } else { 0 };
        let empty = blank_lines + usize::from(filled == 0 && (record.len() > 1 || columns == 1));
        self.empty_rows.try_reserve(empty)?;
        self.empty_rows.extend(std::iter::repeat_n(self.starts.len(), empty));
        let Some(last) = filled.checked_sub(1) else { return Ok(false) };
        let is_comment = (record.len() < self.width || filled > columns) && looks_like_a_comment(record);
        // A quote that is not closed takes the rows after it for one cell.
        let is_last = span.end == self.text.len() && raw.matches('"').count() % 2 == 1;
        let is_open = (looks_like_a_comment(record) || is_last) && raw.trim().contains('\n');
        if is_comment && !is_open {
            return Ok(false);
        }
        self.starts.try_reserve(1)?;
        self.starts.push(span.start);
        let row = self.starts.len() - 1;
        let mut unnamed = unnamed.iter().copied().take_while(|&column| column <= last);
        if is_open {
            Err(self.fault(row, last, "a quote is opened and never closed".into()))
        } else if filled > columns {
            Err(self.fault(row, last, format!("the row has {filled} cells, and the header has {columns}")))
        } else if let Some(column) = unnamed.find(|&column| !clean(&record[column]).is_empty()) {
            Err(self.fault(row, column, "the column has no name; name it, or list the features".into()))
        } else {
            Ok(true)
        }
    }

    pub fn number(&mut self, row: usize, column: usize, cell: &str) -> Result<f64> {
        self.numbers.parse(cell).map_err(|cause| self.fault(row, column, cause))
    }

    /// The error of a feature's cell that is no number.
    pub fn feature_fault(&self, row: usize, column: usize, cause: String, reading: Reading) -> InputError {
        let advice = match reading {
            Reading::Numbers(advice) if cause.ends_with(NO_NUMBER) => advice,
            _ => "",
        };
        self.fault(row, column, cause + advice)
    }

    pub fn labels(&mut self, column: usize, cells: Words, classes: &KnownClasses) -> Result<Labels> {
        // Each cell is tried alone, so that a clash of decimal marks is an error and not a reason for text.
        let fresh = Numbers::new(None, self.header.separator);
        let is_number = |cell: &str| {
            cell.parse::<f64>().is_ok() || fresh.clone().parse(cell).is_ok() || self.numbers.clone().parse(cell).is_ok()
        };
        if let Some(row) = cells.iter().position(|cell| cell.len() > limits::LABEL_BYTES) {
            return Err(self.fault(row, column, "the label is too long".into()));
        } else if !classes.are_text() && cells.iter().all(|cell| is_missing(cell) || is_number(cell)) {
            memory::ensure(memory::doubles(2, cells.len()), format_args!("reading {} labels", cells.len()))?;
            let numbers = cells.iter().enumerate().map(|(row, cell)| self.number(row, column, cell));
            let numbers = numbers.collect::<Result<_>>()?;
            return Ok(classes.labels(cells, numbers));
        }
        let missing = cells.iter().position(|cell| classes.lack(cell));
        match missing {
            Some(row) => Err(self.fault(row, column, format!("the label is missing ({})", quote(cells.get(row))))),
            None => Ok(Labels::from_words(cells)),
        }
    }

    fn fault(&self, row: usize, column: usize, cause: String) -> InputError {
        let name = self.header.names.get(column).filter(|name| !name.is_empty() && !self.header.is_numbered);
        let name = name.map_or_else(|| (column + 1).to_string(), |name| quote(name));
        // A record's span begins with the blank lines before it.
        let start = self.text.len() - self.text[self.starts[row]..].trim_start_matches('\n').len();
        InputError::Line {
            line: self.above.0 + line_at(&self.text.as_bytes()[..start]),
            cause: format!("row {}, column {name}: {cause}", self.above.1 + row + 1),
        }
    }
}

/// The number of the line that follows `before`.
pub(super) fn line_at(before: &[u8]) -> usize {
    1 + before.iter().filter(|&&byte| byte == b'\n').count()
}

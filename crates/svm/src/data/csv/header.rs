//! Finds a table's header and separator: they are the ones with which the wanted columns have their names.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use csv::{Reader, ReaderBuilder, StringRecord};
use unicode_normalization::UnicodeNormalization;

use super::number::is_number;
use crate::data::limits::{self, CSV_COLUMNS};
use crate::data::spelling::is_missing;
use crate::data::text::quote;
use crate::error::{InputError, Result};
use crate::memory;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// How many rows of titles and comments may stand above the header.
const PREAMBLE: usize = 200;

/// What a column takes in the lists and the index of names, with the room that they grow by.
const BYTES_PER_NAME: usize = 400;

/// How many names a message lists.
const LISTED: usize = 12;

pub(super) struct Header {
    pub separator: u8,
    pub names: Vec<String>,
    /// Where the rows start, in bytes.
    pub end: usize,
    /// Whether the file has no header, and the names were given to its columns.
    pub is_numbered: bool,
    /// The columns of each name in lower case.
    columns: HashMap<String, Vec<usize>>,
    /// Whether this row and the one above have as many cells, and each a number among them.
    follows_data: bool,
}

pub(super) fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// The cell without its blanks, and without the quotes that a blank after the separator hides from the parser.
pub(super) fn clean(cell: &str) -> &str {
    let trimmed = cell.trim();
    let unquoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|_| cell.starts_with(' ')).map_or(trimmed, str::trim)
}

/// The cells up to the last one that is not empty.
pub(super) fn filled_width(record: &StringRecord) -> usize {
    (0..record.len()).rfind(|&column| !clean(&record[column]).is_empty()).map_or(0, |last| last + 1)
}

/// "#12" may be a row's own name, "# 1" its label and "#N/A" its value, but then the row has numbers too.
pub(super) fn looks_like_a_comment(record: &StringRecord) -> bool {
    let mut cells = record.iter().map(clean);
    cells.next().is_some_and(|first| first.starts_with('#') && !is_missing(first)) && !cells.any(is_number)
}

/// Whether a record with gaps is more likely a comment that a spreadsheet has padded than a row named like `#12` or `#f00`.
pub(super) fn is_padded_comment(record: &StringRecord) -> bool {
    looks_like_a_comment(record) && (filled_width(record) == 1 || clean(&record[0]).contains(char::is_whitespace))
}

/// The records that are neither empty nor like a comment.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let records = reader(text, separator).into_records().map_while(Result::ok);
    records.filter(|record| filled_width(record) > 0 && !looks_like_a_comment(record))
}

/// Before the parser sees a line: it takes eight bytes for each cell of a row, even an empty one.
pub(super) fn check_lines(text: &str) -> Result<()> {
    let cells = |line: &str, mark: u8| line.bytes().filter(|&byte| byte == mark).count() + 1;
    let mut long = text.lines().filter(|line| line.len() >= CSV_COLUMNS);
    long.try_for_each(|line| SEPARATORS.iter().try_for_each(|&mark| check_columns(cells(line, mark))))
}

impl Header {
    /// For a file without one: `name` names so many columns. The separator is the one that gives the most numbers,
    /// or in a file of words the most cells.
    pub fn numbered(text: &str, name: impl FnOnce(usize) -> Result<Vec<String>>) -> Result<Self> {
        let first_rows = |separator| rows(text, separator).take(PREAMBLE);
        let numbers = |row: StringRecord| row.iter().map(clean).filter(|cell| is_number(cell)).count();
        let rank = |&mark: &u8| match first_rows(mark).map(numbers).sum() {
            0 => (0, first_rows(mark).map(|row| row.len()).sum()),
            numbers => (numbers, 0_usize),
        };
        // A tie goes against the comma, which may be a decimal mark.
        let separator = SEPARATORS.into_iter().max_by_key(rank);
        let separator = separator.unwrap_or(SEPARATORS[0]);
        let width = first_rows(separator).map(|row| filled_width(&row)).max().ok_or(InputError::Empty)?;
        check_names(width)?;
        Ok(Self { is_numbered: true, ..Self::new(name(width)?, separator, 0, false) })
    }

    /// The first row that has every `wanted` name, and at least `width` names in all. Unless the file is `stated` to
    /// have a header, that row must not be able to pass for data. The first name is the label's, if any is.
    pub fn find(text: &str, wanted: &[&str], width: usize, stated: bool) -> Result<Self> {
        let (mut best, mut record) = (None::<(_, Self)>, StringRecord::new());
        for separator in SEPARATORS {
            let (mut reader, mut start, mut data_width) = (reader(text, separator), 0, None);
            for _ in 0..PREAMBLE {
                let is_too_late = matches!(&best, Some(((true, _, Reverse(first), _), _)) if start > *first);
                if is_too_late || !reader.read_record(&mut record).unwrap_or(false) {
                    break;
                }
                check_names(record.len())?;
                let above = data_width;
                data_width = record.iter().map(clean).any(is_number).then_some(record.len());
                let follows_data = above.is_some() && above == data_width;
                let names = record.iter().map(|name| clean(name).to_owned()).collect();
                let header = Self::new(names, separator, reader.position().byte() as usize, follows_data);
                let named = header.named().count();
                let found = wanted.iter().filter(|name| header.columns.contains_key(&fold(name))).count();
                let is_complete = found == wanted.len() && named >= width;
                // Failing that, the likeliest header is the one to name in the message.
                let rank = (is_complete, found, Reverse(if is_complete { start } else { 0 }), named);
                start = header.end;
                if best.as_ref().is_none_or(|best| rank > best.0) {
                    best = Some((rank, header));
                }
                if is_complete {
                    break;
                }
            }
        }
        let Some(((is_complete, .., 1..), header)) = best else { return Err(InputError::Empty) };
        wanted.iter().try_for_each(|name| header.require(name).map(drop))?;
        if header.is_data(wanted.first().copied(), stated, &text[header.end..]) {
            let name = quote(header.named().next().unwrap_or_default());
            return Err(InputError::Table(format!(
                "the row that starts with {name} looks like data; state whether the file has a header"
            )));
        }
        if !is_complete {
            return Err(InputError::Table("the header names no column for a feature".into()));
        } else if !header.lacks_the_first_name(&text[header.end..])? {
            return Ok(header);
        }
        Ok(Self::new([vec![String::new()], header.names].concat(), header.separator, header.end, false))
    }

    pub fn new(names: Vec<String>, separator: u8, end: usize, follows_data: bool) -> Self {
        let mut columns = HashMap::<_, Vec<_>>::new();
        names.iter().enumerate().for_each(|(column, name)| columns.entry(fold(name)).or_default().push(column));
        Self { separator, names, end, is_numbered: false, columns, follows_data }
    }

    fn named(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str).filter(|name| !name.is_empty())
    }

    /// Whether this may be a row of data, which was found because a value was given for a column's name.
    ///
    /// A word above a number is a name. So is a word for the `label` that is no class of the rows `below`, if the
    /// numbers beside it count from 0, as pandas names an array's columns.
    fn is_data(&self, label: Option<&str>, stated: bool, below: &str) -> bool {
        let is_word = |name: &str| !is_number(name) && !is_missing(name);
        let Some(next) = rows(below, self.separator).next() else { return self.follows_data };
        if self.names.iter().zip(&next).any(|(name, cell)| is_word(name) && is_number(clean(cell))) {
            return false;
        }
        let is_name = |column: usize| {
            let name = &self.names[column];
            let mut numbers = self.named().filter(|name| is_number(name)).zip(0_usize..);
            is_word(name)
                && numbers.all(|(name, count)| name == count.to_string())
                && !rows(below, self.separator).any(|row| row.get(column).map(clean) == Some(name))
        };
        self.follows_data || !(stated || label.and_then(|name| self.column(name).ok()?).is_some_and(is_name))
    }

    /// R gives its row names no cell in the header. They are all different, which the cells that a decimal comma
    /// splits off seldom are.
    fn lacks_the_first_name(&self, below: &str) -> Result<bool> {
        let (width, mut names) = (self.width() + 1, HashSet::new());
        let is_from_r = below.strip_prefix("\"1\"").is_some_and(|rest| rest.as_bytes().get(1) != Some(&b'"'));
        let mut is_filled = true;
        let fits = rows(below, self.separator).zip(1_usize..).all(|(row, number)| {
            let is_counted = row.len() == self.names.len() + 1 && clean(&row[0]).parse() == Ok(number);
            is_filled &= filled_width(&row) == width;
            (filled_width(&row) == width || is_counted) && names.insert(row[0].to_owned())
        });
        if !fits || (names.len() < 2 && !is_from_r) {
            return Ok(false);
        }
        // An empty last cell may be a trailing separator, and a padded header may lack its last name.
        let is_plain = (is_filled || is_from_r) && self.width() == self.names.len();
        let doubt =
            "every row has one more cell than the header has names, and may start with a row name; name each column";
        if is_plain { Ok(true) } else { Err(InputError::Table(doubt.into())) }
    }

    /// The columns up to the last one with a name.
    pub fn width(&self) -> usize {
        self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    }

    /// How many of the first columns are named as pandas and R name a row index, also once they have read it back.
    pub fn index_columns(&self) -> usize {
        let is_index = |name: &&String| {
            let number = name.strip_prefix("Unnamed: ").or(name.strip_prefix("..."));
            name.is_empty() || number.is_some_and(is_number)
        };
        self.names.iter().take_while(is_index).count()
    }

    /// The column of that name. Letter case counts only where it tells two columns apart.
    pub fn column(&self, name: &str) -> Result<Option<usize>> {
        let Some(columns) = self.columns.get(&fold(name)) else { return Ok(None) };
        let exact = Vec::from_iter(columns.iter().filter(|&&column| self.names[column] == name.trim()));
        match (&columns[..], &exact[..]) {
            (&[column], _) | (_, &[&column]) => Ok(Some(column)),
            _ => Err(InputError::Table(format!(
                "the columns {} and {} are both named {}",
                columns[0] + 1,
                columns[1] + 1,
                quote(name)
            ))),
        }
    }

    pub fn require(&self, name: &str) -> Result<usize> {
        self.column(name)?.ok_or_else(|| {
            if self.is_numbered {
                let count = self.names.len();
                return InputError::Table(format!(
                    "no column is named {}; they are numbered from 1 to {count}",
                    quote(name)
                ));
            }
            let listed = Vec::from_iter(self.names.iter().take(LISTED).map(|name| quote(name))).join(", ");
            let more = if self.names.len() > LISTED { ", …" } else { "" };
            let advice =
                if self.named().any(is_number) { ". If that row is data, state that there is no header" } else { "" };
            InputError::Table(format!("no column is named {}; the header has {listed}{more}{advice}", quote(name)))
        })
    }
}

fn check_names(count: usize) -> Result<()> {
    check_columns(count)?;
    memory::ensure(BYTES_PER_NAME * count, format_args!("a header of {count} columns"))
}

fn check_columns(count: usize) -> Result<()> {
    limits::check(count, CSV_COLUMNS, "columns")
}

fn fold(name: &str) -> String {
    name.trim().to_lowercase().nfc().collect()
}

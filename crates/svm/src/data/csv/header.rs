//! Finds a table's header and separator: they are the ones with which the wanted columns have their names.

use std::cmp::Reverse;
use std::collections::HashMap;

use csv::{Reader, ReaderBuilder, StringRecord};
use unicode_normalization::UnicodeNormalization;

use super::number::{is_missing, is_number};
use crate::data::limits::{self, CSV_COLUMNS};
use crate::data::text::quote;
use crate::{Error, Result, memory};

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

impl Header {
    /// The first row that has every `wanted` name, and at least `width` names in all.
    pub fn find(text: &str, wanted: &[&str], width: usize) -> Result<Self> {
        // Before the parser sees them: it takes eight bytes for each cell of a row, even an empty one.
        for line in text.lines().filter(|line| line.len() >= CSV_COLUMNS) {
            SEPARATORS
                .iter()
                .try_for_each(|&mark| check_columns(line.bytes().filter(|&byte| byte == mark).count() + 1))?;
        }
        let (mut best, mut record) = (None::<(_, Self)>, StringRecord::new());
        for separator in SEPARATORS {
            let (mut reader, mut start, mut data_width) = (reader(text, separator), 0, None);
            for _ in 0..PREAMBLE {
                let is_too_late = matches!(&best, Some(((true, _, Reverse(first), _), _)) if start > *first);
                if is_too_late || !reader.read_record(&mut record).unwrap_or(false) {
                    break;
                }
                check_columns(record.len())?;
                memory::ensure(BYTES_PER_NAME * record.len(), format_args!("a header of {} columns", record.len()))?;
                let above = data_width;
                data_width = record.iter().map(clean).any(is_number).then_some(record.len());
                let follows_data = above.is_some() && above == data_width;
                let header = Self::new(&record, separator, reader.position().byte() as usize, follows_data);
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
        let Some(((is_complete, .., 1..), header)) = best else { return Err(Error::Empty) };
        wanted.iter().try_for_each(|name| header.require(name).map(drop))?;
        if header.is_data(wanted, &text[header.end..]) {
            let name = quote(wanted.first().copied().or(header.named().next()).unwrap_or_default());
            let advice = "columns are chosen by their names, in a header above the rows";
            let way_out = if header.follows_data { "" } else { ". If that row is the header, list the features too" };
            return Err(Error::Table(format!("{name} is a value in the data and names no column; {advice}{way_out}")));
        }
        if is_complete { Ok(header) } else { Err(Error::Table("the header names no column for a feature".into())) }
    }

    fn new(record: &StringRecord, separator: u8, end: usize, follows_data: bool) -> Self {
        let names = Vec::from_iter(record.iter().map(|name| clean(name).to_owned()));
        let mut columns = HashMap::<_, Vec<_>>::new();
        names.iter().enumerate().for_each(|(column, name)| columns.entry(fold(name)).or_default().push(column));
        Self { separator, names, end, columns, follows_data }
    }

    fn named(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str).filter(|name| !name.is_empty())
    }

    /// Whether this is a row of data, which was found because a value was given for a column's name.
    ///
    /// Below a row of data the `wanted` cells tell. Elsewhere all must, unless the features were listed too, or the
    /// cells count the columns. They are data if they are numbers, but for one word that recurs in the rows `below`.
    fn is_data(&self, wanted: &[&str], below: &str) -> bool {
        let counts = self.named().map(|name| name.parse::<u32>().ok().map(u64::from));
        let telling = if self.follows_data {
            Vec::from_iter(wanted.iter().filter_map(|name| self.column(name).ok()?))
        } else if wanted.len() > 1 || counts.is_sorted_by(|a, b| a.is_some_and(|a| Some(a + 1) == *b)) {
            return false;
        } else {
            Vec::from_iter(0..self.names.len())
        };
        let mut words = telling.into_iter().filter(|&k| !is_number(&self.names[k]) && !is_missing(&self.names[k]));
        let recurs = |column: usize| {
            let mut rows = reader(below, self.separator).into_records().map_while(|row| row.ok());
            rows.any(|row| row.get(column).map(clean) == Some(&self.names[column]))
        };
        words.next().is_none_or(|word| words.next().is_none() && recurs(word))
    }

    /// The column of that name. Letter case counts only where it tells two columns apart.
    pub fn column(&self, name: &str) -> Result<Option<usize>> {
        let Some(columns) = self.columns.get(&fold(name)) else { return Ok(None) };
        let exact = Vec::from_iter(columns.iter().filter(|&&column| self.names[column] == name.trim()));
        match (&columns[..], &exact[..]) {
            (&[column], _) | (_, &[&column]) => Ok(Some(column)),
            _ => Err(Error::Table(format!(
                "the columns {} and {} are both named {}",
                columns[0] + 1,
                columns[1] + 1,
                quote(name)
            ))),
        }
    }

    pub fn require(&self, name: &str) -> Result<usize> {
        self.column(name)?.ok_or_else(|| {
            let listed = Vec::from_iter(self.names.iter().take(LISTED).map(|name| quote(name))).join(", ");
            let more = if self.names.len() > LISTED { ", …" } else { "" };
            Error::Table(format!("no column is named {}; the header has {listed}{more}", quote(name)))
        })
    }
}

fn check_columns(count: usize) -> Result<()> {
    limits::check(count, CSV_COLUMNS, "columns")
}

fn fold(name: &str) -> String {
    name.trim().to_lowercase().nfc().collect()
}

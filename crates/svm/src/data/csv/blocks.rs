//! A CSV file block by block.

use std::io::{BufRead, Read};

use csv::ByteRecord;

use super::cells::line_at;
use super::header::{self, Header};
use super::rows::{Position, Rows};
use super::survey::Reading;
use super::{Contents, Csv, Layout, decoded};
use crate::data::columns::Kind;
use crate::data::{limits, text};
use crate::error::{InputError, Result};

pub(in crate::data) struct CsvBlocks<'a> {
    csv: &'a Csv,
    needs_labels: bool,
    source: Lines,
    header: Header,
    layout: Layout,
    position: Position,
    /// Those at the end of the blocks so far, which count only if a row follows.
    empty_rows: usize,
}

/// Text that is read some whole lines at a time.
struct Lines {
    source: Box<dyn BufRead>,
    block_bytes: usize,
    /// What has been read and not yet parsed.
    text: String,
    has_ended: bool,
}

impl Csv {
    /// Finds the header, and reads the rows in blocks of about so many bytes. A file without any text has none.
    pub(in crate::data) fn blocks(
        &self,
        source: Box<dyn BufRead>,
        block_bytes: usize,
        needs_labels: bool,
    ) -> Result<Option<CsvBlocks<'_>>> {
        let mut source = Lines { source, block_bytes, text: String::new(), has_ended: false };
        source.read_on(0)?;
        let (mut header, layout) = match self.head(&source.text, needs_labels) {
            Err(InputError::Empty) if source.has_ended => return Ok(None),
            head => head?,
        };
        let lines = line_at(source.text.drain(..std::mem::take(&mut header.end)).as_str().as_bytes()) - 1;
        let position = Position { lines, ..Position::start(self, &header) };
        Ok(Some(CsvBlocks { csv: self, needs_labels, source, header, layout, position, empty_rows: 0 }))
    }

    /// A reader that takes the columns of every block as those of the `first` were taken. One that has only gaps there
    /// is left open.
    pub(in crate::data) fn settled(&self, first: &Contents) -> Self {
        let table = first.table.features();
        let reading = |(j, name): (usize, &String)| {
            let reading = match table.kind(j) {
                Kind::Number if table.iter().all(|row| row.get(j).is_nan()) => return None,
                Kind::Number => Reading::ONLY_NUMBERS,
                Kind::Boolean => Reading::Booleans,
                Kind::Text(_) => Reading::Text,
            };
            Some((name.clone(), reading))
        };
        if self.training.is_some() {
            return self.clone();
        }
        let readings = first.feature_names.iter().enumerate().filter_map(reading).collect();
        Self { readings, first_features: Some(first.feature_names.clone()), ..self.clone() }
    }
}

impl CsvBlocks<'_> {
    /// The next block that has rows, or `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<Contents>> {
        let Self { csv, needs_labels, source, header, layout, position, empty_rows } = self;
        while !(source.has_ended && source.text.is_empty()) {
            let end = if source.has_ended { source.text.len() } else { last_record(&source.text, header.separator) };
            if source.text.len() - end > limits::LINE_BYTES {
                let cause =
                    format!("a row is longer than {} bytes; is a quote opened and never closed?", limits::LINE_BYTES);
                return Err(InputError::Line { line: position.lines + line_at(&source.text.as_bytes()[..end]), cause });
            }
            let text = &source.text[..end];
            header::check_lines(text)?;
            let (mut contents, after) = Rows { csv, text, header, layout }.read(position, *needs_labels)?;
            *position = Position { lines: position.lines + line_at(text.as_bytes()) - 1, ..after };
            source.text.drain(..end);
            source.read_on(position.lines)?;

            let table = &mut contents.table;
            table.empty_rows.splice(..0, std::iter::repeat_n(0, *empty_rows));
            *empty_rows = table.take_last_empty_rows();
            if table.features.rows() > 0 {
                return Ok(Some(contents));
            }
        }
        position.check_decimal_mark().map(|()| None)
    }
}

impl Lines {
    /// Adds a block to the text, which follows so many `lines`.
    fn read_on(&mut self, lines: usize) -> Result<()> {
        let mut bytes = Vec::new();
        self.source.by_ref().take(self.block_bytes as u64).read_to_end(&mut bytes).map_err(text::fault)?;
        self.has_ended = self.source.read_until(b'\n', &mut bytes).map_err(text::fault)? == 0;
        self.text.push_str(&decoded(bytes, lines + line_at(self.text.as_bytes()) - 1)?);
        Ok(())
    }
}

/// Where the last record begins, with the blank lines above it. A quote may leave it unfinished.
fn last_record(text: &str, separator: u8) -> usize {
    if !text.contains('"') {
        let above = text.trim_end_matches('\n').rsplit_once('\n').map(|(above, _)| above.trim_end_matches('\n'));
        return above.filter(|above| !above.is_empty()).map_or(0, |above| above.len() + 1);
    }
    let (mut reader, mut record, mut start) = (header::reader(text, separator), ByteRecord::new(), 0);
    while reader.read_byte_record(&mut record).unwrap_or(false) {
        start = record.position().map_or(0, |position| position.byte() as usize);
    }
    start
}

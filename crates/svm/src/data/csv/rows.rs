//! The passes over a table's rows: one that reads them, and before it one that surveys the columns if some hold words.

use csv::StringRecord;

use super::cells::Cells;
use super::header::{self, Header, clean, is_padded_comment};
use super::number::Numbers;
use super::survey::{Reading, Survey, known_boolean};
use super::{Contents, Csv, Layout};
use crate::data::columns::{Kind, Vocabulary};
use crate::data::features::SparseBuilder;
use crate::data::spelling::{is_missing, is_missing_word};
use crate::data::words::Words;
use crate::data::{Table, text};
use crate::error::{InputError, Result};

pub(super) struct Rows<'a> {
    pub csv: &'a Csv,
    pub text: &'a str,
    pub header: &'a Header,
    pub layout: &'a Layout,
}

/// How much of a file has been read, and what that has shown of its decimal mark.
pub(super) struct Position {
    pub lines: usize,
    pub rows: usize,
    pub numbers: Numbers,
}

impl Position {
    pub fn start(csv: &Csv, header: &Header) -> Self {
        Self { lines: 0, rows: 0, numbers: Numbers::new(csv.decimal, header.separator) }
    }

    /// For the end of a file.
    pub fn check_decimal_mark(&self) -> Result<()> {
        self.numbers.doubt().map_or(Ok(()), |doubt| Err(InputError::Table(doubt)))
    }
}

impl<'a> Rows<'a> {
    /// The rows of a text that begins at `start`, and the position after them. Its lines are left as they were.
    pub fn read(&self, start: &Position, needs_labels: bool) -> Result<(Contents, Position)> {
        match self.read_as(start, &self.layout.readings, needs_labels) {
            Err(InputError::Line { .. }) if !self.csv.numbers_only && self.csv.training.is_none() => {
                self.read_as(start, &self.survey(start)?, needs_labels)
            }
            result => result,
        }
    }

    fn survey(&self, start: &Position) -> Result<Vec<Reading>> {
        let mut surveys = Vec::from_iter(self.layout.features.iter().map(|_| Survey::default()));
        self.each(start, |_, _, record| {
            self.layout
                .features
                .iter()
                .zip(&mut surveys)
                .try_for_each(|(&column, survey)| survey.add(cell(record, column)))
        })?;
        let reading =
            |(&stated, survey): (_, &Survey)| if stated == Reading::NUMBERS { survey.reading() } else { stated };
        Ok(self.layout.readings.iter().zip(&surveys).map(reading).collect())
    }

    fn read_as(&self, start: &Position, readings: &[Reading], needs_labels: bool) -> Result<(Contents, Position)> {
        let Self { csv, header, layout, .. } = *self;
        let (mut features, mut entries, mut weights) = (SparseBuilder::new(), Vec::new(), Vec::new());
        let (mut labels, mut ids) = (Words::default(), Words::default());
        let mut names = Vec::from_iter(readings.iter().map(|_| Vocabulary::default()));
        let mut cells = self.each(start, |cells, row, record| {
            // A row that ends early may have lost any of its cells, and a padded comment is no row of gaps.
            let fills = |column: usize| !csv.numbers_only && column < record.len() && !is_padded_comment(record);
            entries.clear();
            for (j, (&column, &reading)) in layout.features.iter().zip(readings).enumerate() {
                let cell = cell(record, column);
                let value = match reading {
                    Reading::Text if !is_missing_word(cell) => names[j].place(&text::composed(cell))?,
                    Reading::Booleans if !is_missing(cell) => known_boolean(cell).map_or(f64::NAN, f64::from),
                    _ => match cells.numbers.parse(cell) {
                        Ok(number) => number,
                        Err(_) if is_missing(cell) && fills(column) => f64::NAN,
                        Err(cause) => return Err(cells.feature_fault(row, column, cause, reading)),
                    },
                };
                entries.push((j, value));
            }
            features.push_sorted(&entries)?;
            if let Some(column) = layout.label {
                labels.try_push(&text::composed(cell(record, column)))?;
            }
            if let Some(column) = layout.id {
                ids.try_push(cell(record, column))?;
            }
            if let Some(column) = layout.weight {
                weights.try_reserve(1)?;
                weights.push(cells.number(row, column, cell(record, column))?);
            }
            Ok(())
        })?;
        let label = layout.label.filter(|_| needs_labels || !labels.iter().all(is_missing));
        let labels = label.map(|column| cells.labels(column, labels, &csv.classes)).transpose()?;
        let kind = |(reading, names): (_, Vocabulary)| match reading {
            &Reading::Numbers(_) => Kind::Number,
            Reading::Booleans => Kind::Boolean,
            Reading::Text => names.into_kind(),
        };
        let features = features.finish(readings.len())?.of_kinds(readings.iter().zip(names).map(kind).collect());
        let ids = layout.id.map(|column| (header.names[column].clone(), ids));
        let end = Position { lines: start.lines, rows: start.rows + cells.starts.len(), numbers: cells.numbers };
        Ok((csv.described(header, layout, Table { features, labels, ids, empty_rows: cells.empty_rows }, weights), end))
    }

    /// Does `work` on each row that has values, with its number from 0.
    fn each(
        &self,
        start: &Position,
        mut work: impl FnMut(&mut Cells, usize, &StringRecord) -> Result<()>,
    ) -> Result<Cells<'a>> {
        let Self { text, header, layout, .. } = *self;
        let mut cells = Cells::new(text, header, start);
        let (mut reader, mut record) = (header::reader(&text[header.end..], header.separator), StringRecord::new());
        while reader.read_record(&mut record).map_err(|error| InputError::Table(error.to_string()))? {
            let start = header.end + record.position().map_or(0, |position| position.byte() as usize);
            if cells.begin_row(&record, start..header.end + reader.position().byte() as usize, &layout.unnamed)? {
                let row = cells.starts.len() - 1;
                work(&mut cells, row, &record)?;
            }
        }
        Ok(cells)
    }
}

fn cell(record: &StringRecord, column: usize) -> &str {
    clean(record.get(column).unwrap_or_default())
}

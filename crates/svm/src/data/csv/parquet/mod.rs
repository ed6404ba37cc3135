//! Parquet files. Their columns are chosen by name as those of a CSV file are, and a row group is read in batches.

mod values;

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ::parquet::errors::ParquetError;
pub(in crate::data) use ::parquet::file::metadata::ParquetMetaData as Footer;
use ::parquet::file::metadata::ParquetMetaDataReader;
use ::parquet::schema::types::ColumnDescriptor;

use super::header::Header;
use super::number::Numbers;
use super::survey::{Reading, Survey, known_boolean};
use super::{Contents, Csv, Layout};
use crate::data::spelling::is_missing;
use crate::data::text::quote;
use crate::data::{Column, Features, Labels, Table, limits};
use crate::error::{InputError, Result};
use values::Values;

/// pandas and Dask save an index that has no name under one that starts like these.
const UNNAMED_INDEX: [&str; 2] = ["__index_level_", "__null_dask_index__"];

/// A column's reader holds a dictionary and a page, packed and unpacked. Writers end each at about 1 MiB.
const BYTES_PER_COLUMN: usize = 3 << 20;

/// From 2⁵³ on, two whole numbers can become one double.
const INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// A batch has at least so many rows, however wide they are, since each column costs a call.
const FEWEST_ROWS: usize = 64;

pub(in crate::data) fn footer(file: &File) -> Result<Footer> {
    guarded(|| ParquetMetaDataReader::new().parse_and_finish(file))
}

/// About the most that the reader of one row group takes.
pub(in crate::data) fn reading_bytes(csv: &Csv, footer: &Footer, needs_labels: bool) -> Result<usize> {
    let (header, leaves) = header(footer);
    let layout = csv.layout(&header, needs_labels)?;
    let of_group = |group: usize| {
        let size = |column: usize| footer.row_group(group).column(leaves[column]).uncompressed_size() as usize;
        layout.columns().map(|column| size(column).saturating_mul(2).min(BYTES_PER_COLUMN)).sum()
    };
    Ok((0..footer.num_row_groups()).map(of_group).max().unwrap_or(0))
}

/// The columns, and the leaf of the schema that holds each. A field of a struct is named `struct.field`.
fn header(footer: &Footer) -> (Header, Vec<usize>) {
    let name = |leaf: &ColumnDescriptor| match leaf.max_rep_level() {
        0 => leaf.path().string(),
        _ => leaf.path().parts().first().cloned().unwrap_or_default(),
    };
    let mut columns =
        Vec::from_iter(footer.file_metadata().schema_descr().columns().iter().map(|leaf| name(leaf)).zip(0..));
    columns.retain(|column| !UNNAMED_INDEX.iter().any(|start| column.0.starts_with(start)));
    columns.dedup_by(|a, b| a.0 == b.0 && footer.file_metadata().schema_descr().column(a.1).max_rep_level() > 0);
    let (names, leaves) = columns.into_iter().unzip();
    (Header::new(names, b',', 0, false), leaves)
}

impl Layout {
    /// All that are read: the features, and then the label, the weight and the ID.
    fn columns(&self) -> impl Iterator<Item = usize> {
        self.features.iter().copied().chain(self.label).chain(self.weight).chain(self.id)
    }
}

pub(in crate::data) struct Batches<'a> {
    csv: &'a Csv,
    needs_labels: bool,
    header: Header,
    layout: Layout,
    /// One for each of the layout's columns.
    readers: Vec<Values>,
    batch: usize,
    /// The rows that have been read, and all of them.
    done: usize,
    rows: usize,
}

impl<'a> Batches<'a> {
    /// Reads one row group, with about so many bytes of numbers in a batch.
    pub fn new(
        csv: &'a Csv,
        file: File,
        footer: &Footer,
        group: usize,
        bytes: usize,
        needs_labels: bool,
    ) -> Result<Self> {
        let ((header, leaves), file) = (header(footer), Arc::new(file));
        let (layout, group) =
            (csv.layout(&header, needs_labels)?, footer.row_groups().get(group).ok_or(InputError::Changed)?);
        let rows = usize::try_from(group.num_rows()).map_err(|_| damaged("it has a negative number of rows"))?;
        let reader = |column: usize| {
            Values::new(&file, group.column(leaves[column]), rows, layout.id == Some(column))
                .map_err(|error| of_column(&header, column, error))
        };
        let readers = layout.columns().map(reader).collect::<Result<Vec<_>>>()?;
        let batch = (bytes / size_of::<f64>() / readers.len().max(1)).max(FEWEST_ROWS);
        Ok(Self { csv, needs_labels, header, layout, readers, batch, done: 0, rows })
    }

    /// The next batch, or `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<Contents>> {
        let (count, before) = (self.batch.min(self.rows - self.done), self.done);
        self.done += count;
        (count > 0).then(|| self.read(count).map_err(|error| error.after_rows(before))).transpose()
    }

    fn read(&mut self, count: usize) -> Result<Contents> {
        let (csv, header, layout) = (self.csv, &self.header, &self.layout);
        let named = |column: usize| move |error| of_column(header, column, error);
        let are_long = self.readers.get(layout.features.len()).is_some_and(Values::are_long);
        let mut readers = self.readers.iter_mut();
        let mut next =
            |as_text: bool| readers.next().map_or(Err(InputError::Empty), |values| values.read(count, as_text));

        let feature = |(&column, &reading): (&usize, &Reading)| {
            next(reading == Reading::Text).and_then(|cells| as_feature(csv, cells, reading)).map_err(named(column))
        };
        let features = layout.features.iter().zip(&layout.readings).map(feature).collect::<Result<Vec<_>>>()?;
        let labels = |column| {
            let labels = |cells| as_labels(cells, self.needs_labels, are_long);
            next(csv.classes.are_text()).and_then(labels).map_err(named(column))
        };
        let labels = layout.label.map(labels).transpose()?.flatten();
        let weights = |column| next(false).and_then(|cells| as_numbers(csv, cells, "", false)).map_err(named(column));
        let weights = layout.weight.map(weights).transpose()?.unwrap_or_default();
        let ids = |column: usize| {
            let cells = as_text(next(true).map_err(named(column))?);
            Ok::<_, InputError>((
                header.names[column].clone(),
                cells.into_iter().map(Option::unwrap_or_default).collect(),
            ))
        };
        let ids = layout.id.map(ids).transpose()?;
        if features.is_empty() {
            return Err(InputError::Table("no column is left for a feature".into()));
        }
        let table = Table { features: Features::from_columns(features)?, labels, ids, empty_rows: Vec::new() };
        Ok(csv.described(header, layout, table, weights))
    }
}

/// Strings are taken as the cells of a CSV file would be, but a category may have any name.
fn as_feature(csv: &Csv, cells: Column, mut reading: Reading) -> Result<Column> {
    if let Column::Text(cells) = &cells
        && reading == Reading::NUMBERS
        && csv.training.is_none()
        && !csv.numbers_only
    {
        let mut survey = Survey::default();
        cells.iter().flatten().try_for_each(|cell| survey.add(cell))?;
        reading = survey.reading();
    }
    match (cells, reading) {
        (Column::Text(cells), Reading::Booleans) => {
            let boolean = |(row, cell): (usize, &Option<String>)| match cell.as_deref().filter(|cell| !is_missing(cell))
            {
                None => Ok(None),
                Some(cell) => known_boolean(cell).map(Some).ok_or_else(|| InputError::Row {
                    row,
                    cause: format!("{} is neither true nor false", quote(cell)),
                }),
            };
            cells.iter().enumerate().map(boolean).collect::<Result<_>>().map(Column::Booleans)
        }
        (cells @ (Column::Text(_) | Column::Numbers(_)), Reading::Numbers(advice)) => {
            as_numbers(csv, cells, advice, !csv.numbers_only).map(Column::Numbers)
        }
        (cells @ Column::Booleans(_), _) if csv.numbers_only => as_numbers(csv, cells, "", false).map(Column::Numbers),
        (cells, _) => Ok(cells),
    }
}

/// `advice` ends the message about a word.
fn as_numbers(csv: &Csv, cells: Column, advice: &str, allows_gaps: bool) -> Result<Vec<f64>> {
    let numbers = match cells {
        Column::Numbers(numbers) => numbers,
        Column::Booleans(cells) => cells.into_iter().map(|cell| cell.map_or(f64::NAN, f64::from)).collect(),
        Column::Text(cells) => {
            let mut numbers = Numbers::new(csv.decimal, b',');
            let number = |(row, cell): (usize, &Option<String>)| match cell.as_deref().filter(|cell| !is_missing(cell))
            {
                None => Ok(f64::NAN),
                Some(cell) => numbers.parse(cell).map_err(|cause| InputError::Row { row, cause: cause + advice }),
            };
            let parsed = cells.iter().enumerate().map(number).collect::<Result<_>>()?;
            numbers.doubt().map_or(Ok(parsed), |doubt| Err(InputError::Table(doubt)))?
        }
    };
    let is_refused = |number: &f64| number.is_infinite() | (number.is_nan() & !allows_gaps);
    match numbers.iter().position(is_refused) {
        Some(row) if numbers[row].is_nan() => Err(InputError::Row { row, cause: "the value is missing".into() }),
        Some(row) => Err(InputError::Row { row, cause: format!("{} is not a finite number", numbers[row]) }),
        None => Ok(numbers),
    }
}

/// True and false are spelt as pandas writes them in a CSV file.
fn as_text(cells: Column) -> Vec<Option<String>> {
    match cells {
        Column::Numbers(numbers) => numbers.iter().map(|x| (!x.is_nan()).then(|| x.to_string())).collect(),
        Column::Booleans(cells) => {
            cells.iter().map(|cell| cell.map(|is_true| if is_true { "True" } else { "False" }.into())).collect()
        }
        Column::Text(cells) => cells,
    }
}

/// Rows to predict may have no label at all.
fn as_labels(cells: Column, are_needed: bool, are_whole: bool) -> Result<Option<Labels>> {
    let missing = |row| InputError::Row { row, cause: "the label is missing".into() };
    if let Column::Numbers(numbers) = cells {
        if let Some(row) = numbers.iter().position(|number| are_whole && number.abs() >= INEXACT) {
            let cause = "the label has more digits than a double holds; save the column as text or as floats".into();
            return Err(InputError::Row { row, cause });
        }
        return match numbers.iter().position(|number| number.is_nan()) {
            Some(_) if !are_needed && numbers.iter().all(|number| number.is_nan()) => Ok(None),
            Some(row) => Err(missing(row)),
            None => Ok(Some(numbers.into_iter().collect())),
        };
    }
    let cells = as_text(cells);
    if !are_needed && cells.iter().all(Option::is_none) {
        return Ok(None);
    }
    let label = |(row, cell): (usize, Option<String>)| match cell.ok_or_else(|| missing(row))? {
        label if label.len() > limits::LABEL_BYTES => {
            Err(InputError::Row { row, cause: "the label is too long".into() })
        }
        label => Ok(label),
    };
    cells.into_iter().enumerate().map(label).collect::<Result<Labels>>().map(Some)
}

fn of_column(header: &Header, column: usize, error: InputError) -> InputError {
    let name = quote(&header.names[column]);
    match error {
        InputError::Row { row, cause } => InputError::Row { row, cause: format!("column {name}: {cause}") },
        InputError::Table(cause) => InputError::Table(format!("column {name}: {cause}")),
        error => error,
    }
}

/// The `parquet` crate panics on some kinds of damage, and returns an error on the others.
fn guarded<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).map_err(|_| damaged("its parts disagree"))?.map_err(damaged)
}

fn damaged(cause: impl std::fmt::Display) -> InputError {
    InputError::Table(format!("the Parquet data is damaged: {cause}"))
}

//! Tables with a header, as spreadsheets save them.

mod header;
mod number;

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use csv::StringRecord;

use super::features::SparseBuilder;
use super::text::{self, quote};
use super::words::Words;
use super::{Dataset, Features, Labels, limits};
use crate::{Error, Result, memory};
use header::{Header, clean};
pub use number::Decimal;
use number::{Numbers, is_missing};

const NAME: &str = "a CSV file";

/// A reader of CSV files, plain or gzip, that picks columns by name.
///
/// The separator may be a comma, a semicolon, a tab or a bar. Titles above the header, blank rows and `#` comments are
/// skipped. Labels are numbers if all of them are, and text otherwise. A missing value is an error.
///
/// # Example
///
/// ```
/// let text = "Harvest, 2024\nid;length;kind\nA7;4,5;pear\nB2;3,25;plum\n";
/// let data = svm::Csv::labelled("kind").ignore(["id"]).read(text.as_bytes())?;
/// assert_eq!(data.features().row(1).get(0), 3.25);
/// # Ok::<(), svm::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Csv {
    label: Option<String>,
    weight: Option<String>,
    features: Option<Vec<String>>,
    ignored: Vec<String>,
    decimal: Option<Decimal>,
    text_labels: bool,
}

/// The columns that are read.
struct Layout {
    features: Vec<usize>,
    label: Option<usize>,
    weight: Option<usize>,
    /// Columns that nothing could be called by, so that they must be empty.
    unnamed: Vec<usize>,
}

struct Table {
    features: Features,
    names: Vec<String>,
    labels: Option<(String, Labels)>,
    weights: Option<Vec<f64>>,
}

impl Csv {
    /// Takes the labels from the column of that name, and every other column as a feature.
    pub fn labelled(label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..Self::default() }
    }

    /// Takes these columns as features, and the labels from that one if it is there, as text if they were so before.
    pub(crate) fn as_before(features: &[String], label: Option<&str>, text_labels: bool) -> Self {
        Self { label: label.map(str::to_owned), features: Some(features.to_vec()), text_labels, ..Self::default() }
    }

    /// Takes the labels from this column instead.
    pub fn label(self, name: impl Into<String>) -> Self {
        Self { label: Some(name.into()), ..self }
    }

    /// Takes the rows' weights from this column.
    pub fn weight(self, name: impl Into<String>) -> Self {
        Self { weight: Some(name.into()), ..self }
    }

    /// Takes only these columns as features, in this order.
    pub fn features(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { features: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Leaves these columns out.
    pub fn ignore(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.ignored.extend(names.into_iter().map(Into::into));
        self
    }

    /// States the decimal mark. The other mark may then stand between thousands.
    pub fn decimal(self, decimal: impl Into<Option<Decimal>>) -> Self {
        Self { decimal: decimal.into(), ..self }
    }

    /// Reads a file.
    ///
    /// # Errors
    ///
    /// The file cannot be opened, or as for [`read`](Self::read).
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Dataset> {
        self.read(limits::open(path.as_ref(), limits::CSV_BYTES, NAME)?)
    }

    /// Reads rows with their labels.
    ///
    /// # Errors
    ///
    /// A column is not there; a cell is missing or is not a number, with its line, row and column; the decimal mark
    /// is in doubt; or the input is past the [`limits`].
    pub fn read(&self, source: impl Read) -> Result<Dataset> {
        let Table { features, names, labels, weights } = self.table(source, true)?;
        let (name, labels) = labels.ok_or_else(|| Error::Table("no column is named as the label".into()))?;
        let data = Dataset::from_parts(features, labels)?.with_feature_names(names)?.with_label_name(name);
        if let Some(weights) = weights { data.with_weights(weights) } else { Ok(data) }
    }

    /// Reads a file of rows to predict, as [`read_features`](Self::read_features) does.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn open_features(&self, path: impl AsRef<Path>) -> Result<(Features, Option<Labels>)> {
        self.read_features(limits::open(path.as_ref(), limits::CSV_BYTES, NAME)?)
    }

    /// Reads rows to predict, and their labels if that column is there and is not empty throughout.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read).
    pub fn read_features(&self, source: impl Read) -> Result<(Features, Option<Labels>)> {
        self.table(source, false).map(|table| (table.features, table.labels.map(|labels| labels.1)))
    }

    fn table(&self, source: impl Read, needs_labels: bool) -> Result<Table> {
        let text = read_text(source)?;
        let label = self.label.iter().filter(|_| needs_labels || self.features.is_none());
        let wanted = Vec::from_iter(label.chain(self.features.iter().flatten()).map(String::as_str));
        let header = Header::find(&text, &wanted, wanted.len() + usize::from(self.features.is_none()))?;
        let layout = self.layout(&header)?;
        let width = header.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let numbers = Numbers::new(self.decimal, header.separator);
        let mut cells = Cells { text: &text, header: &header, width, numbers, starts: Vec::new() };

        let (mut reader, mut record) = (header::reader(&text[header.end..], header.separator), StringRecord::new());
        let (mut features, mut entries, mut labels, mut weights) =
            (SparseBuilder::new(), Vec::new(), Words::default(), Vec::new());
        while reader.read_record(&mut record).map_err(|error| Error::Table(error.to_string()))? {
            let start = header.end + record.position().map_or(0, |position| position.byte() as usize);
            if !cells.begin_row(&record, start..header.end + reader.position().byte() as usize, &layout)? {
                continue;
            }
            let row = cells.starts.len() - 1;
            let cell = |column: usize| clean(record.get(column).unwrap_or_default());
            entries.clear();
            for (j, &column) in layout.features.iter().enumerate() {
                entries.push((j, cells.feature(row, column, cell(column))?));
            }
            features.push(&mut entries, |cause| Error::Row { row, cause })?;
            if let Some(column) = layout.label {
                labels.try_push(&text::composed(cell(column)))?;
            }
            if let Some(column) = layout.weight {
                weights.try_reserve(1)?;
                weights.push(cells.number(row, column, cell(column))?);
            }
        }
        if cells.starts.is_empty() {
            return Err(Error::Empty);
        }
        let label = layout.label.filter(|_| needs_labels || !labels.iter().all(is_missing));
        let labels = match label {
            Some(column) => Some((header.names[column].clone(), cells.labels(column, labels, self.text_labels)?)),
            None => None,
        };
        if let Some(doubt) = cells.numbers.doubt() {
            return Err(Error::Table(doubt));
        }
        let names = layout.features.iter().map(|&column| header.names[column].clone()).collect();
        Ok(Table {
            features: features.finish(layout.features.len())?.given_whole(),
            names,
            labels,
            weights: layout.weight.map(|_| weights),
        })
    }

    fn layout(&self, header: &Header) -> Result<Layout> {
        let label = self.label.as_deref().map(|name| header.column(name)).transpose()?.flatten();
        let weight = self.weight.as_deref().map(|name| header.require(name)).transpose()?;
        let mut taken = self.ignored.iter().map(|name| header.require(name)).collect::<Result<HashSet<_>>>()?;
        taken.extend(label.into_iter().chain(weight));
        let others = (0..header.names.len()).filter(|column| !taken.contains(column));
        let (unnamed, named): (Vec<_>, Vec<_>) = others.partition(|&column| header.names[column].is_empty());
        let (names, unnamed) = match &self.features {
            Some(names) => (Vec::from_iter(names), Vec::new()),
            None => (named.iter().map(|&column| &header.names[column]).collect(), unnamed),
        };
        let feature = |name: &String| match header.require(name)? {
            column if taken.insert(column) => Ok(column),
            _ => Err(Error::Table(format!("the column {} is named as a feature, and has another use", quote(name)))),
        };
        Ok(Layout { features: names.into_iter().map(feature).collect::<Result<_>>()?, label, weight, unnamed })
    }
}

/// Turns cells into values, and knows where each stands.
struct Cells<'a> {
    text: &'a str,
    header: &'a Header,
    /// The columns up to the last one with a name.
    width: usize,
    numbers: Numbers,
    /// Where each row starts in the text.
    starts: Vec<usize>,
}

impl Cells<'_> {
    /// Checks a record's shape, and says whether it is a row. Blanks and comments are not.
    fn begin_row(&mut self, record: &StringRecord, span: std::ops::Range<usize>, layout: &Layout) -> Result<bool> {
        let width = self.header.names.len();
        let is_filled = |column: &usize| record.get(*column).is_some_and(|cell| !clean(cell).is_empty());
        let Some(last) = (0..record.len()).rfind(is_filled) else { return Ok(false) };
        let (first, raw) = (clean(&record[0]), &self.text[span.clone()]);
        // "#12" may be a row's own name, and "#N/A" its value: only the row's shape can tell.
        let is_short = record.len() < self.width || (last == 0 && self.width > 1);
        let is_comment = first.starts_with("# ") || (first.starts_with('#') && is_short && !is_missing(first));
        // A quote that is not closed takes the rows after it for one cell.
        let is_last = span.end == self.text.len() && raw.matches('"').count() % 2 == 1;
        let is_open = (is_comment || is_last) && raw.trim().contains('\n');
        if is_comment && !is_open {
            return Ok(false);
        }
        self.starts.try_reserve(1)?;
        self.starts.push(span.start);
        let row = self.starts.len() - 1;
        if is_open {
            Err(self.fault(row, last, "a quote is opened and never closed".into()))
        } else if last >= width {
            Err(self.fault(row, last, format!("the row has {} cells, and the header has {width}", last + 1)))
        } else if let Some(column) = layout.unnamed.iter().copied().take_while(|&column| column <= last).find(is_filled)
        {
            Err(self.fault(row, column, "the column has no name; name it, or list the features".into()))
        } else {
            Ok(true)
        }
    }

    fn number(&mut self, row: usize, column: usize, cell: &str) -> Result<f64> {
        self.numbers.parse(cell).map_err(|cause| self.fault(row, column, cause))
    }

    fn feature(&mut self, row: usize, column: usize, cell: &str) -> Result<f64> {
        self.numbers.parse(cell).map_err(|cause| {
            let is_text = row == 0 && cell.starts_with(char::is_alphabetic) && !is_missing(cell);
            self.fault(row, column, cause + if is_text { "; ignore the column if it is no feature" } else { "" })
        })
    }

    fn labels(&mut self, column: usize, cells: Words, as_text: bool) -> Result<Labels> {
        // Each cell is tried alone, so that a clash of decimal marks is an error and not a reason for text.
        let fresh = Numbers::new(None, self.header.separator);
        let is_number = |cell: &str| fresh.clone().parse(cell).is_ok() || self.numbers.clone().parse(cell).is_ok();
        if !as_text && cells.iter().all(|cell| is_missing(cell) || is_number(cell)) {
            memory::ensure(memory::doubles(2, cells.len()), format_args!("reading {} labels", cells.len()))?;
            return cells.iter().enumerate().map(|(row, cell)| self.number(row, column, cell)).collect();
        }
        // Among words, "NA" and "None" may well be classes.
        let faulty =
            cells.iter().position(|cell| matches!(cell, "" | "?" | "#N/A") || cell.len() > limits::LABEL_BYTES);
        match faulty {
            Some(row) if is_missing(cells.get(row)) => Err(self.fault(row, column, "the label is missing".into())),
            Some(row) => Err(self.fault(row, column, "the label is too long".into())),
            None => Ok(Labels::from_words(cells)),
        }
    }

    fn fault(&self, row: usize, column: usize, cause: String) -> Error {
        let name = self.header.names.get(column).filter(|name| !name.is_empty());
        let name = name.map_or_else(|| (column + 1).to_string(), |name| quote(name));
        // A record's span begins with the line ends and blank lines before it.
        let start = self.text.len() - self.text[self.starts[row]..].trim_start_matches('\n').len();
        Error::Line {
            line: line_at(&self.text.as_bytes()[..start]),
            cause: format!("row {}, column {name}: {cause}", row + 1),
        }
    }
}

fn read_text(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    text::open(source)?.take(limits::CSV_BYTES + 1).read_to_end(&mut bytes).map_err(text::fault)?;
    limits::check_bytes(bytes.len() as u64, limits::CSV_BYTES, NAME)?;
    String::from_utf8(bytes).map_err(|error| {
        let line = line_at(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        Error::Line { line, cause: "it is not UTF-8 text; save the file as CSV in UTF-8".into() }
    })
}

/// The number of the line that follows `before`.
fn line_at(before: &[u8]) -> usize {
    1 + before.iter().filter(|&&byte| byte == b'\n').count()
}

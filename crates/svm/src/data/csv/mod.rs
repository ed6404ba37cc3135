//! Tables, as spreadsheets, pandas and R save them.

mod blocks;
mod cells;
mod header;
mod number;
#[cfg(feature = "parquet")]
pub(super) mod parquet;
mod rows;
mod survey;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Read;
use std::path::Path;

use super::spelling::KnownClasses;
use super::text::{self, quote};
use super::{Dataset, Encoder, Encoding, Features, Labels, Table, limits};
use crate::error::{InputError, Result};
use cells::line_at;
use header::Header;
pub use number::Decimal;
use rows::{Position, Rows};
use survey::Reading;

const NAME: &str = "a CSV file";

/// A reader of CSV files, plain or gzip, that picks columns by name.
///
/// The separator may be a comma, a semicolon, a tab or a bar. Titles above the header, blank lines, `#` comments and
/// the row index of pandas or R are skipped. Labels are numbers if all of them are, and text otherwise.
///
/// A feature's column may hold numbers, true and false, or the names of categories, and may have gaps. Training then fits
/// an [`Encoder`]. A word among numbers is an error, and so is a missing label.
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
    id: Option<String>,
    ignored: Vec<String>,
    /// The columns that are known not to hold numbers.
    readings: Vec<(String, Reading)>,
    numbers_only: bool,
    is_unlabelled: bool,
    decimal: Option<Decimal>,
    has_header: Option<bool>,
    classes: KnownClasses,
    /// What the columns of a file without a header are, if it is read for a model.
    training: Option<Training>,
    /// The features of the first of several files, which the others must have too.
    first_features: Option<Vec<String>>,
    /// The columns that are in the names of the files' folders.
    partition_keys: BTreeSet<String>,
}

/// The file that a model was trained on.
#[derive(Clone, Debug, PartialEq)]
struct Training {
    /// Its columns, if it had no header.
    numbered_columns: Option<usize>,
    label: Option<String>,
    id: Option<String>,
}

/// The columns that are read.
struct Layout {
    features: Vec<usize>,
    /// One for each feature.
    readings: Vec<Reading>,
    id: Option<usize>,
    label: Option<usize>,
    weight: Option<usize>,
    /// Columns that nothing could be called by, so that they must be empty.
    unnamed: Vec<usize>,
    /// How many of the first columns are left out as a row index.
    index: usize,
}

/// All that a file holds, or one block of it.
pub(super) struct Contents {
    pub table: Table,
    weights: Option<Vec<f64>>,
    feature_names: Vec<String>,
    label_name: Option<String>,
    numbered_columns: Option<usize>,
    index_columns: usize,
}

impl Csv {
    /// Takes the labels from the column of that name, and every other column as a feature.
    pub fn labelled(label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..Self::default() }
    }

    /// Takes every column as a feature, for [rows without labels](Dataset::unlabelled).
    pub fn unlabelled() -> Self {
        Self { is_unlabelled: true, ..Self::default() }
    }

    /// Takes a model's columns as features, and the labels from its own if that is there.
    pub(crate) fn as_before(
        features: &[String],
        encoder: Option<&Encoder>,
        [label, id]: [Option<&str>; 2],
        classes: KnownClasses,
        numbered_columns: Option<usize>,
    ) -> Self {
        let rules = encoder.map_or(&[][..], Encoder::rules);
        let features =
            encoder.map_or_else(|| features.to_vec(), |_| rules.iter().map(|rule| rule.column.clone()).collect());
        let readings = rules.iter().filter_map(|rule| match rule.encoding {
            Encoding::Number { .. } => None,
            Encoding::Boolean { .. } => Some((rule.column.clone(), Reading::Booleans)),
            Encoding::Categories { .. } | Encoding::Empty => Some((rule.column.clone(), Reading::Text)),
        });
        let [label, id] = [label, id].map(|name| name.map(str::to_owned));
        Self {
            training: Some(Training { numbered_columns, label: label.clone(), id }),
            label,
            features: Some(features),
            readings: readings.collect(),
            numbers_only: encoder.is_none(),
            has_header: Some(numbered_columns.is_none()),
            classes,
            ..Self::default()
        }
    }

    /// States whether the file has a header. Without one, the columns are named by their numbers from 1. By default a
    /// header is expected, and refused if it could be a row of data.
    pub fn header(self, has_header: bool) -> Self {
        Self { has_header: Some(has_header), ..self }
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

    /// Takes this column for the rows' names. It is no feature, and [`Table::ids`] gives its cells. A model remembers
    /// it, and its own reader takes that column where a file has it.
    pub fn id(self, name: impl Into<String>) -> Self {
        Self { id: Some(name.into()), ..self }
    }

    /// Takes the cells of these columns for the names of categories, even if they look like numbers or all differ.
    pub fn categorical(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.readings.extend(names.into_iter().map(|name| (name.into(), Reading::Text)));
        self
    }

    /// Refuses a gap in any feature, and text in one that is not stated to be [categorical](Self::categorical).
    pub fn numbers_only(self) -> Self {
        Self { numbers_only: true, ..self }
    }

    /// States the decimal mark. The other mark may then stand between thousands.
    pub fn decimal(self, decimal: impl Into<Option<Decimal>>) -> Self {
        Self { decimal: decimal.into(), ..self }
    }

    pub(super) fn partitioned_by(&self, partition_keys: BTreeSet<String>) -> Self {
        Self { partition_keys, ..self.clone() }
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
    /// A column is not there; a cell does not suit its column, with its line, row and column; the decimal mark
    /// is in doubt; or the input is past the [`limits`].
    pub fn read(&self, source: impl Read) -> Result<Dataset> {
        self.dataset(self.contents(source, true)?)
    }

    pub(super) fn dataset(&self, contents: Contents) -> Result<Dataset> {
        let Contents { table, weights, feature_names, label_name, numbered_columns, index_columns } = contents;
        let rows = match table.labels.zip(label_name) {
            Some((labels, name)) => Dataset::from_parts(table.features, labels)?.with_label_name(name),
            None if self.is_unlabelled => Dataset::unlabelled(table.features),
            None => return Err(InputError::Table("no column is named as the label".into())),
        };
        let data = Dataset { numbered_columns, index_columns, id_name: table.ids.map(|ids| ids.0), ..rows };
        let data = data.with_feature_names(feature_names)?;
        if let Some(weights) = weights { data.with_weights(weights) } else { Ok(data) }
    }

    /// Reads a file of rows to predict, as [`read_table`](Self::read_table) does.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn open_table(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.read_table(limits::open(path.as_ref(), limits::CSV_BYTES, NAME)?)
    }

    /// Reads rows to predict, and their labels if that column is there and is not empty throughout.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read).
    pub fn read_table(&self, source: impl Read) -> Result<Table> {
        Ok(self.contents(source, false)?.table)
    }

    /// Reads a file of rows to predict, as [`read_features`](Self::read_features) does.
    ///
    /// # Errors
    ///
    /// The file cannot be opened, or as for [`read_features`](Self::read_features).
    pub fn open_features(&self, path: impl AsRef<Path>) -> Result<(Features, Option<Labels>)> {
        self.read_features(limits::open(path.as_ref(), limits::CSV_BYTES, NAME)?)
    }

    /// The features and labels of [`read_table`](Self::read_table), with one row for each of the file's.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read), or a row of empty cells stands above another row.
    pub fn read_features(&self, source: impl Read) -> Result<(Features, Option<Labels>)> {
        let Table { features, labels, empty_rows, .. } = self.read_table(source)?;
        match empty_rows.first() {
            Some(&row) => {
                Err(InputError::Row { row, cause: "its cells are all empty; `read_table` keeps its place".into() })
            }
            None => Ok((features, labels)),
        }
    }

    fn contents(&self, source: impl Read, needs_labels: bool) -> Result<Contents> {
        let text = read_text(source)?;
        let (header, layout) = self.head(&text, needs_labels)?;
        let rows = Rows { csv: self, text: &text, header: &header, layout: &layout };
        let (mut contents, end) = rows.read(&Position::start(self, &header), needs_labels)?;
        if end.rows == 0 {
            return Err(InputError::Empty);
        }
        end.check_decimal_mark()?;
        // Spreadsheets leave empty rows at the end, and those move no other row.
        contents.table.take_last_empty_rows();
        Ok(contents)
    }

    /// The header and the columns of a file that begins with `text`.
    fn head(&self, text: &str, needs_labels: bool) -> Result<(Header, Layout)> {
        header::check_lines(text)?;
        let wanted = self.wanted(needs_labels);
        let header = match self.has_header {
            Some(false) => Header::numbered(text, |width| self.names(width))?,
            stated => {
                Header::find(text, &wanted, wanted.len() + usize::from(self.features.is_none()), stated.is_some())?
            }
        };
        self.layout(&header, needs_labels).map(|layout| (header, layout))
    }

    /// The columns that a header is known by.
    fn wanted(&self, needs_labels: bool) -> Vec<&str> {
        let label = self.label.iter().filter(|_| needs_labels || self.features.is_none());
        label.chain(self.features.iter().flatten()).map(String::as_str).collect()
    }

    /// The names of so many columns without a header. For a model they are those of training, with or without the
    /// labels. If training had a header they are its features in order, and the labels where those are said to be.
    fn names(&self, width: usize) -> Result<Vec<String>> {
        let numbers = |count: usize| (1..=count).map(|number| number.to_string());
        let refuse =
            |expected| Err(InputError::Table(format!("the file has {width} columns and no header, and {expected}")));
        let Some(Training { numbered_columns, label, .. }) = &self.training else {
            return Ok(numbers(width).collect());
        };
        match *numbered_columns {
            Some(count) if count == width => Ok(numbers(count).collect()),
            Some(count) if count == width + 1 && label.is_some() => {
                Ok(numbers(count).filter(|name| Some(name) != label.as_ref()).collect())
            }
            Some(count) => refuse(format!("training had {count}, of which only the labels may be left out")),
            None => {
                let mut names = self.features.clone().unwrap_or_default();
                let place = numbers(width).position(|number| self.label.as_ref() == Some(&number));
                match place {
                    _ if width == names.len() => {}
                    Some(place) if width == names.len() + 1 => names.insert(place, (place + 1).to_string()),
                    _ => return refuse(format!("the model has {} features", names.len())),
                }
                Ok(names)
            }
        }
    }

    fn layout(&self, header: &Header, needs_labels: bool) -> Result<Layout> {
        self.wanted(needs_labels).iter().try_for_each(|name| header.require(name).map(drop))?;
        let label = self.label.as_deref().map(|name| header.column(name)).transpose()?.flatten();
        let weight = self.weight.as_deref().map(|name| header.require(name)).transpose()?;
        let id = match (&self.id, self.training.as_ref().and_then(|training| training.id.as_ref())) {
            (Some(name), _) => Some(header.require(name)?),
            (None, earlier) => earlier.map(|name| header.column(name)).transpose()?.flatten(),
        };
        let is_in_folders = |name: &String| self.partition_keys.contains(name) && header.require(name).is_err();
        let is_wanted =
            |name: &String| self.features.as_ref().map_or(!self.ignored.contains(name), |all| all.contains(name));
        if let Some(name) = self.partition_keys.iter().find(|name| is_in_folders(name) && is_wanted(name)) {
            let cause = "is only in the names of folders, which are not read; ignore it, or save it in the files";
            return Err(InputError::Table(format!("the column {} {cause}", quote(name))));
        }
        let ignored = self.ignored.iter().filter(|name| !is_in_folders(name));
        let mut taken = ignored.map(|name| header.require(name)).collect::<Result<HashSet<_>>>()?;
        taken.extend(label.into_iter().chain(weight).chain(id.filter(|_| self.features.is_none())));
        let index = if self.features.is_some() { 0 } else { header.index_columns() };
        let index = (0..index).take_while(|&column| Some(column) != label && Some(column) != weight).count();
        let others = (index..header.names.len()).filter(|column| !taken.contains(column));
        let (unnamed, named): (Vec<_>, Vec<_>) = others.partition(|&column| header.names[column].is_empty());
        let (names, unnamed) = match (&self.features, &self.first_features) {
            (Some(names), _) => (Vec::from_iter(names), Vec::new()),
            (None, Some(first)) => {
                let known = first.iter().map(|name| header.require(name)).collect::<Result<HashSet<_>>>()?;
                if let Some(&column) = named.iter().find(|column| !known.contains(column)) {
                    let name = quote(&header.names[column]);
                    return Err(InputError::Table(format!("the first file has no column {name}; list the features")));
                }
                (Vec::from_iter(first), unnamed)
            }
            (None, None) => (named.iter().map(|&column| &header.names[column]).collect(), unnamed),
        };
        let feature = |name: &String| match header.require(name)? {
            column if taken.insert(column) => Ok(column),
            _ => {
                Err(InputError::Table(format!("the column {} is named as a feature, and has another use", quote(name))))
            }
        };
        let features: Vec<usize> = names.into_iter().map(feature).collect::<Result<_>>()?;
        let places = HashMap::<_, _>::from_iter(features.iter().copied().zip(0_usize..));
        let mut readings = vec![Reading::NUMBERS; features.len()];
        for (name, reading) in &self.readings {
            let unused = || InputError::Table(format!("the column {} is categorical, but is no feature", quote(name)));
            readings[*places.get(&header.require(name)?).ok_or_else(unused)?] = *reading;
        }
        Ok(Layout { features, readings, id, label, weight, unnamed, index })
    }

    /// The contents of a `table` that was read in this `layout`.
    fn described(&self, header: &Header, layout: &Layout, table: Table, weights: Vec<f64>) -> Contents {
        let own_names = || layout.features.iter().map(|&column| header.names[column].clone()).collect();
        Contents {
            table,
            weights: layout.weight.map(|_| weights),
            feature_names: self.first_features.clone().unwrap_or_else(own_names),
            label_name: layout.label.map(|column| header.names[column].clone()),
            numbered_columns: header.is_numbered.then_some(header.names.len()),
            index_columns: layout.index,
        }
    }
}

fn read_text(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    text::open(source)?.take(limits::CSV_BYTES + 1).read_to_end(&mut bytes).map_err(text::fault)?;
    limits::check_bytes(bytes.len() as u64, limits::CSV_BYTES, NAME)?;
    decoded(bytes, 0)
}

/// The text of `bytes`, which follow so many `lines`.
fn decoded(bytes: Vec<u8>, lines: usize) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let line = lines + line_at(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        InputError::Line { line, cause: "it is not UTF-8 text; save the file as CSV in UTF-8".into() }
    })
}

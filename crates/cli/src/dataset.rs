//! The flags that say how to read a data file.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use svm::{Csv, Dataset, Decimal, Files, InputError, Label, Labels, Libsvm, Model, Passes, Table};
use unicode_normalization::UnicodeNormalization;

use crate::learner::ProblemOptions;
use crate::memory::{self, BYTES_PER_REGRESSION_ROW, BYTES_PER_ROW};
use crate::output;
use crate::train::check_destination;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "parquet")]
    Csv,
    Libsvm,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Mark {
    Point,
    Comma,
}

/// Rows, or the files that have more of them than fit in memory.
pub enum Loaded<T> {
    Whole(T),
    TooLarge(Files),
}

enum Reader {
    /// It reads Parquet too.
    Csv(Box<Csv>),
    Libsvm(Libsvm),
}

/// Files of rows.
#[derive(clap::Args, Debug)]
pub struct DataFile {
    /// The data: files or folders of Parquet, CSV or LIBSVM text, plain or gzip
    #[arg(value_name = "DATA", required = true)]
    paths: Vec<PathBuf>,

    /// The CSV column that holds the labels
    #[arg(long, value_name = "NAME", help_heading = "Data")]
    label: Option<String>,

    /// The CSV column that names the rows: it is no feature, and predictions carry it
    #[arg(long, value_name = "NAME", help_heading = "Data")]
    id: Option<String>,

    /// Refuse gaps in a CSV file's features, and text unless it is stated or known to be categorical
    #[arg(long, help_heading = "Data")]
    numbers_only: bool,

    /// The file's format [default: CSV or Parquet with --label, for *.csv, *.tsv and Parquet files, and for a model trained on those]
    #[arg(long, help_heading = "Data", ignore_case = true)]
    format: Option<Format>,

    /// The decimal mark of a CSV file; the other mark may then stand between thousands
    #[arg(long, help_heading = "Data", ignore_case = true)]
    decimal: Option<Mark>,

    /// The CSV file has no header; its columns are named by their numbers from 1
    #[arg(long, help_heading = "Data")]
    no_header: bool,

    /// The CSV file has a header, even if that looks like a row of data
    #[arg(long, conflicts_with = "no_header", help_heading = "Data")]
    header: bool,

    /// Where the indices of LIBSVM text start [default: as in the model's training; else 0 if any row has it, or 1]
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u8).range(..=1), help_heading = "Data")]
    first_index: Option<u8>,
}

/// Files of rows to train on, and what each row weighs.
#[derive(clap::Args, Debug)]
pub struct DataOptions {
    #[command(flatten)]
    pub file: DataFile,

    /// The CSV columns to use as features [default: all others]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Data")]
    features: Vec<String>,

    /// CSV columns to leave out
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Data")]
    ignore: Vec<String>,

    /// CSV columns whose cells are categories, even if they look like numbers or all differ
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Data")]
    categorical: Vec<String>,

    /// The CSV column that holds the rows' weights
    #[arg(long, value_name = "NAME", help_heading = "Data")]
    weight: Option<String>,

    /// Multiply the loss of one class; may be repeated
    #[arg(long, value_name = "LABEL=WEIGHT", value_parser = class_weight, allow_hyphen_values = true)]
    #[arg(conflicts_with = "regression", help_heading = "Data")]
    class_weight: Vec<(String, f64)>,

    /// Give every class the same weight in total
    #[arg(long, conflicts_with = "regression", help_heading = "Data")]
    balanced: bool,
}

impl DataFile {
    /// Reads rows for `model` to predict, and their labels if the files have them, within so many bytes.
    pub fn load_for(&self, model: &Model, bytes: usize) -> Result<Loaded<Table>> {
        let reader = self.reading(|| match self.is_csv(model.feature_names().is_some())? {
            true => Ok(Reader::Csv(self.label.iter().fold(self.csv(model.csv()?)?, Csv::label).into())),
            false => self.libsvm(model.libsvm()),
        })?;
        if let Some(path) = self.small_text(bytes) {
            return self.reading(|| match reader {
                Reader::Csv(csv) => Ok(Loaded::Whole(csv.open_table(path)?)),
                Reader::Libsvm(libsvm) => Ok(Loaded::Whole(libsvm.open(path)?.into())),
            });
        }
        // Each row gets a value from every machine.
        let files = self.files(&reader)?.in_smaller_blocks(model.machines().len() / model.feature_count().max(1));
        let per_row = BYTES_PER_ROW * model.machines().len().isqrt();
        let blocks = memory::collect_within(files.tables(), Table::features, per_row, bytes).map_err(unreadable)?;
        blocks.map_or(Ok(Loaded::TooLarge(files)), |blocks| self.reading(|| Ok(Loaded::Whole(Table::joined(blocks)?))))
    }

    /// Labels that were asked for must be there.
    pub fn check_labels(&self, table: &Table) -> Result<()> {
        let Some(label) = self.label.as_ref().filter(|_| table.labels().is_none()) else { return Ok(()) };
        self.reading(|| bail!("there are no labels in a column named {label:?}"))
    }

    /// Refuses a path that cannot be written, or that would be read as data.
    pub fn check_destination(&self, path: Option<&Path>) -> Result<()> {
        check_destination(path, &Vec::from_iter(self.paths.iter().map(PathBuf::as_path)))?;
        let Some(path) = path else { return Ok(()) };
        let place = path.canonicalize().or_else(|_| std::path::absolute(path)?.with_file_name("").canonicalize())?;
        let is_skipped = path.file_name().is_some_and(Files::is_skipped);
        let holds_it =
            |folder: &&PathBuf| folder.is_dir() && folder.canonicalize().is_ok_and(|own| place.starts_with(own));
        match self.paths.iter().find(holds_it).filter(|_| !is_skipped) {
            Some(folder) => {
                bail!("cannot write {}: all files in {} are read as data", path.display(), folder.display())
            }
            None => Ok(()),
        }
    }

    /// The data, if that is one text file that can be read whole within so many bytes.
    fn small_text(&self, bytes: usize) -> Option<&Path> {
        let [path] = &self.paths[..] else { return None };
        let is_text = !(path.is_dir() || Files::is_parquet(path));
        (is_text && memory::surely_fits(path, has_ending(path, "gz"), bytes)).then_some(path)
    }

    fn files(&self, reader: &Reader) -> Result<Files> {
        match reader {
            Reader::Csv(csv) => csv.files(&self.paths),
            Reader::Libsvm(libsvm) => libsvm.files(&self.paths),
        }
        .map_err(unreadable)
    }

    /// The first file decides.
    fn is_csv(&self, expected: bool) -> Result<bool> {
        let first = &self.paths[0];
        let path = if first.is_dir() { Files::list([first])?.swap_remove(0) } else { first.clone() };
        let unpacked = if has_ending(&path, "gz") { path.with_extension("") } else { path.clone() };
        let is_named_so = ["csv", "tsv", "parquet"].iter().any(|ending| has_ending(&unpacked, ending));
        let looks_so = || expected || self.label.is_some() || is_named_so || Files::is_parquet(&path);
        Ok(self.format.map_or_else(looks_so, |format| format == Format::Csv))
    }

    fn csv(&self, reader: Csv) -> Result<Csv> {
        ensure!(self.first_index.is_none(), "--first-index is for LIBSVM text");
        let reader = reader.decimal(self.decimal.map(|mark| match mark {
            Mark::Point => Decimal::Point,
            Mark::Comma => Decimal::Comma,
        }));
        let reader = self.id.iter().fold(reader, Csv::id);
        let reader = if self.numbers_only { reader.numbers_only() } else { reader };
        Ok(if self.header || self.no_header { reader.header(self.header) } else { reader })
    }

    fn libsvm(&self, reader: Libsvm) -> Result<Reader> {
        if self.label.is_some() || self.id.is_some() || self.decimal.is_some() || self.header || self.no_header {
            bail!("--label, --id, --decimal, --header and --no-header are for CSV files");
        }
        Ok(Reader::Libsvm(reader.zero_based(self.first_index.map(|first| first == 0))))
    }

    fn reading<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let others = if self.paths.len() > 1 { " and the other files" } else { "" };
        read().with_context(|| format!("cannot read {}{others}", self.paths[0].display()))
    }
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|own: &OsStr| own.eq_ignore_ascii_case(ending))
}

/// An error that begins with its file's name.
fn unreadable(error: InputError) -> anyhow::Error {
    anyhow!("cannot read {error}")
}

impl DataOptions {
    /// Reads the rows of this problem, and weighs them.
    pub fn load(&self, problem: &ProblemOptions) -> Result<Dataset> {
        match self.load_within(problem, usize::MAX)? {
            Loaded::Whole(data) => Ok(data),
            Loaded::TooLarge(_) => bail!("the data does not fit in memory"),
        }
    }

    /// The files, to be read in passes, unless one is a pipe.
    pub fn files(&self, problem: &ProblemOptions) -> Result<Option<Files>> {
        let can_repeat = self.file.paths.iter().all(|path| path.is_file() || path.is_dir());
        can_repeat.then(|| self.file.files(&self.reader(problem)?)).transpose()
    }

    /// [`load`](Self::load), unless training would take more than so many bytes.
    pub fn load_within(&self, problem: &ProblemOptions, bytes: usize) -> Result<Loaded<Dataset>> {
        let reader = self.file.reading(|| self.reader(problem))?;
        let mut data = match (self.file.small_text(bytes), &reader) {
            (Some(path), Reader::Csv(csv)) => self.file.reading(|| Ok(csv.open(path)?))?,
            (Some(path), Reader::Libsvm(libsvm)) => self.file.reading(|| Ok(libsvm.open(path)?))?,
            (None, _) => {
                let files = self.file.files(&reader)?;
                let per_row = if problem.is_regression() { BYTES_PER_REGRESSION_ROW } else { BYTES_PER_ROW };
                let blocks = memory::collect_within(files.blocks(), Dataset::features, per_row, bytes);
                let Some(blocks) = blocks.map_err(unreadable)? else { return Ok(Loaded::TooLarge(files)) };
                self.file.reading(|| Ok(Dataset::joined(blocks)?))?
            }
        };
        check(&data, problem)?;
        if self.balanced {
            data = data.with_balanced_classes();
        }
        for (label, weight) in self.class_weights(data.labels()) {
            data = data.with_class_weight(label, weight)?;
        }
        Ok(Loaded::Whole(data))
    }

    /// Weighs the classes of a training in passes, whose first block has these `labels`.
    pub fn weigh(&self, passes: Passes, labels: &Labels) -> Passes {
        let passes = if self.balanced { passes.balanced_classes() } else { passes };
        self.class_weights(labels)
            .into_iter()
            .fold(passes, |passes, (label, weight)| passes.class_weight(label, weight))
    }

    fn class_weights(&self, labels: &Labels) -> Vec<(Label, f64)> {
        self.class_weight
            .iter()
            .map(|(label, weight)| (parse_label(label, labels.numbers().is_some()), *weight))
            .collect()
    }

    fn reader(&self, problem: &ProblemOptions) -> Result<Reader> {
        let precomputed = problem.is_precomputed();
        if !self.file.is_csv(false)? {
            if [&self.features, &self.ignore, &self.categorical].iter().any(|names| !names.is_empty())
                || self.weight.is_some()
            {
                bail!("--features, --ignore, --categorical and --weight are for CSV files, which need --label");
            }
            let reader = if precomputed { Libsvm::kernel() } else { Libsvm::default() };
            return self.file.libsvm(if problem.is_one_class() { reader.optional_labels() } else { reader });
        }
        let csv = match &self.file.label {
            Some(label) => Csv::labelled(label),
            None if problem.is_one_class() => Csv::unlabelled(),
            None => bail!("name the column that holds the labels, with --label NAME, or --no-header --label NUMBER"),
        };
        let mut csv = self.file.csv(csv.ignore(&self.ignore).categorical(&self.categorical))?;
        if precomputed {
            csv = csv.numbers_only();
        }
        if !self.features.is_empty() {
            csv = csv.features(&self.features);
        }
        if let Some(weight) = &self.weight {
            csv = csv.weight(weight);
        }
        Ok(Reader::Csv(csv.into()))
    }
}

/// Refuses labels that do not suit the problem, and warns of words that look alike.
pub fn check(data: &Dataset, problem: &ProblemOptions) -> Result<()> {
    problem.check_labels(data.labels())?;
    if data.labels().numbers().is_none() && !problem.is_one_class() {
        warn_of_lookalikes(data.labels().distinct().iter().map(Label::to_string), "labels", "classes");
    }
    let table = data.features();
    for names in (0..table.columns()).take_while(|_| table.is_raw()).filter_map(|j| table.categories(j)) {
        warn_of_lookalikes(names.iter().cloned(), "cells", "categories");
    }
    Ok(())
}

/// What a summary says of how the file was read, where that is not plain to see.
pub fn remark(data: &Dataset) -> String {
    remark_on(data.index_columns(), data.features().is_zero_based())
}

pub fn remark_on(index_columns: usize, is_zero_based: bool) -> String {
    match index_columns {
        0 if is_zero_based => "; the indices start at 0".into(),
        0 => String::new(),
        1 => "; the row index in column 1 is left out".into(),
        count => format!("; the row index in columns 1 to {count} is left out"),
    }
}

/// "a" and "A" can be two letters, but "yes" and "Yes." are more often a slip.
fn warn_of_lookalikes(words: impl Iterator<Item = String>, what: &str, counted_as: &str) {
    let plain = |word: &str| word.trim_end_matches(['.', '\0']).to_lowercase().nfkc().collect::<String>();
    let mut words = Vec::from_iter(words.map(|word| (plain(&word), word)));
    words.sort_unstable();
    if let Some([(_, one), (_, other)]) = words.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        output::log(format_args!(
            "warning: the {what} {one:?} and {other:?} look alike, and count as two {counted_as}"
        ));
    }
}

/// A class as it is typed in a flag.
pub fn parse_label(text: &str, are_numbers: bool) -> Label {
    text.parse::<f64>().ok().filter(|_| are_numbers).map_or_else(|| text.nfc().collect::<String>().into(), Label::from)
}

fn class_weight(text: &str) -> Result<(String, f64), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(label, weight)| Some((label.to_owned(), weight.parse().ok()?)));
    parsed.ok_or("expected a label, an equals sign and a number, as in spam=2")
}

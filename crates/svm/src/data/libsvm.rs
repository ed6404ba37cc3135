//! LIBSVM text: on each line a label, then `index:value` pairs.

use std::fs::File;
use std::io::{BufRead, Read};
use std::num::IntErrorKind;
use std::path::Path;

use super::features::{Given, SparseBuilder};
use super::spelling::KnownClasses;
use super::text::{self, quote};
use super::words::Words;
use super::{Dataset, Labels, limits};
use crate::error::{InputError, Result};

/// A reader of LIBSVM text, plain or gzip.
///
/// Labels are all numbers or all words. Pairs may come in any order. Blank lines, `#` comments and `qid:` pairs are
/// skipped. Indices start at 0 if any row has that index, and else at 1. A model remembers where those of its training
/// started, so rows to predict need not have the index 0.
///
/// # Example
///
/// ```
/// let data = svm::Libsvm::default().zero_based(true).read("+1 1:0.5 3:2\n-1 2:1\n".as_bytes())?;
/// assert_eq!((data.len(), data.features().columns()), (2, 4));
/// # Ok::<(), svm::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Libsvm {
    zero_based: Option<bool>,
    is_kernel: bool,
    may_lack_labels: bool,
    classes: KnownClasses,
}

impl Libsvm {
    /// For the rows of a precomputed kernel, whose indices start at 1. A training row may begin with `0:serial`, the
    /// index of its own column. Without that, feature j is the value with row j of the training file.
    pub fn kernel() -> Self {
        Self { is_kernel: true, ..Self::default() }
    }

    /// Reads labels as those of a model with these classes were read.
    pub(crate) fn for_classes(self, classes: KnownClasses) -> Self {
        Self { classes, ..self }
    }

    /// Also takes a file whose lines all start with a pair, as [rows without labels](Dataset::unlabelled).
    pub fn optional_labels(self) -> Self {
        Self { may_lack_labels: true, ..self }
    }

    /// States whether indices start at 0 or at 1. This has no effect on a kernel's rows.
    pub fn zero_based(self, zero_based: impl Into<Option<bool>>) -> Self {
        Self { zero_based: zero_based.into(), ..self }
    }

    /// Reads a file.
    ///
    /// # Errors
    ///
    /// The file cannot be opened, or as for [`read`](Self::read).
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Dataset> {
        self.read(File::open(path)?)
    }

    /// Reads rows with their labels. The features are those up to the largest index.
    ///
    /// # Errors
    ///
    /// A broken line, with its number and the cause; no rows; or input past the [`limits`].
    pub fn read(&self, source: impl Read) -> Result<Dataset> {
        self.read_block(&mut text::open(source)?, &mut 0, usize::MAX)?.ok_or(InputError::Empty)
    }

    /// The next rows, in about so many bytes after that many `lines`. `None` at the end.
    pub(super) fn read_block(
        &self,
        source: &mut dyn BufRead,
        lines: &mut usize,
        most: usize,
    ) -> Result<Option<Dataset>> {
        let mut rows = Rows {
            reader: self,
            features: SparseBuilder::new(),
            zero_based: self.zero_based == Some(true) && !self.is_kernel,
            serials: Vec::new(),
            words: Words::default(),
            numbers: Vec::new(),
            first_line: 0,
            has_labels: true,
            is_first_block: *lines == 0,
        };
        let (mut bytes, mut entries, mut read) = (Vec::new(), Vec::new(), 0);
        while (read < most || rows.first_line == 0) && source.read_until(b'\n', &mut bytes).map_err(text::fault)? > 0 {
            (*lines, read) = (*lines + 1, read + bytes.len());
            rows.read(*lines, &bytes, &mut entries)?;
            bytes.clear();
        }
        let Rows { features, zero_based, mut serials, words, numbers, has_labels, .. } = rows;
        let indexed = Given::Indexed { zero_based, stated: self.zero_based.is_some() };
        let features = features.finish(0)?.given(if self.is_kernel { Given::Pairs } else { indexed });
        if !serials.is_empty() {
            serials.resize(words.len(), None);
        }
        let labels = if numbers.is_empty() { Labels::from_words(words) } else { self.classes.labels(words, numbers) };
        let data = (!labels.is_empty()).then(|| Dataset::from_parts(features, labels)).transpose()?;
        Ok(data.map(|data| Dataset { serials, has_labels, ..data }))
    }
}

impl Dataset {
    /// Reads a file of LIBSVM text, as a default [`Libsvm`] does.
    ///
    /// # Errors
    ///
    /// As for [`Libsvm::open`].
    pub fn open_libsvm(path: impl AsRef<Path>) -> Result<Self> {
        Libsvm::default().open(path)
    }

    /// Reads LIBSVM text, as a default [`Libsvm`] does.
    ///
    /// # Errors
    ///
    /// As for [`Libsvm::read`].
    ///
    /// # Example
    ///
    /// ```
    /// let data = svm::Dataset::read_libsvm("+1 1:0.5 3:2\n-1 2:1\n".as_bytes())?;
    /// assert_eq!((data.len(), data.features().columns()), (2, 3));
    /// # Ok::<(), svm::Error>(())
    /// ```
    pub fn read_libsvm(source: impl Read) -> Result<Self> {
        Libsvm::default().read(source)
    }

    /// Reads the rows of a precomputed kernel, as [`Libsvm::kernel`] does.
    ///
    /// # Errors
    ///
    /// As for [`Libsvm::read`].
    pub fn read_libsvm_kernel(source: impl Read) -> Result<Self> {
        Libsvm::kernel().read(source)
    }
}

struct Rows<'a> {
    reader: &'a Libsvm,
    features: SparseBuilder,
    zero_based: bool,
    /// Up to the last row that has the pair.
    serials: Vec<Option<usize>>,
    words: Words,
    /// Those of the words, or none.
    numbers: Vec<f64>,
    first_line: usize,
    has_labels: bool,
    is_first_block: bool,
}

impl Rows<'_> {
    fn read(&mut self, line: usize, bytes: &[u8], entries: &mut Vec<(usize, f64)>) -> Result<()> {
        let fault = |cause| InputError::Line { line, cause };
        let before_comment = bytes.split(|&byte| byte == b'#').next().unwrap_or_default();
        let content = str::from_utf8(before_comment).map_err(|_| fault("it is not UTF-8 text".into()))?;
        let mut words = content.split_whitespace().peekable();
        let Some(&first) = words.peek() else {
            // A spreadsheet's error begins as a comment does.
            return match str::from_utf8(bytes).ok().and_then(|text| text.split_whitespace().next()) {
                Some(label) if self.reader.classes.lack(label) => self.label(label, fault),
                _ => Ok(()),
            };
        };
        if self.first_line == 0 {
            self.has_labels = !(self.reader.may_lack_labels && first.contains(':'));
        } else if !self.has_labels && !first.contains(':') {
            return Err(fault(format!(
                "it starts with the label {}, and line {} has none",
                quote(first),
                self.first_line
            )));
        }
        let label = words.next_if(|_| self.has_labels).unwrap_or("1");
        entries.clear();
        for word in words.filter(|word| !word.starts_with("qid:")) {
            if let Some(serial) = word.strip_prefix("0:").filter(|_| self.reader.is_kernel) {
                self.serial(serial)?;
            } else {
                entries.try_reserve(1)?;
                entries.push(parse_pair(word).map_err(fault)?);
            }
        }
        if self.first_line == 0 {
            self.first_line = line;
            if self.is_first_block && entries.is_empty() && label.parse::<f64>().is_err() {
                let cause = "is not a label with index:value pairs; put # before a title, or read a table as CSV";
                return Err(fault(format!("{} {cause}", quote(label))));
            }
        }
        self.label(label, fault)?;
        if !self.zero_based && entries.iter().any(|entry| entry.0 == 0) {
            if self.reader.zero_based.is_some() || self.reader.is_kernel {
                return Err(fault("the indices are to start at 1, and this line has the index 0".into()));
            }
            self.zero_based = true;
            self.features.insert_first_column();
        }
        entries.iter_mut().for_each(|entry| entry.0 -= usize::from(!self.zero_based));
        self.features.push(entries, fault)
    }

    /// Rows to predict may have anything there, so only training refuses what names no column.
    fn serial(&mut self, serial: &str) -> Result<()> {
        let serial = serial.parse::<f64>().ok().filter(|serial| *serial >= 1.0 && serial.fract() == 0.0);
        self.serials.try_reserve(self.words.len() + 1 - self.serials.len())?;
        self.serials.resize(self.words.len(), None);
        self.serials.push(serial.map(|serial| serial as usize - 1));
        Ok(())
    }

    fn label(&mut self, label: &str, fault: impl Fn(String) -> InputError) -> Result<()> {
        let refuse = |cause: &str| Err(fault(format!("the label {} {cause}", quote(label))));
        match label.parse::<f64>().ok().filter(|_| !self.reader.classes.are_text()) {
            _ if label.len() > limits::LABEL_BYTES => return refuse("is too long"),
            _ if self.reader.classes.lack(label) => return refuse("is a missing value"),
            _ if label.contains(':') => return refuse("looks like a feature: each line starts with a label"),
            _ if label.contains(',') => return refuse("has a comma: give one label, with a point for decimals"),
            Some(number) if !number.is_finite() => return refuse("is not a finite number"),
            Some(number) if self.words.len() == self.numbers.len() => {
                self.numbers.try_reserve(1)?;
                self.numbers.push(number);
            }
            None if self.numbers.is_empty() => {}
            Some(_) => return refuse(&format!("is a number, but that of line {} is not", self.first_line)),
            None => return refuse(&format!("is not a number, but that of line {} is", self.first_line)),
        }
        self.words.try_push(&text::composed(label))
    }
}

/// Parses `index:value`.
pub(crate) fn parse_pair(word: &str) -> Result<(usize, f64), String> {
    let Some(colon) = word.bytes().position(|byte| byte == b':') else {
        return Err(format!("expected index:value, found {}", quote(word)));
    };
    let (index, value) = (&word[..colon], &word[colon + 1..]);
    let feature = match index.parse::<usize>() {
        Ok(index @ 0..=limits::FEATURES) => index,
        Err(error) if *error.kind() != IntErrorKind::PosOverflow => {
            return Err(format!("the index in {} is not a whole number, 0 or more", quote(word)));
        }
        _ => return Err(format!("the index in {} is past the limit of {} features", quote(word), limits::FEATURES)),
    };
    value.parse().map(|value| (feature, value)).map_err(|_| {
        let hint = if value.contains(',') { ": write decimals with a point, and put blanks between pairs" } else { "" };
        format!("the value in {} is not a number{hint}", quote(word))
    })
}

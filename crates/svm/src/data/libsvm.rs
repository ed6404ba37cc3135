//! LIBSVM text: on each line a label, then `index:value` pairs with indices from 1.

use std::fs::File;
use std::io::{BufRead, Read};
use std::num::IntErrorKind;
use std::path::Path;

use super::features::SparseBuilder;
use super::text::{self, quote};
use super::words::Words;
use super::{Dataset, Labels, limits};
use crate::{Error, Result};

impl Dataset {
    /// Reads a file of LIBSVM text, plain or gzip, as [`Dataset::read_libsvm`] does.
    ///
    /// # Errors
    ///
    /// The file cannot be opened, or as for [`Dataset::read_libsvm`].
    pub fn open_libsvm(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_libsvm(File::open(path)?)
    }

    /// Reads LIBSVM text, plain or gzip.
    ///
    /// Labels are all numbers or all words. Pairs may come in any order. Blank lines, `#` comments and `qid:`
    /// pairs are skipped. There are as many features as the largest index.
    ///
    /// # Errors
    ///
    /// A broken line, with its number and the cause; no rows; or input past the [`limits`].
    ///
    /// # Example
    ///
    /// ```
    /// let data = svm::Dataset::read_libsvm("+1 1:0.5 3:2\n-1 2:1\n".as_bytes())?;
    /// assert_eq!((data.len(), data.features().columns()), (2, 3));
    /// # Ok::<(), svm::Error>(())
    /// ```
    pub fn read_libsvm(source: impl Read) -> Result<Self> {
        Self::read_lines(source, false)
    }

    /// Reads the rows of a precomputed kernel. Each may begin with LIBSVM's `0:serial` pair, which is skipped:
    /// feature j is the value with row j of the training file.
    ///
    /// # Errors
    ///
    /// As for [`Dataset::read_libsvm`].
    pub fn read_libsvm_kernel(source: impl Read) -> Result<Self> {
        Self::read_lines(source, true)
    }

    fn read_lines(source: impl Read, serials: bool) -> Result<Self> {
        let mut source = text::open(source)?;
        let mut rows = Rows {
            features: SparseBuilder::new(),
            numbers: Vec::new(),
            words: Words::default(),
            first_line: 0,
            serials,
        };
        let (mut bytes, mut entries, mut line) = (Vec::new(), Vec::new(), 0);
        while source.read_until(b'\n', &mut bytes).map_err(text::fault)? > 0 {
            line += 1;
            rows.read(line, &bytes, &mut entries)?;
            bytes.clear();
        }
        let features = rows.features.finish(0)?;
        match features.rows() {
            0 => Err(Error::Empty),
            _ if !rows.numbers.is_empty() => Self::new(features, rows.numbers),
            _ => Self::from_parts(features, Labels::from_words(rows.words)),
        }
    }
}

struct Rows {
    features: SparseBuilder,
    /// One of these two stays empty.
    numbers: Vec<f64>,
    words: Words,
    first_line: usize,
    serials: bool,
}

impl Rows {
    fn read(&mut self, line: usize, bytes: &[u8], entries: &mut Vec<(usize, f64)>) -> Result<()> {
        let fault = |cause| Error::Line { line, cause };
        let before_comment = bytes.split(|&byte| byte == b'#').next().unwrap_or_default();
        let content = str::from_utf8(before_comment).map_err(|_| fault("it is not UTF-8 text".into()))?;
        let mut words = content.split_whitespace();
        let Some(label) = words.next() else { return Ok(()) };
        entries.clear();
        for word in words.filter(|word| !(word.starts_with("qid:") || (self.serials && word.starts_with("0:")))) {
            entries.try_reserve(1)?;
            entries.push(pair(word).map_err(fault)?);
        }
        if self.first_line == 0 {
            self.first_line = line;
            if entries.is_empty() && label.parse::<f64>().is_err() {
                let cause = "is not a label with index:value pairs; put # before a title, or read a table as CSV";
                return Err(fault(format!("{} {cause}", quote(label))));
            }
        }
        self.label(label, fault)?;
        self.features.push(entries, fault)
    }

    fn label(&mut self, label: &str, fault: impl Fn(String) -> Error) -> Result<()> {
        let refuse = |cause: &str| Err(fault(format!("the label {} {cause}", quote(label))));
        match label.parse::<f64>() {
            _ if label.len() > limits::LABEL_BYTES => return refuse("is too long"),
            _ if label.contains(':') => return refuse("looks like a feature: each line starts with a label"),
            _ if label.contains(',') => return refuse("has a comma: give one label, with a point for decimals"),
            Ok(number) if !number.is_finite() => return refuse("is not a finite number"),
            Ok(number) if self.words.len() == 0 => {
                self.numbers.try_reserve(1)?;
                self.numbers.push(number);
            }
            Err(_) if self.numbers.is_empty() => self.words.try_push(&text::composed(label))?,
            Ok(_) => return refuse(&format!("is a number, but that of line {} is not", self.first_line)),
            Err(_) => return refuse(&format!("is not a number, but that of line {} is", self.first_line)),
        }
        Ok(())
    }
}

/// Parses `index:value`, and counts the feature from 0.
fn pair(word: &str) -> Result<(usize, f64), String> {
    let Some(colon) = word.bytes().position(|byte| byte == b':') else {
        return Err(format!("expected index:value, found {}", quote(word)));
    };
    let (index, value) = (&word[..colon], &word[colon + 1..]);
    let feature = match index.parse::<usize>() {
        Ok(0) => return Err("feature indices start at 1, and this line has the index 0".into()),
        Ok(index @ 1..=limits::FEATURES) => index - 1,
        Err(error) if *error.kind() != IntErrorKind::PosOverflow => {
            return Err(format!("the index in {} is not a whole number above 0", quote(word)));
        }
        _ => return Err(format!("the index in {} is past the limit of {} features", quote(word), limits::FEATURES)),
    };
    value.parse().map(|value| (feature, value)).map_err(|_| {
        let hint = if value.contains(',') { ": write decimals with a point, and put blanks between pairs" } else { "" };
        format!("the value in {} is not a number{hint}", quote(word))
    })
}

//! Gives the lines of a file to the reader of its format.

use std::io::Read;

use super::error::{Fault, ReadError};
use super::limits::MAX_LINE_BYTES;
use super::lines::for_each_line;
use super::model::{Format, Model};
use super::{cbf, mps, sdpa};
use crate::settings::Settings;

/// Reads a file of any format, plain or gzip. `source` needs no buffer.
///
/// # Errors
///
/// A [`ReadError`] that names the line and the cause, for a malformed file, integer variables, or input past one of the
/// limits of size that [`Fault`] lists. [The module](super) has an example.
pub fn read(source: impl Read) -> Result<Model, ReadError> {
    ReadOptions::default().read(source)
}

/// How to read a file: `ReadOptions::default().relax(true).read(source)`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ReadOptions {
    format: Option<Format>,
    pub(super) relax: bool,
    pub(super) memory_limit: u64,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { format: None, relax: false, memory_limit: Settings::default().memory_limit }
    }
}

impl ReadOptions {
    /// Refuses a file of any other format.
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Whether integer variables are read as continuous ones, within the same bounds. By default they are refused.
    pub fn relax(self, relax: bool) -> Self {
        Self { relax, ..self }
    }

    /// Refuses semidefinite blocks whose solve would take more bytes than this, before they are made. The default is that
    /// of [`Settings::memory_limit`].
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Reads a file's bytes with these options.
    ///
    /// # Errors
    ///
    /// As [`read`].
    pub fn read(self, mut source: impl Read) -> Result<Model, ReadError> {
        self.read_from(&mut source)
    }

    /// Not generic, so that the readers are compiled once.
    fn read_from(self, source: &mut dyn Read) -> Result<Model, ReadError> {
        let mut reader = match self.format {
            Some(Format::Cbf) => Reader::Cbf(cbf::Reader::new(self)),
            Some(Format::Sdpa) => Reader::Sdpa(sdpa::Reader::new(self)),
            _ => Reader::Mps(mps::Reader::new(self.relax)),
        };
        // A file is taken for MPS, unless another format begins above its rows.
        let (mut as_sdpa, mut has_cbf_section) = (self.format.is_none().then(|| sdpa::Reader::new(self)), false);
        let ended = for_each_line(source, |line| {
            if let Reader::Mps(mps) = &reader
                && self.format.is_none()
            {
                has_cbf_section |= !mps.has_rows() && line.bytes.trim_ascii() == b"VAR";
                as_sdpa.take_if(|sdpa| cbf::is_keyword(line.bytes) || !mps.is_in_title() || sdpa.read(line).is_err());
                if mps.is_in_title() && cbf::begins(line.bytes) {
                    reader = Reader::Cbf(cbf::Reader::below_title(self, mps.title_line()));
                } else if let Some(sdpa) = as_sdpa.take_if(|sdpa| sdpa.has_begun()) {
                    reader = Reader::Sdpa(sdpa);
                    return Ok(());
                }
            }
            match &mut reader {
                Reader::Sdpa(sdpa) => sdpa.read(line),
                _ if line.bytes.len() > MAX_LINE_BYTES => Err(Fault::LineTooLong),
                Reader::Cbf(cbf) => cbf.read(line),
                Reader::Mps(mps) => mps.read(line),
            }
        });
        let lacks_version = has_cbf_section && matches!(&reader, Reader::Mps(mps) if !mps.has_rows());
        let is_sdpa = matches!(reader, Reader::Sdpa(_));
        match ended.and_then(|()| reader.finish()) {
            Err(_) if lacks_version => Err(ReadError::Missing("VER")),
            Err(ReadError::NotMps) if self.format.is_none() => Err(ReadError::UnknownFormat),
            Err(ReadError::Line { line, fault: Fault::ListTooLong }) if !is_sdpa => {
                Err(ReadError::Line { line, fault: Fault::LineTooLong })
            }
            result => result,
        }
    }
}

enum Reader {
    Mps(mps::Reader),
    Cbf(cbf::Reader),
    Sdpa(sdpa::Reader),
}

impl Reader {
    fn finish(self) -> Result<Model, ReadError> {
        match self {
            Self::Mps(mps) => mps.finish(),
            Self::Cbf(cbf) => cbf.finish(),
            Self::Sdpa(sdpa) => sdpa.finish(),
        }
    }
}

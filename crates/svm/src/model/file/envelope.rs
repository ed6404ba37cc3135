//! What every version of the file keeps as it is, so that any reader can tell a newer file from a damaged one.
//!
//! A file is parsed as it is read, and its text is never held.

use std::fmt;
use std::io::{self, BufReader, BufWriter, Read, Write};

use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::value::RawValue;

use super::record::{Record, damaged};
use super::{NAME, limits};
use crate::error::{InputError, Result};
use crate::memory;

const FORMAT: &str = "zerogap-svm";

/// Raised whenever an older reader would misread a newer file.
const VERSION: u64 = 4;

/// Version 4 added the road of passes. Other models keep the version before, so that more readers open them.
const WITHOUT_PASSES: u64 = 3;

/// The most memory that one entry of a list takes while it is parsed, and that one byte of any other text does.
const BYTES_PER_ENTRY: usize = 48;
const BYTES_PER_BYTE: usize = 3;

/// Memory is asked for again once the text has grown by one part in this many.
const ASKED_ONE_IN: usize = 8;

pub(super) fn write(record: &Record, out: impl Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Envelope<'a> {
        format: &'a str,
        version: u64,
        checksum: u32,
        model: &'a RawValue,
    }

    // The text has no blanks outside its strings.
    let model = serde_json::value::to_raw_value(record)?;
    let checksum = crc32fast::hash(model.get().as_bytes());
    let (mut out, version) = (BufWriter::new(out), if record.has_passes() { VERSION } else { WITHOUT_PASSES });
    serde_json::to_writer(&mut out, &Envelope { format: FORMAT, version, checksum, model: &model })?;
    writeln!(out)?;
    out.flush()
}

pub(super) fn read(text: impl Read) -> Result<Record<'static>> {
    let (mut envelope, mut scan) = (Envelope::default(), Scan::default());
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(Scanned { text, scan: &mut scan }));
    let parsed = parser.deserialize_map(&mut envelope).and_then(|()| parser.end());
    let refuse = |cause: String| Err(InputError::ModelFile(cause));
    match (parsed, envelope.format.as_deref()) {
        (Err(error), _) if error.is_io() => Err(io::Error::from(error).downcast().unwrap_or_else(InputError::from)),
        (Err(error), None) => refuse(format!("it is not a model file, or is damaged: {error}")),
        (_, format) if format != Some(FORMAT) => {
            refuse(format!("it is not a model file: its format is not {FORMAT:?}"))
        }
        _ if envelope.version > VERSION => refuse(format!(
            "the model file has format version {}, and this release reads up to {VERSION}; use a newer one",
            envelope.version
        )),
        (Err(error), _) => Err(damaged(error)),
        _ => match envelope.model.filter(|_| envelope.version > 0) {
            None => Err(damaged("it holds no model")),
            Some(_) if envelope.checksum != Some(scan.hasher.finalize()) => Err(damaged("its checksum does not match")),
            Some(record) => Ok(record),
        },
    }
}

/// The keys that were read, which stay known if the rest cannot be parsed.
#[derive(Default)]
struct Envelope {
    format: Option<String>,
    version: u64,
    checksum: Option<u32>,
    model: Option<Record<'static>>,
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(NAME)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut keys: A) -> Result<(), A::Error> {
        while let Some(key) = keys.next_key::<String>()? {
            match &*key {
                "format" => self.format = keys.next_value()?,
                "version" => self.version = keys.next_value()?,
                "checksum" => self.checksum = keys.next_value()?,
                "model" if self.model.is_some() => return Err(de::Error::duplicate_field("model")),
                "model" => self.model = keys.next_value()?,
                _ => drop(keys.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

/// What is known of the text so far.
#[derive(Default)]
struct Scan {
    /// CRC-32 of the text of `model`, without the blanks between its tokens. It is of the text and not of the values,
    /// since a later serialiser may spell the same number differently.
    hasher: crc32fast::Hasher,
    /// The brackets that are open. `model` is the only value of the envelope that has any.
    depth: usize,
    in_string: bool,
    escaped: bool,
    bytes: usize,
    commas: usize,
    /// The bytes that the system has granted for parsing.
    granted: usize,
}

impl Scan {
    fn add(&mut self, text: &[u8]) -> Result<()> {
        let Self { hasher, depth, in_string, escaped, commas, .. } = self;
        let is_left_out = |&byte: &u8| {
            *in_string ^= byte == b'"' && !*escaped;
            *escaped = byte == b'\\' && !*escaped;
            let before = *depth;
            match byte {
                _ if *in_string => {}
                b'{' | b'[' => *depth += 1,
                b'}' | b']' => *depth = depth.saturating_sub(1),
                b',' => *commas += 1,
                _ if byte.is_ascii_whitespace() => return true,
                _ => {}
            }
            before.max(*depth) < 2
        };
        text.split(is_left_out).for_each(|piece| hasher.update(piece));

        self.bytes += text.len();
        limits::check_bytes(self.bytes as u64, limits::MODEL_BYTES, NAME)?;
        let needed = self.commas.saturating_mul(BYTES_PER_ENTRY).saturating_add(self.bytes * BYTES_PER_BYTE);
        if needed > self.granted {
            self.granted = needed.saturating_add(needed / ASKED_ONE_IN);
            memory::ensure(self.granted, format_args!("reading the model"))?;
        }
        Ok(())
    }
}

struct Scanned<'a, R> {
    text: R,
    scan: &'a mut Scan,
}

impl<R: Read> Read for Scanned<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        self.scan.add(&buffer[..count]).map_err(io::Error::other)?;
        Ok(count)
    }
}

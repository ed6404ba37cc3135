//! From a file's bytes to its text, within the limits on gzip and on lines.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use unicode_normalization::UnicodeNormalization;

use super::limits::{GZIP_RATIO, LINE_BYTES};
use crate::{Error, Result};

/// No text begins with this byte, and every gzip file does.
const GZIP_FIRST_BYTE: u8 = 0x1f;

/// Bytes that may be packed at any ratio. A bomb's are all parsed, so they must be few.
const ALWAYS_UNPACKED: u64 = 16 << 20;

/// Unpacks gzip, follows a byte-order mark and ends every line with LF. Pass the reader's errors through [`fault`].
pub(crate) fn open<'a>(source: impl Read + 'a) -> Result<impl BufRead + 'a> {
    let mut source = BufReader::new(source);
    let bytes: Box<dyn Read + 'a> = match source.fill_buf()?.first() {
        Some(&GZIP_FIRST_BYTE) => Box::new(Unpacked { gzip: MultiGzDecoder::new(source.take(u64::MAX)), size: 0 }),
        _ => Box::new(source),
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::new(Lines { text, run: 0, after_cr: false }))
}

/// The error behind a failed read: a limit that was passed, or the source's own.
pub(crate) fn fault(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(Error::from)
}

/// An accent is the same whether it was typed with its letter or after it.
pub(crate) fn composed(label: &str) -> Cow<'_, str> {
    if label.is_ascii() { label.into() } else { label.nfc().collect() }
}

/// A piece of a file, short and printable enough for a message.
pub(crate) fn quote(text: &str) -> String {
    const SHOWN: usize = 40;
    let shown: String = text.chars().take(SHOWN).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "…" } else { "" })
}

struct Unpacked<R> {
    /// The `Take` counts the packed bytes.
    gzip: MultiGzDecoder<io::Take<R>>,
    size: u64,
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |error: io::Error| io::Error::new(error.kind(), format!("cannot unpack the gzip data: {error}"));
        let count = self.gzip.read(buffer).map_err(damaged)?;
        self.size += count as u64;
        let packed = u64::MAX - self.gzip.get_ref().limit();
        if self.size > ALWAYS_UNPACKED + GZIP_RATIO * packed {
            let cause = format!("the gzip data unpacks to over {GZIP_RATIO} times its size; unpack it first");
            return Err(io::Error::other(Error::TooLarge(cause)));
        }
        Ok(count)
    }
}

/// Makes every line end an LF, and refuses a line that is too long.
struct Lines<R> {
    text: R,
    /// Bytes since the last line end.
    run: usize,
    after_cr: bool,
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = loop {
            let count = self.text.read(buffer)?;
            let kept = self.unify_ends(&mut buffer[..count]);
            if kept > 0 || count == 0 {
                break kept;
            }
        };
        self.run = buffer[..count].iter().rev().position(|&byte| byte == b'\n').unwrap_or(self.run + count);
        if self.run > LINE_BYTES {
            return Err(io::Error::other(Error::TooLarge(format!("a line is longer than {LINE_BYTES} bytes"))));
        }
        Ok(count)
    }
}

impl<R> Lines<R> {
    /// Returns how many bytes are left.
    fn unify_ends(&mut self, bytes: &mut [u8]) -> usize {
        if !self.after_cr && !bytes.contains(&b'\r') {
            return bytes.len();
        }
        let mut kept = 0;
        for k in 0..bytes.len() {
            let byte = bytes[k];
            bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += usize::from(!(self.after_cr && byte == b'\n'));
            self.after_cr = byte == b'\r';
        }
        kept
    }
}

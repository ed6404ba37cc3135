//! Bytes to numbered lines, in constant memory and within the limits of size.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::error::{Fault, ReadError};
use super::limits::{HARMLESS_BYTES, MAX_EXPANSION, MAX_LINE_BYTES, MAX_TEXT_BYTES};

const GZIP_FIRST_BYTE: u8 = 0x1f;

/// Calls `visit` with the number and the bytes of each line, its end included.
pub(super) fn for_each_line(
    source: impl Read,
    mut visit: impl FnMut(usize, &[u8]) -> Result<(), Fault>,
) -> Result<(), ReadError> {
    let stored_bytes = Cell::new(0);
    let mut stored = BufReader::new(Counted { source, bytes: &stored_bytes });
    let compressed = stored.fill_buf()?.first() == Some(&GZIP_FIRST_BYTE);
    let plain: Box<dyn Read> = if compressed { Box::new(MultiGzDecoder::new(stored)) } else { Box::new(stored) };
    let mut text = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(plain));

    let (mut line, mut text_bytes) = (Vec::new(), 0);
    for number in 1.. {
        line.clear();
        if !read_line(&mut text, &mut line)? {
            break;
        }
        text_bytes += line.len() as u64;
        let result = check_size(line.len(), text_bytes, stored_bytes.get()).and_then(|()| visit(number, &line));
        result.map_err(|fault| ReadError::Line { line: number, fault })?;
    }
    Ok(())
}

/// Judges the bytes of a line, of the text so far, and of what that text was stored as.
fn check_size(line: usize, text: u64, stored: u64) -> Result<(), Fault> {
    if line > MAX_LINE_BYTES {
        Err(Fault::LineTooLong)
    } else if text > MAX_TEXT_BYTES {
        Err(Fault::TooMuchText)
    } else if text > HARMLESS_BYTES + MAX_EXPANSION * stored {
        Err(Fault::TooCompressed)
    } else {
        Ok(())
    }
}

/// Reads up to a line's end, which is LF, CR LF or CR, or to just past the longest line. Says whether there was a line.
fn read_line(text: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    while line.len() <= MAX_LINE_BYTES && !matches!(line.last(), Some(b'\n' | b'\r')) {
        let buffer = text.fill_buf()?;
        if buffer.is_empty() {
            break;
        }
        let length = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r')).map_or(buffer.len(), |end| end + 1);
        line.extend(&buffer[..length]);
        text.consume(length);
    }
    if line.last() == Some(&b'\r') && text.fill_buf()?.first() == Some(&b'\n') {
        text.consume(1);
    }
    Ok(!line.is_empty())
}

struct Counted<'a, R> {
    source: R,
    bytes: &'a Cell<u64>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.bytes.set(self.bytes.get() + count as u64);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_is_where_the_manual_puts_it() {
        assert_eq!(check_size(64 << 10, 16 << 30, 16 << 30), Ok(()));
        assert_eq!(check_size((64 << 10) + 1, 1 << 20, 1 << 20), Err(Fault::LineTooLong));
        assert_eq!(check_size(80, (16 << 30) + 1, 16 << 30), Err(Fault::TooMuchText));
        assert_eq!(check_size(80, (16 << 20) + 200, 1), Ok(()));
        assert_eq!(check_size(80, (16 << 20) + 201, 1), Err(Fault::TooCompressed));
    }
}

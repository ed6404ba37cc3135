//! From a file's bytes to its numbered lines, in constant memory and within the limits of size.

use std::io::{self, BufRead, Read};

use zerogap_support::gzip::{self, TooCompressed};
use zerogap_support::text::{self, LineTooLong};

use super::error::{Fault, ReadError};
use super::limits::{MAX_LIST_BYTES, MAX_TEXT_BYTES};

/// No line of any format has so many fields, so one that is cut short here is refused.
const MOST_FIELDS: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct Line<'l> {
    /// From 1.
    pub number: usize,
    /// Without the blanks at its end.
    pub bytes: &'l [u8],
    /// With them.
    pub length: usize,
    /// The text that follows this line, whenever more of it has been buffered.
    pub upcoming: Option<&'l [u8]>,
}

pub(super) fn for_each_line(
    source: &mut dyn Read,
    mut visit: impl FnMut(Line<'_>) -> Result<(), Fault>,
) -> Result<(), ReadError> {
    let mut text = text::lines(gzip::unpack(source)?, MAX_LIST_BYTES);
    let (mut line, mut text_bytes) = (Vec::new(), 0);
    for number in 1.. {
        line.clear();
        let buffered = text.buffer().len();
        let result = match text.read_until(b'\n', &mut line) {
            Ok(0) => break,
            Ok(length) => {
                text_bytes += length as u64;
                // Text that was pasted from a web page is aligned with no-break spaces.
                if !line.is_ascii()
                    && let Ok(pasted) = str::from_utf8(&line)
                {
                    line = pasted.replace('\u{a0}', " ").into_bytes();
                }
                let upcoming = (length > buffered).then(|| text.buffer());
                check_size(text_bytes)
                    .and_then(|()| visit(Line { number, bytes: line.trim_ascii_end(), length, upcoming }))
            }
            Err(error) => Err(passed_limit(error)?),
        };
        result.map_err(|fault| ReadError::Line { line: number, fault })?;
    }
    Ok(())
}

/// Passes the fields of a line to `parse` as a slice.
pub(super) fn gather<'l, R>(fields: impl Iterator<Item = &'l str>, parse: impl FnOnce(&[&'l str]) -> R) -> R {
    let mut slots = [""; MOST_FIELDS];
    let count = slots.iter_mut().zip(fields).map(|(slot, field)| *slot = field).count();
    parse(&slots[..count])
}

fn check_size(text_bytes: u64) -> Result<(), Fault> {
    if text_bytes <= MAX_TEXT_BYTES { Ok(()) } else { Err(Fault::TooMuchText) }
}

/// The limit that made a read fail, or else the source's own error.
fn passed_limit(error: io::Error) -> io::Result<Fault> {
    match error.get_ref() {
        Some(cause) if cause.is::<LineTooLong>() => Ok(Fault::ListTooLong),
        Some(cause) if cause.is::<TooCompressed>() => Ok(Fault::TooCompressed),
        _ => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_is_where_the_manual_puts_it() {
        let read = |length| for_each_line(&mut b"\n".chain(io::repeat(b'x').take(length)), |_| Ok(()));
        assert!(read(16 << 20).is_ok());
        assert!(matches!(read((16 << 20) + 1), Err(ReadError::Line { line: 2, fault: Fault::ListTooLong })));
        assert_eq!([16 << 30, (16 << 30) + 1].map(check_size), [Ok(()), Err(Fault::TooMuchText)]);
    }
}

//! The cells of one column of a row group.

use std::fs::File;
use std::sync::Arc;

use ::parquet::basic::{Compression, ConvertedType, LogicalType, Type};
use ::parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use ::parquet::data_type::DataType;
use ::parquet::file::metadata::ColumnChunkMetaData;
use ::parquet::file::serialized_reader::SerializedPageReader;
use ::parquet::schema::types::ColumnDescriptor;

use super::{damaged, guarded};
use crate::data::Column;
use crate::data::text::composed;
use crate::error::{InputError, Result};

/// What the stored values stand for.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// Whatever their physical type says. Bytes are text.
    Plain,
    Unsigned,
    /// A whole number over ten to this power.
    Decimal(i32),
    /// A float of 16 bits.
    Half,
    Uuid,
}

pub(super) struct Values {
    reader: ColumnReader,
    meaning: Meaning,
    /// The definition level of a cell that is no gap.
    present: i16,
}

impl Values {
    /// The reader of so many `rows`. An ID may be of more types than other columns.
    pub fn new(file: &Arc<File>, chunk: &ColumnChunkMetaData, rows: usize, is_id: bool) -> Result<Self> {
        let (column, codec) = (chunk.column_descr(), chunk.compression());
        let meaning = meaning(column, is_id).map_err(|what| {
            InputError::Table(format!("it holds {what}, which cannot be read; ignore it, or save it as numbers"))
        })?;
        if !matches!(
            codec,
            Compression::UNCOMPRESSED | Compression::SNAPPY | Compression::ZSTD(_) | Compression::GZIP(_)
        ) {
            let name = String::from_iter(format!("{codec:?}").chars().take_while(|&letter| letter != '('));
            return Err(InputError::Table(format!("it is packed with {name}; save it with snappy, zstd or gzip")));
        }
        let pages = guarded(|| SerializedPageReader::new(file.clone(), chunk, rows, None))?;
        Ok(Self {
            reader: get_column_reader(chunk.column_descr_ptr(), Box::new(pages)),
            meaning,
            present: column.max_def_level(),
        })
    }

    /// Whether the cells are whole numbers that a double may not hold.
    pub fn are_long(&self) -> bool {
        matches!((&self.reader, self.meaning), (ColumnReader::Int64ColumnReader(_), Meaning::Plain | Meaning::Unsigned))
    }

    /// The next `count` cells. `as_text` asks for numbers to be written out, whole ones with all their digits.
    pub fn read(&mut self, count: usize, as_text: bool) -> Result<Column> {
        let (meaning, batch) = (self.meaning, Batch { count, present: self.present });
        let scale = if let Meaning::Decimal(scale) = meaning { 10_f64.powi(scale) } else { 1.0 };
        let cells = match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => Column::Booleans(batch.read(reader, None, Some)?),
            ColumnReader::FloatColumnReader(reader) => Column::Numbers(batch.read(reader, f64::NAN, f64::from)?),
            ColumnReader::DoubleColumnReader(reader) => Column::Numbers(batch.read(reader, f64::NAN, |x| x)?),
            ColumnReader::Int32ColumnReader(reader) => {
                let whole = |x: i32| if meaning == Meaning::Unsigned { x.cast_unsigned().into() } else { i64::from(x) };
                Column::Numbers(batch.read(reader, f64::NAN, |x| whole(x) as f64 / scale)?)
            }
            ColumnReader::Int64ColumnReader(reader) => {
                let is_unsigned = meaning == Meaning::Unsigned;
                let text = |x: i64| Some(if is_unsigned { x.cast_unsigned().to_string() } else { x.to_string() });
                let number = |x: i64| if is_unsigned { x.cast_unsigned() as f64 } else { x as f64 / scale };
                match as_text && scale == 1.0 {
                    true => Column::Text(batch.read(reader, None, text)?),
                    false => Column::Numbers(batch.read(reader, f64::NAN, number)?),
                }
            }
            ColumnReader::ByteArrayColumnReader(reader) => of_bytes(
                batch.read(reader, None, Some)?.iter().map(|cell| Some(cell.as_ref()?.data())),
                meaning,
                scale,
            )?,
            ColumnReader::FixedLenByteArrayColumnReader(reader) => of_bytes(
                batch.read(reader, None, Some)?.iter().map(|cell| Some(cell.as_ref()?.data())),
                meaning,
                scale,
            )?,
            ColumnReader::Int96ColumnReader(reader) => {
                Column::Text(batch.read(reader, None, |time| Some(time.to_nanos().to_string()))?)
            }
        };
        Ok(if as_text { Column::Text(super::as_text(cells)) } else { cells })
    }
}

/// Or else what the column holds, in words.
fn meaning(column: &ColumnDescriptor, is_id: bool) -> Result<Meaning, &'static str> {
    use ConvertedType::*;
    let is_time = matches!(column.logical_type_ref(), Some(LogicalType::Time { .. } | LogicalType::Timestamp { .. }))
        || matches!(column.converted_type(), DATE | TIME_MILLIS | TIME_MICROS | TIMESTAMP_MILLIS | TIMESTAMP_MICROS)
        || column.physical_type() == Type::INT96;
    match (column.logical_type_ref(), column.converted_type()) {
        _ if column.max_rep_level() > 0 => Err("lists"),
        _ if is_time && !is_id => Err("dates or times"),
        (_, INTERVAL) => Err("intervals"),
        (Some(LogicalType::Float16), _) => Ok(Meaning::Half),
        (Some(LogicalType::Uuid), _) => Ok(Meaning::Uuid),
        (_, DECIMAL) => Ok(Meaning::Decimal(column.type_scale())),
        (_, UINT_8 | UINT_16 | UINT_32 | UINT_64) => Ok(Meaning::Unsigned),
        _ => Ok(Meaning::Plain),
    }
}

#[derive(Clone, Copy)]
struct Batch {
    count: usize,
    present: i16,
}

impl Batch {
    /// Each value as `convert` gives it, with `gap` for a null.
    fn read<T: DataType, C: Clone>(
        self,
        reader: &mut ColumnReaderImpl<T>,
        gap: C,
        convert: impl Fn(T::T) -> C,
    ) -> Result<Vec<C>> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        let (rows, ..) = guarded(|| reader.read_records(self.count, Some(&mut levels), None, &mut values))?;
        if rows != self.count {
            return Err(damaged("a column ends before its row group does"));
        } else if values.len() == rows {
            return Ok(values.into_iter().map(convert).collect());
        }
        let mut values = values.into_iter().map(convert);
        let cell = |&level: &i16| if level == self.present { values.next() } else { Some(gap.clone()) };
        let cells = levels.iter().map(cell).collect::<Option<Vec<_>>>().filter(|cells| cells.len() == rows);
        cells.ok_or_else(|| damaged("a column has fewer values than it says"))
    }
}

fn of_bytes<'a>(cells: impl Iterator<Item = Option<&'a [u8]>>, meaning: Meaning, scale: f64) -> Result<Column> {
    let text = |(row, cell): (usize, Option<&[u8]>)| match cell.filter(|bytes| !bytes.is_empty()) {
        None => Ok(None),
        Some(bytes) if meaning == Meaning::Uuid => Ok(Some(uuid(bytes))),
        Some(bytes) => match str::from_utf8(bytes) {
            Ok(text) => Ok(Some(composed(text).into_owned())),
            Err(_) => Err(InputError::Row { row, cause: "it is not UTF-8 text".into() }),
        },
    };
    Ok(match meaning {
        Meaning::Decimal(_) => Column::Numbers(cells.map(|cell| cell.map_or(f64::NAN, whole_number) / scale).collect()),
        Meaning::Half => Column::Numbers(cells.map(|cell| cell.map_or(f64::NAN, half)).collect()),
        _ => Column::Text(cells.enumerate().map(text).collect::<Result<_>>()?),
    })
}

/// In two's complement, with the highest byte first.
fn whole_number(bytes: &[u8]) -> f64 {
    let sign = if bytes.first().is_some_and(|&first| first > 127) { -1.0 } else { 0.0 };
    bytes.iter().fold(sign, |number, &byte| 256.0 * number + f64::from(byte))
}

/// IEEE's binary16, with the lowest byte first: a sign, five bits of exponent and ten of fraction.
fn half(bytes: &[u8]) -> f64 {
    let Ok(bits) = bytes.try_into().map(u16::from_le_bytes) else { return f64::NAN };
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2_f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2_f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}

fn uuid(bytes: &[u8]) -> String {
    let digits = |(k, byte): (usize, &u8)| format!("{}{byte:02x}", if matches!(k, 4 | 6 | 8 | 10) { "-" } else { "" });
    bytes.iter().enumerate().map(digits).collect()
}

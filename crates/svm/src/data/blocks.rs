//! Rows that are read block by block, as often as they are needed.

use super::Dataset;
use crate::error::{InputError, Result};

/// The blocks of one part, in turn.
pub type BlockReader<'a> = Box<dyn Iterator<Item = Result<Dataset, InputError>> + 'a>;

/// A source of more rows than memory holds, for [training in passes](crate::Passes).
///
/// It has parts, such as files, which threads may read side by side. A part is read as blocks, and a thread holds one
/// at a time. A part must give the same rows whenever it is read, and that is checked.
///
/// # Example
///
/// ```
/// use svm::{BlockReader, Blocks, Dataset, InputError, Svc};
///
/// struct Line;
///
/// impl Blocks for Line {
///     fn parts(&self) -> usize {
///         4
///     }
///
///     fn read(&self, part: usize) -> Result<BlockReader<'_>, InputError> {
///         let rows = 100 * part..100 * (part + 1);
///         let block = Dataset::from_rows(rows.clone().map(|i| [i as f64]), rows.map(|i| i + i % 7 > 250));
///         Ok(Box::new(std::iter::once(block)))
///     }
/// }
///
/// let model = Svc::soft_margin(1.0).in_passes()?.run(&Line)?.optimal()?;
/// assert_eq!(model.training_rows(), 400);
/// # Ok::<(), svm::Error>(())
/// ```
pub trait Blocks: Sync {
    /// The number of parts.
    fn parts(&self) -> usize;

    /// Starts to read one part.
    ///
    /// # Errors
    ///
    /// Whatever keeps it from being read. An `std::io::Error` converts to one.
    fn read(&self, part: usize) -> Result<BlockReader<'_>, InputError>;

    /// What an error calls a part.
    fn name(&self, part: usize) -> String {
        format!("part {}", part + 1)
    }

    /// The most memory that reading one part takes, if that is known.
    fn reading_bytes(&self) -> usize {
        0
    }
}

/// Each is a part of one block.
impl Blocks for Vec<Dataset> {
    fn parts(&self) -> usize {
        self.len()
    }

    fn read(&self, part: usize) -> Result<BlockReader<'_>> {
        Ok(Box::new(self.get(part).cloned().map(Ok).into_iter()))
    }
}

//! Files as a source of blocks.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::{BufRead, Read};
use std::iter;
use std::path::{Path, PathBuf};
#[cfg(feature = "parquet")]
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use super::csv::Contents;
#[cfg(feature = "parquet")]
use super::csv::parquet::{self, Batches, Footer};
use super::{BlockReader, Blocks, Csv, Dataset, Libsvm, Table, text};
use crate::error::{InputError, Result};

/// The bytes of text, or of numbers, in a block: few enough to stay in a processor's cache.
const BLOCK_BYTES: usize = 1 << 20;

/// A block takes up to this many times those bytes while it is parsed, encoded and scaled.
const BLOCK_COPIES: usize = 16;

/// Every Parquet file begins with this.
const MAGIC: &[u8] = b"PAR1";

/// Files that are read block by block: LIBSVM text, CSV, and with the feature `parquet` also Parquet.
///
/// Each text file is one part, and so is each row group of a Parquet file. [`Csv::files`] and [`Libsvm::files`] make one.
///
/// # Example
///
/// ```
/// let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("monday.csv"), "length,kind\n9,pear\n8,pear\n")?;
/// std::fs::write(folder.path().join("tuesday.csv"), "kind,length\nplum,4\n")?;
/// let files = svm::Csv::labelled("kind").files([folder.path()])?;
/// let model = svm::Svc::soft_margin(1.0).in_passes()?.run(&files)?.optimal()?;
/// assert_eq!(model.training_rows(), 3);
/// # Ok::<(), svm::Error>(())
/// ```
#[derive(Debug)]
pub struct Files {
    reader: Reader,
    files: Vec<Entry>,
    /// Each part's file, and its row group if that is Parquet.
    parts: Vec<(usize, Option<usize>)>,
    reading_bytes: usize,
    block_bytes: usize,
    /// That of the file that was last opened. Those of all files would grow with the rows.
    #[cfg(feature = "parquet")]
    footer: Mutex<Option<(usize, Arc<Footer>)>>,
}

#[derive(Debug)]
enum Reader {
    Libsvm(Libsvm),
    Table(Box<Csv>),
}

#[derive(Debug)]
struct Entry {
    path: PathBuf,
    /// As it was when the file was listed.
    stamp: Stamp,
    parts: usize,
}

/// A file's length and the time of its last change.
type Stamp = (u64, Option<SystemTime>);

type Sequence<'a, T> = Box<dyn Iterator<Item = Result<T>> + 'a>;

impl Csv {
    /// Reads these files, or all files in these folders, as one table. They may be CSV or Parquet, and their columns may
    /// be in any order. The first block of the first file decides which columns hold numbers.
    ///
    /// # Errors
    ///
    /// As for [`Files::list`]; or the first rows, or the footer of a Parquet file, cannot be read. Folders that are named
    /// `column=value` hold a column that is not read, so it must be ignored or be in the files too.
    pub fn files(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Files> {
        let paths = Vec::from_iter(paths);
        let listed = Files::list(&paths)?;
        let csv = self.partitioned_by(partition_keys(&paths, &listed));
        let mut files = Files::new(Reader::Table(Box::new(csv.clone())), listed)?;
        let first = files.each(|part| files.contents(&csv, part, false)).next().transpose()?;
        files.reader = Reader::Table(Box::new(first.map_or_else(|| csv.clone(), |first| csv.settled(&first))));
        Ok(files)
    }
}

impl Libsvm {
    /// Reads these files, or all files in these folders, as one.
    ///
    /// # Errors
    ///
    /// As for [`Files::list`].
    pub fn files(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Files> {
        Files::new(Reader::Libsvm(self.clone()), Files::list(paths)?)
    }
}

impl Files {
    /// The files that `paths` stand for. A folder stands for all below it, in the order of their names. Names that begin
    /// with `.` or `_` are skipped there, as Spark's `_SUCCESS` must be.
    ///
    /// # Errors
    ///
    /// A path does not exist, a folder has no file, or a file would be read twice or is a pipe.
    pub fn list(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Vec<PathBuf>> {
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        for path in paths {
            let (path, before) = (path.as_ref(), files.len());
            walk(path, &mut files, &mut seen)?;
            if files.len() == before {
                return Err(InputError::Table("the folder has no files".into()).within(path.display().to_string()));
            }
        }
        Ok(files)
    }

    /// Whether an entry of a folder is skipped for its name, as [`list`](Self::list) describes.
    pub fn is_skipped(name: &OsStr) -> bool {
        matches!(name.as_encoded_bytes().first(), Some(b'.' | b'_'))
    }

    /// Whether a file is named `*.parquet`, or begins as Parquet files do.
    pub fn is_parquet(path: impl AsRef<Path>) -> bool {
        let (path, mut start) = (path.as_ref(), [0; MAGIC.len()]);
        let is_named_so = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("parquet"));
        // Reading from a pipe would take its first bytes away.
        let mut is_read =
            || path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
        is_named_so || (is_read() && start == MAGIC)
    }

    fn new(reader: Reader, paths: Vec<PathBuf>) -> Result<Self> {
        let (mut files, mut parts, mut reading_bytes) = (Vec::new(), Vec::new(), 0);
        for (k, path) in paths.into_iter().enumerate() {
            let named = |error: InputError| error.within(path.display().to_string());
            let (stamp, before) = (stamp(&path.metadata().map_err(|error| named(error.into()))?), parts.len());
            match reader.row_groups(&path).map_err(named)? {
                None => parts.push((k, None)),
                Some((groups, bytes)) => {
                    parts.extend((0..groups).map(|group| (k, Some(group))));
                    reading_bytes = bytes.max(reading_bytes);
                }
            }
            files.push(Entry { path, stamp, parts: parts.len() - before });
        }
        Ok(Self {
            reader,
            files,
            parts,
            reading_bytes: reading_bytes + BLOCK_COPIES * BLOCK_BYTES,
            block_bytes: BLOCK_BYTES,
            #[cfg(feature = "parquet")]
            footer: Mutex::default(),
        })
    }

    /// Makes the blocks so many times smaller, for work that takes far more memory than their rows do.
    #[must_use]
    pub fn in_smaller_blocks(self, times: usize) -> Self {
        Self { block_bytes: self.block_bytes.div_ceil(times.max(1)), ..self }
    }

    /// The blocks of all parts in turn, for [`Dataset::joined`]. An error names its file.
    pub fn blocks(&self) -> impl Iterator<Item = Result<Dataset>> {
        self.each(|part| self.read(part))
    }

    /// The same as rows to predict, which need no labels.
    pub fn tables(&self) -> impl Iterator<Item = Result<Table>> {
        self.each(|part| match &self.reader {
            Reader::Libsvm(_) => Ok(Box::new(self.read(part)?.map(|block| block.map(Table::from)))),
            Reader::Table(csv) => Ok(Box::new(self.contents(csv, part, false)?.map(|block| Ok(block?.table)))),
        })
    }

    fn each<'a, T: 'a>(&'a self, read: impl Fn(usize) -> Result<Sequence<'a, T>> + 'a) -> Sequence<'a, T> {
        Box::new((0..self.parts.len()).flat_map(move |part| {
            let blocks = read(part).unwrap_or_else(|error| Box::new(iter::once(Err(error))));
            blocks.map(move |block| block.map_err(|error| error.within(self.name(part))))
        }))
    }

    fn contents<'a>(&'a self, csv: &'a Csv, part: usize, needs_labels: bool) -> Result<Sequence<'a, Contents>> {
        let (file, group) = self.parts[part];
        let entry = &self.files[file];
        #[cfg(feature = "parquet")]
        if let Some(group) = group {
            let source = entry.open()?;
            let footer = self.footer(file, &source)?;
            let mut batches = Batches::new(csv, source, &footer, group, self.block_bytes, needs_labels)?;
            return Ok(entry.watched(move || batches.next_block()));
        }
        debug_assert!(group.is_none());
        let mut blocks = csv.blocks(entry.text()?, self.block_bytes, needs_labels)?;
        Ok(entry.watched(move || blocks.as_mut().map_or(Ok(None), |blocks| blocks.next_block())))
    }

    #[cfg(feature = "parquet")]
    fn footer(&self, file: usize, source: &File) -> Result<Arc<Footer>> {
        let mut last = self.footer.lock().unwrap_or_else(PoisonError::into_inner);
        match &*last {
            Some((own, footer)) if *own == file => Ok(footer.clone()),
            _ => Ok(last.insert((file, Arc::new(parquet::footer(source)?))).1.clone()),
        }
    }
}

impl Blocks for Files {
    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn read(&self, part: usize) -> Result<BlockReader<'_>> {
        let entry = &self.files[self.parts.get(part).ok_or(InputError::Empty)?.0];
        match &self.reader {
            Reader::Table(csv) => {
                let mut rows = 0;
                Ok(Box::new(self.contents(csv, part, true)?.map(move |block| {
                    let block = csv.dataset(block?).map_err(|error| error.after_rows(rows))?;
                    rows += block.len();
                    Ok(block)
                })))
            }
            Reader::Libsvm(libsvm) => {
                let (mut source, mut lines) = (entry.text()?, 0);
                Ok(entry.watched(move || libsvm.read_block(&mut source, &mut lines, self.block_bytes)))
            }
        }
    }

    fn name(&self, part: usize) -> String {
        let Some(&(file, group)) = self.parts.get(part) else { return String::new() };
        let Entry { path, parts, .. } = &self.files[file];
        let group = group.filter(|_| *parts > 1).map(|group| format!(", row group {}", group + 1));
        format!("{}{}", path.display(), group.unwrap_or_default())
    }

    fn reading_bytes(&self) -> usize {
        self.reading_bytes
    }
}

impl Reader {
    /// For a Parquet file, the number of its row groups and the memory that reading one takes.
    fn row_groups(&self, path: &Path) -> Result<Option<(usize, usize)>> {
        match self {
            _ if !Files::is_parquet(path) => Ok(None),
            Self::Libsvm(_) => Err(InputError::Table("it is a Parquet file, and LIBSVM text was expected".into())),
            #[cfg(feature = "parquet")]
            Self::Table(csv) => {
                let footer = parquet::footer(&File::open(path)?)?;
                Ok(Some((footer.num_row_groups(), parquet::reading_bytes(csv, &footer, false)?)))
            }
            #[cfg(not(feature = "parquet"))]
            Self::Table(_) => Err(InputError::Table("reading Parquet needs the feature `parquet` of svm".into())),
        }
    }
}

impl Entry {
    fn open(&self) -> Result<File> {
        self.check().and_then(|()| Ok(File::open(&self.path)?))
    }

    fn text(&self) -> Result<Box<dyn BufRead>> {
        Ok(Box::new(text::open(self.open()?)?))
    }

    fn check(&self) -> Result<()> {
        if stamp(&self.path.metadata()?) == self.stamp { Ok(()) } else { Err(InputError::Changed) }
    }

    /// The blocks that `next` gives, up to its first error. A change of the file is the likelier cause of that.
    fn watched<'a, T>(&'a self, mut next: impl FnMut() -> Result<Option<T>> + 'a) -> Sequence<'a, T> {
        let mut has_ended = false;
        Box::new(iter::from_fn(move || {
            let block = (!has_ended).then(&mut next)?;
            has_ended = !matches!(block, Ok(Some(_)));
            if has_ended { self.check().and(block).transpose() } else { block.transpose() }
        }))
    }
}

/// The columns that Hive, Spark and pandas put into the names of folders below `paths`, as `column=value`.
fn partition_keys(paths: &[impl AsRef<Path>], files: &[PathBuf]) -> BTreeSet<String> {
    let below = |path| files.iter().filter_map(move |file| file.strip_prefix(path).ok()?.parent());
    let folders = paths.iter().map(AsRef::<Path>::as_ref).filter(|path| path.is_dir()).flat_map(below).flatten();
    folders.filter_map(|name| Some(name.to_str()?.split_once('=')?.0.to_owned())).collect()
}

fn stamp(file: &Metadata) -> Stamp {
    (file.len(), file.modified().ok())
}

/// Adds the files at or below `path`. `seen` has the real place of every file and folder so far.
fn walk(path: &Path, files: &mut Vec<PathBuf>, seen: &mut HashSet<PathBuf>) -> Result<()> {
    let named = |error: InputError| error.within(path.display().to_string());
    let refuse = |cause: &str| Err(named(InputError::Table(cause.into())));
    let kind = path.metadata().map_err(|error| named(error.into()))?;
    if !(kind.is_file() || kind.is_dir()) {
        return refuse("it is a pipe or a device, which cannot be read in several passes");
    } else if !seen.insert(path.canonicalize().map_err(|error| named(error.into()))?) {
        return refuse("it is given twice, so that its rows would count twice");
    } else if kind.is_file() {
        files.push(path.to_owned());
        return Ok(());
    }
    let names = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let mut names: Vec<OsString> = names.map_err(|error| named(error.into()))?;
    names.retain(|name| !Files::is_skipped(name));
    names.sort_unstable();
    names.iter().try_for_each(|name| walk(&path.join(name), files, seen))
}

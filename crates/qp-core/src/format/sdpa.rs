//! Reads SDPA's sparse format, as plain text or as gzip.
//!
//! A file minimises cᵀx with x₁F₁ + … + xₘFₘ − F₀ semidefinite, for matrices that are block diagonal. It lists m, the
//! number of blocks, their orders and c, and then one entry a line. A negative order marks a diagonal block.
//!
//! ```
//! use qp_core::{Settings, format};
//!
//! // Minimise x with [x 1; 1 x] semidefinite.
//! let text = "1\n1\n2\n1.0\n0 1 1 2 -1.0\n1 1 1 1 1.0\n1 1 2 2 1.0\n";
//! let solution = format::read(text.as_bytes())?.problem()?.solve(&Settings::default())?.optimal()?;
//! assert!((solution.objective() - 1.0).abs() < 1e-7);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::sync::Arc;

use super::coordinates::Coordinates;
use super::error::{Fault, RELAXED, ReadError, Warnings, excerpt};
use super::limits::{Allowance, MAX_TITLE_LINES, MAX_UNUSED};
use super::lines::{Line, gather};
use super::matrices::{Declared, constant};
use super::model::{Format, Model, Sense};
use super::number::{finite_number, whole_number};
use super::read::ReadOptions;
use crate::cone::{Block, Cone};
use crate::linalg::Matrix;
use crate::problem::Layout;

const TITLE_SKIPPED: &str = "text before the number of variables is skipped";
const ENTRY_AS_COSTS: &str = "this line looks like an entry, but is read as costs, since their list has not ended";

/// The count on one of the first two lines, which a remark such as `= mDIM` may follow.
fn count(line: &[u8]) -> Option<usize> {
    let mut fields = fields(str::from_utf8(line).ok()?);
    fields.next()?.parse().ok().filter(|_| fields.next().is_none_or(is_remark))
}

fn fields(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_ascii_whitespace() || ",;(){}=".contains(c);
    text.split(is_separator).filter(|field| !field.is_empty())
}

fn is_remark(field: &str) -> bool {
    !field.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) && field.parse::<f64>().is_err()
}

pub(super) struct Reader {
    relax: bool,
    is_relaxed: bool,
    line: usize,
    /// The lines of text above the data, and the first of them.
    title: (usize, usize),
    /// The numbers of variables and of blocks, as far as they have been read.
    counts: Vec<usize>,
    blocks: Vec<FileBlock>,
    /// The line of the last block's order, and the rows of all blocks.
    blocks_line: usize,
    rows: usize,
    costs: Vec<f64>,
    /// F₀, and the other matrices as columns.
    sides: Coordinates,
    coefficients: Coordinates,
    declared: Declared,
    allowance: Allowance,
    warnings: Warnings,
}

struct FileBlock {
    order: usize,
    is_diagonal: bool,
    first_row: usize,
}

impl Reader {
    pub fn new(options: ReadOptions) -> Self {
        Self {
            relax: options.relax,
            is_relaxed: false,
            line: 0,
            title: (0, 0),
            counts: Vec::new(),
            blocks: Vec::new(),
            blocks_line: 0,
            rows: 0,
            costs: Vec::new(),
            sides: Coordinates::default(),
            coefficients: Coordinates::default(),
            declared: Declared::new(options.memory_limit),
            allowance: Allowance::default(),
            warnings: Warnings::default(),
        }
    }

    /// Whether two lines in a row have each held one count, as only this format begins.
    pub fn has_begun(&self) -> bool {
        self.counts.len() == 2
    }

    pub fn read(&mut self, line: Line<'_>) -> Result<(), Fault> {
        self.line = line.number;
        self.allowance.pass(line.length)?;
        match line.bytes.trim_ascii() {
            [b'*', rest @ ..] if self.has_begun() => self.extension(rest.trim_ascii()),
            [] | [b'"' | b'*' | b'#', ..] => Ok(()),
            bytes if !self.has_begun() => self.begin(bytes),
            bytes => {
                self.allowance.keep(bytes.len())?;
                self.allowance.found_data();
                self.data(str::from_utf8(bytes).map_err(|_| Fault::NotText)?)
            }
        }
    }

    /// Solvers of integer problems put their further constraints into comments, which must not be passed over.
    fn extension(&mut self, word: &[u8]) -> Result<(), Fault> {
        if word.eq_ignore_ascii_case(b"RANK1") {
            return Err(Fault::UnsupportedSection("RANK1"));
        } else if word.eq_ignore_ascii_case(b"INTEGER") {
            self.is_relaxed = true;
            self.warnings.note(self.line, RELAXED);
        }
        if self.is_relaxed && !self.relax { Err(Fault::NotContinuous("*INTEGER".to_owned())) } else { Ok(()) }
    }

    fn begin(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        // A title may look like a count too, and then the next line does not.
        match count(bytes) {
            Some(count) => self.counts.push(count),
            None => {
                self.counts.clear();
                self.title = (self.title.0 + 1, if self.title.0 == 0 { self.line } else { self.title.1 });
            }
        }
        if self.title.0 > MAX_TITLE_LINES { Err(Fault::NoSection) } else { Ok(()) }
    }

    fn data(&mut self, text: &str) -> Result<(), Fault> {
        if self.blocks.len() < self.counts[1] {
            self.blocks_line = self.line;
            self.list(text, "blocks' orders", self.counts[1], self.blocks.len(), Self::block)
        } else if self.costs.len() < self.counts[0] {
            let is_whole = |field: &str| field.parse::<usize>().is_ok();
            if !self.costs.is_empty() && fields(text).count() == 5 && fields(text).take(4).all(is_whole) {
                self.warnings.note(self.line, ENTRY_AS_COSTS);
            }
            let cost = |reader: &mut Self, field: &str| finite_number(field).map(|cost| reader.costs.push(cost));
            self.list(text, "costs", self.counts[0], self.costs.len(), cost)
        } else {
            gather(fields(text).take_while(|field| !field.starts_with(['"', '*', '#'])), |fields| self.entry(fields))
        }
    }

    /// A list may take several lines, and a remark may follow its end.
    fn list(
        &mut self,
        text: &str,
        what: &'static str,
        length: usize,
        known: usize,
        item: impl Fn(&mut Self, &str) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut fields = fields(text);
        fields.by_ref().take(length - known).try_for_each(|field| item(self, field))?;
        if fields.next().is_none_or(is_remark) { Ok(()) } else { Err(Fault::ListLength(what, length, "goes on")) }
    }

    fn block(&mut self, field: &str) -> Result<(), Fault> {
        let order: isize = field.parse().map_err(|_| Fault::NotAWholeNumber(excerpt(field)))?;
        let (is_diagonal, order) = (order < 0 || order == 1, order.unsigned_abs());
        self.blocks.push(FileBlock { order, is_diagonal, first_row: self.rows });
        let rows = if is_diagonal { order } else { self.declared.add(order)? };
        self.rows = self.rows.checked_add(rows).ok_or(Fault::Fields("a smaller order"))?;
        Ok(())
    }

    fn entry(&mut self, fields: &[&str]) -> Result<(), Fault> {
        let &[matrix, block, i, j, value] = fields else {
            return Err(Fault::Fields("a matrix, a block, a row, a column and a value, as in SDPA's sparse format"));
        };
        let index = |field, what, first: usize, last| match whole_number(field)? {
            index if (first..=last).contains(&index) => Ok(index - first),
            index => Err(Fault::OutOfRange(what, index, first, last)),
        };
        let (matrix, number) = (index(matrix, "matrix", 0, self.counts[0])?, index(block, "block", 1, self.counts[1])?);
        let FileBlock { order, is_diagonal, first_row } = self.blocks[number];
        let (i, j, value) = (index(i, "row", 1, order)?, index(j, "column", 1, order)?, finite_number(value)?);
        let (place, value) = match is_diagonal {
            true if i == j => (i, value),
            true => return Err(Fault::Fields("an entry on the diagonal, since this block is diagonal")),
            false => self.declared.entry([matrix, number], [i, j], value)?,
        };
        match matrix.checked_sub(1) {
            Some(variable) => self.coefficients.push((first_row + place, variable, value), self.line),
            None => self.sides.push((first_row + place, 0, constant(value)?), self.line),
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Model, ReadError> {
        let &[n, blocks] = &self.counts[..] else { return Err(ReadError::NotSdpa) };
        let at = |line, fault| Err(ReadError::Line { line, fault });
        let diagonal = self.blocks.iter().filter(|block| block.is_diagonal).map(|block| block.order).sum::<usize>();
        let (m, entries) = (self.rows, self.sides.entries.len() + self.coefficients.entries.len());
        if self.blocks.len() < blocks {
            return at(self.line, Fault::ListLength("blocks' orders", blocks, "ends early"));
        } else if self.costs.len() < n {
            return at(self.line, Fault::ListLength("costs", n, "ends early"));
        } else if diagonal.saturating_sub(entries) > MAX_UNUSED {
            return at(self.blocks_line, Fault::OnlyDeclared(diagonal, "rows", entries));
        } else if self.title.0 > 0 {
            self.warnings.note(self.title.1, TITLE_SKIPPED);
        }

        let rows = self.coefficients.matrix(m, n, &mut self.warnings);
        let lower = [vec![f64::NEG_INFINITY; n], self.sides.vector(m, &mut self.warnings)].concat();
        let (mut upper, mut cones) = (vec![f64::INFINITY; n + m], Vec::new());
        let ends = self.blocks.iter().skip(1).map(|next| next.first_row).chain([m]);
        for (block, end) in self.blocks.iter().zip(ends).filter(|(block, _)| !block.is_diagonal) {
            let span = n + block.first_row..n + end;
            upper[span.clone()].copy_from_slice(&lower[span.clone()]);
            cones.push(Block { cone: Cone::Semidefinite, span, spare_row: None });
        }
        let blocks = std::iter::once(0..m).collect();
        Ok(Model {
            format: Format::Sdpa,
            name: String::new(),
            sense: Sense::Minimise,
            quadratic: Matrix::zeros(n, n),
            linear: self.costs,
            constant: 0.0,
            rows,
            row_count: m,
            quadratic_rows: Vec::new(),
            lower,
            upper,
            layout: Arc::new(Layout { variables: n, blocks, cones: cones.into(), ..Layout::default() }),
            is_relaxed: self.is_relaxed,
            warnings: self.warnings.0,
        })
    }
}

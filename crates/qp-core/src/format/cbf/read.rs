//! The reader: it follows the sections of a file, and adds the data of each line to a [`ModelBuilder`].
//!
//! A section is a keyword, a header, and a body of as many items as the header declares.

use std::io::Read;

use super::builder::{ModelBuilder, Runs};
use super::domain::{Domain, Exponents};
use super::matrices::Matrices;
use super::section::{Section, begins, keyword, without_comment};
use crate::format::ReadOptions;
use crate::format::error::{Fault, RELAXED, ReadError, Warnings, excerpt};
use crate::format::limits::{Allowance, MAX_TITLE_LINES};
use crate::format::lines::{Line, gather};
use crate::format::model::{Format, Model, Sense};
use crate::format::number::{finite_number, whole_number};

/// The newest version of the format that is read, and the one that is written.
pub(super) const VERSION: usize = 3;
const TITLE_SKIPPED: &str = "text before the VER section is skipped";

/// Reads a CBF file's bytes, plain or gzip. `source` needs no buffer.
///
/// # Errors
///
/// A [`ReadError`] that names the line and the cause, for a malformed file, integer variables, or input
/// past one of the limits of size that [`Fault`] lists. [`ReadOptions`] can relax integer variables.
pub fn read(source: impl Read) -> Result<Model, ReadError> {
    ReadOptions::default().format(Format::Cbf).read(source)
}

pub(in crate::format) struct Reader {
    builder: ModelBuilder,
    matrices: Matrices,
    warnings: Warnings,
    allowance: Allowance,
    relax: bool,
    line: usize,
    title_lines: usize,
    /// The keywords so far.
    seen: Vec<&'static str>,
    open: Option<Open>,
    exponents: Exponents,
}

/// The last section to have begun.
#[derive(Clone, Copy)]
struct Open {
    keyword: &'static str,
    section: Section,
    /// The items that the header declares. `None` until the header is read.
    declared: Option<usize>,
    items: usize,
    /// The sum of the items' sizes that the header declares, in the sections that have one.
    declared_size: usize,
    size: usize,
    /// The lines that the current power cone still needs.
    weights_left: usize,
}

impl Open {
    fn is_complete(&self) -> bool {
        self.declared == Some(self.items) && self.weights_left == 0
    }

    fn shortfall(&self) -> Fault {
        match self.declared {
            None => Fault::NoHeader(self.keyword),
            Some(declared) => Fault::TooFewItems(self.keyword, declared, self.items - self.weights_left.min(1)),
        }
    }
}

impl Reader {
    pub fn new(options: ReadOptions) -> Self {
        Self {
            builder: ModelBuilder::default(),
            matrices: Matrices::new(options.memory_limit),
            warnings: Warnings::default(),
            allowance: Allowance::default(),
            relax: options.relax,
            line: 0,
            title_lines: 0,
            seen: Vec::new(),
            open: None,
            exponents: Exponents::default(),
        }
    }

    /// A reader that takes over at `VER`. `title` is the first line of any text that has been skipped.
    pub fn below_title(options: ReadOptions, title: Option<usize>) -> Self {
        let mut reader = Self::new(options);
        title.into_iter().for_each(|line| reader.warnings.note(line, TITLE_SKIPPED));
        reader
    }

    pub fn read(&mut self, line: Line<'_>) -> Result<(), Fault> {
        self.line = line.number;
        self.allowance.pass(line.length)?;
        let bytes = without_comment(line.bytes).trim_ascii();
        if bytes.is_empty() {
            return Ok(());
        }
        self.allowance.keep(bytes.len())?;
        self.allowance.found_data();
        if self.open.is_none() && !begins(bytes) {
            self.warnings.note(self.line, TITLE_SKIPPED);
            self.title_lines += 1;
            return if self.title_lines > MAX_TITLE_LINES { Err(Fault::NoSection) } else { Ok(()) };
        }
        let text = str::from_utf8(bytes).map_err(|_| Fault::NotText)?;
        gather(text.split_ascii_whitespace(), |fields| self.fields(fields))
    }

    pub fn finish(self) -> Result<Model, ReadError> {
        if let Some(open) = self.open.filter(|open| !open.is_complete()) {
            return Err(ReadError::Line { line: self.line, fault: open.shortfall() });
        }
        let variables = if self.seen.contains(&"PSDVAR") { "PSDVAR" } else { "VAR" };
        match ["VER", "OBJSENSE", variables].into_iter().find(|keyword| !self.seen.contains(keyword)) {
            Some(keyword) => Err(ReadError::Missing(keyword)),
            None => self.builder.finish(self.matrices, self.warnings),
        }
    }

    fn fields(&mut self, fields: &[&str]) -> Result<(), Fault> {
        let Some(mut open) = self.open.filter(|open| !open.is_complete()) else { return self.open(fields) };
        let result =
            if open.declared.is_none() { self.header(&mut open, fields) } else { self.item(&mut open, fields) };
        result.map_err(|fault| if keyword(fields[0]).is_ok() { open.shortfall() } else { fault })?;
        self.open = Some(open);
        if open.is_complete() && open.size != open.declared_size {
            return Err(Fault::WrongTotal(open.keyword, open.declared_size, open.size));
        }
        Ok(())
    }

    fn open(&mut self, fields: &[&str]) -> Result<(), Fault> {
        // A line of data has a number for its last field.
        let is_data = fields.last().is_some_and(|field| field.parse::<f64>().is_ok());
        let (keyword, section) = keyword(fields[0]).map_err(|fault| match self.open {
            Some(open) if is_data => Fault::SectionEnded(open.keyword, open.items),
            _ => fault,
        })?;
        if self.seen.contains(&keyword) {
            return Err(Fault::RepeatedSection(keyword));
        }
        self.seen.push(keyword);
        self.open =
            Some(Open { keyword, section, declared: None, items: 0, declared_size: 0, size: 0, weights_left: 0 });
        // Typed by hand, the header may share the keyword's line.
        if fields.len() > 1 { self.fields(&fields[1..]) } else { Ok(()) }
    }

    fn header(&mut self, open: &mut Open, fields: &[&str]) -> Result<(), Fault> {
        let mut count = 0;
        match (open.section, fields) {
            (Section::Version, [version]) if (1..=VERSION).contains(&whole_number(version)?) => {}
            (Section::Version, _) => return Err(Fault::Version(excerpt(&fields.join(" ")))),
            (Section::Sense, [word]) if let Some(sense) = Sense::named(word) => self.builder.sense = sense,
            (Section::Sense, _) => return Err(Fault::Fields("MIN or MAX")),
            (Section::Constant, [value]) => self.builder.constant = finite_number(value)?,
            (Section::Constant, _) => return Err(Fault::Fields("one number")),
            (Section::Exponents { .. }, [cones, weights]) => {
                (count, open.declared_size) = (whole_number(cones)?, whole_number(weights)?);
            }
            (Section::Exponents { .. }, _) => return Err(Fault::Fields("the numbers of cones and of their weights")),
            (Section::Variables | Section::Rows, [size, cones]) => {
                (open.declared_size, count) = (whole_number(size)?, whole_number(cones)?);
                *self.runs(open.section) = Runs { count: open.declared_size, line: self.line, runs: Vec::new() };
            }
            (Section::Variables, _) => return Err(Fault::Fields("the numbers of variables and of their cones")),
            (Section::Rows, _) => return Err(Fault::Fields("the numbers of rows and of their cones")),
            (_, [lines]) => count = whole_number(lines)?,
            _ => return Err(Fault::Fields("the number of lines that follow")),
        }
        match open.section {
            Section::Integers if count > 0 && !self.relax => return Err(Fault::NotContinuous("INT".to_owned())),
            Section::Integers if count > 0 => {
                self.builder.is_relaxed = true;
                self.warnings.note(self.line, RELAXED);
            }
            _ => {}
        }
        open.declared = Some(count);
        Ok(())
    }

    fn item(&mut self, open: &mut Open, fields: &[&str]) -> Result<(), Fault> {
        let index = |field, what, keyword, count| match whole_number(field)? {
            index if index < count => Ok(index),
            index => Err(Fault::Undeclared(what, index, keyword, count)),
        };
        let (n, m, line) = (self.builder.variables.count, self.builder.rows.count, self.line);
        let (variable, row) = (|j| index(j, "variable", "VAR", n), |i| index(i, "row", "CON", m));
        match (open.section, fields) {
            (Section::Coefficients, &[i, j, value]) => {
                self.builder.coefficients.push((row(i)?, variable(j)?, finite_number(value)?), line);
            }
            (Section::Coefficients, _) => return Err(Fault::Fields("a row, a variable and a value")),
            (Section::Costs, &[j, value]) => self.builder.costs.push((variable(j)?, 0, finite_number(value)?), line),
            (Section::Costs, _) => return Err(Fault::Fields("a variable and a value")),
            (Section::Offsets, &[i, value]) => self.builder.offsets.push((row(i)?, 0, finite_number(value)?), line),
            (Section::Offsets, _) => return Err(Fault::Fields("a row and a value")),
            (Section::Orders { of_inequalities }, &[order]) => self.matrices.declare(of_inequalities, order)?,
            (Section::Entries(section), _) => self.matrices.add(section, fields, [n, m], line)?,
            (Section::Integers, &[j]) => _ = variable(j)?,
            (Section::Variables | Section::Rows, &[name, size]) => {
                let size = whole_number(size)?;
                let domain = Domain::parse(name, size, &self.exponents)?;
                self.runs(open.section).runs.push((domain, size));
                open.size = open.size.checked_add(size).ok_or(Fault::Fields("a smaller size"))?;
            }
            (Section::Variables | Section::Rows, _) => return Err(Fault::Fields("a cone and its size")),
            (Section::Exponents { dual }, &[field]) => return self.exponent(open, dual, field),
            _ => return Err(Fault::Fields("one number")),
        }
        open.items += 1;
        Ok(())
    }

    /// A power cone is a line with the number of its weights, and then a line for each weight.
    fn exponent(&mut self, open: &mut Open, dual: bool, field: &str) -> Result<(), Fault> {
        let table = &mut self.exponents[usize::from(dual)];
        if let Some(weights) = table.last_mut().filter(|_| open.weights_left > 0) {
            let weight = Some(finite_number(field)?).filter(|&weight| weight > 0.0);
            weights.push(weight.ok_or(Fault::Fields("a positive weight"))?);
            (open.weights_left, open.size) = (open.weights_left - 1, open.size + 1);
        } else {
            (open.weights_left, open.items) = (whole_number(field)?, open.items + 1);
            table.push(Vec::new());
        }
        Ok(())
    }

    fn runs(&mut self, section: Section) -> &mut Runs {
        if section == Section::Variables { &mut self.builder.variables } else { &mut self.builder.rows }
    }
}

//! The writer, with every number in the shortest form that reads back as the same `f64`.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufWriter, ErrorKind, Write};

use super::domain::Domain;
use super::read::VERSION;
use crate::cone::{Block, Cone};
use crate::convex::ConvexProblem;
use crate::format::model::{Sense, nonzeros};
use crate::linalg::symmetric::{position, weight};
use crate::problem::Qp;

/// Writes a problem with a linear objective, linear rows and cones as a CBF file.
///
/// The variables and the rows keep their numbers. The format gives each of them one side at most, and a variable only
/// the side 0, so every other side becomes one more row at the end. It has no names. With [`Sense::Maximise`] the file
/// maximises minus the objective that is minimised. A norm, or another function that is not smooth, is written with the
/// variables and the rows that stand for it, after the problem's own. `out` needs no buffer.
///
/// Semidefinite cones become `PSDVAR` and `PSDCON`, so their entries move behind the other variables and rows. Taking out
/// their √2 rounds.
///
/// # Errors
///
/// If `out` fails. If the problem has a smooth function or a square, the error's kind is [`ErrorKind::InvalidInput`], and nothing
/// has been written. [The module](super) has an example.
pub fn write(mut out: impl Write, problem: &ConvexProblem<'_>, sense: Sense) -> io::Result<()> {
    write_to(&mut out, problem, sense)
}

/// Not generic, so that the writer is compiled once.
fn write_to(out: &mut dyn Write, problem: &ConvexProblem<'_>, sense: Sense) -> io::Result<()> {
    let (qp, _) = problem.conic_form().map_err(|error| io::Error::new(ErrorKind::InvalidInput, error))?;
    if !nonzeros(|keep| qp.quadratic.visit(keep)).is_empty() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "the objective is quadratic, which CBF cannot hold"));
    }
    let (file, n, sign) = (File::of(&qp), qp.variable_count(), sense.sign());
    let mut out = BufWriter::new(out);
    writeln!(out, "VER\n{VERSION}")?;
    let names = file.power_cones(&mut out)?;
    writeln!(out, "\nOBJSENSE\n{}", if sense == Sense::Maximise { "MAX" } else { "MIN" })?;
    write_orders(&mut out, "PSDVAR", &file.orders[0])?;
    write_runs(&mut out, "VAR", &file.runs[0], &names)?;
    write_orders(&mut out, "PSDCON", &file.orders[1])?;
    write_runs(&mut out, "CON", &file.runs[1], &names)?;

    let mut sections = Sections::default();
    for (&variable, cost) in file.variables.iter().zip(&qp.linear) {
        sections.add(None, Some(variable), sign * cost);
    }
    sections.add(None, None, sign * qp.constant);
    let mut add = |k: usize, j: usize, value: f64| {
        file.rows_of[k].iter().flatten().for_each(|&row| sections.add(Some(row), Some(file.variables[j]), value));
    };
    (0..n).for_each(|j| add(j, j, 1.0));
    qp.rows.visit(|i, j, value| add(n + i, j, value));
    file.offsets.iter().for_each(|&(row, offset)| sections.add(Some(row), None, offset));
    sections.write(&mut out)?;
    out.flush()
}

/// A variable or a row of the file.
#[derive(Clone, Copy)]
enum Item {
    Scalar(usize),
    /// The number of a matrix, and a row and a column of it.
    Entry([usize; 3]),
}

/// The lines of each section that lists coefficients, in the format's order.
#[derive(Default)]
struct Sections([Vec<(Vec<usize>, f64)>; 8]);

impl Sections {
    const KEYWORDS: [&str; 8] =
        ["OBJFCOORD", "OBJACOORD", "OBJBCOORD", "FCOORD", "ACOORD", "BCOORD", "HCOORD", "DCOORD"];

    /// With no row it is a term of the objective, and with no variable a constant. An entry of a matrix is unpacked.
    fn add(&mut self, row: Option<Item>, variable: Option<Item>, value: f64) {
        use Item::{Entry, Scalar};
        let (section, indices, [i, j]) = match (row, variable) {
            _ if value == 0.0 => return,
            (None, Some(Entry([matrix, i, j]))) => (0, vec![matrix, i, j], [i, j]),
            (None, Some(Scalar(column))) => (1, vec![column], [0; 2]),
            (None, None) => (2, Vec::new(), [0; 2]),
            (Some(Scalar(row)), Some(Entry([matrix, i, j]))) => (3, vec![row, matrix, i, j], [i, j]),
            (Some(Scalar(row)), Some(Scalar(column))) => (4, vec![row, column], [0; 2]),
            (Some(Scalar(row)), None) => (5, vec![row], [0; 2]),
            (Some(Entry([matrix, i, j])), Some(Scalar(column))) => (6, vec![matrix, column, i, j], [i, j]),
            (Some(Entry([matrix, i, j])), None) => (7, vec![matrix, i, j], [i, j]),
            (Some(Entry(_)), Some(Entry(_))) => {
                unreachable!("the variables of a matrix inequality are written as scalars")
            }
        };
        self.0[section].push((indices, value / weight(i, j)));
    }

    fn write(self, out: &mut impl Write) -> io::Result<()> {
        for (keyword, mut lines) in Self::KEYWORDS.into_iter().zip(self.0).filter(|(_, lines)| !lines.is_empty()) {
            writeln!(out, "\n{keyword}")?;
            if keyword != "OBJBCOORD" {
                writeln!(out, "{}", lines.len())?;
            }
            lines.sort_by(|a, b| a.0.cmp(&b.0));
            for (indices, value) in lines {
                indices.iter().try_for_each(|index| write!(out, "{index} "))?;
                writeln!(out, "{value:?}")?;
            }
        }
        Ok(())
    }
}

/// A problem's constraints in the format's terms.
#[derive(Default)]
struct File {
    /// The domains of the variables and of the rows, each with its size.
    runs: [Vec<(Domain, usize)>; 2],
    /// How many scalar variables and rows there are, and the orders of the matrix variables and the matrix inequalities.
    counts: [usize; 2],
    orders: [Vec<usize>; 2],
    offsets: Vec<(Item, f64)>,
    variables: Vec<Item>,
    /// The rows of the file that stand for each variable, and then for each row of the problem.
    rows_of: Vec<[Option<Item>; 2]>,
}

/// The names of the power cones, by whether they are dual and by the bits of their exponents.
type PowerNames = HashMap<(bool, u64), String>;

impl File {
    fn of(qp: &Qp<'_>) -> Self {
        let (n, count) = (qp.variable_count(), qp.lower.len());
        let (mut file, mut left_over) = (Self { rows_of: vec![[None; 2]; count], ..Self::default() }, Vec::new());
        // The format lets no matrix variable into a matrix inequality. Such a one becomes scalars, and one more inequality.
        let (matrix_at, mut as_scalars) =
            (|k| qp.layout.cone_of(k).filter(|block| block.is_semidefinite()), HashSet::new());
        qp.rows.visit(|i, j, _| {
            as_scalars.extend(matrix_at(j).filter(|_| matrix_at(n + i).is_some()).map(|own| own.span.start))
        });
        for (k, (&lower, &upper)) in qp.lower.iter().zip(&qp.upper).enumerate() {
            let cone = qp.layout.cone_of(k);
            let mut sides = match cone {
                Some(block) => vec![(Domain::Cone(block.cone), if k < n { 0.0 } else { lower })],
                None if lower == upper => vec![(Domain::Zero, lower)],
                None => vec![(Domain::Nonnegative, lower), (Domain::Nonpositive, upper)],
            };
            sides.retain(|(_, side)| side.is_finite());
            let may_keep = cone.is_none_or(|block| !as_scalars.contains(&block.span.start));
            let own = sides.iter().position(|&(_, side)| k >= n || side == 0.0 && may_keep);
            let (domain, side) = own.map_or((Domain::Free, 0.0), |at| sides.remove(at));
            if k >= n {
                file.add_row(qp, k, domain, side);
            } else {
                let variable = file.extend(false, domain, cone.filter(|_| may_keep).map(|block| (k, block)));
                file.variables.push(variable);
            }
            left_over.extend(sides.into_iter().map(|(domain, side)| (k, domain, side)));
        }
        left_over.into_iter().for_each(|(k, domain, side)| file.add_row(qp, k, domain, side));
        file
    }

    /// Adds one variable or row to the last run or matrix, or to a new one. It may be number k, and in a cone.
    fn extend(&mut self, is_row: bool, domain: Domain, in_cone: Option<(usize, &Block)>) -> Item {
        let (list, starts_cone) = (usize::from(is_row), in_cone.is_some_and(|(k, block)| block.span.start == k));
        if let Some((k, block)) = in_cone.filter(|(_, block)| block.is_semidefinite()) {
            let (i, j) = position(k - block.span.start);
            self.orders[list].extend(starts_cone.then(|| block.degree()));
            return Item::Entry([self.orders[list].len() - 1, i, j]);
        }
        match self.runs[list].last_mut() {
            Some((last, size)) if *last == domain && !starts_cone => *size += 1,
            _ => self.runs[list].push((domain, 1)),
        }
        self.counts[list] += 1;
        Item::Scalar(self.counts[list] - 1)
    }

    fn add_row(&mut self, qp: &Qp<'_>, k: usize, domain: Domain, side: f64) {
        let row = self.extend(true, domain, qp.layout.cone_of(k).map(|block| (k, block)));
        let rows = &mut self.rows_of[k];
        rows[usize::from(rows[0].is_some())] = Some(row);
        self.offsets.push((row, -side));
    }

    /// Writes the tables of exponents.
    fn power_cones(&self, out: &mut impl Write) -> io::Result<PowerNames> {
        let (mut names, mut tables) = (PowerNames::new(), [Vec::new(), Vec::new()]);
        for (dual, bits) in self.runs.iter().flatten().filter_map(|&(domain, _)| power(domain)) {
            let table = &mut tables[usize::from(dual)];
            names.entry((dual, bits)).or_insert_with(|| {
                table.push(f64::from_bits(bits));
                format!("@{}:POW{}", table.len() - 1, if dual { "*" } else { "" })
            });
        }
        for (keyword, table) in ["POWCONES", "POW*CONES"].iter().zip(tables).filter(|(_, table)| !table.is_empty()) {
            writeln!(out, "\n{keyword}\n{} {}", table.len(), 2 * table.len())?;
            // The two weights add up to exactly 1, so a reader finds the same exponent.
            table.iter().try_for_each(|alpha| writeln!(out, "2\n{alpha:?}\n{:?}", 1.0 - alpha))?;
        }
        Ok(names)
    }
}

fn power(domain: Domain) -> Option<(bool, u64)> {
    match domain {
        Domain::Cone(Cone::Power(alpha)) => Some((false, alpha.to_bits())),
        Domain::Cone(Cone::DualPower(alpha)) => Some((true, alpha.to_bits())),
        _ => None,
    }
}

fn write_runs(out: &mut impl Write, keyword: &str, runs: &[(Domain, usize)], names: &PowerNames) -> io::Result<()> {
    writeln!(out, "\n{keyword}\n{} {}", runs.iter().map(|(_, size)| size).sum::<usize>(), runs.len())?;
    runs.iter().try_for_each(|&(domain, size)| {
        let name = power(domain).map(|key| names[&key].as_str()).or(domain.name());
        writeln!(out, "{} {size}", name.expect("every domain has a name"))
    })
}

fn write_orders(out: &mut impl Write, keyword: &str, orders: &[usize]) -> io::Result<()> {
    if !orders.is_empty() {
        writeln!(out, "\n{keyword}\n{}", orders.len())?;
    }
    orders.iter().try_for_each(|order| writeln!(out, "{order}"))
}

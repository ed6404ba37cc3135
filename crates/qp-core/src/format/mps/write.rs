//! The writer: free layout, with every number in the shortest form that reads back as the same `f64`.

use std::collections::HashSet;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::iter::repeat;

use super::cones::Membership;
use super::section::EXACT_SIDE;
use crate::convex::ConvexProblem;
use crate::format::model::{Sense, nonzeros};
use crate::problem::{Place, Qp};

/// Other solvers read names of up to 255 bytes. This leaves room for the number that makes a name distinct.
const NAME_BYTES: usize = 230;
/// The side of a row that has none. Readers take a side this large for infinite.
const NO_SIDE: f64 = -1e30;

/// Writes a QP as a QPS file, which [`read`](super::read) turns back into the same numbers, bit for bit.
///
/// With [`Sense::Maximise`] the file maximises minus the QP's objective. Names are kept, except that a character which
/// the format cannot hold (a blank, say) becomes `_`, and a repeated name gets a number. `out` needs no buffer.
///
/// # Errors
///
/// If `out` fails.
///
/// # Example
///
/// ```
/// use qp_core::{Qp, mps};
///
/// let qp = Qp::builder(2).linear([0.1, 1.0 / 3.0]).ranges([[1.0, 1.0]], [-0.1], [0.2]).build()?;
/// let mut file = Vec::new();
/// mps::write(&mut file, &qp, "example", mps::Sense::Minimise)?;
/// assert_eq!(mps::read(&file[..])?.qp()?.row_upper(), [0.2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write(mut out: impl Write, qp: &Qp<'_>, name: &str, sense: Sense) -> io::Result<()> {
    write_to(&mut out, qp, name, sense)
}

/// As [`write()`], for a problem that may have cones, each of which becomes a `CSECTION`.
///
/// Such a section takes variables only. So a row of a cone becomes an equality with one more variable, at the end.
///
/// # Errors
///
/// If `out` fails. If the problem has a smooth function besides a quadratic objective, or a semidefinite cone, the
/// error's kind is [`ErrorKind::InvalidInput`], and nothing has been written.
pub fn write_conic(mut out: impl Write, problem: &ConvexProblem<'_>, name: &str, sense: Sense) -> io::Result<()> {
    let (qp, _) = problem.conic_form().map_err(|error| io::Error::new(ErrorKind::InvalidInput, error))?;
    if qp.has_semidefinite_cones() {
        return Err(io::Error::new(
            ErrorKind::InvalidInput,
            "the problem has a semidefinite cone, which MPS cannot hold",
        ));
    }
    write_to(&mut out, &qp, name, sense)
}

/// Not generic, so that the writer is compiled once.
fn write_to(out: &mut dyn Write, qp: &Qp<'_>, name: &str, sense: Sense) -> io::Result<()> {
    let (n, m) = (qp.variable_count(), qp.row_count());
    // The writer's own names come last, so they are the ones renamed in a clash. A set must not share its name with a
    // row or a column, because some readers would then take the line for one without a set.
    let own = |name: &str| (None, name.to_owned());
    let spans = qp.layout.cones.iter().flat_map(|block| block.span.clone());
    let cone_rows = Vec::from_iter(spans.filter_map(|k| k.checked_sub(n)));
    let variables = (0..n).map(|j| (qp.name(Place::Variable(j)), format!("x{j}")));
    let slacks = cone_rows.iter().map(|i| (None, format!("s{i}")));
    let columns = distinct_names(variables.chain(slacks).chain([own("bound")]));
    let row_names = (0..m).map(|i| (qp.name(Place::Row(i)), format!("r{i}")));
    let rows = distinct_names(row_names.chain(["objective", "rhs", "range"].map(own)));
    let forms: Vec<_> = qp.row_lower().iter().zip(qp.row_upper()).map(|(&l, &u)| RowForm::of(l, u)).collect();
    let mut file = File { out: BufWriter::new(out), qp, sign: sense.sign(), columns, rows, cone_rows };

    writeln!(file.out, "NAME {}", plain(name))?;
    if sense == Sense::Maximise {
        writeln!(file.out, "OBJSENSE\n MAX")?;
    }
    file.rows(&forms)?;
    file.columns()?;
    file.sides(&forms)?;
    file.bounds()?;
    file.quadratic()?;
    file.cones()?;
    writeln!(file.out, "ENDATA")?;
    file.out.flush()
}

/// A name that stays one field, and that no reader takes for a comment or a marker.
fn plain(name: &str) -> String {
    let harmful = |at, c: char| c.is_whitespace() || c.is_control() || (at == 0 && "*#$'".contains(c));
    name.char_indices()
        .take_while(|&(at, _)| at < NAME_BYTES)
        .map(|(at, c)| if harmful(at, c) { '_' } else { c })
        .collect()
}

fn distinct_names<'n>(names: impl Iterator<Item = (Option<&'n str>, String)>) -> Vec<String> {
    let mut taken = HashSet::new();
    let distinct = |(k, (given, default)): (usize, (Option<&str>, String))| {
        let mut name = given.map_or(default, plain);
        while !taken.insert(name.clone()) {
            name = format!("{name}_{k}");
        }
        name
    };
    names.enumerate().map(distinct).collect()
}

/// A row's sides in the format's terms.
struct RowForm {
    kind: char,
    rhs: f64,
    range: Option<f64>,
    /// The other side, where `rhs` and `range` do not add up to it exactly.
    exact: Option<f64>,
}

impl RowForm {
    fn of(lower: f64, upper: f64) -> Self {
        let one_sided = |kind, rhs| Self { kind, rhs, range: None, exact: None };
        match (lower.is_finite(), upper.is_finite()) {
            (false, false) => one_sided('G', NO_SIDE),
            (true, false) => one_sided('G', lower),
            (false, true) => one_sided('L', upper),
            _ if lower == upper => one_sided('E', lower),
            _ => {
                // From the side nearer to zero, the sum misses the other by its last digit at most.
                let (kind, rhs, other) =
                    if lower.abs() <= upper.abs() { ('G', lower, upper) } else { ('L', upper, lower) };
                let step = other - rhs;
                Self { kind, rhs, range: Some(step.abs()), exact: (rhs + step != other).then_some(other) }
            }
        }
    }
}

struct File<'a> {
    out: BufWriter<&'a mut dyn Write>,
    qp: &'a Qp<'a>,
    sign: f64,
    /// The variables, then one for each row of a cone, then the set of BOUNDS.
    columns: Vec<String>,
    /// The constraints, then the objective and the sets of RHS and RANGES.
    rows: Vec<String>,
    cone_rows: Vec<usize>,
}

impl File<'_> {
    fn rows(&mut self, forms: &[RowForm]) -> io::Result<()> {
        writeln!(self.out, "ROWS\n N {}", self.rows[forms.len()])?;
        forms.iter().zip(&self.rows).try_for_each(|(form, name)| writeln!(self.out, " {} {name}", form.kind))
    }

    fn columns(&mut self) -> io::Result<()> {
        let objective = self.qp.row_count();
        let mut entries = nonzeros(|keep| self.qp.rows.visit(keep));
        let mut mentioned = vec![false; self.qp.variable_count()];
        entries.iter().for_each(|&(_, j, _)| mentioned[j] = true);
        // A column with no coefficient gets its cost of zero, so that it keeps its place.
        let costs = self.qp.linear().iter().enumerate().filter(|&(j, &cost)| cost != 0.0 || !mentioned[j]);
        entries.extend(costs.map(|(j, &cost)| (objective, j, self.sign * cost)));
        entries.extend(self.cone_rows.iter().zip(mentioned.len()..).map(|(&i, j)| (i, j, -1.0)));
        entries.sort_by_key(|&(i, j, _)| (j, i));
        writeln!(self.out, "COLUMNS")?;
        entries
            .iter()
            .try_for_each(|&(i, j, value)| writeln!(self.out, " {} {} {value:?}", self.columns[j], self.rows[i]))
    }

    fn sides(&mut self, forms: &[RowForm]) -> io::Result<()> {
        let [rhs_set, range_set] = [1, 2].map(|k| &self.rows[forms.len() + k]);
        writeln!(self.out, "RHS")?;
        let sides = forms.iter().map(|form| form.rhs).chain([-self.sign * self.qp.constant()]);
        for (side, name) in sides.zip(&self.rows).filter(|&(side, _)| side != 0.0) {
            writeln!(self.out, " {rhs_set} {name} {side:?}")?;
        }
        if forms.iter().any(|form| form.range.is_some()) {
            writeln!(self.out, "RANGES")?;
        }
        for (form, name) in forms.iter().zip(&self.rows) {
            if let Some(range) = form.range {
                writeln!(self.out, " {range_set} {name} {range:?}")?;
            }
            if let Some(side) = form.exact {
                writeln!(self.out, "{EXACT_SIDE}{name} {side:?}")?;
            }
        }
        Ok(())
    }

    fn bounds(&mut self) -> io::Result<()> {
        let (set, columns) = (&self.columns[self.columns.len() - 1], &self.columns[..self.columns.len() - 1]);
        writeln!(self.out, "BOUNDS")?;
        let bounds = self.qp.lower().iter().zip(self.qp.upper());
        for ((&lower, &upper), name) in bounds.chain(repeat((&f64::NEG_INFINITY, &f64::INFINITY))).zip(columns) {
            match (lower.is_finite(), upper.is_finite()) {
                _ if lower == upper => writeln!(self.out, " FX {set} {name} {lower:?}")?,
                (false, false) => writeln!(self.out, " FR {set} {name}")?,
                (false, true) => writeln!(self.out, " MI {set} {name}")?,
                (true, _) if lower != 0.0 => writeln!(self.out, " LO {set} {name} {lower:?}")?,
                (true, _) => {}
            }
            if upper.is_finite() && upper != lower {
                writeln!(self.out, " UP {set} {name} {upper:?}")?;
            }
        }
        Ok(())
    }

    fn quadratic(&mut self) -> io::Result<()> {
        let mut entries = nonzeros(|keep| self.qp.quadratic.visit_upper(keep));
        entries.sort_by_key(|&(i, j, _)| (i, j));
        if !entries.is_empty() {
            writeln!(self.out, "QUADOBJ")?;
        }
        let (columns, sign) = (&self.columns, self.sign);
        entries
            .iter()
            .try_for_each(|&(i, j, value)| writeln!(self.out, " {} {} {:?}", columns[i], columns[j], sign * value))
    }

    fn cones(&mut self) -> io::Result<()> {
        let n = self.qp.variable_count();
        let column = |k: usize| if k < n { k } else { n + self.cone_rows.partition_point(|&i| n + i < k) };
        for (number, block) in self.qp.layout.cones.iter().enumerate() {
            let (parameter, kind) = Membership::parameter_and_type(block.cone).expect("other cones were refused");
            writeln!(self.out, "CSECTION cone{number} {parameter:?} {kind}")?;
            block.span.clone().try_for_each(|k| writeln!(self.out, " {}", self.columns[column(k)]))?;
        }
        Ok(())
    }
}

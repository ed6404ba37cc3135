//! `zerogap solve --sensitivity`: prices and ranges, in the sense of the file's own objective.

use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Context, Result};
use qp_core::derivative::{Cause, Derivative, Doubt, Range};
use qp_core::format::Model;
use qp_core::{Deadline, Place, Settings, Side, Solution};
use serde::Serialize;

use crate::answer::in_sense;
use crate::solve::readable;

#[derive(Serialize)]
pub struct Sensitivity {
    sides: Vec<SideEntry>,
    costs: Vec<CostEntry>,
    doubts: Vec<DoubtEntry>,
    /// Why some or all ranges are missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    no_ranges: Option<String>,
    #[serde(skip)]
    pub is_cut_short: bool,
}

#[derive(Serialize)]
struct SideEntry {
    kind: &'static str,
    name: String,
    /// `lower`, `upper` or `both`; or `acting`, where the problem is no QP.
    side: &'static str,
    /// The rate at which the objective rises with the side.
    price: f64,
    is_unique: bool,
    #[serde(flatten)]
    range: Option<Interval>,
}

#[derive(Serialize)]
struct CostEntry {
    name: String,
    #[serde(flatten)]
    range: Interval,
}

#[derive(Clone, Copy, Serialize)]
struct Interval {
    value: f64,
    from: f64,
    to: f64,
    is_widest: bool,
}

#[derive(Serialize)]
struct DoubtEntry {
    cause: &'static str,
    message: String,
    names: Vec<String>,
}

impl Interval {
    fn new(range: Range, sign: f64) -> Self {
        let [a, value, b] = [range.lower, range.value, range.upper].map(|number| sign * number + 0.0);
        Self { value, from: a.min(b), to: a.max(b), is_widest: range.is_widest }
    }

    fn cells(self) -> [String; 3] {
        let end = |end: f64| readable(end) + if self.is_widest || end.is_infinite() { "" } else { "+" };
        [readable(self.value), end(self.from), end(self.to)]
    }
}

impl From<&Doubt> for DoubtEntry {
    fn from(doubt: &Doubt) -> Self {
        Self { cause: doubt.cause().name(), message: doubt.to_string(), names: doubt.names().collect() }
    }
}

impl Sensitivity {
    /// The time limit counts from when the solve `began`.
    pub fn new(model: &Model, solution: &Solution, settings: &Settings, began: Instant) -> Result<Self> {
        let mut derivative = model.problem()?.derivative(solution, settings).context("cannot find the sensitivity")?;
        let doubts = derivative.doubts().iter().map(DoubtEntry::from).collect();
        let mut report = Self { sides: Vec::new(), costs: Vec::new(), doubts, no_ranges: None, is_cut_short: false };
        let (qp, deadline) = (model.qp().ok(), Deadline::new(settings, began));
        let doubts = derivative.doubts().to_vec();
        let clouds = |doubt: &Doubt, place, is_farther: bool| match doubt.cause() {
            Cause::Redundant => !is_farther && doubt.places().binary_search(&place).is_ok(),
            cause => cause == Cause::Inaccurate,
        };

        let rows = (0..model.row_count())
            .map(|i| ("row", Place::Row(i), solution.row_values()[i], solution.row_multipliers()[i]));
        let bounds = (0..model.variable_count())
            .map(|j| ("bound", Place::Bound(j), solution.x()[j], solution.bound_multipliers()[j]));
        for (kind, place, value, multiplier) in rows.chain(bounds) {
            let limits = qp.as_ref().map(|qp| match place {
                Place::Row(i) => [qp.row_lower()[i], qp.row_upper()[i]],
                Place::Bound(j) => [qp.lower()[j], qp.upper()[j]],
                _ => unreachable!("only rows and bounds have sides"),
            });
            let sides = match limits {
                None if kind == "bound" && multiplier == 0.0 => Vec::new(),
                None => vec![("acting", Side::Upper, multiplier)],
                Some([lower, upper]) if lower == upper => vec![("both", Side::Upper, multiplier)],
                Some(limits) => {
                    let both =
                        [("lower", Side::Lower, multiplier.min(0.0)), ("upper", Side::Upper, multiplier.max(0.0))];
                    both.into_iter().zip(limits).filter(|(_, limit)| limit.is_finite()).map(|(side, _)| side).collect()
                }
            };
            for (side, end, multiplier) in sides {
                let range =
                    report.range(&mut derivative, &deadline, 1.0, |derivative| derivative.side_range(place, end));
                // Of two sides that differ, only the nearer can be active.
                let is_farther = limits.is_some_and(|[lower, upper]| match end {
                    Side::Lower => value - lower > upper - value,
                    _ => value - lower < upper - value && lower != upper,
                });
                let is_unique = !doubts.iter().any(|doubt| clouds(doubt, place, is_farther));
                let price = in_sense(model.sense(), -multiplier);
                report.sides.push(SideEntry { kind, name: model.label(place), side, price, is_unique, range });
            }
        }
        for j in 0..model.variable_count() {
            let range =
                report.range(&mut derivative, &deadline, model.sense().sign(), |derivative| derivative.cost_range(j));
            report.costs.extend(range.map(|range| CostEntry { name: model.label(Place::Variable(j)), range }));
        }
        Ok(report)
    }

    /// One range, unless there is a reason for none.
    fn range(
        &mut self,
        derivative: &mut Derivative,
        deadline: &Deadline,
        sign: f64,
        find: impl FnOnce(&mut Derivative) -> Result<Range, qp_core::Error>,
    ) -> Option<Interval> {
        if self.no_ranges.is_some() {
            return None;
        } else if deadline.has_passed() {
            (self.no_ranges, self.is_cut_short) = (Some("the run was stopped before all were found".into()), true);
            return None;
        }
        let found = find(derivative).inspect_err(|error| {
            self.no_ranges = Some(match error {
                qp_core::Error::NoDerivative { cause } => (*cause).into(),
                other => other.to_string(),
            });
        });
        found.ok().map(|range| Interval::new(range, sign))
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let sides = self.sides.iter().map(|SideEntry { kind, name, side, price, is_unique, range }| {
            let [value, from, to] = range.map(Interval::cells).unwrap_or_default();
            [
                format!("{kind} {name}"),
                (*side).into(),
                readable(*price) + if *is_unique { "" } else { "*" },
                value,
                from,
                to,
            ]
        });
        table(out, ["constraint", "side", "price", "value", "from", "to"], sides.collect())?;
        let costs = self.costs.iter().map(|CostEntry { name, range }| {
            let [value, from, to] = range.cells();
            [name.clone(), value, from, to]
        });
        table(out, ["variable", "cost", "from", "to"], costs.collect())?;

        let mut ranges =
            self.sides.iter().filter_map(|entry| entry.range).chain(self.costs.iter().map(|entry| entry.range));
        let notes = [
            self.sides.iter().any(|entry| !entry.is_unique).then(|| "* this price is one of many".into()),
            ranges.any(|range| !range.is_widest).then(|| "+ this range holds, but may reach beyond this end".into()),
            self.no_ranges.as_ref().map(|cause| format!("ranges are missing: {cause}")),
        ];
        let notes =
            Vec::from_iter(notes.into_iter().flatten().chain(self.doubts.iter().map(|doubt| doubt.message.clone())));
        if notes.is_empty() { Ok(()) } else { writeln!(out, "\n{}", notes.join("\n")) }
    }
}

fn table<const N: usize>(out: &mut impl Write, header: [&str; N], rows: Vec<[String; N]>) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let rows = Vec::from_iter([header.map(String::from)].into_iter().chain(rows));
    let widths: [usize; N] = std::array::from_fn(|k| rows.iter().map(|row| row[k].chars().count()).max().unwrap_or(0));
    writeln!(out)?;
    rows.iter().try_for_each(|row| {
        let numbers =
            String::from_iter(row.iter().zip(widths).skip(1).map(|(cell, width)| format!("  {cell:>width$}")));
        writeln!(out, "{:<1$}{2}", row[0], widths[0], numbers.trim_end())
    })
}

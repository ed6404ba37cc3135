//! The table of a model's support vectors.

use std::io::{self, Write};

use svm::{Dataset, Features, Kernel, Model, Sides};

/// The support vectors that are shown, and the features of each.
const SHOWN_ROWS: usize = 10;
const SHOWN_FEATURES: usize = 4;

/// The characters of a name or a label that are shown.
const LONGEST_CELL: usize = 20;

/// Lists the support vectors with the largest multipliers: each one's row, α, label and first features.
pub fn write_table(out: &mut impl Write, data: &Dataset, model: &Model) -> io::Result<()> {
    let of_machines = model.machines().iter().map(|machine| {
        machine.support().iter().zip(machine.coefficients()).map(move |(&row, &beta)| (row, beta, machine.sides()))
    });
    let mut vectors = Vec::from_iter(of_machines.flatten());
    vectors.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    if vectors.is_empty() {
        return Ok(());
    }
    let features =
        if *model.kernel() == Kernel::Precomputed { 0 } else { data.features().columns().min(SHOWN_FEATURES) };
    let (has_pairs, spell) = (model.machines().len() > 1, |label: &_| data.labels().spell(label));

    let alpha = if model.labels().is_empty() { "α − α*" } else { "α" };
    let mut header = Vec::from(["row, from 1", alpha].map(String::from));
    header.extend(data.has_labels().then(|| data.label_name().unwrap_or("label").into()));
    header.extend(has_pairs.then(|| "against".into()));
    header.extend((0..features).map(|j| feature_name(model, data.feature_names(), j)));
    let line = |&(row, beta, classes): &(usize, f64, Option<Sides>)| {
        let alpha = if classes.is_some() { beta.abs() } else { beta };
        let mut cells = vec![(row + 1).to_string(), number(alpha)];
        cells.extend(data.has_labels().then(|| spell(&data.labels().label(row))));
        let other = |sides: Sides| if beta < 0.0 { Some(sides.positive()) } else { sides.negative() };
        let name = |class: Option<usize>| class.map_or("the rest".into(), |class| spell(&model.labels()[class]));
        cells.extend(classes.filter(|_| has_pairs).map(other).map(name));
        cells.extend((0..features).map(|j| cell(data.features(), row, j)));
        cells
    };
    writeln!(out, "\nsupport vectors, the largest multiplier first")?;
    write_aligned(out, [header].into_iter().chain(vectors.iter().take(SHOWN_ROWS).map(line)))?;
    match vectors.len().saturating_sub(SHOWN_ROWS) {
        0 => Ok(()),
        more => writeln!(out, "and {more} more multipliers; --json gives them all"),
    }
}

/// A number, a category, or nothing for a gap.
fn cell(table: &Features, row: usize, column: usize) -> String {
    match (table.row(row).get(column), table.categories(column)) {
        (value, _) if value.is_nan() => String::new(),
        (place, Some(names)) => names[place as usize].clone(),
        (value, None) => number(value),
    }
}

/// One of the `names`, or else the index as the file counts it.
pub fn feature_name(model: &Model, names: Option<&[String]>, j: usize) -> String {
    let index = j + usize::from(!model.is_zero_based());
    names.map_or_else(|| format!("feature {index}"), |names| names[j].clone())
}

/// Six significant digits, without trailing zeros.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

pub fn write_aligned(out: &mut impl Write, lines: impl Iterator<Item = Vec<String>>) -> io::Result<()> {
    let printable = |cell: &String| String::from_iter(cell.escape_debug().take(LONGEST_CELL));
    let lines = Vec::from_iter(lines.map(|cells| Vec::from_iter(cells.iter().map(printable))));
    let width = |k: usize| lines.iter().map(|cells| cells[k].chars().count()).max().unwrap_or(0);
    for cells in &lines {
        let padded = cells.iter().enumerate().map(|(k, cell)| format!("{cell:>0$}", width(k)));
        writeln!(out, "{}", Vec::from_iter(padded).join("  "))?;
    }
    Ok(())
}

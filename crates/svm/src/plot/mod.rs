//! Pictures, as the text of SVG files.
//!
//! # Example
//!
//! ```
//! use svm::plot::{self, Boundary};
//! use svm::{Dataset, LinearProblem, Margin};
//!
//! let data = Dataset::from_rows([[10.0, 10.0], [11.0, 10.0], [10.0, 10.5]], ["no", "yes", "yes"])?;
//! let comparison = LinearProblem::new(&data, Margin::Hard)?.history(true).compare()?;
//! let dual = comparison.dual();
//! let points = Boundary::new(&data, dual.alpha())?.title("Three points").plane(dual.plane(), dual.width())?;
//! let values = plot::convergence(&comparison)?;
//! assert!(points.starts_with("<svg") && values.starts_with("<svg"));
//! # Ok::<(), svm::Failure>(())
//! ```

mod boundary;
mod contour;
mod values;

use plotters::coord::Shift;
use plotters::prelude::*;

pub use boundary::Boundary;

use crate::{Comparison, Dataset, Error, Features, Kernel, Margin, Model, Result};

/// The size of one panel.
const PANEL: (u32, u32) = (480, 420);

/// Blue and orange, which most kinds of colour blindness keep apart.
const COLOURS: [RGBColor; 2] = [RGBColor(0, 114, 178), RGBColor(213, 94, 0)];
const INK: RGBColor = RGBColor(40, 40, 40);
const FAINT: RGBColor = RGBColor(232, 232, 232);

/// Characters of a name that are shown.
const LONGEST_NAME: usize = 48;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// The primal and the dual value by iteration, and beside them the gap of each solve. The comparison needs its
/// [history](crate::LinearProblem::history), or only the answers are drawn.
///
/// # Errors
///
/// The plotting library fails.
pub fn convergence(comparison: &Comparison) -> Result<String> {
    render(2, |panels| values::values(&panels[0], comparison).and_then(|()| values::gaps(&panels[1], comparison)))
}

/// The panels of [`convergence`], after that of the [`Boundary`] if the data has two features.
///
/// # Errors
///
/// The comparison is of other data.
pub fn comparison(data: &Dataset, comparison: &Comparison) -> Result<String> {
    if data.features().columns() != 2 {
        return convergence(comparison);
    }
    let dual = comparison.dual();
    let boundary = Boundary::new(data, dual.alpha())?.title(comparison.margin().to_string());
    render(3, |panels| {
        boundary.draw_plane(&panels[0], dual.plane(), dual.width())?;
        values::values(&panels[1], comparison)?;
        values::gaps(&panels[2], comparison)
    })
}

/// The [`Boundary`] of a model with any kernel, on the data that it was trained on.
///
/// # Errors
///
/// The data does not have two features and two classes, or the model is of other data.
pub fn model(data: &Dataset, model: &Model) -> Result<String> {
    Error::unless_length("rows, as in the model's training", model.training_rows(), data.len())?;
    Error::unless_length("classes in the model", 2, model.labels().len())?;
    let (machine, mut alpha) = (&model.machines()[0], vec![0.0; data.len()]);
    machine.support().iter().zip(machine.coefficients()).for_each(|(&row, beta)| alpha[row] = beta.abs());
    let title = match model.kernel() {
        Kernel::Linear => model.task().to_string(),
        kernel => kernel.to_string(),
    };
    let level = if model.task() == Margin::Largest.into() { machine.gap().primal() } else { 1.0 };
    let mut failure = Ok(());
    let svg = Boundary::new(data, &alpha)?.title(title).curve(|points| {
        let predictions = Features::from_rows(points).and_then(|points| model.evaluate(&points, 1));
        let decisions = predictions.map(|found| found.decisions().map(|values| values[0] / level).collect());
        decisions.map_err(|error| failure = Err(error)).unwrap_or_else(|()| vec![0.0; points.len()])
    });
    failure.and(svg)
}

fn render(panels: usize, draw: impl FnOnce(&[Area]) -> Drawn) -> Result<String> {
    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, (PANEL.0 * panels as u32, PANEL.1)).into_drawing_area();
    let drawn = page.fill(&WHITE).and_then(|()| draw(&page.split_evenly((1, panels)))).and_then(|()| page.present());
    drop(page);
    drawn.map_err(|error| Error::Io(std::io::Error::other(error)))?;
    Ok(svg)
}

fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

fn frame<'a, 'b>(area: &'a Area<'b>, title: &str) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(area);
    builder.caption(printable(title, LONGEST_NAME), font(20)).margin(14).x_label_area_size(40).y_label_area_size(62);
    builder
}

/// The library escapes markup. XML has no way at all to write most control characters.
fn printable(text: &str, longest: usize) -> String {
    let is_allowed = |c: char| !c.is_control() && !matches!(c, '\u{fffe}' | '\u{ffff}');
    let mut shown: String = text.chars().take(longest).map(|c| if is_allowed(c) { c } else { ' ' }).collect();
    shown.extend(text.chars().nth(longest).map(|_| '…'));
    shown
}

/// A tick's label, without the noise of its last digits.
fn tick(value: &f64) -> String {
    let rounded: f64 = format!("{value:.11e}").parse().unwrap_or(*value);
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        format!("{}", rounded + 0.0)
    } else {
        format!("{rounded:e}")
    }
}

//! Two classes in two features, with what separates them.

use std::ops::Range;

use plotters::prelude::*;

use super::contour::Samples;
use super::{Area, COLOURS, Drawn, FAINT, INK, LONGEST_NAME, PANEL, font, frame, printable, render, tick};
use crate::two_class::TwoClass;
use crate::{Dataset, Error, Label, Plane, Result};

/// Cells along each side of the grid on which a curve is traced: each is about three pixels wide.
const CURVE_CELLS: usize = 120;

/// More points than this are thinned out, and so are more rings.
const MOST_POINTS: usize = 5000;

/// The room around the data, as a share of its extent.
const PADDING: f64 = 0.08;

/// The axes get one scale, so that right angles look right, unless one extent is this many times the other.
const MOST_STRETCH: f64 = 4.0;

/// The width of the plotting area over its height.
const ASPECT: f64 = 390.0 / 305.0;

/// The radius of a point, and what the largest α adds to that of its ring.
const DOT: i32 = 3;
const RING: f64 = 9.0;

/// The legend's line: its height, where its entries start, and the characters of a label that fit.
const LEGEND_HEIGHT: u32 = 22;
const LEGEND_PLACES: [i32; 3] = [80, 202, 324];
const LONGEST_LABEL: usize = 14;

/// A picture of the points, the boundary, the margins, and the support vectors in rings sized by α.
#[derive(Clone, Debug)]
pub struct Boundary<'a> {
    problem: TwoClass<'a>,
    labels: [Label; 2],
    names: [String; 2],
    alpha: &'a [f64],
    title: String,
    window: [Range<f64>; 2],
}

impl<'a> Boundary<'a> {
    /// The picture of these rows, with one multiplier for each.
    ///
    /// # Errors
    ///
    /// The data does not have two features and two classes, or the multipliers are not as many as the rows.
    pub fn new(data: &'a Dataset, alpha: &'a [f64]) -> Result<Self> {
        Error::unless_length("features for a picture", 2, data.features().columns())?;
        Error::unless_length("multipliers, one for each row", data.len(), alpha.len())?;
        let (problem, labels) = TwoClass::of(data)?;
        let names = [0, 1].map(|j| {
            data.feature_names().map_or(format!("feature {}", j + 1), |names| printable(&names[j], LONGEST_NAME))
        });
        Ok(Self { window: window(&problem)?, problem, labels, names, alpha, title: String::new() })
    }

    /// Puts a line of text above the picture.
    #[must_use]
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Draws a plane, and the sides of a margin of this width.
    ///
    /// # Errors
    ///
    /// The plotting library fails.
    pub fn plane(&self, plane: &Plane, width: f64) -> Result<String> {
        render(1, |panels| self.draw_plane(&panels[0], plane, width))
    }

    /// Draws the curves where a decision function is 0, 1 and −1. `decisions` gives its value at each of some points.
    ///
    /// # Errors
    ///
    /// The plotting library fails.
    pub fn curve(&self, decisions: impl FnOnce(&[[f64; 2]]) -> Vec<f64>) -> Result<String> {
        render(1, |panels| self.draw(&panels[0], &Samples::new(&self.window, CURVE_CELLS, decisions), 1.0))
    }

    pub(super) fn draw_plane(&self, area: &Area, plane: &Plane, width: f64) -> Drawn {
        let samples = Samples::new(&self.window, 1, |points| points.iter().map(|x| plane.decision(x)).collect());
        self.draw(area, &samples, width * plane.norm() / 2.0)
    }

    fn draw(&self, area: &Area, samples: &Samples, level: f64) -> Drawn {
        let [across, up] = self.window.clone();
        let (area, below) = area.split_vertically(PANEL.1 - LEGEND_HEIGHT);
        let mut chart = frame(&area, &self.title).build_cartesian_2d(across, up)?;
        let mut mesh = chart.configure_mesh();
        mesh.x_labels(6).y_labels(6).max_light_lines(0).bold_line_style(FAINT).label_style(font(15));
        mesh.x_label_formatter(&tick).y_label_formatter(&tick).x_desc(&self.names[0]).y_desc(&self.names[1]).draw()?;

        for (level, style) in [(-level, COLOURS[0].into()), (level, COLOURS[1].into()), (0.0, INK.stroke_width(2))] {
            chart.draw_series(samples.line(level).map(|piece| PathElement::new(piece, style)))?;
        }
        let place = |i: usize| (self.problem.features.row(i).get(0), self.problem.features.row(i).get(1));
        let rows = |wanted: &dyn Fn(usize) -> bool| {
            let rows = Vec::from_iter((0..self.problem.len()).filter(|&i| self.problem.weight(i) > 0.0 && wanted(i)));
            let stride = rows.len().div_ceil(MOST_POINTS).max(1);
            rows.into_iter().step_by(stride)
        };
        for (class, colour) in COLOURS.into_iter().enumerate() {
            let members = rows(&|i| usize::from(self.problem.signs[i] > 0.0) == class);
            chart.draw_series(members.map(|i| Circle::new(place(i), DOT, colour.mix(0.75).filled())))?;
        }
        let largest = self.alpha.iter().fold(0.0, |largest: f64, alpha| largest.max(alpha.abs()));
        let ring = |i: usize| {
            Circle::new(place(i), DOT + 1 + (RING * (self.alpha[i].abs() / largest).sqrt()) as i32, INK.mix(0.7))
        };
        chart.draw_series(rows(&|i| self.alpha[i] != 0.0).map(ring))?;

        self.legend(&below)
    }

    /// In a line of its own, where it hides no point.
    fn legend(&self, area: &Area) -> Drawn {
        let [negative, positive] = self.labels.each_ref().map(|label| printable(&label.to_string(), LONGEST_LABEL));
        let entries = [
            (negative, DOT, COLOURS[0].filled()),
            (positive, DOT, COLOURS[1].filled()),
            ("support, sized by α".into(), 2 * DOT, INK.into()),
        ];
        entries.into_iter().zip(LEGEND_PLACES).try_for_each(|((text, radius, style), x)| {
            area.draw(&Circle::new((x, 6), radius, style))?;
            area.draw(&Text::new(text, (x + 12, 1), font(15)))
        })
    }
}

fn window(problem: &TwoClass) -> Result<[Range<f64>; 2]> {
    let spans = [0, 1].map(|j| {
        let values = (0..problem.len()).filter(|&i| problem.weight(i) > 0.0).map(|i| problem.features.row(i).get(j));
        let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
        // Ticks need room for some digits between the ends.
        let extent = if high > low { (high - low).max(1e-12 * high.abs()) } else { high.abs().max(1.0) };
        (low.midpoint(high), extent * (0.5 + PADDING))
    });
    let [(x, across), (y, up)] = spans;
    let (across, up) = match (1.0 / MOST_STRETCH..=MOST_STRETCH).contains(&(across / up)) {
        true => (across.max(up * ASPECT), up.max(across / ASPECT)),
        false => (across, up),
    };
    match [across, up].iter().all(|reach| (1e-100..1e100).contains(reach)) {
        true => Ok([x - across..x + across, y - up..y + up]),
        false => {
            Err(Error::parameter("the extent of a picture", "from 1e-100 to 1e100", format!("{across:e} by {up:e}")))
        }
    }
}

//! What is left of the problem, as a QP of its own. With f the fixed variables, P adds P_kf x_f to the costs of the
//! others, and ½x_fᵀP_ff x_f to the constant.

use super::problem::{Curvature, Problem};
use super::rounding::Total;
use crate::cone::Block;
use crate::error::Error;
use crate::linalg::Matrix;
use crate::problem::Qp;

/// `kept` lists the lines that are present, in rising order.
pub(super) fn build(problem: &Problem<'_>, kept: &[usize]) -> Result<Qp<'static>, Error> {
    let (columns, rows) = kept.split_at(kept.partition_point(|k| problem.columns().contains(k)));
    let mut places = vec![None; problem.columns().len()];
    columns.iter().enumerate().for_each(|(place, &j)| places[j] = Some(place));

    let mut costs = Vec::from_iter(columns.iter().map(|&j| Total::new(problem.costs[j])));
    let (mut p, mut constant, value) = (Vec::new(), problem.constant, |j: usize| problem.sides[j].lower());
    let mut add = |i: usize, j: usize, entry: f64| match (places[i], places[j]) {
        _ if entry == 0.0 || problem.curvatures[j] == Curvature::HandedOn => {}
        (Some(i), Some(j)) => p.push((i, j, entry)),
        (Some(i), None) => costs[i] = costs[i].plus(entry, value(j)),
        (None, Some(j)) => costs[j] = costs[j].plus(entry, value(i)),
        (None, None) => constant = constant.plus(if i == j { 0.5 } else { 1.0 } * entry * value(i), value(j)),
    };
    problem.original.quadratic.visit_upper(&mut add);
    problem.added.iter().enumerate().for_each(|(j, &entry)| add(j, j, entry));

    let sides = |lines: &[usize], direction| Vec::from_iter(lines.iter().map(|&k| problem.sides[k].toward(direction)));
    let moved = |Block { cone, span, .. }: &Block| {
        let start = places[span.start].expect("a cone's variables are never removed");
        (*cone, start..start + span.len())
    };
    Qp::builder(columns.len())
        .quadratic_upper(Matrix::from_triplets(columns.len(), columns.len(), &p)?)
        .linear(Vec::from_iter(costs.into_iter().map(Total::value)))
        .constant(constant.value())
        .ranges(compress(problem, rows, columns)?, sides(rows, -1.0), sides(rows, 1.0))
        .bounds(sides(columns, -1.0), sides(columns, 1.0))
        .build()
        .map(|qp| qp.with_cones(problem.original.layout.cones.iter().map(moved)))
}

/// Reading the matrix row by row leaves each column sorted.
fn compress(problem: &Problem<'_>, rows: &[usize], columns: &[usize]) -> Result<Matrix<'static>, Error> {
    let (mut starts, mut next, mut count) = (vec![0], vec![0; problem.columns().len()], 0);
    for &j in columns {
        next[j] = count;
        count += problem.matrix.length(j);
        starts.push(count);
    }
    let (mut indices, mut values) = (vec![0; count], vec![0.0; count]);
    for (i, &row) in rows.iter().enumerate() {
        for (j, a) in problem.matrix.line(row) {
            (indices[next[j]], values[next[j]]) = (i, a);
            next[j] += 1;
        }
    }
    Matrix::from_csc(rows.len(), columns.len(), starts, indices, values)
}

//! The fill-reducing ordering.
//!
//! Most graphs are ordered by [`minimum_fill`], and those that are too large for it by approximate minimum degree.
//! Nested dissection, and minimum fill on a large graph, take longer. So they are tried only when the factorisations to
//! come are expensive enough to repay them.

use std::cell::LazyCell;
use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;
use feral_amf::CscPattern;
use feral_metis::MetisOptions;

use super::analysis::Pattern;
use super::elimination_tree::{EliminationTree, Groups};
use super::graph::Graph;
use super::minimum_fill;
use crate::settings::Deadline;
use crate::threads::wait_for;

/// Minimum fill repays its time when a factorisation takes this many multiplications for each node and edge.
const WORTH_MINIMUM_FILL: f64 = 2_000.0;
/// The same for nested dissection, which is slower still.
const WORTH_DISSECTION: f64 = 10_000.0;
/// An order with sound pivots may take this many times the multiplications of the best one.
const WORTH_STABILITY: f64 = 2.0;
/// From this many nodes and edges, minimum degree may take a tenth of a second, and so overrun a deadline.
const SLOW_MINIMUM_DEGREE: usize = 200_000;
/// The same for minimum fill and nested dissection.
const SLOW_OTHER_ORDERINGS: usize = 20_000;
/// A pass over the pattern takes as long as this many multiplications for each node and edge.
const PASS_COST: usize = 100;
/// The initial bisections and the refinement passes of nested dissection. More of either found no better separators.
const BISECTION_TRIALS: u32 = 2;
const REFINEMENT_PASSES: u32 = 3;

/// The elimination tree of the best ordering found. It is `None` if the deadline passes, since settling for a worse
/// ordering would make the answer depend on the clock.
pub(super) fn best(pattern: &Pattern, deadline: &Deadline) -> Option<EliminationTree> {
    let in_time = || (!deadline.stops(PASS_COST.saturating_mul(pattern.size()))).then_some(());
    in_time()?;
    let graph = Graph::new(pattern);
    let tree = |order: Vec<u32>, counts: Option<Vec<u32>>| {
        let order = graph.first.iter().copied().chain(order.iter().map(|&node| graph.nodes[node as usize])).collect();
        EliminationTree::new(order, &pattern.edges, counts.map(|counts| [&graph.lengths[..], &counts].concat()))
    };
    let upper = LazyCell::new(|| Arc::new(graph.upper_triangle()));
    let size = || graph.nodes.len() + upper.items.len();
    let by_fill = minimum_fill::order(&graph, deadline);
    in_time()?;
    let (quick, others): (_, &[(f64, Ordering)]) = if let Some([order, counts]) = by_fill {
        (tree(order, Some(counts)), &[(WORTH_DISSECTION, dissection)])
    } else {
        let shared = upper.clone();
        let order = wait_for(size() >= SLOW_MINIMUM_DEGREE, deadline, move || minimum_degree(&shared));
        in_time()?;
        let order = order.unwrap_or_else(|| (0..graph.nodes.len() as u32).collect());
        (tree(order, None), &[(WORTH_DISSECTION, dissection), (WORTH_MINIMUM_FILL, quotient_minimum_fill)])
    };

    // The first test spares a cheap factor the lists of neighbours.
    let repays = |worth: f64| {
        quick.multiplications > worth * graph.nodes.len() as f64 && quick.multiplications > worth * size() as f64
    };
    let order = |&(_, by): &(f64, Ordering)| {
        let shared = upper.clone();
        wait_for(size() >= SLOW_OTHER_ORDERINGS, deadline, move || order_by(by, &shared))
    };
    let mut tried = others.iter().filter(|&&(worth, _)| repays(worth)).filter_map(order).map(|order| tree(order, None));
    let better = tried.find(|tree| tree.multiplications < quick.multiplications);
    in_time()?;
    let best = better.unwrap_or(quick);
    let stable =
        rows_first(pattern, &graph, &best.order).map(|order| EliminationTree::new(order, &pattern.edges, None));
    let stable = stable.filter(|tree| tree.multiplications <= WORTH_STABILITY * best.multiplications);
    in_time().map(|()| stable.unwrap_or(best))
}

/// The same order, but with each weightless variable after those of its rows that have a sound pivot by then. Its own
/// pivot would otherwise be tiny, and the inverse of that would swamp those rows. `None` if no row has to move.
fn rows_first(pattern: &Pattern, graph: &Graph<'_>, order: &[u32]) -> Option<Vec<u32>> {
    let (is_weightless, jacobian) = (&pattern.is_weightless, &pattern.edges[pattern.in_hessian..]);
    if !is_weightless.iter().take(pattern.variables).any(|&is_weightless| is_weightless) {
        return None;
    }
    let (mut is_placed, mut is_sound) = (vec![false; order.len()], Vec::from_iter(is_weightless.iter().map(|is| !is)));
    graph.first.iter().for_each(|&j| is_placed[j as usize] = true);
    jacobian.iter().for_each(|&[row, j]| is_sound[row as usize] |= is_placed[j as usize]);
    let pairs = jacobian.iter().filter(|&&[row, j]| is_weightless[j as usize] && is_sound[row as usize]);
    let (rows, mut new) = (Groups::new(order.len(), pairs.map(|&[row, j]| (j, row))), graph.first.clone());
    let mut has_moved = false;
    for &k in order {
        for &node in rows.get(k as usize).iter().chain([&k]) {
            if !is_placed[k as usize] && !std::mem::replace(&mut is_placed[node as usize], true) {
                has_moved |= node != k;
                new.push(node);
            }
        }
    }
    has_moved.then_some(new)
}

type Ordering = fn(&CscPattern<'_>) -> Option<Vec<i32>>;

fn quotient_minimum_fill(pattern: &CscPattern<'_>) -> Option<Vec<i32>> {
    feral_amf::amf_order(pattern).ok()
}

fn dissection(pattern: &CscPattern<'_>) -> Option<Vec<i32>> {
    let options = MetisOptions { niparts: BISECTION_TRIALS, fm_passes: REFINEMENT_PASSES, ..MetisOptions::default() };
    feral_metis::metis_order_full(pattern, &options).ok().map(|(order, ..)| order)
}

fn minimum_degree(Groups { starts, items }: &Groups<u32>) -> Option<Vec<u32>> {
    let size = starts.len() - 1;
    let pattern = SymbolicSparseColMatRef::new_checked(size, size, starts, None, items);
    let mut memory = MemBuffer::try_new(amd::order_scratch::<u32>(size, items.len())).ok()?;
    let (mut order, mut ranks) = (vec![0; size], vec![0; size]);
    amd::order(&mut order, &mut ranks, pattern, amd::Control::default(), MemStack::new(&mut memory)).ok()?;
    Some(order)
}

/// Orders a graph, of which this is the `upper` triangle, by a method that reads both.
fn order_by(ordering: Ordering, upper: &Groups<u32>) -> Option<Vec<u32>> {
    let size = upper.starts.len() - 1;
    let edges = (0..size as u32).flat_map(|a| upper.get(a as usize).iter().map(move |&b| (a, b)));
    let Groups { starts, items } = Groups::new(size, edges.flat_map(|(a, b)| [(a, b as i32), (b, a as i32)]));
    let starts: Vec<_> = starts.into_iter().map(|start| start as i32).collect();
    let order = ordering(&CscPattern::new(size, &starts, &items)?)?;
    Some(order.into_iter().map(|node| node as u32).collect())
}

//! The order of elimination. A dearer ordering is tried only where the factorisations to come would repay it.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;
use feral_amf::CscPattern;

use super::tree::{Groups, NONE, Tree};
use crate::ipm::knob;

/// Multiplications in one factorisation, for each node and edge of the graph, from which an ordering is tried.
const WORTH_MINIMUM_FILL: f64 = 300.0;
const WORTH_DISSECTION: f64 = 10_000.0;

/// `edges` holds H's first, then J's as [row, variable] by variable.
pub(super) fn best(variables: usize, rows: usize, edges: &[[u32; 2]], in_hessian: usize) -> Tree {
    let graph = Graph::new(variables, rows, edges, in_hessian);
    let tree = |order: Vec<u32>| {
        Tree::new(
            graph.first.iter().copied().chain(order.iter().map(|&node| graph.nodes[node as usize])).collect(),
            edges,
        )
    };
    let first = if knob!("FIRST", 0.0) > 0.0 {
        let (starts, neighbours) = graph.both_triangles();
        CscPattern::new(graph.nodes.len(), &starts, &neighbours)
            .and_then(|p| feral_amf::amf_order(&p).ok())
            .map(|o| o.into_iter().map(|n| n as u32).collect())
    } else {
        graph.minimum_degree()
    };
    let mut best = tree(first.unwrap_or_else(|| (0..graph.nodes.len() as u32).collect()));
    let graph_size = (graph.nodes.len() + graph.upper.items.len()) as f64;
    if best.multiplications <= knob!("AMF", WORTH_MINIMUM_FILL) * graph_size {
        return best;
    }
    let (starts, neighbours) = graph.both_triangles();
    let Some(pattern) = CscPattern::new(graph.nodes.len(), &starts, &neighbours) else { return best };
    type Ordering = fn(&CscPattern<'_>) -> Option<Vec<i32>>;
    let dearer: [(f64, Ordering); 2] = [
        (knob!("ND", WORTH_DISSECTION), |pattern| {
            feral_metis::metis_order_full(
                pattern,
                &feral_metis::MetisOptions {
                    niparts: knob!("NIPARTS", 7.0) as _,
                    fm_passes: knob!("FM", 10.0) as _,
                    nd_to_amd_switch: knob!("LEAF", 200.0) as _,
                    ..Default::default()
                },
            )
            .ok()
            .map(|found| found.0)
        }),
        (knob!("AMF", WORTH_MINIMUM_FILL), |pattern| feral_amf::amf_order(pattern).ok()),
    ];
    for (worth, ordering) in dearer {
        if let Some(order) = (best.multiplications > worth * graph_size).then(|| ordering(&pattern)).flatten() {
            let tree = tree(order.into_iter().map(|node| node as u32).collect());
            if knob!("DEBUG", 0.0) > 0.0 {
                eprintln!("ordering {:.2e} -> {:.2e}, graph {graph_size}", best.multiplications, tree.multiplications);
            }
            if tree.multiplications < best.multiplications {
                return tree;
            }
        }
    }
    best
}

/// What is left to order once the simple variables have gone first.
///
/// A variable is simple if H ties it to no other and its column is not long. Eliminating those first forms the normal
/// equations, which are stable. A row that goes before its variables has a tiny pivot, whose inverse swamps them.
struct Graph {
    first: Vec<u32>,
    nodes: Vec<u32>,
    /// For each node, its neighbours among the earlier ones, rising.
    upper: Groups<u32>,
}

impl Graph {
    fn new(variables: usize, rows: usize, edges: &[[u32; 2]], in_hessian: usize) -> Self {
        let (hessian, jacobian) = edges.split_at(in_hessian);
        let mut starts = vec![0u32; variables + 1];
        jacobian.iter().for_each(|&[_, j]| starts[j as usize + 1] += 1);
        let longest =
            (knob!("LONGROW", 2.0) * jacobian.len() as f64 / rows.max(1) as f64).max(knob!("LONG", 20.0)) as u32;
        let mut simple: Vec<_> = starts[1..].iter().map(|&count| count <= longest).collect();
        hessian.iter().flatten().for_each(|&j| simple[j as usize] = false);
        simple.resize(variables + rows, false);
        (0..variables).for_each(|j| starts[j + 1] += starts[j]);
        let (first, nodes): (Vec<u32>, Vec<u32>) = (0..simple.len() as u32).partition(|&k| simple[k as usize]);
        let mut numbers = vec![NONE; simple.len()];
        nodes.iter().enumerate().for_each(|(number, &k)| numbers[k as usize] = number as u32);

        // Each unknown's edges to earlier ones; for a row, its entries of J.
        let earlier = Groups::new(
            simple.len(),
            edges.iter().enumerate().map(|(edge, &[a, b])| (a.max(b), [a.min(b), edge as u32])),
        );
        let mut upper = Groups { starts: Vec::with_capacity(nodes.len() + 1), items: Vec::with_capacity(edges.len()) };
        let mut marks = vec![NONE; nodes.len()];
        for (number, &k) in nodes.iter().enumerate() {
            let start = upper.items.len();
            upper.starts.push(start as u32);
            for &[other, edge] in earlier.get(k as usize) {
                if !simple[other as usize] {
                    upper.items.push(numbers[other as usize]);
                    continue;
                }
                for &[row, _] in &edges[in_hessian + starts[other as usize] as usize..edge as usize] {
                    let row = numbers[row as usize];
                    if std::mem::replace(&mut marks[row as usize], number as u32) != number as u32 {
                        upper.items.push(row);
                    }
                }
            }
            upper.items[start..].sort_unstable();
        }
        upper.starts.push(upper.items.len() as u32);
        Self { first, nodes, upper }
    }

    fn minimum_degree(&self) -> Option<Vec<u32>> {
        let (size, Groups { starts, items }) = (self.nodes.len(), &self.upper);
        let pattern = SymbolicSparseColMatRef::new_checked(size, size, starts, None, items);
        let mut memory = MemBuffer::try_new(amd::order_scratch::<u32>(size, items.len())).ok()?;
        let (mut order, mut ranks) = (vec![0; size], vec![0; size]);
        amd::order(&mut order, &mut ranks, pattern, amd::Control::default(), MemStack::new(&mut memory)).ok()?;
        Some(order)
    }

    fn both_triangles(&self) -> (Vec<i32>, Vec<i32>) {
        let edges = (0..self.nodes.len() as u32).flat_map(|a| self.upper.get(a as usize).iter().map(move |&b| (a, b)));
        let Groups { starts, items } =
            Groups::new(self.nodes.len(), edges.flat_map(|(a, b)| [(a, b as i32), (b, a as i32)]));
        (starts.into_iter().map(|start| start as i32).collect(), items)
    }
}

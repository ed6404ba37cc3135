//! The order of elimination. A dearer ordering is tried only where the factorisations to come would repay it.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;
use feral_amf::CscPattern;

use super::tree::{Groups, Tree};

/// Multiplications in one factorisation, for each node and edge of the graph, from which an ordering is tried.
const WORTH_MINIMUM_FILL: f64 = 300.0;
const WORTH_DISSECTION: f64 = 10_000.0;

pub(super) fn best(size: usize, edges: &[[u32; 2]]) -> Tree {
    let natural = || (0..size as u32).collect();
    let mut best = Tree::new(minimum_degree(size, edges).unwrap_or_else(natural), edges);
    let graph_size = (size + edges.len()) as f64;
    if best.multiplications <= WORTH_MINIMUM_FILL * graph_size {
        return best;
    }
    let mut neighbours = Groups::new(size, edges.iter().flat_map(|&[a, b]| [(a, b as i32), (b, a as i32)]));
    for span in neighbours.starts.windows(2) {
        neighbours.items[span[0] as usize..span[1] as usize].sort_unstable();
    }
    let starts: Vec<_> = neighbours.starts.iter().map(|&start| start as i32).collect();
    let Some(graph) = CscPattern::new(size, &starts, &neighbours.items) else { return best };
    type Ordering = fn(&CscPattern<'_>) -> Option<Vec<i32>>;
    let dearer: [(f64, Ordering); 2] = [
        (WORTH_MINIMUM_FILL, |graph| feral_amf::amf_order(graph).ok()),
        (WORTH_DISSECTION, |graph| feral_metis::metis_order(graph).ok()),
    ];
    for (worth, ordering) in dearer {
        if let Some(order) = (best.multiplications > worth * graph_size).then(|| ordering(&graph)).flatten() {
            let tree = Tree::new(order.into_iter().map(|node| node as u32).collect(), edges);
            if tree.multiplications < best.multiplications {
                best = tree;
            }
        }
    }
    best
}

fn minimum_degree(size: usize, edges: &[[u32; 2]]) -> Option<Vec<u32>> {
    let mut upper = Groups::new(size, edges.iter().map(|&[a, b]| (a.max(b), a.min(b))));
    for span in upper.starts.windows(2) {
        upper.items[span[0] as usize..span[1] as usize].sort_unstable();
    }
    let pattern = SymbolicSparseColMatRef::new_unsorted_checked(size, size, &upper.starts, None, &upper.items);
    let mut memory = MemBuffer::try_new(amd::order_scratch::<u32>(size, edges.len())).ok()?;
    let (mut order, mut ranks) = (vec![0; size], vec![0; size]);
    amd::order(&mut order, &mut ranks, pattern, amd::Control::default(), MemStack::new(&mut memory)).ok()?;
    Some(order)
}

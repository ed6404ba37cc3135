//! The analysis, which is done once for a pattern: order it, find the structure of the factor, and allocate its values.

use std::sync::Arc;

use super::numeric::Numeric;
use super::symbolic::{self, Symbolic};
use super::{ordering, schedule, supernodal};
use crate::error::Error;
use crate::kkt::check_room;
use crate::linalg::Scalar;
use crate::settings::{Deadline, Settings};
use crate::threads::{Threads, wait_for};

/// From this many nodes and edges, even the linear passes of the analysis would overrun a deadline noticeably.
const SLOW_ANALYSIS: usize = 1_000_000;

pub(super) struct Analysis<T> {
    pub symbolic: Symbolic,
    pub numeric: Numeric<T>,
}

/// The graph of a Newton matrix. Its nodes are the variables and then the rows.
pub(super) struct Pattern {
    pub variables: usize,
    pub rows: usize,
    /// The entries off the diagonal: the first `in_hessian` are H's, and J's follow as [row, variable], by variable.
    pub edges: Vec<[u32; 2]>,
    pub in_hessian: usize,
    /// For each node, whether its diagonal holds nothing but regularisation. It is empty if that need not be minded.
    pub is_weightless: Vec<bool>,
}

impl Pattern {
    pub fn size(&self) -> usize {
        self.variables + self.rows + self.edges.len()
    }

    /// The analysis, unless the deadline comes first.
    pub fn analyse<T: Scalar>(self, settings: &Settings, deadline: &Deadline) -> Result<Option<Analysis<T>>, Error> {
        let shared = Arc::new((self, settings.clone(), deadline.clone()));
        wait_for(shared.0.size() >= SLOW_ANALYSIS, deadline, move || shared.0.analyse_here(&shared.1, &shared.2))
            .transpose()
    }

    fn analyse_here<T: Scalar>(&self, settings: &Settings, deadline: &Deadline) -> Option<Result<Analysis<T>, Error>> {
        let tree = ordering::best(self, deadline)?;
        let threads = Threads::for_factor(settings.threads, tree.multiplications);
        let subforests = if threads.count() > 1 { threads.count().min(schedule::MOST_SUBFORESTS) } else { 0 };
        let scalars = symbolic::most_scalars(&tree) + (subforests * supernodal::VECTORS * tree.order.len()) as f64;
        Some(check_room::<T>(scalars, settings).map(|()| {
            let symbolic = Symbolic::new(&tree, &self.edges);
            Analysis { numeric: Numeric::new(&symbolic, threads), symbolic }
        }))
    }
}

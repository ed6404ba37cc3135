//! All of a problem's cones but the orthant, as one. Its vectors have an entry for each variable, which is zero for a
//! variable that lies in no cone.

use std::sync::Arc;

use faer::Par;

use super::basis::LONGEST_DENSE;
use super::{Basis, Block, Pair, Scaling, Workspace};
use crate::linalg::Scalar;
use crate::threads::{Threads, share};

/// Steps are never longer than 1, so it is enough to know that one can be a little longer.
const FAR_ENOUGH: f64 = 1.25;
/// An iteration takes about this many products of a semidefinite cone's matrices.
const PRODUCTS: f64 = 20.0;

#[derive(Debug)]
pub(crate) struct Product {
    cones: Cones,
    /// s⁻¹ ∘ t, for the target t of the next Newton step.
    pub target: Vec<f64>,
    units: Vec<f64>,
}

#[derive(Debug)]
struct Cones {
    blocks: Arc<[Block]>,
    scalings: Vec<Box<dyn Scaling>>,
    work: Workspace,
    threads: Threads,
}

fn part<'a>(pair: Pair<'a>, block: &Block) -> Pair<'a> {
    pair.map(|whole| &whole[block.span.clone()])
}

/// The multiplications in a product of two of a cone's matrices.
fn product_size(block: &Block) -> usize {
    if block.is_semidefinite() { block.degree().saturating_pow(3) } else { 0 }
}

impl Cones {
    /// Gives `task` each cone in turn, with its number, until it answers `false`.
    fn all(&mut self, mut task: impl FnMut(usize, &Block, &mut dyn Scaling, &mut Workspace) -> bool + Send) -> bool {
        let Self { blocks, scalings, work, threads } = self;
        threads.run_if(threads.count() > 1, |par| {
            blocks.iter().zip(scalings).enumerate().all(|(number, (block, scaling))| {
                work.par = share(par, product_size(block));
                task(number, block, &mut **scaling, work)
            })
        })
    }

    fn for_each(&mut self, mut task: impl FnMut(&Block, &mut dyn Scaling, &mut Workspace) + Send) {
        self.all(|_, block, scaling, work| {
            task(block, scaling, work);
            true
        });
    }
}

impl Product {
    pub fn new(blocks: &Arc<[Block]>, variables: usize) -> Self {
        let room = blocks.iter().map(|block| (3 * block.span.len()).max(LONGEST_DENSE.pow(2))).max();
        let cones = Cones {
            blocks: blocks.clone(),
            scalings: blocks.iter().map(|block| block.cone.scaling(block.span.len())).collect(),
            work: Workspace { numbers: vec![0.0; room.unwrap_or(0)], squares: Default::default(), par: Par::Seq },
            threads: Threads::new(1),
        };
        Self { cones, target: vec![0.0; room.map_or(0, |_| variables)], units: Vec::new() }
    }

    /// Lets a large semidefinite cone share its products among this many threads.
    pub fn allow_threads(&mut self, count: usize) {
        if self.cones.threads.count() != count {
            let largest = self.cones.blocks.iter().map(product_size).max().unwrap_or(0);
            self.cones.threads = Threads::for_factor(count, PRODUCTS * largest as f64);
        }
    }

    /// Computes each W at (s, z) and writes it to `basis`, and sets the target to zero, which is that of the predictor.
    /// That fails if rounding has put the point on the boundary.
    pub fn update_scaling<T: Scalar>(&mut self, point: Pair<'_>, units: &[T], basis: &mut Basis) -> bool {
        self.target.fill(0.0);
        self.units.clear();
        self.units.extend(units.iter().take(basis.weights.len()).map(|unit| unit.to_f64()));
        self.cones.all(|number, block, scaling, work| {
            scaling.update(part(point, block), basis.of_cone(number, block, &self.units), work)
        })
    }

    /// Sets Mehrotra's target, t = μe − `share` · Δs ∘ Δz, from the predictor's `step`, which was the last to be measured.
    pub fn set_corrector_target(&mut self, mu: f64, step: Pair<'_>, share: f64) {
        self.cones.for_each(|block, scaling, work| {
            scaling.corrector(mu, part(step, block), share, &mut self.target[block.span.clone()], work);
        });
    }

    /// Adds Gondzio's correction to the target. It moves the products at the end of `lengths` · `step` into `band`.
    pub fn add_centrality_correction(&mut self, step: Pair<'_>, lengths: [f64; 2], band: [f64; 2]) {
        self.cones.for_each(|block, scaling, work| {
            let target = &mut self.target[block.span.clone()];
            scaling.add_centrality_correction(part(step, block), lengths, band, target, work);
        });
    }

    /// Measures a step: the longest multiples of Δs and of Δz, up to `limits`, that stay in the cones.
    pub fn max_step(&mut self, step: Pair<'_>, limits: [f64; 2]) -> [f64; 2] {
        let mut limits = limits.map(|limit| limit.min(FAR_ENOUGH));
        self.cones.for_each(|block, scaling, work| limits = scaling.max_step(part(step, block), limits, work));
        limits
    }
}

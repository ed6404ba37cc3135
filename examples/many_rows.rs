//! A certified SVM on rows that are never in memory together: they are generated anew for each pass.
//!
//! `cargo run --release --example many_rows`

use anyhow::{Result, ensure};
use fastrand::Rng;
use svm::{BlockReader, Blocks, Dataset, InputError, Svc};

const FEATURES: usize = 20;
const BLOCK: usize = 5000;

/// Each part has a seed of its own, and so the same rows whenever it is read.
struct Generated {
    parts: usize,
}

impl Blocks for Generated {
    fn parts(&self) -> usize {
        self.parts
    }

    fn read(&self, part: usize) -> Result<BlockReader<'_>, InputError> {
        let mut rng = Rng::with_seed(part as u64);
        let rows = Vec::from_iter((0..BLOCK).map(|_| [(); FEATURES].map(|()| rng.f64())));
        let labels = rows.iter().map(|row| row[0] + row[1] - row[2] + 0.5 * rng.f64() > 0.7);
        Ok(Box::new(std::iter::once(Dataset::from_rows(&rows, labels))))
    }
}

fn main() -> Result<()> {
    train(&Generated { parts: 1000 })
}

fn train(rows: &Generated) -> Result<()> {
    let mut passes = Svc::soft_margin(1.0).in_passes()?.memory_limit(50 << 20);
    println!("pass{:>20}{:>20}", "primal", "dual");
    while passes.step(rows)? {
        let at = passes.progress();
        println!("{:>4}{:>20.6}{:>20.6}", at.iteration, at.primal, at.dual);
    }
    let model = passes.finish()?.optimal()?;
    println!("The gap on all {} rows is {:.1e}.", model.training_rows(), model.gap().relative());
    ensure!(model.training_rows() == rows.parts * BLOCK);
    Ok(())
}

#[test]
fn runs() -> Result<()> {
    train(&Generated { parts: 4 })
}

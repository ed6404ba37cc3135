//! A reverse derivative beside the solve, on the generated QPs, each on one thread.
//!
//! `cargo bench --bench derivatives [FILTER]`
//!
//! The first derivative includes its factor, the search for degeneracy and the gradients in P and A. Further ones share
//! the factor. `benches/peers/compare_diffcp.py` compares with diffcp.

#[path = "qp/families.rs"]
mod families;
#[expect(dead_code, reason = "no closed loop is run here")]
#[path = "../../examples/control/masses.rs"]
mod masses;

use std::hint::black_box;
use std::time::{Duration, Instant};

use families::FAMILIES;
use qp_core::derivative::Derivative;
use qp_core::{Error, Qp, Settings};

/// Each measurement is the quickest of at least so many runs, which take at least this long together.
const RUNS: usize = 3;
const PATIENCE: Duration = Duration::from_millis(150);

/// In milliseconds.
fn quickest<T>(mut work: impl FnMut() -> Result<T, Error>) -> Result<f64, Error> {
    let (began, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < RUNS || began.elapsed() < PATIENCE {
        let start = Instant::now();
        black_box(work()?);
        (best, runs) = (best.min(start.elapsed()), runs + 1);
    }
    Ok(1e3 * best.as_secs_f64())
}

/// Answers with its residual.
fn reverse(qp: &Qp<'_>, derivative: &mut Derivative, dx: &[f64]) -> Result<f64, Error> {
    let gradient = derivative.reverse(dx)?;
    black_box(gradient.quadratic(qp.quadratic())?);
    for (span, block) in qp.blocks() {
        black_box(gradient.rows(span.start, block)?);
    }
    Ok(gradient.residual())
}

fn main() -> Result<(), Error> {
    let (filter, settings) = (std::env::args().skip(1).find(|word| !word.starts_with('-')), Settings::default());
    println!(
        "{:<18}{:>10}{:>10}{:>7}{:>10}{:>7}{:>10}  doubts",
        "quickest, in ms", "solve", "first", "ratio", "further", "ratio", "residual"
    );
    for (family, make, sizes) in FAMILIES {
        for (name, size) in sizes.map(|size| (format!("{family}/{size}"), size)) {
            if filter.as_ref().is_some_and(|filter| !name.contains(filter)) {
                continue;
            }
            let qp = make(size)?;
            let (solution, dx) =
                (qp.solve(&settings)?.optimal()?, Vec::from_iter((0..qp.variable_count()).map(|j| (j as f64).cos())));
            let mut kept = qp.derivative(&solution, &settings)?;
            let solve = quickest(|| qp.solve(&settings))?;
            let first = quickest(|| reverse(&qp, &mut qp.derivative(&solution, &settings)?, &dx))?;
            let further = quickest(|| reverse(&qp, &mut kept, &dx))?;
            let (residual, causes) =
                (reverse(&qp, &mut kept, &dx)?, Vec::from_iter(kept.doubts().iter().map(|doubt| doubt.cause())));
            let ratios = [first / solve, further / solve];
            println!(
                "{name:<18}{solve:>10.4}{first:>10.4}{:>7.2}{further:>10.4}{:>7.2}{residual:>10.1e}  {causes:?}",
                ratios[0], ratios[1]
            );
        }
    }
    Ok(())
}

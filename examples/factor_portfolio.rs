//! A portfolio of many assets whose covariance is a factor model, by the back end that the SVM uses.
//!
//! `cargo run --release --example factor_portfolio [ASSETS]`
//!
//! ```text
//! min ½xᵀ(D + FFᵀ)x − μᵀx    Σxᵢ = 1,  0 ≤ xᵢ ≤ cap,  each sector's share between two limits
//! ```
//!
//! D is each asset's own variance, F its exposure to a few factors, and μ its expected return over the aversion to
//! risk. The covariance matrix, 80 GB for the default 100,000 assets, is never formed. The market is generated.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use qp_core::low_rank::{LowRank, Tall};
use qp_core::{Qp, Settings, Solver};

const FACTORS: usize = 20;
const SECTORS: usize = 10;
const SECTOR_LIMITS: [f64; 2] = [0.05, 0.15];
const CAP: f64 = 0.02;
const RISK_AVERSION: f64 = 200.0;

fn main() -> Result<()> {
    let assets =
        std::env::args().nth(1).map_or(Ok(100_000), |count| count.parse()).context("expected a number of assets")?;
    ensure!((100..=10_000_000).contains(&assets), "the number of assets must be from 100 to 10,000,000");
    let (qp, structure) = portfolio(assets)?;

    let start = Instant::now();
    let solution =
        Solver::with_system(qp, Settings::default(), structure.system()?)?.finish_with(&mut ())?.optimal()?;
    println!("{assets} assets, {FACTORS} factors: {} iterations, {:.2?}", solution.iterations(), start.elapsed());

    let held = solution.x().iter().zip(solution.bound_multipliers()).filter(|(share, price)| **share > -**price);
    println!("{} assets are held", held.count());
    println!("the sectors' shares: {:.3?}\n", &solution.row_values()[1..]);
    println!("{}", solution.certificate());
    Ok(())
}

fn portfolio(assets: usize) -> Result<(Qp<'static>, LowRank<'static>)> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut between = |low: f64, high: f64| low + (high - low) * rng.f64();

    // One row for each asset: its exposures, then its entry in each constraint.
    let mut rows = Vec::new();
    for asset in 0..assets {
        rows.push(between(0.05, 0.25));
        rows.extend((1..FACTORS).map(|_| between(-0.05, 0.05)));
        rows.push(1.0);
        rows.extend((0..SECTORS).map(|sector| f64::from(asset % SECTORS == sector)));
    }
    let variances = (0..assets).map(|_| between(0.02, 0.2)).collect();
    let losses = Vec::from_iter((0..assets).map(|_| -between(0.0, 0.1) / RISK_AVERSION));
    let structure = LowRank::factors(Tall::dense(assets, FACTORS + 1 + SECTORS, rows)?, variances, FACTORS)?;

    let [lower, upper] = SECTOR_LIMITS.map(|limit| [&[1.0][..], &[limit; SECTORS]].concat());
    let qp = Qp::builder(assets)
        .quadratic(structure.quadratic())
        .linear(losses)
        .ranges(structure.rows(), lower, upper)
        .bounds(vec![0.0; assets], vec![CAP; assets])
        .build()?;
    Ok((qp, structure))
}

#[test]
fn the_structured_solve_agrees_with_the_built_in_one() -> Result<()> {
    let (qp, structure) = portfolio(150)?;
    let plain = qp.solve(&Settings::default())?.optimal()?;
    let structured =
        Solver::with_system(qp, Settings::default(), structure.system()?)?.finish_with(&mut ())?.optimal()?;
    assert!((plain.objective() - structured.objective()).abs() < 1e-8);
    assert!((structured.x().iter().sum::<f64>() - 1.0).abs() < 1e-8);
    Ok(())
}

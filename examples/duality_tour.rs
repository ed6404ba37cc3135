//! A tour of Lagrangian duality on one small problem: sharing a transmitter's power among three noisy channels.
//!
//! ```text
//! minimise −Σ ln(noiseᵢ + xᵢ)   with   Σxᵢ ≤ power,   x ≥ 0
//! ```

use anyhow::{Result, ensure};
use qp_core::duality::Duality;
use qp_core::function::{Affine, Convex, Variable, neg_ln};
use qp_core::{ConvexProblem, Place, Settings};

const NOISE: [f64; 3] = [0.2, 0.5, 1.5];
const POWER: f64 = 1.0;

fn sharing(power: f64) -> Result<ConvexProblem<'static>> {
    let x = Variable::list(0..NOISE.len());
    let loss: Convex = x.iter().zip(NOISE).map(|(&x, noise)| neg_ln(noise + x)).sum();
    let mut problem =
        ConvexProblem::builder(x.len()).minimise(loss).at_most(x.iter().sum::<Affine>(), power).named("power");
    for (i, &x) in x.iter().enumerate() {
        problem = problem.at_most(-x, 0.0).named(format!("x{i} >= 0"));
    }
    Ok(problem.build()?)
}

fn main() -> Result<()> {
    let (problem, settings) = (sharing(POWER)?, Settings::default());
    let solution = problem.solve(&settings)?.optimal()?;
    let (optimum, price) = (solution.objective(), solution.row_multipliers()[0]);
    println!("The optimum is p* = {optimum:.6}, at x = {:.4?}.", solution.x());

    println!("\n1. Weak duality: any price of power gives a lower bound, and any feasible x an upper one.");
    let even = [POWER / 3.0; 3];
    for guess in [0.0, 0.5, 1.0, 2.0] {
        let bracket = problem.bracket(&even, &[guess, 0.0, 0.0, 0.0], &[0.0; 3], &settings)?;
        println!("   price {guess:.1}: {bracket:9.6}");
        ensure!(bracket.lower() <= optimum && optimum <= bracket.upper());
    }
    println!("   Free power bounds nothing: the Lagrangian then falls for ever.");

    println!("\n2. Strong duality: Slater's condition holds, so the best multipliers close the bracket.");
    let slater = problem.slater(&settings)?;
    let inside = slater.point().ok_or_else(|| anyhow::anyhow!("no strictly feasible point"))?;
    println!("   x = {:.4?} leaves every constraint a slack of {:.4} or more.", inside.x(), inside.slack());
    println!("   With g minimised afresh: {:.9}", problem.check_strong_duality(&solution, &settings)?);

    println!("\n3. Complementary slackness: a constraint has a slack or a multiplier, never both.");
    println!("   {:<10} {:>9} {:>11}", "constraint", "slack", "multiplier");
    for (i, (slack, multiplier)) in solution.row_slacks().iter().zip(solution.row_multipliers()).enumerate() {
        println!("   {:<10} {:>9.6} {multiplier:>11.6}", problem.name(Place::Row(i)).unwrap_or_default(), slack.abs());
        ensure!((slack * multiplier).abs() < 1e-8);
    }

    println!("\n4. A multiplier is a price: more power should lower the optimum by {price:.6} a unit.");
    for extra in [0.1, 0.01, 0.001] {
        let rate = (optimum - sharing(POWER + extra)?.solve(&settings)?.optimal()?.objective()) / extra;
        println!("   solved again with {extra:<5} more: it falls by {rate:.6} a unit");
        ensure!(rate <= price && price - rate < extra);
    }
    Ok(())
}

#[test]
fn every_claim_of_the_tour_holds() -> Result<()> {
    main()
}

//! Model-predictive control: one `Solver`, kept from tick to tick.
//!
//! `cargo run --release --example control`
//!
//! Each tick changes the rows' sides and solves again, with no analysis and no allocation. Where the same forces stay
//! at their limits, one polishing solve gives the certified answer in no iterations at all.

mod masses;

use std::time::Instant;

use anyhow::Result;
use masses::Masses;
use qp_core::{Settings, Solver};

const MASSES: Masses = Masses { count: 6, horizon: 30 };
const TICKS: usize = 100;

fn main() -> Result<()> {
    println!("tick  distance from rest  iterations  microseconds  certificate");
    steer(|line| println!("{line}"))?;
    Ok(())
}

/// Runs the loop, and answers with the last state.
fn steer(mut report: impl FnMut(String)) -> Result<Vec<f64>> {
    let mut state = MASSES.first_state();
    let mut solver = Solver::new(MASSES.problem(&state)?, Settings::default())?;
    let mut sides = vec![0.0; solver.qp().row_count()];
    for tick in 0..TICKS {
        let began = Instant::now();
        MASSES.set_sides(&state, &mut sides);
        solver.set_row_sides(&sides, &sides)?;
        let plan = solver.solve()?.as_optimal()?;
        let (time, iterations, error) = (began.elapsed().as_micros(), plan.iterations(), plan.certificate().error());
        if tick < 5 || tick % 10 == 0 {
            report(format!("{tick:>4}{:>20.3}{iterations:>12}{time:>14}{error:>13.0e}", length(&state)));
        }
        MASSES.advance(&mut state, plan.x(), tick);
    }
    Ok(state)
}

fn length(state: &[f64]) -> f64 {
    state.iter().map(|entry| entry * entry).sum::<f64>().sqrt()
}

#[test]
fn the_masses_come_to_rest() -> Result<()> {
    assert!(length(&steer(drop)?) < 0.1 * length(&MASSES.first_state()));
    Ok(())
}

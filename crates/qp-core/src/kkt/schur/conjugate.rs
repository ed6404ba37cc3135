//! Conjugate gradients on the reduced system, with its factor as the preconditioner.
//!
//! Near a degenerate optimum a Schur complement has eigenvalues under the rounding of its entries, so its factor is wrong
//! in those directions. Products with the matrices themselves are still right there. Each direction that is found serves
//! all later solves with the same factor.

use crate::linalg::vector::{add_scaled, dot};

const MOST_DIRECTIONS: usize = 300;

#[derive(Default)]
pub(super) struct Directions(Vec<Direction>);

struct Direction {
    vector: Vec<f64>,
    image: Vec<f64>,
    curvature: f64,
}

/// A symmetric system with an approximate factor.
pub(super) trait Preconditioned {
    fn multiply(&mut self, vector: &[f64], out: &mut [f64]);
    fn precondition(&mut self, vector: &mut [f64]);
}

impl Directions {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Improves a `solution` until its `residual` times the preconditioned one is under `goal`. Says whether it has moved.
    pub fn improve(
        &mut self,
        system: &mut impl Preconditioned,
        solution: &mut [f64],
        residual: &mut [f64],
        goal: f64,
    ) -> bool {
        let mut used = 0;
        loop {
            let mut vector = residual.to_vec();
            system.precondition(&mut vector);
            let energy = dot(&vector, residual);
            if energy.abs() <= goal || energy.is_nan() {
                break;
            }
            if used == self.0.len() {
                if used == MOST_DIRECTIONS.min(residual.len()) {
                    break;
                }
                for earlier in &self.0 {
                    let overlap = dot(&earlier.image, &vector) / earlier.curvature;
                    add_scaled(&mut vector, -overlap, &earlier.vector);
                }
                let mut image = vec![0.0; vector.len()];
                system.multiply(&vector, &mut image);
                let curvature = dot(&vector, &image);
                if !curvature.is_normal() || curvature.signum() != energy.signum() {
                    break;
                }
                self.0.push(Direction { vector, image, curvature });
            }
            for Direction { vector, image, curvature } in &self.0[used..] {
                let length = dot(vector, residual) / curvature;
                add_scaled(solution, length, vector);
                add_scaled(residual, -length, image);
            }
            used = self.0.len();
        }
        used > 0
    }
}

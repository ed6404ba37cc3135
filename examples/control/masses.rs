//! A row of masses on springs, to be brought to rest by bounded forces on every other one.
//!
//! ```text
//! min Σₜ ½‖sₜ‖² + ½·EFFORT·‖uₜ‖²    sₜ₊₁ = A sₜ + B uₜ,  s₀ = the state now,  |positions| ≤ REACH,  |u| ≤ FORCE
//! ```
//!
//! The state s holds the positions, then the velocities. The variables are (u₀, s₁, u₁, s₂, …), and the state now
//! enters only through the sides of the first rows.

use qp_core::{Error, Matrix, Qp};

const TICK: f64 = 0.25;
const EFFORT: f64 = 0.1;
const FORCE: f64 = 0.5;
const REACH: f64 = 4.0;

#[derive(Clone, Copy)]
pub struct Masses {
    pub count: usize,
    pub horizon: usize,
}

impl Masses {
    pub fn states(self) -> usize {
        2 * self.count
    }

    pub fn forces(self) -> usize {
        self.count.div_ceil(2)
    }

    /// Displaced in turns to the left and to the right, and at rest.
    pub fn first_state(self) -> Vec<f64> {
        (0..self.states()).map(|i| if i < self.count { 2.0 * (2.0 * i as f64).cos() } else { 0.0 }).collect()
    }

    /// The entries of [A B], by the symplectic Euler rule: a tick changes the velocities first.
    fn dynamics(self) -> impl Iterator<Item = (usize, usize, f64)> {
        let n = self.count;
        (0..n).flat_map(move |i| {
            let neighbours = [i.wrapping_sub(1), i + 1].into_iter().filter(move |&j| j < n).map(|j| (j, TICK));
            let force = (i % 2 == 0).then_some((2 * n + i / 2, TICK));
            let velocity = neighbours.chain([(i, -2.0 * TICK), (n + i, 1.0)]).chain(force);
            velocity.flat_map(move |(j, a)| [(n + i, j, a), (i, j, TICK * a)]).chain([(i, i, 1.0)])
        })
    }

    /// Sets the rows' sides for this state: A s₀, then zeros.
    pub fn set_sides(self, state: &[f64], sides: &mut [f64]) {
        sides.fill(0.0);
        self.dynamics().filter(|&(_, j, _)| j < state.len()).for_each(|(i, j, a)| sides[i] += a * state[j]);
    }

    /// Moves to the state that the `plan` foresees, give or take a gust that depends on the `tick`.
    pub fn advance(self, state: &mut [f64], plan: &[f64], tick: usize) {
        state.copy_from_slice(&plan[self.forces()..][..self.states()]);
        state[self.count + tick % self.count] += 0.05 * (tick as f64).powi(2).sin();
    }

    pub fn problem(self, state: &[f64]) -> Result<Qp<'static>, Error> {
        let (states, stage) = (self.states(), self.forces() + self.states());
        let (rows, variables) = (self.horizon * states, self.horizon * stage);
        let mut entries = Vec::new();
        for t in 0..self.horizon {
            entries.extend((0..states).map(|i| (t * states + i, t * stage + self.forces() + i, 1.0)));
            // sₜ and uₜ stand side by side, as the columns of [A B] do.
            let column = |j: usize| (t * stage + j).checked_sub(states);
            entries.extend(self.dynamics().filter_map(|(i, j, a)| Some((t * states + i, column(j)?, -a))));
        }
        let mut sides = vec![0.0; rows];
        self.set_sides(state, &mut sides);
        let each_stage = |force: f64, position: f64, velocity: f64| {
            let parts = [vec![force; self.forces()], vec![position; self.count], vec![velocity; self.count]];
            parts.concat().repeat(self.horizon)
        };
        Qp::builder(variables)
            .quadratic(Matrix::diagonal(each_stage(EFFORT, 1.0, 1.0)))
            .equalities(Matrix::from_triplets(rows, variables, &entries)?, sides)
            .bounds(each_stage(-FORCE, -REACH, f64::NEG_INFINITY), each_stage(FORCE, REACH, f64::INFINITY))
            .build()
    }
}

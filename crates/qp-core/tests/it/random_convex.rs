//! Seeded problems made of every ready function, around a planted point.

use fastrand::Rng;
use qp_core::function::*;
use qp_core::{ConvexProblem, Outcome, Settings};

/// What is planted.
#[derive(Clone, Copy, PartialEq)]
pub enum Planted {
    /// The point satisfies the KKT conditions.
    Optimum,
    /// The point minimises a weighted sum of the rows' violations, and that sum is positive.
    Conflict,
}

pub struct Random {
    rng: Rng,
    pub point: Vec<f64>,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        let mut random = Self { rng: Rng::with_seed(seed), point: Vec::new() };
        let (n, size) = (random.rng.usize(2..14), random.magnitude(1.0));
        random.point = (0..n).map(|_| size * random.signed()).collect();
        random
    }

    pub fn signed(&mut self) -> f64 {
        2.0 * self.rng.f64() - 1.0
    }

    fn magnitude(&mut self, decades: f64) -> f64 {
        10f64.powf(decades * self.signed())
    }

    /// An expression in a few variables with this value at the point.
    fn affine(&mut self, value: f64) -> Affine {
        let n = self.point.len();
        let terms: Vec<_> =
            (0..self.rng.usize(1..4)).map(|_| (Variable::new(self.rng.usize(..n)), 2.0 * self.signed())).collect();
        let linear = Affine::new(terms, 0.0);
        let shift = value - linear.value(&self.point);
        linear + shift
    }

    pub fn term(&mut self) -> Convex {
        let (any, positive) = (3.0 * self.signed(), self.magnitude(1.5));
        let term = match self.rng.usize(..10) {
            0 => square(self.affine(any)),
            1 => exp(self.affine(any)),
            2 => neg_ln(self.affine(positive)),
            3 => x_ln_x(self.affine(positive)),
            4 => logistic_loss(self.affine(any)),
            5 => log_sum_exp([self.affine(any), self.affine(0.0), self.affine(positive.ln())]),
            6 => power(self.affine(any), 1.5 + 3.0 * self.rng.f64()),
            7 => power(self.affine(positive), -0.5 - self.rng.f64()),
            8 => neg_power(self.affine(positive), 0.1 + 0.8 * self.rng.f64()),
            _ => quadratic_form([[2.0, -1.0], [-1.0, 0.6]], [self.affine(any), self.affine(1.0)]).unwrap(),
        };
        self.magnitude(1.0) * term
    }

    fn function(&mut self, most_terms: usize) -> Convex {
        (0..self.rng.usize(1..=most_terms)).map(|_| self.term()).sum::<Convex>() + self.affine(0.0)
    }

    /// A problem, and its optimum if that is what was planted.
    pub fn problem(&mut self, planted: Planted) -> (ConvexProblem<'static>, f64) {
        let (n, x) = (self.point.len(), self.point.clone());
        let (mut builder, mut pull) = (ConvexProblem::builder(n), vec![0.0; n]);
        for _ in 0..self.rng.usize(..=n) {
            let (scale, active) = (self.magnitude(2.0), self.rng.bool());
            let row = scale * self.function(3);
            let (slack, multiplier) =
                if active { (0.0, self.magnitude(1.5) / scale) } else { (scale * self.magnitude(1.5), 0.0) };
            row.gradient(&x, &mut |j, slope| pull[j] += multiplier * slope);
            let side = row.value(&x) + slack;
            builder = builder.at_most(row, side);
        }
        for _ in 0..self.rng.usize(..=n / 3) {
            let (row, multiplier) = (self.affine(1.0), self.signed());
            row.gradient(&x, &mut |j, slope| pull[j] += multiplier * slope);
            builder = builder.equal_to(row, 1.0);
        }
        let (mut lower, upper) = (vec![f64::NEG_INFINITY; n], vec![f64::INFINITY; n]);
        for j in 0..n {
            match self.rng.usize(..6) {
                0 => (lower[j], pull[j]) = (x[j], pull[j] - self.magnitude(1.0)),
                1 => lower[j] = x[j] - self.magnitude(1.0),
                _ => {}
            }
        }
        builder = builder.bounds(lower, upper);

        // The last function's slope at the point balances all the others.
        let anchor = squared_norm(x.iter().enumerate().map(|(j, &entry)| Variable::new(j) - entry));
        let mut last = self.function(2 * n) + self.magnitude(2.0) * 0.01 * anchor.clone();
        last.gradient(&x, &mut |j, slope| pull[j] += slope);
        last += -dot(&pull, &Variable::list(0..n));
        let (value, scale) = (last.value(&x), self.magnitude(3.0));
        let builder = match planted {
            Planted::Optimum => builder.minimise(scale * last),
            Planted::Conflict => builder.minimise(self.function(3) + anchor).at_most(last, value - self.magnitude(1.5)),
        };
        (builder.build().unwrap(), scale * value)
    }
}

/// Solves the problems of these seeds, and returns the share that was proved. A false claim fails the test.
fn proved(planted: Planted, seeds: u64) -> f64 {
    let (mut iterations, mut open) = (Vec::new(), Vec::new());
    for seed in 0..seeds {
        let (problem, optimum) = Random::new(seed).problem(planted);
        match (planted, problem.solve(&Settings::default()).unwrap_or_else(|error| panic!("seed {seed}: {error}"))) {
            (Planted::Optimum, Outcome::Optimal(found)) => {
                let error = (found.objective() - optimum).abs();
                assert!(error <= 1e-4 * optimum.abs().max(1.0), "seed {seed}: {} is not {optimum}", found.objective());
                iterations.push(found.iterations());
            }
            (Planted::Conflict, Outcome::Infeasible(proof)) => iterations.push(proof.iterations()),
            (_, Outcome::Stopped(_)) => open.push(seed),
            (_, other) => panic!("seed {seed}: {other}"),
        }
    }
    iterations.sort_unstable();
    let quantiles = [0.5, 0.9, 0.99].map(|share| iterations[(share * iterations.len() as f64) as usize]);
    println!(
        "iterations at 50%, 90%, 99%: {quantiles:?}; {} not proved: {:?}",
        open.len(),
        &open[..open.len().min(12)]
    );
    iterations.len() as f64 / seeds as f64
}

#[test]
fn planted_optima_are_found() {
    assert!(proved(Planted::Optimum, 1000) >= 0.99);
}

#[test]
fn planted_conflicts_are_proved() {
    assert!(proved(Planted::Conflict, 500) >= 0.97);
}

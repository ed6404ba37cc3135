//! RBF classifiers beside `linfa-svm`, on generated data and one thread: a table of time, memory and gap.
//!
//! Both run at their default tolerances. Both gaps are computed here, from the coefficients and the bias alone.

use std::time::Instant;

use linfa::traits::Fit;
use ndarray::{Array1, Array2};
use peak_alloc::PeakAlloc;
use svm::{Dataset, Kernel, Svc};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Rows, features, C and γ.
const SETS: [(usize, usize, f64, f64); 5] = [
    (500, 10, 1.0, 0.5),
    (2000, 10, 1.0, 0.5),
    (2000, 10, 100.0, 0.5),
    (2000, 200, 10.0, 0.02),
    (10_000, 10, 1.0, 0.5),
];

/// A fit is repeated for about this long, and the quickest counts.
const SECONDS: f64 = 2.0;

struct Problem {
    points: Array2<f64>,
    classes: Array1<bool>,
    c: f64,
    gamma: f64,
}

/// αᵢyᵢ of each row, and the bias.
type Answer = (Vec<f64>, f64);

impl Problem {
    /// Points in the unit cube on two sides of a wave, with one label in twenty flipped.
    fn new((rows, features, c, gamma): (usize, usize, f64, f64)) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let points = Array2::from_shape_simple_fn((rows, features), || random.f64());
        let classes =
            points.outer_iter().map(|x| ((6.0 * x[0]).sin() + 2.0 * x[1] > 1.0) != (random.f64() < 0.05)).collect();
        Self { points, classes, c, gamma }
    }

    fn gap(&self, (beta, bias): &Answer) -> f64 {
        let (mut norm, mut slack) = (0.0, 0.0);
        for (i, x) in self.points.outer_iter().enumerate() {
            let support = self.points.outer_iter().zip(beta).filter(|term| *term.1 != 0.0);
            let terms = support.map(|(other, beta)| {
                beta * (-self.gamma * x.iter().zip(&other).map(|(a, b)| (a - b).powi(2)).sum::<f64>()).exp()
            });
            let score: f64 = terms.sum();
            norm += beta[i] * score;
            slack += (1.0 - if self.classes[i] { 1.0 } else { -1.0 } * (score + bias)).max(0.0);
        }
        let dual = beta.iter().map(|beta| beta.abs()).sum::<f64>() - norm / 2.0;
        (1.0 - dual / (norm / 2.0 + self.c * slack)).abs()
    }

    /// Milliseconds, the most heap in MB beyond the data's, and the gap.
    fn measure(&self, fit: impl Fn() -> Answer) -> String {
        let (before, start, mut quickest) = (HEAP.current_usage(), Instant::now(), f64::INFINITY);
        HEAP.reset_peak_usage();
        let answer = loop {
            let lap = Instant::now();
            let answer = fit();
            quickest = quickest.min(lap.elapsed().as_secs_f64());
            if start.elapsed().as_secs_f64() > SECONDS {
                break answer;
            }
        };
        let memory = (HEAP.peak_usage() - before) as f64 / f64::from(1 << 20);
        format!("{:.1} | {memory:.1} | {:.0e}", 1e3 * quickest, self.gap(&answer))
    }

    fn zerogap(&self) -> String {
        let data = Dataset::from_rows(self.points.outer_iter().map(|x| x.to_vec()), self.classes.to_vec()).unwrap();
        self.measure(|| {
            let model = Svc::soft_margin(self.c).kernel(Kernel::rbf(self.gamma)).fit(&data).unwrap();
            let (machine, mut beta) = (&model.machines()[0], vec![0.0; data.len()]);
            machine.support().iter().zip(machine.coefficients()).for_each(|(&row, &value)| beta[row] = value);
            (beta, machine.bias())
        })
    }

    fn linfa(&self) -> String {
        let data = linfa::Dataset::new(self.points.clone(), self.classes.clone());
        self.measure(|| {
            // Its kernel is exp(−‖a − b‖² / width).
            let params = linfa_svm::Svm::<f64, bool>::params().pos_neg_weights(self.c, self.c);
            let model = params.gaussian_kernel(1.0 / self.gamma).fit(&data).unwrap();
            (model.alpha, -model.rho)
        })
    }
}

fn main() {
    // `cargo test --benches` runs this too, without `--bench`, and then the smallest set is enough.
    let count = if std::env::args().any(|argument| argument == "--bench") { SETS.len() } else { 1 };
    println!("| rows | features | C | zerogap ms | MB | gap | linfa-svm ms | MB | gap |\n{}|", "|---:".repeat(9));
    for &set in &SETS[..count] {
        let problem = Problem::new(set);
        println!("| {} | {} | {} | {} | {} |", set.0, set.1, set.2, problem.zerogap(), problem.linfa());
    }
}

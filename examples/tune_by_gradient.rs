//! Tunes C and γ by the gradient of a validation loss, and finds mislabelled rows by its gradient in their weights.
//!
//! `cargo run --release --example tune_by_gradient`

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use svm::{Dataset, Kernel, LossGradient, Svc};

const ROWS: usize = 300;
/// The first so many training rows get the wrong label.
const MISLABELLED: usize = 15;
const STEPS: usize = 12;

/// Points of a square, labelled by whether they lie in a disc.
fn disc(seed: u64, mislabelled: usize) -> Result<Dataset> {
    let rng = &mut Rng::with_seed(seed);
    let rows = Vec::from_iter((0..ROWS).map(|_| [2.0 * rng.f64() - 1.0, 2.0 * rng.f64() - 1.0]));
    let labels = rows.iter().enumerate().map(|(i, [x, y])| (x.hypot(*y) < 0.8) != (i < mislabelled));
    Ok(Dataset::from_rows(&rows, labels)?)
}

fn main() -> Result<()> {
    let (training, validation) = (disc(1, MISLABELLED)?, disc(2, 0)?);
    let at =
        |[c, gamma]: [f64; 2]| Svc::squared_hinge(c).kernel(Kernel::rbf(gamma)).loss_gradient(&training, &validation);

    // Steepest descent in the logarithms. A step that fails is halved.
    let (mut point, mut length) = ([0.1, 0.1], 1.0_f64);
    let mut best = at(point)?;
    let first_loss = best.loss();
    println!("{:>8}{:>8}{:>8}", "C", "gamma", "loss");
    for _ in 0..STEPS {
        ensure!(best.holds(), "the loss has a kink at rows {:?}", best.doubtful_rows());
        let slopes = [point[0] * best.c(), point[1] * best.gamma().context("an RBF kernel has a γ")?];
        let trial = [0, 1].map(|k| point[k] * (-length * slopes[k] / slopes[0].hypot(slopes[1])).exp());
        match at(trial)? {
            found if found.loss() < best.loss() => (point, best) = (trial, found),
            _ => length *= 0.5,
        }
        println!("{:>8.3}{:>8.3}{:>8.4}", point[0], point[1], best.loss());
    }
    ensure!(best.loss() < 0.6 * first_loss);

    // The tuned model bends around single rows. A stiffer one cannot, so there a wrong label stands out.
    let found = most_harmful(&at([1.0, 2.0])?).iter().filter(|&&row| row < MISLABELLED).count();
    println!("Of the {MISLABELLED} rows that raise the loss most, {found} are mislabelled.");
    ensure!(3 * found >= 2 * MISLABELLED);
    Ok(())
}

fn most_harmful(gradient: &LossGradient) -> Vec<usize> {
    let mut rows = Vec::from_iter(0..ROWS);
    rows.sort_by(|&a, &b| gradient.weights()[b].total_cmp(&gradient.weights()[a]));
    rows[..MISLABELLED].to_vec()
}

#[test]
fn runs() -> Result<()> {
    main()
}

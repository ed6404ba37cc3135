//! The gradient of a validation loss, against training again.

use fastrand::Rng;
use svm::{Dataset, Kernel, LossGradient, Margin, Scaling, Svc, Task, Trainer, Tube};

/// Rows of a noisy curve, with this many classes or else with numbers. The first ten come twice.
fn data(seed: u64, classes: Option<f64>) -> Dataset {
    let rng = &mut Rng::with_seed(seed);
    let mut row = |k: usize| {
        let x = [2.0 * rng.f64() - 1.0, 2.0 * rng.f64() - 1.0];
        let value = (0.5 + 0.4 * (2.0 * x[0]).sin() + 0.2 * x[1] + 0.3 * (rng.f64() - 0.5)).clamp(0.0, 0.99);
        vec![(x, classes.map_or(value, |classes| (classes * value).floor())); 1 + usize::from(k < 10)]
    };
    let (rows, labels): (Vec<_>, Vec<f64>) = (0..50).flat_map(&mut row).unzip();
    Dataset::from_rows(rows, labels).unwrap()
}

#[test]
fn the_gradient_agrees_with_central_differences() {
    type Case = (fn(f64) -> Task, Option<f64>);
    let tasks: [Case; 6] = [
        (|c| Margin::Soft(c).into(), Some(2.0)),
        (|c| Margin::Soft(c).into(), Some(3.0)),
        (|c| Margin::Squared(c).into(), Some(2.0)),
        (|c| Tube::new(c, 0.05).into(), None),
        (|c| Tube::new(c, 0.0).into(), None),
        (|c| Tube::squared(c, 0.05).into(), None),
    ];
    let kernels: [fn(f64) -> Kernel; 3] = [Kernel::rbf, |gamma| Kernel::polynomial(3, gamma, 1.0), |_| Kernel::Linear];
    for (seed, ((task, classes), kernel)) in
        (0..).zip(tasks.into_iter().flat_map(|task| kernels.map(|kernel| (task, kernel))))
    {
        let (training, validation, rng) = (data(seed, classes), data(seed + 100, classes), &mut Rng::with_seed(!seed));
        let [weights, rates] = [0.5, -0.5].map(|least| Vec::from_iter((0..training.len()).map(|_| least + rng.f64())));
        let at = |[c, gamma, step]: [f64; 3]| -> LossGradient {
            let training =
                training.clone().with_weights(weights.iter().zip(&rates).map(|(weight, rate)| weight + step * rate));
            let trainer = Trainer::new(task(3.0 + c)).kernel(kernel(0.7 + gamma)).scaling(Scaling::None);
            trainer.loss_gradient(&training.unwrap(), &validation).unwrap()
        };
        let gradient = at([0.0; 3]);
        assert!(gradient.holds(), "case {seed}: {:?}", gradient.doubtful_rows());
        let along_rates = gradient.weights().iter().zip(&rates).map(|(slope, rate)| slope * rate).sum();
        for (k, slope) in [gradient.c(), gradient.gamma().unwrap_or(0.0), along_rates].into_iter().enumerate() {
            let [after, before] =
                [1e-6, -1e-6].map(|step| at([0, 1, 2].map(|l| if l == k { step } else { 0.0 })).loss());
            assert!(
                ((after - before) / 2e-6 - slope).abs() < 1e-7,
                "case {seed}, {k}: {slope} and {}",
                (after - before) / 2e-6
            );
        }
    }
}

#[test]
fn the_loss_is_that_of_the_model_with_its_scaling() {
    let (training, validation) = (data(1, None), data(2, None));
    let trainer = Trainer::new(Tube::new(1.0, 0.05)).kernel(Kernel::rbf(0.3)).scaling(Scaling::Standard);
    let gradient = trainer.loss_gradient(&training, &validation).unwrap();
    let predictions = gradient.model().predict(validation.features()).unwrap();
    let errors =
        predictions.numbers().unwrap().iter().zip(validation.labels().numbers().unwrap()).map(|(f, t)| (f - t).powi(2));
    approx::assert_relative_eq!(gradient.loss(), errors.sum::<f64>() / 60.0, max_relative = 1e-4);
}

#[test]
fn a_row_that_is_just_leaving_the_margin_is_named() {
    // The hard margin has α = 2 on the first two rows, and the third lies on it with none.
    let data = Dataset::from_rows([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]], [0, 1, 1]).unwrap();
    let validation = Dataset::from_rows([[0.2, 0.7], [0.9, 0.1]], [0, 1]).unwrap();
    let gradient = Svc::soft_margin(10.0).loss_gradient(&data, &validation).unwrap();
    assert!(!gradient.holds());
    assert_eq!(gradient.doubtful_rows(), [2]);
    // With every α at its cap, the bias is not unique.
    assert!(!Svc::soft_margin(0.01).loss_gradient(&data.subset(&[0, 1]).unwrap(), &validation).unwrap().holds());
}

#[test]
fn other_tasks_and_unknown_classes_are_refused() {
    let (two, three) = (data(1, Some(2.0)), data(2, Some(3.0)));
    let message = |trainer: Svc, validation| trainer.loss_gradient(&two, validation).unwrap_err().to_string();
    assert!(message(Svc::nu(0.5), &two).contains("with a C"));
    assert!(message(Svc::soft_margin(1.0), &three).contains("a class that training lacks"));
}

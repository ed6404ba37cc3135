//! Parameters and weights at the ends of their ranges, in every combination: an error or a sound model, and no panic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fastrand::Rng;
use svm::{Dataset, Features, Folds, Form, Grid, Kernel, Margin, Road, Scaling, Task, Trainer, Tube};

use crate::model_file::round_trip;

const CASES: u64 = 2000;

fn size(rng: &mut Rng) -> f64 {
    let extreme = rng.choice([5e-324, 1e-300, 1e-160, 1e-20, 1e-8, 1e8, 1e20, 1e160, 1e300, f64::MAX]).unwrap();
    if rng.u8(..4) == 0 { extreme } else { 1.0 }
}

/// Small whole numbers make equal rows, empty rows and ties.
fn data(rng: &mut Rng) -> Dataset {
    let (rows, columns, classes) = (rng.usize(2..12), rng.usize(0..7), rng.choice([2, 2, 3]).unwrap());
    let ([feature, label, weight], zeros) = ([(); 3].map(|()| size(rng)), rng.f64());
    let mut entry = |j| (j, if rng.f64() < zeros { 0.0 } else { feature * (f64::from(rng.i8(-2..3)) / 2.0) });
    let entries = Vec::from_iter((0..rows).map(|_| Vec::from_iter((0..columns).map(&mut entry))));
    let labels = (0..rows).map(|i| label * ((i % classes) as f64 - 1.0));
    let data = Dataset::new(Features::from_sparse_rows(columns, entries).unwrap(), labels).unwrap();
    data.with_weights((0..rows).map(|_| rng.choice([0.0, 1.0, 1.0, weight, weight]).unwrap())).unwrap()
}

fn trainer(rng: &mut Rng) -> Trainer {
    let [a, b, gamma] = [(); 3].map(|()| size(rng));
    let margins = [Margin::Hard, Margin::Soft(a), Margin::Soft(a), Margin::Budget(a), Margin::Largest];
    let tasks = margins.map(Task::from).into_iter().chain([Tube::new(a, b / 4.0).into(), Tube::new(a, 0.0).into()]);
    let kernels = [Kernel::Linear, Kernel::Linear, Kernel::rbf(gamma), Kernel::polynomial(rng.u32(1..4), gamma, b)];
    Trainer::new(rng.choice(Vec::from_iter(tasks)).unwrap())
        .kernel(rng.choice(kernels).unwrap())
        .scaling(rng.choice([Scaling::None, Scaling::None, Scaling::Standard, Scaling::Range]).unwrap())
        .road(
            rng.choice([None, None, Some(Road::InteriorPoint), Some(Road::Decomposition), Some(Road::Products)])
                .unwrap(),
        )
        .cache_size(rng.choice([0, 200, 1 << 20, 1 << 20, usize::MAX]).unwrap())
        .time_limit((rng.u8(..20) == 0).then_some(Duration::ZERO))
}

/// Whether training and both forms were certified. They must then agree.
fn exercise(trainer: &Trainer, data: &Dataset) -> bool {
    let _ = trainer.search(data, &Grid::default().c([0.1, 10.0]), Folds::new(2));
    let _ = trainer.problem(data).and_then(|problem| problem.program(Form::GramDual));
    let (trained, compared) = (trainer.train(data), trainer.compare(data));
    let Some(model) = trained.as_ref().ok().and_then(|outcome| outcome.model()) else { return false };
    round_trip(model);
    let (None, Ok(comparison)) = (model.stop(), compared) else { return false };
    approx::assert_relative_eq!(model.gap().primal(), comparison.gap().primal(), epsilon = 0.0, max_relative = 3e-8);
    true
}

#[test]
fn training_ends_where_rounding_leaves_no_digit() {
    let rows = [vec![(0, 0.5), (2, -2.0)], vec![(0, 0.5), (1, 1e31), (2, -2.0)], vec![(1, 1e3)], vec![]];
    let data = Dataset::new(Features::from_sparse_rows(3, rows).unwrap(), [1.0, -1.0, -1.0, 1.0]).unwrap();
    let outcome = Trainer::new(Tube::new(1.0, 0.1)).kernel(Kernel::polynomial(2, 1.0, 1.0)).train(&data).unwrap();
    assert!(outcome.model().unwrap().stop().is_some());
}

#[test]
fn every_combination_ends_in_an_error_or_a_sound_model() {
    let certified = (0..CASES).filter(|&seed| {
        let mut rng = Rng::with_seed(seed);
        let (trainer, data) = (trainer(&mut rng), data(&mut rng));
        catch_unwind(AssertUnwindSafe(|| exercise(&trainer, &data)))
            .unwrap_or_else(|_| panic!("case {seed}: {trainer:?} on {data:?}"))
    });
    assert!(certified.count() as u64 > CASES / 5);
}

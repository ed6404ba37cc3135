//! Training in passes gives the optimum of training in memory, however the rows are cut.

use std::ops::ControlFlow;

use fastrand::Rng;
use svm::{
    Dataset, Features, Kernel, Margin, Model, Multiclass, Outcome, Scaling, StopReason, Summary, Svc, Task, Trainer,
    Tube,
};

/// So little that most rows cannot be held.
const MEMORY: usize = 2 << 20;

/// Rows near a plane with so many classes, or with targets if that is 0. Coarse rows repeat, and many lie on the margin.
fn generated(seed: u64, count: usize, classes: usize, is_coarse: bool) -> Dataset {
    let mut rng = Rng::with_seed(seed);
    let mut entry =
        |j: usize| if is_coarse { f64::from(rng.u8(..3) / 2) } else { rng.f64() * (1 + j) as f64 + j as f64 };
    let rows = Vec::from_iter((0..count).map(|_| Vec::from_iter((0..6).map(&mut entry))));
    let mut scored = Vec::from_iter(rows.into_iter().map(|row| (row[0] - row[1] + row[2] + 2.0 * rng.f64(), row)));
    // Most blocks then have one class.
    scored.sort_by(|a, b| a.0.total_cmp(&b.0));
    let labels = (0..count).map(|i| if classes == 0 { scored[i].0 } else { (i * classes / count) as f64 });
    let data = Dataset::from_rows(scored.iter().map(|row| &row.1), labels).unwrap();
    data.with_weights((0..count).map(|i| if seed.is_multiple_of(2) { 1.0 } else { (i % 4) as f64 })).unwrap()
}

fn uneven_blocks(data: &Dataset) -> Vec<Dataset> {
    let cuts = [0, 3, 3, 40, 45, 45, 99, 100].map(|percent| data.len() * percent / 100);
    cuts.windows(2).map(|cut| data.subset(&Vec::from_iter(cut[0]..cut[1])).unwrap()).collect()
}

#[track_caller]
fn assert_same_optimum(found: &Model, expected: &Model) {
    assert_eq!((found.labels(), found.machines().len()), (expected.labels(), expected.machines().len()));
    for (found, expected) in found.machines().iter().zip(expected.machines()) {
        let (passes, found, expected) = (found.iterations(), found.gap(), expected.gap());
        assert!((found.primal() / expected.primal() - 1.0).abs() <= 1e-8, "{found} beside {expected}");
        assert!(found.dual() <= expected.primal() * (1.0 + 1e-13) && passes <= 40, "{found} in {passes} passes");
    }
}

#[test]
fn every_task_has_the_optimum_of_training_in_memory() {
    let tasks: [(Task, usize); 7] = [
        (Margin::Soft(1.0).into(), 2),
        (Margin::Soft(0.003).into(), 3),
        (Margin::Soft(100.0).into(), 2),
        (Margin::Squared(1.0).into(), 3),
        (Tube::new(1.0, 0.3).into(), 0),
        (Tube::new(0.1, 0.0).into(), 0),
        (Tube::squared(1.0, 0.3).into(), 0),
    ];
    for (seed, (task, classes)) in (0..28).zip(tasks.into_iter().cycle()) {
        let data = generated(seed, 4000, classes, seed % 4 < 2);
        let scaling = if seed % 3 == 0 { Scaling::Standard } else { Scaling::None };
        let multiclass = [Multiclass::OneAgainstOne, Multiclass::OneAgainstRest][seed as usize / 14];
        let trainer = Trainer::new(task).scaling(scaling).multiclass(multiclass);
        let outcome = trainer.in_passes().unwrap().memory_limit(MEMORY).run(&uneven_blocks(&data)).unwrap();
        let model = outcome.optimal().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_same_optimum(&model, &trainer.tolerance(1e-10).fit(&data).unwrap());
    }
}

#[test]
fn an_optimum_with_most_rows_on_the_margin_is_certified() {
    let mut rng = Rng::with_seed(5);
    let rows = Vec::from_iter((0..8000).map(|_| [(); 4].map(|()| rng.f64())));
    // Too few rows of one class for any plane to help, and targets with no noise.
    let mut rare = |share: f64| Dataset::from_rows(&rows, rows.iter().map(|row| rng.f64() < share * (0.5 + row[0])));
    let exact = Dataset::from_rows(&rows, rows.iter().map(|row| 2.0 * row[0] - row[1] + 3.0));
    let soft = Task::from(Margin::Soft(1.0));
    for (task, data) in
        [(soft, rare(0.003)), (soft, rare(0.04)), (soft, rare(0.2)), (Tube::new(1.0, 0.0).into(), exact)]
    {
        let (data, trainer) = (data.unwrap(), Trainer::new(task));
        let model = trainer.in_passes().unwrap().memory_limit(MEMORY).run(&uneven_blocks(&data)).unwrap();
        assert_same_optimum(&model.optimal().unwrap(), &trainer.fit(&data).unwrap());
    }
}

#[test]
fn the_certified_value_is_that_of_the_model_on_all_rows() {
    let data = generated(0, 5000, 2, false);
    let model = Svc::soft_margin(2.0).in_passes().unwrap().memory_limit(MEMORY).run(&uneven_blocks(&data)).unwrap();
    let model = model.optimal().unwrap();
    let predictions = model.evaluate(data.features(), 1).unwrap();
    let margins = predictions.decision_values().enumerate().map(|(i, f)| if i < 2500 { -f[0] } else { f[0] });
    let loss: f64 = margins.map(|margin| (1.0 - margin).max(0.0)).sum();
    let square: f64 = model.machines()[0].plane().unwrap().weights().iter().map(|w| w * w).sum();
    assert!(((0.5 * square + 2.0 * loss) / model.gap().primal() - 1.0).abs() < 1e-12);
}

#[test]
fn classes_are_weighed_as_in_memory() {
    let (data, trainer) =
        (generated(1, 3000, 3, false).subset(&Vec::from_iter(700..3000)).unwrap(), Svc::soft_margin(1.0));
    let passes = trainer.in_passes().unwrap().balanced_classes().class_weight(2.0, 3.0);
    let model = passes.run(&uneven_blocks(&data)).unwrap().optimal().unwrap();
    let weighed = data.with_balanced_classes().with_class_weight(2.0, 3.0).unwrap();
    assert_same_optimum(&model, &trainer.multiclass(Multiclass::OneAgainstOne).fit(&weighed).unwrap());
}

#[test]
fn the_model_does_not_depend_on_the_number_of_threads() {
    let blocks = uneven_blocks(&generated(2, 5000, 2, false));
    let gap = |threads| {
        Svc::soft_margin(1.0).threads(threads).in_passes().unwrap().run(&blocks).unwrap().optimal().unwrap().gap()
    };
    assert_eq!(gap(1), gap(3));
}

#[test]
fn a_block_that_is_lost_counted_twice_or_changed_is_an_error() {
    let blocks = uneven_blocks(&generated(0, 1000, 2, false));
    let changed = blocks[0].clone().with_weights(vec![2.0; blocks[0].len()]).unwrap();
    for instead in [vec![], vec![blocks[0].clone(); 2], vec![changed]] {
        let mut passes = Svc::soft_margin(1.0).in_passes().unwrap();
        assert!(passes.step(&blocks).unwrap());
        let (request, mut sum) = (passes.request().unwrap(), Summary::default());
        instead.iter().chain(&blocks[1..]).for_each(|block| request.add_block(block, &mut sum).unwrap());
        assert!(passes.advance(sum).unwrap_err().to_string().contains("changed"));
    }
}

#[test]
fn a_stop_has_a_true_bracket() {
    let data = generated(0, 5000, 2, false);
    let optimum = Svc::soft_margin(1.0).fit(&data).unwrap().gap().primal();
    let observed = Svc::soft_margin(1.0)
        .observe(|at, _| if at.iteration < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) });
    for (trainer, reason) in
        [(Svc::soft_margin(1.0).max_rounds(3), StopReason::RoundLimit), (observed, StopReason::Interrupted)]
    {
        let outcome = trainer.in_passes().unwrap().memory_limit(MEMORY).run(&uneven_blocks(&data)).unwrap();
        let Outcome::Stopped(model) = outcome else { panic!("{outcome}") };
        assert_eq!(model.stop(), Some(reason));
        assert!(model.gap().dual() < optimum && optimum < model.gap().primal() && model.gap().primal().is_finite());
    }
}

#[test]
fn what_passes_cannot_train_is_refused() {
    for trainer in [Svc::hard_margin(), Svc::nu(0.5), Svc::l1(1.0), Svc::soft_margin(1.0).kernel(Kernel::rbf(1.0))] {
        assert!(trainer.in_passes().unwrap_err().to_string().contains("in passes"));
    }
    let wide =
        |width| Dataset::new(Features::from_sparse_rows(width, [[(0, 1.0)], [(width - 1, 1.0)]]).unwrap(), [0, 1]);
    let refusal = |blocks: Vec<Dataset>| Svc::soft_margin(1.0).in_passes().unwrap().memory_limit(MEMORY).run(&blocks);
    for (blocks, cause) in [
        (vec![wide(8001).unwrap()], "features to train in passes"),
        (vec![wide(2000).unwrap()], "the memory limit"),
        (vec![Dataset::from_rows([[1.0], [2.0]], [1, 1]).unwrap()], "class"),
        (vec![], "no rows"),
    ] {
        let message = refusal(blocks).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[cfg(feature = "files")]
#[test]
fn a_file_that_changes_between_passes_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("monday", "1 1:2\n-1 1:1\n");
    write("tuesday", "1 1:3\n");
    let files = svm::Libsvm::default().files([folder.path()]).unwrap();
    let mut passes = Svc::soft_margin(1.0).in_passes().unwrap();
    assert!(passes.step(&files).unwrap());
    write("tuesday", "1 1:4\n");
    let message = passes.step(&files).unwrap_err().to_string();
    assert!(message.contains("tuesday") && message.contains("changed"), "{message}");
}

#[cfg(feature = "files")]
#[test]
#[ignore = "needs ZEROGAP_DATA"]
fn a9a_has_the_optimum_of_training_in_memory() {
    let folder = std::path::PathBuf::from(std::env::var_os("ZEROGAP_DATA").unwrap());
    let (data, trainer) = (svm::Libsvm::default().open(folder.join("svm/a9a.gz")).unwrap(), Svc::soft_margin(1.0));
    let model = trainer.in_passes().unwrap().run(&uneven_blocks(&data)).unwrap().optimal().unwrap();
    assert_same_optimum(&model, &trainer.fit(&data).unwrap());
}

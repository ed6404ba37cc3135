//! `qp-core`'s general machinery on this crate's problems and data.

use approx::assert_relative_eq;
use fastrand::Rng;
use svm::qp_core::Settings;
use svm::qp_core::duality::Duality;
use svm::{Dataset, Form, Margin, Svc};

#[test]
fn the_generic_dual_of_the_primal_is_the_dual_that_is_built_here() {
    let (mut rng, settings) = (Rng::with_seed(3), Settings::default());
    for round in 0..60 {
        let (count, features, c) = (rng.usize(4..30), rng.usize(1..6), 10f64.powf(3.0 * rng.f64() - 1.5));
        let (margin, apart) = if round % 3 == 0 { (Margin::Hard, 1.2) } else { (Margin::Soft(c), 0.4) };
        let rows: Vec<Vec<f64>> =
            (0..count).map(|i| (0..features).map(|_| rng.f64() + apart * (i % 2) as f64).collect()).collect();
        let data = Dataset::from_rows(rows, (0..count).map(|i| (i % 2) as f64)).unwrap();
        let problem = Svc::new(margin).problem(&data).unwrap();
        let [primal, built] = [Form::Primal, Form::Dual].map(|form| problem.program(form).unwrap());

        let generic = primal.qp().dual().unwrap();
        let [ours, theirs] = [built.qp(), generic.qp()].map(|qp| qp.solve(&settings).unwrap().optimal().unwrap());
        assert_relative_eq!(ours.objective(), theirs.objective(), max_relative = 1e-7);

        // The generic dual's multipliers of the margins are −α. Both α give the same value of the primal's dual function.
        let point = generic.to_primal(&theirs).unwrap();
        let alpha: Vec<f64> = point.row_multipliers.iter().map(|y| -y).collect();
        assert!(problem.judge(&point.x[..features], &alpha).unwrap().gap().relative() < 1e-6);
        let y: Vec<f64> = ours.x()[..count].iter().map(|alpha| -alpha.max(0.0)).collect();
        let mut z = vec![0.0; primal.qp().variable_count()];
        z[features + 1..].iter_mut().zip(&y).for_each(|(z, y)| *z = (-c - y).min(0.0));
        let bound = primal.qp().dual_function(&y, &z, &settings).unwrap().lower_bound();
        assert_relative_eq!(bound, -ours.objective(), max_relative = 1e-7);
    }
}

#[test]
#[cfg(feature = "files")]
#[ignore = "needs the public data"]
fn logistic_regression_on_a5a() {
    use svm::qp_core::ConvexProblem;
    use svm::qp_core::function::{Affine, Convex, Variable, logistic_loss, squared_norm};

    let data = crate::public_kernels::open("a5a");
    let w = Variable::list(0..data.features().columns());
    let margins = data.features().iter().zip(data.labels().numbers().unwrap());
    let loss: Convex =
        margins.map(|(row, y)| logistic_loss(Affine::new(row.entries().map(|(j, x)| (w[j], y * x)), 0.0))).sum();
    let problem = ConvexProblem::builder(w.len()).minimise(loss + 0.5 * squared_norm(&w)).build().unwrap();
    let found = problem.solve(&Settings::default()).unwrap().optimal().unwrap();
    assert_relative_eq!(found.objective(), 2075.7069038, max_relative = 1e-10);
}

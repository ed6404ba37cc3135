//! What the mathematics says of any linear problem, on generated ones.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use fastrand::Rng;
use svm::{Answer, Dataset, Error, Features, Form, Margin, Svc};

#[derive(Clone)]
struct Cloud {
    rows: Vec<Vec<f64>>,
    signs: Vec<f64>,
}

impl Cloud {
    /// Two classes on either side of a plane, with about the share `noise` of the labels swapped.
    fn new(rng: &mut Rng, n: usize, d: usize, noise: f64) -> Self {
        let normal = Vec::from_iter((0..d).map(|_| 0.5 + rng.f64()));
        let mut cloud = Self { rows: Vec::new(), signs: Vec::new() };
        for i in 0..n {
            let mut row = Vec::from_iter((0..d).map(|_| 2.0 * rng.f64() - 1.0));
            let sign = if i < 2 {
                2.0 * i as f64 - 1.0
            } else if rng.f64() < 0.4 {
                1.0
            } else {
                -1.0
            };
            let side = dot(&row, &normal).signum() * sign;
            row.iter_mut().zip(&normal).for_each(|(x, normal)| *x = side * *x + 0.02 * sign * normal);
            cloud.rows.push(row);
            cloud.signs.push(if i >= 2 && rng.f64() < noise { -sign } else { sign });
        }
        cloud
    }

    fn data(&self) -> Dataset {
        let rows = self.rows.iter().map(|row| row.iter().copied().enumerate());
        Dataset::new(Features::from_sparse_rows(self.rows[0].len(), rows).unwrap(), self.signs.iter().copied()).unwrap()
    }

    fn map(&self, mut change: impl FnMut(&mut Vec<f64>)) -> Self {
        let mut changed = self.clone();
        changed.rows.iter_mut().for_each(&mut change);
        changed
    }

    /// Σαᵢyᵢxᵢ.
    fn combination(&self, alpha: &[f64]) -> Vec<f64> {
        let entry = |j: usize| (0..alpha.len()).map(|i| alpha[i] * self.signs[i] * self.rows[i][j]).sum();
        (0..self.rows[0].len()).map(entry).collect()
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn solve(data: &Dataset, margin: Margin) -> Answer {
    Svc::new(margin).problem(data).unwrap().solve(Form::Dual).unwrap()
}

/// Small and screened, wide, with a bias that is not unique, and with every margin.
fn problems() -> Vec<(Cloud, Margin)> {
    let rng = &mut Rng::with_seed(1);
    let balanced = Cloud { signs: [1.0, -1.0].repeat(6), ..Cloud::new(rng, 12, 2, 0.0) };
    vec![
        (Cloud::new(rng, 40, 3, 0.2), Margin::Soft(2.0)),
        (Cloud::new(rng, 900, 5, 0.1), Margin::Soft(0.5)),
        (Cloud::new(rng, 12, 30, 0.2), Margin::Soft(0.1)),
        (balanced, Margin::Soft(1e-3)),
        (Cloud::new(rng, 500, 4, 0.0), Margin::Hard),
        (Cloud::new(rng, 30, 2, 0.0), Margin::Largest),
        (Cloud::new(rng, 50, 3, 0.0), Margin::Budget(5.0)),
    ]
}

#[track_caller]
fn assert_is(answer: &Answer, objective: f64, w: &[f64], [low, high]: [f64; 2]) {
    assert_relative_eq!(answer.gap().primal(), objective, max_relative = 1e-8);
    assert_abs_diff_eq!(answer.weights(), w, epsilon = 1e-7);
    assert_relative_eq!(answer.bias_interval().lower(), low, epsilon = 1e-7, max_relative = 1e-7);
    assert_relative_eq!(answer.bias_interval().upper(), high, epsilon = 1e-7, max_relative = 1e-7);
}

fn ends(answer: &Answer) -> [f64; 2] {
    [answer.bias_interval().lower(), answer.bias_interval().upper()]
}

#[track_caller]
fn assert_same(answer: &Answer, other: &Answer) {
    assert_is(answer, other.gap().primal(), other.weights(), ends(other));
}

#[test]
fn a_shift_moves_only_the_bias() {
    let mut widest: f64 = 0.0;
    for (cloud, margin) in problems() {
        let before = solve(&cloud.data(), margin);
        widest = widest.max(ends(&before)[1] - ends(&before)[0]);
        for size in [3.0, 1e4] {
            let shift = Vec::from_iter((0..cloud.rows[0].len()).map(|j| size * (j as f64 - 0.5)));
            let moved = cloud.map(|row| row.iter_mut().zip(&shift).for_each(|(x, shift)| *x += shift));
            let (w, after) = (before.weights(), solve(&moved.data(), margin));
            assert_is(&after, before.gap().primal(), w, ends(&before).map(|b| b - dot(w, &shift)));
        }
    }
    assert!(widest > 1.0);
}

#[test]
fn a_rotation_turns_only_w() {
    let rotate = |x: &mut Vec<f64>| {
        for j in 1..x.len() {
            let (sin, cos) = (j as f64).sin_cos();
            (x[j - 1], x[j]) = (cos * x[j - 1] - sin * x[j], sin * x[j - 1] + cos * x[j]);
        }
    };
    for (cloud, margin) in problems() {
        let before = solve(&cloud.data(), margin);
        let mut w = before.weights().to_vec();
        rotate(&mut w);
        assert_is(&solve(&cloud.map(rotate).data(), margin), before.gap().primal(), &w, ends(&before));
    }
}

#[test]
fn the_order_of_the_rows_changes_nothing() {
    for (cloud, margin) in problems() {
        let mut order = Vec::from_iter(0..cloud.rows.len());
        Rng::with_seed(2).shuffle(&mut order);
        assert_same(&solve(&cloud.data().subset(&order).unwrap(), margin), &solve(&cloud.data(), margin));
    }
}

#[test]
fn swapped_labels_negate_the_plane() {
    for (mut cloud, margin) in problems() {
        let before = solve(&cloud.data(), margin);
        cloud.signs.iter_mut().for_each(|sign| *sign = -*sign);
        let (w, [low, high]) = (Vec::from_iter(before.weights().iter().map(|w| -w)), ends(&before));
        assert_is(&solve(&cloud.data(), margin), before.gap().primal(), &w, [-high, -low]);
    }
}

#[test]
fn a_weight_is_a_number_of_copies() {
    for (cloud, margin) in problems() {
        let copies = Vec::from_iter((0..cloud.rows.len()).map(|i| (i + 1) % 3));
        let weighted = cloud.data().with_weights(copies.iter().map(|&count| count as f64)).unwrap();
        let repeated = Vec::from_iter(copies.iter().enumerate().flat_map(|(i, &count)| vec![i; count]));
        let answer = solve(&weighted, margin);
        assert_same(&answer, &solve(&cloud.data().subset(&repeated).unwrap(), margin));
        assert!(answer.support_vectors().iter().all(|vector| copies[vector.row] > 0));

        let positives_twice = (0..cloud.rows.len()).flat_map(|i| vec![i; 1 + usize::from(cloud.signs[i] > 0.0)]);
        let doubled = cloud.data().subset(&Vec::from_iter(positives_twice)).unwrap();
        assert_same(&solve(&cloud.data().with_class_weight(1, 2.0).unwrap(), margin), &solve(&doubled, margin));
    }
}

#[test]
fn a_budgets_multiplier_is_the_price_of_the_same_plane() {
    let data = Cloud::new(&mut Rng::with_seed(3), 80, 3, 0.1).data();
    let priced = solve(&data, Margin::Soft(0.2));
    let budgeted = solve(&data, Margin::Budget(priced.slacks().iter().sum()));
    assert_abs_diff_eq!(budgeted.weights(), priced.weights(), epsilon = 1e-8);
    let again = solve(&data, Margin::Soft(budgeted.c().unwrap()));
    assert_abs_diff_eq!(again.weights(), priced.weights(), epsilon = 1e-8);

    let Err(Error::BudgetTooSmall(proof)) = Svc::new(Margin::Budget(1.0)).compare(&data) else { panic!() };
    solve(&data, Margin::Budget(1.0001 * proof.least_budget()));
    let short = Svc::new(Margin::Budget(0.9999 * proof.least_budget())).compare(&data);
    assert!(matches!(short, Err(Error::BudgetTooSmall(_))));
}

#[test]
fn screening_and_threads_change_nothing() {
    let data = Cloud::new(&mut Rng::with_seed(4), 40_000, 14, 0.05).data();
    let problem = |threads| Svc::soft_margin(1.0).threads(threads).problem(&data).unwrap();
    let [one, two] = [1, 2].map(|threads| problem(threads).solve(Form::Dual).unwrap());
    assert_eq!(one.model(), two.model());
    assert_same(&problem(1).screening(false).solve(Form::Primal).unwrap(), &one);
}

/// Data of the kinds that are hard on solvers: unscaled, whole numbers with ties, sparse, repeated, or dependent.
fn awkward(seed: u64) -> (Cloud, Margin) {
    let rng = &mut Rng::with_seed(seed);
    let (n, d) = ([3, 8, 25, 90, 700][rng.usize(..5)], [1, 2, 5, 12, 40][rng.usize(..5)]);
    let noise = [0.0, 0.0, 0.05, 0.5][rng.usize(..4)];
    let cloud = Cloud::new(rng, n, d, noise);
    let (mut unit, scales) = (1.0, Vec::from_iter((0..d).map(|_| 10_f64.powf(4.0 * rng.f64() - 2.0))));
    let cloud = match rng.usize(..7) {
        0 => cloud.map(|row| row.iter_mut().zip(&scales).for_each(|(x, scale)| *x *= scale)),
        1 => cloud.map(|row| row.iter_mut().for_each(|x| *x = (2.0 * *x).round())),
        2 => cloud.map(|row| row.iter_mut().for_each(|x| *x = f64::from(*x > 0.6))),
        3 => cloud.map(|row| row.extend([row[0], 1.0, 0.0])),
        4 => cloud.map(|row| row.iter_mut().for_each(|x| *x += 30.0)),
        5 => {
            unit = 10_f64.powi(rng.i32(-9..=9));
            cloud.map(|row| row.iter_mut().for_each(|x| *x *= unit))
        }
        _ => cloud,
    };
    let margin = match rng.usize(..6) {
        0 => Margin::Hard,
        1 => Margin::Largest,
        2 => Margin::Budget(rng.f64() * 0.8 * n as f64),
        _ => Margin::Soft(10_f64.powf(8.0 * rng.f64() - 4.0) / (unit * unit)),
    };
    (cloud, margin)
}

/// Recomputes the outcome's evidence from the numbers alone.
fn verify(cloud: &Cloud, margin: Margin) -> Result<(), String> {
    let size = cloud.rows.iter().flatten().fold(0.0, |size: f64, x| size.max(x.abs()));
    let balances = |alpha: &[f64], tolerance: f64| {
        let total: f64 = alpha.iter().sum();
        let cancels = cloud.combination(alpha).iter().all(|entry| entry.abs() <= tolerance * size * total);
        alpha.iter().all(|&alpha| alpha >= 0.0) && dot(alpha, &cloud.signs).abs() < 1e-12 * total && cancels
    };
    let holds = match Svc::new(margin).compare(&cloud.data()) {
        Err(Error::NotSeparable(proof)) => {
            balances(proof.alpha(), 1e-12) && proof.rows().len() <= cloud.rows[0].len() + 2
        }
        Err(Error::BudgetTooSmall(proof)) => {
            let total = proof.alpha().iter().sum::<f64>();
            balances(proof.alpha(), 2e-8)
                && proof.alpha().iter().all(|&alpha| alpha <= 1.0)
                && matches!(margin, Margin::Budget(b) if b < total)
        }
        Err(Error::DualityGap(comparison)) => return Err(comparison.to_string()),
        Err(failure) => return Err(failure.to_string()),
        Ok(comparison) => {
            [comparison.primal(), comparison.dual()].into_iter().all(|answer| is_exact(cloud, margin, answer))
        }
    };
    if holds { Ok(()) } else { Err("the evidence does not hold".into()) }
}

fn is_exact(cloud: &Cloud, margin: Margin, answer: &Answer) -> bool {
    let (w, alpha, c) = (answer.weights(), answer.alpha(), answer.c().unwrap_or(f64::INFINITY));
    let level = if margin == Margin::Largest { answer.gap().primal() } else { 1.0 };
    let margins =
        Vec::from_iter(cloud.rows.iter().zip(&cloud.signs).map(|(x, y)| y * (dot(w, x) + answer.bias()) / level));
    let exact = margins
        .iter()
        .zip(alpha)
        .all(|(&m, &alpha)| (m < 1.0 + 1e-7 || alpha == 0.0) && (m > 1.0 - 1e-7 || alpha == c));
    let Margin::Soft(c) = margin else { return exact };
    let (v, slack) = (cloud.combination(alpha), margins.iter().map(|m| (1.0 - m).max(0.0)).sum::<f64>());
    exact && (1.0 - (alpha.iter().sum::<f64>() - dot(&v, &v) / 2.0) / (dot(w, w) / 2.0 + c * slack)).abs() < 2e-8
}

#[test]
fn awkward_problems_end_in_a_proof_with_exact_support_vectors() {
    for seed in 0..400 {
        let (cloud, margin) = awkward(seed);
        verify(&cloud, margin).unwrap_or_else(|cause| panic!("seed {seed}: {cause}"));
    }
}

//! Generated QPs. Each is seeded, and has an optimum.

use fastrand::Rng;
use qp_core::faer::Mat;
use qp_core::{Error, Matrix, Qp};

use crate::masses::Masses;

const INFINITY: f64 = f64::INFINITY;

type Made = Result<Qp<'static>, Error>;
type Family = fn(usize) -> Made;
type Entries = Vec<(usize, usize, f64)>;

/// Each family's name, its maker and its sizes.
pub const FAMILIES: [(&str, Family, [usize; 3]); 6] = [
    ("dense", dense, [10, 100, 1000]),
    ("portfolio", portfolio, [100, 1000, 10_000]),
    ("lasso", lasso, [10, 50, 250]),
    ("svm", svm, [10, 50, 250]),
    ("redundant", redundant, [400, 4000, 40_000]),
    ("control", control, [3, 6, 24]),
];
pub const HORIZON: usize = 30;

fn signed(rng: &mut Rng) -> f64 {
    2.0 * rng.f64() - 1.0
}

fn numbers(rng: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| signed(rng)).collect()
}

/// A matrix in which each entry is present with this probability.
fn scattered(rng: &mut Rng, rows: usize, columns: usize, share: f64) -> Entries {
    let places = (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j)));
    let present: Vec<_> = places.filter(|_| rng.f64() < share).collect();
    present.into_iter().map(|(i, j)| (i, j, signed(rng))).collect()
}

/// A dense definite P, n/5 dense equalities, n/2 dense inequalities, and a box.
pub fn dense(n: usize) -> Made {
    let rng = &mut Rng::with_seed(1);
    let root = Mat::from_fn(n, n, |_, _| signed(rng) / (n as f64).sqrt());
    let square = root.transpose() * &root;
    let p = Mat::from_fn(n, n, |i, j| square[(i.min(j), i.max(j))] + if i == j { 0.01 } else { 0.0 });
    let [a, g] = [n / 5, n / 2].map(|rows| Mat::from_fn(rows, n, |_, _| signed(rng)));
    let inside = Mat::from_fn(n, 1, |_, _| 0.5 * signed(rng));
    let b: Vec<_> = (&a * &inside).col(0).iter().copied().collect();
    let h: Vec<_> = (&g * &inside).col(0).iter().map(|value| value + rng.f64()).collect();
    let qp = Qp::builder(n).quadratic(p).linear(numbers(rng, n)).equalities(a, b).inequalities(g, h);
    qp.bounds(vec![-1.0; n], vec![1.0; n]).build()
}

/// Long-only shares x under a factor model: min xᵀDx + ‖y‖² − μᵀx with y = Fᵀx and Σx = 1. One factor to 100 assets.
pub fn portfolio(assets: usize) -> Made {
    let (rng, factors) = (&mut Rng::with_seed(2), assets.div_ceil(100));
    let n = assets + factors;
    let mut rows = scattered(rng, factors, assets, 0.5);
    rows.extend((0..factors).map(|k| (k, assets + k, -1.0)).chain((0..assets).map(|j| (factors, j, 1.0))));
    let risks = (0..n).map(|j| if j < assets { 2.0 * rng.f64() * (factors as f64).sqrt() } else { 2.0 });
    Qp::builder(n)
        .quadratic(Matrix::diagonal(risks.collect::<Vec<_>>()))
        .linear([numbers(rng, assets), vec![0.0; factors]].concat())
        .equalities(Matrix::from_triplets(factors + 1, n, &rows)?, [vec![0.0; factors], vec![1.0]].concat())
        .bounds([vec![0.0; assets], vec![-INFINITY; factors]].concat(), vec![INFINITY; n])
        .build()
}

/// min ½‖r‖² + λΣ(u + v) with r = A(u − v) − b and u, v ≥ 0. Twenty observations to a feature.
pub fn lasso(features: usize) -> Made {
    let (rng, rows) = (&mut Rng::with_seed(3), 20 * features);
    let a = scattered(rng, rows, features, 0.15);
    let truth: Vec<_> = (0..features).map(|j| if j % 2 == 0 { signed(rng) } else { 0.0 }).collect();
    let (mut b, mut slopes) = (numbers(rng, rows), vec![0.0; features]);
    a.iter().for_each(|&(i, j, a)| b[i] += a * truth[j]);
    a.iter().for_each(|&(i, j, a)| slopes[j] += a * b[i]);
    let price = 0.2 * slopes.iter().fold(0.0, |most: f64, slope| most.max(slope.abs()));
    let signs = a.iter().flat_map(|&(i, j, a)| [(i, j, a), (i, features + j, -a)]);
    let entries: Entries = signs.chain((0..rows).map(|i| (i, 2 * features + i, -1.0))).collect();
    let (n, each) =
        (2 * features + rows, |weight, residual| [vec![weight; 2 * features], vec![residual; rows]].concat());
    Qp::builder(n)
        .quadratic(Matrix::diagonal(each(0.0, 1.0)))
        .linear(each(price, 0.0))
        .equalities(Matrix::from_triplets(rows, n, &entries)?, b)
        .bounds(each(0.0, -INFINITY), vec![INFINITY; n])
        .build()
}

/// The soft margin's primal as a plain sparse QP, over (w, b, ξ). Twenty noisy rows to a feature.
pub fn svm(features: usize) -> Made {
    let (rng, rows) = (&mut Rng::with_seed(4), 20 * features);
    let (x, normal) = (scattered(rng, rows, features, 0.15), numbers(rng, features));
    let mut scores = numbers(rng, rows);
    x.iter().for_each(|&(i, j, x)| scores[i] += x * normal[j]);
    let label = |i: usize| scores[i].signum();
    let mut entries: Entries = x.iter().map(|&(i, j, x)| (i, j, label(i) * x)).collect();
    entries.extend((0..rows).flat_map(|i| [(i, features, label(i)), (i, features + 1 + i, 1.0)]));
    let (n, each) = (features + 1 + rows, |w, b, slack| [vec![w; features], vec![b], vec![slack; rows]].concat());
    Qp::builder(n)
        .quadratic(Matrix::diagonal(each(1.0, 0.0, 0.0)))
        .linear(each(0.0, 0.0, 1.0))
        .ranges(Matrix::from_triplets(rows, n, &entries)?, vec![1.0; rows], vec![INFINITY; rows])
        .bounds(each(-INFINITY, -INFINITY, 0.0), vec![INFINITY; n])
        .build()
}

/// A packing LP as a modelling tool writes it. Rows fix half the variables and tie others in pairs, and each capacity
/// is stated twice, in different units.
pub fn redundant(n: usize) -> Made {
    let (rng, mut entries, mut sides) = (&mut Rng::with_seed(5), Entries::new(), Vec::new());
    let mut add = |row: &[(usize, f64)], lower: f64, upper: f64| {
        entries.extend(row.iter().map(|&(j, a)| (sides.len(), j, a)));
        sides.push((lower, upper));
    };
    for j in (0..n - 3).step_by(4) {
        add(&[(j, 1.0)], 0.1, 0.1);
        add(&[(j + 1, 2.0)], 0.1, 0.1);
        add(&[(j + 2, 1.0), (j + 3, -0.5 - rng.f64())], 0.0, 0.0);
        let row: Vec<_> = (0..5).map(|_| ((j + rng.usize(..40)) % n, 0.1 + rng.f64())).collect();
        add(&row, -INFINITY, 2.0 + rng.f64());
        add(&row.iter().map(|&(j, a)| (j, 60.0 * a)).collect::<Vec<_>>(), -INFINITY, 150.0);
    }
    let (lower, upper): (Vec<_>, Vec<_>) = sides.into_iter().unzip();
    Qp::builder(n)
        .linear((0..n).map(|_| -rng.f64()).collect::<Vec<_>>())
        .ranges(Matrix::from_triplets(lower.len(), n, &entries)?, lower, upper)
        .bounds(vec![0.0; n], vec![10.0; n])
        .build()
}

/// Model predictive control of a chain of masses.
pub fn control(count: usize) -> Made {
    let masses = Masses { count, horizon: HORIZON };
    masses.problem(&masses.first_state())
}

//! Derivatives of sparse QPs in small whole numbers, which are full of singletons, ties and redundant rows. The ranks of
//! their matrices say what must be flagged.

use fastrand::Rng;
use qp_core::derivative::{Cause, Change};
use qp_core::faer::{Col, Mat};
use qp_core::{Matrix, Method, Qp, Settings};

/// An optimum at x = 0 with strict complementarity. The first rows of `normals` are the bounds.
struct Planted {
    qp: Qp<'static>,
    p: Mat<f64>,
    normals: Mat<f64>,
    is_active: Vec<bool>,
}

fn whole(rng: &mut Rng) -> f64 {
    f64::from(rng.i32(1..4)) * if rng.bool() { 1.0 } else { -1.0 }
}

fn scattered(rng: &mut Rng, height: usize, width: usize, most: usize) -> Mat<f64> {
    let mut matrix = Mat::zeros(height, width);
    for i in 0..height {
        (0..rng.usize(1..=most)).for_each(|_| matrix[(i, rng.usize(..width))] = whole(rng));
    }
    matrix
}

fn stored(matrix: Mat<f64>, is_sparse: bool) -> Matrix<'static> {
    let places = (0..matrix.ncols()).flat_map(|j| (0..matrix.nrows()).map(move |i| (i, j)));
    let entries = Vec::from_iter(places.map(|(i, j)| (i, j, matrix[(i, j)])).filter(|entry| entry.2 != 0.0));
    if is_sparse { Matrix::from_triplets(matrix.nrows(), matrix.ncols(), &entries).unwrap() } else { matrix.into() }
}

fn plant(rng: &mut Rng) -> Planted {
    let (n, [of_p, m]) = (rng.usize(2..14), [rng.usize(..24), rng.usize(2..24)]);
    let (root, a) = (scattered(rng, of_p, n, 2), scattered(rng, m, n, 3));
    let p = root.transpose() * &root;
    let normals = Mat::from_fn(n + m, n, |k, j| k.checked_sub(n).map_or(f64::from(k == j), |i| a[(i, j)]));
    let share = rng.f64();
    let is_active = Vec::from_iter((0..n + m).map(|k| rng.f64() < if k < n { 0.2 } else { share }));
    let multipliers = Col::from_fn(n + m, |k| f64::from(is_active[k]) * whole(rng));
    let side = |k: usize| match multipliers[k] {
        0.0 => (-1.0, 1.0),
        _ if rng.bool() => (0.0, 0.0),
        ..0.0 => (0.0, f64::INFINITY),
        _ => (f64::NEG_INFINITY, 0.0),
    };
    let (lower, upper): (Vec<_>, Vec<_>) = (0..n + m).map(side).unzip();
    let costs = Vec::from_iter((normals.transpose() * multipliers).iter().map(|slope| -slope));
    let mut qp = Qp::builder(n).quadratic(stored(p.clone(), rng.bool())).linear(costs).bounds(&lower[..n], &upper[..n]);
    for rows in [n..n + m / 2, n + m / 2..n + m] {
        let block = stored(normals.subrows(rows.start, rows.len()).to_owned(), rng.bool());
        qp = qp.ranges(block, &lower[rows.clone()], &upper[rows]);
    }
    Planted { qp: qp.build().unwrap(), p, normals, is_active }
}

/// By Gaussian elimination, whose rounding is far below any pivot of such a matrix.
fn rank(mut rows: Vec<Vec<f64>>) -> usize {
    let before = rows.len();
    for j in 0..rows.first().map_or(0, Vec::len) {
        let largest = (0..rows.len()).max_by(|&a, &b| rows[a][j].abs().total_cmp(&rows[b][j].abs()));
        let Some(pivot) = largest.filter(|&i| rows[i][j].abs() > 1e-10).map(|i| rows.swap_remove(i)) else { continue };
        for row in &mut rows {
            let factor = row[j] / pivot[j];
            row.iter_mut().zip(&pivot).for_each(|(entry, pivot)| *entry -= factor * pivot);
        }
    }
    before - rows.len()
}

#[test]
fn sparse_derivatives_solve_the_linearised_conditions_and_are_flagged_as_the_ranks_say() {
    let mut counts = [0; 3];
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let (Planted { qp, p, normals, is_active }, method) = (plant(rng), [Method::Automatic, Method::InteriorPoint]);
        let (n, settings) = (p.ncols(), Settings::default().method(method[rng.usize(..2)]));
        let mut derivative = qp.derivative(&qp.solve(&settings).unwrap().optimal().unwrap(), &settings).unwrap();
        let row = |matrix: &Mat<f64>, i: usize| Vec::from_iter(matrix.row(i).iter().copied());
        let active = Vec::from_iter((0..is_active.len()).filter(|&k| is_active[k]).map(|k| row(&normals, k)));
        let is_unique = rank((0..n).map(|i| row(&p, i)).chain(active.clone()).collect()) == n;
        assert_eq!(derivative.holds(), is_unique, "seed {seed}: {derivative:?}");
        if !is_unique {
            counts[0] += 1;
            continue;
        }
        let is_redundant = rank(active.clone()) < active.len();
        let causes = Vec::from_iter(derivative.doubts().iter().map(|doubt| doubt.cause()));
        assert_eq!(causes, Vec::from_iter(is_redundant.then_some(Cause::Redundant)), "seed {seed}");
        counts[1 + usize::from(is_redundant)] += 1;

        // The sides follow some move of x, so that redundant ones stay together.
        let [costs, shift] = [(); 2].map(|()| Col::from_fn(n, |_| whole(rng)));
        let sides = Vec::from_iter((&normals * shift).iter().copied());
        let change = Change::default().linear(Vec::from_iter(costs.iter().copied()));
        let change = change.bounds(&sides[..n], &sides[..n]).row_sides(&sides[n..], &sides[n..]);
        let forward = derivative.forward(&change).unwrap();
        let dy = Col::from_iter([forward.bound_multipliers(), forward.row_multipliers()].concat());
        let dx = Col::from_fn(n, |j| forward.x()[j]);
        let (slopes, values) = (&p * &dx + normals.transpose() * &dy + costs, &normals * &dx);
        let misses = (0..sides.len()).map(|k| if is_active[k] { values[k] - sides[k] } else { dy[k] });
        let error = slopes.iter().copied().chain(misses).fold(0.0, |error, miss| miss.abs().max(error));
        assert!(forward.holds() && error <= 1e-11 * dy.norm_max().max(1.0), "seed {seed}: {error:e}, {forward:?}");
    }
    assert!(counts.iter().all(|&count| count >= 100), "{counts:?}");
}

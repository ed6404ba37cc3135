//! Matrix inequalities and the functions of a matrix, as they are stated.

#![expect(clippy::disallowed_methods, reason = "faer's own decompositions are the reference")]

use approx::assert_abs_diff_eq;
use fastrand::Rng;
use qp_core::duality::Duality;
use qp_core::faer::{Mat, Side, mat};
use qp_core::function::{
    Affine, AffineMatrix, Convex, Function, SymmetricVariable, Variable, exp, lambda_max, neg_log_det, nuclear_norm,
    spectral_norm, squared_norm, variables,
};
use qp_core::{BackEnd, Cone, ConvexProblem, ConvexProblemBuilder, Error, Outcome, Settings, Solution, Tolerance};

fn optimum(builder: ConvexProblemBuilder<'_>) -> Solution {
    let problem = builder.build().unwrap();
    let found = problem.solve(&Settings::default()).unwrap().optimal().unwrap();
    let again = problem.certify(found.x(), found.row_multipliers(), found.bound_multipliers(), Tolerance::default());
    assert!(again.unwrap().holds());
    found
}

fn random(rows: usize, columns: usize, rng: &mut Rng) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| 2.0 * rng.f64() - 1.0)
}

fn random_symmetric(order: usize, rng: &mut Rng) -> Mat<f64> {
    let half = random(order, order, rng);
    &half + half.transpose()
}

fn eigenvalues(matrix: &Mat<f64>) -> Vec<f64> {
    matrix.self_adjoint_eigenvalues(Side::Lower).unwrap()
}

/// The matrix with each eigenvalue replaced.
fn mapped(matrix: &Mat<f64>, change: impl Fn(f64) -> f64) -> Mat<f64> {
    let parts = matrix.self_adjoint_eigen(Side::Lower).unwrap();
    let (u, n) = (parts.U(), matrix.nrows());
    Mat::from_fn(n, n, |i, j| (0..n).map(|k| u[(i, k)] * change(parts.S()[k]) * u[(j, k)]).sum())
}

#[test]
fn a_program_and_its_dual_are_each_others_multipliers_in_every_back_end() {
    let (rng, order, count) = (&mut Rng::with_seed(1), 9, 12);
    // Some constraints are dense, and some have a single pair of entries. The identity is feasible for both problems.
    let single = |k: usize| Mat::from_fn(order, order, |i, j| f64::from(i + j == k && i.abs_diff(j) < 2));
    let a = Vec::from_iter((0..count).map(|k| if k % 3 == 0 { random_symmetric(order, rng) } else { single(k) }));
    let c = mapped(&random_symmetric(order, rng), |value| 1.0 + value.abs());
    let c = &c + c.transpose();
    let b = Vec::from_iter(a.iter().map(|a| a.diagonal().column_vector().sum()));

    let (x, y) = (SymmetricVariable::new(0, order), Variable::list(0..count));
    let primal = ConvexProblem::builder(x.end()).minimise(AffineMatrix::from(&c).inner(x)).semidefinite(x);
    let primal = a.iter().zip(&b).fold(primal, |primal, (a, &b)| primal.equal_to(AffineMatrix::from(a).inner(x), b));
    let slack = a.iter().zip(&y).fold(AffineMatrix::from(&c), |slack, (a, &y)| slack - y * AffineMatrix::from(a));
    let dual = ConvexProblem::builder(count).maximise(qp_core::function::dot(&b, &y)).semidefinite(&slack);
    for back_end in [BackEnd::Dense, BackEnd::Sparse] {
        let settings = Settings::default().back_end(back_end);
        let [primal, dual] =
            [&primal, &dual].map(|one| one.clone().build().unwrap().solve(&settings).unwrap().optimal().unwrap());
        assert_abs_diff_eq!(primal.objective(), dual.objective(), epsilon = 1e-7 * dual.objective().abs());
        assert!((x.value(primal.x()) - dual.matrix_multiplier(0).unwrap()).norm_max() < 1e-3);
        assert!((slack.value(dual.x()) - primal.matrix_multiplier(0).unwrap()).norm_max() < 1e-3);
        assert!(primal.matrix_multiplier(1).is_none() && dual.matrix_multiplier(1).is_none());
    }
}

#[test]
fn the_nearest_semidefinite_matrix_drops_the_negative_eigenvalues() {
    let (c, x) = (random_symmetric(12, &mut Rng::with_seed(2)), SymmetricVariable::new(0, 12));
    let found =
        optimum(ConvexProblem::builder(x.end()).minimise(0.5 * squared_norm((x - &c).entries())).semidefinite(x));
    assert!((x.value(found.x()) - mapped(&c, |value| value.max(0.0))).norm_max() < 1e-4);
    assert!((found.matrix_multiplier(0).unwrap() - mapped(&c, |value| (-value).max(0.0))).norm_max() < 1e-4);
}

#[test]
fn each_function_of_a_fixed_matrix_has_its_value() {
    let rng = &mut Rng::with_seed(3);
    let (wide, symmetric) = (random(3, 5, rng), mapped(&random_symmetric(4, rng), |value| 0.1 + value.abs()));
    let (singular, values) = (wide.singular_values().unwrap(), eigenvalues(&symmetric));
    let (a, m) = (AffineMatrix::variables(0, 3, 5), SymmetricVariable::new(0, 4));
    let cases: [(Convex, AffineMatrix, f64); 4] = [
        (lambda_max(m), m - &symmetric, values[3]),
        (neg_log_det(m), m - &symmetric, -values.iter().map(|value| value.ln()).sum::<f64>()),
        (spectral_norm(&a), &a - &wide, singular[0]),
        (nuclear_norm(&a), &a - &wide, singular.iter().sum()),
    ];
    for (function, difference, expected) in cases {
        let builder = ConvexProblem::builder(15).minimise(function.clone());
        let (rows, columns) = difference.shape();
        let entries =
            (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))).filter(|(i, j)| rows != columns || j <= i);
        let found = optimum(entries.fold(builder, |builder, at| builder.equal_to(&difference[at], 0.0)));
        assert_abs_diff_eq!(found.objective(), expected, epsilon = 1e-7);
        assert_abs_diff_eq!(function.value(found.x()), expected, epsilon = 1e-9);
    }
}

#[test]
fn the_nuclear_norm_shrinks_the_singular_values() {
    let (c, x) = (random(5, 4, &mut Rng::with_seed(4)), AffineMatrix::variables(0, 5, 4));
    let found =
        optimum(ConvexProblem::builder(20).minimise(0.5 * squared_norm((&x - &c).entries()) + nuclear_norm(&x)));
    for (before, after) in c.singular_values().unwrap().into_iter().zip(x.value(found.x()).singular_values().unwrap()) {
        assert_abs_diff_eq!(after, (before - 1.0).max(0.0), epsilon = 1e-4);
    }
}

#[test]
fn a_matrix_inequality_stands_beside_every_other_kind_of_row() {
    // xy ≥ 1 and eˣ ≤ 2 leave y ≥ 1/ln 2.
    let [x, y, t] = variables();
    let builder = ConvexProblem::builder(3)
        .minimise(t)
        .semidefinite([[x.into(), Affine::from(1.0)], [1.0.into(), y.into()]])
        .at_most(exp(x), 2.0)
        .cone(Cone::SecondOrder, [t, x, y]);
    let found = optimum(builder.clone());
    assert_abs_diff_eq!(found.objective(), 2_f64.ln().hypot(2_f64.ln().recip()), epsilon = 1e-7);
    builder.build().unwrap().check_strong_duality(&found, &Settings::default()).unwrap();
}

#[test]
fn an_unstable_system_has_a_proof_that_it_has_no_lyapunov_function() {
    let (a, p) = (AffineMatrix::from([[0.5, 1.0], [0.0, -1.0]]), SymmetricVariable::new(0, 2));
    let builder = ConvexProblem::builder(p.end()).semidefinite(p - AffineMatrix::identity(2));
    let problem = builder.semidefinite(-(a.transpose() * p + p * &a) - AffineMatrix::identity(2)).build().unwrap();
    let Outcome::Infeasible(proof) = problem.solve(&Settings::default()).unwrap() else { panic!("not infeasible") };
    // The two weights cancel in P exactly if Z₀ = AZ₁ + Z₁Aᵀ.
    let ([first, second], a) = ([0, 1].map(|block| proof.matrix_multiplier(block).unwrap()), a.value(&[]));
    assert!((&first - &a * &second - &second * a.transpose()).norm_max() < 1e-12 * first.norm_max());
    assert!([first, second].iter().all(|z| eigenvalues(z)[0] >= -1e-14 * z.norm_max()));
}

#[test]
fn a_proof_of_instability_is_found_where_its_matrices_must_be_singular() {
    for seed in 0..8 {
        let a = random(5, 5, &mut Rng::with_seed(seed))
            + mat![[3.0], [0.0], [0.0], [0.0], [0.0]] * Mat::<f64>::identity(1, 5);
        let (a, p, identity) = (AffineMatrix::from(&a), SymmetricVariable::new(0, 5), AffineMatrix::identity(5));
        let builder = ConvexProblem::builder(p.end()).semidefinite(p - &identity);
        let problem = builder.semidefinite(-(a.transpose() * p + p * &a) - &identity).build().unwrap();
        let outcome = problem.solve(&Settings::default()).unwrap();
        assert!(matches!(outcome, Outcome::Infeasible(_)), "seed {seed}: {outcome}");
    }
}

#[test]
fn a_ray_stays_in_the_cone() {
    let x = SymmetricVariable::new(0, 2);
    let builder = ConvexProblem::builder(3).minimise(x.trace() - 3.0 * x.at(0, 1)).semidefinite(x);
    let Outcome::Unbounded(proof) = builder.build().unwrap().solve(&Settings::default()).unwrap() else { panic!() };
    let ray = x.value(proof.ray());
    assert!(eigenvalues(&ray)[0] >= -1e-14 * ray.norm_max() && ray[(0, 0)] + ray[(1, 1)] < 3.0 * ray[(0, 1)]);
}

#[test]
fn programs_with_no_proof_get_no_claim() {
    let ([x, y], constant) = (variables(), Affine::from);
    let builder = || ConvexProblem::builder(2).minimise(x);
    let never_reached = builder().semidefinite([[x.into(), constant(1.0)], [constant(1.0), y.into()]]);
    let weakly_infeasible = builder().semidefinite([[constant(0.0), constant(1.0)], [constant(1.0), y.into()]]);
    // The minimum is 0, and the dual's maximum is −1.
    let zero = || constant(0.0);
    let gap =
        builder().semidefinite([[zero(), x.into(), zero()], [x.into(), y.into(), zero()], [zero(), zero(), x + 1.0]]);
    for builder in [never_reached, weakly_infeasible, gap] {
        let outcome = builder.build().unwrap().solve(&Settings::default()).unwrap();
        assert!(matches!(outcome, Outcome::Stopped(_)), "{outcome}");
    }
}

/// Halving a graph asks for Xe = 0, so no X is definite and that row's multiplier runs off.
#[test]
fn a_bound_on_a_bisection_is_proved_in_both_forms() {
    let (rng, n) = (&mut Rng::with_seed(5), 40);
    let mut laplacian = Mat::<f64>::zeros(n, n);
    for (i, j) in (0..n).flat_map(|i| (0..i).map(move |j| (i, j))).filter(|_| rng.f64() < 0.15) {
        [(i, i, 1.0), (j, j, 1.0), (i, j, -1.0), (j, i, -1.0)].into_iter().for_each(|(i, j, a)| laplacian[(i, j)] += a);
    }
    let (laplacian, ones) = (AffineMatrix::from(&laplacian), AffineMatrix::from(&Mat::ones(n, n)));
    let (x, y) = (SymmetricVariable::new(0, n), Variable::list(0..n + 1));
    let primal =
        ConvexProblem::builder(x.end()).minimise(laplacian.inner(x)).semidefinite(x).equal_to(ones.inner(x), 0.0);
    let primal = optimum((0..n).fold(primal, |primal, i| primal.equal_to(x.at(i, i), 1.0)));
    let slack = laplacian + y[n] * ones - AffineMatrix::from_fn(n, n, |i, j| f64::from(i == j) * y[i]);
    let dual = optimum(ConvexProblem::builder(n + 1).maximise(y[..n].iter().sum::<Affine>()).semidefinite(slack));
    assert_abs_diff_eq!(primal.objective(), dual.objective(), epsilon = 2e-8 * dual.objective());
}

#[test]
fn a_point_just_outside_the_cone_has_no_certificate() {
    let [x] = variables();
    let matrix = x * AffineMatrix::identity(2) + &mat![[0.0, 1.0], [1.0, 0.0]];
    let problem = ConvexProblem::builder(1).minimise(x).semidefinite(matrix).build().unwrap();
    let holds = |x: f64, off_diagonal: f64| {
        let multipliers = [-0.5, off_diagonal * std::f64::consts::SQRT_2, -0.5];
        problem.certify(&[x], &multipliers, &[0.0], Tolerance::default()).unwrap().holds()
    };
    assert!(holds(1.0, 0.5));
    assert!(!holds(1.0 - 1e-11, 0.5) && !holds(1.0 + 1e-6, 0.5 + 5e-7));
}

#[test]
fn mistakes_name_their_place_and_cause() {
    let (x, wide) = (SymmetricVariable::new(0, 2), AffineMatrix::variables(0, 1, 3));
    let builder = || ConvexProblem::builder(3).at_most(x.trace(), 1.0);
    for (builder, message) in [
        (builder().semidefinite(&wide), "block 1 has a 1 × 3 matrix where a symmetric one is needed"),
        (builder().semidefinite(x + &wide), "adds a 2 × 2 matrix and a 1 × 3 one"),
        (builder().semidefinite(x * x), "multiplies variables by variables"),
        (builder().semidefinite(x * [[1.0, 2.0], [0.0, 1.0]]), "its entries (1, 0) and (0, 1) differ"),
        (builder().minimise(lambda_max(&wide)), "has a 1 × 3 matrix where a symmetric one is needed"),
        (builder().cone(Cone::Semidefinite, Variable::list(0..2)), "1, 3, 6, 10 and so on"),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_matrix_over_the_memory_limit_is_refused() {
    let x = SymmetricVariable::new(0, 60);
    let problem = ConvexProblem::builder(x.end()).minimise(x.trace()).semidefinite(x).build().unwrap();
    let error = problem.solve(&Settings::default().memory_limit(1 << 20)).unwrap_err();
    assert!(matches!(error, Error::TooLarge { .. }), "{error}");
}

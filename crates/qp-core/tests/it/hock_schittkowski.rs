//! Convex problems of Hock and Schittkowski, *Test Examples for Nonlinear Programming Codes* (1981), each from its
//! own start and to its published optimum.

use approx::assert_relative_eq;
use qp_core::function::*;
use qp_core::{ConvexProblem, ConvexProblemBuilder};

use crate::convex::optimum;

const INF: f64 = f64::INFINITY;

#[track_caller]
fn reaches(problem: ConvexProblemBuilder<'_>, published: f64) {
    let found = optimum(problem);
    assert_relative_eq!(found.objective(), published, max_relative = 5e-8, epsilon = 2e-8);
    assert!(found.iterations() <= 50, "{} iterations", found.iterations());
}

#[test]
fn hs10() {
    let [x, y] = variables();
    let ellipse = quadratic_form([[3.0, -1.0], [-1.0, 1.0]], [x, y]).unwrap();
    reaches(ConvexProblem::builder(2).minimise(x - y).at_most(ellipse, 1.0).start([-10.0, 10.0]), -1.0);
}

#[test]
fn hs11() {
    let [x, y] = variables();
    let problem = ConvexProblem::builder(2).minimise(square(x - 5.0) + square(y) - 25.0).at_most(square(x) - y, 0.0);
    reaches(problem.start([4.9, 0.1]), -8.498464223);
}

#[test]
fn hs12() {
    let [x, y] = variables();
    let objective = quadratic_form_upper([[0.5, -0.5], [0.0, 1.0]], [x, y]).unwrap() - 7.0 * (x + y);
    reaches(ConvexProblem::builder(2).minimise(objective).at_most(4.0 * square(x) + square(y), 25.0), -30.0);
}

#[test]
fn hs14() {
    let [x, y] = variables();
    let problem = ConvexProblem::builder(2).minimise(squared_norm([x - 2.0, y - 1.0])).equal_to(x - 2.0 * y, -1.0);
    reaches(problem.at_most(square(x) / 4.0 + square(y), 1.0).start([2.0, 2.0]), 9.0 - 2.875 * 7f64.sqrt());
}

#[test]
fn hs22() {
    let [x, y] = variables();
    let problem = ConvexProblem::builder(2).minimise(squared_norm([x - 2.0, y - 1.0])).at_most(x + y, 2.0);
    reaches(problem.at_most(square(x) - y, 0.0).start([2.0, 2.0]), 1.0);
}

#[test]
fn hs34_and_hs66() {
    let [x, y, z] = variables();
    let tower = ConvexProblem::builder(3).at_most(exp(x) - y, 0.0).at_most(exp(y) - z, 0.0);
    let tower = tower.bounds([0.0; 3], [100.0, 100.0, 10.0]).start([0.0, 1.05, 2.9]);
    reaches(tower.clone().minimise(-x), -10f64.ln().ln());
    reaches(tower.minimise(0.2 * z - 0.8 * x), 0.5181632741);
}

#[test]
fn hs49() {
    let [a, b, c, d, e] = variables();
    let problem = ConvexProblem::builder(5)
        .minimise(square(a - b) + square(c - 1.0) + power(d - 1.0, 4.0) + power(e - 1.0, 6.0))
        .equal_to(a + b + c + 4.0 * d, 7.0)
        .equal_to(c + 5.0 * e, 6.0);
    reaches(problem.start([10.0, 7.0, 2.0, -3.0, 0.8]), 0.0);
}

#[test]
fn hs50() {
    let [a, b, c, d, e] = variables();
    let problem = ConvexProblem::builder(5)
        .minimise(squared_norm([a - b, b - c, d - e]) + power(c - d, 4.0))
        .equalities([[1.0, 2.0, 3.0, 0.0, 0.0], [0.0, 1.0, 2.0, 3.0, 0.0], [0.0, 0.0, 1.0, 2.0, 3.0]], [6.0; 3]);
    reaches(problem.start([35.0, -31.0, 11.0, 5.0, -5.0]), 0.0);
}

/// Σ cⱼ/xⱼ.
fn reciprocals<const N: usize>(c: [f64; N]) -> Convex {
    variables::<N>().into_iter().zip(c).map(|(x, c)| c * power(x, -1.0)).sum()
}

#[test]
fn hs64() {
    let problem = ConvexProblem::builder(3)
        .minimise(reciprocals([50_000.0, 72_000.0, 144_000.0]) + dot(&[5.0, 20.0, 10.0], &variables::<3>()))
        .at_most(reciprocals([4.0, 32.0, 120.0]), 1.0);
    reaches(problem.bounds([1e-5; 3], [INF; 3]).start([1.0; 3]), 6299.842428);
}

#[test]
fn hs65() {
    let [x, y, z] = variables();
    let problem = ConvexProblem::builder(3)
        .minimise(square(x - y) + square(x + y - 10.0) / 9.0 + square(z - 5.0))
        .at_most(squared_norm([x, y, z]), 48.0);
    reaches(problem.bounds([-4.5, -4.5, -5.0], [4.5, 4.5, 5.0]).start([-5.0, 5.0, 0.0]), 0.9535288567);
}

#[test]
fn hs72() {
    let problem = ConvexProblem::builder(4)
        .minimise(variables::<4>().iter().sum::<Affine>() + 1.0)
        .at_most(reciprocals([4.0, 2.25, 1.0, 0.25]), 0.0401)
        .at_most(reciprocals([0.16, 0.36, 0.64, 0.64]), 0.010085);
    reaches(problem.bounds([0.001; 4], [4e5, 3e5, 2e5, 1e5]).start([1.0; 4]), 727.67937);
}

#[test]
#[cfg(feature = "autodiff")]
fn hs73() {
    let x = variables::<4>();
    let spread = Formula::new(x, |[a, b, c, d]| (a * a * 0.28 + b * b * 0.19 + c * c * 20.5 + d * d * 0.62).sqrt());
    let problem = ConvexProblem::builder(4)
        .minimise(dot(&[24.55, 26.75, 39.0, 40.5], &x))
        .at_least(dot(&[2.3, 5.6, 11.1, 1.3], &x), 5.0)
        .at_most(1.645 * spread - dot(&[12.0, 11.9, 41.8, 52.1], &x), -21.0)
        .equal_to(dot(&[1.0; 4], &x), 1.0);
    reaches(problem.bounds([0.0; 4], [INF; 4]).start([1.0; 4]), 29.894378);
}

#[test]
#[cfg(feature = "autodiff")]
fn hs112() {
    const ENERGIES: [f64; 10] = [-6.089, -17.164, -34.054, -5.914, -24.721, -14.986, -24.1, -10.708, -26.662, -22.179];
    let x = Variable::list(0..10);
    let mixing = Formula::over(&x, |x| {
        let total: Number = x.iter().copied().sum();
        x.iter().map(|&x| x * (x / total).ln()).sum()
    });
    let atoms = [
        [1.0, 2.0, 2.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        [0.0, 0.0, 0.0, 1.0, 2.0, 1.0, 1.0, 0.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 2.0, 1.0],
    ];
    let problem = ConvexProblem::builder(10).minimise(mixing + dot(&ENERGIES, &x)).equalities(atoms, [2.0, 1.0, 1.0]);
    reaches(problem.bounds([1e-6; 10], [INF; 10]).start([0.1; 10]), -47.76109026);
}

#[test]
fn hs113() {
    let [a, b, c, d, e, f, g, h, i, j] = variables();
    let weighted = |terms: &[(f64, Affine)]| terms.iter().map(|(weight, t)| *weight * square(t)).sum::<Convex>();
    let objective = quadratic_form([[1.0, 0.5], [0.5, 1.0]], [a, b]).unwrap() - 14.0 * a - 16.0 * b
        + weighted(&[(1.0, c - 10.0), (4.0, d - 5.0), (1.0, e - 3.0), (2.0, f - 1.0), (5.0, g.into())])
        + weighted(&[(7.0, h - 11.0), (2.0, i - 10.0), (1.0, j - 7.0)])
        + 45.0;
    let problem = ConvexProblem::builder(10)
        .minimise(objective)
        .at_most(4.0 * a + 5.0 * b - 3.0 * g + 9.0 * h, 105.0)
        .at_most(10.0 * a - 8.0 * b - 17.0 * g + 2.0 * h, 0.0)
        .at_most(-8.0 * a + 2.0 * b + 5.0 * i - 2.0 * j, 12.0)
        .at_most(weighted(&[(3.0, a - 2.0), (4.0, b - 3.0), (2.0, c.into())]) - 7.0 * d, 120.0)
        .at_most(5.0 * square(a) + 8.0 * b + square(c - 6.0) - 2.0 * d, 40.0)
        .at_most(weighted(&[(0.5, a - 8.0), (2.0, b - 4.0), (3.0, e.into())]) - f, 30.0)
        .at_most(square(a - b) + square(b) - 8.0 * b + 8.0 + 14.0 * e - 6.0 * f, 0.0)
        .at_most(12.0 * square(i - 8.0) - 3.0 * a + 6.0 * b - 7.0 * j, 0.0);
    reaches(problem.start([2.0, 3.0, 5.0, 5.0, 1.0, 2.0, 7.0, 3.0, 6.0, 10.0]), 24.3062091);
}

//! The functions' values and derivatives, and the checker of derivatives.

use approx::assert_relative_eq;
use qp_core::function::*;
use qp_core::{ConvexProblem, Error, Settings};

use crate::random_convex::Random;

#[test]
fn ready_functions_have_their_textbook_values() {
    let [x, y] = variables();
    let (at, e) = ([2.0, -1.0], std::f64::consts::E);
    let cases = [
        (square(x - y), 9.0),
        (squared_norm([x, y]), 5.0),
        (exp(x + y), e),
        (neg_ln(x), -2f64.ln()),
        (x_ln_x(x), 2.0 * 2f64.ln()),
        (x_ln_x(y + 1.0), 0.0),
        (logistic_loss(y), (1.0 + e).ln()),
        (logistic_loss(1000.0 * y), 1000.0),
        (log_sum_exp([x, y]), (e * e + 1.0 / e).ln()),
        (log_sum_exp([1000.0 * x, 1000.0 * y]), 2000.0),
        (power(2.0 * y, 3.0), 8.0),
        (power(x, -2.0), 0.25),
        (neg_power(2.0 * x, 0.5), -2.0),
        (quadratic_form([[1.0, 2.0], [2.0, 5.0]], [x, y]).unwrap(), 1.0),
        (1.0 + (x + square(y) * 3.0 - y) / 2.0, 4.0),
    ];
    for (function, value) in cases {
        assert_relative_eq!(function.value(&at), value, max_relative = 1e-15);
    }
}

#[test]
fn ready_derivatives_agree_with_differences() {
    for seed in 0..500 {
        let mut random = Random::new(seed);
        check_derivatives(&random.term(), &random.point).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}

#[test]
fn many_long_rows_give_the_same_hessian_as_a_matrix_product() {
    let (mut random, w) = (Random::new(1), Variable::list((3..40).step_by(3)));
    let mut row = || dot(&w.iter().map(|_| random.signed().max(-0.5) + 0.5).collect::<Vec<_>>(), &w);
    let loss = (0..300).map(|_| logistic_loss(row())).sum::<Convex>() + exp(w[0] - Variable::new(1));
    check_derivatives(&loss, &(0..40).map(|_| random.signed()).collect::<Vec<_>>()).unwrap();
}

#[test]
#[cfg(feature = "autodiff")]
fn a_formula_has_exact_derivatives() {
    let [x, _, z] = variables();
    let formula = Formula::new([z, x, z], |[a, b, c]| (a * c + b * b).exp() + a.powi(4));
    check_derivatives(&formula, &[0.3, 9.0, -0.8]).unwrap();
    let mut slope = 0.0;
    formula.gradient(&[0.0, 0.0, 1.0], &mut |j, entry| slope += if j == 2 { entry } else { 0.0 });
    assert_relative_eq!(slope, 2.0 * 1f64.exp() + 4.0, max_relative = 1e-15);
}

/// The value, the slope and the curvature of a formula in one variable.
#[cfg(feature = "autodiff")]
fn derivatives(formula: &Formula, at: f64) -> [f64; 3] {
    let mut found = [formula.value(&[at]), 0.0, 0.0];
    formula.gradient(&[at], &mut |_, slope| found[1] += slope);
    formula.hessian(&[at], &mut |_, _, curvature| found[2] += curvature);
    found
}

#[test]
#[cfg(feature = "autodiff")]
fn a_formula_overflows_no_sooner_than_its_values() {
    let [x, y] = variables();
    let of = |body: fn(Number) -> Number, at| derivatives(&Formula::new([x], move |[x]| body(x)), at);
    assert_eq!(of(|x| (1.0 + x.exp()).ln(), 400.0), [400.0, 1.0, 0.0]);
    assert_eq!(of(|x| x.exp().ln_1p(), 400.0), [400.0, 1.0, 0.0]);
    assert_eq!(of(|x| x.exp() / (1.0 + x.exp()), 400.0), [1.0, 0.0, 0.0]);
    let tail = of(|x| x.exp().recip(), 400.0).map(|entry| entry * 400f64.exp());
    assert_relative_eq!(tail[..], [1.0, -1.0, 1.0][..], max_relative = 1e-14);
    assert_eq!(of(|x| 49.0 / x, 49.0)[0], 1.0);
    assert_eq!(of(|x| x.powi(-1), 0.0)[0], f64::INFINITY);
    assert_eq!(of(|x| x.powi(-1), 2f64.powi(300)), [2f64.powi(-300), -2f64.powi(-600), 2f64.powi(-899)]);
    assert_eq!(of(|x| x.powi(50_000), -1.0), [1.0, -5e4, 5e4 * 49_999.0]);
    assert_eq!(of(|x| (x * x).powf(1.5), 0.0), [0.0; 3]);
    let all = |[x, y]: [Number; 2]| (x * y).ln() + (x / y).ln_1p() + (x + y).log2() * y.log10() / (x * x + y).powi(-3);
    check_derivatives(&Formula::new([x, y], all), &[0.7, 1.9]).unwrap();
}

#[test]
#[cfg(feature = "autodiff")]
fn a_power_at_zero_and_a_far_tanh_are_numbers() {
    let [x] = variables();
    let power = |p| Formula::new([x], move |[x]| x.abs().powf(p));
    for (p, at_zero) in [(0.0, [1.0, 0.0, 0.0]), (1.0, [0.0, 1.0, 0.0]), (2.0, [0.0, 0.0, 2.0]), (2.5, [0.0; 3])] {
        assert_eq!(derivatives(&power(p), 0.0), at_zero, "exponent {p}");
    }
    assert_eq!(derivatives(&power(2.5), -4.0), [32.0, -20.0, 7.5]);
    let tanh = Formula::new([x], |[x]| (x * x).tanh());
    assert_eq!(derivatives(&tanh, 30.0), [1.0, 0.0, 0.0]);
    check_derivatives(&tanh, &[0.7]).unwrap();
}

#[test]
fn a_function_that_was_stated_wrongly_has_no_value() {
    let [x, y] = variables();
    let saddle = quadratic_form([[1.0, 2.0], [2.0, 1.0]], [x, y]).unwrap();
    for function in [power(x, 0.5) + y, 2.0 * neg_power(x, 2.0), saddle, square(dot(&[1.0], &[x, y]))] {
        assert!(function.value(&[4.0, 1.0]).is_nan(), "{function:?}");
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Slip {
    None,
    Gradient,
    BothTriangles,
    Variables,
    Pattern,
}

/// (x₀ + x₁)⁴, as a user might get it wrong.
struct Quartic(Slip);

impl Function for Quartic {
    fn variables(&self) -> Vec<usize> {
        if self.0 == Slip::Variables { vec![0] } else { vec![1, 0] }
    }

    fn value(&self, x: &[f64]) -> f64 {
        (x[0] + x[1]).powi(4)
    }

    fn gradient(&self, x: &[f64], add: &mut dyn FnMut(usize, f64)) {
        let slope = 4.0 * (x[0] + x[1]).powi(3);
        add(0, slope);
        add(1, if self.0 == Slip::Gradient { 1.001 * slope } else { slope });
    }

    fn hessian(&self, x: &[f64], add: &mut dyn FnMut(usize, usize, f64)) {
        let entries = [(0, 0), (1, 1), (1, 0), (0, 1)];
        let count = if self.0 == Slip::BothTriangles { 4 } else { 3 };
        entries[..count].iter().for_each(|&(i, j)| add(i, j, 12.0 * (x[0] + x[1]).powi(2)));
    }

    fn hessian_pattern(&self, add: &mut dyn FnMut(usize, usize)) {
        let count = if self.0 == Slip::Pattern { 2 } else { 3 };
        [(0, 0), (1, 1), (0, 1)][..count].iter().for_each(|&(i, j)| add(i, j));
    }
}

#[test]
fn the_checker_names_each_slip() {
    let check = |slip| check_derivatives(&Quartic(slip), &[1.0, 0.5]);
    assert_eq!(check(Slip::None), Ok(()));
    assert_eq!(check_derivatives(&Quartic(Slip::None), &[0.0, 0.0]), Ok(()));
    assert!(matches!(check(Slip::Gradient), Err(DerivativeError::Gradient { variable: 1, .. })));
    assert!(matches!(check(Slip::BothTriangles), Err(DerivativeError::Hessian { row: 1, column: 0, given: 54.0, .. })));
    assert_eq!(check(Slip::Variables), Err(DerivativeError::UnlistedVariable(1)));
    assert_eq!(check(Slip::Pattern), Err(DerivativeError::UnlistedEntry(0, 1)));
    assert_eq!(
        check_derivatives(&Quartic(Slip::None), &[1.0]),
        Err(DerivativeError::ShortPoint { variable: 1, length: 1 })
    );
    assert_eq!(check_derivatives(&neg_ln(Variable::new(0)), &[-1.0]), Err(DerivativeError::OutsideDomain));
    assert_eq!(check_derivatives(&neg_ln(Variable::new(0)), &[1e-12]), Ok(()));
}

#[test]
fn a_solve_uses_a_users_derivatives_and_names_their_slips() {
    let [x, y] = variables();
    let solve = |slip| {
        let problem = ConvexProblem::builder(2).minimise(square(x) - 4.0 * (x + y) + Quartic(slip)).start([1.0, 1.0]);
        problem.build()?.solve(&Settings::default())?.optimal()
    };
    assert_relative_eq!(solve(Slip::None).unwrap().x(), &[0.0, 1.0][..], epsilon = 1e-7);
    let flaw = |slip| if let Err(Error::Function { flaw, .. }) = solve(slip) { Some(flaw) } else { None };
    assert_eq!(flaw(Slip::Variables), Some(Flaw::UnlistedVariable(1)));
    assert_eq!(flaw(Slip::Pattern), Some(Flaw::UnlistedEntry(0, 1)));
    assert_eq!(flaw(Slip::BothTriangles), Some(Flaw::NotConvex));
}

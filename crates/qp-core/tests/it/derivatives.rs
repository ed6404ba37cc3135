//! Derivatives that are known in closed form, and the points at which there are none.

use std::f64::consts::SQRT_2;

use approx::assert_abs_diff_eq;
use qp_core::derivative::{Cause, Change, Derivative, Doubt};
use qp_core::function::{Affine, neg_ln, norm1, square, sum_largest, variables};
use qp_core::{Cone, ConvexProblem, Error, Matrix, Method, Operator, Place, Qp, QpBuilder, Settings, Solver};

const INFINITY: f64 = f64::INFINITY;

/// By each method, since they end on different multipliers where those are not unique.
fn derivatives<'a>(problem: impl Into<ConvexProblem<'a>>, mu: f64) -> [Derivative; 2] {
    let problem = problem.into();
    [Settings::default(), Settings::default().method(Method::InteriorPoint).presolve(false)].map(|settings| {
        problem.smoothed_derivative(&problem.solve(&settings).unwrap().optimal().unwrap(), mu, &settings).unwrap()
    })
}

/// Minimises ½‖x − a‖².
fn nearest(a: &[f64]) -> QpBuilder<'static> {
    Qp::builder(a.len()).quadratic(Matrix::diagonal(vec![1.0; a.len()])).linear(Vec::from_iter(a.iter().map(|a| -a)))
}

fn causes(doubts: &[Doubt]) -> Vec<Cause> {
    doubts.iter().map(Doubt::cause).collect()
}

fn assert_near(found: &[f64], expected: &[f64]) {
    assert_abs_diff_eq!(found, expected, epsilon = 1e-10);
}

#[test]
fn a_projection_has_its_matrix_for_a_derivative_even_with_the_row_written_twice() {
    let once = nearest(&[2.0, 0.5]).equalities([[1.0, 1.0]], [1.0]);
    let twice = once.clone().equalities([[1.0, 1.0]], [1.0]);
    for mut derivative in [once, twice].into_iter().flat_map(|qp| derivatives(qp.build().unwrap(), 0.0)) {
        let (forward, gradient) =
            (derivative.forward(&Change::default().linear([-1.0, 0.0])), derivative.reverse(&[0.0, 1.0]));
        let (forward, gradient) = (forward.unwrap(), gradient.unwrap());
        assert!(forward.holds() && gradient.holds() && gradient.residual() < 1e-13);
        assert_near(forward.x(), &[0.5, -0.5]);
        assert_near(gradient.linear(), &[0.5, -0.5]);
        assert_near(&[gradient.row_sides().iter().sum()], &[0.5]);
    }
}

#[test]
fn a_change_that_breaks_a_redundancy_is_flagged() {
    let qp = nearest(&[2.0, 2.0]).equalities([[1.0, 1.0], [2.0, 2.0]], [1.0, 2.0]).build().unwrap();
    for mut derivative in derivatives(qp, 0.0) {
        assert_eq!(derivative.doubts()[0].places(), [Place::Row(0), Place::Row(1)]);
        let mut holds = |change: Change<'_>| derivative.forward(&change).unwrap().holds();
        assert!(holds(Change::default().row_sides([1.0, 2.0], [1.0, 2.0])));
        assert!(!holds(Change::default().row_sides([1.0, 0.0], [1.0, 0.0])));
        assert!(!holds(Change::default().row_sides([0.0, 0.0], [1.0, 2.0])));
        assert!(holds(Change::default().rows(0, [[1.0, -1.0], [2.0, -2.0]])));
        // The second row turns about x, which still meets both.
        assert!(!holds(Change::default().rows(1, [[1.0, -1.0]])));
        assert!(!derivative.reverse_with_multipliers(&[0.0; 2], &[1.0, 0.0], &[0.0; 2]).unwrap().holds());
    }
}

#[test]
fn nearly_parallel_rows_give_the_right_derivative_or_a_doubt() {
    for angle in [1e-3, 1e-4, 1e-5, 1e-6] {
        let qp = nearest(&[0.0; 2]).equalities([[1.0, 1.0], [1.0, 1.0 + angle]], [2.0, 2.0 + angle]).build().unwrap();
        for mut derivative in derivatives(qp, 0.0) {
            // The rows fix x.
            let forward = derivative.forward(&Change::default().linear([0.0, 1.0])).unwrap();
            let is_right = forward.x().iter().all(|rate| rate.abs() < 1e-7);
            assert!(if forward.holds() { is_right } else { angle < 1e-4 }, "{angle}: {forward:?}");
        }
    }
}

#[test]
fn a_kink_is_flagged_when_all_slopes_are_rounding() {
    let qp = Qp::builder(2)
        .quadratic([[0.0, 0.0], [0.0, 1.0]])
        .inequalities([[2.0, 0.0], [0.0, -1.0], [0.0, 0.0]], [-4.0, 1.0, 1.0])
        .equalities([[-2.0, -2.0]], [4.0])
        .bounds([-3.0, -INFINITY], [INFINITY; 2]);
    for derivative in derivatives(qp.build().unwrap(), 0.0) {
        assert_eq!(causes(derivative.doubts()), [Cause::WeaklyActive]);
    }
}

#[test]
fn a_bound_is_flagged_only_at_its_kink() {
    for (a, rate) in [(1.0, Some(1.0)), (1e-30, Some(1.0)), (-1.0, Some(0.0)), (0.0, None)] {
        let qp = nearest(&[a]).bounds([0.0], [INFINITY]).variable_names(["level"]).build().unwrap();
        for mut derivative in derivatives(qp, 0.0) {
            let gradient = derivative.reverse(&[1.0]).unwrap();
            assert_eq!(gradient.holds(), rate.is_some(), "{a}");
            match rate {
                Some(rate) => assert_near(&[-gradient.linear()[0], gradient.lower()[0]], &[rate, 1.0 - rate]),
                None => assert!(gradient.doubts()[0].to_string().ends_with("weakly active: bound on variable level")),
            }
            assert!(derivative.objective_gradient().unwrap().holds());
        }
    }
}

#[test]
fn a_side_with_no_multiplier_is_no_kink_if_other_multipliers_would_give_it_one() {
    let corner = |a| nearest(a).inequalities([[-1.0, -1.0]], [0.0]).bounds([0.0; 2], [INFINITY; 2]).build().unwrap();
    let (inside, settings) = (corner(&[-1.0, -1.0]), Settings::default());
    for mut derivative in derivatives(inside, 0.0) {
        assert_eq!(causes(derivative.doubts()), [Cause::Redundant]);
        assert_near(derivative.reverse(&[1.0, 2.0]).unwrap().linear(), &[0.0; 2]);
    }
    let edge = corner(&[0.0, -1.0]);
    assert!(!edge.derivative(&edge.solve(&settings).unwrap().optimal().unwrap(), &settings).unwrap().holds());
}

#[test]
fn a_tie_is_flagged_and_each_gradient_says_whether_it_feels_it() {
    let qp = Qp::builder(3).linear([1.0, 1.0, -1.0]).equalities([[1.0, 1.0, 0.0]], [1.0]).bounds([0.0; 3], [2.0; 3]);
    for mut derivative in derivatives(qp.build().unwrap(), 0.0) {
        assert!(!derivative.holds() && !derivative.objective_gradient().unwrap().holds());
        for (dx, feels) in [([1.0, 0.0, 0.0], true), ([1.0, 1.0, 3.0], false)] {
            let gradient = derivative.reverse(&dx).unwrap();
            assert!(!gradient.holds() && gradient.linear().iter().all(|entry| entry.abs() < 1e-6));
            assert_eq!(gradient.doubts().iter().any(Doubt::affects_result), feels);
        }
    }
}

#[test]
fn hidden_variables_that_are_not_unique_raise_no_doubt() {
    let [x, y, z] = variables();
    let distance = || square(x - 5.0) + square(y - 3.0) + square(z + 1.0);
    let idle = ConvexProblem::builder(3).minimise(distance()).at_most(norm1([x, y, z]), 20.0);
    let top_two = ConvexProblem::builder(3).minimise(distance() + sum_largest([x, y, z], 2));
    for mut derivative in [idle, top_two].into_iter().flat_map(|problem| derivatives(problem.build().unwrap(), 0.0)) {
        let gradient = derivative.reverse(&[2.0, 4.0, 6.0]).unwrap();
        assert!(gradient.holds(), "{:?}", gradient.doubts());
        assert_near(gradient.linear(), &[-1.0, -2.0, -3.0]);
    }
}

#[test]
fn curved_constraints_that_touch_are_flagged_unless_they_are_the_same() {
    let [x, y] = variables();
    for (radius, holds) in [(1.0, true), (2.0, false)] {
        let start = || ConvexProblem::builder(2).minimise(square(x - 3.0) + square(y));
        let rows = start()
            .at_most(square(x) + square(y), 1.0)
            .at_most(square(x + (radius - 1.0)) + square(y), radius * radius);
        let disc = |radius: f64| [Affine::from(radius), x + (radius - 1.0), y.into()];
        let cones = start().cone(Cone::SecondOrder, disc(1.0)).cone(Cone::SecondOrder, disc(radius));
        for mut derivative in [rows, cones].into_iter().flat_map(|problem| derivatives(problem.build().unwrap(), 0.0)) {
            let gradient = derivative.reverse(&[0.0, 6.0]).unwrap();
            assert_eq!(gradient.holds(), holds, "{radius}: {:?}", gradient.doubts());
            assert!(!holds || (gradient.linear()[1] + 1.0).abs() < 1e-9);
        }
    }
}

#[test]
fn a_minimum_with_no_curvature_is_flagged() {
    let [x, y] = variables();
    let problem = ConvexProblem::builder(2).minimise(qp_core::function::power(x - 1.0, 4.0) + square(y - 1.0));
    assert!(derivatives(problem.build().unwrap(), 0.0).iter().all(|derivative| !derivative.holds()));
}

#[test]
fn a_maximised_objective_has_its_gradients_in_its_own_sense() {
    // Maximise ln x + 2 ln y with x + y ≤ b. Then x = b/3, and the optimum rises by 3/b.
    let [x, y] = variables();
    let problem = ConvexProblem::builder(2).maximise(-(neg_ln(x) + 2.0 * neg_ln(y))).at_most(x + y, 3.0);
    for mut derivative in derivatives(problem.build().unwrap(), 0.0) {
        let (gradient, value) = (derivative.reverse(&[1.0, 0.0]).unwrap(), derivative.objective_gradient().unwrap());
        assert_near(
            &[gradient.row_upper()[0], gradient.linear()[0], gradient.row_entry(0, 0)],
            &[1.0 / 3.0, 2.0 / 3.0, -1.0],
        );
        assert_near(&[value.row_upper()[0], value.linear()[1], value.quadratic_entry(1, 1)], &[1.0, 2.0, 2.0]);
        assert_near(derivative.forward(&Change::default().linear([3.0, 0.0])).unwrap().x(), &[2.0, -2.0]);
    }
}

#[test]
fn variables_in_a_cone_have_the_derivative_of_the_projection_onto_it() {
    // (1, 3, 0) goes to (2, 2, 0), and a step across the cone is shortened to 2/3.
    let [t, x, y] = variables();
    let problem = ConvexProblem::builder(3).minimise(0.5 * (square(t - 1.0) + square(x - 3.0) + square(y)));
    for mut derivative in derivatives(problem.variables_in_cone(Cone::SecondOrder, 0..3).build().unwrap(), 0.0) {
        let forward = derivative.forward(&Change::default().linear([-1.0, 0.0, -3.0])).unwrap();
        assert_near(forward.x(), &[0.5, 0.5, 2.0]);
        assert_near(forward.bound_multipliers(), &[0.5, -0.5, 1.0]);
    }
}

#[test]
fn the_flat_face_of_the_exponential_cone_acts_as_a_bound() {
    let [a, b, c] = variables();
    let problem = ConvexProblem::builder(3).minimise(0.5 * (square(a - 1.0) + square(b + 1.0) + square(c + 2.0)));
    for mut derivative in derivatives(problem.cone(Cone::Exponential, [a, b, c]).build().unwrap(), 0.0) {
        let gradient = derivative.reverse(&[1.0; 3]).unwrap();
        assert!(gradient.holds());
        assert_near(gradient.linear(), &[-1.0, 0.0, -1.0]);
    }
}

#[test]
fn a_linear_program_is_smooth_on_its_central_path() {
    // x = μ/q minimises qx − μ ln x.
    for mut derivative in derivatives(Qp::builder(1).linear([2.0]).bounds([0.0], [INFINITY]).build().unwrap(), 0.1) {
        let gradient = derivative.reverse(&[1.0]).unwrap();
        assert_near(&[derivative.x()[0], gradient.linear()[0], gradient.lower()[0]], &[0.05, -0.025, 1.0]);
    }
    let no_interior = Qp::builder(2).linear([1.0, 2.0]).inequalities([[1.0, 1.0]], [0.0]).bounds([0.0; 2], [1.0; 2]);
    assert!(derivatives(no_interior.build().unwrap(), 0.1).iter().all(|derivative| !derivative.holds()));
}

#[test]
fn gradients_keep_the_pattern_of_the_data() {
    let p = Matrix::from_triplets(3, 3, &[(0, 0, 2.0), (0, 1, 1.0), (1, 1, 2.0), (2, 2, 1.0)]).unwrap();
    let a = Matrix::from_triplets(1, 3, &[(0, 0, 1.0), (0, 2, 1.0)]).unwrap();
    let qp = Qp::builder(3).quadratic_upper(p).linear([1.0, -2.0, 3.0]).equalities(&a, [1.0]).build().unwrap();
    let gradient = derivatives(qp.clone(), 0.0)[0].reverse(&[1.0, 2.0, 3.0]).unwrap();
    let mut places = Vec::new();
    gradient.quadratic(qp.quadratic()).unwrap().for_each_entry(&mut |i, j, entry| {
        assert_eq!(entry, gradient.quadratic_entry(j, i));
        places.push((i, j));
    });
    gradient.rows(0, &a).unwrap().for_each_entry(&mut |i, j, _| places.push((i, j)));
    assert_eq!(places, [(0, 0), (0, 1), (1, 0), (1, 1), (2, 2), (0, 0), (0, 2)]);
    assert!(gradient.rows(1, &a).is_err() && gradient.quadratic(&a).is_err());
}

#[test]
fn mistakes_are_refused() {
    let (qp, settings) = (nearest(&[1.0, 2.0]).build().unwrap(), Settings::default());
    let solution = qp.solve(&settings).unwrap().optimal().unwrap();
    assert!(matches!(nearest(&[1.0]).build().unwrap().derivative(&solution, &settings), Err(Error::Shape { .. })));
    assert!(matches!(qp.smoothed_derivative(&solution, -1.0, &settings), Err(Error::Setting { .. })));
    let mut derivative = qp.derivative(&solution, &settings).unwrap();
    assert!(matches!(derivative.reverse(&[1.0, f64::NAN]), Err(Error::NotFinite { .. })));
    for change in
        [Change::default().linear([1.0]), Change::default().rows(7, [[1.0, 1.0]]), Change::default().quadratic([[1.0]])]
    {
        assert!(matches!(derivative.forward(&change), Err(Error::Shape { .. })));
    }
}

#[test]
fn rows_may_be_another_problems_p_of_which_one_triangle_is_stored() {
    let triangle = Matrix::from_triplets(2, 2, &[(0, 0, 2.0), (0, 1, 1.0), (1, 1, 1.0)]).unwrap();
    let other = Qp::builder(2).quadratic_upper(triangle).build().unwrap();
    // Only x₁ + x₂ ≤ 1 is active.
    let qp = Qp::builder(2).quadratic(Matrix::diagonal([1.0; 2])).linear([-1.0; 2]);
    for mut derivative in derivatives(qp.inequalities(other.quadratic(), [9.0, 1.0]).build().unwrap(), 0.0) {
        let gradient = derivative.reverse(&[1.0, 0.0]).unwrap();
        assert!(gradient.holds());
        assert_near(gradient.row_sides(), &[0.0, 0.5]);
    }
}

#[test]
fn a_chain_of_rows_that_magnifies_rounding_gives_the_right_derivative_or_a_doubt() {
    for length in [3, 10, 20, 30, 60] {
        // x₀ = 1 and xₖ₊₁ = 3.3 xₖ − 2.3, so every variable is 1, and grows as fast as the sides do.
        let links = (1..length).flat_map(|k| [(k, k, 1.0), (k, k - 1, -3.3)]);
        let rows = Matrix::from_triplets(length, length, &Vec::from_iter(links.chain([(0, 0, 1.0)]))).unwrap();
        let sides = Vec::from_iter((0..length).map(|k| if k == 0 { 1.0 } else { 1.0 - 3.3 }));
        let qp = nearest(&vec![1.0; length]).equalities(rows, &sides).build().unwrap();
        let rates = Vec::from_iter(sides.iter().map(|side| 0.7 * side));
        for mut derivative in derivatives(qp, 0.0) {
            let forward = derivative.forward(&Change::default().row_sides(&rates, &rates)).unwrap();
            let is_right = forward.x().iter().all(|rate| (rate - 0.7).abs() < 1e-6);
            assert!(if forward.holds() { is_right } else { length > 10 }, "{length}: {forward:?}");
        }
    }
}

#[test]
fn a_kept_solvers_answer_has_the_same_derivative() {
    let (qp, settings) = (nearest(&[2.0, 0.5]).equalities([[1e6, 1e6]], [1e6]).build().unwrap(), Settings::default());
    let solution = Solver::new(qp.clone(), settings.clone()).unwrap().solve().unwrap().clone().optimal().unwrap();
    assert_near(qp.derivative(&solution, &settings).unwrap().reverse(&[0.0, 1.0]).unwrap().linear(), &[0.5, -0.5]);
}

#[test]
fn rows_at_a_tiny_angle_do_not_pass_for_redundant() {
    for (angle, curvature) in (3..10).flat_map(|digits| [1.0, 1e-2, 1e-6].map(|p| (0.1_f64.powi(digits), p))) {
        // Only the first of these has singletons.
        for rows in [[[0.0, 1.0], [angle, 1.0]], [[1.0, 1.0], [1.0 + angle, 1.0]]] {
            let qp = Qp::builder(2)
                .quadratic(Matrix::diagonal([1.0, curvature]))
                .equalities(rows, [1.0, 1.0])
                .build()
                .unwrap();
            let Ok(solution) = qp.solve(&Settings::default()).unwrap().optimal() else { continue };
            let gradient = qp.derivative(&solution, &Settings::default()).unwrap().reverse(&[1.0, 0.0]).unwrap();
            let is_right = gradient.linear().iter().all(|entry| entry.abs() < 1e-6);
            assert!(
                if gradient.holds() { is_right } else { angle * curvature.sqrt() < 1e-4 },
                "{rows:?}, {curvature}: {gradient:?}"
            );
        }
    }
}

#[test]
fn a_long_double_integrator_is_solved_by_substitution() {
    const STEPS: usize = 1000;
    let band = |k: usize| [1.0, -2.0, 1.0].into_iter().zip((0..=k).rev()).map(move |(entry, j)| (k, j, entry));
    let rows = Matrix::from_triplets(STEPS, STEPS, &Vec::from_iter((0..STEPS).flat_map(band))).unwrap();
    let qp = nearest(&[0.0; STEPS]).equalities(rows, [0.0; STEPS]).build().unwrap();
    let mut derivative =
        qp.derivative(&qp.solve(&Settings::default()).unwrap().optimal().unwrap(), &Settings::default()).unwrap();
    let gradient = derivative.reverse(&Vec::from_iter((1..=STEPS).map(|k| f64::from(k == STEPS)))).unwrap();
    assert!(gradient.doubts().is_empty(), "{:?}", causes(gradient.doubts()));
    assert_near(gradient.row_sides(), &Vec::from_iter((0..STEPS).map(|k| (STEPS - k) as f64)));
}

#[test]
fn sides_of_a_cone_that_are_nearly_zero_spoil_neither_the_solve_nor_the_derivative() {
    let cones = [(Cone::RotatedSecondOrder, 2.0, 1.0), (Cone::Power(0.5), 1.0, 1.0), (Cone::Semidefinite, 1.0, SQRT_2)];
    for ((cone, factor, packing), noise) in
        cones.into_iter().flat_map(|cone| (6..20).map(move |k| (cone, 0.1_f64.powi(k))))
    {
        // Minimise t − x with x² ≤ factor · t, so x is half the factor times the slope.
        let mut rows = [([0.0, 1.0], noise), ([0.0; 2], 1.0), ([packing, 0.0], -noise)];
        if cone == Cone::Semidefinite {
            rows.swap(1, 2);
        }
        let [x, t] = variables();
        let problem =
            ConvexProblem::builder(2).minimise(t - x).cones(rows.map(|row| row.0), rows.map(|row| row.1), [(cone, 3)]);
        for mut derivative in derivatives(problem.build().unwrap(), 0.0) {
            let forward = derivative.forward(&Change::default().linear([-1.0, 0.0])).unwrap();
            assert!(forward.holds() && (forward.x()[0] - 0.5 * factor).abs() < 1e-9, "{cone:?}, {noise}: {forward:?}");
        }
    }
}

#[test]
fn an_entry_that_nothing_cancels_makes_its_row_independent_however_small_it_is() {
    let qp = nearest(&[1.0, 1.0, 0.0]).equalities([[1.0, 1.0, 0.0], [1.0, 1.0, 1e-15]], [1.0, 1.0]).build().unwrap();
    for mut derivative in derivatives(qp, 0.0) {
        // The rows hold the last variable at zero.
        let gradient = derivative.reverse(&[0.0, 0.0, 1.0]).unwrap();
        assert!(!gradient.holds() || gradient.linear()[2].abs() < 1e-9, "{:?}", gradient.linear());
    }
}

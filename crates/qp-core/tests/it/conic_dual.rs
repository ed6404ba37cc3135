//! The dual of a conic problem, as an object.

use approx::assert_abs_diff_eq;
use qp_core::function::{exp, squared_norm, variables};
use qp_core::{Cone, ConvexProblem, Outcome, Place, Settings, Tolerance};

use crate::planted_cones::{conic_problem, semidefinite_problem};

#[test]
fn the_dual_of_a_projection_leads_back_to_it() {
    // (1, 3, 4) is nearest to (3, 1.8, 2.4), at a squared distance of 8.
    let [t, x, y] = variables();
    let builder = ConvexProblem::builder(3).minimise(0.5 * squared_norm([t - 1.0, x - 3.0, y - 4.0]));
    let builder = builder.variable_names(["t", "x", "y"]);
    for (builder, name) in [
        (builder.clone().cone(Cone::SecondOrder, [t, x, y]).named("k"), "lambda_k[0]"),
        (builder.variables_in_cone(Cone::SecondOrder, 0..3), "lambda_t"),
    ] {
        let problem = builder.build().unwrap();
        let dual = problem.dual().unwrap();
        assert_eq!(dual.problem().name(Place::Variable(3)), Some(name));
        let found = dual.problem().solve(&Settings::default()).unwrap().optimal().unwrap();
        assert_abs_diff_eq!(found.objective(), -4.0, epsilon = 1e-7);
        let point = dual.to_primal(&found).unwrap();
        assert_abs_diff_eq!(point.x[..], [3.0, 1.8, 2.4][..], epsilon = 1e-4);
        let (y, z) = (&point.row_multipliers, &point.bound_multipliers);
        let certificate = problem.certify(&point.x, y, z, Tolerance::default()).unwrap();
        assert!(certificate.holds(), "{certificate}");
    }
}

#[test]
fn planted_problems_their_duals_and_the_duals_of_those_have_one_optimum() {
    let (mut tried, mut compared) = (0, 0);
    for (problem, best, unit) in (0..72).filter_map(conic_problem).chain((0..20).filter_map(semidefinite_problem)) {
        let dual = problem.dual().unwrap();
        for (problem, best) in [(dual.problem(), -best), (dual.problem().dual().unwrap().problem(), best)] {
            match problem.solve(&Settings::default()).unwrap() {
                Outcome::Stopped(_) => {}
                outcome => {
                    assert_abs_diff_eq!(
                        outcome.optimal().unwrap().objective(),
                        best,
                        epsilon = 1e-7 * unit.max(best.abs())
                    );
                    compared += 1;
                }
            }
            tried += 1;
        }
    }
    assert!(10 * compared >= 9 * tried, "{compared} of {tried}");
}

#[test]
fn an_infeasible_problem_has_an_unbounded_dual() {
    let [x, y] = variables();
    let disc = ConvexProblem::builder(2).cone(Cone::SecondOrder, [1.0.into(), x + 0.0, y + 0.0]);
    let dual = disc.at_least(x + y, 1.5).build().unwrap().dual().unwrap();
    assert!(matches!(dual.problem().solve(&Settings::default()), Ok(Outcome::Unbounded(_))));
}

#[test]
fn a_smooth_function_is_refused_by_name() {
    let [x] = variables();
    let refusal = |builder: qp_core::ConvexProblemBuilder<'_>| builder.build().unwrap().dual().unwrap_err().to_string();
    assert!(refusal(ConvexProblem::builder(1).at_most(exp(x), 2.0).named("growth")).contains("row growth"));
    assert!(refusal(ConvexProblem::builder(1).minimise(exp(x))).contains("the objective"));
}

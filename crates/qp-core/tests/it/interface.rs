//! The traits and conversions that users expect of the public types.

use std::fmt::Debug;

use approx::assert_abs_diff_eq;
use qp_core::duality::*;
use qp_core::function::*;
use qp_core::low_rank::*;
use qp_core::*;

#[test]
fn public_types_have_the_common_traits() {
    fn shared<T: Debug + Send + Sync>() {}
    fn value<T: Clone + Debug + Send + Sync>() {}
    fn error<T: std::error::Error + Send + Sync + 'static>() {}
    shared::<(Solver, Tall, Gram)>();
    value::<(Qp, QpBuilder, Matrix, ConvexProblem, ConvexProblemBuilder, Settings, Iteration, LowRank)>();
    value::<(Outcome, Solution, Stop, Infeasibility, Unboundedness, Certificate, Residual, ConflictingSide)>();
    value::<(Variable, Affine, Convex, Bracket, DualValue, DualQp, PrimalPoint, Slater)>();
    error::<Error>();
    error::<DerivativeError>();
    #[cfg(feature = "autodiff")]
    value::<(Formula, Number)>();
    #[cfg(feature = "files")]
    {
        value::<(mps::Model, mps::Warning)>();
        error::<mps::ReadError>();
    }
}

#[test]
fn rows_and_vectors_come_in_any_common_form() -> Result<(), Error> {
    let (p, q) = (vec![vec![2.0, 0.0], vec![0.0, 2.0]], vec![0.0, -2.0]);
    let qp = Qp::builder(2)
        .quadratic(&p)
        .linear(&q)
        .inequalities(Vec::<Vec<f64>>::new(), [])
        .inequalities([vec![1.0, 0.0]], &q[..1])
        .equalities(vec![[1.0, 2.0]], vec![-3.0])
        .build()?;
    let mut solver = Solver::new(qp, Settings::default())?;
    assert_abs_diff_eq!(solver.solve()?.as_optimal()?.x(), &[-1.0, -1.0][..], epsilon = 1e-8);
    solver.set_block_sides(2, &[7.0], &[7.0])?;
    assert_abs_diff_eq!(solver.solve()?.as_optimal()?.x(), &[0.0, 3.5][..], epsilon = 1e-8);
    assert!(matches!(solver.set_block_sides(3, &[7.0], &[7.0]), Err(Error::Unchangeable { .. })));
    Ok(())
}

#[test]
fn rows_of_different_lengths_are_refused_by_their_place() {
    for (second, length) in [(vec![1.0], 1), (vec![0.0, 1.0, 0.0], 3)] {
        let error = Qp::builder(2).quadratic([vec![1.0, 0.0], second]).build().unwrap_err();
        assert_eq!(error.to_string(), format!("the length of row 1 of P should be 2, but is {length}"));
    }
}

#[test]
#[cfg(feature = "autodiff")]
fn a_formula_is_written_as_it_would_be_for_doubles() {
    macro_rules! body {
        ($v:ident, $number:ty) => {{
            let (x, y, weights) = ($v[0], $v[1], [2.0, 3.0]);
            let mut sum = $v.iter().zip(&weights).map(|(v, w)| w * v * v).sum::<$number>();
            sum += 1.0 / y + (1.0 - x).exp() + 2.0 * (x - 1.0).abs().powf(3.0);
            sum -= if x < 0.5 { (4.0 + x).ln() } else { x };
            sum /= 2.0;
            sum + $v.iter().product::<$number>()
        }};
    }
    let formula = Formula::over(&Variable::list(0..2), |v| body!(v, Number));
    for at in [[0.25, 1.5], [2.0, 0.5]] {
        assert_abs_diff_eq!(formula.value(&at), body!(at, f64), epsilon = 1e-14);
        check_derivatives(&formula, &at).unwrap();
    }
}

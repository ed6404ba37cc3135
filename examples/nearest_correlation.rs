//! The correlation matrix that is nearest to an estimate which is not one (Higham, 2002).
//!
//! ```text
//! minimise ½‖X − C‖²   with   diag X = 1   and   X semidefinite
//! ```
//!
//! Correlations that were estimated pair by pair, or rounded, often have a negative eigenvalue. As the P of a portfolio
//! they are then not convex, and no optimum can be proved.

#![expect(clippy::disallowed_methods, reason = "a program, unlike a library, may start the global threads")]

use anyhow::Result;
use qp_core::faer::{Mat, Side, mat};
use qp_core::function::{SymmetricVariable, squared_norm};
use qp_core::{ConvexProblem, Outcome, Qp, Settings};

fn nearest_correlation(estimate: &Mat<f64>) -> Result<Mat<f64>> {
    let x = SymmetricVariable::new(0, estimate.nrows());
    let distance = 0.5 * squared_norm((x - estimate).entries());
    let problem = ConvexProblem::builder(x.end()).minimise(distance).semidefinite(x);
    let problem = (0..x.order()).fold(problem, |problem, i| problem.equal_to(x.at(i, i), 1.0)).build()?;
    Ok(x.value(problem.solve(&Settings::default())?.optimal()?.x()))
}

/// The portfolio of least variance among assets of equal volatility.
fn least_variance(correlations: &Mat<f64>) -> Result<Outcome> {
    let n = correlations.nrows();
    let qp =
        Qp::builder(n).quadratic(correlations).equalities(Mat::ones(1, n), [1.0]).bounds(vec![0.0; n], vec![1.0; n]);
    Ok(qp.build()?.solve(&Settings::default())?)
}

fn show(title: &str, matrix: &Mat<f64>) {
    let least = matrix.self_adjoint_eigenvalues(Side::Lower).map_or(f64::NAN, |values| values[0]);
    println!("{title}, with a least eigenvalue of {least:.1e}:");
    for row in matrix.row_iter() {
        println!("{}", row.iter().map(|entry| format!("{entry:>9.4}")).collect::<String>());
    }
    match least_variance(matrix) {
        Ok(Outcome::Optimal(found)) => println!("the portfolio of least variance is {:.4?}\n", found.x()),
        Ok(other) => println!("{other}\n"),
        Err(error) => println!("no portfolio: {error}\n"),
    }
}

/// The first asset cannot follow the second, and the second the third, while the first and the third are unrelated.
fn estimate() -> Mat<f64> {
    mat![[1.0, 1.0, 0.0], [1.0, 1.0, 1.0], [0.0, 1.0, 1.0]]
}

fn main() -> Result<()> {
    show("The estimate", &estimate());
    show("The nearest correlation matrix", &nearest_correlation(&estimate())?);
    Ok(())
}

#[test]
fn the_repaired_matrix_is_highams_and_gives_a_convex_portfolio() -> Result<()> {
    let nearest = nearest_correlation(&estimate())?;
    let expected = mat![[1.0, 0.7607, 0.1573], [0.7607, 1.0, 0.7607], [0.1573, 0.7607, 1.0]];
    assert!((&nearest - expected).norm_max() < 1e-4, "{nearest:?}");
    assert!(least_variance(&estimate()).is_err());
    assert!(matches!(least_variance(&nearest)?, Outcome::Optimal(_)));
    main()
}

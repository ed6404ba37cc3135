//! A proved bound on the maximum cut of a graph, beside a cut that is rounded from it (Goemans and Williamson, 1995).
//!
//! With the graph's Laplacian L, the cut between the nodes with sᵢ = 1 and those with sᵢ = −1 has ¼sᵀLs edges.
//!
//! ```text
//! the cut          maximise ¼sᵀLs   with sᵢ² = 1                       not convex
//! its dual         minimise Σλᵢ     with diag(λ) − ¼L semidefinite     λᵢ is the multiplier of sᵢ² = 1
//! the dual's dual  maximise ¼⟨L, X⟩ with diag X = 1, X semidefinite    X stands for ssᵀ
//! ```

#![expect(clippy::disallowed_methods, reason = "a program, unlike a library, may start the global threads")]

use anyhow::{Context, Result};
use fastrand::Rng;
use qp_core::faer::{Col, Mat, Side};
use qp_core::function::{Affine, AffineMatrix, Variable};
use qp_core::{ConvexProblem, Settings};

const ROUNDINGS: usize = 200;
/// An eigenvalue of X under this counts as zero.
const FAINT: f64 = 1e-5;

type Edges = Vec<(usize, usize)>;

struct Report {
    bound: f64,
    cut: usize,
    rank: usize,
}

fn bound_and_cut(nodes: usize, edges: &Edges) -> Result<Report> {
    let mut laplacian = Mat::<f64>::zeros(nodes, nodes);
    for &(i, j) in edges {
        [(i, i, 1.0), (j, j, 1.0), (i, j, -1.0), (j, i, -1.0)].into_iter().for_each(|(i, j, a)| laplacian[(i, j)] += a);
    }
    let lambda = Variable::list(0..nodes);
    let diagonal = AffineMatrix::from_fn(nodes, nodes, |i, j| f64::from(i == j) * lambda[i]);
    let dual = ConvexProblem::builder(nodes)
        .minimise(lambda.iter().sum::<Affine>())
        .semidefinite(diagonal - 0.25 * AffineMatrix::from(&laplacian));
    let solution = dual.build()?.solve(&Settings::default())?.optimal()?;

    // X holds the products of one unit vector for each node. A random plane through the origin cuts them in two.
    let x = solution.matrix_multiplier(0).context("the first block is the matrix inequality")?;
    let spectrum = x.self_adjoint_eigen(Side::Lower).ok().context("X has no eigenvalues")?;
    let (values, rng) = (spectrum.S().column_vector(), &mut Rng::with_seed(1));
    let rounded = |_| {
        let sides = spectrum.U() * Col::from_fn(nodes, |k| values[k].max(0.0).sqrt() * normal(rng));
        edges.iter().filter(|&&(i, j)| (sides[i] > 0.0) != (sides[j] > 0.0)).count()
    };
    let cut = (0..ROUNDINGS).map(rounded).fold(0, usize::max);
    Ok(Report { bound: solution.objective(), cut, rank: values.iter().filter(|&&value| value > FAINT).count() })
}

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

fn cycle(nodes: usize) -> Edges {
    (0..nodes).map(|i| (i, (i + 1) % nodes)).collect()
}

fn random_graph(nodes: usize) -> Edges {
    let rng = &mut Rng::with_seed(2);
    (0..nodes).flat_map(|i| (0..i).map(move |j| (i, j))).filter(|_| rng.f64() < 0.15).collect()
}

fn main() -> Result<()> {
    println!("graph         edges      bound   cut   rank of X");
    for (name, nodes, edges) in
        [("cycle of 6", 6, cycle(6)), ("cycle of 5", 5, cycle(5)), ("40 nodes", 40, random_graph(40))]
    {
        let Report { bound, cut, rank } = bound_and_cut(nodes, &edges)?;
        println!("{name:<12}{:>7}{bound:>11.5}{cut:>6}{rank:>12}", edges.len());
    }
    println!(
        "\nThe two semidefinite programs are convex, and the gap between them is proved to be zero. The cut problem is not\n\
         convex, so only weak duality holds for it: no cut is over the bound. The bound is reached only if some optimal X\n\
         has rank 1, and so is ssᵀ. With a higher rank, the nodes point in more directions than a cut's two sides.\n\
         A cycle of 5 has no cut of 5 edges, so its cut of 4 is the best, and its duality gap is 0.52."
    );
    Ok(())
}

#[test]
fn only_the_even_cycle_has_no_gap() -> Result<()> {
    let (even, odd) = (bound_and_cut(6, &cycle(6))?, bound_and_cut(5, &cycle(5))?);
    assert!((even.bound - 6.0).abs() < 1e-7 && (even.cut, even.rank) == (6, 1));
    assert!((odd.bound - (25.0 + 5.0 * 5_f64.sqrt()) / 8.0).abs() < 1e-7 && (odd.cut, odd.rank) == (4, 2));
    let Report { bound, cut, .. } = bound_and_cut(40, &random_graph(40))?;
    assert!((0.878 * bound..bound).contains(&(cut as f64)), "{cut} of {bound}");
    main()
}

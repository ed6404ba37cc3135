//! A QP as Clarabel takes it: Ax + s = b, with s zero in the first rows and not negative in the rest.

use clarabel::algebra::CscMatrix;
use clarabel::solver::SupportedConeT::{NonnegativeConeT, ZeroConeT};
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, SolverStatus, SupportedConeT};
use qp_core::{Operator, Qp};

pub struct Conic {
    p: CscMatrix,
    q: Vec<f64>,
    a: CscMatrix,
    b: Vec<f64>,
    cones: [SupportedConeT<f64>; 2],
}

fn compressed(rows: usize, columns: usize, entries: Vec<(usize, usize, f64)>) -> CscMatrix {
    let (i, j, values) = entries.into_iter().filter(|entry| entry.2 != 0.0).collect();
    CscMatrix::new_from_triplets(rows, columns, i, j, values)
}

impl Conic {
    pub fn new(qp: &Qp<'_>) -> Self {
        let (n, m) = (qp.variable_count(), qp.row_count());
        let (lower, upper) = ([qp.row_lower(), qp.lower()].concat(), [qp.row_upper(), qp.upper()].concat());
        // Each constraint's rows in the conic form, with their signs.
        let (mut copies, mut b) = (vec![Vec::new(); m + n], Vec::new());
        let mut take = |equal: bool, sign: f64, sides: &[f64]| {
            for k in (0..m + n).filter(|&k| (lower[k] == upper[k]) == equal && sides[k].is_finite()) {
                copies[k].push((b.len(), sign));
                b.push(sign * sides[k]);
            }
            b.len()
        };
        let [equalities, _, all] = [take(true, 1.0, &upper), take(false, 1.0, &upper), take(false, -1.0, &lower)];

        let (mut p, mut a) = (Vec::new(), Vec::new());
        qp.quadratic().for_each_entry(&mut |i, j, value| p.extend((i <= j).then_some((i, j, value))));
        let mut add = |k: usize, j, value: f64| a.extend(copies[k].iter().map(|&(i, sign)| (i, j, sign * value)));
        qp.rows().for_each_entry(&mut add);
        (0..n).for_each(|j| add(m + j, j, 1.0));
        let cones = [ZeroConeT(equalities), NonnegativeConeT(all - equalities)];
        Self { p: compressed(n, n, p), q: qp.linear().to_vec(), a: compressed(all, n, a), b, cones }
    }

    /// The optimal value, at Clarabel's default settings.
    pub fn solve(&self) -> f64 {
        let settings = DefaultSettings { verbose: false, ..DefaultSettings::default() };
        let solver = DefaultSolver::new(&self.p, &self.q, &self.a, &self.b, &self.cones, settings);
        let mut solver = solver.expect("the shapes agree");
        solver.solve();
        assert_eq!(solver.solution.status, SolverStatus::Solved);
        solver.solution.obj_val
    }
}

//! Seeded conic problems with a planted answer, in random units.
//!
//! `ZEROGAP_CONE_SEEDS=20000` tries more of them, and `ZEROGAP_CONE_SEEDS=17..18` tries one.

use std::ops::Range;

use fastrand::Rng;
use qp_core::duality::Duality;
use qp_core::function::{Affine, Variable, exp, squared_norm};
use qp_core::{Cone, ConvexProblem, Matrix, Outcome, Settings, Tolerance};

use crate::cone_points::{Pair, SORTS, cone, cone_units, curved, flat, interior, positive, scaled, unit};
use crate::planted::{dot, whole};

const QUICK_SEEDS: u64 = 1200;
/// From this seed on, the first cone is semidefinite and the others may be too.
const WITH_MATRICES: u64 = 1 << 32;
const INFINITY: f64 = f64::INFINITY;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// Each cone is strictly complementary: inside, on its curved boundary or at its apex.
    Optimal,
    /// Flat faces too, and cones that are touched but have no multiplier.
    Degenerate,
    Infeasible,
    Unbounded,
}

const KINDS: [Kind; 4] = [Kind::Optimal, Kind::Degenerate, Kind::Infeasible, Kind::Unbounded];

fn pair(rng: &mut Rng, (cone, size): (Cone, usize), kind: Kind) -> Pair {
    let (zero, simple) = (vec![0.0; size], kind == Kind::Unbounded || rng.bool());
    match rng.u8(..if kind == Kind::Optimal { 5 } else { 10 }) {
        0 => [interior(rng, cone, size), zero],
        1 => [zero, interior(rng, cone.dual(), size)],
        2..5 => curved(rng, cone, size, simple),
        5 | 6 => flat(rng, cone, size),
        7 => [curved(rng, cone, size, simple)[0].clone(), zero],
        8 => [zero, curved(rng, cone, size, simple)[1].clone()],
        _ => [zero.clone(), zero],
    }
}

/// Minimise ‖Fx‖² + qᵀx. All numbers are short in binary, so that what is planted holds exactly.
#[derive(Default)]
struct Planted {
    factor: Vec<Vec<f64>>,
    q: Vec<f64>,
    variable_cones: Vec<(Cone, Range<usize>)>,
    /// Gx + h in a cone.
    row_cones: Vec<(Cone, Vec<Vec<f64>>, Vec<f64>)>,
    /// Each with its two sides.
    rows: Vec<(Vec<f64>, [f64; 2])>,
    bounds: Vec<[f64; 2]>,
    /// exp(aᵀx + b) ≤ side.
    smooth: Option<(Vec<f64>, f64, f64)>,
    /// The planted point is feasible, except where the problem is not. The ray is zero unless it is unbounded.
    x: Vec<f64>,
    ray: Vec<f64>,
    /// The constraints, each times its multiplier, add up to sumᵀx ≤ limit.
    sum: Vec<f64>,
    limit: f64,
    share: f64,
}

impl Planted {
    fn new(rng: &mut Rng, seed: u64) -> Self {
        let (kind, sort, is_alone) = (kind(seed), first_sort(seed), (seed / 24).is_multiple_of(3));
        let most = if rng.u8(..10) == 0 { 12 } else { 4 };
        let free = rng.usize(1..=3 * most);
        let mut planted = Self { share: [0.2, 0.5, 1.0][rng.usize(..3)], ..Self::default() };
        (planted.x, planted.sum) = (whole(rng, free, 0.8), vec![0.0; free]);
        planted.ray = whole(rng, free, if kind == Kind::Unbounded { 0.5 } else { 0.0 });
        planted.ray[0] = f64::from(kind == Kind::Unbounded);

        let cones = Vec::from_iter((0..rng.usize(1..=most)).map(|k| {
            let sort = if is_alone || k == 0 { sort } else { rng.u64(..6 + u64::from(seed >= WITH_MATRICES)) as usize };
            cone(rng, sort)
        }));
        let on_variables = [0, rng.usize(..=cones.len()), cones.len()][rng.usize(..3)];
        cones[..on_variables].iter().for_each(|&cone| planted.add_variable_cone(rng, cone, kind));
        cones[on_variables..].iter().for_each(|&cone| planted.add_row_cone(rng, cone, kind));
        let n = planted.x.len();
        planted.bounds = vec![[-INFINITY, INFINITY]; n];
        if !is_alone {
            planted.add_linear_constraints(rng, free, kind);
            if rng.u8(..3) == 0 {
                planted.add_smooth_row(rng, kind);
            }
            let rank = if rng.u8(..3) == 0 { rng.usize(1..=n.min(8)) } else { 0 };
            planted.factor = (0..rank).map(|_| planted.row(rng, Some(0.0))).collect();
        }
        planted.set_costs(rng, kind);
        if kind == Kind::Infeasible {
            let (last, by_cone) = (cone(rng, sort), is_alone || rng.bool());
            planted.contradict(rng, by_cone.then_some(last));
        }
        planted
    }

    /// A random row. If there is a ray, the row changes along it at this rate.
    fn row(&self, rng: &mut Rng, rate: Option<f64>) -> Vec<f64> {
        let mut row = whole(rng, self.x.len(), self.share);
        row[0] += self.ray[0] * rate.map_or(0.0, |rate| rate - dot(&row, &self.ray));
        row
    }

    /// Adds a multiple of the constraint rowᵀx ≤ side, or ≥ for a negative one, to the sum.
    fn weigh(&mut self, row: &[f64], side: f64, multiplier: f64) {
        self.sum.iter_mut().zip(row).for_each(|(sum, a)| *sum += multiplier * a);
        self.limit += multiplier * side;
    }

    fn add_variable_cone(&mut self, rng: &mut Rng, cone: (Cone, usize), kind: Kind) {
        let ([s, z], [rate, _]) = (pair(rng, cone, kind), pair(rng, cone, kind));
        self.variable_cones.push((cone.0, self.x.len()..self.x.len() + cone.1));
        self.x.extend(s);
        self.ray.extend(scaled(&rate, self.ray[0]));
        self.sum.extend(scaled(&z, -1.0));
    }

    fn add_row_cone(&mut self, rng: &mut Rng, cone: (Cone, usize), kind: Kind) {
        let ([s, z], [rates, _]) = (pair(rng, cone, kind), pair(rng, cone, kind));
        let g = Vec::from_iter(rates.iter().map(|&rate| self.row(rng, Some(rate))));
        let h = Vec::from_iter(g.iter().zip(s).map(|(row, s)| s - dot(row, &self.x)));
        (0..cone.1).for_each(|i| self.weigh(&g[i], -h[i], -z[i]));
        self.row_cones.push((cone.0, g, h));
    }

    /// Bounds on the first `free` variables, and some rows.
    fn add_linear_constraints(&mut self, rng: &mut Rng, free: usize, kind: Kind) {
        let n = self.x.len();
        for k in 0..free + rng.usize(..=n.min(20)) {
            let rate = rng.bool().then_some(0.0);
            let row = if k < free { (0..n).map(|j| f64::from(j == k)).collect() } else { self.row(rng, rate) };
            let (value, rate) = (dot(&row, &self.x), dot(&row, &self.ray));
            let room = |rng: &mut Rng| [f64::from(rng.u8(1..20)), INFINITY][rng.usize(..2)];
            let mut sides = [value - room(rng), value + room(rng)];
            let size = f64::from(rng.u8(u8::from(kind != Kind::Degenerate)..4));
            let multiplier = match rng.u8(..if k < free { 12 } else { 6 }) {
                0 => Some(([value, sides[1]], -size)),
                1 => Some(([sides[0], value], size)),
                2 => Some(([value, value], size - 2.0)),
                _ => None,
            };
            if let Some((active, multiplier)) = multiplier {
                sides = active;
                self.weigh(&row, value, multiplier);
            }
            sides = [if rate < 0.0 { -INFINITY } else { sides[0] }, if rate > 0.0 { INFINITY } else { sides[1] }];
            if k < free { self.bounds[k] = sides } else { self.rows.push((row, sides)) }
        }
    }

    /// Its argument is 0 at the planted point, so that its gradient there is exact.
    fn add_smooth_row(&mut self, rng: &mut Rng, kind: Kind) {
        let a = scaled(&self.row(rng, Some(0.0)), 0.125);
        let (value, is_active) = (dot(&a, &self.x), rng.bool());
        if is_active {
            self.weigh(&a, value, f64::from(rng.u8(u8::from(kind != Kind::Degenerate)..4)));
        }
        self.smooth = Some((a, -value, if is_active { 1.0 } else { 3.0 }));
    }

    fn set_costs(&mut self, rng: &mut Rng, kind: Kind) {
        self.q = scaled(&self.sum, -1.0);
        for f in &self.factor {
            let slope = 2.0 * dot(f, &self.x);
            self.q.iter_mut().zip(f).for_each(|(q, f)| *q -= slope * f);
        }
        if kind == Kind::Unbounded {
            self.q[0] -= dot(&self.q, &self.ray) + positive(rng);
        }
    }

    /// Adds a cone, or else a row, that asks for more of the sum than its limit.
    fn contradict(&mut self, rng: &mut Rng, cone: Option<(Cone, usize)>) {
        let margin = 0.5_f64.powi(rng.i32(0..8));
        let Some((cone, size)) = cone else {
            return self.rows.push((self.sum.clone(), [self.limit + margin, INFINITY]));
        };
        let z = interior(rng, cone.dual(), size);
        let (mut g, mut h) = (Vec::from_iter((0..size).map(|_| self.row(rng, None))), whole(rng, size, 0.8));
        (1..size).for_each(|i| self.weigh(&g[i], -h[i], -z[i]));
        (g[0], h[0]) = (scaled(&self.sum, 1.0 / z[0]), -self.limit / z[0] - margin);
        self.row_cones.push((cone, g, h));
    }

    fn objective(&self) -> f64 {
        self.factor.iter().map(|f| dot(f, &self.x).powi(2)).sum::<f64>() + dot(&self.q, &self.x)
    }

    /// The problem in other units, with the factor that its objective gained.
    fn disguise(&self, rng: &mut Rng) -> (ConvexProblem<'static>, f64) {
        let n = self.x.len();
        let (row_spread, column_spread) = [(0, 0), (7, 7), (20, 0), (20, 20)][rng.usize(..4)];
        let mut columns = Vec::from_iter((0..n).map(|j| match self.bounds[j].map(f64::is_finite) {
            [false, false] => unit(rng, column_spread),
            // A bound is divided by its unit, and must stay exact.
            _ => 2_f64.powi(rng.i32(-column_spread..=column_spread)),
        }));
        for (cone, span) in &self.variable_cones {
            columns[span.clone()].copy_from_slice(&cone_units(rng, *cone, span.len(), column_spread));
        }
        let affine = |row: &[f64], constant: f64, factor: f64| {
            let terms = (0..n).filter(|&j| row[j] != 0.0).map(|j| (Variable::new(j), factor * row[j] * columns[j]));
            Affine::new(terms, factor * constant)
        };

        let cost = unit(rng, row_spread);
        let bounds = [0, 1].map(|side| Vec::from_iter((0..n).map(|j| self.bounds[j][side] / columns[j])));
        let builder = ConvexProblem::builder(n).bounds(&bounds[0], &bounds[1]);
        let (squares, costs) = (self.factor.iter().map(|f| affine(f, 0.0, 1.0)), affine(&self.q, 0.0, cost));
        let mut builder = match self.factor.len() {
            0 => builder.minimise(costs),
            _ => builder.minimise(cost * squared_norm(squares) + costs),
        };
        for (cone, span) in &self.variable_cones {
            builder = builder.variables_in_cone(*cone, span.clone());
        }
        for (k, (cone, g, h)) in self.row_cones.iter().enumerate() {
            let units = cone_units(rng, *cone, h.len(), row_spread);
            // Both ways to state a cone's rows, the second with a dense matrix.
            builder = if k % 3 < 2 {
                builder.cone(*cone, (0..h.len()).map(|i| affine(&g[i], h[i], units[i])))
            } else {
                let row = |i: usize| (Vec::from_iter((0..n).map(|j| units[i] * g[i][j] * columns[j])), units[i] * h[i]);
                let (dense, offsets): (Vec<_>, Vec<_>) = (0..h.len()).map(row).unzip();
                builder.cones(Matrix::from(dense), offsets, [(*cone, h.len())])
            };
        }
        for (row, [lower, upper]) in &self.rows {
            let factor = unit(rng, row_spread);
            builder = builder.between(affine(row, 0.0, factor), factor * lower, factor * upper);
        }
        if let Some((a, b, side)) = &self.smooth {
            let factor = unit(rng, row_spread);
            builder = builder.at_most(factor * exp(affine(a, *b, 1.0)), factor * side);
        }
        (builder.build().unwrap(), cost)
    }

    fn describe(&self) -> String {
        let on_variables = Vec::from_iter(self.variable_cones.iter().map(|(cone, span)| (cone, span.len())));
        let on_rows = Vec::from_iter(self.row_cones.iter().map(|(cone, _, h)| (cone, h.len())));
        let (n, m, rank, smooth) = (self.x.len(), self.rows.len(), self.factor.len(), self.smooth.is_some());
        format!("{n} variables {on_variables:?}, {m} rows and {on_rows:?}, rank {rank}, smooth row: {smooth}")
    }
}

fn kind(seed: u64) -> Kind {
    KINDS[seed as usize % KINDS.len()]
}

fn first_sort(seed: u64) -> usize {
    if seed >= WITH_MATRICES { 6 } else { seed as usize / KINDS.len() % 6 }
}

/// The same as [`conic_problem`], with matrices.
pub fn semidefinite_problem(number: u64) -> Option<(ConvexProblem<'static>, f64, f64)> {
    conic_problem(WITH_MATRICES / KINDS.len() as u64 + number)
}

/// A problem with a planted optimum, and its optimal value with the unit of that, unless the problem has a smooth row.
pub fn conic_problem(number: u64) -> Option<(ConvexProblem<'static>, f64, f64)> {
    let seed = number * KINDS.len() as u64;
    let rng = &mut Rng::with_seed(seed);
    let planted = Planted::new(rng, seed);
    let (problem, cost) = planted.disguise(rng);
    planted.smooth.is_none().then(|| (problem, cost * planted.objective(), cost))
}

enum Verdict {
    Proved,
    Stopped(String),
    False(String),
}

fn judge(seed: u64) -> Verdict {
    let (kind, rng) = (kind(seed), &mut Rng::with_seed(seed));
    let planted = Planted::new(rng, seed);
    let (problem, cost) = planted.disguise(rng);
    let (tolerance, expected) = (Tolerance::default(), cost * planted.objective());
    let report = |end: String| format!("seed {seed}, {kind:?}, {}: {end}", planted.describe());
    let outcome = match problem.solve(&Settings::default()) {
        Ok(outcome) => outcome,
        Err(error) => return Verdict::False(report(error.to_string())),
    };
    let is_right = match (&outcome, kind) {
        (Outcome::Stopped(stop), _) => return Verdict::Stopped(report(stop.reason().to_string())),
        (Outcome::Optimal(found), Kind::Optimal | Kind::Degenerate) => {
            let is_closed = || problem.check_strong_duality(found, &Settings::default()).is_ok();
            problem.certify(found.x(), found.row_multipliers(), found.bound_multipliers(), tolerance).unwrap().holds()
                && is_closed()
                && (found.objective() - expected).abs() <= 1e-7 * expected.abs().max(cost)
        }
        (Outcome::Infeasible(proof), Kind::Infeasible) => {
            let (x, y, z) = (proof.point().unwrap_or_default(), proof.row_multipliers(), proof.bound_multipliers());
            problem.certify_infeasible(x, y, z, tolerance).unwrap().holds()
        }
        (Outcome::Unbounded(proof), Kind::Unbounded) => {
            problem.certify_unbounded(proof.point(), proof.ray(), tolerance).unwrap().holds()
        }
        _ => false,
    };
    if is_right { Verdict::Proved } else { Verdict::False(report(format!("expected {expected}, found {outcome}"))) }
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("ZEROGAP_CONE_SEEDS") else { return 0..QUICK_SEEDS };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn planted_conic_outcomes_are_proved() {
    // For each sort of first cone and each kind: how many were proved, and how many tried.
    let (mut counts, mut false_claims) = (SORTS.map(|_| KINDS.map(|_| (0, 0))), Vec::new());
    let with_matrices = seeds().take(QUICK_SEEDS as usize / 3).map(|seed| WITH_MATRICES + seed % WITH_MATRICES);
    for seed in seeds().filter(|&seed| seed < WITH_MATRICES).chain(with_matrices) {
        let (proved, tried) = &mut counts[first_sort(seed)][seed as usize % KINDS.len()];
        *tried += 1;
        match judge(seed) {
            Verdict::Proved => *proved += 1,
            Verdict::Stopped(report) => println!("{report}"),
            Verdict::False(report) => false_claims.push(report),
        }
    }
    println!("proved and tried, of {KINDS:?}");
    SORTS.iter().zip(counts).for_each(|(sort, counts)| println!("{sort}: {counts:?}"));
    assert!(false_claims.is_empty(), "{} false claims:\n{}", false_claims.len(), false_claims.join("\n"));
    let is_high = |&(proved, tried): &(usize, usize)| 10 * proved >= 9 * tried;
    assert!(counts.iter().flatten().all(is_high), "of one cone and one kind, under 90% were proved");
}

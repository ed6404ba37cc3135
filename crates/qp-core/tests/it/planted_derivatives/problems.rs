//! Problems of every kind with a planted optimum, in random units. The optimum may have a planted flaw.

use std::f64::consts::SQRT_2;

use fastrand::Rng;
use qp_core::derivative::Derivative;
use qp_core::faer::Mat;
use qp_core::function::{self, Affine, Convex, Variable, abs, exp, norm1, norm2, square};
use qp_core::{Cone, ConvexProblem, Method, Place, Qp, Settings};

const INFINITY: f64 = f64::INFINITY;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Linear,
    Quadratic,
    Smooth,
    Kinked,
    Conic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    None,
    Weak,
    Flat,
    Redundant,
}

/// A problem's numbers, or a change of them. Constraints are the bounds, then the rows.
#[derive(Clone)]
pub struct Data {
    pub p: Mat<f64>,
    pub q: Vec<f64>,
    pub a: Mat<f64>,
    pub sides: [Vec<f64>; 2],
}

/// The rows are the plain ones and then the cones'. A smooth or a kinked problem has one more, which is curved.
pub struct Planted {
    kind: Kind,
    pub data: Data,
    pub x: Vec<f64>,
    plain_rows: usize,
    cones: Vec<(Cone, usize)>,
    /// The centre of the curved row, and its side.
    ball: (Vec<f64>, f64),
    /// The constraint or the variable that has the flaw.
    pub culprit: Option<Place>,
    /// What each variable, each row and the objective are multiplied by in the problem that is solved.
    pub units: Vec<f64>,
    pub cost_unit: f64,
    settings: Settings,
}

pub fn signed(rng: &mut Rng) -> f64 {
    2.0 * rng.f64() - 1.0
}

fn numbers(rng: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| signed(rng)).collect()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// A cone, a point on its curved boundary with the normal there, and a point inside both the cone and its dual.
fn boundary(rng: &mut Rng) -> (Cone, [Vec<f64>; 3]) {
    let (a, b, alpha, length) = (0.5 + rng.f64(), 0.5 + rng.f64(), 0.2 + 0.6 * rng.f64(), rng.usize(2..9));
    let tail = Vec::from_iter(numbers(rng, length).iter().map(|entry| entry + 0.2 * entry.signum()));
    let (square, mean) = (dot(&tail, &tail), a.powf(alpha) * b.powf(1.0 - alpha));
    let with_tail = |heads: &[f64], factor: f64| heads.iter().copied().chain(tail.iter().map(|t| factor * t)).collect();
    let (cone, mut points) = match rng.u8(..5) {
        4 => {
            // vvᵀ, and the projection onto the plane across v.
            let (v, order) = (&tail, length.min(3));
            let packed = |of_identity: f64, of_v: f64| {
                let share = of_v / dot(&v[..order], &v[..order]);
                let entry = |i: usize, j: usize| share * v[i] * v[j] * if i == j { 1.0 } else { SQRT_2 };
                (0..order).flat_map(|i| (0..=i).map(move |j| entry(i, j) + of_identity * f64::from(i == j))).collect()
            };
            (Cone::Semidefinite, [packed(a, -a), packed(0.0, b), packed(1.0, 0.0)])
        }
        0 => (Cone::SecondOrder, [1.0, -1.0, 0.0].map(|factor| with_tail(&[square.sqrt()], factor))),
        1 => {
            let b = 0.5 * square / a;
            (Cone::RotatedSecondOrder, [with_tail(&[a, b], 1.0), with_tail(&[b, a], -1.0), with_tail(&[1.0; 2], 0.0)])
        }
        2 => {
            let logarithm = (a / b).ln();
            (
                Cone::Exponential,
                [[a, b, b * logarithm], [b / a, logarithm - 1.0, -1.0], [1.3, 0.8, -0.8]].map(Vec::from),
            )
        }
        _ => {
            let (sign, slopes) = (tail[0].signum(), [alpha * mean / a, (1.0 - alpha) * mean / b]);
            (Cone::Power(alpha), [[a, b, sign * mean], [slopes[0], slopes[1], -sign], [1.0, 1.0, 0.1]].map(Vec::from))
        }
    };
    // A matrix of rank one would be held in three directions, and not in one.
    if rng.bool() || cone == Cone::Semidefinite {
        return (cone, points);
    }
    points.swap(0, 1);
    (cone.dual(), points)
}

pub fn plant(seed: u64, kind: Kind, flaw: Flaw) -> Planted {
    let rng = &mut Rng::with_seed(seed);
    let most = if rng.u8(..6) == 0 { 40 } else { 10 };
    let (n, mut m) = (rng.usize(4..most), rng.usize(2..most));
    let mut x = Vec::from_iter(numbers(rng, n).iter().map(|x| x + 0.2 * x.signum()));
    // The first variable has no bound, and sits at the kink of its absolute value.
    x[0] *= f64::from(kind != Kind::Kinked);
    let mut rows = Vec::from_iter((0..n).map(|j| Vec::from_iter((0..n).map(|k| f64::from(j == k)))));
    rows.extend((0..m).map(|_| numbers(rng, n)));

    let active = match kind {
        Kind::Linear => n - usize::from(flaw == Flaw::Flat),
        _ => rng.usize(1..=n - 3),
    };
    let mut order = Vec::from_iter(1..n + m);
    rng.shuffle(&mut order);
    let (mut sides, mut multipliers, mut culprit) = ([Vec::new(), Vec::new()], vec![0.0; n + m], None);
    for (k, row) in rows.iter().enumerate() {
        let (value, force) = (dot(row, &x), 0.3 + rng.f64());
        let mut room = [(); 2].map(|()| if k == 0 || rng.bool() { INFINITY } else { 0.3 + rng.f64() });
        if order[..active].contains(&k) {
            let end = rng.usize(..2);
            (room[end], multipliers[k]) = (0.0, [-force, force][end]);
            room[1 - end] *= f64::from(k == order[0] || room[1 - end] == INFINITY || rng.bool());
        }
        sides[0].push(value - room[0]);
        sides[1].push(value + room[1]);
    }
    let place = |k: usize| k.checked_sub(n).map_or(Place::Bound(k), Place::Row);
    if flaw == Flaw::Redundant {
        // An active inequality, stated once more in other units.
        let (k, factor) = (order[0], 0.3 + rng.f64());
        rows.push(rows[k].iter().map(|a| factor * a).collect());
        sides.iter_mut().for_each(|sides| sides.push(factor * sides[k]));
        multipliers.push(0.0);
        (culprit, m) = (Some(Place::Row(m)), m + 1);
    } else if flaw == Flaw::Weak && kind != Kind::Conic {
        (multipliers[order[0]], culprit) = (0.0, Some(place(order[0])));
    }

    let (mut cones, mut freedom) = (Vec::new(), n - active);
    for number in 0..if kind == Kind::Conic { rng.usize(1..4) } else { 0 } {
        let (cone, [on, normal, inside]) = boundary(rng);
        let (size, zeros) = (on.len(), vec![0.0; on.len()]);
        let (s, z, held) = match rng.u8(..4) {
            state if flaw == Flaw::Weak && number == 0 => {
                culprit = Some(Place::Row(m));
                if state < 2 || size >= freedom { (on, zeros, 1) } else { (zeros, normal, size) }
            }
            0 if size < freedom => (zeros, inside, size),
            1.. if freedom > 1 => (on, normal, 1),
            _ => (inside, zeros, 0),
        };
        freedom -= held;
        for (s, z) in s.into_iter().zip(z) {
            rows.push(numbers(rng, n));
            sides.iter_mut().for_each(|sides| sides.push(dot(&rows[rows.len() - 1], &x) - s));
            multipliers.push(-z);
        }
        cones.push((cone, size));
    }

    let root = Vec::from_iter((0..n).map(|_| numbers(rng, n)));
    let curvature = f64::from(kind != Kind::Linear) / n as f64;
    let mut p = Mat::from_fn(n, n, |i, j| curvature * (dot(&root[i], &root[j]) + f64::from(i == j)));
    let mut q = Vec::from_iter((0..n).map(|j| {
        -(0..n).map(|i| p[(i, j)] * x[i]).chain(rows.iter().zip(&multipliers).map(|(row, y)| row[j] * y)).sum::<f64>()
    }));
    let (centre, force) = (numbers(rng, n), if rng.bool() { 0.3 + rng.f64() } else { 0.0 });
    let offsets = Vec::from_iter(x.iter().zip(&centre).map(|(x, centre)| x - centre));
    let mut side = f64::from(force == 0.0);
    if kind == Kind::Smooth {
        (0..n).for_each(|j| q[j] -= x[j].exp() + 2.0 * force * offsets[j]);
        side += dot(&offsets, &offsets);
    } else if kind == Kind::Kinked {
        (0..n).for_each(|j| q[j] -= x[j] / dot(&x, &x).sqrt() + force * offsets[j].signum());
        q[0] += 0.7 * signed(rng);
        side += offsets.iter().map(|offset| offset.abs()).sum::<f64>();
    }
    let mut a = Mat::from_fn(rows.len() - n, n, |i, j| rows[n + i][j]);
    if flaw == Flaw::Flat && kind != Kind::Linear {
        // One more variable, which is a copy of the first in every term.
        p = Mat::from_fn(n + 1, n + 1, |i, j| p[(i % n, j % n)]);
        a = Mat::from_fn(a.nrows(), n + 1, |i, j| a[(i, j % n)]);
        q.push(q[0]);
        x.push(0.0);
        sides[0].insert(n, -1.0);
        sides[1].insert(n, 1.0);
    }

    let spread = [0.0, 1.0, 4.0][rng.usize(..3)];
    let mut unit = || 10f64.powf(spread * signed(rng));
    let mut units = Vec::from_iter((0..x.len() + m).map(|_| unit()));
    cones.iter().for_each(|&(_, size)| units.extend(vec![unit(); size]));
    let cost_unit = unit();
    let settings = Settings::default().method(if rng.bool() { Method::Automatic } else { Method::InteriorPoint });
    Planted {
        kind,
        data: Data { p, q, a, sides },
        x,
        plain_rows: m,
        cones,
        ball: (centre, side),
        culprit,
        units,
        cost_unit,
        settings,
    }
}

impl Data {
    pub fn moved(&self, step: f64, change: &Self) -> Self {
        let vector = |v: &[f64], change: &[f64]| v.iter().zip(change).map(|(v, change)| v + step * change).collect();
        let matrix = |m: &Mat<f64>, change: &Mat<f64>| {
            Mat::from_fn(m.nrows(), m.ncols(), |i, j| m[(i, j)] + step * change[(i, j)])
        };
        let sides = [0, 1].map(|end| vector(&self.sides[end], &change.sides[end]));
        Self { p: matrix(&self.p, &change.p), q: vector(&self.q, &change.q), a: matrix(&self.a, &change.a), sides }
    }
}

impl Planted {
    /// In the units of the problem that is solved.
    pub fn scaled(&self, data: &Data) -> Data {
        let (n, units) = (self.x.len(), &self.units);
        Data {
            p: Mat::from_fn(n, n, |i, j| self.cost_unit * data.p[(i, j)] / (units[i] * units[j])),
            q: data.q.iter().zip(units).map(|(q, unit)| self.cost_unit * q / unit).collect(),
            a: Mat::from_fn(data.a.nrows(), n, |i, j| units[n + i] * data.a[(i, j)] / units[j]),
            sides: data.sides.each_ref().map(|sides| sides.iter().zip(units).map(|(side, unit)| side * unit).collect()),
        }
    }

    pub fn qp(&self, data: &Data) -> Qp<'static> {
        let (n, Data { p, q, a, sides: [lower, upper] }) = (self.x.len(), self.scaled(data));
        let qp = Qp::builder(n).quadratic(p).linear(q).ranges(a, &lower[n..], &upper[n..]);
        qp.bounds(&lower[..n], &upper[..n]).build().unwrap()
    }

    fn problem(&self, data: &Data) -> ConvexProblem<'static> {
        if matches!(self.kind, Kind::Linear | Kind::Quadratic) {
            return self.qp(data).into();
        }
        let (n, m, Data { p, q, a, sides: [lower, upper] }) = (self.x.len(), self.plain_rows, self.scaled(data));
        let (variables, (centre, side)) = (Variable::list(0..n), &self.ball);
        let own =
            |j: usize| Affine::new((j..n).step_by(centre.len()).map(|j| (variables[j], self.units[j].recip())), 0.0);
        let (x, offsets) = ((0..centre.len()).map(own), centre.iter().enumerate().map(|(j, &centre)| own(j) - centre));
        let quadratic = 0.5 * function::quadratic_form(p, &variables).unwrap() + function::dot(&q, &variables);
        let builder = ConvexProblem::builder(n).bounds(&lower[..n], &upper[..n]);
        let builder = builder.ranges(a.subrows(0, m).to_owned(), &lower[n..n + m], &upper[n..n + m]);
        let builder = match self.kind {
            Kind::Smooth => builder
                .minimise(quadratic + self.cost_unit * x.map(exp).sum::<Convex>())
                .at_most(offsets.map(square).sum::<Convex>(), *side),
            Kind::Kinked => {
                builder.minimise(quadratic + self.cost_unit * (norm2(x) + abs(own(0)))).at_most(norm1(offsets), *side)
            }
            _ => {
                let h = Vec::from_iter(lower[n + m..].iter().map(|side| -side));
                builder.minimise(quadratic).cones(a.subrows(m, h.len()).to_owned(), h, self.cones.clone())
            }
        };
        builder.build().unwrap()
    }

    /// The optimal value and the derivative, unless the solve stops.
    pub fn solve(&self, data: &Data, mu: f64) -> Option<(f64, Derivative)> {
        let problem = self.problem(data);
        let solution = problem.solve(&self.settings).unwrap().optimal().ok()?;
        Some((
            solution.objective(),
            problem.smoothed_derivative(&solution, mu * self.cost_unit, &self.settings).unwrap(),
        ))
    }

    /// A random change, which keeps each equality one. It keeps a redundancy too, and P convex.
    pub fn direction(&self, rng: &mut Rng, flaw: Flaw) -> Data {
        let (n, [lower, upper], share) = (self.x.len(), &self.data.sides, f64::from(flaw != Flaw::Redundant));
        let half = Mat::from_fn(n, n, |_, _| signed(rng) * f64::from(self.kind != Kind::Linear && flaw != Flaw::Flat));
        let down = Vec::from_iter(lower.iter().map(|_| share * signed(rng)));
        let up = (0..down.len()).map(|k| if lower[k] == upper[k] { down[k] } else { share * signed(rng) }).collect();
        Data {
            p: Mat::from_fn(n, n, |i, j| half[(i, j)] + half[(j, i)]),
            q: numbers(rng, n),
            a: Mat::from_fn(self.data.a.nrows(), n, |_, _| share * signed(rng)),
            sides: [down, up],
        }
    }

    /// x and the multipliers, or their changes, in the planted units. A curved row's multiplier is left out.
    pub fn unscaled(&self, x: &[f64], y: &[f64], z: &[f64]) -> [Vec<f64>; 2] {
        let multipliers = z.iter().chain(y).zip(&self.units).map(|(y, unit)| y * unit / self.cost_unit);
        [x.iter().zip(&self.units).map(|(x, unit)| x / unit).collect(), multipliers.collect()]
    }
}

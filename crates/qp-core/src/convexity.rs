//! Whether P is convex, asked of the Newton system itself: with the rows switched off it factors P + shift.
//!
//! Everything is said of P scaled to a unit diagonal, so no variable's unit matters.

use crate::equilibration::Scaling;
use crate::error::Error;
use crate::kkt::{self, Factored, HUGE, NewtonSystem};
use crate::linalg::vector::{dot, largest, largest_weighted, update, zeros};
use crate::linalg::{Matrix, Operator, Real, Scalar};
use crate::problem::{Place, Qp};
use crate::settings::{Deadline, Settings};

/// Negative eigenvalues within this many roundoffs of ‖P‖∞ come from writing P down and factoring it.
const ROUNDOFFS: f64 = 64.0;
/// Down to this share of ‖P‖∞, a negative eigenvalue most likely comes from rounded data, and P is not refused.
pub(crate) const SLIGHT: f64 = 1e-5;
/// Steps of inverse iteration. The shift is within a factor of 2 of the eigenvalue, so each doubles its lead.
const INVERSE_STEPS: usize = 100;

/// How near to convex a matrix was shown to be. The default is that of one which is convex by construction.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Convexity {
    /// The share of its diagonal that makes it convex if added, and that share over ‖P‖∞; zeros if it is convex.
    shift: f64,
    tolerance_needed: f64,
    tolerance: f64,
}

impl Convexity {
    /// That of a matrix of which nothing is known yet. No certificate holds with it.
    pub const UNTESTED: Self = Self { shift: 0.0, tolerance_needed: f64::NAN, tolerance: 0.0 };

    pub fn is_tested(self) -> bool {
        !self.tolerance_needed.is_nan()
    }

    pub fn shift(self) -> Option<f64> {
        (self.shift > 0.0).then_some(self.shift)
    }

    /// Whether the matrix is convex, or the caller has said to take it for that.
    pub fn is_accepted(self) -> bool {
        self.tolerance_needed <= self.tolerance
    }

    pub fn under(self, settings: &Settings) -> Self {
        Self { tolerance: settings.convexity_tolerance.unwrap_or(0.0), ..self }
    }

    pub fn worse(self, other: Self) -> Self {
        let (shift, tolerance_needed) =
            (self.shift.max(other.shift), self.tolerance_needed.max(other.tolerance_needed));
        Self { shift, tolerance_needed, tolerance: 0.0 }
    }
}

impl<T: Scalar> Qp<'_, T> {
    /// Checks that P is convex, as every solve and certificate does.
    ///
    /// If P is only slightly indefinite, the answer is the [share](crate::Certificate::curvature_allowance) by which
    /// its diagonal falls short.
    ///
    /// # Errors
    ///
    /// [`Error::NotConvex`], with a direction of negative curvature; or if P's factor is too large.
    pub fn check_convexity(&self, settings: &Settings) -> Result<Option<f64>, Error> {
        self.convexity(settings).map(Convexity::shift)
    }

    pub(crate) fn convexity(&self, settings: &Settings) -> Result<Convexity, Error> {
        settings.validate()?;
        self.convexity_within(settings, &Deadline::default())
    }

    /// Tests P with a Newton system of its own. Past the deadline the answer may be [`Error::ConvexityUnknown`].
    pub(crate) fn convexity_within(&self, settings: &Settings, deadline: &Deadline) -> Result<Convexity, Error> {
        let p = &self.quadratic;
        if p.is_semidefinite() || p.stored() == Some(0) {
            return Ok(Convexity::default());
        }
        let test = |alone: Qp<'_, T>| {
            let mut system = kkt::built_in(&alone, settings, deadline)?;
            ConvexityTest::new(&alone).run(&alone, &mut *system, &Scaling::new(&alone), settings, deadline)
        };
        // A refusal must speak of this problem's variables, so it comes from the whole of P.
        match coupled_part(p) {
            Some(part) if part.shape().0 == 0 => return Ok(Convexity::default()),
            Some(part) if let Ok(found) = Qp::builder(part.shape().0).quadratic_upper(&part).build().and_then(test) => {
                return Ok(found);
            }
            _ => {}
        }
        let alone = Qp::builder(self.variable_count()).quadratic(Matrix::from(p)).build()?;
        test(Qp { layout: self.layout.clone(), ..alone }.with_only_cones(|_| false))
    }
}

/// The upper triangle of a sparse P, without the variables whose only entry is a diagonal one of zero or more. Those
/// have no bearing on its convexity. `None` unless they are at least half of all.
fn coupled_part<T: Scalar>(p: &Matrix<'_, T>) -> Option<Matrix<'static, T>> {
    p.as_sparse()?;
    let mut places = vec![None; p.shape().0];
    p.visit_upper(|i, j, entry| {
        if entry < T::zero() || i != j {
            (places[i], places[j]) = (Some(0), Some(0));
        }
    });
    let count = places.iter_mut().flatten().enumerate().map(|(number, place)| *place = number).count();
    (2 * count <= places.len()).then(|| {
        let mut entries = Vec::new();
        p.visit_upper(|i, j, entry| entries.extend(places[i].zip(places[j]).map(|(i, j)| (i, j, entry))));
        Matrix::compress(count, count, entries)
    })
}

#[derive(Clone, Debug)]
pub(crate) struct ConvexityTest<T> {
    /// P's diagonal, and the factors that would make it 1.
    diagonal: Vec<T>,
    factors: Vec<T>,
    work: Vec<T>,
}

impl<T: Scalar> ConvexityTest<T> {
    pub fn new(qp: &Qp<'_, T>) -> Self {
        Self { diagonal: zeros(qp.variable_count()), factors: zeros(qp.variable_count()), work: zeros(qp.lower.len()) }
    }

    /// Refuses a P that is more than slightly indefinite.
    pub fn run(
        &mut self,
        qp: &Qp<'_, T>,
        system: &mut dyn NewtonSystem<T>,
        scaling: &Scaling<T>,
        settings: &Settings,
        deadline: &Deadline,
    ) -> Result<Convexity, Error> {
        let (convex, tolerance) = (Convexity::default(), settings.convexity_tolerance.unwrap_or(SLIGHT));
        let (n, p) = (qp.variable_count(), &qp.quadratic);
        if tolerance == f64::INFINITY || p.is_semidefinite() {
            return Ok(convex);
        }
        p.copy_diagonal(&mut self.diagonal);
        if let Some(j) = self.diagonal.iter().position(|&entry| entry < T::zero()) {
            return Err(refusal(qp, &[(j, T::one())]));
        }
        let sums = &mut self.work[..n];
        let mut row_sums = |weights: &[T]| {
            sums.fill(T::zero());
            p.apply_abs(weights, sums);
        };
        self.factors.fill(T::one());
        row_sums(&self.factors);
        if self.work.iter().zip(&self.diagonal).all(|(&sum, &entry)| sum - entry <= entry) {
            return Ok(convex); // Diagonally dominant.
        }
        if let Some(j) = (0..n).find(|&j| self.diagonal[j] == T::zero() && self.work[j] > T::zero()) {
            return Err(self.saddle_at(qp, j));
        }

        let factor = |entry: T| if entry > T::zero() { T::of(entry.to_f64().sqrt().recip()) } else { T::zero() };
        update(&mut self.factors, [&self.diagonal], |_, [entry]| factor(entry));
        self.work.fill(T::zero());
        p.apply_abs(&self.factors, &mut self.work[..n]);
        let norm = largest_weighted(&self.factors, &self.work);
        let (noise, allowance) = (ROUNDOFFS * T::ROUNDOFF * norm, tolerance * norm);
        // Only a convex P is sure to keep the shifts from overflowing, and its norm is at most n.
        if norm <= 2.0 * n as f64 {
            if norm <= 2.0 || self.is_definite(system, scaling, noise) {
                return Ok(convex);
            }
            if allowance > noise && self.is_definite(system, scaling, allowance) {
                let [mut short, mut shift] = [noise, allowance];
                while shift > 2.0 * short {
                    let between = (short * shift).sqrt();
                    *if self.is_definite(system, scaling, between) { &mut shift } else { &mut short } = between;
                }
                return Ok(Convexity { shift, tolerance_needed: tolerance.min(shift / norm), ..convex }.under(settings));
            }
        }
        if let Some(refusal) = self.steep_pair(qp, allowance.max(noise).min(1.0)) {
            return Err(refusal);
        }
        let mut shift = allowance.max(noise);
        while shift < 2.0 * norm && !self.is_definite(system, scaling, 2.0 * shift) {
            shift *= 2.0;
        }
        Err(self.lowest_mode(qp, system, deadline).unwrap_or(Error::ConvexityUnknown))
    }

    /// Two variables that P ties more tightly than their own curvatures and the `allowance` permit.
    fn steep_pair(&self, qp: &Qp<'_, T>, allowance: f64) -> Option<Error> {
        let (factors, mut pair) = (&self.factors, None);
        qp.quadratic.visit_stored(|i, j, tie| {
            if factors[i] * tie.abs() * factors[j] > T::of(1.0 + allowance) && i != j {
                pair = Some([(i, factors[i]), (j, if tie > T::zero() { -factors[j] } else { factors[j] })]);
            }
        });
        pair.map(|pair| refusal(qp, &pair))
    }

    /// Factors P + `shift` · diag(P).
    fn is_definite(&mut self, system: &mut dyn NewtonSystem<T>, scaling: &Scaling<T>, shift: f64) -> bool {
        let n = self.diagonal.len();
        let (dx, dz) = self.work.split_at_mut(n);
        let (shift, idle, off) = (T::of(shift), T::of(scaling.curvature), T::of(HUGE * HUGE / scaling.curvature));
        update(dx, [&self.diagonal, &scaling.inverses], |_, [entry, scale]| {
            if entry > T::zero() { shift * entry } else { idle * scale * scale }
        });
        update(dz, [&scaling.units[n..]], |_, [unit]| off * unit * unit);
        system.factor(dx, dz) == Factored::Sound
    }

    /// Inverse iteration with the last factor, until it shows negative curvature. Past the deadline there may be none.
    fn lowest_mode(&mut self, qp: &Qp<'_, T>, system: &mut dyn NewtonSystem<T>, deadline: &Deadline) -> Option<Error> {
        let n = self.diagonal.len();
        // Any start will do that no symmetry of P can make orthogonal to the mode.
        let mut mode: Vec<_> = (0..n).map(|j| T::of(((j + 1) as f64).powi(2).sin()) * self.factors[j]).collect();
        (0..INVERSE_STEPS).take_while(|_| !deadline.has_passed()).find_map(|_| {
            update(&mut self.work[..n], [&mode, &self.diagonal], |_, [entry, diagonal]| entry * diagonal);
            self.work[n..].fill(T::zero());
            system.solve(&mut self.work);
            let scale = T::of(largest(&self.work[..n]).recip());
            update(&mut mode, [&self.work], |_, [entry]| entry * scale);
            (curvature(qp, &mode) < 0.0).then(|| refusal(qp, &mode.iter().copied().enumerate().collect::<Vec<_>>()))
        })
    }

    /// Variable `j` has no curvature of its own, yet P ties it to another: the two span a saddle.
    fn saddle_at(&self, qp: &Qp<'_, T>, j: usize) -> Error {
        let mut partner = (j, T::zero());
        qp.quadratic.visit(|row, column, value| {
            if column == j && value.abs() > partner.1.abs() {
                partner = (row, value);
            }
        });
        let (i, tie) = partner;
        refusal(qp, &[(i, T::one()), (j, -(self.diagonal[i] + tie.abs()) / tie)])
    }
}

fn curvature<T: Scalar>(qp: &Qp<'_, T>, direction: &[T]) -> f64 {
    let mut image = zeros(direction.len());
    qp.quadratic.apply(direction, &mut image);
    dot(direction, &image).to_f64()
}

fn refusal<T: Scalar>(qp: &Qp<'_, T>, entries: &[(usize, T)]) -> Error {
    let mut direction = zeros(qp.variable_count());
    entries.iter().for_each(|&(j, entry)| direction[j] = entry);
    let lead = entries.iter().max_by(|a, b| a.1.size().total_cmp(&b.1.size())).map_or(0, |&(j, _)| j);
    Error::NotConvex {
        curvature: curvature(qp, &direction),
        direction: direction.into_iter().map(T::to_f64).collect(),
        variable: qp.layout.describe(Place::Variable(lead)),
    }
}

//! Scaling, as a metric. LDLᵀ without pivoting and Newton's step are both blind to diagonal scaling, so no matrix is
//! ever scaled or copied: the units found here only weigh the start, the regularisation and the norms.

use crate::problem::{Operator, Qp};
use crate::scalar::{Real, Scalar};
use crate::vector::{update, zeros};

/// Passes of geometric means, which all but undo the units that a problem was written in. More gain nothing.
const GEOMETRIC_PASSES: usize = 2;
/// In those means an entry counts as at least 1/32 of the mean so far, so that near-zeros do not rule them.
const TINY: i32 = -5 << 8;
/// Ruiz's passes, which then bring each row's and column's largest entry near 1. They end early within this factor.
const RUIZ_PASSES: usize = 2;
const BALANCED: f64 = 4.0;

#[derive(Clone, Debug)]
pub(crate) struct Scaling<T> {
    /// The natural unit of each variable and each row. Its multiplier's unit is the inverse.
    pub units: Vec<T>,
    pub inverses: Vec<T>,
    /// The typical entry of P in these units; 1 if P is zero.
    pub curvature: f64,
    tallies: Vec<Tally>,
    largest: Vec<T>,
    in_quadratic: Vec<T>,
}

impl<T: Scalar> Scaling<T> {
    pub fn new(qp: &Qp<'_, T>) -> Self {
        let (n, size) = (qp.variable_count(), qp.lower.len());
        let mut scaling = Self {
            units: zeros(size),
            inverses: zeros(size),
            curvature: 1.0,
            tallies: vec![Tally::default(); size],
            largest: zeros(size),
            in_quadratic: zeros(2 * n),
        };
        scaling.fit(qp);
        scaling
    }

    pub fn fit(&mut self, qp: &Qp<'_, T>) {
        self.fit_by(qp, qp.blocks().all(|(_, block)| block.stored().is_some()), RUIZ_PASSES);
    }

    /// Other units, for a second try: by the largest entries alone, which trusts the units that x was written in.
    pub fn fit_differently(&mut self, qp: &Qp<'_, T>) {
        self.fit_by(qp, false, 4 * RUIZ_PASSES);
    }

    fn fit_by(&mut self, qp: &Qp<'_, T>, means: bool, passes: usize) {
        let n = qp.variable_count();
        // While fitting, `units` holds what multiplies each column and each row.
        self.level_rows(qp);
        if means {
            self.level_means(qp);
        }
        for _ in 0..passes {
            if self.ruiz_pass(qp) {
                break;
            }
        }
        update(&mut self.units[n..], [], |factor, []| factor.recip());
        update(&mut self.inverses, [&self.units], |_, [unit]| unit.recip());
    }

    /// Takes the geometric mean of each row of A to 1, then that of each column, in turns.
    fn level_means(&mut self, qp: &Qp<'_, T>) {
        let n = qp.variable_count();
        let start = |factor: &T| Tally { mean: -logarithm(factor.to_f64()), ..Tally::default() };
        self.tallies.iter_mut().zip(&self.units).for_each(|(tally, factor)| *tally = start(factor));
        let (columns, rows) = self.tallies.split_at_mut(n);
        for _ in 0..GEOMETRIC_PASSES {
            qp.rows.visit(|i, j, a| rows[i].add(a, columns[j].mean, TINY));
            rows.iter_mut().for_each(Tally::close);
            qp.rows.visit(|i, j, a| columns[j].add(a, rows[i].mean, TINY));
            columns.iter_mut().for_each(Tally::close);
        }
        self.units.iter_mut().zip(&self.tallies).for_each(|(factor, tally)| *factor = T::of(power(-tally.mean)));
    }

    /// Takes each row's largest entry to 1. This needs no visit to a structure's entries.
    fn level_rows(&mut self, qp: &Qp<'_, T>) {
        self.units.fill(T::one());
        self.measure_rows(qp);
        let n = qp.variable_count();
        update(
            &mut self.units[n..],
            [&self.largest[n..]],
            |one, [size]| if size > T::zero() { size.recip() } else { one },
        );
    }

    fn measure_rows(&mut self, qp: &Qp<'_, T>) {
        let n = qp.variable_count();
        self.largest.fill(T::zero());
        let (columns, rows) = self.largest.split_at_mut(n);
        qp.rows.raise_to_largest(&self.units[n..], &self.units[..n], rows, columns);
    }

    /// Says whether the matrices were balanced already. P counts as if its typical entry were 1.
    fn ruiz_pass(&mut self, qp: &Qp<'_, T>) -> bool {
        let n = qp.variable_count();
        self.measure_rows(qp);
        let (in_quadratic, work) = self.in_quadratic.split_at_mut(n);
        qp.quadratic.largest_in_symmetric(&self.units[..n], in_quadratic, work);
        self.curvature = geometric_mean(in_quadratic).unwrap_or(1.0);
        let weight = T::of(self.curvature.recip());
        update(&mut self.largest[..n], [in_quadratic], |in_rows, [in_quadratic]| in_rows.larger(weight * in_quadratic));
        let root = |size: T| if size > T::zero() { T::of(size.to_f64().sqrt()) } else { T::one() };
        update(&mut self.units, [&self.largest], |factor, [size]| factor / root(size));
        self.largest.iter().all(|&size| size == T::zero() || (1.0 / BALANCED..=BALANCED).contains(&size.to_f64()))
    }
}

/// A mean of logarithms in the making.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    total: i64,
    count: u32,
    mean: i32,
}

impl Tally {
    #[inline(always)]
    fn add<T: Scalar>(&mut self, entry: T, less: i32, least: i32) {
        if entry != T::zero() {
            (self.total, self.count) =
                (self.total + i64::from((logarithm(entry.size()) - less - self.mean).max(least)), self.count + 1);
        }
    }

    fn close(&mut self) {
        *self =
            Self { total: 0, count: 0, mean: self.mean + (self.total as f64 / f64::from(self.count.max(1))) as i32 };
    }
}

/// 256 log₂, to within a few percent of `size`: a float's leading bits are that already.
#[inline(always)]
fn logarithm(size: f64) -> i32 {
    (size.to_bits() >> 44) as i32 - (1023 << 8)
}

/// The inverse of [`logarithm`], kept far from overflow.
fn power(logarithm: i32) -> f64 {
    f64::from_bits(((logarithm.clamp(-300 << 8, 300 << 8) + (1023 << 8)) as u64) << 44)
}

/// The geometric mean of the positive entries, near enough.
pub(super) fn geometric_mean<T: Scalar>(sizes: &[T]) -> Option<f64> {
    let mut tally = Tally::default();
    sizes.iter().for_each(|&size| tally.add(size.larger(T::zero()), 0, i32::MIN));
    (tally.count > 0).then(|| {
        tally.close();
        power(tally.mean)
    })
}

//! Ruiz scaling, as a metric. LDLᵀ without pivoting and Newton's step are both blind to diagonal scaling, so no matrix
//! is ever scaled or copied: the units found here only weigh the start, the regularisation and the norms.

use super::knob;
use crate::problem::{Operator, Qp};
use crate::scalar::{Real, Scalar};
use crate::vector::{update, zeros};

/// Ruiz's passes end once every row's and column's largest entry is within this factor of 1.
const BALANCED: f64 = 4.0;
const MAX_PASSES: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Scaling<T> {
    /// The natural unit of each variable and each row. Its multiplier's unit is the inverse.
    pub units: Vec<T>,
    pub inverses: Vec<T>,
    /// The typical entry of P in these units; 1 if P is zero.
    pub curvature: f64,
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
            largest: zeros(size),
            in_quadratic: zeros(2 * n),
        };
        scaling.fit(qp);
        scaling
    }

    /// Units that are given.
    pub fn of(units: Vec<T>) -> Self {
        let inverses = units.iter().map(|unit| unit.recip()).collect();
        Self { units, inverses, curvature: 1.0, largest: Vec::new(), in_quadratic: Vec::new() }
    }

    pub fn fit(&mut self, qp: &Qp<'_, T>) {
        let n = qp.variable_count();
        // While fitting, this holds what multiplies each column and each row.
        let factors = &mut self.units;
        factors.fill(T::one());
        self.curvature = 1.0;
        if knob!("GEO", 2.0) > 0.0 {
            let mut logs = vec![0f64; factors.len()];
            let mut acc = vec![[0f64; 2]; factors.len()];
            let log = |a: T| (a.size().to_bits() >> 32) as f64 / 1048576.0 - 1023.0;
            for half in 0..2 * knob!("GEO", 2.0) as usize {
                acc.fill([0.0; 2]);
                qp.rows.visit(|i, j, a| {
                    if a != T::zero() {
                        let (own, other) = if half % 2 == 0 { (n + i, j) } else { (j, n + i) };
                        acc[own][0] += log(a) + logs[other];
                        acc[own][1] += 1.0;
                    }
                });
                for k in 0..logs.len() {
                    if acc[k][1] > 0.0 {
                        logs[k] = -acc[k][0] / acc[k][1];
                    }
                }
            }
            for k in 0..logs.len() {
                factors[k] = T::of(logs[k].exp2());
            }
        }
        for pass in 0..=knob!("PASSES", 2.0) as usize {
            self.largest.fill(T::zero());
            let ((of_columns, of_rows), (columns, rows)) = (factors.split_at_mut(n), self.largest.split_at_mut(n));
            qp.rows.raise_to_largest(of_rows, of_columns, rows, columns);
            if pass == 0 {
                // Rows are levelled alone first, so that how each was written leaves no trace.
                update(of_rows, [rows], |factor, [size]| if size > T::zero() { factor / size } else { factor });
                continue;
            }
            self.in_quadratic.fill(T::zero());
            let (in_quadratic, mirror) = self.in_quadratic.split_at_mut(n);
            qp.quadratic.raise_to_largest(of_columns, of_columns, in_quadratic, mirror);
            self.curvature = typical(in_quadratic).unwrap_or(1.0);
            let weight = T::of(knob!("PWEIGHT", 1.0) / self.curvature);
            update(columns, [in_quadratic], |in_rows, [in_quadratic]| in_rows.larger(weight * in_quadratic));
            let balanced = |size: &T| {
                *size == T::zero()
                    || (1.0 / knob!("BALANCED", BALANCED)..=knob!("BALANCED", BALANCED)).contains(&size.to_f64())
            };
            let done = self.largest.iter().all(balanced);
            let root = |size: T| T::of(size.to_f64().sqrt());
            update(
                factors,
                [&self.largest],
                |factor, [size]| if size > T::zero() { factor / root(size) } else { factor },
            );
            if done {
                break;
            }
        }
        update(&mut factors[n..], [], |factor, []| factor.recip());
        update(&mut self.inverses, [factors], |_, [unit]| unit.recip());
    }
}

/// The geometric mean of the positive entries, near enough: it reads only their exponents.
pub(super) fn typical<T: Scalar>(sizes: &[T]) -> Option<f64> {
    let bits = sizes.iter().filter(|&&size| size > T::zero()).map(|size| size.to_f64().to_bits());
    let (count, total) = bits.fold((0, 0), |(count, total), bits| (count + 1, total + (bits >> 32)));
    total.checked_div(count).map(|mean| f64::from_bits(mean << 32))
}

//! Equal rows with equal targets are one row with their weights added. That makes the problem smaller, and takes
//! the exact singularities out of its kernel matrix.

use zerogap_support::hash::STRIDE;

use crate::gap::Solution;
use crate::kernel::Kernel;
use crate::problem::{Dual, TrainingSet};
use crate::vector::add_compensated;

pub(super) struct Merged<'a> {
    pub given: &'a TrainingSet<'a>,
    /// The first row of each kind, with the weight of them all.
    pub distinct: TrainingSet<'a>,
    /// Each given row's place among the distinct ones.
    pub place: Vec<usize>,
    /// For each given row, one place that it shares with every row that has the same features, whatever their targets.
    twin: Vec<usize>,
    /// Two given rows that are equal but for their targets.
    pub contradiction: Option<[usize; 2]>,
}

impl<'a> Merged<'a> {
    pub fn new(given: &'a TrainingSet<'a>) -> Self {
        let TrainingSet { gram, rows, targets, weights } = given;
        // An even power cannot tell x from −x, so such rows are turned to start with a positive entry.
        let is_even = matches!(gram.kernel(), Kernel::Polynomial { degree, coef0: 0.0, .. } if degree % 2 == 0);
        let row = |k: usize| {
            let row = gram.features().row(rows[k]);
            let turned = is_even && row.values.iter().find(|value| **value != 0.0).is_some_and(|first| *first < 0.0);
            row.entries().map(move |(j, value)| (j, if turned { -value } else { value }))
        };
        let mut order = Vec::from_iter((0..rows.len()).map(|k| (fingerprint(row(k)), targets[k].to_bits(), k)));
        order.sort_unstable();
        let (mut first, mut contradiction) = (Vec::from_iter(0..rows.len()), None);
        let mut twin = first.clone();
        for pair in order.windows(2).filter(|pair| pair[0].0 == pair[1].0 && row(pair[0].2).eq(row(pair[1].2))) {
            let (a, b) = (pair[0].2, pair[1].2);
            twin[b] = twin[a];
            match pair[0].1 == pair[1].1 {
                true => first[b] = first[a],
                false => contradiction = contradiction.or(Some([a, b])),
            }
        }
        let (mut distinct, mut place) = (TrainingSet { gram, rows: vec![], targets: vec![], weights: vec![] }, vec![]);
        for k in 0..rows.len() {
            if first[k] == k {
                place.push(distinct.rows.len());
                distinct.rows.push(rows[k]);
                distinct.targets.push(targets[k]);
                distinct.weights.push(weights[k]);
            } else {
                place.push(place[first[k]]);
                distinct.weights[place[k]] += weights[k];
            }
        }
        Self { given, distinct, twin: twin.iter().map(|&k| place[k]).collect(), place, contradiction }
    }

    /// The weights of the same function as `beta`, with those of equal rows added up. Rows that contradict each other
    /// have coefficients near ±C, which then cancel here once, and not in every score.
    pub fn net(&self, beta: &[f64], dual: &Dual, c: f64) -> Vec<f64> {
        if self.contradiction.is_none() {
            return beta.to_vec();
        }
        let (mut sums, mut lost) = (vec![0.0; beta.len()], vec![0.0; beta.len()]);
        for (&twin, beta) in self.twin.iter().zip(self.spread(beta, dual, c)) {
            add_compensated(beta, &mut sums[twin], &mut lost[twin]);
        }
        sums.iter().zip(lost).map(|(sum, lost)| sum + lost).collect()
    }

    /// A β of the given rows as one of the distinct rows.
    pub fn gathered(&self, beta: &[f64], dual: &Dual) -> Vec<f64> {
        let mut sums = vec![0.0; dual.len()];
        self.place.iter().zip(beta).for_each(|(&i, beta)| sums[i] += beta);
        dual.make_feasible(&mut sums);
        sums
    }

    /// A start whose scores are all 0. Of two equal rows with different labels one ends at its cap, which is a long way
    /// to go at a large C. So both start at the smaller cap.
    pub fn cancelling(&self, dual: &Dual) -> Vec<f64> {
        let mut beta = vec![0.0; dual.len()];
        if !dual.is_regression() && dual.is_plain() && !dual.is_hard() {
            for (&i, &twin) in self.place.iter().zip(&self.twin).filter(|(i, twin)| i != twin) {
                beta[i] = dual.targets[i] * dual.weight(i).min(dual.weight(twin));
                beta[twin] = -beta[i];
            }
        }
        beta
    }

    /// A solution of `dual` on the distinct rows, as one on the given rows. For the linear kernel it becomes a plane.
    pub fn on_given_rows(&self, solution: Solution, dual: &Dual, c: f64) -> Solution {
        let beta = self.spread(&solution.beta, dual, c);
        let weights = if self.given.is_linear() {
            self.given.gram.features().combination(&self.distinct.rows, &solution.weights)
        } else if solution.weights == solution.beta {
            beta.clone()
        } else {
            self.on_one_twin(solution.weights, &beta)
        };
        Solution { weights, beta, scores: self.place.iter().map(|&i| solution.scores[i]).collect(), ..solution }
    }

    /// Shares each coefficient among its given rows by their weights. A bound stays exactly a bound.
    pub fn spread(&self, beta: &[f64], dual: &Dual, c: f64) -> Vec<f64> {
        let share = |(&i, &weight): (&usize, &f64)| match beta[i] {
            0.0 => 0.0,
            beta if dual.is_free(i, beta) => {
                (beta * (weight / self.distinct.weights[i])).clamp(-c * weight, c * weight)
            }
            beta => beta.signum() * c * weight,
        };
        self.place.iter().zip(&self.given.weights).map(share).collect()
    }

    /// Gives the `weights` of all rows with the same features to one of them: a support vector, if there is any.
    fn on_one_twin(&self, mut weights: Vec<f64>, beta: &[f64]) -> Vec<f64> {
        for (&place, &twin) in self.place.iter().zip(&self.twin) {
            let own = std::mem::take(&mut weights[place]);
            weights[twin] += own;
        }
        let (support, others): (Vec<_>, Vec<_>) = (0..beta.len()).partition(|&k| beta[k] != 0.0);
        let mut given = vec![0.0; beta.len()];
        support.into_iter().chain(others).for_each(|k| given[k] = std::mem::take(&mut weights[self.twin[k]]));
        given
    }
}

/// Equal rows get equal numbers; others almost never do, and then only a merge is missed.
fn fingerprint(entries: impl Iterator<Item = (usize, f64)>) -> u64 {
    let mix = |(j, value): (usize, f64)| {
        let product = u128::from((value + 0.0).to_bits() ^ (j as u64).wrapping_mul(STRIDE)) * u128::from(STRIDE);
        (product as u64 ^ (product >> 64) as u64).wrapping_mul(STRIDE).rotate_left(j as u32)
    };
    entries.map(mix).fold(0, u64::wrapping_add)
}

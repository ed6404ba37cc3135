//! Fits each machine's sigmoid (Platt, 1999) to the decision values of rows that were held out of its training.

use std::collections::HashMap;

use super::{Options, Prepared, at_prices_of};
use crate::control::{Control, StopReason};
use crate::data::Dataset;
use crate::model::{Calibration, Model, Sides, Sigmoid};
use crate::outcome::Result;
use crate::problem::Task;

/// The folds' models need no smaller gap than this: the noise of the sample moves a sigmoid far more.
const FOLD_TOLERANCE: f64 = 1e-5;

/// The least slope, for values whose largest size is 1. Few or noisy rows must not turn a machine's ranking round.
const LEAST_SLOPE: f64 = 1e-3;

/// Newton's method ends once it expects to gain less than this share of the loss, which takes about ten steps.
const SETTLED: f64 = 1e-13;
const MOST_STEPS: usize = 100;
const HALVINGS: i32 = 40;

/// The share of the loss's largest possible curvature that is added to it, for values that are all equal.
const RIDGE: f64 = 1e-12;

/// A held-out row, as one machine sees it.
#[derive(Clone, Copy)]
struct Sample {
    decision: f64,
    is_positive: bool,
    weight: f64,
}

/// Calibrates a `model` of all the `data`, by training it again without each of the `folds`.
pub(super) fn calibrate(
    model: &Model,
    data: &Dataset,
    folds: &[Vec<usize>],
    options: &Options,
    control: Control,
) -> Result<Calibration> {
    let tolerance = options.tolerance.max(FOLD_TOLERANCE);
    let options = Options { tolerance, multiclass: Some(model.multiclass()), ..options.clone() };
    let control = Control { tolerance, keeps_unfinished: false, ..control };
    let of_folds = control.map(folds.iter().collect(), |fold, control| held_out(model, data, fold, &options, control));
    let mut samples = vec![Vec::new(); model.machines().len()];
    for of_fold in of_folds {
        match of_fold? {
            Ok(of_fold) => samples.iter_mut().zip(of_fold).for_each(|(all, more)| all.extend(more)),
            Err(reason) => return Ok(Calibration::CutShort(reason)),
        }
    }
    Ok(Calibration::Sigmoids(samples.iter().map(|samples| fit(samples)).collect()))
}

/// One fold's samples for each machine of `model`, unless a limit is reached.
fn held_out(
    model: &Model,
    data: &Dataset,
    fold: &[usize],
    options: &Options,
    control: Control,
) -> Result<Result<Vec<Vec<Sample>>, StopReason>> {
    if let Some(reason) = control.reached() {
        return Ok(Err(reason));
    }
    let prepared = Prepared::without(data, fold, model.task(), model.kernel(), options)?;
    // A class of one row is missing from one fold, and then so are its machines.
    let (place, labels) = (|label: &_| model.labels().partition_point(|other| other < label), &prepared.groups.labels);
    let among_all = |Sides(low, high)| Sides(low.map(|low| place(&labels[low])), place(&labels[high]));

    // A fold may have no model at the ν of all rows, and a budget goes further in it. So it takes the C that they stand for.
    let at_prices = at_prices_of(model);
    let priced = |task: Task, sides: Option<Sides>| at_prices(task, sides.map(among_all));
    let own = prepared.train_as(&[model.task()], priced, control)?.remove(0).into_model()?;
    if let Some(reason) = own.cut_short() {
        return Ok(Err(reason));
    }
    let rows = data.subset(fold)?;
    let predictions = own.evaluate(rows.features(), 1).map_err(|error| error.among(fold))?;

    let columns =
        HashMap::<_, _>::from_iter(own.machines().iter().filter_map(|own| own.sides()).map(among_all).zip(0..));
    let classes = Vec::from_iter(rows.labels().iter().map(|label| place(&label)));
    let of_machine = |sides: Sides| {
        let Some(&column): Option<&usize> = columns.get(&sides) else { return Vec::new() };
        let sample = |(i, values): (usize, &[f64])| {
            Some(Sample {
                decision: values[column],
                is_positive: sides.is_positive(classes[i])?,
                weight: rows.weight(i),
            })
        };
        predictions.decision_values().enumerate().filter_map(sample).collect()
    };
    Ok(Ok(model.machines().iter().filter_map(|machine| machine.sides()).map(of_machine).collect()))
}

/// The sigmoid of greatest likelihood. As Platt does, it takes a side of n rows to be right with the chance
/// (n + 1) / (n + 2), so that rows that are separated still give a finite slope.
fn fit(samples: &[Sample]) -> Sigmoid {
    let largest = |of: fn(&Sample) -> f64| samples.iter().map(of).fold(0.0, f64::max);
    let unit = Some(largest(|sample| sample.decision.abs())).filter(|unit| unit.is_normal()).unwrap_or(1.0);
    let (heaviest, positives) = (largest(|sample| sample.weight), samples.iter().filter(|s| s.is_positive).count());
    let doubts = [samples.len() - positives, positives].map(|count| 1.0 / (count as f64 + 2.0));
    let target = |sample: &Sample| if sample.is_positive { 1.0 - doubts[1] } else { doubts[0] };
    let terms = Vec::from_iter(samples.iter().map(|s| [s.decision / unit, target(s), s.weight / heaviest]));

    let start = Sigmoid { slope: 1.0, intercept: 0.0 };
    let mut best = maximise(&terms, start, true);
    if best.slope < LEAST_SLOPE {
        best = maximise(&terms, Sigmoid { slope: LEAST_SLOPE, ..start }, false);
    }
    Sigmoid { slope: (best.slope / unit).min(f64::MAX), ..best }
}

/// Newton's method on the cross entropy of `[value, target, weight]` terms, in the intercept and perhaps the slope.
fn maximise(terms: &[[f64; 3]], mut sigmoid: Sigmoid, moves_slope: bool) -> Sigmoid {
    let loss = |sigmoid: Sigmoid| {
        let term = |&[f, target, weight]: &[f64; 3]| {
            let [negative, positive] = sigmoid.at(f);
            -weight * (target * positive.ln() + (1.0 - target) * negative.ln())
        };
        terms.iter().map(term).sum::<f64>()
    };
    let (mut value, ridge) = (loss(sigmoid), RIDGE * terms.iter().map(|term| term[2]).sum::<f64>());
    for _ in 0..MOST_STEPS {
        // The gradient (g, h) and the Hessian [a b; b c].
        let [mut g, mut h, mut a, mut b, mut c] = [0.0, 0.0, ridge, 0.0, ridge];
        for &[f, target, weight] in terms {
            let ([negative, positive], f) = (sigmoid.at(f), if moves_slope { f } else { 0.0 });
            let (miss, curvature) = (weight * (positive - target), weight * positive * negative);
            [g, h, a, b, c] = [g + miss * f, h + miss, a + curvature * f * f, b + curvature * f, c + curvature];
        }
        let step = [b * h - c * g, b * g - a * h].map(|entry| entry / (a * c - b * b));
        if -(g * step[0] + h * step[1]) <= SETTLED * value {
            break;
        }
        let along = |length: f64| Sigmoid {
            slope: sigmoid.slope + length * step[0],
            intercept: sigmoid.intercept + length * step[1],
        };
        let mut tried = (0..HALVINGS).map(|halvings| along(0.5_f64.powi(halvings))).map(|next| (next, loss(next)));
        let Some(better) = tried.find(|next| next.1 < value) else { break };
        (sigmoid, value) = better;
    }
    sigmoid
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(groups: &[(f64, bool, usize)]) -> Vec<Sample> {
        let group = |&(decision, is_positive, count)| vec![Sample { decision, is_positive, weight: 3.0 }; count];
        groups.iter().flat_map(group).collect()
    }

    #[test]
    fn two_values_get_their_targets_in_any_unit() {
        for unit in [1e-30, 1.0, 1e30] {
            let sigmoid = fit(&samples(&[(-unit, false, 8), (3.0 * unit, true, 2)]));
            approx::assert_relative_eq!(sigmoid.at(-unit)[1], 0.1, max_relative = 1e-5);
            approx::assert_relative_eq!(sigmoid.at(3.0 * unit)[1], 0.75, max_relative = 1e-5);
        }
    }

    #[test]
    fn values_that_mislead_or_say_nothing_give_the_share_of_each_side() {
        for [low, high] in [[1.0, -1.0], [0.0, 0.0]] {
            let sigmoid = fit(&samples(&[(low, false, 8), (high, true, 2)]));
            assert!(sigmoid.slope > 0.0);
            approx::assert_abs_diff_eq!(sigmoid.at(0.0)[1], 0.8 * 0.1 + 0.2 * 0.75, epsilon = 1e-3);
        }
        assert_eq!(fit(&[]).at(0.0), [0.5, 0.5]);
    }
}

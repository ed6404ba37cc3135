//! Derivatives at planted optima of every kind, in random units: right, or flagged.

pub mod problems;

use std::ops::Range;

use fastrand::Rng;
use problems::{Data, Flaw, Kind, dot, plant, signed};
use qp_core::Matrix;
use qp_core::derivative::{Cause, Change, Gradient};

const KINDS: [Kind; 5] = [Kind::Linear, Kind::Quadratic, Kind::Smooth, Kind::Kinked, Kind::Conic];

fn largest(v: &[f64]) -> f64 {
    v.iter().fold(0.0, |largest, entry| entry.abs().max(largest))
}

/// The terms of a gradient's product with a change.
fn terms(gradient: &Gradient, change: &Data) -> Vec<f64> {
    let mut terms = Vec::new();
    let (p, a) = (Matrix::from(&change.p), Matrix::from(&change.a));
    for (found, change) in [(gradient.quadratic(&p), &change.p), (gradient.rows(0, &a), &change.a)] {
        qp_core::Operator::for_each_entry(&found.unwrap(), &mut |i, j, entry| terms.push(entry * change[(i, j)]));
    }
    let [lower, upper] =
        [[gradient.lower(), gradient.row_lower()], [gradient.upper(), gradient.row_upper()]].map(|v| v.concat());
    for (found, change) in [(gradient.linear(), &change.q), (&lower, &change.sides[0]), (&upper, &change.sides[1])] {
        terms.extend(found.iter().zip(change).map(|(a, b)| a * b));
    }
    terms
}

/// The errors of the forward derivative against central differences, and of the reverse one against the forward one.
/// There are none if a solve stops. The message says what was flagged, or was not.
fn errors(seed: u64, kind: Kind, flaw: Flaw, mu: f64) -> Result<Option<[f64; 2]>, String> {
    let (planted, rng) = (plant(seed, kind, flaw), &mut Rng::with_seed(!seed));
    let Some((_, mut derivative)) = planted.solve(&planted.data, mu) else { return Ok(None) };
    let doubts = Vec::from_iter(derivative.doubts().iter().map(ToString::to_string)).join("; ");
    let names = |cause| {
        derivative
            .doubts()
            .iter()
            .any(|doubt| doubt.cause() == cause && planted.culprit.is_some_and(|place| doubt.places().contains(&place)))
    };
    let is_as_planted = match flaw {
        // The optima of a linear program may form a ray, and it then has no central path.
        _ if mu > 0.0 => derivative.holds() || (kind, flaw) == (Kind::Linear, Flaw::Flat),
        Flaw::None => derivative.doubts().is_empty(),
        Flaw::Redundant => derivative.holds() && names(Cause::Redundant),
        // A linear program with a weakly active side has an edge of optima.
        Flaw::Weak => names(Cause::WeaklyActive) || (kind == Kind::Linear && !derivative.holds()),
        Flaw::Flat => {
            derivative.doubts().iter().any(|doubt| [Cause::NotUnique, Cause::WeaklyActive].contains(&doubt.cause()))
        }
    };
    if !is_as_planted {
        return Err(format!("the doubts are [{doubts}], at a residual of {:e}", derivative.point_residual()));
    } else if !derivative.holds() {
        return Ok(Some([0.0; 2]));
    }

    let (n, direction) = (planted.x.len(), planted.direction(rng, flaw));
    let (scaled, size) = (planted.scaled(&direction), n + derivative.row_multipliers().len());
    let [lower, upper] = scaled.sides.each_ref().map(|sides| [&sides[..], &vec![0.0; size - sides.len()]].concat());
    let change = Change::default().quadratic(&scaled.p).linear(&scaled.q).rows(0, &scaled.a);
    let forward =
        derivative.forward(&change.bounds(&lower[..n], &upper[..n]).row_sides(&lower[n..], &upper[n..])).unwrap();
    let rates = planted.unscaled(forward.x(), forward.row_multipliers(), forward.bound_multipliers());
    let parts = if flaw == Flaw::Redundant { 1 } else { 2 };
    let speed = largest(&rates[..parts].concat()).max(1.0);

    let step = 1e-5 * if mu > 0.0 { 0.1 } else { 1.0 } / speed;
    let ends = [step, -step].map(|step| planted.solve(&planted.data.moved(step, &direction), mu));
    let [Some((_, after)), Some((_, before))] = ends else { return Ok(None) };
    let [after, before] =
        [after, before].map(|end| planted.unscaled(end.x(), end.row_multipliers(), end.bound_multipliers()));
    let miss = |part: usize| {
        let quotients = after[part].iter().zip(&before[part]).map(|(after, before)| (after - before) / (2.0 * step));
        largest(&Vec::from_iter(quotients.zip(&rates[part]).map(|(quotient, rate)| quotient - rate))) / speed
    };

    let dx = Vec::from_iter(planted.units[..n].iter().map(|unit| signed(rng) / unit));
    let mut dy =
        Vec::from_iter(planted.units.iter().map(|unit| signed(rng) * unit / planted.cost_unit * (parts - 1) as f64));
    dy.resize(size, 0.0);
    let gradient = derivative.reverse_with_multipliers(&dx, &dy[n..], &dy[..n]).unwrap();
    let expected =
        dot(&dx, forward.x()) + dot(&dy[..n], forward.bound_multipliers()) + dot(&dy[n..], forward.row_multipliers());
    let terms = terms(&gradient, &scaled);
    if !(forward.holds() && gradient.holds()) {
        return Err(format!("the residuals are {:e} and {:e}", forward.residual(), gradient.residual()));
    }
    Ok(Some([
        (0..parts).map(miss).fold(0.0, f64::max),
        (terms.iter().sum::<f64>() - expected).abs() / largest(&terms).max(speed),
    ]))
}

fn run(seeds: Range<u64>, flaws: &[Flaw], mu: f64) {
    let mut faults = Vec::new();
    for (kind, &flaw) in KINDS.into_iter().flat_map(|kind| flaws.iter().map(move |flaw| (kind, flaw))) {
        let (mut worst, mut stopped, known) = ([0.0_f64; 2], 0, faults.len());
        for seed in seeds.clone() {
            match errors(seed, kind, flaw, mu) {
                Ok(None) => stopped += 1,
                Ok(Some(errors)) if errors[0] <= 1e-6 && errors[1] <= 1e-10 => {
                    worst = [0, 1].map(|k| worst[k].max(errors[k]))
                }
                fault => faults.push(format!("{kind:?}, {flaw:?}, seed {seed}: {fault:?}")),
            }
        }
        let [differences, reverse] = worst;
        println!(
            "{kind:?}, {flaw:?}: differences {differences:.1e}, reverse {reverse:.1e}, {stopped} stops, {} faults",
            faults.len() - known
        );
        assert!(10 * stopped <= seeds.end - seeds.start);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn derivatives_agree_with_central_differences_and_with_each_other() {
    run(0..40, &[Flaw::None, Flaw::Redundant], 0.0);
}

#[test]
fn degenerate_points_are_flagged() {
    run(0..60, &[Flaw::Weak, Flaw::Flat], 0.0);
}

#[test]
fn smoothed_derivatives_hold_even_at_degenerate_points() {
    run(0..10, &[Flaw::None, Flaw::Flat], 1e-2);
}

#[test]
fn the_gradient_of_the_optimal_value_agrees_with_central_differences() {
    for (kind, seed) in KINDS.into_iter().flat_map(|kind| (0..10).map(move |seed| (kind, seed))) {
        let planted = plant(seed, kind, Flaw::None);
        let (direction, step) = (planted.direction(&mut Rng::with_seed(seed), Flaw::None), 1e-4);
        let gradient = planted.solve(&planted.data, 0.0).unwrap().1.objective_gradient().unwrap();
        let [after, before] =
            [step, -step].map(|step| planted.solve(&planted.data.moved(step, &direction), 0.0).unwrap().0);
        let rate: f64 = terms(&gradient, &planted.scaled(&direction)).iter().sum();
        // Each value is certified only to 1e-8.
        let error = (rate - (after - before) / (2.0 * step)).abs() / planted.cost_unit;
        assert!(gradient.holds() && error < 1e-3, "{kind:?}, seed {seed}: {error:e}");
    }
}

#[test]
#[ignore = "the longer run"]
fn thousands_of_derivatives_are_right_or_flagged() {
    run(100..400, &[Flaw::None, Flaw::Redundant, Flaw::Weak, Flaw::Flat], 0.0);
}

//! The ranges of sides and costs, against solving again.

use qp_core::derivative::Range;
use qp_core::{Place, Qp, Settings, Side};

use crate::planted_derivatives::problems::{Data, Flaw, Kind, Planted, plant};

/// The signs of the multipliers of the inequalities, if there is an optimum.
fn active_set(planted: &Planted, data: &Data) -> Option<Vec<i8>> {
    let [lower, upper] = &data.sides;
    lower.iter().zip(upper).all(|(lower, upper)| lower <= upper).then_some(())?;
    let solution = planted.qp(data).solve(&Settings::default()).unwrap().optimal().ok()?;
    let multipliers = solution.bound_multipliers().iter().chain(solution.row_multipliers()).enumerate();
    let sign = |(k, y): (usize, &f64)| {
        let counts = lower[k] < upper[k] && (y * planted.units[k] / planted.cost_unit).abs() > 1e-9;
        i8::from(counts) * y.signum() as i8
    };
    Some(multipliers.map(sign).collect())
}

/// `set` writes a value of the range, of which `unit` is one planted unit, into the data.
fn check(planted: &Planted, range: Range, unit: f64, set: impl Fn(&mut Data, f64)) {
    let now = active_set(planted, &planted.data);
    let stays = |value: f64| {
        let mut data = planted.data.clone();
        set(&mut data, value / unit);
        active_set(planted, &data) == now
    };
    assert!(range.is_widest && range.lower <= range.value && range.value <= range.upper, "{range:?}");
    for (end, way) in [(range.lower, -1.0), (range.upper, 1.0)].into_iter().filter(|&(end, _)| end != range.value) {
        if end.is_infinite() {
            assert!(stays(range.value + way * 1e3 * unit), "{range:?}");
        } else {
            let margin = 1e-4 * (end - range.value).clamp(-1e3 * unit, 1e3 * unit);
            assert!(range.value.is_infinite() || stays(end - margin), "{range:?}");
            assert!(!stays(end + margin), "{range:?}");
        }
    }
}

#[test]
fn the_active_set_stays_just_inside_each_range_and_changes_just_outside() {
    for (kind, seed) in
        [Kind::Linear, Kind::Quadratic].into_iter().flat_map(|kind| (0..12).map(move |seed| (kind, seed)))
    {
        let planted = plant(seed, kind, Flaw::None);
        let (qp, settings) = (planted.qp(&planted.data), Settings::default());
        let mut derivative = qp.derivative(&qp.solve(&settings).unwrap().optimal().unwrap(), &settings).unwrap();
        let (n, [lower, upper]) = (qp.variable_count(), &planted.data.sides);
        for j in 0..n {
            let unit = planted.cost_unit / planted.units[j];
            check(&planted, derivative.cost_range(j).unwrap(), unit, |data, cost| data.q[j] = cost);
        }
        for (k, end) in (0..lower.len()).flat_map(|k| [(k, 0), (k, 1)]) {
            let place = k.checked_sub(n).map_or(Place::Bound(k), Place::Row);
            let range = derivative.side_range(place, [Side::Lower, Side::Upper][end]).unwrap();
            let ends = if lower[k] == upper[k] { 0..2 } else { end..end + 1 };
            check(&planted, range, planted.units[k], |data, side| {
                ends.clone().for_each(|end| data.sides[end][k] = side)
            });
        }
    }
}

#[test]
fn a_degenerate_vertex_gives_ranges_that_hold_and_says_which_may_be_wider() {
    // Three sides meet at (1, 1).
    let qp = Qp::builder(2)
        .linear([-1.0, -2.0])
        .inequalities([[1.0, 1.0]], [2.0])
        .bounds([0.0; 2], [1.0; 2])
        .build()
        .unwrap();
    let settings = Settings::default();
    let mut derivative = qp.derivative(&qp.solve(&settings).unwrap().optimal().unwrap(), &settings).unwrap();
    let side = derivative.side_range(Place::Row(0), Side::Upper).unwrap();
    assert_eq!((side.lower, side.upper), (2.0, 2.0));
    let cost = derivative.cost_range(0).unwrap();
    assert!(cost.lower == f64::NEG_INFINITY && (-1.0..=0.0).contains(&cost.upper) && !cost.is_widest, "{cost:?}");
    assert!(derivative.cost_range(2).is_err() && derivative.side_range(Place::Row(1), Side::Upper).is_err());
}

//! Generated QPs beside the `clarabel` crate, each at its default settings on one thread, from its own finished
//! matrices to its answer. The two optimal values must agree. A table of the quickest times comes last.
//!
//! `cargo bench --bench qp [FILTER]`

mod conic;
mod faer_ldlt;
mod families;
#[path = "../../../examples/control/masses.rs"]
mod masses;

use std::cell::{LazyCell, OnceCell};
use std::hint::black_box;
use std::time::{Duration, Instant};

use conic::Conic;
use criterion::{Criterion, SamplingMode};
use faer_ldlt::FaerLdlt;
use families::{FAMILIES, HORIZON};
use masses::Masses;
use qp_core::{BackEnd, Error, Method, Qp, Settings, Solver, mps, solve_batch};

const TICKS: usize = 100;
const BATCH: usize = 1000;

/// Benchmarks `work` on the data, which is made only if the filter lets it through. Answers with the quickest run's
/// seconds, and keeps the value found.
fn measure<D, F: FnOnce() -> D>(
    criterion: &mut Criterion,
    (group, name): (&str, &str),
    data: &LazyCell<D, F>,
    agreed: &OnceCell<f64>,
    mut work: impl FnMut(&D) -> f64,
) -> Option<f64> {
    let (mut group, mut quickest) = (criterion.benchmark_group(group), None::<Duration>);
    group.sampling_mode(SamplingMode::Flat).bench_function(name, |bencher| {
        let data = LazyCell::force(data);
        let mut run = |_| {
            let began = Instant::now();
            let value = black_box(work(data));
            let (time, reference) = (began.elapsed(), *agreed.get_or_init(|| value));
            assert!((value - reference).abs() <= 1e-6 * reference.abs().max(1.0), "{value} is not {reference}");
            quickest = Some(quickest.map_or(time, |best| best.min(time)));
            time
        };
        bencher.iter_custom(|runs| (0..runs).map(&mut run).sum());
    });
    quickest.map(|time| time.as_secs_f64())
}

fn optimum(qp: &Qp<'_>) -> f64 {
    qp.solve(&Settings::default()).and_then(|outcome| outcome.optimal()).expect("there is an optimum").objective()
}

fn line(name: &str, times: [Option<f64>; 2]) -> Option<String> {
    let [ours, theirs] = [times[0]?, times[1]?];
    Some(format!("{name:<20}{:>12.4}{:>12.4}{:>8.3}", 1e3 * ours, 1e3 * theirs, ours / theirs))
}

fn beside_clarabel(criterion: &mut Criterion, name: &str, make: impl FnOnce() -> Qp<'static>) -> Option<String> {
    let (qp, agreed) = (LazyCell::new(make), OnceCell::new());
    let ours = measure(criterion, (name, "zerogap"), &qp, &agreed, optimum);
    let theirs = measure(criterion, (name, "clarabel"), &LazyCell::new(|| Conic::new(&qp)), &agreed, Conic::solve);
    line(name, [ours, theirs])
}

/// The interior-point method on our sparse LDLᵀ against the same method on faer's, each with its analysis.
fn beside_faer(criterion: &mut Criterion, name: &str, make: impl FnOnce() -> Qp<'static>) -> Option<String> {
    let (qp, agreed) = (LazyCell::new(make), OnceCell::new());
    let settings = || Settings::default().method(Method::InteriorPoint).back_end(BackEnd::Sparse);
    let finish = |solver: Result<Solver<'_>, Error>| solver.unwrap().finish().unwrap().optimal().unwrap().objective();
    let ours = measure(criterion, (name, "zerogap"), &qp, &agreed, |qp| finish(Solver::new(qp.clone(), settings())));
    let theirs = measure(criterion, (name, "faer"), &qp, &agreed, |qp| {
        finish(Solver::with_system(qp.clone(), settings(), FaerLdlt::new(qp)))
    });
    line(name, [ours, theirs])
}

/// The problems of a closed loop, one for each tick.
fn sequence(masses: Masses) -> Vec<Qp<'static>> {
    let mut state = masses.first_state();
    let problem = |tick| {
        let qp = masses.problem(&state)?;
        masses.advance(&mut state, qp.solve(&Settings::default())?.optimal()?.x(), tick);
        Ok(qp)
    };
    (0..TICKS).map(problem).collect::<Result<_, Error>>().expect("every tick has an optimum")
}

/// A kept solver against solving each tick from scratch. The kept one must not allocate.
fn warm_beside_cold(criterion: &mut Criterion, count: usize) -> Option<String> {
    let (name, agreed) = (format!("sequence/{count}"), OnceCell::new());
    let (ticks, mut solver) = (LazyCell::new(|| sequence(Masses { count, horizon: HORIZON })), None);
    let warm = measure(criterion, (&name, "warm"), &ticks, &agreed, |ticks| {
        let first = solver.is_none();
        let solver = solver.get_or_insert_with(|| Solver::new(ticks[0].clone(), Settings::default()).unwrap());
        let mut total = 0.0;
        let allocations = allocation_counter::measure(|| {
            for qp in ticks {
                solver.set_row_sides(qp.row_lower(), qp.row_upper()).unwrap();
                total += solver.solve().unwrap().as_optimal().unwrap().objective();
            }
        });
        assert!(first || allocations.count_total == 0, "a re-solve allocated");
        total
    });
    let cold = measure(criterion, (&name, "cold"), &ticks, &agreed, |ticks| ticks.iter().map(optimum).sum());
    line(&name, [warm, cold].map(|total| Some(total? / TICKS as f64)))
}

/// The active-set method against the interior-point method, on a small dense problem.
fn method_beside_method(criterion: &mut Criterion, size: usize) -> Option<String> {
    let (name, agreed) = (format!("methods/{size}"), OnceCell::new());
    let qp = LazyCell::new(|| families::dense(size).unwrap());
    let times = [Method::ActiveSet, Method::InteriorPoint].map(|method| {
        let solve = |qp: &Qp<'_>| qp.solve(&Settings::default().method(method)).unwrap().optimal().unwrap().objective();
        measure(criterion, (&name, &format!("{method:?}")), &qp, &agreed, solve)
    });
    line(&name, times)
}

/// A batch of small dense problems on one thread against two.
fn one_thread_beside_two(criterion: &mut Criterion) -> Option<String> {
    let (name, agreed) = (format!("batch/{BATCH}"), OnceCell::new());
    let batch = LazyCell::new(|| Vec::from_iter((0..BATCH).map(|k| families::dense(10 + k % 40).unwrap())));
    let times = [1, 2].map(|threads| {
        measure(criterion, (&name, &threads.to_string()), &batch, &agreed, |batch| {
            let results = solve_batch(batch, &Settings::default().threads(threads));
            results.into_iter().map(|result| result.unwrap().optimal().unwrap().objective()).sum()
        })
    });
    line(&name, times)
}

/// Reading an MPS file against reading one with a tenth of the columns.
fn long_file_beside_short(criterion: &mut Criterion, size: usize) -> Option<String> {
    let name = format!("read/{size}");
    let times = [size, size / 10].map(|size| {
        let file = LazyCell::new(|| {
            let mut file = Vec::new();
            mps::write(&mut file, &families::redundant(size).unwrap(), "redundant", mps::Sense::Minimise).unwrap();
            file
        });
        let columns = |file: &Vec<u8>| mps::read(&file[..]).unwrap().variable_names().len() as f64;
        measure(criterion, (&name, &size.to_string()), &file, &OnceCell::from(size as f64), columns)
    });
    line(&name, times)
}

fn main() {
    let brief = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(100));
    let criterion = &mut brief.measurement_time(Duration::from_millis(500)).configure_from_args();
    let mut table = vec![format!("\n{:<20}{:>12}{:>12}{:>8}", "quickest, in ms", "zerogap", "clarabel", "ratio")];
    for (family, make, sizes) in FAMILIES {
        for size in sizes {
            table.extend(beside_clarabel(criterion, &format!("{family}/{size}"), || make(size).unwrap()));
        }
    }
    table.push(format!("\n{:<20}{:>12}{:>12}{:>8}", "sparse LDLᵀ, in ms", "zerogap", "faer", "ratio"));
    for (family, make, sizes) in FAMILIES.into_iter().filter(|&(family, ..)| family != "dense") {
        for size in sizes {
            table.extend(beside_faer(criterion, &format!("ldlt/{family}/{size}"), || make(size).unwrap()));
        }
    }
    table.push(format!("\n{:<20}{:>12}{:>12}{:>8}", "a tick, in ms", "warm", "cold", "ratio"));
    table.extend([3, 6, 24].into_iter().filter_map(|count| warm_beside_cold(criterion, count)));
    table.push(format!("\n{:<20}{:>12}{:>12}{:>8}", "in ms", "active set", "interior", "ratio"));
    table.extend([5, 20, 60, 200].into_iter().filter_map(|size| method_beside_method(criterion, size)));
    table.push(format!("\n{:<20}{:>12}{:>12}{:>8}", "in ms", "one thread", "two", "ratio"));
    table.extend(one_thread_beside_two(criterion));
    table.push(format!("\n{:<20}{:>12}{:>12}{:>8}", "MPS, in ms", "whole", "a tenth", "ratio"));
    table.extend([40_000, 400_000].into_iter().filter_map(|size| long_file_beside_short(criterion, size)));
    println!("{}", table.join("\n"));
}

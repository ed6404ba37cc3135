//! Every public CBF and SDPA file that `ZEROGAP_DATA` points to, against its reference answer.

use std::fs::{self, File};
use std::path::PathBuf;

use qp_core::{Outcome, Settings, format};

/// A compressed file over this size takes many seconds in an unoptimised build.
const LARGEST_CBF: u64 = 600_000;
const LARGEST_SDPA: u64 = 4_500;
/// The references have eight digits at best, and each says how many fewer it may have.
const DIGITS: f64 = 1e-6;

/// Fails on any false claim in the set, and returns how many of its problems stopped, and how many were tried.
fn stops_in(set: &str) -> (usize, usize) {
    let data = PathBuf::from(std::env::var_os("ZEROGAP_DATA").expect("ZEROGAP_DATA names the data's folder"));
    let folder = data.join("conic").join(set);
    let table = fs::read_to_string(folder.join("answers.tsv")).unwrap();
    let header = Vec::from_iter(table.lines().next().unwrap().split('\t'));
    let (mut count, mut stops, mut faults) = (0, 0, Vec::new());
    for line in table.lines().skip(1) {
        let cell = |key| line.split('\t').zip(&header).find(|&(_, name)| *name == key).unwrap().0;
        let path = folder.join(cell("file"));
        if fs::metadata(&path).unwrap().len() > if cell("file").contains(".cbf") { LARGEST_CBF } else { LARGEST_SDPA } {
            continue;
        }
        let model = format::read(File::open(path).unwrap()).unwrap();
        let outcome = model.problem().unwrap().solve(&Settings::default()).unwrap();
        let is_right = match (&outcome, cell("status")) {
            (Outcome::Optimal(found), "optimal") => {
                let [best, within] = ["objective", "within"].map(|key| cell(key).parse::<f64>().unwrap());
                (found.objective() - best).abs() <= (DIGITS + within) * best.abs().max(1.0)
            }
            (Outcome::Infeasible(_), "infeasible") | (Outcome::Unbounded(_), "unbounded") => true,
            (Outcome::Stopped(stop), _) => {
                println!("{line}: {}", stop.reason());
                stops += 1;
                true
            }
            _ => false,
        };
        faults.extend((!is_right).then(|| format!("{line}: {outcome}")));
        count += 1;
    }
    assert!(count > 0 && faults.is_empty(), "of {count} problems:\n{}", faults.join("\n"));
    (stops, count)
}

#[test]
#[ignore = "needs ZEROGAP_DATA"]
fn the_public_conic_problems_have_their_reference_answers() {
    for set in ["second-order", "exponential", "semidefinite"] {
        let (stops, count) = stops_in(set);
        assert!(10 * stops <= count, "{set}: {stops} of {count} stopped");
    }
}

#[test]
#[ignore = "needs ZEROGAP_DATA"]
fn ill_posed_problems_get_no_false_claim() {
    stops_in("ill-posed");
}

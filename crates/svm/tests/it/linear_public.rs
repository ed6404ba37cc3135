//! Known answers on public data, which `ZEROGAP_DATA` points to.

use approx::assert_relative_eq;
use svm::{Comparison, Dataset, Error, Margin, Svc};

use crate::public_kernels::folder;

fn compare(file: &str, margin: Margin) -> Result<Comparison, Error> {
    Svc::new(margin).compare(&Dataset::open_libsvm(folder().join(file))?)
}

#[test]
#[ignore = "needs ZEROGAP_DATA"]
fn every_linear_task_has_its_reference_answer() {
    for task in std::fs::read_to_string(folder().join("linear.tsv")).unwrap().lines().skip(1) {
        let cells = Vec::from_iter(task.split('\t'));
        match (compare(cells[0], Margin::Soft(cells[1].parse().unwrap())), cells[3]) {
            (Ok(found), "optimal") => {
                assert_relative_eq!(found.gap().primal(), cells[4].parse().unwrap(), max_relative = 1e-8)
            }
            (Err(Error::NotSeparable(_)), "not_separable") => {}
            (other, _) => panic!("{task}: {:?}", other.map(|found| found.gap())),
        }
    }
}

#[test]
#[ignore = "needs ZEROGAP_DATA"]
fn heart_with_a_price_and_with_budgets() {
    let priced = compare("heart_scale.gz", Margin::Soft(1.0)).unwrap();
    assert_relative_eq!(priced.dual().bias(), 1.0490969, max_relative = 1e-7);
    let budgeted = compare("heart_scale.gz", Margin::Budget(95.0)).unwrap();
    assert_relative_eq!(budgeted.gap().primal(), 0.93142269, max_relative = 1e-7);
    assert_relative_eq!(budgeted.primal().c().unwrap(), 0.1107721, max_relative = 1e-6);
    let Err(Error::BudgetTooSmall(proof)) = compare("heart_scale.gz", Margin::Budget(80.0)) else { panic!() };
    assert_relative_eq!(proof.least_budget(), 89.843063, max_relative = 1e-7);
}

#[test]
#[ignore = "needs ZEROGAP_DATA"]
fn the_largest_margin_is_half_the_hard_margins_width() {
    for file in ["sonar_scale.gz", "leu.gz", "mushrooms.gz"] {
        let (largest, hard) = (compare(file, Margin::Largest).unwrap(), compare(file, Margin::Hard).unwrap());
        assert_relative_eq!(2.0 * largest.gap().primal(), hard.dual().width().unwrap(), max_relative = 1e-8);
    }
}

//! `train` and `predict` on folders, and on more rows than the memory limit holds.

use std::fmt::Write;

use crate::training::{Desk, assert_near};

const LIMIT: &str = "--memory-limit 40MB";

/// Three tables with text and gaps. The last has its columns in another order, and a category of its own.
fn desk() -> Desk {
    let desk = Desk::new();
    for (day, name) in ["a.csv", "b.csv", "c.csv"].into_iter().enumerate() {
        let mut text = String::from(if day == 2 { "kind,colour,length\n" } else { "length,colour,kind\n" });
        for i in 0..20_000 {
            let (length, colour) = (f64::from(i * 7919 % 10_007) / 1e3, (i % 2) as usize + day / 2);
            let kind = ["pear", "plum"][usize::from(length + colour as f64 + f64::from(i % 31) / 10.0 > 7.0)];
            let (length, colour) =
                (if i % 97 == 5 { String::new() } else { length.to_string() }, ["red", "blue", "green"][colour]);
            let [first, last] = if day == 2 { [kind, &length] } else { [&length, kind] };
            writeln!(text, "{first},{colour},{last}").unwrap();
        }
        desk.write(name, &text);
    }
    desk
}

#[test]
fn passes_give_the_model_and_the_predictions_of_memory() {
    let (desk, data) = (desk(), "a.csv b.csv c.csv");
    let train = format!("train {data} --label kind --scale standard --balanced");
    let (whole, read) = (desk.json(&train, 0), desk.json(&format!("{train} {LIMIT} -o model"), 0));
    assert!(whole["passes"].is_null() && read["passes"].as_u64().unwrap() > 2, "{read}");
    assert_near(&read["objective"], whole["objective"].as_f64().unwrap());

    let whole = desk.json(&format!("predict model {data} -o whole.csv"), 0);
    assert_eq!(desk.json(&format!("predict model {data} {LIMIT} -o read.csv"), 0)["accuracy"], whole["accuracy"]);
    assert!(whole["accuracy"].as_f64().unwrap() > 0.85 && desk.read("whole.csv") == desk.read("read.csv"));
}

#[test]
fn the_number_of_classes_counts_against_the_limit() {
    let desk = Desk::new();
    for (classes, is_in_passes) in [(3, false), (40, true)] {
        let rows = (0..8000).map(|i| format!("{} 1:{}\n", i % classes, i % 101));
        desk.write("rows", &String::from_iter(rows));
        let report = desk.json(&format!("train rows --multiclass one-against-rest {LIMIT}"), 0);
        assert_eq!(report["passes"].is_u64(), is_in_passes, "{report}");
    }
    assert_eq!(
        desk.json(&format!("train rows --probability --multiclass one-against-rest {LIMIT}"), 0)["status"],
        "optimal"
    );
}

#[test]
fn what_cannot_be_read_in_passes_is_refused_with_its_cause() {
    let desk = desk();
    desk.write("d.csv", "length,colour,kind\n1,red,pear\n2,red\n");
    desk.write("e.parquet", "PAR1 and no more");
    for (rest, cause) in [
        ("d.csv", "d.csv"),
        ("e.parquet", "e.parquet: the Parquet data is damaged"),
        ("a.csv", "given twice"),
        ("-k rbf", "must be linear"),
    ] {
        let (_, message) = desk.run(&format!("train --label kind {LIMIT} a.csv b.csv c.csv {rest}"), 2);
        assert!(message.contains(cause), "{message}");
    }
}

//! Saving and loading models.

use std::time::Duration;

use serde_json::{Value, json};
use svm::{Dataset, Features, InputError, Kernel, Machine, Model, Multiclass, Row, Scaling, Svc, Svr};

use crate::judge::{documents, hills, waves};

pub fn text(model: &Model) -> String {
    let mut bytes = Vec::new();
    model.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub fn round_trip(model: &Model) -> Model {
    let read = Model::read(text(model).as_bytes()).unwrap();
    assert_eq!(&read, model);
    read
}

fn refusal(text: &str) -> String {
    match Model::read(text.as_bytes()) {
        Err(InputError::ModelFile(message)) => message,
        other => panic!("{other:?}"),
    }
}

fn small() -> Model {
    let data = Dataset::from_rows([[0.0, 1.0], [1.0, 0.0], [3.0, 2.0]], ["a", "b", "c"]).unwrap();
    let data = data.with_feature_names(["x", "y"]).unwrap().with_label_name("kind");
    Svc::soft_margin(1.0).kernel(Kernel::rbf(0.5)).scaling(Scaling::Range).fit(&data).unwrap()
}

/// Gives an edited model the checksum of its new text.
pub fn resealed(text: &str) -> String {
    let model = text.trim_end().split_once("\"model\":").unwrap().1.strip_suffix('}').unwrap();
    format!(
        r#"{{"format":"zerogap-svm","version":3,"checksum":{},"model":{model}}}"#,
        crc32fast::hash(model.as_bytes())
    )
}

#[test]
fn the_coefficients_of_equal_rows_cancel_in_a_saved_model() {
    let twins = Dataset::from_rows([[0.1], [0.3], [0.3], [-1.7]], [1, 0, 1, 0]).unwrap();
    let model = round_trip(&Svc::soft_margin(1e12).kernel(Kernel::rbf(1.0)).fit(&twins).unwrap());
    let predictions = model.evaluate(twins.features(), 1).unwrap();
    let f = Vec::from_iter(predictions.decision_values().map(|values| values[0]));
    // Beside terms of 1e12, the other rows' would lose all but four digits.
    let loss = [1.0 - f[0], 1.0 + f[1], 1.0 - f[2], 1.0 + f[3]].map(|slack| slack.max(0.0));
    approx::assert_relative_eq!(loss.iter().sum::<f64>(), 2.0, max_relative = 1e-8);
    let close = model.evaluate(&Features::from_rows([[0.2], [0.2 + 1e-9]]).unwrap(), 1).unwrap();
    let f = Vec::from_iter(close.decision_values().map(|values| values[0]));
    assert!(f[0] != f[1] && (f[0] - f[1]).abs() < 1e-7, "{f:?}");
}

#[test]
fn every_kind_of_model_comes_back_to_the_bit() {
    let (classes, numbers) = (waves(60, 3, 3, 1), hills(60, 3, 2));
    let sparse = Features::from_sparse_rows(40, classes.features().iter().map(Row::entries)).unwrap();
    let sparse = Dataset::new(sparse, classes.labels().iter().map(|label| format!("\"{label}\"\n"))).unwrap();
    let stopped = Svc::hard_margin().kernel(Kernel::rbf(9.0)).time_limit(Duration::ZERO).train(&classes).unwrap();
    assert_eq!(stopped.model().unwrap().gap().primal(), f64::INFINITY);
    for model in [
        Svc::soft_margin(0.3).scaling(Scaling::Standard).fit(&classes).unwrap(),
        Svc::hard_margin().kernel(Kernel::rbf(30.0)).fit(&classes).unwrap(),
        Svc::soft_margin(3.0).kernel(Kernel::polynomial(3, 0.7, 0.1)).fit(&sparse).unwrap(),
        Svr::tube(3.0, 0.1).kernel(Kernel::rbf(1.0 / 3.0)).scaling(Scaling::MaxAbs).fit(&numbers).unwrap(),
        Svr::tube(3.0, 0.1).fit(&numbers).unwrap(),
        stopped.model().unwrap().clone(),
        small(),
    ] {
        let rows = numbers.features().iter().map(|row| row.entries().take(model.feature_count()));
        let rows = Features::from_sparse_rows(model.feature_count(), rows).unwrap();
        assert_eq!(round_trip(&model).evaluate(&rows, 1).unwrap(), model.evaluate(&rows, 1).unwrap());
    }
}

/// What a file of version 1 or 2 holds, from what is written today.
fn as_before(model: &Model) -> Value {
    let mut content = content(&text(model));
    let keys = content.as_object_mut().unwrap();
    let numbers = |list: &Value| serde_json::from_value::<Vec<f64>>(list.clone()).unwrap();
    let dense_rows = |matrix: &Value| {
        let [rows, columns] = ["rows", "columns"].map(|key| matrix[key].as_u64().unwrap_or(0) as usize);
        let entry = |i: usize, j: usize| match matrix.get("starts").map(numbers) {
            Some(starts) => (starts[i] as usize..starts[i + 1] as usize)
                .find(|&k| matrix["features"][k] == j)
                .map_or(0.0, |k| numbers(&matrix["values"])[k]),
            None => numbers(&matrix["values"])[i * columns + j],
        };
        Vec::from_iter((0..rows).map(|i| Vec::from_iter((0..columns).map(|j| entry(i, j)))))
    };
    let pairs = |row: Vec<f64>| Vec::from_iter(row.into_iter().enumerate().filter(|entry| entry.1 != 0.0));
    let vectors = dense_rows(&keys.remove("vectors").unwrap());
    keys.insert("support_vectors".into(), json!(Vec::from_iter(vectors.into_iter().map(pairs))));
    for machine in keys["machines"].as_array_mut().unwrap() {
        if machine["plane"]["weights"].is_object() {
            machine["plane"]["weights"] = json!(dense_rows(&machine["plane"]["weights"])[0]);
        }
    }
    content
}

fn content(file: &str) -> Value {
    serde_json::from_str::<Value>(file).unwrap()["model"].take()
}

#[test]
fn files_of_version_1_are_read_whole() {
    let files = Vec::from_iter(include_str!("version-1.jsonl").lines());
    for file in &files {
        let mut written = as_before(&round_trip(&Model::read(file.as_bytes()).unwrap()));
        let source = written.as_object_mut().unwrap().remove("source").unwrap();
        assert_eq!(written, content(file));
        assert!(source.as_object().unwrap().values().all(|value| value.is_null() || value == false), "{source}");
    }
    let model = Model::read(files[0].as_bytes()).unwrap();
    assert_eq!((model.label_name(), model.feature_names().unwrap().join(" ")), (Some("kind"), "x y".into()));
    let rows = Features::from_rows([[0.0, 1.0], [1.0, 0.0], [3.0, 2.0]]).unwrap();
    assert_eq!(model.predict(&rows).unwrap(), ["a", "b", "c"].into_iter().collect());
}

#[test]
fn files_of_version_2_are_read_whole() {
    let files = Vec::from_iter(include_str!("version-2.jsonl").lines());
    for file in &files {
        assert!(file.contains("\"version\":2"));
        assert_eq!(as_before(&round_trip(&Model::read(file.as_bytes()).unwrap())), content(file));
    }
    // Its indices start at 0, and its planes are mostly zeros.
    let model = Model::read(files[0].as_bytes()).unwrap();
    let rows = Features::from_sparse_rows(10, [[(0, 1.0)], [(4, 1.0)], [(9, 1.0)]]).unwrap();
    let predicted = model.predict(&rows).unwrap();
    assert_eq!(Vec::from_iter(predicted.iter().map(|label| predicted.spell(&label))), ["+1", "+2", "+3"]);
}

#[test]
fn a_file_is_about_as_large_as_its_numbers() {
    let stored = |model: &Model, numbers: usize| text(&round_trip(model)).len() as f64 / (8 * numbers) as f64;
    let planes = Svc::soft_margin(1.0).multiclass(Multiclass::OneAgainstOne).fit(&documents(60, 6, 1)).unwrap();
    let numbers = |machine: &Machine| machine.plane().unwrap().normal().entries().count() + machine.support().len();
    let count = planes.machines().iter().map(numbers).sum();
    assert!(count < planes.feature_count() && stored(&planes, count) < 2.2, "{}", stored(&planes, count));

    // Blocks end after 16,383 numbers. Each support vector is in several machines.
    let expansions = Svc::soft_margin(1.0).kernel(Kernel::rbf(0.1)).fit(&waves(200, 100, 4, 2)).unwrap();
    let count = 100 * expansions.support().len();
    assert!(count > 17_000 && stored(&expansions, count) < 1.7, "{}", stored(&expansions, count));
}

#[test]
fn blanks_line_ends_and_a_byte_order_mark_do_no_harm() {
    let spaced = format!("\u{feff}{}", text(&small()).replace(",\"", ",\r\n  \""));
    assert_eq!(Model::read(spaced.as_bytes()).unwrap(), small());
}

#[test]
fn the_checksum_is_of_the_text_and_not_of_how_this_release_spells_it() {
    let respelt = resealed(&text(&small()).replace("\"gamma\":0.5", "\"gamma\":5E-1"));
    assert_eq!(Model::read(respelt.as_bytes()).unwrap(), small());

    let model = Svc::hard_margin().fit(&Dataset::from_rows([[0.0], [1.0]], ["a\\", "b \" c"]).unwrap()).unwrap();
    assert_eq!(Model::read(text(&model).replace(',', " ,\n").as_bytes()).unwrap(), model);
    assert!(refusal(&text(&model).replace(" c\"", "c\"")).contains("checksum"));
}

#[test]
fn a_newer_foreign_or_damaged_file_says_which_it_is() {
    let good = text(&small());
    assert!(refusal(r#"{"format":"zerogap-svm","version":5,"model":[1]}"#).contains("version 5"));
    assert!(refusal(&good.replace("zerogap-svm", "other")).contains("not a model file"));
    assert!(refusal("1 1:0.5\n").contains("not a model file"));
    assert!(refusal(&good.replace("\"gamma\":0.5", "\"gamma\":0.6")).contains("checksum"));
    for (from, to, cause) in [
        ("\"gamma\":0.5", "\"gamma\":-0.5", "gamma"),
        ("\"classes\":[1,2]", "\"classes\":[1,7]", "labels"),
        ("\"support\":[0,1]", "\"support\":[0]", "parts"),
        ("\"training_rows\":3", "\"training_rows\":2", "parts"),
        ("\"columns\":2", "\"columns\":4000000000", "limit"),
        ("\"classes\":[1,2]", "\"classes\":[null,2]", "labels"),
        ("\"support\":[0,1]", "\"support\":[\"AA?=\"]", "Base64"),
        ("\"support\":[0,1]", "\"support\":[\"AAE=\"]", "block"),
        ("\"coefficients\":[", "\"coefficients\":[\"AAAAAAAAAPh/\",", "block"),
        ("\"feature_count\":2", "\"feature_count\":3", "features"),
        ("{\"number\":{\"fill\":1.0}}", "\"empty\"", "names"),
        ("{\"number\":{\"fill\":1.0}}", "{\"categories\":{\"names\":[\"u\"],\"fill\":1}}", "fill"),
        ("\"vectors\":", "\"calibration\":{\"sigmoids\":[]},\"vectors\":", "sigmoids"),
        ("3,\"columns\":2,\"values\":[", "4,\"columns\":2,\"values\":[0,0,", "support vectors"),
        ("\"kernel_columns\":null", "\"kernel_columns\":[0,1,2]", "columns"),
        ("\"spellings\":null", "\"spellings\":[]", "spellings"),
        ("\"tolerance\":1e-8", "\"tolerance\":1e-300", "certified"),
    ] {
        let message = refusal(&resealed(&good.replace(from, to)));
        assert!(message.contains("damaged") && message.contains(cause), "{to}: {message}");
    }
}

#[test]
fn no_cut_or_changed_byte_gives_another_model_or_a_panic() {
    let (model, mut random) = (small(), fastrand::Rng::with_seed(1));
    let good = text(&model).into_bytes();
    for place in 0..good.len() {
        let mut changed = good.clone();
        changed[place] = *random.choice(b"0123456789-e.,[]{}\":n\xff").unwrap();
        for bytes in [&good[..place], &changed] {
            assert!(Model::read(bytes).is_err() || Model::read(bytes).unwrap() == model);
        }
        if let Ok(text) = String::from_utf8(changed)
            && text.contains("\"model\":")
            && text.ends_with("}\n")
            && let Ok(forged) = Model::read(resealed(&text).as_bytes())
        {
            assert!(forged.predict(&Features::from_rows([[1.0, 1.0]]).unwrap()).is_ok_and(|labels| labels.len() == 1));
        }
    }
}

#[test]
fn a_failed_save_keeps_the_earlier_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    small().save(&path).unwrap();
    let custom = Svc::soft_margin(1.0).kernel(Kernel::custom(|a: Row, b: Row| a.dot_row(b))).fit(&waves(9, 2, 2, 3));
    assert!(custom.unwrap().save(&path).unwrap_err().to_string().contains("custom kernel"));
    assert!(small().save(folder.path()).is_err());
    assert_eq!(Model::open(&path).unwrap(), small());
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

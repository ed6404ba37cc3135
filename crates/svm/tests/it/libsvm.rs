//! The data set, and LIBSVM text as people save it.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use svm::{Dataset, Error, Features, Label};

const CLEAN: &str = "1 1:0.5 3:-2\n-1 2:1e3\n1\n";

fn read(bytes: impl AsRef<[u8]>) -> Result<Dataset, Error> {
    Dataset::read_libsvm(bytes.as_ref())
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_clean_file_gives_its_numbers() {
    let data = read(CLEAN).unwrap();
    let rows = Vec::from_iter(data.features().iter().map(|row| [0, 1, 2].map(|j| row.get(j))));
    assert_eq!(rows, [[0.5, 0.0, -2.0], [0.0, 1000.0, 0.0], [0.0; 3]]);
    assert_eq!(data.labels().numbers(), Some(&[1.0, -1.0, 1.0][..]));
    assert_eq!(read("spam 1:1\nham 1:2").unwrap().labels().distinct(), [Label::from("ham"), Label::from("spam")]);
}

#[test]
fn other_ways_to_save_it_give_the_same() {
    let variants = [
        CLEAN.replace('\n', "\r\n").into_bytes(),
        CLEAN.replace('\n', "\r").into_bytes(),
        CLEAN.replace(' ', " \t\u{a0}").into_bytes(),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}").into_bytes(),
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        b"# caf\xe9\n\n+1.0 qid:7 3:-2.0 1:.5 # first\n  \n-1 1:0 2:1E+3\n1 \n\n".to_vec(),
        gzip(CLEAN.as_bytes()),
        [gzip(&CLEAN.as_bytes()[..7]), gzip(&CLEAN.as_bytes()[7..])].concat(),
    ];
    for variant in variants {
        assert_eq!(read(&variant).unwrap(), read(CLEAN).unwrap(), "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn a_broken_line_is_named_with_its_cause() {
    for (line, cause) in [
        ("1 0:1", "start at 1"),
        ("1 -3:1", "whole number"),
        ("1 4000000000:1", "past the limit"),
        ("1 99999999999999999999999:1", "past the limit"),
        ("1 2:1 2:3", "feature 2 is given twice"),
        ("1 2:nan", "feature 2 is NaN"),
        ("1 2:1e999", "not a finite number"),
        ("1 2:0,5", "with a point"),
        ("1 2:", "not a number"),
        ("1 2 3", "expected index:value"),
        ("1:2 3:4", "starts with a label"),
        ("1,2 3:4", "comma"),
        ("inf 1:1", "not a finite number"),
        ("yes 1:1", "that of line 1 is"),
    ] {
        let message = read(format!("1 1:1\r\n\r\n{line}\r\n")).unwrap_err().to_string();
        assert!(message.starts_with("line 3: ") && message.contains(cause), "{message}");
    }
    assert!(read(format!("Heart\n{CLEAN}")).unwrap_err().to_string().contains("title"));
    assert!(matches!(read("# nothing\n"), Err(Error::Empty)));
    let packed = gzip(CLEAN.as_bytes());
    assert!(read(&packed[..packed.len() - 3]).unwrap_err().to_string().contains("gzip"));
}

#[test]
fn bad_data_is_refused_with_its_place() {
    let two = || Dataset::from_rows([[1.0], [2.0]], [0, 1]).unwrap();
    for (error, message) in [
        (
            Features::from_rows([vec![1.0], vec![1.0, 2.0]]).unwrap_err(),
            "row 2: it has 2 features, and the first row has 1",
        ),
        (
            Features::from_rows([[1.0, 2.0], [f64::NAN, 2.0]]).unwrap_err(),
            "row 2: feature 1 is NaN, not a finite number",
        ),
        (Features::from_sparse_rows(2, [[(2, 1.0)]]).unwrap_err(), "row 1: the index 2 is not below the 2 features"),
        (Dataset::from_rows([[1.0]], [1, 2]).unwrap_err(), "expected 1 labels, one for each row, found 2"),
        (two().with_weights([1.0, -1.0]).unwrap_err(), "row 2: the weight -1 is negative or not finite"),
        (two().with_class_weight(5, 2.0).unwrap_err(), "a weighted class must be one of the data's labels, not 5"),
        (two().subset(&[2]).unwrap_err(), "a row's index must be below the number of rows, not 2"),
    ] {
        assert_eq!(error.to_string(), message);
    }
}

#[test]
fn balanced_classes_weigh_the_same() {
    let data = Dataset::from_rows([[0.0]; 4], ["a", "b", "a", "a"]).unwrap().with_balanced_classes();
    approx::assert_abs_diff_eq!(data.weights().unwrap(), &[2.0 / 3.0, 2.0, 2.0 / 3.0, 2.0 / 3.0][..]);
}

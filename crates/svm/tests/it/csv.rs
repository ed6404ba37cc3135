//! CSV files as people save them.

use svm::{Csv, Dataset, Decimal, Kernel, Labels, Svc};

const CLEAN: &str = "length,weight,kind\n4.5,1200,pear\n-3.25,80,crème\n";

fn read(text: &str) -> Dataset {
    Csv::labelled("kind").read(text.as_bytes()).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

#[track_caller]
fn assert_refused(text: &str, expected: &str) {
    let message = Csv::labelled("kind").read(text.as_bytes()).unwrap_err().to_string();
    assert!(message.contains(expected), "{text:?}: {message}");
}

#[test]
fn the_clean_file_has_its_values_and_names() {
    let expected = Dataset::from_rows([[4.5, 1200.0], [-3.25, 80.0]], ["pear", "crème"]).unwrap();
    assert_eq!(read(CLEAN), expected.with_feature_names(["length", "weight"]).unwrap().with_label_name("kind"));
}

#[test]
fn every_ordinary_spelling_gives_the_clean_result() {
    for text in [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t").replace('.', ","),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace('\n', "\n\n,,\n  \n"),
        CLEAN.replace('-', "\u{2212}").replace("1200", "1.2E+03"),
        CLEAN.replace('è', "e\u{300}"),
        CLEAN.replace('\n', "\n# checked, twice, by hand, today\n#again\n"),
        format!("Harvest, by kind\nkind,,\n\n{CLEAN}"),
        "\"length\",\"weight\",\"kind\"\n\"4,5\",\"1200\",\"pear\"\n\"-3,25\", \"80\", \"crème\"\n".into(),
        "kind,length,weight\npear,4.5,1200\ncrème,-3.25,80\n".into(),
    ] {
        assert_eq!(read(&text), read(CLEAN), "{text:?}");
    }
    let utf16 = Vec::from_iter("\u{feff}".encode_utf16().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes));
    assert_eq!(Csv::labelled(" KIND ").read(&utf16[..]).unwrap(), read(CLEAN));
}

#[test]
fn a_missing_or_broken_cell_is_named_by_line_row_and_column() {
    for missing in ["", "NA", "n/a", "?", "NaN", "#N/A"] {
        let text = format!("Title\r\na,b,kind\r\n1,2,x\r\n\r\n{missing},4,y\r\n");
        assert_refused(&text, "line 5: row 2, column \"a\": the value is missing");
    }
    assert_refused("a,b,kind\n1,2,x\n3,4,\n", "line 3: row 2, column \"kind\": the label is missing");
    assert_refused("a,b,kind\n1,2,0\n3,4,NA\n", "row 2, column \"kind\": the value is missing");
    assert_refused("kind,a,b\nx,1\n", "row 1, column \"b\": the value is missing");
    assert_refused("a,b,kind\n1,5,2,x\n", "the row has 4 cells, and the header has 3");
    assert_refused("a,b,kind\n1,12%,x\n", "column \"b\": \"12%\" is not a number");
    assert_refused("a,b,kind\n1,1e999,x\n", "not a finite number");
    assert_refused("a,b,kind\n1,2,x\n#DIV/0!,2,x\n", "row 2, column \"a\"");
    assert_refused("a,kind\n1,\"x\n2,y\n3,z\n", "line 2: row 1, column \"kind\": a quote is opened and never closed");
    assert_refused(",a,kind\n0,1,x\n", "column 1: the column has no name");
    assert_refused("a,a,kind\n0,1,x\n", "the columns 1 and 2 are both named \"a\"");
    assert_refused("Title\na;b;class\n0;1;x\n", "no column is named \"kind\"; the header has \"a\", \"b\", \"class\"");
    assert_refused("a,kind\n", "no rows");
    assert_refused("", "no rows");
    let message = Csv::labelled("kind").read(&b"a,kind\n1,cr\xe8me\n"[..]).unwrap_err().to_string();
    assert!(message.starts_with("line 2: it is not UTF-8"), "{message}");
}

#[test]
fn a_quote_in_a_comment_swallows_no_rows() {
    assert_refused("a,kind\n1,x\n# see,\"notes\n2,y\n3,\"x\"\n4,y\n", "a quote is opened and never closed");
}

#[test]
fn a_mark_that_could_separate_thousands_is_never_guessed() {
    assert_refused("a;kind\n1.200;x\n80;y\n", "\"1.200\" could be a fraction or thousands");
    assert_refused("a,kind\n\"1,200\",x\n80,y\n", "\"1,200\" could be a fraction or thousands");
    assert_refused("a;kind\n1.200;x\n3,5;y\n", "different marks");
    assert_refused("a;kind\n1.200,5;x\n", "a point and a comma");
    let first = |text: &str, mark| {
        Csv::labelled("kind").decimal(mark).read(text.as_bytes()).map(|data| data.features().row(0).get(0))
    };
    assert_eq!(first("a;kind\n1.200;x\n", Decimal::Point).unwrap(), 1.2);
    assert_eq!(first("a;kind\n1.200;x\n", Decimal::Comma).unwrap(), 1200.0);
    assert_eq!(first("a;kind\n-1.200.000,5;x\n", Decimal::Comma).unwrap(), -1_200_000.5);
    assert_eq!(first("a;kind\n1,200.5;x\n", Decimal::Point).unwrap(), 1200.5);
    assert!(first("a;kind\n1.25;x\n", Decimal::Comma).is_err());
}

#[test]
fn columns_are_chosen_by_name() {
    let text = "id,a,b,trust,kind\nA7,1,2,0.5,1\nB2,3,4,2,-1\n";
    let data = Csv::labelled("kind").weight("trust").ignore(["id"]).read(text.as_bytes()).unwrap();
    assert_eq!((data.feature_names().unwrap().join(" "), data.weights().unwrap()), ("a b".into(), &[0.5, 2.0][..]));
    assert_eq!(data.labels().numbers().unwrap(), [1.0, -1.0]);
    let data = Csv::labelled("kind").features(["b", "a"]).read(text.as_bytes()).unwrap();
    assert_eq!(Vec::from_iter(data.features().row(1).entries()), [(0, 4.0), (1, 3.0)]);
    assert!(Csv::labelled("kind").features(["a", "kind"]).read(text.as_bytes()).is_err());
}

#[test]
fn prediction_finds_its_columns_in_any_order_with_or_without_labels() {
    let data = read("length,weight,kind\n1,2,7\n3,4,7b\n");
    let csv = Svc::soft_margin(1.0).kernel(Kernel::rbf(1.0)).fit(&data).unwrap().csv().unwrap();
    for (text, labels) in [
        ("note;Weight;Length\nripe;2;1\n;4;3\n", None),
        ("id,weight,length,note\n#1,2,1,\n#skipped\n#2,4,3,\n", None),
        ("weight,kind,length\n2,,1\n4,,3\n", None),
        ("weight,kind,length\n2,7,1\n4,7,3\n", Some(Labels::from_iter(["7", "7"]))),
    ] {
        assert_eq!(csv.read_features(text.as_bytes()).unwrap(), (data.features().clone(), labels));
    }
    let message = csv.read_features("weight,kind\n2,7\n".as_bytes()).unwrap_err().to_string();
    assert!(message.contains("no column is named \"length\""), "{message}");
}

#[test]
fn a_number_is_a_name_only_in_a_header() {
    let read = |text: &str| Csv::labelled("3").read(text.as_bytes());
    for text in ["3,0.5,1\n1,0,1\n4,1,2\n", "0,0,1\n1,0,1\n3,7,2\n4,1,2\n", "a;b;kind\n0,5;0,5;1\n3;7;2\n4;1;2\n"] {
        let message = read(text).unwrap_err().to_string();
        assert!(message.starts_with("\"3\" is a value in the data and names no column"), "{message}");
    }
    let message = Csv::default().read_features(&b"3,0.5\n1,0\n"[..]).unwrap_err().to_string();
    assert!(message.starts_with("\"3\" is a value in the data"), "{message}");
    assert_eq!(read("Harvest, 2024\n1,2,3\n4,5,pear\n").unwrap().labels().label(0), "pear");
}

#[test]
fn a_class_is_not_taken_for_the_name_of_its_column() {
    for text in [
        "1,2,kind\n3,4,cruel\n5,6,kind\n",
        "\u{2212}0,5;?;kind\n3;4;cruel\n5;6;kind\n",
        "A7,1,cruel\nB2,3,kind\nC4,5,cruel\nD1,7,kind\n",
    ] {
        assert_refused(text, "\"kind\" is a value in the data and names no column");
    }
    for text in [
        "450,500.5,kind\n1,2,x\n3,4,y\n",
        "a,b,kind\n1,2,kind\n3,4,cruel\n",
        "Survey,2024,\na,b,kind\n1,2,kind\n3,4,cruel\n",
    ] {
        assert_eq!(read(text).len(), 2);
    }
}

#[test]
fn a_column_too_many_is_refused_in_prediction() {
    let model = Svc::soft_margin(1.0).fit(&read(CLEAN)).unwrap();
    let message = model.predict(read("id,length,weight,kind\n1,0,0,pear\n").features()).unwrap_err().to_string();
    assert_eq!(message, "expected 2 features in a row, as in training, found 3");
}

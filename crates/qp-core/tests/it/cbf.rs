//! Reading and writing CBF files: the format, the ways in which people save it, and input that is broken or hostile.

use std::io::Read;

use approx::assert_abs_diff_eq;
use qp_core::cbf::{self, Fault, Model, ReadError, Sense};
use qp_core::format::{self, Format, ReadOptions};
use qp_core::function::{exp, square, variables};
use qp_core::{Cone, ConvexProblem, Error, Outcome, Settings, Solution, Tolerance};

use crate::mps::gzip;
use crate::planted_cones::{conic_problem, semidefinite_problem};

/// Every domain, each in a part of its own. The maximum of 7 − Σx is `BEST`.
///
/// x₀ ≥ ‖(3, 4)‖, 2 · 2x₁ ≥ 6², x₂ ≥ exp 1, x₃ ≥ exp(1 − 1), x₄^¼ ≥ 2, (x₅/¾)^¾ ≥ 8, and x₆ ≥ |x₇| with x₇ = −2.
pub const SAMPLE: &str = "\
# A comment
VER
3

POWCONES
1 2
2
1
3

POW*CONES
1 2
2
0.75
0.25

OBJSENSE
MAX

VAR
11 5
F 6
Q 2
L+ 1
L- 1
L= 1

CON
22 10
Q 3
L= 1
QR 3
L+ 1
EXP 3
L- 1
EXP* 3
F 1
@0:POW 3
@0:POW* 3

OBJACOORD
10
0 -1
1 -1
2 -1
3 -1
4 -1
5 -1
6 -1
8 -1
9 1
10 5

OBJBCOORD
7

ACOORD
10
0 0 1
3 7 1
4 1 1
7 0 1
8 2 1
11 0 1
12 3 1
15 0 1
16 4 1
19 5 1

BCOORD
14
1 3
2 4
3 2
5 2
6 6
9 1
10 1
11 -100
13 -1
14 -1
17 1
18 2
20 0.25
21 8
";
const X: [f64; 11] = [5.0, 9.0, std::f64::consts::E, 1.0, 16.0, 12.0, 2.0, -2.0, 0.0, 0.0, 0.0];
const BEST: f64 = 7.0 - 45.0 - std::f64::consts::E;

#[track_caller]
fn read(text: impl AsRef<[u8]>) -> Model {
    format::read(text.as_ref()).unwrap()
}

pub fn written(problem: &ConvexProblem<'_>, sense: Sense) -> String {
    let mut file = Vec::new();
    cbf::write(&mut file, problem, sense).unwrap();
    String::from_utf8(file).unwrap()
}

/// The file as our writer puts it.
#[track_caller]
pub fn canonical(text: impl AsRef<[u8]>) -> String {
    let model = read(text);
    written(&model.problem().unwrap(), model.sense())
}

#[track_caller]
pub fn optimum(model: &Model) -> Solution {
    model.problem().unwrap().solve(&Settings::default()).unwrap().optimal().unwrap()
}

#[test]
fn every_domain_has_its_meaning() {
    let model = read(SAMPLE);
    assert_eq!((model.format(), model.sense(), model.warnings()), (Format::Cbf, Sense::Maximise, &[][..]));
    assert_eq!((model.variable_count(), model.row_count(), model.cone_count()), (11, 22, 7));
    assert!(matches!(model.qp(), Err(Error::NotLinear { .. })));
    let found = optimum(&model);
    assert_abs_diff_eq!(-found.objective(), BEST, epsilon = 1e-6);
    assert_abs_diff_eq!(found.x(), &X[..], epsilon = 1e-6);

    // One dual for each row, and then for each variable.
    let (y, z) = (found.row_multipliers(), found.bound_multipliers());
    let duals = model.duals(y, z);
    assert_abs_diff_eq!(duals.cones[..4], [1.0, -0.6, -0.8, -1.0][..], epsilon = 1e-4);
    assert_abs_diff_eq!(duals.cones[22 + 5..], [0.0, 1.0, 1.0, 1.0, -1.0, -5.0][..], epsilon = 1e-4);
    assert_eq!(model.multipliers(&duals).unwrap(), (y.to_vec(), z.to_vec()));
}

#[test]
fn a_file_with_no_cones_is_a_qp_whose_single_entries_stay_rows() {
    let model = read("VER\n1\nOBJSENSE\nMIN\nVAR\n1 1\nF 1\nCON\n1 1\nL+ 1\nACOORD\n1\n0 0 2\nBCOORD\n1\n0 -3");
    let qp = model.qp().unwrap();
    assert_eq!((qp.row_lower(), qp.lower()), (&[3.0][..], &[f64::NEG_INFINITY][..]));
}

#[test]
fn the_ways_to_save_a_file_change_nothing() {
    let utf16 = [0xfeff].into_iter().chain(SAMPLE.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let texts = [
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace("\n\n", "\n"),
        SAMPLE.replace('\n', "  # é\n\n\t"),
        SAMPLE.replace(' ', "\u{a0}\t"),
        SAMPLE.to_lowercase(),
        SAMPLE.replace("VER\n", "VER ").replace("OBJSENSE\nMAX", "OBJSENSE Maximize").replace("VAR\n", "VAR "),
        SAMPLE.replace("VER\n3", "VER\n2").replace("0.75", "7.5D-1").replace("\nCON\n", "\nINT\n0\nPSDVAR\n0\nCON\n"),
        SAMPLE.trim_end().to_owned(),
    ];
    for file in texts.map(String::into_bytes).into_iter().chain([gzip(SAMPLE.as_bytes()), utf16]) {
        assert_eq!((canonical(&file), read(&file).warnings()), (canonical(SAMPLE), &[][..]));
    }
}

#[test]
fn conventions_come_with_a_warning() {
    let (titled, split) = (format!("\nMy problem\n{SAMPLE}"), SAMPLE.replace("14\n1 3", "15\n1 1\n1 2"));
    for (text, warning) in [(titled, "line 2: text before"), (split, "line 73: a coefficient is given twice")] {
        assert_eq!(canonical(&text), canonical(SAMPLE));
        for model in [read(&text), cbf::read(text.as_bytes()).unwrap()] {
            assert!(model.warnings()[0].to_string().starts_with(warning), "{:?}", model.warnings());
        }
    }
}

#[test]
fn integers_are_refused_unless_they_are_relaxed() {
    let text = SAMPLE.replace("\nCON\n", "\nINT\n2\n2\n10\nCON\n");
    assert!(format::read(text.as_bytes()).unwrap_err().to_string().starts_with("line 29: INT marks"));
    let relax = |text: &str| ReadOptions::default().relax(true).read(text.as_bytes());
    let model = relax(&text).unwrap();
    assert!(model.is_relaxed() && model.warnings().len() == 1 && !relax(SAMPLE).unwrap().is_relaxed());
    assert_eq!(written(&model.problem().unwrap(), model.sense()), canonical(SAMPLE));
    assert!(relax(&text.replace("10\nCON", "11\nCON")).unwrap_err().to_string().contains("no variable 11"));
}

#[test]
fn a_broken_line_is_named_with_its_cause() {
    let cases = [
        ("VER\n3", "VER\n5", "line 3: \"5\" is no supported version"),
        ("MAX", "UP", "line 18: expected MIN or MAX"),
        ("MAX", "", "line 20: OBJSENSE has nothing after it"),
        ("2\n1\n3", "2\n1\n-3", "line 9: expected a positive weight"),
        ("1 2\n2\n1\n3", "1 3\n3\n1\n3\n1", "line 39: general power cones are not supported"),
        ("1 2\n2\n1\n3", "1 3\n2\n1\n3", "line 9: POWCONES declares a total size of 3"),
        ("2\n1\n3", "2\n1", "line 10: POWCONES declares 1 items, but ends after 0"),
        ("2\n1\n3", "2\n1\n1e-300", "line 38: this is no power cone of size 3: its exponent"),
        ("@0:POW 3", "@0:POW 4", "line 38: general power cones are not supported"),
        ("@0:POW* 3", "@1:POW* 3", "line 39: there is no power cone 1: above this line, POW*CONES declares 1"),
        ("EXP 3", "EXP 4", "line 34: this is no exponential cone of size 4"),
        ("QR 3", "SVECPSD 3", "line 32: \"SVECPSD\" is no supported cone"),
        ("F 6", "F 7", "line 26: VAR declares a total size of 11, but the sizes of its cones add up to 12"),
        ("F 6", "F 6.0", "line 22: \"6.0\" is not a whole number"),
        ("\nCON\n", "\nPSDCON\n1\n0\nCON\n", "line 30: expected a block's order, which is not 0"),
        ("OBJBCOORD", "CHANGE", "line 54: CHANGE sections are not supported"),
        ("OBJBCOORD", "OBJCOORD", "line 54: \"OBJCOORD\" is neither a known section"),
        ("OBJBCOORD", "OBJSENSE", "line 54: OBJSENSE may come only once"),
        ("\nACOORD\n10", "\nACOORD\n11", "line 70: ACOORD declares 11 items, but ends after 10"),
        ("\nACOORD\n10", "\nACOORD\n9", "line 68: expected a keyword, because ACOORD has had the 9 items"),
        ("19 5 1", "22 5 1", "line 68: there is no row 22: above this line, CON declares 22"),
        ("19 5 1", "19 -5 1", "line 68: \"-5\" is not a whole number"),
        ("19 5 1", "19 5", "line 68: expected a row, a variable and a value"),
        ("20 0.25", "20 0,25", "line 84: \"0,25\" is not a number: write a decimal point"),
        ("20 0.25", "20 inf", "line 84: \"inf\" is infinite"),
        ("21 8\n", "", "line 84: BCOORD declares 14 items, but ends after 13"),
        ("OBJSENSE\nMAX", "", "the file has no OBJSENSE section"),
    ];
    let mut faults = Vec::new();
    for (good, bad, cause) in cases {
        let message = format::read(SAMPLE.replace(good, bad).as_bytes()).unwrap_err().to_string();
        faults.extend((!message.starts_with(cause)).then(|| format!("expected {cause}, found {message}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(matches!(format::read(&b""[..]), Err(ReadError::UnknownFormat)));
    assert!(matches!(cbf::read(&b""[..]), Err(ReadError::Missing("VER"))));
    let message = format::read(&SAMPLE.as_bytes()[18..]).unwrap_err().to_string();
    assert!(message.contains("VER"), "{message}");
}

#[test]
fn sizes_that_are_only_declared_allocate_nothing() {
    let head = "VER\n3\nOBJSENSE\nMIN\n";
    for size in [70_000, 1 << 29, usize::MAX] {
        for body in [
            format!("VAR\n{size} 1\nF {size}"),
            format!("VAR\n1 1\nF 1\nCON\n{size} 1\nQ {size}\nBCOORD\n1\n{} 1", size - 1),
            format!("VAR\n{size} {size}\nF 1"),
            format!("VAR\n1 2\nF {size}\nF {size}"),
            format!("VAR\n1 1\nF 1\nOBJACOORD\n{size}\n0 1"),
            format!("POWCONES\n{size} {size}\n{size}\n1"),
        ] {
            let text = format!("{head}{body}");
            let refuse = || assert!(matches!(format::read(text.as_bytes()), Err(ReadError::Line { .. })), "{text}");
            assert!(allocation_counter::measure(refuse).bytes_max < 100_000, "{text}");
        }
    }
    assert_eq!(read(format!("{head}VAR\n65536 1\nF 65536")).variable_count(), 65_536);
}

#[test]
fn endless_input_is_refused_early() {
    let idle = format!("#{}\n", "-".repeat(999)).repeat(70_000);
    let refusal = format::read(SAMPLE.as_bytes().chain(idle.as_bytes()));
    assert!(matches!(refusal, Err(ReadError::Line { fault: Fault::TooMuchIdleText, .. })));
    let refusal = cbf::read("1 1:0.5\n".repeat(1000).as_bytes());
    assert!(matches!(refusal, Err(ReadError::Line { fault: Fault::NoSection, .. })));
}

#[test]
fn a_written_file_reads_back_as_the_same_problem() {
    let mut compared = 0;
    for (problem, best, unit) in (0..60).filter_map(conic_problem).chain((0..30).filter_map(semidefinite_problem)) {
        let mut file = Vec::new();
        if cbf::write(&mut file, &problem, Sense::Maximise).is_ok() {
            assert_eq!(canonical(&file).as_bytes(), file);
            let model = read(&file);
            if let Outcome::Optimal(found) = model.problem().unwrap().solve(&Settings::default()).unwrap() {
                assert_abs_diff_eq!(found.objective(), best, epsilon = 1e-7 * unit.max(best.abs()));
                compared += 1;
            }
        }
    }
    assert!(compared > 30, "{compared}");
}

#[test]
fn sides_that_the_format_lacks_become_rows_at_the_end() {
    let [t, x, y] = variables();
    let problem = ConvexProblem::builder(3).minimise(t).between(x + y, 7.0, 9.0).cone(Cone::SecondOrder, [t, x, y]);
    let problem = problem.bounds([0.0, 4.0, -1.0], [8.0, 4.0, 5.0]).build().unwrap();
    let text = written(&problem, Sense::Minimise);
    assert!(text.contains("VAR\n3 2\nL+ 1\nF 2\n\nCON\n9 6\nL+ 1\nQ 3\nL- 1\nL= 1\nL+ 1\nL- 2\n"), "{text}");
    let found = optimum(&read(text));
    assert_abs_diff_eq!(found.x(), &[5.0, 4.0, 3.0][..], epsilon = 1e-7);
}

#[test]
fn what_the_format_cannot_hold_is_not_written() {
    let [x] = variables();
    let builder = || ConvexProblem::builder(1);
    for problem in [builder().minimise(square(x)), builder().minimise(exp(x)), builder().at_most(exp(x), 1.0)] {
        let mut file = Vec::new();
        let error = cbf::write(&mut file, &problem.build().unwrap(), Sense::Minimise).unwrap_err();
        assert!(error.kind() == std::io::ErrorKind::InvalidInput && file.is_empty(), "{error}");
    }
}

#[test]
fn the_dual_file_has_the_same_optimum_and_leads_back() {
    let model = read(SAMPLE);
    let (problem, dual) = model.problem().map(|problem| (problem.clone(), problem.dual().unwrap())).unwrap();
    let found = optimum(&read(written(dual.problem(), Sense::Minimise)));
    assert_abs_diff_eq!(found.objective(), BEST, epsilon = 1e-6);
    let point = dual.to_primal(&found).unwrap();
    assert_abs_diff_eq!(point.x[..], X[..], epsilon = 1e-6);
    let certificate = problem.certify(&point.x, &point.row_multipliers, &point.bound_multipliers, Tolerance::default());
    assert!(certificate.as_ref().unwrap().holds(), "{}", certificate.unwrap());
}

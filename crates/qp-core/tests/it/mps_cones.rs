//! The cones of MPS files, and their integer marks.

use approx::assert_abs_diff_eq;
use qp_core::format::ReadOptions;
use qp_core::function::Flaw;
use qp_core::mps::{self, Fault, ReadError, Sense};
use qp_core::{Error, Outcome, Settings};

use crate::cbf::optimum;
use crate::mps::read;
use crate::planted_cones::conic_problem;

/// Minimise t, where x = 3 and y = 4 by a row and by a bound, under these further sections.
fn file(sections: &str) -> String {
    format!(
        "ROWS\n N cost\n E three\n L curved\nCOLUMNS\n x three 1\n t cost 1\n y cost 0\nRHS\n three 3\nBOUNDS\n FX y 4\n{sections}\nENDATA\n"
    )
}

/// Both kinds of cone beside a quadratic row and an integer column.
pub const SAMPLE: &str = "\
ROWS
 N cost
 L cone
 L disc
COLUMNS
 t cost 1
 M 'MARKER' 'INTORG'
 x cost -0.5
 M 'MARKER' 'INTEND'
 y cost -2
 u cost 1
RHS
 rhs disc 4
QCMATRIX cone
 x x 1
 t t -1
QCMATRIX disc
 y y 1
CSECTION k 0.5 PPOW
 u
 t
 y
ENDATA
";

#[track_caller]
fn fault(text: &str) -> (usize, Fault) {
    match mps::read(text.as_bytes()) {
        Err(ReadError::Line { line, fault }) => (line, fault),
        other => panic!("{other:?}"),
    }
}

#[test]
fn each_type_of_csection_has_its_meaning() {
    for (section, least) in [
        ("CSECTION k 0.0 QUAD\n t\n x\n y", 5.0),
        ("csection k quad\n\tt $ the head\nx\n y", 5.0),
        ("CSECTION      my cone   0.0            RQUAD\n t\n y\n x", 9.0 / 8.0),
        ("CSECTION k 0 PEXP\n t\n y\n x", 4.0 * 0.75_f64.exp()),
        (" FX m -2\nCSECTION k 0 DEXP\n t\n x\n m", 2.0 * (-2.5_f64).exp()),
        ("CSECTION k 0.25 PPOW\n t\n x\n y", 256.0 / 27.0),
        ("CSECTION k 0.25 DPOW\n t\n x\n y", 0.25 * 256.0 / 64.0),
        (" FR t\nCSECTION k 0 ZERO\n t", 0.0),
        // A member may have bounds, and lie in two cones.
        (" LO t 4.5\nCSECTION a 0 QUAD\n t\n x\nCSECTION b 0 QUAD\n t\n y", 4.5),
    ] {
        let model = read(file(section));
        assert_abs_diff_eq!(optimum(&model).objective(), least, epsilon = 1e-7);
        assert_eq!((model.row_count(), model.row_names().len()), (2, 2));
    }
    let model = read(file("CSECTION k 0 QUAD\n t\n x\n y"));
    let found = optimum(&model);
    let duals = model.duals(found.row_multipliers(), found.bound_multipliers());
    assert_abs_diff_eq!(duals.cones[..], [1.0, -0.6, -0.8][..], epsilon = 1e-5);
    assert_abs_diff_eq!(duals.rows[0], -0.6, epsilon = 1e-5);
    // The other row is 0 ≤ 0, which any multiplier of the right sign suits.
    assert!(duals.rows[1] >= 0.0);
}

#[test]
fn a_broken_csection_is_named_with_its_cause() {
    let message = |section| mps::read(file(section).as_bytes()).unwrap_err().to_string();
    assert!(message("CSECTION k 0 CUBE\n t").starts_with("line 13: \"CUBE\" is no supported cone"));
    assert!(message("CSECTION k PPOW\n t\n x\n y").starts_with("line 13: expected a cone's name, a number"));
    assert!(message("CSECTION k 1 PPOW\n t\n x\n y").starts_with("line 13: this is no power cone"));
    assert!(message("CSECTION k 0.5 PPOW\n t\n x\n y\n y").starts_with("line 13: general power cones"));
    assert!(message("CSECTION k 0 RQUAD\n t").starts_with("line 13: this is no rotated second-order cone of size 1"));
    assert!(message("CSECTION k 0 QUAD\n t\n z").starts_with("line 15: COLUMNS has no column named \"z\""));
}

#[test]
fn quadratic_rows_that_are_cones_are_solved() {
    let plain = file("QCMATRIX curved\n x x 1\n y y 1\n t t -1");
    let negated = |text: &str| text.replace("t cost 1", "t cost -1").replace(" FX y", " MI t\n UP t 0\n FX y");
    let rotated = file("QCMATRIX curved\n x x 1\n t y -1\n y t -1");
    for (text, least) in [
        (plain.clone(), 5.0),
        (negated(&plain), 5.0),
        (plain.replace(" three 3", " three 3 curved -11"), 6.0),
        (file("QCMATRIX curved\n x x 4\n y y 4\n t t -25"), 2.0),
        (file("QSECTION curved\n x x -2\n y y -2\n t t 2").replace("L curved", "G curved"), 5.0),
        (rotated.clone(), 9.0 / 8.0),
        (negated(&rotated.replace(" -1", " 1")), 9.0 / 8.0),
        (file("QSECTION curved\n x x 6\n t y -5"), 27.0 / 20.0),
    ] {
        assert_abs_diff_eq!(optimum(&read(text)).objective(), least, epsilon = 1e-7);
    }

    assert_eq!(
        fault(&plain.replace(" FX y", " LO t -1\n FX y")),
        (14, Fault::UnsignedCone("curved".into(), "t".into()))
    );
    assert_eq!(fault(&rotated.replace(" FX y 4", " FR y")).1, Fault::UnsignedCone("curved".into(), "y".into()));
    for text in [
        plain.replace(" three 3", " three 3 curved 1"),
        plain.replace("x three 1", "x three 1 curved 1"),
        plain.replace("y y 1", "y y -1"),
        rotated.replace(" -1", " 1"),
        rotated.replace("x x 1", "t t 1"),
    ] {
        assert!(matches!(read(&text).problem(), Err(Error::Function { flaw: Flaw::NotConvex, .. })), "{text}");
    }
    let equality = read(plain.replace("L curved", "E curved"));
    assert!(matches!(equality.problem(), Err(Error::Function { flaw: Flaw::TwoSided, .. })));
}

#[test]
fn cones_stand_beside_quadratic_rows() {
    // u = t = y = 2 would be best, and x, at most 1, costs nothing more.
    let model = ReadOptions::default().relax(true).read(SAMPLE.replace("y cost -2", "y cost -3").as_bytes()).unwrap();
    assert_abs_diff_eq!(optimum(&model).x(), &[2.0, 1.0, 2.0, 2.0][..], epsilon = 1e-4);
}

#[test]
fn a_conflict_names_the_cone() {
    let model = read(file(" UP t 4\nCSECTION ball 0 QUAD\n t\n x\n y"));
    let outcome = model.problem().unwrap().solve(&Settings::default()).unwrap();
    assert!(matches!(outcome, Outcome::Infeasible(_)) && outcome.to_string().contains("ball"), "{outcome}");
}

#[test]
fn relaxed_integers_keep_their_bounds() {
    let text = "ROWS\n N cost\nCOLUMNS\n M 'MARKER' 'INTORG'\n a cost 1\n b cost 1\n c cost 1\n M 'MARKER' 'INTEND'\n\
                d cost 1\n e cost 1\n f cost 1\n g cost 1\nBOUNDS\n UP s b 7\n PL s c\n BV s e\n LI s f -2\n UI s g 3\nENDATA";
    let relax = |text: &str| ReadOptions::default().relax(true).read(text.as_bytes());
    let (model, inf) = (relax(text).unwrap(), f64::INFINITY);
    let qp = model.qp().unwrap();
    assert_eq!(
        (qp.lower(), qp.upper()),
        (&[0.0, 0.0, 0.0, 0.0, 0.0, -2.0, 0.0][..], &[1.0, 7.0, inf, inf, 1.0, inf, 3.0][..])
    );
    assert!(model.is_relaxed() && model.warnings()[1].to_string().ends_with("lies between 0 and 1"));
    for kind in ["SC", "SI"] {
        let refusal = relax(&text.replace("UI", kind)).unwrap_err().to_string();
        assert!(refusal.starts_with(&format!("line 18: the bound type {kind} marks a variable as semi-continuous")));
    }
    assert!(relax(&text.replace("INTEND", "SOSORG")).unwrap_err().to_string().starts_with("line 8: expected 'INTORG'"));
}

#[test]
fn written_cones_read_back_as_the_same_problem() {
    let mut compared = 0;
    for (problem, best, unit) in (0..60).filter_map(conic_problem) {
        let mut file = Vec::new();
        mps::write_conic(&mut file, &problem, "planted", Sense::Minimise).unwrap();
        if let Outcome::Optimal(found) = read(file).problem().unwrap().solve(&Settings::default()).unwrap() {
            assert_abs_diff_eq!(found.objective(), best, epsilon = 1e-7 * unit.max(best.abs()));
            compared += 1;
        }
    }
    assert!(compared > 40, "{compared}");
}

//! Semidefinite programs in SDPA's sparse format and in CBF.

use approx::assert_abs_diff_eq;
use qp_core::cbf::{self, Sense};
use qp_core::format::{self, Format, ReadOptions};
use qp_core::{Settings, mps};

use crate::mps::gzip;

/// Minimise x + 4y with [x 1; 1 y] semidefinite and x ≤ 1, so x = y = 1.
pub const SAMPLE: &str = "\
\"A comment
2 = mDIM
2 = nBLOCK
{2, -1}
1 4
0 1 1 2 -1
1 1 1 1 1
2 1 2 2 1
0 2 1 1 -1
1 2 1 1 -1
";

/// Minimise ⟨[2 1; 1 2], X⟩ + t with trace X = 1, and with tI + [0 3; 3 0] semidefinite.
pub const CBF_SAMPLE: &str = "\
VER\n3\nOBJSENSE\nMIN\nPSDVAR\n1\n2\nVAR\n1 1\nF 1\nPSDCON\n1\n2\nCON\n1 1\nL= 1
OBJFCOORD\n3\n0 0 0 2\n0 1 0 1\n0 1 1 2\nOBJACOORD\n1\n0 1\nFCOORD\n2\n0 0 0 0 1\n0 0 1 1 1\nBCOORD\n1\n0 -1
HCOORD\n2\n0 0 0 0 1\n0 0 1 1 1\nDCOORD\n1\n0 1 0 3\n";

fn minimum(file: impl AsRef<[u8]>) -> f64 {
    let model = format::read(file.as_ref()).unwrap();
    model.problem().unwrap().solve(&Settings::default()).unwrap().optimal().unwrap().objective()
}

fn assert_refused(sample: &str, cases: &[(&str, &str, &str)]) {
    for (old, new, message) in cases {
        let error = format::read(sample.replacen(old, new, 1).as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with(message), "{new:?}: {error}");
    }
}

#[test]
fn the_ways_to_save_an_sdpa_file_give_one_problem() {
    assert_eq!(format::read(SAMPLE.as_bytes()).unwrap().format(), Format::Sdpa);
    assert_abs_diff_eq!(minimum(gzip(SAMPLE.as_bytes())), 5.0, epsilon = 1e-7);
    for (old, new) in [
        ("\n", "\r\n\r\n"),
        (" ", "\t"),
        ("\"A comment", "A title\n* and a comment"),
        ("{2, -1}", "(2,-1) = bLOCKsTRUCT"),
        ("{2, -1}", "2\n1"),
        ("1 4\n", "{+1.0e+00,\n4.0D0}\n"),
        ("0 1 1 2 -1", "0,1,2,1,-1 * a remark"),
        ("2 1 2 2 1", "2 1 2 2 0.25\n2 1 2 2 0.75"),
    ] {
        assert_abs_diff_eq!(minimum(SAMPLE.replace(old, new)), 5.0, epsilon = 1e-7);
    }
}

#[test]
fn a_broken_sdpa_line_is_named_with_its_cause() {
    assert_refused(
        SAMPLE,
        &[
            ("{2, -1}", "{2, 0}", "line 4: expected a block's order, which is not 0"),
            ("{2, -1}", "{2, -1, 3}", "line 4: the list of blocks' orders should have 2 numbers, but goes on"),
            ("{2, -1}", "{2.5, -1}", "line 4: \"2.5\" is not a whole number"),
            ("{2, -1}", "{2000000, -1}", "line 4: with this block of order 2000000 a solve would take"),
            ("{2, -1}", "{2, -2000000000}", "line 4: "),
            ("1 4\n", "1\n", "line 6: the list of costs should have 2 numbers, but goes on"),
            ("1 4\n", "1 nan\n", "line 5: \"nan\""),
            ("2 1 2 2 1", "3 1 2 2 1", "line 8: there is no matrix 3 here: they count from 0 to 2"),
            ("2 1 2 2 1", "2 1 0 2 1", "line 8: there is no row 0 here: they count from 1 to 2"),
            ("2 1 2 2 1", "2 1 2 2 1,5", "line 8: expected a matrix, a block, a row, a column and a value"),
            ("2 1 2 2 1", "0 1 2 1 -1", "line 8: this entry has been given in the other triangle too"),
            ("{2, -1}", "{-2, -1}", "line 6: expected an entry on the diagonal"),
            ("1 2 1 1 -1\n", "1 2 1 1 -1\n*INTEGER\n*1\n", "line 11: "),
        ],
    );
}

#[test]
fn costs_that_swallow_an_entry_cause_a_warning() {
    let model = format::read(SAMPLE.replace("2 = mDIM", "7").as_bytes()).unwrap();
    assert!(model.warnings()[0].to_string().starts_with("line 6: this line looks like an entry"));
}

#[test]
fn a_block_is_refused_by_the_limit_that_was_asked_for() {
    let read = |bytes| ReadOptions::default().memory_limit(bytes).read(SAMPLE.replace("{2,", "{100,").as_bytes());
    assert!(read(1 << 20).unwrap_err().to_string().starts_with("line 4: with this block of order 100"));
    assert!(read(1 << 24).is_ok());
}

#[test]
fn cbf_has_matrix_variables_and_matrix_inequalities() {
    assert_abs_diff_eq!(minimum(CBF_SAMPLE), 4.0, epsilon = 1e-7);
    assert_refused(
        CBF_SAMPLE,
        &[
            ("PSDVAR\n1\n2", "PSDVAR\n1\n9999999999", "line 7: with this block of order 9999999999"),
            ("0 1 0 3", "0 2 0 3", "line 38: there is no index 2: above this line, PSDCON declares 2"),
            ("0 1 0 3", "0 1 0 8e19", "line 38: expected a constant that is under 7e19"),
            ("0 1 0 3", "1 1 0 3", "line 38: there is no matrix 1: above this line, PSDCON declares 1"),
            ("0 1 1 2", "0 0 1 1", "line 21: this entry has been given in the other triangle too"),
            ("0 0 1 1 1", "0 1 1 1", "line 28: expected a row, a matrix, two indices and a value"),
        ],
    );
}

#[test]
fn a_program_and_its_dual_are_written_as_cbf_but_not_as_mps() {
    for (sample, best) in [(SAMPLE, 5.0), (CBF_SAMPLE, 4.0)] {
        let model = format::read(sample.as_bytes()).unwrap();
        let problem = model.problem().unwrap();
        for (problem, best) in [(&problem, best), (problem.dual().unwrap().problem(), -best)] {
            let mut file = Vec::new();
            cbf::write(&mut file, problem, Sense::Minimise).unwrap();
            assert_abs_diff_eq!(minimum(file), best, epsilon = 1e-7);
        }
        let error = mps::write_conic(Vec::new(), &problem, "", Sense::Minimise).unwrap_err();
        assert!(error.to_string().contains("semidefinite"), "{error}");
    }
}

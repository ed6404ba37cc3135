//! Seeded damage to MPS, CBF and SDPA files. `ZEROGAP_FUZZ_SECONDS` makes each run go on for that long.

use std::panic::catch_unwind;
use std::time::{Duration, Instant};

use fastrand::Rng;
use qp_core::Settings;
use qp_core::format::{Format, ReadOptions};

use crate::mps::{SAMPLE, gzip, numbers, numbers_of, written};
use crate::{cbf, mps_cones, sdpa};

const QUICK_SEEDS: u64 = 20_000;

/// What the sample lacks: the fixed layout, a maximum and quadratic rows.
const OTHER: &str = "\
OBJSENSE MAX
OBJNAME GAIN
ROWS
 N  GAIN
 L  ROW 1
 G  most
COLUMNS
    MY VAR    GAIN               1.0   ROW 1              2.0
    a         GAIN               2.0   most               1.0
RHS
              ROW 1              3.0   most              -4.0
BOUNDS
 UP BND       MY VAR             4.0
QCMATRIX ROW 1
    a         a                  1.0
QSECTION most
    MY VAR    MY VAR            -1.0   a                  0.5
    a         a                 -1.0
ENDATA
";

/// Separated by `|`.
const MPS_WORDS: &str = "1e308|-1e308|1e-320|1e-170|1e170|inf|-inf|nan|0|-0|1e19|-1e19|1e20|1D5|\n|\r|\t| $|é|\u{a0}|       |\
                     \nQCMATRIX most\n|\nQMATRIX\n|\nOBJSENSE MAX\n|\nROWS\n|\nCOLUMNS\n|\nENDATA\n|\nNAME|\n* exact side: most 6\n|\
                     \nCSECTION k 0 QUAD\n|RQUAD|PEXP|DPOW|t|'INTORG'";
const SDPA_WORDS: &str = "0|1|2|3|-1|-2|0.5|1e-300|1e170|1e308|nan|inf|99999999999|{|=|,|*|\"|\n|\n*INTEGER\n";
const CBF_WORDS: &str = "1e308|-1e308|1e-320|1e-170|1e170|inf|nan|0|-0|1|2|3|-1|0.5|1e19|-1e20|4294967296|18446744073709551615|\
                         \n|\r|#|é|F|L=|Q|QR|EXP*|@0:POW|@9:POW*|@:|\nINT\n1\n0\n|\nVER\n|\nCON\n|\nPSDVAR\n|\nCHANGE\n";

fn damaged(rng: &mut Rng, samples: &[&str], words: &str) -> Vec<u8> {
    let ends: &[char] = if rng.bool() { &[' ', '\n'] } else { &['\n'] };
    let pieces: Vec<_> = samples[rng.usize(..samples.len())].split_inclusive(ends).collect();
    let words: Vec<_> = words.split('|').collect();
    let mut text: Vec<Vec<u8>> = pieces.iter().map(|&piece| piece.into()).collect();
    for _ in 0..rng.usize(1..4) {
        let (at, word) = (rng.usize(..text.len()), words[rng.usize(..words.len())]);
        // The last field of the piece, and what ends it.
        let piece = &mut text[at];
        let end = piece.len().saturating_sub(1);
        let field = piece[..end].iter().rposition(|&byte| byte == b' ').map_or(0, |blank| blank + 1)..end;
        match rng.usize(..6) {
            0 => piece.clear(),
            1 => *piece = pieces[rng.usize(..pieces.len())].into(),
            2 => piece.insert(rng.usize(..=end), rng.u8(..)),
            _ => _ = piece.splice(field, word.bytes()),
        }
    }
    let mut file = text.concat();
    if rng.usize(..50) == 0 {
        file = gzip(&file);
        let at = rng.usize(..file.len());
        file[at] ^= 1 << rng.u8(..8);
    }
    file
}

/// Whatever is still read must be solved, and written and read again exactly. Says whether the file was a problem.
fn survives(file: &[u8]) -> bool {
    let Ok(model) = ReadOptions::default().relax(true).read(file) else { return false };
    let Ok(problem) = model.problem() else { return false };
    let _ = problem.solve(&Settings::default().max_iterations(20));
    if model.format() != Format::Mps {
        let text = cbf::written(&problem, model.sense());
        assert_eq!(cbf::canonical(&text), text);
    } else if let Ok(qp) = model.qp() {
        assert_eq!(numbers_of(written(&qp, model.sense())), numbers(&qp));
    }
    true
}

fn fuzz(samples: &[&str], words: &str) {
    let seconds = std::env::var("ZEROGAP_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let (end, mut seed, mut problems) = (Instant::now() + Duration::from_secs(seconds), 0, 0);
    while seed < QUICK_SEEDS || Instant::now() < end {
        let file = damaged(&mut Rng::with_seed(seed), samples, words);
        let verdict = catch_unwind(|| survives(&file));
        problems += u64::from(verdict.unwrap_or_else(|_| panic!("seed {seed}:\n{}", String::from_utf8_lossy(&file))));
        seed += 1;
    }
    println!("{seed} files, of which {problems} were still problems");
    assert!(problems > seed / 20, "the damage leaves too few problems to try the solver and the writer");
}

#[test]
fn fuzzed_mps_files_cause_no_panic() {
    fuzz(&[SAMPLE, OTHER, mps_cones::SAMPLE], MPS_WORDS);
}

#[test]
fn fuzzed_cbf_files_cause_no_panic() {
    fuzz(&[cbf::SAMPLE, cbf::SAMPLE, cbf::SAMPLE, sdpa::CBF_SAMPLE], CBF_WORDS);
}

#[test]
fn fuzzed_sdpa_files_cause_no_panic() {
    fuzz(&[sdpa::SAMPLE], SDPA_WORDS);
}

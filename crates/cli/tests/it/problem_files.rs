//! `solve`, `dual` and `check`, from files to files.

use serde_json::{Value, json};

use crate::training::{Desk, assert_near};

/// Maximise 7 + 4x + 4y − x² − y² with x + y ≤ 2: 13 at (1, 1).
const PEAK: &str = "NAME peak\nOBJSENSE\n MAX\nROWS\n N gain\n L budget\nCOLUMNS\n x gain 4 budget 1\n y gain 4 budget 1\n\
                    RHS\n budget 2 gain -7\nQUADOBJ\n x x -2\n y y -2\nENDATA\n";
/// Minimise −x − y with x² + y² ≤ 2 and x ≥ FLOOR.
const DISC: &str = "ROWS\n N cost\n L disc\n G floor\nCOLUMNS\n x cost -1 floor 1\n y cost -1\nRHS\n disc 2 floor FLOOR\n\
                    QCMATRIX disc\n x x 1\n y y 1\nENDATA\n";
/// Maximise 1 − t with t ≥ ‖(x, 4)‖ and 3 ≤ x, where t ≤ ROOF: −4 at (5, 3).
const CONE: &str = "VER\n3\nOBJSENSE\nMAX\nVAR\n2 2\nF 1\nL+ 1\nCON\n5 2\nQ 3\nL+ 2\nOBJACOORD\n1\n0 -1\nOBJBCOORD\n1\n\
                    ACOORD\n4\n0 0 1\n1 1 1\n3 1 1\n4 0 -1\nBCOORD\n3\n2 4\n3 -3\n4 ROOF\n";
/// Minimise t with t ≥ ‖(x, y)‖, x ≥ 3 and y = 4.
const SECTION: &str = "ROWS\n N cost\n G floor\nCOLUMNS\n t cost 1\n x floor 1\n y cost 0\nRHS\n floor 3\nBOUNDS\n FX y 4\n\
                       CSECTION ball 0 QUAD\n t\n x\n y\nENDATA\n";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("peak", PEAK);
    desk.write("clash", &PEAK.replace("budget 2", "budget -2"));
    desk.write("slope", &PEAK.replace(" y y -2\n", "").replace("y gain 4 budget 1", "y gain 4"));
    desk.write("saddle", &PEAK.replace("y y -2", "y y 2"));
    desk.write("disc", &DISC.replace("FLOOR", "0.5"));
    desk.write("far", &DISC.replace("FLOOR", "3"));
    desk.write("cone", &CONE.replace("ROOF", "9"));
    desk.write("low", &CONE.replace("ROOF", "4"));
    desk.write("open", &CONE.replace("ROOF", "9").replace("MAX", "MIN").replace("4 0 -1", "4 0 1"));
    desk.write("section", SECTION);
    desk.write("capped", &SECTION.replace(" FX", " UP t 4\n FX"));
    desk.write("bowl", &SECTION.replace("ENDATA", "QUADOBJ\n x x 2\nENDATA"));
    desk
}

fn assert_all_near(values: &Value, expected: &[f64]) {
    assert_eq!(values.as_array().unwrap().len(), expected.len());
    expected.iter().enumerate().for_each(|(k, &entry)| assert_near(&values[k], entry));
}

#[test]
fn solve_answers_in_the_files_own_sense() {
    let desk = desk();
    let answer = desk.json("solve peak --threads 1 --no-presolve --repeat 3 --abs-tol 1e-9 --time-limit 60", 0);
    assert_eq!((&answer["status"], &answer["certificate"]["holds"]), (&json!("optimal"), &json!(true)));
    assert_near(&answer["objective"], 13.0);
    assert_all_near(&answer["x"], &[1.0, 1.0]);
    assert_all_near(&answer["row_duals"], &[2.0]);
    assert_all_near(&answer["bound_duals"], &[0.0, 0.0]);

    let (summary, log) = desk.run("solve peak -v", 0);
    assert!(summary.contains("peak: maximise") && summary.contains("the certificate holds"), "{summary}");
    assert!(log.starts_with("iter") && log.lines().count() > 2, "{log}");
}

#[test]
fn several_files_get_a_line_each_and_the_worst_exit_code() {
    let desk = desk();
    let (lines, log) = desk.run("solve peak absent clash disc saddle --json --threads 3", 2);
    let answers = Vec::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let each = |key: &str| Vec::from_iter(answers.iter().map(|answer| answer[key].as_str().unwrap()));
    assert_eq!(each("file"), ["peak", "absent", "clash", "disc", "saddle"]);
    assert_eq!(each("status"), ["optimal", "refused", "infeasible", "optimal", "refused"]);
    assert_eq!(answers[0]["x"], desk.json("solve peak", 0)["x"]);
    assert!(answers[4]["error"].as_str().unwrap().contains("not convex") && log.contains("cannot read absent"));

    let table = desk.run("solve peak clash", 1).0;
    assert_eq!(Vec::from_iter(table.lines().nth(1).unwrap().split_whitespace().take(2)), ["optimal", "13.0"]);
    desk.run("solve peak disc", 0);
    desk.run("solve peak disc --time-limit 0", 3);
    assert!(desk.run("solve peak disc -v", 2).1.contains("takes one file"));
}

#[test]
fn solve_has_an_exit_code_and_evidence_for_each_outcome() {
    let desk = desk();
    let answer = desk.json("solve clash --irreducible", 1);
    assert_eq!(answer["irreducible"], true);
    let conflict = &answer["conflict"];
    assert_eq!([0, 1, 2].map(|k| conflict[k]["name"].as_str()), ["budget", "x", "y"].map(Some));
    assert!(desk.run("solve clash", 1).0.contains("upper side of row budget"));
    assert!(desk.json("solve slope", 1)["ray"][1].as_f64().unwrap() > 0.0);
    assert!(desk.run("solve slope", 1).0.contains("led by variable y"));
    assert_eq!(desk.json("solve peak --max-iterations 0", 3)["status"], "iteration_limit");
    assert_eq!(desk.json("solve disc --time-limit 0", 3)["status"], "time_limit");
    assert!(desk.run("solve saddle", 2).1.contains("not convex"));
    assert!(desk.run("solve xor", 2).1.contains("cannot read xor: not an MPS file"));
    assert!(desk.run("solve absent", 2).1.contains("cannot read absent"));
}

#[test]
fn solve_takes_quadratic_constraints() {
    let desk = desk();
    let answer = desk.json("solve disc", 0);
    assert_all_near(&answer["x"], &[1.0, 1.0]);
    assert_all_near(&answer["row_duals"], &[0.5, 0.0]);
    let conflict = &desk.json("solve far", 1)["conflict"];
    assert_eq!([0, 1].map(|k| conflict[k]["name"].as_str()), ["disc", "floor"].map(Some));
}

#[test]
fn solve_takes_cones_in_both_formats() {
    let desk = desk();
    let answer = desk.json("solve cone", 0);
    assert_near(&answer["objective"], -4.0);
    assert_all_near(&answer["x"], &[5.0, 3.0]);
    assert_all_near(&answer["cone_duals"], &[1.0, -0.6, -0.8, 0.6, 0.0, 0.0, 0.0]);
    assert!(answer.get("row_duals").is_none() && answer.get("relaxed").is_none());
    assert!(desk.run("solve cone", 0).0.contains("cone: maximise; variables: 2, rows: 5, cones: 1"));
    assert_eq!(desk.json("solve low", 1)["status"], "infeasible");
    assert_eq!(desk.json("solve open", 1)["status"], "unbounded");

    let answer = desk.json("solve section", 0);
    assert_all_near(&answer["row_duals"], &[-0.6]);
    assert_all_near(&answer["cone_duals"], &[1.0, -0.6, -0.8]);
    assert!(desk.json("solve capped", 1)["conflict"].to_string().contains("ball"));
    assert!(desk.json("solve peak", 0).get("cone_duals").is_none());
}

#[test]
fn integers_need_relax() {
    let desk = desk();
    desk.write("cbf", &desk.read("cone").replace("CON\n", "INT\n1\n0\nCON\n"));
    desk.write("mps", &PEAK.replace("QUADOBJ", "BOUNDS\n BV x\nQUADOBJ"));
    for (file, mark, best) in [("cbf", "INT", -4.0), ("mps", "BV", 13.0)] {
        let log = desk.run(&format!("solve {file}"), 2).1;
        assert!(log.contains(mark) && log.contains("--relax"), "{log}");
        let answer = desk.json(&format!("solve {file} --relax"), 0);
        assert_near(&answer["objective"], best);
        assert_eq!(answer["relaxed"], true);
        desk.write("answer", &answer.to_string());
        desk.run(&format!("check {file} answer --relax"), 0);
        desk.run(&format!("dual {file} --relax"), 0);
    }
}

#[test]
fn the_dual_of_a_conic_file_has_its_objective() {
    let desk = desk();
    for (file, start, best) in [("cone", "VER", -4.0), ("section", "VER", 5.0), ("bowl", "NAME", 14.0)] {
        let text = desk.run(&format!("dual {file}"), 0).0;
        assert!(text.starts_with(start), "{text}");
        desk.write("once", &text);
        desk.run("dual once -o twice.mps", 0);
        assert!(desk.read("twice.mps").contains("CSECTION"));
        for dual in ["once", "twice.mps"] {
            assert_near(&desk.json(&format!("solve {dual}"), 0)["objective"], best);
        }
    }
    assert!(desk.run("dual bowl -o bowl.cbf.gz", 2).1.contains("quadratic, which CBF cannot hold"));
}

#[test]
fn a_slightly_indefinite_matrix_gives_no_optimum_unless_it_is_accepted() {
    let desk = desk();
    desk.write("row", &DISC.replace("FLOOR", "0.5").replace(" y y 1", " x y 1.000001\n y x 1.000001\n y y 1"));
    desk.write("objective", &PEAK.replace(" y y -2", " x y -2.000002\n y y -2"));
    for (file, rounded) in [("row", true), ("objective", true), ("disc", false), ("peak", false)] {
        let answer = desk.json(&format!("solve {file}"), if rounded { 3 } else { 0 });
        assert_eq!(answer["status"], if rounded { "not_convex" } else { "optimal" });
        assert_eq!(answer["certificate"]["curvature_allowance"].is_number(), rounded, "{file}");
        desk.write("answer", &answer.to_string());
        assert_eq!(
            desk.run(&format!("check {file} answer"), rounded.into()).0.contains("each diagonal entry"),
            rounded
        );
        desk.run(&format!("solve {file} --convexity-tol 1e-5"), 0);
        desk.run(&format!("check {file} answer --convexity-tol 1e-5"), 0);
    }
}

#[test]
fn the_dual_file_and_its_own_dual_have_the_primals_objective() {
    let desk = desk();
    desk.run("dual peak -o once.qps.gz", 0);
    desk.write("twice", &desk.run("dual once.qps.gz", 0).0);
    for file in ["once.qps.gz", "twice"] {
        assert_near(&desk.json(&format!("solve {file}"), 0)["objective"], 13.0);
    }
    assert!(desk.run("dual saddle -o twice", 2).1.contains("not convex"));
    assert!(desk.run("dual disc -o twice", 2).1.contains("row disc has a smooth function"));
    assert!(desk.read("twice").ends_with("ENDATA\n"));
}

#[test]
fn check_confirms_each_answer_of_solve_and_none_for_another_file() {
    let desk = desk();
    for (file, code, other) in [
        ("peak", 0, "slope"),
        ("clash", 1, "peak"),
        ("slope", 1, "peak"),
        ("disc", 0, "far"),
        ("far", 1, "disc"),
        ("cone", 0, "low"),
        ("low", 1, "cone"),
        ("open", 1, "cone"),
        ("section", 0, "bowl"),
        ("capped", 1, "section"),
    ] {
        desk.write("answer", &desk.json(&format!("solve {file}"), code).to_string());
        assert_eq!(desk.json(&format!("check {file} answer"), 0)["holds"], true);
        assert!(desk.run(&format!("check {other} answer"), 1).0.ends_with("does not hold\n"));
    }
}

#[test]
fn check_says_what_is_wrong_with_an_answer() {
    let desk = desk();
    let check = |answer: &str, flags: &str, code| {
        desk.write("answer", answer);
        let (out, log) = desk.run(&format!("check peak answer{flags}"), code);
        out + &log
    };
    assert!(check("\u{feff}{\"x\": [1, 1], \"row_duals\": [2]}", "", 0).contains("no bound_duals"));
    let rough = r#"{"x": [1.0001, 0.9999], "row_duals": [2]}"#;
    assert!(check(rough, "", 1).contains("fails on stationarity"));
    check(rough, " --tol 1e-3", 0);
    assert!(check(r#"{"x": [1.000001, 1], "row_duals": [2]}"#, "", 1).contains("--abs-tol tests"));
    let negated = r#"{"x": [1, 1], "row_duals": [-2]}"#;
    assert!(check(negated, "", 1).contains("try with --negate-duals"));
    check(negated, " --negate-duals", 0);
    assert!(check(r#"{"x": [1, 1], "row_duals": [2], "objective": 14}"#, "", 1).contains("stated objective 14"));
    assert!(check(r#"{"x": [1]}"#, "", 2).contains("\"x\" should have 2 entries, but has 1"));
    assert!(check(r#"{"x": [1, null]}"#, "", 2).contains("line 1 column"));
    assert!(check(r#"{"x": [1, NaN]}"#, "", 2).contains("not JSON, which has no NaN"));
    // This is a stationary point of the saddle.
    desk.write("answer", r#"{"x": [0, 2], "row_duals": [8], "bound_duals": [-4, 0]}"#);
    assert!(desk.run("check saddle answer", 2).1.contains("not convex"));
}

#[test]
fn check_rejects_wrong_answers_whose_residuals_look_small() {
    let desk = desk();
    let twice = "ROWS\n N cost\n E a\n E b\nCOLUMNS\n x cost 1 a 1\n x b 1\n y a -1 b -1\n w cost 1e6\n\
                 BOUNDS\n LO b x -10\n UP b x 10\n LO b y -10\n UP b y 10\n UP b w 10\nENDATA\n";
    let switch =
        "ROWS\n N cost\n L open\nCOLUMNS\n x cost -1 open 1\n y open -1e10\nBOUNDS\n UP b x 100\n FX b y 0\nENDATA\n";
    let disc = "ROWS\n N cost\n L disc\nCOLUMNS\n x disc -2e7\n y cost 1\nRHS\n disc -99999999999999\n\
                BOUNDS\n FR b y\nQCMATRIX disc\n x x 1\n y y 1\nENDATA\n";
    for (problem, x, y, z) in [
        (twice, vec![0.0; 3], vec![1e9, -1e9], vec![0.0, 0.0, -1e6]),
        (switch, vec![100.0, 1e-8], vec![0.0], vec![1.0, 0.0]),
        (disc, vec![1e7, -0.9988], vec![0.5 / 0.9988], vec![0.0; 2]),
    ] {
        desk.write("problem", problem);
        desk.write("answer", &json!({ "x": x, "row_duals": y, "bound_duals": z }).to_string());
        assert_eq!(desk.json("check problem answer", 1)["holds"], false);
        desk.write("answer", &desk.json("solve problem", 0).to_string());
        desk.run("check problem answer", 0);
    }
}

/// The exit code and the log of a shell's line, in which `$0` is the command and `$1` the text of a problem.
#[cfg(target_os = "linux")]
fn shell(line: &str, text: &str) -> (Option<i32>, String) {
    let ended =
        std::process::Command::new("sh").args(["-c", line, env!("CARGO_BIN_EXE_zerogap"), text]).output().unwrap();
    (ended.status.code(), String::from_utf8(ended.stderr).unwrap())
}

#[test]
#[cfg(target_os = "linux")]
fn a_problem_is_refused_before_memory_runs_out() {
    let endless = r#"ulimit -v 200000; (echo "$1"; yes ' x r 1 r 1') | "$0" solve /dev/stdin"#;
    let (code, log) = shell(endless, "ROWS\n L r\nCOLUMNS");
    assert!(code == Some(2) && log.contains("too large for the memory"), "{log}");
    // This one can be read, and its factor is small, but the solver's vectors are not.
    let wide = r#"ulimit -v 200000; (echo "$1"; seq -f ' x%.0f r 1' 250000; echo ENDATA) | "$0" solve /dev/stdin"#;
    let (code, log) = shell(wide, "ROWS\n L r\nCOLUMNS");
    assert!(code == Some(2) && log.contains("that much is not available"), "{log}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_none() {
    for command in ["solve /dev/stdin >", "solve /dev/stdin --json >", "dual /dev/stdin >", "dual /dev/stdin -o"] {
        let (code, log) = shell(&format!(r#"echo "$1" | "$0" {command} /dev/full"#), PEAK);
        assert!(code == Some(2) && log.starts_with("error: cannot write"), "{command}: {log}");
    }
    // The dual is longer than a pipe holds, so its reader is gone before its end.
    let columns: String = (0..5000).map(|j| format!(" x{j} gain 1\n")).collect();
    let unread = r#"(echo "$1" | "$0" dual /dev/stdin; echo $? >&2) | true"#;
    assert_eq!(shell(unread, &format!("ROWS\n N gain\nCOLUMNS\n{columns}ENDATA")).1, "0\n");
}

/// The exit code and the answer of a command that gets Ctrl-C once it has begun so many `runs`.
#[cfg(unix)]
fn interrupted(desk: &Desk, line: &str, runs: usize) -> (Option<i32>, Value) {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let mut command = desk.command(&format!("{line} -v --json"));
    command.stdout(std::fs::File::create(command.get_current_dir().unwrap().join("answer")).unwrap());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut headers =
        BufReader::new(child.stderr.take().unwrap()).lines().filter(|line| line.as_ref().unwrap().starts_with("iter"));
    assert!(headers.nth(runs - 1).is_some());
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    headers.for_each(drop);
    (child.wait().unwrap().code(), serde_json::from_str(&desk.read("answer")).unwrap())
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_solve_with_the_best_point_so_far() {
    // Rows that are tied at random have a factor that is nearly dense, and takes minutes.
    let (desk, m) = (desk(), 20_011);
    let rows: String = (0..m).map(|i| format!(" G r{i}\n")).collect();
    let column = |j: u64| format!(" x{j} cost 1 r{} 1\n x{j} r{} 2 r{} 3\n", j % m, j * j % m, j * j * j % m);
    let columns: String = (0..2 * m).map(column).collect();
    desk.write("tangle", &format!("ROWS\n N cost\n{rows}COLUMNS\n{columns}RHS\n r5 1\nENDATA\n"));
    let (code, answer) = interrupted(&desk, "solve tangle", 1);
    assert_eq!((code, &answer["status"]), (Some(3), &json!("interrupted")));
    assert_eq!((answer["x"].as_array().unwrap().len(), &answer["certificate"]["holds"]), (40_022, &json!(false)));

    // A repeat that was cut short does not take the place of a whole one.
    let (code, answer) = interrupted(&desk, "solve peak --repeat 1000000000", 2);
    assert_eq!(code, Some(0));
    assert_near(&answer["objective"], 13.0);
}

#[test]
fn an_sdpa_file_is_solved_checked_and_dualised() {
    // Minimise x + 4y with [x 1; 1 y] semidefinite: 4 at (2, ½).
    let (desk, text) = (desk(), "2\n1\n2\n1 4\n0 1 1 2 -1\n1 1 1 1 1\n2 1 2 2 1\n");
    desk.write("lmi", text);
    let answer = desk.json("solve lmi --tol 1e-10", 0);
    assert_near(&answer["objective"], 4.0);
    assert_near(&answer["cone_duals"][2], 4.0);
    desk.write("answer", &answer.to_string());
    desk.run("check lmi answer", 0);
    desk.run("dual lmi -o dual.cbf", 0);
    assert_near(&desk.json("solve dual.cbf --tol 1e-10", 0)["objective"], 4.0);

    desk.write("wide", &text.replace("1\n2\n1 4", "1\n300\n1 4"));
    let (_, log) = desk.run("solve wide --memory-limit 0.01", 2);
    assert!(log.contains("line 3: with this block of order 300") && log.contains("--memory-limit"), "{log}");
}

#[test]
fn sensitivity_has_prices_and_ranges_in_the_files_own_sense() {
    // Maximise 3x + 5y with x ≤ 4, 2y ≤ 12 and 3x + 2y ≤ 18: 36 at (2, 6).
    let desk = desk();
    desk.write(
        "plant",
        "OBJSENSE MAX\nROWS\n N gain\n L a\n L b\n L c\nCOLUMNS\n x gain 3 a 1\n x c 3\n y gain 5 b 2\n y c 2\n\
         RHS\n a 4 b 12\n c 18\nENDATA\n",
    );
    let report = &desk.json("solve plant --sensitivity", 0)["sensitivity"];
    let numbers = |entry: &Value, keys: &[&str]| Value::from_iter(keys.iter().map(|&key| entry[key].clone()));
    assert_all_near(&numbers(&report["sides"][1], &["price", "value", "from", "to"]), &[1.5, 12.0, 6.0, 18.0]);
    assert_all_near(&numbers(&report["sides"][2], &["price", "from", "to"]), &[1.0, 12.0, 24.0]);
    assert_all_near(&numbers(&report["costs"][0], &["value", "from", "to"]), &[3.0, 0.0, 7.5]);
    assert_eq!((&report["costs"][1]["to"], &report["doubts"]), (&Value::Null, &json!([])));

    desk.write("tie", &desk.read("plant").replace("gain 5", "gain 2"));
    let (text, _) = desk.run("solve tie --sensitivity", 0);
    assert!(text.contains("weakly active") || text.contains("not unique"), "{text}");
    // The upper bound of x repeats row a, and both are active. The lower one is idle.
    let twice = desk.read("plant").replace("gain 5", "gain 1").replace("ENDATA", "BOUNDS\n UP b x 4\nENDATA");
    desk.write("twice", &twice);
    let sides = &desk.json("solve twice --sensitivity", 0)["sensitivity"]["sides"];
    let are_unique = Vec::from_iter((0..5).map(|k| sides[k]["is_unique"].clone()));
    assert_eq!(are_unique, [false, true, true, true, false]);
    assert!(desk.run("solve cone --sensitivity", 0).0.contains("only a linear or a quadratic program has ranges"));
    assert_eq!(desk.json("solve clash --sensitivity", 1)["sensitivity"], Value::Null);
}

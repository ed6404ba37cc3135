//! `zerogap solve` on several files. Each is read and solved on one thread, and gets one line of the output.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;
use zerogap_support::threads;

use crate::answer::{Answer, in_sense};
use crate::exit::Exit;
use crate::problem_file::printable;
use crate::solve::{Args, readable};
use crate::{interrupt, output};

/// A batch ends with the first of these that any of its files has.
const WORST_FIRST: [Exit; 3] = [Exit::Refused, Exit::Stopped, Exit::Disproved];

/// A line of `--json`.
#[derive(Serialize)]
struct Named<'a, A> {
    file: &'a str,
    #[serde(flatten)]
    answer: A,
}

pub fn run(args: &Args) -> Result<Exit> {
    ensure!(!args.run.verbose, "--verbose takes one file, since the logs of several would be mixed");
    ensure!(!args.sensitivity, "--sensitivity takes one file");
    let batch = Batch { args, interrupted: interrupt::listen()? };
    let results = threads::map(&args.files, args.run.threads(), |file| batch.line(file));
    let results = results.into_iter().collect::<Result<Vec<_>>>()?;
    output::to_stdout(|out| {
        if !args.run.json {
            writeln!(out, "{}", table_row(["status", "objective", "iterations", "ms", "file"]))?;
        }
        results.iter().try_for_each(|(line, _)| writeln!(out, "{line}"))
    })?;
    Ok(WORST_FIRST.into_iter().find(|&exit| results.iter().any(|result| result.1 == exit)).unwrap_or(Exit::Done))
}

struct Batch<'a> {
    args: &'a Args,
    interrupted: Arc<AtomicBool>,
}

impl Batch<'_> {
    /// What is printed for one file, and how that file ended. One that is refused costs no other its answer.
    fn line(&self, path: &Path) -> Result<(String, Exit)> {
        let file = &*path.to_string_lossy();
        if self.interrupted.load(Ordering::Relaxed) {
            return Ok((self.unanswered(file, "interrupted", "the file was not read")?, Exit::Stopped));
        }
        let solved = self
            .args
            .reading
            .read(path)
            .and_then(|model| Ok((self.args.solve_timed(path, &model, 1, &self.interrupted)?, model)));
        let ((outcome, seconds), model) = match solved {
            Ok(solved) => solved,
            Err(error) => {
                output::log(format_args!("error: {error:#}"));
                return Ok((self.unanswered(file, "refused", &format!("{error:#}"))?, Exit::Refused));
            }
        };
        let line = if self.args.run.json {
            serde_json::to_string(&Named { file, answer: Answer::new(&model, &outcome, seconds) })?
        } else {
            let objective = outcome.as_optimal().map(|optimum| readable(in_sense(model.sense(), optimum.objective())));
            let (iterations, time) = (outcome.iterations().to_string(), format!("{:.3}", 1e3 * seconds));
            table_row([outcome.status(), &objective.unwrap_or_default(), &iterations, &time, file])
        };
        Ok((line, Exit::from(&outcome)))
    }

    fn unanswered(&self, file: &str, status: &str, error: &str) -> Result<String> {
        Ok(match self.args.run.json {
            true => serde_json::to_string(&Named { file, answer: json!({ "status": status, "error": error }) })?,
            false => table_row([status, "", "", "", file]),
        })
    }
}

fn table_row([status, objective, iterations, time, file]: [&str; 5]) -> String {
    format!("{status:<15} {objective:>16} {iterations:>10} {time:>12}  {}", printable(file))
}

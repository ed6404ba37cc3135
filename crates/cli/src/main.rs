//! The `zerogap` command: arguments, files and tables. The mathematics is in the libraries.

mod answer;
mod batch;
mod check;
mod compare;
mod dataset;
mod dual;
mod encoding;
mod exit;
mod export;
mod interrupt;
mod learner;
mod memory;
mod metric;
mod model_json;
mod options;
mod output;
mod passes;
mod path;
mod picture;
mod predict;
mod problem_file;
mod sensitivity;
mod solve;
mod support_vectors;
mod train;
mod tune;
mod watch;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use exit::Exit;

const EXIT_CODES: &str = "Exit codes:
  0  optimal, or done
  1  proved infeasible, unbounded or not separable; for `check`, the answer does not hold
  2  input refused
  3  stopped without a proof";

#[derive(Parser)]
#[command(version, about, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Train(train::Train),
    Compare(compare::Compare),
    Predict(predict::Predict),
    Tune(tune::Tune),
    Path(path::Path),
    Export(export::Export),
    /// Solve convex problems from MPS, QPS, CBF or SDPA files, and prove each outcome
    Solve(solve::Args),
    /// Write the dual of a QP or a conic problem, as a file with the same optimal objective
    Dual(dual::Args),
    /// Certify an answer to an MPS, QPS, CBF or SDPA file from any solver
    Check(check::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Train(command) => command.run(),
            Self::Compare(command) => command.run(),
            Self::Predict(command) => command.run(),
            Self::Tune(command) => command.run(),
            Self::Path(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Solve(args) => args.run(),
            Self::Dual(args) => args.run(),
            Self::Check(args) => args.run(),
        }
    }
}

fn main() -> ExitCode {
    let exit = Cli::parse().command.run().unwrap_or_else(|error| {
        output::log(format_args!("error: {error:#}"));
        Exit::Refused
    });
    exit.into()
}

//! `zerogap dual`: the dual problem of a QP or of a conic problem, as a file.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use qp_core::format::{Format, Model, Sense};
use qp_core::{ConvexProblem, Settings, cbf, mps};
use zerogap_support::gzip;

use crate::exit::Exit;
use crate::output;
use crate::problem_file::ProblemFile;

#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    file: ProblemFile,

    /// The file to write: CBF or QPS as its name says, and compressed if that ends in .gz [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let model = self.file.read()?;
        ensure!(!self.is_named("dat-s"), "a dual has equalities, which SDPA's format cannot hold: name a .cbf file");
        let take_dual = |problem: ConvexProblem<'_>| {
            problem.as_qp().map_or(Ok(None), |qp| qp.check_convexity(&Settings::default()))?;
            problem.dual()
        };
        let dual =
            model.problem().and_then(take_dual).with_context(|| format!("cannot take the dual of {}", self.file))?;
        let dual = dual.problem();
        // The dual problem's optimum is minus the primal's, so the opposite sense gives the file the primal's own.
        let sense = if model.sense() == Sense::Minimise { Sense::Maximise } else { Sense::Minimise };
        let name = if model.name().is_empty() { "dual".to_owned() } else { format!("{}_dual", model.name()) };
        let write = |out: &mut dyn Write| match self.format(&model) {
            Format::Cbf => cbf::write(out, dual, sense),
            _ => mps::write_conic(out, dual, &name, sense),
        };
        match &self.output {
            None => output::to_stdout(|out| write(out))?,
            Some(path) => {
                let packed = has_extension(path, "gz");
                output::save(path, |out| Ok(if packed { gzip::pack(out, write) } else { write(out) }?))?;
                let (variables, rows) = (dual.variable_count(), dual.row_count());
                output::log(format_args!("wrote {}; variables: {variables}, rows: {rows}", path.display()));
            }
        }
        Ok(Exit::Done)
    }

    /// The format that the output's name asks for. Otherwise cones go to CBF, unless the objective is quadratic.
    fn format(&self, model: &Model) -> Format {
        match model.format() {
            _ if self.is_named("cbf") => Format::Cbf,
            _ if self.is_named("mps") || self.is_named("qps") => Format::Mps,
            _ if model.cone_count() > 0 && model.has_linear_objective() => Format::Cbf,
            Format::Mps => Format::Mps,
            _ => Format::Cbf,
        }
    }

    /// Whether the output has this extension, with or without .gz after it.
    fn is_named(&self, extension: &str) -> bool {
        let is_named =
            |path: &Path| has_extension(path, extension) || has_extension(&path.with_extension(""), extension);
        self.output.as_deref().is_some_and(is_named)
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

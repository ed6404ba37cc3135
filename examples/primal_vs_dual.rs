//! Solves an SVM's primal and its dual separately, and shows that they meet.
//!
//! `cargo run --release --example primal_vs_dual [FILE]`
//!
//! FILE is LIBSVM text with two classes. Without one, the data are Fisher's irises and the red wines of Cortez et al.,
//! as `linfa-datasets` ships them. Pictures go to `target/pictures`.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use svm::{Dataset, Error, Form, Margin, Svc};

const SPECIES: [&str; 3] = ["setosa", "versicolor", "virginica"];

/// Wines are graded from 0 to 10.
const GOOD_WINE: usize = 6;

fn main() -> Result<()> {
    let pictures = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target").join("pictures");
    let out = &mut io::stdout().lock();
    match std::env::args_os().nth(1) {
        Some(file) => {
            let data = Dataset::open_libsvm(&file).with_context(|| format!("cannot read {}", file.display()))?;
            show(out, &pictures, "data", &data)
        }
        None => tour(out, &pictures),
    }
}

fn tour(out: &mut impl Write, pictures: &Path) -> Result<()> {
    show(out, pictures, "iris", &irises()?)?;
    show(out, pictures, "wine", &wines()?)
}

fn show(out: &mut impl Write, pictures: &Path, name: &str, data: &Dataset) -> Result<()> {
    for margin in [Margin::Hard, Margin::Soft(1.0)] {
        // Without screening the solver sees every row, so the pictures show one whole solve.
        let problem = Svc::new(margin).problem(data)?.screening(false).history(true);
        let (negative, positive, features) = (&problem.labels()[0], &problem.labels()[1], data.features().columns());
        writeln!(out, "━━ {name}: {positive} against {negative}, {} rows, {features} features\n", data.len())?;
        match problem.compare(Form::Dual) {
            Ok(comparison) => {
                let path =
                    pictures.join(format!("{name}-{}.svg", if margin == Margin::Hard { "hard" } else { "soft" }));
                writeln!(out, "{comparison}\n\npicture: {}\n", path.display())?;
                fs::create_dir_all(pictures)?;
                fs::write(path, svm::plot::comparison(data, &comparison)?)?;
            }
            Err(Error::NotSeparable(proof)) => writeln!(out, "{margin}: {proof}\n")?,
            Err(Error::DualityGap(comparison)) => bail!("the primal and the dual do not meet\n\n{comparison}"),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Two species by the size of their sepals, which a line separates.
fn irises() -> Result<Dataset> {
    let iris = linfa_datasets::iris();
    let flowers = iris.records.outer_iter().zip(&iris.targets).filter(|flower| *flower.1 < 2);
    let (sepals, species): (Vec<_>, Vec<_>) = flowers.map(|(x, &species)| ([x[0], x[1]], SPECIES[species])).unzip();
    Ok(Dataset::from_rows(sepals, species)?.with_feature_names(["sepal length (cm)", "sepal width (cm)"])?)
}

/// Good wines and the others by eleven unscaled measurements, which no plane separates.
fn wines() -> Result<Dataset> {
    let wine = linfa_datasets::winequality();
    let verdicts = wine.targets.iter().map(|&grade| if grade >= GOOD_WINE { "good" } else { "average" });
    Ok(Dataset::from_rows(wine.records.outer_iter().map(|x| x.to_vec()), verdicts)?)
}

#[test]
fn three_problems_meet_and_one_has_no_plane() {
    let (mut out, pictures) = (Vec::new(), tempfile::tempdir().unwrap());
    tour(&mut out, pictures.path()).unwrap();
    let text = String::from_utf8(out).unwrap();
    assert_eq!((text.matches("holds").count(), text.matches("not separable").count()), (18, 1));
    assert_eq!(fs::read_dir(pictures.path()).unwrap().count(), 3);
}

//! What the command says of a table's text and gaps.

use svm::{Encoding, Features, Model, Rule, Unknowns};

use crate::output;
use crate::support_vectors::number;
use crate::train::list;

/// The columns that the summary or the warnings name. JSON has all.
const LISTED: usize = 30;

/// A line for each column that is encoded or had gaps.
pub fn summary(model: &Model) -> Vec<String> {
    let describe = |Rule { column, gaps, encoding, .. }: &Rule| {
        let (kind, fill) = match encoding {
            Encoding::Number { fill } => (None, format!("the mean, {}", number(*fill))),
            Encoding::Boolean { fill } => {
                (Some("true is 1 and false is 0".into()), format!("the mean, {}", number(*fill)))
            }
            Encoding::Categories { names, fill } => (
                Some(format!("a feature for each of {}", list(names))),
                format!("the commonest, {}", list(&names[*fill..=*fill])),
            ),
            _ => return Some(format!("{}: empty, and left out", list(&[column]))),
        };
        let filled = (*gaps > 0).then(|| format!("{} filled with {fill}", count(*gaps, "gap")));
        let parts = Vec::from_iter(kind.into_iter().chain(filled));
        (!parts.is_empty()).then(|| format!("{}: {}", list(&[column]), parts.join("; ")))
    };
    cut(rules(model).iter().filter_map(describe).collect())
}

/// For each column, the cells whose values the model has to make up.
#[derive(Default)]
pub struct Warnings(Vec<Unknowns>);

impl Warnings {
    pub fn add(&mut self, model: &Model, rows: &Features) {
        self.0.resize(rules(model).len(), Unknowns::default());
        for (total, more) in self.0.iter_mut().zip(model.encoder().iter().flat_map(|encoder| encoder.unknowns(rows))) {
            (total.gaps, total.unseen) = (total.gaps + more.gaps, total.unseen + more.unseen);
            total.example = total.example.take().or(more.example);
        }
    }

    pub fn log(self, model: &Model) {
        let describe = |(rule, Unknowns { gaps, unseen, example, .. }): (&Rule, Unknowns)| {
            let filled = (gaps > 0).then(|| format!("{} filled as in training", count(gaps, "gap")));
            let unseen = example.map(|example| {
                format!("{} with a category that training never saw, such as {example:?}", count(unseen, "row"))
            });
            let parts = Vec::from_iter(filled.into_iter().chain(unseen));
            (!parts.is_empty()).then(|| format!("column {:?}: {}", rule.column, parts.join("; ")))
        };
        for line in cut(rules(model).iter().zip(self.0).filter_map(describe).collect()) {
            output::log(format_args!("warning: {line}"));
        }
    }
}

fn rules(model: &Model) -> &[Rule] {
    model.encoder().map_or(&[], |encoder| encoder.rules())
}

fn count(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

fn cut(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > LISTED {
        let more = lines.drain(LISTED..).count();
        lines.push(format!("and {}", count(more, "more column")));
    }
    lines
}

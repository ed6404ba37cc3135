//! The rows of the data by class, and those that each machine is trained on.

use crate::data::{Dataset, Label, check_class_count};
use crate::error::{InputError, Result};
use crate::model::Sides;
use crate::problem::Task;
use crate::threads;

/// The rows that count, by class. A regression or one class has one group and no labels.
#[derive(Clone, Debug)]
pub(crate) struct Groups {
    pub labels: Vec<Label>,
    pub members: Vec<Vec<usize>>,
    has_targets: bool,
}

impl Groups {
    pub fn new(data: &Dataset, weights: &[f64], task: Task) -> Result<Self> {
        if !(data.has_labels() || task.is_one_class()) {
            return Err(InputError::parameter("the task for rows without labels", "one class", task));
        }
        let counted = (0..data.len()).filter(|&i| weights[i] > 0.0);
        if counted.clone().next().is_none() {
            return Err(InputError::Empty);
        } else if let Task::Regression(_) | Task::OneClass { .. } = task {
            return Ok(Self {
                labels: Vec::new(),
                members: vec![counted.collect()],
                has_targets: matches!(task, Task::Regression(_)),
            });
        }
        let classes = data.labels().classes();
        let mut members = vec![Vec::new(); classes.labels.len()];
        counted.for_each(|i| members[classes.of_row[i] as usize].push(i));
        let (labels, members): (Vec<_>, Vec<_>) =
            classes.labels.into_iter().zip(members).filter(|class| !class.1.is_empty()).unzip();
        check_class_count(&labels[0], labels.len()).map(|()| Self { labels, members, has_targets: false })
    }

    /// One machine's rows, in rising order, and their signs or targets.
    pub fn rows(&self, classes: Option<Sides>, data: &Dataset, threads: usize) -> Result<(Vec<usize>, Vec<f64>)> {
        let Some(sides) = classes else {
            let targets = self.has_targets.then(|| data.labels().targets()).transpose()?;
            let target = |i: usize| targets.as_ref().map_or(1.0, |targets| targets[i]);
            return Ok(self.members[0].iter().map(|&i| (i, target(i))).unzip());
        };
        let signed = |(class, rows)| Some((rows, if sides.is_positive(class)? { 1_i8 } else { -1 }));
        let classes = Vec::<(&Vec<usize>, _)>::from_iter(self.members.iter().enumerate().filter_map(signed));
        let members = classes.iter().flat_map(|&(rows, sign)| rows.iter().map(move |&i| (i, sign)));
        if classes.iter().map(|class| class.0.len()).sum::<usize>() < data.len() {
            let mut members = Vec::from_iter(members);
            members.sort();
            return Ok(members.into_iter().map(|(i, sign)| (i, f64::from(sign))).unzip());
        }
        let mut signs = vec![0; data.len()];
        members.for_each(|(i, sign)| signs[i] = sign);
        Ok((threads::fill(threads, data.len(), |i| i), threads::fill(threads, data.len(), |i| f64::from(signs[i]))))
    }
}

//! What the first pass settles: the classes and their weights, the encoding and the scaling, and the use of memory.

use std::fmt::Arguments;

use super::candidate::Candidate;
use super::descent::{Descent, GROWTH_OF_SET};
use super::request::Setting;
use super::working_set::Problem;
use super::{Passes, State, Summary};
use crate::data::{Class, Features, Label, Statistics, check_class_count, check_class_weight};
use crate::error::{InputError, Result};
use crate::gap::Solution;
use crate::kernel::Kernel;
use crate::memory;
use crate::model::{Model, Multiclass, Source};
use crate::problem::{Dual, Task, Tube};

/// The rows that one pass holds may take one part in the first number of the memory limit, since several readers have
/// summaries. The working sets and the solver's copies of them may take one part in the second.
const HELD_SHARE: usize = 16;
const SETS_SHARE: usize = 2;

/// What a held row takes beside its entries, and for each of them.
const BYTES_PER_ROW: usize = 160;
const BYTES_PER_ENTRY: usize = 16;

/// What the solver takes for each row, of a regression, beside three copies of it.
const SOLVER_BYTES_PER_ROW: usize = 1600;

/// About one row for each feature ends on the margin, so fewer than this many are no use.
const FEWEST_PER_FEATURE: usize = 8;

/// More rows would take longer to send and to solve than the passes that they save: a multiple of the square root of all
/// rows, within a range, or so many for each feature if that is more.
const MOST_PER_ROOT: usize = 10;
const MOST_ROWS: [usize; 2] = [1 << 14, 1 << 15];
const MOST_PER_FEATURE: usize = 32;

/// The summaries that are held at once by one reader and the sum, and the matrices of a Newton step or a solve.
const SUMMARIES: usize = 2;
const SQUARES: usize = 3;

/// The vectors of one machine's findings.
const VECTORS: usize = 8;

impl Passes {
    pub(super) fn settle(&self, Summary { statistics, fingerprint, .. }: Summary) -> Result<State> {
        let classes = self.classes(&statistics)?;
        let preparation = statistics.preparation(self.options.scaling)?;
        let task = match (self.task, &self.choose_tube) {
            (Task::Regression(_), Some(choose)) => choose(Tube::of_deviation(statistics.target_deviation())).into(),
            (task, _) => task,
        };
        if let Some(nu) = task.checked()?.nu() {
            return Err(InputError::parameter("a tube in passes", "stated by epsilon", format_args!("by nu = {nu}")));
        }
        let features = preparation.features();
        let sides = self.options.multiclass.unwrap_or(Multiclass::OneAgainstOne).sides(classes.len());
        let sides = Vec::from_iter(sides);
        let (capacity, summary_bytes) = self.room(fingerprint.0, features, statistics.row_length(), sides.len())?;

        let (low, high) = if classes.is_empty() { statistics.target_range() } else { (-1.0, 1.0) };
        let start = || Descent::new(features, high - low, task.c().unwrap_or(1.0) * statistics.mean_weight());
        let mut machines = Vec::from_iter(sides.into_iter().map(|sides| (sides, start())));
        // An optimum of 0 has no relative gap for passes to close. The extreme targets decide whether that is so.
        let zero = Solution::zero(&Dual::of_rows(task, &[low, high], &[1.0; 2], 1)?, features);
        if zero.gap.relative() == 0.0 {
            let (plane, descent) = ([zero.weights, vec![zero.biases.middle()]].concat(), &mut machines[0].1);
            (descent.probe, descent.best) = (None, Candidate::new(plane, zero.gap));
        }

        let (labels, class_weights, spellings): (Vec<_>, _, _) = classes.into_iter().collect();
        let layout = statistics.layout();
        let model = Model {
            task,
            kernel: Kernel::Linear,
            tolerance: self.options.tolerance,
            rows: fingerprint.0,
            label_name: layout.label_name,
            feature_names: preparation.encoder.as_ref().map(|encoder| encoder.feature_names()).or(layout.feature_names),
            encoder: preparation.encoder.clone(),
            scaler: preparation.scaler.clone(),
            source: Source {
                zero_based: preparation.zero_based,
                numbered_columns: layout.numbered_columns,
                id: layout.id_name,
                ..Source::spelling(&labels, spellings)
            },
            labels: labels.clone(),
            vectors: Features::from_sparse_rows(features, [[]; 0])?,
            machines: Vec::new(),
            calibration: None,
        };
        let setting = Setting { problem: Problem { task, features, capacity }, preparation, labels, class_weights };
        Ok(State { setting, model, machines, fingerprint, summary_bytes })
    }

    /// Each class that counts: its label, what its loss is multiplied by, and its spelling. A regression has none.
    fn classes(&self, statistics: &Statistics) -> Result<Vec<(Label, f64, String)>> {
        let classes = statistics.classes();
        let counted = Vec::from_iter(classes.values().map(|class| class.weight).filter(|&weight| weight > 0.0));
        let share = counted.iter().sum::<f64>() / counted.len() as f64;
        for (label, weight) in self.class_weights.iter().filter(|_| statistics.has_rows()) {
            check_class_weight(*weight, label, classes.contains_key(label))?;
        }
        let weighted = |(label, Class { weight, spelling }): (Label, Class)| {
            let stated: f64 = self.class_weights.iter().filter(|class| class.0 == label).map(|class| class.1).product();
            (weight * stated > 0.0)
                .then(|| (label, stated * if self.is_balanced { share / weight } else { 1.0 }, spelling))
        };
        let classes = Vec::from_iter(classes.into_iter().filter_map(weighted));
        if let Some((first, ..)) = classes.first() {
            check_class_count(first, classes.len())?;
        }
        Ok(classes)
    }

    /// How many rows a pass may hold for each machine, and the bytes of a summary then.
    fn room(&self, rows: usize, features: usize, row_length: usize, machines: usize) -> Result<(usize, usize)> {
        let (order, row) = (features + 1, BYTES_PER_ROW + BYTES_PER_ENTRY * row_length);
        let in_sets = GROWTH_OF_SET * (machines * row + SOLVER_BYTES_PER_ROW + memory::doubles(3, row_length));
        let affordable = self.memory_limit / (HELD_SHARE * machines * row).max(SETS_SHARE * in_sets);
        let most = (MOST_PER_ROOT * rows.isqrt()).clamp(MOST_ROWS[0], MOST_ROWS[1]).max(MOST_PER_FEATURE * order);
        let capacity = affordable.clamp(FEWEST_PER_FEATURE * order, most);
        let summary = machines.saturating_mul(capacity * row + memory::doubles(order + VECTORS, order));
        let sets = capacity * in_sets;
        let needed = summary.saturating_mul(SUMMARIES).saturating_add(sets + memory::doubles(SQUARES * order, order));
        let plural = if machines == 1 { "" } else { "s" };
        let work = format_args!("training {machines} machine{plural} of {features} features in passes");
        if needed > self.memory_limit {
            return Err(self.too_large(work, needed));
        }
        memory::ensure(needed, work).map(|()| (capacity, summary))
    }

    pub(super) fn too_large(&self, work: Arguments, bytes: usize) -> InputError {
        let lacking = bytes.saturating_sub(self.memory_limit).div_ceil(1_000_000);
        InputError::TooLarge(format!("{work} takes about {lacking} MB more than the memory limit allows"))
    }
}

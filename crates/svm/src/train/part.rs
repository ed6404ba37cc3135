//! The problem of one machine, and the choice of its road.

use super::converge::{Engine, converge};
use super::decomposition::Decomposition;
use super::merge::Merged;
use super::overlap::hull_distance;
use super::products::Products;
use crate::control::Control;
use crate::dual::Dual;
use crate::expansion::{Coordinates, Forms};
use crate::gap::Verdict;
use crate::kernel::{Gram, KernelMatrix};
use crate::linear::frame;
use crate::outcome::{Separator, Trained};
use crate::two_class::TwoClass;
use crate::{Features, Form, Kernel, Machine, Margin, Overlap, Plane, Result, Road, Shortfall, StopReason, Task};

/// Up to this order a factorisation takes milliseconds, and no other road is worth its slower convergence.
const ALWAYS_FACTORED: f64 = 1000.0;

/// The interior-point road takes about order³ / this many times as long as the products road takes for each entry.
const ENTRIES_PER_CUBE: f64 = 10_000.0;

/// A regression's rows, or those of one pair of classes. Every weight is above 0.
pub(super) struct Part<'a> {
    pub gram: &'a Gram<'a>,
    pub classes: Option<[usize; 2]>,
    pub rows: Vec<usize>,
    /// Signs, for a classifier.
    pub targets: Vec<f64>,
    pub weights: Vec<f64>,
    pub bytes: usize,
    pub control: Control<'a>,
}

pub(super) enum Answer {
    Machine(Machine),
    NotSeparable(Overlap),
    BudgetTooSmall(Shortfall),
}

impl Part<'_> {
    /// One answer for each of `tasks`, which differ only in C. `finished` is called after each.
    pub fn solve(&self, tasks: &[Task], chosen: Option<Road>, finished: &dyn Fn()) -> Result<Vec<Answer>> {
        let road = chosen.unwrap_or_else(|| self.fastest_road(tasks[0]));
        let is_linear = *self.gram.kernel() == Kernel::Linear;
        if road == Road::InteriorPoint && is_linear {
            return tasks.iter().map(|&task| self.plane(task)).inspect(|_| finished()).collect();
        }
        let merged = Merged::new(self.gram, &self.rows, &self.targets, &self.weights);
        self.gram.check_semidefinite(&self.rows, self.bytes, self.control.threads)?;
        let mut engine: Box<dyn Engine> = match road {
            Road::Products => Box::new(Products::new(self.features(), &merged.rows)?),
            _ => {
                // The rest is for Newton's factor.
                let cache = self.bytes / 4 * 3;
                let matrix = KernelMatrix::new(self.gram, merged.rows.clone(), cache, self.control.threads)?;
                Box::new(Decomposition::new(matrix, self.bytes))
            }
        };
        let mut earlier = None;
        let solve = |&task: &Task| {
            let price = task.price().unwrap_or(f64::INFINITY);
            let growth = earlier.replace(price).map_or(1.0, |earlier| price / earlier);
            match self.expansion(&mut *engine, &merged, task, growth, road)? {
                // Features of very different sizes defeat coordinate steps, and not a factorisation.
                Answer::Machine(Machine { stop: Some(StopReason::Stalled | StopReason::Precision), .. })
                    if chosen.is_none() && is_linear && self.can_factor() =>
                {
                    self.plane(task)
                }
                answer => Ok(answer),
            }
        };
        tasks.iter().map(solve).inspect(|_| finished()).collect()
    }

    /// Solves for the coefficients alone. `engine` holds the answer at a price `growth` times lower.
    fn expansion(
        &self,
        engine: &mut dyn Engine,
        merged: &Merged,
        task: Task,
        growth: f64,
        road: Road,
    ) -> Result<Answer> {
        let dual = Dual::new(task, &merged.targets, &merged.weights)?;
        if let Some(twins) = merged.contradiction.filter(|_| dual.is_hard()) {
            return Ok(self.overlap((0..self.rows.len()).map(|k| f64::from(twins.contains(&k))).collect(), 0.0));
        }
        let (mut growth, mut iterations) = (growth, 0);
        if road == Road::InteriorPoint {
            // Its answer is the start of the Newton steps that make it exact.
            let (start, steps, _) =
                self.forms(&dual, &merged.rows)?.solve(Form::Dual, self.control.tolerance, &self.control)?;
            (engine.iterate().beta, growth, iterations) = (start.beta, 1.0, steps);
            engine.rescore();
        }
        let (verdict, stop) = converge(engine, &dual, growth, &self.control);
        let iterate = engine.iterate();
        let beta = merged.spread(&iterate.beta, &dual, task.price().unwrap_or(f64::INFINITY), &self.weights);
        if matches!(stop, Some(StopReason::Stalled | StopReason::Precision))
            && dual.is_hard()
            && let Some(distance) = hull_distance(self.gram.kernel(), self.features(), &merged.rows, &iterate.beta)?
        {
            return Ok(self.overlap(beta, distance));
        }
        let w =
            (*self.gram.kernel() == Kernel::Linear).then(|| self.features().combination(&merged.rows, &iterate.beta));
        let machine = self.machine(task, verdict, w, &beta);
        Ok(Answer::Machine(Machine { stop, road, iterations: iterations + iterate.iterations, ..machine }))
    }

    /// The interior-point road of the linear kernel, which keeps the solver's own w.
    fn plane(&self, task: Task) -> Result<Answer> {
        if let Task::Classification(margin) = task {
            let selected = (self.rows.len() < self.features().rows()).then(|| self.features().select(&self.rows));
            let weights = self.weights.iter().any(|&weight| weight != 1.0).then_some(&self.weights[..]);
            let features = selected.as_ref().unwrap_or(self.features());
            return self.separate(&TwoClass { features, signs: self.targets.clone(), weights }, margin);
        }
        let dual = Dual::new(task, &self.targets, &self.weights)?;
        let forms = self.forms(&dual, &self.rows)?;
        let (best, iterations, stop) = forms.solve(Form::Dual, self.control.tolerance, &self.control)?;
        let mut machine =
            Machine { stop, iterations, ..self.machine(task, best.verdict, Some(best.weights), &best.beta) };
        if let Some(plane) = &mut machine.plane {
            frame::move_back(plane, &mut machine.biases, forms.origin());
        }
        Ok(Answer::Machine(machine))
    }

    fn forms<'d>(&self, dual: &'d Dual, rows: &[usize]) -> Result<Forms<'d>> {
        Forms::new(dual, self.gram, rows, Coordinates::Centred, (self.bytes, self.control.threads))
    }

    /// The machine of a verdict, as if the interior-point road had certified it.
    fn machine(&self, task: Task, verdict: Verdict, w: Option<Vec<f64>>, beta: &[f64]) -> Machine {
        let Verdict { scale, biases, gap } = verdict;
        let plane = w.map(|w| Plane::new(w.into_iter().map(|entry| scale * entry).collect(), biases.middle()));
        let (support, coefficients) = self.support(beta.iter().map(|beta| scale * beta));
        let (classes, price, road) = (self.classes, task.price().filter(|c| c.is_finite()), Road::InteriorPoint);
        Machine { classes, support, coefficients, plane, biases, price, gap, stop: None, road, iterations: 0 }
    }

    fn features(&self) -> &Features {
        self.gram.features()
    }

    /// The order of the matrix that the linear interior-point road factors.
    fn order(&self) -> f64 {
        (self.rows.len() * if self.classes.is_some() { 1 } else { 2 }).min(self.features().columns()) as f64
    }

    fn can_factor(&self) -> bool {
        let order = self.order();
        order <= frame::MOST_DIMENSIONS as f64 && order * order * size_of::<f64>() as f64 <= self.bytes as f64
    }

    fn fastest_road(&self, task: Task) -> Road {
        if *self.gram.kernel() != Kernel::Linear {
            return Road::Decomposition;
        }
        let (order, fits) = (self.order(), self.can_factor());
        let entries = self.features().stored() as f64 * self.rows.len() as f64 / self.features().rows() as f64;
        let is_quick = order <= ALWAYS_FACTORED || (fits && order.powi(3) <= ENTRIES_PER_CUBE * entries);
        match task.price() {
            // Only this road has the other margins, and its proof that classes overlap is the sharpest.
            None => Road::InteriorPoint,
            Some(price) if is_quick || (fits && price.is_infinite()) => Road::InteriorPoint,
            Some(_) => Road::Products,
        }
    }

    fn separate(&self, problem: &TwoClass, margin: Margin) -> Result<Answer> {
        let (stop, separator) = match crate::linear::train(problem, margin, &self.control)? {
            Trained::Optimal(separator) => (None, separator),
            Trained::Stopped(reason, separator) => (Some(reason), separator),
            Trained::NotSeparable(proof) => {
                return Ok(Answer::NotSeparable(Overlap { alpha: self.on_all_rows(&proof.alpha), ..proof }));
            }
            Trained::BudgetTooSmall(proof) => {
                return Ok(Answer::BudgetTooSmall(Shortfall { alpha: self.on_all_rows(&proof.alpha), ..proof }));
            }
        };
        let Separator { plane, alpha, biases, c, gap, iterations } = separator;
        let (support, coefficients) = self.support(alpha.iter().zip(&self.targets).map(|(alpha, sign)| alpha * sign));
        let (classes, plane, price, road) =
            (self.classes, Some(plane), Some(c).filter(|c| c.is_finite()), Road::InteriorPoint);
        Ok(Answer::Machine(Machine {
            classes,
            support,
            coefficients,
            plane,
            biases,
            price,
            gap,
            stop,
            road,
            iterations,
        }))
    }

    fn support(&self, beta: impl Iterator<Item = f64>) -> (Vec<usize>, Vec<f64>) {
        self.rows.iter().copied().zip(beta).filter(|term| term.1 != 0.0).unzip()
    }

    /// The proof from coefficients that weigh both classes equally.
    fn overlap(&self, beta: Vec<f64>, distance: f64) -> Answer {
        let total: f64 = beta.iter().map(|beta| beta.abs()).sum();
        let shares = Vec::from_iter(beta.iter().map(|beta| 2.0 * beta.abs() / total));
        Answer::NotSeparable(Overlap { alpha: self.on_all_rows(&shares), point: Vec::new(), distance })
    }

    fn on_all_rows(&self, values: &[f64]) -> Vec<f64> {
        let mut all = vec![0.0; self.features().rows()];
        self.rows.iter().zip(values).for_each(|(&i, &value)| all[i] = value);
        all
    }
}

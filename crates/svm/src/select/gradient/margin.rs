//! The dual as a QP in the multipliers of the rows near the margin. All others stay at 0 or at their caps nearby.
//!
//! ```text
//! minimise ½αᵀ(σσᵀ∘K + ridge)α − Σαₖ(σₖ(tₖ − scoreₖ) − ε)   with   Σσₖαₖ = −Σβ of the others,   0 ≤ αₖ ≤ Csₖ.
//! ```
//!
//! The scores are those of the other rows' β. A regression's row has one α for each side of the tube.

use faer::Mat;
use qp_core::derivative::Derivative;
use qp_core::{Place, Qp};

use crate::control::Control;
use crate::memory;
use crate::model::Machine;
use crate::outcome::Result;
use crate::problem::{Task, TrainingSet};
use crate::vector::compensated_sum;

/// Rows within this share of the targets' range from the margin are taken in: a gap of 1e-8 moves f by less. If that
/// was too few, the band grows by this factor.
const BAND: f64 = 1e-3;
const WIDENING: f64 = 4.0;
/// A row that was left out must keep this share of the band from the margin, so that it cannot be weakly active.
const CLEARANCE: f64 = 1e-3;
/// Copies of the QP's Hessian that the solve and its derivative hold.
const COPIES: usize = 6;

/// One side of one row, which is given by its place in the training set.
#[derive(Clone, Copy)]
struct Member {
    row: usize,
    sign: f64,
}

pub(super) struct MarginProblem<'s> {
    set: &'s TrainingSet<'s>,
    task: Task,
    near: Vec<Member>,
    capped: Vec<Member>,
    derivative: Derivative,
    /// The exact solution, for each row of the set.
    pub beta: Vec<f64>,
    pub bias: f64,
}

/// A gradient, for each row of the set.
pub(super) struct Sensitivities {
    /// In Csᵢ, and in a number that is added to (Kβ)ᵢ.
    pub prices: Vec<f64>,
    pub scores: Vec<f64>,
    pub holds: bool,
    pub doubtful: Vec<usize>,
}

impl<'s> MarginProblem<'s> {
    /// Solves the problem that `machine` has solved within its gap. `None` if that ends without a proof.
    pub fn solve(task: Task, machine: &Machine, set: &'s TrainingSet<'s>, control: &Control) -> Result<Option<Self>> {
        let (epsilon, is_regression) =
            if let Task::Regression(tube) = task { (tube.epsilon(), true) } else { (0.0, false) };
        let both = (0..set.rows.len()).flat_map(|row| [1.0, -1.0].map(|sign| Member { row, sign }));
        let members = Vec::from_iter(both.filter(|member| is_regression || member.sign == set.targets[member.row]));
        let slack = |&Member { row, sign }: &Member, scores: &[f64], bias: f64| {
            sign * (set.targets[row] - scores[row] - bias) - epsilon
        };
        let trained = set.gram.product(&set.rows, machine.support(), machine.terms(), control.threads);
        let (least, most) =
            set.targets.iter().fold((f64::MAX, f64::MIN), |(least, most), &t| (least.min(t), most.max(t)));

        let mut band = BAND * Some((most - least).max(epsilon)).filter(|&range| range > 0.0).unwrap_or(1.0);
        while control.reached().is_none() {
            let (mut near, mut capped, mut idle) = (Vec::new(), Vec::new(), Vec::new());
            for member in &members {
                match slack(member, &trained, machine.bias()) {
                    slack if slack < -band => idle.push(*member),
                    slack if slack > band && task.cap().is_finite() => capped.push(*member),
                    _ => near.push(*member),
                }
            }
            let is_whole = near.len() == members.len();
            let found = Self::on_members(task, epsilon, set, [near, capped], control)?.filter(|found| {
                let scores = found.scores_of(&found.beta, control);
                idle.iter().all(|member| slack(member, &scores, found.bias) < -CLEARANCE * band)
                    && found.capped.iter().all(|member| slack(member, &scores, found.bias) > CLEARANCE * band)
            });
            if found.is_some() || is_whole {
                return Ok(found);
            }
            band *= WIDENING;
        }
        Ok(None)
    }

    fn on_members(
        task: Task,
        epsilon: f64,
        set: &'s TrainingSet<'s>,
        [near, capped]: [Vec<Member>; 2],
        control: &Control,
    ) -> Result<Option<Self>> {
        let (count, cap) = (near.len(), |member: &Member| task.cap() * set.weights[member.row]);
        if count == 0 {
            return Ok(None);
        }
        let work = format_args!("the derivative on {count} rows of the margin");
        memory::ensure_cached(memory::doubles(COPIES * count, count), control.cache_size, work)?;
        let mut beta = vec![0.0; set.rows.len()];
        capped.iter().for_each(|member| beta[member.row] = member.sign * cap(member));
        let rows = Vec::from_iter(near.iter().map(|member| set.rows[member.row]));
        let (support, terms) = super::nonzeros(&set.rows, &beta);
        let scores = set.gram.product(&rows, &support, &terms, control.threads);

        let mut kernel = Mat::zeros(count, count);
        set.gram.block(&rows, &rows, kernel.as_mut(), control.threads);
        let mut hessian = Mat::from_fn(count, count, |k, l| near[k].sign * near[l].sign * kernel[(k.max(l), k.min(l))]);
        (0..count).for_each(|k| hessian[(k, k)] += ridge(task, set.weights[near[k].row]));
        let costs =
            near.iter().zip(scores).map(|(member, score)| epsilon - member.sign * (set.targets[member.row] - score));
        let qp = Qp::builder(count)
            .quadratic(hessian)
            .linear(Vec::from_iter(costs))
            .equalities(Mat::from_fn(1, count, |_, k| near[k].sign), [-compensated_sum(terms.into_iter())])
            .bounds(vec![0.0; count], Vec::from_iter(near.iter().map(cap)))
            .build()?;
        let settings = control.settings();
        let Ok(solution) = qp.solve(&settings)?.optimal() else { return Ok(None) };
        let derivative = qp.derivative(&solution, &settings)?;
        near.iter().zip(derivative.x()).for_each(|(member, alpha)| beta[member.row] += member.sign * alpha);
        Ok(Some(Self { set, task, near, capped, bias: derivative.row_multipliers()[0], derivative, beta }))
    }

    /// Kv.
    fn scores_of(&self, v: &[f64], control: &Control) -> Vec<f64> {
        let (rows, terms) = super::nonzeros(&self.set.rows, v);
        self.set.gram.product(&self.set.rows, &rows, &terms, control.threads)
    }

    /// From a loss's gradient in β and in the bias.
    pub fn reverse(&mut self, in_beta: &[f64], in_bias: f64, control: &Control) -> Result<Sensitivities> {
        let in_alpha = Vec::from_iter(self.near.iter().map(|member| member.sign * in_beta[member.row]));
        let gradient = self.derivative.reverse_with_multipliers(&in_alpha, &[in_bias], &vec![0.0; in_alpha.len()])?;
        let [mut prices, mut scores] = [(); 2].map(|()| vec![0.0; in_beta.len()]);
        for (k, &Member { row, sign }) in self.near.iter().enumerate() {
            // The ridge r = 1/(2Cs) falls by 2r² for each unit of Cs.
            let ridge = ridge(self.task, self.set.weights[row]);
            prices[row] += gradient.upper()[k] - 2.0 * ridge * ridge * gradient.quadratic_entry(k, k);
            scores[row] += sign * gradient.linear()[k];
        }
        let through_margin = self.scores_of(&scores, control);
        for &Member { row, sign } in &self.capped {
            prices[row] += sign * (in_beta[row] + through_margin[row] - gradient.row_sides()[0]);
        }
        // Equal rows may share their α in any way, and no change of C, γ or a weight ends that tie.
        let doubts = Vec::from_iter(gradient.doubts().iter().filter(|doubt| doubt.affects_result()));
        let row_of = |place: &Place| {
            if let Place::Bound(k) | Place::Variable(k) = *place { Some(self.near[k].row) } else { None }
        };
        let doubtful = doubts.iter().flat_map(|doubt| doubt.places()).filter_map(row_of).collect();
        Ok(Sensitivities { prices, scores, holds: doubts.is_empty(), doubtful })
    }
}

fn ridge(task: Task, weight: f64) -> f64 {
    task.c().filter(|_| task.is_squared()).map_or(0.0, |c| 0.5 / (c * weight))
}

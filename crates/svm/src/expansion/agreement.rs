//! A kernel problem's or a regression's primal, held against its dual.

use std::fmt;
use std::time::{Duration, Instant};

use qp_core::Qp;

use super::{Basis, Candidate, Coordinates, Forms};
use crate::control::Control;
use crate::dual::Dual;
use crate::kernel::Gram;
use crate::train::{Groups, Session};
use crate::{Dataset, Error, Form, Gap, Outcome, Result, StopReason, Task, Trainer, vector};

/// Each solve aims for this share of the tolerance, as the gap between the two may be the sum of theirs.
const SHARE: f64 = 0.25;

/// What solving one form gave.
#[derive(Clone, Debug, PartialEq)]
pub struct Solved {
    weights: Vec<f64>,
    coefficients: Vec<f64>,
    bias: f64,
    gap: Gap,
    stop: Option<StopReason>,
    iterations: usize,
    time: Duration,
}

impl Solved {
    /// The model's variables: w for the linear kernel, and otherwise the aᵢ of ΣaᵢK(xᵢ, x) + b, one for each row.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// Each row's signed multiplier: αᵢyᵢ, or αᵢ − αᵢ*.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// b.
    pub fn bias(&self) -> f64 {
        self.bias
    }

    /// The objective of this solve's model, and the bound that its own multipliers prove.
    pub fn gap(&self) -> Gap {
        self.gap
    }

    /// Why that gap is not within the tolerance, if it is not.
    pub fn stop(&self) -> Option<StopReason> {
        self.stop
    }

    /// The interior-point iterations.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The time of the solve.
    pub fn time(&self) -> Duration {
        self.time
    }
}

/// Two independent solves of one problem, and the checks between them. It prints as a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Agreement {
    primal: Solved,
    dual: Solved,
    gap: Gap,
    tolerance: f64,
    distance: f64,
    allowed_distance: f64,
}

impl Agreement {
    /// What solving the primal gave.
    pub fn primal(&self) -> &Solved {
        &self.primal
    }

    /// What solving the dual gave.
    pub fn dual(&self) -> &Solved {
        &self.dual
    }

    /// The objective of the primal's model, and the bound that the dual's multipliers prove. It is the sum of the
    /// complementarity products and ½‖w − Σβᵢφ(xᵢ)‖², so it bounds each of them.
    pub fn gap(&self) -> Gap {
        self.gap
    }

    /// The distance between the two solves' w, in the kernel's feature space.
    pub fn distance(&self) -> f64 {
        self.distance
    }

    /// The most that the two solves' own gaps allow that distance to be: √(2·gap₁) + √(2·gap₂).
    pub fn allowed_distance(&self) -> f64 {
        self.allowed_distance
    }

    /// Each check's name, value and limit.
    fn checks(&self) -> [(&'static str, f64, f64); 2] {
        [
            ("relative gap", self.gap.relative(), self.tolerance),
            ("distance of the models", self.distance, self.allowed_distance),
        ]
    }
}

impl<T> Trainer<T> {
    /// Solves the primal and the dual by the interior-point method, each from scratch, and checks one against the
    /// other from the data alone. A kernel's primal is over the coefficients of its expansion.
    ///
    /// For a linear classifier, [`LinearProblem`](crate::LinearProblem) has more forms and more detail.
    ///
    /// # Errors
    ///
    /// As for [`qp`](Self::qp); [`Error::Uncertified`] with the proof that the classes overlap; or
    /// [`Error::NoAgreement`] if a check fails.
    ///
    /// # Example
    ///
    /// ```
    /// use svm::{Dataset, Kernel, Svc};
    ///
    /// let xor = Dataset::from_rows([[0.0, 0.0], [1.0, 1.0], [0.0, 1.0], [1.0, 0.0]], [0, 0, 1, 1])?;
    /// let agreement = Svc::hard_margin().kernel(Kernel::rbf(1.0)).compare(&xor)?;
    /// assert!(agreement.gap().is_within(1e-8));
    /// println!("{agreement}");
    /// # Ok::<(), svm::Error>(())
    /// ```
    pub fn compare(&self, data: &Dataset) -> Result<Agreement> {
        let agreement = self.with_forms(data, Coordinates::Centred, |forms, rows, control| {
            let solve = |form| {
                let start = Instant::now();
                let (candidate, iterations, stop) = forms.solve(form, SHARE * control.tolerance, control)?;
                Ok::<_, Error>((
                    Solved { iterations, stop, time: start.elapsed(), ..forms.report(&candidate, rows, data.len()) },
                    candidate,
                ))
            };
            let ((primal, one), (dual, other)) = (solve(Form::Primal)?, solve(Form::Dual)?);
            let scaled = |values: &[f64], of: &Candidate| Vec::from_iter(values.iter().map(|x| of.verdict.scale * x));
            let (weights, mut difference) = (scaled(&one.weights, &one), scaled(&other.weights, &other));
            vector::add_scaled(-1.0, &weights, &mut difference);
            Ok(Agreement {
                gap: forms.judge(Some(weights), scaled(&other.beta, &other)).verdict.gap,
                tolerance: control.tolerance,
                distance: forms.norm_squared(&difference).max(0.0).sqrt(),
                // The objective is strongly convex in w, so a gap bounds the distance from the one best w.
                allowed_distance: [&primal, &dual].map(|side| (2.0 * side.gap.absolute()).sqrt()).iter().sum(),
                primal,
                dual,
            })
        })?;
        if agreement.checks().iter().all(|(_, value, limit)| value <= limit) {
            return Ok(agreement);
        }
        let was_cut_short = matches!(agreement.dual.stop, Some(StopReason::TimeLimit | StopReason::Interrupted));
        if self.task.price() == Some(f64::INFINITY)
            && !was_cut_short
            && let outcome @ Outcome::NotSeparable { .. } = self.train(data)?
        {
            return Err(Error::Uncertified(Box::new(outcome)));
        }
        Err(Error::NoAgreement(Box::new(agreement)))
    }

    /// One form as a QP, to look at, to write out or to solve. A dual is negated, so that it is minimised.
    ///
    /// A classifier has one constraint for each row with a weight above 0, and a regression two: first the one
    /// against too low a prediction. The primal's variables are w, or a kernel's expansion coefficients, then b, then
    /// each constraint's slack. A dual's are each constraint's multiplier, and then w for [`Form::Dual`] with the
    /// linear kernel.
    ///
    /// # Errors
    ///
    /// As for [`train`](Self::train); there are more than two classes; or a kernel's QP exceeds the cache size.
    pub fn qp(&self, data: &Dataset, form: Form) -> Result<Qp<'static>> {
        self.with_forms(data, Coordinates::AsGiven, |forms, _, _| Ok(forms.state(form)?.qp))
    }

    fn with_forms<R: Send>(
        &self,
        data: &Dataset,
        coordinates: Coordinates,
        work: impl FnOnce(&Forms, &[usize], &Control) -> Result<R> + Send,
    ) -> Result<R> {
        let (task, weights): (Task, _) = (self.task.checked()?, data.all_weights());
        let groups = Groups::new(data, &weights, task)?;
        let [classes] = groups.pairs()[..] else { return Err(Error::ManyClasses { count: groups.labels.len() }) };
        let (rows, targets) = groups.rows(classes, data)?;
        let dual = Dual::new(task, &targets, &Vec::from_iter(rows.iter().map(|&i| weights[i])))?;
        Session::run(&self.options, data, 1, |session, share| {
            let (_, features) = session.scaled(data, &weights, &self.options.kernel)?;
            let gram = Gram::new(&self.options.kernel, &features, &features);
            gram.check_semidefinite(&rows, share.bytes, share.threads)?;
            let forms = Forms::new(&dual, &gram, &rows, coordinates, (share.bytes, share.threads))?;
            session.with_control(1, share, |control| work(&forms, &rows, control))
        })
    }
}

impl Forms<'_> {
    /// A candidate in the user's terms: on all `count` rows of the data, of which the problem has `rows`.
    fn report(&self, Candidate { weights, beta, verdict, .. }: &Candidate, rows: &[usize], count: usize) -> Solved {
        let on_all_rows = |values: &[f64]| {
            let mut all = vec![0.0; count];
            rows.iter().zip(values).for_each(|(&i, value)| all[i] = verdict.scale * value);
            all
        };
        let weights = match self.basis {
            Basis::Plane { .. } => weights.iter().map(|w| verdict.scale * w).collect(),
            Basis::Expansion(_) => on_all_rows(weights),
        };
        let bias = verdict.biases.middle() - vector::dot(&weights, self.origin());
        Solved {
            weights,
            coefficients: on_all_rows(beta),
            bias,
            gap: verdict.gap,
            stop: None,
            iterations: 0,
            time: Duration::ZERO,
        }
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<24}{:>22}{:>22}", "", "primal", "dual")?;
        let mut line = |name: &str, cell: fn(&Solved) -> String| {
            writeln!(f, "{name:<24}{:>22}{:>22}", cell(&self.primal), cell(&self.dual))
        };
        line("primal value", |side| format!("{:.12e}", side.gap.primal()))?;
        line("dual value", |side| format!("{:.12e}", side.gap.dual()))?;
        line("relative gap", |side| format!("{:.1e}", side.gap.relative()))?;
        line("bias", |side| format!("{:.7}", side.bias))?;
        line("support vectors", |side| side.coefficients.iter().filter(|&&beta| beta != 0.0).count().to_string())?;
        line("iterations", |side| side.iterations.to_string())?;
        line("time", |side| format!("{:.2} ms", 1e3 * side.time.as_secs_f64()))?;
        write!(f, "\n{:<36}{:>10}{:>12}", "the primal's model, the dual's α", "residual", "at most")?;
        self.checks().into_iter().try_for_each(|(name, value, limit)| {
            write!(f, "\n{name:<36}{value:>10.1e}{limit:>12.1e}{:>10}", if value <= limit { "holds" } else { "FAILS" })
        })
    }
}

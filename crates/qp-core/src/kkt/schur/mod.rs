//! The Newton system of a problem with semidefinite cones. A cone of order n has a dense W of order n(n + 1)/2, which is
//! never formed. Its variables s are eliminated, in whichever [`Form`] leaves fewer unknowns u:
//!
//! ```text
//! an image    rows say that s = s₀ + Cu, for variables u        H + CᵀW C
//! a kernel    s has the entries Cᵀ in the rows u                −diag(dz) − CᵀW⁻¹C
//! ```
//!
//! Each column of C is a sparse symmetric matrix, and `matrices` forms these Schur complements from them. Another back
//! end factors what is left. To that one the rows of a kernel are variables with a negative diagonal.

mod conjugate;
mod forms;
mod matrices;
mod operator;
mod pattern;
mod reduction;

use std::sync::Mutex;

use conjugate::{Directions, Preconditioned};
use faer::Par;
use forms::Form;
use matrices::Room;
use operator::{Kind, Operator};
use reduction::{Alias, Part, Reduction};

use super::panel::PRODUCT_SPEEDUP;
use super::{Factored, NewtonSystem, abandon_solve, check_room, columns_of, dense_or_sparse, multiply_compressed};
use crate::cone::Basis;
use crate::error::Error;
use crate::linalg::Matrix;
use crate::linalg::symmetric::Square;
use crate::linalg::vector::{largest, sum, update};
use crate::problem::Qp;
use crate::settings::{Deadline, Settings};
use crate::threads::{Threads, each, share, take};

/// A solve keeps about this much for each entry of a semidefinite cone.
pub(crate) const BYTES_PER_MATRIX_ENTRY: u64 = 1600;
/// A direction takes about this many products of each cone's matrices, with its measuring and its correction.
const PRODUCTS_PER_SOLVE: f64 = 20.0;
/// Each thread takes about this many shares of the columns, so that none is left waiting long.
const SHARES: usize = 4;
/// The diagonal of an entry that stays an unknown. Its weight is in the Schur complement, and this gives only the sign.
const TRACE: f64 = 1e-30;

/// A solution of the reduced system is improved until its error has this share of its energy.
const ACCURACY: f64 = 1e-8;

type Apply = fn(&Operator, &[f64], &mut [f64], &mut [Square; 3], Par);

pub(super) struct Schur {
    hessian: Matrix<'static>,
    jacobian: Matrix<'static>,
    reduction: Reduction,
    /// What is left, with the Schur complements in its H.
    reduced: Qp<'static>,
    system: Box<dyn NewtonSystem>,
    /// For each cone, the W or the W⁻¹ of its form.
    operators: Vec<Operator>,
    /// The diagonal of each alias, with its curvature.
    alias_weights: Vec<f64>,
    /// The reduced system's diagonal, and what has been learnt of its factor's errors.
    diagonal: Vec<f64>,
    directions: Directions,
    /// A vector of the reduced system, and one with an entry for each variable.
    vector: Vec<f64>,
    images: Vec<f64>,
    /// One for each thread.
    rooms: Vec<Room>,
    work: (Vec<f64>, [Square; 3]),
    threads: Threads,
    settings: Settings,
    deadline: Deadline,
    /// What takes over at the next factorisation, if new values have changed what is eliminated. The factor serves till then.
    successor: Option<Box<Self>>,
}

impl Schur {
    pub fn new(qp: &Qp<'_>, settings: &Settings, deadline: &Deadline) -> Result<Self, Error> {
        let entries: usize = qp.layout.cones.iter().filter(|cone| cone.is_semidefinite()).map(|c| c.span.len()).sum();
        check_room::<f64>((BYTES_PER_MATRIX_ENTRY / 8) as f64 * entries as f64, settings)?;
        let [hessian, jacobian] = qp.compressed()?;
        let reduction = Reduction::new(qp, &hessian, &jacobian);
        let reduced = pattern::reduced_problem(&reduction, settings)?;
        let system = dense_or_sparse(&reduced, reduction.is_weightless.clone(), settings, deadline)?;
        let threads = Threads::for_factor(settings.threads, reduction.multiplications().iter().sum());
        Ok(Self {
            operators: vec![Operator::default(); reduction.parts.len()],
            alias_weights: vec![0.0; reduction.aliases.len()],
            diagonal: vec![0.0; reduced.lower.len()],
            directions: Directions::default(),
            vector: vec![0.0; reduced.lower.len()],
            images: vec![0.0; qp.variable_count()],
            rooms: vec![Room::default(); threads.count()],
            work: Default::default(),
            settings: settings.clone(),
            deadline: deadline.clone(),
            successor: None,
            hessian,
            jacobian,
            reduction,
            reduced,
            system,
            threads,
        })
    }

    /// Sets each cone's operator. An alias lends its weight to the entry that it stands for. A congruence has no room for
    /// its regularisation, which would leave a residual larger than the least eigenvalues.
    fn set_operators(&mut self, basis: &Basis, dx: &[f64]) -> bool {
        let Self { reduction, operators, alias_weights, images: diagonal, work: (_, squares), .. } = self;
        diagonal.copy_from_slice(dx);
        for (alias, weight) in reduction.aliases.iter().zip(alias_weights) {
            *weight = alias.curvature + if basis.congruences.is_empty() { dx[alias.variable] } else { 0.0 };
            diagonal[alias.entry] += *weight * alias.ratio * alias.ratio;
        }
        self.threads.run(|par| {
            reduction.parts.iter().zip(operators).all(|(part, operator)| match basis.congruences.get(part.cone) {
                Some(congruence) => {
                    let scale = dx[part.span.start] / basis.weights[part.span.start];
                    operator.set_congruence(part, congruence, scale, squares, part.share(par))
                }
                None => operator.set_diagonal(part.form, &diagonal[part.span.clone()]),
            })
        })
    }

    /// Writes the reduced H, by ranges of columns that the threads take in turn.
    fn assemble(&mut self) {
        let Self { reduction, reduced, operators, rooms, deadline, .. } = self;
        let count = if rooms.len() > 1 { SHARES * rooms.len() } else { 1 };
        let shares = Mutex::new(pattern::loaded(&mut reduced.quadratic, &reduction.hessian).split(count).into_iter());
        self.threads.run(|_| {
            each(rooms, |room| {
                while let Some(mut columns) = take(&shares, Iterator::next) {
                    for (Part { matrices, form, .. }, operator) in reduction.parts.iter().zip(&*operators) {
                        matrices.add_complement(operator, form.sign(), &mut columns, room, deadline);
                    }
                }
            });
        });
    }

    /// Moves what is known of each alias to the right-hand side, and each cone's to that of the reduced system.
    fn eliminate(&mut self, rhs: &mut [f64], par: Par) {
        let Self { reduction, operators, vector, images, work: (known, squares), .. } = self;
        let (n, (starts, rows, values)) = (images.len(), columns_of(&self.jacobian));
        for (&Alias { variable, entry, row, coefficient, ratio, .. }, weight) in
            reduction.aliases.iter().zip(&self.alias_weights)
        {
            let offset = rhs[n + row] / coefficient;
            rhs[entry] += ratio * (rhs[variable] - weight * offset);
            let others = (starts[variable]..starts[variable + 1]).filter(|&at| rows[at] != row);
            others.for_each(|at| rhs[n + rows[at]] -= values[at] * offset);
        }
        vector.iter_mut().zip(&reduction.unknowns).for_each(|(out, &k)| *out = rhs[k]);
        reduction.kept_entries.iter().for_each(|&number| vector[number] = 0.0);
        for (part, operator) in reduction.parts.iter().zip(&*operators) {
            let (of_variables, of_rows) = rhs.split_at_mut(n);
            let (own, image) = (&mut of_variables[part.span.clone()], &mut images[part.span.clone()]);
            known.clear();
            if part.form == Form::Image {
                known.resize(image.len(), 0.0);
                part.ties.iter().for_each(|tie| known[tie.entry] = of_rows[tie.row] / tie.coefficient);
            } else {
                known.extend_from_slice(own);
                // The operator gives a fixed entry the others' curvature, and this takes its effect back.
                if let Kind::Spectral(curvature) = operator.kind {
                    part.ties.iter().for_each(|tie| known[tie.entry] += curvature * of_rows[tie.row] / tie.coefficient);
                }
                own.fill(0.0);
            }
            if largest(known) > 0.0 {
                operator.apply(known, image, squares, part.share(par));
                update(own, [image], |own, [image]| own - image);
            }
            part.matrices.add_inner_products(1.0, own, vector);
        }
    }

    /// Sets `out` to the reduced system times u, and each cone's image to its operator times Cu.
    fn multiply_reduced(&mut self, u: &[f64], out: &mut [f64], apply: Apply, par: Par) {
        let Self { reduction, operators, images, work: (combination, squares), .. } = self;
        reduction.multiply(&self.diagonal, u, out);
        for (part, operator) in reduction.parts.iter().zip(&*operators) {
            let image = &mut images[part.span.clone()];
            part.matrices.set_combination(u, combination);
            apply(operator, combination, image, squares, part.share(par));
            part.matrices.add_inner_products(part.form.sign(), image, out);
        }
    }

    /// Solves the reduced system, and leaves the images of its solution.
    fn solve_reduced(&mut self, par: Par) {
        let (rhs, mut solution) = (self.vector.clone(), std::mem::take(&mut self.vector));
        let mut residual = vec![0.0; rhs.len()];
        self.system.solve(&mut solution);
        self.multiply_reduced(&solution, &mut residual, Operator::apply, par);
        if self.operators.iter().all(|operator| operator.kind != Kind::Diagonal) {
            update(&mut residual, [&rhs], |image, [rhs]| rhs - image);
            let goal = ACCURACY * sum([&rhs, &solution], |[rhs, entry]| rhs * entry).abs();
            let mut directions = std::mem::take(&mut self.directions);
            if directions.improve(&mut (&mut *self, par), &mut solution, &mut residual, goal) {
                self.multiply_reduced(&solution, &mut residual, Operator::apply_accurately, par);
            }
            self.directions = directions;
        }
        self.vector = solution;
    }

    /// Finds the eliminated unknowns from the reduced system's, and from their images.
    fn substitute(&mut self, rhs: &mut [f64]) {
        let Self { reduction, vector, images, work: (combination, _), .. } = self;
        let (n, (starts, rows, values)) = (images.len(), columns_of(&self.jacobian));
        for part in &reduction.parts {
            let image = &images[part.span.clone()];
            part.matrices.set_combination(vector, combination);
            let (own, of_rows) = rhs[part.span.start..].split_at_mut(n - part.span.start);
            if part.form == Form::Kernel {
                update(&mut own[..image.len()], [image], |own, [image]| -own - image);
                continue;
            }
            for tie in &part.ties {
                let (k, inverse) = (tie.entry, tie.coefficient.recip());
                (own[k], of_rows[tie.row]) =
                    (of_rows[tie.row] * inverse + combination[k], (own[k] - image[k]) * inverse);
            }
        }
        vector.iter().zip(&reduction.unknowns).for_each(|(&value, &k)| rhs[k] = value);
        for (&Alias { variable, entry, row, coefficient, ratio, .. }, weight) in
            reduction.aliases.iter().zip(&self.alias_weights)
        {
            let value = rhs[n + row] / coefficient + ratio * rhs[entry];
            let others = (starts[variable]..starts[variable + 1]).filter(|&at| rows[at] != row);
            let pull: f64 = others.map(|at| values[at] * rhs[n + rows[at]]).sum();
            (rhs[variable], rhs[n + row]) = (value, (rhs[variable] - weight * value - pull) / coefficient);
        }
    }
}

impl Preconditioned for (&mut Schur, Par) {
    fn multiply(&mut self, vector: &[f64], out: &mut [f64]) {
        if self.0.deadline.stops(self.0.reduction.multiplications()[1] as usize) {
            return abandon_solve(out);
        }
        self.0.multiply_reduced(vector, out, Operator::apply_accurately, self.1);
    }

    fn precondition(&mut self, vector: &mut [f64]) {
        self.0.system.solve(vector);
    }
}

impl Part {
    /// `par` if this cone's products are worth sharing.
    fn share(&self, par: Par) -> Par {
        share(par, self.matrices.order().saturating_pow(3))
    }
}

impl NewtonSystem for Schur {
    fn factor(&mut self, dx: &[f64], dz: &[f64]) -> Factored {
        self.factor_in(&Basis::default(), dx, dz)
    }

    fn factor_in(&mut self, basis: &Basis, dx: &[f64], dz: &[f64]) -> Factored {
        if let Some(successor) = self.successor.take() {
            *self = *successor;
        }
        if !self.set_operators(basis, dx) {
            return Factored::Failed;
        }
        self.assemble();
        if self.deadline.was_seen() || self.system.reload(&self.reduced).is_err() {
            return Factored::Failed;
        }
        let (n, variables) = (dx.len(), self.reduced.variable_count());
        for (number, (out, &k)) in self.vector.iter_mut().zip(&self.reduction.unknowns).enumerate() {
            *out = k.checked_sub(n).map_or_else(|| dx[k], |i| if number < variables { -dz[i] } else { dz[i] });
        }
        self.reduction.kept_entries.iter().for_each(|&number| self.vector[number] *= TRACE);
        self.diagonal.copy_from_slice(&self.vector);
        update(&mut self.diagonal[variables..], [], |dz, []| -dz);
        self.directions.clear();
        let (dx, dz) = self.vector.split_at(variables);
        self.system.factor(dx, dz)
    }

    fn solve(&mut self, rhs: &mut [f64]) {
        if self.deadline.stops(self.reduction.multiplications()[1] as usize) {
            return abandon_solve(rhs);
        }
        let threads = std::mem::replace(&mut self.threads, Threads::new(1));
        threads.run(|par| {
            self.eliminate(rhs, par);
            self.solve_reduced(par);
        });
        self.threads = threads;
        self.substitute(rhs);
    }

    fn multiply(&mut self, x: &[f64], y: &[f64], hx: &mut [f64], jx: &mut [f64], jty: &mut [f64]) {
        multiply_compressed([&self.hessian, &self.jacobian], [x, y], [hx, jx, jty]);
    }

    fn solves_per_factor(&self) -> f64 {
        let [assembly, product] = self.reduction.multiplications();
        let solve = PRODUCT_SPEEDUP * self.reduced.stored_entries().unwrap_or(0) as f64;
        (assembly + self.system.solves_per_factor() * solve) / (solve + PRODUCTS_PER_SOLVE * product + 1.0)
    }

    fn prepare(&mut self, deadline: &Deadline) -> Result<(), Error> {
        self.deadline = deadline.clone();
        self.successor.iter_mut().try_for_each(|successor| successor.prepare(deadline))?;
        self.system.prepare(deadline)
    }

    fn reload(&mut self, qp: &Qp<'_>) -> Result<(), Error> {
        let [hessian, jacobian] = qp.compressed()?;
        let reduction = Reduction::new(qp, &hessian, &jacobian);
        if reduction.has_shape_of(&self.reduction) {
            self.reduced.rows.blocks[0].1 = reduction.rows();
            (self.reduction, self.successor) = (reduction, None);
        } else {
            self.successor = Some(Box::new(Self::new(qp, &self.settings, &self.deadline)?));
        }
        (self.hessian, self.jacobian) = (hessian, jacobian);
        Ok(())
    }
}

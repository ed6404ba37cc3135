//! What the elimination of the semidefinite cones takes out of the Newton system, and what it leaves.

use std::cmp::Reverse;
use std::ops::Range;

use super::forms::{Form, NONE, Ties};
use super::matrices::Matrices;
use crate::kkt::weightless;
use crate::linalg::Matrix;
use crate::linalg::vector::update;
use crate::problem::Qp;

type Triplet = (usize, usize, f64);

/// One semidefinite cone.
pub(super) struct Part {
    /// Its number among all cones, and its variables.
    pub cone: usize,
    pub span: Range<usize>,
    pub form: Form,
    /// The multiple of the identity that its aliases add to W.
    pub curvature: f64,
    /// Those that are eliminated with the entries of an image. For a kernel, those that fix an entry.
    pub ties: Vec<Tie>,
    /// The columns of C.
    pub matrices: Matrices,
}

/// An entry, counted within its cone, with its row and its coefficient there.
pub(super) struct Tie {
    pub entry: usize,
    pub row: usize,
    pub coefficient: f64,
}

/// A variable that is eliminated with an entry of a kernel, and with the row between them.
pub(super) struct Alias {
    pub variable: usize,
    pub entry: usize,
    pub row: usize,
    /// The variable's coefficient in that row, its change for each unit of the entry's, and its diagonal entry of H.
    pub coefficient: f64,
    pub ratio: f64,
    pub curvature: f64,
}

pub(super) struct Reduction {
    pub parts: Vec<Part>,
    pub aliases: Vec<Alias>,
    /// The variables and rows that are left, numbered together. The first so many are the reduced system's variables.
    pub unknowns: Vec<usize>,
    pub variables: usize,
    /// The places among those of the images' entries that are not tied.
    pub kept_entries: Vec<usize>,
    /// For each unknown, whether it has no weight of its own. For a row, that means an equality.
    pub is_weightless: Vec<bool>,
    /// The lower triangle of the reduced H without the Schur complements, and the reduced J.
    pub hessian: Vec<Triplet>,
    jacobian: Vec<Triplet>,
}

impl Reduction {
    pub fn new(qp: &Qp<'_>, hessian: &Matrix<'_>, jacobian: &Matrix<'_>) -> Self {
        let (n, size, mut ties) = (qp.variable_count(), qp.lower.len(), Ties::new(qp, hessian, jacobian));
        let (mut parts, mut aliases, mut is_left) = (Vec::new(), Vec::new(), vec![true; size]);
        // Each cone's C, as an unknown, an entry and a value.
        let (mut triplets, mut seen) = (vec![Vec::new(); qp.layout.cones.len()], vec![NONE; size - n]);
        for (cone, block) in qp.layout.cones.iter().enumerate().filter(|(_, block)| block.is_semidefinite()) {
            let (form, curvature) = ties.choose(cone, block.span.clone(), &mut seen);
            let mut own_ties = Vec::new();
            for (k, entry) in block.span.clone().enumerate() {
                is_left[entry] = false;
                match (form, ties.tie(entry), ties.aliases[entry]) {
                    (Form::Image, Some((row, coefficient)), _) => {
                        is_left[n + row] = false;
                        own_ties.push(Tie { entry: k, row, coefficient });
                    }
                    (Form::Image, None, _) => {
                        is_left[entry] = true;
                        triplets[cone].push((entry, k, 1.0));
                    }
                    (Form::Kernel, tie, (variable, coefficient)) => {
                        triplets[cone].extend(ties.kernel_column(entry).map(|(i, a)| (n + i, k, a)));
                        if let Some((row, _)) = tie.filter(|_| variable != NONE) {
                            (is_left[variable], is_left[n + row]) = (false, false);
                            let (ratio, curvature) = (ties.ratio(entry), ties.curvatures[variable]);
                            aliases.push(Alias { variable, entry, row, coefficient, ratio, curvature });
                        } else if let Some((row, coefficient)) = tie.filter(|_| ties.is_fixed(entry)) {
                            own_ties.push(Tie { entry: k, row, coefficient });
                        }
                    }
                }
            }
            let (span, matrices) = (block.span.clone(), Matrices::default());
            parts.push(Part { cone, span, form, curvature, ties: own_ties, matrices });
        }
        jacobian.visit_stored(|i, j, a| {
            // A variable that is left can be in a row that is not only if that row belongs to an image.
            if is_left[j] && !is_left[n + i] {
                let (entry, cone) = (ties.entries[i], ties.owners[ties.entries[i]]);
                triplets[cone].push((j, entry - qp.layout.cones[cone].span.start, -a / ties.column(entry).1[0]));
            }
        });

        let (mut loads, is_weightless) = (vec![0_usize; size], weightless(qp));
        triplets.iter().flatten().for_each(|&(k, ..)| loads[k] += 1);
        // A pivot is sound once those with a weight have gone before it. In a Schur complement the dense matrices come
        // first, since each column is formed only against the later ones.
        let rank = |k: usize| match loads[k] {
            0 if k >= n => 3,
            0 if is_weightless[k] => 2,
            0 => 0,
            _ => 1,
        };
        let mut unknowns = Vec::from_iter((0..size).filter(|&k| is_left[k]));
        unknowns.sort_by_key(|&k| (rank(k), Reverse(loads[k])));
        let (variables, mut numbers) = (unknowns.partition_point(|&k| rank(k) < 3), vec![NONE; size]);
        unknowns.iter().enumerate().for_each(|(number, &k)| numbers[k] = number);
        for part in &mut parts {
            let own = &mut triplets[part.cone];
            own.iter_mut().for_each(|(k, ..)| *k = numbers[*k]);
            part.matrices = Matrices::new(part.span.len(), own);
        }

        let (mut lower, mut rows) = (Vec::new(), Vec::new());
        let mut keep = |a: usize, b: usize, value: f64| match (numbers[a].max(numbers[b]), numbers[a].min(numbers[b])) {
            (NONE, _) => {}
            (i, j) if i < variables => lower.push((i, j, value)),
            (i, j) => rows.push((i - variables, j, value)),
        };
        hessian.visit_stored(&mut keep);
        jacobian.visit_stored(|i, j, a| keep(n + i, j, a));
        lower.sort_by_key(|&(i, j, _)| (j, i));
        Self {
            kept_entries: (0..n).filter(|&j| is_left[j] && ties.owners[j] != NONE).map(|j| numbers[j]).collect(),
            is_weightless: unknowns.iter().map(|&k| is_weightless[k] && loads[k] == 0).collect(),
            hessian: lower,
            jacobian: rows,
            parts,
            aliases,
            unknowns,
            variables,
        }
    }

    /// The reduced J.
    pub fn rows(&self) -> Matrix<'static> {
        Matrix::compress(self.unknowns.len() - self.variables, self.variables, self.jacobian.clone())
    }

    /// Sets `out` to the reduced system times `vector`, without the Schur complements.
    pub fn multiply(&self, diagonal: &[f64], vector: &[f64], out: &mut [f64]) {
        update(out, [diagonal, vector], |_, [diagonal, entry]| diagonal * entry);
        let rows = self.jacobian.iter().map(|&(i, j, a)| (self.variables + i, j, a));
        for (i, j, a) in self.hessian.iter().copied().chain(rows) {
            out[i] += a * vector[j];
            out[j] += if i == j { 0.0 } else { a * vector[i] };
        }
    }

    /// Whether both leave the same pattern, if their problems have.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        let is_same = |(own, other): (&Part, &Part)| own.form == other.form;
        (&self.unknowns, self.variables) == (&other.unknowns, other.variables)
            && self.parts.iter().zip(&other.parts).all(is_same)
    }

    /// The multiplications that form the Schur complements, and those in one product of each cone's matrices.
    pub fn multiplications(&self) -> [f64; 2] {
        let product = |part: &Part| (part.matrices.order() as f64).powi(3);
        [self.parts.iter().map(|part| part.matrices.multiplications).sum(), self.parts.iter().map(product).sum()]
    }
}

//! Copies of a matrix, or of some of its rows and columns.

use faer::Mat;

use super::{Matrix, Operator};

/// Some of the numbers below a bound, in rising order.
#[derive(Clone, Debug)]
pub(crate) struct Selection {
    pub kept: Vec<usize>,
    /// For each number up to the bound itself, how many kept ones lie below it.
    below: Vec<usize>,
}

impl Selection {
    pub fn new(keeps: impl ExactSizeIterator<Item = bool>) -> Self {
        let (mut kept, mut below) = (vec![0; keeps.len()], vec![0; keeps.len() + 1]);
        let mut count = 0;
        for (k, keeps) in keeps.enumerate() {
            kept[count] = k;
            count += usize::from(keeps);
            below[k + 1] = count;
        }
        kept.truncate(count);
        Self { kept, below }
    }

    /// Where a number comes among the kept ones.
    #[inline]
    pub fn place(&self, k: usize) -> Option<usize> {
        (self.below[k] < self.below[k + 1]).then_some(self.below[k])
    }
}

impl Matrix<'_> {
    /// A copy that borrows nothing. A structure becomes sparse.
    pub(crate) fn to_static(&self) -> Matrix<'static> {
        let (height, width) = self.shape();
        let mut copy = if let Some((starts, rows, values)) = self.as_sparse() {
            Matrix::sparse(height, starts.to_vec(), rows.to_vec(), values.to_vec())
        } else if let Some(dense) = self.as_dense() {
            dense.to_owned().into()
        } else {
            let mut entries = Vec::new();
            self.visit_stored(|i, j, value| entries.extend((value != 0.0).then_some((i, j, value))));
            Matrix::compress(height, width, entries)
        };
        copy.part = self.part;
        copy
    }

    /// A copy that borrows nothing, and stores both triangles of a symmetric matrix.
    pub(crate) fn to_whole(&self) -> Matrix<'static> {
        if !self.is_mirrored() {
            return self.to_static();
        }
        let mut entries = Vec::new();
        self.visit(|i, j, value| entries.push((i, j, value)));
        Matrix::compress(self.shape.0, self.shape.1, entries)
    }

    /// These rows and columns of a matrix that [`to_static`](Self::to_static) has made. A triangle stays a triangle.
    pub(crate) fn select(&self, rows: &Selection, columns: &Selection) -> Matrix<'static> {
        let (height, width) = (rows.kept.len(), columns.kept.len());
        let Some((starts, indices, values)) = self.as_sparse() else {
            let dense = self.as_dense().expect("a copy is sparse or dense");
            return Mat::from_fn(height, width, |i, j| dense[(rows.kept[i], columns.kept[j])]).into();
        };
        let most = columns.kept.iter().map(|&j| starts[j + 1] - starts[j]).sum();
        let (mut new_starts, mut new_rows, mut new_values) = (vec![0; width + 1], vec![0; most], vec![0.0; most]);
        let mut count = 0;
        for (&j, end) in columns.kept.iter().zip(&mut new_starts[1..]) {
            let span = starts[j]..starts[j + 1];
            // Every entry is written and only the kept ones are counted, since a branch here could not be predicted.
            for (&i, &value) in indices[span.clone()].iter().zip(&values[span]) {
                (new_rows[count], new_values[count]) = (rows.below[i], value);
                count += rows.below[i + 1] - rows.below[i];
            }
            *end = count;
        }
        new_rows.truncate(count);
        new_values.truncate(count);
        let mut selected = Matrix::sparse(height, new_starts, new_rows, new_values);
        selected.part = self.part;
        selected
    }

    /// A matrix with the same pattern, whose entries are given by their places.
    pub(crate) fn with_entries(&self, entry: impl Fn(usize, usize) -> f64) -> Matrix<'static> {
        let (height, width) = self.shape();
        if self.as_dense().is_some() {
            return Mat::from_fn(height, width, entry).into();
        }
        let Some((starts, rows, _)) = self.as_sparse() else {
            let mut entries = Vec::new();
            self.visit(|i, j, _| entries.push((i, j, entry(i, j))));
            return Matrix::compress(height, width, entries);
        };
        let mut values = Vec::with_capacity(rows.len());
        for (j, span) in starts.windows(2).enumerate() {
            values
                .extend(rows[span[0]..span[1]].iter().map(|&i| if self.part.holds(i, j) { entry(i, j) } else { 0.0 }));
        }
        let mut matrix = Matrix::sparse(height, starts.to_vec(), rows.to_vec(), values);
        matrix.part = self.part;
        matrix
    }
}

//! From a LIBSVM model file to a [`Model`].

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::path::Path;

use super::coefficient_of;
use super::header::Header;
use crate::control::StopReason;
use crate::data::text::{self, quote};
use crate::data::{Features, Label, SparseBuilder, limits, parse_pair};
use crate::error::{InputError, Result};
use crate::gap::{Gap, Interval};
use crate::kernel::Kernel;
use crate::model::{Calibration, Machine, Model, Multiclass, Plane, Sides, Sigmoid, Source};
use crate::problem::{Margin, Task, Tube};
use crate::solve::Road;

impl Model {
    /// Reads a file that LIBSVM's `svm-train` wrote, as [`read_libsvm`](Self::read_libsvm) does.
    ///
    /// # Errors
    ///
    /// The file cannot be opened, or as for [`read_libsvm`](Self::read_libsvm).
    pub fn open_libsvm(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_libsvm(limits::open(path.as_ref(), limits::MODEL_BYTES, "a model file")?)
    }

    /// Reads a model of LIBSVM, which then predicts as `svm-predict` does: with `-b 1` if it has probabilities, unless
    /// those are [taken off](Self::without_probabilities).
    ///
    /// Such a file holds no certificate and no C, ν or ε. So the model's [`stop`](Self::stop) is
    /// [`Imported`](StopReason::Imported), its gap is infinite, and the numbers of its [`task`](Self::task) are NaN. Its
    /// training rows are its support vectors.
    ///
    /// # Errors
    ///
    /// The file is damaged, with the line and the cause; or it is past the [`limits`].
    ///
    /// # Example
    ///
    /// ```
    /// let file = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 3\nlabel 7 4\nnr_sv 1 1\nSV\n\
    ///             0.5 1:4\n-0.5 1:2\n";
    /// let model = svm::Model::read_libsvm(file.as_bytes())?;
    /// assert_eq!(model.predict(&svm::Features::from_rows([[3.5]])?)?.label(0), 7.0);
    /// # Ok::<(), svm::Error>(())
    /// ```
    pub fn read_libsvm(source: impl Read) -> Result<Self> {
        let mut lines = Lines { text: text::open(source)?, bytes: Vec::new(), line: 0 };
        let mut header = Header::default();
        while header.end.is_none() {
            let Some((line, text)) = lines.next()? else {
                return Err(lines.fault("the file ends before the line SV".into()));
            };
            header.add(line, text)?;
        }
        let (task, kernel) = (task(&header)?, header.kernel()?);
        let classes = Classes::read(&header, task)?;
        let vectors = Vectors::read(&mut lines, &classes, &kernel)?;
        let (machines, sigmoids): (Vec<_>, Vec<_>) = classes
            .functions(&header)?
            .iter()
            .map(|function| function.machine(&classes, &vectors, &kernel))
            .collect::<Result<_>>()?;
        let source = Source {
            zero_based: vectors.zero_based,
            kernel_columns: (kernel == Kernel::Precomputed).then_some(vectors.serials),
            libsvm_order: Some(classes.places),
            ..Source::default()
        };
        let model = Self {
            task,
            kernel,
            tolerance: 0.0,
            rows: vectors.features.rows(),
            labels: task.labels(&classes.labels),
            label_name: None,
            feature_names: None,
            encoder: None,
            scaler: None,
            source,
            vectors: Features::from_row(Vec::new()),
            machines,
            calibration: sigmoids.into_iter().collect::<Option<_>>().map(Calibration::Sigmoids),
        };
        model.with_vectors_from(&vectors.features)
    }
}

fn task(header: &Header) -> Result<Task> {
    Ok(match &*header.word("svm_type")? {
        "c_svc" => Margin::Soft(f64::NAN).into(),
        "nu_svc" => Margin::Nu(f64::NAN).into(),
        "one_class" => Task::OneClass { nu: f64::NAN },
        "epsilon_svr" => Tube::new(f64::NAN, f64::NAN).into(),
        "nu_svr" => Tube::with_nu(f64::NAN, f64::NAN).into(),
        other => return Err(header.fault("svm_type", format!("LIBSVM has no svm_type {}", quote(other)))),
    })
}

/// The lines that are not blank.
struct Lines<R> {
    text: R,
    bytes: Vec<u8>,
    line: usize,
}

impl<R: BufRead> Lines<R> {
    fn next(&mut self) -> Result<Option<(usize, &str)>> {
        self.bytes.clear();
        while self.bytes.trim_ascii().is_empty() {
            self.bytes.clear();
            if self.text.read_until(b'\n', &mut self.bytes).map_err(text::fault)? == 0 {
                return Ok(None);
            }
            self.line += 1;
        }
        let text = str::from_utf8(&self.bytes).map_err(|_| self.fault("it is not UTF-8 text".into()))?;
        Ok(Some((self.line, text)))
    }

    fn fault(&self, cause: String) -> InputError {
        InputError::Line { line: self.line.max(1), cause }
    }
}

struct Classes {
    /// In rising order.
    labels: Vec<Label>,
    /// Each one's place in the file. A file without classes has none.
    places: Vec<usize>,
    /// Where the support vectors of each of the file's classes start, and where the last one's end.
    starts: Vec<usize>,
}

impl Classes {
    fn read(header: &Header, task: Task) -> Result<Self> {
        let (count, total) = (header.counts("nr_class", 1)?[0] as usize, header.counts("total_sv", 1)?[0] as usize);
        if !matches!(task, Task::Classification(_)) {
            return match count {
                2 => Ok(Self { labels: Vec::new(), places: Vec::new(), starts: vec![0, total] }),
                _ => Err(header.fault("nr_class", "nr_class should be 2 for this svm_type")),
            };
        } else if !(2..=limits::CLASSES).contains(&count) {
            return Err(header.fault("nr_class", format!("a classifier has from 2 to {} classes", limits::CLASSES)));
        }
        let sorted = BTreeMap::from_iter(header.numbers("label", count)?.into_iter().map(Label::Number).zip(0..));
        let mut starts = vec![0];
        header.counts("nr_sv", count)?.iter().for_each(|&size| starts.push(starts[starts.len() - 1] + size as usize));
        if sorted.len() < count {
            Err(header.fault("label", "a label is there twice"))
        } else if starts[count] != total {
            Err(header.fault("nr_sv", format!("nr_sv adds up to {}, and total_sv is {total}", starts[count])))
        } else {
            let (labels, places) = sorted.into_iter().unzip();
            Ok(Self { labels, places, starts })
        }
    }

    /// In the order of a model's machines.
    fn functions(&self, header: &Header) -> Result<Vec<Function>> {
        let count = self.places.len();
        let size = (count * count.saturating_sub(1) / 2).max(1);
        let rho = header.numbers("rho", size)?;
        let has_sigmoids = count > 0 && (header.has("probA") || header.has("probB"));
        let [a, b] = ["probA", "probB"].map(|key| has_sigmoids.then(|| header.numbers(key, size)).transpose());
        let sigmoids = a?.zip(b?);
        let function = |sides: Option<Sides>| {
            let pair = sides.and_then(|sides| Some([self.places[sides.negative()?], self.places[sides.positive()]]));
            let Some([low, high]) = pair else {
                return Function { sides, pair, sign: 1.0, rho: rho[0], sigmoid: None };
            };
            let (i, j, sign) = if high < low { (high, low, 1.0) } else { (low, high, -1.0) };
            let k = i * count - i * (i + 1) / 2 + (j - i - 1);
            let sigmoid = sigmoids.as_ref().map(|(a, b)| Sigmoid { slope: -a[k], intercept: -sign * b[k] });
            Function { sides, pair: Some([i, j]), sign, rho: rho[k], sigmoid }
        };
        Ok(Multiclass::OneAgainstOne.sides(count).map(function).collect())
    }
}

/// What the header says of one machine.
struct Function {
    sides: Option<Sides>,
    /// Its classes' places in the file, in rising order.
    pair: Option<[usize; 2]>,
    /// The machine's decision value over LIBSVM's.
    sign: f64,
    rho: f64,
    sigmoid: Option<Sigmoid>,
}

impl Function {
    fn machine(&self, classes: &Classes, vectors: &Vectors, kernel: &Kernel) -> Result<(Machine, Option<Sigmoid>)> {
        let parts = self.pair.map_or(vec![(0, 1)], |[i, j]| vec![(i, j), (j, i)]);
        let terms = parts.into_iter().flat_map(|(class, against)| {
            let coefficient = move |row| vectors.coefficients[row * vectors.width + coefficient_of(class, against)];
            (classes.starts[class]..classes.starts[class + 1]).map(move |row| (row, self.sign * coefficient(row)))
        });
        let (support, coefficients): (Vec<_>, Vec<_>) = terms.filter(|term| term.1 != 0.0).unzip();
        let (bias, features) = (-self.sign * self.rho, &vectors.features);
        let plane = (*kernel == Kernel::Linear).then(|| {
            let mut w = BTreeMap::<usize, f64>::new();
            for (&row, beta) in support.iter().zip(&coefficients) {
                features.row(row).entries().for_each(|(j, value)| *w.entry(j).or_default() += beta * value);
            }
            let weights = Features::from_sparse_rows(features.columns(), [w]);
            weights.map(|weights| Plane::new(weights, bias, &[])).map_err(|_| InputError::Overflow)
        });
        let machine = Machine {
            classes: self.sides,
            support,
            coefficients,
            net_coefficients: None,
            unlisted: None,
            plane: plane.transpose()?,
            bias_interval: Interval::new(bias, bias),
            c: None,
            epsilon: None,
            gap: Gap::new(f64::INFINITY, f64::INFINITY),
            stop: Some(StopReason::Imported),
            road: Road::Decomposition,
            iterations: 0,
        };
        Ok((machine, self.sigmoid))
    }
}

/// The lines below the header.
struct Vectors {
    /// So many for each support vector.
    coefficients: Vec<f64>,
    width: usize,
    features: Features,
    zero_based: bool,
    /// Each one's column of a precomputed kernel.
    serials: Vec<usize>,
}

impl Vectors {
    fn read(lines: &mut Lines<impl BufRead>, classes: &Classes, kernel: &Kernel) -> Result<Self> {
        let (width, total) = (classes.places.len().max(2) - 1, classes.starts[classes.starts.len() - 1]);
        let (mut coefficients, mut serials, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        let (mut builder, mut zero_based) = (SparseBuilder::new(), false);
        for row in 0..total {
            let Some((line, text)) = lines.next()? else {
                return Err(lines.fault(format!("the file ends after {row} of its {total} support vectors")));
            };
            let fault = |cause| InputError::Line { line, cause };
            // LIBSVM puts a blank and a line end after the last number, so a cut in that number shows.
            if !text.ends_with(char::is_whitespace) {
                return Err(fault("the file ends amid this line".into()));
            }
            let mut words = text.split_whitespace();
            coefficients.try_reserve(width)?;
            for k in 1..=width {
                let word = words.next().unwrap_or_default();
                let refuse = || fault(format!("expected coefficient {k} of {width}, found {}", quote(word)));
                coefficients.push(word.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(refuse)?);
            }
            entries.clear();
            for word in words {
                entries.try_reserve(1)?;
                entries.push(parse_pair(word).map_err(fault)?);
            }
            if *kernel == Kernel::Precomputed {
                let is_serial =
                    |serial: f64| (1.0..=limits::FEATURES as f64).contains(&serial) && serial.fract() == 0.0;
                serials.try_reserve(1)?;
                serials.push(match std::mem::take(&mut entries)[..] {
                    [(0, serial)] if is_serial(serial) => serial as usize - 1,
                    _ => return Err(fault("expected one pair 0:serial, with a serial from 1".into())),
                });
            } else if !zero_based && entries.iter().any(|entry| entry.0 == 0) {
                zero_based = true;
                builder.insert_first_column();
            }
            entries.iter_mut().for_each(|entry| entry.0 -= usize::from(!zero_based));
            builder.push(&mut entries, fault)?;
        }
        if lines.next()?.is_some() {
            return Err(lines.fault(format!("the file goes on after its {total} support vectors")));
        }
        let features = builder.finish(serials.iter().max().map_or(0, |last| last + 1))?;
        Ok(Self { coefficients, width, features, zero_based, serials })
    }
}

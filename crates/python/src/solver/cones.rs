//! The cones by their names in Python.

use pyo3::prelude::*;
use qp_core::Cone;

use crate::arrays::refusal;

/// Where a run of the entries of h − Gx lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Set {
    Zero,
    Nonnegative,
    Curved(Cone),
}

/// Makes a cone, with or without the α that follows its size.
#[derive(Clone, Copy)]
enum Make {
    Plain(Set),
    WithAlpha(fn(f64) -> Cone),
}

const NAMES: &[(&str, Make)] = &[
    ("zero", Make::Plain(Set::Zero)),
    ("nonnegative", Make::Plain(Set::Nonnegative)),
    ("second_order", Make::Plain(Set::Curved(Cone::SecondOrder))),
    ("rotated_second_order", Make::Plain(Set::Curved(Cone::RotatedSecondOrder))),
    ("exponential", Make::Plain(Set::Curved(Cone::Exponential))),
    ("dual_exponential", Make::Plain(Set::Curved(Cone::DualExponential))),
    ("power", Make::WithAlpha(Cone::Power)),
    ("dual_power", Make::WithAlpha(Cone::DualPower)),
    ("semidefinite", Make::Plain(Set::Curved(Cone::Semidefinite))),
];

impl Set {
    pub fn cone(self) -> Option<Cone> {
        if let Self::Curved(cone) = self { Some(cone) } else { None }
    }
}

/// Each cone of a list of `(name, rows)` and `(name, rows, alpha)`, which must cover so many `rows`.
pub fn read(list: &Bound<'_, PyAny>, rows: usize) -> PyResult<Vec<(Set, usize)>> {
    let items = list.try_iter().map_err(|_| refusal(format_args!("cones must be a list, not {list:?}")))?;
    let cones = items.enumerate().map(|(k, item)| read_one(k, &item?)).collect::<PyResult<Vec<_>>>()?;
    match cones.iter().fold(0_usize, |sum, cone| sum.saturating_add(cone.1)) {
        sum if sum == rows => Ok(cones),
        sum => Err(refusal(format_args!("the cones have {sum} rows in all, but G has {rows}"))),
    }
}

fn read_one(k: usize, item: &Bound<'_, PyAny>) -> PyResult<(Set, usize)> {
    let refuse = |cause: &str| refusal(format_args!("cones[{k}] is {item:?}, but {cause}"));
    let plain = item.extract::<(String, usize)>().map(|(name, size)| (name, size, None));
    let (name, size, alpha) = plain
        .or_else(|_| item.extract::<(String, usize, Option<f64>)>())
        .map_err(|_| refuse("should be a tuple of a name and a number of rows, as (\"second_order\", 3)"))?;
    match (NAMES.iter().find(|known| known.0 == name).map(|known| known.1), alpha) {
        (Some(Make::Plain(set)), None) => Ok((set, size)),
        (Some(Make::WithAlpha(cone)), Some(alpha)) => Ok((Set::Curved(cone(alpha)), size)),
        (Some(Make::Plain(_)), Some(_)) => Err(refuse("that cone takes no exponent")),
        (Some(Make::WithAlpha(_)), None) => Err(refuse("that cone takes its exponent after its number of rows")),
        (None, _) => Err(refuse(&format!("the names are {:?}", Vec::from_iter(NAMES.iter().map(|known| known.0))))),
    }
}

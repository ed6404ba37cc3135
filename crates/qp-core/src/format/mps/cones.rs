//! The cones of an MPS file: those of `CSECTION`, and the quadratic rows that are cones.
//!
//! A cone's members may have bounds and may lie anywhere, so each cone becomes rows of its own after the file's rows.

use crate::cone::Cone;
use crate::format::error::{Fault, excerpt};
use crate::format::model::Triplet;
use crate::format::number::finite_number;
use crate::function::Affine;

/// Values that lie in a cone.
pub(super) struct Membership {
    pub name: String,
    /// `None` is the cone that holds only zero.
    pub cone: Option<Cone>,
    pub entries: Vec<Affine>,
}

impl Membership {
    /// A cone with no members yet, from what follows `CSECTION`: a name, a number that only a power cone needs, and a type.
    pub fn open(header: &str) -> Result<Self, Fault> {
        const EXPECTED: Fault = Fault::Fields("a cone's name, a number and a type after CSECTION");
        let (rest, kind) = header.rsplit_once([' ', '\t']).ok_or(EXPECTED)?;
        let parts = rest.trim_ascii().rsplit_once([' ', '\t']);
        let exponent = || parts.ok_or(EXPECTED).and_then(|(_, number)| finite_number(number));
        let cone = match kind.to_ascii_uppercase().as_str() {
            "ZERO" => None,
            "QUAD" => Some(Cone::SecondOrder),
            "RQUAD" => Some(Cone::RotatedSecondOrder),
            "PEXP" => Some(Cone::Exponential),
            "DEXP" => Some(Cone::DualExponential),
            "PPOW" => Some(Cone::Power(exponent()?)),
            "DPOW" => Some(Cone::DualPower(exponent()?)),
            _ => return Err(Fault::ConeType(excerpt(kind), "QUAD, RQUAD, PEXP, DEXP, PPOW, DPOW or ZERO")),
        };
        let name = parts.filter(|_| exponent().is_ok()).map_or(rest, |(name, _)| name);
        Ok(Self { name: name.trim_ascii().to_owned(), cone, entries: Vec::new() })
    }

    /// What follows a cone's name in its header, if the format has that cone.
    pub fn parameter_and_type(cone: Cone) -> Option<(f64, &'static str)> {
        Some(match cone {
            Cone::SecondOrder => (0.0, "QUAD"),
            Cone::RotatedSecondOrder => (0.0, "RQUAD"),
            Cone::Exponential => (0.0, "PEXP"),
            Cone::DualExponential => (0.0, "DEXP"),
            Cone::Power(alpha) => (alpha, "PPOW"),
            Cone::DualPower(alpha) => (alpha, "DPOW"),
            Cone::Semidefinite => return None,
        })
    }

    pub fn add(&mut self, column: usize) {
        self.entries.push(multiple(1.0, column));
    }

    pub fn check(&self) -> Result<(), Fault> {
        match (self.cone, self.entries.len()) {
            (Some(Cone::Power(_) | Cone::DualPower(_)), size) if size != 3 => Err(Fault::GeneralPowerCone(size, 2)),
            (Some(cone), size) => Fault::check_cone(cone, size),
            (None, _) => Ok(()),
        }
    }
}

/// A quadratic row with no linear part, in one of the two forms that are cones:
///
/// ```text
/// Σ wⱼxⱼ² + c ≤ w t²       is   (√w |t|, √wⱼ xⱼ, √c)  in the second-order cone,
/// Σ wⱼxⱼ² + c ≤ 2w |uv|    is   (w |u|, |v|, √wⱼ xⱼ, √c)  in the rotated one.
/// ```
///
/// All w and c are positive. The bounds must fix the signs of t, u and v, since the row alone allows both.
pub(super) struct QuadraticCone {
    /// The one entry of Q that is no positive square.
    head: Triplet,
    tail: Vec<Affine>,
}

impl QuadraticCone {
    /// The form of lower ≤ ½xᵀQx ≤ upper, where `triangle` is Q's upper triangle, if it has one of the two.
    pub fn of(triangle: &[Triplet], (lower, upper): (f64, f64)) -> Option<Self> {
        let (sign, constant) = match (lower.is_finite(), upper.is_finite()) {
            (false, true) => (1.0, -upper),
            (true, false) => (-1.0, lower),
            _ => return None,
        };
        let mut entries = Vec::from_iter(triangle.iter().map(|&(i, j, value)| (i, j, 0.5 * sign * value)));
        entries.sort_by_key(|&(i, j, _)| (i, j));
        entries.dedup_by(|next, kept| ((next.0, next.1) == (kept.0, kept.1)).then(|| kept.2 += next.2).is_some());
        entries.retain(|&(_, _, weight)| weight != 0.0);
        let (squares, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(|&(i, j, w)| i == j && w > 0.0);
        let &[head] = &others[..] else { return None };
        if constant < 0.0 || squares.iter().any(|&(j, ..)| j == head.0 || j == head.1) {
            return None;
        }
        let tail = squares.into_iter().map(|(j, _, weight)| multiple(weight.sqrt(), j));
        Some(Self { head, tail: tail.chain((constant > 0.0).then(|| constant.sqrt().into())).collect() })
    }

    /// The cone, if the variables' bounds make the row one. The error is a column whose sign they leave open.
    pub fn within(self, name: &str, lower: &[f64], upper: &[f64]) -> Result<Option<Membership>, usize> {
        let (u, v, weight) = self.head;
        let sign = |j: usize| (lower[j] >= 0.0).then_some(1.0).or((upper[j] <= 0.0).then_some(-1.0)).ok_or(j);
        let (u_sign, v_sign) = (sign(u)?, sign(v)?);
        let (cone, mut entries) = match weight * u_sign * v_sign {
            product if product > 0.0 => return Ok(None),
            _ if u == v => (Cone::SecondOrder, vec![multiple(u_sign * weight.abs().sqrt(), u)]),
            _ => (Cone::RotatedSecondOrder, vec![multiple(u_sign * weight.abs(), u), multiple(v_sign, v)]),
        };
        entries.extend(self.tail);
        Ok(Some(Membership { name: name.to_owned(), cone: Some(cone), entries }))
    }
}

fn multiple(factor: f64, column: usize) -> Affine {
    Affine::from_indices([(column, factor)], 0.0)
}

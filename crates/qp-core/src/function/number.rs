//! The numbers of a formula. They wrap num-dual's, so that no type of that crate is part of this one's interface.

use std::cmp::Ordering;
use std::f64::consts::{LOG2_E, LOG10_E};
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use num_dual::{DualNum, HyperDual64};

/// A number inside a [`Formula`](super::Formula), which carries its own derivatives.
///
/// It has the arithmetic of `f64`, with a plain number on either side of an operator, and the functions below under
/// the same names. Comparisons are of the values alone.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Number(pub(super) HyperDual64);

macro_rules! functions {
    ($($name:ident: $meaning:literal),* $(,)?) => {$(
        #[doc = $meaning]
        #[must_use]
        pub fn $name(self) -> Self {
            Self(self.0.$name())
        }
    )*};
}

impl Number {
    /// The value without its derivatives. Whatever is computed from it counts as a constant.
    pub fn value(self) -> f64 {
        self.0.re
    }

    /// xⁿ.
    #[must_use]
    pub fn powi(self, n: i32) -> Self {
        if n == 2 { self * self } else { self.powf(n.into()) }
    }

    /// xᵖ.
    #[must_use]
    pub fn powf(self, p: f64) -> Self {
        // num-dual multiplies up from xᵖ⁻³, which at 0 gives NaN for every p below 3, and overflows early.
        let term = |factor: f64, p| if factor == 0.0 { 0.0 } else { factor * self.value().powf(p) };
        self.through(term(1.0, p), term(p, p - 1.0), term(p * (p - 1.0), p - 2.0))
    }

    /// The hyperbolic tangent.
    #[must_use]
    pub fn tanh(self) -> Self {
        // num-dual divides sinh by cosh, and both overflow.
        let (value, slope) = (self.value().tanh(), self.value().cosh().powi(-2));
        self.through(value, slope, -2.0 * value * slope)
    }

    /// The natural logarithm.
    #[must_use]
    pub fn ln(self) -> Self {
        self.logarithm(self.value().ln(), 1.0)
    }

    /// ln(1 + x), accurate near 0.
    #[must_use]
    pub fn ln_1p(self) -> Self {
        (self + 1.0).logarithm(self.value().ln_1p(), 1.0)
    }

    /// The logarithm to base 2.
    #[must_use]
    pub fn log2(self) -> Self {
        self.logarithm(self.value().log2(), LOG2_E)
    }

    /// The logarithm to base 10.
    #[must_use]
    pub fn log10(self) -> Self {
        self.logarithm(self.value().log10(), LOG10_E)
    }

    /// The chain rule, for a function with this value and these derivatives here.
    fn through(self, value: f64, slope: f64, bend: f64) -> Self {
        let HyperDual64 { eps1, eps2, eps1eps2, .. } = self.0;
        // An argument that is at rest feels no bend, not even the infinite one in (x² + y²)^1.5 at the origin.
        let bent = if eps1 == 0.0 || eps2 == 0.0 { 0.0 } else { bend * eps1 * eps2 };
        Self(HyperDual64::new(value, slope * eps1, slope * eps2, slope * eps1eps2 + bent))
    }

    /// `factor` · ln x, which has this value. Dividing by x first spares ln(1 + eᵗ) the square of eᵗ.
    fn logarithm(self, value: f64, factor: f64) -> Self {
        let HyperDual64 { re, eps1, eps2, eps1eps2, .. } = self.0;
        Self(HyperDual64::new(1.0, eps1 / re, eps2 / re, eps1eps2 / re)).through(value, factor, -factor)
    }

    /// |x|. It has no derivative at 0, so the rest of the formula must smooth it there, as |x|³ does.
    #[must_use]
    pub fn abs(self) -> Self {
        if self < 0.0 { -self } else { self }
    }

    /// 1/x.
    #[must_use]
    pub fn recip(self) -> Self {
        1.0 / self
    }

    functions! {
        sqrt: "The square root.",
        cbrt: "The cube root.",
        exp: "eˣ.",
        exp2: "2ˣ.",
        exp_m1: "eˣ − 1, accurate near 0.",
        sin: "The sine.",
        cos: "The cosine.",
        tan: "The tangent.",
        asin: "The inverse sine.",
        acos: "The inverse cosine.",
        atan: "The inverse tangent.",
        sinh: "The hyperbolic sine.",
        cosh: "The hyperbolic cosine.",
        asinh: "The inverse hyperbolic sine.",
        acosh: "The inverse hyperbolic cosine.",
        atanh: "The inverse hyperbolic tangent.",
    }
}

impl From<f64> for Number {
    /// A constant.
    fn from(value: f64) -> Self {
        Self(value.into())
    }
}

impl PartialEq<f64> for Number {
    fn eq(&self, other: &f64) -> bool {
        self.value() == *other
    }
}

impl PartialOrd<f64> for Number {
    fn partial_cmp(&self, other: &f64) -> Option<Ordering> {
        self.value().partial_cmp(other)
    }
}

impl Neg for Number {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl Neg for &Number {
    type Output = Number;

    fn neg(self) -> Number {
        -*self
    }
}

/// An operator between two types, each by value or by reference: iterators over slices yield references.
macro_rules! between {
    ($operator:ident::$method:ident, |$a:ident: $left:ty, $b:ident: $right:ty| $result:expr) => {
        between!(@one $operator::$method, $left, $right, |$a, $b| Number($result));
        between!(@one $operator::$method, $left, &$right, |a, b| a.$method(*b));
        between!(@one $operator::$method, &$left, $right, |a, b| (*a).$method(b));
        between!(@one $operator::$method, &$left, &$right, |a, b| (*a).$method(*b));
    };
    (@one $operator:ident::$method:ident, $left:ty, $right:ty, |$a:ident, $b:ident| $result:expr) => {
        impl $operator<$right> for $left {
            type Output = Number;

            fn $method(self, $b: $right) -> Number {
                let $a = self;
                $result
            }
        }
    };
}

macro_rules! operators {
    ($($operator:ident::$method:ident, $assign:ident::$assign_method:ident, $rule:path;)*) => {$(
        between!($operator::$method, |a: Number, b: Number| $rule(a.0, b.0));
        between!($operator::$method, |a: Number, b: f64| a.0.$method(b));
        between!($operator::$method, |a: f64, b: Number| $rule(HyperDual64::from(a), b.0));

        impl<R> $assign<R> for Number
        where
            Self: $operator<R, Output = Self>,
        {
            fn $assign_method(&mut self, other: R) {
                *self = (*self).$method(other);
            }
        }
    )*};
}

operators! {
    Add::add, AddAssign::add_assign, Add::add;
    Sub::sub, SubAssign::sub_assign, Sub::sub;
    Mul::mul, MulAssign::mul_assign, Mul::mul;
    Div::div, DivAssign::div_assign, quotient;
}

/// a/b, from a = (a/b) · b. num-dual squares b, which overflows in 1/(1 + eᵗ), and its 49/49 is not 1.
fn quotient(a: HyperDual64, b: HyperDual64) -> HyperDual64 {
    let re = a.re / b.re;
    let (eps1, eps2) = ((a.eps1 - re * b.eps1) / b.re, (a.eps2 - re * b.eps2) / b.re);
    HyperDual64::new(re, eps1, eps2, (a.eps1eps2 - eps1 * b.eps2 - eps2 * b.eps1 - re * b.eps1eps2) / b.re)
}

impl<R> Sum<R> for Number
where
    Self: Add<R, Output = Self>,
{
    fn sum<I: Iterator<Item = R>>(terms: I) -> Self {
        terms.fold(Self::from(0.0), Add::add)
    }
}

impl<R> Product<R> for Number
where
    Self: Mul<R, Output = Self>,
{
    fn product<I: Iterator<Item = R>>(factors: I) -> Self {
        factors.fold(Self::from(1.0), Mul::mul)
    }
}

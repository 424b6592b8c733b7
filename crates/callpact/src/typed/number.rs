//! Numbers into Rust's types, never wrapped and never rounded to another integer.

use std::fmt::{Display, LowerExp};
use std::str::FromStr;

use serde::de::Visitor;

use super::mismatch::TypeMismatch;
use super::reader::{TypedReader, WholeFloats};
use crate::check::{Code, show};
use crate::json::{Number, Value, token};

pub(super) trait Integer: TryFrom<u64> + TryFrom<i128> + FromStr + Display + Sized {
    const RANGE: (Self, Self);

    fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch>;
}

macro_rules! integers {
    ($($integer:ty: |$value:ident, $visitor:ident| $visit:expr;)*) => {$(
        impl Integer for $integer {
            const RANGE: (Self, Self) = (Self::MIN, Self::MAX);

            #[inline(always)]
            fn visit<'de, V: Visitor<'de>>(self, $visitor: V) -> Result<V::Value, TypeMismatch> {
                let $value = self;
                $visit
            }
        }
    )*};
    // As serde_json does, a visitor is given the widest type of the number's sign.
    ($($integer:ty),*) => { integers!($($integer: |value, visitor| match u64::try_from(i128::from(value)) {
        Ok(positive) => visitor.visit_u64(positive),
        Err(_) => visitor.visit_i64(i128::from(value) as i64),
    };)*); };
}

integers!(u8, u16, u32, u64, i8, i16, i32, i64);
integers! {
    u128: |value, visitor| visitor.visit_u128(value);
    i128: |value, visitor| visitor.visit_i128(value);
}

pub(super) trait Float: Copy + FromStr + LowerExp + Into<f64> {
    const BITS: u32;
    /// Every integer up to this one is exact.
    const EXACT: u64;
    /// So is every power of ten up to this one.
    const EXACT_POWER: usize;

    /// `digits` over ten to the power of `places`. With both exact, the one division rounds correctly.
    fn quotient(digits: u64, places: usize, negative: bool) -> Self;
}

const POWERS: [f64; 19] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18];

macro_rules! floats {
    ($($float:ty, $bits:literal, $power:literal;)*) => {$(
        impl Float for $float {
            const BITS: u32 = $bits;
            const EXACT: u64 = 1 << Self::MANTISSA_DIGITS;
            const EXACT_POWER: usize = $power;

            #[inline(always)]
            fn quotient(digits: u64, places: usize, negative: bool) -> Self {
                let magnitude = digits as i64 as Self / POWERS[places] as Self;
                if negative { -magnitude } else { magnitude }
            }
        }
    )*};
}

floats!(f32, 32, 10; f64, 64, 18;);

/// The nearest float, unless that is infinite, is zero for a number that is not, or is another integer.
pub(super) fn to_float<F: Float>(number: &Number) -> Option<F> {
    let float = number.as_str().parse::<F>().ok().filter(|&float| float.into().is_finite())?;
    let wide: f64 = float.into();
    let equals = |text: String| text.parse::<Number>().is_ok_and(|it| it == *number);
    let held = if number.is_integer() {
        // Either the float is that integer, or the integer is how the float is written, as `1e23` is.
        wide.abs() < F::EXACT as f64 || equals(format!("{float:e}")) || equals(format!("{wide:.0}"))
    } else {
        wide != 0.0
    };
    held.then_some(float)
}

pub(super) fn float_words<F: Float>() -> String {
    format!("a number that a {}-bit float can hold", F::BITS)
}

/// A number of at most 19 digits and no exponent.
struct Short {
    negative: bool,
    digits: u64,
    /// How many of the digits follow the point.
    places: usize,
    end: usize,
}

impl<'de> TypedReader<'de> {
    /// Adds the digits from `at` on to `sum`, which wraps if they are too many.
    #[inline(always)]
    fn digits(&self, mut at: usize, mut sum: u64) -> (usize, u64) {
        while let digit @ 0..10 = self.byte(at).wrapping_sub(b'0') {
            sum = sum.wrapping_mul(10).wrapping_add(u64::from(digit));
            at += 1;
        }
        (at, sum)
    }

    #[inline(always)]
    fn short(&self) -> Option<Short> {
        let negative = self.byte(self.at) == b'-';
        let start = self.at + usize::from(negative);
        let (point, whole) = self.digits(start, 0);
        let (end, digits) =
            if self.byte(point) == b'.' { self.digits(point + 1, whole) } else { (point, whole) };
        let places = (end - point).saturating_sub(1);
        (point - start + places <= 19 && self.byte(end) | 0x20 != b'e').then_some(Short {
            negative,
            digits,
            places,
            end,
        })
    }

    fn number(&mut self) -> Result<Number, TypeMismatch> {
        let start = self.at;
        self.at = token::number_end(self.text.as_bytes(), start).map_err(serde::de::Error::custom)?;
        Ok(Number::known(&self.text[start..self.at]))
    }

    #[inline(always)]
    pub(super) fn visit_integer<T: Integer, V: Visitor<'de>>(
        &mut self,
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        if let Some(Short { negative, digits, places: 0, end }) = self.short() {
            let integer =
                if negative { T::try_from(-i128::from(digits)).ok() } else { T::try_from(digits).ok() };
            if let Some(integer) = integer {
                self.at = end;
                return integer.visit(visitor);
            }
        }
        self.any_integer::<T>()?.visit(visitor)
    }

    #[inline(never)]
    fn any_integer<T: Integer>(&mut self) -> Result<T, TypeMismatch> {
        let number = self.number()?;
        to_integer(&number).ok_or_else(|| {
            let (code, expected) = match (number.is_integer(), number.as_str().starts_with('-')) {
                (false, _) => (Code::Divisor, "an integer".into()),
                (true, true) => (Code::Min, format!("at least {}", T::RANGE.0)),
                (true, false) => (Code::Max, format!("at most {}", T::RANGE.1)),
            };
            TypeMismatch::new(code, expected, show(&Value::Number(number)))
        })
    }

    #[inline(always)]
    fn short_float<F: Float>(&mut self, short: &Short) -> Option<F> {
        (short.digits <= F::EXACT && short.places <= F::EXACT_POWER).then(|| {
            self.at = short.end;
            F::quotient(short.digits, short.places, short.negative)
        })
    }

    #[inline(always)]
    pub(super) fn visit_float<F: Float, V: Visitor<'de>>(
        &mut self,
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        let float = match self.short().and_then(|short| self.short_float::<F>(&short)) {
            Some(float) => float,
            None => self.any_float()?,
        };
        visitor.visit_f64(float.into())
    }

    #[inline(never)]
    fn any_float<F: Float>(&mut self) -> Result<F, TypeMismatch> {
        let number = self.number()?;
        to_float(&number).ok_or_else(|| not_a_float::<F>(number))
    }

    /// A number for a type that does not say what it wants.
    #[inline]
    pub(super) fn visit_number<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, TypeMismatch> {
        match self.short() {
            Some(Short { negative: false, digits: digits @ ..=f32::EXACT, places: 0, end }) => {
                self.at = end;
                return visitor.visit_u64(digits);
            }
            Some(short @ Short { places: 1.., digits: ..=f32::EXACT, .. })
                if self.whole_floats == WholeFloats::AsFloats =>
            {
                if let Some(float) = self.short_float(&short) {
                    return visitor.visit_f64(float);
                }
            }
            _ => {}
        }
        match self.untyped()? {
            Untyped::Unsigned(value) => visitor.visit_u64(value),
            Untyped::Signed(value) => visitor.visit_i64(value),
            Untyped::Float(value) => visitor.visit_f64(value),
        }
    }

    fn untyped(&mut self) -> Result<Untyped, TypeMismatch> {
        let number = self.number()?;
        let text = number.as_str();
        let plain = text.parse().map(Untyped::Unsigned).or_else(|_| text.parse().map(Untyped::Signed));
        if let (Ok(integer), false) = (plain, text == "-0") {
            let magnitude = text.trim_start_matches('-').parse::<u64>().unwrap_or(u64::MAX);
            self.seen.beyond_f32 |= magnitude > f32::EXACT;
            self.seen.beyond_f64 |= magnitude > f64::EXACT;
            return Ok(integer);
        }
        let float = to_float::<f64>(&number);
        let size = float.map_or(f64::INFINITY, f64::abs);
        self.seen.beyond_f32 |=
            size != 0.0 && !(f64::from(f32::MIN_POSITIVE)..f32::EXACT as f64).contains(&size);
        self.seen.beyond_f64 |= float.is_none();
        let integer = || {
            to_integer(&number).map(Untyped::Unsigned).or_else(|| to_integer(&number).map(Untyped::Signed))
        };
        let float = float.map(Untyped::Float);
        let found = if self.whole_floats == WholeFloats::AsIntegers {
            integer().or(float)
        } else {
            float.or_else(integer)
        };
        found.ok_or_else(|| not_a_float::<f64>(number))
    }
}

/// The kinds of number that serde can buffer.
enum Untyped {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
}

fn to_integer<T: Integer>(number: &Number) -> Option<T> {
    // The top half of `u128` is past what `Number` converts.
    let whole = number
        .as_str()
        .split('.')
        .next()
        .filter(|_| number.is_integer() && !number.as_str().contains(['e', 'E']));
    number.to_integer().or_else(|| whole?.parse().ok())
}

fn not_a_float<F: Float>(number: Number) -> TypeMismatch {
    TypeMismatch::new(Code::Limit, float_words::<F>(), show(&Value::Number(number)))
}

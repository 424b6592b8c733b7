//! A JSON number that keeps its digits.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use compact_str::{ToCompactString, format_compact};

use super::{Decimal, SyntaxError, SyntaxErrorKind, Text, token};

const BILLION: i64 = 1_000_000_000;
/// For each count of decimal places, how many billionths the last place is worth.
const SCALES: [i64; 10] = [BILLION, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];

/// A JSON number of any size or precision, kept as it was written.
///
/// Numbers compare by exact value: `1`, `1.0` and `10e-1` are equal, and nothing is rounded.
#[derive(Clone)]
pub struct Number(Text);

impl Number {
    /// Wraps text that the scanner accepted as a number.
    pub(crate) fn known(text: &str) -> Self {
        Self(Text::new(text))
    }

    /// The shortest number that reads back as `value`; `None` for NaN and the infinities.
    pub fn from_f64(value: f64) -> Option<Self> {
        value.is_finite().then(|| {
            let plain = value == 0.0 || (1e-7..1e21).contains(&value.abs());
            Self(if plain { format_compact!("{value}") } else { format_compact!("{value:e}") })
        })
    }

    /// The number as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it has no fractional part; `1.0` and `1e21` qualify.
    pub fn is_integer(&self) -> bool {
        match self.billionths() {
            Some(billionths) => billionths % BILLION == 0,
            None => self.0.bytes().all(|byte| byte.is_ascii_digit()) || self.decimal().is_integer(),
        }
    }

    /// Whether it is an exact whole multiple of `divisor`.
    pub fn is_multiple_of(&self, divisor: &Self) -> bool {
        match (self.billionths(), divisor.billionths()) {
            (Some(number), Some(divisor @ 1..)) => number % divisor == 0,
            _ => self.decimal().is_multiple_of(&divisor.decimal()),
        }
    }

    /// The value as an integer type, if it is an integer in the range of that type and of `i128`.
    pub fn to_integer<T: TryFrom<i128>>(&self) -> Option<T> {
        T::try_from(self.decimal().to_i128()?).ok()
    }

    /// The nearest `f64`, which is infinite for a number beyond its range.
    pub fn to_f64(&self) -> f64 {
        // Every JSON number is in the grammar of `f64::from_str`.
        self.0.parse().unwrap_or(f64::NAN)
    }

    /// The number times a billion, if it has no exponent and at most nine digits on each side of its point.
    ///
    /// Most numbers are of this kind, and exact arithmetic on them needs only an `i64`.
    #[inline]
    pub(crate) fn billionths(&self) -> Option<i64> {
        Self::billionths_of(&self.0)
    }

    /// [`billionths`](Self::billionths) for `text`, which must be a JSON number.
    #[inline]
    pub(crate) fn billionths_of(text: &str) -> Option<i64> {
        let (sign, digits) = match text.as_bytes() {
            [b'-', digits @ ..] => (-1, digits),
            digits => (1, digits),
        };
        let (mut value, mut point) = (0_i64, digits.len());
        for (at, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => value = value.wrapping_mul(10).wrapping_add(i64::from(byte - b'0')),
                b'.' => point = at,
                _ => return None,
            }
        }
        let scale = SCALES.get(digits.len().saturating_sub(point + 1)).filter(|_| point <= 9)?;
        Some(sign * value * scale)
    }

    pub(crate) fn decimal(&self) -> Decimal<'_> {
        Decimal::known(self.0.as_bytes())
    }
}

impl FromStr for Number {
    type Err = SyntaxError;

    /// Reads exactly one JSON number, with no space around it.
    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        match token::number_end(text.as_bytes(), 0)? {
            end if end == text.len() => Ok(Self::known(text)),
            end => Err(SyntaxErrorKind::Number.at(end)),
        }
    }
}

macro_rules! from_integers {
    ($($integer:ty)*) => {$(
        impl From<$integer> for Number {
            fn from(value: $integer) -> Self {
                Self(value.to_compact_string())
            }
        }

        impl From<$integer> for super::Value {
            fn from(value: $integer) -> Self {
                Self::Number(value.into())
            }
        }
    )*};
}

from_integers!(i32 i64 i128 u16 u32 u64 u128 usize);

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.billionths(), other.billionths()) {
            (Some(own), Some(other)) => own.cmp(&other),
            _ => self.decimal().cmp(&other.decimal()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.decimal().hash(state);
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Number;

    const NUMBER: &str = r"-?(0|[159][059]{0,10})(\.[059]{1,10})?";

    proptest! {
        #![proptest_config(callpact_testkit::seeded(2000))]

        #[test]
        fn short_numbers_get_the_answers_of_exact_decimals(a in NUMBER, b in NUMBER) {
            let (a, b) = (Number::known(&a), Number::known(&b));
            prop_assert_eq!(a.cmp(&b), a.decimal().cmp(&b.decimal()));
            prop_assert_eq!(a.is_integer(), a.decimal().is_integer());
            prop_assert_eq!(a.is_multiple_of(&b), a.decimal().is_multiple_of(&b.decimal()));
        }
    }
}

//! Exact conversion between integers, numbers and strings.

use callpact::json::Number;
use callpact::schema::Types;
use callpact::{Code, Value};

/// The most zeros that are written out in place of an exponent.
const MOST_ZEROS: i64 = 1024;

/// A type that `convert` reads or gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Integer,
    Number,
    String,
}

impl Scalar {
    pub(super) const NAMES: [(&str, Self); 3] =
        [("integer", Self::Integer), ("number", Self::Number), ("string", Self::String)];

    pub(super) fn name(self) -> &'static str {
        Self::NAMES.into_iter().find(|(_, scalar)| *scalar == self).map_or("", |(name, _)| name)
    }

    pub(crate) const fn types(self) -> Types {
        match self {
            Self::Integer => Types::INTEGER,
            Self::Number => Types::NUMBER,
            Self::String => Types::STRING,
        }
    }

    /// The narrowest one that holds all of `types`, `null` aside.
    pub(super) fn holding(types: Types) -> Option<Self> {
        let mut all = Self::NAMES.into_iter().map(|(_, scalar)| scalar);
        all.find(|scalar| (scalar.types() | Types::NULL).contains(types))
    }
}

/// A `convert` step: the value times ten to the power of `scale`, as `to`. `null` stays `null`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conversion {
    /// What the values are, where that is one type.
    pub(crate) from: Option<Scalar>,
    pub(crate) to: Scalar,
    pub(crate) scale: i32,
}

impl Conversion {
    /// The converted value, or the kind of fault and what the value must be.
    pub(crate) fn run(self, value: &Value) -> Result<Value, (Code, String)> {
        let not_numeric = || (Code::Domain, "a number, or a string that spells one".to_owned());
        let number = match value {
            Value::Null => return Ok(Value::Null),
            Value::Number(number) => number.clone(),
            Value::String(text) => spelled(text).ok_or_else(not_numeric)?,
            _ => return Err(not_numeric()),
        };
        let as_integer = self.to == Scalar::Integer || self.from == Some(Scalar::Integer);
        let result = match self.scale {
            0 if !as_integer => number,
            scale => scaled(&number, scale)
                .ok_or_else(|| (Code::Limit, format!("a number with at most {MOST_ZEROS} zeros")))?,
        };
        match self.to {
            Scalar::String => Ok(result.as_str().into()),
            Scalar::Integer if !result.is_integer() => {
                Err((Code::Divisor, format!("a multiple of {}, as nothing is rounded", self.unit())))
            }
            Scalar::Integer | Scalar::Number => Ok(result.into()),
        }
    }

    /// The conversion that undoes this one.
    pub(super) fn reversed(self) -> Option<Self> {
        Some(Self { from: Some(self.to), to: self.from?, scale: -self.scale })
    }

    /// The number that becomes 1.
    pub(crate) fn unit(self) -> Number {
        scaled(&1.into(), -self.scale).expect("a scale is far below the limit on zeros")
    }
}

/// The number that `text` spells as JSON does, but for zeros in front.
fn spelled(text: &str) -> Option<Number> {
    let (sign, digits) = text.strip_prefix('-').map_or(("", text), |digits| ("-", digits));
    let zeros = digits.as_bytes().windows(2).take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_digit());
    [sign, &digits[zeros.count()..]].concat().parse().ok()
}

/// `number` times ten to the power of `scale`, with no exponent and no needless zero.
pub(crate) fn scaled(number: &Number, scale: i32) -> Option<Number> {
    let text = number.as_str();
    let (sign, text) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let significant = all.trim_start_matches('0');
    let digits = significant.trim_end_matches('0');
    if digits.is_empty() {
        return Some(0.into());
    }
    // How many of the digits stand before the decimal point.
    let shift = exponent.parse::<i64>().ok()?.checked_add(scale.into())?;
    let point = shift.checked_add(significant.len() as i64 - fraction.len() as i64)?;
    let zeros = |count: i64| (count <= MOST_ZEROS + all.len() as i64).then(|| "0".repeat(count as usize));
    let plain = match usize::try_from(point) {
        _ if point <= 0 => format!("{sign}0.{}{digits}", zeros(point.checked_neg()?)?),
        Ok(point) if point < digits.len() => format!("{sign}{}.{}", &digits[..point], &digits[point..]),
        _ => format!("{sign}{digits}{}", zeros(point - digits.len() as i64)?),
    };
    plain.parse().ok()
}

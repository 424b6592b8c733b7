//! Which exact numbers a JavaScript number can stand for.

use std::cell::LazyCell;

use callpact::Value;
use callpact::json::Number;
use callpact::{Error, Path, Refusal, Schema};

use crate::rounding::{Doubles, digits_lost, find_number, rounded, rounding_matters};

pub(crate) const LARGEST_SAFE: f64 = 9_007_199_254_740_991.0;
/// From here on a number is written with an exponent, and nobody takes it for exact.
const LEAST_SCIENTIFIC: f64 = 1e21;
/// Every integer with fewer digits is safe.
const RISKY_DIGITS: usize = 16;

/// What becomes of a number that a JavaScript number cannot hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BigNumbers {
    /// The value is refused.
    Refuse,
    /// Every integer past the safe range is a `bigint`.
    Exact,
    /// For reports and schemas, which cannot be refused: a number wherever that prints alike, else a
    /// `bigint`, else its text.
    Report,
}

/// How one number reaches JavaScript.
#[derive(PartialEq, Eq)]
pub(crate) enum JsNumber {
    Number,
    BigInt(String),
    Unheld,
}

impl BigNumbers {
    /// What the option `bigint` asks for.
    pub fn from_option(bigint: bool) -> Self {
        if bigint { Self::Exact } else { Self::Refuse }
    }

    pub(crate) fn form(self, number: &Number) -> JsNumber {
        let (text, nearest) = (number.as_str(), number.to_f64());
        if nearest.abs() <= LARGEST_SAFE {
            // A fraction takes the nearest double, unless that loses all of it.
            let is_lost = nearest == 0.0 && *number != Number::from(0);
            return if is_lost { JsNumber::Unheld } else { JsNumber::Number };
        }
        let prints_alike = Number::from_f64(nearest).is_some_and(|it| it == *number);
        let is_plain = !text.contains(['.', 'e', 'E']);
        match self {
            Self::Exact if is_plain => JsNumber::BigInt(text.into()),
            Self::Exact if number.is_integer() => digits(number).map_or(JsNumber::Unheld, JsNumber::BigInt),
            // An id must also survive `BigInt(number)`, which gives the double's own digits.
            Self::Refuse if is_plain && format!("{nearest:.0}") != text => JsNumber::Unheld,
            _ if prints_alike || nearest.is_finite() && !number.is_integer() => JsNumber::Number,
            Self::Refuse => JsNumber::Unheld,
            _ if is_plain => JsNumber::BigInt(text.into()),
            _ => digits(number).map_or(JsNumber::Unheld, JsNumber::BigInt),
        }
    }

    /// Whether `JSON.parse` gives every number of `value` its form.
    pub fn is_plain(self, value: &Value) -> bool {
        match value {
            Value::Number(number) => self.form(number) == JsNumber::Number,
            Value::Array(items) => items.iter().all(|item| self.is_plain(item)),
            Value::Object(members) => members.values().all(|member| self.is_plain(member)),
            _ => true,
        }
    }

    /// Whether [`is_plain_text`](Self::is_plain_text) holds whatever is asked for big numbers.
    pub fn is_always_plain(json: &str, schema: &Schema) -> bool {
        // The other two give a number wherever this one does.
        Self::Exact.is_plain_text(json.as_bytes(), Some(schema))
    }

    /// Whether `JSON.parse` of strict JSON text gives every number its form, and rounds no fraction in a way
    /// that may matter to `schema`.
    pub(crate) fn is_plain_text(self, json: &[u8], schema: Option<&Schema>) -> bool {
        let matters = LazyCell::new(|| schema.is_some_and(rounding_matters));
        let is_plain = |token: &[u8]| {
            if is_ordinary_fraction(token) && !*matters {
                return true;
            }
            let number = str::from_utf8(token).ok().and_then(|text| text.parse().ok());
            number.is_some_and(|number| {
                self.form(&number) == JsNumber::Number && (!*matters || rounded(&number).is_none())
            })
        };
        !may_be_risky(json) || numbers(json).filter(|token| may_be_risky(token)).all(is_plain)
    }
}

/// Whether a number has a point, and is neither too large nor too small for a double. It may have any digits.
fn is_ordinary_fraction(token: &[u8]) -> bool {
    token.len() < 2 * RISKY_DIGITS
        && token.iter().take(RISKY_DIGITS).any(|&byte| byte == b'.')
        && !token.iter().any(|byte| byte | 0x20 == b'e')
}

/// Refuses an integer past the safe range that is one of `doubles`, and that would pass for an exact one.
pub(crate) fn check_large_integers(value: &Value, doubles: &Doubles) -> Result<(), Refusal> {
    let passes_for_exact = |number: &Number| {
        let size = number.to_f64().abs();
        (size > LARGEST_SAFE && size < LEAST_SCIENTIFIC && doubles.contains(number)).then_some(())
    };
    find_number(value, &passes_for_exact).map_or(Ok(()), |(path, ())| Err(unsafe_integer(path).into()))
}

pub(crate) fn unsafe_integer(path: Path) -> Error {
    digits_lost(path, &format!("an integer within ±{LARGEST_SAFE}"))
}

/// An integer that has a point or an exponent, written out. A double's range bounds its length.
fn digits(number: &Number) -> Option<String> {
    if !number.is_integer() || !number.to_f64().is_finite() {
        return None;
    }
    let (mantissa, exponent) = number.as_str().split_once(['e', 'E']).unwrap_or((number.as_str(), "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let length = whole.len().checked_add_signed(exponent.parse().ok()?)?;
    Some(whole.chars().chain(fraction.chars()).chain(std::iter::repeat('0')).take(length).collect())
}

/// Whether the text has an exponent or a long run of digits anywhere, also in its strings.
#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
fn may_be_risky(text: &[u8]) -> bool {
    // With no early exit, the loop is vectorised.
    let pairs = text.iter().zip(text.get(1..).unwrap_or_default());
    let has_exponent = pairs.fold(false, |found, (a, b)| found | (a.is_ascii_digit() & (b | 0x20 == b'e')));
    // Any such run covers a whole chunk of half its length.
    has_exponent || text.chunks_exact(RISKY_DIGITS / 2).any(|chunk| chunk.iter().all(u8::is_ascii_digit))
}

/// The same for WebAssembly, which is built for size, so that the compiler vectorises nothing.
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
fn may_be_risky(text: &[u8]) -> bool {
    use std::arch::wasm32::*;

    // A long run covers one half of a block.
    const { assert!(RISKY_DIGITS >= 15) };
    let (blocks, rest) = text.as_chunks::<16>();
    let mut last = [0; 16];
    last[..rest.len()].copy_from_slice(rest);
    let mut digit_before = 0;
    for index in 0..blocks.len() + 1 {
        let bytes = u128::from_le_bytes(if index < blocks.len() { blocks[index] } else { last });
        let block = u64x2(bytes as u64, (bytes >> 64) as u64);
        let digits = u8x16_bitmask(u8x16_lt(u8x16_sub(block, u8x16_splat(b'0')), u8x16_splat(10)));
        let exponents = u8x16_bitmask(u8x16_eq(v128_or(block, u8x16_splat(0x20)), u8x16_splat(b'e')));
        if (digits << 1 | digit_before) & exponents != 0 || digits & 0xff == 0xff || digits >> 8 == 0xff {
            return true;
        }
        digit_before = digits >> 15;
    }
    false
}

fn numbers(mut json: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        loop {
            json = &json[json.iter().position(|it| matches!(it, b'"' | b'-' | b'0'..=b'9'))?..];
            if json[0] != b'"' {
                let length = json.iter().take_while(|it| b"0123456789+-.eE".contains(it)).count();
                return json.split_off(..length);
            }
            let is_escaped = |at| json[..at].iter().rev().take_while(|&&it| it == b'\\').count() % 2 == 1;
            json = &json[memchr::memchr_iter(b'"', json).skip(1).find(|&at| !is_escaped(at))? + 1..];
        }
    })
}

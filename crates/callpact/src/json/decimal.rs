//! Exact arithmetic on the text of a JSON number.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use num_bigint::BigUint;

/// A number read as `0.DIGITS x 10^point`, with no zero at either end of the digits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decimal<'a> {
    negative: bool,
    /// The digits are `whole` then `fraction`: two slices, so that nothing is copied.
    whole: &'a [u8],
    fraction: &'a [u8],
    point: i64,
}

impl<'a> Decimal<'a> {
    /// Reads text that the scanner accepted as a number.
    pub(crate) fn known(text: &'a [u8]) -> Self {
        let (negative, text) = match text {
            [b'-', rest @ ..] => (true, rest),
            _ => (false, text),
        };
        let (mantissa, exponent) = split_at_first(text, |byte| byte | 0x20 == b'e');
        let (whole, fraction) = split_at_first(mantissa, |byte| byte == b'.');
        let mut whole = without_leading_zeros(whole);
        let mut point = whole.len() as i64 + exponent_value(exponent);
        let mut fraction = without_trailing_zeros(fraction);
        if whole.is_empty() {
            let significant = without_leading_zeros(fraction);
            point -= (fraction.len() - significant.len()) as i64;
            fraction = significant;
        }
        if fraction.is_empty() {
            whole = without_trailing_zeros(whole);
        }
        if whole.is_empty() && fraction.is_empty() {
            return Self { negative: false, whole, fraction, point: 0 };
        }
        Self { negative, whole, fraction, point }
    }

    fn digits(&self) -> impl Iterator<Item = u8> + use<'a> {
        self.whole.iter().chain(self.fraction).map(|digit| digit - b'0')
    }

    fn digit_count(&self) -> i64 {
        (self.whole.len() + self.fraction.len()) as i64
    }

    /// The power of ten that scales the digits, read as an integer.
    fn exponent(&self) -> i64 {
        self.point - self.digit_count()
    }

    fn sign(&self) -> i8 {
        match (self.digit_count(), self.negative) {
            (0, _) => 0,
            (_, true) => -1,
            (_, false) => 1,
        }
    }

    pub(crate) fn is_integer(&self) -> bool {
        self.exponent() >= 0
    }

    pub(crate) fn to_i128(self) -> Option<i128> {
        let scale = 10_i128.checked_pow(u32::try_from(self.exponent()).ok()?)?;
        let sign = i128::from(self.sign());
        let digits = self
            .digits()
            .try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add(sign * i128::from(digit)))?;
        digits.checked_mul(scale)
    }

    pub(crate) fn is_multiple_of(&self, divisor: &Self) -> bool {
        if self.sign() == 0 {
            return true;
        }
        // The digits end in no zero, so a finer scale than the divisor's can never divide out.
        let shift = self.exponent() - divisor.exponent();
        if shift < 0 {
            return false;
        }
        // Further zeros only add factors of 2 and 5, and the divisor has fewer than four a digit.
        let shift = shift.min(4 * divisor.digit_count()) as usize;
        let mut digits = self.digits().chain(std::iter::repeat_n(0, shift));
        match divisor.digit_count() {
            0 => false,
            1..=18 => {
                let modulus = divisor.digits().fold(0, |sum, digit| sum * 10 + u64::from(digit));
                digits.fold(0, |rest, digit| (rest * 10 + u64::from(digit)) % modulus) == 0
            }
            _ => {
                let modulus = divisor.digits().fold(BigUint::ZERO, |sum, digit| sum * 10_u8 + digit);
                let mut rest = BigUint::ZERO;
                loop {
                    let (chunk, scale) = (digits.by_ref().take(18))
                        .fold((0, 1_u64), |(sum, scale), digit| (sum * 10 + u64::from(digit), scale * 10));
                    if scale == 1 {
                        return rest == BigUint::ZERO;
                    }
                    rest = (rest * scale + chunk) % &modulus;
                }
            }
        }
    }
}

fn split_at_first(text: &[u8], is_separator: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    match text.iter().position(|&byte| is_separator(byte)) {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => (text, &[]),
    }
}

fn without_leading_zeros(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}

fn without_trailing_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |at| at + 1)]
}

/// The scanner limits an exponent's digits, so this cannot overflow.
fn exponent_value(text: &[u8]) -> i64 {
    let digits = text.iter().filter(|byte| byte.is_ascii_digit());
    let size = digits.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
    if text.first() == Some(&b'-') { -size } else { size }
}

impl Ord for Decimal<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sign().cmp(&other.sign()).then_with(|| {
            let size = self.point.cmp(&other.point).then_with(|| self.digits().cmp(other.digits()));
            if self.negative { size.reverse() } else { size }
        })
    }
}

impl PartialOrd for Decimal<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal<'_> {}

impl Hash for Decimal<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.negative, self.point).hash(state);
        for digit in self.digits() {
            state.write_u8(digit);
        }
    }
}

//! JSON's lexical grammar, as functions from one byte offset to the next.

use super::SyntaxErrorKind::{self, Control, Escape, Exponent, UnexpectedEnd};
use super::{SyntaxError, vector};

/// Keeps all exponent arithmetic inside an `i64`.
const EXPONENT_DIGITS: usize = 15;

/// The first byte from `at` on that is not JSON white space.
#[inline(always)]
pub(crate) fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(&byte @ (b' ' | b'\n' | b'\t' | b'\r')) = bytes.get(at) {
        at = if byte == b'\n' { skip_indentation(bytes, at + 1) } else { at + 1 };
    }
    at
}

/// Passes spaces from `at` on, but for any in the last 15 bytes.
#[inline(always)]
pub(crate) fn skip_indentation(bytes: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = bytes.get(at..at + 16).and_then(<[u8]>::first_chunk) {
        let others = u128::from_le_bytes(*chunk) ^ u128::from_le_bytes([b' '; 16]);
        if others != 0 {
            return at + others.trailing_zeros() as usize / 8;
        }
        at += 16;
    }
    at
}

#[inline(always)]
fn digits_end(bytes: &[u8], from: usize) -> Result<usize, SyntaxError> {
    let mut at = from;
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    if at > from { Ok(at) } else { Err(SyntaxErrorKind::Number.or_end(bytes, at)) }
}

/// The end of the number that starts at `start`.
#[inline]
pub(crate) fn number_end(bytes: &[u8], start: usize) -> Result<usize, SyntaxError> {
    let whole = start + usize::from(bytes.get(start) == Some(&b'-'));
    let mut at = digits_end(bytes, whole)?;
    if bytes[whole] == b'0' && at > whole + 1 {
        return Err(SyntaxErrorKind::Number.at(whole));
    }
    if bytes.get(at) == Some(&b'.') {
        at = digits_end(bytes, at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        let digits = at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-')));
        at = digits_end(bytes, digits)?;
        if bytes[digits..at].iter().skip_while(|&&digit| digit == b'0').count() > EXPONENT_DIGITS {
            return Err(Exponent.at(digits));
        }
    }
    Ok(at)
}

/// The closing quote of the string whose content goes on at `at`, which is not inside an escape.
pub(crate) fn closing_quote(bytes: &[u8], mut at: usize) -> Result<usize, SyntaxError> {
    loop {
        match bytes.get(at) {
            Some(b'"') => return Ok(at),
            Some(b'\\') => at = escape(bytes, at)?.1,
            Some(..0x20) => return Err(Control.at(at)),
            Some(_) => at = vector::skip_simple_content(bytes, at),
            None => return Err(UnexpectedEnd.at(bytes.len())),
        }
    }
}

/// The character that the escape at `at` stands for, and the offset after the escape.
#[inline(always)]
pub(crate) fn escape(bytes: &[u8], at: usize) -> Result<(char, usize), SyntaxError> {
    let character = match bytes.get(at + 1) {
        Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
        Some(b'n') => '\n',
        Some(b't') => '\t',
        Some(b'r') => '\r',
        Some(b'b') => '\u{8}',
        Some(b'f') => '\u{c}',
        Some(b'u') => return unicode_escape(bytes, at),
        Some(_) => return Err(Escape.at(at)),
        None => return Err(UnexpectedEnd.at(bytes.len())),
    };
    Ok((character, at + 2))
}

fn unicode_escape(bytes: &[u8], start: usize) -> Result<(char, usize), SyntaxError> {
    let byte = |at: usize| bytes.get(at).copied().ok_or_else(|| UnexpectedEnd.at(bytes.len()));
    let unit = |at: usize| {
        if byte(at)? != b'\\' || byte(at + 1)? != b'u' {
            return Err(Escape.at(start));
        }
        (at + 2..at + 6).try_fold(0, |sum, at| {
            let digit = char::from(byte(at)?).to_digit(16).ok_or_else(|| Escape.at(start))?;
            Ok(sum << 4 | digit)
        })
    };
    let (code, end) = match unit(start)? {
        high @ 0xD800..0xDC00 => match unit(start + 6)? {
            low @ 0xDC00..0xE000 => (0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00), start + 12),
            _ => return Err(Escape.at(start)),
        },
        code => (code, start + 6),
    };
    char::from_u32(code).map(|character| (character, end)).ok_or_else(|| Escape.at(start))
}

/// Appends the meaning of the string content at `start..end`, which [`closing_quote`] accepted.
pub(crate) fn unescape_known(text: &str, start: usize, end: usize, out: &mut String) {
    let bytes = text.as_bytes();
    out.reserve(end - start);
    let mut at = start;
    while at < end {
        let special = vector::next_special(bytes, at).min(end);
        out.push_str(&text[at..special]);
        if special == end {
            break;
        }
        let Ok((character, next)) = escape(bytes, special) else { break };
        out.push(character);
        at = next;
    }
}

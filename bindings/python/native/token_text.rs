//! Writing [tokens](crate::tokens) as JSON text.

use std::fmt::Write;

use callpact::json::{Number, write_string};
use pyo3::prelude::*;

use crate::input;
use crate::tokens::{self, Token};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spelling {
    /// As the core writes a `Value`.
    Core,
    /// As `json.dumps` does.
    Python,
}

/// The text of the `Value` that [`input::value`] would make.
pub(crate) fn as_core(tokens: &[Token<'_>]) -> Option<String> {
    text(tokens, Spelling::Core)
}

/// What `json.dumps` gives for `value`, if that is plain data.
#[pyfunction]
pub(crate) fn plain_json(value: &Bound<'_, PyAny>) -> Option<String> {
    tokens::read(value, input::widest(), |tokens| text(tokens, Spelling::Python))?
}

fn text(tokens: &[Token<'_>], spelling: Spelling) -> Option<String> {
    let mut out = String::with_capacity(tokens.len() * 16);
    write(&mut tokens.iter(), spelling, &mut out).map(|()| out)
}

fn write(tokens: &mut std::slice::Iter<'_, Token<'_>>, spelling: Spelling, out: &mut String) -> Option<()> {
    let (comma, colon) = if spelling == Spelling::Core { (",", ":") } else { (", ", ": ") };
    match *tokens.next()? {
        Token::Null => out.push_str("null"),
        Token::Bool(flag) => out.push_str(if flag { "true" } else { "false" }),
        Token::Int(integer) => out.push_str(Number::from(integer).as_str()),
        Token::Float(float) if spelling == Spelling::Core => out.push_str(Number::from_f64(float)?.as_str()),
        // Rust and Python spell a float alike unless it needs an exponent.
        Token::Float(float) if float == 0.0 || float.abs() >= 1e-4 => write!(out, "{float:?}").ok()?,
        Token::Float(_) => return None,
        Token::Str(text) if spelling == Spelling::Core => write_string(text, out),
        Token::Str(text) => write_ascii_string(text, out),
        container @ (Token::Array { len, .. } | Token::Object { len, .. }) => {
            let is_object = matches!(container, Token::Object { .. });
            out.push(if is_object { '{' } else { '[' });
            for position in 0..len {
                if position > 0 {
                    out.push_str(comma);
                }
                if is_object {
                    write(tokens, spelling, out)?;
                    out.push_str(colon);
                }
                write(tokens, spelling, out)?;
            }
            out.push(if is_object { '}' } else { ']' });
        }
    }
    Some(())
}

fn write_ascii_string(text: &str, out: &mut String) {
    // The core spells the rest as Python does. A fold has no early exit, and so runs on vectors.
    let is_rare = |byte: u8| (byte >= 0x7f) | (byte == 0x08) | (byte == 0x0c);
    if !text.bytes().fold(false, |found, byte| found | is_rare(byte)) {
        return write_string(text, out);
    }
    out.push('"');
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(b'"') => out.push_str("\\\""),
            Ok(b'\\') => out.push_str("\\\\"),
            Ok(b'\n') => out.push_str("\\n"),
            Ok(b'\r') => out.push_str("\\r"),
            Ok(b'\t') => out.push_str("\\t"),
            Ok(0x08) => out.push_str("\\b"),
            Ok(0x0c) => out.push_str("\\f"),
            Ok(byte @ b' '..=b'~') => out.push(byte.into()),
            _ => {
                out.push_str("\\u");
                for shift in [12, 8, 4, 0] {
                    out.push(b"0123456789abcdef"[usize::from(unit >> shift & 15)].into());
                }
            }
        }
    }
    out.push('"');
}

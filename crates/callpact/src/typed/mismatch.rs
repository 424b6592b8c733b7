//! Why a value that its schema accepts cannot be read into a Rust type.

use std::fmt;

use serde::de::{Expected, Unexpected};

use crate::check::{Code, Error, list};
use crate::json::{MAX_DEPTH, Path, Scanner, Segment, Value};
use crate::schema::Wording;

/// An error whose path is relative to wherever the reader stopped.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(super) struct TypeMismatch(Box<Error>);

/// A refusal goes back to the model, and should not repeat a long input.
fn brief(text: impl fmt::Display) -> String {
    let mut text = text.to_string();
    if let Some((end, _)) = text.char_indices().nth(200) {
        text.replace_range(end.., "…");
    }
    text
}

impl TypeMismatch {
    #[cold]
    pub(super) fn new(code: Code, expected: impl fmt::Display, actual: impl fmt::Display) -> Self {
        Self(Box::new(Error::new(code, Path::root(), expected.to_string(), brief(actual))))
    }

    pub(super) fn into_error(self, text: &str, offset: usize) -> Error {
        let mut error = *self.0;
        let mut scanner = Scanner::new(text);
        let outer = std::iter::from_fn(|| step_towards(&mut scanner, offset));
        error.path = outer.chain(error.path.iter().cloned()).collect();
        error
    }
}

/// Moves to the member or item that the byte before `offset` belongs to.
fn step_towards(scanner: &mut Scanner, offset: usize) -> Option<Segment> {
    let close = match scanner.peek()? {
        b'{' => b'}',
        b'[' => b']',
        _ => return None,
    };
    let (mut more, mut index) = (scanner.enter(close), 0);
    while more && scanner.offset() < offset {
        let segment = if close == b'}' { Segment::Key(scanner.key().ok()?.into()) } else { index.into() };
        let value = scanner.clone();
        scanner.skip(MAX_DEPTH).ok()?;
        if scanner.offset() >= offset {
            *scanner = value;
            return Some(segment);
        }
        (more, index) = (scanner.more(close).ok()?, index + 1);
    }
    None
}

impl serde::de::Error for TypeMismatch {
    #[cold]
    fn custom<T: fmt::Display>(message: T) -> Self {
        let error = *Self::new(Code::Predicate, "valid", message).0;
        let problem = Some(format!("is not valid: {}", error.actual).into());
        Self(Box::new(error.reworded(&Wording { problem, ..Wording::default() })))
    }

    fn invalid_type(actual: Unexpected, expected: &dyn Expected) -> Self {
        Self::new(Code::Domain, expected, actual)
    }

    fn invalid_value(actual: Unexpected, expected: &dyn Expected) -> Self {
        Self::new(Code::Predicate, expected, actual)
    }

    fn unknown_variant(actual: &str, expected: &'static [&'static str]) -> Self {
        Self::new(
            Code::Unit,
            list(expected.iter().map(|&name| Value::from(name).to_string())),
            Value::from(actual),
        )
    }

    fn missing_field(field: &'static str) -> Self {
        Self(Box::new(Error::new(Code::Required, Path::root().join(field), "present", "missing")))
    }
}

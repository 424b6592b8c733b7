//! Why a schema cannot be built or written.

use std::fmt;
use std::ops::Range;

use crate::json::Path;

/// A mistake in a schema, a definition or a schema file, with its place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SchemaError {
    /// What is wrong.
    pub message: String,
    /// Where it is in the document that was given.
    pub path: Path,
    /// The bytes at fault inside the string at `path`, if that is an expression.
    pub span: Option<Range<usize>>,
    /// What to write instead.
    pub hint: Option<String>,
}

impl SchemaError {
    /// The mistake `message` at `path`.
    pub fn new(path: Path, message: impl Into<String>) -> Self {
        Self { message: message.into(), path, span: None, hint: None }
    }

    /// The same mistake, narrowed to a part of an expression.
    #[must_use]
    pub fn with_span(self, span: Range<usize>) -> Self {
        Self { span: Some(span), ..self }
    }

    /// The same mistake, with what to write instead.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// The same mistake, seen from a document that holds the faulty one at `outer`.
    #[must_use]
    pub fn inside(self, outer: &Path) -> Self {
        Self { path: outer.iter().chain(self.path.iter()).cloned().collect(), ..self }
    }
}

impl fmt::Display for SchemaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "at {}: ", self.path)?;
        }
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for SchemaError {}

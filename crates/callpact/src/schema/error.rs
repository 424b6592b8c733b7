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
    /// Set if the document may be a definition: the part of the hint that does not depend on that.
    hint_as_json_schema: Option<Box<str>>,
}

impl SchemaError {
    /// The mistake `message` at `path`.
    pub fn new(path: Path, message: impl Into<String>) -> Self {
        Self { message: message.into(), path, span: None, hint: None, hint_as_json_schema: None }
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

    /// The same mistake, with the remark that the document may be a definition in a file without `def`.
    #[must_use]
    pub(crate) fn in_possible_definition(mut self) -> Self {
        self.hint_as_json_schema = Some(self.hint.take().unwrap_or_default().into());
        self.with_definition_hint("put it under `def`")
    }

    /// If the document may be a definition, the same mistake with a hint that says `how` to pass one.
    #[must_use]
    pub fn with_definition_hint(self, how: &str) -> Self {
        let hint = match self.hint_as_json_schema.as_deref() {
            None => return self,
            Some("") => format!("if this is a definition, {how}"),
            Some(other) => format!("{other} (or, if this is a definition, {how})"),
        };
        self.with_hint(hint)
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
        if let Some(hint) = &self.hint {
            write!(f, "; {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for SchemaError {}
